//! Evaluates JMESPath over a document in place.

use super::Expr;
use crate::languages::expression::{Computed, Heap};
use crate::meter::price;
use crate::value::{Array, Value};

pub(super) fn is_true(value: Value<'_>) -> bool {
    match value {
        Value::Null | Value::Bool(false) | Value::String("") => false,
        Value::Array(array) => array.len() > 0,
        Value::Object(object) => object.len() > 0,
        _ => true,
    }
}

impl Expr {
    pub(super) fn eval<'a>(&'a self, current: Value<'a>, heap: Heap<'a>) -> Computed<'a> {
        heap.meter().charge(price::NODE)?;
        Ok(match (self, current) {
            (Self::Current, _) => current,
            (Self::Literal(literal), _) => literal.value(),
            (Self::Field(name), Value::Object(object)) => {
                heap.members.get(object, name)?.unwrap_or(Value::Null)
            }
            (Self::Chain(steps), _) => {
                steps.iter().try_fold(current, |value, step| step.eval(value, heap))?
            }
            (Self::Not(inner), _) => Value::Bool(!is_true(inner.eval(current, heap)?)),
            (Self::And(parts) | Self::Or(parts), _) => {
                let mut last = Value::Null;
                for part in parts {
                    last = part.eval(current, heap)?;
                    if is_true(last) == matches!(self, Self::Or(_)) {
                        break;
                    }
                }
                last
            }
            (Self::Equals(sides), _) => Value::Bool(
                sides[0]
                    .eval(current, heap)?
                    .equals(sides[1].eval(current, heap)?, heap.meter())?,
            ),
            (Self::Compare(order, sides), _) => {
                let (left, right) = (sides[0].eval(current, heap)?, sides[1].eval(current, heap)?);
                heap.meter().charge(left.cost().min(right.cost()))?;
                left.order(right)
                    .map_or(Value::Null, |ordering| Value::Bool(order.accepts(ordering)))
            }
            (Self::When(parts), _) if is_true(parts[0].eval(current, heap)?) => {
                parts[1].eval(current, heap)?
            }
            (Self::Call(function, arguments), _) => function.call(arguments, current, heap)?,
            _ => self.build(current, heap)?,
        })
    }

    /// The expressions that take arrays apart or make new collections.
    #[inline(never)]
    fn build<'a>(&'a self, current: Value<'a>, heap: Heap<'a>) -> Computed<'a> {
        match (self, current) {
            (_, Value::Null) => Ok(Value::Null),
            (&Self::Index(index), Value::Array(array)) => {
                let position = i64::from(index) + if index < 0 { array.len() as i64 } else { 0 };
                let position = usize::try_from(position).unwrap_or(usize::MAX);
                Ok(array.get(position, heap.meter())?.unwrap_or(Value::Null))
            }
            (&Self::Slice { start, stop, step }, Value::Array(array)) => {
                slice(array, start, stop, step, heap)
            }
            (Self::Flatten, Value::Array(array)) => {
                heap.meter().charge(price::ELEMENT * array.len() as u64)?;
                heap.array(array.iter().flat_map(|element| {
                    let opened = element.as_array().map(Array::iter);
                    let itself = opened.is_none().then_some(element);
                    opened.into_iter().flatten().chain(itself).map(Ok)
                }))
            }
            (Self::Values, Value::Object(object)) => {
                heap.array(object.distinct(heap.meter())?.into_iter().map(|(_, value)| Ok(value)))
            }
            (Self::Project(each), Value::Array(array)) => {
                let results = array.iter().map(|element| each.eval(element, heap));
                heap.array(results.filter(|result| !matches!(result, Ok(Value::Null))))
            }
            (Self::List(elements), _) => {
                heap.array(elements.iter().map(|element| element.eval(current, heap)))
            }
            (Self::Hash(members), _) => heap.object(
                members.iter().map(|(key, value)| Ok((key.as_str(), value.eval(current, heap)?))),
            ),
            _ => Ok(Value::Null),
        }
    }
}

fn slice<'a>(
    array: Array<'a>,
    start: Option<i32>,
    stop: Option<i32>,
    step: i32,
    heap: Heap<'a>,
) -> Computed<'a> {
    let len = array.len() as i64;
    let (first, last) = if step > 0 { (0, len) } else { (len - 1, -1) };
    let position = |given: Option<i32>, otherwise| match given.map(i64::from) {
        Some(n) => (n + if n < 0 { len } else { 0 }).clamp(first.min(last), first.max(last)),
        None => otherwise,
    };
    let (start, stop) = (position(start, first), position(stop, last));
    let (low, high) = if step > 0 { (start, stop) } else { (stop + 1, start + 1) };
    heap.meter().charge(price::ELEMENT * high.max(0) as u64)?;
    let mut span = heap.collect(array.iter().take(high as usize).skip(low as usize).map(Ok))?;
    if step < 0 {
        span.reverse();
    }
    heap.array(span.into_iter().step_by(step.unsigned_abs() as usize).map(Ok))
}
