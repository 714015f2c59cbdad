//! Small changes to a call that leave it about the same things.

use fastrand::Rng;
use serde_json::Value;

use super::case::{Call, Mutation};
use crate::spec::protocol::MADE_UP;
use crate::values::generate;

impl Call {
    /// It stays as it is if the change would aim it at something else.
    pub(super) fn change_to(&mut self, arguments: Value) {
        if self.keeps_aim(&arguments) {
            self.arguments = arguments;
        }
    }

    /// The pointers of the arguments that may be given any harmless value.
    pub(super) fn free_scalars(&self) -> Vec<String> {
        let mut places = generate::free_scalars(&self.operation.schema, &self.arguments);
        places.retain(|at| self.arguments.pointer(at).is_some_and(|value| value != MADE_UP));
        places
    }

    /// Whether it asks for the server's question to be answered in some odd way.
    pub(super) fn has_answer(&self) -> bool {
        matches!(self.mutation, Some(Mutation::Answer(..) | Mutation::Form(_)))
    }
}

pub(super) fn nudged(rng: &mut Rng, value: &Value) -> Option<Value> {
    Some(match value {
        Value::Bool(flag) => (!flag).into(),
        Value::Number(number) => {
            let number = i32::try_from(number.as_i64()?).ok().map(i64::from)?;
            rng.choice([number + 1, number - 1, -number, number * 2, number / 2])?.into()
        }
        Value::String(text) if text.len() < 1024 => {
            let tail = *rng.choice(&[text.as_str(), " ", "\n", "é", "0", "_", "\0", "'"])?;
            Some(format!("{text}{tail}")).filter(|text| generate::is_harmless(text))?.into()
        }
        _ => return None,
    })
}
