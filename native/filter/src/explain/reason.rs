//! Finds the condition that decided a filter's verdict, by asking the evaluator about its parts.

use super::wording::{clip, show, written};
use super::{hints, lint};
use crate::filter::{Filter, Part};
use crate::languages::Language;
use crate::languages::expression::ExpressionError;
use crate::languages::predicate::eval::Reader;
use crate::languages::predicate::{Condition, Predicate};
use crate::message::body::Unreadable;
use crate::message::content::Content;
use crate::message::path::Field;
use crate::meter::{Stop, Verdict};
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

/// How far a filter was from matching: fewer failed conditions first, then more that passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Distance {
    failed: usize,
    passed: std::cmp::Reverse<usize>,
}

impl Distance {
    /// Of a filter that there was no time to look at.
    pub const UNMEASURED: Self = Self { failed: usize::MAX - 1, ..Self::FAR };
    pub const FAR: Self = Self { failed: usize::MAX, passed: std::cmp::Reverse(0) };
}

/// A filter, or any part of one that has a verdict of its own.
#[derive(Clone, Copy)]
enum Piece<'f> {
    Filter(&'f Filter),
    Json(&'f Predicate),
    Expression(&'f Part),
}

impl<'f> Piece<'f> {
    /// The pieces that all have to hold for a filter to.
    fn conjuncts(filter: &'f Filter) -> Vec<Self> {
        let pieces = filter.parts.iter().flat_map(|part| match part {
            Part::Json(Predicate::All(parts)) => parts.iter().map(Self::Json).collect(),
            Part::Json(other) => vec![Self::Json(other)],
            expression => vec![Self::Expression(expression)],
        });
        pieces.collect()
    }

    /// Why none of its own pieces decided.
    fn undivided(self) -> &'static str {
        match self {
            Self::Filter(filter) if Self::conjuncts(filter).is_empty() => "tests nothing",
            Self::Json(Predicate::All(parts)) if parts.is_empty() => "tests nothing",
            Self::Json(Predicate::Any(parts)) if parts.is_empty() => {
                "has an empty list of alternatives"
            }
            _ => "takes too much work to say which condition decided",
        }
    }

    fn verdict(self, reader: &mut Reader) -> Verdict {
        let meter = reader.content.meter();
        match self {
            Self::Filter(filter) => filter.judge(reader).verdict(),
            Self::Json(predicate) => predicate.holds(reader, meter),
            Self::Expression(part) => part.judge(reader).verdict(),
        }
    }
}

/// The piece of a filter that decided its verdict.
pub(super) struct Decider<'f> {
    filter: &'f Filter,
    part: Piece<'f>,
    /// The verdict of `part` alone.
    verdict: Verdict,
    /// Whether `part` stands under an odd number of negations.
    negated: bool,
    pub distance: Distance,
}

impl<'f> Decider<'f> {
    pub fn find(filter: &'f Filter, verdict: Verdict, reader: &mut Reader) -> Self {
        let top = Self {
            filter,
            part: Piece::Filter(filter),
            verdict,
            negated: false,
            distance: Distance::default(),
        };
        // One allowance for the whole descent, so that explaining is bounded as routing is.
        reader.content.meter().start_binding();
        top.descend(reader)
    }

    fn descend(self, reader: &mut Reader) -> Self {
        let parts = match self.part {
            Piece::Filter(filter) => Piece::conjuncts(filter),
            Piece::Json(Predicate::All(parts) | Predicate::Any(parts)) => {
                parts.iter().map(Piece::Json).collect()
            }
            Piece::Json(Predicate::Not(part)) => {
                let verdict = self.verdict.map(|holds| !holds);
                return Self { part: Piece::Json(part), verdict, negated: !self.negated, ..self }
                    .descend(reader);
            }
            _ => return Self { distance: Distance { failed: 1, ..self.distance }, ..self },
        };
        if let (Piece::Filter(_), &[part]) = (self.part, &parts[..]) {
            return Self { part, ..self }.descend(reader);
        }
        let mut agreeing = Vec::new();
        for &part in &parts {
            if part.verdict(reader) == self.verdict {
                agreeing.push(Self { part, ..self }.descend(reader));
            }
        }
        // Where one part was enough for the verdict, all such parts would have to change.
        if self.verdict == Ok(matches!(self.part, Piece::Json(Predicate::Any(_)))) {
            let failed = agreeing.iter().map(|part| part.distance.failed).sum();
            let distance =
                Distance { failed, passed: std::cmp::Reverse(parts.len() - agreeing.len()) };
            return Self { distance, ..agreeing.into_iter().next().unwrap_or(self) };
        }
        agreeing.into_iter().min_by_key(|part| part.distance).unwrap_or(self)
    }

    pub fn describe(&self, content: &mut Content<'_>, unreadable: Option<&Unreadable>) -> Reason {
        content.meter().start_binding();
        let (condition, found) = match self.part {
            Piece::Json(Predicate::Condition(condition)) => {
                (written(condition, self.filter), self.found(condition, content))
            }
            Piece::Expression(Part::Jmespath(query)) => {
                let language =
                    if query.reads_body() { Language::Jmespath } else { Language::JmespathKey };
                (
                    clip(self.filter.text(language)),
                    query.search(content, |result| Ok((format!("gave {}", show(result)), None))),
                )
            }
            Piece::Expression(Part::Cel(program)) => (
                clip(self.filter.text(Language::Cel)),
                program.holds(content).map(|holds| (format!("gave {holds}"), None)),
            ),
            whole => (clip(self.filter.text(Language::Json)), Ok((whole.undivided().into(), None))),
        };
        let (detail, hint) = match self.verdict.map_err(ExpressionError::from).and(found) {
            Ok(found) => found,
            Err(ExpressionError::Stopped(Stop::Unreadable)) => (
                unreadable.map_or(Stop::Unreadable.to_string(), |unreadable| {
                    format!("the body is {unreadable}")
                }),
                Some("a binding with x-json-faults: true keeps such messages".into()),
            ),
            Err(error) => (error.to_string(), None),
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
    ) -> Result<(String, Option<String>), ExpressionError> {
        let field = content.field(&condition.path)?.0.clone();
        let mut detail = match (&field, field.values()) {
            (Field::Missing, _) | (_, []) => "found nothing there".into(),
            (_, [only]) => format!("found {}", show(*only)),
            (_, [first, rest @ ..]) => format!("found {} and {} more", show(*first), rest.len()),
        };
        if let Some(cause) = hints::bad_time(condition, &field) {
            return Ok((detail, Some(format!("that is {cause}"))));
        }
        if self.verdict != Ok(false) || self.negated || condition.negated {
            return Ok((detail, None));
        }
        if let Some(wanted) = hints::other_kind(condition, &field) {
            detail += &format!(", not {}", wanted.with_article());
        }
        let root = *content.root(condition.path.root)?;
        let hint = hints::for_miss(condition, &field, root, content.lookup());
        Ok((
            detail,
            self.filter
                .predicate()
                .and_then(|all| lint::rival_equalities(all, Some(condition)))
                .or(hint),
        ))
    }
}
