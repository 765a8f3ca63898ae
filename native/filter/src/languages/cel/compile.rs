//! The parser's tree to ours. Whatever is not turned into an `Expr` here is refused.

use super::Expr;
use super::functions::Function;
use crate::languages::expression;
use crate::languages::pattern::Regexes;
use crate::languages::refusal::{Refusal, excerpt, suggest};
use crate::message::PROPERTIES;
use crate::message::path::Root;
use crate::value::{Literal, Number};
use cel::IdedExpr;
use cel::common::ast::{self, CallExpr, EntryExpr, LiteralValue, operators};
use cel::parser::PrattParser;

pub(super) fn compile(text: &str, regexes: &mut Regexes) -> Result<Expr, Refusal> {
    expression::compile(text, || {
        let tree = PrattParser::new().parse(text).map_err(|errors| {
            let (message, (line, column)) =
                errors.errors.first().map_or(("", (1, 1)), |e| (&e.msg, e.pos));
            let earlier: usize =
                text.split_inclusive('\n').take(line.max(1) as usize - 1).map(str::len).sum();
            let offset = text.floor_char_boundary(earlier + column.max(1) as usize - 1);
            let hint = if message.contains("has(") {
                "write has(headers.name)"
            } else {
                "compare with ==, join with && or ||, and write a name with a hyphen as headers['x-name']"
            };
            Refusal::new(format!("not CEL: {message}"), hint).at(offset)
        })?;
        lower(&tree, 0, regexes)
    })
}

fn unsupported(what: &str, hint: &str) -> Refusal {
    Refusal::new(format!("{what} are not supported"), hint)
}

fn lower(tree: &IdedExpr, depth: usize, regexes: &mut Regexes) -> Result<Expr, Refusal> {
    expression::check_depth(depth)?;
    let text = |text: &str| Expr::Literal(Literal::String(text.into()));
    Ok(match &tree.expr {
        ast::Expr::Literal(value) => Expr::Literal(literal(value)?),
        ast::Expr::Ident(name) => match name.trim_start_matches('.') {
            "headers" => Expr::Root(Root::Headers),
            "properties" => Expr::Root(Root::Properties),
            "routing_key" => Expr::Root(Root::RoutingKey),
            header => index(Expr::Root(Root::Headers), text(header))?,
        },
        ast::Expr::Select(select) => {
            let table = lower(&select.operand, depth + 1, regexes)?;
            if select.test {
                check_property(&table, &select.field)?;
                Expr::Has(Box::new(table), select.field.as_str().into())
            } else {
                index(table, text(&select.field))?
            }
        }
        ast::Expr::List(list) => {
            let elements = lower_all(&list.elements, depth, regexes)?;
            let constant = |element: &Expr| {
                if let Expr::Literal(literal) = element { Some(literal.clone()) } else { None }
            };
            match elements.iter().map(constant).collect() {
                Some(literals) => Expr::Literal(Literal::Array(literals)),
                None => Expr::List(elements.into()),
            }
        }
        ast::Expr::Map(map) => {
            let mut members = Vec::new();
            for entry in &map.entries {
                let EntryExpr::MapEntry(entry) = &entry.expr else { continue };
                let Expr::Literal(Literal::String(key)) = lower(&entry.key, depth + 1, regexes)?
                else {
                    return Err(unsupported(
                        "map keys other than string literals",
                        "quote the key",
                    ));
                };
                if members.iter().any(|(earlier, _)| *earlier == key) {
                    return Err(Refusal::new("a map repeats a key", "give each key once"));
                }
                members.push((key, lower(&entry.value, depth + 1, regexes)?));
            }
            Expr::Map(members.into())
        }
        ast::Expr::Call(call) => lower_call(call, depth, regexes)?,
        ast::Expr::Comprehension(_) => {
            return Err(unsupported(
                "all, exists, map and filter",
                "use `in`, or $headers in x-json-filters",
            ));
        }
        ast::Expr::Struct(_) | ast::Expr::Unspecified => {
            return Err(unsupported("messages", "use a map"));
        }
    })
}

fn lower_all<'t>(
    trees: impl IntoIterator<Item = &'t IdedExpr>,
    depth: usize,
    regexes: &mut Regexes,
) -> Result<Vec<Expr>, Refusal> {
    trees.into_iter().map(|tree| lower(tree, depth + 1, regexes)).collect()
}

fn lower_call(call: &CallExpr, depth: usize, regexes: &mut Regexes) -> Result<Expr, Refusal> {
    let name = call.func_name.as_str();
    if let operators::LOGICAL_AND | operators::LOGICAL_OR = name {
        let join = if name == operators::LOGICAL_AND { Expr::And } else { Expr::Or };
        return Ok(join(lower_all(operands(call), depth, regexes)?.into()));
    }
    let arguments =
        lower_all(call.target.as_deref().into_iter().chain(&call.args), depth, regexes)?;
    let wrong_count = |_| {
        Refusal::new(format!("wrong number of arguments to {name}"), "write text.matches('regex')")
    };
    match name {
        operators::CONDITIONAL => Ok(Expr::Choose(arguments.try_into().map_err(wrong_count)?)),
        operators::INDEX => {
            <[Expr; 2]>::try_from(arguments).map_err(wrong_count).and_then(|[a, b]| index(a, b))
        }
        "matches" => match <[Expr; 2]>::try_from(arguments).map_err(wrong_count)? {
            [text, Expr::Literal(Literal::String(pattern))] => {
                Ok(Expr::Matches(Box::new(text), regexes.compile(&pattern, "")?))
            }
            _ => Err(unsupported(
                "patterns other than string literals",
                "write text.matches('regex')",
            )),
        },
        _ => Ok(Expr::Call(
            Function::find(name, call.target.is_some(), arguments.len())?,
            arguments.into(),
        )),
    }
}

/// The operands of a run of one operator, which counts as one level.
fn operands(call: &CallExpr) -> Vec<&IdedExpr> {
    let opened = call.args.iter().flat_map(|argument| match &argument.expr {
        ast::Expr::Call(inner) if inner.func_name == call.func_name => operands(inner),
        _ => vec![argument],
    });
    opened.collect()
}

fn index(table: Expr, key: Expr) -> Result<Expr, Refusal> {
    if let Expr::Literal(Literal::String(name)) = &key {
        check_property(&table, name)?;
    }
    Ok(Expr::Index(Box::new([table, key])))
}

fn check_property(table: &Expr, name: &str) -> Result<(), Refusal> {
    if matches!(table, Expr::Root(Root::Properties)) && !PROPERTIES.contains(&name) {
        let hint = suggest(name, PROPERTIES, "for a header, use headers");
        return Err(Refusal::new(format!("unknown property {}", excerpt(name)), hint));
    }
    Ok(())
}

fn literal(value: &LiteralValue) -> Result<Literal, Refusal> {
    Ok(match value {
        LiteralValue::Null => Literal::Null,
        LiteralValue::Boolean(b) => Literal::Bool(*b.inner()),
        LiteralValue::Int(n) => Literal::Number(Number::Int(*n.inner())),
        LiteralValue::UInt(n) => Literal::Number(Number::Uint(*n.inner())),
        LiteralValue::Double(n) => Literal::Number(Number::Float(*n.inner())),
        LiteralValue::String(text) => Literal::String(text.inner().into()),
        LiteralValue::Bytes(_) => {
            return Err(unsupported("bytes", "headers of bytes are read as strings"));
        }
    })
}
