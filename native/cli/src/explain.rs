//! Says why one message matches a filter, or an exchange's bindings, or does not.

use crate::definitions::{DefaultVhost, Definitions};
use crate::report::Report;
use crate::topology::Topology;
use crate::{Operands, envelope, input};
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use json_filter::{Explanation, Question, Router};
use std::path::PathBuf;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    operands: Operands,
    #[command(flatten)]
    envelope: envelope::Options,
    /// In place of a filter, explain the bindings of an exchange in these definitions
    #[arg(long, value_name = "FILE", requires = "exchange", conflicts_with_all = ["filter_file", "language"])]
    definitions: Option<PathBuf>,
    /// That exchange
    #[arg(long, short = 'x', requires = "definitions")]
    exchange: Option<String>,
    /// Only its bindings of this queue or exchange
    #[arg(long, requires = "definitions")]
    destination: Option<String>,
    #[command(flatten)]
    default: DefaultVhost,
}

pub fn run(options: &Options) -> Result<Explanation> {
    let envelope = options.envelope.envelope()?;
    let body = |files: &[&str]| match files {
        [] => input::bytes("-".as_ref()),
        [file] => input::bytes(file.as_ref()),
        _ => bail!("explain takes one message"),
    };
    let Some((path, name)) = options.definitions.as_ref().zip(options.exchange.as_ref()) else {
        let ((filter, files), router) = (options.operands.split()?, Router::new(false));
        router.update(|batch| batch.bind(0, "filter", (), Ok(filter.into())));
        return Ok(router.explain(&envelope.around(&body(&files)?), &Question::default()));
    };
    let definitions = Definitions::read(path, &options.default)?;
    let (topology, destination) = (Topology::new(&definitions)?, options.destination.as_deref());
    let exchange = topology.exchange(&options.default.vhost, name)?;
    let body = body(&options.operands.operands.iter().map(String::as_str).collect::<Vec<_>>())?;
    let explanation = exchange.explain(&envelope.around(&body), destination);
    let explanation = explanation.with_context(|| format!("{name:?} is not of type json"))?;
    if let Some(destination) = destination {
        ensure!(!explanation.bindings.is_empty(), "{destination:?} has no binding to {name:?}");
    }
    Ok(explanation)
}

impl Report for Explanation {
    fn exit_code(&self) -> u8 {
        if self.unreadable.is_some() { 2 } else { u8::from(self.matched == 0) }
    }
}
