//! `json-filter`: the exchange's engine without a broker.

mod apply;
mod arguments;
mod cases;
mod check;
mod definitions;
mod diff;
mod document;
mod envelope;
mod explain;
mod input;
mod management;
mod order;
mod plan;
mod policy;
mod progress;
mod records;
mod report;
mod select;
mod test;
mod topology;

use anyhow::Result;
use clap::{Args, Parser, Subcommand, ValueEnum};
use definitions::{DefaultVhost, Definitions};
use json_filter::Language;
use regex_automata::meta::Regex;
use report::Report;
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
    Explain(Reporting<explain::Options>),
    /// Checks a filter, or every json binding of a definitions file
    Check(Reporting<CheckOptions>),
    /// Routes test messages through a definitions file; exits with 1 if one reaches other queues than it should
    Test(Reporting<test::Options>),
    /// Says which queues gain and lose which messages between two definitions files; exits with 1 if any do
    Diff(Reporting<diff::Options>),
    /// Makes the bindings of a definitions file's json exchanges on a broker equal to it
    Apply(Reporting<apply::Options>),
}

#[derive(Args)]
struct Reporting<T: Args> {
    #[command(flatten)]
    options: T,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
struct CheckOptions {
    #[command(flatten)]
    operands: Operands,
    /// A definitions file, as JSON or YAML
    #[arg(long, value_name = "FILE", conflicts_with_all = ["operands", "filter_file"])]
    definitions: Option<PathBuf>,
    #[command(flatten)]
    default: DefaultVhost,
    /// Exit with 2 after a warning too
    #[arg(long)]
    strict: bool,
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

fn run(cli: &Cli) -> Result<u8> {
    match &cli.command {
        None => select::run(&cli.select),
        Some(Command::Explain(Reporting { options, json })) => explain::run(options)?.print(*json),
        Some(Command::Check(Reporting { options, json })) => match &options.definitions {
            Some(path) => {
                check::definitions(&Definitions::read(path, &options.default)?, options.strict)
            }
            None => check::filter(&options.operands, options.strict)?,
        }
        .print(*json),
        Some(Command::Test(Reporting { options, json })) => test::run(options)?.print(*json),
        Some(Command::Diff(Reporting { options, json })) => diff::run(options)?.print(*json),
        Some(Command::Apply(Reporting { options, json })) => {
            apply::run(options, *json)?.print(*json)
        }
    }
}

/// An error quotes the argument at fault, which may be a URL in the wrong place.
fn without_logins(mut message: String) -> String {
    let login = Regex::new(r"://\S+@").expect("a fixed pattern");
    while let Some(found) = login.find(&message) {
        message.replace_range(found.range(), "://");
    }
    message
}

fn main() -> ExitCode {
    let message = match Cli::try_parse().map(|cli| run(&cli)) {
        Ok(Ok(code)) => return code.into(),
        // As with `| head`.
        Ok(Err(error))
            if error
                .downcast_ref()
                .is_some_and(|error: &std::io::Error| error.kind() == ErrorKind::BrokenPipe) =>
        {
            return 0.into();
        }
        Ok(Err(error)) => format!("json-filter: {error:#}\n"),
        Err(help)
            if !help.use_stderr()
                || help.kind()
                    == clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand =>
        {
            help.exit()
        }
        Err(usage) => usage.to_string(),
    };
    eprint!("{}", without_logins(message));
    2.into()
}
