//! Selects documents from files, as grep selects lines.

use crate::envelope::{self, Envelope};
use crate::records::Lines;
use crate::{Operands, input};
use anyhow::{Context, Result};
use clap::Args;
use json_filter::{Budget, Filter, Stop, diagnose};
use std::io::{BufWriter, Stdout, Write};

#[derive(Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    operands: Operands,
    #[command(flatten)]
    envelope: envelope::Options,
    /// Select the documents that do not match. Unreadable ones are never selected
    #[arg(short = 'v', long)]
    invert_match: bool,
    /// Print only how many were selected
    #[arg(short, long)]
    count: bool,
    /// Take each file for one message, as binary and compressed bodies need, and print its name
    #[arg(short, long)]
    whole_files: bool,
    /// Print nothing, and stop at the first that is selected
    #[arg(short, long)]
    quiet: bool,
}

struct Selection<'s> {
    options: &'s Options,
    filter: &'s Filter,
    envelope: &'s Envelope,
    output: BufWriter<Stdout>,
    selected: u64,
    troubled: bool,
}

pub fn run(options: &Options) -> Result<u8> {
    let (filter, files) = options.operands.split()?;
    let envelope = options.envelope.envelope()?;
    let output = BufWriter::with_capacity(64 * 1024, std::io::stdout());
    let mut selection = Selection {
        options,
        filter: &filter,
        envelope: &envelope,
        output,
        selected: 0,
        troubled: false,
    };
    for file in files {
        let outcome = if options.whole_files {
            input::bytes(file.as_ref()).map(|body| selection.whole_file(file, &body))
        } else {
            input::open(file.as_ref()).map(|input| selection.file(file, Lines::new(input)))
        };
        match outcome {
            Ok(written) => written?,
            Err(unopened) => selection.complain(format_args!("{unopened:#}")),
        }
    }
    if options.count && !options.quiet {
        writeln!(selection.output, "{}", selection.selected)?;
    }
    selection.output.flush()?;
    Ok(if selection.troubled && !selection.is_done() {
        2
    } else {
        u8::from(selection.selected == 0)
    })
}

impl Selection<'_> {
    fn is_done(&self) -> bool {
        self.options.quiet && self.selected > 0
    }

    fn whole_file(&mut self, name: &str, body: &[u8]) -> Result<()> {
        Ok(self.settle(self.filter.matches_readable(&self.envelope.around(body)), body, name, 1)?)
    }

    fn file(&mut self, name: &str, mut lines: Lines) -> Result<()> {
        let (filter, envelope) = (self.filter, self.envelope);
        let judge = |record: &[u8]| {
            Some(filter.matches_readable(&envelope.around(record)))
                .filter(|verdict| *verdict != Err(Stop::Unreadable))
        };
        while !self.is_done()
            && lines
                .next_documents(judge, |number, record, verdict| {
                    self.settle(verdict.unwrap_or(Err(Stop::Unreadable)), record, name, number)
                })
                .with_context(|| name.to_owned())?
        {
            if lines.is_drained() {
                self.output.flush()?;
            }
        }
        Ok(())
    }

    fn settle(
        &mut self,
        verdict: Result<bool, Stop>,
        record: &[u8],
        name: &str,
        number: u64,
    ) -> std::io::Result<()> {
        match verdict {
            Ok(holds) if holds != self.options.invert_match => {
                self.selected += 1;
                if !self.options.count && !self.options.quiet {
                    self.output.write_all(if self.options.whole_files {
                        name.as_bytes()
                    } else {
                        record.trim_ascii_end()
                    })?;
                    self.output.write_all(b"\n")?;
                }
            }
            Err(stop) => {
                let unreadable =
                    diagnose(&self.envelope.around(record), Budget::default().max_body_size);
                self.complain(format_args!(
                    "{name}:{number}: {}",
                    unreadable.map_or(stop.to_string(), |cause| cause.to_string())
                ));
            }
            Ok(_) => {}
        }
        Ok(())
    }

    fn complain(&mut self, message: std::fmt::Arguments<'_>) {
        eprintln!("json-filter: {message}");
        self.troubled = true;
    }
}
