//! Finds members of objects, without searching a large object once per filter.

use super::tape::NodeId;
use super::{Object, Tape, Value, hash};
use crate::meter::{Meter, Stop, price};
use foldhash::HashMap;
use hashbrown::HashTable;
use std::cell::RefCell;

/// Objects with more members than this may get a table.
const SMALL: usize = 32;
/// Building a table costs about as much as this many searches.
const SEARCHES_BEFORE_TABLE: u8 = 8;

#[derive(Default)]
struct LargeObject {
    searches: u8,
    slots: HashTable<u32>,
}

/// Follows keys within one document, and charges that to the meter.
pub(crate) struct Lookup<'m> {
    pub meter: &'m Meter<'m>,
    /// Only the objects of this tape get tables.
    tape: Tape<'m>,
    large: RefCell<Option<HashMap<NodeId, LargeObject>>>,
}

impl<'m> Lookup<'m> {
    /// For values that are on no tape.
    pub fn new(meter: &'m Meter<'m>) -> Self {
        Self::on(Tape::default(), meter)
    }

    pub fn on(tape: Tape<'m>, meter: &'m Meter<'m>) -> Self {
        Self { meter, tape, large: RefCell::default() }
    }

    /// For the parts of `value`.
    pub fn within(value: Value<'m>, meter: &'m Meter<'m>) -> Self {
        Self::on(value.tape().unwrap_or_default(), meter)
    }

    /// The number of keys and values in the document.
    pub fn nodes(&self) -> usize {
        self.tape.nodes()
    }

    #[inline(always)] // Keeps values in registers.
    pub fn get<'a>(&self, object: Object<'a>, name: &str) -> Result<Option<Value<'a>>, Stop> {
        Ok(match self.slots(object, [name])? {
            [Some(slot)] => Some(object.value_at(slot)),
            [None] => None,
        })
    }

    /// Where each of `names` is, from one pass over the object.
    #[inline(always)] // Keeps values in registers.
    pub fn slots<const N: usize>(
        &self,
        object: Object<'_>,
        names: [&str; N],
    ) -> Result<[Option<usize>; N], Stop> {
        let comparisons: u64 = names.iter().map(|name| price::member(name.len())).sum();
        self.meter.charge(price::LOOKUP + comparisons * object.len().min(SMALL) as u64)?;
        if object.len() > SMALL {
            match self.id(object) {
                Some(id) if self.has_table(id, object)? => {
                    return Ok(names.map(|name| self.look_up(id, object, name)));
                }
                Some(_) => {}
                None => self.meter.charge(comparisons * object.len() as u64)?,
            }
        }
        Ok(object.search(names))
    }

    fn id(&self, object: Object<'_>) -> Option<NodeId> {
        if let Object::Tape(part) = object { self.tape.locate(part) } else { None }
    }

    /// Counts a search of a large object, and builds its table when that is due.
    fn has_table(&self, id: NodeId, object: Object<'_>) -> Result<bool, Stop> {
        // One that was skimmed has fewer than it counts.
        let members = object
            .len()
            .min(Value::Object(object).tape().map_or(usize::MAX, |tape| tape.nodes() / 2));
        let mut large = self.large.borrow_mut();
        let known = large.get_or_insert_default().entry(id).or_default();
        if known.searches < SEARCHES_BEFORE_TABLE {
            self.meter.charge_call(price::search_members(members))?;
            known.searches += 1;
            return Ok(false);
        }
        if known.slots.is_empty() {
            self.meter.charge_call(price::hash_members(members))?;
            let rehash = |slot: &u32| hash(key(object, *slot));
            known.slots.reserve(members, rehash);
            for (name, slot) in object.slots() {
                known
                    .slots
                    .entry(hash(name), |other| key(object, *other) == name, rehash)
                    .insert(slot as u32);
            }
        }
        Ok(true)
    }

    fn look_up(&self, id: NodeId, object: Object<'_>, name: &str) -> Option<usize> {
        let large = self.large.borrow();
        let found =
            large.as_ref()?.get(&id)?.slots.find(hash(name), |slot| key(object, *slot) == name);
        found.map(|slot| *slot as usize)
    }
}

fn key(object: Object<'_>, slot: u32) -> &str {
    object.key_at(slot as usize).map_or("", |(key, _)| key)
}
