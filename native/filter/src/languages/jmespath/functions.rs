//! JMESPath's built-in functions.

use super::Expr;
use crate::languages::expression::{Computed, Evaluation, ExpressionError};
use crate::languages::pattern;
use crate::languages::refusal::{Refusal, excerpt, suggest};
use crate::meter::{any_charged, price};
use crate::value::{Array, Kind, Number, Repeats, Value};
use smallvec::SmallVec;
use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Function {
    Abs,
    Avg,
    Ceil,
    Contains,
    EndsWith,
    Floor,
    Join,
    Keys,
    Length,
    Map,
    Max,
    MaxBy,
    Merge,
    Min,
    MinBy,
    NotNull,
    Reverse,
    Sort,
    SortBy,
    StartsWith,
    Sum,
    ToArray,
    ToNumber,
    ToString,
    Type,
    Values,
}

use Function::*;

/// The number of arguments; `None` is one or more.
const FUNCTIONS: [(&str, Function, Option<usize>); 26] = [
    ("abs", Abs, Some(1)),
    ("avg", Avg, Some(1)),
    ("ceil", Ceil, Some(1)),
    ("contains", Contains, Some(2)),
    ("ends_with", EndsWith, Some(2)),
    ("floor", Floor, Some(1)),
    ("join", Join, Some(2)),
    ("keys", Keys, Some(1)),
    ("length", Length, Some(1)),
    ("map", Map, Some(2)),
    ("max", Max, Some(1)),
    ("max_by", MaxBy, Some(2)),
    ("merge", Merge, None),
    ("min", Min, Some(1)),
    ("min_by", MinBy, Some(2)),
    ("not_null", NotNull, None),
    ("reverse", Reverse, Some(1)),
    ("sort", Sort, Some(1)),
    ("sort_by", SortBy, Some(2)),
    ("starts_with", StartsWith, Some(2)),
    ("sum", Sum, Some(1)),
    ("to_array", ToArray, Some(1)),
    ("to_number", ToNumber, Some(1)),
    ("to_string", ToString, Some(1)),
    ("type", Type, Some(1)),
    ("values", Values, Some(1)),
];

const WRONG_TYPE: ExpressionError =
    ExpressionError::Error("a function got an argument of the wrong type");

impl Function {
    pub fn find(name: &str, arguments: usize) -> Result<Self, Refusal> {
        match FUNCTIONS.iter().find(|known| known.0 == name) {
            Some(&(_, function, wanted)) if arguments == wanted.unwrap_or(arguments.max(1)) => {
                Ok(function)
            }
            Some((_, _, wanted)) => {
                let wanted = wanted.map_or("1 or more".into(), |n| n.to_string());
                Err(Refusal::new(
                    format!("wrong number of arguments to {name}"),
                    format!("it takes {wanted}"),
                ))
            }
            None => {
                let hint = suggest(
                    name,
                    FUNCTIONS.map(|known| known.0),
                    "use one of JMESPath's built-in functions",
                );
                Err(Refusal::new(format!("unknown function {}", excerpt(name)), hint))
            }
        }
    }

    /// Which argument is an `&expression`.
    pub fn expression_position(self) -> Option<usize> {
        match self {
            Map => Some(0),
            MaxBy | MinBy | SortBy => Some(1),
            _ => None,
        }
    }

