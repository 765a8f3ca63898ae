//! From a routing to a row for each binding.

use super::reason::{Decider, Distance, Reason};
use super::{Explanation, Outcome, Question, Row};
use crate::filter::subscription::FAULTS;
use crate::languages::refusal::Refusal;
use crate::message::body::Unreadable;
use crate::message::content::Content;
use crate::meter::{Pause, Verdict, unless_paused};
use crate::router::audience::{self, Audience};
use crate::router::{Listed, Snapshot, Trouble};
use foldhash::HashMap;

/// What decided a binding's verdict.
enum Ground<'f> {
    Filter(Decider<'f>),
    Invalid(&'f Refusal),
    NoFault,
    Fault,
    Audience,
    Custom(&'f str),
}

/// What routing reported of a binding. Of a plain miss it reports nothing.
#[derive(Clone, Copy)]
enum Report {
    /// The verdict of its filter.
    Filter(Verdict),
    /// Its filter holds, and this is the verdict of the audience.
    Excluded(Verdict),
}

pub(super) struct Inquiry<'i> {
    question: &'i Question<'i>,
    audience: Audience,
    is_fault: bool,
    /// By the binding's id.
    reports: HashMap<u64, Report>,
}

impl<'i> Inquiry<'i> {
    pub fn route<T>(
        snapshot: &Snapshot<T>,
        question: &'i Question<'i>,
        content: &mut Content<'_>,
    ) -> Result<Self, Pause> {
        let audience = snapshot.audience(content)?;
        let routing = snapshot.route_content(content, &audience)?;
        let custom_failed =
            routing.matched.iter().any(|binding| question.custom.get(&binding.id) == Some(&None));
        let mut reports = HashMap::default();
        let holding = routing.matched.iter().chain(&routing.standby);
        reports.extend(holding.map(|binding| (binding.id, Report::Filter(Ok(true)))));
        reports.extend(
            routing.excluded.iter().map(|binding| (binding.id, Report::Excluded(Ok(false)))),
        );
        for (binding, trouble) in &routing.troubled {
            let verdict = if let Trouble::Limit(stop) = trouble { Err(*stop) } else { Ok(false) };
            let report = reports.entry(binding.id);
            report
                .and_modify(|report| *report = Report::Excluded(verdict))
                .or_insert(Report::Filter(verdict));
        }
        Ok(Self { question, audience, is_fault: routing.is_fault(custom_failed), reports })
    }

    pub fn answer<'l, T: 'l>(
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
        let verdict = match self.reports.get(&one.binding.id) {
            Some(Report::Excluded(verdict)) => return decided(outcome(*verdict), Ground::Audience),
            Some(Report::Filter(verdict)) => *verdict,
            None => unless_paused(entry.filter.judge(content).verdict())?,
        };
        match (verdict, &one.binding.custom) {
            (Ok(true), Some(custom)) => {
                let said = self.question.custom.get(&one.binding.id).copied().flatten();
                decided(
                    said.map_or(Outcome::Unknown, |holds| outcome(Ok(holds))),
                    Ground::Custom(&custom.name),
                )
            }
            (Ok(true), None) if entry.faults => decided(Outcome::Match, Ground::Fault),
            _ => {
                let decider = Decider::find(&entry.filter, verdict, content);
                let distance =
                    if verdict == Ok(true) { Distance::default() } else { decider.distance };
                Ok((outcome(verdict), distance, Ground::Filter(decider)))
            }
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

fn outcome(verdict: Verdict) -> Outcome {
    verdict.map_or(Outcome::Unknown, |holds| if holds { Outcome::Match } else { Outcome::Miss })
}
