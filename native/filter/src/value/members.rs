//! Finds members of objects, without searching a large object once per filter.

use super::{Object, Value, hash};
use crate::budget::{Meter, STEP, Stop};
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

/// Knows the objects of a tape by address, so it must not outlive any tape that it has seen.
pub(crate) struct Members<'m> {
    pub meter: &'m Meter,
    large: RefCell<Option<HashMap<usize, LargeObject>>>,
}

impl<'m> Members<'m> {
    pub fn new(meter: &'m Meter) -> Self {
        Self { meter, large: RefCell::default() }
    }

    #[inline]
    pub fn get<'a>(&self, object: Object<'a>, name: &str) -> Result<Option<Value<'a>>, Stop> {
        let comparison = 3 + name.len() as u64 / 8;
        self.meter.charge(STEP + comparison * object.len().min(SMALL) as u64)?;
        match object {
            _ if object.len() <= SMALL => Ok(object.get(name)),
            Object::Tape(nodes) => self.get_in_large(nodes.as_ptr().addr(), object, name),
            // Others may be short-lived, and their addresses reused.
            _ => self.meter.charge(comparison * object.len() as u64).map(|()| object.get(name)),
        }
    }

    #[inline(never)]
    fn get_in_large<'a>(
        &self,
        address: usize,
        object: Object<'a>,
        name: &str,
    ) -> Result<Option<Value<'a>>, Stop> {
        let mut large = self.large.borrow_mut();
        let known = large.get_or_insert_default().entry(address).or_default();
        if known.searches < SEARCHES_BEFORE_TABLE {
            self.meter.charge_call(STEP / 2 * object.len() as u64)?;
            known.searches += 1;
            return Ok(object.get(name));
        }
        let key = |slot: &u32| object.key_at(*slot as usize).map_or("", |(key, _)| key);
        if known.slots.is_empty() {
            self.meter.charge_call(STEP * 3 * object.len() as u64)?;
            known.slots.reserve(object.len(), |slot| hash(key(slot)));
            for (name, slot) in object.slots() {
                let entry = known.slots.entry(hash(name), |s| key(s) == name, |s| hash(key(s)));
                entry.insert(slot as u32);
            }
        }
        let found = known.slots.find(hash(name), |slot| key(slot) == name);
        Ok(found.map(|slot| object.value_at(*slot as usize)))
    }
}
