//! The `x-json-` arguments of a binding or an exchange, to what they ask for or to a refusal.

use super::{Filter, Source};
use crate::languages::Language;
use crate::languages::json::{self, text};
use crate::languages::refusal::{Refusal, excerpt, suggest};
use crate::meter::{Budget, Meter, Stop};
use crate::value::{Kind, Literal, Repeats, Value};
use std::borrow::Cow;

/// Arguments without this prefix are somebody else's.
pub const ARGUMENT_PREFIX: &str = "x-json-";
const CUSTOM: &str = "x-json-custom";
pub(crate) const FAULTS: &str = "x-json-faults";
const LABELS: &str = "x-json-labels";
pub(crate) const PRIORITY: &str = "x-json-priority";
const AUDIENCES: &str = "x-json-audiences";

/// A filter that the host has to run, for messages that pass the rest of the binding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Custom {
    /// The name that it was registered under.
    pub name: String,
    /// Its arguments, as JSON text.
    pub args: String,
}

/// All that a binding's arguments ask for.
#[derive(Clone, Debug)]
pub struct Subscription {
    /// What the message has to pass.
    pub filter: Filter,
    /// Whether only messages that could not be judged are wanted.
    pub faults: bool,
    /// What the host has to ask besides.
    pub custom: Option<Custom>,
    /// What audiences see of the subscriber.
    pub labels: Option<Literal>,
    /// Of the matching bindings that have one, only those with the highest get the message.
    pub priority: Option<i64>,
}

impl From<Filter> for Subscription {
    fn from(filter: Filter) -> Self {
        Self { filter, faults: false, custom: None, labels: None, priority: None }
    }
}

