//! The keys of one filter, packed to be kept.

use super::Predicate;
use super::keys::{self, Key, Wanted, Windows};
use super::probe::Probe;
use crate::interner::Interned;
use crate::meter::footprint;
use smallvec::SmallVec;
use std::sync::Arc;

/// The sequences of keys of a filter, end to end.
#[derive(Debug)]
pub(crate) struct Sequences {
    keys: Box<[Key]>,
    ends: SmallVec<u32, 4>,
}

impl Sequences {
    pub fn of(predicate: &Predicate) -> Self {
        let sequences = keys::sequences(predicate, Windows::Used);
        let (mut keys, mut ends) = (
            Vec::with_capacity(sequences.iter().map(Vec::len).sum()),
            SmallVec::with_capacity(sequences.len()),
        );
        for sequence in sequences {
            keys.extend(sequence);
            ends.push(keys.len() as u32);
        }
        for key in &mut keys {
            key.probe = Interned::new(Probe::clone(&key.probe));
        }
        Self { keys: keys.into(), ends }
    }

    /// How many sequences there are, each of which can propose the filter.
    pub fn count(&self) -> u32 {
        self.ends.len() as u32
    }

    pub(crate) fn sequence(&self, number: u32) -> &[Key] {
        let start = number.checked_sub(1).map_or(0, |earlier| self.ends[earlier as usize]);
        &self.keys[start as usize..self.ends[number as usize] as usize]
    }

    /// Whether the filter gives no key, and so is evaluated for every message.
    pub fn is_scanned(&self) -> bool {
        self.ends.first() == Some(&0)
    }

    pub fn keys(&self) -> &[Key] {
        &self.keys
    }

    pub fn heap_bytes(&self) -> usize {
        let of_key = |key: &Key| match &key.wanted {
            Wanted::Hash(_) => 0,
            // Sequences that were multiplied share it.
            Wanted::Overlap(interval) => interval.bytes() / Arc::strong_count(interval),
        };
        footprint::list(&self.keys, of_key)
            + if self.ends.spilled() { footprint::block(self.ends.len() * 4) } else { 0 }
    }
}
