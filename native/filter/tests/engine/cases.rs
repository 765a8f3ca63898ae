//! The tables that the broker tests run too.

use crate::support::*;
use base64::prelude::*;
use json_filter::{Filter, Literal, Number, Outcome, Publication, Question, Router};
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

/// Filters, bodies, and for each filter the bodies that another implementation matched.
#[derive(serde::Deserialize)]
pub struct Table {
    pub filters: Vec<Box<RawValue>>,
    bodies: Vec<Box<RawValue>>,
    matches: Vec<Vec<usize>>,
}

impl Table {
    /// Checks the evaluator and the index, with and without the skim, and returns the number of pairs.
    pub fn check(&self, compile: impl Fn(&str) -> Filter) -> usize {
        let filters: Vec<_> = self.filters.iter().map(|text| compile(text.get())).collect();
        let router = router_of(filters.clone());
        for (position, body) in self.bodies.iter().enumerate() {
            let message = Publication::new(body.get());
            let routed = matched(&router, &message);
            assert_eq!(
                matched(&router, &Publication::new(&format!("{:400}", body.get()))),
                routed,
                "{body}"
            );
            for (id, filter) in filters.iter().enumerate() {
                let (expected, text) = (self.matches[id].contains(&position), &self.filters[id]);
                assert_eq!(filter.matches(&message), Ok(expected), "{text} on {body}");
                assert_eq!(routed.contains(&(id as u64)), expected, "indexed: {text} on {body}");
            }
        }
        filters.len() * self.bodies.len()
    }
}

#[test]
fn the_evaluator_and_the_index_give_mongodbs_answers() {
    let table: Table = serde_json::from_str(&case_file("mongodb.json")).unwrap();
    assert_eq!(table.check(filter), 150_000);
}

#[test]
fn the_evaluator_and_the_index_give_event_rulers_answers() {
    let table: Table = serde_json::from_str(&case_file("eventbridge.json")).unwrap();
    assert_eq!(table.check(pattern), 79_600);
}
