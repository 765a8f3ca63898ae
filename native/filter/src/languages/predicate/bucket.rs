//! The function behind `$hash`. Stored filters depend on it, so it can never change.

use crate::message::path::Field;
use crate::meter::{Meter, Stop, Verdict, price};
use crate::value::{Number, Value};
use compact_str::{CompactString, ToCompactString, format_compact};
use smallvec::SmallVec;
use std::cell::Cell;
use twox_hash::XxHash3_64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Hashing {
    pub buckets: u32,
    pub seed: u64,
}

/// The operand of `$hash`.
#[derive(Debug)]
pub(crate) struct Buckets {
    pub hashing: Hashing,
    /// Sorted.
    pub wanted: SmallVec<u32, 4>,
}

impl Buckets {
    pub fn contain(&self, field: &Field<'_>, meter: &Meter) -> Verdict {
        meter.charge(price::choose(self.wanted.len(), 0))?;
        Ok(self.wanted.binary_search(&self.hashing.bucket(field, meter)?).is_ok())
    }
}

thread_local! {
    /// The last jump and its answer, since the evaluator asks again what the index has.
    static LAST: Cell<((u64, u32), u32)> = const { Cell::new(((0, 1), 0)) };
}

impl Hashing {
    /// Every field has a bucket, even one that is missing.
    pub fn bucket(self, field: &Field<'_>, meter: &Meter) -> Result<u32, Stop> {
        let spelled;
        let text = match field.values() {
            [Value::String(text)] => text,
            [Value::Number(number)] => {
                spelled = digits(*number, meter)?;
                spelled.as_str()
            }
            _ => "",
        };
        meter.charge(price::bucket(text.len(), self.buckets))?;
        let asked = (XxHash3_64::oneshot_with_seed(self.seed, text.as_bytes()), self.buckets);
        if LAST.get().0 != asked {
            LAST.set((asked, jump(asked.0, asked.1)));
        }
        Ok(LAST.get().1)
    }
}

/// Nothing for a fraction.
fn digits(number: Number, meter: &Meter) -> Result<CompactString, Stop> {
    Ok(match number.exact_integer() {
        Some(whole) => whole.to_compact_string(),
        None if number.to_f64().fract() == 0.0 => {
            meter.charge(price::LONG_DIGITS)?;
            format_compact!("{:.0}", number.to_f64())
        }
        None => CompactString::default(),
    })
}

/// The jump consistent hash of Lamping and Veach.
fn jump(mut key: u64, buckets: u32) -> u32 {
    let mut bucket = 0;
    loop {
        key = key.wrapping_mul(2_862_933_555_777_941_757).wrapping_add(1);
        let next =
            f64::from(bucket + 1) * (f64::from(1u32 << 31) / f64::from((key >> 33) as u32 + 1));
        if next >= f64::from(buckets) {
            return bucket;
        }
        bucket = next as u32;
    }
}
