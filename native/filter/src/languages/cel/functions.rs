//! The operators and functions of CEL that filters may use.

use crate::languages::expression::{Computed, Evaluation, ExpressionError};
use crate::languages::pattern;
use crate::languages::predicate::Order;
use crate::languages::refusal::{Refusal, excerpt, suggest};
use crate::meter::{any_charged, price};
use crate::value::{Number, Value};
use cel::common::ast::operators as op;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Function {
    Equals,
    Differs,
    Compare(Order),
    In,
    Not,
    Negate,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Size,
    ToInt,
    ToUint,
    ToDouble,
    ToString,
    ToBool,
    Contains,
    StartsWith,
    EndsWith,
    LowerAscii,
    UpperAscii,
    Trim,
}

use Function::*;

/// Called as `f(x)`, with this many arguments.
const GLOBAL: [(&str, Function, usize); 20] = [
    (op::EQUALS, Equals, 2),
    (op::NOT_EQUALS, Differs, 2),
    (op::LESS, Compare(Order::Less), 2),
    (op::LESS_EQUALS, Compare(Order::LessOrEqual), 2),
    (op::GREATER, Compare(Order::Greater), 2),
    (op::GREATER_EQUALS, Compare(Order::GreaterOrEqual), 2),
    (op::IN, In, 2),
    (op::LOGICAL_NOT, Not, 1),
    (op::NEGATE, Negate, 1),
    (op::ADD, Add, 2),
    (op::SUBSTRACT, Subtract, 2),
    (op::MULTIPLY, Multiply, 2),
    (op::DIVIDE, Divide, 2),
    (op::MODULO, Remainder, 2),
    ("size", Size, 1),
    ("int", ToInt, 1),
    ("uint", ToUint, 1),
    ("double", ToDouble, 1),
    ("string", ToString, 1),
    ("bool", ToBool, 1),
];

/// Called as `x.f()`, with this many arguments, the receiver included.
const METHODS: [(&str, Function, usize); 7] = [
    ("size", Size, 1),
    ("contains", Contains, 2),
    ("startsWith", StartsWith, 2),
    ("endsWith", EndsWith, 2),
    ("lowerAscii", LowerAscii, 1),
    ("upperAscii", UpperAscii, 1),
    ("trim", Trim, 1),
];

pub(super) const NO_OVERLOAD: ExpressionError =
    ExpressionError::Error("an operand has the wrong type");
const OUT_OF_RANGE: ExpressionError =
    ExpressionError::Error("an integer overflowed or was divided by zero");
const NO_CONVERSION: ExpressionError = ExpressionError::Error("a value cannot be converted");

impl Function {
    pub fn find(name: &str, is_method: bool, arguments: usize) -> Result<Self, Refusal> {
        let known: &[_] = if is_method { &METHODS } else { &GLOBAL };
        if let Some(found) = known.iter().find(|known| (known.0, known.2) == (name, arguments)) {
            return Ok(found.1);
        }
        let usage =
            |form: &str| Refusal::new(format!("wrong call of {name}"), format!("write {form}"));
        if let Some((_, _, wanted)) = METHODS.iter().find(|method| method.0 == name) {
            return Err(usage(&format!("x.{name}({})", if *wanted == 2 { "y" } else { "" })));
        }
        if GLOBAL.iter().any(|global| global.0 == name) {
            return Err(usage(&format!("{name}(x)")));
        }
        let names = GLOBAL.iter().chain(&METHODS).map(|known| known.0).chain(["matches", "has"]);
        let hint = suggest(name, names, "the manual lists the functions that can be used");
        Err(Refusal::new(format!("unknown function {}", excerpt(name)), hint))
    }

