//! The broker's definitions format.

use crate::arguments::Arguments;
use crate::document::{self, Format};
use anyhow::{Result, bail, ensure};
use clap::Args;
use json_filter::Subscription;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct DefaultVhost {
    /// The vhost of all that names none, as in the export of one vhost
    #[arg(long, short = 'p', default_value = "/")]
    pub vhost: String,
}

#[derive(Deserialize)]
#[serde(expecting = "definitions, which have exchanges and bindings")]
struct Sections {
    exchanges: Option<Vec<Exchange>>,
    bindings: Option<Vec<Binding>>,
    #[serde(default)]
    queues: Vec<Queue>,
    #[serde(default)]
    policies: Vec<Policy>,
}

pub struct Definitions {
    pub path: PathBuf,
    pub format: Format,
    pub exchanges: Vec<Exchange>,
    pub bindings: Vec<Binding>,
    pub queues: Vec<Queue>,
    pub policies: Vec<Policy>,
}

#[derive(Deserialize)]
pub struct Exchange {
    #[serde(default)]
    pub vhost: String,
    pub name: String,
    pub r#type: String,
    #[serde(default)]
    pub arguments: Arguments,
    pub durable: Option<bool>,
    #[serde(default)]
    pub auto_delete: bool,
    #[serde(default)]
    pub internal: bool,
}

#[derive(Deserialize)]
pub struct Queue {
    #[serde(default)]
    pub vhost: String,
    pub name: String,
    pub r#type: Option<String>,
    #[serde(default)]
    pub arguments: Arguments,
    pub durable: Option<bool>,
    #[serde(default)]
    pub auto_delete: bool,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Binding {
    #[serde(default, skip_serializing)]
    pub vhost: String,
    #[serde(skip_serializing)]
    pub source: String,
    pub destination: String,
    #[serde(default)]
    pub destination_type: Kind,
    #[serde(default)]
    pub routing_key: String,
    #[serde(default)]
    pub arguments: Arguments,
    /// The broker's name for it, if it was read from one.
    #[serde(default, skip_serializing)]
    pub id: String,
    /// Its `x-json-priority`, if it is part of a plan.
    #[serde(skip)]
    pub priority: Option<i64>,
    #[serde(flatten, skip_serializing)]
    unknown: Map<String, Json>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Queue,
    Exchange,
}

#[derive(Deserialize)]
pub struct Policy {
    #[serde(default)]
    pub vhost: String,
    pub pattern: String,
    #[serde(rename = "apply-to")]
    pub apply_to: Option<String>,
    #[serde(default)]
    pub priority: i64,
    pub definition: Map<String, Json>,
}

/// An exchange of type json, with its bindings compiled.
pub struct Compiled<'d> {
    pub exchange: &'d Exchange,
    pub audiences: bool,
    pub bindings: Vec<(&'d Binding, Subscription)>,
}

impl Definitions {
    pub fn read(path: &Path, default: &DefaultVhost) -> Result<Self> {
        let (Sections { exchanges, bindings, mut queues, mut policies }, format) =
            document::read(path)?;
        ensure!(
            exchanges.is_some() || bindings.is_some(),
            "{} has neither exchanges nor bindings",
            path.display()
        );
        let (mut exchanges, mut bindings) =
            (exchanges.unwrap_or_default(), bindings.unwrap_or_default());
        let vhosts = (exchanges.iter_mut().map(|exchange| &mut exchange.vhost))
            .chain(bindings.iter_mut().map(|binding| &mut binding.vhost))
            .chain(queues.iter_mut().map(|queue| &mut queue.vhost))
            .chain(policies.iter_mut().map(|policy| &mut policy.vhost));
        vhosts.filter(|vhost| vhost.is_empty()).for_each(|vhost| vhost.clone_from(&default.vhost));
        Ok(Self { path: path.into(), format, exchanges, bindings, queues, policies })
    }

    /// Fails with all that a broker would refuse, and for a filter that would have no effect.
    pub fn compile(&self) -> Result<Vec<Compiled<'_>>> {
        let (mut compiled, mut positions, mut errors) = (Vec::new(), HashMap::new(), Vec::new());
        for exchange in self.exchanges.iter().filter(|exchange| exchange.r#type == "json") {
            let audiences = exchange.arguments.audiences().unwrap_or_else(|refusal| {
                errors.push(format!("{exchange}: {refusal}"));
                true
            });
            if positions.insert((&exchange.vhost, &exchange.name), compiled.len()).is_some() {
                errors.push(format!("{exchange} is there twice"));
            }
            compiled.push(Compiled { exchange, audiences, bindings: Vec::new() });
        }
        for binding in &self.bindings {
            match positions.get(&(&binding.vhost, &binding.source)).map(|at| &mut compiled[*at]) {
                Some(source) => match binding.arguments.subscription(source.audiences) {
                    Ok(_) if let Some(slip) = binding.slip() => errors.push(format!("{binding}: {slip}")),
                    Ok(subscription) => source.bindings.push((binding, subscription)),
                    Err(refusal) => errors.push(format!("{binding}: {refusal}")),
                },
                None if binding.arguments.are_ours() => errors
                    .push(format!("{binding}: it has a filter, but the file has no json exchange of that name and vhost")),
                None => {}
            }
        }
        match (errors.len(), compiled.len()) {
            (0, 0) => bail!("{} has no exchange of type json", self.path.display()),
            (0, _) => Ok(compiled),
            _ => bail!("{} has errors:\n{}", self.path.display(), errors.join("\n")),
        }
    }
}

pub type Destination<'d> = (Kind, &'d str);

impl Binding {
    /// What a broker would ignore without a word. If that is a guard, the binding gets other tenants' messages.
    pub fn slip(&self) -> Option<String> {
        // The management API lists bindings with that member.
        let member = self.unknown.keys().find(|name| *name != "properties_key");
        let member = member.map(|name| {
            format!("{name:?} is not a field of a binding; does it belong under arguments?")
        });
        member.or_else(|| {
            Some(format!(
                "the argument {:?} would be ignored; ours start with x-json-",
                self.arguments.misspelt()?
            ))
        })
    }

    /// A copy for a plan.
    pub fn with_priority(&self, priority: Option<i64>) -> Self {
        Self { priority, ..self.clone() }
    }

    pub fn target(&self) -> Destination<'_> {
        (self.destination_type, &self.destination)
    }
}

impl fmt::Display for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exchange {:?} in vhost {:?}", self.name, self.vhost)
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} to {:?} in vhost {:?}", self.source, self.destination, self.vhost)
    }
}
