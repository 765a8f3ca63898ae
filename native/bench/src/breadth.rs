//! Every operator, language and format, small and large.

use crate::timing::{heading, race};
use crate::workload::{self, order, route};
use json_filter::{Language, Literal, Publication, Router};
use serde_json::{Value, json};
use std::io::Read;

/// Filter number `n`, and a document that only it matches. That serves as body and as headers.
type Shape = fn(usize) -> (Value, Value);

fn time(n: usize) -> String {
    format!("2026-01-{:02}T{:02}:{:02}:{:02}Z", 1 + n / 86_400, n / 3600 % 24, n / 60 % 60, n % 60)
}

fn digits(n: usize) -> Value {
    json!({"a": n % 10, "b": n / 10 % 10, "c": n / 100 % 10, "d": n / 1000 % 10, "e": n / 10_000})
}

fn tenant(n: usize) -> Value {
    json!({"tenant": format!("t{n}"), "plan": "pro", "seats": 12})
}

const EXPRESSION: &str = "tenant == 't#' && plan != 'free'";

const INDEXED: [(&str, Shape); 22] = [
    ("equality", |n| (json!({"a.b": n}), json!({"a": {"b": n}}))),
    ("`$or`", |n| (json!({"$or": [{"a": n}, {"b": n}]}), json!({"b": n}))),
    ("`$in`", |n| (json!({"a": {"$in": [n * 3, n * 3 + 1, n * 3 + 2]}}), json!({"a": n * 3 + 1}))),
    ("`$all`", |n| (json!({"a": {"$all": ["shared", n]}}), json!({"a": [n, "x", "shared"]}))),
    ("range", |n| (json!({"a": {"$gte": n * 10, "$lt": n * 10 + 10}}), json!({"a": n * 10 + 5}))),
    ("ranges, 10 overlapping", |n| {
        (
            json!({"a": {"$gte": n, "$lt": n + 10}, "b": {"$mod": [10, n % 10]}}),
            json!({"a": n, "b": n}),
        )
    }),
    ("`$startsWith`", |n| {
        (json!({"a": {"$startsWith": format!("eu/{n}/")}}), json!({"a": format!("eu/{n}/x")}))
    }),
    ("`$endsWith`", |n| {
        (json!({"a": {"$endsWith": format!("@{n}.de")}}), json!({"a": format!("x@{n}.de")}))
    }),
    ("`$wildcard`", |n| {
        (json!({"a": {"$wildcard": format!("in/*.{n}")}}), json!({"a": format!("in/x.{n}")}))
    }),
    ("`$cidr`", |n| {
        let network = format!("{}.{}.{}", 10 + (n >> 16), n >> 8 & 255, n & 255);
        (json!({"a": {"$cidr": format!("{network}.0/24")}}), json!({"a": format!("{network}.7")}))
    }),
    ("`$equalsIgnoreCase`", |n| {
        (json!({"a": {"$equalsIgnoreCase": format!("User{n}")}}), json!({"a": format!("USER{n}")}))
    }),
    ("a value that all share", |n| {
        (json!({"action": "paid", "id": n}), json!({"action": "paid", "id": n}))
    }),
    ("no selective field", |n| (digits(n), digits(n))),
    ("a path of its own each", |n| {
        (json!({format!("tags.k{n}"): 1}), json!({"tags": {format!("k{n}"): 1}}))
    }),
    ("through an array", |n| (json!({"l.sku": n}), json!({"l": [{"sku": "x"}, {"sku": n}]}))),
    ("`$elemMatch`", |n| {
        (
            json!({"l": {"$elemMatch": {"sku": n, "qty": {"$gt": 1}}}}),
            json!({"l": [{"sku": "x"}, {"sku": n, "qty": 2}]}),
        )
    }),
    ("`$asNumber`", |n| {
        (json!({"a": {"$asNumber": {"$gte": n, "$lte": n}}}), json!({"a": format!("{n}.0")}))
    }),
    ("`$asTime`", |n| {
        (json!({"a": {"$asTime": {"$gte": time(n), "$lt": time(n + 1)}}}), json!({"a": time(n)}))
    }),
    ("`$asJson`", |n| {
        (json!({"a": {"$asJson": {"job": n}}}), json!({"a": json!({"job": n}).to_string()}))
    }),
    ("`$asBase64`", |n| {
        let digits = format!("{n:06}");
        (
            json!({"a": {"$asBase64": digits}}),
            json!({"a": data_encoding::BASE64.encode(digits.as_bytes())}),
        )
    }),
    ("tenant and plan, JSON", |n| {
        (json!({"tenant": format!("t{n}"), "plan": {"$ne": "free"}}), tenant(n))
    }),
    ("tenant and plan, `$headers`", |n| {
        (json!({"$headers": {"tenant": format!("t{n}"), "plan": {"$ne": "free"}}}), tenant(n))
    }),
];

