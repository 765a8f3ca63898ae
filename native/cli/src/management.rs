//! A client of the broker's management API.

use crate::input;
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use json_filter::printable;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use std::path::{Path, PathBuf};
use std::time::Duration;
use ureq::Agent;
use ureq::http::{Method, Request, Uri};
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, parse_pem};

#[derive(Args)]
#[group(skip)]
pub struct Options {
    /// The management UI's address, such as https://user:password@rabbit:15671. The login can also be in
    /// RABBITMQ_USERNAME and RABBITMQ_PASSWORD, or an OAuth token in RABBITMQ_TOKEN
    #[arg(long, env = "RABBITMQ_MANAGEMENT_URL", hide_env_values = true)]
    url: String,
    /// Trust the certificates in this PEM file, in place of the system's
    #[arg(long, value_name = "FILE")]
    cacert: Option<PathBuf>,
    /// A client certificate, as PEM
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// Its private key, as PEM
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// How long to wait for each answer
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    timeout: u32,
}

pub struct Management {
    agent: Agent,
    /// Without the login.
    base: String,
    authorization: String,
}

/// An answer other than success.
#[derive(Debug)]
pub struct Refused {
    pub status: u16,
    reason: String,
}

impl std::error::Error for Refused {}

impl std::fmt::Display for Refused {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let advice = match self.status {
            300..=399 => "; give the address that it redirects to",
            401 => {
                "; check the login, and that the user has the management tag and access to the vhost"
            }
            404 | 405 => {
                "; check the URL and the vhost, and that the node runs this release of the plugin"
            }
            _ => "",
        };
        let lines: Vec<_> = self.reason.lines().map(printable).collect();
        write!(f, "the broker answered {}: {}{advice}", self.status, lines.join("\n  "))
    }
}

impl Management {
    pub fn new(options: &Options) -> Result<Self> {
        // By hand, since a password with a bare `/` or `#` would be parsed as part of the address, and then shown.
        let Some((scheme @ ("http" | "https"), rest)) = options.url.trim().split_once("://") else {
            bail!("the URL must start with http:// or https://, and lead to the management UI");
        };
        let (login, address) = rest.rsplit_once('@').unwrap_or(("", rest));
        // As it may have been copied from a browser.
        let address = address.split('#').next().unwrap_or_default().trim_end_matches('/');
        let base = format!("{scheme}://{}/api", address.strip_suffix("/api").unwrap_or(address));
        let uri: Uri = base.parse().ok().context("the URL is not valid")?;
        let has_bad_port =
            uri.port().is_none() && uri.authority().map(|all| all.as_str()) != uri.host();
        ensure!(!has_bad_port, "the URL's port is not a number");

        let config = Agent::config_builder()
            .tls_config(tls(options)?)
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(Duration::from_secs(options.timeout.min(15).into())))
            .timeout_global(Some(Duration::from_secs(options.timeout.into())));
        Ok(Self { agent: config.build().into(), base, authorization: authorization(login)? })
    }

    pub fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        body: Option<&Json>,
    ) -> Result<T> {
        let segments = path
            .iter()
            .map(|segment| format!("/{}", utf8_percent_encode(segment, NON_ALPHANUMERIC)));
        let request = Request::builder()
            .method(method)
            .uri(self.base.clone() + &segments.collect::<String>())
            .header("authorization", &self.authorization)
            .header("content-type", "application/json")
            .body(body.map_or(String::new(), Json::to_string))?;
        let unanswered = || format!("no answer from {}", self.base);
        let mut response = self.agent.run(request).with_context(unanswered)?;
        let status = response.status();
        let text = response
            .body_mut()
            .with_config()
            .lossy_utf8(true)
            .read_to_string()
            .with_context(unanswered)?;
        if !status.is_success() {
            let reason = serde_json::from_str::<Json>(&text)
                .ok()
                .and_then(|answer| Some(answer["reason"].as_str()?.into()));
            let reason =
                reason.unwrap_or_else(|| status.canonical_reason().unwrap_or("no reason").into());
            return Err(Refused { status: status.as_u16(), reason }.into());
        }
        serde_json::from_str(if text.is_empty() { "null" } else { &text })
            .with_context(|| format!("{} does not answer as the management API does", self.base))
    }
}

/// What the URL has comes before the environment.
fn authorization(login: &str) -> Result<String> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (user, password) = match (login.split_once(':'), variable("RABBITMQ_TOKEN")) {
        (Some((user, password)), _) => (Some(decoded(user)), Some(decoded(password))),
        (None, _) if !login.is_empty() => (Some(decoded(login)), variable("RABBITMQ_PASSWORD")),
        (None, Some(token)) => return Ok(format!("Bearer {}", token.trim())),
        (None, None) => (variable("RABBITMQ_USERNAME"), variable("RABBITMQ_PASSWORD")),
    };
    let (user, password) = user
        .zip(password)
        .context("no login: set RABBITMQ_USERNAME and RABBITMQ_PASSWORD, or put it into the URL")?;
    Ok(format!("Basic {}", data_encoding::BASE64.encode(format!("{user}:{password}").as_bytes())))
}

fn tls(options: &Options) -> Result<TlsConfig> {
    let roots = options.cacert.as_deref().map(certificates).transpose()?;
    let client = options.cert.as_deref().zip(options.key.as_deref()).map(|(cert, key)| {
        let key =
            PrivateKey::from_pem(&input::bytes(key)?).with_context(|| key.display().to_string())?;
        anyhow::Ok(ClientCert::new_with_certs(&certificates(cert)?, key))
    });
    Ok(TlsConfig::builder()
        .root_certs(
            roots.map_or(RootCerts::PlatformVerifier, |roots| RootCerts::new_with_certs(&roots)),
        )
        .client_cert(client.transpose()?)
        .build())
}

fn certificates(path: &Path) -> Result<Vec<Certificate<'static>>> {
    let only_certificates =
        |item| if let Ok(PemItem::Certificate(found)) = item { Some(found) } else { None };
    let found: Vec<_> = parse_pem(&input::bytes(path)?).filter_map(only_certificates).collect();
    ensure!(!found.is_empty(), "{} has no certificate in PEM", path.display());
    Ok(found)
}
