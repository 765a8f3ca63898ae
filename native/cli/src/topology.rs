//! Routes a message through the exchanges of a definitions file, as a broker would.

use crate::definitions::{Binding, Definitions, Destination, Exchange, Kind};
use crate::envelope::Envelope;
use crate::policy::{Policies, Settings};
use anyhow::{Context, Result};
use json_filter::{Budget, Explanation, Message, Question, Router};
use std::collections::{BTreeSet, HashMap, HashSet};

/// A vhost and a name.
type Name<'d> = (&'d str, &'d str);

pub struct Topology<'d> {
    definitions: &'d Definitions,
    stages: HashMap<Name<'d>, Stage<'d>>,
    /// The exchanges that each destination of a vhost is bound to.
    sources: HashMap<(&'d str, Destination<'d>), Vec<&'d str>>,
}

/// An exchange, which a file may bind without declaring it.
#[derive(Default)]
pub struct Stage<'d> {
    pub name: Name<'d>,
    declared: Option<(&'d Exchange, Settings<'d>)>,
    bindings: Vec<&'d Binding>,
    router: Option<Router<&'d Binding>>,
}

/// Where a message goes.
#[derive(Default)]
pub struct Delivery<'d> {
    pub queues: BTreeSet<&'d str>,
    /// The other queues that get it if what cannot be judged lets it through.
    pub possible: BTreeSet<&'d str>,
    /// A sentence for each thing that only a broker can judge.
    pub undecided: BTreeSet<String>,
    /// The exchanges that it reaches, or may.
    pub exchanges: Vec<&'d str>,
}

impl<'d> Topology<'d> {
    pub fn new(definitions: &'d Definitions) -> Result<Self> {
        let (stages, sources) = Default::default();
        let (mut topology, policies) =
            (Self { definitions, stages, sources }, Policies::new(&definitions.policies));
        for exchange in &definitions.exchanges {
            topology.stage((&exchange.vhost, &exchange.name)).declared =
                Some((exchange, policies.of(exchange)));
        }
        for binding in &definitions.bindings {
            topology.stage((&binding.vhost, &binding.source)).bindings.push(binding);
            topology
                .sources
                .entry((&binding.vhost, binding.target()))
                .or_default()
                .push(&binding.source);
        }
        for compiled in definitions.compile()? {
            let router = Router::new(compiled.audiences);
            router.update(|batch| {
                for (id, (binding, subscription)) in (0..).zip(compiled.bindings) {
                    batch.bind(id, &binding.destination, binding, Ok(subscription));
                }
            });
            topology.stage((&compiled.exchange.vhost, &compiled.exchange.name)).router =
                Some(router);
        }
        Ok(topology)
    }

    fn stage(&mut self, name: Name<'d>) -> &mut Stage<'d> {
        self.stages.entry(name).or_insert_with(|| Stage { name, ..Stage::default() })
    }

    /// An exchange that the file declares.
    pub fn exchange(&self, vhost: &'d str, name: &'d str) -> Result<&Stage<'d>> {
        self.stages.get(&(vhost, name)).filter(|stage| stage.declared.is_some()).with_context(
            || {
                let elsewhere =
                    self.definitions.exchanges.iter().find(|exchange| exchange.name == name);
                format!(
                    "{} has no exchange {name:?} in vhost {vhost:?}{}",
                    self.definitions.path.display(),
                    elsewhere.map_or(String::new(), |exchange| format!(
                        "; it has one in vhost {:?}",
                        exchange.vhost
                    ))
                )
            },
        )
    }

