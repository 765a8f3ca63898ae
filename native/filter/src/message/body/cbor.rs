//! CBOR tokens. A library's decoder, which could not be inlined, took three times as long.

use super::binary::{Token, Tokenizer};
use crate::message::Workspace;
use crate::value::{Number, Value};
use compact_str::{CompactString, ToCompactString, format_compact};
use num_bigint::{BigInt, Sign};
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

/// Writing out a bignum takes quadratic time. One that is longer is far beyond the floats.
const LONGEST_BIGNUM: usize = 256;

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
                        number.map_or(Value::Null, Value::Number)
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

/// The number that follows `tag`, unless its mantissa is too long, and the input after it.
#[cold]
fn tagged_number(tag: u64, mut input: &[u8]) -> Option<(Option<Number>, &[u8])> {
    if tag < DECIMAL_FRACTION {
        let largest = Number::Float(if tag == BIGNUM { f64::MAX } else { f64::MIN });
        return Some((
            bignum(tag, &mut input)?.map_or(Some(largest), |digits| Number::parse(&digits)),
            input,
        ));
    }
    let (ARRAY, len @ (Some(2) | None)) = head(&mut input)? else { return None };
    let exponent = small_integer(head(&mut input)?)?.clamp(-9999, 9999) as i32;
    let mantissa = match head(&mut input)? {
        (TAG, Some(tag @ (BIGNUM | NEGATIVE_BIGNUM))) => bignum(tag, &mut input)?,
        other => Some(small_integer(other)?.to_compact_string()),
    };
    if len.is_none() && head(&mut input)? != (SIMPLE, None) {
        return None;
    }
    let scale = if tag == BIGFLOAT { times_two_to } else { times_ten_to };
    Some((mantissa.and_then(|digits| scale(&digits, exponent)), input))
}

fn small_integer(head: (u8, Option<u64>)) -> Option<i128> {
    match head {
        (UNSIGNED, Some(n)) => Some(n.into()),
        (NEGATIVE, Some(n)) => Some(-1 - i128::from(n)),
        _ => None,
    }
}

/// Its digits, unless it is too long.
fn bignum(tag: u64, input: &mut &[u8]) -> Option<Option<CompactString>> {
    let bytes: Cow<[u8]> = match head(input)? {
        (BYTES, Some(len)) => input.split_off(..len as usize)?.into(),
        (BYTES, None) => chunks(input)?.into(),
        _ => return None,
    };
    let bytes = &bytes[bytes.iter().take_while(|byte| **byte == 0).count()..];
    let magnitude =
        (bytes.len() <= LONGEST_BIGNUM).then(|| BigInt::from_bytes_be(Sign::Plus, bytes));
    Some(magnitude.map(|n| if tag == BIGNUM { n } else { !n }.to_compact_string()))
}

fn times_two_to(digits: &str, exponent: i32) -> Option<Number> {
    let mantissa = Number::parse(digits)?.to_f64();
    // In two steps, as the whole power may be out of a float's range where the product is not.
    Value::float(mantissa * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
        .as_number()
}

/// Without an exponent if it may be an integer of 64 bits, which is then read exactly.
fn times_ten_to(digits: &str, exponent: i32) -> Option<Number> {
    let significant = digits.trim_end_matches('0');
    match exponent + (digits.len() - significant.len()) as i32 {
        _ if significant.is_empty() => Some(Number::Int(0)),
        zeros @ 0..20 => {
            Number::parse(&format_compact!("{significant}{:0<1$}", "", zeros as usize))
        }
        exponent => Number::parse(&format_compact!("{significant}e{exponent}")),
    }
}
