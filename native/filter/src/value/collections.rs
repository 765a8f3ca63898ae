//! Arrays and objects, wherever their contents are kept.

use super::{Literal, Tape, Value};
use crate::meter::{Meter, Stop, price};
use std::slice;

/// A view of an array.
#[derive(Clone, Copy, Debug)]
pub enum Array<'a> {
    /// In a parsed body.
    Tape(Tape<'a>),
    /// Put together for one message.
    Built(&'a [Value<'a>]),
    /// In a filter.
    Literal(&'a [Literal]),
}

/// A view of an object. Where a key is repeated, the last counts.
#[derive(Clone, Copy, Debug)]
pub enum Object<'a> {
    /// In a parsed body.
    Tape(Tape<'a>),
    /// Put together for one message.
    Built(&'a [(&'a str, Value<'a>)]),
    /// In a filter.
    Literal(&'a [(Box<str>, Literal)]),
}

enum Elements<'a> {
    Tape(Tape<'a>),
    Built(slice::Iter<'a, Value<'a>>),
    Literal(slice::Iter<'a, Literal>),
}

impl<'a> Iterator for Elements<'a> {
    type Item = Value<'a>;

    #[inline(always)] // Keeps values in registers.
    fn next(&mut self) -> Option<Value<'a>> {
        match self {
            Self::Tape(rest) => rest.take_value(),
            Self::Built(values) => values.next().copied(),
            Self::Literal(literals) => literals.next().map(Literal::value),
        }
    }
}

impl<'a> Array<'a> {
    pub(crate) fn len(self) -> usize {
        match self {
            Self::Tape(tape) => tape.len(),
            Self::Built(values) => values.len(),
            Self::Literal(literals) => literals.len(),
        }
    }

    /// The elements, in order.
    pub fn iter(self) -> impl Iterator<Item = Value<'a>> {
        match self {
            Self::Tape(tape) => Elements::Tape(tape.elements()),
            Self::Built(values) => Elements::Built(values.iter()),
            Self::Literal(literals) => Elements::Literal(literals.iter()),
        }
    }

    pub(crate) fn get(self, position: usize, meter: &Meter) -> Result<Option<Value<'a>>, Stop> {
        if position >= self.len() {
            return Ok(None);
        }
        meter.charge(price::ELEMENT * position as u64)?;
        Ok(self.iter().nth(position))
    }
}

impl<'a> Object<'a> {
    /// The number of members, repeated keys included.
    pub(crate) fn len(self) -> usize {
        match self {
            Self::Tape(tape) => tape.len(),
            Self::Built(members) => members.len(),
            Self::Literal(members) => members.len(),
        }
    }

    /// The key at `slot`, and the slot of the next member. The first member is at slot 0.
    #[inline(always)] // Keeps values in registers.
    pub(super) fn key_at(self, slot: usize) -> Option<(&'a str, usize)> {
        match self {
            Self::Tape(tape) => tape.key_at(slot),
            Self::Built(members) => members.get(slot).map(|member| (member.0, slot + 1)),
            Self::Literal(members) => members.get(slot).map(|member| (&*member.0, slot + 1)),
        }
    }

    #[inline(always)] // Keeps values in registers.
    pub(crate) fn value_at(self, slot: usize) -> Value<'a> {
        match self {
            Self::Tape(tape) => tape.value_at(slot),
            Self::Built(members) => members[slot].1,
            Self::Literal(members) => members[slot].1.value(),
        }
    }

    pub(super) fn slots(self) -> impl Iterator<Item = (&'a str, usize)> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let (key, after) = self.key_at(next)?;
            Some((key, std::mem::replace(&mut next, after)))
        })
    }

    /// The members as written, repeated keys included.
    pub fn iter(self) -> impl Iterator<Item = (&'a str, Value<'a>)> {
        self.slots().map(move |(key, slot)| (key, self.value_at(slot)))
    }

    /// The member called `name`.
    pub fn get(self, name: &str) -> Option<Value<'a>> {
        self.search([name])[0].map(|slot| self.value_at(slot))
    }

    /// The slot of each of `names`, by a plain search.
    #[inline(always)] // Keeps values in registers.
    pub(super) fn search<const N: usize>(self, names: [&str; N]) -> [Option<usize>; N] {
        let mut found = [None; N];
        let mut slot = 0;
        while let Some((key, next)) = self.key_at(slot) {
            for position in 0..N {
                if key == names[position] {
                    found[position] = Some(slot);
                }
            }
            slot = next;
        }
        found
    }

    /// The members that count, by key.
    pub(crate) fn sorted(self, meter: &Meter) -> Result<Vec<(&'a str, Value<'a>)>, Stop> {
        Ok(self.members_at(self.distinct_slots(meter)?))
    }

    /// The members that count, as written.
    pub(crate) fn distinct(self, meter: &Meter) -> Result<Vec<(&'a str, Value<'a>)>, Stop> {
        let mut slots = self.distinct_slots(meter)?;
        slots.sort_unstable_by_key(|(_, slot)| *slot);
        Ok(self.members_at(slots))
    }

    fn members_at(self, slots: Vec<(&'a str, usize)>) -> Vec<(&'a str, Value<'a>)> {
        slots.into_iter().map(|(key, slot)| (key, self.value_at(slot))).collect()
    }

    fn distinct_slots(self, meter: &Meter) -> Result<Vec<(&'a str, usize)>, Stop> {
        meter.charge(price::sort_members(self.len()))?;
        let mut slots: Vec<_> = self.slots().collect();
        let one_pass = slots.iter().map(|(key, _)| price::compare(key.len())).sum();
        meter.charge(price::sort_keys(self.len(), one_pass))?;
        slots.sort_unstable_by(|a, b| a.0.cmp(b.0).then(b.1.cmp(&a.1)));
        slots.dedup_by_key(|(key, _)| *key);
        Ok(slots)
    }
}
