//! MessagePack tokens.

use super::binary::{Token, Tokenizer};
use crate::message::Workspace;
use crate::value::{Number, Value};
use rmp::{Marker, decode};

pub(super) struct MessagePack;

impl Tokenizer for MessagePack {
    const NAME: &str = "MessagePack";

    #[inline] // Keeps tokens in registers.
    fn token<'m>(&mut self, input: &mut &'m [u8], workspace: Workspace<'m>) -> Option<Token<'m>> {
        use Marker::*;
        let text = |len: u32, input: &mut &'m [u8]| {
            input.split_off(..len as usize).map(|bytes| Value::String(workspace.text(bytes)))
        };
        Some(Token::Scalar(match Marker::from_u8(*input.first()?) {
            FixArray(_) | Array16 | Array32 => {
                return Some(Token::Array(Some(decode::read_array_len(input).ok()? as usize)));
            }
            FixMap(_) | Map16 | Map32 => {
                return Some(Token::Map(Some(decode::read_map_len(input).ok()? as usize)));
            }
            Null => decode::read_nil(input).map(|()| Value::Null).ok()?,
            True | False => Value::Bool(decode::read_bool(input).ok()?),
            FixPos(_) | FixNeg(_) | U8 | U16 | U32 | U64 | I8 | I16 | I32 | I64 => {
                Value::Number(Number::integer(decode::read_int(input).ok()?))
            }
            F32 => Value::float(decode::read_f32(input).ok()?.into()),
            F64 => Value::float(decode::read_f64(input).ok()?),
            FixStr(_) | Str8 | Str16 | Str32 => text(decode::read_str_len(input).ok()?, input)?,
            Bin8 | Bin16 | Bin32 => text(decode::read_bin_len(input).ok()?, input)?,
            FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32 => {
                let len = decode::read_ext_meta(input).ok()?.size;
                input.split_off(..len as usize).map(|_| Value::Null)?
            }
            Reserved => return None,
        }))
    }
}
