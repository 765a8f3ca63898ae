//! The engine beside parsing alone and beside quamina.

use crate::timing::{heading, race};
use crate::workload::{self, Pair, first_field, members, mixed, order, sample};
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use simd_json::{Buffers, INPUT_PADDING, Tape};

pub fn table(webhooks: &str) {
    let events: Vec<Value> =
        serde_json::from_slice(&std::fs::read(webhooks).expect("a readable file")).expect("JSON");
    let payloads = events.iter().flat_map(|event| event["examples"].as_array()).flatten();
    let github: Vec<_> =
        payloads.map(members).filter(|text| (7_000..25_000).contains(&text.len())).collect();

    heading(&[
        "Filters",
        "Body",
        "Ours",
        "Parsing alone",
        "Times quamina",
        "Times quamina with validation",
        "Over 1.3 x parsing",
    ]);
    let mixes = [1, 100, 10_000, 100_000]
        .map(|count| (format!("{count} mixed"), count, mixed as fn(usize) -> Pair));
    for (name, count, shape) in
        mixes.into_iter().chain([("10000 on the first field".into(), 10_000, first_field as _)])
    {
        let (router, quamina) = (workload::ours(count, shape), workload::quamina(count, shape));
        let workloads = [
            ("flat", sample(16_384, count, |_| String::new())),
            ("order", sample(2048, count, |_| members(&order()))),
            ("GitHub", sample(github.len(), count, |position| github[position].clone())),
            (
                "1 MB",
                sample(4, count, |_| {
                    members(&json!({"orders": (0..1100).map(|_| order()).collect::<Vec<_>>()}))
                }),
            ),
        ];
        for (kind, bodies) in workloads {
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
            let excess = ours.median() - 1.3 * parsing.median();
            let excess = if excess > 0.0 { format!("{excess:.0} ns") } else { "none".into() };
            println!(
                "| {name} | {kind} | {} | {} | {} | {} | {excess} |",
                ours.time(),
                parsing.time(),
                bare.over(&ours),
                validating.over(&ours)
            );
        }
    }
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
