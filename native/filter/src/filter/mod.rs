//! A compiled filter: all that one binding asks of a message.

mod compiled;
mod meaning;
mod part;
pub(crate) mod subscription;

pub use compiled::filters_compiled;
pub(crate) use part::{Judgement, Part};

use crate::interner::Interned;
use crate::languages::Language;
use crate::languages::predicate::digest;
use crate::languages::predicate::eval::Reader;
use crate::languages::predicate::lookups::Lookups;
use crate::languages::refusal::Refusal;
use crate::message::Message;
use crate::message::content::{Content, with_content, with_parts};
use crate::message::demand::{Demand, Extent};
use crate::meter::{Budget, Stop, Verdict};
use compiled::{Compiled, Source};
use smallvec::SmallVec;
use std::hash::{Hash, Hasher};

/// How much of a body a filter reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reads {
    /// It tests only headers, properties and the routing key.
    Nothing,
    /// It names its fields, so the rest is only checked.
    Parts,
    /// It needs all of it, and so do all filters in its router then.
    Whole,
}

/// A compiled filter. It is cheap to clone, and equal to those that have the same text.
#[derive(Clone, Debug)]
pub struct Filter {
    /// All of them have to hold. `compiled` has them too, a cache miss further away.
    pub(crate) parts: SmallVec<Part, 1>,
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

    /// The length of all its texts.
    pub fn text_bytes(&self) -> usize {
        self.compiled.source.iter().map(|(_, text)| text.len()).sum()
    }

    pub(crate) fn takes_everything(&self) -> bool {
        self.parts.iter().all(Part::takes_everything)
    }

    pub(crate) fn text(&self, language: Language) -> &str {
        self.compiled.source.iter().find(|part| part.0 == language).map_or("", |part| &part.1)
    }

    /// Whether the filter holds. Only `Ok(true)` is a match.
    ///
    /// # Errors
    /// If that is unknown: the body cannot be read, or a limit was passed.
    pub fn matches(&self, message: &dyn Message) -> Result<bool, Stop> {
        with_content(message, Budget::default(), |content| self.verdict(content))
    }

    /// Like [`Filter::matches`], but it checks the body even if the filter has no need of it, and builds only the
    /// parts that the filter reads.
    ///
    /// # Errors
    /// If the body cannot be read, or a limit was passed.
    pub fn matches_readable(&self, message: &dyn Message) -> Result<bool, Stop> {
        let demand = self.compiled.demand.get_or_init(|| {
            let mut demand = Box::default();
            self.count_in(&mut demand, 1);
            demand
        });
        with_parts(message, Some(demand), Budget::default(), |content| {
            content.body().and_then(|_| self.verdict(content))
        })
    }

    /// How much of a JSON body has to be built for it.
    pub fn reads(&self) -> Reads {
        let mut reads = Reads::Nothing;
        self.each_read(|keys, extent| {
            reads = reads.max(if keys.is_empty() && extent == Extent::Whole {
                Reads::Whole
            } else {
                Reads::Parts
            });
        });
        reads
    }

    pub(crate) fn each_read(&self, mut visit: impl FnMut(&[&str], Extent)) {
        self.parts.iter().for_each(|part| part.each_read(&mut visit));
    }

    /// Adds what it reads to `demand`, or with a `change` of -1 takes that out.
    pub(crate) fn count_in(&self, demand: &mut Demand, change: i32) {
        self.each_read(|keys, extent| demand.count(keys, extent, change));
    }

    fn verdict(&self, content: &mut Content<'_>) -> Verdict {
        let judgement = self.judge(&mut Reader::new(content, None));
        self.unless_ruled_out(judgement, content, &mut Lookups::default()).verdict()
    }

    /// An index leaves out a filter whose keys the message lacks, or does not, as the other filters have
    /// shaped it. So that this makes no difference, such a filter is a miss even if it met a limit.
    pub(crate) fn unless_ruled_out(
        &self,
        judgement: Judgement,
        content: &mut Content<'_>,
        lookups: &mut Lookups,
    ) -> Judgement {
        let Judgement::Unknown(Stop::WorkLimit | Stop::TooDeep) = judgement else {
            return judgement;
        };
        match lookups.has_keys(&self.compiled.sequences, content) {
            Ok(false) => Judgement::Miss,
            Err(paused @ Stop::Paused(_)) => Judgement::Unknown(paused),
            Ok(true) | Err(_) => judgement,
        }
    }

    /// Plain reading and digests cost differently, and which comes first depends on the other
    /// bindings. So that the judgement does not, it is unknown only if both run out.
    #[inline(always)] // Keeps values in registers.
    pub(crate) fn judge(&self, reader: &mut Reader) -> Judgement {
        match self.judge_once(reader) {
            Judgement::Unknown(Stop::WorkLimit) if reader.met_long_field => {
                self.judge_otherwise(reader)
            }
            judgement => judgement,
        }
    }

    #[cold]
    fn judge_otherwise(&self, reader: &mut Reader) -> Judgement {
        if reader.digesting.is_some() {
            return self.judge_once(&mut Reader::new(reader.content, None));
        }
        let mut judgement = Judgement::Miss;
        let judged = digest::for_each(reader.content, [self], |filter, reader| {
            judgement = filter.judge_once(reader);
            Ok(())
        });
        judged.map_or_else(Judgement::Unknown, |()| judgement)
    }

    #[inline(always)] // Keeps values in registers.
    fn judge_once(&self, reader: &mut Reader) -> Judgement {
        reader.content.meter().start_binding();
        if let [only] = &self.parts[..] { only.judge(reader) } else { self.judge_parts(reader) }
    }

    fn judge_parts(&self, reader: &mut Reader) -> Judgement {
        let mut judgement = Judgement::Match;
        for part in &self.parts {
            match part.judge(reader) {
                Judgement::Match => {}
                decided @ (Judgement::Miss
                | Judgement::Error
                | Judgement::Unknown(Stop::Paused(_))) => return decided,
                Judgement::Unknown(stop) => {
                    judgement = Judgement::Unknown(stop.after(judgement.verdict()))
                }
            }
        }
        judgement
    }
}
