//! Makes the bindings of a file's json exchanges on a broker equal to it. Each step can be repeated, and
//! nothing is unbound before all is bound, so an interruption loses no message.

use crate::arguments::Arguments;
use crate::definitions::{Binding, Compiled, DefaultVhost, Definitions, Destination, Kind};
use crate::management::{self, Management, Refused};
use crate::order;
use crate::plan::Plan;
use crate::progress::Progress;
use crate::report::{Report, count};
use anyhow::{Context, Result, ensure};
use clap::Args;
use json_filter::printable;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::path::PathBuf;
use ureq::http::Method;

/// The changes in one request. With filters of the largest size, that is still under the broker's limit.
const BATCH: usize = 25;

#[derive(Args)]
pub struct Options {
    /// The definitions, as JSON or YAML
    file: PathBuf,
    #[command(flatten)]
    connection: management::Options,
    #[command(flatten)]
    default: DefaultVhost,
    /// Check and print the plan, change nothing, and exit with 1 if the broker differs from the file
    #[arg(long)]
    dry_run: bool,
    /// Remove the bindings that the file does not have, and the old form of those that changed
    #[arg(long)]
    prune: bool,
    /// Let --prune remove more than half of an exchange's bindings
    #[arg(long, requires = "prune")]
    force: bool,
}

#[derive(Serialize)]
pub struct Outcome {
    dry_run: bool,
    prune: bool,
    exchanges: Vec<Plan>,
    declare: Vec<Declaration>,
}

/// A queue or a json exchange that the file has and needs, and the broker lacks.
#[derive(Clone, Serialize)]
struct Declaration {
    vhost: String,
    kind: Kind,
    name: String,
    #[serde(skip)]
    properties: Json,
}

/// A vhost, and a queue or an exchange in it.
type Place = (String, Kind, String);

#[derive(Deserialize)]
struct Stored {
    arguments: Arguments,
    bindings: Vec<Binding>,
}

#[derive(Deserialize)]
struct Changed {
    /// Their ids.
    bound: Vec<String>,
}

#[derive(Deserialize)]
struct Rehearsal {
    missing: Vec<Missing>,
}

#[derive(Deserialize)]
struct Missing {
    destination_type: Kind,
    destination: String,
}

pub fn run(options: &Options, as_json: bool) -> Result<Outcome> {
    let definitions = Definitions::read(&options.file, &options.default)?;
    let (wanted, declarable) = (definitions.compile()?, declarable(&definitions));
    let broker = Management::new(&options.connection)?;
    let (mut plans, mut declare) = (Vec::new(), BTreeMap::new());
    for json in &wanted {
        let stored = stored(&broker, json).with_context(|| json.exchange.to_string())?;
        let plan = Plan::new(stored.as_ref().map_or(&[], |stored| &stored.bindings), json);
        if !as_json {
            plan.print(false)?;
        }
        warn_of_filters(&plan, json);
        if options.prune && !options.force && plan.removes_most() {
            let refusal = format!(
                "{}: more than half of its bindings would go; add --force if that is meant",
                json.exchange
            );
            ensure!(options.dry_run, "nothing was changed: {refusal}");
            eprintln!("warning: {refusal}");
        }
        let missing = rehearse(
            &broker,
            &plan,
            stored.is_none().then_some(&json.exchange.arguments),
            &declarable,
            options.prune,
        )
        .with_context(|| format!("nothing was changed: {}", json.exchange))?;
        declare.extend(missing.into_iter().map(|new| ((new.kind, &new.vhost, &new.name), new)));
        plans.push(plan);
    }
    order::arrange(&mut plans, &definitions.bindings);
    let outcome = Outcome {
        dry_run: options.dry_run,
        prune: options.prune,
        exchanges: plans,
        declare: declare.into_values().cloned().collect(),
    };
    if !options.dry_run {
        outcome.carry_out(&broker).context("stopped part of the way; run it again to finish")?;
    }
    Ok(outcome)
}

