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

fn amqp_value(value: &[u8], kind: &str) -> Result<String, String> {
    let (body, properties) = ([b"\0\x53\x77", value].concat(), literal(json!({"type": kind})));
    search("@", &Publication { properties: Some(&properties), ..Publication::new(&body) })
}

#[test]
fn an_amqp_map_or_list_is_read_as_that_document() {
    let list = |items: &[&[u8]]| {
        let content = items.concat();
        [&[0xc0, content.len() as u8 + 1, items.len() as u8], &content[..]].concat()
    };
    let uuid = [&[0x98][..], &(0..16).collect::<Vec<u8>>()].concat();
    let readable: [(&[u8], &str); _] = [
        (b"\x45", "[]"),
        (b"\xd1\0\0\0\x09\0\0\0\x02\xa3\x01a\x54\xff", r#"{"a":-1}"#),
        // With a footer.
        (b"\xc1\x04\x02\x52\x07\x41\0\x53\x78\xc1\x01\0", r#"{"7":true}"#),
        (
            &list(&[b"\x40", b"\x43", b"\x56\0", b"\x61\xff\xfe", b"\x72\x3f\xc0\0\0"]),
            "[null,0,false,-2,1.5]",
        ),
        (
            &list(&[b"\x80\xff\xff\xff\xff\xff\xff\xff\xff", b"\x74\0\0\0\0"]),
            "[18446744073709551615,null]",
        ),
        (&list(&[b"\x73\0\0\0\xe9", &uuid]), r#"["é","00010203-0405-0607-0809-0a0b0c0d0e0f"]"#),
        (&list(&[b"\0\xa3\x01d\xa1\x01x", b"\x83\0\0\0\0\0\0\x03\xe9"]), r#"["x",1001]"#),
        (
            &list(&[b"\xe0\x04\x02\x50\x01\x02", b"\xe0\x07\x02\xc0\x01\0\x02\x01\x41", b"\x42"]),
            "[[1,2],[[],[true]],false]",
        ),
    ];
    for (value, expected) in readable {
        assert_eq!(amqp_value(value, "amqp-1.0").as_deref(), Ok(expected));
        assert!(amqp_value(value, "other").is_err());
    }
    let unreadable: [&[u8]; _] = [
        b"\x54\x01",
        b"\xc0\x03\x01\x41",
        b"\xc0\x03\x01\x41\x41",
        b"\xc0\x02\x02\x41",
        b"\xc1\x02\x01\x41",
        b"\xc0\x02\x01\x57",
        b"\0\x40\0\x40\0\x40\0\x40\0\x40\x45",
        // Four billion nulls.
        b"\xf0\0\0\0\x05\xff\xff\xff\xff\x40",
    ];
    for value in unreadable {
        assert!(amqp_value(value, "amqp-1.0").is_err(), "{value:x?}");
    }
}
