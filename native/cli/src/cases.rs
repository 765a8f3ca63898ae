//! A file of messages, each with the queues that must get it.

use crate::definitions::DefaultVhost;
use crate::document;
use crate::envelope::{Envelope, Object};
use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use std::collections::BTreeSet;
use std::path::Path;

pub struct Case {
    pub name: String,
    pub vhost: String,
    pub exchange: String,
    pub body: Vec<u8>,
    pub envelope: Envelope,
    pub queues: BTreeSet<String>,
}

/// A misspelt member must not leave a case testing something else.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a case, with a name, an exchange, a body and queues")]
struct Written {
    name: String,
    vhost: Option<String>,
    exchange: String,
    #[serde(default, deserialize_with = "even_null")]
    body: Option<Box<RawValue>>,
    payload: Option<String>,
    payload_encoding: Option<Encoding>,
    #[serde(default)]
    headers: Object,
    #[serde(default)]
    properties: Object,
    #[serde(default)]
    routing_key: String,
    queues: BTreeSet<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    String,
    Base64,
}

fn even_null<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Box<RawValue>>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

pub fn read(path: &Path, default: &DefaultVhost) -> Result<Vec<Case>> {
    let (written, _): (Vec<Written>, _) = document::read(path)?;
    ensure!(!written.is_empty(), "{} has no cases", path.display());
    let each = written.into_iter().map(|case| {
        let place = format!("{}: the case {:?}", path.display(), case.name);
        case.check(default).context(place)
    });
    each.collect()
}

impl Written {
    fn check(self, default: &DefaultVhost) -> Result<Case> {
        let body = match (self.body, self.payload, self.payload_encoding) {
            (Some(body), None, None) if body.get().starts_with("\"{") => {
                bail!(
                    "its body is a string that holds JSON; write the value itself, or give the text as payload"
                )
            }
            (Some(body), None, None) => document::compact(&body).into(),
            (None, Some(text), None | Some(Encoding::String)) => text.into(),
            (None, Some(text), Some(Encoding::Base64)) => {
                let digits: String = text.split_ascii_whitespace().collect();
                data_encoding::BASE64
                    .decode(digits.as_bytes())
                    .context("its payload is not base64")?
            }
            _ => bail!(
                "give either a body, which is a JSON value, or a payload, which is the very bytes"
            ),
        };
        Ok(Case {
            name: self.name,
            vhost: self.vhost.unwrap_or_else(|| default.vhost.clone()),
            exchange: self.exchange,
            body,
            envelope: Envelope::new(self.headers, self.properties, self.routing_key)?,
            queues: self.queues,
        })
    }
}
