//! Judges what an index proposes, and collects the answers for one message.

use super::entry::Entry;
use crate::filter::Judgement;
use crate::index::Index;
use crate::languages::refusal::Refusal;
use crate::message::content::Content;
use crate::meter::{Pause, Stop, price, unless_paused};
use crate::router::audience::Audience;
use crate::router::binding::Binding;
use foldhash::HashSet;
use smallvec::SmallVec;
use std::sync::Arc;

/// Filters are fetched from memory this many at a time.
const BATCH: usize = 32;

/// Why a binding did not simply match or miss. An unreadable body is not a binding's trouble.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// An expression met a run-time error, which is a miss.
    Error,
    /// A limit left the answer unknown, which is a fault.
    Limit(Stop),
}

/// Where one message goes.
pub struct Routing<'s, T> {
    /// The bindings that match, each once.
    pub matched: SmallVec<[&'s Arc<Binding<T>>; 4]>,
    /// Bindings for faults that match too if a custom filter among `matched` fails.
    pub standby: SmallVec<[&'s Arc<Binding<T>>; 4]>,
    /// The bindings that met an error or a limit.
    pub troubled: Vec<(&'s Arc<Binding<T>>, Trouble)>,
    /// Whether the body was needed, and could not be read.
    pub unreadable: bool,
    /// What is wrong with the message's audience, which then matches nobody.
    pub bad_audience: Option<Box<Refusal>>,
    /// Units of work spent.
    pub work: u64,
    /// The number of filters evaluated.
    pub evaluated: usize,
    /// The number of index nodes visited.
    pub nodes_visited: usize,
}

impl<'s, T> Routing<'s, T> {
    #[inline]
    pub(super) fn new() -> Self {
        Self {
            matched: SmallVec::new(),
            standby: SmallVec::new(),
            troubled: Vec::new(),
            unreadable: false,
            bad_audience: None,
            work: 0,
            evaluated: 0,
            nodes_visited: 0,
        }
    }

    /// Adds what the filters of `index` make of the message.
    pub(super) fn judge(
        &mut self,
        index: &'s Index<Entry<T>>,
        content: &mut Content<'_>,
        audience: &Audience,
    ) -> Result<(), Pause> {
        let (mut proposal, mut seen) = (SmallVec::new(), Seen::default());
        let outcome = index.propose(content, &mut proposal).and_then(|nodes_visited| {
            self.nodes_visited += nodes_visited;
            if let [entry] = proposal[..] {
                // Likely a match, whose binding can be fetched while the filter is.
                std::hint::black_box(entry.bindings.only().map(|binding| binding.id));
            }
            for batch in proposal.chunks(BATCH) {
                if proposal.len() > BATCH {
                    // In a loop this short, the cache misses overlap.
                    std::hint::black_box(
                        batch
                            .iter()
                            .map(|entry| {
                                entry.filter.predicate.touch()
                                    + entry.filing.alternatives() as usize
                            })
                            .sum::<usize>(),
                    );
                }
                for entry in batch {
                    if entry.filing.alternatives() == 1 || seen.insert(entry.id) {
                        self.judge_one(entry, content, audience)?;
                    }
                }
            }
            Ok(())
        });
        unless_paused(outcome).map(drop)
    }

    #[inline]
    fn judge_one(
        &mut self,
        entry: &'s Entry<T>,
        content: &mut Content<'_>,
        audience: &Audience,
    ) -> Result<(), Stop> {
        self.evaluated += 1;
        match entry.filter.judge(content) {
            Judgement { verdict: Ok(false), erred: false }
            | Judgement { verdict: Err(Stop::Unreadable), .. } => Ok(()),
            Judgement { verdict: Err(paused @ Stop::Paused(_)), .. } => Err(paused),
            Judgement { verdict: Ok(holds), .. } => {
                self.report(entry, (!holds).then_some(Trouble::Error), content, audience)
            }
            Judgement { verdict: Err(limit), .. } => {
                self.report(entry, Some(Trouble::Limit(limit)), content, audience)
            }
        }
    }

    fn report(
        &mut self,
        entry: &'s Entry<T>,
        trouble: Option<Trouble>,
        content: &Content<'_>,
        audience: &Audience,
    ) -> Result<(), Stop> {
        let meter = content.meter();
        meter.charge_call(price::RESULT * entry.bindings.len() as u64)?;
        entry.bindings.try_for_each(|_, binding| {
            match trouble.map_or_else(|| audience.includes(binding, meter), |_| Ok(false)) {
                Ok(true) => self.matched.push(binding),
                Ok(false) => self.troubled.extend(trouble.map(|trouble| (binding, trouble))),
                Err(paused @ Stop::Paused(_)) => return Err(paused),
                Err(limit) => self.troubled.push((binding, Trouble::Limit(limit))),
            }
            Ok(())
        })
    }
}

/// The filters with alternatives that were already evaluated. Most messages meet only a few.
#[derive(Default)]
struct Seen {
    few: SmallVec<[u64; 8]>,
    more: Option<HashSet<u64>>,
}

impl Seen {
    fn insert(&mut self, id: u64) -> bool {
        if self.few.contains(&id) {
            false
        } else if self.few.len() < self.few.inline_size() {
            self.few.push(id);
            true
        } else {
            self.more.get_or_insert_default().insert(id)
        }
    }
}
