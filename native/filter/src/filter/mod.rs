//! A compiled filter: all that one binding asks of a message.

pub(crate) mod subscription;

use crate::languages::expression::ExpressionError;
use crate::languages::pattern::Regexes;
use crate::languages::predicate::Predicate;
use crate::languages::refusal::Refusal;
use crate::languages::{Language, cel, jmespath, json};
use crate::message::Message;
use crate::message::content::{Content, with_content};
use crate::message::path::Root;
use crate::meter::{Budget, Stop, Verdict};
use smallvec::SmallVec;
use std::sync::Arc;

/// A compiled filter.
#[derive(Clone, Debug)]
pub struct Filter {
    /// All of them have to hold. They are in the order of `source`.
    pub(crate) parts: SmallVec<[Part; 1]>,
    /// What it was compiled from, at most one text per language. Equal sources match alike.
    pub(crate) source: SmallVec<[(Language, Box<str>); 1]>,
    pub(crate) regex_bytes: usize,
}

/// What one argument of a binding asks.
#[derive(Clone, Debug)]
pub(crate) enum Part {
    Json(Predicate),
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

impl Part {
    fn compile(language: Language, text: &str, regexes: &mut Regexes) -> Result<Self, Refusal> {
        let query = |root| jmespath::Query::compile(text, root).map(Arc::new).map(Self::Jmespath);
        let compiled = match language {
            Language::Json => json::filter(text, regexes).map(Self::Json),
            Language::Jmespath => query(Root::Body),
            Language::JmespathKey => query(Root::RoutingKey),
            Language::Cel => cel::Program::compile(text, regexes).map(Arc::new).map(Self::Cel),
        };
        compiled.map_err(|refusal| refusal.of(language.argument()))
    }

    #[inline(always)] // Keeps values in registers.
    pub fn judge(&self, content: &mut Content<'_>) -> Judgement {
        let meter = content.meter();
        let outcome = match self {
            Self::Json(predicate) => return predicate.holds(content, meter).into(),
            Self::Jmespath(query) => query.holds(content),
            Self::Cel(program) => program.holds(content),
        };
        match outcome {
            Ok(holds) => Ok(holds).into(),
            Err(ExpressionError::Stopped(stop)) => Judgement::Unknown(stop),
            Err(_) => Judgement::Error,
        }
    }

    /// A JSON filter that holds whenever this does.
    fn implies(&self) -> Predicate {
        match self {
            Self::Json(predicate) => predicate.clone(),
            Self::Jmespath(query) => query.implies(),
            Self::Cel(program) => program.implies(),
        }
    }
}

impl Filter {
    /// Compiles one filter.
    ///
    /// # Errors
    /// If the text is not a filter, or passes a limit.
    pub fn compile(language: Language, text: &str) -> Result<Self, Refusal> {
        Self::all_of(vec![(language, text.into())])
    }

    pub(crate) fn all_of(mut source: Vec<(Language, Box<str>)>) -> Result<Self, Refusal> {
        source.sort();
        let mut regexes = Regexes::default();
        let parts =
            source.iter().map(|(language, text)| Part::compile(*language, text, &mut regexes));
        let parts = parts.collect::<Result<_, _>>()?;
        Ok(Self { parts, source: source.into_iter().collect(), regex_bytes: regexes.all.len() })
    }

    /// A JSON filter that holds whenever this does, from which the index takes its keys.
    pub(crate) fn implies(&self) -> Predicate {
        Predicate::all(self.parts.iter().map(Part::implies))
    }

    /// The part that is a JSON filter, if there is one.
    pub(crate) fn predicate(&self) -> Option<&Predicate> {
        self.parts
            .iter()
            .find_map(|part| if let Part::Json(json) = part { Some(json) } else { None })
    }

    pub(crate) fn text(&self, language: Language) -> &str {
        self.source.iter().find(|part| part.0 == language).map_or("", |part| &part.1)
    }

    /// Whether the filter holds. Only `Ok(true)` is a match.
    ///
    /// # Errors
    /// If that is unknown: the body cannot be read, or a limit was passed.
    pub fn matches(&self, message: &dyn Message) -> Result<bool, Stop> {
        with_content(message, Budget::default(), |content| self.judge(content).verdict())
    }

    /// Like [`Filter::matches`], but it reads the body even if the filter has no need to.
    ///
    /// # Errors
    /// If the body cannot be read, or a limit was passed.
    pub fn matches_readable(&self, message: &dyn Message) -> Result<bool, Stop> {
        with_content(message, Budget::default(), |content| {
            content.body().and_then(|_| self.judge(content).verdict())
        })
    }

    #[inline] // For the router, which is compiled in its user's crate.
    pub(crate) fn judge(&self, content: &mut Content<'_>) -> Judgement {
        content.meter().start_binding();
        if let [only] = &self.parts[..] { only.judge(content) } else { self.judge_parts(content) }
    }

    fn judge_parts(&self, content: &mut Content<'_>) -> Judgement {
        let mut judgement = Judgement::Match;
        for part in &self.parts {
            match part.judge(content) {
                Judgement::Match => {}
                decided @ (Judgement::Miss
                | Judgement::Error
                | Judgement::Unknown(Stop::Paused(_))) => return decided,
                unknown => judgement = unknown,
            }
        }
        judgement
    }
}
