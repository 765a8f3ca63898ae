//! All that comes of compiling a filter. A process has one copy for each distinct text.

use super::Part;
use crate::interner::{Intern, Interned, Interner, Share};
use crate::languages::Language;
use crate::languages::pattern::{Regex, Regexes};
use crate::languages::predicate::Predicate;
use crate::languages::predicate::sequences::Sequences;
use crate::languages::refusal::Refusal;
use crate::message::demand::Demand;
use crate::meter::footprint;
use smallvec::SmallVec;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// At most one text for each language, in their order.
pub(super) type Source = SmallVec<(Language, Box<str>), 1>;

static COMPILED: AtomicU64 = AtomicU64::new(0);

/// How many times the process has compiled a filter. One that is in use is not compiled again.
pub fn filters_compiled() -> u64 {
    COMPILED.load(Relaxed)
}

#[derive(Debug)]
pub(crate) struct Compiled {
    pub source: Source,
    pub(super) parts: SmallVec<Part, 1>,
    pub sequences: Sequences,
    regexes: Box<[Interned<Regex>]>,
    /// Made only for a filter that is used without a router.
    pub(super) demand: OnceLock<Box<Demand>>,
}

impl Compiled {
    pub(super) fn of(source: Source) -> Result<Interned<Self>, Refusal> {
        if let Some(known) = Interned::find(&source) {
            return Ok(known);
        }
        COMPILED.fetch_add(1, Relaxed);
        let mut regexes = Regexes::default();
        let parts =
            source.iter().map(|(language, text)| Part::compile(*language, text, &mut regexes));
        let parts: SmallVec<_, _> = parts.collect::<Result<_, _>>()?;
        let sequences = Sequences::of(&Predicate::all(parts.iter().map(Part::implies)));
        Ok(Interned::new(Self {
            source,
            parts,
            sequences,
            regexes: regexes.all.into_iter().collect(),
            demand: OnceLock::new(),
        }))
    }

    /// Visits each use of a path, a probe or a regex, which other filters may share.
    pub fn each_share(&self, mut visit: impl FnMut(Share)) {
        self.regexes.iter().for_each(|regex| visit(regex.share()));
        for key in self.sequences.keys() {
            visit(key.probe.share());
            visit(key.probe.path.share());
        }
        for part in &self.parts {
            let predicate = match part {
                Part::Json(predicate) => predicate,
                Part::Eventbridge(pattern) => {
                    pattern.each_nested_path(&mut |path| visit(path.share()));
                    &pattern.predicate
                }
                Part::Jmespath(_) | Part::Cel(_) => continue,
            };
            predicate.walk(&mut |inner| {
                if let Predicate::Condition(condition) = inner {
                    visit(condition.path.share());
                }
            });
        }
    }
}

impl Intern for Compiled {
    type Key = Source;

    fn key(&self) -> &Source {
        &self.source
    }

    fn heap_bytes(&self) -> usize {
        let texts = self.source.iter().map(|(_, text)| footprint::block(text.len()));
        let parts = self.parts.iter().map(Part::heap_bytes);
        let spilled = if self.parts.spilled() {
            size_of_val(&*self.parts) + size_of_val(&*self.source)
        } else {
            0
        };
        texts.chain(parts).sum::<usize>()
            + spilled
            + self.sequences.heap_bytes()
            + footprint::list(&self.regexes, |_| 0)
    }

    fn interner() -> &'static Interner<Self> {
        static ALL: Interner<Compiled> = Interner::new();
        &ALL
    }
}
