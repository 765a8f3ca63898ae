//! From a predicate to sequences of keys, such that a message that matches has every key of at
//! least one sequence. Leaving a key out is always safe; it only adds candidates.

use super::probe::{Probe, Reading, network_hash};
use crate::interner::Interned;
use crate::languages::predicate::cast::Cast;
use crate::languages::predicate::interval::{Bound, Interval};
use crate::languages::predicate::{Condition, Predicate, Test};
use crate::limits;
use crate::message::path::Path;
use crate::meter::{Budget, Meter};
use crate::value::{Literal, Value, hash};
use std::sync::Arc;

/// A conjunction multiplies alternatives only up to this, or up to its widest member.
const COMBINATIONS: usize = 64;
/// The same for a member that has windows.
const COMBINATIONS_WITH_WINDOWS: usize = 8;
/// The lengths of windows. Each is one more pass over a string, and a shorter substring is found too often.
const WINDOW_BYTES: [usize; 3] = [8, 4, 3];
/// The most windows that are taken from one substring.
const WINDOWS: usize = 4;
/// Keys in a sequence, which bounds the depth of the index.
const LONGEST: usize = 16;
/// The same where there are many sequences.
const LONGEST_WHEN_WIDE: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    pub probe: Interned<Probe>,
    pub wanted: Wanted,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Wanted {
    Hash(u64),
    Overlap(Arc<Interval>),
}

/// With no sequence, nothing matches. With one that is empty, anything may.
pub(crate) type Alternatives = Vec<Vec<Key>>;

/// Whether substrings give keys. Reading a string's windows costs more than a search of it, so it pays only for many filters.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Windows {
    Used,
    Unused,
}

pub(crate) fn sequences(predicate: &Predicate, windows: Windows) -> Alternatives {
    let mut sequences = derive(predicate, None, windows);
    for sequence in &mut sequences {
        // Those of the body come last, so that it is not read where the others fail.
        sequence.sort_by(|a, b| {
            (a.probe.path.root.is_body(), a).cmp(&(b.probe.path.root.is_body(), b))
        });
        sequence.dedup();
    }
    let mut longest = LONGEST;
    loop {
        sequences.sort();
        sequences.dedup();
        if longest == 1 || sequences.iter().map(Vec::len).sum::<usize>() <= limits::FILTER_KEYS {
            return sequences;
        }
        longest -= 1;
        sequences.iter_mut().for_each(|sequence| sequence.truncate(longest));
    }
}

/// The casts that a predicate stands inside: the outermost field, and the way from there.
#[derive(Clone, Copy)]
struct Inside<'a> {
    cast: Cast,
    path: &'a Interned<Path>,
    outer: Option<&'a Inside<'a>>,
}

fn probe<'a>(
    reading: Reading,
    mut path: &'a Interned<Path>,
    mut inside: Option<&Inside<'a>>,
) -> Interned<Probe> {
    let mut casts = Vec::new();
    while let Some(level) = inside {
        // A probe of the field itself finds its leaves too, and sooner.
        if level.cast != Cast::Leaves {
            casts.insert(0, (level.cast, path.clone()));
        }
        (path, inside) = (level.path, level.outer);
    }
    Interned::unshared(Probe { reading, path: path.clone(), casts })
}

fn anything() -> Alternatives {
    vec![Vec::new()]
}

fn derive(predicate: &Predicate, inside: Option<&Inside<'_>>, windows: Windows) -> Alternatives {
    match predicate {
        Predicate::Condition(condition) if !condition.negated => {
            of_condition(condition, inside, windows)
        }
        Predicate::All(parts) => conjunction(parts, inside, windows),
        Predicate::Any(parts) => {
            alternatives(parts.iter().map(|part| derive(part, inside, windows)))
        }
        // Not `a < 5` is not `a >= 5`: `a` may be missing, or a string.
        Predicate::Condition(_) | Predicate::Not(_) => anything(),
    }
}

fn alternatives(parts: impl Iterator<Item = Alternatives>) -> Alternatives {
    let all: Alternatives = parts.flatten().collect();
    if all.iter().any(Vec::is_empty) { anything() } else { all }
}

fn conjunction(parts: &[Predicate], inside: Option<&Inside<'_>>, windows: Windows) -> Alternatives {
    let (mut members, mut ranges) = (Vec::new(), Vec::new());
    for part in parts {
        match range(part, inside) {
            Some(range) => ranges.push(range),
            None => members.push(derive(part, inside, windows)),
        }
    }
    // Two bounds on one field form one interval. Crossed ones can still both be met by an
    // array, so one of them is dropped.
    ranges.sort();
    ranges.dedup_by(|(probe, next), (kept_probe, kept)| {
        let both = Interval {
            low: next.low.clone().max(kept.low.clone()),
            high: next.high.clone().min(kept.high.clone()),
        };
        if probe == kept_probe && both.low <= both.high {
            *kept = both;
        }
        probe == kept_probe
    });
    members.extend(ranges.into_iter().map(overlap));
    combine(members)
}

