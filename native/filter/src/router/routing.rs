//! Judges what an index proposes, and collects the answers for one message.

use super::entry::Entry;
use crate::filter::Judgement;
use crate::index::{Index, Proposal};
use crate::languages::predicate::digest;
use crate::languages::predicate::eval::Reader;
use crate::languages::predicate::lookups::Lookups;
use crate::languages::refusal::Refusal;
use crate::message::content::Content;
use crate::meter::{Meter, Pause, Stop, price, unless_paused};
use crate::router::audience::Audience;
use crate::router::binding::Binding;
use foldhash::HashSet;
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// Digests are made only once filters have spent this much more than reading the message took.
/// Most messages are thus spared them, and none pays much more than the better way would cost.
const WORK_BEFORE_DIGESTS: u64 = 100_000;

/// Where the index proposes so few filters, each is likely to match.
const LIKELY_MATCHES: usize = 2;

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
    pub matched: SmallVec<&'s Arc<Binding<T>>, 4>,
    /// Bindings for faults that match too if a custom filter among `matched` fails.
    pub standby: SmallVec<&'s Arc<Binding<T>>, 4>,
    /// The bindings that met an error or a limit.
    pub troubled: Vec<(&'s Arc<Binding<T>>, Trouble)>,
    /// The bindings whose filter holds, but which the audience did not include.
    pub(crate) excluded: Vec<&'s Arc<Binding<T>>>,
    /// The bindings that would match, were it not for one with a higher priority.
    pub(crate) outranked: Vec<&'s Arc<Binding<T>>>,
    /// Whether the router has a binding that does not compile.
    has_invalid: bool,
    /// Whether the body was needed, and could not be read.
    pub unreadable: bool,
    /// What is wrong with the message's audience, which then matches nobody.
    pub bad_audience: Option<Box<Refusal>>,
    /// What a value was that `$asTime` could not read, and what to do about it.
    pub bad_time: Option<&'static str>,
    /// Units of work spent.
    pub work: u64,
    /// Samples of that work, by the filter that it was done for. One may be there several times.
    pub(crate) costs: Vec<(&'s Entry<T>, u64)>,
    /// The number of filters evaluated.
    pub evaluated: usize,
    /// The number of index nodes visited.
    pub nodes_visited: usize,
    lookups: Lookups,
}

impl<'s, T> Routing<'s, T> {
    pub(super) fn new(has_invalid: bool) -> Self {
        Self {
            matched: SmallVec::new(),
            standby: SmallVec::new(),
            troubled: Vec::new(),
            excluded: Vec::new(),
            outranked: Vec::new(),
            has_invalid,
            unreadable: false,
            bad_audience: None,
            bad_time: None,
            work: 0,
            costs: Vec::new(),
            evaluated: 0,
            nodes_visited: 0,
            lookups: Lookups::default(),
        }
    }

    /// The rule for faults: a message is one if some binding could not be judged. Only the host
    /// can tell whether a custom filter failed.
    pub(crate) fn is_fault(&self, custom_failed: bool) -> bool {
        let met_limit = self.troubled.iter().any(|(_, trouble)| *trouble != Trouble::Error);
        self.unreadable || self.has_invalid || met_limit || custom_failed
    }

    /// Adds the work of this routing to what [`Listed::work`](super::Listed::work) tells.
    pub fn count_work(&self) {
        self.costs.iter().for_each(|(entry, units)| _ = entry.work.fetch_add(*units, Relaxed));
    }

    /// A binding of the filter that had the most work done for it at one go, and those units.
    pub fn costliest(&self) -> Option<(&'s Arc<Binding<T>>, u64)> {
        let (entry, units) = self.costs.iter().max_by_key(|(_, units)| *units)?;
        entry.bindings.try_for_each(|_, binding| Err((binding, *units))).err()
    }

    /// Of the matches that have a priority, leaves those with the highest.
    pub(super) fn rank(&mut self) {
        let Some(highest) = self.matched.iter().filter_map(|binding| binding.priority).max() else {
            return;
        };
        self.matched.retain(|binding| {
            let is_outranked = binding.priority.is_some_and(|priority| priority < highest);
            self.outranked.extend(is_outranked.then_some(*binding));
            !is_outranked
        });
    }

    /// Adds what the filters of `index` make of the message.
    pub(super) fn judge(
        &mut self,
        index: &'s Index<Entry<T>>,
        content: &mut Content<'_>,
        audience: &Audience,
    ) -> Result<(), Pause> {
        let mut proposal = Proposal::default();
        let outcome = index.propose(content, &mut proposal).and_then(|()| {
            self.nodes_visited += proposal.nodes_visited;
            if !proposal.costs.is_empty() {
                self.costs.append(&mut proposal.costs);
            }
            self.judge_each(&proposal.entries, content, audience)
        });
        unless_paused(outcome).map(drop)
    }

    fn judge_each(
        &mut self,
        entries: &[&'s Entry<T>],
        content: &mut Content<'_>,
        audience: &Audience,
    ) -> Result<(), Stop> {
        let (meter, mut seen) = (content.meter(), Seen::default());
        let mut is_new = |entry: &Entry<T>| !entry.has_alternatives || seen.insert(entry.id);
        // What is left of the search is no filter's.
        meter.sample();
        let patience = meter.filter_work() + WORK_BEFORE_DIGESTS;
        for (position, entry) in entries.iter().enumerate() {
            if !is_new(entry) {
                continue;
            }
            if entries.len() <= LIKELY_MATCHES {
                // Its binding comes from memory while its filter does. In a broker's profile each miss is about 1%.
                _ = entry.bindings.try_for_each(|_, binding| Err(std::hint::black_box(binding.id)));
            }
            let mut reader = Reader::new(content, None);
            self.judge_one(entry, &mut reader, audience)?;
            if reader.met_long_field && meter.filter_work() > patience + meter.reading_work() {
                let rest = entries[position + 1..].iter().filter(|entry| is_new(entry));
                return digest::for_each(content, rest, |entry, reader| {
                    self.judge_one(entry, reader, audience)
                });
            }
        }
        Ok(())
    }

    #[inline(always)] // Keeps values in registers.
    fn judge_one(
        &mut self,
        entry: &'s Entry<T>,
        reader: &mut Reader,
        audience: &Audience,
    ) -> Result<(), Stop> {
        self.evaluated += 1;
        let (judgement, meter) = (entry.filter.judge(reader), reader.content.meter());
        if let Some(units) = meter.sample() {
            self.costs.push((entry, units));
        }
        if judgement == Judgement::Miss {
            Ok(())
        } else {
            self.report(entry, judgement, reader.content, audience)
        }
    }

    #[inline(never)] // Keeps the loop over misses short.
    fn report(
        &mut self,
        entry: &'s Entry<T>,
        judgement: Judgement,
        content: &mut Content<'_>,
        audience: &Audience,
    ) -> Result<(), Stop> {
        let meter = content.meter();
        let judgement = entry.filter.unless_ruled_out(judgement, content, &mut self.lookups);
        self.costs.extend(meter.sample().map(|units| (entry, units)));
        match judgement {
            Judgement::Miss | Judgement::Unknown(Stop::Unreadable) => return Ok(()),
            Judgement::Unknown(paused @ Stop::Paused(_)) => return Err(paused),
            Judgement::Match => self.deliver(entry, meter, audience)?,
            Judgement::Error => self.blame(entry, Trouble::Error, meter)?,
            Judgement::Unknown(limit) => self.blame(entry, Trouble::Limit(limit), meter)?,
        }
        // An audience and the reporting are no filter's work.
        meter.sample();
        Ok(())
    }

    /// Adds those of a matching filter's bindings that the audience includes.
    fn deliver(
        &mut self,
        entry: &'s Entry<T>,
        meter: &Meter,
        audience: &Audience,
    ) -> Result<(), Stop> {
        meter.charge_call(price::RESULT * entry.bindings.len() as u64)?;
        entry.bindings.try_for_each(|_, binding| {
            match audience.includes(binding, meter) {
                Ok(true) => self.matched.push(binding),
                Ok(false) => self.excluded.push(binding),
                Err(paused @ Stop::Paused(_)) => return Err(paused),
                Err(limit) => {
                    self.excluded.push(binding);
                    self.troubled.push((binding, Trouble::Limit(limit)));
                }
            }
            Ok(())
        })
    }

    fn blame(&mut self, entry: &'s Entry<T>, trouble: Trouble, meter: &Meter) -> Result<(), Stop> {
        meter.charge_call(price::RESULT * entry.bindings.len() as u64)?;
        entry.bindings.try_for_each(|_, binding| {
            self.troubled.push((binding, trouble));
            Ok(())
        })
    }
}

/// The filters with alternatives that were already evaluated. Most messages meet only a few.
#[derive(Default)]
struct Seen {
    few: SmallVec<u64, 8>,
    more: Option<HashSet<u64>>,
}

impl Seen {
    fn insert(&mut self, id: u64) -> bool {
        if self.few.contains(&id) {
            false
        } else if self.few.len() < self.few.capacity() {
            self.few.push(id);
            true
        } else {
            self.more.get_or_insert_default().insert(id)
        }
    }
}
