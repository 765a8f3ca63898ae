//! A persistent map from intervals that may overlap: a B-tree in which each slot knows the highest
//! end below it. No library offers one that shares structure between versions. Wide pages keep
//! the cache misses few.

use crate::languages::predicate::interval::{Bound, Interval};
use crate::meter::{Meter, Stop, footprint, price};
use std::sync::Arc;

const FANOUT: usize = 16;

#[derive(Clone)]
pub(super) struct Intervals<V> {
    root: Option<Arc<Page<V>>>,
    len: usize,
}

/// Never empty. Pages are pruned but not merged, so the depth is that of the largest size reached.
#[derive(Clone)]
struct Page<V> {
    /// The heads of each slot's lowest start and highest end, close together for the search.
    outline: [(u64, u64); FANOUT],
    slots: Vec<Slot<V>>,
}

#[derive(Clone)]
struct Slot<V> {
    below: Below<V>,
    /// The least interval below.
    first: Interval,
    highest: Bound,
}

#[derive(Clone)]
enum Below<V> {
    Value(V),
    Page(Arc<Page<V>>),
}

impl<V> Default for Intervals<V> {
    fn default() -> Self {
        Self { root: None, len: 0 }
    }
}

impl<V: Clone> Slot<V> {
    /// A slot for a page of `slots`, unless there are none.
    fn over(slots: Vec<Self>) -> Option<Self> {
        let highest = slots.iter().map(|slot| &slot.highest).max()?.clone();
        let mut outline = [(u64::MAX, 0); FANOUT];
        for (ends, slot) in outline.iter_mut().zip(&slots) {
            *ends = (slot.first.low.head, slot.highest.head);
        }
        Some(Self {
            first: slots[0].first.clone(),
            highest,
            below: Below::Page(Arc::new(Page { outline, slots })),
        })
    }
}

/// Changes the value for `interval` below `slots`, which may then be too many for a page.
fn update<V: Clone>(
    slots: &mut Vec<Slot<V>>,
    interval: &Interval,
    change: impl FnOnce(Option<V>) -> Option<V>,
) {
    let after = slots.partition_point(|slot| slot.first <= *interval);
    let at = after.saturating_sub(1);
    let (at, old) = match slots.get(at) {
        Some(Slot { below: Below::Value(_), first, .. }) if first != interval => (after, None),
        Some(_) => (at, Some(slots.remove(at).below)),
        None => (0, None),
    };
    let old = match old {
        Some(Below::Page(page)) => {
            let mut inner = Arc::unwrap_or_clone(page).slots;
            update(&mut inner, interval, change);
            slots.splice(at..at, paginate(inner));
            return;
        }
        Some(Below::Value(value)) => Some(value),
        None => None,
    };
    let slot = |value| Slot {
        below: Below::Value(value),
        first: interval.clone(),
        highest: interval.high.clone(),
    };
    slots.splice(at..at, change(old).map(slot));
}

/// The slots in no page, one or two.
fn paginate<V: Clone>(mut slots: Vec<Slot<V>>) -> impl Iterator<Item = Slot<V>> {
    let upper = if slots.len() > FANOUT { slots.split_off(FANOUT / 2) } else { Vec::new() };
    slots.shrink_to_fit();
    [slots, upper].into_iter().filter_map(Slot::over)
}

impl<V: Clone> Intervals<V> {
    pub fn is_empty(&self) -> bool {
        self.root.is_none()
    }

    /// Without what the values hold. Pages are between half full and full.
    pub fn heap_bytes(&self) -> usize {
        let pages = self.len.div_ceil(FANOUT * 5 / 8 - 1);
        pages * footprint::shared_block(size_of::<Page<V>>())
            + (self.len + pages) * size_of::<Slot<V>>()
    }

    pub fn get(&self, interval: &Interval) -> Option<&V> {
        let mut page = self.root.as_ref()?;
        loop {
            let slot = page.slots.iter().rfind(|slot| slot.first <= *interval)?;
            match &slot.below {
                Below::Page(inner) => page = inner,
                Below::Value(value) => return (slot.first == *interval).then_some(value),
            }
        }
    }

    /// Gives `change` the value for `interval`, if any, and keeps what it returns.
    pub fn update(&mut self, interval: &Interval, change: impl FnOnce(Option<V>) -> Option<V>) {
        let mut slots =
            self.root.take().map(|root| Arc::unwrap_or_clone(root).slots).unwrap_or_default();
        update(&mut slots, interval, |old| {
            self.len -= usize::from(old.is_some());
            change(old).inspect(|_| self.len += 1)
        });
        while !matches!(slots[..], [] | [Slot { below: Below::Page(_), .. }]) {
            slots = paginate(slots).collect();
        }
        if let Some(Slot { below: Below::Page(root), .. }) = slots.pop() {
            self.root = Some(root);
        }
    }

    /// Visits once each interval that overlaps one of `spans`, which are sorted and disjoint.
    /// Returns the number of pages looked at.
    pub fn overlapping<'s>(
        &'s self,
        spans: &[Interval],
        meter: &Meter,
        visit: &mut impl FnMut(&'s V),
    ) -> Result<usize, Stop> {
        self.root.as_ref().map_or(Ok(0), |root| root.overlapping(spans, meter, visit))
    }

    pub fn for_each<'s, E>(
        &'s self,
        visit: &mut impl FnMut(&'s V) -> Result<(), E>,
    ) -> Result<(), E> {
        self.root.as_ref().map_or(Ok(()), |root| root.for_each(visit))
    }
}

impl<V> Page<V> {
    fn overlapping<'s>(
        &'s self,
        spans: &[Interval],
        meter: &Meter,
        visit: &mut impl FnMut(&'s V),
    ) -> Result<usize, Stop> {
        let (Some(first), Some(last)) = (spans.first(), spans.last()) else { return Ok(0) };
        // Without branches, since which slots pass cannot be predicted.
        let mut near = self.outline.iter().rev().fold(0u32, |near, (low, highest)| {
            near << 1 | u32::from((*low <= last.high.head) & (*highest >= first.low.head))
        });
        meter.charge(price::interval_page(near.count_ones()))?;
        let mut looked_at = 1;
        while let Some(slot) = self.slots.get(near.trailing_zeros() as usize) {
            near &= near - 1;
            let spans = match spans {
                [only] if slot.first.low > only.high => break,
                [only] if slot.highest < only.low => continue,
                [_] => spans,
                _ => {
                    let early = &spans[..spans.partition_point(|span| span.low <= slot.highest)];
                    &early[early.partition_point(|span| span.high < slot.first.low)..]
                }
            };
            match &slot.below {
                Below::Page(page) => looked_at += page.overlapping(spans, meter, visit)?,
                Below::Value(value) if !spans.is_empty() => visit(value),
                Below::Value(_) => {}
            }
        }
        Ok(looked_at)
    }

    fn for_each<'s, E>(&'s self, visit: &mut impl FnMut(&'s V) -> Result<(), E>) -> Result<(), E> {
        self.slots.iter().try_for_each(|slot| match &slot.below {
            Below::Page(page) => page.for_each(visit),
            Below::Value(value) => visit(value),
        })
    }
}
