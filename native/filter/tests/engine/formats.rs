//! One document gives one result, however it is encoded.

use crate::generate::{arguments, document};
use crate::support::*;
use flate2::{Compression, read};
use json_filter::{Publication, diagnose, search};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value as Json, json};
use std::io::Read;

fn drain(mut encoder: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    drain(read::GzEncoder::new(bytes, Compression::fast()))
}

#[test]
fn json_messagepack_cbor_and_compression_agree() {
    check(500, (vec(arguments(), 20), document()), |(arguments, text)| {
        let router =
            router_of(arguments.iter().map(|arguments| subscription(arguments, false).unwrap()));
        let document: Json = serde_json::from_str(&text).unwrap();
        let mut cbor = Vec::new();
        ciborium::into_writer(&document, &mut cbor).unwrap();
        let encodings = [
            (rmp_serde::to_vec(&document).unwrap(), "application/msgpack", ""),
            (gzip(&cbor), "application/cbor", "gzip"),
            (cbor, "application/cbor", ""),
            (gzip(text.as_bytes()), "", "gzip"),
            (drain(read::ZlibEncoder::new(text.as_bytes(), Compression::fast())), "", "deflate"),
        ];
        let expected = matched(&router, &Publication::new(&text));
        for (body, content_type, content_encoding) in encodings {
            let properties = literal(
                json!({"content_type": content_type, "content_encoding": content_encoding}),
            );
            let message = Publication { properties: Some(&properties), ..Publication::new(&body) };
            prop_assert_eq!(
                &matched(&router, &message),
                &expected,
                "{} {}",
                content_type,
                content_encoding
            );
            prop_assert_eq!(
                &serde_json::from_str::<Json>(&search("@", &message).unwrap()).unwrap(),
                &document
            );
        }
        Ok(())
    });
}

#[test]
fn an_unreadable_body_is_described_by_its_own_offsets_and_never_quoted() {
    let described = |body: &str| diagnose(&Publication::new(body), 100).unwrap().to_string();
    assert_eq!(described("{\"a\": NaN,\n \"b\": secret}"), "not JSON: expected value at byte 17");
    assert_eq!(
        described(r#"{"a": "cut"#),
        "not JSON: the text ends while parsing a string at byte 10"
    );
    assert_eq!(described(""), "empty at byte 0");
    assert_eq!(described(&" ".repeat(101)), "larger than the limit of 100 bytes");
}
