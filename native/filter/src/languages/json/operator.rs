//! Operators: the objects that say how to test one field.

use super::clause::is_reserved;
use super::text::{Json, Member};
use super::{Compiler, Scope, each, operand};
use crate::interner::Interned;
use crate::languages::pattern::Wildcard;
use crate::languages::predicate::cast::Cast;
use crate::languages::predicate::{Choices, Condition, Order, Predicate, Test};
use crate::languages::refusal::{Refusal, excerpt, suggest};
use crate::message::path::{Path, Root};
use crate::value::{Kind, Literal, fold};
use std::sync::Arc;

pub(crate) const OPERATORS: [&str; 28] = [
    "$eq",
    "$ne",
    "$gt",
    "$gte",
    "$lt",
    "$lte",
    "$in",
    "$nin",
    "$not",
    "$all",
    "$exists",
    "$type",
    "$size",
    "$mod",
    "$regex",
    "$options",
    "$startsWith",
    "$endsWith",
    "$contains",
    "$equalsIgnoreCase",
    "$wildcard",
    "$cidr",
    "$hash",
    "$elemMatch",
    "$asNumber",
    "$asTime",
    "$asJson",
    "$asBase64",
];
/// The hint for MongoDB's ways to compute.
pub(super) const COMPUTED: &str =
    "to compare two fields or to compute, use x-json-jmespath, as in old.state != new.state";
/// Those that go inside `$asNumber` and `$asTime`.
const COMPARISONS: [&str; 9] = ["$eq", "$ne", "$gt", "$gte", "$lt", "$lte", "$in", "$nin", "$not"];

/// Whether an object under a field holds operators and not a literal. `$type` is also a common
/// key of bodies, so among plain keys it counts only when it names a type.
pub(crate) fn names_any(members: &[Member]) -> bool {
    members.iter().any(|member| match member.name.as_str() {
        "$type" => members.len() == 1 || operand::kinds(&member.value).is_ok(),
        name => is_reserved(name),
    })
}

/// Whether the operand of `$elemMatch` holds operators and not a clause.
pub(crate) fn names_only(members: &[Member]) -> bool {
    let is_operator = |member: &Member| match member.name.as_str() {
        "$not" => member.value.members().is_some_and(names_only),
        name => OPERATORS.contains(&name),
    };
    !members.is_empty() && members.iter().all(is_operator)
}

/// What operators are applied to.
pub(super) struct Target {
    path: Interned<Path>,
    /// The `$asNumber` or `$asTime` that the operators stand in.
    cast: Option<Cast>,
}

impl Target {
    fn condition(&self, test: Test, negated: bool, offset: usize) -> Predicate {
        Predicate::Condition(Condition {
            path: self.path.clone(),
            test,
            negated,
            offset: offset as u32,
        })
    }

    pub fn equals(&self, json: &Json) -> Result<Predicate, Refusal> {
        Ok(self.condition(Test::Equals(self.literal(json)?), false, json.offset))
    }

    /// A literal in which nothing looks like an operator.
    fn literal(&self, json: &Json) -> Result<Literal, Refusal> {
        match json.find(&|part| part.members()?.iter().find(|member| is_reserved(&member.name))) {
            None => self.any_literal(json),
            Some(stray) => {
                let hint = match json
                    .members()
                    .and_then(|members| members.iter().rfind(|m| m.offset < stray.offset))
                {
                    Some(key) if !self.path.keys.is_empty() => {
                        format!(
                            r#"use the path "{}""#,
                            excerpt(&format!("{}.{}", *self.path, key.name))
                        )
                    }
                    _ => "use $or or $elemMatch".into(),
                };
                let cause = format!(
                    "{} is inside a plain value, where it would be compared as a key",
                    excerpt(&stray.name)
                );
                Err(Refusal::new(cause, hint + ", or $eq to compare it as written")
                    .at(stray.offset))
            }
        }
    }

    fn any_literal(&self, json: &Json) -> Result<Literal, Refusal> {
        match self.cast {
            Some(Cast::Time) => operand::time(json),
            Some(_) if json.kind() != Kind::Number => {
                Err(json.unexpected("a number", "write it without quotes"))
            }
            _ => Ok(json.to_literal()),
        }
    }

