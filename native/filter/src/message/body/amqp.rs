//! AMQP 1.0 tokens, for a value section that holds a map, a list or an array.

use super::binary::{Token, Tokenizer};
use crate::message::Workspace;
use crate::value::{Number, Value};
use compact_str::format_compact;

/// The ways to write that a section is a value section.
const DESCRIPTORS: [&[u8]; 3] =
    [b"\0\x53\x77", b"\0\x80\0\0\0\0\0\0\0\x77", b"\0\xa3\x11amqp:amqp-value:*"];
const DESCRIBED: u8 = 0x00;

/// The collection in a value section, without the footer that may follow.
pub(super) fn collection(sections: &[u8]) -> Option<&[u8]> {
    let value = DESCRIPTORS.iter().find_map(|descriptor| sections.strip_prefix(*descriptor))?;
    let mut rest = value;
    let code = constructor(&mut rest).filter(|code| matches!(code, 0x45 | 0xc0..))?;
    payload(code, &mut rest)?;
    Some(&value[..value.len() - rest.len()])
}

/// A collection that is being read.
struct Open {
    items: usize,
    /// An array's elements share one constructor.
    shared: Option<u8>,
    /// The length of the input that follows it.
    after: usize,
}

pub(super) struct Amqp {
    open: Vec<Open>,
    /// An array can have any number of elements that take no room. No more are read than there are bytes.
    tokens_left: usize,
}

impl Amqp {
    pub fn new(bytes: &[u8]) -> Self {
        Self { open: Vec::new(), tokens_left: bytes.len() }
    }

    /// Takes the head of a collection off `input`, which starts at its count and has `after` bytes beyond it.
    fn enter<'m>(&mut self, code: u8, input: &mut &[u8], after: usize) -> Option<Token<'m>> {
        let items = length(code, input)?;
        let shared = if code >= 0xe0 { Some(constructor(input)?) } else { None };
        self.open.push(Open { items, shared, after });
        match code {
            0xc0 | 0xd0 | 0xe0 | 0xf0 => Some(Token::Array(Some(items))),
            0xc1 | 0xd1 if items % 2 == 0 => Some(Token::Map(Some(items / 2))),
            _ => None,
        }
    }
}

impl Tokenizer for Amqp {
    const NAME: &str = "AMQP 1.0";

    fn token<'m>(&mut self, input: &mut &'m [u8], workspace: Workspace<'m>) -> Option<Token<'m>> {
        self.tokens_left = self.tokens_left.checked_sub(1)?;
        let shared = self.open.last_mut().and_then(|open| {
            open.items -= 1;
            open.shared
        });
        let code = shared.or_else(|| constructor(input))?;
        let start = *input;
        let bytes = payload(code, input)?;
        let token = if code >= 0xc0 {
            let after = input.len();
            *input = &start[start.len() - after - bytes.len()..];
            self.enter(code, input, after)?
        } else if code == 0x45 {
            Token::Array(Some(0))
        } else {
            Token::Scalar(scalar(code, bytes, workspace)?)
        };
        while let Some(ended) = self.open.pop_if(|open| open.items == 0) {
            (input.len() == ended.after).then_some(())?;
        }
        Some(token)
    }
}

/// The code of the next value's type. What describes it is skipped.
fn constructor(input: &mut &[u8]) -> Option<u8> {
    const MOST_DESCRIPTORS: usize = 4;
    for _ in 0..=MOST_DESCRIPTORS {
        match *input.split_off_first()? {
            DESCRIBED => payload(*input.split_off_first()?, input)?,
            code => return Some(code),
        };
    }
    None
}

/// Takes the bytes of a value off `input`. The first half of a code gives their number, or how that is written.
fn payload<'m>(code: u8, input: &mut &'m [u8]) -> Option<&'m [u8]> {
    let len = match code >> 4 {
        0x4 => 0,
        width @ 0x5..=0x9 => 1 << (width - 0x5),
        0xa.. => length(code, input)?,
        _ => return None,
    };
    input.split_off(..len)
}

fn length(code: u8, input: &mut &[u8]) -> Option<usize> {
    input.split_off(..if code & 0x10 == 0 { 1 } else { 4 }).map(|bytes| unsigned(bytes) as usize)
}

fn unsigned(bytes: &[u8]) -> u128 {
    bytes.iter().fold(0, |number, byte| number << 8 | u128::from(*byte))
}

fn scalar<'m>(code: u8, bytes: &'m [u8], workspace: Workspace<'m>) -> Option<Value<'m>> {
    let bits = || unsigned(bytes);
    let text = |text: &str| Value::String(workspace.arena.alloc_str(text));
    Some(match code {
        0x41 | 0x42 => Value::Bool(code == 0x41),
        0x56 => Value::Bool(bits() != 0),
        0x43 | 0x44 | 0x50 | 0x52 | 0x53 | 0x60 | 0x70 | 0x80 => {
            Value::Number(Number::integer(bits() as i128))
        }
        // The last is a timestamp.
        0x51 | 0x54 | 0x55 | 0x61 | 0x71 | 0x81 | 0x83 => {
            let unused = 128 - 8 * bytes.len();
            Value::Number(Number::integer((bits() << unused) as i128 >> unused))
        }
        0x72 => Value::float(f32::from_bits(bits() as u32).into()),
        0x82 => Value::float(f64::from_bits(bits() as u64)),
        0x73 => text(char::from_u32(bits() as u32).unwrap_or('\u{fffd}').encode_utf8(&mut [0; 4])),
        0x98 => {
            let hex = format_compact!("{:032x}", bits());
            text(&[&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"))
        }
        0xa0 | 0xa1 | 0xa3 | 0xb0 | 0xb1 | 0xb3 => Value::String(workspace.text(bytes)),
        // Null, and the decimals.
        0x40 | 0x74 | 0x84 | 0x94 => Value::Null,
        _ => return None,
    })
}
