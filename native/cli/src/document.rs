//! A file of JSON or YAML. YAML becomes JSON text first, so that all else has one form, with exact numbers.

use crate::input;
use anyhow::{Result, anyhow, bail};
use json_filter::syntax_error;
use serde::de::{DeserializeOwned, Error as _};
use serde_json::value::RawValue;
use serde_saphyr::granit_parser::{Event, Parser};
use std::path::Path;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    Yaml,
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<(T, Format)> {
    let (text, name) = (input::text(path)?, path.display());
    let extension = path.extension().map(|extension| extension.to_ascii_lowercase());
    let format = match extension.as_ref().and_then(|extension| extension.to_str()) {
        Some("yaml" | "yml") => Format::Yaml,
        Some("json") => Format::Json,
        _ if text.trim_start().starts_with(|c| !"{[`/".contains(c)) => Format::Yaml,
        _ => Format::Json,
    };
    let json = match format {
        Format::Json => text,
        Format::Yaml => from_yaml(&text).map_err(|error| anyhow!("{name}: {error}"))?,
    };
    if let Some((cause, offset)) = syntax_error(&json) {
        bail!("{name}:{}: not JSON: {cause}", json[..offset].split('\n').count());
    }
    let value = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&json));
    let describe = |error: serde_path_to_error::Error<serde_json::Error>| {
        let place =
            error.path().iter().next().map_or(String::new(), |_| format!("{}: ", error.path()));
        anyhow!("{name}: {place}{}", without_position(error.inner()))
    };
    Ok((value.map_err(describe)?, format))
}

/// A position in text that was made of YAML would mislead.
pub fn without_position(error: &serde_json::Error) -> String {
    let (message, position) =
        (error.to_string(), format!(" at line {} column {}", error.line(), error.column()));
    message.strip_suffix(&position).unwrap_or(&message).into()
}

/// Refuses values that would silently be read as something else than was meant.
fn check_scalars(text: &str) -> Result<()> {
    let mut depth = 0;
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        let (line, written) = (span.start.line(), span.slice(text).unwrap_or_default());
        match event {
            Event::MappingStart { .. } | Event::SequenceStart { .. } => depth += 1,
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => depth -= 1,
            // As null, `{tenant:a}` or a `tenant:` that a template left blank would match every message without one.
            Event::Scalar { value, .. } if depth > 0 && value == "~" && !written.contains('~') => {
                bail!(
                    "line {line}: a value is missing; write null if that is meant, and a space after each colon"
                )
            }
            Event::Scalar { .. } if written.starts_with('+') && written.parse::<f64>().is_ok() => {
                bail!(
                    "line {line}: put {written} in quotes if it is text, or leave out the + if it is a number"
                )
            }
            _ => {}
        }
    }
    Ok(())
}

/// Without the parser's advice to programmers, and with only the first of its positions.
fn yaml_cause(message: &str) -> String {
    let (cause, place) = message.split_once(" at line ").unwrap_or((message, ""));
    let cause = [", set ", "; use "]
        .iter()
        .fold(cause, |cause, advice| cause.split(advice).next().unwrap_or(cause));
    let line: String = place.chars().take_while(char::is_ascii_digit).collect();
    if line.is_empty() { cause.into() } else { format!("line {line}: {cause}") }
}

fn from_yaml(text: &str) -> Result<String> {
    // Templates often end each part so.
    let text = text.trim_end().strip_suffix("\n---").unwrap_or(text);
    check_scalars(text)?;
    // As YAML 1.2 has it, so `NO` is Norway. And `01234` is a postcode.
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        allow_numeric_underscores: false,
        reject_unsupported_tags: true,
        with_snippet: false,
        // Its limits on size would refuse a large deployment. Those on aliases stay.
        budget: None,
    };
    let (mut json, mut inner) = (Vec::new(), None);
    serde_saphyr::with_deserializer_from_str_with_options(text, options, |yaml| {
        serde_transcode::transcode(yaml, &mut serde_json::Serializer::new(&mut json))
            .map_err(|error| serde_saphyr::Error::custom(inner.insert(error)))
    })
    .map_err(|outer| {
        anyhow!(yaml_cause(&inner.map_or(outer.to_string(), |inner| inner.to_string())))
    })?;
    Ok(String::from_utf8(json)?)
}

/// The same JSON without blanks. Printing a parsed value would drop repeated keys, and round long numbers.
pub fn compact(json: &RawValue) -> String {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let mut text = json.get().to_owned();
    text.retain(|c| {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_quoted || !c.is_ascii_whitespace()
    });
    text
}