    pub fn apply<'a>(
        self,
        arguments: &[Value<'a>],
        evaluation: Evaluation<'a, '_>,
    ) -> Computed<'a> {
        use Value::{Array, Bool, Number as Num, Object, String as Text};
        let meter = evaluation.meter();
        let scan = |text: &str| meter.charge(price::substring(text.len()));
        Ok(match (self, arguments) {
            (Equals | Differs, &[a, b]) => Bool(a.equals(b, meter)? == (self == Equals)),
            (Compare(order), &[Bool(a), Bool(b)]) => Bool(order.accepts(a.cmp(&b))),
            (Compare(order), &[Num(a), Num(b)]) => {
                Bool(a.partial_cmp(&b).is_some_and(|ordering| order.accepts(ordering)))
            }
            (Compare(order), &[a, b]) => {
                meter.charge(a.cost().min(b.cost()))?;
                Bool(order.accepts(a.order(b).ok_or(NO_OVERLOAD)?))
            }
            (In, &[wanted, Array(list)]) => {
                Bool(any_charged(meter, list.iter(), |e| e.equals(wanted, meter))?)
            }
            (In, &[Text(key), Object(map)]) => Bool(evaluation.lookup.get(map, key)?.is_some()),
            (In, &[Value::Null | Num(_) | Bool(_), Object(_)]) => Bool(false),
            (Not, &[Bool(b)]) => Bool(!b),
            (Negate, &[Num(Number::Float(n))]) => Num(Number::Float(-n)),
            (Negate, &[Num(Number::Int(n))]) => {
                Num(Number::Int(n.checked_neg().ok_or(OUT_OF_RANGE)?))
            }
            (Add, &[Text(a), Text(b)]) => evaluation.string(&[a, b])?,
            (Add, &[Array(a), Array(b)]) => evaluation.array(a.iter().chain(b.iter()).map(Ok))?,
            (Add | Subtract | Multiply | Divide | Remainder, &[Num(a), Num(b)]) => {
                Num(self.calculate(a, b)?)
            }
            (Size, &[value]) => evaluation.size(value)?.ok_or(NO_OVERLOAD)?,
            (Contains, &[Text(text), Text(part)]) => {
                scan(text).map(|()| Bool(pattern::find(text, part).is_some()))?
            }
            (StartsWith, &[Text(text), Text(part)]) => {
                scan(part).map(|()| Bool(text.starts_with(part)))?
            }
            (EndsWith, &[Text(text), Text(part)]) => {
                scan(part).map(|()| Bool(text.ends_with(part)))?
            }
            (LowerAscii, &[Text(text)]) => evaluation.string(&[&text.to_ascii_lowercase()])?,
            (UpperAscii, &[Text(text)]) => evaluation.string(&[&text.to_ascii_uppercase()])?,
            (Trim, &[Text(text)]) => scan(text).map(|()| Text(text.trim()))?,
            (ToInt | ToUint | ToDouble | ToString | ToBool, &[value]) => {
                meter.charge(price::convert(value.cost()))?;
                self.convert(value, evaluation)?
            }
            _ => return Err(NO_OVERLOAD),
        })
    }

    /// CEL never mixes numeric types in arithmetic.
    fn calculate(self, a: Number, b: Number) -> Result<Number, ExpressionError> {
        let exact = |a: i128, b: i128| match self {
            Add => a.checked_add(b),
            Subtract => a.checked_sub(b),
            Multiply => a.checked_mul(b),
            Divide => a.checked_div(b),
            _ => a.checked_rem(b),
        };
        match (a, self, b) {
            (Number::Int(a), _, Number::Int(b)) => {
                exact(a.into(), b.into()).and_then(int).ok_or(OUT_OF_RANGE)
            }
            (Number::Uint(a), _, Number::Uint(b)) => {
                exact(a.into(), b.into()).and_then(uint).ok_or(OUT_OF_RANGE)
            }
            (Number::Float(a), Add, Number::Float(b)) => Ok(Number::Float(a + b)),
            (Number::Float(a), Subtract, Number::Float(b)) => Ok(Number::Float(a - b)),
            (Number::Float(a), Multiply, Number::Float(b)) => Ok(Number::Float(a * b)),
            (Number::Float(a), Divide, Number::Float(b)) => Ok(Number::Float(a / b)),
            _ => Err(NO_OVERLOAD),
        }
    }

    fn convert<'a>(self, value: Value<'a>, evaluation: Evaluation<'a, '_>) -> Computed<'a> {
        let number = match (self, value) {
            (ToString, Value::String(_)) | (ToBool, Value::Bool(_)) => return Ok(value),
            (ToString, Value::Bool(b)) => {
                return Ok(Value::String(if b { "true" } else { "false" }));
            }
            (ToString, Value::Number(Number::Float(n))) => {
                return evaluation.string(&[&n.to_string()]);
            }
            (ToString, Value::Number(n)) => return evaluation.string(&[&n.to_string()]),
            (ToBool, Value::String("true" | "True" | "TRUE" | "t" | "1")) => {
                return Ok(Value::Bool(true));
            }
            (ToBool, Value::String("false" | "False" | "FALSE" | "f" | "0")) => {
                return Ok(Value::Bool(false));
            }
            (ToInt, Value::Number(n)) => n.truncated().and_then(int),
            (ToUint, Value::Number(n)) => {
                n.truncated().filter(|_| n.to_f64() >= 0.0).and_then(uint)
            }
            (ToDouble, Value::Number(n)) => Some(Number::Float(n.to_f64())),
            (ToInt, Value::String(text)) => text.parse().ok().map(Number::Int),
            (ToUint, Value::String(text)) => text.parse().ok().map(Number::Uint),
            (ToDouble, Value::String(text)) => text.parse().ok().map(Number::Float),
            _ => None,
        };
        number.map(Value::Number).ok_or(NO_CONVERSION)
    }
}

fn int(n: i128) -> Option<Number> {
    n.try_into().ok().map(Number::Int)
}

fn uint(n: i128) -> Option<Number> {
    n.try_into().ok().map(Number::Uint)
}
