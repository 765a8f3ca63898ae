//! Why each binding did or did not get a message. Verdicts come from the evaluator that routes.

mod hints;
mod lint;
mod reason;
mod table;
mod wording;

use crate::filter::subscription::FAULTS;
use crate::languages::refusal::Refusal;
use crate::message::Message;
use crate::message::body::Unreadable;
use crate::message::content::{Content, with_content};
use crate::meter::{Budget, Pause, Stop, repeat_while_busy, unless_paused};
use crate::router::audience::{self, Audience};
use crate::router::binding::Binding;
use crate::router::{Listed, Router, Status};
pub use reason::Reason;
use reason::{Decider, Distance};
use serde::Serialize;
use std::collections::HashMap;
pub use table::printable;

/// What became of one binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// The message goes through it.
    Match,
    /// It could not be judged, so the message does not.
    Unknown,
    /// The message does not.
    Miss,
}

/// One binding, explained.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// The id that it was bound with.
    pub id: u64,
    /// Where it leads.
    pub destination: String,
    /// How it is routed.
    pub status: Status,
    /// Whether it gets the message.
    pub verdict: Outcome,
    /// Why.
    #[serde(flatten)]
    pub reason: Reason,
}

/// A message against the bindings of a router.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    /// Matches first, then the nearest misses.
    pub bindings: Vec<Row>,
    /// How many bindings match, shown or not.
    pub matched: usize,
    /// How many were cut from `bindings`.
    pub omitted: usize,
    /// Why the body cannot be read, if it was needed.
    pub unreadable: Option<Unreadable>,
}

/// What to explain.
#[derive(Clone, Debug)]
pub struct Question<'q> {
    /// Only the bindings to this destination.
    pub destination: Option<&'q str>,
    /// The most rows to give.
    pub limit: usize,
    /// What the host's custom filters said, by binding id. `None` is a failure.
    pub custom: HashMap<u64, Option<bool>>,
    /// As in [`Budget`].
    pub max_body_size: usize,
}

impl Default for Question<'_> {
    fn default() -> Self {
        Self {
            destination: None,
            limit: 50,
            custom: HashMap::new(),
            max_body_size: Budget::default().max_body_size,
        }
    }
}

/// Why the body of `message` cannot be read, if it cannot.
pub fn diagnose(message: &dyn Message, max_body_size: usize) -> Option<Unreadable> {
    let budget = Budget { max_body_size, ..Budget::default() };
    repeat_while_busy(|| {
        with_content(message, budget, |content| {
            unless_paused(content.body()).map(drop).map(|()| content.unreadable())
        })
    })
}

