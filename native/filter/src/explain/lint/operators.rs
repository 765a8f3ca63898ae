//! The operators of one field, and other languages' tests in their place.

use super::json::{Entry, Linter, clause, list, object, quote};
use crate::explain::wording::clip;
use crate::languages::eventbridge::TESTS;
use crate::languages::json::operator::{OPERATORS, names_any, names_only};
use crate::languages::json::text::{Json, Member, Shape};
use crate::value::Value;

/// Without their `$`, these are as likely the names of fields.
const COMMON_NAMES: [&str; 6] = ["$type", "$size", "$all", "$mod", "$hash", "$options"];

/// The operator that `name` is, or stands for.
fn operator(name: &str) -> Option<&'static str> {
    match name {
        ">" => Some("$gt"),
        ">=" | "ge" => Some("$gte"),
        "<" => Some("$lt"),
        "<=" | "le" => Some("$lte"),
        "=" | "==" => Some("$eq"),
        "!=" | "neq" => Some("$ne"),
        "prefix" => Some("$startsWith"),
        "suffix" => Some("$endsWith"),
        "equals-ignore-case" => Some("$equalsIgnoreCase"),
        _ if name.starts_with('$') => OPERATORS.into_iter().find(|known| *known == name),
        _ => {
            OPERATORS.into_iter().find(|known| known[1..] == *name && !COMMON_NAMES.contains(known))
        }
    }
}

pub(super) fn lack_dollars(members: &[Member]) -> bool {
    let is_bare = |member: &Member| match member.name.as_str() {
        "not" => member.value.members().is_some_and(lack_dollars),
        name => !name.starts_with('$') && operator(name).is_some(),
    };
    !members.is_empty() && members.iter().all(is_bare)
}

/// Whether a lower bound among `lower` is above an upper bound among `upper`.
pub(super) fn cross(lower: &[Member], upper: &[Member]) -> bool {
    let order =
        bound(lower, "$gt").zip(bound(upper, "$lt")).and_then(|(low, high)| low.order(high));
    order.is_some_and(|order| order.is_gt())
}

/// It looks at few members, as one object may be compared with thousands.
fn bound<'j>(members: &'j [Member], start: &str) -> Option<Value<'j>> {
    let is_it =
        |member: &&Member| operator(&member.name).is_some_and(|name| name.starts_with(start));
    match &members.iter().take(8).find(is_it)?.value.shape {
        Shape::Scalar(literal) => Some(literal.value()),
        _ => None,
    }
}

/// A regex that was written as `/regex/flags`.
fn without_slashes(text: &str) -> Option<String> {
    let (regex, flags) = text.strip_prefix('/')?.rsplit_once('/')?;
    let has_signs = regex.contains(['^', '$', '*', '+', '[', '|', '\\']);
    let is_path = regex.is_empty()
        || !regex.starts_with('^') && regex.replace(r"\/", "").contains('/')
        || !has_signs && flags.contains(['m', 's', 'u', 'x']);
    if is_path || !flags.chars().all(|flag| "gimsux".contains(flag)) {
        return None;
    }
    Some(match flags.replace(['g', 'u'], "").as_str() {
        "" => regex.into(),
        flags => format!("(?{flags}){regex}"),
    })
}

impl Linter<'_, '_> {
    pub(super) fn operators(&mut self, path: &str, members: &[Member]) -> Vec<Entry> {
        let (mut kept, mut either, mut entries) = (Vec::new(), Vec::new(), Vec::new());
        let is_crossed = cross(members, members);
        for member in members {
            let (name, json) = (operator(&member.name).unwrap_or_default(), &member.value);
            if name != member.name {
                let cause = format!("{} is not an operator without a $", clip(&member.name));
                self.warn(member, cause, format!("did you mean {name}?"));
            }
            let value = match name {
                "$gt" | "$gte" | "$lt" | "$lte" if is_crossed => {
                    if either.is_empty() {
                        self.warn(
                            member,
                            "the bounds cross, so only an array can meet both",
                            "for outside the range, use $or",
                        );
                    }
                    either.push(object([(
                        self.copy(path),
                        object([(name.into(), self.as_written(json))]),
                    )]));
                    continue;
                }
                "$in" | "$nin" if let Some(tests) = self.eventbridge_tests(path, member) => {
                    entries.push((if name == "$in" { "$or" } else { "$nor" }.into(), tests));
                    continue;
                }
                "$in" | "$all" if json.elements().is_some_and(<[_]>::is_empty) => {
                    self.warn(member, "an empty list matches nothing", "was it empty by mistake?");
                    self.can_fix = false;
                    self.as_written(json)
                }
                "$regex" if let Some(regex) = json.as_str().and_then(without_slashes) => {
                    self.warn(
                        member,
                        "the slashes are part of the regex",
                        "leave them out or, if they are meant, write [/]",
                    );
                    quote(&regex)
                }
                "$asJson" => self.inner_clause(json),
                "$elemMatch" => self.elem_match(member),
                "$not" | "$asBase64"
                    if json
                        .members()
                        .is_some_and(|inner| names_any(inner) || lack_dollars(inner)) =>
                {
                    self.inner_operators(json)
                }
                _ => self.as_written(json),
            };
            kept.push((name.into(), value));
        }
        entries.extend((!either.is_empty()).then(|| ("$or".into(), list(either))));
        entries.extend((!kept.is_empty()).then(|| (path.into(), object(kept))));
        entries
    }

