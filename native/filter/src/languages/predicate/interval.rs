//! Ranges of numbers or strings, in a form that filters and messages share.

use crate::meter::footprint;
use crate::value::Value;
use smallvec::SmallVec;
use std::sync::Arc;

/// A number or a string, reduced so that order is kept but near values may tie. Intervals
/// include their ends, so a tie can only add a candidate.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Bound {
    pub head: u64,
    tail: Option<Arc<[u8]>>,
}

impl Bound {
    pub const LOWEST: Self = Self { head: 0, tail: None };
    pub const HIGHEST: Self = Self { head: u64::MAX, tail: None };
    const STRING_BYTES: usize = 256;

    #[inline(always)] // Keeps values in registers.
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
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Interval {
    pub low: Bound,
    pub high: Bound,
}

impl Interval {
    pub fn bytes(&self) -> usize {
        let tail = |bound: &Bound| {
            bound.tail.as_ref().map_or(0, |tail| footprint::shared_block(tail.len()))
        };
        footprint::shared_block(size_of::<Self>()) + tail(&self.low) + tail(&self.high)
    }

    /// Sorts the spans and joins those that overlap.
    pub fn merge(spans: &mut SmallVec<Self, 1>) {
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
