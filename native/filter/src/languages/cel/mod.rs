//! CEL on headers and properties. The `cel` crate parses; evaluation is here, because the
//! crate's own cannot be stopped, copies its variables and compiles a regex at each match.

mod body;
mod compile;
mod eval;
mod functions;

use crate::interner::Interned;
use crate::languages::expression::{ExpressionError, Relation, Structure, Term, terms};
use crate::languages::pattern::{Regex, Regexes};
use crate::languages::predicate::{Order, Predicate};
use crate::languages::refusal::Refusal;
use crate::message::content::Content;
use crate::message::path::{Path, Root};
use crate::meter::footprint;
use crate::value::{Literal, Value};
use bumpalo::Bump;
use compact_str::CompactString;
use functions::Function;

#[derive(Debug)]
enum Expr {
    Literal(Literal),
    /// `headers`, `properties` or `routing_key`. Any other variable is an index into the headers.
    Root(Root),
    /// `a[b]`, and also `a.b`.
    Index(Box<[Expr; 2]>),
    Has(Box<Expr>, CompactString),
    List(Box<[Expr]>),
    Map(Box<[(CompactString, Expr)]>),
    And(Box<[Expr]>),
    Or(Box<[Expr]>),
    Choose(Box<[Expr; 3]>),
    Matches(Box<Expr>, Interned<Regex>),
    /// An operator or a function that needs all its arguments, the receiver first.
    Call(Function, Box<[Expr]>),
}

#[derive(Debug)]
pub(crate) struct Program(Expr);

impl Program {
    pub fn compile(text: &str, regexes: &mut Regexes) -> Result<Self, Refusal> {
        compile::compile(text, regexes).map(Self)
    }

    pub fn bytes(&self) -> usize {
        footprint::shared_block(size_of::<Self>()) + self.0.heap_bytes()
    }

    pub fn term(&self) -> (&dyn Term, Root) {
        (&self.0, Root::Headers)
    }

    pub fn holds(&self, content: &mut Content<'_>) -> Result<bool, ExpressionError> {
        self.0.holds(Root::Headers, content)
    }

    /// A JSON filter that holds whenever the expression does.
    pub fn implies(&self) -> Predicate {
        self.0.implies()
    }
}

impl Term for Expr {
    fn structure(&self) -> Structure<'_> {
        let operands = match self {
            Self::And(parts) => return Structure::Run("&&", terms(parts)),
            Self::Or(parts) => return Structure::Run("||", terms(parts)),
            Self::Call(Function::Not, inner) => return Structure::Not(&inner[0]),
            Self::Matches(text, _) => std::slice::from_ref(&**text),
            Self::Call(_, arguments) if arguments.len() == 2 => arguments,
            _ => &[],
        };
        Structure::Test(terms(
            operands.iter().filter(|operand| !matches!(operand, Self::Literal(_))),
        ))
    }

    fn with_value(
        &self,
        _: Root,
        content: &mut Content<'_>,
        read: &mut dyn FnMut(Value<'_>),
    ) -> Result<(), ExpressionError> {
        self.search(content, |value| {
            read(value);
            Ok(())
        })
    }

    fn holds(&self, _: Root, content: &mut Content<'_>) -> Result<bool, ExpressionError> {
        self.search(content, |result| match result {
            Value::Bool(holds) => Ok(holds),
            _ => Err(ExpressionError::Error("the result is not a boolean")),
        })
    }
}

impl Expr {
    fn search<R>(
        &self,
        content: &mut Content<'_>,
        read: impl FnOnce(Value<'_>) -> Result<R, ExpressionError>,
    ) -> Result<R, ExpressionError> {
        let answer = self.eval(content, &Bump::new()).and_then(read);
        content.meter().drop_built()?;
        answer
    }

    fn heap_bytes(&self) -> usize {
        let list = |parts: &[Self]| footprint::list(parts, Self::heap_bytes);
        match self {
            Self::Root(_) => 0,
            Self::Literal(literal) => literal.heap_bytes(),
            Self::Has(inner, name) => list(std::slice::from_ref(inner)) + footprint::text(name),
            Self::Matches(inner, _) => list(std::slice::from_ref(inner)),
            Self::Index(parts) => list(&**parts),
            Self::Choose(parts) => list(&**parts),
            Self::List(parts) | Self::And(parts) | Self::Or(parts) | Self::Call(_, parts) => {
                list(parts)
            }
            Self::Map(members) => {
                footprint::list(members, |(key, value)| footprint::text(key) + value.heap_bytes())
            }
        }
    }

    fn implies(&self) -> Predicate {
        let (function, arguments) = match self {
            Self::And(parts) => return Predicate::all(parts.iter().map(Self::implies)),
            Self::Or(parts) => return Predicate::any(parts.iter().map(Self::implies)),
            Self::Call(function, arguments) => (*function, &**arguments),
            _ => return Predicate::always(),
        };
        let (relation, field, literal) = match (function, arguments) {
            (
                Function::Equals,
                [field, Self::Literal(literal)] | [Self::Literal(literal), field],
            ) => (Relation::Equals, field, literal),
            (Function::Compare(order), [field, Self::Literal(bound)]) => {
                (Relation::Order(order), field, bound)
            }
            (Function::Compare(order), [Self::Literal(bound), field]) => {
                (Relation::Order(Order::flipped(order)), field, bound)
            }
            (Function::In, [field, Self::Literal(list)]) => (Relation::In, field, list),
            (Function::StartsWith, [field, Self::Literal(part)]) => {
                (Relation::StartsWith, field, part)
            }
            (Function::EndsWith, [field, Self::Literal(part)]) => (Relation::EndsWith, field, part),
            _ => return Predicate::always(),
        };
        relation.implies(field.keys().map(|(root, keys)| Path::of(root, keys)), literal)
    }

    fn keys(&self) -> Option<(Root, Vec<&str>)> {
        match self {
            Self::Root(root) => Some((*root, Vec::new())),
            Self::Index(parts) => {
                let [table, Self::Literal(Literal::String(key))] = &**parts else { return None };
                let (root, mut keys) = table.keys()?;
                keys.push(key);
                Some((root, keys))
            }
            _ => None,
        }
    }
}
