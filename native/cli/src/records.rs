//! Lines of a stream, and their joining into documents that span several.

use json_filter::limits::DEFAULT_BODY_BYTES;
use std::io::{BufRead, BufReader, Read, Result};

pub struct Lines {
    reader: BufReader<Box<dyn Read>>,
    /// A line that was read in order to look at it.
    ahead: Vec<u8>,
    /// The number of the last line given out.
    pub number: u64,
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
            number: 0,
        }
    }

    /// Whether the next read may have to wait.
    pub fn is_drained(&self) -> bool {
        self.reader.buffer().is_empty()
    }

    /// Appends the next line. One past the limit of a body is cut, and so stays unreadable.
    pub fn next(&mut self, record: &mut Vec<u8>) -> Result<bool> {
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
    pub fn complete(&mut self, record: &mut Vec<u8>) -> Result<bool> {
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

fn ends_open(line: &[u8]) -> bool {
    line.trim_ascii().last().is_some_and(|last| b"{[,:".contains(last))
}

/// Whether a line looks like a whole document of NDJSON.
pub fn stands_alone(line: &[u8]) -> bool {
    line.starts_with(b"{") && line.trim_ascii().ends_with(b"}")
}
