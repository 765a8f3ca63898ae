//! Filters and messages over so few names and values that they often meet.

use crate::support::{literal, nest};
use json_filter::limits::{JSON_DEPTH, VALUE_DEPTH};
use json_filter::{Filter, Language, Literal, Publication};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value as Json, json};

type Text = BoxedStrategy<String>;

fn one_of(texts: &'static [&'static str]) -> Text {
    select(texts).prop_map(String::from).boxed()
}

fn number() -> Text {
    one_of(&[
        "0",
        "-0.0",
        "1",
        "1.0",
        "2",
        "2.5",
        "-3",
        "7",
        "9007199254740992",
        "9007199254740993",
    ])
}

fn word() -> Text {
    one_of(&[
        r#""""#,
        r#""x""#,
        r#""X""#,
        r#""xy""#,
        r#""yx""#,
        r#""é""#,
        r#""1""#,
        r#""2.5""#,
        r#""a long string x""#,
        r#""a long string y""#,
    ])
}

fn time() -> Text {
    one_of(&[
        r#""2026-05-01T10:00:00Z""#,
        r#""2026-05-01T12:00:00+02:00""#,
        r#""2026-05-01T10:00:00.5Z""#,
        r#""1969-01-01T00:00:00Z""#,
    ])
}

fn scalar() -> Text {
    prop_oneof![4 => number(), 4 => word(), 2 => one_of(&["null", "true", "false"])].boxed()
}

fn list(item: Text, most: usize) -> Text {
    vec(item, 0..=most).prop_map(|items| format!("[{}]", items.join(","))).boxed()
}

fn object(member: Text, least: usize, most: usize) -> Text {
    vec(member, least..=most).prop_map(|members| format!("{{{}}}", members.join(","))).boxed()
}

fn member(name: Text, value: Text) -> Text {
    (name, value).prop_map(|(name, value)| format!("{}:{value}", json!(name))).boxed()
}

fn key() -> Text {
    prop_oneof![6 => one_of(&["a", "b"]), 2 => one_of(&["c", "a.b", "0"])].boxed()
}

fn value() -> Text {
    let address = one_of(&[
        r#""10.1.2.3""#,
        r#""::ffff:10.2.0.1""#,
        r#""2001:db8::1""#,
        r#""eA==""#,
        r#""eHk""#,
        r#""eyJhIjoxfQ==""#,
    ]);
    let leaf = prop_oneof![8 => scalar(), 1 => time(), 1 => address];
    leaf.prop_recursive(3, 12, 3, |inner| {
        let nested = object(member(key(), inner.clone()), 0, 3);
        prop_oneof![3 => list(inner, 3), 3 => nested.clone(), 1 => nested.prop_map(|text| json!(text).to_string())]
    })
    .boxed()
}

pub fn document() -> Text {
    let plain = object(member(key(), value()), 1, 4);
    prop_oneof![18 => plain.clone(), 2 => value(), 1 => plain.prop_map(|text| json!(text).to_string())].boxed()
}

