//! The meter against the clock: each kind of filter on each kind of body, to find the pair that
//! takes the most time for a unit of work.

use crate::timing::heading;
use json_filter::{Budget, Filter, Language, Literal, Publication, Router};
use serde_json::{Value as Json, json};
use std::io::Read;
use std::time::Instant;

/// Roughly, for each body.
const BYTES: usize = 400_000;
/// Pairs that take less than this are left out, as their time is mostly noise.
const LEAST_NS: f64 = 100_000.0;

/// A zstd frame with a window of 128 KiB, which starts with eight blanks.
const ZSTD_START: &[u8] = b"\x28\xb5\x2f\xfd\0\x38\x42\0\0 ";
/// A block of 43,000 copies of three bytes, each of which takes no bits.
const ZSTD_COPIES: &[u8] = b"\x4c\0\0\0\xff\xf8\x28\x54\0\0\0\x01";

struct Body {
    name: &'static str,
    bytes: Vec<u8>,
    properties: Literal,
    headers: Literal,
}

fn join(item: impl Fn(usize) -> String) -> String {
    let mut text = item(0);
    for n in 1.. {
        if text.len() > BYTES {
            break;
        }
        text = text + "," + &item(n);
    }
    text
}

/// JSON whose field `a` is hard in some way.
fn documents() -> Vec<Body> {
    let list = |item: &dyn Fn(usize) -> String| format!("[{}]", join(item));
    let text = |letters: &[char]| {
        json!((0..BYTES).map(|_| letters[fastrand::usize(..letters.len())]).collect::<String>())
            .to_string()
    };
    let fields = [
        ("zeros", list(&|_| "0".into())),
        ("random integers", list(&|_| fastrand::u32(..).to_string())),
        ("long floats", list(&|_| format!("1.{}e-300", fastrand::u128(..)))),
        ("integers that round alike", list(&|_| (u64::MAX - fastrand::u64(..1000)).to_string())),
        ("short strings", list(&|_| format!(r#""{}""#, fastrand::u32(..)))),
        (
            "strings with one prefix",
            list(&|_| format!(r#""{}{}""#, "x".repeat(55), fastrand::u32(..))),
        ),
        (
            "floats as strings",
            list(&|_| format!(r#""2.22507385850720{}e-308""#, fastrand::u128(..))),
        ),
        ("times", list(&|n| format!(r#""2026-05-01T10:00:00.{n}+01:00""#))),
        ("times to be tidied", list(&|_| r#""20260501T10 +01""#.into())),
        ("short base64", list(&|_| r#""/w==""#.into())),
        ("base64 of stray bytes", text(&['/', '_', '\n'])),
        ("addresses", list(&|n| format!(r#""1:2:3:4:5:6:10.1.{}.{}""#, n >> 8 & 255, n & 255))),
        ("escapes", list(&|_| r#""\n\u00e9""#.into())),
        ("small objects", list(&|_| format!(r#"{{"b":{}}}"#, fastrand::u16(..)))),
        ("words", list(&|_| ["true ", "null ", "NaN", "Infinity"][fastrand::usize(..4)].into())),
        ("exponents", list(&|_| ["1e1", "1e+11"][fastrand::usize(..2)].into())),
        ("brackets", list(&|_| ["[[]]", "[{}]", "[]"][fastrand::usize(..3)].into())),
        ("empty objects", list(&|_| "{}".into())),
        ("objects of 40 keys", list(&|_| format!("{{{}\"b\":0}}", r#""c":0,"#.repeat(39)))),
        ("small arrays", list(&|n| format!("[{n}]"))),
        ("small documents as strings", list(&|n| json!(format!(r#"{{"b":{n}}}"#)).to_string())),
        ("broken documents as strings", list(&|n| format!(r#""[NaN,{n}""#))),
        ("a wide object", format!("{{{}}}", join(|_| format!(r#""{}":0"#, fastrand::u32(..))))),
        ("a document as a string", json!(list(&|_| "1e999".into())).to_string()),
        ("random a and b", text(&['a', 'b'])),
        ("only a", text(&['a'])),
        ("Greek words", text(&['Α', 'β', 'Γ', 'a', ' '])),
        ("control characters", text(&['\u{1}', '"', 'a'])),
    ];
    let body = |(name, field)| Body {
        name,
        bytes: format!(r#"{{"a":{field}}}"#).into(),
        properties: Literal::Null,
        headers: Literal::Null,
    };
    fields.into_iter().map(body).collect()
}

/// Bodies that are hard to read at all.
fn encodings() -> Vec<Body> {
    let gzip = |bytes: &[u8]| {
        let mut packed = Vec::new();
        flate2::read::GzEncoder::new(bytes, flate2::Compression::best())
            .read_to_end(&mut packed)
            .unwrap();
        packed
    };
    let list = |marker: u8, item: &[u8]| {
        [&[marker][..], &(BYTES as u32).to_be_bytes(), &item.repeat(BYTES)].concat()
    };
    let amqp_array = |code: u8, width: usize| {
        let [size, count] = [BYTES + 5, BYTES / width].map(|n| (n as u32).to_be_bytes());
        [&b"\0\x53\x77\xf0"[..], &size, &count, &[code], &[1; BYTES]].concat()
    };
    let (gzipped, typed) =
        (json!({"content_encoding": "gzip"}), |name| json!({"content_type": name}));
    let bodies = [
        ("numbers to repair", format!("[{}]", join(|_| "1e999".into())).into(), json!({})),
        ("stray bytes", [&b"\""[..], &[0xff; BYTES], b"\""].concat(), json!({})),
        ("gzip of blanks", gzip(&[b' '; BYTES * 10]), gzipped.clone()),
        ("empty gzip members", gzip(b"").repeat(BYTES / 20), gzipped),
        ("MessagePack with integer keys", list(0xdd, &[0x81, 1, 1]), typed("application/msgpack")),
        ("AMQP 1.0 UUIDs", amqp_array(0x98, 16), json!({"type": "amqp-1.0"})),
        ("AMQP 1.0 bytes", amqp_array(0x50, 1), json!({"type": "amqp-1.0"})),
        ("raw control characters", [&b"\""[..], &[1; BYTES], b"\""].concat(), json!({})),
        (
            "GB18030",
            [&b"\""[..], &b"\x81\x37\xa3\x30".repeat(BYTES / 4), b"\""].concat(),
            json!({"content_encoding": "gb18030"}),
        ),
        (
            "zstd of tiny copies",
            [ZSTD_START, &ZSTD_COPIES.repeat(20), b"\x01\0\0"].concat(),
            json!({}),
        ),
        ("empty zstd frames", b"\x28\xb5\x2f\xfd\x20\0\x01\0\0".repeat(BYTES / 9), json!({})),
        ("CBOR decimals", list(0x9a, &[0xc4, 0x82, 0x21, 0x17]), typed("application/cbor")),
        ("CBOR zeros", list(0x9a, &[0]), typed("application/cbor")),
    ];
    bodies
        .map(|(name, bytes, properties)| Body {
            name,
            bytes,
            properties: (&properties).into(),
            headers: Literal::Null,
        })
        .into()
}

/// In each, `#` stands for the number of one of several bindings. Hardly any matches, so that all
/// of a field is gone through.
const TESTS: &[&str] = &[
    r#"-#.5"#,
    r#""xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx123456789#""#,
    r#"{"b":-#}"#,
    r#"{"$lt":-#}"#,
    r#"{"$gt":1844674407370955160#}"#,
    r#"{"$gt":"z#"}"#,
    r#"{"$in":[-1,-2,-3,-4,"z","y",[-#]]}"#,
    r#"{"$type":"boolean","$ne":#}"#,
    r#"{"$mod":[1000000000#,1]}"#,
    r#"{"$cidr":"9.#.0.0/16"}"#,
    r#"{"$contains":"aaaaaaaabaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa#"}"#,
    r#"{"$wildcard":"*a*a*a*b*#z*"}"#,
    r#"{"$regex":"[yz]#"}"#,
    r#"{"$regex":"a[ab]{2#}[yz]"}"#,
    r#"{"$regex":"\\b\\w{1,2#}\\b[yz]"}"#,
    r#"{"$equalsIgnoreCase":"z#"}"#,
    r#"{"$asNumber":{"$lt":-#}}"#,
    r#"{"$asTime":{"$lt":"200#-01-01T00:00:00Z"}}"#,
    r#"{"$asJson":{"b":-#}}"#,
    r#"{"$asBase64":"z#"}"#,
    r#"{"$hash":{"buckets":2000000000,"in":[#]}}"#,
    r#"{"$elemMatch":{"$hash":{"buckets":2000000000,"in":[#]}}}"#,
    r#"{"$elemMatch":{"b":{"$lt":-#}}}"#,
    r#"{"$elemMatch":{"$lt":"!#"}}"#,
];

const QUERIES: &[&str] = &[
    "a == a",
    "sort(a)",
    "sort_by(a, &b)",
    "max(a)",
    "sum(a)",
    "reverse(a)",
    "length(a)",
    "to_string(a)",
    "to_number(a)",
    "a[*].to_number(@)",
    "a[?b < `0`]",
    "a[].b",
    "a[::-1]",
    "a.*",
    "keys(a)",
    "merge(a, a)",
    "join(',', a)",
    "contains(a, 'ab#')",
    "a[*].{x: @, y: @}",
];

/// What does not depend on one long field: the filter, how many have it, and a message.
fn crowds() -> Vec<(&'static str, Language, &'static str, u64, Body)> {
    let body = |name, json: Json, headers: Json| Body {
        name,
        bytes: json.to_string().into(),
        properties: Literal::Null,
        headers: (&headers).into(),
    };
    let plain = |name, json| body(name, json, json!({}));
    let ids: Vec<_> = (0..20_000).map(|_| fastrand::u32(..100_000)).collect();
    let keys = |count| Json::Object((0..count).map(|n| (format!("k{n}"), json!([n]))).collect());
    let audience = json!({"$or": (0..4000).map(|n| json!({"labels.n": n})).collect::<Vec<_>>()});
    let float = format!("2.{}e-308", "2".repeat(700));
    vec![
        (
            "scanned filters",
            Language::Json,
            r#"{"a":{"$mod":[7#,1]}}"#,
            100_000,
            plain("one number", json!({"a": 0})),
        ),
        (
            "equalities",
            Language::Json,
            r#"{"a":#,"b":{"$ne":0}}"#,
            100_000,
            plain("20,000 ids", json!({"a": ids, "b": 0})),
        ),
        (
            "ranges",
            Language::Json,
            r#"{"a":{"$lt":#},"b":{"$ne":0}}"#,
            100_000,
            plain("one number", json!({"a": 0, "b": 0})),
        ),
        ("paths", Language::Json, r#"{"k#":-1}"#, 100_000, plain("10,000 keys", keys(10_000))),
        ("paths", Language::Json, r#"{"k#":-1}"#, 10_000, plain("20,000 keys", keys(20_000))),
        (
            "substrings",
            Language::Json,
            r#"{"a":{"$contains":"k#k"}}"#,
            100_000,
            plain(
                "random text",
                json!({"a": ids.iter().map(|id| format!("k{id}")).collect::<String>()}),
            ),
        ),
        ("matches", Language::Json, "[]", 100_000, plain("any", json!({}))),
        (
            "audience",
            Language::Json,
            "[]",
            1,
            body("4,000 tests", json!({}), json!({"x-json-audience": audience.to_string()})),
        ),
        (
            "CEL conversions",
            Language::Cel,
            "double(a) == #.5",
            1000,
            body("a long float", json!({}), json!({"a": float})),
        ),
    ]
}

/// The nanoseconds and the units of one routing, at best.
fn measure(router: &Router<()>, body: &Body) -> (f64, f64) {
    let message = Publication {
        properties: Some(&body.properties),
        headers: Some(&body.headers),
        ..Publication::new(&body.bytes)
    };
    let once = || {
        let (snapshot, start) = (router.snapshot(), Instant::now());
        let work = snapshot.route(&message, Budget::default()).unwrap().work;
        (start.elapsed().as_nanos() as f64, work as f64)
    };
    (0..3).map(|_| once()).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
}

fn router(language: Language, text: &str, bindings: u64) -> Router<()> {
    let router = Router::new(true);
    for id in 1..=bindings {
        // The blanks keep the filters apart.
        let text = text.replace('#', &id.to_string()) + &" ".repeat(id as usize % 10);
        router.update(|batch| {
            batch.bind(id, "q", (), Ok(Filter::compile(language, &text).unwrap().into()))
        });
    }
    router
}

fn print_worst<'b>(work: &str, pairs: impl Iterator<Item = (&'b Body, (f64, f64))>) {
    let rates = pairs
        .filter(|(_, (ns, _))| *ns > LEAST_NS)
        .map(|(body, (ns, units))| (body.name, ns / units.max(1.0)));
    if let Some((body, rate)) = rates.max_by(|a, b| a.1.total_cmp(&b.1)) {
        println!("| {} | {body} | {rate:.2} |", work.replace('|', r"\|"));
    }
}

pub fn table() {
    heading(&["Work", "Worst body", "ns for a unit"]);
    let (documents, reader) =
        (documents(), router(Language::Json, r#"{"a":{"$exists":false}}"#, 1));
    for (work, query) in [("skimming JSON", "z"), ("cutting parts out", "`false` && a.b")] {
        let skimmer = router(Language::Jmespath, query, 1);
        print_worst(work, documents.iter().map(|body| (body, measure(&skimmer, body))));
    }
    let reading: Vec<_> = documents.iter().map(|body| measure(&reader, body)).collect();
    print_worst("reading JSON", documents.iter().zip(reading.iter().copied()));
    encodings()
        .iter()
        .for_each(|body| print_worst("reading", [(body, measure(&reader, body))].into_iter()));
    for (name, language, text, count, body) in crowds() {
        let measured = measure(&router(language, text, count), &body);
        print_worst(&format!("{count} x {name}"), [(&body, measured)].into_iter());
    }
    let tests = TESTS.iter().map(|test| (Language::Json, format!(r#"{{"a":{test}}}"#)));
    let paths = [r#"{"a.b":-#}"#, r#"{"a.k#":1}"#, r#"{"a.3000#":1}"#]
        .map(|text| (Language::Json, text.into()));
    let queries = QUERIES.iter().map(|query| (Language::Jmespath, query.to_string()));
    let patterns = [
        r#"{"a":[-#]}"#,
        r#"{"a":{"b":[{"exists":true}],"c.d":[-#,{"exists":false}]}}"#,
        r#"{"a":[{"numeric":[">",-#.5,"<",-#]}]}"#,
    ]
    .map(|text| (Language::Eventbridge, text.into()));
    for (language, text) in tests.chain(paths).chain(patterns).chain(queries) {
        // Three are judged one by one, and nine go through the index.
        let routers = [3, 9].map(|bindings| router(language, &text, bindings));
        let pairs = routers
            .iter()
            .flat_map(|router| documents.iter().zip(&reading).map(move |pair| (router, pair)));
        let beyond_reading = pairs.filter_map(|(router, (body, reading))| {
            let (ns, units) = measure(router, body);
            (ns > reading.0 * 2.0).then_some((body, (ns - reading.0, units - reading.1)))
        });
        print_worst(
            &format!("`{}`", text.replace('`', ""))
                .replace(&"x".repeat(50), "x...")
                .replace(&"a".repeat(30), "a..."),
            beyond_reading,
        );
    }
}
