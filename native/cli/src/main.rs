//! `json-filter`: the exchange's engine without a broker.

mod check;
mod input;
mod records;
mod select;

use anyhow::Result;
use clap::{Args, Parser, Subcommand, ValueEnum};
use json_filter::{Language, Literal, Publication, Question, Router};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;

/// Prints the JSON documents that match a filter of RabbitMQ's json exchange.
///
/// Exits with 0 if any matched, 1 if none did, and 2 after an error or an unreadable document.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, arg_required_else_help = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    select: select::Options,
}

#[derive(Subcommand)]
enum Command {
    /// Says why one message matches or does not
    Explain {
        #[command(flatten)]
        operands: Operands,
        #[command(flatten)]
        envelope: Envelope,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Checks a filter, or every json binding of a definitions file
    Check {
        #[command(flatten)]
        operands: Operands,
        /// A definitions file, as rabbitmqctl export_definitions writes it
        #[arg(long, value_name = "FILE", conflicts_with_all = ["operands", "filter_file"])]
        definitions: Option<PathBuf>,
        /// Exit with 2 after a warning too
        #[arg(long)]
        strict: bool,
    },
}

#[derive(Args)]
struct Operands {
    /// The filter, unless -f gives it, and then the files. With no file, or -, standard input is read
    #[arg(value_name = "FILTER] [FILE")]
    operands: Vec<String>,
    /// Read the filter from a file
    #[arg(short, long, value_name = "FILE")]
    filter_file: Option<PathBuf>,
    /// The language of the filter
    #[arg(short, long, value_enum, default_value_t = Syntax::Json)]
    language: Syntax,
}

#[derive(Clone, Copy, ValueEnum)]
enum Syntax {
    Json,
    Eventbridge,
    Jmespath,
    JmespathKey,
    Cel,
}

impl From<Syntax> for Language {
    fn from(syntax: Syntax) -> Self {
        match syntax {
            Syntax::Json => Self::Json,
            Syntax::Eventbridge => Self::Eventbridge,
            Syntax::Jmespath => Self::Jmespath,
            Syntax::JmespathKey => Self::JmespathKey,
            Syntax::Cel => Self::Cel,
        }
    }
}

/// What a message has besides its body.
#[derive(Args)]
struct Envelope {
    /// The headers, as a JSON object
    #[arg(long, value_name = "JSON", value_parser = input::object)]
    headers: Option<Literal>,
    /// The properties, such as {"content_type": "application/cbor"}
    #[arg(long, value_name = "JSON", value_parser = input::properties)]
    properties: Option<Literal>,
    /// The routing key
    #[arg(long, value_name = "KEY", default_value = "", hide_default_value = true)]
    routing_key: String,
}

impl Envelope {
    fn around<'a>(&'a self, body: &'a [u8]) -> Publication<'a> {
        let (headers, properties) = (self.headers.as_ref(), self.properties.as_ref());
        Publication { body, headers, properties, routing_key: &self.routing_key }
    }
}

fn explain(operands: &Operands, envelope: &Envelope, json: bool) -> Result<u8> {
    let (filter, files) = operands.split()?;
    anyhow::ensure!(files.len() == 1, "explain takes one message");
    let router = Router::new(false);
    router.update(|batch| batch.bind(0, "filter", (), Ok(filter.into())));
    let explanation =
        router.explain(&envelope.around(&input::bytes(files[0].as_ref())?), &Question::default());
    println!(
        "{}",
        if json { serde_json::to_string(&explanation)? } else { explanation.to_string() }
    );
    Ok(if explanation.unreadable.is_some() { 2 } else { u8::from(explanation.matched == 0) })
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let outcome = match &cli.command {
        None => select::run(&cli.select),
        Some(Command::Explain { operands, envelope, json }) => explain(operands, envelope, *json),
        Some(Command::Check { definitions: Some(file), strict, .. }) => {
            check::definitions(file, *strict)
        }
        Some(Command::Check { operands, strict, .. }) => check::filter(operands, *strict),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        // As with `| head`.
        if error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
        {
            return 0;
        }
        eprintln!("json-filter: {error:#}");
        2
    }))
}
