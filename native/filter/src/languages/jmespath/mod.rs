//! JMESPath. The `jmespath` crate parses; evaluation is here, because the crate's own needs a
//! copy of the document, has no budget and compares numbers approximately.

mod compile;
mod eval;
mod functions;
mod reads;
pub(crate) mod spelling;

use crate::languages::expression::{Evaluation, ExpressionError, Relation, Structure, Term, terms};
use crate::languages::predicate::{Order, Predicate};
use crate::languages::refusal::Refusal;
use crate::message::Message;
use crate::message::content::{Content, with_content};
use crate::message::demand::Extent;
use crate::message::path::{Path, Root};
use crate::meter::{Budget, footprint};
use crate::value::{Literal, Repeats, Value};
use bumpalo::Bump;
use compact_str::CompactString;
use functions::Function;

#[derive(Debug)]
enum Expr {
    Current,
    Literal(Literal),
    Field(CompactString),
    Index(i32),
    Slice {
        start: Option<i32>,
        stop: Option<i32>,
        step: i32,
    },
    /// Each is applied to the result of the one before.
    Chain(Box<[Expr]>),
    /// The elements of the current array, with those that are arrays opened up.
    Flatten,
    /// The values of the current object.
    Values,
    /// Applied to each element of the current array; nulls are dropped.
    Project(Box<Expr>),
    /// The second if the first is true, else null.
    When(Box<[Expr; 2]>),
    List(Box<[Expr]>),
    Hash(Box<[(CompactString, Expr)]>),
    Not(Box<Expr>),
    And(Box<[Expr]>),
    Or(Box<[Expr]>),
    Equals(Box<[Expr; 2]>),
    Compare(Order, Box<[Expr; 2]>),
    Call(Function, Box<[Expr]>),
}

impl Term for Expr {
    fn structure(&self) -> Structure<'_> {
        let operands = match self {
            Self::And(parts) => return Structure::Run("&&", terms(parts)),
            Self::Or(parts) => return Structure::Run("||", terms(parts)),
            Self::Not(inner) => return Structure::Not(&**inner),
            Self::Equals(sides) | Self::Compare(_, sides) => &sides[..],
            Self::Call(
                Function::StartsWith | Function::EndsWith | Function::Contains,
                arguments,
            ) => arguments,
            _ => &[],
        };
        Structure::Test(terms(
            operands.iter().filter(|operand| !matches!(operand, Self::Literal(_))),
        ))
    }

    fn with_value(
        &self,
        root: Root,
        content: &mut Content<'_>,
        read: &mut dyn FnMut(Value<'_>),
    ) -> Result<(), ExpressionError> {
        self.search(root, content, |value| {
            read(value);
            Ok(())
        })
    }

    fn holds(&self, root: Root, content: &mut Content<'_>) -> Result<bool, ExpressionError> {
        self.search(root, content, |result| Ok(eval::is_true(result)))
    }
}

impl Expr {
    fn search<R>(
        &self,
        root: Root,
        content: &mut Content<'_>,
        read: impl FnOnce(Value<'_>) -> Result<R, ExpressionError>,
    ) -> Result<R, ExpressionError> {
        let document = match *content.root(root)? {
            Value::String("") if root == Root::RoutingKey => Value::Null,
            document => document,
        };
        let answer = self
            .eval(document, Evaluation { arena: &Bump::new(), lookup: content.lookup() })
            .and_then(read);
        content.meter().drop_built()?;
        answer
    }

    fn heap_bytes(&self) -> usize {
        let list = |parts: &[Self]| footprint::list(parts, Self::heap_bytes);
        match self {
            Self::Current | Self::Index(_) | Self::Slice { .. } | Self::Flatten | Self::Values => 0,
            Self::Literal(literal) => literal.heap_bytes(),
            Self::Field(name) => footprint::text(name),
            Self::Project(inner) | Self::Not(inner) => list(std::slice::from_ref(inner)),
            Self::When(pair) | Self::Equals(pair) | Self::Compare(_, pair) => list(&**pair),
            Self::Chain(parts)
            | Self::List(parts)
            | Self::And(parts)
            | Self::Or(parts)
            | Self::Call(_, parts) => list(parts),
            Self::Hash(members) => {
                footprint::list(members, |(key, value)| footprint::text(key) + value.heap_bytes())
            }
        }
    }
}

/// A compiled query, and the part of the message that it reads.
#[derive(Debug)]
pub(crate) struct Query {
    expr: Expr,
    root: Root,
}

impl Query {
    pub fn compile(text: &str, root: Root) -> Result<Self, Refusal> {
        Ok(Self { expr: compile::compile(text)?, root })
    }

