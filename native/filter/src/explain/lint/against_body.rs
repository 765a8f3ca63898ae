//! The mistakes in a JSON filter that only a body can show.

use super::json::{Entry, Linter, clause, object, quote};
use crate::explain::wording::clip;
use crate::languages::json::text::Member;
use crate::languages::json::{self, dotted};
use crate::languages::pattern::Regexes;
use crate::languages::predicate::eval::Reader;
use crate::limits;
use crate::message::content::Content;
use crate::message::path::{Field, Root, escape, is_digits};
use crate::meter::price;
use crate::value::{Lookup, Value};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Of an array on the way to a dotted key, no more are looked at.
const FIRST_ELEMENTS: usize = 20;

impl Linter<'_, '_> {
    /// Whether a path finds something as it is written.
    pub(super) fn is_found(&mut self, path: &str) -> bool {
        self.content
            .as_deref_mut()
            .and_then(|content| reach(path, content))
            .is_some_and(|field| !field.values().is_empty())
    }

    pub(super) fn is_object(&mut self, path: &str) -> bool {
        let field = self.content.as_deref_mut().and_then(|content| reach(path, content));
        field.is_some_and(|field| matches!(field.values(), [Value::Object(_), ..]))
    }

    /// The path of `member` with dots escaped, if that finds a field where it finds none as it is.
    pub(super) fn with_dotted_keys(&mut self, member: &Member) -> Option<String> {
        let parts: Vec<_> = member.name.split('.').collect();
        if parts.len() < 3 || member.name.contains('\\') || self.is_found(&member.name) {
            return None;
        }
        let content = self.content.as_deref_mut()?;
        let path =
            spell(body(content)?, &parts, content.lookup()).filter(|path| *path != member.name)?;
        let hint = format!("escape the key's own dots: {}", clip(&quote(&path)));
        self.warn(member, "the body has a key with dots there, which the path takes apart", hint);
        Some(path)
    }

    /// Puts conditions that go through one array under `$elemMatch`, if they all hold, and in no one element.
    pub(super) fn with_one_element(
        &mut self,
        entries: Vec<Entry>,
        clauses: &[&[Member]],
    ) -> Vec<Entry> {
        if self.content.is_none() {
            return entries;
        }
        // The deepest array comes first.
        let mut below = BTreeMap::<_, Vec<_>>::new();
        // These two are about all elements together.
        let is_of_one = |(path, test): &Entry| {
            !path.starts_with('$') && !test.contains(r#""$all""#) && !test.contains(r#""$hash""#)
        };
        for (position, (path, _)) in
            entries.iter().enumerate().filter(|(_, entry)| is_of_one(entry))
        {
            for (dot, _) in path
                .match_indices('.')
                .filter(|(dot, _)| !path[..*dot].ends_with('\\'))
                .take(limits::PATH_KEYS)
            {
                if !path[dot + 1..].split('.').next().is_some_and(is_digits) {
                    below.entry((Reverse(dot), &path[..dot])).or_default().push(position);
                }
            }
        }
        let mut fixed: Vec<_> = entries.iter().cloned().map(Some).collect();
        for ((Reverse(dot), array), mut positions) in below {
            positions.retain(|position| fixed[*position].as_ref() == Some(&entries[*position]));
            let apart: Vec<_> =
                positions.iter().map(|position| entries[*position].clone()).collect();
            let Some(joint) = self
                .content
                .as_deref_mut()
                .and_then(|content| joint_that_fails(array, &apart, content))
            else {
                continue;
            };
            let mut members = clauses.iter().copied().flatten();
            if let Some(member) = members.find(|member| member.name.starts_with(array)) {
                let [first, second] = [0, 1].map(|n| clip(&apart[n].0[dot + 1..]));
                let cause = format!(
                    "{first} and {second} were met by different elements of {}",
                    clip(array)
                );
                self.warn(member, cause, "for one and the same element, use $elemMatch");
            }
            positions.iter().for_each(|position| fixed[*position] = None);
            fixed[positions[0]] = Some(joint);
        }
        fixed.into_iter().flatten().collect()
    }
}

/// Conditions as the `$elemMatch` of `array`, if they hold only `apart`.
fn joint_that_fails(array: &str, apart: &[Entry], content: &mut Content<'_>) -> Option<Entry> {
    // Two values of one field are meant for different elements.
    let is_of_one_field = apart.iter().all(|(path, _)| *path == apart[0].0);
    if is_of_one_field
        || !reach(array, content)?.values().iter().any(|value| value.as_array().is_some())
    {
        return None;
    }
    let inside = apart.iter().map(|(path, test)| (path[array.len() + 1..].into(), test.clone()));
    let joint = (array.into(), object([("$elemMatch".into(), clause(inside.collect()))]));
    let mut holds = |entries: Vec<Entry>| {
        let (text, meter) = (clause(entries), content.meter());
        meter
            .charge(price::lint(text.len()))
            .and_then(|()| meter.charge_call(price::RECOMPILE))
            .ok()?;
        json::filter(&text, &mut Regexes::default())
            .ok()?
            .holds(&mut Reader::new(content, None), meter)
            .ok()
    };
    (holds(apart.into())? && !holds(vec![joint.clone()])?).then_some(joint)
}

fn body<'m>(content: &mut Content<'m>) -> Option<Value<'m>> {
    content.try_body(Root::Body).ok()?.then(|| content.body().ok())?
}

fn reach<'m>(path: &str, content: &mut Content<'m>) -> Option<Field<'m>> {
    dotted::parse(Root::Body, path).ok()?.reach(body(content)?, content.lookup()).ok()
}

/// The path to a field of `value` whose keys, joined, are `parts`.
fn spell(value: Value<'_>, parts: &[&str], lookup: &Lookup) -> Option<String> {
    if let (Some(array), [position, rest @ ..]) = (value.as_array(), parts)
        && let Ok(number) = position.parse()
    {
        return Some(format!(
            "{position}.{}",
            spell(array.get(number, lookup.meter).ok()??, rest, lookup)?
        ));
    }
    let elements = value.as_array().into_iter().flat_map(|array| array.iter().take(FIRST_ELEMENTS));
    [value].into_iter().chain(elements).filter_map(Value::as_object).find_map(|object| {
        (1..=parts.len()).find_map(|taken| {
            let key = parts[..taken].join(".");
            lookup.meter.charge(price::lint(key.len())).ok()?;
            let member = lookup.get(object, &key).ok()??;
            match &parts[taken..] {
                [] => Some(escape(&key)),
                rest => Some(format!("{}.{}", escape(&key), spell(member, rest, lookup)?)),
            }
        })
    })
}
