//! Reads what `--format json` prints.

use serde_json::Value;

use crate::test_dir::Ran;

impl Ran {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).expect(&self.stderr)
    }

    #[track_caller]
    pub fn results(&self) -> Vec<Value> {
        self.json()["results"].as_array().expect("results").clone()
    }

    pub fn failures(&self) -> Vec<Value> {
        self.results().into_iter().filter(|result| result["outcome"] == "fail").collect()
    }

    /// The failures and the warnings.
    pub fn findings(&self) -> Vec<Value> {
        let is_broken = |result: &Value| result["outcome"] == "fail" || result["outcome"] == "warn";
        self.results().into_iter().filter(is_broken).collect()
    }
}

/// One field of each result, which is empty where it is no text.
pub fn each(results: &[Value], field: &str) -> Vec<String> {
    results.iter().map(|result| result[field].as_str().unwrap_or_default().to_owned()).collect()
}
