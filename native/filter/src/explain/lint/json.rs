//! Goes through the clauses of a JSON filter, and writes each again as it was probably meant.

use super::{Findings, operators, paths};
use crate::explain::wording::clip;
use crate::languages::Language;
use crate::languages::eventbridge::Pattern;
use crate::languages::json::operator::names_any;
use crate::languages::json::text::{Json, Member, Shape, value_at};
use crate::limits;
use crate::message::content::Content;
use crate::message::path::escape;
use foldhash::{HashMap, HashSet};
use std::slice;

/// A member of a fixed clause: its name, and its value as text.
pub(super) type Entry = (String, String);

pub(super) struct Linter<'l, 'm> {
    text: &'l str,
    findings: Findings,
    /// False once there is a mistake with no fix.
    pub can_fix: bool,
    /// The bytes left for copies of paths, of which one fix can make thousands.
    room: usize,
    /// A message, while the clauses are about its body.
    pub content: Option<&'l mut Content<'m>>,
}

pub(super) fn lint(text: &str, language: Language, content: Option<&mut Content<'_>>) -> Findings {
    let json = Json::parse(text).expect("it has been compiled");
    let mut linter = Linter {
        text,
        findings: Findings::default(),
        can_fix: true,
        room: limits::FILTER_BYTES * 2,
        content,
    };
    let fixed = if language == Language::Json && is_pattern(&json) {
        let cause = "it is an EventBridge pattern, whose lists and objects are compared whole here";
        linter.findings.warn(0..text.len(), cause, "use the argument x-json-eventbridge");
        (Language::Eventbridge, text.trim().into())
    } else {
        (language, linter.filter(&json))
    };
    let Linter { mut findings, can_fix, .. } = linter;
    for warning in &mut findings.warnings {
        warning.place = if warning.span.start == 0 {
            String::new()
        } else {
            clip(&json.place(warning.span.start))
        };
    }
    Findings { fixed: can_fix.then_some(fixed).into_iter().collect(), ..findings }
}

/// Lists of plain values at the top do not show it, as those are also meant as `$in`. So is the key `in`.
pub(super) fn is_pattern(json: &Json) -> bool {
    let is_bare = |member: &Member| matches!(&*member.name, "in" | "nin");
    let is_nested = |member: &Member| member.value.find(&|part| part.members()).is_some();
    json.members().is_some_and(|members| members.iter().any(is_nested))
        && json.find(&|part| part.members()?.iter().find(|member| is_bare(member))).is_none()
        && Pattern::resembles(json)
}

pub(super) fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub(super) fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}

/// With no name repeated, so that it survives being pasted into a program.
pub(super) fn clause(entries: Vec<Entry>) -> String {
    let mut names = HashSet::default();
    if entries.iter().all(|(name, _)| names.insert(name)) {
        object(entries)
    } else {
        object([("$and".into(), list(entries.into_iter().map(|entry| object([entry]))))])
    }
}

pub(super) fn object(entries: impl IntoIterator<Item = Entry>) -> String {
    let members: Vec<_> =
        entries.into_iter().map(|(name, value)| format!("{}: {value}", quote(&name))).collect();
    format!("{{{}}}", members.join(", "))
}

impl Linter<'_, '_> {
    pub fn as_written(&self, json: &Json) -> String {
        value_at(self.text, json.offset).into()
    }

    /// A copy of `path`, unless the fixed text would be too long to bind.
    pub fn copy(&mut self, path: &str) -> String {
        self.can_fix &= path.len() <= self.room;
        self.room = self.room.saturating_sub(path.len());
        if self.room == 0 { String::new() } else { path.into() }
    }

    pub fn warn(&mut self, member: &Member, cause: impl Into<String>, hint: impl Into<String>) {
        let end = member.value.offset + value_at(self.text, member.value.offset).len();
        self.findings.warn(member.offset..end, cause, hint);
    }

    fn filter(&mut self, json: &Json) -> String {
        let clauses = json.elements().unwrap_or(slice::from_ref(json));
        let mut members = clauses.iter().filter_map(Json::members).flatten();
        if !clauses.is_empty() && members.all(|member| member.name == "$comment") {
            let cause = "a comment tests nothing, so this takes every message";
            self.findings.warn(
                0..self.text.len(),
                cause,
                "add a test or, if that is meant, say so",
            );
            return "[]".into();
        }
        match self.conjunction(json) {
            entries if entries.is_empty() => "[]".into(),
            entries => clause(entries),
        }
    }

    /// A clause about something else than the body.
    pub fn inner_clause(&mut self, json: &Json) -> String {
        let content = self.content.take();
        let fixed = clause(self.conjunction(json));
        self.content = content;
        fixed
    }

    /// A clause, or a list of them that must all hold.
    fn conjunction(&mut self, json: &Json) -> Vec<Entry> {
        let clauses = clauses_of(json);
        let rival = self.rival(&clauses);
        self.joined(&clauses, rival)
    }

    /// The clauses that name `rival` become alternatives.
    fn joined(&mut self, clauses: &[&[Member]], rival: Option<&str>) -> Vec<Entry> {
        let (mut entries, mut either) = (Vec::new(), Vec::new());
        for members in clauses {
            let fixed = self.members(members);
            if members.iter().any(|member| rival == Some(member.name.as_str())) {
                either.push(clause(fixed));
            } else {
                entries.extend(fixed);
            }
        }
        entries.extend((!either.is_empty()).then(|| ("$or".into(), list(either))));
        self.with_one_element(entries, clauses)
    }

