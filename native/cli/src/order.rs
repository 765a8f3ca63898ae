//! The order of a deploy. At each moment, a message should go where the old or the new bindings send it.

use crate::definitions::{Binding, Kind};
use crate::plan::Plan;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

/// Sorts the plans, which are bound from the first and unbound from the last, and the bindings of each.
///
/// An exchange is made ready before another leads to it, and is cut off before it is emptied. A rule is bound
/// after those that outrank it and unbound before them, so it never gets what they should.
pub fn arrange(plans: &mut [Plan], wanted: &[Binding]) {
    let mut links = HashMap::<_, Vec<_>>::new();
    let old =
        plans.iter().flat_map(|plan| plan.unbind.iter().map(|binding| (&plan.vhost, binding)));
    for (vhost, binding) in wanted.iter().map(|binding| (&binding.vhost, binding)).chain(old) {
        if binding.destination_type == Kind::Exchange {
            links.entry((vhost, &binding.source)).or_default().push((vhost, &binding.destination));
        }
    }
    // Each is ranked after all that it leads to, but for a cycle.
    let mut ahead: Vec<_> =
        plans.iter().rev().map(|plan| ((&plan.vhost, &plan.exchange), false)).collect();
    let (mut seen, mut ranks) = (HashSet::new(), HashMap::new());
    while let Some((exchange, is_done)) = ahead.pop() {
        if is_done {
            ranks.insert((exchange.0.clone(), exchange.1.clone()), ranks.len());
        } else if seen.insert(exchange) {
            ahead.push((exchange, true));
            ahead.extend(links.get(&exchange).into_iter().flatten().map(|next| (*next, false)));
        }
    }
    plans.sort_by_cached_key(|plan| ranks[&(plan.vhost.clone(), plan.exchange.clone())]);
    for plan in plans {
        // One without a priority takes messages from none, and may stand in for one that has.
        plan.bind.sort_by_key(|binding| binding.priority.map(Reverse));
        plan.unbind.sort_by_key(|binding| binding.priority.map_or((true, 0), |rank| (false, rank)));
    }
}

/// A priority that several rules move to or from together. No order keeps them level, so for a moment
/// a message that they all match reaches only some.
pub fn split_tie(plan: &Plan) -> Option<i64> {
    [(&plan.bind, &plan.unbind), (&plan.unbind, &plan.bind)].into_iter().find_map(
        |(side, other)| {
            let others: HashMap<_, _> = other
                .iter()
                .filter_map(|binding| Some((binding.target(), binding.priority?)))
                .collect();
            let mut first = HashMap::new();
            side.iter().find_map(|binding| {
                let own = binding
                    .priority
                    .filter(|own| others.get(&binding.target()).is_some_and(|other| other < own))?;
                (*first.entry(own).or_insert(binding.target()) != binding.target()).then_some(own)
            })
        },
    )
}
