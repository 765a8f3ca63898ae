//! Which queues gain and lose which sample messages between two definitions.

use crate::definitions::{DefaultVhost, Definitions};
use crate::envelope::{self, Envelope};
use crate::plan::Plan;
use crate::records::Lines;
use crate::report::{Report, count};
use crate::topology::{Delivery, Topology};
use crate::{cases, input};
use anyhow::{Context, Result, ensure};
use clap::Args;
use json_filter::{Budget, diagnose, printable};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::io::IsTerminal;
use std::path::PathBuf;

/// The messages that are named for one queue, in text. JSON has all.
const NAMED: usize = 5;

#[derive(Args)]
pub struct Options {
    /// The definitions before, as JSON or YAML
    old: PathBuf,
    /// The definitions after
    new: PathBuf,
    /// Files of sample bodies, one JSON document after another. Without any, standard input is read
    messages: Vec<PathBuf>,
    /// The exchange that the messages are published to
    #[arg(long, short = 'x')]
    exchange: String,
    /// Take the samples from the exchange's cases in a file for `test`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["messages", "headers", "properties", "routing_key"])]
    cases: Option<PathBuf>,
    #[command(flatten)]
    default: DefaultVhost,
    #[command(flatten)]
    envelope: envelope::Options,
}

#[derive(Serialize)]
pub struct Difference {
    bindings: Plan,
    messages: usize,
    unreadable: usize,
    /// The messages that go elsewhere.
    moved: usize,
    queues: BTreeMap<String, Change>,
    undecided: BTreeSet<String>,
}

/// Messages, by the name of their case or by their file and line.
#[derive(Default, Serialize)]
struct Change {
    gains: Vec<String>,
    loses: Vec<String>,
    /// Where only a broker can tell, before or after.
    may_gain: Vec<String>,
    may_lose: Vec<String>,
}

pub fn run(options: &Options) -> Result<Difference> {
    let (vhost, name) = (&options.default.vhost, &options.exchange);
    let (old, new) = (
        Definitions::read(&options.old, &options.default)?,
        Definitions::read(&options.new, &options.default)?,
    );
    let (before, after) = (Topology::new(&old)?, Topology::new(&new)?);
    let starts = (before.exchange(vhost, name)?, after.exchange(vhost, name)?);

    let present: Vec<_> = old
        .bindings
        .iter()
        .filter(|binding| (&binding.vhost, &binding.source) == (vhost, name))
        .cloned()
        .collect();
    let wanted = new
        .compile()?
        .into_iter()
        .find(|json| (&json.exchange.vhost, &json.exchange.name) == (vhost, name));
    let wanted = wanted
        .with_context(|| format!("{name:?} is not of type json in {}", new.path.display()))?;
    let (messages, unreadable, moved, queues, undecided) = Default::default();
    let mut difference = Difference {
        bindings: Plan::new(&present, &wanted),
        messages,
        unreadable,
        moved,
        queues,
        undecided,
    };
    each_sample(options, |label, envelope, body, is_readable| {
        difference.unreadable += usize::from(!is_readable);
        difference.add(
            label,
            before.route(starts.0, envelope, body),
            after.route(starts.1, envelope, body),
        );
    })?;
    Ok(difference)
}

fn each_sample(
    options: &Options,
    mut visit: impl FnMut(&dyn fmt::Display, &Envelope, &[u8], bool),
) -> Result<()> {
    let is_readable = |envelope: &Envelope, body: &[u8]| {
        diagnose(&envelope.around(body), Budget::default().max_body_size).is_none()
    };
    if let Some(path) = &options.cases {
        let mut cases = cases::read(path, &options.default)?;
        cases.retain(|case| {
            (&case.vhost, &case.exchange) == (&options.default.vhost, &options.exchange)
        });
        ensure!(
            !cases.is_empty(),
            "{} has no case for the exchange {:?}",
            path.display(),
            options.exchange
        );
        cases.iter().for_each(|case| {
            visit(&case.name, &case.envelope, &case.body, is_readable(&case.envelope, &case.body))
        });
        return Ok(());
    }
    let (envelope, piped) = (options.envelope.envelope()?, [PathBuf::from("-")]);
    let is_piped = options.messages.is_empty() && !std::io::stdin().is_terminal();
    for path in if is_piped { &piped[..] } else { &options.messages } {
        let mut lines = Lines::new(input::open(path)?);
        let read = |body: &[u8]| is_readable(&envelope, body).then_some(());
        while lines.next_documents(read, |line, body, read| {
            visit(&format_args!("{}:{line}", path.display()), &envelope, body, read.is_some());
            Ok(())
        })? {}
    }
    Ok(())
}

impl Difference {
    fn add(&mut self, label: &dyn fmt::Display, before: Delivery, after: Delivery) {
        // In halves.
        let chance = |one: &Delivery, queue| {
            2 * i8::from(one.queues.contains(queue)) + i8::from(one.possible.contains(queue))
        };
        let queues: BTreeSet<_> = [&before, &after]
            .into_iter()
            .flat_map(|one| one.queues.union(&one.possible))
            .copied()
            .collect();
        let shifts =
            queues.into_iter().map(|queue| (queue, chance(&after, queue) - chance(&before, queue)));
        let shifts: Vec<_> = shifts.filter(|(_, shift)| *shift != 0).collect();
        self.messages += 1;
        self.moved += usize::from(!shifts.is_empty());
        for (queue, shift) in shifts {
            let change = self.queues.entry(queue.into()).or_default();
            match shift {
                2 => &mut change.gains,
                1 => &mut change.may_gain,
                -1 => &mut change.may_lose,
                _ => &mut change.loses,
            }
            .push(label.to_string());
        }
        self.undecided.extend(before.undecided.into_iter().chain(after.undecided));
    }
}

impl Report for Difference {
    /// Without samples, only the bindings can tell.
    fn exit_code(&self) -> u8 {
        u8::from(if self.messages == 0 { !self.bindings.is_empty() } else { self.moved > 0 })
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.messages == 0 {
            return write!(f, "{}\nno sample messages were given", self.bindings);
        }
        for (queue, Change { gains, loses, may_gain, may_lose }) in &self.queues {
            for (verb, messages) in
                [("gains", gains), ("loses", loses), ("may gain", may_gain), ("may lose", may_lose)]
                    .into_iter()
                    .filter(|(_, all)| !all.is_empty())
            {
                let named = messages[..messages.len().min(NAMED)].join(", ");
                let more = if messages.len() > NAMED { ", ..." } else { "" };
                writeln!(
                    f,
                    "{} {verb} {}: {}{more}",
                    printable(queue),
                    messages.len(),
                    printable(&named)
                )?;
            }
        }
        self.undecided.iter().try_for_each(|line| writeln!(f, "only a broker can tell: {line}"))?;
        write!(
            f,
            "{}\n{} of {} would go elsewhere",
            self.bindings.summary(),
            self.moved,
            count(self.messages, "message")
        )?;
        if self.unreadable > 0 {
            write!(f, "; {} could not be read", self.unreadable)
        } else {
            Ok(())
        }
    }
}