    pub fn bytes(&self) -> usize {
        footprint::shared_block(size_of::<Self>()) + self.expr.heap_bytes()
    }

    pub fn term(&self) -> (&dyn Term, Root) {
        (&self.expr, self.root)
    }

    /// Names what it reads of the body.
    pub fn each_read(&self, visit: &mut impl FnMut(&[&str], Extent)) {
        if self.root.is_body() {
            self.expr.test(&[], visit);
        }
    }

    pub fn holds(&self, content: &mut Content<'_>) -> Result<bool, ExpressionError> {
        self.expr.holds(self.root, content)
    }

    /// A JSON filter that holds whenever the query does.
    pub fn implies(&self) -> Predicate {
        self.implied_by(&self.expr)
    }

    fn implied_by(&self, expr: &Expr) -> Predicate {
        let relate =
            |relation: Relation, field, literal| relation.implies(self.path(field), literal);
        match expr {
            Expr::And(parts) => Predicate::all(parts.iter().map(|part| self.implied_by(part))),
            Expr::Or(parts) => Predicate::any(parts.iter().map(|part| self.implied_by(part))),
            Expr::Equals(sides) => match &**sides {
                [field, Expr::Literal(literal)] | [Expr::Literal(literal), field] => {
                    relate(Relation::Equals, field, literal)
                }
                _ => Predicate::always(),
            },
            Expr::Compare(order, sides) => match &**sides {
                [field, Expr::Literal(literal)] => relate(Relation::Order(*order), field, literal),
                [Expr::Literal(literal), field] => {
                    relate(Relation::Order(order.flipped()), field, literal)
                }
                _ => Predicate::always(),
            },
            Expr::Call(function, arguments) => match (function, &**arguments) {
                (Function::StartsWith, [field, Expr::Literal(part)]) => {
                    relate(Relation::StartsWith, field, part)
                }
                (Function::EndsWith, [field, Expr::Literal(part)]) => {
                    relate(Relation::EndsWith, field, part)
                }
                (Function::Contains, [Expr::Literal(list), field]) => {
                    relate(Relation::In, field, list)
                }
                _ => Predicate::always(),
            },
            _ => Predicate::always(),
        }
    }

    fn path(&self, expr: &Expr) -> Option<Path> {
        let steps = match expr {
            Expr::Chain(steps) => steps,
            Expr::Current => &[][..],
            step => std::slice::from_ref(step),
        };
        let names = steps
            .iter()
            .map(|step| if let Expr::Field(name) = step { Some(name.as_str()) } else { None });
        names.collect::<Option<Vec<_>>>().map(|names| Path::of(self.root, names))
    }
}

/// The result of a JMESPath query on a message's body, as JSON text.
///
/// # Errors
/// The cause, if the query is refused or fails.
pub fn search(query: &str, message: &dyn Message) -> Result<String, String> {
    let query = Query::compile(query, Root::Body).map_err(|refusal| refusal.to_string())?;
    let outcome = with_content(message, Budget::default(), |content| {
        let meter = content.meter();
        match query
            .expr
            .search(Root::Body, content, |result| Ok(result.to_json(Repeats::Drop, meter)?))
        {
            Err(ExpressionError::Stopped(stop)) => Err(stop),
            outcome => Ok(outcome.map_err(|failure| failure.to_string())),
        }
    });
    outcome.map_err(|stop| stop.to_string())?
}
