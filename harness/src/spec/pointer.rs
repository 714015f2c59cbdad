//! JSON Pointers, and walks over a value.

use jsonptr::{Pointer, Token};
use serde_json::Value;

/// A member's name as one step of a pointer.
pub(crate) fn escape_token(name: &str) -> String {
    Token::new(name).encoded().to_owned()
}

/// The pointer to a member of the object at `parent`.
pub(crate) fn child(parent: &str, name: &str) -> String {
    format!("{parent}/{}", Token::new(name).encoded())
}

/// The name or index that is the first step of a pointer, and the pointer that is left.
pub(crate) fn split_first(pointer: &str) -> Option<(String, &str)> {
    let (first, rest) = Pointer::parse(pointer).ok()?.split_front()?;
    Some((first.decoded().into_owned(), rest.as_str()))
}

/// Puts `new` at `pointer`, or with `None` removes what is there. It adds members but no items, and
/// gives `None` if `value` has no such place.
pub(crate) fn set(value: &mut Value, pointer: &str, new: Option<Value>) -> Option<()> {
    let Some((parent, last)) = Pointer::parse(pointer).ok()?.split_back() else {
        return new.map(|new| *value = new);
    };
    let last = last.decoded();
    let index = |items: &[Value]| last.parse().ok().filter(|index: &usize| *index < items.len());
    match (value.pointer_mut(parent.as_str())?, new) {
        (Value::Object(members), Some(new)) => drop(members.insert(last.to_string(), new)),
        (Value::Object(members), None) => drop(members.remove(&*last)),
        (Value::Array(items), Some(new)) => index(items).map(|index| items[index] = new)?,
        (Value::Array(items), None) => index(items).map(|index| drop(items.remove(index)))?,
        _ => return None,
    }
    Some(())
}

/// `value` and all that is inside it, each container before its contents.
pub(crate) fn nodes(value: &Value) -> impl Iterator<Item = &Value> {
    let mut pending = vec![value];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        pending.extend(node.as_array().into_iter().flatten().rev());
        pending.extend(node.as_object().into_iter().flat_map(|members| members.values().rev()));
        Some(node)
    })
}

/// Every string in `value` but the names of members.
pub(crate) fn strings(value: &Value) -> impl Iterator<Item = &str> {
    nodes(value).filter_map(Value::as_str)
}

/// Whatever in `value` is no array or object, in order, each with its pointer. `at` is that of `value`.
pub(crate) fn leaves(value: &Value, at: String) -> Vec<(String, &Value)> {
    match value {
        Value::Object(members) => {
            members.iter().flat_map(|(name, member)| leaves(member, child(&at, name))).collect()
        }
        Value::Array(items) => (items.iter().enumerate())
            .flat_map(|(index, item)| leaves(item, format!("{at}/{index}")))
            .collect(),
        _ => vec![(at, value)],
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_leaf_can_be_changed_by_its_pointer() {
        let mut value = json!({"a/~b": [1, 2], "c": {}});
        let pointers: Vec<_> = leaves(&value, String::new()).into_iter().map(|it| it.0).collect();
        assert_eq!(pointers, ["/a~1~0b/0", "/a~1~0b/1"]);
        assert!(nodes(&value).filter_map(Value::as_u64).eq([1, 2]));

        set(&mut value, &pointers[0], None).unwrap();
        assert_eq!(set(&mut value, &pointers[1], Some(json!(3))), None);
        set(&mut value, &child("/c", "d/"), Some(json!(4))).unwrap();
        assert_eq!(value, json!({"a/~b": [2], "c": {"d/": 4}}));
    }
}
