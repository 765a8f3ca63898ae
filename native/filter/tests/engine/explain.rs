use crate::generate::{arguments, sample};
use crate::support::*;
use json_filter::{Outcome, Publication, Question, Router, Subscription};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

#[test]
fn its_verdict_is_always_that_of_routing() {
    let audience = select(vec![
        "[]",
        "{",
        r#"{"labels.n":{"$mod":[2,0]}}"#,
        r#"{"destination":{"$ne":"q3"}}"#,
    ]);
    check(
        400,
        (vec((arguments(), 0..12), 1..30), sample(), audience),
        |(bindings, sample, audience)| {
            let (router, mut alone) = (Router::new(true), Vec::new());
            router.update(|batch| {
                for (id, (mut arguments, twist)) in (0..).zip(bindings) {
                    arguments["x-json-labels"] = json!({"n": id});
                    match (twist, id) {
                        (0, _) => arguments["x-json-faults"] = true.into(),
                        (1, _) => arguments = json!({"x-json-faults": true}),
                        (3..7, _) => arguments["x-json-priority"] = (twist / 2).into(),
                        (2, 0..3) => arguments = json!({"x-json-filters": "{"}),
                        _ => {}
                    }
                    alone.push(subscription(&arguments, true));
                    batch.bind(id, &format!("q{id}"), (), subscription(&arguments, true));
                }
            });
            let sample = sample.with_audience(audience);
            let rows = router.explain(&sample.message(), &Question::default()).bindings;
            prop_assert!(
                rows.is_sorted_by_key(|row| row.verdict)
                    && rows.iter().all(|row| !row.reason.detail.is_empty())
            );
            let mut explained: Vec<_> =
                rows.iter().filter(|row| row.verdict == Outcome::Match).map(|row| row.id).collect();
            explained.sort_unstable();
            prop_assert_eq!(explained, matched(&router, &sample.message()));
            for row in &rows {
                let is_unknown = match &alone[row.id as usize] {
                    Ok(Subscription { faults: true, .. }) => continue,
                    Ok(Subscription { filter, .. }) => filter.matches(&sample.message()).is_err(),
                    Err(_) => true,
                };
                prop_assert_eq!(row.verdict == Outcome::Unknown, is_unknown, "{:?}", row);
            }
            Ok(())
        },
    );
}