    pub(super) fn elem_match(&mut self, member: &Member) -> String {
        if member.value.members().is_some_and(|inner| names_only(inner) || lack_dollars(inner)) {
            self.inner_operators(&member.value)
        } else {
            self.inner_clause(&member.value)
        }
    }

    /// Among operators there is no room for an `$or`.
    fn inner_operators(&mut self, json: &Json) -> String {
        match <[Entry; 1]>::try_from(self.operators("", json.members().unwrap_or_default())) {
            Ok([(path, fixed)]) if path.is_empty() => fixed,
            _ => {
                self.can_fix = false;
                String::new()
            }
        }
    }

    /// A value that is compared as it is, unless it looks like a regex.
    pub(super) fn literal(&mut self, member: &Member) -> String {
        let text = member.value.as_str().filter(|text| {
            text.starts_with("/^") || ["$/", ".*"].iter().any(|sign| text.contains(sign))
        });
        let Some(regex) = text.and_then(without_slashes) else {
            return self.as_written(&member.value);
        };
        self.warn(
            member,
            "a regex in slashes is compared as text",
            "use $regex, or $eq if that is meant",
        );
        object([("$regex".into(), quote(&regex))])
    }

    /// For a list with any of EventBridge's tests, the clauses that its items stand for.
    pub(super) fn eventbridge_tests(&mut self, path: &str, member: &Member) -> Option<String> {
        let items = member.value.elements()?;
        let cause = format!(
            "{} is a test of EventBridge, and is compared as an object here",
            items.iter().find_map(test_of)?.name
        );
        self.warn(member, cause, "use operators, or put the pattern in x-json-eventbridge");
        let clauses = items.iter().map(|item| {
            let operators = test_of(item).map_or_else(
                || Some(vec![("$eq".into(), self.as_written(item))]),
                |test| self.translate(&test.name, &test.value),
            );
            // An object that repeats `$not` would not survive being pasted into a program.
            let operators = operators?;
            let size = if operators.len() > 2 { 1 } else { 2 };
            Some(clause(
                operators
                    .chunks(size)
                    .map(|some| (self.copy(path), object(some.to_vec())))
                    .collect(),
            ))
        });
        let clauses: Option<Vec<_>> = clauses.collect();
        self.can_fix &= clauses.is_some();
        Some(list(clauses.unwrap_or_default()))
    }

    /// The operators that say what a test does, of a field that has one value.
    fn translate(&self, test: &str, operand: &Json) -> Option<Vec<Entry>> {
        let one = |name: &str| Some(vec![(name.into(), self.as_written(operand))]);
        match (test, test_of(operand)) {
            ("prefix" | "suffix", Some(inner)) => {
                let text = regex_syntax::escape(inner.value.as_str()?);
                let regex =
                    if test == "prefix" { format!("(?i)^{text}") } else { format!("(?i){text}$") };
                Some(vec![("$regex".into(), quote(&regex))])
            }
            ("exactly", _) => one("$eq"),
            ("numeric", _) => {
                let bound = |[sign, number]: &[Json; 2]| {
                    Some((operator(sign.as_str()?)?.into(), self.as_written(number)))
                };
                operand.elements()?.as_chunks().0.iter().map(bound).collect()
            }
            ("anything-but", inner) => {
                let excepted = match inner {
                    None => one(if operand.elements().is_some() { "$nin" } else { "$ne" })?,
                    Some(inner) => {
                        let operands =
                            inner.value.elements().unwrap_or(std::slice::from_ref(&inner.value));
                        let not = |operand| {
                            Some(("$not".into(), object(self.translate(&inner.name, operand)?)))
                        };
                        operands.iter().map(not).collect::<Option<_>>()?
                    }
                };
                Some([vec![("$exists".into(), "true".into())], excepted].concat())
            }
            _ => one(operator(test)?),
        }
    }
}

fn test_of(json: &Json) -> Option<&Member> {
    match json.members()? {
        [only] if TESTS.contains(&only.name.as_str()) => Some(only),
        _ => None,
    }
}