    pub fn route(&self, first: &Stage<'d>, envelope: &Envelope, body: &[u8]) -> Delivery<'d> {
        let (vhost, mut delivery) = (first.name.0, Delivery::default());
        let (mut ahead, mut seen) = (vec![((Kind::Exchange, first.name.1), true)], HashSet::new());
        while let Some(step @ ((kind, name), is_certain)) = ahead.pop() {
            if kind == Kind::Queue {
                if is_certain { &mut delivery.queues } else { &mut delivery.possible }.insert(name);
            } else if seen.insert(step) {
                let undeclared = Stage { name: (vhost, name), ..Stage::default() };
                let stage = self.stages.get(&(vhost, name)).unwrap_or(&undeclared);
                let next = stage.route(envelope, body, &mut delivery.undecided);
                ahead.extend(
                    next.into_iter()
                        .map(|(destination, is_sure)| (destination, is_sure && is_certain)),
                );
                if !seen.contains(&((kind, name), !is_certain)) {
                    delivery.exchanges.push(name);
                }
            }
        }
        delivery.possible.retain(|queue| !delivery.queues.contains(queue));
        delivery
    }

    /// Explains the bindings that lead towards `queue`, in the json exchanges that the message reached.
    pub fn explain_way(
        &self,
        vhost: &'d str,
        queue: &'d str,
        delivery: &Delivery<'d>,
        message: &dyn Message,
    ) -> Vec<(&'d str, Explanation)> {
        let (mut ahead, mut seen, mut explained) =
            (vec![(Kind::Queue, queue)], HashSet::new(), Vec::new());
        while let Some(to) = ahead.pop() {
            let sources: BTreeSet<_> =
                self.sources.get(&(vhost, to)).into_iter().flatten().copied().collect();
            for source in sources {
                if delivery.exchanges.contains(&source) {
                    let explanation = self.stages[&(vhost, source)].explain(message, Some(to.1));
                    explained.extend(explanation.map(|explanation| (source, explanation)));
                }
                ahead.extend(seen.insert(source).then_some((Kind::Exchange, source)));
            }
        }
        explained
    }
}

impl<'d> Stage<'d> {
    /// Nothing if it is of another type.
    pub fn explain(&self, message: &dyn Message, destination: Option<&str>) -> Option<Explanation> {
        let question = Question { destination, ..Question::default() };
        Some(
            self.router
                .as_ref()?
                .explain_within(message, &question, self.budget())
                .expect(UNPAUSED),
        )
    }

    fn budget(&self) -> Budget<'static> {
        let default = Budget::default();
        Budget {
            work_limit: self
                .declared
                .as_ref()
                .map_or(default.work_limit, |(_, settings)| settings.work_limit),
            ..default
        }
    }

    /// The next destinations, and whether each is certain.
    fn route(
        &self,
        envelope: &Envelope,
        body: &[u8],
        undecided: &mut BTreeSet<String>,
    ) -> Vec<(Destination<'d>, bool)> {
        let (name, all) = (self.name.1, self.bindings.iter().copied());
        let mut next: Vec<_> = match (
            &self.router,
            self.declared.as_ref().map(|(exchange, _)| exchange.r#type.as_str()),
        ) {
            (Some(router), _) => {
                let snapshot = router.snapshot();
                let routing =
                    snapshot.route(&envelope.around(body), self.budget()).expect(UNPAUSED);
                undecided.extend(routing.matched.iter().filter_map(|binding| {
                    Some(format!(
                        "{} has the custom filter {:?}",
                        binding.payload,
                        binding.custom.as_ref()?.name
                    ))
                }));
                let matched = routing
                    .matched
                    .iter()
                    .map(|binding| (binding.payload.target(), binding.custom.is_none()));
                matched
                    .chain(routing.standby.iter().map(|binding| (binding.payload.target(), false)))
                    .collect()
            }
            // These two are what alternate exchanges and the ends of chains mostly are.
            (_, Some("fanout")) => all.map(|binding| (binding.target(), true)).collect(),
            (_, Some("direct")) => all
                .filter(|binding| envelope.keys.contains(&binding.routing_key))
                .map(|binding| (binding.target(), true))
                .collect(),
            (_, kind) => {
                undecided.insert(
                    kind.map_or(format!("the exchange {name:?} is not in the file"), |kind| {
                        format!("the exchange {name:?} is of type {}", kind.escape_debug())
                    }),
                );
                all.map(|binding| (binding.target(), false)).collect()
            }
        };
        if let Some((_, settings)) = &self.declared
            && !next.iter().any(|(_, is_certain)| *is_certain)
        {
            let matched_none = next.is_empty();
            for (alternate, doubt) in &settings.alternates {
                undecided.extend(doubt.map(|pattern| {
                    format!("the exchange {name:?} may fit the policy {pattern:?}")
                }));
                next.push(((Kind::Exchange, alternate), matched_none && doubt.is_none()));
            }
        }
        next
    }
}

const UNPAUSED: &str = "the budget has no end and no host";
