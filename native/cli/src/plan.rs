//! How one exchange's bindings differ from those that are wanted. Filters are compared by meaning.

use crate::definitions::{Binding, Compiled, Kind};
use json_filter::{Subscription, printable};
use serde::Serialize;
use std::collections::{HashMap, HashSet};
use std::fmt;

#[derive(Serialize)]
pub struct Plan {
    pub vhost: String,
    pub exchange: String,
    pub bind: Vec<Binding>,
    pub unbind: Vec<Binding>,
    /// How many of `bind` stand in for one of `unbind`, with the same destination.
    pub changed: usize,
    pub unchanged: usize,
}

fn identity<'b>(
    binding: &'b Binding,
    subscription: &Subscription,
) -> impl Eq + std::hash::Hash + use<'b> {
    (binding.target(), &binding.routing_key, subscription.meaning(), binding.arguments.others())
}

impl Plan {
    pub fn new(present: &[Binding], wanted: &Compiled) -> Self {
        let mut lacking: HashSet<_> = wanted
            .bindings
            .iter()
            .map(|(binding, subscription)| identity(binding, subscription))
            .collect();
        // Of two that mean the same, one is too many.
        let mut is_wanted = |binding| {
            let Binding { arguments, .. }: &Binding = binding;
            arguments
                .subscription(wanted.audiences)
                .is_ok_and(|subscription| lacking.remove(&identity(binding, &subscription)))
        };
        let unbind: Vec<_> =
            present.iter().filter(|binding| !is_wanted(binding)).cloned().collect();
        let new = wanted
            .bindings
            .iter()
            .filter(|(binding, subscription)| lacking.remove(&identity(binding, subscription)));
        let bind: Vec<_> = new.map(|(binding, _)| Binding::clone(binding)).collect();

        let mut counts = HashMap::<_, [usize; 2]>::new();
        for (side, bindings) in [&bind, &unbind].into_iter().enumerate() {
            bindings
                .iter()
                .for_each(|binding| counts.entry(binding.target()).or_default()[side] += 1);
        }
        Self {
            vhost: wanted.exchange.vhost.clone(),
            exchange: wanted.exchange.name.clone(),
            changed: counts.values().map(|[bound, unbound]| bound.min(unbound)).sum(),
            unchanged: present.len() - unbind.len(),
            bind,
            unbind,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.bind.is_empty() && self.unbind.is_empty()
    }

    /// Whether more than half go. The new form of a changed one counts among those that stay, as it does
    /// in a second run after an interruption, which must not be refused if the first was not.
    pub fn removes_most(&self) -> bool {
        self.unbind.len() > self.unchanged + self.changed
    }

    pub fn summary(&self) -> String {
        format!(
            "exchange {:?} in vhost {:?}: {} changed, {} added, {} removed, {} unchanged",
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
