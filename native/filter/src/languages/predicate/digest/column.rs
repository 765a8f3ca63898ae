//! What one probe reads in each item of a digest, sorted.

use super::items::Items;
use super::payment::Payer;
use crate::languages::predicate::interval::Interval;
use crate::languages::predicate::keys::Wanted;
use crate::languages::predicate::probe::{Probe, Read};
use crate::meter::{Stop, price};
use crate::value::Lookup;
use std::ops::Range;

/// It has rows of one of the two kinds, each with the position of its item.
#[derive(Default)]
pub(super) struct Column {
    hashes: Vec<(u64, u32)>,
    /// By their low ends. Each high end is raised to the highest so far, so those are sorted too.
    spans: Vec<(Interval, u32)>,
    /// The items that the probe could not read, which have to be tried for any key.
    unread: Vec<u32>,
}

impl Column {
    pub fn of(
        items: &Items<'_>,
        probe: &Probe,
        lookup: &Lookup,
        payer: &Payer<'_>,
    ) -> Result<Self, Stop> {
        let mut column = Self::default();
        for position in 0..items.len() as u32 {
            lookup.meter.charge(price::CANDIDATE)?;
            let field = probe.path.reach(items.get(position).0, lookup)?;
            match probe.each(&field, lookup, &mut |read| column.add(read, position, payer)) {
                Err(Stop::TooDeep) => column.unread.push(position),
                outcome => outcome?,
            }
        }
        column.hashes.sort_unstable();
        column.hashes.dedup();
        column.spans.sort_unstable_by(|a, b| a.0.low.cmp(&b.0.low));
        for row in 1..column.spans.len() {
            if column.spans[row].0.high < column.spans[row - 1].0.high {
                column.spans[row].0.high = column.spans[row - 1].0.high.clone();
            }
        }
        Ok(column)
    }

    fn add(&mut self, read: Read, position: u32, payer: &Payer<'_>) -> Result<(), Stop> {
        match read {
            Read::Hash(hash) if self.hashes.last() == Some(&(hash, position)) => Ok(()),
            Read::Hash(hash) => {
                self.hashes.push((hash, position));
                payer.hold(size_of::<(u64, u32)>())
            }
            Read::Span(span) => {
                payer.hold(span.bytes())?;
                self.spans.push((span, position));
                Ok(())
            }
        }
    }

    /// All rows that have the key. The first has it for certain.
    pub fn rows(&self, wanted: &Wanted) -> Range<usize> {
        match wanted {
            Wanted::Hash(hash) => {
                self.hashes.partition_point(|row| row.0 < *hash)
                    ..self.hashes.partition_point(|row| row.0 <= *hash)
            }
            Wanted::Overlap(interval) => {
                self.spans.partition_point(|row| row.0.high < interval.low)
                    ..self.spans.partition_point(|row| row.0.low <= interval.high)
            }
        }
    }

    /// The number of [`Column::positions`].
    pub fn count(&self, rows: &Range<usize>) -> usize {
        rows.len() + self.unread.len()
    }

    /// The items to try for these rows.
    pub fn positions(&self, rows: Range<usize>) -> impl Iterator<Item = u32> {
        let position =
            |row: usize| self.hashes.get(row).map_or_else(|| self.spans[row].1, |row| row.1);
        rows.map(position).chain(self.unread.iter().copied())
    }
}
