//! One document gives one result, however it is encoded.

use crate::generate::{arguments, document};
use crate::support::*;
use chrono::DateTime;
use flate2::{Compression, read};
use json_filter::{Budget, Publication, diagnose, search};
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

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    ruzstd::encoding::compress_to_vec(bytes, ruzstd::encoding::CompressionLevel::Fastest)
}

/// A zstd frame with a window of 8 MiB, and so many blocks of 128 KiB of blanks.
pub fn zstd_bomb(blocks: usize) -> Vec<u8> {
    [&b"\x28\xb5\x2f\xfd\0\x68"[..], &b"\x02\0\x10 ".repeat(blocks), b"\x09\0\x001"].concat()
}

#[test]
fn zstd_stops_at_the_limit() {
    let (router, bomb) = (router_of([filter(r#"{"a":1}"#)]), zstd_bomb(100_000));
    let budget = Budget { max_body_size: 1 << 20, ..Budget::default() };
    let snapshot = router.snapshot();
    let routing = snapshot.route(&Publication::new(&bomb), budget).unwrap();
    assert!(routing.unreadable && routing.work < 120_000_000, "{}", routing.work);
    assert_eq!(search("@", &Publication::new(&zstd_bomb(100))).as_deref(), Ok("1"));
}

#[test]
fn every_rfc_3339_time_is_read_as_chrono_reads_it() {
    let time = "(0000|1969|2016|9999)-(01|02|12)-(01|29|31)[Tt ](00|23):(00|59):(00|59|60)(\\.[0-9]{1,12})?([Zz]|[-+\u{2212}](00|05|23):(00|59))";
    check(20_000, (time, time), |(a, b)| {
        let (Ok(first), Ok(second)) =
            (DateTime::parse_from_rfc3339(&a), DateTime::parse_from_rfc3339(&b))
        else {
            return Ok(());
        };
        let operator = ["$lt", "$eq", "$gt"][(first.cmp(&second) as i8 + 1) as usize];
        let (filter, body) = (
            filter(&json!({"t": {"$asTime": {operator: b}}}).to_string()),
            json!({"t": a}).to_string(),
        );
        prop_assert_eq!(filter.matches(&Publication::new(&body)), Ok(true));
        Ok(())
    });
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
            (gzip(text.as_bytes()), "", ""),
            (zstd(format!("{text:400}").as_bytes()), "", ""),
            (drain(read::DeflateEncoder::new(text.as_bytes(), Compression::fast())), "", "deflate"),
            (text.clone().into(), "", "deflate"),
            (format!("{text:400}\0").into(), "", "gzip"),
            (
                format!("{text:400}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
                "",
                "utf-16be",
            ),
            (
                format!("{text:400}").chars().map(|c| c as u8).collect(),
                "text/plain; charset=latin1",
                "",
            ),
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
    assert_eq!(
        described("{\"a\": NaN,\n \"b\": secret}"),
        "not JSON: a word without quotes at byte 17"
    );
    assert_eq!(described("not JSON"), "not JSON: a word without quotes at byte 0");
    assert_eq!(described("[true, tru]"), "not JSON: a word without quotes at byte 7");
    assert_eq!(described("<html>"), "not JSON: expected value at byte 0");
    assert_eq!(described(r#"{"a": "cut"#), "not JSON: the text is cut short at byte 10");
    assert_eq!(described(""), "empty");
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
