//! The parts of a filter, and what judging one gives.

use crate::languages::eventbridge::Pattern;
use crate::languages::expression::ExpressionError;
use crate::languages::json::text::Json;
use crate::languages::pattern::Regexes;
use crate::languages::predicate::Predicate;
use crate::languages::predicate::eval::Reader;
use crate::languages::refusal::Refusal;
use crate::languages::{Language, cel, jmespath, json};
use crate::message::demand::Extent;
use crate::message::path::Root;
use crate::meter::{Stop, Verdict};
use std::sync::Arc;

/// What one argument of a binding asks.
#[derive(Clone, Debug)]
pub(crate) enum Part {
    Json(Predicate),
    Eventbridge(Arc<Pattern>),
    Jmespath(Arc<jmespath::Query>),
    Cel(Arc<cel::Program>),
}

/// What a filter made of a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Judgement {
    Match,
    Miss,
    /// An expression met a run-time error, which is a miss that gets counted.
    Error,
    Unknown(Stop),
}

impl Judgement {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Unknown(stop) => Err(stop),
            known => Ok(known == Self::Match),
        }
    }
}

impl From<Verdict> for Judgement {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Ok(true) => Self::Match,
            Ok(false) => Self::Miss,
            Err(stop) => Self::Unknown(stop),
        }
    }
}

impl From<Result<bool, ExpressionError>> for Judgement {
    fn from(outcome: Result<bool, ExpressionError>) -> Self {
        match outcome {
            Ok(holds) => Verdict::Ok(holds).into(),
            Err(ExpressionError::Stopped(stop)) => Self::Unknown(stop),
            Err(_) => Self::Error,
        }
    }
}

impl Part {
    pub(super) fn compile(
        language: Language,
        text: &str,
        regexes: &mut Regexes,
    ) -> Result<Self, Refusal> {
        let query = |root| jmespath::Query::compile(text, root).map(Arc::new).map(Self::Jmespath);
        let compiled = match language {
            Language::Json => json::filter(text, regexes).map(Self::Json).map_err(|refusal| {
                let hint = "for an EventBridge pattern, use the argument x-json-eventbridge".into();
                if Json::parse(text).is_ok_and(|json| Pattern::resembles(&json)) {
                    Refusal { hint, ..refusal }
                } else {
                    refusal
                }
            }),
            Language::Guard => json::filter(text, regexes).map(Self::Json),
            Language::Eventbridge => Pattern::compile(text).map(Arc::new).map(Self::Eventbridge),
            Language::Jmespath => query(Root::Body),
            Language::JmespathKey => query(Root::RoutingKey),
            Language::Cel => cel::Program::compile(text, regexes).map(Arc::new).map(Self::Cel),
        };
        compiled.map_err(|refusal| refusal.of(language.argument()))
    }

    #[inline(always)] // Keeps values in registers.
    pub fn judge(&self, reader: &mut Reader) -> Judgement {
        let meter = reader.content.meter();
        match self {
            Self::Json(predicate) => predicate.holds(reader, meter).into(),
            Self::Eventbridge(pattern) => pattern.holds(reader).into(),
            Self::Jmespath(query) => query.holds(reader.content).into(),
            Self::Cel(program) => program.holds(reader.content).into(),
        }
    }

    /// Whether it is `[]`.
    pub(super) fn takes_everything(&self) -> bool {
        matches!(self, Self::Json(Predicate::All(all)) if all.is_empty())
    }

    pub(super) fn each_read(&self, visit: &mut impl FnMut(&[&str], Extent)) {
        match self {
            Self::Json(predicate) => predicate.each_read(visit),
            Self::Eventbridge(pattern) => pattern.predicate.each_read(visit),
            Self::Jmespath(query) => query.each_read(visit),
            Self::Cel(_) => {}
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        match self {
            Self::Json(predicate) => predicate.heap_bytes(),
            Self::Eventbridge(pattern) => pattern.bytes(),
            Self::Jmespath(query) => query.bytes(),
            Self::Cel(program) => program.bytes(),
        }
    }

    /// A JSON filter that holds whenever this does.
    pub(super) fn implies(&self) -> Predicate {
        match self {
            Self::Json(predicate) => predicate.clone(),
            Self::Eventbridge(pattern) => pattern.predicate.clone(),
            Self::Jmespath(query) => query.implies(),
            Self::Cel(program) => program.implies(),
        }
    }
}