    fn list(&self, json: &Json) -> Result<Vec<Literal>, Refusal> {
        let list =
            json.elements().ok_or_else(|| json.unexpected("an array", "write [a, b, ...]"))?;
        each(list, |element| self.literal(element))
    }

    fn bound(&self, order: Order, json: &Json) -> Result<Test, Refusal> {
        match self.any_literal(json)? {
            bound @ (Literal::Number(_) | Literal::String(_)) => Ok(Test::Compare(order, bound)),
            _ => Err(json.unexpected("a number or a string", "only those have an order")),
        }
    }
}

impl Compiler<'_> {
    pub(super) fn target(&self, path: Path) -> Target {
        // An audience lasts for one message, whose publisher should not wait for the interner.
        let is_audience = self.regexes.is_none();
        let path = if is_audience { Interned::unshared(path) } else { Interned::new(path) };
        Target { path, cast: None }
    }

    fn itself(&self, cast: Option<Cast>) -> Target {
        Target { cast, ..self.target(Path::of(Root::Nested, [])) }
    }

    pub(super) fn operators(
        &mut self,
        target: &Target,
        members: &[Member],
    ) -> Result<Predicate, Refusal> {
        let options: Vec<_> = members.iter().filter(|member| member.name == "$options").collect();
        if let Some(stray) =
            options.first().filter(|_| members.iter().all(|member| member.name != "$regex"))
        {
            return Err(Refusal::new("$options without $regex", "add $regex, or remove it")
                .at(stray.offset));
        }
        each(members, |member| self.operator(target, member, &options)).map(Predicate::all)
    }

    pub(super) fn operator(
        &mut self,
        target: &Target,
        member: &Member,
        options: &[&Member],
    ) -> Result<Predicate, Refusal> {
        let (name, json) = (member.name.as_str(), &member.value);
        let allowed: &[_] = if target.cast.is_some() { &COMPARISONS } else { &OPERATORS };
        if !allowed.contains(&name) {
            return Err(unknown(name).at(member.offset));
        }
        let condition = |test, negated| target.condition(test, negated, member.offset);
        let (cast, inner) = match (name, json.members()) {
            ("$not", Some(members @ [_, ..])) => {
                return self.operators(target, members).map(Predicate::negate);
            }
            ("$not", _) => {
                return Err(
                    json.unexpected("operators", r#"write {"$not": {"$gt": 1}}, or use $ne"#)
                );
            }
            ("$options", _) => return Ok(Predicate::always()),
            ("$all", _) => {
                let each = target
                    .list(json)?
                    .into_iter()
                    .map(|literal| condition(Test::Equals(literal), false));
                let none = json.elements().is_some_and(<[_]>::is_empty);
                return Ok(if none {
                    condition(Test::In(Arc::new(Choices::new([]))), false)
                } else {
                    Predicate::all(each)
                });
            }
            ("$elemMatch", Some(members)) if names_only(members) => {
                (Cast::Elements, self.operators(&self.itself(None), members))
            }
            ("$elemMatch", _) => (Cast::Containers, self.clause(json, Scope::Inside(Root::Nested))),
            ("$asJson", _) => (Cast::Json, self.clause(json, Scope::Inside(Root::Nested))),
            ("$asBase64", _) => (Cast::Base64, self.text_operators(json)),
            ("$asNumber", _) => (Cast::Number, self.field(&self.itself(Some(Cast::Number)), json)),
            ("$asTime", _) => (Cast::Time, self.field(&self.itself(Some(Cast::Time)), json)),
            _ => {
                return self
                    .test(target, member, options)
                    .map(|(test, negated)| condition(test, negated));
            }
        };
        Ok(condition(Test::Within(cast, Arc::new(inner?)), false))
    }

    /// What decoded text is tested by.
    fn text_operators(&mut self, json: &Json) -> Result<Predicate, Refusal> {
        if json.as_str().is_none() && !json.members().is_some_and(names_any) {
            return Err(json.unexpected(
                "a string or operators",
                r#"for JSON in it, write {"$asJson": {"field": value}}"#,
            ));
        }
        self.field(&self.itself(None), json)
    }

    /// An operator that holds no others, and whether it is negated.
    #[inline(never)] // Keeps its frame out of a recursion.
    fn test(
        &mut self,
        target: &Target,
        member: &Member,
        options: &[&Member],
    ) -> Result<(Test, bool), Refusal> {
        let (name, json) = (member.name.as_str(), &member.value);
        let wildcard = |prefix, middle, suffix| {
            Test::Wildcard(Arc::new(Wildcard::new(prefix, middle, suffix)))
        };
        let test = match name {
            "$eq" => Test::Equals(target.any_literal(json)?),
            "$ne" if json.kind() == Kind::Array => {
                let hint = r#"use $nin for "none of these", or {"$not": {"$eq": [...]}}"#;
                return Err(Refusal::new("$ne with an array is ambiguous", hint).at(json.offset));
            }
            "$ne" => Test::Equals(target.literal(json)?),
            "$in" | "$nin" => Test::In(Arc::new(Choices::new(target.list(json)?))),
            "$gt" => target.bound(Order::Greater, json)?,
            "$gte" => target.bound(Order::GreaterOrEqual, json)?,
            "$lt" => target.bound(Order::Less, json)?,
            "$lte" => target.bound(Order::LessOrEqual, json)?,
            "$exists" => return Ok((Test::Exists, !operand::boolean(json)?)),
            "$type" => Test::Type(operand::kinds(json)?),
            "$size" => Test::Size(operand::size(json)?),
            "$mod" => Test::Mod(Arc::new(operand::modulus(json)?)),
            "$cidr" => Test::Network(operand::network(json)?),
            "$startsWith" => wildcard(operand::string(json)?, &[], ""),
            "$endsWith" => wildcard("", &[], operand::string(json)?),
            "$contains" => wildcard("", &[operand::string(json)?.into()], ""),
            "$wildcard" => Test::wildcard(
                &Wildcard::split(operand::string(json)?)
                    .map_err(|refusal| refusal.at(json.offset))?,
            ),
            "$hash" => Test::Bucket(Arc::new(operand::buckets(json)?)),
            "$equalsIgnoreCase" => {
                let folded = Test::Equals(Literal::String(fold(operand::string(json)?)));
                Test::Within(
                    Cast::Folded,
                    Arc::new(self.itself(None).condition(folded, false, json.offset)),
                )
            }
            "$regex" => {
                let regexes = self.regexes.as_mut().ok_or_else(|| {
                    Refusal::new("an audience may not use $regex", "use $wildcard or $in")
                        .at(member.offset)
                })?;
                let regex = regexes.compile(operand::string(json)?, operand::options(options)?);
                Test::Regex(regex.map_err(|refusal| refusal.at(json.offset))?)
            }
            _ => return Err(unknown(name).at(member.offset)),
        };
        Ok((test, matches!(name, "$ne" | "$nin")))
    }
}

