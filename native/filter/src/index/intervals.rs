//! A persistent map from intervals that may overlap: a treap in which each node knows the
//! highest end below it. No library offers one that shares structure between versions.

use crate::budget::{Meter, STEP, Stop};
use crate::value::{Value, hash};
use smallvec::SmallVec;
use std::cmp::Ordering;
use std::sync::Arc;

/// A number or a string, reduced so that order is kept but near values may tie. Intervals
/// include their ends, so a tie can only add a candidate.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Bound {
    head: u64,
    tail: Option<Arc<[u8]>>,
}

impl Bound {
    pub const LOWEST: Self = Self { head: 0, tail: None };
    pub const HIGHEST: Self = Self { head: u64::MAX, tail: None };
    const STRING_BYTES: usize = 256;

    #[inline]
    pub fn of(value: Value<'_>) -> Self {
        if let Value::Number(number) = value {
            // Adding zero turns -0 into 0. The rest makes the bits sort as the floats do.
            let bits = (number.to_f64() + 0.0).to_bits();
            return Self { head: if bits >> 63 == 1 { !bits } else { bits | 1 << 63 }, tail: None };
        }
        let bytes = value.as_str().unwrap_or_default().as_bytes();
        let (first, rest) =
            bytes[..bytes.len().min(Self::STRING_BYTES)].split_at(bytes.len().min(8));
        let mut head = [0; 8];
        head[..first.len()].copy_from_slice(first);
        Self { head: u64::from_be_bytes(head), tail: (!rest.is_empty()).then(|| rest.into()) }
    }

    #[inline]
    fn is_below(&self, other: &Self) -> bool {
        if self.head == other.head { self.tail < other.tail } else { self.head < other.head }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Interval {
    pub low: Bound,
    pub high: Bound,
}

impl Interval {
    /// Sorts the spans and joins those that overlap.
    pub fn merge(spans: &mut SmallVec<[Self; 1]>) {
        spans.sort_unstable();
        spans.dedup_by(|next, kept| {
            let overlaps = next.low <= kept.high;
            if overlaps && kept.high < next.high {
                kept.high = next.high.clone();
            }
            overlaps
        });
    }
}

#[derive(Clone)]
pub(super) struct Intervals<V>(Option<Arc<Treap<V>>>);

#[derive(Clone)]
struct Treap<V> {
    highest: Bound,
    left: Intervals<V>,
    right: Intervals<V>,
    interval: Interval,
    value: V,
}

impl<V> Default for Intervals<V> {
    fn default() -> Self {
        Self(None)
    }
}

impl<V: Clone> Treap<V> {
    fn refresh(&mut self) {
        let below = [&self.left, &self.right]
            .into_iter()
            .flat_map(|side| &side.0)
            .map(|node| &node.highest);
        self.highest = below.fold(&self.interval.high, Ord::max).clone();
    }
}

impl<V: Clone> Intervals<V> {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn remove(&mut self, interval: &Interval) -> Option<V> {
        let node = Arc::make_mut(self.0.as_mut()?);
        let removed = match interval.cmp(&node.interval) {
            Ordering::Less => node.left.remove(interval),
            Ordering::Greater => node.right.remove(interval),
            Ordering::Equal => {
                let Treap { left, right, value, .. } = Arc::unwrap_or_clone(self.0.take()?);
                *self = left.join(right);
                return Some(value);
            }
        };
        node.refresh();
        removed
    }

    /// `interval` must not be in the map.
    pub fn insert(&mut self, interval: Interval, value: V) {
        let (below, above) = std::mem::take(self).split(&interval);
        let highest = interval.high.clone();
        let node = Treap { highest, left: Self(None), right: Self(None), interval, value };
        *self = below.join(Self(Some(Arc::new(node)))).join(above);
    }

    fn split(self, at: &Interval) -> (Self, Self) {
        let Some(mut shared) = self.0 else { return (Self(None), Self(None)) };
        let node = Arc::make_mut(&mut shared);
        let (is_below, other);
        is_below = node.interval < *at;
        if is_below {
            (node.right, other) = std::mem::take(&mut node.right).split(at);
        } else {
            (other, node.left) = std::mem::take(&mut node.left).split(at);
        }
        node.refresh();
        if is_below { (Self(Some(shared)), other) } else { (other, Self(Some(shared))) }
    }

    /// All of `self` lies before all of `above`. A seeded hash as priority keeps the depth
    /// logarithmic in whatever order intervals come.
    fn join(self, above: Self) -> Self {
        let priority = |node: &Treap<V>| hash(hash(&node.interval));
        Self(match (self.0, above.0) {
            (Some(mut low), Some(high)) if priority(&low) > priority(&high) => {
                let node = Arc::make_mut(&mut low);
                node.right = std::mem::take(&mut node.right).join(Self(Some(high)));
                node.refresh();
                Some(low)
            }
            (low @ Some(_), Some(mut high)) => {
                let node = Arc::make_mut(&mut high);
                node.left = Self(low).join(std::mem::take(&mut node.left));
                node.refresh();
                Some(high)
            }
            (low, high) => low.or(high),
        })
    }

    /// Visits once each interval that overlaps one of `spans`, which are sorted and disjoint.
    /// Returns the number of nodes looked at.
    pub fn overlapping<'s>(
        &'s self,
        mut spans: &[Interval],
        meter: &Meter,
        visit: &mut impl FnMut(&'s V),
    ) -> Result<usize, Stop> {
        let (mut next, mut looked_at) = (&self.0, 0);
        while let Some(node) = next {
            meter.charge(STEP * 4)?;
            looked_at += 1;
            spans = &spans[..spans.partition_point(|span| !node.highest.is_below(&span.low))];
            if spans.is_empty() {
                break;
            }
            let later =
                &spans[spans.partition_point(|span| span.high.is_below(&node.interval.low))..];
            let Some(first) = later.first() else {
                next = &node.left.0;
                continue;
            };
            looked_at += node.left.overlapping(spans, meter, visit)?;
            if !node.interval.high.is_below(&first.low) {
                visit(&node.value);
            }
            (next, spans) = (&node.right.0, later);
        }
        Ok(looked_at)
    }

    pub fn for_each<'s>(
        &'s self,
        visit: &mut impl FnMut(&'s V) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let Some(node) = &self.0 else { return Ok(()) };
        node.left.for_each(visit)?;
        visit(&node.value)?;
        node.right.for_each(visit)
    }
}
