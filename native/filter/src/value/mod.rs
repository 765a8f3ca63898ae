//! A borrowed view of a document, and the one definition of equality, order and hash.
//!
//! A `Value` is too large for registers, and one that passes between functions stalls the
//! processor. Hence `inline(always)` on the way from the tape to a comparison: without those, a
//! small message takes 6 to 12% longer. `inline(never)` is for the stack, which may be 320 KiB.

mod collections;
mod literal;
mod lookup;
mod number;
mod print;
mod tape;

pub use collections::{Array, Object};
pub use literal::Literal;
pub(crate) use lookup::Lookup;
pub use number::Number;
pub(crate) use print::Repeats;
pub use tape::Tape;

use crate::limits;
use crate::meter::{Meter, Stop, Verdict, price};
use compact_str::CompactString;
use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash};
use std::sync::LazyLock;

/// Any part of a body, of the headers, or of a filter.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Number(Number),
    String(&'a str),
    Array(Array<'a>),
    Object(Object<'a>),
}

impl<'a> Value<'a> {
    /// A float as messages hold it: NaN is null, and an infinity the largest float of its sign.
    pub fn float(float: f64) -> Self {
        if float.is_nan() { Self::Null } else { Self::Number(Number::clamped(float)) }
    }

    pub(crate) fn count(n: usize) -> Self {
        Self::Number(Number::integer(n as i128))
    }

    /// The text, if this is a string.
    pub fn as_str(self) -> Option<&'a str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub(crate) fn as_number(self) -> Option<Number> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    /// The elements, if this is an array.
    pub fn as_array(self) -> Option<Array<'a>> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    /// The members, if this is an object.
    pub fn as_object(self) -> Option<Object<'a>> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    pub(crate) fn tape(self) -> Option<Tape<'a>> {
        match self {
            Self::Array(Array::Tape(tape)) | Self::Object(Object::Tape(tape)) => Some(tape),
            _ => None,
        }
    }

    pub(crate) fn is_scalar(self) -> bool {
        !matches!(self, Self::Array(_) | Self::Object(_))
    }

    pub(crate) fn kind(self) -> Kind {
        match self {
            Self::Null => Kind::Null,
            Self::Bool(_) => Kind::Boolean,
            Self::Number(_) => Kind::Number,
            Self::String(_) => Kind::String,
            Self::Array(_) => Kind::Array,
            Self::Object(_) => Kind::Object,
        }
    }

    /// Units for comparing or hashing this scalar.
    pub(crate) fn cost(self) -> u64 {
        self.as_str().map_or(0, |text| price::compare(text.len()))
    }

    /// The order of two numbers or of two strings.
    pub(crate) fn order(self, other: Value<'_>) -> Option<Ordering> {
        match (self, other) {
            (Self::Number(a), Value::Number(b)) => a.partial_cmp(&b),
            (Self::String(a), Value::String(b)) => Some(a.cmp(b)),
            _ => None,
        }
    }

    /// A total order of scalars that agrees with equality.
    pub(crate) fn rank(self, other: Value<'_>) -> Ordering {
        match (self, other) {
            (Self::Bool(a), Value::Bool(b)) => a.cmp(&b),
            _ => self.order(other).unwrap_or_else(|| self.kind().cmp(&other.kind())),
        }
    }

    /// Equal scalars hash alike. Null, arrays and objects are never looked up.
    #[inline(always)] // Keeps values in registers.
    pub(crate) fn scalar_hash(&self) -> Option<u64> {
        match *self {
            Self::Bool(b) => Some(hash(b)),
            // Integers that round to one float still differ; floats that are no integer have
            // no other spelling.
            Self::Number(n) => {
                Some(hash(n.exact_integer().map_or(n.to_f64().to_bits(), |n| n as u64)))
            }
            Self::String(text) => Some(hash(text)),
            _ => None,
        }
    }

    #[inline(always)] // Keeps values in registers.
    pub(crate) fn equals(self, other: Value<'_>, meter: &Meter) -> Verdict {
        self.equals_within(other, meter, limits::VALUE_DEPTH)
    }

    #[inline(always)] // Keeps values in registers.
    fn equals_within(self, other: Value<'_>, meter: &Meter, levels: usize) -> Verdict {
        match (self, other) {
            (Self::String(a), Value::String(b)) => {
                // The step that led here has paid for a short one.
                if a.len() == b.len() && a.len() > 64 {
                    meter.charge(self.cost())?;
                }
                Ok(a == b)
            }
            (Self::Number(a), Value::Number(b)) => Ok(a == b),
            (Self::Bool(a), Value::Bool(b)) => Ok(a == b),
            (Self::Null, Value::Null) => Ok(true),
            (Self::Array(a), Value::Array(b)) if a.len() == b.len() => {
                all_equal(a.iter().zip(b.iter()), meter, levels)
            }
            (Self::Object(a), Value::Object(b)) => objects_equal(a, b, meter, levels),
            _ => Ok(false),
        }
    }
}

#[inline(never)] // Keeps its frame out of a recursion.
fn objects_equal(a: Object<'_>, b: Object<'_>, meter: &Meter, levels: usize) -> Verdict {
    let (few, many) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let few = few.sorted(meter)?;
    // Settles most cases at the first key, before a huge object is sorted.
    for (key, _) in many.iter() {
        meter.charge(price::sorted_member(key.len()))?;
        if few.binary_search_by_key(&key, |member| member.0).is_err() {
            return Ok(false);
        }
    }
    let many = many.sorted(meter)?;
    let pairs = few.iter().zip(&many).map(|(a, b)| (a.1, b.1));
    Ok(few.len() == many.len() && all_equal(pairs, meter, levels)?)
}

#[inline(never)] // Keeps its frame out of a recursion.
fn all_equal<'a, 'b>(
    pairs: impl Iterator<Item = (Value<'a>, Value<'b>)>,
    meter: &Meter,
    levels: usize,
) -> Verdict {
    let levels = levels.checked_sub(1).ok_or(Stop::TooDeep)?;
    for (a, b) in pairs {
        meter.charge(price::PAIR)?;
        if !a.equals_within(b, meter, levels)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The six types of JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl Kind {
    pub const ALL: [Kind; 6] =
        [Self::Null, Self::Boolean, Self::Number, Self::String, Self::Array, Self::Object];

    pub fn name(self) -> &'static str {
        ["null", "boolean", "number", "string", "array", "object"][self as usize]
    }

    /// For use in a sentence.
    pub fn with_article(self) -> &'static str {
        ["null", "a boolean", "a number", "a string", "an array", "an object"][self as usize]
    }
}

/// Unicode simple case folding.
pub(crate) fn fold(text: &str) -> CompactString {
    if text.is_ascii() {
        return CompactString::new(text).to_ascii_lowercase();
    }
    let folded =
        |c| unicode_case_mapping::case_folded(c).and_then(|code| char::from_u32(code.get()));
    text.chars().map(|c| folded(c).unwrap_or(c)).collect()
}

/// Seeded per process, so that nobody can prepare collisions.
#[inline(always)] // Keeps values in registers.
pub(crate) fn hash(item: impl Hash) -> u64 {
    static SEED: LazyLock<foldhash::fast::RandomState> = LazyLock::new(Default::default);
    SEED.hash_one(item)
}