fn unknown(name: &str) -> Refusal {
    let shown = excerpt(name);
    if OPERATORS.contains(&name) {
        let hint = "only $eq, $ne, $gt, $gte, $lt, $lte, $in, $nin and $not do";
        return Refusal::new(format!("{shown} does not go inside $asNumber or $asTime"), hint);
    }
    if !name.starts_with('$') {
        let cause = format!(r#"the plain key "{shown}" is mixed with operators"#);
        let meant = OPERATORS.iter().find(|known| known[1..] == *name);
        return Refusal::new(
            cause,
            meant.map_or("give it a dotted path of its own".into(), |meant| {
                format!("did you mean {meant}?")
            }),
        );
    }
    let hint = match name {
        "$and" | "$or" | "$nor" => "put it in the clause, above the field, or use $in".into(),
        "$expr" | "$where" => COMPUTED.into(),
        "$prefix" => "did you mean $startsWith?".into(),
        "$suffix" => "did you mean $endsWith?".into(),
        "$like" => "did you mean $wildcard?".into(),
        "$ge" => "did you mean $gte?".into(),
        "$le" => "did you mean $lte?".into(),
        "$neq" => "did you mean $ne?".into(),
        _ => suggest(name, OPERATORS, "to compare an object as written, put it under $eq"),
    };
    Refusal::new(format!("unknown operator {shown}"), hint)
}
