//! Checks that each case reaches just its queues.

use crate::cases::{self, Case};
use crate::definitions::{DefaultVhost, Definitions};
use crate::report::{Report, count};
use crate::topology::{Delivery, Topology};
use anyhow::{Context, Result};
use clap::Args;
use json_filter::{Outcome, Row, printable};
use serde::Serialize;
use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

#[derive(Args)]
pub struct Options {
    /// The definitions, as JSON or YAML
    file: PathBuf,
    /// A list of cases, each with a name, an exchange, a body and the queues that must get it
    cases: PathBuf,
    #[command(flatten)]
    default: DefaultVhost,
    /// Fail a case whose way only a broker can judge, too
    #[arg(long)]
    strict: bool,
}

#[derive(Serialize)]
pub struct Results {
    passed: usize,
    failed: usize,
    /// Those that are right as far as can be told without a broker.
    undecided: usize,
    /// All but those that passed.
    cases: Vec<Trouble>,
    #[serde(skip)]
    is_strict: bool,
}

#[derive(Serialize)]
struct Trouble {
    name: String,
    missing: Vec<Mistake>,
    unexpected: Vec<Mistake>,
    undecided: BTreeSet<String>,
}

/// A queue that is wrong, and why.
#[derive(Serialize)]
struct Mistake {
    queue: String,
    /// The exchanges that the message reached.
    reached: Vec<String>,
    bindings: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    exchange: String,
    #[serde(flatten)]
    row: Row,
}

pub fn run(options: &Options) -> Result<Results> {
    let definitions = Definitions::read(&options.file, &options.default)?;
    let cases = cases::read(&options.cases, &options.default)?;
    let (topology, mut troubles) = (Topology::new(&definitions)?, Vec::new());
    for case in &cases {
        let first = topology
            .exchange(&case.vhost, &case.exchange)
            .with_context(|| format!("the case {:?}", case.name))?;
        troubles.extend(compare(
            &topology,
            case,
            topology.route(first, &case.envelope, &case.body),
        ));
    }
    let failed = troubles.iter().filter(|trouble| trouble.is_failure()).count();
    let (passed, undecided) = (cases.len() - troubles.len(), troubles.len() - failed);
    Ok(Results { passed, failed, undecided, cases: troubles, is_strict: options.strict })
}

fn compare<'d>(topology: &Topology<'d>, case: &'d Case, delivery: Delivery<'d>) -> Option<Trouble> {
    let mistake = |queue: &'d str, got_it: bool| {
        let explained =
            topology.explain_way(&case.vhost, queue, &delivery, &case.envelope.around(&case.body));
        // Where one binding of a step matches, its others are beside the point.
        let at_fault =
            explained.into_iter().filter(|(_, explanation)| (explanation.matched > 0) == got_it);
        let steps = at_fault.flat_map(|(exchange, explanation)| {
            let rows = explanation
                .bindings
                .into_iter()
                .filter(|row| (row.verdict == Outcome::Match) == got_it);
            rows.map(|row| Step { exchange: exchange.into(), row })
        });
        let reached = delivery.exchanges.iter().map(ToString::to_string).collect();
        Mistake { queue: queue.into(), reached, bindings: steps.collect() }
    };
    let is_missing =
        |queue: &&str| !delivery.queues.contains(queue) && !delivery.possible.contains(queue);
    let missing = case
        .queues
        .iter()
        .map(String::as_str)
        .filter(is_missing)
        .map(|queue| mistake(queue, false))
        .collect();
    let unexpected = delivery.queues.iter().filter(|queue| !case.queues.contains(**queue));
    let unexpected = unexpected.map(|queue| mistake(queue, true)).collect();
    let trouble =
        Trouble { name: case.name.clone(), missing, unexpected, undecided: delivery.undecided };
    (trouble.is_failure() || !trouble.undecided.is_empty()).then_some(trouble)
}

impl Trouble {
    fn is_failure(&self) -> bool {
        !self.missing.is_empty() || !self.unexpected.is_empty()
    }
}

impl Report for Results {
    fn exit_code(&self) -> u8 {
        u8::from(self.failed > 0 || self.is_strict && self.undecided > 0)
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for case in &self.cases {
            writeln!(
                f,
                "{} {}",
                if case.is_failure() { "FAILED" } else { "UNDECIDED" },
                printable(&case.name)
            )?;
            for (mistakes, what, otherwise) in [
                (&case.missing, "did not get it", "no binding leads the message to it from"),
                (&case.unexpected, "got it, and should not", "no filter stands in its way through"),
            ] {
                for Mistake { queue, reached, bindings } in mistakes {
                    writeln!(f, "  {} {what}", printable(queue))?;
                    for Step { exchange, row } in bindings {
                        writeln!(
                            f,
                            "    {}",
                            printable(&format!(
                                "{exchange} to {}: {}",
                                row.destination, row.reason
                            ))
                        )?;
                    }
                    if bindings.is_empty() {
                        writeln!(f, "    {otherwise} {reached:?}")?;
                    }
                }
            }
            case.undecided
                .iter()
                .try_for_each(|line| writeln!(f, "  only a broker can tell: {line}"))?;
        }
        write!(
            f,
            "{}: {} passed, {} failed",
            count(self.passed + self.cases.len(), "case"),
            self.passed,
            self.failed
        )?;
        if self.undecided > 0 { write!(f, ", {} undecided", self.undecided) } else { Ok(()) }
    }
}
