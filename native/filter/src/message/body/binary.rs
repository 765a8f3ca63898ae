//! What MessagePack and CBOR share: a stream of tokens is written to the tape that JSON would give.

use super::Flaw;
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

pub(super) trait Format {
    const NAME: &str;

    /// Takes one token off the front of `input`, unless it is malformed.
    fn token<'m>(input: &mut &'m [u8], workspace: Workspace<'m>) -> Option<Token<'m>>;
}

pub(super) fn read<'m, F: Format>(
    bytes: &'m [u8],
    workspace: Workspace<'m>,
    tape: &mut Tape<'m>,
) -> Result<(), Flaw<'m>> {
    workspace.charge(price::parse_binary(bytes.len()))?;
    super::reserve(workspace.meter, bytes.len(), MEMORY_PER_BYTE)?;
    tape.0.clear();
    // Growing would copy the tape, and pages that stay untouched cost nothing.
    tape.0.reserve(bytes.len());
    let mut writer = Writer { input: bytes, workspace, nodes: &mut tape.0 };
    match writer.value::<F>(limits::VALUE_DEPTH) {
        Ok(()) if writer.input.is_empty() => Ok(()),
        Err(Break::TooDeep) => Err(Flaw::TooDeep(limits::VALUE_DEPTH)),
        _ => Err(Flaw::Binary(F::NAME, bytes.len() - writer.input.len())),
    }
}

#[derive(PartialEq)]
enum Break {
    Malformed,
    TooDeep,
    /// An `End` stood where a value could.
    End,
}

struct Writer<'w, 'm> {
    input: &'m [u8],
    workspace: Workspace<'m>,
    nodes: &'w mut Vec<Node<'m>>,
}

impl<'m> Writer<'_, 'm> {
    #[inline]
    fn value<F: Format>(&mut self, levels: usize) -> Result<(), Break> {
        match F::token(&mut self.input, self.workspace).ok_or(Break::Malformed)? {
            Token::Scalar(scalar) => {
                self.nodes.push(node(scalar));
                Ok(())
            }
            Token::Array(items) => self.container::<F>(items, false, levels),
            Token::Map(items) => self.container::<F>(items, true, levels),
            Token::End => Err(Break::End),
        }
    }

    #[inline(never)]
    fn container<F: Format>(
        &mut self,
        items: Option<usize>,
        keyed: bool,
        levels: usize,
    ) -> Result<(), Break> {
        let levels = levels.checked_sub(1).ok_or(Break::TooDeep)?;
        let malformed = |broken| if broken == Break::End { Break::Malformed } else { broken };
        let start = self.nodes.len();
        self.nodes.push(node(Value::Null));
        let mut len = 0;
        for _ in 0..items.unwrap_or(usize::MAX) {
            let item = self.nodes.len();
            match self.value::<F>(levels) {
                Err(Break::End) if items.is_none() => break,
                other => other.map_err(malformed)?,
            }
            if keyed {
                self.value::<F>(levels).map_err(malformed)?;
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

#[inline]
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
