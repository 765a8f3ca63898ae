//! Conditions and values, short enough to stand in a sentence.

use crate::languages::json::text::value_at;
use crate::languages::predicate::Condition;
use crate::message::path::Root;
use crate::value::Value;

/// A condition as its author wrote it in `text`: `total: {"$gt": 100}`.
pub(super) fn written(condition: &Condition, text: &str) -> String {
    let text = &text[condition.offset as usize..];
    let first = value_at(text, 0);
    let test = match text[first.len()..].trim_start().strip_prefix(':') {
        Some(operand) => {
            format!("{{{first}: {}}}", clip(&one_line(value_at(operand.trim_start(), 0))))
        }
        None => clip(&one_line(first)),
    };
    place(condition).map_or(String::new(), |place| place + ": ") + &test
}

/// The field that a condition tests, unless that is the whole body.
pub(super) fn place(condition: &Condition) -> Option<String> {
    let path = &condition.path;
    (path.root != Root::Body || !path.keys.is_empty()).then(|| clip(&path.to_string()))
}

/// A filter without its line breaks and indents.
pub(super) fn one_line(text: &str) -> String {
    text.split(['\n', '\r', '\t'])
        .map(str::trim)
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

pub(super) fn clip(text: &str) -> String {
    const BYTES: usize = 120;
    if text.len() <= BYTES {
        text.into()
    } else {
        format!("{}...", &text[..text.floor_char_boundary(BYTES)])
    }
}

/// A value in a few words, however large it is.
pub(super) fn show(value: Value<'_>) -> String {
    let plural = |count| if count == 1 { "" } else { "s" };
    match value {
        Value::Null => "null".into(),
        Value::Bool(b) => b.to_string(),
        Value::Number(number) => format!("the number {number}"),
        Value::String(text) => format!("the string {}", serde_json::Value::from(clip(text))),
        Value::Array(array) => {
            format!("an array of {} element{}", array.len(), plural(array.len()))
        }
        Value::Object(object) => {
            format!("an object of {} member{}", object.len(), plural(object.len()))
        }
    }
}
