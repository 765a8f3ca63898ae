//! Guesses at what was meant, from a condition that missed and the message that it missed.

use super::wording::clip;
use crate::languages::predicate::cast::Cast;
use crate::languages::predicate::{Condition, Test, time};
use crate::languages::refusal::nearest;
use crate::message::path::{self, Field, Path, Root};
use crate::value::{Kind, Literal, Lookup, Number, Value, fold};

/// A hint looks at no more members than this in one place, and ten times as many names or bytes.
const GLANCE: usize = 200;

fn operand(condition: &Condition) -> Option<&Literal> {
    match &condition.test {
        Test::Equals(literal) | Test::Compare(_, literal) => Some(literal),
        Test::In(choices) => choices.scalars.last(),
        _ => None,
    }
}

/// The type of the one scalar found and the type that the condition compares with, if they differ.
pub(super) fn other_kind(condition: &Condition, field: &Field<'_>) -> Option<(Kind, Kind)> {
    let (wanted, [found]) = (operand(condition)?.value().kind(), field.values()) else {
        return None;
    };
    (found.is_scalar() && found.kind() != wanted).then(|| (found.kind(), wanted))
}

/// Why `$asTime` cannot read the first value of its field, if so.
pub(super) fn bad_time(condition: &Condition, field: &Field<'_>) -> Option<&'static str> {
    let Test::Within(Cast::Time, _) = condition.test else { return None };
    let found = field.values().first()?;
    let found = found.as_array().and_then(|array| array.iter().next()).unwrap_or(*found);
    let is_readable = found
        .as_str()
        .is_some_and(|text| text.len() > GLANCE * 10 || time::instant(text).is_some());
    time::why_not(found).filter(|_| !is_readable)
}

pub(super) fn for_miss(
    condition: &Condition,
    field: &Field<'_>,
    root: Value<'_>,
    lookup: &Lookup,
) -> Option<String> {
    let Some(found) = field.values().first() else {
        return misplaced(&condition.path, root, lookup);
    };
    let is_pattern = condition.path.is_flat;
    match (operand(condition).map(Literal::value), *found) {
        (_, Value::String(text)) if text.len() > GLANCE * 10 => None,
        (Some(Value::Number(_)), Value::String(text)) if Number::parse(text).is_some() => {
            Some(if is_pattern { "write the number in quotes" } else { "try $asNumber" }.into())
        }
        (Some(Value::String(text)), Value::Number(_)) if Number::parse(text).is_some() => {
            Some("write the number without quotes".into())
        }
        (Some(Value::String("true" | "false")), Value::Bool(_)) => {
            Some("write the boolean without quotes".into())
        }
        (Some(Value::String(wanted)), Value::String(text))
            if wanted != text && fold(wanted) == fold(text) =>
        {
            Some(format!(
                "the letter case differs; try {}",
                if is_pattern { "equals-ignore-case" } else { "$equalsIgnoreCase" }
            ))
        }
        (Some(Value::String(wanted)), Value::String(text))
            if wanted != text && wanted.trim() == text.trim() =>
        {
            Some("they differ in white space".into())
        }
        (Some(Value::String(wanted)), Value::String(text))
            if has_loose_accent(wanted) != has_loose_accent(text) =>
        {
            Some(
                "only one of them has accents as separate characters; normalise both to NFC".into(),
            )
        }
        _ => None,
    }
}

fn has_loose_accent(text: &str) -> bool {
    text.contains(|c| ('\u{300}'..='\u{36f}').contains(&c))
}

/// Where a missing field probably is.
fn misplaced(path: &Path, root: Value<'_>, lookup: &Lookup) -> Option<String> {
    match root {
        Value::Array(_) if path.root == Root::Body => {
            Some("the body is a batch; wrap the clause in $elemMatch".into())
        }
        Value::String(_) if holds_json(root, None, lookup) => {
            Some("the body is a string that holds JSON: it was encoded twice; wrap the clause in $asJson".into())
        }
        _ => near_name(path, root, lookup).or_else(|| envelope(path, root, "", 3, lookup)),
    }
}

/// Looks at the place where the path breaks off.
fn near_name(path: &Path, root: Value<'_>, lookup: &Lookup) -> Option<String> {
    let names: Vec<_> = path.keys.iter().map(|key| key.name.as_str()).collect();
    let (known, parent) = (0..names.len()).rev().find_map(|known| {
        let field = Path::of(path.root, names[..known].iter().copied()).reach(root, lookup).ok()?;
        Some((known, *field.values().first()?))
    })?;
    let spelled = |names: &[&str]| {
        clip(&names.iter().map(|name| path::escape(name)).collect::<Vec<_>>().join("."))
    };
    if holds_json(parent, None, lookup) {
        return Some(format!(
            "{} is a string that holds JSON; try $asJson",
            spelled(&names[..known])
        ));
    }
    let parent =
        parent.as_array().and_then(|array| array.iter().next()).unwrap_or(parent).as_object()?;
    let near = nearest(names[known], parent.iter().take(GLANCE * 10).map(|(key, _)| key))?;
    let only_case = fold(near) == fold(names[known]);
    let mut fixed = names.clone();
    fixed[known] = near;
    Some(format!(
        "{}did you mean {}?",
        if only_case { "the letter case differs; " } else { "" },
        spelled(&fixed)
    ))
}

/// Looks for the path inside the members of `value`, a few levels down.
fn envelope(
    path: &Path,
    value: Value<'_>,
    prefix: &str,
    levels: usize,
    lookup: &Lookup,
) -> Option<String> {
    let inner = value
        .as_object()?
        .iter()
        .take(GLANCE)
        .map(|(key, inner)| (format!("{prefix}{}", path::escape(&clip(key))), inner));
    let inner: Vec<_> = inner.collect();
    let here = inner.iter().find_map(|(name, inner)| {
        let inner = inner.as_array().and_then(|array| array.iter().next()).unwrap_or(*inner);
        if reaches(path, inner, lookup) {
            return Some(format!(
                "it lies inside {name}; try {name}.{}",
                clip(&Path { root: Root::Body, ..path.clone() }.to_string())
            ));
        }
        holds_json(inner, Some(path), lookup)
            .then(|| format!("it lies inside the JSON text of {name}; try $asJson"))
    });
    let levels = levels.checked_sub(1).filter(|levels| *levels > 0);
    here.or_else(|| {
        inner
            .iter()
            .find_map(|(name, inner)| envelope(path, *inner, &format!("{name}."), levels?, lookup))
    })
}

fn reaches(path: &Path, value: Value<'_>, lookup: &Lookup) -> bool {
    path.reach(value, lookup).is_ok_and(|field| !field.values().is_empty())
}

/// Whether `value` is the text of an object or array, in which `path`, if given, leads somewhere.
fn holds_json(value: Value<'_>, path: Option<&Path>, lookup: &Lookup) -> bool {
    let mut test = |inner: Value<'_>, lookup: &Lookup| {
        Ok(path.is_none_or(|path| reaches(path, inner, lookup)))
    };
    value.as_str().is_some_and(|text| text.trim_start().starts_with(['{', '[']))
        && Cast::Json.any(&Field::One(value), false, lookup, &mut test) == Ok(true)
}
