//! The list of tests that a pattern has for one field. Its *leaves* are the field's values that are not objects.

use crate::interner::Interned;
use crate::languages::json::each;
use crate::languages::json::operand::{self, string};
use crate::languages::json::text::{Json, Member, Shape};
use crate::languages::pattern::Wildcard;
use crate::languages::predicate::cast::Cast;
use crate::languages::predicate::{Choices, Condition, Order, Predicate, Test};
use crate::languages::refusal::{Refusal, excerpt, suggest};
use crate::message::path::Path;
use crate::value::{Kind, Literal, fold};
use std::sync::Arc;

const IGNORE_CASE: &str = "equals-ignore-case";
/// The first four also go inside `anything-but`.
pub(crate) const TESTS: [&str; 9] = [
    "prefix",
    "suffix",
    "wildcard",
    IGNORE_CASE,
    "anything-but",
    "numeric",
    "cidr",
    "exists",
    "exactly",
];
const ANY_LEAF: Test = Test::Type(!(1 << Kind::Array as u8 | 1 << Kind::Object as u8));

/// It holds if either does.
pub(super) struct List {
    /// That some leaf passes a test.
    pub leaves: Option<Predicate>,
    /// That there is no leaf.
    pub absence: Option<Predicate>,
}

impl List {
    pub fn compile(items: &[Json], path: Interned<Path>, offset: usize) -> Result<Self, Refusal> {
        if items.is_empty() {
            return Err(
                Refusal::new("an empty list matches nothing", "give a value or a test").at(offset)
            );
        }
        let (mut literals, mut tests, mut has_absence) = (Vec::new(), Vec::new(), false);
        for item in items {
            match &item.shape {
                // In a JSON filter null also stands for a missing field.
                Shape::Scalar(Literal::Null) => tests.push(Test::Type(1 << Kind::Null as u8)),
                Shape::Scalar(literal) => literals.push(literal.clone()),
                _ => match only_member(item)? {
                    member if member.name == "exists" && !operand::boolean(&member.value)? => {
                        has_absence = true
                    }
                    member => tests.push(test(member)?),
                },
            }
        }
        let condition = |test, negated| {
            Predicate::Condition(Condition {
                path: path.clone(),
                test,
                negated,
                offset: offset as u32,
            })
        };
        let tests: Vec<_> =
            one_of(literals).into_iter().chain(tests).map(|test| condition(test, false)).collect();
        Ok(Self {
            leaves: (!tests.is_empty()).then(|| Predicate::any(tests)),
            absence: has_absence.then(|| condition(ANY_LEAF, true)),
        })
    }
}

fn one_of(literals: Vec<Literal>) -> Option<Test> {
    match <[Literal; 1]>::try_from(literals) {
        Ok([only]) => Some(Test::Equals(only)),
        Err(all) => (!all.is_empty()).then(|| Test::In(Arc::new(Choices::new(all)))),
    }
}

fn only_member(json: &Json) -> Result<&Member, Refusal> {
    match json.members() {
        Some([only]) => Ok(only),
        Some(_) => {
            Err(Refusal::new("a test has exactly one key", "give each test an object of its own")
                .at(json.offset))
        }
        None => Err(json.unexpected("a value or a test", "lists are not nested")),
    }
}

fn test(Member { name, value, offset }: &Member) -> Result<Test, Refusal> {
    Ok(match name.as_str() {
        "prefix" | "suffix" if value.members().is_some() => match only_member(value)? {
            inner if inner.name == IGNORE_CASE => {
                within(Cast::Folded, of_leaf(affix(name, &fold(string(&inner.value)?))))
            }
            inner => {
                return Err(Refusal::new(
                    format!("only {IGNORE_CASE} goes inside {name}"),
                    "write a string",
                )
                .at(inner.offset));
            }
        },
        "prefix" | "suffix" | "wildcard" | IGNORE_CASE => text_test(name, value)?,
        "anything-but" => within(Cast::Leaves, excepted(value)?.negate()),
        "numeric" => numeric(value)?,
        "cidr" => Test::Network(operand::enclosing_network(value)?),
        "exists" => ANY_LEAF,
        "exactly" => Test::Equals(Literal::String(string(value)?.into())),
        _ => {
            let hint = suggest(
                name.trim_start_matches('$'),
                TESTS,
                "a nested pattern goes outside the list",
            );
            return Err(Refusal::new(format!("unknown test {}", excerpt(name)), hint).at(*offset));
        }
    })
}