fn long_line(n: usize) -> Value {
    let words =
        (0..160).map(|word| format!("w{:04x} ", (n + word) * 40_503 % 65_536)).collect::<String>();
    json!({"a": format!("{words}about node-{n}. It is down")})
}

const SUBSTRINGS: [(&str, Shape); 6] = [
    ("`$regex`", |n| {
        (
            json!({"a": {"$regex": format!("[a-z]+-{n}[.]")}}),
            json!({"a": format!("a line about node-{n}. It is down")}),
        )
    }),
    ("`$regex` with `\\w`", |n| {
        (
            json!({"a": {"$regex": format!("\\w-{n}[.]")}}),
            json!({"a": format!("a line about node-{n}. It is down")}),
        )
    }),
    ("`$contains`", |n| {
        (
            json!({"a": {"$contains": format!("node-{n}.")}}),
            json!({"a": format!("a line about node-{n}. It is down")}),
        )
    }),
    ("`$regex`, ignoring case", |n| {
        (
            json!({"a": {"$regex": format!("(?i)(node|host)-{n}[.]")}}),
            json!({"a": format!("a line about Node-{n}. It is down")}),
        )
    }),
    ("`$regex` on 1 KB", |n| (json!({"a": {"$regex": format!("[a-z]+-{n}[.]")}}), long_line(n))),
    ("`$contains` on 1 KB", |n| (json!({"a": {"$contains": format!("node-{n}.")}}), long_line(n))),
];

const SCANNED: [(&str, Shape); 4] = [
    ("`$mod`", |n| (json!({"a": {"$mod": [1000, n]}}), json!({"a": n}))),
    ("`$exists`", |n| (json!({format!("k{n}"): {"$exists": true}}), json!({format!("k{n}"): 1}))),
    ("`$type` and `$size`", |n| {
        (
            json!({"a": {"$type": "array", "$size": n % 10}, "b": {"$not": {"$ne": n}}}),
            json!({"a": vec![0; n % 10], "b": n}),
        )
    }),
    ("`$nin`", |n| (json!({"a": {"$not": {"$nin": [n, "x"]}}}), json!({"a": n}))),
];

struct Contender {
    router: Router<()>,
    messages: Vec<(String, Literal, u64)>,
}

impl Contender {
    const MESSAGES: usize = 1024;

    fn new(language: Language, count: usize, shape: impl Fn(usize) -> (Value, Value)) -> Self {
        let text = |filter: Value| filter.as_str().map_or(filter.to_string(), String::from);
        let message = |n| (shape(n).1.to_string(), Literal::from(&shape(n).1), n as u64);
        Self {
            router: workload::router(language, (0..count).map(|n| text(shape(n).0))),
            messages: (0..Self::MESSAGES).map(|_| message(fastrand::usize(..count))).collect(),
        }
    }

    fn pass(&self) {
        for (body, headers, n) in &self.messages {
            route(
                &self.router,
                &Publication { headers: Some(headers), ..Publication::new(body) },
                Some(*n),
            );
        }
    }
}

fn row(name: &str, sizes: [usize; 3], make: impl Fn(usize) -> Contender) {
    let [a, b, c] = sizes.map(make);
    let [a, b, c] =
        race(Contender::MESSAGES, [&mut || a.pass(), &mut || b.pass(), &mut || c.pass()]);
    println!("| {name} | {} | {} | {} |", a.time(), b.time(), c.time());
}

pub fn operators() {
    let (indexed, scanned) = ([100, 10_000, 100_000], [10, 100, 1000]);
    let expression = |n: usize| (EXPRESSION.replace('#', &n.to_string()).into(), tenant(n));
    heading(&["Indexed", "100 filters", "10,000", "100,000"]);
    for (name, shape) in INDEXED {
        row(name, indexed, |count| Contender::new(Language::Json, count, shape));
    }
    for (name, language) in
        [("tenant and plan, JMESPath", Language::Jmespath), ("tenant and plan, CEL", Language::Cel)]
    {
        row(name, indexed, |count| Contender::new(language, count, expression));
    }
    println!();
    heading(&["Substrings", "10 filters", "100", "1,000"]);
    for (name, shape) in SUBSTRINGS {
        row(name, scanned, |count| Contender::new(Language::Json, count, shape));
    }
    println!();
    heading(&["Scanned", "10 filters", "100", "1,000"]);
    for (name, shape) in SCANNED {
        row(name, scanned, |count| Contender::new(Language::Json, count, shape));
    }
    let filtered =
        |n: usize| (format!("l[?sku == `{n}`]").into(), json!({"l": [{"sku": "x"}, {"sku": n}]}));
    row("JMESPath, `l[?sku == ...]`", scanned, |count| {
        Contender::new(Language::Jmespath, count, filtered)
    });
    let converted = |n: usize| (format!("int(a) == {n}").into(), json!({"a": n.to_string()}));
    row("CEL, `int(a) == ...`", scanned, |count| Contender::new(Language::Cel, count, converted));
}

