//! The parts of a body that filters read, as a tree of keys. Arrays are passed through.

use crate::maps::Hashes;
use crate::meter::footprint;
use crate::value::hash;
use std::sync::Arc;

/// What lies below this many keys is kept whole, which bounds the memory for one path.
const DEEPEST: usize = 8;

/// How much of the value at a path is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    /// Its type, and how many elements or members it has.
    Shape,
    Whole,
}

/// It counts its readers, so that they can be taken out again. Versions share their nodes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Demand {
    /// The readers of the value itself, by `Extent`.
    readers: [u32; 2],
    /// The readers that go on by a key of digits, which may be a position in an array.
    by_position: u32,
    /// By the `name` of the key. Keys that collide share a node, and so keep more than they need.
    members: Hashes<Arc<Demand>>,
    /// Has the `mark` of each of those keys, which rules out most others without hashing them.
    marks: u64,
    bytes_below: usize,
}

impl Demand {
    pub fn is_whole(&self) -> bool {
        self.readers[Extent::Whole as usize] > 0
    }

    pub fn has_positions(&self) -> bool {
        self.by_position > 0
    }

    pub fn is_empty(&self) -> bool {
        self.readers == [0; 2] && self.members.len() == 0
    }

    #[inline] // It is asked of each key on the way.
    pub fn member(&self, key: &[u8]) -> Option<&Self> {
        if self.marks >> mark(key) & 1 == 0 {
            return None;
        }
        self.members.get(name(key)).map(|member| &**member)
    }

    pub fn heap_bytes(&self) -> usize {
        self.members.heap_bytes() + self.bytes_below
    }

    /// The most that one path adds.
    pub fn path_bytes(keys: usize) -> usize {
        keys.min(DEEPEST) * (footprint::shared_block(size_of::<Self>()) + 120)
    }

    /// Adds a reader, or with a `change` of -1 takes one out.
    pub fn count(&mut self, keys: &[&str], extent: Extent, change: i32) {
        let [key, rest @ ..] = keys else {
            let readers = &mut self.readers[extent as usize];
            *readers = readers.strict_add_signed(change);
            return;
        };
        if keys.len() > DEEPEST {
            return self.count(&keys[..DEEPEST], Extent::Whole, change);
        }
        // Any stray byte is read as that character, so there is no telling by its bytes which key is meant.
        if key.contains(char::REPLACEMENT_CHARACTER) {
            return self.count(&[], Extent::Whole, change);
        }
        if super::path::is_digits(key) {
            self.by_position = self.by_position.strict_add_signed(change);
        }
        let bytes = |member: &Self| match member.is_empty() {
            true => 0,
            false => footprint::shared_block(size_of::<Self>()) + member.heap_bytes(),
        };
        self.members.update(name(key.as_bytes()), |member| {
            let mut member = member.unwrap_or_default();
            self.bytes_below -= bytes(&member);
            Arc::make_mut(&mut member).count(rest, extent, change);
            self.bytes_below += bytes(&member);
            Some(member).filter(|member| !member.is_empty())
        });
        self.marks = if self.members.len() > 64 { !0 } else { 0 };
        _ = self.members.try_for_each(|name, _| {
            self.marks |= 1 << (name % 64);
            if self.marks == !0 { Err(()) } else { Ok(()) }
        });
    }
}

/// A number below 64.
#[inline] // Likewise.
fn mark(key: &[u8]) -> u64 {
    let ends = key
        .first()
        .zip(key.last())
        .map_or(0, |(first, last)| u64::from(*first) * 5 + u64::from(*last));
    (ends + key.len() as u64 * 11) % 64
}

/// A hash that ends in the mark.
#[inline] // Likewise.
fn name(key: &[u8]) -> u64 {
    hash(key) << 6 | mark(key)
}
