//! Each limit just under and just over, on a stack smaller than any scheduler's.

use crate::formats::gzip;
use crate::support::*;
use json_filter::limits::*;
use json_filter::{Budget, Filter, Language, Publication, Question, Stop, Trouble, diagnose};
use serde_json::json;

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 * 1024).spawn(test).unwrap().join().unwrap();
}

fn evens(count: usize) -> Vec<usize> {
    (0..count).map(|n| n * 2).collect()
}

fn zeros(count: usize) -> String {
    format!("[{}0]", "0,".repeat(count - 1))
}

#[test]
fn filters_are_accepted_up_to_each_limit_and_refused_past_it() {
    use Language::*;
    type Shape = fn(usize) -> String;
    let shapes: [(Language, usize, Shape); _] = [
        (Json, FILTER_BYTES, |n| format!(r#"{{"a":"{}"}}"#, "x".repeat(n - 8))),
        (Json, FILTER_DEPTH, |n| nest(r#"{"$not":"#, r#"{"a":1}"#, "}", n - 1)),
        (Json, FILTER_DEPTH, |n| nest(r#"{"$or":"#, r#"{"a":1}"#, "}", n - 1)),
        (Json, FILTER_DEPTH, |n| nest(r#"{"$elemMatch":"#, r#"{"$eq":1}"#, "}", n - 1)),
        (Json, FILTER_DEPTH, |n| format!(r#"{{"0":{}}}"#, nest("[", "1", "]", n - 1))),
        (Json, PATH_KEYS, |n| format!(r#"{{"{}0":1}}"#, "0.".repeat(n - 1))),
        (Json, FILTER_DEPTH, |n| nest(r#"{"$asJson":"#, r#"{"a":1}"#, "}", n - 1)),
        (Json, FILTER_DEPTH, |n| nest(r#"{"a":"#, "1", "}", n)),
        (Json, FILTER_DEPTH, |n| {
            format!(r#"{{"0":{}}}"#, nest(r#"{"$asBase64":"#, r#""""#, "}", n - 1))
        }),
        (Eventbridge, PATH_KEYS, |n| nest(r#"{"b":[1],"a":"#, "[1]", "}", n)),
        (Eventbridge, FILTER_DEPTH / 2, |n| {
            nest(r#"{"$or":[{"b":[1]},"#, r#"{"a":[1]}"#, "]}", n - 1)
        }),
        (Jmespath, EXPRESSION_BYTES, |n| format!("{:n$}", "a || ".repeat(800) + "a")),
        (Jmespath, EXPRESSION_DEPTH, |n| nest("!", "a", "", n)),
        (Jmespath, EXPRESSION_DEPTH, |n| nest("not_null(", "@", ")", n)),
        (Jmespath, EXPRESSION_DEPTH, |n| nest("map(&", "@", ", @)", n)),
        (Jmespath, EXPRESSION_DEPTH, |n| "[*]".repeat(n)),
        (Cel, EXPRESSION_BYTES, |n| format!("{:n$}", "a && ".repeat(800) + "a")),
        (Cel, EXPRESSION_DEPTH, |n| nest("1+", "1", "", n)),
        (Cel, EXPRESSION_DEPTH, |n| nest("[", "a", "]", n)),
        (Cel, EXPRESSION_DEPTH, |n| nest("string(", "1", ")", n)),
    ];
    on_small_stack(move || {
        let body = nest("[", "1", "]", FILTER_DEPTH);
        for (language, limit, shape) in shapes {
            let accepted = Filter::compile(language, &shape(limit))
                .unwrap_or_else(|refusal| panic!("{}: {refusal}", shape(limit)));
            assert!(accepted.matches(&Publication::new(&body)).is_ok());
            let router = router_of(
                [accepted].into_iter().chain((0..5).map(|n| filter(&json!({"n": n}).to_string()))),
            );
            assert_eq!(
                router.explain(&Publication::new(&body), &Question::default()).bindings.len(),
                6
            );
            assert!(Filter::compile(language, &shape(limit + 1)).is_err(), "{}", shape(limit + 1));
        }
    });
}

#[test]
fn the_deepest_casts_and_patterns_are_judged_on_bodies_that_go_as_deep() {
    on_small_stack(|| {
        // The empty text is its own base64.
        let casts = filter(&format!(
            r#"{{"a":{}}}"#,
            nest(r#"{"$asBase64":"#, r#""""#, "}", FILTER_DEPTH - 1)
        ));
        let nested = pattern(&nest(r#"{"b":[1],"a":"#, "[1]", "}", PATH_KEYS));
        for (filter, body) in [
            (casts, r#"{"a":""}"#.into()),
            (nested, nest(r#"{"b":1,"a":[{},"#, "1", "]}", PATH_KEYS)),
        ] {
            let others = (0..9).map(|n| crate::support::filter(&json!({"n": n}).to_string()));
            assert_eq!(
                matched(&router_of([filter].into_iter().chain(others)), &Publication::new(&body)),
                [0]
            );
        }
    });
}

#[test]
fn the_deepest_expressions_that_fit_the_size_are_refused() {
    on_small_stack(|| {
        for text in [
            nest("!", "a", "", 4000),
            nest("[", "a", "]", 2000),
            "[".repeat(4096),
            nest("abs(", "a", ")", 800),
        ] {
            assert!(Filter::compile(Language::Jmespath, &text).is_err());
        }
        for text in
            [nest("1+", "1", "", 2000), nest("a?b:", "c", "", 1000), nest("", "a", ".a", 2000)]
        {
            assert!(Filter::compile(Language::Cel, &text).is_err());
        }
        assert!(Filter::compile(Language::Json, &"[".repeat(FILTER_BYTES)).is_err());
        assert!(
            Filter::compile(
                Language::Json,
                &json!({"a": {"$regex": nest("(", "a", ")", 5000)}}).to_string()
            )
            .is_err()
        );
    });
}

#[test]
fn the_regexes_of_a_binding_share_one_limit() {
    let many = |count| {
        let clauses = (0..count).map(|n| json!({"a": {"$regex": format!(r"\w{{8}}{n}")}}));
        json!({"$or": clauses.collect::<Vec<_>>()}).to_string()
    };
    assert!(Filter::compile(Language::Json, &many(4)).is_ok());
    // These compile to next to nothing, but only after the case of each was folded.
    let folded = json!({"a": {"$regex": format!("(?i)(?:{}){{0}}", r"[\s\S]".repeat(10_000))}});
    assert!(
        Filter::compile(Language::Json, &folded.to_string()).unwrap_err().cause.contains("4 MiB")
    );
    assert!(Filter::compile(Language::Json, &many(40)).unwrap_err().cause.contains("4 MiB"));
}

/// The most copies of each that release 0.1.0 accepts in one filter, so brokers may have them stored.
#[test]
fn the_regexes_that_were_accepted_still_are() {
    let largest = [
        (r"\w{50}#", 1),
        (r"^\w{1,40}#$", 1),
        (r"\w#", 33),
        (r"x#", 2095),
        (r"a[ab]{20}[c-z]#", 75),
        (r"(?i)\pL#", 36),
        (r"[a-z]{2000}#", 21),
        (r"\b(?:ab|cd){300}#", 31),
        (r"(?s).{1000}#", 3),
        (r"^[a-z0-9._-]+@host#\.com$", 1031),
        (r"\d{100}#", 6),
        (r"a{40000}#", 1),
    ];
    for (pattern, copies) in largest {
        let clauses =
            (0..copies).map(|n| json!({"a": {"$regex": pattern.replace('#', &n.to_string())}}));
        let text = json!({"$or": clauses.collect::<Vec<_>>()}).to_string();
        assert!(Filter::compile(Language::Json, &text).is_ok(), "{copies} of {pattern}");
    }
}

#[test]
fn bodies_are_readable_up_to_each_limit() {
    on_small_stack(|| {
        let readable = |body: &[u8], properties| {
            let message =
                Publication { properties: Some(&literal(properties)), ..Publication::new(body) };
            diagnose(&message, 10_000).is_none()
        };
        for over in [false, true] {
            let extra = usize::from(over);
            let padded = format!("{:1$}", "1", 10_000 + extra);
            let nested = |open: u8| [vec![open; VALUE_DEPTH + extra], vec![1]].concat();
            assert_eq!(readable(padded.as_bytes(), json!({})), !over);
            assert_eq!(
                readable(&gzip(padded.as_bytes()), json!({"content_encoding": "gzip"})),
                !over
            );
            assert_eq!(
                readable(nest("[", "1", "]", JSON_DEPTH + extra).as_bytes(), json!({})),
                !over
            );
            assert_eq!(
                readable(&nested(0x91), json!({"content_type": "application/msgpack"})),
                !over
            );
            assert_eq!(readable(&nested(0x81), json!({"content_type": "application/cbor"})), !over);
        }
    });
}

#[test]
fn values_are_compared_whole_up_to_their_limit() {
    on_small_stack(|| {
        for text in ["a == a", "to_string(a)"] {
            let query = Filter::compile(Language::Jmespath, text).unwrap();
            let verdict =
                |levels| query.matches(&Publication::new(&nest(r#"{"a":"#, "1", "}", levels + 1)));
            assert_eq!(
                (verdict(VALUE_DEPTH), verdict(VALUE_DEPTH + 1)),
                (Ok(true), Err(Stop::TooDeep))
            );
        }
    });
}

#[test]
fn products_of_allowed_sizes_end_as_unknown() {
    let long = json!({"a": evens(500_000), "s": noise(5_000_000)}).to_string();
    let either = |clause: &str, count| format!(r#"{{"$or":[{}]}}"#, vec![clause; count].join(","));
    let costly = [
        (Language::Json, either(r#"{"a":{"$mod":[2,1]}}"#, 2000)),
        (Language::Json, either(r#"{"s":{"$regex":"[cd]"}}"#, 500)),
        (Language::Json, r#"{"s":{"$regex":"a[ab]{90}[cd]"}}"#.into()),
        (Language::Json, either(r#"{"s":{"$contains":"c"}}"#, 200)),
        (Language::Jmespath, vec!["[@,@][]"; 27].join(" | ")),
        (Language::Jmespath, vec!["[@,@]"; 60].join(" | ") + " | @ == @"),
        (Language::Jmespath, "s | ".to_owned() + &vec!["join('', [@,@])"; 30].join(" | ")),
    ];
    for (language, text) in costly {
        let verdict = Filter::compile(language, &text).unwrap().matches(&Publication::new(&long));
        assert_eq!(verdict, Err(Stop::WorkLimit), "{}", &text[..30]);
    }
    let headers = literal(json!({"k": "x".repeat(120_000)}));
    let sums = vec![format!("({})", vec!["k"; 15].join("+")); 15].join("+");
    let verdict = Filter::compile(Language::Cel, &format!("size({sums}) > 0")).unwrap();
    assert_eq!(
        verdict.matches(&Publication { headers: Some(&headers), ..Publication::default() }),
        Err(Stop::WorkLimit)
    );
}

#[test]
fn a_regex_with_a_dear_worst_case_still_judges_an_ordinary_long_text() {
    let body = format!(r#"{{"s":"ERROR timeout {}"}}"#, "and so on ".repeat(1_000_000));
    for (regex, expected) in [("^ERROR.{0,500}timeout", true), (r"\\bFATAL\\b.{0,200}disk", false)]
    {
        assert_eq!(
            filter(&format!(r#"{{"s":{{"$regex":"{regex}"}}}}"#)).matches(&Publication::new(&body)),
            Ok(expected)
        );
    }
}

#[test]
fn a_long_list_against_a_long_array_is_no_product() {
    let list = filter(&json!({"a": {"$in": (1..15_000).collect::<Vec<_>>()}}).to_string());
    assert_eq!(
        list.matches(&Publication::new(&format!(r#"{{"a":{}}}"#, zeros(2_000_000)))),
        Ok(false)
    );
}

#[test]
fn a_binding_past_its_limit_is_a_fault_and_costs_no_other_its_message() {
    let heavy = vec![json!({"a": {"$mod": [2, 1]}}); 2000];
    let router = router_of(
        [
            json!({"x-json-filters": {"$nor": heavy}}),
            json!({"x-json-filters": {"$or": [{"$or": heavy}, {"b": 1}]}}),
            json!({"x-json-filters": {"b": 1}}),
            json!({"x-json-faults": true}),
        ]
        .map(|arguments| subscription(&arguments, false).unwrap()),
    );
    let body = json!({"a": evens(100_000), "b": 1}).to_string();
    assert_eq!(matched(&router, &Publication::new(&body)), [1, 2, 3]);
    let snapshot = router.snapshot();
    let routing = snapshot.route(&Publication::new(&body), Budget::default()).unwrap();
    assert!(
        matches!(routing.troubled[..], [(binding, Trouble::Limit(Stop::WorkLimit))] if binding.id == 0)
    );
}

#[test]
fn an_index_search_past_its_limit_falls_back_on_evaluating() {
    let router = router_of((0..400).map(|n| filter(&json!({format!("a.k{n}"): 1}).to_string())));
    let body = format!(r#"{{"a":[{}{{"k399":1}}]}}"#, "{},".repeat(100_000));
    assert_eq!(matched(&router, &Publication::new(&body)), [399]);
    assert_eq!(
        router.snapshot().route(&Publication::new(&body), Budget::default()).unwrap().evaluated,
        400
    );
}
