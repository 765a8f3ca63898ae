//! Finds what a broker would refuse, before it stops one from booting.

use crate::{Operands, input};
use anyhow::{Context, Result, bail, ensure};
use json_filter::{
    ARGUMENT_PREFIX, Literal, Refusal, Subscription, Value, has_audiences, printable, syntax_error,
};
use serde::Deserialize;
use serde_json::Value as Json;
use std::collections::HashMap;
use std::path::Path;

#[derive(Deserialize)]
struct Definitions {
    exchanges: Option<Vec<Exchange>>,
    bindings: Option<Vec<Binding>>,
}

#[derive(Deserialize)]
struct Exchange {
    name: String,
    /// Absent from the export of a single vhost.
    vhost: Option<String>,
    r#type: String,
    #[serde(default)]
    arguments: Json,
}

#[derive(Deserialize)]
struct Binding {
    source: String,
    vhost: Option<String>,
    destination: String,
    #[serde(default)]
    arguments: Json,
}

pub fn filter(operands: &Operands, strict: bool) -> Result<u8> {
    let (filter, files) = operands.split()?;
    ensure!(
        files == ["-"],
        "check takes one filter; quote it, or name a file with -f or --definitions"
    );
    let warnings = filter.warnings();
    warnings.iter().for_each(|warning| println!("warning: {}", printable(&warning.message)));
    println!("the filter is valid");
    Ok(if strict && !warnings.is_empty() { 2 } else { 0 })
}

fn with_arguments<R>(arguments: &Json, read: impl FnOnce(&[(&str, Value<'_>)]) -> R) -> R {
    let literal = Literal::from(arguments);
    read(
        &literal
            .value()
            .as_object()
            .into_iter()
            .flat_map(|object| object.iter())
            .collect::<Vec<_>>(),
    )
}

pub fn definitions(path: &Path, strict: bool) -> Result<u8> {
    let text = input::text(path)?;
    if let Some((cause, offset)) = syntax_error(&text) {
        bail!("{}:{}: not JSON: {cause}", path.display(), text[..offset].split('\n').count());
    }
    let Definitions { exchanges, bindings } = serde_json::from_str(&text)
        .with_context(|| format!("{} is not a definitions file", path.display()))?;
    ensure!(
        exchanges.is_some() || bindings.is_some(),
        "{} has neither exchanges nor bindings",
        path.display()
    );
    let (mut checked, mut refused, mut warned) = (0, 0, 0);
    let mut warn = |place: &str, warning: &str| {
        warned += 1;
        println!("warning: {place}: {}", printable(warning));
    };
    let mut refuse = |place: &str, refusal: Refusal, arguments: &Json| {
        refused += 1;
        println!(
            "error: {place}: {}",
            input::with_caret(&refusal, arguments[&refusal.argument].as_str().unwrap_or(""))
        );
    };

    // Whether each has audiences, or nothing if it is of another type.
    let mut known = HashMap::new();
    for Exchange { name, vhost, r#type, arguments } in exchanges.unwrap_or_default() {
        let audiences = (r#type == "json").then(|| with_arguments(&arguments, has_audiences));
        if let Some(Err(refusal)) = &audiences {
            refuse(&format!("exchange {name:?}"), refusal.clone(), &arguments);
        }
        known.insert((vhost, name), audiences.map(|audiences| audiences.unwrap_or(true)));
    }
    for Binding { source, vhost, destination, arguments } in bindings.unwrap_or_default() {
        let place = format!(
            "{source:?} to {destination:?}{}",
            vhost.as_ref().map_or(String::new(), |v| format!(" in vhost {v:?}"))
        );
        // The exchange may be declared elsewhere.
        let looks_ours = arguments
            .as_object()
            .is_some_and(|all| all.keys().any(|name| name.starts_with(ARGUMENT_PREFIX)));
        let Some(audiences) =
            known.get(&(vhost, source)).copied().unwrap_or(looks_ours.then_some(true))
        else {
            if looks_ours {
                warn(&place, "the exchange is not of type json, so it ignores the filter");
            }
            continue;
        };
        checked += 1;
        match with_arguments(&arguments, |arguments| Subscription::compile(arguments, audiences)) {
            Ok(Subscription { filter, custom, .. }) => {
                filter.warnings().iter().for_each(|warning| warn(&place, &warning.message));
                custom.inspect(|custom| {
                    println!(
                        "note: {place}: only a broker can check the custom filter {:?}",
                        custom.name
                    )
                });
            }
            Err(refusal) => refuse(&place, refusal, &arguments),
        }
    }
    println!("json bindings checked: {checked}; errors: {refused}");
    Ok(if refused > 0 || strict && warned > 0 { 2 } else { 0 })
}
