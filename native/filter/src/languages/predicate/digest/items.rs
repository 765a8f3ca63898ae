//! What a test would try in a field, with equal scalars once.

use super::payment::Payer;
use crate::languages::predicate::cast::{Cast, any_candidate};
use crate::message::path::Field;
use crate::meter::{Meter, Stop, Verdict, price};
use crate::value::{Lookup, Value};
use hashbrown::HashTable;

/// An item is large from this weight, where a key or value weighs 1, and so do 16 bytes of text.
const LARGE: u64 = 128;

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
    /// The positions of the scalars.
    scalars: HashTable<u32>,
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
            (Gathering { items: Self::default(), scalars: HashTable::new(), payer }, lookup.meter);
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
        let hash = |value: &Value<'_>| value.scalar_hash().unwrap_or_default();
        let scalar = value
            .is_scalar()
            .then(|| meter.charge(value.cost()).map(|()| hash(&value)))
            .transpose()?;
        let is_it = |position: &u32| values[*position as usize].rank(value).is_eq();
        if scalar.is_some_and(|hash| self.scalars.find(hash, is_it).is_some()) {
            return Ok(false);
        }
        meter.charge(price::ITEM)?;
        self.payer.hold(size_of::<Value>() + size_of::<u64>())?;
        let (kept, mut weight) = (keep()?, 0);
        weigh(kept, &mut weight, meter)?;
        if let Some(scalar) = scalar {
            self.scalars.insert_unique(scalar, values.len() as u32, |position| {
                hash(&values[*position as usize])
            });
        }
        self.items.values.push(kept);
        self.items.is_large.push(weight >= LARGE);
        self.items.weight += weight.min(LARGE);
        Ok(false)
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