    /// A field of which two clauses ask what no one value can give.
    fn rival<'j>(&mut self, clauses: &[&'j [Member]]) -> Option<&'j str> {
        let mut earlier: HashMap<&str, &Json> = HashMap::default();
        let rival =
            clauses.iter().copied().flatten().filter(|member| member.name != "$comment").find(
                |member| {
                    let first = *earlier.entry(&member.name).or_insert(&member.value);
                    match (&first.shape, &member.value.shape) {
                        (Shape::Scalar(a), Shape::Scalar(b)) => a.value().rank(b.value()).is_ne(),
                        (Shape::Object(a), Shape::Object(b)) => {
                            first.offset != member.value.offset
                                && (operators::cross(a, b) || operators::cross(b, a))
                        }
                        _ => false,
                    }
                },
            )?;
        let cause =
            format!("all clauses must hold, so {} needs two values at once", clip(&rival.name));
        self.warn(rival, cause, "for either, use $or or $in, and for an array that has both $all");
        Some(&rival.name)
    }

    fn members(&mut self, members: &[Member]) -> Vec<Entry> {
        let mut entries = Vec::new();
        for member in members {
            let (name, json) = (member.name.as_str(), &member.value);
            let value = match name {
                "$and" => {
                    // Who writes it out means it, as for two tags of one array.
                    let inner = self.joined(&clauses_of(json), None);
                    list((!inner.is_empty()).then(|| clause(inner)))
                }
                "$or" | "$nor" | "$ne" => self.alternatives(member),
                "$not" => clause(self.conjunction(json)),
                "$headers" | "$properties" | "$asJson" => self.inner_clause(json),
                "$elemMatch" => self.elem_match(member),
                "$comment" => self.as_written(json),
                _ => {
                    entries.extend(self.path(member));
                    continue;
                }
            };
            entries.push((name.into(), value));
        }
        entries
    }

    fn alternatives(&mut self, member: &Member) -> String {
        let clauses = clauses_of(&member.value);
        if clauses.is_empty() && member.name == "$or" {
            self.warn(member, "an empty $or matches nothing", "was a list empty by mistake?");
            self.can_fix = false;
        }
        let mut fixed = Vec::new();
        for (position, members) in clauses.into_iter().enumerate() {
            fixed.push(clause(match member.value.elements() {
                Some(clauses) => self.conjunction(&clauses[position]),
                None => self.members(members),
            }));
        }
        list(fixed)
    }

    #[inline(never)] // Keeps its frame out of a recursion.
    fn path(&mut self, member: &Member) -> Vec<Entry> {
        if !paths::has_brackets(&member.name) || self.is_found(&member.name) {
            let path = self.with_dotted_keys(member);
            return self.field(path.as_deref().unwrap_or(&member.name), member);
        }
        let hint = "a position is .0, and an array needs no star; for more, such as any key of an object, use x-json-jmespath";
        self.warn(member, "brackets and stars are part of a key's name", hint);
        let is_any_key =
            member.name.split_once(".*").is_some_and(|(before, _)| self.is_object(before));
        let plain =
            paths::without_brackets(&member.name).filter(|plain| plain != "*" && !is_any_key);
        self.can_fix &= plain.is_some();
        let plain = plain.unwrap_or_default();
        match plain.strip_prefix(paths::ANY_ROW) {
            Some(inner) => vec![("$elemMatch".into(), clause(self.field(inner, member)))],
            None => self.field(&plain, member),
        }
    }

    /// The value of `member`, as the test of the field at `path`.
    fn field(&mut self, path: &str, member: &Member) -> Vec<Entry> {
        let json = &member.value;
        let value = match &json.shape {
            Shape::Object(members) if names_any(members) || operators::lack_dollars(members) => {
                return self.operators(path, members);
            }
            Shape::Object(members) if members.is_empty() => {
                let cause = "{} matches only an empty object, and is what JSON.stringify makes of a RegExp or of undefined members";
                self.warn(
                    member,
                    cause,
                    "for any value, use $exists, and for the empty object $eq",
                );
                r#"{"$exists": true}"#.into()
            }
            Shape::Object(members) => {
                let below = |path: &str, inner: &Member| format!("{path}.{}", escape(&inner.name));
                let hint = format!(
                    "use the path {}, or $eq if that is meant",
                    clip(&below(path, &members[0]))
                );
                self.warn(member, "an object is compared whole", hint);
                return members
                    .iter()
                    .flat_map(|inner| {
                        let path = below(&self.copy(path), inner);
                        self.field(&path, inner)
                    })
                    .collect();
            }
            Shape::Array(items) if !items.is_empty() => return self.array(path, member, items),
            Shape::Array(_) | Shape::Scalar(_) => self.literal(member),
        };
        vec![(path.into(), value)]
    }

    fn array(&mut self, path: &str, member: &Member, items: &[Json]) -> Vec<Entry> {
        const CAUSE: &str = "an array is compared whole";
        if let Some(either) = self.eventbridge_tests(path, member) {
            vec![("$or".into(), either)]
        } else if items.iter().all(|item| item.members().is_some_and(|members| !members.is_empty()))
        {
            self.warn(member, CAUSE, "for one of its objects, use $elemMatch");
            let each =
                |item| (self.copy(path), object([("$elemMatch".into(), self.inner_clause(item))]));
            items.iter().map(each).collect()
        } else {
            self.warn(
                member,
                CAUSE,
                "for any of its values, use $in, or x-json-eventbridge for a pattern",
            );
            vec![(path.into(), object([("$in".into(), self.as_written(&member.value))]))]
        }
    }
}

/// In place of a list of clauses, each member of an object is one.
fn clauses_of(json: &Json) -> Vec<&[Member]> {
    match &json.shape {
        Shape::Object(members) => members.chunks(1).collect(),
        _ => json.elements().unwrap_or_default().iter().filter_map(Json::members).collect(),
    }
}
