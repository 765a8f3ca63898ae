//! Selects documents from files, as grep selects lines.

use crate::records::{Lines, stands_alone};
use crate::{Envelope, Operands, input};
use anyhow::{Context, Result};
use clap::Args;
use json_filter::{Budget, Filter, Stop, diagnose};
use std::io::{BufWriter, Stdout, Write};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    operands: Operands,
    #[command(flatten)]
    envelope: Envelope,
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
    filter: Filter,
    output: BufWriter<Stdout>,
    selected: u64,
    troubled: bool,
}

pub fn run(options: &Options) -> Result<u8> {
    let (filter, files) = options.operands.split()?;
    let output = BufWriter::with_capacity(64 * 1024, std::io::stdout());
    let mut selection = Selection { options, filter, output, selected: 0, troubled: false };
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
        self.settle(
            Some(self.filter.matches_readable(&self.options.envelope.around(body))),
            body,
            name,
            1,
        )
    }

    fn file(&mut self, name: &str, mut lines: Lines) -> Result<()> {
        let mut record = Vec::new();
        while !self.is_done() && lines.next(&mut record).with_context(|| name.to_owned())? {
            let number = lines.number;
            let mut verdict = self.judge(&record);
            if verdict == Some(Err(Stop::Unreadable)) && lines.complete(&mut record)? {
                verdict = self.judge(&record);
            }
            if verdict == Some(Err(Stop::Unreadable)) {
                self.salvage(&record, name, number)?;
            } else {
                self.settle(verdict, &record, name, number)?;
            }
            record.clear();
            if lines.is_drained() {
                self.output.flush()?;
            }
        }
        Ok(())
    }

    /// A line of NDJSON that was cut short must not take the next one with it.
    fn salvage(&mut self, record: &[u8], name: &str, number: u64) -> Result<()> {
        let lines: Vec<_> = record.split_inclusive(|byte| *byte == b'\n').collect();
        let is_ndjson =
            lines[1..].iter().all(|line| stands_alone(line) || line.trim_ascii().is_empty());
        let broken = if is_ndjson { 1 } else { lines.len() };
        self.settle(Some(Err(Stop::Unreadable)), &lines[..broken].concat(), name, number)?;
        (number..)
            .zip(lines)
            .skip(broken)
            .try_for_each(|(number, line)| self.settle(self.judge(line), line, name, number))
    }

    /// Nothing for a blank line.
    fn judge(&self, record: &[u8]) -> Option<Result<bool, Stop>> {
        (!record.trim_ascii().is_empty())
            .then(|| self.filter.matches_readable(&self.options.envelope.around(record)))
    }

    fn settle(
        &mut self,
        verdict: Option<Result<bool, Stop>>,
        record: &[u8],
        name: &str,
        number: u64,
    ) -> Result<()> {
        match verdict {
            Some(Ok(holds)) if holds != self.options.invert_match => {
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
            Some(Err(stop)) => {
                let unreadable = diagnose(
                    &self.options.envelope.around(record),
                    Budget::default().max_body_size,
                );
                self.complain(format_args!(
                    "{name}:{number}: {}",
                    unreadable.map_or(stop.to_string(), |cause| cause.to_string())
                ));
            }
            _ => {}
        }
        Ok(())
    }

    fn complain(&mut self, message: std::fmt::Arguments<'_>) {
        eprintln!("json-filter: {message}");
        self.troubled = true;
    }
}
