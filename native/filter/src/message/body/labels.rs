//! What the content type and the content encoding say about a body.

use crate::message::Body;
use encoding_rs::{Encoding, UTF_8};

#[derive(Clone, Copy)]
pub(super) enum Format {
    Amqp,
    Json(&'static Encoding),
    MessagePack,
    Cbor,
}

impl Body<'_> {
    pub(super) fn format(&self) -> Format {
        let mut parts = self.content_type.split(|byte| *byte == b';').map(<[u8]>::trim_ascii);
        let name = parts.next().unwrap_or_default();
        let is = |known: &str| name.eq_ignore_ascii_case(known.as_bytes());
        if is("application/msgpack") || is("application/x-msgpack") || is("application/vnd.msgpack")
        {
            Format::MessagePack
        } else if is("application/cbor")
            || name.last_chunk::<5>().is_some_and(|end| end.eq_ignore_ascii_case(b"+cbor"))
        {
            Format::Cbor
        } else {
            // The library would read what is not ASCII after all as windows-1252.
            let is_ascii = |name: &[u8]| {
                name.eq_ignore_ascii_case(b"us-ascii") || name.eq_ignore_ascii_case(b"ascii")
            };
            let mut names =
                parts.filter_map(charset).chain(self.encodings()).filter(|name| !is_ascii(name));
            Format::Json(names.find_map(Encoding::for_label_no_replacement).unwrap_or(UTF_8))
        }
    }

    pub(super) fn has_encoding(&self, name: &str) -> bool {
        self.encodings().any(|given| given.eq_ignore_ascii_case(name.as_bytes()))
    }

    /// Spring writes a compression and a charset together, as `gzip:UTF-8`.
    fn encodings(&self) -> impl Iterator<Item = &[u8]> {
        self.content_encoding.split(|byte| b",:; \t".contains(byte)).filter(|name| !name.is_empty())
    }
}

/// The value of a content type's parameter, if that is the charset.
fn charset(parameter: &[u8]) -> Option<&[u8]> {
    let mut words =
        parameter.split(|byte| b"= \t\"'".contains(byte)).filter(|word| !word.is_empty());
    words.next().filter(|name| name.eq_ignore_ascii_case(b"charset")).and(words.next())
}
