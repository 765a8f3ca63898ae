//! CBOR tokens. A library's decoder, which could not be inlined, took three times as long.

use super::binary::{Token, Tokenizer};
use crate::message::Workspace;
use crate::value::{Number, Value};
use std::borrow::Cow;

const UNSIGNED: u8 = 0;
const NEGATIVE: u8 = 1;
const BYTES: u8 = 2;
const TEXT: u8 = 3;
const ARRAY: u8 = 4;
const MAP: u8 = 5;
const TAG: u8 = 6;
const SIMPLE: u8 = 7;

// Tags.
const BIGNUM: u64 = 2;
const NEGATIVE_BIGNUM: u64 = 3;
const DECIMAL_FRACTION: u64 = 4;
const BIGFLOAT: u64 = 5;

pub(super) struct Cbor;

impl Tokenizer for Cbor {
    const NAME: &str = "CBOR";

    #[inline(always)] // Keeps tokens in registers.
    fn token<'m>(&mut self, input: &mut &'m [u8], workspace: Workspace<'m>) -> Option<Token<'m>> {
        loop {
            let first = *input.first()?;
            return Some(Token::Scalar(match head(input)? {
                (TAG, Some(tag @ BIGNUM..=BIGFLOAT)) => match tagged_number(tag, input) {
                    Some((number, rest)) => {
                        *input = rest;
                        Value::Number(number)
                    }
                    None => continue,
                },
                (TAG, Some(_)) => continue,
                (ARRAY, len) => return Some(Token::Array(len.map(|len| len as usize))),
                (MAP, len) => return Some(Token::Map(len.map(|len| len as usize))),
                (SIMPLE, None) => return Some(Token::End),
                (UNSIGNED, Some(n)) => Value::Number(Number::integer(n.into())),
                (NEGATIVE, Some(n)) => Value::Number(Number::integer(-1 - i128::from(n))),
                (BYTES | TEXT, Some(len)) => {
                    Value::String(workspace.text(input.split_off(..len as usize)?))
                }
                (BYTES | TEXT, None) => {
                    Value::String(workspace.text(workspace.keep(&chunks(input)?)))
                }
                (SIMPLE, Some(bits)) => match (first, bits) {
                    (0xf9, _) => Value::float(half::f16::from_bits(bits as u16).into()),
                    (0xfa, _) => Value::float(f32::from_bits(bits as u32).into()),
                    (0xfb, _) => Value::float(f64::from_bits(bits)),
                    (_, 20 | 21) => Value::Bool(bits == 21),
                    _ => Value::Null,
                },
                _ => return None,
            }));
        }
    }
}

/// An item's major type and its argument, which one of indefinite length lacks.
#[inline(always)] // Likewise.
fn head(input: &mut &[u8]) -> Option<(u8, Option<u64>)> {
    let first = *input.split_off_first()?;
    let argument = match first & 0x1f {
        small @ ..24 => Some(small.into()),
        width @ 24..28 => Some(
            input
                .split_off(..1 << (width - 24))?
                .iter()
                .fold(0, |n, byte| n << 8 | u64::from(*byte)),
        ),
        31 => None,
        _ => return None,
    };
    Some((first >> 5, argument))
}

/// The parts of a string of indefinite length, joined.
fn chunks(input: &mut &[u8]) -> Option<Vec<u8>> {
    let mut joined = Vec::new();
    loop {
        match head(input)? {
            (BYTES | TEXT, Some(len)) => joined.extend(input.split_off(..len as usize)?),
            (SIMPLE, None) => return Some(joined),
            _ => return None,
        }
    }
}

/// The number that follows `tag`, and the input after it.
#[cold]
fn tagged_number(tag: u64, mut input: &[u8]) -> Option<(Number, &[u8])> {
    if tag < DECIMAL_FRACTION {
        return Some((bignum(tag, &mut input)?.times_two_to(0), input));
    }
    let (ARRAY, len @ (Some(2) | None)) = head(&mut input)? else { return None };
    let exponent = small_integer(head(&mut input)?)?.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
    let mantissa = match head(&mut input)? {
        (TAG, Some(tag @ (BIGNUM | NEGATIVE_BIGNUM))) => bignum(tag, &mut input)?,
        other => Bignum { top: small_integer(other)?, shift: 0 },
    };
    if len.is_none() && head(&mut input)? != (SIMPLE, None) {
        return None;
    }
    Some((
        if tag == BIGFLOAT {
            mantissa.times_two_to(exponent)
        } else {
            mantissa.times_ten_to(exponent)
        },
        input,
    ))
}

fn small_integer(head: (u8, Option<u64>)) -> Option<i128> {
    match head {
        (UNSIGNED, Some(n)) => Some(n.into()),
        (NEGATIVE, Some(n)) => Some(-1 - i128::from(n)),
        _ => None,
    }
}

/// An integer of any length, to more bits than a float has: `top`, shifted left.
struct Bignum {
    top: i128,
    shift: i32,
}

fn bignum(tag: u64, input: &mut &[u8]) -> Option<Bignum> {
    let bytes: Cow<[u8]> = match head(input)? {
        (BYTES, Some(len)) => input.split_off(..len as usize)?.into(),
        (BYTES, None) => chunks(input)?.into(),
        _ => return None,
    };
    let bytes = &bytes[bytes.iter().take_while(|byte| **byte == 0).count()..];
    let (first, rest) = bytes.split_at(bytes.len().min(15));
    let top = first.iter().fold(0, |n, byte| n << 8 | i128::from(*byte));
    let shift = i32::try_from(rest.len() * 8).unwrap_or(i32::MAX);
    Some(Bignum { top: if tag == BIGNUM { top } else { -1 - top }, shift })
}

impl Bignum {
    fn times_two_to(&self, exponent: i32) -> Number {
        match exponent.saturating_add(self.shift) {
            _ if self.top == 0 => Number::Int(0),
            0 => Number::integer(self.top),
            // In two steps, as the whole power may be out of a float's range where the product is not.
            power => Number::clamped(
                self.top as f64 * 2f64.powi(power / 2) * 2f64.powi(power - power / 2),
            ),
        }
    }

    fn times_ten_to(&self, exponent: i32) -> Number {
        let power = 10i128.checked_pow(exponent.unsigned_abs());
        let whole = power.filter(|_| self.shift == 0).and_then(|power| match exponent {
            0.. => self.top.checked_mul(power),
            _ => (self.top % power == 0).then(|| self.top / power),
        });
        whole.map(Number::integer).unwrap_or_else(|| {
            if self.shift == 0 {
                return Number::decimal(self.top, exponent);
            }
            // Moves the shift into the exponent, where both may be far out of a float's range.
            let digits = f64::from(self.shift) * std::f64::consts::LOG10_2;
            let top = self.top as f64 * 10f64.powf(digits.fract() - 1.0);
            Number::decimal(top as i128, exponent.saturating_add(digits as i32 + 1))
        })
    }
}
