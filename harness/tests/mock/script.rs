//! What a test says about its server. In a script, `${NAME}` stands for an environment variable,
//! and `${PID}` for a number that differs from process to process.

use std::{env, fs};

use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Script {
    /// 2025-11-25 unless it is given.
    pub revision: Option<String>,
    pub tools: Vec<Value>,
    pub resources: Vec<Value>,
    pub templates: Vec<Value>,
    pub prompts: Vec<Value>,
    /// Written to stderr at the start.
    pub banner: String,
    pub start_ms: u64,
    /// A port that it holds, so that a second instance cannot start.
    pub port: Option<u16>,
    /// A file that gains every line of input.
    pub log: Option<String>,
    /// The first that fits a message decides what happens to it.
    pub rules: Vec<Rule>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    /// Members that the message must have. Without it, the rule fits every line.
    pub when: Option<Value>,
    /// How many fitting messages go by before the rule applies.
    pub after: usize,
    /// How often it applies in one process.
    pub times: Option<usize>,
    /// It applies only while at least this many replies are held up by `delay_ms`.
    pub pending: usize,
    pub stderr: String,
    /// Holds up this message and those behind it.
    pub sleep_ms: u64,
    /// Holds up the reply alone.
    pub delay_ms: u64,
    pub result: Option<Value>,
    pub error: Option<Value>,
    pub silent: bool,
    /// Never reads or writes again.
    pub hang: bool,
    /// Exits with this status, after `result` or `error` if there is one.
    pub exit: Option<i32>,
    /// Serves this message and others as usual for so long before it exits.
    pub exit_ms: u64,
}

impl Script {
    pub fn read(path: &str) -> Self {
        let text = fs::read_to_string(path).expect("a script");
        let text = text.replace("${PID}", &std::process::id().to_string());
        let text = env::vars().fold(text, |text, (name, value)| {
            let quoted = json!(value).to_string();
            text.replace(&format!("${{{name}}}"), &quoted[1..quoted.len() - 1])
        });
        serde_json::from_str(&text).expect("a valid script")
    }

    pub fn take_rule(&mut self, message: &Value, pending: usize) -> Rule {
        let fits = |rule: &&mut Rule| rule.when.as_ref().is_none_or(|part| has(message, part));
        for rule in self.rules.iter_mut().filter(fits).filter(|rule| rule.pending <= pending) {
            if rule.after > 0 {
                rule.after -= 1;
            } else if rule.times != Some(0) {
                rule.times = rule.times.map(|times| times - 1);
                return rule.clone();
            }
        }
        Rule::default()
    }
}

impl Rule {
    pub fn reply(&self, message: Option<&Value>) -> Option<Value> {
        let id = message.map_or(&Value::Null, |message| &message["id"]);
        let result =
            self.result.as_ref().map(|it| json!({"jsonrpc": "2.0", "id": id, "result": it}));
        result.or(self.error.as_ref().map(|it| json!({"jsonrpc": "2.0", "id": id, "error": it})))
    }
}

fn has(whole: &Value, part: &Value) -> bool {
    match part.as_object() {
        Some(members) => {
            members.iter().all(|(key, part)| whole.get(key).is_some_and(|it| has(it, part)))
        }
        None => whole == part,
    }
}
