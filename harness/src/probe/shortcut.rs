//! Finds a shorter way to a call that works. The tools of a server for documents all write to the
//! same sample, so each would otherwise have all the earlier ones as its set-up.

use serde_json::Value;

use crate::explore::{Call, Sequence, Step};
use crate::values::samples::{self, STEM};

/// A shorter set-up probably gives the call something to work on, even if it is accepted without.
const LONG: usize = 4;

/// The last call alone, on copy `number` of its samples, if nothing else ties it to a long set-up.
pub(super) fn on_own_copy(sequence: &Sequence, number: usize) -> Option<Sequence> {
    let (Step { call, .. }, earlier) = sequence.steps.split_last()?;
    let (text, common) = (call.arguments.to_string(), format!("{STEM}."));
    let mut own = samples::named_in(text.as_bytes());
    own.retain(|name| name.starts_with(&common));
    let shares_one = |step: &Step| {
        let named = samples::named_in(step.call.arguments.to_string().as_bytes());
        named.iter().any(|name| own.contains(name))
    };
    if earlier.len() < LONG || !call.links.is_empty() || !earlier.iter().all(shares_one) {
        return None;
    }
    let renamed = text.replace(&common, &format!("{STEM}-{number}."));
    let call = Call::new(&call.tool, serde_json::from_str::<Value>(&renamed).ok()?);
    Some(Sequence { steps: vec![Step { call, reply: None }] })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn on(files: &[&str]) -> Sequence {
        let step = |file| Step { call: Call::new("edit", json!({"file": file})), reply: None };
        Sequence { steps: files.iter().map(step).collect() }
    }

    #[test]
    fn only_a_long_set_up_on_one_sample_is_left_out() {
        let sample = "{workspace}/assay-sample.docx";
        let short = on_own_copy(&on(&[sample; 6]), 7).unwrap();
        assert_eq!(short.steps.len(), 1);
        assert_eq!(short.steps[0].call.arguments["file"], "{workspace}/assay-sample-7.docx");
        assert!(on_own_copy(&on(&[sample; 3]), 7).is_none());
        assert!(on_own_copy(&on(&["login", sample, sample, sample, sample]), 7).is_none());
        assert!(on_own_copy(&on(&["{workspace}/made.docx"; 6]), 7).is_none());
    }
}
