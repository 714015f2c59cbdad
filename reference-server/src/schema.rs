//! Checks values against the schemas that this server publishes, so that the two cannot drift.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::json::Json;

/// The keywords that the tools share. A tool that uses another checks that one itself.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Schema {
    r#type: Option<Type>,
    r#const: Option<String>,
    r#enum: Option<Vec<String>>,
    /// Used only for lists of constants, where the two keywords mean the same.
    #[serde(alias = "oneOf")]
    any_of: Option<Vec<Schema>>,
    min_length: usize,
    max_length: Option<usize>,
    minimum: Option<f64>,
    maximum: Option<f64>,
    items: Option<Box<Schema>>,
    min_items: usize,
    pub properties: BTreeMap<String, Schema>,
    required: Vec<String>,
    additional_properties: Option<bool>,
    /// The end of the name of the HTTP header that repeats this property.
    #[serde(rename = "x-mcp-header")]
    pub header: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Type {
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
}

impl Schema {
    /// The error continues a sentence that begins with the value's name: `.path must be a string`.
    pub fn check(&self, value: Json) -> Result<(), String> {
        let (fits, expected) = match self.r#type {
            None => (true, ""),
            Some(Type::Object) => (value.is_object(), "an object"),
            Some(Type::Array) => (value.is_array(), "an array"),
            Some(Type::String) => (value.is_string(), "a string"),
            Some(Type::Integer) => (value.is_integer(), "an integer"),
            Some(Type::Number) => (value.is_number(), "a number"),
            Some(Type::Boolean) => (value.as_bool().is_some(), "true or false"),
        };
        let fits_none = |all: &Vec<Self>| all.iter().all(|one| one.check(value).is_err());
        if !fits {
            Err(format!(" must be {expected}"))
        } else if self.any_of.as_ref().is_some_and(fits_none) {
            Err(" is none of the choices".into())
        } else if value.is_object() {
            self.check_object(value)
        } else if value.is_array() {
            self.check_array(value)
        } else if let Some(text) = value.as_str() {
            self.check_text(&text)
        } else {
            value.as_f64().map_or(Ok(()), |number| self.check_number(number))
        }
    }

    fn check_object(&self, object: Json) -> Result<(), String> {
        if let Some(name) = self.required.iter().find(|name| object.get(name).is_none()) {
            return Err(format!(".{name} is required"));
        }
        object.members().try_for_each(|(name, value)| match self.properties.get(&*name) {
            Some(schema) => schema.check(value).map_err(|problem| format!(".{name}{problem}")),
            None if self.additional_properties == Some(false) => {
                Err(format!(" may hold only {:?}", Vec::from_iter(self.properties.keys())))
            }
            None => Ok(()),
        })
    }

    fn check_array(&self, array: Json) -> Result<(), String> {
        if array.items().count() < self.min_items {
            return Err(format!(" must hold {} or more items", self.min_items));
        }
        let Some(schema) = &self.items else { return Ok(()) };
        array.items().enumerate().try_for_each(|(index, item)| {
            schema.check(item).map_err(|problem| format!("[{index}]{problem}"))
        })
    }

    fn check_text(&self, text: &str) -> Result<(), String> {
        let length = text.chars().count();
        let choices = self.r#const.as_ref().map(std::slice::from_ref).or(self.r#enum.as_deref());
        match (choices, self.max_length) {
            (Some(choices), _) if !choices.iter().any(|choice| choice == text) => {
                Err(format!(" must be one of {choices:?}"))
            }
            (_, Some(most)) if length > most => Err(format!(" is over {most} characters long")),
            _ if length < self.min_length => {
                Err(format!(" must have {} or more characters", self.min_length))
            }
            _ => Ok(()),
        }
    }

    fn check_number(&self, number: f64) -> Result<(), String> {
        match (self.minimum, self.maximum) {
            (Some(least), _) if number < least => Err(format!(" must be at least {least}")),
            (_, Some(most)) if number > most => Err(format!(" must be at most {most}")),
            _ => Ok(()),
        }
    }
}

/// Parses a schema written in this crate.
pub fn built_in<T: serde::de::DeserializeOwned>(schema: &'static str) -> T {
    serde_json::from_str(schema).expect("the tests read every built-in schema")
}