fn encode(document: &Value, format: &str) -> (Vec<u8>, Literal) {
    let mut bytes = Vec::new();
    match format {
        "application/msgpack" => bytes = rmp_serde::to_vec(document).expect("encodable"),
        "application/cbor" => ciborium::into_writer(document, &mut bytes).expect("encodable"),
        "gzip" => drop(
            flate2::read::GzEncoder::new(document.to_string().as_bytes(), Default::default())
                .read_to_end(&mut bytes),
        ),
        "zstd" => {
            bytes = ruzstd::encoding::compress_to_vec(
                document.to_string().as_bytes(),
                ruzstd::encoding::CompressionLevel::Fastest,
            )
        }
        "latin1" => bytes = document.to_string().chars().map(|c| c as u8).collect(),

        "NaN" => bytes = document.to_string().replace("null", "NaN").into(),
        _ => bytes = document.to_string().into(),
    }
    (bytes, Literal::from(&json!({"content_type": format, "content_encoding": format})))
}

pub fn bodies() {
    let orders = |count| json!({"a": 1, "orders": (0..count).map(|_| order()).collect::<Vec<_>>()});
    let keys = |count: usize| {
        Value::Object((0..count * 10).map(|n| (format!("k{n}"), json!(n.min(1)))).collect())
    };
    let one = |filter: Value| workload::router(Language::Json, [filter.to_string()].into_iter());
    let plain = || one(json!({"a": 1}));
    let query = |text: &str| workload::router(Language::Jmespath, [text.to_owned()].into_iter());
    let many = |shape: fn(usize) -> Value| {
        workload::router(Language::Json, (0..1000).map(|n| shape(n).to_string()))
    };
    let rows: [(_, _, &dyn Fn(usize) -> Value, _, _); _] = [
        ("JSON", "", &orders, plain(), Some(0)),
        ("JSON with `NaN`", "NaN", &orders, plain(), Some(0)),
        ("gzip", "gzip", &orders, plain(), Some(0)),
        ("zstd", "zstd", &orders, plain(), Some(0)),
        ("JSON in ISO-8859-1", "latin1", &orders, plain(), Some(0)),
        ("MessagePack", "application/msgpack", &orders, plain(), Some(0)),
        ("CBOR", "application/cbor", &orders, plain(), Some(0)),
        (
            "1,000 filters through two arrays",
            "",
            &orders,
            many(|n| json!({"orders.lines.sku": n})),
            None,
        ),
        (
            "`$elemMatch` in `$elemMatch`",
            "",
            &orders,
            one(json!({"orders": {"$elemMatch": {"lines": {"$elemMatch": {"qty": 0}}}}})),
            None,
        ),
        (
            "JMESPath, `sum` of a projection",
            "",
            &orders,
            query("sum(orders[].lines[].price) > `0`"),
            Some(0),
        ),
        ("JMESPath, `sort_by`", "", &orders, query("sort_by(orders, &id)[0]"), Some(0)),
        (
            "1,000 paths on 100 to 10,000 keys",
            "",
            &keys,
            many(|n| json!({format!("k{n}"): 0})),
            Some(0),
        ),
    ];
    heading(&["Body", "10 KB", "100 KB", "1 MB"]);
    for (name, format, document, router, expected) in rows {
        let [a, b, c] = [10, 100, 1000].map(|count| encode(&document(count), format));
        let pass = |(body, properties): &(Vec<u8>, Literal)| {
            route(
                &router,
                &Publication { properties: Some(properties), ..Publication::new(body) },
                expected,
            );
        };
        let [a, b, c] = race(1, [&mut || pass(&a), &mut || pass(&b), &mut || pass(&c)]);
        println!("| {name} | {} | {} | {} |", a.time(), b.time(), c.time());
    }
}
