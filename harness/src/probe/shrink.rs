//! Makes a failing input smaller, for as long as the caller says that it still fails.

use serde_json::{Value, json};

use crate::spec::pointer;
use crate::values::generate::is_harmless;

const LARGEST_EXACT: f64 = (1_u64 << 53) as f64;

/// Removes ever smaller runs of `items` while `still_fails` holds, in at most `tries` tries.
pub(crate) fn list<T: Clone>(
    mut items: Vec<T>,
    mut tries: usize,
    mut still_fails: impl FnMut(&[T]) -> bool,
) -> Vec<T> {
    let mut run = items.len().div_ceil(2);
    while run > 0 {
        let mut start = 0;
        while start < items.len() && tries > 0 {
            tries -= 1;
            let without = [&items[..start], &items[(start + run).min(items.len())..]].concat();
            if still_fails(&without) {
                items = without;
            } else {
                start += run;
            }
        }
        run = if run == 1 { 0 } else { run.div_ceil(2) };
    }
    items
}

/// Moves `value` towards `minimal`, which has only what is required, or else towards `full`, which
/// has a plain value for every member. A scalar gets made-up values only if `is_open` says so of its
/// pointer and value. The last value for which `still_fails` held is the smallest.
pub(crate) fn json(
    value: Value,
    minimal: &Value,
    full: &Value,
    is_open: &dyn Fn(&str, &Value) -> bool,
    still_fails: &mut dyn FnMut(&Value) -> bool,
) {
    let mut shrinker = JsonShrinker { value, is_open, still_fails };
    if !shrinker.set("", Some(minimal.clone())) {
        shrinker.simplify_value("", full, minimal);
    }
}

struct JsonShrinker<'a> {
    value: Value,
    is_open: &'a dyn Fn(&str, &Value) -> bool,
    still_fails: &'a mut dyn FnMut(&Value) -> bool,
}

impl JsonShrinker<'_> {
    /// Moves the value at `pointer` towards the plain one. Only open places get made-up values.
    fn simplify_value(&mut self, pointer: &str, full: &Value, minimal: &Value) {
        let Some(value) = self.value.pointer(pointer).cloned() else { return };
        let plain = if minimal.is_null() { full } else { minimal };
        if !plain.is_null() && self.set(pointer, Some(plain.clone())) {
            if plain.is_object() || plain.is_array() {
                self.drop_members(pointer, plain, minimal);
            }
            return;
        }
        match &value {
            Value::Object(members) => {
                let required = minimal.as_object().into_iter().flatten();
                for (name, plain) in required.filter(|(name, _)| !members.contains_key(*name)) {
                    self.set(&pointer::child(pointer, name), Some(plain.clone()));
                }
                self.drop_members(pointer, &value, minimal);
                for name in members.keys() {
                    self.simplify_value(
                        &pointer::child(pointer, name),
                        &full[name],
                        &minimal[name],
                    );
                }
            }
            Value::Array(items) => {
                let alone = |item: &Value| Some(json!([item]));
                if !self.set(pointer, Some(json!([])))
                    && !items.iter().take(8).any(|item| self.set(pointer, alone(item)))
                {
                    let prefix = |length: u64| Some(items[..length as usize].into());
                    self.bisect(items.len() as u64, prefix, pointer);
                }
                for index in 0..4 {
                    self.simplify_value(&format!("{pointer}/{index}"), &full[0], &minimal[0]);
                }
            }
            _ if !(self.is_open)(pointer, &value) => {}
            Value::String(text) => self.simplify_text(pointer, text),
            Value::Number(_) => self.simplify_number(pointer, &value, plain),
            _ => {}
        }
    }

    fn drop_members(&mut self, pointer: &str, value: &Value, minimal: &Value) {
        let names = value.as_object().into_iter().flat_map(|members| members.keys());
        for name in names.filter(|name| minimal.get(name).is_none()) {
            self.set(&pointer::child(pointer, name), None);
        }
    }

    fn simplify_text(&mut self, pointer: &str, text: &str) {
        let characters: Vec<char> = text.chars().collect();
        let mut odd: Vec<char> =
            characters.iter().copied().filter(|it| !it.is_ascii_alphabetic()).collect();
        odd.sort_unstable();
        odd.dedup();
        let harmless = |text: String| is_harmless(&text).then(|| Value::from(text));
        let accented = (!text.is_ascii()).then_some('é');
        let singles = accented.into_iter().chain(odd).take(8).map(String::from);
        let mut tiny = [String::new()].into_iter().chain(singles).filter_map(harmless);
        if tiny.any(|text| self.set(pointer, Some(text))) {
            return;
        }
        // If it is the length that matters, any letter will do.
        let filler = |length: u64| harmless("q".repeat(length as usize));
        if text.len() > 16 && self.set(pointer, filler(text.len() as u64)) {
            return self.bisect(text.len() as u64, filler, pointer);
        }
        let prefix = |length: u64| harmless(characters[..length as usize].iter().collect());
        self.bisect(characters.len() as u64, prefix, pointer);
    }

    fn simplify_number(&mut self, pointer: &str, number: &Value, plain: &Value) {
        let [number, plain] = [number, plain].map(|it| it.as_f64().unwrap_or(0.0));
        let mut whole = number.trunc().clamp(-LARGEST_EXACT + 1.0, LARGEST_EXACT - 1.0);
        if whole != number && !self.set(pointer, Some((whole as i64).into())) {
            whole += number.signum();
            if number.fract() == 0.0 || !self.set(pointer, Some((whole as i64).into())) {
                self.set(pointer, Some(0.5_f64.copysign(number).into()));
                return;
            }
        }
        let (start, end) = (plain.clamp(-LARGEST_EXACT, LARGEST_EXACT) as i64, whole as i64);
        let at = |distance: u64| Some((start + distance as i64 * (end - start).signum()).into());
        self.bisect(start.abs_diff(end), at, pointer);
    }

    /// Finds the smallest size that fails, given that `size` does. It climbs from below, since a try
    /// that passes is cheap and one that fails costs a process.
    fn bisect(&mut self, size: u64, of_size: impl Fn(u64) -> Option<Value>, pointer: &str) {
        let (mut passing, mut failing) = (0, size);
        while passing + 1 < failing {
            let middle = (passing * 2 + 1).min(passing + (failing - passing) / 2);
            match of_size(middle).is_some_and(|value| self.set(pointer, Some(value))) {
                true => failing = middle,
                false => passing = middle,
            }
        }
    }

    /// Tries the whole with `value` at `pointer`, or with nothing there.
    fn set(&mut self, pointer: &str, value: Option<Value>) -> bool {
        if self.value.pointer(pointer) == value.as_ref() {
            return true;
        }
        let mut changed = self.value.clone();
        let fails =
            pointer::set(&mut changed, pointer, value).is_some() && (self.still_fails)(&changed);
        if fails {
            self.value = changed;
        }
        fails
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_items_that_matter() {
        let kept = list((0..20).collect(), 100, |items| items.contains(&3) && items.contains(&17));
        assert_eq!(kept, [3, 17]);
    }

    #[test]
    fn finds_the_smallest_number_and_drops_other_members() {
        let (mut smallest, plain) = (Value::Null, json!({"n": 1}));
        json(json!({"n": 900, "other": "x"}), &plain, &plain, &|_, _| true, &mut |value| {
            (value["n"].as_i64() > Some(40)).then(|| smallest = value.clone()).is_some()
        });
        assert_eq!(smallest, json!({"n": 41}));
    }
}
