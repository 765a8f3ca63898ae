//! Numbers that compare exactly across signed, unsigned and floating point.

use std::cmp::Ordering;
use std::fmt;

/// A number. Equal values are equal whatever their variants.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// Any integer of a message that fits.
    Int(i64),
    /// An integer above `i64::MAX`, or a CEL `uint`.
    Uint(u64),
    /// Finite in messages and filters; only CEL arithmetic makes others.
    Float(f64),
}

impl Number {
    /// The integer, or the nearest float when it is beyond 64 bits.
    pub fn integer(n: i128) -> Self {
        let unsigned = || u64::try_from(n).map_or(Self::Float(n as f64), Self::Uint);
        i64::try_from(n).map_or_else(|_| unsigned(), Self::Int)
    }

    /// The float nearest to `digits` times ten to the `exponent`.
    pub fn decimal(digits: i128, exponent: i32) -> Self {
        // Through text, as dividing would round twice.
        let text = compact_str::format_compact!("{digits}e{exponent}");
        Self::clamped(text.parse().expect("it is the text of a float"))
    }

    pub(crate) fn clamped(float: f64) -> Self {
        Self::Float(float.clamp(f64::MIN, f64::MAX))
    }

    /// The number that `text` spells in JSON's grammar.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let mantissa = unsigned.split(['e', 'E']).next()?;
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
        if !digits(whole) || !digits(fraction) || (whole.len() > 1 && whole.starts_with('0')) {
            return None;
        }
        text.parse().map(Self::integer).or_else(|_| text.parse().map(Self::clamped)).ok()
    }

    pub(crate) fn to_f64(self) -> f64 {
        match self {
            Self::Int(n) => n as f64,
            Self::Uint(n) => n as f64,
            Self::Float(n) => n,
        }
    }

    /// The whole part, if it fits 64 bits, signed or unsigned.
    pub(crate) fn truncated(self) -> Option<i128> {
        match self {
            Self::Int(n) => Some(n.into()),
            Self::Uint(n) => Some(n.into()),
            Self::Float(n) => (i64::MIN as f64..u64::MAX as f64).contains(&n).then_some(n as i128),
        }
    }

    /// The 64-bit integer that this equals, if there is one.
    pub(crate) fn exact_integer(self) -> Option<i128> {
        self.truncated().filter(|_| !matches!(self, Self::Float(n) if n.fract() != 0.0))
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (*self, *other) {
            (Self::Int(a), Self::Int(b)) => Some(a.cmp(&b)),
            // Rounding keeps order, so only a tie can hide a difference. A float past 64 bits
            // ties with the largest integers, and is above them.
            (a, b) => a.to_f64().partial_cmp(&b.to_f64()).map(|rounded| {
                let whole = |n: Self| n.truncated().unwrap_or(i128::MAX);
                rounded.then_with(|| whole(a).cmp(&whole(b)))
            }),
        }
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(n) => write!(f, "{n}"),
            Self::Uint(n) => write!(f, "{n}"),
            Self::Float(n) => write!(f, "{n:?}"),
        }
    }
}
