//! No verdict depends on whether a body was skimmed. With debug assertions, each skim also runs on every
//! instruction set of the machine, and those have to agree.

use crate::generate::{arguments, document, long_document, query};
use crate::support::*;
use json_filter::{Budget, Filter, Language, Publication, Reads, Router, Subscription, Trouble};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;
use std::cell::Cell;

/// The same filters in a router that skims, and in one where a further filter needs the whole body.
pub struct Pair {
    skimming: Router<()>,
    whole: Router<()>,
}

#[derive(Debug, PartialEq)]
pub struct Verdicts {
    pub matched: Vec<u64>,
    limited: Vec<u64>,
    pub unreadable: bool,
}

impl Pair {
    pub fn new(filters: Vec<Subscription>) -> Self {
        let last =
            [r#"{"$routingKey":"never"}"#, r#"{"$routingKey":"never","$elemMatch":{"$size":99}}"#]
                .map(filter);
        assert_eq!(last.each_ref().map(Filter::reads), [Reads::Nothing, Reads::Whole]);
        // It makes both read each body.
        let faults = subscription(&json!({"x-json-faults": true}), false).unwrap();
        let [skimming, whole] = last
            .map(|last| router_of(filters.iter().cloned().chain([faults.clone(), last.into()])));
        Self { skimming, whole }
    }

    /// What both make of a body, and whether the one that skims did less work.
    pub fn route(&self, body: &[u8], work_limit: u64) -> (Verdicts, bool) {
        let [(skimmed, less), (whole, more)] = [&self.skimming, &self.whole].map(|router| {
            let snapshot = router.snapshot();
            let routing = snapshot
                .route(&Publication::new(body), Budget { work_limit, ..Budget::default() })
                .unwrap();
            let limits = routing.troubled.iter().filter(|(_, trouble)| *trouble != Trouble::Error);
            let mut verdicts = Verdicts {
                matched: routing.matched.iter().map(|binding| binding.id).collect(),
                limited: limits.map(|(binding, _)| binding.id).collect(),
                unreadable: routing.unreadable,
            };
            verdicts.matched.sort_unstable();
            verdicts.limited.sort_unstable();
            (verdicts, routing.work)
        });
        assert_eq!(skimmed, whole, "{}", String::from_utf8_lossy(body).trim());
        (skimmed, less + body.len() as u64 * 2 < more)
    }
}

const UNLIMITED: u64 = json_filter::limits::BINDING_WORK;

/// `value` as a member that is skipped and as one that is kept, after so many bytes of a string.
pub fn embedded(value: &[u8], offset: usize) -> [Vec<u8>; 2] {
    ["skipped", "kept"].map(|name| {
        let (head, tail) =
            (format!(r#"{{"":"{}","{name}":"#, "x".repeat(offset - name.len())), r#","end":1}"#);
        [head.as_bytes(), value, tail.as_bytes()].concat()
    })
}

pub fn of_embedded() -> Pair {
    Pair::new(
        [r#"{"end":1}"#, r#"{"kept":{"$exists":true}}"#].map(|text| filter(text).into()).into(),
    )
}

#[test]
fn each_kind_of_token_and_of_fault_is_judged_alike_across_each_edge() {
    let valid = [
        "0",
        "-0",
        "-10.50",
        "1e5",
        "0.5E-07",
        "1E+400",
        "true",
        "false",
        "null",
        "NaN",
        "nan",
        "INF",
        "-nan",
        "-Infinity",
        "infinity",
        "Infinity",
        r#""""#,
        r#""\\""#,
        r#""\\\"\\\\""#,
        r#""\u00e9\/\b\f\n\r\t""#,
        r#""\ud83d""#,
        r#""{[,:]} é""#,
        "[ ]",
        "{\t}",
        r#"[[],{"a" : [1,{}]} ,"x"]"#,
        r#"{"\"":{"\\":[true ]}}"#,
    ];
    let invalid = [
        "",
        "01",
        "-",
        "-01",
        "+1",
        "1.",
        ".5",
        "1.e1",
        "1.5.5",
        "1e",
        "1e+",
        "1e1.5",
        "1e1e1",
        "1-1",
        "1x",
        "0x1",
        "e1",
        "tru",
        "truee",
        "True",
        "1true",
        "true1",
        "nul l",
        "1 2",
        r#""a" "b""#,
        r#""a"1"#,
        r#"1"a""#,
        "\\",
        "\\n",
        r#""\""#,
        r#""\\\""#,
        r#""\x""#,
        r#""\u12g4""#,
        r#""\u123""#,
        "\"\\\n\"",
        "1\0",
        "nanx",
        "-true",
        "-null",
        "--inf",
        "-e1",
        "-.5",
        "1-nan",
        "- nan",
        "infinit",
        "\x0c1",
        "é",
        "[,]",
        "[1,]",
        "[,1]",
        "[1,,1]",
        "[1:1]",
        r#"["a":1]"#,
        "[}",
        "{]",
        "[",
        "]",
        "{,}",
        r#"{"a"}"#,
        r#"{"a":}"#,
        r#"{"a"::1}"#,
        r#"{"a":1,}"#,
        r#"{"a",1}"#,
        r#"{"a":1,2}"#,
        r#"{"a":1:2}"#,
        "{1:1}",
        "{[]:1}",
        r#"{"a":1"b":1}"#,
        "[[]{}]",
        r#"1},{"a":1"#,
        r#"1}{"a":1"#,
    ];
    let pair = of_embedded();
    for (value, is_valid) in
        valid.map(|value| (value, true)).into_iter().chain(invalid.map(|value| (value, false)))
    {
        // The edges of a block, a stretch and a chunk.
        for offset in
            [448, 512, 4096].into_iter().flat_map(|edge| edge - 14 - value.len()..edge - 6)
        {
            for body in embedded(value.as_bytes(), offset) {
                let (verdicts, skimmed) = pair.route(&body, UNLIMITED);
                assert_eq!(
                    (verdicts.unreadable, skimmed),
                    (!is_valid, is_valid),
                    "{value} at {offset}"
                );
            }
        }
    }
}

#[test]
fn runs_that_cross_whole_stretches_and_deep_nesting_are_judged_alike() {
    let pair = of_embedded();
    for len in [61, 62, 63, 64, 65, 511, 512, 513, 1022, 1023, 1024, 1025, 9000] {
        let run = |text: &str| text.repeat(len);
        for value in [
            format!(r#""{}""#, run("\\")),
            format!("{0}.{0}", run("1")),
            format!("{0}.{0}.", run("1")),
            format!(r#"{{{0}"{1}"{0}:{0}1{0}}}"#, run(" "), run("k")),
            format!("[1,{}]", run("\n")),
            nest("[", "", "]", len),
            nest(r#"{"a":["#, "", "]}", len / 2),
            format!(r#"{{"a":{}]"#, nest("[", "", "]", len)),
        ] {
            (500..504)
                .flat_map(|offset| embedded(value.as_bytes(), offset))
                .for_each(|body| _ = pair.route(&body, UNLIMITED));
        }
    }
    for end in ["", " \n", "x", ",1", "}", "[]", "\"", "\0", "\x0c"] {
        let body = format!("\u{feff} {{\"end\":1{}}}{end}", " ".repeat(500));
        assert_eq!(
            pair.route(body.as_bytes(), UNLIMITED).0.unreadable,
            !end.trim_matches([' ', '\n', '\0']).is_empty()
        );
    }
}

#[test]
fn a_key_is_found_however_it_is_written() {
    let filters =
        [r#"{"é.b":1}"#, "{\"k\u{fffd}\":1}"].map(|text| Pair::new(vec![filter(text).into()]));
    let keys: [(usize, &[u8]); _] = [
        (0, br#""\u00e9":{"c":0,"\u0062":1}"#),
        (0, "\"é\":{\"b\":2,\"c\":0},\"\\u00e9\":{\"b\":1}".as_bytes()),
        (0, br#""\u00e9\u002eb":1"#),
        (1, b"\"k\xff\":1"),
        (1, br#""k\udc00":1"#),
    ];
    for (filter, members) in keys {
        let body = [b"{", members, br#","x":""#, &[b'x'; 500], br#""}"#].concat();
        assert_eq!(filters[filter].route(&body, UNLIMITED).0.matched, [0]);
    }
}

/// The document with blanks between its tokens and escapes in its strings, where `noise` says.
fn roughened(document: &str, noise: &[u8]) -> Vec<u8> {
    let (mut text, mut in_string, mut is_escaped) = (String::new(), false, false);
    for (c, noise) in document.chars().zip(noise.iter().cycle()) {
        match c {
            'a'..='c' | 'é' | '.' if in_string && !is_escaped && *noise < 24 => {
                text += &format!("\\u{:04x}", c as u32)
            }
            '{' | '}' | '[' | ']' | ',' | ':' if !in_string && *noise < 96 => {
                text += &format!("{0}{c}{0}", [" ", "\r\n\t", "  "][usize::from(noise % 3)]);
            }
            _ => text.push(c),
        }
        in_string ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
    }
    text.into()
}

#[test]
fn skimmed_and_whole_bodies_get_the_same_verdicts_and_limits() {
    let filter = prop_oneof![2 => arguments(), 1 => query().prop_map(|text| json!({"x-json-jmespath": text}))];
    let fault = proptest::option::weighted(
        0.25,
        (any::<Index>(), select(&b"\"\\,:[]{}0e-. \nx\xff"[..]), 0..2usize),
    );
    let documents = prop_oneof![30 => document(), 1 => long_document()];
    let body = (documents, vec(any::<u8>(), 1..40), 400..1100usize, fault);
    let limit = prop_oneof![Just(UNLIMITED), 40..400u64];
    let (skims, limits) = (Cell::new(0), Cell::new(0));
    // Few filters, or between them they would read everything.
    check(3000, (vec(filter, 1..4), vec((body, limit), 12)), |(arguments, bodies)| {
        let pair = Pair::new(
            arguments.iter().map(|arguments| subscription(arguments, false).unwrap()).collect(),
        );
        for ((document, noise, offset, fault), limit) in bodies {
            let mut text = roughened(&document, &noise);
            if let Some((place, byte, replaced)) = fault {
                let at = place.index(text.len());
                text.splice(at..at + replaced, [byte]);
            }
            let (verdicts, skimmed) = pair.route(&[vec![b' '; offset], text].concat(), limit);
            skims.set(skims.get() + usize::from(skimmed));
            limits.set(limits.get() + usize::from(skimmed && !verdicts.limited.is_empty()));
        }
        Ok(())
    });
    assert!(skims.get() > 10_000 && limits.get() > 1000, "{skims:?} {limits:?}");
}

#[test]
fn a_filter_says_how_much_of_the_body_it_reads() {
    for (language, text, expected) in [
        (Language::Json, r#"{"$headers":{"a":1}}"#, Reads::Nothing),
        (Language::Json, r#"{"a":{"$elemMatch":{"b":1}}}"#, Reads::Parts),
        (Language::Json, r#"{"$elemMatch":{"b":1}}"#, Reads::Whole),
        (Language::Jmespath, "l[?sku == 'x' && !gift].id | length(@) > `1`", Reads::Parts),
        (Language::Jmespath, "contains(keys(@), 'a')", Reads::Whole),
        (Language::Jmespath, "*.a", Reads::Whole),
        (Language::JmespathKey, "@ == 'a'", Reads::Nothing),
    ] {
        assert_eq!(Filter::compile(language, text).unwrap().reads(), expected, "{text}");
    }
}
