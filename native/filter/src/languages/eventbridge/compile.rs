//! The objects of a pattern. It refuses what Event Ruler does, and what that would read in a surprising way.

use super::list::{List, TESTS};
use super::{Node, Pattern};
use crate::interner::Interned;
use crate::languages::json::operator::OPERATORS;
use crate::languages::json::text::{Json, Member, Shape};
use crate::languages::json::{self, each};
use crate::languages::predicate::Predicate;
use crate::languages::refusal::{Refusal, excerpt};
use crate::limits;
use crate::message::path::{Path, Root, Segment};
use foldhash::HashSet;

impl Pattern {
    pub fn compile(text: &str) -> Result<Self, Refusal> {
        json::read(text, Self::of)
    }

    /// Whether it is a pattern, and has nothing that only JSON filters have.
    pub fn resembles(json: &Json) -> bool {
        let is_ours = |member: &&Member| member.name.starts_with('$') && member.name != "$or";
        json.find(&|part| part.members()?.iter().find(is_ours)).is_none() && Self::of(json).is_ok()
    }

    fn of(json: &Json) -> Result<Self, Refusal> {
        let mut compiler = Compiler::default();
        let (predicate, node) = compiler.object(json, &[])?;
        Ok(Self {
            predicate,
            joints: compiler.joints.into(),
            absences: compiler.absences.into(),
            node,
        })
    }
}

#[derive(Default)]
struct Compiler {
    joints: Vec<Interned<Path>>,
    absences: Vec<Predicate>,
    /// Of the paths so far, each of which has a copy of the keys above it.
    path_bytes: usize,
}

/// Both forms of a part of a pattern.
type Compiled = (Predicate, Node);

impl Compiler {
    fn object(&mut self, json: &Json, keys: &[&str]) -> Result<Compiled, Refusal> {
        let members = match json.members() {
            Some([]) => {
                let hint = r#"for a field that has any value, write [{"exists": true}]"#;
                return Err(Refusal::new("an empty pattern", hint).at(json.offset));
            }
            Some(members) => members,
            None => return Err(json.unexpected("an object", r#"write {"field": [value]}"#)),
        };
        let mut names = HashSet::default();
        let mut fields = members.iter().filter(|member| alternatives(member).is_none());
        if let Some(repeated) = fields.find(|member| !names.insert(&member.name)) {
            let cause = format!(
                "{} is repeated, and EventBridge would drop the first",
                excerpt(&repeated.name)
            );
            return Err(Refusal::new(cause, "give it once").at(repeated.offset));
        }
        if members.len() > 1 && !keys.is_empty() {
            self.joints.push(path(keys));
        }
        let (predicates, nodes): (Vec<_>, Vec<_>) =
            each(members, |member| self.member(member, keys))?.into_iter().unzip();
        Ok((Predicate::all(predicates), joined(Node::All, nodes)))
    }

    fn member(&mut self, member: &Member, keys: &[&str]) -> Result<Compiled, Refusal> {
        if let Some(patterns) = alternatives(member) {
            let (predicates, nodes): (Vec<_>, Vec<_>) =
                each(patterns, |one| self.object(one, keys))?.into_iter().unzip();
            return Ok((Predicate::any(predicates), joined(Node::Any, nodes)));
        }
        reject_misplaced_test(member)?;
        let keys = [keys, &[&member.name]].concat();
        if keys.iter().map(|key| key.split('.').count()).sum::<usize>() > limits::PATH_KEYS {
            let cause = format!("a path has more than {} keys", limits::PATH_KEYS);
            return Err(Refusal::new(cause, "flatten it").at(member.offset));
        }
        self.path_bytes += keys.iter().map(|key| size_of::<Segment>() + key.len()).sum::<usize>();
        if self.path_bytes > limits::PATTERN_PATH_BYTES {
            let cause = format!("its paths take more than {} bytes", limits::PATTERN_PATH_BYTES);
            return Err(Refusal::new(cause, "split it over several bindings").at(member.offset));
        }
        match &member.value.shape {
            Shape::Object(_) => {
                let (predicate, node) = self.object(&member.value, &keys)?;
                Ok((predicate, Node::Nested(path(&keys), Box::new(node))))
            }
            Shape::Array(tests) => self.list(tests, member, &keys),
            Shape::Scalar(_) => Err(member
                .value
                .unexpected("a list or an object", "put the value in a list: [value]")),
        }
    }

    #[inline(never)] // Keeps its frame out of a recursion.
    fn list(
        &mut self,
        tests: &[Json],
        member: &Member,
        keys: &[&str],
    ) -> Result<Compiled, Refusal> {
        let List { leaves, absence } = List::compile(tests, path(keys), member.value.offset)
            .map_err(|refusal| {
                if member.name == "$or" {
                    return Refusal {
                        hint: "$or takes two or more patterns, whose keys are not names of tests"
                            .into(),
                        ..refusal
                    };
                }
                refusal
            })?;
        let predicate = Predicate::any(leaves.iter().chain(&absence).cloned());
        let absence = absence.map(|absence| {
            self.absences.push(absence);
            Node::Absence(self.absences.len() - 1)
        });
        Ok((
            predicate,
            joined(Node::Any, absence.into_iter().chain(leaves.map(Node::Leaves)).collect()),
        ))
    }
}

/// Event Ruler would take it for a field, which no message has.
fn reject_misplaced_test(Member { name, value, offset }: &Member) -> Result<(), Refusal> {
    let is_sign = |json: &Json| json.as_str().is_some_and(|sign| sign.starts_with(['<', '=', '>']));
    let starts_with_sign = || matches!(value.elements(), Some([first, _, ..]) if is_sign(first));
    let hint = match name.as_str() {
        "$type" => return Ok(()),
        name if OPERATORS.contains(&name) => "it belongs in x-json-filters".into(),
        "anything-but" | "equals-ignore-case" | "numeric"
            if name != "numeric" || starts_with_sign() =>
        {
            format!(r#"put the test in a list: [{{"{name}": ...}}]"#)
        }
        _ => return Ok(()),
    };
    Err(Refusal::new(format!("{name} is used as a field name"), hint).at(*offset))
}

/// The patterns of an `$or`, unless it is an ordinary field.
fn alternatives(member: &Member) -> Option<&[Json]> {
    let is_pattern = |json: &Json| {
        json.members()
            .is_some_and(|members| members.iter().all(|member| !TESTS.contains(&&*member.name)))
    };
    member
        .value
        .elements()
        .filter(|list| member.name == "$or" && list.len() > 1 && list.iter().all(is_pattern))
}

fn path(keys: &[&str]) -> Interned<Path> {
    Interned::new(Path { is_flat: true, ..Path::of(Root::Body, keys.iter().copied()) })
}

fn joined(join: fn(Box<[Node]>) -> Node, parts: Vec<Node>) -> Node {
    <[Node; 1]>::try_from(parts).map_or_else(|parts| join(parts.into()), |[only]| only)
}
