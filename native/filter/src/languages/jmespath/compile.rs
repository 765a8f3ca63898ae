//! The parser's tree to ours: chains are flattened, and depth and functions are checked.

use super::Expr;
use super::functions::Function;
use crate::languages::expression;
use crate::languages::predicate::Order;
use crate::languages::refusal::Refusal;
use crate::languages::tokens;
use crate::value::Literal;
use jmespath::ErrorReason;
use jmespath::ast::{Ast, Comparator};

pub(super) fn compile(text: &str) -> Result<Expr, Refusal> {
    expression::compile(text, || {
        let ast = jmespath::parse(text).map_err(|error| {
            let cause = match error.reason {
                // Without the parser's jargon, and its own hint.
                ErrorReason::Parse(cause) => cause
                    .replace(" nud ", " ")
                    .replace(" led ", " ")
                    .replace(". Did you mean '=='?", ""),
                ErrorReason::Runtime(cause) => cause.to_string(),
            };
            let hint = hint(text.get(error.offset..).unwrap_or_default());
            Refusal::new(format!("not JMESPath: {cause}"), hint).at(error.offset)
        })?;
        lower(&ast, 0)
    })
}

/// For a mistake at the start of `rest`.
fn hint(rest: &str) -> &'static str {
    match tokens::of(rest).first().map_or("", |token| token.text) {
        "=" => "compare with ==",
        "and" | "or" | "AND" | "OR" => "join with && or ||",
        number if number.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => {
            "write a number in backticks, as in `1`"
        }
        _ => "compare with ==, and write strings as 'text' and numbers as `1`",
    }
}

fn lower(ast: &Ast, depth: usize) -> Result<Expr, Refusal> {
    expression::check_depth(depth)?;
    let inner = |ast| lower(ast, depth + 1);
    let pair = |a, b| Ok::<_, Refusal>(Box::new([inner(a)?, inner(b)?]));
    Ok(match ast {
        Ast::Identity { .. } => Expr::Current,
        Ast::Field { name, .. } => Expr::Field(name.into()),
        Ast::Index { idx, .. } => Expr::Index(*idx),
        Ast::Slice { step: 0, offset, .. } => {
            return Err(Refusal::new("a slice has a step of 0", "leave the step out").at(*offset));
        }
        &Ast::Slice { start, stop, step, .. } => Expr::Slice { start, stop, step },
        Ast::Literal { value, .. } => {
            let literal = Literal::from(&serde_json::to_value(value).unwrap_or_default());
            expression::check_depth(depth + nesting(&literal))?;
            Expr::Literal(literal)
        }
        Ast::Subexpr { .. }
        | Ast::Projection { .. }
        | Ast::Flatten { .. }
        | Ast::ObjectValues { .. } => {
            let mut steps = Vec::new();
            chain(ast, depth, &mut steps)?;
            if let [Expr::Not(_), Expr::Field(_), ..] = steps[..] {
                return Err(Refusal::new(
                    "!a.b means (!a).b, which is always null",
                    "write !(a.b)",
                ));
            }
            Expr::Chain(steps.into())
        }
        Ast::Condition { predicate, then, .. } => {
            Expr::When(Box::new([lower(predicate, depth)?, lower(then, depth)?]))
        }
        Ast::MultiList { elements, .. } => {
            Expr::List(elements.iter().map(inner).collect::<Result<_, _>>()?)
        }
        Ast::MultiHash { elements, .. } => {
            let members =
                elements.iter().map(|pair| Ok((pair.key.as_str().into(), inner(&pair.value)?)));
            Expr::Hash(members.collect::<Result<_, Refusal>>()?)
        }
        Ast::Not { node, .. } => Expr::Not(Box::new(inner(node)?)),
        Ast::And { .. } => {
            Expr::And(operands(ast, ast).into_iter().map(inner).collect::<Result<_, _>>()?)
        }
        Ast::Or { .. } => {
            Expr::Or(operands(ast, ast).into_iter().map(inner).collect::<Result<_, _>>()?)
        }
        Ast::Comparison { comparator, lhs, rhs, .. } => match comparator {
            Comparator::Equal => Expr::Equals(pair(lhs, rhs)?),
            Comparator::NotEqual => Expr::Not(Box::new(Expr::Equals(pair(lhs, rhs)?))),
            Comparator::LessThan => Expr::Compare(Order::Less, pair(lhs, rhs)?),
            Comparator::LessThanEqual => Expr::Compare(Order::LessOrEqual, pair(lhs, rhs)?),
            Comparator::GreaterThan => Expr::Compare(Order::Greater, pair(lhs, rhs)?),
            Comparator::GreaterThanEqual => Expr::Compare(Order::GreaterOrEqual, pair(lhs, rhs)?),
        },
        Ast::Function { name, args, offset } => {
            let at = |refusal: Refusal| refusal.at(offset.saturating_sub(name.len()));
            let function = Function::find(name, args.len()).map_err(at)?;
            let arguments = args.iter().enumerate().map(|(position, argument)| {
                match (argument, function.expression_position() == Some(position)) {
                    (Ast::Expref { ast, .. }, true) => inner(ast),
                    (_, true) => {
                        Err(at(Refusal::new(format!("{name} needs an expression"), "write &field")))
                    }
                    (_, false) => inner(argument),
                }
            });
            Expr::Call(function, arguments.collect::<Result<_, _>>()?)
        }
        Ast::Expref { offset, .. } => {
            let cause = "& is allowed only in map, sort_by, min_by and max_by";
            return Err(Refusal::new(cause, "did you mean &&?").at(*offset));
        }
    })
}

/// Appends the steps of a path or a pipe, which are evaluated in a loop and so add no depth.
fn chain(ast: &Ast, depth: usize, steps: &mut Vec<Expr>) -> Result<(), Refusal> {
    let (before, step) = match ast {
        Ast::Subexpr { lhs, rhs, .. } => {
            return chain(lhs, depth, steps).and_then(|()| chain(rhs, depth, steps));
        }
        Ast::Identity { .. } => return Ok(()),
        Ast::Projection { lhs, rhs, .. } => {
            (Some(lhs), Expr::Project(Box::new(lower(rhs, depth + 1)?)))
        }
        Ast::Flatten { node, .. } => (Some(node), Expr::Flatten),
        Ast::ObjectValues { node, .. } => (Some(node), Expr::Values),
        step => (None, lower(step, depth)?),
    };
    if let Some(before) = before {
        chain(before, depth, steps)?;
    }
    steps.push(step);
    Ok(())
}

/// The operands of a run of `&&`, or of `||`, as `kind` is.
fn operands<'a>(ast: &'a Ast, kind: &Ast) -> Vec<&'a Ast> {
    match (ast, kind) {
        (Ast::And { lhs, rhs, .. }, Ast::And { .. })
        | (Ast::Or { lhs, rhs, .. }, Ast::Or { .. }) => {
            let mut all = operands(lhs, kind);
            all.extend(operands(rhs, kind));
            all
        }
        _ => vec![ast],
    }
}

fn nesting(literal: &Literal) -> usize {
    match literal {
        Literal::Array(elements) => 1 + elements.iter().map(nesting).max().unwrap_or(0),
        Literal::Object(members) => {
            1 + members.iter().map(|(_, value)| nesting(value)).max().unwrap_or(0)
        }
        _ => 0,
    }
}