fn declarable(definitions: &Definitions) -> HashMap<Place, Declaration> {
    let queues = definitions.queues.iter().map(|queue| {
        let mut arguments = queue.arguments.values.clone();
        queue.r#type.iter().for_each(|kind| _ = arguments.entry("x-queue-type").or_insert(json!(kind)));
        let properties = json!({"durable": queue.durable.unwrap_or(true), "auto_delete": queue.auto_delete, "arguments": arguments});
        (&queue.vhost, Kind::Queue, &queue.name, properties)
    });
    let exchanges = definitions.exchanges.iter().filter(|exchange| exchange.r#type == "json").map(|exchange| {
        let properties = json!({
            "type": "json", "durable": exchange.durable.unwrap_or(true), "auto_delete": exchange.auto_delete,
            "internal": exchange.internal, "arguments": exchange.arguments,
        });
        (&exchange.vhost, Kind::Exchange, &exchange.name, properties)
    });
    let each = queues.chain(exchanges).map(|(vhost, kind, name, properties)| {
        (
            (vhost.clone(), kind, name.clone()),
            Declaration { vhost: vhost.clone(), kind, name: name.clone(), properties },
        )
    });
    each.collect()
}

/// Nothing if the broker lacks the exchange.
fn stored(
    broker: &Management,
    Compiled { exchange, audiences, .. }: &Compiled,
) -> Result<Option<Stored>> {
    let stored: Stored = match broker.call(
        Method::GET,
        &["json-exchange", &exchange.vhost, &exchange.name, "definition"],
        None,
    ) {
        Err(error)
            if error.downcast_ref().is_some_and(|refused: &Refused| refused.status == 404) =>
        {
            return Ok(None);
        }
        answer => answer?,
    };
    ensure!(
        stored.arguments.audiences() == Ok(*audiences),
        "x-json-audiences differs on the broker, and cannot be changed on an exchange that exists"
    );
    if stored.arguments.others() != exchange.arguments.others() {
        eprintln!(
            "warning: {exchange} has other arguments on the broker, which stay: {}",
            stored.arguments.others()
        );
    }
    Ok(Some(stored))
}

fn warn_of_filters(plan: &Plan, json: &Compiled) {
    if let Some(priority) = order::split_tie(plan) {
        eprintln!(
            "warning: {}: several rules move to or from the priority {priority}; for a moment, a message that matches more than one of them reaches only some",
            json.exchange
        );
    }
    for binding in &plan.bind {
        for warning in binding
            .arguments
            .subscription(json.audiences)
            .iter()
            .flat_map(|new| new.filter.warnings())
        {
            eprintln!("warning: {binding}: {}", printable(&warning.message));
        }
    }
}

fn change<T: DeserializeOwned>(broker: &Management, plan: &Plan, request: &Json) -> Result<T> {
    broker.call(
        Method::POST,
        &["json-exchange", &plan.vhost, &plan.exchange, "changes"],
        Some(request),
    )
}

fn ids<'b>(bindings: impl IntoIterator<Item = &'b Binding>) -> Json {
    bindings.into_iter().map(|binding| binding.id.as_str()).collect()
}

