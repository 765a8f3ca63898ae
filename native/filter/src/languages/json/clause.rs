//! Clauses: the objects whose members name fields or combine other clauses.

use super::operator::{self, OPERATORS, Target};
use super::text::{Json, Member, Shape};
use super::{Compiler, SUBSCRIBER_KEYS, Scope, dotted, each};
use crate::languages::predicate::Predicate;
use crate::languages::refusal::{Refusal, excerpt, suggest};
use crate::message::PROPERTIES;
use crate::message::path::{Path, Root};

const MEMBERS: [&str; 11] = [
    "$and",
    "$or",
    "$nor",
    "$ne",
    "$not",
    "$headers",
    "$properties",
    "$routingKey",
    "$elemMatch",
    "$asJson",
    "$comment",
];

/// Whether `name` starts with `$` and is none of the names that .NET and JSON Schema bodies carry.
pub(super) fn is_reserved(name: &str) -> bool {
    name.starts_with('$') && !["$type", "$schema", "$id", "$ref", "$values"].contains(&name)
}

impl Compiler<'_> {
    pub(super) fn filter(&mut self, json: &Json, scope: Scope) -> Result<Predicate, Refusal> {
        match &json.shape {
            Shape::Array(clauses) => {
                each(clauses, |clause| self.clause(clause, scope)).map(Predicate::all)
            }
            Shape::Object(_) => self.clause(json, scope),
            Shape::Scalar(_) => {
                let twice = json.as_str().is_some_and(|text| text.starts_with(['{', '[']));
                let hint = if twice {
                    "it was encoded twice: stringify it once"
                } else {
                    r#"write {"field": value}"#
                };
                Err(json.unexpected("an object or an array of objects", hint))
            }
        }
    }

    pub(super) fn clause(&mut self, json: &Json, scope: Scope) -> Result<Predicate, Refusal> {
        each(members(json)?, |member| self.member(member, scope)).map(Predicate::all)
    }

    /// An array of clauses, or an object of which each member is one.
    fn clauses(&mut self, json: &Json, scope: Scope) -> Result<Vec<Predicate>, Refusal> {
        match &json.shape {
            Shape::Array(clauses) => each(clauses, |clause| self.clause(clause, scope)),
            Shape::Object(_) => each(members(json)?, |member| self.member(member, scope)),
            Shape::Scalar(_) => {
                Err(json.unexpected("an array of clauses", r#"write [{"field": value}, ...]"#))
            }
        }
    }

    fn alternatives(&mut self, json: &Json, scope: Scope) -> Result<Predicate, Refusal> {
        reject_lone_comment(json)?;
        self.clauses(json, scope).map(Predicate::any)
    }

    fn member(&mut self, member: &Member, scope: Scope) -> Result<Predicate, Refusal> {
        let value = &member.value;
        match member.name.as_str() {
            "$and" => self.clauses(value, scope).map(Predicate::all),
            "$or" => self.alternatives(value, scope),
            "$ne" | "$nor" => self.alternatives(value, scope).map(Predicate::negate),
            "$not" => self.clause(value, scope).map(Predicate::negate),
            "$comment" => Ok(Predicate::always()),
            "$headers" | "$properties" | "$routingKey" if scope != Scope::Message => {
                let hint = if self.regexes.is_none() {
                    "an audience tests only destination and labels"
                } else {
                    "move it to the top of the filter"
                };
                Err(Refusal::new(format!("{} is not allowed here", member.name), hint)
                    .at(member.offset))
            }
            "$headers" => self.clause(value, Scope::Inside(Root::Headers)),
            "$properties" => self.clause(value, Scope::Inside(Root::Properties)),
            "$routingKey" => self.field(&self.target(Path::of(Root::RoutingKey, [])), value),
            "$elemMatch" if scope != Scope::Audience => {
                self.operator(&self.target(Path::of(scope.root(), [])), member, &[])
            }
            "$asJson" if matches!(scope, Scope::Message | Scope::Inside(Root::Nested)) => {
                self.operator(&self.target(Path::of(scope.root(), [])), member, &[])
            }
            _ => {
                let path =
                    path(&member.name, scope).map_err(|refusal| refusal.at(member.offset))?;
                self.field(&self.target(path), value)
            }
        }
    }

    /// A literal or an object of operators.
    pub(super) fn field(&mut self, target: &Target, json: &Json) -> Result<Predicate, Refusal> {
        match json.members() {
            Some(members) if operator::names_any(members) => self.operators(target, members),
            _ => target.equals(json),
        }
    }
}

/// A comment always holds, so as an alternative it would take every message.
fn reject_lone_comment(alternatives: &Json) -> Result<(), Refusal> {
    let is_comment = |member: &&Member| member.name == "$comment";
    let mut clauses = alternatives.elements().unwrap_or_default().iter().filter_map(Json::members);
    let in_array = clauses
        .find(|members| members.iter().all(|member| is_comment(&member)))
        .and_then(<[_]>::first);
    match in_array.or_else(|| alternatives.members()?.iter().find(is_comment)) {
        Some(comment) => {
            let hint = "put it beside a test, or outside the list";
            Err(Refusal::new("a $comment is an alternative that always holds", hint)
                .at(comment.offset))
        }
        None => Ok(()),
    }
}

fn members(json: &Json) -> Result<&[Member], Refusal> {
    match json.members() {
        Some([]) => {
            let hint = "was a variable undefined? To take every message, use [] as the filter";
            Err(Refusal::new("an empty clause", hint).at(json.offset))
        }
        Some(members) => Ok(members),
        None => Err(json.unexpected("a clause", r#"write {"field": value}"#)),
    }
}

fn path(text: &str, scope: Scope) -> Result<Path, Refusal> {
    let path = dotted::parse(scope.root(), text)?;
    let first = path.keys[0].name.as_str();
    let name = excerpt(first);
    if text.starts_with('$') && is_reserved(first) {
        let hint = if OPERATORS.contains(&first) {
            format!(r#"put it under a field: {{"field": {{"{name}": ...}}}}"#)
        } else if matches!(first, "$expr" | "$where") {
            operator::COMPUTED.into()
        } else if first == "$" {
            "a path has no leading $.".into()
        } else if MEMBERS.contains(&first) {
            format!(r#"write {{"{name}": {{"name": ...}}}}"#)
        } else {
            suggest(first, MEMBERS, &format!(r"for a field of that name, write \\{name}"))
        };
        return Err(Refusal::new(format!("{} is not a member of a clause", excerpt(text)), hint));
    }
    match scope {
        Scope::Audience if !SUBSCRIBER_KEYS.contains(&first) => Err(Refusal::new(
            format!("a subscriber has no {name}"),
            "start the path with destination or labels",
        )),
        Scope::Inside(Root::Properties) if !PROPERTIES.contains(&text) => {
            let hint = suggest(text, PROPERTIES, "for a header, use $headers");
            Err(Refusal::new(format!("unknown property {}", excerpt(text)), hint))
        }
        _ => Ok(path),
    }
}
