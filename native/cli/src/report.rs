//! What a command has found, for people or for programs.

use anyhow::Result;
use serde::Serialize;
use std::fmt::Display;
use std::io::Write;

pub trait Report: Display + Serialize {
    /// 0, 1 for a difference, or 2 for an error.
    fn exit_code(&self) -> u8;

    fn print(&self, as_json: bool) -> Result<u8> {
        let text = if as_json { serde_json::to_string(self)? } else { self.to_string() };
        match writeln!(std::io::stdout(), "{text}") {
            // Whoever reads only the start must still get the verdict.
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(self.exit_code()),
        }
    }
}

/// `1 case`, `2 cases`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
