//! How one exchange's bindings differ from those that are wanted. Filters are compared by meaning.

use crate::definitions::{Binding, Compiled, Kind};
use json_filter::{Subscription, printable};
use serde::Serialize;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::hash::Hash;

#[derive(Serialize)]
pub struct Plan {
    pub vhost: String,
    pub exchange: String,
    pub bind: Vec<Binding>,
    pub unbind: Vec<Binding>,
    /// How many of `bind` stand in for one of `unbind`, with the same destination.
    pub changed: usize,
    pub unchanged: usize,
    /// How many of `unbind` have a successor that is bound already, as after an interruption.
    #[serde(skip)]
    superseded: usize,
}

fn identity<'b>(binding: &'b Binding, subscription: &Subscription) -> impl Eq + Hash + use<'b> {
    (binding.target(), &binding.routing_key, subscription.meaning(), binding.arguments.others())
}

/// For each group, how many bindings each side has.
fn tally<'b, G: Eq + Hash>(
    sides: [&[&'b Binding]; 3],
    group: impl Fn(&'b Binding) -> G,
) -> Vec<[usize; 3]> {
    let mut counts = HashMap::<_, [usize; 3]>::new();
    for (side, bindings) in sides.into_iter().enumerate() {
        bindings.iter().for_each(|binding| counts.entry(group(binding)).or_default()[side] += 1);
    }
    counts.into_values().collect()
}

impl Plan {
    pub fn new(present: &[Binding], wanted: &Compiled) -> Self {
        let mut lacking: HashSet<_> = wanted
            .bindings
            .iter()
            .map(|(binding, subscription)| identity(binding, subscription))
            .collect();
        let (mut kept, mut unbind) = (Vec::new(), Vec::new());
        for binding in present {
            match binding.arguments.subscription(wanted.audiences) {
                // Of two that mean the same, one is too many.
                Ok(own) if lacking.remove(&identity(binding, &own)) => kept.push(binding),
                own => unbind.push(binding.with_priority(own.ok().and_then(|own| own.priority))),
            }
        }
        let new = wanted
            .bindings
            .iter()
            .filter(|(binding, subscription)| lacking.remove(&identity(binding, subscription)));
        let bind: Vec<_> = new.map(|(binding, own)| binding.with_priority(own.priority)).collect();

        let sides = [&Vec::from_iter(&bind)[..], &Vec::from_iter(&unbind), &kept];
        let by_destination = tally(sides, Binding::target);
        let by_key = tally(sides, |binding| (binding.target(), &binding.routing_key));
        let pairs =
            |counts: &[[usize; 3]]| counts.iter().filter(|counts| **counts == [0, 1, 1]).count();
        let changed = by_destination.iter().map(|[bound, unbound, _]| bound.min(unbound)).sum();
        Self {
            vhost: wanted.exchange.vhost.clone(),
            exchange: wanted.exchange.name.clone(),
            changed,
            unchanged: kept.len(),
            superseded: pairs(&by_destination).max(pairs(&by_key)).min(unbind.len() - changed),
            bind,
            unbind,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.bind.is_empty() && self.unbind.is_empty()
    }

    /// Whether more than half go with nothing in their place.
    pub fn removes_most(&self) -> bool {
        let removed = self.unbind.len() - self.changed - self.superseded;
        removed > self.unchanged + self.changed
    }

    pub fn summary(&self) -> String {
        format!(
            "exchange {:?} in vhost {:?}: {} to change, {} to add, {} to remove, {} unchanged",
            self.exchange,
            self.vhost,
            self.changed,
            self.bind.len() - self.changed,
            self.unbind.len() - self.changed,
            self.unchanged
        )
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines =
            self.unbind.iter().map(|old| ('-', old)).chain(self.bind.iter().map(|new| ('+', new)));
        let mut lines: Vec<_> = lines.collect();
        lines.sort_by_key(|(_, binding)| binding.target());
        for (sign, Binding { destination, destination_type, routing_key, arguments, .. }) in lines {
            let kind = if *destination_type == Kind::Exchange { "exchange " } else { "" };
            let key = if routing_key.is_empty() {
                String::new()
            } else {
                format!(" (key {routing_key:?})")
            };
            writeln!(f, "{sign} {kind}{}{key}  {arguments}", printable(destination))?;
        }
        f.write_str(&self.summary())
    }
}
