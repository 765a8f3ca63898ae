//! The NIFs that check arguments and change an resource.
//!
//! They run on I/O schedulers, because huge bodies can fill the CPU ones. A hint would time out
//! behind those, and a check would hold up Mnesia's transactions.

use crate::amqp::with_arguments;
use crate::{Payload, RouterResource, atoms};
use json_filter::{Refusal, Router, Subscription, has_audiences};
use rustler::{Atom, Binary, Encoder, Env, ResourceArc, Term};

/// What is left of an AMQP close frame's 255 bytes after `PRECONDITION_FAILED - `.
pub const REFUSAL_BYTES: usize = 233;

fn refused<'a>(env: Env<'a>, refusal: &Refusal) -> Term<'a> {
    (atoms::error(), refusal.brief(REFUSAL_BYTES), serde_json::json!(refusal).to_string())
        .encode(env)
}

fn compile(arguments: Term<'_>, audiences: bool) -> Result<Subscription, Refusal> {
    with_arguments(arguments, |arguments| Subscription::compile(arguments, audiences))
}

#[rustler::nif(schedule = "DirtyIo")]
fn check_exchange<'a>(env: Env<'a>, arguments: Term<'a>) -> Term<'a> {
    match with_arguments(arguments, has_audiences) {
        Ok(audiences) => (atoms::ok(), audiences).encode(env),
        Err(refusal) => refused(env, &refusal),
    }
}

#[rustler::nif(schedule = "DirtyIo")]
fn check_binding<'a>(env: Env<'a>, arguments: Term<'a>, exchange_arguments: Term<'a>) -> Term<'a> {
    match compile(arguments, with_arguments(exchange_arguments, has_audiences) == Ok(true)) {
        Ok(Subscription { custom: Some(custom), .. }) => {
            (atoms::ok(), (custom.name, custom.args)).encode(env)
        }
        Ok(_) => (atoms::ok(), atoms::none()).encode(env),
        Err(refusal) => refused(env, &refusal),
    }
}

#[rustler::nif(schedule = "DirtyIo")]
fn new(exchange_arguments: Term<'_>, max_body_size: usize) -> ResourceArc<RouterResource> {
    let router = Router::new(with_arguments(exchange_arguments, has_audiences) == Ok(true));
    ResourceArc::new(RouterResource { router, max_body_size })
}

#[rustler::nif(schedule = "DirtyIo")]
fn update<'a>(
    env: Env<'a>,
    resource: ResourceArc<RouterResource>,
    binds: Vec<(u64, Atom, Binary<'a>, Term<'a>)>,
    unbinds: Vec<u64>,
) -> Vec<(u64, Term<'a>)> {
    let audiences = resource.router.snapshot().has_audiences();
    let mut roles = Vec::new();
    resource.router.update(|batch| {
        for (id, kind, name, arguments) in binds {
            let subscription = compile(arguments, audiences);
            let role = match &subscription {
                Err(refusal) => Some((atoms::invalid(), refusal.brief(REFUSAL_BYTES)).encode(env)),
                Ok(Subscription { custom: Some(custom), .. }) => {
                    Some((atoms::custom(), &custom.name).encode(env))
                }
                Ok(subscription) => {
                    subscription.catches_all_faults().then(|| atoms::catch_all().encode(env))
                }
            };
            roles.extend(role.map(|role| (id, role)));
            let payload = Payload::new(kind == atoms::exchange(), &name);
            batch.bind(id, &String::from_utf8_lossy(&name), payload, subscription);
        }
        unbinds.into_iter().for_each(|id| batch.unbind(id));
    });
    roles
}

#[rustler::nif(schedule = "DirtyIo")]
fn close(resource: ResourceArc<RouterResource>) -> Atom {
    resource.router.close();
    atoms::ok()
}
