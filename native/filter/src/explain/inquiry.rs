//! From a routing to a row for each binding.

use super::lint::Warning;
use super::nearness::{Distance, Odds};
use super::reason::{Decider, Reason};
use super::wording::clip;
use super::{Explanation, Outcome, Question, Row};
use crate::filter::Filter;
use crate::filter::subscription::{FAULTS, PRIORITY};
use crate::languages::predicate::digest;
use crate::languages::predicate::eval::Reader;
use crate::languages::refusal::Refusal;
use crate::message::body::Unreadable;
use crate::message::content::Content;
use crate::meter::{Pause, Stop, Verdict, price, unless_paused};
use crate::router::audience::{self, Audience};
use crate::router::{Listed, Snapshot, Trouble};
use foldhash::HashMap;
use std::cmp::Reverse;

/// Finding the nearest misses takes a look at each. Past this much work, the rest come last.
const RANKING_WORK: u64 = 100_000_000;

/// What decided a binding's verdict.
enum Ground<'f> {
    Filter(&'f Filter, Verdict),
    Invalid(&'f Refusal),
    NoFault,
    Fault,
    Audience,
    /// The binding's own priority.
    Outranked(i64),
    /// Its name, and whether the host ran it.
    Custom(&'f str, bool),
}

/// What routing reported of a binding. Of a plain miss it reports nothing.
#[derive(Clone, Copy)]
enum Report {
    /// The verdict of its filter.
    Filter(Verdict),
    /// Its filter holds, and this is the verdict of the audience.
    Excluded(Verdict),
    /// Its filter holds, and another has a higher priority.
    Outranked,
}

pub(super) struct Inquiry<'i> {
    question: &'i Question<'i>,
    audience: Audience,
    is_fault: bool,
    /// By the binding's id.
    reports: HashMap<u64, Report>,
    /// The units that routing spent on each filter, by the id of its entry.
    work: HashMap<u64, u64>,
    is_unreadable: bool,
    /// The destination and the priority of a binding that has outranked others.
    winner: Option<(String, i64)>,
}

impl<'i> Inquiry<'i> {
    pub fn route<T>(
        snapshot: &Snapshot<T>,
        question: &'i Question<'i>,
        content: &mut Content<'_>,
    ) -> Result<Self, Pause> {
        let audience = snapshot.audience(content)?;
        content.meter().sample_exactly();
        let routing = snapshot.route_content(content, &audience)?;
        let custom_failed =
            routing.matched.iter().any(|binding| question.custom.get(&binding.id) == Some(&None));
        let mut reports = HashMap::default();
        let holding = routing.matched.iter().chain(&routing.standby);
        reports.extend(holding.map(|binding| (binding.id, Report::Filter(Ok(true)))));
        reports.extend(
            routing.excluded.iter().map(|binding| (binding.id, Report::Excluded(Ok(false)))),
        );
        reports.extend(routing.outranked.iter().map(|binding| (binding.id, Report::Outranked)));
        let winner = routing
            .matched
            .iter()
            .find_map(|binding| Some((binding.destination.to_string(), binding.priority?)));
        for (binding, trouble) in &routing.troubled {
            let verdict = if let Trouble::Limit(stop) = trouble { Err(*stop) } else { Ok(false) };
            let report = reports.entry(binding.id);
            report
                .and_modify(|report| *report = Report::Excluded(verdict))
                .or_insert(Report::Filter(verdict));
        }
        let mut work = HashMap::default();
        routing.costs.iter().for_each(|(entry, units)| *work.entry(entry.id).or_default() += units);
        let (is_fault, is_unreadable) = (routing.is_fault(custom_failed), routing.unreadable);
        Ok(Self { question, audience, is_fault, reports, work, is_unreadable, winner })
    }

    pub fn answer<'l, T: 'l>(
        &self,
        listed: impl Iterator<Item = &'l Listed<T>>,
        content: &mut Content<'_>,
    ) -> Result<Explanation, Pause> {
        let (mut judged, mut rows, meter) = (Vec::new(), Vec::new(), content.meter());
        let (ranking_ends, mut odds) = (meter.filter_work() + RANKING_WORK, Odds::default());
        unless_paused(digest::for_each(content, listed, |one, reader| {
            meter.charge_call(price::RESULT)?;
            let (outcome, ground) = self.judge(one, reader)?;
            let mut trials = Vec::new();
            let distance = match ground {
                Ground::NoFault => Distance::FAR,
                Ground::Filter(_, Ok(false)) if meter.filter_work() > ranking_ends => {
                    Distance::UNMEASURED
                }
                Ground::Filter(filter, miss @ Ok(false)) => {
                    Decider::find(filter, miss, reader, &mut trials).distance
                }
                _ => Distance::default(),
            };
            judged.push((outcome, (odds.count(&trials), distance), ground, one));
            Ok(())
        }))
        .map(drop)?;
        judged.sort_by_cached_key(|(outcome, (passed, distance), ..)| {
            (*outcome, *distance != Distance::default(), Reverse(odds.rarity(passed)), *distance)
        });
        let matched = judged.partition_point(|(outcome, ..)| *outcome == Outcome::Match);
        let limit = self.question.limit.max(matched);
        let (unreadable, shown) = (content.unreadable(), judged.iter().take(limit));
        unless_paused(digest::for_each(content, shown, |(outcome, _, ground, one), reader| {
            let entry = one.compiled.as_ref().ok();
            let work = entry.and_then(|entry| self.work.get(&entry.id));
            let warnings =
                entry.map_or(Vec::new(), |entry| entry.filter.warnings_for(reader.content));
            rows.push(Row {
                id: one.binding.id,
                destination: one.binding.destination.to_string(),
                status: one.status(),
                verdict: *outcome,
                work_us: work.map_or(0, |units| units.div_ceil(1000)),
                reason: self.describe(ground, *outcome, reader, unreadable.as_ref(), &warnings),
                warnings,
            });
            meter.charge_call(price::RESULT)
        }))
        .map(drop)?;
        Ok(Explanation {
            bindings: rows,
            matched,
            omitted: judged.len().saturating_sub(limit),
            unreadable,
        })
    }

    fn judge<'l, T>(
        &self,
        one: &'l Listed<T>,
        reader: &mut Reader,
    ) -> Result<(Outcome, Ground<'l>), Stop> {
        let entry = match &one.compiled {
            Ok(entry) if entry.faults && !self.is_fault => {
                return Ok((Outcome::Miss, Ground::NoFault));
            }
            Ok(entry) => entry,
            Err(refusal) => return Ok((Outcome::Unknown, Ground::Invalid(refusal))),
        };
        let verdict = match self.reports.get(&one.binding.id) {
            Some(Report::Excluded(verdict)) => return Ok((outcome(*verdict), Ground::Audience)),
            Some(Report::Outranked) => {
                return Ok((
                    Outcome::Miss,
                    Ground::Outranked(one.binding.priority.unwrap_or_default()),
                ));
            }
            Some(Report::Filter(verdict)) => *verdict,
            // Routing does not say which filters needed the body.
            None if self.is_unreadable => match entry.filter.judge(reader).verdict() {
                Err(paused @ Stop::Paused(_)) => return Err(paused),
                Err(Stop::Unreadable) => Err(Stop::Unreadable),
                _ => Ok(false),
            },
            None => Ok(false),
        };
        Ok(match (verdict, &one.binding.custom) {
            (Ok(true), Some(custom)) => {
                let said = self.question.custom.get(&one.binding.id).copied();
                (
                    said.flatten().map_or(Outcome::Unknown, |holds| outcome(Ok(holds))),
                    Ground::Custom(&custom.name, said.is_some()),
                )
            }
            (Ok(true), None) if entry.faults => (Outcome::Match, Ground::Fault),
            _ => (outcome(verdict), Ground::Filter(&entry.filter, verdict)),
        })
    }

    fn describe(
        &self,
        ground: &Ground<'_>,
        verdict: Outcome,
        reader: &mut Reader,
        unreadable: Option<&Unreadable>,
        warnings: &[Warning],
    ) -> Reason {
        let faults = format!("{FAULTS}: true");
        match (ground, &self.audience) {
            (Ground::Filter(filter, verdict), _) => {
                Decider::find(filter, *verdict, reader, &mut Vec::new()).describe(
                    reader.content,
                    unreadable,
                    warnings,
                )
            }
            (Ground::Invalid(refusal), _) => {
                Reason::new(&refusal.argument, format!("does not compile: {}", refusal.cause))
                    .hinting(&refusal.hint)
            }
            (Ground::Outranked(own), _) => {
                let (destination, highest) = self.winner.clone().unwrap_or_default();
                let detail = format!(
                    "the filter holds, but a binding of {} outranks it with {highest}",
                    clip(&destination)
                );
                Reason::new(format!("{PRIORITY}: {own}"), detail)
            }
            (Ground::NoFault, _) => {
                Reason::new(faults, "the body is readable, and every binding was evaluated")
            }
            (Ground::Fault, _) => match unreadable {
                Some(unreadable) => Reason::new(faults, format!("the body is {unreadable}")),
                None => Reason::new(faults, "another binding could not be evaluated"),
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
            (Ground::Custom(name, has_run), _) => Reason::new(
                format!("x-json-custom: {name}"),
                match verdict {
                    Outcome::Match => "the custom filter accepted it",
                    Outcome::Miss => "the custom filter rejected it",
                    Outcome::Unknown if !has_run => "only a broker can run a custom filter",
                    Outcome::Unknown => "the custom filter crashed, or is not registered",
                },
            ),
        }
    }
}

fn outcome(verdict: Verdict) -> Outcome {
    verdict.map_or(Outcome::Unknown, |holds| if holds { Outcome::Match } else { Outcome::Miss })
}