    #[inline(never)] // Keeps its frame out of a recursion.
    pub fn call<'a>(
        self,
        arguments: &'a [Expr],
        current: Value<'a>,
        evaluation: Evaluation<'a, '_>,
    ) -> Computed<'a> {
        let array =
            |argument: &'a Expr| argument.eval(current, evaluation)?.as_array().ok_or(WRONG_TYPE);
        match (self, arguments) {
            (Map, [each, list]) => {
                evaluation.array(array(list)?.iter().map(|element| each.eval(element, evaluation)))
            }
            (Max | Min | Sort, [list]) => self.rank(array(list)?, &Expr::Current, evaluation),
            (MaxBy | MinBy | SortBy, [list, key]) => self.rank(array(list)?, key, evaluation),
            _ => {
                let values = arguments.iter().map(|argument| argument.eval(current, evaluation));
                self.apply(&values.collect::<Result<SmallVec<_, 2>, _>>()?, evaluation)
            }
        }
    }

    #[inline(never)] // Keeps its frame out of a recursion.
    fn apply<'a>(self, arguments: &[Value<'a>], evaluation: Evaluation<'a, '_>) -> Computed<'a> {
        use Value::{Array as List, Bool, Null, Number as Num, Object, String as Text};
        let meter = evaluation.meter();
        let scan = |text: &str| meter.charge(price::substring(text.len()));
        let whole = |n: Number, round: fn(f64) -> f64| match n {
            Number::Float(float) => {
                Num(Number::Float(round(float)).exact_integer().map_or(n, Number::integer))
            }
            integer => Num(integer),
        };
        Ok(match (self, arguments) {
            (Abs, &[Num(Number::Float(n))]) => Value::float(n.abs()),
            (Abs, &[Num(n)]) => Num(n.truncated().map_or(n, |n| Number::integer(n.abs()))),
            (Ceil, &[Num(n)]) => whole(n, f64::ceil),
            (Floor, &[Num(n)]) => whole(n, f64::floor),
            (Sum, &[List(list)]) => sum(list, evaluation)?,
            (Avg, &[List(list)]) => {
                let total = sum(list, evaluation)?.as_number().filter(|_| list.len() > 0);
                total.map_or(Null, |total| Value::float(total.to_f64() / list.len() as f64))
            }
            (Contains, &[List(list), wanted]) => {
                Bool(any_charged(meter, list.iter(), |e| e.equals(wanted, meter))?)
            }
            (Contains, &[Text(text), part]) => {
                scan(text)?;
                Bool(part.as_str().is_some_and(|part| pattern::find(text, part).is_some()))
            }
            (StartsWith, &[Text(text), Text(part)]) => {
                scan(part).map(|()| Bool(text.starts_with(part)))?
            }
            (EndsWith, &[Text(text), Text(part)]) => {
                scan(part).map(|()| Bool(text.ends_with(part)))?
            }
            (Join, &[Text(glue), List(list)]) => {
                let parts =
                    list.iter().flat_map(|part| [Ok(glue), part.as_str().ok_or(WRONG_TYPE)]);
                evaluation.string(&evaluation.collect(parts.skip(1))?)?
            }
            (Keys, &[Object(object)]) => {
                evaluation.array(object.distinct(meter)?.iter().map(|m| Ok(Text(m.0))))?
            }
            (Values, &[object @ Object(_)]) => Expr::Values.eval(object, evaluation)?,
            (Length, &[value]) => evaluation.size(value)?.ok_or(WRONG_TYPE)?,
            (Merge, objects) if objects.iter().all(|object| object.kind() == Kind::Object) => {
                evaluation.object(
                    objects
                        .iter()
                        .filter_map(|object| object.as_object())
                        .flat_map(|o| o.iter())
                        .map(Ok),
                )?
            }
            (NotNull, values) => {
                values.iter().copied().find(|value| !matches!(value, Null)).unwrap_or(Null)
            }
            (Reverse, &[Text(text)]) => {
                meter.charge(price::characters(text.len()))?;
                evaluation.string(&[&text.chars().rev().collect::<String>()])?
            }
            (Reverse, &[List(list)]) => evaluation
                .array(evaluation.collect(list.iter().map(Ok))?.into_iter().rev().map(Ok))?,
            (ToArray, &[same @ List(_)])
            | (ToNumber, &[same @ Num(_)])
            | (ToString, &[same @ Text(_)]) => same,
            (ToArray, &[value]) => evaluation.array([Ok(value)].into_iter())?,
            (ToNumber, &[Text(text)]) => {
                meter.charge(price::cast(text.len()))?;
                Number::parse(text).map_or(Null, Num)
            }
            (ToNumber, _) => Null,
            (ToString, &[value]) => evaluation.string(&[&value.to_json(Repeats::Drop, meter)?])?,
            (Type, &[value]) => Text(value.kind().name()),
            _ => return Err(WRONG_TYPE),
        })
    }

    /// Sorts by `key`, or picks an extreme. The keys are all numbers or all strings.
    #[inline(never)] // Keeps its frame out of a recursion.
    fn rank<'a>(
        self,
        list: Array<'a>,
        key: &'a Expr,
        evaluation: Evaluation<'a, '_>,
    ) -> Computed<'a> {
        let mut keyed = evaluation
            .collect(list.iter().map(|element| Ok((key.eval(element, evaluation)?, element))))?;
        let is_ordered =
            |kind| matches!(kind, Kind::Number | Kind::String) && kind == keyed[0].0.kind();
        if !keyed.iter().all(|(key, _)| is_ordered(key.kind())) {
            return Err(WRONG_TYPE);
        }
        let order =
            |a: &(Value, Value), b: &(Value, Value)| a.0.order(b.0).unwrap_or(Ordering::Equal);
        let one_pass: u64 = keyed.iter().map(|(key, _)| price::PAIR + key.cost()).sum();
        evaluation.meter().charge(one_pass)?;
        let extreme = match self {
            Min | MinBy => keyed.into_iter().min_by(order),
            Max | MaxBy => keyed.into_iter().min_by(|a, b| order(b, a)),
            _ => {
                evaluation.meter().charge(one_pass * u64::from(keyed.len().max(1).ilog2()))?;
                keyed.sort_by(order);
                return evaluation.array(keyed.into_iter().map(|(_, element)| Ok(element)));
            }
        };
        Ok(extreme.map_or(Value::Null, |(_, element)| element))
    }
}

/// Exact for as long as every term is an integer.
fn sum<'a>(list: Array<'a>, evaluation: Evaluation<'a, '_>) -> Computed<'a> {
    evaluation.meter().charge(price::ELEMENT * list.len() as u64)?;
    let (mut exact, mut rounded) = (Some(0), 0.0);
    for term in list.iter() {
        let term = term.as_number().ok_or(WRONG_TYPE)?;
        exact = exact.zip(term.exact_integer()).map(|(total, term)| total + term);
        rounded += term.to_f64();
    }
    Ok(exact.map_or(Value::float(rounded), |total| Value::Number(Number::integer(total))))
}
