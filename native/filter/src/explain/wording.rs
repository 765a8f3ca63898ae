//! Conditions and values, short enough to stand in a sentence.

use crate::filter::{Filter, Part};
use crate::languages::Language;
use crate::languages::json::text::value_at;
use crate::languages::predicate::{Condition, Predicate};
use crate::message::path::Root;
use crate::value::Value;

/// A condition as its author wrote it: `total: {"$gt": 100}`.
pub(super) fn written(condition: &Condition, filter: &Filter) -> String {
    let text = &filter.text(language_of(condition, filter))[condition.offset as usize..];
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

/// The argument that a condition of `filter` was written in.
pub(super) fn language_of(condition: &Condition, filter: &Filter) -> Language {
    fn has(predicate: &Predicate, condition: &Condition) -> bool {
        match predicate {
            Predicate::Condition(own) => std::ptr::eq(own, condition),
            Predicate::All(parts) | Predicate::Any(parts) => {
                parts.iter().any(|part| has(part, condition))
            }
            Predicate::Not(inner) => has(inner, condition),
        }
    }
    let mut parts = filter.parts.iter().zip(&filter.compiled.source);
    let own =
        parts.find(|(part, _)| matches!(part, Part::Json(predicate) if has(predicate, condition)));
    own.map_or(Language::Eventbridge, |(_, (language, _))| *language)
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
