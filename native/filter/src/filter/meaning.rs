//! What a binding asks for, apart from how it is written.

use super::subscription::Subscription;
use crate::languages::json::text::Json;
use crate::languages::tokens;
use crate::value::Literal;
use serde_json::{Value, json};

impl Subscription {
    /// Equal for two that differ only in blanks, in the order of an object's members, in the spelling of
    /// strings and numbers, or in being text or a table. Those with equal meanings route alike.
    pub fn meaning(&self) -> String {
        let parts = self.filter.compiled.source.iter().map(|(language, text)| {
            let meaning = match language {
                _ if language.is_json() => of_json(text),
                // Only the parser knows where a string with escapes ends.
                _ if text.contains('\\') => text.trim().into(),
                _ => tokens::of(text).iter().map(|token| token.text).collect(),
            };
            (language.argument(), meaning)
        });
        let custom = self.custom.as_ref().map(|custom| (&custom.name, of_json(&custom.args)));
        let labels = self.labels.as_ref().map(of_literal);
        json!([parts.collect::<Vec<_>>(), self.faults, custom, labels, self.priority]).to_string()
    }
}

fn of_json(text: &str) -> Value {
    Json::parse(text).map_or_else(|_| text.into(), |json| of_literal(&json.to_literal()))
}

fn of_literal(literal: &Literal) -> Value {
    match literal {
        Literal::Null => Value::Null,
        Literal::Bool(b) => (*b).into(),
        Literal::Number(number) => {
            json!({"number": number.exact_integer().map_or(number.to_string(), |n| n.to_string())})
        }
        Literal::String(text) => text.as_str().into(),
        Literal::Array(elements) => elements.iter().map(of_literal).collect(),
        Literal::Object(members) => {
            // Repeated keys count, and keep their order.
            let mut members: Vec<_> =
                members.iter().map(|(key, value)| (key, of_literal(value))).collect();
            members.sort_by_key(|(key, _)| *key);
            json!({"object": members})
        }
    }
}
