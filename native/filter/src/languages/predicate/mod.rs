//! A JSON filter, compiled: plain data, which can be evaluated, indexed and explained.

pub(crate) mod bucket;
pub(crate) mod cast;
pub(crate) mod digest;
pub(crate) mod eval;
pub(crate) mod interval;
pub(crate) mod keys;
pub(crate) mod lookups;
pub(crate) mod probe;
pub(crate) mod sequences;
pub(crate) mod time;

use crate::interner::Interned;
use crate::languages::pattern::{Regex, Wildcard};
use crate::languages::predicate::bucket::Buckets;
use crate::languages::predicate::cast::Cast;
use crate::message::demand::Extent;
use crate::message::path::Path;
use crate::meter::{Meter, Verdict, any_charged, footprint, price};
use crate::value::{Literal, Value};
use compact_str::CompactString;
use ipnet::IpNet;
use std::cmp::Ordering;
use std::sync::Arc;

/// A clone shares all but its top.
#[derive(Clone, Debug)]
pub(crate) enum Predicate {
    Condition(Condition),
    All(Arc<[Predicate]>),
    Any(Arc<[Predicate]>),
    Not(Arc<Predicate>),
}

/// One test of one field.
#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub path: Interned<Path>,
    pub test: Test,
    pub negated: bool,
    /// Where the literal or the operator stands in the filter's text.
    pub offset: u32,
}

/// Holds when some value that the path reaches passes.
#[derive(Clone, Debug)]
pub(crate) enum Test {
    Equals(Literal),
    In(Arc<Choices>),
    Compare(Order, Literal),
    Exists,
    /// One bit for each `Kind`.
    Type(u8),
    Size(u64),
    /// The divisor and the remainder.
    Mod(Arc<[i128; 2]>),
    Regex(Interned<Regex>),
    Wildcard(Arc<Wildcard>),
    Network(IpNet),
    /// The field as a whole falls into one of these buckets.
    Bucket(Arc<Buckets>),
    /// The predicate holds on something that the cast gives.
    Within(Cast, Arc<Predicate>),
}

impl Test {
    /// Of the literal parts that [`Wildcard::split`] gives.
    pub fn wildcard(parts: &[CompactString]) -> Self {
        match parts {
            [prefix, middle @ .., suffix] => {
                Self::Wildcard(Arc::new(Wildcard::new(prefix, middle, suffix)))
            }
            starless => Self::Equals(Literal::String(starless.concat().into())),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Order {
    pub fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Less => ordering.is_lt(),
            Self::LessOrEqual => ordering.is_le(),
            Self::Greater => ordering.is_gt(),
            Self::GreaterOrEqual => ordering.is_ge(),
        }
    }

    /// The same comparison with its sides swapped.
    pub fn flipped(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
        }
    }

    pub fn is_lower_bound(self) -> bool {
        matches!(self, Self::Greater | Self::GreaterOrEqual)
    }
}

/// The operand of `$in`, arranged so that a long list costs little more than a short one.
#[derive(Clone, Debug)]
pub(crate) struct Choices {
    /// Sorted by `Value::rank`, so null comes first.
    pub scalars: Box<[Literal]>,
    pub containers: Box<[Literal]>,
}

impl Choices {
    pub fn new(literals: impl IntoIterator<Item = Literal>) -> Self {
        let (mut scalars, containers): (Vec<_>, Vec<_>) =
            literals.into_iter().partition(|literal| literal.value().is_scalar());
        scalars.sort_by(|a, b| a.value().rank(b.value()));
        scalars.dedup_by(|a, b| a.value().rank(b.value()).is_eq());
        Self { scalars: scalars.into(), containers: containers.into() }
    }

    pub fn has_null(&self) -> bool {
        matches!(self.scalars.first(), Some(Literal::Null))
    }

    pub fn contains(&self, value: Value<'_>, meter: &Meter) -> Verdict {
        if !value.is_scalar() {
            return any_charged(meter, &self.containers, |choice| {
                value.equals(choice.value(), meter)
            });
        }
        meter.charge(price::choose(self.scalars.len(), value.cost()))?;
        Ok(self.scalars.binary_search_by(|choice| choice.value().rank(value)).is_ok())
    }
}

impl Predicate {
    pub fn always() -> Self {
        Self::All(Arc::default())
    }

