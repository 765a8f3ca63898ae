//! A compiled filter: all that one binding asks of a message.

mod compiled;
mod part;
pub(crate) mod subscription;

pub use compiled::filters_compiled;
pub(crate) use part::{Judgement, Part};

use crate::interner::Interned;
use crate::languages::Language;
use crate::languages::predicate::Predicate;
use crate::languages::refusal::Refusal;
use crate::message::Message;
use crate::message::content::{Content, with_content};
use crate::meter::{Budget, Stop};
use compiled::{Compiled, Source};
use smallvec::SmallVec;
use std::hash::{Hash, Hasher};

/// A compiled filter. It is cheap to clone, and equal to those that have the same text.
#[derive(Clone, Debug)]
pub struct Filter {
    /// All of them have to hold. `compiled` has them too, a cache miss further away.
    pub(crate) parts: SmallVec<[Part; 1]>,
    pub(crate) compiled: Interned<Compiled>,
}

impl Eq for Filter {}

impl PartialEq for Filter {
    fn eq(&self, other: &Self) -> bool {
        self.compiled == other.compiled
    }
}

impl Hash for Filter {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.compiled.hash(state);
    }
}

impl Filter {
    /// Compiles one filter.
    ///
    /// # Errors
    /// If the text is not a filter, or passes a limit.
    pub fn compile(language: Language, text: &str) -> Result<Self, Refusal> {
        Self::all_of([(language, text.into())].into())
    }

    fn all_of(mut source: Source) -> Result<Self, Refusal> {
        source.sort();
        Compiled::of(source).map(|compiled| Self { parts: compiled.parts.clone(), compiled })
    }

    /// The part that is a JSON filter, if there is one.
    pub(crate) fn predicate(&self) -> Option<&Predicate> {
        self.parts
            .iter()
            .find_map(|part| if let Part::Json(json) = part { Some(json) } else { None })
    }

    pub(crate) fn text(&self, language: Language) -> &str {
        self.compiled.source.iter().find(|part| part.0 == language).map_or("", |part| &part.1)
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
