//! The tables that the broker tests run too.

use crate::support::*;
use base64::prelude::*;
use json_filter::{Literal, Number, Outcome, Publication, Question, Router};
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};

fn snake_case(name: &str) -> String {
    name.chars()
        .map(|c| if c.is_uppercase() { format!("_{}", c.to_lowercase()) } else { c.into() })
        .collect()
}

/// With amqplib's way to write a decimal, whose digits it takes as unsigned.
fn headers(table: &Json) -> Literal {
    let convert = |(name, header): (&String, &Json)| {
        let decimal = header["value"]["digits"].as_i64().zip(header["value"]["places"].as_i64());
        let number =
            |(digits, places): (i64, i64)| Number::decimal((digits as i32).into(), -places as i32);
        (name.as_str().into(), decimal.map(number).map_or_else(|| header.into(), Literal::Number))
    };
    Literal::Object(table.as_object().into_iter().flatten().map(convert).collect())
}

fn outcome(case: &Json) -> &'static str {
    let audiences = case["exchange_args"]["x-json-audiences"] == true;
    let subscription = match subscription(&case["args"], audiences) {
        Ok(subscription) => subscription,
        Err(refusal) => {
            let text = refusal.brief(233);
            assert!(text.is_ascii() && text.len() <= 233, "{text}");
            assert!(text.ends_with(&refusal.hint), "the hint was cut: {text}");
            assert!(text.contains(case["says"].as_str().unwrap_or("")), "{}: {text}", case["why"]);
            return "refused";
        }
    };
    let body = match case["body_base64"].as_str() {
        Some(encoded) => BASE64_STANDARD.decode(encoded).unwrap(),
        None => case["body"].as_str().unwrap_or("").into(),
    };
    let properties = case["properties"].as_object().into_iter().flatten();
    let properties =
        literal(Json::Object(properties.map(|(k, v)| (snake_case(k), v.clone())).collect()));
    let message = Publication {
        body: &body,
        headers: Some(&headers(&case["headers"])),
        properties: Some(&properties),
        routing_key: case["key"].as_str().unwrap_or(""),
    };

    // Alone the filter sits in a list. Among others it is found by its keys.
    let router = Router::new(audiences);
    router.update(|batch| batch.bind(0, "q", (), Ok(subscription)));
    let alone = matched(&router, &message);
    router.update(|batch| {
        (1..9).for_each(|id| {
            batch.bind(id, "other", (), Ok(filter(&json!({"other": id}).to_string()).into()))
        })
    });
    assert_eq!(matched(&router, &message), alone, "{}", case["why"]);
    let explained =
        router.explain(&message, &Question { destination: Some("q"), ..Question::default() });
    let (verdict, text) = (explained.bindings[0].verdict, explained.to_string());
    assert!(text.contains(case["says"].as_str().unwrap_or("")), "{}: {text}", case["why"]);

    // Long enough to be skimmed, and then beside a filter that prevents it.
    let is_text = matches!(body[..], [b'{' | b'[', 1..=255, ..])
        && case["properties"]["contentEncoding"] != "deflate";
    let long = [&[b' '; 400][..if is_text { 400 } else { 0 }], &body].concat();
    let long = Publication { body: &long, ..message };
    assert_eq!(matched(&router, &long), alone, "skimmed: {}", case["why"]);
    let whole = filter(r#"{"$routingKey":"never","$elemMatch":{"$size":9}}"#);
    router.update(|batch| batch.bind(9, "other", (), Ok(whole.into())));
    assert_eq!(matched(&router, &long), alone, "whole: {}", case["why"]);
    assert_eq!(verdict == Outcome::Match, alone == [0], "{}", case["why"]);
    match verdict {
        Outcome::Match => "match",
        Outcome::Miss => "miss",
        Outcome::Unknown => "unknown",
    }
}

#[test]
fn examples() {
    let cases: Vec<Json> = case_file("examples.ndjson")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let wrong: Vec<_> = cases
        .iter()
        .filter(|case| case["expect"] != outcome(case))
        .map(|case| &case["why"])
        .collect();
    assert!(cases.len() > 50 && wrong.is_empty(), "{wrong:#?}");
}

#[derive(serde::Deserialize)]
struct Mongodb {
    filters: Vec<Box<RawValue>>,
    bodies: Vec<Box<RawValue>>,
    matches: Vec<Vec<usize>>,
}

#[test]
fn the_evaluator_and_the_index_give_mongodbs_answers() {
    let table: Mongodb = serde_json::from_str(&case_file("mongodb.json")).unwrap();
    let filters: Vec<_> = table.filters.iter().map(|text| filter(text.get())).collect();
    let router = router_of(filters.clone());
    assert_eq!(filters.len() * table.bodies.len(), 150_000);
    for (position, body) in table.bodies.iter().enumerate() {
        let message = Publication::new(body.get());
        let routed = matched(&router, &message);
        for (id, filter) in filters.iter().enumerate() {
            let expected = table.matches[id].contains(&position);
            assert_eq!(filter.matches(&message), Ok(expected), "{} on {body}", table.filters[id]);
            assert_eq!(
                routed.contains(&(id as u64)),
                expected,
                "indexed: {} on {body}",
                table.filters[id]
            );
        }
    }
}
