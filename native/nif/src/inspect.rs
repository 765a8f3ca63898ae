//! The NIFs and requests that answer operators' questions.

use crate::amqp::AmqpMessage;
use crate::job::{Answer, Job, WORKERS};
use crate::{RouterResource, atoms, pending};
use json_filter::{
    Budget, Finding, Host, Language, Pause, Question, Reads, Status, filters_compiled,
};
use rustler::{Atom, Encoder, Term};

/// A listing gives way after so many bindings.
const LISTED_AT_ONCE: usize = 1000;

#[rustler::nif]
fn languages() -> Vec<&'static str> {
    Language::ALL
        .into_iter()
        .filter(|language| *language != Language::Guard)
        .map(Language::argument)
        .collect()
}

#[rustler::nif]
fn census(resource: &RouterResource) -> (usize, usize, usize, usize) {
    let census = resource.router.snapshot().census();
    (census.indexed, census.scanned, census.invalid, census.bytes)
}

pub fn list<'a>(request: Term<'a>, job: &Job<'_>) -> Answer<'a> {
    let (_, resource): (Atom, &RouterResource) = request.decode()?;
    let (listed, _) = resource.router.list();
    let rows = listed.iter().enumerate().map(|(position, one)| {
        if (position + 1) % LISTED_AT_ONCE == 0 {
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
        let history = &one.binding.payload.history;
        let (matches, errors) = history.counts();
        let refusal = one.refusal().map(|refusal| refusal.brief(crate::bind::REFUSAL_BYTES));
        Ok((
            one.binding.id,
            (status, reads, refusal),
            (matches, errors, one.work() / 1000),
            history.times(),
        ))
    });
    Ok(rows.collect::<Result<Vec<_>, Pause>>()?.encode(request.get_env()))
}

/// Answers `explain` and `find`.
pub fn explain<'a>(request: Term<'a>, job: &Job<'_>) -> Answer<'a> {
    type Verdicts<'a> = Vec<(u64, Term<'a>)>;
    let (tag, resource, policy, message, subject, custom): (
        Atom,
        &RouterResource,
        Term,
        AmqpMessage,
        Term,
        Verdicts,
    ) = request.decode()?;
    let question = Question {
        destination: subject.decode().ok(),
        binding: subject.decode().ok(),
        custom: custom.into_iter().map(|(id, verdict)| (id, verdict.decode().ok())).collect(),
        max_body_size: resource.max_body_size,
        ..Question::default()
    };
    let (env, budget) = (request.get_env(), job.budget(resource.limits(policy)));
    Ok(if tag == atoms::find() {
        let Finding { summary, example } = resource.router.find(&message, &question, budget)?;
        (summary, example).encode(env)
    } else {
        let explanation = resource.router.explain_within(&message, &question, budget)?;
        (serde_json::json!(explanation).to_string(), explanation.to_string()).encode(env)
    })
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
