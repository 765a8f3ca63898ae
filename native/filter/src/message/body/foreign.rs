//! Bodies that producers send and that we can only name, as a guess at their content could misroute.

use super::Unreadable;
use super::inflate::Compression;
use crate::message::{Body, Message, Workspace};
use crate::meter::Stop;
use crate::value::Value;

/// A compression that is not read: its name, its labels and its first bytes.
type Unread = (&'static str, &'static [&'static str], &'static [&'static [u8]]);

const UNREAD: [Unread; 5] = [
    ("lz4", &["lz4", "x-lz4"], &[b"\x04\x22\x4d\x18", b"\x02\x21\x4c\x18"]),
    (
        "snappy",
        &["snappy", "x-snappy", "x-snappy-framed"],
        &[b"\xff\x06\0\0sNaPpY", b"\x82SNAPPY\0"],
    ),
    ("brotli", &["br", "brotli", "x-brotli"], &[]),
    ("bzip2", &["bzip2", "x-bzip2", "x-bz2"], &[b"BZh"]),
    ("xz", &["xz", "lzma", "x-xz", "x-lzma"], &[b"\xfd7zXZ\0"]),
];

#[derive(Clone, Copy, Debug)]
pub(crate) enum Foreign {
    Compressed(&'static str),
    CompressedTwice,
    SpringBatch,
    WideText,
    Binary,
}

impl Foreign {
    /// The compression that an unreadable body has by its first bytes or its labels, unless that is one of ours.
    pub(super) fn compression_of(
        body: &Body<'_>,
        message: &dyn Message,
        workspace: Workspace<'_>,
    ) -> Result<Option<Self>, Stop> {
        let of_celery =
            message.headers(workspace)?.table.get("compression").and_then(Value::as_str);
        let of_celery = of_celery.and_then(|name| name.strip_prefix("application/"));
        let is_it = |(_, labels, starts): &&Unread| {
            starts.iter().any(|start| body.bytes.starts_with(start))
                || !is_text(body.bytes)
                    && labels
                        .iter()
                        .any(|label| body.has_encoding(label) || of_celery == Some(label))
        };
        Ok(UNREAD.iter().find(is_it).map(|(name, ..)| Self::Compressed(name)))
    }

    /// What bytes are that are not JSON, if their start shows it.
    pub(super) fn of(bytes: &[u8]) -> Option<Self> {
        match *bytes {
            _ if matches!(Compression::of(bytes), Some(Compression::Gzip | Compression::Zstd)) => {
                Some(Self::CompressedTwice)
            }
            // Each of its messages follows its length.
            [0, a, b, c, b'{' | b'[', second, ..]
                if second != 0 && u32::from_be_bytes([0, a, b, c]) as usize <= bytes.len() - 4 =>
            {
                Some(Self::SpringBatch)
            }
            [b'\t'..0x7f, 0, _, 0, ..] | [0, b'\t'..0x7f, 0, ..] => Some(Self::WideText),
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] | [0, 0, 0, b'{' | b'[', 0, ..] => {
                Some(Self::WideText)
            }
            [0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => None,
            [b'{' | b'[', ..] => None,
            _ => (!is_text(bytes)).then_some(Self::Binary),
        }
    }

    pub(super) fn describe(self) -> Unreadable {
        match self {
            Self::Compressed(name) => Unreadable::new(format!("compressed with {name}, which is not read"))
                .hinting("use gzip or zstd"),
            Self::CompressedTwice => Unreadable::new("compressed twice").hinting("compress it once"),
            Self::SpringBatch => Unreadable::new("a Spring AMQP batch of several messages")
                .hinting("publish with RabbitTemplate, not BatchingRabbitTemplate"),
            Self::WideText => Unreadable::new("UTF-16 with no byte order mark or charset, or UTF-32")
                .hinting("send UTF-8, or declare charset=utf-16le or utf-16be in the content type"),
            Self::Binary => Unreadable::new("binary data, not JSON").hinting(
                "MessagePack and CBOR need their content type, and raw deflate its content encoding; \
                 brotli and snappy are not read",
            ),
        }
    }
}

/// By its start.
pub(super) fn is_text(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(16)];
    let is_utf8 = str::from_utf8(start).err().is_none_or(|error| error.error_len().is_none());
    is_utf8 && start.iter().all(|byte| *byte >= b' ' || byte.is_ascii_whitespace())
}