/// Has the broker check permissions, destinations and filters. Returns what has to be declared first.
fn rehearse<'a>(
    broker: &Management,
    plan: &Plan,
    of_new_exchange: Option<&Arguments>,
    declarable: &'a HashMap<Place, Declaration>,
    prune: bool,
) -> Result<Vec<&'a Declaration>> {
    let find = |(kind, name): Destination| declarable.get(&(plan.vhost.clone(), kind, name.into()));
    // A new exchange needs a permission even if it has no bindings.
    let mut requests = Vec::from_iter(of_new_exchange.map(|_| json!({})));
    for batch in plan.bind.chunks(BATCH) {
        let mut binds = json!(batch);
        for (position, binding) in batch.iter().enumerate() {
            binds[position]["declare"] = find(binding.target()).is_some().into();
        }
        requests.push(json!({"bind": binds}));
    }
    requests.extend(
        plan.unbind.chunks(BATCH).filter(|_| prune).map(|batch| json!({"unbind": ids(batch)})),
    );

    let mut missing = Vec::from_iter(of_new_exchange.and(find((Kind::Exchange, &plan.exchange))));
    let mut progress = Progress::new("checked", requests.len(), "batches");
    for mut request in requests {
        request["dry_run"] = true.into();
        of_new_exchange.inspect(|arguments| request["declare"] = json!(arguments));
        let rehearsal: Rehearsal = change(broker, plan, &request)?;
        missing.extend(
            rehearsal
                .missing
                .iter()
                .filter_map(|one| find((one.destination_type, &one.destination))),
        );
        progress.advance(1);
    }
    Ok(missing)
}

impl Outcome {
    fn total(&self, side: fn(&Plan) -> &[Binding]) -> usize {
        self.exchanges.iter().map(|plan| side(plan).len()).sum()
    }

    fn carry_out(&self, broker: &Management) -> Result<()> {
        let mut progress = Progress::new("declared", self.declare.len(), "queues and exchanges");
        for Declaration { vhost, kind, name, properties } in &self.declare {
            let collection = if *kind == Kind::Queue { "queues" } else { "exchanges" };
            broker
                .call::<IgnoredAny>(Method::PUT, &[collection, vhost, name], Some(properties))
                .with_context(|| format!("declaring {name:?}"))?;
            progress.advance(1);
        }
        let (mut progress, mut bound) =
            (Progress::new("bound", self.total(|plan| &plan.bind), "bindings"), HashSet::new());
        for (plan, batch) in self
            .exchanges
            .iter()
            .flat_map(|plan| plan.bind.chunks(BATCH).map(move |batch| (plan, batch)))
        {
            bound.extend(change::<Changed>(broker, plan, &json!({"bind": batch}))?.bound);
            progress.advance(batch.len());
        }
        let mut progress = Progress::new("unbound", self.total(|plan| &plan.unbind), "bindings");
        for plan in self.exchanges.iter().rev().filter(|_| self.prune) {
            for batch in plan.unbind.chunks(BATCH) {
                // Should the broker show a binding otherwise than it was written, the old one is the new one.
                let stale = ids(batch.iter().filter(|old| !bound.contains(&old.id)));
                change::<IgnoredAny>(broker, plan, &json!({"unbind": stale}))?;
                progress.advance(batch.len());
            }
        }
        Ok(())
    }
}

impl Report for Plan {
    fn exit_code(&self) -> u8 {
        u8::from(!self.is_empty())
    }
}

impl Report for Outcome {
    fn exit_code(&self) -> u8 {
        u8::from(
            self.dry_run
                && (!self.declare.is_empty() || self.exchanges.iter().any(|plan| !plan.is_empty())),
        )
    }
}

/// What follows the plans, which are printed before the work starts.
impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (bound, stale) = (self.total(|plan| &plan.bind), self.total(|plan| &plan.unbind));
        if bound + stale + self.declare.len() == 0 {
            return write!(f, "the broker matches the file");
        }
        let [declared, bind, unbind] = if self.dry_run {
            ["would declare", "would bind", "unbind"]
        } else {
            ["declared", "bound", "unbound"]
        };
        for Declaration { kind, name, .. } in &self.declare {
            writeln!(
                f,
                "{declared} the {} {name:?}",
                if *kind == Kind::Queue { "queue" } else { "exchange" }
            )?;
        }
        write!(f, "{bind} {bound} and {unbind} {}", if self.prune { stale } else { 0 })?;
        if !self.prune && stale > 0 {
            write!(
                f,
                "; kept {} that the file does not have, which --prune removes",
                count(stale, "binding")
            )?;
        }
        Ok(())
    }
}
