//! The NIFs and requests that answer operators' questions.

use crate::amqp::AmqpMessage;
use crate::job::{Answer, Job, WORKERS};
use crate::{RouterResource, atoms, pending};
use json_filter::{
    Budget, Filter, Host, Language, Pause, Question, Reads, Status, filters_compiled,
};
use rustler::{Atom, Encoder, Term};
use std::sync::atomic::Ordering::Relaxed;

/// A listing gives way after looking for mistakes in so much text.
const LINTED_BYTES: usize = 20_000;

#[rustler::nif]
fn languages() -> Vec<&'static str> {
    Language::ALL.map(Language::argument).into()
}

#[rustler::nif]
fn census(resource: &RouterResource) -> (usize, usize, usize, usize) {
    let census = resource.router.snapshot().census();
    (census.indexed, census.scanned, census.invalid, census.bytes)
}

pub fn list<'a>(request: Term<'a>, job: &Job<'_>) -> Answer<'a> {
    let (_, resource): (Atom, &RouterResource) = request.decode()?;
    let (listed, _) = resource.router.list();
    let mut linted = 0;
    let rows = listed.iter().map(|one| {
        let warnings = one.filter().map(crate::bind::warnings).unwrap_or_default();
        linted += one.filter().map_or(0, Filter::text_bytes);
        // A warning has had its mended text compiled.
        if linted > LINTED_BYTES || !warnings.is_empty() {
            linted = 0;
            job.give_way()?;
        }
        let status = match one.status() {
            Status::Indexed => atoms::indexed(),
            Status::Scanned => atoms::scanned(),
            Status::Invalid => atoms::invalid(),
        };
        let reads = match one.reads() {
            Reads::Nothing => atoms::none(),
            Reads::Parts => atoms::parts(),
            Reads::Whole => atoms::whole(),
        };
        let payload = &one.binding.payload;
        let refusal = one.refusal().map(|refusal| refusal.brief(crate::bind::REFUSAL_BYTES));
        Ok((
            one.binding.id,
            (status, reads),
            (payload.matches.load(Relaxed), payload.errors.load(Relaxed), one.work() / 1000),
            (refusal, warnings),
        ))
    });
    Ok(rows.collect::<Result<Vec<_>, Pause>>()?.encode(request.get_env()))
}

pub fn explain<'a>(request: Term<'a>, job: &Job<'_>) -> Answer<'a> {
    type Verdicts<'a> = Vec<(u64, Term<'a>)>;
    let (_, resource, policy, message, destination, custom): (
        Atom,
        &RouterResource,
        Term,
        AmqpMessage,
        Term,
        Verdicts,
    ) = request.decode()?;
    let question = Question {
        destination: destination.decode().ok(),
        custom: custom.into_iter().map(|(id, verdict)| (id, verdict.decode().ok())).collect(),
        max_body_size: resource.max_body_size,
        ..Question::default()
    };
    let explanation =
        resource.router.explain_within(&message, &question, job.budget(resource.limits(policy)))?;
    Ok((serde_json::json!(explanation).to_string(), explanation.to_string())
        .encode(request.get_env()))
}

pub fn diagnose<'a>(request: Term<'a>, job: &Job<'_>) -> Answer<'a> {
    let (_, resource, message): (Atom, &RouterResource, AmqpMessage) = request.decode()?;
    let cause = json_filter::diagnose_within(
        &message,
        job.budget(Budget { max_body_size: resource.max_body_size, ..Budget::default() }),
    )?;
    Ok(cause.map(|cause| cause.to_string()).unwrap_or_default().encode(request.get_env()))
}

#[rustler::nif]
fn usage() -> (usize, usize, usize, u64) {
    let workers = WORKERS.census();
    (workers.jobs, workers.reserved_bytes, pending::memory(), filters_compiled())
}
