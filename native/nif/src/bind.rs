//! The requests that check arguments and change a router.

use crate::amqp::with_arguments;
use crate::job::{Answer, Job, WORKERS};
use crate::{Payload, RouterResource, atoms, pending};
use json_filter::{Filter, Host, Pause, Refusal, Router, Subscription, has_audiences};
use rustler::{Atom, Binary, Encoder, Env, ResourceArc, Term};
use std::sync::atomic::{
    AtomicU64,
    Ordering::{Relaxed, Release},
};

/// What is left of an AMQP close frame's 255 bytes after `PRECONDITION_FAILED - `.
pub const REFUSAL_BYTES: usize = 233;

fn refused<'a>(env: Env<'a>, refusal: &Refusal) -> Term<'a> {
    (atoms::error(), refusal.brief(REFUSAL_BYTES), serde_json::json!(refusal).to_string())
        .encode(env)
}

/// Each as JSON.
fn warnings_of(filter: &Filter) -> Vec<String> {
    filter.warnings().iter().map(|warning| serde_json::json!(warning).to_string()).collect()
}

fn compile(arguments: Term<'_>, audiences: bool) -> Result<Subscription, Refusal> {
    with_arguments(arguments, |arguments| Subscription::compile(arguments, audiences))
}

pub fn check_exchange<'a>(request: Term<'a>, _: &Job<'_>) -> Answer<'a> {
    let (env, (_, arguments)) = (request.get_env(), request.decode::<(Atom, Term)>()?);
    Ok(match with_arguments(arguments, has_audiences) {
        Ok(audiences) => (atoms::ok(), audiences).encode(env),
        Err(refusal) => refused(env, &refusal),
    })
}

pub fn check_binding<'a>(request: Term<'a>, job: &Job<'_>) -> Answer<'a> {
    let env = request.get_env();
    let (_, arguments, of_exchange, most_memory): (Atom, Term, Term, Term) = request.decode()?;
    if most_memory.decode().is_ok_and(|most: usize| pending::memory() >= most) {
        return Ok(atoms::full().encode(env));
    }
    let compiled = compile(arguments, with_arguments(of_exchange, has_audiences) == Ok(true));
    Ok(match compiled.inspect(|accepted| pending::add(job.lane, accepted.filter.clone())) {
        Ok(Subscription { custom, filter, .. }) => {
            let custom = custom
                .map_or(atoms::none().encode(env), |custom| (custom.name, custom.args).encode(env));
            (atoms::ok(), custom, warnings_of(&filter)).encode(env)
        }
        Err(refusal) => refused(env, &refusal),
    })
}

/// A filter that a router has is not compiled again.
pub fn warnings<'a>(request: Term<'a>, job: &Job<'_>) -> Answer<'a> {
    let (_, bindings): (Atom, Vec<Term>) = request.decode()?;
    let of_each = bindings.into_iter().map(|arguments| {
        job.give_way()?;
        Ok(compile(arguments, true).map_or(Vec::new(), |accepted| warnings_of(&accepted.filter)))
    });
    Ok(of_each.collect::<Result<Vec<_>, Pause>>()?.encode(request.get_env()))
}

#[rustler::nif]
fn new(audiences: bool, max_body_size: usize) -> ResourceArc<RouterResource> {
    static IDS: AtomicU64 = AtomicU64::new(1);
    ResourceArc::new(RouterResource {
        router: Router::new(audiences),
        id: IDS.fetch_add(1, Relaxed),
        max_body_size,
    })
}

type Bind<'a> = (u64, Atom, Binary<'a>, Term<'a>);
/// A binding's id, and whether it is a suspect.
type Mark = (u64, bool);

pub fn update<'a>(request: Term<'a>, job: &Job<'_>) -> Answer<'a> {
    let env = request.get_env();
    let (_, resource, binds, unbinds, marks): (
        Atom,
        &RouterResource,
        Vec<Bind>,
        Vec<u64>,
        Vec<Mark>,
    ) = request.decode()?;
    let audiences = resource.router.snapshot().has_audiences();
    // First, since a job must not give way while it has the router's lock.
    let compiled =
        binds.iter().map(|(.., arguments)| job.give_way().map(|()| compile(*arguments, audiences)));
    let compiled: Vec<_> = compiled.collect::<Result<_, _>>()?;
    let filters: Vec<_> =
        compiled.iter().flatten().map(|accepted| accepted.filter.clone()).collect();
    let mut roles = Vec::new();
    resource.router.update(|batch| {
        for ((id, kind, name, _), subscription) in binds.into_iter().zip(compiled) {
            roles.extend(role(env, &subscription).map(|role| (id, role)));
            let payload = Payload::new(kind == atoms::exchange(), &name);
            batch.bind(id, &String::from_utf8_lossy(&name), payload, subscription);
        }
        unbinds.into_iter().for_each(|id| batch.unbind(id));
        for (id, is_suspect) in marks {
            batch.get(id).inspect(|binding| binding.payload.is_suspect.store(is_suspect, Release));
        }
    });
    filters.into_iter().for_each(|filter| pending::remove(job.lane, filter));
    Ok(roles.encode(env))
}

pub fn forget<'a>(request: Term<'a>, _: &Job<'_>) -> Answer<'a> {
    pending::remove_stale();
    Ok(atoms::ok().encode(request.get_env()))
}

#[rustler::nif]
fn has_pending() -> bool {
    !pending::is_empty()
}

fn role<'a>(env: Env<'a>, subscription: &Result<Subscription, Refusal>) -> Option<Term<'a>> {
    match subscription {
        Err(refusal) => Some((atoms::invalid(), refusal.brief(REFUSAL_BYTES)).encode(env)),
        Ok(Subscription { custom: Some(custom), .. }) => {
            Some((atoms::custom(), &custom.name).encode(env))
        }
        Ok(subscription) => {
            subscription.catches_all_faults().then(|| atoms::catch_all().encode(env))
        }
    }
}

pub fn close<'a>(request: Term<'a>, _: &Job<'_>) -> Answer<'a> {
    let (_, resource): (Atom, &RouterResource) = request.decode()?;
    resource.router.close_with(|| WORKERS.cancel(resource.id));
    Ok(atoms::ok().encode(request.get_env()))
}
