//! Evaluates CEL over a message's headers in place.

use super::Expr;
use super::functions::NO_OVERLOAD;
use crate::languages::expression::{Computed, Evaluation, ExpressionError};
use crate::message::content::Content;
use crate::message::path::Root;
use crate::meter::{Stop, price};
use crate::value::{Lookup, Value};
use bumpalo::Bump;
use smallvec::SmallVec;

impl Expr {
    pub(super) fn eval<'a, 'm: 'a>(
        &'a self,
        content: &mut Content<'m>,
        arena: &'a Bump,
    ) -> Computed<'a> {
        // Headers and properties are on no tape, so there is no table to share.
        let lookup = Lookup::new(content.meter());
        let evaluation = Evaluation { arena, lookup: &lookup };
        evaluation.meter().charge(price::NODE)?;
        match self {
            Self::Literal(literal) => Ok(literal.value()),
            Self::Root(root) => Ok(*content.root(*root)?),
            Self::Index(parts) => {
                let [table, key] = &**parts;
                match (table, key.eval(content, arena)?) {
                    (Self::Root(Root::Headers), Value::String(name)) => {
                        present(content.header(name)?, name)
                    }
                    (_, key) => index(table.eval(content, arena)?, key, evaluation),
                }
            }
            Self::Has(table, name) => {
                let table = table.eval(content, arena)?.as_object().ok_or(NO_OVERLOAD)?;
                Ok(Value::Bool(evaluation.lookup.get(table, name)?.is_some()))
            }
            Self::List(elements) => {
                evaluation.array(elements.iter().map(|element| element.eval(content, arena)))
            }
            Self::Map(members) => evaluation.object(
                members.iter().map(|(key, value)| Ok((key.as_str(), value.eval(content, arena)?))),
            ),
            Self::And(parts) => connect(parts, false, content, arena),
            Self::Or(parts) => connect(parts, true, content, arena),
            Self::Choose(parts) => match parts[0].eval(content, arena)? {
                Value::Bool(first) => parts[if first { 1 } else { 2 }].eval(content, arena),
                _ => Err(NO_OVERLOAD),
            },
            Self::Matches(text, regex) => {
                let text = text.eval(content, arena)?.as_str().ok_or(NO_OVERLOAD)?;
                Ok(Value::Bool(regex.is_match(text, evaluation.meter())?))
            }
            Self::Call(function, arguments) => {
                let mut values = SmallVec::<_, 2>::new();
                for argument in arguments {
                    values.push(argument.eval(content, arena)?);
                }
                function.apply(&values, evaluation)
            }
        }
    }
}

/// `&&` and `||`: an operand equal to `decisive` absorbs the errors of the others.
fn connect<'a>(
    parts: &[Expr],
    decisive: bool,
    content: &mut Content<'_>,
    arena: &Bump,
) -> Computed<'a> {
    let mut outcome = Ok(Value::Bool(!decisive));
    for part in parts {
        match part.eval(content, arena) {
            Ok(Value::Bool(b)) if b == decisive => return Ok(Value::Bool(b)),
            Ok(Value::Bool(_)) => {}
            Err(paused @ ExpressionError::Stopped(Stop::Paused(_))) => return Err(paused),
            // Unknown outranks an error, since it might have been decisive.
            Err(unknown @ ExpressionError::Stopped(_)) => outcome = Err(unknown),
            other => outcome = outcome.and(Err(other.err().unwrap_or(NO_OVERLOAD))),
        }
    }
    outcome
}

fn present<'a>(value: Option<Value<'a>>, name: &str) -> Computed<'a> {
    value.ok_or_else(|| ExpressionError::Absent(name[..name.floor_char_boundary(64)].into()))
}

fn index<'a>(table: Value<'a>, key: Value<'_>, evaluation: Evaluation<'_, '_>) -> Computed<'a> {
    match (table, key) {
        (Value::Object(object), Value::String(name)) => {
            present(evaluation.lookup.get(object, name)?, name)
        }
        (Value::Array(array), Value::Number(position)) => {
            let position =
                position.exact_integer().and_then(|n| n.try_into().ok()).unwrap_or(usize::MAX);
            array
                .get(position, evaluation.meter())?
                .ok_or(ExpressionError::Error("an index is out of range"))
        }
        _ => Err(NO_OVERLOAD),
    }
}
