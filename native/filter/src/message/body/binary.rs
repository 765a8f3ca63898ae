//! What the binary formats share: a stream of tokens is written to the tape that JSON would give.

use super::BodyError;
use crate::limits;
use crate::message::Workspace;
use crate::meter::price;
use crate::value::{Number, Value};
use simd_json::{Node, StaticNode, Tape};

/// One byte can be a whole node.
const MEMORY_PER_BYTE: usize = size_of::<Node>() + 1;

pub(super) enum Token<'m> {
    Scalar(Value<'m>),
    /// Opens an array of this many elements, or one that lasts until `End`.
    Array(Option<usize>),
    /// Likewise for a map and its members.
    Map(Option<usize>),
    End,
}

pub(super) trait Tokenizer {
    const NAME: &str;

    /// Takes one token off the front of `input`, unless it is malformed.
    fn token<'m>(&mut self, input: &mut &'m [u8], workspace: Workspace<'m>) -> Option<Token<'m>>;
}

pub(super) fn read<'m, F: Tokenizer>(
    tokenizer: F,
    bytes: &'m [u8],
    workspace: Workspace<'m>,
    tape: &mut Tape<'m>,
) -> Result<(), BodyError<'m>> {
    workspace.meter.memory.hold(bytes.len() * MEMORY_PER_BYTE)?;
    workspace.charge(price::parse_binary(bytes.len()))?;
    tape.0.clear();
    // Growing would copy the tape, and pages that stay untouched cost nothing.
    tape.0.reserve(bytes.len());
    let mut writer =
        Writer { tokenizer, len: bytes.len(), input: bytes, workspace, nodes: &mut tape.0 };
    let first = writer.token()?;
    writer.value(first, limits::VALUE_DEPTH)?;
    if writer.input.is_empty() { Ok(()) } else { Err(writer.malformed()) }
}

struct Writer<'w, 'm, F> {
    tokenizer: F,
    /// Of the whole body, of which `input` is the rest.
    len: usize,
    input: &'m [u8],
    workspace: Workspace<'m>,
    nodes: &'w mut Vec<Node<'m>>,
}

impl<'m, F: Tokenizer> Writer<'_, 'm, F> {
    fn malformed(&self) -> BodyError<'m> {
        BodyError::Binary(F::NAME, self.len - self.input.len())
    }

    #[inline(always)] // Keeps tokens in registers, which halves the time.
    fn token(&mut self) -> Result<Token<'m>, BodyError<'m>> {
        self.tokenizer.token(&mut self.input, self.workspace).ok_or_else(|| self.malformed())
    }

    /// Writes the value that starts with `first`.
    #[inline(always)] // Likewise.
    fn value(&mut self, first: Token<'m>, levels: usize) -> Result<(), BodyError<'m>> {
        match first {
            Token::Scalar(scalar) => {
                self.nodes.push(node(scalar));
                Ok(())
            }
            Token::Array(items) => self.container(items, false, levels),
            Token::Map(items) => self.container(items, true, levels),
            Token::End => Err(self.malformed()),
        }
    }

    #[inline(never)] // Keeps its frame out of a recursion.
    fn container(
        &mut self,
        items: Option<usize>,
        keyed: bool,
        levels: usize,
    ) -> Result<(), BodyError<'m>> {
        let levels = levels.checked_sub(1).ok_or(BodyError::TooDeep(limits::VALUE_DEPTH))?;
        let start = self.nodes.len();
        self.nodes.push(node(Value::Null));
        let mut len = 0;
        for _ in 0..items.unwrap_or(usize::MAX) {
            let item = self.nodes.len();
            match self.token()? {
                Token::End if items.is_none() => break,
                first => self.value(first, levels)?,
            }
            if keyed {
                let first = self.token()?;
                self.value(first, levels)?;
                let Some(key) = self.key(item) else {
                    self.nodes.truncate(item);
                    continue;
                };
                self.nodes[item] = Node::String(key);
            }
            len += 1;
        }
        let count = self.nodes.len() - start - 1;
        self.nodes[start] =
            if keyed { Node::Object { len, count } } else { Node::Array { len, count } };
        Ok(())
    }

    fn key(&self, at: usize) -> Option<&'m str> {
        let digits =
            |n: i128| &*self.workspace.arena.alloc_str(&compact_str::format_compact!("{n}"));
        match self.nodes[at] {
            Node::String(key) => Some(key),
            Node::Static(StaticNode::I64(n)) => Some(digits(n.into())),
            Node::Static(StaticNode::U64(n)) => Some(digits(n.into())),
            _ => None,
        }
    }
}

#[inline] // Keeps tokens in registers.
fn node(scalar: Value<'_>) -> Node<'_> {
    Node::Static(match scalar {
        Value::String(text) => return Node::String(text),
        Value::Bool(b) => StaticNode::Bool(b),
        Value::Number(Number::Int(n)) => StaticNode::I64(n),
        Value::Number(Number::Uint(n)) => StaticNode::U64(n),
        Value::Number(Number::Float(n)) => StaticNode::F64(n),
        _ => StaticNode::Null,
    })
}
