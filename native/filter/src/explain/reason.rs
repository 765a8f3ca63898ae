//! Finds the condition that decided a filter's verdict, by asking the evaluator about its parts.

use super::hints;
use super::lint::Warning;
use super::nearness::{Distance, Trial};
use super::piece::{Division, Piece};
use super::wording::{clip, place, show, written};
use crate::filter::Filter;
use crate::languages::Language;
use crate::languages::expression::{ExpressionError, Structure, Term};
use crate::languages::predicate::eval::Reader;
use crate::languages::predicate::{Condition, Predicate, Test};
use crate::message::body::Unreadable;
use crate::message::content::Content;
use crate::message::path::{Field, Root};
use crate::meter::{Stop, Verdict};
use serde::Serialize;
use std::cmp::Reverse;

/// The condition that decided, and what the message had there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Reason {
    /// The condition, as it was written.
    pub condition: String,
    /// What was found.
    pub detail: String,
    /// What was probably meant.
    pub hint: Option<String>,
    /// The field and the kind of miss, without the values, so that it is the same for like messages.
    #[serde(skip)]
    pub(super) gist: String,
}

impl Reason {
    pub(super) fn new(condition: impl Into<String>, detail: impl Into<String>) -> Self {
        let (condition, detail) = (condition.into(), detail.into());
        Self { gist: format!("{condition}: {detail}"), condition, detail, hint: None }
    }

