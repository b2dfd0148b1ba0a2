//! JSON as agents and models write it, and schemas as they accept them.

use schemars::{
    JsonSchema, Schema,
    generate::SchemaSettings,
    transform::{RecursiveTransform, Transform},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Deserialize as if every field that is `null` were absent.
pub(super) fn typed<T: DeserializeOwned>(mut value: Value) -> serde_json::Result<T> {
    drop_nulls(&mut value);
    T::deserialize(value)
}

pub(super) fn parse<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    typed(serde_json::from_str(text)?)
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// The schema keywords that every provider accepts.
const KEYWORDS: [&str; 6] = ["type", "description", "properties", "required", "items", "enum"];

pub(super) fn schema<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let plain = RecursiveTransform(|schema: &mut Schema| {
        schema.ensure_object().retain(|keyword, _| KEYWORDS.contains(&keyword.as_str()));
    });
    settings.with_transform(plain).into_generator().into_root_schema_for::<T>()
}

/// As Google's tools want it: one type for each field, so one that is optional is left out and never null.
pub(super) fn never_null(mut schema: Schema) -> Schema {
    let mut narrow = RecursiveTransform(|schema: &mut Schema| {
        if let Some(first) = schema.pointer("/type/0").cloned() {
            schema.insert("type".into(), first);
        }
        if let Some(Value::Array(choices)) = schema.get_mut("enum") {
            choices.retain(|choice| !choice.is_null());
        }
    });
    narrow.transform(&mut schema);
    schema
}

/// As OpenAI's structured outputs want it: every field required, and no others allowed.
pub(super) fn strict(mut schema: Schema) -> Schema {
    let mut close = RecursiveTransform(|schema: &mut Schema| {
        if let Some(Value::Object(properties)) = schema.get("properties") {
            schema.insert("required".into(), properties.keys().cloned().collect());
            schema.insert("additionalProperties".into(), false.into());
        }
    });
    close.transform(&mut schema);
    schema
}
