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

fn from_yaml(text: &str) -> Result<String> {
    // As null, `{tenant:a}` and a `tenant:` that a template left blank would match every message without a tenant.
    let is_blank = |(event, span): &(Event, serde_saphyr::granit_parser::Span)| matches!(event, Event::Scalar { value, .. } if value == "~" && !span.slice(text).is_some_and(|written| written.contains('~')));
    if let Some((_, span)) = Parser::new_from_str(text).map_while(Result::ok).find(is_blank) {
        bail!(
            "line {}: a value is missing; write null if that is meant, and a space after each colon",
            span.start.line()
        );
    }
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
        anyhow!("not YAML: {}", inner.map_or(outer.to_string(), |inner| inner.to_string()))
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
