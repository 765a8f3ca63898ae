//! Mistakes in JMESPath and CEL.

use super::Findings;
use super::json::is_pattern;
use crate::explain::wording::clip;
use crate::languages::Language;
use crate::languages::cel::Program;
use crate::languages::jmespath::spelling::{is_word, json_literal, raw_string};
use crate::languages::json::text::Json;
use crate::languages::tokens::{self, Token};
use crate::value::Number;

const COMPARISONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];

/// Finds a JSON filter or a pattern. Many are expressions too, which only build an object.
pub(super) fn lint_misplaced(text: &str, language: Language) -> Option<Findings> {
    let json = Json::parse(text).ok()?;
    json.elements().map_or(Some(&json), <[Json]>::first)?.members()?;
    let meant = if is_pattern(&json) { Language::Eventbridge } else { Language::Json };
    let effect =
        if language == Language::Cel { "matches no message" } else { "matches every message" };
    let mut findings = Findings { fixed: vec![(meant, text.trim().into())], ..Findings::default() };
    findings.warn(
        0..text.len(),
        format!("it is JSON, which tests nothing in this language and {effect}"),
        format!("use the argument {}", meant.argument()),
    );
    Some(findings)
}

/// Finds what was meant as a literal, and is the name of a field.
pub(super) fn lint_jmespath(text: &str, language: Language) -> Findings {
    let (tokens, mut findings) = (tokens::of(text), Findings::default());
    let (mut fixed, mut copied, mut calls) = (String::new(), 0, Vec::new());
    for (position, token) in tokens.iter().enumerate() {
        let near = |by: isize| {
            position
                .checked_add_signed(by)
                .and_then(|other| tokens.get(other))
                .map_or("", |other| other.text)
        };
        match token.text {
            "(" | "[" | "{" => calls.push(near(-1)),
            ")" | "]" | "}" => _ = calls.pop(),
            _ => {}
        }
        let is_operand = match calls[..] {
            [.., "contains" | "starts_with" | "ends_with"] => near(-1) == ",",
            // Of a list.
            [.., "contains", "("] => matches!(near(-1), "[" | ","),
            _ => false,
        };
        let other_side = [-1, 1].into_iter().find(|side| COMPARISONS.contains(&near(*side)));
        let stands_alone = near(-1) != "." && ![".", "[", "("].contains(&near(1));
        let is_meant_as_value = match (
            token.text.strip_prefix('"').and_then(|name| name.strip_suffix('"')),
            other_side,
        ) {
            (None, _) => keyword(token.text).is_some() && (is_operand || other_side.is_some()),
            (Some(_), None) => is_operand,
            (Some(_), Some(side)) if near(2 * side).starts_with(['\'', '`']) => false,
            // Names with a hyphen need their quotes, so two of those are more likely fields.
            (Some(name), Some(-1)) => {
                !(near(-2).starts_with('"')
                    && name.contains('-')
                    && is_word(&name.replace('-', "")))
            }
            (Some(name), Some(_)) => {
                is_word(name) && is_word(near(2)) && keyword(near(2)).is_none()
            }
        };
        if stands_alone && is_meant_as_value {
            let literal =
                literal(token, other_side.is_some_and(|side| near(side).starts_with(['<', '>'])));
            let cause = format!("{} is the name of a field here", clip(token.text));
            let hint = format!(
                "for the value, write {}, and for the field @.{}",
                clip(&literal),
                clip(token.text)
            );
            findings.warn(token.offset..token.end(), cause, hint);
            fixed.extend([&text[copied..token.offset], &literal]);
            copied = token.end();
        }
    }
    Findings { fixed: vec![(language, fixed + &text[copied..])], ..findings }
}

/// The JSON for a word of JSON or of Python.
fn keyword(word: &str) -> Option<&'static str> {
    match word {
        "true" | "True" => Some("true"),
        "false" | "False" => Some("false"),
        "null" | "None" => Some("null"),
        _ => None,
    }
}

fn literal(token: &Token, is_bound: bool) -> String {
    match token.text.strip_prefix('"').and_then(|text| text.strip_suffix('"')) {
        Some(number) if is_bound && Number::parse(number).is_some() => json_literal(number),
        text => text
            .and_then(raw_string)
            .unwrap_or_else(|| json_literal(keyword(token.text).unwrap_or(token.text))),
    }
}

pub(super) fn lint_cel(text: &str, program: &Program) -> Findings {
    let names_body = |text: &str| {
        let tokens = tokens::of(text);
        (0..tokens.len()).any(|n| tokens[n].text == "body" && (n == 0 || tokens[n - 1].text != "."))
    };
    let mut findings = Findings::default();
    if !names_body(text) {
        return findings;
    }
    let hint =
        "for the body, use x-json-jmespath or x-json-filters, and for the header headers.body";
    findings.warn(0..text.len(), "CEL never reads the body, so body is the name of a header", hint);
    let (operands, queries) = (tokens::operands(text, "&&"), program.as_queries());
    if operands.len() == queries.len() {
        let (moved, kept): (Vec<_>, Vec<_>) =
            operands.into_iter().zip(queries).partition(|(operand, _)| names_body(operand));
        if let Some(moved) = moved.into_iter().map(|(_, query)| query).collect::<Option<Vec<_>>>() {
            let kept: Vec<_> = kept.into_iter().map(|(operand, _)| operand).collect();
            findings.fixed =
                vec![(Language::Jmespath, moved.join(" && ")), (Language::Cel, kept.join(" && "))];
            findings.fixed.retain(|(_, text)| !text.is_empty());
        }
    }
    findings
}