impl Subscription {
    /// Compiles the arguments of a binding to an exchange with or without `audiences`.
    ///
    /// # Errors
    /// If there is no filter, or an argument is unknown or wrong.
    pub fn compile(arguments: &[(&str, Value<'_>)], audiences: bool) -> Result<Self, Refusal> {
        let (mut source, mut faults) = (Source::new(), false);
        let (mut custom, mut labels, mut priority) = (None, None, None);
        for (name, value) in own_arguments(arguments)? {
            let mut read = || {
                match (name, Language::ALL.into_iter().find(|language| language.argument() == name))
                {
                    (_, Some(language)) if language.is_json() => {
                        source.push((language, json_argument(value)?.into()))
                    }
                    (_, Some(language)) => source.push((language, expression(value)?.into())),
                    (FAULTS, _) if flag(value)? => faults = true,
                    (FAULTS, _) => return Err(Refusal::new("it can only be true", "leave it out")),
                    (CUSTOM, _) => custom = Some(read_custom(&json_argument(value)?)?),
                    (PRIORITY, _) => priority = Some(read_priority(value)?),
                    (LABELS, _) if audiences => labels = Some(read_labels(&json_argument(value)?)?),
                    (LABELS, _) => {
                        let hint = format!("declare the exchange with {AUDIENCES}: true");
                        return Err(Refusal::new("the exchange has no audiences", hint));
                    }
                    _ => return Err(unknown_binding_argument(name)),
                }
                Ok(())
            };
            read().map_err(|refusal| located(refusal.of(name), arguments))?;
        }
        if source.is_empty() && !faults && custom.is_none() {
            let hint = "add x-json-filters; its value [] takes every message";
            return Err(Refusal::new("a binding to a json exchange needs a filter", hint));
        }
        if priority.is_some() && (faults || custom.is_some()) {
            // Both are decided after the others have been ranked.
            let cause =
                format!("it cannot be combined with {}", if faults { FAULTS } else { CUSTOM });
            return Err(Refusal::new(
                cause,
                "leave it out; the binding then takes no part in the ranking",
            )
            .of(PRIORITY));
        }
        let filter = Filter::all_of(source).map_err(|refusal| located(refusal, arguments))?;
        if filter.compiled.source.first().is_some_and(|(language, _)| *language == Language::Guard)
            && filter.parts[0].takes_everything()
        {
            return Err(Refusal::new(
                "it lets every message through",
                "give it a condition, or leave it out",
            )
            .of(Language::Guard.argument()));
        }
        Ok(Self { filter, faults, custom, labels, priority })
    }

    /// Whether the binding takes every message that could not be judged.
    pub fn catches_all_faults(&self) -> bool {
        self.faults && self.filter.compiled.source.is_empty() && self.custom.is_none()
    }
}

/// Whether this argument of a binding holds JSON, which can be sent as text or as a table.
pub fn holds_json(argument: &str) -> bool {
    Language::ALL.iter().any(|language| language.is_json() && language.argument() == argument)
        || [CUSTOM, LABELS].contains(&argument)
}

/// Whether an exchange with these arguments has audiences.
///
/// # Errors
/// If an `x-json-` argument is unknown or not a boolean. A slip must not widen delivery.
pub fn has_audiences(arguments: &[(&str, Value<'_>)]) -> Result<bool, Refusal> {
    own_arguments(arguments)?.into_iter().try_fold(false, |_, (name, value)| match name {
        AUDIENCES => flag(value).map_err(|refusal| refusal.of(name)),
        _ => {
            let hint = suggest(name, [AUDIENCES], "filters are arguments of bindings");
            Err(Refusal::new("unknown argument of an exchange", hint).of(name))
        }
    })
}

fn own_arguments<'a>(
    arguments: &[(&'a str, Value<'a>)],
) -> Result<Vec<(&'a str, Value<'a>)>, Refusal> {
    let mut own: Vec<_> =
        arguments.iter().copied().filter(|(name, _)| name.starts_with(ARGUMENT_PREFIX)).collect();
    own.sort_by_key(|(name, _)| *name);
    match own.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => Err(Refusal::new("the argument is repeated", "give it once").of(pair[0].0)),
        None => Ok(own),
    }
}

/// An offset means nothing to somebody who sent a table.
fn located(refusal: Refusal, arguments: &[(&str, Value<'_>)]) -> Refusal {
    let is_text =
        arguments.iter().any(|(name, value)| *name == refusal.argument && value.as_str().is_some());
    Refusal { offset: refusal.offset.filter(|_| is_text), ..refusal }
}

fn unknown_binding_argument(name: &str) -> Refusal {
    let hint = if name.starts_with("x-json-audience") {
        "the exchange takes x-json-audiences, and a message the header x-json-audience".into()
    } else {
        let known = Language::ALL
            .map(Language::argument)
            .into_iter()
            .chain([CUSTOM, FAULTS, LABELS, PRIORITY]);
        let nearest =
            known.min_by_key(|known| strsim::osa_distance(&excerpt(name).to_lowercase(), known));
        format!("did you mean {}?", nearest.unwrap_or_default())
    };
    Refusal::new("unknown argument", hint)
}

/// Some tools can only send strings.
fn flag(value: Value<'_>) -> Result<bool, Refusal> {
    match value {
        Value::Bool(true) | Value::String("true") => Ok(true),
        Value::Bool(false) | Value::String("false") => Ok(false),
        _ => Err(Refusal::new("expected a boolean", "write true")),
    }
}

fn read_priority(value: Value<'_>) -> Result<i64, Refusal> {
    let priority = match value {
        Value::String(digits) => digits.parse().ok(),
        _ => value.as_number().and_then(|number| number.exact_integer()?.try_into().ok()),
    };
    priority.ok_or_else(|| {
        Refusal::new("expected an integer of 64 bits", "write one such as 10; the highest wins")
    })
}

fn expression(value: Value<'_>) -> Result<&str, Refusal> {
    let found = value.kind().with_article();
    value.as_str().ok_or_else(|| {
        Refusal::new(format!("expected text, found {found}"), "send the expression as a string")
    })
}

fn json_argument(value: Value<'_>) -> Result<Cow<'_, str>, Refusal> {
    let text = json_text(value, &Meter::new(Budget::default()))
        .map_err(|stop| Refusal::too_much("", stop))?;
    if value.as_str().is_none() {
        json::read(&text, |json| {
            match json.find(&|part| (part.kind() == Kind::Null).then_some(part.offset)) {
                Some(offset) => {
                    let cause =
                        "a table holds a null, which the broker's definitions export corrupts";
                    Err(Refusal::new(cause, "send the argument as JSON text").at(offset))
                }
                None => Ok(()),
            }
        })?;
    }
    Ok(text)
}

/// JSON text as it is, and a table or an array as the text of the same value.
pub(crate) fn json_text<'a>(value: Value<'a>, meter: &Meter) -> Result<Cow<'a, str>, Stop> {
    match value {
        Value::String(text) => Ok(text.into()),
        table => table.to_json(Repeats::Keep, meter).map(Cow::Owned),
    }
}

fn read_labels(text: &str) -> Result<Literal, Refusal> {
    json::read(text, |json| match json.kind() {
        Kind::Object => Ok(json.to_literal()),
        _ => Err(json.unexpected("an object", r#"write {"name": value}"#)),
    })
}

fn read_custom(source: &str) -> Result<Custom, Refusal> {
    let form = r#"write {"name": "...", "args": ...}"#;
    json::read(source, |json| {
        let (mut name, mut args) = (None, None);
        for member in json.members().ok_or_else(|| json.unexpected("an object", form))? {
            match member.name.as_str() {
                "name" if name.is_none() => name = Some(&member.value),
                "args" if args.is_none() => {
                    args = Some(text::value_at(source, member.value.offset))
                }
                other => {
                    return Err(Refusal::new(
                        format!("unexpected member {}", excerpt(other)),
                        form,
                    )
                    .at(member.offset));
                }
            }
        }
        let name = name
            .and_then(|name| name.as_str())
            .ok_or_else(|| Refusal::new("it has no name", form))?;
        Ok(Custom { name: name.into(), args: args.unwrap_or("null").into() })
    })
}
