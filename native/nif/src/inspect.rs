//! The NIFs that answer operators' questions.

use crate::amqp::AmqpMessage;
use crate::{RouterResource, atoms};
use json_filter::{Language, Question, Status};
use rustler::{Atom, Term};
use std::sync::atomic::Ordering::Relaxed;

#[rustler::nif]
fn languages() -> Vec<&'static str> {
    Language::ALL.map(Language::argument).into()
}

#[rustler::nif]
fn census(resource: &RouterResource) -> (usize, usize, usize, usize) {
    let census = resource.router.snapshot().census();
    (census.indexed, census.scanned, census.invalid, census.bytes)
}

#[rustler::nif(schedule = "DirtyCpu")]
fn list(resource: &RouterResource) -> Vec<(u64, Atom, u64, u64, Option<String>)> {
    let (listed, _) = resource.router.list();
    let rows = listed.iter().map(|one| {
        let status = match one.status() {
            Status::Indexed => atoms::indexed(),
            Status::Scanned => atoms::scanned(),
            Status::Invalid => atoms::invalid(),
        };
        let payload = &one.binding.payload;
        let refusal = one.refusal().map(|refusal| refusal.brief(crate::bind::REFUSAL_BYTES));
        (
            one.binding.id,
            status,
            payload.matches.load(Relaxed),
            payload.errors.load(Relaxed),
            refusal,
        )
    });
    rows.collect()
}

#[rustler::nif(schedule = "DirtyCpu")]
fn explain<'a>(
    resource: &RouterResource,
    message: AmqpMessage<'a>,
    destination: Term<'a>,
    custom: Vec<(u64, Term<'a>)>,
) -> (String, String) {
    let question = Question {
        destination: destination.decode().ok(),
        custom: custom.into_iter().map(|(id, verdict)| (id, verdict.decode().ok())).collect(),
        max_body_size: resource.max_body_size,
        ..Question::default()
    };
    let explanation = resource.router.explain(&message, &question);
    (serde_json::json!(explanation).to_string(), explanation.to_string())
}

#[rustler::nif(schedule = "DirtyCpu")]
fn diagnose(resource: &RouterResource, message: AmqpMessage<'_>) -> String {
    json_filter::diagnose(&message, resource.max_body_size)
        .map(|cause| cause.to_string())
        .unwrap_or_default()
}
