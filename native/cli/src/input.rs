//! Files and arguments to filters and values.

use crate::Operands;
use anyhow::{Context, Result, anyhow, ensure};
use json_filter::{Filter, Refusal};
use std::io::Read;
use std::path::Path;

pub fn open(path: &Path) -> Result<Box<dyn Read>> {
    if path == Path::new("-") {
        return Ok(Box::new(std::io::stdin()));
    }
    Ok(Box::new(std::fs::File::open(path).with_context(|| path.display().to_string())?))
}

pub fn bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?.read_to_end(&mut bytes).with_context(|| path.display().to_string())?;
    Ok(bytes)
}

/// Replacing a stray byte would silently change a filter, so it is an error.
pub fn text(path: &Path) -> Result<String> {
    let bytes = bytes(path)?;
    let (text, _, had_errors) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!had_errors, "{}: not UTF-8; save it in that encoding", path.display());
    Ok(text.into_owned())
}

impl Operands {
    /// The compiled filter, and the files to read.
    pub fn split(&self) -> Result<(Filter, Vec<&str>)> {
        let mut operands = self.operands.iter().map(String::as_str);
        let text = match &self.filter_file {
            Some(path) => text(path)?,
            None => operands.next().context("give a filter, or a file with -f")?.into(),
        };
        let filter = Filter::compile(self.language.into(), &text)
            .map_err(|refusal| anyhow!(with_caret(&refusal, &text)))?;
        let files: Vec<_> = operands.collect();
        Ok((filter, if files.is_empty() { vec!["-"] } else { files }))
    }
}

/// The refusal, and under it the line of `text` that is at fault.
pub fn with_caret(refusal: &Refusal, text: &str) -> String {
    const CONTEXT: usize = 50;
    let message = refusal.brief(1000);
    let Some((before, after)) = refusal.offset.and_then(|offset| text.split_at_checked(offset))
    else {
        return message;
    };
    let shown = |c: char| if c.is_control() { ' ' } else { c };
    let before: Vec<_> =
        before.chars().rev().take_while(|c| *c != '\n').take(CONTEXT).map(shown).collect();
    let after = after.chars().take_while(|c| *c != '\n').take(CONTEXT).map(shown);
    let line: String = before.iter().rev().copied().chain(after).collect();
    format!("{message}\n    {line}\n    {}^", " ".repeat(before.len()))
}
