//! Finds the condition that decided a filter's verdict, by asking the evaluator about its parts.

use super::{hints, lint};
use crate::filter::{Filter, Language};
use crate::languages::expression::Failure;
use crate::languages::json::text::value_at;
use crate::languages::predicate::eval::Whole;
use crate::languages::predicate::{Condition, Predicate};
use crate::message::body::Unreadable;
use crate::message::content::Content;
use crate::message::path::{Field, Root};
use crate::meter::{Stop, Verdict};
use crate::value::Value;
use serde::Serialize;

/// The condition that decided, and what the message had there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Reason {
    /// The condition, as it was written.
    pub condition: String,
    /// What was found.
    pub detail: String,
    /// What was probably meant.
    pub hint: Option<String>,
}

impl Reason {
    pub(super) fn new(condition: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { condition: condition.into(), detail: detail.into(), hint: None }
    }

    pub(super) fn hinting(self, hint: &str) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

/// How far a filter was from matching: fewer failed conditions first, then more that held.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Distance {
    failed: usize,
    held: std::cmp::Reverse<usize>,
}

impl Distance {
    pub const FAR: Self = Self { failed: usize::MAX, held: std::cmp::Reverse(0) };
}

pub(super) struct Decider<'f> {
    filter: &'f Filter,
    part: &'f Predicate,
    /// The verdict of `part` alone.
    verdict: Verdict,
    /// Whether `part` stands under an odd number of negations.
    negated: bool,
    pub distance: Distance,
}

impl<'f> Decider<'f> {
    pub fn find(filter: &'f Filter, verdict: Verdict, content: &mut Content<'_>) -> Self {
        let top = Self {
            filter,
            part: &filter.predicate,
            verdict,
            negated: false,
            distance: Distance::default(),
        };
        // One allowance for the whole descent, so that explaining is bounded as routing is.
        top.descend(&mut Whole::new(content))
    }

    fn descend(self, message: &mut Whole<'_, '_>) -> Self {
        let parts = match self.part {
            Predicate::All(parts) | Predicate::Any(parts) => parts,
            Predicate::Not(part) => {
                return Self {
                    part,
                    verdict: self.verdict.map(|holds| !holds),
                    negated: !self.negated,
                    ..self
                }
                .descend(message);
            }
            _ => return Self { distance: Distance { failed: 1, ..self.distance }, ..self },
        };
        let meter = message.content.meter();
        let mut agreeing = Vec::new();
        for part in parts {
            if part.holds(message, meter) == self.verdict {
                agreeing.push(Self { part, ..self }.descend(message));
            }
        }
        // Where one part was enough for the verdict, all such parts would have to change.
        if self.verdict == Ok(matches!(self.part, Predicate::Any(_))) {
            let failed = agreeing.iter().map(|part| part.distance.failed).sum();
            let distance =
                Distance { failed, held: std::cmp::Reverse(parts.len() - agreeing.len()) };
            return Self { distance, ..agreeing.into_iter().next().unwrap_or(self) };
        }
        agreeing.into_iter().min_by_key(|part| part.distance).unwrap_or(self)
    }

    pub fn describe(&self, content: &mut Content<'_>, unreadable: Option<&Unreadable>) -> Reason {
        content.meter().start_binding();
        let (condition, found) = match self.part {
            Predicate::Condition(condition) => {
                (written(condition, self.filter), self.found(condition, content))
            }
            Predicate::Jmespath(query) => {
                let language =
                    if query.reads_body() { Language::Jmespath } else { Language::JmespathKey };
                (
                    clip(self.filter.text(language)),
                    query.search(content, |result| Ok((format!("gave {}", show(result)), None))),
                )
            }
            Predicate::Cel(program) => (
                clip(self.filter.text(Language::Cel)),
                program.holds(content).map(|holds| (format!("gave {holds}"), None)),
            ),
            Predicate::All(_) => {
                (clip(self.filter.text(Language::Json)), Ok(("tests nothing".into(), None)))
            }
            _ => (
                clip(self.filter.text(Language::Json)),
                Ok(("has an empty list of alternatives".into(), None)),
            ),
        };
        let (detail, hint) = match self.verdict.map_err(Failure::from).and(found) {
            Ok(found) => found,
            Err(Failure::Stopped(Stop::Unreadable)) => (
                unreadable.map_or(Stop::Unreadable.to_string(), |unreadable| {
                    format!("the body is {unreadable}")
                }),
                Some("a binding with x-json-faults: true keeps such messages".into()),
            ),
            Err(failure) => (failure.to_string(), None),
        };
        Reason {
            condition: if self.negated { format!("not {condition}") } else { condition },
            detail,
            hint,
        }
    }

    fn found(
        &self,
        condition: &Condition,
        content: &mut Content<'_>,
    ) -> Result<(String, Option<String>), Failure> {
        let field = content.field(&condition.path)?.clone();
        let mut detail = match (&field, field.values()) {
            (Field::Missing, _) | (_, []) => "found nothing there".into(),
            (_, [only]) => format!("found {}", show(*only)),
            (_, [first, rest @ ..]) => format!("found {} and {} more", show(*first), rest.len()),
        };
        if self.verdict != Ok(false) || self.negated || condition.negated {
            return Ok((detail, None));
        }
        if let Some(wanted) = hints::other_kind(condition, &field) {
            detail += &format!(", not {}", wanted.with_article());
        }
        let root = *content.root(condition.path.root)?;
        let hint = hints::for_miss(condition, &field, root, content.members);
        Ok((detail, lint::rival_equalities(&self.filter.predicate, Some(condition)).or(hint)))
    }
}

/// A condition as its author wrote it: `total: {"$gt": 100}`.
pub(super) fn written(condition: &Condition, filter: &Filter) -> String {
    let text = &filter.text(Language::Json)[condition.offset as usize..];
    let first = value_at(text, 0);
    let test = match text[first.len()..].trim_start().strip_prefix(':') {
        Some(operand) => format!("{{{first}: {}}}", clip(value_at(operand.trim_start(), 0))),
        None => clip(first),
    };
    match (condition.path.root, &*condition.path.keys) {
        (Root::Body, []) => test,
        _ => format!("{}: {test}", clip(&condition.path.to_string())),
    }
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
fn show(value: Value<'_>) -> String {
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
