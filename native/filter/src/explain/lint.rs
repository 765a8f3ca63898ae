//! Filters that are valid but can hardly match, judged without a message.

use super::wording::{clip, written};
use crate::filter::Filter;
use crate::languages::predicate::{Condition, Predicate, Test};
use crate::message::path::{self, Path, Root};
use crate::value::{Literal, Value};
use foldhash::HashMap;

impl Filter {
    /// What is probably not as its author meant.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        self.predicate().inspect(|predicate| self.inspect(predicate, &mut warnings));
        warnings
    }

    fn inspect(&self, predicate: &Predicate, warnings: &mut Vec<String>) {
        match predicate {
            Predicate::Any(parts) if parts.is_empty() => {
                warnings.push("an empty $or matches nothing".into())
            }
            Predicate::All(parts) | Predicate::Any(parts) => {
                warnings.extend(
                    rival_equalities(predicate, None).or_else(|| crossed_bounds(predicate)),
                );
                parts.iter().for_each(|part| self.inspect(part, warnings));
            }
            Predicate::Condition(condition) if !condition.negated => {
                let warning = match &condition.test {
                    Test::In(choices)
                        if choices.scalars.is_empty() && choices.containers.is_empty() =>
                    {
                        Some("an empty list matches nothing".into())
                    }
                    Test::Within(_, inner) => return self.inspect(inner, warnings),
                    _ => whole_literal(condition),
                };
                warnings.extend(
                    warning.map(|warning| format!("{}: {warning}", written(condition, self))),
                );
            }
            _ => {}
        }
    }
}

/// An array or object literal, which is compared whole.
pub(super) fn whole_literal(condition: &Condition) -> Option<String> {
    match &condition.test {
        Test::Equals(Literal::Array(elements)) if !elements.is_empty() => {
            Some("an array is compared whole; for any of its values, use $in".into())
        }
        Test::Equals(Literal::Object(members)) => {
            let path = Path { root: Root::Body, ..Path::clone(&condition.path) };
            let dotted = clip(&format!("{path}.{}", path::escape(&members.first()?.0)));
            Some(format!(
                "an object is compared whole; for one of its members, use the path {dotted}"
            ))
        }
        _ => None,
    }
}

/// The plain conditions of a conjunction.
fn conjuncts(predicate: &Predicate) -> impl Iterator<Item = &Condition> {
    let parts = if let Predicate::All(parts) = predicate { &**parts } else { &[] };
    parts.iter().filter_map(|part| match part {
        Predicate::Condition(condition) if !condition.negated => Some(condition),
        _ => None,
    })
}

/// Two values demanded of one field, or of the field of `only`. Those of `$all` are meant so.
pub(super) fn rival_equalities(predicate: &Predicate, only: Option<&Condition>) -> Option<String> {
    let mut first = HashMap::default();
    let mut considered = conjuncts(predicate)
        .filter(|condition| only.is_none_or(|only| only.path == condition.path));
    let rival = considered.find(|condition| {
        let Test::Equals(literal) = &condition.test else { return false };
        let (value, offset) =
            *first.entry(&condition.path).or_insert((literal.value(), condition.offset));
        offset != condition.offset && value.rank(literal.value()).is_ne()
    })?;
    Some(format!(
        "the clauses of a list must all hold, so {} needs two values; for either, use $or or $in",
        clip(&rival.path.to_string())
    ))
}

fn crossed_bounds(predicate: &Predicate) -> Option<String> {
    let bounds = |lower: bool| {
        conjuncts(predicate).filter_map(move |condition| match &condition.test {
            Test::Compare(order, bound) if order.is_lower_bound() == lower => {
                Some((&*condition.path, bound.value()))
            }
            _ => None,
        })
    };
    let lows: HashMap<&Path, Value> = bounds(true).collect();
    let (path, _) = bounds(false).find(|(path, high)| {
        lows.get(path).and_then(|low| low.order(*high)).is_some_and(|order| order.is_gt())
    })?;
    Some(format!("the bounds on {} cross, so only an array can meet both", clip(&path.to_string())))
}
