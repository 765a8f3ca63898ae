//! What the policies of a definitions file say of an exchange.

use crate::definitions::{Exchange, Policy};
use json_filter::limits::BINDING_WORK;
use regex_automata::meta::Regex;
use serde_json::Value as Json;
use std::cmp::Reverse;

const ALTERNATE: &str = "alternate-exchange";
const WORK_LIMIT: &str = "json-work-limit";
const UNITS_PER_MS: u64 = 1_000_000;

/// Those for exchanges, the highest first. A pattern that needs look-around has no regex.
pub struct Policies<'d>(Vec<(&'d Policy, Option<Regex>)>);

pub struct Settings<'d> {
    /// Each with the pattern that leaves it in doubt, if one does.
    pub alternates: Vec<(&'d str, Option<&'d str>)>,
    pub work_limit: u64,
}

impl<'d> Policies<'d> {
    pub fn new(all: &'d [Policy]) -> Self {
        let applies = |policy: &&Policy| {
            matches!(policy.apply_to.as_deref(), None | Some("all" | "exchanges"))
        };
        let mut policies: Vec<_> = all
            .iter()
            .filter(applies)
            .map(|policy| (policy, Regex::new(&policy.pattern).ok()))
            .collect();
        policies.sort_by_key(|(policy, _)| Reverse(policy.priority));
        Self(policies)
    }

    /// Only the highest policy that matches counts, and the exchange's own argument comes before it.
    pub fn of(&self, exchange: &'d Exchange) -> Settings<'d> {
        let (mut settings, mut doubt) =
            (Settings { alternates: Vec::new(), work_limit: BINDING_WORK }, None);
        for (policy, regex) in self.0.iter().filter(|(policy, _)| policy.vhost == exchange.vhost) {
            match regex {
                Some(regex) if !regex.is_match(&exchange.name) => continue,
                Some(_) => {}
                None => doubt = Some(policy.pattern.as_str()),
            }
            let alternate = policy.definition.get(ALTERNATE).and_then(Json::as_str);
            settings.alternates.extend(alternate.map(|name| (name, doubt)));
            if regex.is_some() {
                let limit = policy.definition.get(WORK_LIMIT).and_then(Json::as_u64);
                settings.work_limit =
                    limit.map_or(BINDING_WORK, |ms| ms.saturating_mul(UNITS_PER_MS));
                break;
            }
        }
        if let Some(name) = exchange.arguments.values.get(ALTERNATE).and_then(Json::as_str) {
            settings.alternates = vec![(name, None)];
        }
        settings
    }
}