#[test]
fn it_names_the_condition_the_value_and_the_likely_fix() {
    let cases = [
        (
            r#"{"a":1,"total":{"$gt":100}}"#,
            r#"{"a":1,"total":"120.50"}"#,
            r#"total: {"$gt": 100} | found the string "120.50", not a number | try $asNumber"#,
        ),
        (
            r#"{"order.totl":1}"#,
            r#"{"order":{"total":1}}"#,
            "order.totl: 1 | found nothing there | did you mean order.total?",
        ),
        (r#"{"userid":1}"#, r#"{"UserId":1}"#, "the letter case differs; did you mean UserId?"),
        (
            r#"{"kind":"a"}"#,
            r#"{"data":{"message":{"kind":"a"}}}"#,
            "it lies inside data.message; try data.message.kind",
        ),
        (
            r#"{"kind":"a"}"#,
            r#"{"Message":"{\"kind\":\"a\"}"}"#,
            "the JSON text of Message; try $asJson",
        ),
        (r#"{"input.job":1}"#, r#"{"input":"{\"job\":1}"}"#, "input is a string that holds JSON"),
        (r#"{"kind":["a","b"]}"#, r#"{"kind":"a"}"#, "use $in"),
        (r#"[{"kind":"a"},{"kind":"b"}]"#, r#"{"kind":"a"}"#, "use $or"),
        (r#"{"user":{"id":1}}"#, r#"{"user":{"id":1,"name":"x"}}"#, "use the path user.id"),
        (r#"{"kind":"a"}"#, r#""{\"kind\":\"a\"}""#, "encoded twice"),
        (r#"{"kind":"a"}"#, r#"[{"kind":"a"}]"#, "a batch"),
        (r#"{"kind":"a"}"#, r#"{"kind":"A"}"#, "$equalsIgnoreCase"),
        (r#"{"kind":"a"}"#, r#"{"kind":"a "}"#, "white space"),
        (r#"{"city":"Köln"}"#, r#"{"city":"Ko\u0308ln"}"#, "NFC"),
        (r#"{"kind":"a"}"#, r#"{"kind":a}"#, "not JSON: a word without quotes at byte 8"),
        (r#"{"$nor":[{"a":2},{"b":1}]}"#, r#"{"b":1}"#, "not b: 1 | found the number 1"),
        (r#"{"$or":[{"a":1,"b":1},{"a":2,"c":1}]}"#, r#"{"a":2}"#, "c: 1 | found nothing"),
    ];
    for (text, body, expected) in cases {
        let line = line(json!({"x-json-filters": text}), &Publication::new(body));
        assert!(line.contains(expected), "{line}");
    }
}

#[test]
fn among_many_it_shows_matches_then_the_nearest_and_says_what_it_cut() {
    let router =
        router_of((0..10_000).map(|n| filter(&json!({"tenant": n / 2, "size": n}).to_string())));
    let message = Publication::new(r#"{"tenant":4000,"size":8001}"#);
    let all = router.explain(&message, &Question::default());
    assert_eq!(
        (all.matched, all.omitted, all.bindings[0].id, all.bindings[1].id),
        (1, 9950, 8001, 8000)
    );
    let one =
        router.explain(&message, &Question { destination: Some("q17"), ..Question::default() });
    assert_eq!((one.bindings.len(), one.bindings[0].id, one.omitted), (1, 17, 0));
}

fn line(arguments: serde_json::Value, message: &Publication) -> String {
    let router = router_of([subscription(&arguments, false).unwrap()]);
    let reason = router.explain(message, &Question::default()).bindings.remove(0).reason;
    format!("{} | {} | {}", reason.condition, reason.detail, reason.hint.unwrap_or_default())
}

#[test]
fn it_names_the_part_of_an_expression_or_a_pattern_that_decided() {
    let (fields, body) =
        (literal(json!({"a": 1, "s": "x && y"})), r#"{"a":1,"s":"x && y","l":[{"k":1},{"n":2}]}"#);
    let message = Publication { headers: Some(&fields), ..Publication::new(body) };
    let cases = [
        (
            "jmespath",
            "a == `1` && s == 'z' && l",
            r#"s == 'z' | gave false; found the string "x && y""#,
        ),
        ("jmespath", "(s == 'x && y' && (a > `0` && gone)) && l", "gone | gave null"),
        (
            "jmespath",
            "(a == `2` && s == 'z') || (a == `1` && l[?k == `2` || n == `3`])",
            "l[?k == `2` || n == `3`] | gave an array of 0",
        ),
        ("jmespath", "gone || a == `1`", "a == `1` | gave true; found the number 1"),
        ("jmespath", "l && (!(gone || a < `5`))", "not a < `5` | gave true"),
        ("jmespath", "a == `1` && abs(s) > `1`", "abs(s) > `1` | "),
        ("jmespath", "l[0] | k && n", "l[0] | k && n | gave null"),
        (
            "cel",
            "a == 1 // it's one\n && s.startsWith('y')",
            r#"s.startsWith('y') | gave false; found the string "x && y""#,
        ),
        (
            "cel",
            "a == 1 && (gone == 1 || false)",
            r#"gone == 1 | there is no header or key "gone""#,
        ),
        ("cel", "a == 1 && a > 5 ? true : a != 1", "a == 1 && a > 5 ? true : a != 1 | gave false"),
        (
            "eventbridge",
            r#"{"a": [1], "l": {"k": [2, {"prefix": "x"}]}}"#,
            r#"l.k: [2, {"prefix": "x"}] | found the number 1"#,
        ),
        (
            "eventbridge",
            r#"{"l": {"k": [1], "n": [2]}}"#,
            r#"{"l": {"k": [1], "n": [2]}} | each list is met, but not all"#,
        ),
        (
            "eventbridge",
            r#"{"s": ["X && Y"]}"#,
            r#"s: ["X && Y"] | found the string "x && y" | the letter case differs; try equals-ignore-case"#,
        ),
        (
            "filters",
            r#"{"a": {"$hash": {"buckets": 1000, "in": [0]}}}"#,
            r#"a: {"$hash": {"buckets": 1000, "in": [0]}} | found the number 1, which is in bucket "#,
        ),
    ];
    for (language, text, expected) in cases {
        let line = line(json!({format!("x-json-{language}"): text}), &message);
        assert!(line.starts_with(expected), "{line}");
    }
}

#[test]
fn it_shows_the_guard_only_where_that_decided() {
    let arguments = json!({"x-json-guard": r#"{"tenant":1}"#, "x-json-jmespath": "paid"});
    let shown = |body| line(arguments.clone(), &Publication::new(body));
    assert_eq!(shown(r#"{"tenant":1,"paid":true}"#), "paid | gave true | ");
    assert_eq!(shown(r#"{"tenant":2,"paid":true}"#), "tenant: 1 | found the number 2 | ");
}

#[test]
fn of_misses_that_are_as_near_one_on_a_type_comes_first() {
    let router = router_of([r#"{"vip":true}"#, r#"{"total":{"$gt":100}}"#].map(filter));
    let first = |body| router.explain(&Publication::new(body), &Question::default()).bindings[0].id;
    assert_eq!([first(r#"{"total":"200"}"#), first(r#"{"total":50}"#)], [1, 0]);
}

#[test]
fn it_lists_all_matches() {
    let router = router_of((0..200).map(|n| filter(&json!({"n": {"$gte": n}}).to_string())));
    let all = router.explain(&Publication::new(r#"{"n":119}"#), &Question::default());
    assert_eq!((all.matched, all.bindings.len(), all.omitted), (120, 120, 80));
}

#[test]
fn the_messages_own_tenant_comes_first_however_much_else_fails() {
    let shapes: [fn(usize, &str, usize) -> serde_json::Value; 3] = [
        |tenant, kind, least| json!({"x-json-filters": {"tenant": format!("t{tenant}"), "kind": kind, "total": {"$gt": least}}}),
        |tenant, kind, least| json!({"x-json-jmespath": format!("kind == '{kind}' && total > `{least}` && tenant == 't{tenant}'")}),
        |tenant, kind, least| json!({"x-json-eventbridge": {"tenant": [format!("t{tenant}")], "kind": [kind], "total": [{"numeric": [">", least]}]}}),
    ];
    for shape in shapes {
        let router = router_of(
            (0..2000).map(|n| subscription(&shape(n, &format!("k{}", n % 20), n), false).unwrap()),
        );
        let message = Publication::new(r#"{"tenant":"t1501","kind":"k0","total":1000}"#);
        let rows = router.explain(&message, &Question::default()).bindings;
        assert_eq!((rows[0].id, rows[1].id), (1501, 0));
    }
}