    /// A condition that has no text of its own.
    pub fn implied(path: Path, test: Test) -> Self {
        Self::Condition(Condition { path: Interned::new(path), test, negated: false, offset: 0 })
    }

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(
            Self::All,
            parts.into_iter().flat_map(|part| match part {
                Self::All(nested) => nested.to_vec(),
                other => vec![other],
            }),
        )
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::joined(Self::Any, parts.into_iter())
    }

    fn joined(join: fn(Arc<[Self]>) -> Self, parts: impl Iterator<Item = Self>) -> Self {
        match <[Self; 1]>::try_from(parts.collect::<Vec<_>>()) {
            Ok([only]) => only,
            Err(parts) => join(parts.into()),
        }
    }

    /// Visits this and every predicate inside it, those inside casts included.
    pub fn walk(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().for_each(|part| part.walk(visit)),
            Self::Not(inner) | Self::Condition(Condition { test: Test::Within(_, inner), .. }) => {
                inner.walk(visit)
            }
            Self::Condition(_) => {}
        }
    }

    /// Names what it reads of the body, at the top of a filter.
    pub fn each_read(&self, visit: &mut impl FnMut(&[&str], Extent)) {
        match self {
            // Only a string holds JSON, and a body that is one is never cut.
            Self::Condition(Condition { path, test: Test::Within(Cast::Json, _), .. })
                if path.root.is_body() && path.keys.is_empty() =>
            {
                visit(&[], Extent::Shape)
            }
            Self::Condition(condition) => condition.path.each_read(visit),
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().for_each(|part| part.each_read(visit))
            }
            Self::Not(inner) => inner.each_read(visit),
        }
    }

    fn reads_body(&self) -> bool {
        let mut reads = false;
        self.each_read(&mut |_, _| reads = true);
        reads
    }

    /// The same, with the parts first that may decide it without the body.
    pub fn body_last(self) -> Self {
        let each = |parts: &[Self]| parts.iter().cloned().map(Self::body_last).collect::<Vec<_>>();
        match &self {
            Self::All(parts) => {
                let mut parts = each(parts);
                parts.sort_by_cached_key(Self::reads_body);
                Self::All(parts.into())
            }
            Self::Any(parts) => Self::Any(each(parts).into()),
            Self::Not(inner) => Self::clone(inner).body_last().negate(),
            Self::Condition(_) => self,
        }
    }

    /// The number of its parts and of their choices.
    pub fn size(&self) -> usize {
        let mut size = 0;
        self.walk(&mut |predicate| {
            size += match predicate {
                Self::Condition(Condition { test: Test::In(choices), .. }) => {
                    1 + choices.scalars.len() + choices.containers.len()
                }
                Self::Condition(Condition { test: Test::Bucket(test), .. }) => {
                    1 + test.wanted.len()
                }
                _ => 1,
            }
        });
        size
    }

    /// Without its paths and regexes, which are interned.
    pub fn heap_bytes(&self) -> usize {
        use footprint::{list, shared_block, text};
        let mut bytes = 0;
        self.walk(&mut |predicate| {
            bytes += match predicate {
                Self::All(parts) | Self::Any(parts) => shared_block(size_of_val(&**parts)),
                Self::Not(_) => shared_block(size_of::<Self>()),
                Self::Condition(condition) => match &condition.test {
                    Test::Equals(literal) | Test::Compare(_, literal) => literal.heap_bytes(),
                    Test::In(choices) => {
                        shared_block(size_of::<Choices>())
                            + list(&choices.scalars, Literal::heap_bytes)
                            + list(&choices.containers, Literal::heap_bytes)
                    }
                    Test::Wildcard(wildcard) => {
                        shared_block(size_of::<Wildcard>())
                            + text(&wildcard.prefix)
                            + list(&wildcard.middle, text)
                            + text(&wildcard.suffix)
                    }
                    Test::Bucket(test) => {
                        shared_block(size_of_val(&**test))
                            + if test.wanted.spilled() { list(&test.wanted, |_| 0) } else { 0 }
                    }
                    Test::Mod(operands) => shared_block(size_of_val(&**operands)),
                    Test::Within(..) => shared_block(size_of::<Self>()),
                    Test::Exists
                    | Test::Type(_)
                    | Test::Size(_)
                    | Test::Regex(_)
                    | Test::Network(_) => 0,
                },
            }
        });
        bytes
    }

    pub fn negate(self) -> Self {
        Self::Not(Arc::new(self))
    }
}
