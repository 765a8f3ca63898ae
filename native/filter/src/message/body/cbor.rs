//! CBOR tokens. A library's decoder, which could not be inlined, took three times as long.

use super::binary::{Token, Tokenizer};
use crate::message::Workspace;
use crate::value::{Number, Value};

const UNSIGNED: u8 = 0;
const NEGATIVE: u8 = 1;
const BYTES: u8 = 2;
const TEXT: u8 = 3;
const ARRAY: u8 = 4;
const MAP: u8 = 5;
const TAG: u8 = 6;
const SIMPLE: u8 = 7;

pub(super) struct Cbor;

impl Tokenizer for Cbor {
    const NAME: &str = "CBOR";

    #[inline(always)] // Keeps tokens in registers.
    fn token<'m>(&mut self, input: &mut &'m [u8], workspace: Workspace<'m>) -> Option<Token<'m>> {
        loop {
            let first = *input.first()?;
            return Some(Token::Scalar(match head(input)? {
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
