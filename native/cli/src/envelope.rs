//! What a message has besides its body.

use anyhow::{Result, bail, ensure};
use clap::Args;
use json_filter::{Literal, PROPERTIES, Publication};
use serde_json::{Map, Value as Json};

pub type Object = Map<String, Json>;

#[derive(Args)]
#[group(skip)]
pub struct Options {
    /// The headers, as a JSON object
    #[arg(long, value_name = "JSON", value_parser = object)]
    headers: Option<Object>,
    /// The properties, such as {"content_type": "application/cbor"}
    #[arg(long, value_name = "JSON", value_parser = object)]
    properties: Option<Object>,
    /// The routing key
    #[arg(long, value_name = "KEY", default_value = "", hide_default_value = true)]
    routing_key: String,
}

fn object(text: &str) -> serde_json::Result<Object> {
    serde_json::from_str(text)
}

impl Options {
    pub fn envelope(&self) -> Result<Envelope> {
        let [headers, properties] =
            [&self.headers, &self.properties].map(|given| given.clone().unwrap_or_default());
        Envelope::new(headers, properties, self.routing_key.clone())
    }
}

pub struct Envelope {
    headers: Literal,
    properties: Literal,
    /// The routing key, and then those of the headers CC and BCC.
    pub keys: Vec<String>,
}

impl Envelope {
    /// Headers may stand among the properties too, as the management API has them.
    pub fn new(mut headers: Object, mut properties: Object, routing_key: String) -> Result<Self> {
        let inner = match properties.remove("headers") {
            Some(Json::Object(inner)) => inner,
            None => Object::new(),
            Some(_) => bail!("the headers among the properties must be an object"),
        };
        for (name, value) in inner {
            ensure!(
                *headers.entry(&name).or_insert(value.clone()) == value,
                "the header {name:?} has another value among the properties"
            );
        }
        if let Some(name) = properties.keys().find(|name| !PROPERTIES.contains(&name.as_str())) {
            bail!("unknown property {name:?}; use {}", PROPERTIES.join(", "));
        }
        for (name, value) in &properties {
            let is_number = ["delivery_mode", "priority", "timestamp"].contains(&name.as_str());
            ensure!(
                if is_number { value.is_u64() } else { value.is_string() },
                "the property {name} must be {}",
                if is_number { "a whole number" } else { "a string" }
            );
        }
        // The broker takes BCC off a message before it routes it.
        let copies = [headers.get("CC").cloned(), headers.remove("BCC")];
        let copies =
            copies.iter().flatten().filter_map(Json::as_array).flatten().filter_map(Json::as_str);
        Ok(Self {
            keys: std::iter::once(routing_key).chain(copies.map(Into::into)).collect(),
            headers: Literal::from(&Json::Object(headers)),
            properties: Literal::from(&Json::Object(properties)),
        })
    }

    pub fn around<'a>(&'a self, body: &'a [u8]) -> Publication<'a> {
        let (headers, properties) = (Some(&self.headers), Some(&self.properties));
        Publication { body, headers, properties, routing_key: &self.keys[0] }
    }
}