/// What decided a binding's verdict.
enum Ground<'f> {
    Filter(Decider<'f>),
    Invalid(&'f Refusal),
    NoFault,
    Fault,
    Audience,
    Custom(&'f str),
}

struct Inquiry<'i> {
    question: &'i Question<'i>,
    audience: Audience,
    is_fault: bool,
}

impl<T> Router<T> {
    /// Explains where a message would go. It changes nothing.
    pub fn explain(&self, message: &dyn Message, question: &Question<'_>) -> Explanation {
        let (listed, snapshot) = self.list();
        let wanted = |one: &&Listed<T>| {
            question.destination.is_none_or(|name| one.binding.destination == name)
        };
        let budget = Budget { max_body_size: question.max_body_size, ..Budget::default() };
        repeat_while_busy(|| {
            with_content(message, budget, |content| {
                let audience = snapshot.audience(content)?;
                let routing = snapshot.route_content(content, &audience)?;
                let custom_failed = routing
                    .matched
                    .iter()
                    .any(|binding| question.custom.get(&binding.id) == Some(&None));
                let is_fault =
                    routing.unreadable || custom_failed || snapshot.left_unjudged(&routing);
                Inquiry { question, audience, is_fault }
                    .answer(listed.iter().filter(wanted), content)
            })
        })
    }
}

impl Inquiry<'_> {
    fn answer<'l, T: 'l>(
        &self,
        listed: impl Iterator<Item = &'l Listed<T>>,
        content: &mut Content<'_>,
    ) -> Result<Explanation, Pause> {
        let mut judged = listed
            .map(|one| Ok((self.judge(one, content)?, one)))
            .collect::<Result<Vec<_>, _>>()?;
        judged.sort_by_key(|((verdict, distance, _), _)| (*verdict, *distance));
        let unreadable = content.unreadable();
        let rows = judged.iter().take(self.question.limit).map(|((verdict, _, ground), one)| Row {
            id: one.binding.id,
            destination: one.binding.destination.to_string(),
            status: one.status(),
            verdict: *verdict,
            reason: self.describe(ground, *verdict, content, unreadable.as_ref()),
        });
        Ok(Explanation {
            bindings: rows.collect(),
            matched: judged.iter().filter(|((verdict, ..), _)| *verdict == Outcome::Match).count(),
            omitted: judged.len().saturating_sub(self.question.limit),
            unreadable,
        })
    }

    fn judge<'l, T>(
        &self,
        one: &'l Listed<T>,
        content: &mut Content<'_>,
    ) -> Result<(Outcome, Distance, Ground<'l>), Pause> {
        let decided = |outcome, ground| Ok((outcome, Distance::default(), ground));
        let entry = match &one.compiled {
            Ok(entry) if entry.faults && !self.is_fault => {
                return Ok((Outcome::Miss, Distance::FAR, Ground::NoFault));
            }
            Ok(entry) => entry,
            Err(refusal) => return decided(Outcome::Unknown, Ground::Invalid(refusal)),
        };
        let verdict = unless_paused(entry.filter.judge(content).verdict())?;
        let decider = Decider::find(&entry.filter, verdict, content);
        if verdict != Ok(true) {
            return Ok((outcome(verdict), decider.distance, Ground::Filter(decider)));
        }
        let included = unless_paused(self.audience.includes(&one.binding, content.meter()))?;
        match &*one.binding {
            _ if included != Ok(true) => decided(outcome(included), Ground::Audience),
            Binding { custom: Some(custom), id, .. } => {
                let said = self.question.custom.get(id).copied().flatten();
                decided(
                    said.map_or(Outcome::Unknown, |holds| outcome(Ok(holds))),
                    Ground::Custom(&custom.name),
                )
            }
            _ => decided(
                Outcome::Match,
                if entry.faults { Ground::Fault } else { Ground::Filter(decider) },
            ),
        }
    }

    fn describe(
        &self,
        ground: &Ground<'_>,
        verdict: Outcome,
        content: &mut Content<'_>,
        unreadable: Option<&Unreadable>,
    ) -> Reason {
        let faults = format!("{FAULTS}: true");
        match (ground, &self.audience) {
            (Ground::Filter(decider), _) => decider.describe(content, unreadable),
            (Ground::Invalid(refusal), _) => {
                Reason::new(&refusal.argument, format!("does not compile: {}", refusal.cause))
                    .hinting(&refusal.hint)
            }
            (Ground::NoFault, _) => {
                Reason::new(faults, "the body is readable, and every binding was judged")
            }
            (Ground::Fault, _) => match unreadable {
                Some(unreadable) => Reason::new(faults, format!("the body is {unreadable}")),
                None => Reason::new(faults, "another binding could not be judged"),
            },
            (Ground::Audience, Audience::Nobody(refusal)) => Reason::new(
                audience::HEADER,
                format!("the audience does not compile: {}", refusal.cause),
            )
            .hinting(&refusal.hint),
            (Ground::Audience, _) => Reason::new(
                audience::HEADER,
                "the filter holds, but the message's audience excludes this binding",
            )
            .hinting("compare the audience with the binding's destination and x-json-labels"),
            (Ground::Custom(name), _) => Reason::new(
                format!("x-json-custom: {name}"),
                match verdict {
                    Outcome::Match => "the custom filter accepted it",
                    Outcome::Miss => "the custom filter rejected it",
                    Outcome::Unknown => "the custom filter crashed, or is not registered",
                },
            ),
        }
    }
}

fn outcome(verdict: Result<bool, Stop>) -> Outcome {
    verdict.map_or(Outcome::Unknown, |holds| if holds { Outcome::Match } else { Outcome::Miss })
}