fn text_test(name: &str, json: &Json) -> Result<Test, Refusal> {
    let text = string(json)?;
    match name {
        IGNORE_CASE => Ok(within(Cast::Folded, of_leaf(Test::Equals(Literal::String(fold(text)))))),
        "wildcard" => {
            let parts = Wildcard::split(text).map_err(|refusal| refusal.at(json.offset))?;
            if matches!(&parts[..], [_, middle @ .., _] if middle.iter().any(|part| part.is_empty()))
            {
                return Err(Refusal::new("two stars in a row", "write one").at(json.offset));
            }
            Ok(Test::wildcard(&parts))
        }
        _ => Ok(affix(name, text)),
    }
}

fn affix(name: &str, text: &str) -> Test {
    let (prefix, suffix) = if name == "prefix" { (text, "") } else { ("", text) };
    Test::Wildcard(Arc::new(Wildcard::new(prefix, &[], suffix)))
}

/// What a leaf must not pass.
fn excepted(json: &Json) -> Result<Predicate, Refusal> {
    if json.members().is_none() {
        let items = one_or_more(json)?;
        let is_of = |kind| items.iter().all(|item| item.kind() == kind);
        if !is_of(Kind::String) && !is_of(Kind::Number) {
            return Err(Refusal::new(
                "anything-but takes either strings or numbers",
                "leave out the others",
            )
            .at(json.offset));
        }
        return Ok(Predicate::any(
            one_of(items.iter().map(Json::to_literal).collect()).map(of_leaf),
        ));
    }
    let Member { name, value, offset } = only_member(json)?;
    if !TESTS[..4].contains(&name.as_str()) {
        let hint = "use prefix, suffix, wildcard or equals-ignore-case";
        return Err(Refusal::new(
            format!("{} does not go inside anything-but", excerpt(name)),
            hint,
        )
        .at(*offset));
    }
    let tests = each(one_or_more(value)?, |item| match (name.as_str(), item.as_str()) {
        ("prefix" | "suffix", Some("")) => {
            Err(Refusal::new(format!("every string has the empty {name}"), "leave it out")
                .at(item.offset))
        }
        _ => text_test(name, item).map(of_leaf),
    });
    tests.map(Predicate::any)
}

fn one_or_more(json: &Json) -> Result<&[Json], Refusal> {
    match json.elements() {
        Some([]) => Err(Refusal::new("an empty list", r#"for any value, write {"exists": true}"#)
            .at(json.offset)),
        items => Ok(items.unwrap_or(std::slice::from_ref(json))),
    }
}

fn numeric(json: &Json) -> Result<Test, Refusal> {
    let bound = |pair: &[Json]| {
        let [sign, Json { shape: Shape::Scalar(number @ Literal::Number(_)), .. }] = pair else {
            return None;
        };
        let order = match sign.as_str()? {
            "=" => return Some(Test::Equals(number.clone())),
            "<" => Order::Less,
            "<=" => Order::LessOrEqual,
            ">" => Order::Greater,
            ">=" => Order::GreaterOrEqual,
            _ => return None,
        };
        Some(Test::Compare(order, number.clone()))
    };
    let bounds: Option<Vec<_>> =
        json.elements().and_then(|list| list.chunks(2).map(bound).collect());
    match bounds.as_deref() {
        Some([only]) => Ok(only.clone()),
        Some(both @ [Test::Compare(lower, low), Test::Compare(upper, high)])
            if lower.is_lower_bound()
                && !upper.is_lower_bound()
                && low.value().rank(high.value()).is_lt() =>
        {
            Ok(within(Cast::Leaves, Predicate::all(both.iter().cloned().map(of_leaf))))
        }
        _ => {
            let cause = "numeric takes one comparison, or a lower and then a higher bound";
            Err(Refusal::new(cause, r#"write numbers without quotes, as in [">", 0, "<=", 5]"#)
                .at(json.offset))
        }
    }
}

fn within(cast: Cast, inner: Predicate) -> Test {
    Test::Within(cast, Arc::new(inner))
}

fn of_leaf(test: Test) -> Predicate {
    Predicate::implied(Path::clone(Path::itself()), test)
}
