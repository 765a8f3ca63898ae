//! CBOR tokens.

use super::binary::{Token, Tokenizer};
use crate::message::Workspace;
use crate::value::{Number, Value};
use ciborium_ll::{Decoder, Header, simple};

pub(super) struct Cbor;

impl Tokenizer for Cbor {
    const NAME: &str = "CBOR";

    #[inline] // Keeps tokens in registers.
    fn token<'m>(&mut self, input: &mut &'m [u8], workspace: Workspace<'m>) -> Option<Token<'m>> {
        loop {
            return Some(Token::Scalar(match header(input)? {
                Header::Tag(_) => continue,
                Header::Array(len) => return Some(Token::Array(len)),
                Header::Map(len) => return Some(Token::Map(len)),
                Header::Break => return Some(Token::End),
                Header::Positive(n) => Value::Number(Number::integer(n.into())),
                Header::Negative(n) => Value::Number(Number::integer(-1 - i128::from(n))),
                Header::Float(n) => Value::float(n),
                Header::Simple(simple::FALSE) => Value::Bool(false),
                Header::Simple(simple::TRUE) => Value::Bool(true),
                Header::Simple(_) => Value::Null,
                Header::Bytes(Some(len)) | Header::Text(Some(len)) => {
                    Value::String(workspace.text(input.split_off(..len)?))
                }
                Header::Bytes(None) | Header::Text(None) => {
                    Value::String(workspace.text(workspace.keep(&chunks(input)?)))
                }
            }));
        }
    }
}

#[inline] // Likewise.
fn header(input: &mut &[u8]) -> Option<Header> {
    Decoder::from(input).pull().ok()
}

/// The parts of a string of indefinite length, joined.
fn chunks(input: &mut &[u8]) -> Option<Vec<u8>> {
    let mut joined = Vec::new();
    loop {
        match header(input)? {
            Header::Bytes(Some(len)) | Header::Text(Some(len)) => {
                joined.extend(input.split_off(..len)?)
            }
            Header::Break => return Some(joined),
            _ => return None,
        }
    }
}
