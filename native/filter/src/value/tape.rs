//! A parsed document, as simd-json lays it out: one node for each key and value, in order.

use super::{Array, Number, Object, Value};
use bumpalo::Bump;
use simd_json::{Node, StaticNode};

/// The part of a parsed document that one value takes up.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tape<'a>(&'a [Node<'a>]);

/// Where a value starts on a larger tape.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct NodeId(usize);

/// The number of nodes that the value at `node` takes up.
fn extent(node: &Node<'_>) -> usize {
    match node {
        Node::Array { count, .. } | Node::Object { count, .. } => count + 1,
        _ => 1,
    }
}

impl<'a> Tape<'a> {
    pub(crate) fn new(nodes: &'a [Node<'a>]) -> Self {
        Self(nodes)
    }

    /// The value that starts at the first node.
    #[inline(always)] // Keeps values in registers.
    pub(crate) fn value(self) -> Value<'a> {
        match self.0[0] {
            Node::String(text) => Value::String(text),
            Node::Array { count, .. } => Value::Array(Array::Tape(Self(&self.0[..=count]))),
            Node::Object { count, .. } => Value::Object(Object::Tape(Self(&self.0[..=count]))),
            Node::Static(StaticNode::Null) => Value::Null,
            Node::Static(StaticNode::Bool(b)) => Value::Bool(b),
            Node::Static(StaticNode::I64(n)) => Value::Number(Number::Int(n)),
            Node::Static(StaticNode::U64(n)) => Value::Number(Number::integer(n.into())),
            Node::Static(StaticNode::F64(n)) => Value::Number(Number::Float(n)),
        }
    }

    /// The number of keys and values, at any depth.
    pub(crate) fn nodes(self) -> usize {
        self.0.len()
    }

    /// The memory of the nodes and of their text.
    pub(crate) fn bytes(self) -> usize {
        let text = |node: &Node| if let Node::String(text) = node { text.len() } else { 0 };
        size_of_val(self.0) + self.0.iter().map(text).sum::<usize>()
    }

    /// Whether the two are written alike, which is more than being equal.
    pub(crate) fn is_same(self, other: Tape<'_>) -> bool {
        let same = |(a, b): (&Node, &Node)| match (a, b) {
            (Node::Static(_), Node::Static(_)) => {
                Tape(&[*a]).value().rank(Tape(&[*b]).value()).is_eq()
            }
            _ => a == b,
        };
        self.nodes() == other.nodes() && self.0.iter().zip(other.0).all(same)
    }

    /// It agrees with [`Tape::is_same`].
    pub(crate) fn hash(self) -> u64 {
        self.0.iter().fold(0, |so_far, node| match node {
            Node::Array { count, .. } | Node::Object { count, .. } => super::hash((so_far, count)),
            scalar => super::hash((so_far, Tape(&[*scalar]).value().scalar_hash())),
        })
    }

    pub(crate) fn copy_into(self, arena: &Bump) -> Tape<'_> {
        Tape(arena.alloc_slice_fill_iter(self.0.iter().map(|node| match *node {
            Node::String(text) => Node::String(arena.alloc_str(text)),
            Node::Array { len, count } => Node::Array { len, count },
            Node::Object { len, count } => Node::Object { len, count },
            Node::Static(scalar) => Node::Static(scalar),
        })))
    }

    /// Where `part` starts, if it is a part of this tape.
    pub(super) fn locate(self, part: Tape<'a>) -> Option<NodeId> {
        self.0.element_offset(part.0.first()?).map(NodeId)
    }

    /// The number of elements or members of this array or object.
    pub(super) fn len(self) -> usize {
        match self.0[0] {
            Node::Array { len, .. } | Node::Object { len, .. } => len,
            _ => 0,
        }
    }

    /// The elements of this array, for [`Tape::take_value`].
    pub(super) fn elements(self) -> Self {
        Self(&self.0[1..])
    }

    #[inline(always)] // Keeps values in registers.
    pub(super) fn take_value(&mut self) -> Option<Value<'a>> {
        self.0.split_off(..extent(self.0.first()?)).map(|nodes| Self(nodes).value())
    }

    /// As [`Object::key_at`].
    #[inline(always)] // Keeps values in registers.
    pub(super) fn key_at(self, slot: usize) -> Option<(&'a str, usize)> {
        match self.0.get(slot + 1..)? {
            [Node::String(key), value, ..] => Some((key, slot + 1 + extent(value))),
            _ => None,
        }
    }

    #[inline(always)] // Keeps values in registers.
    pub(super) fn value_at(self, slot: usize) -> Value<'a> {
        Self(&self.0[slot + 2..]).value()
    }
}
