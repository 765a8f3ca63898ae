//! What JMESPath and CEL share: their limits, their errors, and memory for computed values.

use crate::languages::pattern::Wildcard;
use crate::languages::predicate::{Choices, Order, Predicate, Test};
use crate::languages::refusal::Refusal;
use crate::languages::stack;
use crate::limits;
use crate::message::content::Content;
use crate::message::path::{Path, Root};
use crate::meter::{Meter, Stop, price};
use crate::value::{Array, Literal, Lookup, Object, Value};
use bumpalo::Bump;
use compact_str::CompactString;
use std::fmt;
use std::sync::Arc;

/// Why an expression has no value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ExpressionError {
    Stopped(Stop),
    Error(&'static str),
    /// A header or key that the expression reads is not there.
    Absent(CompactString),
}

impl From<Stop> for ExpressionError {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

impl fmt::Display for ExpressionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stopped(stop) => stop.fmt(f),
            Self::Error(cause) => f.write_str(cause),
            Self::Absent(name) => write!(f, "there is no header or key {name:?}"),
        }
    }
}

pub(crate) type Computed<'a> = Result<Value<'a>, ExpressionError>;

/// An expression or a part of one, in either language.
pub(crate) trait Term {
    fn structure(&self) -> Structure<'_>;

    /// Gives `read` its value. JMESPath is applied to `root`.
    fn with_value(
        &self,
        root: Root,
        content: &mut Content<'_>,
        read: &mut dyn FnMut(Value<'_>),
    ) -> Result<(), ExpressionError>;

    fn holds(&self, root: Root, content: &mut Content<'_>) -> Result<bool, ExpressionError>;
}

pub(crate) enum Structure<'t> {
    /// `&&` or `||`, and the operands.
    Run(&'static str, Vec<&'t dyn Term>),
    Not(&'t dyn Term),
    /// A comparison or a call, with the operands that are not literals.
    Test(Vec<&'t dyn Term>),
}

pub(crate) fn terms<'t, T: Term + 't>(parts: impl IntoIterator<Item = &'t T>) -> Vec<&'t dyn Term> {
    parts.into_iter().map(|part| part as &dyn Term).collect()
}

/// Checks the size of `text`, and runs `compile` where a deep one cannot overflow the stack.
pub(crate) fn compile<T: Send>(
    text: &str,
    compile: impl FnOnce() -> Result<T, Refusal> + Send,
) -> Result<T, Refusal> {
    if text.len() > limits::EXPRESSION_BYTES {
        let cause =
            format!("{} bytes is over the limit of {}", text.len(), limits::EXPRESSION_BYTES);
        return Err(Refusal::new(cause, "split it over several bindings"));
    }
    stack::on_large_stack(compile)
}

/// Refuses an expression that lies inside `depth` others, if those are too many.
pub(crate) fn check_depth(depth: usize) -> Result<(), Refusal> {
    if depth <= limits::EXPRESSION_DEPTH {
        return Ok(());
    }
    let cause = format!("nested deeper than {} levels", limits::EXPRESSION_DEPTH);
    Err(Refusal::new(cause, "flatten the expression"))
}

/// How an expression relates a field to a literal.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Relation {
    Equals,
    Order(Order),
    In,
    StartsWith,
    EndsWith,
}

impl Relation {
    /// A JSON filter that holds whenever this does, for the index. It may hold more often:
    /// JSON filters look into arrays, and take a missing field for null.
    pub fn implies(self, path: Option<Path>, literal: &Literal) -> Predicate {
        let wildcard =
            |prefix, suffix| Test::Wildcard(Arc::new(Wildcard::new(prefix, &[], suffix)));
        let test = match (self, literal) {
            (Self::Equals, _) => Test::Equals(literal.clone()),
            (Self::Order(order), Literal::Number(_) | Literal::String(_)) => {
                Test::Compare(order, literal.clone())
            }
            (Self::In, Literal::Array(choices)) => {
                Test::In(Arc::new(Choices::new(choices.iter().cloned())))
            }
            (Self::StartsWith, Literal::String(prefix)) => wildcard(prefix, ""),
            (Self::EndsWith, Literal::String(suffix)) => wildcard("", suffix),
            _ => return Predicate::always(),
        };
        match path {
            Some(path) if path.keys.len() <= limits::PATH_KEYS => Predicate::implied(path, test),
            _ => Predicate::always(),
        }
    }
}

/// Holds what one evaluation computes, and charges it to the binding.
#[derive(Clone, Copy)]
pub(crate) struct Evaluation<'a, 'l> {
    pub arena: &'a Bump,
    pub lookup: &'l Lookup<'l>,
}

impl<'a, 'l> Evaluation<'a, 'l> {
    pub fn meter(self) -> &'l Meter<'l> {
        self.lookup.meter
    }

    pub fn string(self, parts: &[&str]) -> Computed<'a> {
        let len = parts.iter().map(|part| part.len()).sum();
        self.meter().charge_building(len)?;
        let mut text = bumpalo::collections::String::with_capacity_in(len, self.arena);
        parts.iter().for_each(|part| text.push_str(part));
        Ok(Value::String(text.into_bump_str()))
    }

    /// The number of characters, elements or members.
    pub fn size(self, value: Value<'_>) -> Result<Option<Value<'a>>, Stop> {
        Ok(Some(Value::count(match value {
            Value::String(text) => self
                .meter()
                .charge(price::count_characters(text.len()))
                .map(|()| text.chars().count())?,
            Value::Array(array) => array.len(),
            Value::Object(object) => object.sorted(self.meter())?.len(),
            _ => return Ok(None),
        })))
    }

    /// Collects what `items` yield, charging as it goes.
    pub fn collect<T>(
        self,
        items: impl Iterator<Item = Result<T, ExpressionError>>,
    ) -> Result<Vec<T>, ExpressionError> {
        self.meter().charge(price::COLLECTION)?;
        items
            .map(|item| {
                self.meter()
                    .charge_building(size_of::<T>())
                    .map_err(ExpressionError::from)
                    .and(item)
            })
            .collect()
    }

    pub fn array(self, elements: impl Iterator<Item = Computed<'a>>) -> Computed<'a> {
        Ok(Value::Array(Array::Built(self.arena.alloc_slice_copy(&self.collect(elements)?))))
    }

    pub fn object(
        self,
        members: impl Iterator<Item = Result<(&'a str, Value<'a>), ExpressionError>>,
    ) -> Computed<'a> {
        Ok(Value::Object(Object::Built(self.arena.alloc_slice_copy(&self.collect(members)?))))
    }
}