    pub(super) fn hinting(self, hint: &str) -> Self {
        Self { hint: Some(hint.into()), ..self }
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
    /// Adds to `trials` the single tests that it tries on the way.
    pub fn find(
        filter: &'f Filter,
        verdict: Verdict,
        reader: &mut Reader,
        trials: &mut Vec<Trial>,
    ) -> Self {
        let top = Self {
            filter,
            part: Piece::Filter(filter),
            verdict,
            negated: false,
            distance: Distance::default(),
        };
        // One allowance for the whole descent, so that explaining is bounded as routing is.
        reader.content.meter().start_binding();
        let mut decider = top.descend(reader, trials);
        decider.distance.is_mistyped = Reverse(decider.is_mistyped(reader.content));
        decider
    }

    fn descend(self, reader: &mut Reader, trials: &mut Vec<Trial>) -> Self {
        let (parts, is_any) = match self.part.divide(reader.content.meter()) {
            Division::All(parts) => (parts, false),
            Division::Any(parts) => (parts, true),
            Division::Not(part) => {
                let verdict = self.verdict.map(|holds| !holds);
                return Self { part, verdict, negated: !self.negated, ..self }
                    .descend(reader, trials);
            }
            Division::None => {
                return Self { distance: Distance { failed: 1, ..self.distance }, ..self };
            }
        };
        let mut agreeing = Vec::new();
        for &part in &parts {
            let verdict = if parts.len() == 1 { self.verdict } else { part.verdict(reader) };
            trials.extend(part.topic().map(|topic| (topic, verdict == Ok(!self.negated))));
            if verdict == self.verdict {
                agreeing.push(Self { part, ..self }.descend(reader, trials));
            }
        }
        // Where one part was enough for the verdict, all such parts would have to change.
        if self.verdict == Ok(is_any) && parts.len() > 1 {
            let failed = agreeing.iter().map(|part| part.distance.failed).sum();
            let passed = Reverse(parts.len() - agreeing.len());
            let first = agreeing.into_iter().next().unwrap_or(self);
            return Self { distance: Distance { failed, passed, ..first.distance }, ..first };
        }
        // Of a match, the guard says least.
        let is_guard = |part: &Self| matches!(part.part, Piece::Predicate(_, Language::Guard));
        agreeing.into_iter().min_by_key(|part| (is_guard(part), part.distance)).unwrap_or(self)
    }

    /// Whether it is the only condition that failed, and did so on a value of another type.
    fn is_mistyped(&self, content: &mut Content<'_>) -> bool {
        let Piece::Predicate(Predicate::Condition(condition), _) = self.part else { return false };
        self.distance.failed == 1
            && self.verdict == Ok(false)
            && !self.negated
            && content
                .field(&condition.path)
                .is_ok_and(|(field, _)| hints::other_kind(condition, field).is_some())
    }

    /// The hint of a warning about the deciding condition comes before any guess.
    pub fn describe(
        &self,
        content: &mut Content<'_>,
        unreadable: Option<&Unreadable>,
        warnings: &[Warning],
    ) -> Reason {
        content.meter().start_binding();
        let negate = |text: String| if self.negated { format!("not {text}") } else { text };
        let (condition, found) = match self.part {
            Piece::Predicate(Predicate::Condition(condition), language) => {
                let is_about_it = |warning: &&Warning| {
                    warning.argument == language.argument()
                        && warning.span.contains(&(condition.offset as usize))
                };
                let warned = warnings.iter().find(is_about_it).map(|warning| warning.hint.clone());
                let found = self.found(condition, content);
                let found = found.map(|found| Reason { hint: warned.or(found.hint), ..found });
                (negate(written(condition, self.filter.text(language))), found)
            }
            Piece::Term(term, root, text) => {
                let condition = negate(clip(text));
                let reason =
                    |detail| Reason { detail, gist: condition.clone(), ..Reason::default() };
                let found = outcome(term, root, content).map(reason);
                (condition, found)
            }
            whole => {
                let detail = match (whole, whole.divide(content.meter())) {
                    (Piece::Joints(_), _) => {
                        "each list is met, but not all of a nested pattern's in one object"
                    }
                    (_, Division::All(parts)) if parts.is_empty() => "tests nothing",
                    (_, Division::Any(parts)) if parts.is_empty() => {
                        "has an empty list of alternatives"
                    }
                    _ => "takes too much work to say which condition decided",
                };
                let language = match whole {
                    Piece::Predicate(_, language) => language,
                    Piece::Joints(_) => Language::Eventbridge,
                    _ => Language::Json,
                };
                let condition = negate(clip(self.filter.text(language)));
                (condition.clone(), Ok(Reason::new(condition, detail)))
            }
        };
        match self.verdict.map_err(ExpressionError::from).and(found) {
            Ok(found) => Reason { condition, ..found },
            Err(ExpressionError::Stopped(Stop::Unreadable)) => {
                let detail = unreadable.map_or(Stop::Unreadable.to_string(), |unreadable| {
                    format!("the body is {unreadable}")
                });
                Reason::new(condition, detail)
                    .hinting("a binding with x-json-faults: true keeps such messages")
            }
            Err(error) => Reason::new(condition, error.to_string()),
        }
    }

    /// All of a reason but the condition.
    fn found(
        &self,
        condition: &Condition,
        content: &mut Content<'_>,
    ) -> Result<Reason, ExpressionError> {
        let field = content.field(&condition.path)?.0.clone();
        let (mut detail, mut kind) = match (&field, field.values()) {
            (Field::Missing, _) | (_, []) => ("found nothing there".into(), "nothing there".into()),
            (_, [only]) => {
                (format!("found {}", show(*only)), String::from("the value does not match"))
            }
            (_, [first, rest @ ..]) => (
                format!("found {} and {} more", show(*first), rest.len()),
                "no value matches".into(),
            ),
        };
        let hint = if let Test::Bucket(test) = &condition.test {
            detail +=
                &format!(", which is in bucket {}", test.hashing.bucket(&field, content.meter())?);
            None
        } else if let Some(cause) = hints::bad_time(condition, &field) {
            Some(format!("that is {cause}"))
        } else if self.verdict != Ok(false) || self.negated || condition.negated {
            None
        } else {
            if let Some((found, wanted)) = hints::other_kind(condition, &field) {
                detail += &format!(", not {}", wanted.with_article());
                kind = format!("{}, not {}", found.with_article(), wanted.with_article());
            }
            let root = *content.root(condition.path.root)?;
            hints::for_miss(condition, &field, root, content.lookup())
        };
        let gist = format!("{}: {kind}", place(condition).as_deref().unwrap_or("the body"));
        Ok(Reason { detail, hint, gist, ..Reason::default() })
    }
}

/// What the fields in a comparison hold, or else what the term gives.
fn outcome(
    term: &dyn Term,
    root: Root,
    content: &mut Content<'_>,
) -> Result<String, ExpressionError> {
    let mut shown = |term: &dyn Term| {
        let mut text = String::new();
        term.with_value(root, content, &mut |value| text = show(value)).map(|()| text)
    };
    let (result, mut structure) = (shown(term)?, term.structure());
    while let Structure::Not(inner) = structure {
        structure = inner.structure();
    }
    match structure {
        Structure::Test(operands) if !operands.is_empty() => {
            let found: Vec<_> = operands.into_iter().map(shown).collect::<Result<_, _>>()?;
            Ok(format!("gave {result}; found {}", found.join(" and ")))
        }
        _ => Ok(format!("gave {result}")),
    }
}
