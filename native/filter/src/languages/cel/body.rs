//! CEL that was meant for the body, as JMESPath.

use super::functions::Function;
use super::{Expr, Program};
use crate::languages::jmespath::spelling::{is_word, json_literal, raw_string};
use crate::languages::predicate::Order;
use crate::limits;
use crate::message::path::Root;
use crate::meter::{Budget, Meter};
use crate::value::Repeats;

impl Program {
    /// For each operand of its `&&`, or for the whole, the query that says the same if it is all about `body`.
    pub fn as_queries(&self) -> Vec<Option<String>> {
        match &self.0 {
            Expr::And(parts) => parts.iter().map(query).collect(),
            whole => vec![query(whole)],
        }
    }
}

fn query(expr: &Expr) -> Option<String> {
    let each = |parts: &[Expr]| parts.iter().map(query).collect::<Option<Vec<_>>>();
    let step = |table, step: String| match query(table)?.as_str() {
        "@" => Some(step.strip_prefix('.').unwrap_or(&step).to_owned()),
        path => Some(format!("{path}{step}")),
    };
    match expr {
        Expr::Literal(literal) => literal.value().as_str().and_then(raw_string).or_else(|| {
            let json = literal.value().to_json(Repeats::Keep, &Meter::new(Budget::default()));
            Some(json_literal(&json.ok()?))
        }),
        Expr::Index(parts) => match &**parts {
            [Expr::Root(Root::Headers), Expr::Literal(name)] => {
                (name.value().as_str() == Some("body")).then(|| "@".into())
            }
            [table, Expr::Literal(key)] => match key.value().as_str() {
                Some(name) => step(table, member(name)),
                None => step(table, format!("[{}]", key.value().as_number()?)),
            },
            _ => None,
        },
        Expr::Has(table, name) => Some(format!("{} != `null`", step(table, member(name))?)),
        Expr::And(parts) => Some(format!("({})", each(parts)?.join(" && "))),
        Expr::Or(parts) => Some(format!("({})", each(parts)?.join(" || "))),
        Expr::Call(function, arguments) => call(*function, &each(arguments)?),
        _ => None,
    }
}

fn member(name: &str) -> String {
    let is_bare = is_word(name) && name.starts_with(|c: char| !c.is_ascii_digit());
    if is_bare { format!(".{name}") } else { format!(".{}", serde_json::Value::from(name)) }
}

fn call(function: Function, arguments: &[String]) -> Option<String> {
    Some(match (function, arguments) {
        (Function::Equals, [a, b]) => format!("{a} == {b}"),
        (Function::Differs, [a, b]) => format!("{a} != {b}"),
        (Function::Compare(Order::Less), [a, b]) => format!("{a} < {b}"),
        (Function::Compare(Order::LessOrEqual), [a, b]) => format!("{a} <= {b}"),
        (Function::Compare(Order::Greater), [a, b]) => format!("{a} > {b}"),
        (Function::Compare(Order::GreaterOrEqual), [a, b]) => format!("{a} >= {b}"),
        // Only the body can tell a list from a map.
        (Function::In, [part, whole])
            if !whole.starts_with('`') && whole.len() < limits::EXPRESSION_BYTES =>
        {
            format!(
                "contains(type({whole}) == 'object' && keys({whole}) || to_array({whole}), {part})"
            )
        }
        (Function::In, [part, whole]) | (Function::Contains, [whole, part]) => {
            format!("contains({whole}, {part})")
        }
        (Function::StartsWith, [a, b]) => format!("starts_with({a}, {b})"),
        (Function::EndsWith, [a, b]) => format!("ends_with({a}, {b})"),
        (Function::Not, [a]) => format!("!({a})"),
        (Function::Size, [a]) => format!("length({a})"),
        (Function::ToDouble, [a]) => format!("to_number({a})"),
        (Function::Negate, [a]) => format!("`-{}", a.strip_prefix('`')?),
        _ => return None,
    })
}