fn combine(mut members: Vec<Alternatives>) -> Alternatives {
    if members.iter().any(Vec::is_empty) {
        return Vec::new();
    }
    // Windows take what room is left.
    members.retain(|member| !member[0].is_empty());
    members.sort_by_cached_key(|member| (has_windows(member), std::cmp::Reverse(member.len())));
    let longest = |sequences: &Alternatives| sequences.iter().map(Vec::len).max().unwrap_or(0);
    let mut members = members.into_iter();
    let mut combined = members.next().unwrap_or_else(anything);
    let room = combined.len().max(COMBINATIONS);
    let length = if room > COMBINATIONS { LONGEST_WHEN_WIDE } else { LONGEST };
    let mut used = longest(&combined);
    for member in members {
        let needed = longest(&member);
        let room =
            if has_windows(&member) { combined.len().max(COMBINATIONS_WITH_WINDOWS) } else { room };
        if combined.len() * member.len() <= room && used + needed <= length {
            combined = combined
                .iter()
                .flat_map(|a| member.iter().map(move |b| [&a[..], b].concat()))
                .collect();
            used += needed;
        }
    }
    combined
}

fn has_windows(alternatives: &Alternatives) -> bool {
    alternatives.iter().flatten().any(|key| key.probe.reading.is_window())
}

/// Windows from one end of `text` to the other, as there is no telling where it differs from other filters' texts.
fn substring(text: &str, path: &Interned<Path>, inside: Option<&Inside<'_>>) -> Alternatives {
    let Some(len) = WINDOW_BYTES.into_iter().find(|len| *len <= text.len()) else {
        return anything();
    };
    let (probe, count) =
        (probe(Reading::Window(len), path, inside), text.len().div_ceil(len).min(WINDOWS));
    let key = |n: usize| {
        let window = &text.as_bytes()[n * (text.len() - len) / (count - 1).max(1)..][..len];
        Key { probe: probe.clone(), wanted: Wanted::Hash(hash(window)) }
    };
    vec![(0..count).map(key).collect()]
}

fn range(
    predicate: &Predicate,
    inside: Option<&Inside<'_>>,
) -> Option<(Interned<Probe>, Interval)> {
    match predicate {
        Predicate::Condition(condition) if !condition.negated => bounded(condition, inside),
        _ => None,
    }
}

fn bounded(
    condition: &Condition,
    inside: Option<&Inside<'_>>,
) -> Option<(Interned<Probe>, Interval)> {
    let Test::Compare(order, bound) = &condition.test else { return None };
    let (reading, bound) = (Reading::ordering(bound.value())?, Bound::of(bound.value()));
    let (low, high) =
        if order.is_lower_bound() { (bound, Bound::HIGHEST) } else { (Bound::LOWEST, bound) };
    Some((probe(reading, &condition.path, inside), Interval { low, high }))
}

fn overlap((probe, interval): (Interned<Probe>, Interval)) -> Alternatives {
    vec![vec![Key { probe, wanted: Wanted::Overlap(Arc::new(interval)) }]]
}

fn of_condition(
    condition: &Condition,
    inside: Option<&Inside<'_>>,
    windows: Windows,
) -> Alternatives {
    let path = &condition.path;
    let hashed = |reading, hash| {
        vec![vec![Key { probe: probe(reading, path, inside), wanted: Wanted::Hash(hash) }]]
    };
    // Null has no hash, which is right: it also matches a missing field.
    let keyed = |reading: Reading, value: Value<'_>| match reading
        .hash_of(&value, &Meter::new(Budget::default()))
    {
        Ok(Some(hash)) => hashed(reading, hash),
        _ => anything(),
    };
    let affix = |reading: fn(usize) -> Reading, text: &str| match text {
        "" => anything(),
        _ => keyed(reading(text.len()), Value::String(text)),
    };
    let equal = |literal: &Literal| keyed(Reading::Value, literal.value());
    match &condition.test {
        Test::Equals(literal) => equal(literal),
        Test::In(choices) => {
            alternatives(choices.scalars.iter().chain(&choices.containers).map(equal))
        }
        Test::Compare(..) => bounded(condition, inside).map_or_else(anything, overlap),
        Test::Wildcard(wildcard) => {
            let longest = wildcard
                .middle
                .iter()
                .max_by_key(|part| part.len())
                .filter(|_| windows == Windows::Used);
            combine(vec![
                affix(Reading::Prefix, &wildcard.prefix),
                affix(Reading::Suffix, &wildcard.suffix),
                longest.map_or_else(anything, |part| substring(part, path, inside)),
            ])
        }
        Test::Regex(regex)
            if windows == Windows::Used
                && regex.needles.iter().any(|needle| needle.text != regex.prefix) =>
        {
            let folded = Inside { cast: Cast::Folded, path, outer: inside };
            let needles = regex.needles.iter().map(|needle| match needle.is_folded {
                true => substring(&needle.text, Path::itself(), Some(&folded)),
                false => substring(&needle.text, path, inside),
            });
            combine(vec![affix(Reading::Prefix, &regex.prefix), alternatives(needles)])
        }
        Test::Regex(regex) => affix(Reading::Prefix, &regex.prefix),
        Test::Network(network) => {
            hashed(Reading::Network(network.prefix_len()), network_hash(*network))
        }
        Test::Bucket(buckets) => {
            let probe = probe(Reading::Bucket(buckets.hashing), path, inside);
            let key = |bucket| Key { probe: probe.clone(), wanted: Wanted::Hash(hash(bucket)) };
            buckets.wanted.iter().map(|bucket| vec![key(*bucket)]).collect()
        }
        Test::Within(cast, inner) => {
            derive(inner, Some(&Inside { cast: *cast, path, outer: inside }), windows)
        }
        Test::Exists | Test::Type(_) | Test::Size(_) | Test::Mod(_) => anything(),
    }
}
