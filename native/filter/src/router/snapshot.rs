//! The reader's side of a router: one message against one version of the bindings.

use super::Status;
use crate::audience::Audience;
use crate::binding::Binding;
use crate::budget::{Budget, Pause, STEP, Stop, unless_paused};
use crate::content::{Content, with_content};
use crate::filter::{Filter, Judgement};
use crate::index::{Filed, Filing, Index};
use crate::message::Message;
use crate::refusal::Refusal;
use crate::small_map::SmallMap;
use foldhash::HashSet;
use smallvec::SmallVec;
use std::sync::Arc;

/// Reporting a binding, with what the caller will do for it.
const RESULT_COST: u64 = STEP * 20;
/// Filters are fetched from memory this many at a time.
const BATCH: usize = 32;

/// A filter and all the bindings that have it.
pub(crate) struct Entry<T> {
    pub id: u64,
    pub filter: Filter,
    pub bindings: SmallMap<u64, Arc<Binding<T>>>,
    pub faults: bool,
    pub filing: Filing,
}

impl<T> Clone for Entry<T> {
    fn clone(&self) -> Self {
        Self {
            filter: self.filter.clone(),
            bindings: self.bindings.clone(),
            filing: self.filing.clone(),
            ..*self
        }
    }
}

impl<T> Filed for Entry<T> {
    fn id(&self) -> u64 {
        self.id
    }

    fn filing(&self) -> &Filing {
        &self.filing
    }
}

impl<T> Entry<T> {
    pub fn status(&self) -> Status {
        if self.filing.is_scanned() { Status::Scanned } else { Status::Indexed }
    }
}

/// The number of bindings of each [`Status`], and an estimate of their memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Census {
    pub indexed: usize,
    pub scanned: usize,
    pub invalid: usize,
    pub bytes: usize,
}

impl Census {
    pub(super) fn of(&mut self, status: Status) -> &mut usize {
        match status {
            Status::Indexed => &mut self.indexed,
            Status::Scanned => &mut self.scanned,
            Status::Invalid => &mut self.invalid,
        }
    }
}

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

/// One version of a router's bindings.
pub struct Snapshot<T> {
    filters: Index<Entry<T>>,
    fault_filters: Index<Entry<T>>,
    pub(super) census: Census,
    audiences: bool,
    closed: bool,
}

impl<T> Clone for Snapshot<T> {
    fn clone(&self) -> Self {
        Self { filters: self.filters.clone(), fault_filters: self.fault_filters.clone(), ..*self }
    }
}

impl<T> Snapshot<T> {
    pub(super) fn new(audiences: bool) -> Self {
        Self {
            filters: Index::new(),
            fault_filters: Index::new(),
            census: Census::default(),
            audiences,
            closed: false,
        }
    }

    pub(super) fn closed() -> Self {
        Self { closed: true, ..Self::new(false) }
    }

    pub(super) fn index_mut(&mut self, faults: bool) -> &mut Index<Entry<T>> {
        if faults { &mut self.fault_filters } else { &mut self.filters }
    }

    /// Whether the router was closed. Its bindings may live on in another.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// Whether audiences narrow delivery.
    pub fn has_audiences(&self) -> bool {
        self.audiences
    }

    /// Counts of the bindings.
    pub fn census(&self) -> Census {
        self.census
    }

    /// Whether nothing at all is left in the index.
    pub fn is_empty(&self) -> bool {
        self.filters.is_empty() && self.fault_filters.is_empty() && self.census == Census::default()
    }

    /// Finds the bindings that a message matches.
    ///
    /// # Errors
    /// If the call has to be repeated.
    pub fn route(&self, message: &dyn Message, budget: Budget) -> Result<Routing<'_, T>, Pause> {
        with_content(message, budget, |content| {
            let audience = self.audience(content)?;
            let mut routing = self.route_content(content, &audience)?;
            routing.work = budget.slice - content.meter().slice_left();
            if let Audience::Nobody(refusal) = audience {
                routing.bad_audience = Some(refusal);
            }
            Ok(routing)
        })
    }

    #[inline]
    pub(crate) fn audience(&self, content: &mut Content<'_>) -> Result<Audience, Pause> {
        if self.audiences { Audience::of(content) } else { Ok(Audience::Everybody) }
    }

    #[inline]
    pub(crate) fn route_content(
        &self,
        content: &mut Content<'_>,
        audience: &Audience,
    ) -> Result<Routing<'_, T>, Pause> {
        let mut routing = Routing {
            matched: SmallVec::new(),
            standby: SmallVec::new(),
            troubled: Vec::new(),
            unreadable: false,
            bad_audience: None,
            work: 0,
            evaluated: 0,
            nodes_visited: 0,
        };
        routing.judge(&self.filters, content, audience)?;
        if !self.fault_filters.is_empty() {
            let is_fault = unless_paused(content.body())?.is_err() || self.left_unjudged(&routing);
            if is_fault || routing.matched.iter().any(|binding| binding.custom.is_some()) {
                let ordinary = routing.matched.len();
                routing.judge(&self.fault_filters, content, audience)?;
                if !is_fault {
                    routing.standby = routing.matched.drain(ordinary..).collect();
                }
            }
        }
        routing.unreadable = content.proved_unreadable();
        Ok(routing)
    }

    /// Whether some binding could not be judged for a reason other than the body.
    pub(crate) fn left_unjudged(&self, routing: &Routing<'_, T>) -> bool {
        self.census.invalid > 0
            || routing.troubled.iter().any(|(_, trouble)| *trouble != Trouble::Error)
    }
}

impl<'s, T> Routing<'s, T> {
    fn judge(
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
        meter.charge_call(RESULT_COST * entry.bindings.len() as u64)?;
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
