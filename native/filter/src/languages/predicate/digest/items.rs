//! What a test would try in a field, with repeats of small things left out.

use super::payment::Payer;
use crate::languages::predicate::cast::{Cast, any_candidate};
use crate::message::path::Field;
use crate::meter::{Meter, Stop, Verdict, price};
use crate::value::{Lookup, Tape, Value};
use hashbrown::HashTable;

/// An item is large from this weight, where a key or value weighs 1, and so do 16 bytes of text.
const LARGE: u64 = 128;

/// Repeats are looked for up to this many nodes. Larger items take enough of the body to pay their way.
const SMALL: usize = 16;

#[derive(Default)]
pub(super) struct Items<'d> {
    values: Vec<Value<'d>>,
    is_large: Vec<bool>,
    /// Of all, but no more than [`LARGE`] for each.
    pub weight: u64,
    /// Why some are missing, which might have passed.
    pub unknown: Option<Stop>,
}

struct Gathering<'g, 'd> {
    items: Items<'d>,
    /// The positions of the scalars and of the small arrays and objects.
    distinct: HashTable<u32>,
    payer: &'g Payer<'d>,
}

impl<'d> Items<'d> {
    pub fn of(
        field: &Field<'d>,
        spreads: bool,
        cast: Option<Cast>,
        lookup: &Lookup,
        payer: &Payer<'d>,
    ) -> Result<Self, Stop> {
        let (mut all, meter) =
            (Gathering { items: Self::default(), distinct: HashTable::new(), payer }, lookup.meter);
        let add = |value| all.add(value, || Ok(value));
        let outcome = match cast {
            None => any_candidate(field, spreads, meter, add),
            Some(cast) if cast.gives_elements() => cast.any_element(field, meter, add),
            Some(cast) => cast
                .any(field, spreads, lookup, &mut |value, _| all.add(value, || copy(value, payer))),
        };
        match outcome {
            Ok(_) => Ok(all.items),
            Err(Stop::TooDeep) => Ok(Self { unknown: Some(Stop::TooDeep), ..all.items }),
            Err(stop) => Err(stop),
        }
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// An item, and whether it is large.
    pub fn get(&self, position: u32) -> (Value<'d>, bool) {
        (self.values[position as usize], self.is_large[position as usize])
    }
}

impl<'d> Gathering<'_, 'd> {
    /// Never says true, so that the evaluator's own loops visit everything.
    #[inline(always)] // Keeps values in registers.
    fn add(&mut self, value: Value<'_>, keep: impl FnOnce() -> Result<Value<'d>, Stop>) -> Verdict {
        let (values, meter) = (&self.items.values, self.payer.meter);
        let repeatable = match value.tape() {
            Some(tape) if tape.nodes() <= SMALL => {
                Some(price::ELEMENT * tape.nodes() as u64 + price::compare(tape.bytes()))
            }
            _ => value.is_scalar().then(|| value.cost()),
        };
        let known_by =
            repeatable.map(|cost| meter.charge(cost).map(|()| hash(value))).transpose()?;
        let is_it = |position: &u32| is_same(values[*position as usize], value);
        if known_by.is_some_and(|hash| self.distinct.find(hash, is_it).is_some()) {
            return Ok(false);
        }
        meter.charge(price::ITEM)?;
        self.payer.hold(size_of::<Value>() + size_of::<u64>())?;
        let (kept, mut weight) = (keep()?, 0);
        weigh(kept, &mut weight, meter)?;
        if let Some(known_by) = known_by {
            self.distinct.insert_unique(known_by, values.len() as u32, |position| {
                hash(values[*position as usize])
            });
        }
        self.items.values.push(kept);
        self.items.is_large.push(weight >= LARGE);
        self.items.weight += weight.min(LARGE);
        Ok(false)
    }
}

#[inline(always)] // Keeps values in registers.
fn hash(value: Value<'_>) -> u64 {
    value.tape().map_or_else(|| value.scalar_hash().unwrap_or_default(), Tape::hash)
}

#[inline(always)] // Keeps values in registers.
fn is_same(kept: Value<'_>, value: Value<'_>) -> bool {
    match (kept.tape(), value.tape()) {
        (Some(kept), Some(tape)) => kept.is_same(tape),
        _ => kept.rank(value).is_eq(),
    }
}

/// What a cast gives does not last.
fn copy<'d>(value: Value<'_>, payer: &Payer<'d>) -> Result<Value<'d>, Stop> {
    let bytes = value.tape().map_or(value.as_str().map_or(0, str::len), |tape| tape.bytes());
    payer.meter.charge(price::keep(bytes))?;
    payer.hold(bytes)?;
    Ok(match value {
        Value::Null => Value::Null,
        Value::Bool(b) => Value::Bool(b),
        Value::Number(number) => Value::Number(number),
        Value::String(text) => Value::String(payer.arena.alloc_str(text)),
        _ => value.tape().expect("it was parsed").copy_into(payer.arena).value(),
    })
}

/// Adds to `weight`, until that is large.
fn weigh(value: Value<'_>, weight: &mut u64, meter: &Meter) -> Result<(), Stop> {
    meter.charge(price::ELEMENT)?;
    *weight += 1 + value.as_str().map_or(0, |text| text.len() as u64 / 16);
    let elements = value.as_array().into_iter().flat_map(|array| array.iter());
    let members =
        value.as_object().into_iter().flat_map(|object| object.iter().map(|member| member.1));
    for part in elements.chain(members) {
        if *weight >= LARGE {
            break;
        }
        weigh(part, weight, meter)?;
    }
    Ok(())
}
