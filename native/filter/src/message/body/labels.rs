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
            Format::Json(
                parts
                    .filter_map(charset)
                    .chain(self.encodings())
                    .find_map(encoding)
                    .unwrap_or(UTF_8),
            )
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

fn encoding(name: &[u8]) -> Option<&'static Encoding> {
    // The first is nearly every name. Under the others the library would read a stray byte as windows-1252.
    if ["utf-8", "us-ascii", "ascii"]
        .iter()
        .any(|known| name.eq_ignore_ascii_case(known.as_bytes()))
    {
        return Some(UTF_8);
    }
    Encoding::for_label_no_replacement(name)
}
