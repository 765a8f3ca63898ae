//! Evaluates JMESPath over a document in place.

use super::Expr;
use crate::languages::expression::{Computed, Evaluation};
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
    pub(super) fn eval<'a>(
        &'a self,
        current: Value<'a>,
        evaluation: Evaluation<'a, '_>,
    ) -> Computed<'a> {
        evaluation.meter().charge(price::NODE)?;
        Ok(match (self, current) {
            (Self::Current, _) => current,
            (Self::Literal(literal), _) => literal.value(),
            (Self::Field(name), Value::Object(object)) => {
                evaluation.lookup.get(object, name)?.unwrap_or(Value::Null)
            }
            (Self::Chain(steps), _) => {
                steps.iter().try_fold(current, |value, step| step.eval(value, evaluation))?
            }
            (Self::Not(inner), _) => Value::Bool(!is_true(inner.eval(current, evaluation)?)),
            (Self::And(parts) | Self::Or(parts), _) => {
                let mut last = Value::Null;
                for part in parts {
                    last = part.eval(current, evaluation)?;
                    if is_true(last) == matches!(self, Self::Or(_)) {
                        break;
                    }
                }
                last
            }
            (Self::Equals(sides), _) => Value::Bool(
                sides[0]
                    .eval(current, evaluation)?
                    .equals(sides[1].eval(current, evaluation)?, evaluation.meter())?,
            ),
            (Self::Compare(order, sides), _) => {
                let (left, right) =
                    (sides[0].eval(current, evaluation)?, sides[1].eval(current, evaluation)?);
                evaluation.meter().charge(left.cost().min(right.cost()))?;
                left.order(right)
                    .map_or(Value::Null, |ordering| Value::Bool(order.accepts(ordering)))
            }
            (Self::When(parts), _) if is_true(parts[0].eval(current, evaluation)?) => {
                parts[1].eval(current, evaluation)?
            }
            (Self::Call(function, arguments), _) => {
                function.call(arguments, current, evaluation)?
            }
            _ => self.build(current, evaluation)?,
        })
    }

    /// The expressions that take arrays apart or make new collections.
    #[inline(never)] // Keeps its frame out of a recursion.
    fn build<'a>(&'a self, current: Value<'a>, evaluation: Evaluation<'a, '_>) -> Computed<'a> {
        match (self, current) {
            (_, Value::Null) => Ok(Value::Null),
            (&Self::Index(index), Value::Array(array)) => {
                let position = i64::from(index) + if index < 0 { array.len() as i64 } else { 0 };
                let position = usize::try_from(position).unwrap_or(usize::MAX);
                Ok(array.get(position, evaluation.meter())?.unwrap_or(Value::Null))
            }
            (&Self::Slice { start, stop, step }, Value::Array(array)) => {
                slice(array, start, stop, step, evaluation)
            }
            (Self::Flatten, Value::Array(array)) => {
                evaluation.meter().charge(price::ELEMENT * array.len() as u64)?;
                evaluation.array(array.iter().flat_map(|element| {
                    let opened = element.as_array().map(Array::iter);
                    let itself = opened.is_none().then_some(element);
                    opened.into_iter().flatten().chain(itself).map(Ok)
                }))
            }
            (Self::Values, Value::Object(object)) => evaluation.array(
                object.distinct(evaluation.meter())?.into_iter().map(|(_, value)| Ok(value)),
            ),
            (Self::Project(each), Value::Array(array)) => {
                let results = array.iter().map(|element| each.eval(element, evaluation));
                evaluation.array(results.filter(|result| !matches!(result, Ok(Value::Null))))
            }
            (Self::List(elements), _) => {
                evaluation.array(elements.iter().map(|element| element.eval(current, evaluation)))
            }
            (Self::Hash(members), _) => evaluation.object(
                members
                    .iter()
                    .map(|(key, value)| Ok((key.as_str(), value.eval(current, evaluation)?))),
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
    evaluation: Evaluation<'a, '_>,
) -> Computed<'a> {
    let len = array.len() as i64;
    let (first, last) = if step > 0 { (0, len) } else { (len - 1, -1) };
    let position = |given: Option<i32>, otherwise| match given.map(i64::from) {
        Some(n) => (n + if n < 0 { len } else { 0 }).clamp(first.min(last), first.max(last)),
        None => otherwise,
    };
    let (start, stop) = (position(start, first), position(stop, last));
    let (low, high) = if step > 0 { (start, stop) } else { (stop + 1, start + 1) };
    evaluation.meter().charge(price::ELEMENT * high.max(0) as u64)?;
    let mut span =
        evaluation.collect(array.iter().take(high as usize).skip(low as usize).map(Ok))?;
    if step < 0 {
        span.reverse();
    }
    evaluation.array(span.into_iter().step_by(step.unsigned_abs() as usize).map(Ok))
}
