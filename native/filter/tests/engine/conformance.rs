//! Outside suites, found through `SUITES`. `make conformance` runs these.

use crate::cases::Table;
use crate::skim::{Pair, embedded, of_embedded};
use crate::support::pattern;
use json_filter::{Filter, Language, Publication, diagnose, limits, search};
use serde_json::Value as Json;
use std::path::PathBuf;

fn files(suite: &str) -> Vec<(String, Vec<u8>)> {
    let folder = PathBuf::from(std::env::var("SUITES").unwrap()).join(suite);
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths
        .map(|path| {
            (path.file_stem().unwrap().to_string_lossy().into(), std::fs::read(&path).unwrap())
        })
        .collect()
}

#[test]
#[ignore = "needs SUITES"]
fn json_test_suite() {
    let tolerated = [
        "n_number_NaN",
        "n_number_-NaN",
        "n_number_Inf",
        "n_number_infinity",
        "n_number_minus_infinity",
        "n_multidigit_number_then_00",
        "n_string_unescaped_ctrl_char",
        "n_string_unescaped_newline",
        "n_string_unescaped_tab",
    ];
    let without_a_mark = ["i_string_utf16BE_no_BOM", "i_string_utf16LE_no_BOM"];
    let files = files("json-parsing");
    let is_wrong = |(name, bytes): &&(String, Vec<u8>)| {
        let readable = match &name[..2] {
            "n_" => tolerated.contains(&&**name),
            _ => !without_a_mark.contains(&&**name),
        };
        diagnose(&Publication::new(bytes), limits::DEFAULT_BODY_BYTES).is_none() != readable
    };
    let wrong: Vec<_> = files.iter().filter(is_wrong).map(|(name, _)| name).collect();
    assert!(files.len() > 300 && wrong.is_empty(), "{wrong:#?}");
    println!("JSONTestSuite: {} files", files.len());

    // Inside a member, a byte order mark is none, a NUL no padding, and nothing else changes.
    let pair = of_embedded();
    for (name, bytes) in &files {
        let has_mark = name.contains("BOM") || name.contains("UTF-16LE") || bytes.ends_with(b"\0");
        let readable =
            !has_mark && diagnose(&Publication::new(bytes), limits::DEFAULT_BODY_BYTES).is_none();
        for body in (440..512).flat_map(|offset| embedded(bytes, offset)) {
            assert_eq!(pair.route(&body, limits::BINDING_WORK).0.unreadable, !readable, "{name}");
        }
    }
}

fn same(a: &Json, b: &Json) -> bool {
    match (a, b) {
        (Json::Number(a), Json::Number(b)) => a.as_f64() == b.as_f64(),
        (Json::Array(a), Json::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Json::Object(a), Json::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

#[derive(serde::Deserialize)]
struct Group {
    given: Box<serde_json::value::RawValue>,
    cases: Vec<Json>,
}

#[test]
#[ignore = "needs SUITES"]
fn jmespath_compliance() {
    let (mut total, mut wrong) = (0, Vec::new());
    for (_, bytes) in files("jmespath") {
        for Group { given, cases } in serde_json::from_slice::<Vec<Group>>(&bytes).unwrap() {
            for case in cases {
                total += 1;
                let outcome =
                    search(case["expression"].as_str().unwrap(), &Publication::new(given.get()));
                let right = match (&outcome, case.get("result")) {
                    (Ok(text), Some(expected)) => {
                        same(&serde_json::from_str(text).unwrap(), expected)
                    }
                    (outcome, expected) => outcome.is_err() && expected.is_none(),
                };
                if let Ok(result) = &outcome {
                    let (query, body) =
                        (case["expression"].as_str().unwrap(), format!("{:500}", given.get()));
                    let queries =
                        [query.into(), format!("({query}) == `{}`", result.replace('`', r"\`"))];
                    for filter in
                        queries.iter().flat_map(|query| Filter::compile(Language::Jmespath, query))
                    {
                        Pair::new(vec![filter.into()]).route(body.as_bytes(), limits::BINDING_WORK);
                    }
                }
                wrong.extend((!right).then(|| format!("{case}: {outcome:?}")));
            }
        }
    }
    assert!(total == 892 && wrong.is_empty(), "{total} cases: {wrong:#?}");
    println!("JMESPath: {total} cases");
}

#[test]
#[ignore = "needs SUITES"]
fn eventbridge_patterns_that_people_wrote() {
    let table: Table = serde_json::from_slice(&files("eventbridge")[0].1).unwrap();
    assert!(table.check(pattern) > 20_000);
    // As a JSON filter, each is refused or has a warning whose fixed text gives the same answers.
    table.check(|text| match Filter::compile(Language::Json, text) {
        Ok(filter) => {
            let warnings = filter.warnings();
            assert!(warnings[0].message.contains("x-json-eventbridge"), "{warnings:?}");
            let (argument, text) = warnings[0].fixed.first_key_value().unwrap();
            Filter::compile(
                Language::ALL.into_iter().find(|one| one.argument() == *argument).unwrap(),
                text,
            )
            .unwrap()
        }
        Err(refusal) => {
            assert!(refusal.hint.contains("x-json-eventbridge"), "{text}: {refusal}");
            pattern(text)
        }
    });
    println!("EventBridge: {} patterns", table.filters.len());
}
