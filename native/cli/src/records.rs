//! Lines of a stream, and their joining into documents that span several.

use json_filter::limits::DEFAULT_BODY_BYTES;
use std::io::{BufRead, BufReader, Read, Result};

pub struct Lines {
    reader: BufReader<Box<dyn Read>>,
    /// A line that was read in order to look at it.
    ahead: Vec<u8>,
    /// Kept for its capacity.
    record: Vec<u8>,
    /// The number of the last line given out.
    number: u64,
}

impl Lines {
    pub fn new(input: Box<dyn Read>) -> Self {
        let text = encoding_rs_io::DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(input);
        Self {
            reader: BufReader::with_capacity(256 * 1024, Box::new(text)),
            ahead: Vec::new(),
            record: Vec::new(),
            number: 0,
        }
    }

    /// Whether the next read may have to wait.
    pub fn is_drained(&self) -> bool {
        self.reader.buffer().is_empty()
    }

    /// Gives `visit` the next document, with its line and what `read` made of it, which is nothing if it is
    /// unreadable. A broken one may turn out to be several. False at the end.
    pub fn next_documents<T>(
        &mut self,
        read: impl Fn(&[u8]) -> Option<T>,
        mut visit: impl FnMut(u64, &[u8], Option<T>) -> Result<()>,
    ) -> Result<bool> {
        let mut record = std::mem::take(&mut self.record);
        record.clear();
        let (is_there, number) = (self.next(&mut record)?, self.number);
        if !record.trim_ascii().is_empty() {
            let mut outcome = read(&record);
            if outcome.is_none() && self.complete(&mut record)? {
                outcome = read(&record);
            }
            match outcome {
                Some(_) => visit(number, &record, outcome)?,
                None => salvage(&record, number, read, visit)?,
            }
        }
        self.record = record;
        Ok(is_there)
    }

    /// Appends the next line. One past the limit of a body is cut, and so stays unreadable.
    fn next(&mut self, record: &mut Vec<u8>) -> Result<bool> {
        self.number += 1;
        if !self.ahead.is_empty() {
            record.append(&mut self.ahead);
            return Ok(true);
        }
        let read =
            self.reader.by_ref().take(DEFAULT_BODY_BYTES as u64 + 1).read_until(b'\n', record)?;
        if read > DEFAULT_BODY_BYTES && record.last() != Some(&b'\n') {
            self.reader.skip_until(b'\n')?;
        }
        Ok(read > 0)
    }

    /// Appends the lines that continue `record`, and tells whether there were any. Inside a JSON
    /// document, a line break always has punctuation on one side.
    fn complete(&mut self, record: &mut Vec<u8>) -> Result<bool> {
        let first_line = record.len();
        let mut is_open = ends_open(record);
        let mut line = Vec::new();
        while record.len() <= DEFAULT_BODY_BYTES && self.next(&mut line)? {
            if let Some(first) = line.trim_ascii().first() {
                if !is_open && !b"}],:".contains(first) {
                    (self.ahead, self.number) = (line, self.number - 1);
                    break;
                }
                is_open = ends_open(&line);
            }
            record.append(&mut line);
        }
        Ok(record.len() > first_line)
    }
}

/// A line of NDJSON that was cut short must not take the next one with it.
fn salvage<T>(
    record: &[u8],
    number: u64,
    read: impl Fn(&[u8]) -> Option<T>,
    mut visit: impl FnMut(u64, &[u8], Option<T>) -> Result<()>,
) -> Result<()> {
    let lines: Vec<_> = record.split_inclusive(|byte| *byte == b'\n').collect();
    let is_blank = |line: &[u8]| line.trim_ascii().is_empty();
    let is_ndjson = lines[1..].iter().all(|line| stands_alone(line) || is_blank(line));
    let broken = if is_ndjson { 1 } else { lines.len() };
    visit(number, &lines[..broken].concat(), None)?;
    let rest = (number..).zip(lines).skip(broken);
    rest.filter(|(_, line)| !is_blank(line))
        .try_for_each(|(number, line)| visit(number, line, read(line)))
}

fn ends_open(line: &[u8]) -> bool {
    line.trim_ascii().last().is_some_and(|last| b"{[,:".contains(last))
}

/// Whether a line looks like a whole document of NDJSON.
fn stands_alone(line: &[u8]) -> bool {
    line.starts_with(b"{") && line.trim_ascii().ends_with(b"}")
}