/// One whose fields are long, at the top or inside an element or a string.
pub fn long_document() -> Text {
    // Most elements match nothing, or every filter would be decided by the first few.
    let filler = prop_oneof![
        (100..900u32).prop_map(|n| format!("0.{n}")),
        (100..900u32).prop_map(|n| format!(r#""m{n}""#)),
        (100..900u32).prop_map(|n| format!(r#"{{"a":"m{n}","b":[0.{n},0.95]}}"#)),
    ];
    let too_deep = Just(json!(nest("[", "1", "]", JSON_DEPTH + 1)).to_string());
    let element = prop_oneof![900 => filler, 100 => value(), 1 => too_deep];
    let long = vec(element, 60..200).prop_map(|items| format!("[{}]", items.join(","))).boxed();
    let inner = object(member(key(), long.clone()), 1, 2);
    let field = prop_oneof![
        4 => long.clone(),
        1 => list(long, 2),
        1 => list(inner.clone(), 6),
        1 => inner.prop_map(|text| json!(text).to_string()),
    ];
    object(member(key(), field.boxed()), 2, 4)
}

fn path() -> Text {
    let deep = vec(one_of(&["a", "b", "c", "0", "1"]), 2..4).prop_map(|keys| keys.join("."));
    prop_oneof![5 => key(), 4 => deep, 1 => one_of(&[r"a\.b"])].boxed()
}

fn comparisons(operand: Text) -> Text {
    prop_oneof![
        3 => member(one_of(&["$gt", "$gte", "$lt", "$lte"]), operand.clone()),
        1 => member(one_of(&["$eq", "$ne"]), operand.clone()),
        1 => member(one_of(&["$in", "$nin"]), list(operand, 3)),
    ]
    .boxed()
}

fn operators(clause: Text) -> Text {
    let named = |names, operand| member(one_of(names), operand);
    let simple = prop_oneof![
            4 => comparisons(number()),
            2 => comparisons(word()),
            3 => named(&["$in", "$all", "$nin"], list(prop_oneof![9 => scalar(), 1 => value()].boxed(), 3)),
            3 => named(&["$startsWith", "$endsWith", "$contains", "$equalsIgnoreCase"], word()),
            3 => one_of(&[
                r#""$exists":true"#, r#""$exists":false"#, r#""$type":["string","array"]"#, r#""$size":2"#, r#""$mod":[2,1]"#,
                r#""$regex":"^x""#, r#""$regex":"^xy|x$""#, r#""$regex":"(?i)^x""#, r#""$wildcard":"x*""#, r#""$wildcard":"a*long*y""#,
                r#""$regex":"ng s|string y""#, r#""$regex":"(?i)A (LONG)+ .*X""#, r#""$regex":"^a l.*(str|10)ing""#, r#""$contains":"long string x""#, r#""$contains":"2026""#,
                r#""$wildcard":"xy""#, r#""$cidr":"10.0.0.0/8""#, r#""$cidr":"10.1.0.0/16""#, r#""$cidr":"2001:db8::/32""#,
            ]),
            1 => named(&["$asNumber"], object(comparisons(number()), 1, 2)),
            1 => named(&["$asTime"], object(comparisons(time()), 1, 2)),
            2 => one_of(&[r#""$hash":{"buckets":2,"in":[0]}"#, r#""$hash":{"buckets":2,"in":[1]}"#, r#""$hash":{"buckets":5,"in":[3,0,3],"seed":1}"#]),
    3 => named(&["$elemMatch", "$asJson"], clause),
        ];
    let nested = simple.prop_recursive(2, 4, 2, move |inner| {
        named(&["$not", "$not", "$elemMatch", "$elemMatch", "$asBase64"], object(inner, 1, 2))
    });
    object(nested.boxed(), 1, 2)
}

fn clause() -> Text {
    let plain = object(member(path(), prop_oneof![9 => scalar(), 1 => value()].boxed()), 1, 2);
    plain
        .prop_recursive(3, 8, 2, |inner| {
            let part = prop_oneof![
                2 => member(path(), scalar()),
                6 => member(path(), operators(inner.clone())),
                2 => member(one_of(&["$or", "$or", "$and", "$nor"]), list(inner.clone(), 3)),
                1 => member(one_of(&["$not", "$elemMatch"]), inner),
            ];
            object(part.boxed(), 1, 2)
        })
        .boxed()
}

pub fn json_filter() -> Text {
    let envelope = prop_oneof![
        member(one_of(&["$headers"]), clause()),
        member(one_of(&["$routingKey"]), prop_oneof![word(), operators(clause())].boxed()),
        member(one_of(&["$properties"]), object(member(one_of(&["type"]), word()), 1, 1)),
    ];
    let twice = object(member(one_of(&["$asJson"]), clause()), 1, 1);
    let part = prop_oneof![12 => clause(), 3 => object(envelope.boxed(), 1, 1), 1 => twice].boxed();
    let either = list(part.clone(), 3).prop_map(|parts| format!(r#"{{"$or":{parts}}}"#));
    prop_oneof![6 => part.clone(), 2 => list(part, 2), 1 => either].boxed()
}

pub fn eventbridge() -> Text {
    let of_text = member(one_of(&["prefix", "suffix", "equals-ignore-case"]), word());
    let test = prop_oneof![
        3 => of_text.clone(),
        1 => member(one_of(&["anything-but"]), prop_oneof![word(), number(), object(of_text.boxed(), 1, 1)].boxed()),
        2 => (one_of(&["<", "=", ">="]), number()).prop_map(|(sign, bound)| format!(r#""numeric":["{sign}",{bound}]"#)),
        5 => one_of(&[
            r#""exists":true"#, r#""exists":false"#, r#""exists":false"#, r#""numeric":[">",0,"<=",2]"#, r#""wildcard":"a*long*y""#,
            r#""cidr":"10.0.0.0/8""#, r#""prefix":{"equals-ignore-case":"X"}"#,
        ]),
    ];
    let item = prop_oneof![scalar(), object(test.boxed(), 1, 1)];
    let tests = vec(item, 1..3).prop_map(|items| format!("[{}]", items.join(","))).boxed();
    let pattern = object(member(key(), tests.clone()), 1, 2).prop_recursive(3, 6, 2, move |inner| {
        let either = (inner.clone(), inner.clone()).prop_map(|(a, b)| format!(r#""$or":[{a},{b}]"#));
        object(prop_oneof![2 => member(key(), tests.clone()), 3 => member(key(), inner), 1 => either].boxed(), 1, 2)
    });
    pattern
        .prop_filter("refused", |text| Filter::compile(Language::Eventbridge, text).is_ok())
        .boxed()
}

fn logic(leaf: Text) -> Text {
    leaf.prop_recursive(2, 4, 2, |inner| {
        prop_oneof![
            4 => (inner.clone(), one_of(&["&&", "||"]), inner.clone()).prop_map(|(a, op, b)| format!("({a} {op} {b})")),
            1 => inner.prop_map(|a| format!("!({a})")),
        ]
    })
    .boxed()
}

fn comparison(field: Text, constant: Text) -> Text {
    let relation = one_of(&["==", "==", "==", "!=", "<", "<=", ">", ">="]);
    (field, relation, constant, any::<bool>())
        .prop_map(
            |(a, op, b, swap)| if swap { format!("{b} {op} {a}") } else { format!("{a} {op} {b}") },
        )
        .boxed()
}

fn jmespath() -> Text {
    let field = || {
        one_of(&[
            "a",
            "b",
            "a.b",
            "b.a",
            r#""a.b""#,
            r#"a."0""#,
            "a[0]",
            "@",
            "length(a)",
            "a[*].b",
        ])
    };
    let quoted = |text: Text| text.prop_map(|text| format!("`{text}`")).boxed();
    logic(
        prop_oneof![
            4 => comparison(field(), quoted(scalar())),
            1 => (one_of(&["starts_with", "ends_with", "contains"]), field(), quoted(word())).prop_map(|(f, a, b)| format!("{f}({a}, {b})")),
            1 => (quoted(prop_oneof![list(scalar(), 3), word()].boxed()), field()).prop_map(|(list, a)| format!("contains({list}, {a})")),
        ]
        .boxed(),
    )
}

/// JMESPath that goes through a document in each way that it can.
pub fn query() -> Text {
    let steps = |inner: Text| {
        let step = prop_oneof![
            6 => one_of(&[".a", ".b", ".c", r#"."0""#, "[0]", "[-1]", "[]", "[*]", "[1:]", ".*", " | @"]),
            1 => inner.clone().prop_map(|test| format!("[?{test}]")),
            1 => inner.clone().prop_map(|one| format!(".[{one}]")),
            1 => inner.prop_map(|one| format!(".{{a: {one}}}")),
        ];
        (one_of(&["a", "a", "b", "@"]), vec(step, 0..4))
            .prop_map(|(first, rest)| first + &rest.concat())
            .boxed()
    };
    let leaf = prop_oneof![
        one_of(&["a", "b", "`1`", "@"]),
        scalar().prop_map(|text| format!("b == `{text}`"))
    ];
    let nested = leaf.prop_recursive(2, 6, 2, move |inner| {
        let calls = one_of(&[
            "length(#) > `1`",
            "type(#) == 'object'",
            "!(#)",
            "map(&a, #)",
            "(# || b).a",
            "not_null(#)",
        ]);
        prop_oneof![
            4 => steps(inner.clone()),
            2 => (calls, steps(inner.clone())).prop_map(|(call, one)| call.replace('#', &one)),
            1 => comparison(steps(inner), scalar().prop_map(|text| format!("`{text}`")).boxed()),
        ]
    });
    logic(nested.boxed())
        .prop_filter("refused", |text| Filter::compile(Language::Jmespath, text).is_ok())
        .boxed()
}

pub fn cel() -> Text {
    let field = || {
        one_of(&[
            "a",
            "b",
            "a.b",
            "headers['a.b']",
            "headers.c",
            "a[0]",
            "routing_key",
            "properties.type",
            "size(a)",
        ])
    };
    logic(
        prop_oneof![
            4 => comparison(field(), scalar()),
            1 => (field(), one_of(&["startsWith", "endsWith", "contains"]), word()).prop_map(|(a, f, b)| format!("{a}.{f}({b})")),
            1 => (field(), list(scalar(), 3)).prop_map(|(a, list)| format!("{a} in {list}")),
        ]
        .boxed(),
    )
}

/// The arguments of a binding.
pub fn arguments() -> impl Strategy<Value = Json> {
    prop_oneof![
            10 => json_filter().prop_map(|text| json!({"x-json-filters": text})),
            4 => eventbridge().prop_map(|text| json!({"x-json-eventbridge": text})),
    2 => jmespath().prop_map(|text| json!({"x-json-jmespath": text})),
            1 => jmespath().prop_map(|text| json!({"x-json-jmespath-key": text})),
            1 => one_of(&["a == b", "a != b", "to_string(a)"]).prop_map(|text| json!({"x-json-jmespath": text})),
            1 => jmespath().prop_map(|text| json!({"x-json-jmespath": format!("a == b && {text}")})),
            2 => cel().prop_map(|text| json!({"x-json-cel": text})),
            1 => (json_filter(), cel()).prop_map(|(json, cel)| json!({"x-json-filters": json, "x-json-cel": cel})),
        ]
}

#[derive(Clone, Debug)]
pub struct Sample {
    pub body: String,
    pub headers: Json,
    parts: [Literal; 2],
    key: String,
}

impl Sample {
    pub fn message(&self) -> Publication<'_> {
        let [headers, properties] = self.parts.each_ref().map(Some);
        Publication { body: self.body.as_bytes(), headers, properties, routing_key: &self.key }
    }

    pub fn with_audience(mut self, audience: &str) -> Self {
        self.headers["x-json-audience"] = audience.into();
        self.parts[0] = literal(self.headers.clone());
        self
    }
}

/// A readable body on which some tests reach a limit.
fn too_deep() -> Text {
    let whole = nest("[", "1", "]", VALUE_DEPTH + 1);
    let embedded = json!(nest("[", "1", "]", JSON_DEPTH + 1));
    select(vec![format!(r#"{{"a":{whole},"b":{whole}}}"#), format!(r#"{{"a":{embedded},"b":1}}"#)])
        .boxed()
}

pub fn sample() -> impl Strategy<Value = Sample> {
    let body = prop_oneof![17 => document(), 1 => one_of(&["", "{\"a\":1"]), 2 => too_deep()];
    (body, object(member(key(), value()), 0, 3), word(), word()).prop_map(
        |(body, headers, kind, key)| {
            let parse = |text: &str| serde_json::from_str::<Json>(text).unwrap();
            let parts = [literal(parse(&headers)), literal(json!({"type": parse(&kind)}))];
            Sample {
                body,
                headers: parse(&headers),
                parts,
                key: parse(&key).as_str().unwrap().into(),
            }
        },
    )
}
