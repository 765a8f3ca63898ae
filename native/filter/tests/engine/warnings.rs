//! Each warning's fixed text has to do what was meant.

use crate::generate::arguments;
use crate::support::*;
use json_filter::{Publication, Question, Warning};
use proptest::prelude::*;
use serde_json::{Value as Json, json};

/// The arguments with the fix of `warning`.
pub fn fixed(arguments: &Json, warning: &Warning) -> Json {
    let mut all = arguments.as_object().unwrap().clone();
    all.remove(warning.argument);
    all.extend(warning.fixed.iter().map(|(name, text)| (name.to_string(), text.as_str().into())));
    all.into()
}

fn warnings(arguments: &Json) -> Vec<Warning> {
    subscription(arguments, false).unwrap().filter.warnings()
}

#[test]
fn the_fixed_text_takes_what_was_meant_and_no_more() {
    for line in case_file("warnings.ndjson").lines() {
        let case: Json = serde_json::from_str(line).unwrap();
        let (arguments, headers) = (&case["args"], literal(case["headers"].clone()));
        let explain = |arguments: &Json, body: &Json| {
            let (router, body) =
                (router_of([subscription(arguments, false).unwrap()]), body.to_string());
            let message = Publication { headers: Some(&headers), ..Publication::new(&body) };
            (
                !matched(&router, &message).is_empty(),
                router.explain(&message, &Question::default()).bindings.remove(0).warnings,
            )
        };
        let (wanted, unwanted) = (&case["wanted"], &case["unwanted"]);
        let ((took_wanted, first), (took_unwanted, second)) =
            (explain(arguments, wanted), explain(arguments, unwanted));
        assert!(
            !took_wanted || took_unwanted || unwanted.is_null(),
            "nothing is wrong with {line}"
        );
        assert_eq!(warnings(arguments).is_empty(), case["needs_body"] == true, "{line}");
        let all = [first, second].concat();
        assert!(
            all.first().is_some_and(|first| first.message.contains(case["says"].as_str().unwrap())),
            "{line}: {all:?}"
        );
        for warning in &all {
            assert!(!warning.fixed.is_empty(), "{line}");
            let fixed = fixed(arguments, warning);
            assert_eq!(explain(&fixed, wanted), (true, vec![]), "{line}: {fixed}");
            assert!(
                unwanted.is_null() || explain(&fixed, unwanted) == (false, vec![]),
                "{line}: {fixed}"
            );
        }
    }
}

#[test]
fn there_is_no_fix_where_there_is_no_telling_what_was_meant() {
    for text in [
        r#"{"$or":[]}"#,
        r#"{"a":{"$in":[]},"b":[1]}"#,
        r#"{"l[-1].a":1}"#,
        r#"{"l[?(@.a)].b":1}"#,
        r#"{"[*]":1}"#,
    ] {
        let all = filter(text).warnings();
        assert!(!all.is_empty() && all.iter().all(|one| one.fixed.is_empty()), "{all:?}");
    }
}

#[test]
fn what_is_plainly_meant_gets_no_warning() {
    let filters = [
        r#"{"a":{"$all":[1,2]}}"#,
        r#"{"$or":[{"a":1},{"a":2}]}"#,
        r#"{"$or":{"a":1,"a":2}}"#,
        r#"{"$and":[{"tags":"a"},{"tags":"b"}]}"#,
        r#"{"url":{"$regex":"/users/s"}}"#,
        r#"[{"a":{"$gt":1}},{"a":{"$lt":5}},{"$comment":"x"},{"$comment":"y"}]"#,
        r#"{"a":{"$eq":[1,2]},"b":{"$eq":{}},"c":[]}"#,
        r#"{"path":"/api/","url":{"$regex":"/api/v1/"},"a*b":1,"c[x]":1}"#,
        "[]",
    ];
    let queries = [
        "draft == `false` && action == 'opened'",
        r#""start-time" < "end-time""#,
        r#""detail-type" == 'x' && 'x' == "detail-type" && a == "b-c".d && a == @."b-c""#,
        r#"a == 'b == "c"' && contains("a-b", 'x') && [a, "b-c"] && a.null == `1`"#,
    ];
    let all = (filters.iter().map(|text| json!({"x-json-filters": text})))
        .chain(queries.iter().map(|text| json!({"x-json-jmespath": text})))
        .chain([json!({"x-json-cel": r#"headers.body == r"\" && somebody == "body" && a == """a"body"b""""#})]);
    for arguments in all {
        assert_eq!(warnings(&arguments), [], "{arguments}");
    }
}

#[test]
fn many_mistakes_give_few_warnings_and_one_fix() {
    let all = filter(
        &json!((0..3000).map(|n| json!({format!("k{n}"): [1]})).collect::<Vec<_>>()).to_string(),
    )
    .warnings();
    assert_eq!((all.len(), all[0].fixed["x-json-filters"].matches("$in").count()), (5, 3000));
}

#[test]
fn a_body_that_shows_the_filter_right_or_the_fix_wrong_takes_them_away() {
    let seen = |text, body| {
        router_of([filter(text)])
            .explain(&Publication::new(body), &Question::default())
            .bindings
            .remove(0)
            .warnings
    };
    assert_eq!(seen(r#"{"ids[]":1}"#, r#"{"ids[]":1}"#), []);
    assert_eq!(
        seen(r#"{"l.a":{"$all":[1,2]},"l.b":1}"#, r#"{"l":[{"a":1,"b":1},{"a":2,"b":1}]}"#),
        []
    );
    assert!(seen(r#"{"users.*.role":1}"#, r#"{"users":{"u":{"role":1}}}"#)[0].fixed.is_empty());
}

#[test]
fn any_fixed_filter_can_be_bound() {
    check(3000, arguments(), |arguments| {
        for warning in warnings(&arguments).iter().filter(|warning| !warning.fixed.is_empty()) {
            prop_assert!(subscription(&fixed(&arguments, warning), false).is_ok());
        }
        Ok(())
    });
}
