//! The engine beside parsing alone and beside quamina.

use crate::timing::{heading, race};
use crate::workload::{self, Bodies, Pair, first_field, members, mixed, order, sample};
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use simd_json::{Buffers, INPUT_PADDING, Tape};

/// The members of the webhooks in that file.
fn github(webhooks: &str) -> Vec<String> {
    let events: Vec<Value> =
        serde_json::from_slice(&std::fs::read(webhooks).expect("a readable file")).expect("JSON");
    let payloads = events.iter().flat_map(|event| event["examples"].as_array()).flatten();
    payloads.map(members).filter(|text| (7_000..25_000).contains(&text.len())).collect()
}

pub fn table(webhooks: &str) {
    let github = github(webhooks);

    heading(&[
        "Filters",
        "Body",
        "Ours",
        "Parsing alone",
        "Times quamina",
        "Times quamina with validation",
    ]);
    let mixes = [1, 10_000, 100_000]
        .map(|count| (format!("{count} mixed"), count, mixed as fn(usize) -> Pair));
    for (name, count, shape) in
        mixes.into_iter().chain([("10000 on the first field".into(), 10_000, first_field as _)])
    {
        let (router, quamina) = (workload::ours(count, shape), workload::quamina(count, shape));
        for (kind, bodies) in workloads(count, &github) {
            let ask_quamina = |validate: bool| {
                for (body, expected) in &bodies {
                    assert!(
                        !validate
                            || str::from_utf8(body.as_bytes())
                                .is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok())
                    );
                    assert_eq!(
                        quamina.matches_for_event(body.as_bytes()).expect("an answer"),
                        expected.as_slice()
                    );
                }
            };
            let [ours, parsing, bare, validating] = race(
                bodies.len(),
                [
                    &mut || workload::route_all(&router, &bodies),
                    &mut parser(&bodies),
                    &mut || ask_quamina(false),
                    &mut || ask_quamina(true),
                ],
            );
            let (time, parsing) = (ours.time(), parsing.time());
            println!(
                "| {name} | {kind} | {time} | {parsing} | {} | {} |",
                bare.over(&ours),
                validating.over(&ours)
            );
        }
    }
}

/// Bodies of each shape, of which half match one of so many filters.
fn workloads(filters: usize, github: &[String]) -> [(&'static str, Bodies); 8] {
    let orders =
        |count| members(&json!({"orders": (0..count).map(|_| order()).collect::<Vec<_>>()}));
    let indented = |_| {
        let text = format!("{:#}", order());
        format!("{},", text[1..text.len() - 1].trim_end())
    };
    let floats = |_| {
        members(
            &json!({"samples": (0..520).map(|_| fastrand::f64() * 360.0 - 180.0).collect::<Vec<_>>()}),
        )
    };
    let readings = |_| {
        members(
            &(0..80)
                .map(|n| (format!("sensor_{n}"), json!(f64::from(fastrand::u16(..)) / 10.0)))
                .collect(),
        )
    };
    [
        ("flat", sample(16_384, filters, |_| String::new())),
        ("order", sample(2048, filters, |_| members(&order()))),
        ("indented", sample(2048, filters, indented)),
        ("readings", sample(2048, filters, readings)),
        ("10 KB", sample(256, filters, |_| orders(11))),
        ("floats", sample(256, filters, floats)),
        ("GitHub", sample(github.len(), filters, |position| github[position].clone())),
        ("1 MB", sample(4, filters, |_| orders(1100))),
    ]
}

/// simd-json's tape with every buffer reused.
pub(crate) fn parser(bodies: &[(String, Option<u64>)]) -> impl FnMut() {
    let (mut input, mut buffers, mut spare) = (Vec::new(), Buffers::default(), Some(Tape::null()));
    move || {
        for (body, _) in bodies {
            input.clear();
            input.extend_from_slice(body.as_bytes());
            input.resize(body.len() + INPUT_PADDING, b' ');
            let mut tape = spare.take().expect("put back below").reset();
            simd_json::fill_tape_padded(&mut input, body.len(), &mut buffers, &mut tape)
                .expect("JSON");
            spare = Some(tape.reset());
        }
    }
}
