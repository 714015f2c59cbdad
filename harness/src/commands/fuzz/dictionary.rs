//! Puts the strings and numbers of the author's code into calls.

use fastrand::Rng;
use serde_json::Value;

use super::case::Call;
use crate::connect::agent::Constants;
use crate::spec::pointer;
use crate::values::generate;

#[derive(Clone, Default)]
pub(super) struct Dictionary {
    pub all: Vec<Value>,
    /// Those that stand just before lines which have not run.
    pub guards: Vec<Value>,
}

/// Strings and numbers in turn, so that those which the code compares with still come first.
pub(super) fn values(Constants { strings, numbers }: Constants) -> Vec<Value> {
    let strings = strings.into_iter().filter(|it| generate::is_harmless(it)).map(Value::from);
    let numbers = numbers.into_iter().map(Value::from);
    let mut all: Vec<_> = strings.enumerate().chain(numbers.enumerate()).collect();
    all.sort_by_key(|(rank, _)| *rank);
    all.into_iter().map(|(_, value)| value).collect()
}

impl Dictionary {
    /// Gives one argument a constant, if the schema then still accepts the call. A tool that could
    /// change real data gets none, since a word such as `purge` may be all that it takes.
    pub(super) fn insert(&self, rng: &mut Rng, call: &mut Call) -> Option<()> {
        let operation = &call.operation;
        operation.tool().filter(|_| operation.aims.is_none())?;
        let from = if !self.guards.is_empty() && rng.bool() { &self.guards } else { &self.all };
        let last = from.len().checked_sub(1)?;
        let constant = &from[rng.usize(..=last).min(rng.usize(..=last))];

        let mut arguments = call.arguments.clone();
        let mut missing = Vec::from_iter(operation.full.as_object()?);
        missing.retain(|(name, _)| arguments.get(name).is_none());
        if let Some((name, value)) = rng.choice(missing).filter(|_| rng.bool()) {
            arguments.as_object_mut()?.insert(name.clone(), value.clone());
        }
        let (mut places, ties) =
            (generate::free_scalars(&operation.schema, &arguments), call.ties());
        let is_alike = |it: &Value| match constant {
            Value::String(_) => it.is_string() || it.is_null(),
            _ => it.is_number() || it.is_null(),
        };
        places.retain(|at| !ties.contains(at) && arguments.pointer(at).is_some_and(is_alike));
        let place = arguments.pointer_mut(&rng.choice(places)?)?;
        *place = match (constant.as_i64(), rng.u8(..4)) {
            // It may be a bound.
            (Some(number), 0) => number.checked_add(1)?.into(),
            (Some(number), 1) => number.checked_sub(1)?.into(),
            _ => constant.clone(),
        };
        operation.shorten(&mut arguments);
        operation.schema.accepts(&arguments).then(|| call.arguments = arguments)
    }
}

/// Whether `arguments` hold one of the constants, as [`Dictionary::insert`] may have put it there.
pub(super) fn holds(arguments: &Value, constants: &[Value]) -> bool {
    let is_like = |own: &Value, constant: &Value| match own.as_i64().zip(constant.as_i64()) {
        Some((own, constant)) => own.abs_diff(constant) <= 1,
        None => own == constant,
    };
    pointer::nodes(arguments).any(|own| constants.iter().any(|it| is_like(own, it)))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::sync::Arc;

    use serde_json::json;

    use super::*;
    use crate::commands::fuzz::operation::Operation;

    fn changed_places(aims: Option<Vec<String>>) -> BTreeSet<String> {
        let plain = json!({"mode": "a", "size": 1, "colour": "red", "command": "a", "url": "a", "path": "a", "pid": 1});
        let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
        let schema = json!({"type": "object", "properties": {"mode": text, "size": number,
            "colour": {"enum": ["red"]}, "command": text, "url": text, "path": text, "pid": number}});
        let operation = Arc::new(Operation::of_tool(&schema, plain.clone(), aims));
        let dictionary = Dictionary { all: vec!["legacy".into(), 4242.into()], guards: Vec::new() };
        let (mut rng, mut changed) = (Rng::with_seed(1), BTreeSet::new());
        for _ in 0..200 {
            let mut call = Call::new(&operation, plain.clone());
            dictionary.insert(&mut rng, &mut call);
            let members = call.arguments.as_object().into_iter().flatten();
            changed.extend(members.filter(|it| plain[it.0] != *it.1).map(|it| it.0.clone()));
        }
        changed
    }

    #[test]
    fn a_constant_is_never_a_command_an_address_a_path_or_a_process() {
        assert_eq!(Vec::from_iter(changed_places(None)), ["mode", "size"]);
    }

    #[test]
    fn a_tool_that_could_change_real_data_gets_no_constant() {
        assert_eq!(changed_places(Some(Vec::new())), BTreeSet::new());
    }
}
