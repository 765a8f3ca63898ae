//! Finds what a broker would refuse, before it stops one from booting.

use crate::Operands;
use crate::definitions::Definitions;
use crate::document::Format;
use crate::report::Report;
use anyhow::{Result, anyhow, ensure};
use json_filter::{Subscription, printable};
use serde::Serialize;
use std::collections::HashMap;
use std::fmt;
use std::path::Path;

#[derive(Default, Serialize)]
pub struct Findings {
    /// The number of bindings, unless it was one filter.
    #[serde(skip_serializing_if = "Option::is_none")]
    checked: Option<usize>,
    errors: Vec<String>,
    warnings: Vec<String>,
    notes: Vec<String>,
    #[serde(skip)]
    is_strict: bool,
}

pub fn filter(operands: &Operands, is_strict: bool) -> Result<Findings> {
    let is_file = operands.operands.first().is_some_and(|first| Path::new(first).is_file());
    let (filter, files) = operands.split().map_err(|error| {
        if is_file {
            anyhow!("that is a file; name it with --definitions, or with -f if it holds one filter")
        } else {
            error
        }
    })?;
    ensure!(
        files == ["-"],
        "check takes one filter; quote it, or name a file with -f or --definitions"
    );
    let warnings = filter.warnings().iter().map(|warning| printable(&warning.message)).collect();
    Ok(Findings { warnings, is_strict, ..Findings::default() })
}

pub fn definitions(definitions: &Definitions, is_strict: bool) -> Findings {
    let (mut findings, mut checked) = (Findings { is_strict, ..Findings::default() }, 0);
    // Whether each has audiences, or nothing if it is of another type.
    let mut known = HashMap::new();
    for exchange in &definitions.exchanges {
        let audiences = (exchange.r#type == "json").then(|| exchange.arguments.audiences());
        if let Some(Err(refusal)) = &audiences {
            findings.errors.push(format!("{exchange}: {refusal}"));
        }
        known.insert(
            (&exchange.vhost, &exchange.name),
            audiences.map(|audiences| audiences.unwrap_or(true)),
        );
    }
    for binding in &definitions.bindings {
        // The exchange may be declared elsewhere.
        let looks_ours = binding.arguments.are_ours();
        let known = known.get(&(&binding.vhost, &binding.source)).copied();
        let Some(audiences) = known.unwrap_or(looks_ours.then_some(true)) else {
            let warning =
                format!("{binding}: the exchange is not of type json, so it ignores the filter");
            findings.warnings.extend(looks_ours.then_some(warning));
            continue;
        };
        checked += 1;
        findings.warnings.extend(binding.slip().map(|slip| format!("{binding}: {slip}")));
        let compiled = match definitions.format {
            Format::Json => binding.arguments.with_tables().subscription(audiences),
            // No broker imports it.
            Format::Yaml => binding.arguments.subscription(audiences),
        };
        match compiled {
            Ok(Subscription { filter, custom, .. }) => {
                let warnings = filter.warnings().into_iter();
                findings.warnings.extend(
                    warnings.map(|warning| format!("{binding}: {}", printable(&warning.message))),
                );
                findings.notes.extend(custom.map(|custom| {
                    format!(
                        "{binding}: only a broker can check the custom filter {:?}",
                        custom.name
                    )
                }));
            }
            Err(refusal) => findings.errors.push(format!("{binding}: {refusal}")),
        }
    }
    Findings { checked: Some(checked), ..findings }
}

impl Report for Findings {
    fn exit_code(&self) -> u8 {
        if !self.errors.is_empty() || self.is_strict && !self.warnings.is_empty() { 2 } else { 0 }
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (kind, lines) in
            [("error", &self.errors), ("warning", &self.warnings), ("note", &self.notes)]
        {
            lines.iter().try_for_each(|line| writeln!(f, "{kind}: {line}"))?;
        }
        match self.checked {
            Some(checked) => {
                write!(f, "json bindings checked: {checked}; errors: {}", self.errors.len())
            }
            None => write!(f, "the filter is valid"),
        }
    }
}
