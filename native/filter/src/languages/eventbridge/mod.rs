//! EventBridge's patterns, with the meaning that Event Ruler gives them.
//!
//! A pattern is a predicate over flat paths, which is indexed and explained as any other. That leaves out one
//! rule: the members of a nested pattern have to hold in one and the same object. It can matter only where the
//! body has several objects, and only there is it checked.

mod compile;
mod list;

use crate::interner::Interned;
use crate::languages::predicate::eval::{Reader, Subject};
use crate::languages::predicate::{Condition, Predicate};
use crate::message::flat;
use crate::message::path::{Field, Path};
use crate::meter::{Stop, Verdict, all, any, any_charged, footprint, price};
use crate::value::{Lookup, Object, Value};

pub(crate) use list::TESTS;

#[derive(Debug)]
pub(crate) struct Pattern {
    /// Holds if the pattern does, where each of its lists may be met in another object.
    pub predicate: Predicate,
    /// The paths of the nested patterns that ask more than one thing of an object.
    pub joints: Box<[Interned<Path>]>,
    /// The conditions of `exists: false`, which are about the whole body.
    absences: Box<[Predicate]>,
    node: Node,
}

/// A pattern as it applies to one object. Of each path in it, only the last key is followed.
#[derive(Debug)]
enum Node {
    All(Box<[Node]>),
    Any(Box<[Node]>),
    Nested(Interned<Path>, Box<Node>),
    Leaves(Predicate),
    /// A position among the absences.
    Absence(usize),
}

impl Pattern {
    pub fn holds(&self, reader: &mut Reader) -> Verdict {
        let meter = reader.content.meter();
        Ok(self.predicate.holds(reader, meter)? && self.holds_jointly(reader)?)
    }

    /// The rule that the predicate leaves out.
    pub fn holds_jointly(&self, reader: &mut Reader) -> Verdict {
        if !any(&self.joints, |joint| Ok(reader.content.field(joint)?.0.values().len() > 1))? {
            return Ok(true);
        }
        let meter = reader.content.meter();
        let absences = self.absences.iter().map(|absence| absence.holds(reader, meter));
        let absences: Vec<_> = absences.collect::<Result<_, _>>()?;
        let object = reader.content.body()?;
        self.node.holds(At { object, lookup: reader.content.lookup(), absences: &absences })
    }

    /// Visits the paths that it has besides those of its predicate.
    pub fn each_nested_path(&self, visit: &mut impl FnMut(&Interned<Path>)) {
        self.node.walk(&mut |node| {
            if let Node::Nested(path, _) = node {
                visit(path);
            }
        });
    }

    /// The nodes share their predicates with the whole.
    pub fn bytes(&self) -> usize {
        let mut bytes = footprint::shared_block(size_of::<Self>())
            + self.predicate.heap_bytes()
            + footprint::list(&self.joints, |_| 0)
            + footprint::list(&self.absences, |_| 0);
        self.node.walk(&mut |node| {
            bytes += match node {
                Node::All(parts) | Node::Any(parts) => footprint::list(parts, |_| 0),
                Node::Nested(..) => footprint::block(size_of::<Node>()),
                Node::Leaves(_) | Node::Absence(_) => 0,
            }
        });
        bytes
    }
}

/// One object of a body as a subject.
#[derive(Clone, Copy)]
struct At<'a> {
    object: Value<'a>,
    lookup: &'a Lookup<'a>,
    absences: &'a [bool],
}

impl<'a> At<'a> {
    fn member(self, path: &Path) -> Result<Field<'a>, Stop> {
        let mut field = Field::Missing;
        flat::reach_into(&path.keys[path.keys.len() - 1..], &self.object, self.lookup, &mut field)?;
        Ok(field)
    }
}

impl Subject for At<'_> {
    fn condition(&mut self, condition: &Condition) -> Verdict {
        condition.holds(&self.member(&condition.path)?, self.lookup)
    }
}

impl Node {
    fn holds(&self, mut at: At<'_>) -> Verdict {
        let meter = at.lookup.meter;
        meter.charge(price::NODE)?;
        match self {
            Self::All(parts) => all(parts, |part| part.holds(at)),
            Self::Any(parts) => any(parts, |part| part.holds(at)),
            Self::Leaves(predicate) => predicate.holds(&mut at, meter),
            Self::Absence(position) => Ok(at.absences[*position]),
            Self::Nested(path, inner) => {
                let field = at.member(path)?;
                // Any other value has no members, and so stands for the empty object.
                let objects = match field.values() {
                    [] => &[Value::Object(Object::Built(&[]))],
                    values => values,
                };
                any_charged(meter, objects, |object| inner.holds(At { object: *object, ..at }))
            }
        }
    }

    fn walk(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().for_each(|part| part.walk(visit)),
            Self::Nested(_, inner) => inner.walk(visit),
            Self::Leaves(_) | Self::Absence(_) => {}
        }
    }
}
