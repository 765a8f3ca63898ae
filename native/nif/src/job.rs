//! Runs a request on a worker, and sends the answer to the caller, who waits for it in Erlang.

use crate::{RouterResource, atoms, bind, inspect, pending, route};
use json_exchange_workers::{JobId, Kind, Lane, Turn, Workers};
use json_filter::{Budget, Host, Pause};
use rustler::types::tuple::get_tuple;
use rustler::{
    Atom, Binary, Encoder, Env, LocalPid, Monitor, NifResult, OwnedEnv, Resource, ResourceArc,
    Term, resource_impl,
};
use std::hash::{BuildHasher, RandomState};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{LazyLock, OnceLock};

/// The work between two turns: a few milliseconds at most.
const SLICE: u64 = 4_000_000;
/// What large jobs share on a node, besides the oldest.
const MEMORY_BYTES: usize = 512 * 1024 * 1024;
/// The scope of jobs that no router's closing ends.
const NO_ROUTER: u64 = 0;

pub static WORKERS: LazyLock<Workers> = LazyLock::new(|| Workers::new(1, MEMORY_BYTES));

/// A request while it runs.
#[derive(Debug)]
pub struct Job<'t> {
    turn: &'t Turn,
    pub lane: Lane,
}

/// Why a request has no answer.
pub enum Ended {
    Cancelled,
    BadRequest,
}

impl From<Pause> for Ended {
    fn from(_: Pause) -> Self {
        Self::Cancelled
    }
}

impl From<rustler::Error> for Ended {
    fn from(_: rustler::Error) -> Self {
        Self::BadRequest
    }
}

pub type Answer<'a> = Result<Term<'a>, Ended>;
type Handler = for<'a> fn(Term<'a>, &Job<'_>) -> Answer<'a>;

impl Job<'_> {
    pub fn budget(&self, limits: Budget<'static>) -> Budget<'_> {
        Budget { slice: SLICE, host: Some(self), ..limits }
    }
}

impl Host for Job<'_> {
    fn give_way(&self) -> Result<(), Pause> {
        self.turn.give_way().or(Err(Pause::Cancelled))
    }

    fn reserve(&self, bytes: usize) -> Result<(), Pause> {
        self.turn.reserve(bytes).or(Err(Pause::Cancelled))
    }
}

/// Watches the process that waits for a job.
#[derive(Default)]
struct Caller(OnceLock<JobId>);

#[resource_impl]
impl Resource for Caller {
    fn down<'a>(&'a self, _: Env<'a>, _: LocalPid, _: Monitor) {
        self.0.get().inspect(|job| WORKERS.abandon(**job));
    }
}

fn handler(tag: Atom) -> Option<(Kind, Handler)> {
    let handlers: [(Atom, Kind, Handler); _] = [
        (atoms::route(), Kind::Route, route::route_at_length),
        (atoms::reroute(), Kind::Route, route::route_at_length),
        (atoms::diagnose(), Kind::Route, inspect::diagnose),
        (atoms::rehearse(), Kind::Explain, route::route_at_length),
        (atoms::explain(), Kind::Explain, inspect::explain),
        (atoms::find(), Kind::Explain, inspect::explain),
        (atoms::warnings(), Kind::Explain, bind::warnings),
        (atoms::check_exchange(), Kind::Check, bind::check_exchange),
        (atoms::check_binding(), Kind::Check, bind::check_binding),
        (atoms::update(), Kind::Update, bind::update),
        (atoms::close(), Kind::Update, bind::close),
        (atoms::forget(), Kind::Update, bind::forget),
        (atoms::list(), Kind::Update, inspect::list),
    ];
    handlers.into_iter().find(|known| known.0 == tag).map(|(_, kind, handler)| (kind, handler))
}

#[rustler::nif]
fn start<'a>(
    env: Env<'a>,
    reference: Term<'a>,
    exchange: Term<'a>,
    request: Term<'a>,
) -> NifResult<Atom> {
    static NAMES: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    let (_, vhost, _, name): (Atom, Binary, Atom, Binary) = exchange.decode()?;
    let [tag, subject, ..] = get_tuple(request)?[..] else { return Err(rustler::Error::BadArg) };
    let (kind, handler) = handler(tag.decode()?).ok_or(rustler::Error::BadArg)?;
    let lane = Lane { vhost: NAMES.hash_one(&*vhost), exchange: NAMES.hash_one(&*name), kind };
    let router = subject.decode::<&RouterResource>().ok().filter(|_| atoms::close() != tag);

    let (mut own_env, pid, caller) =
        (OwnedEnv::new(), env.pid(), ResourceArc::new(Caller::default()));
    // A large binary is shared, not copied.
    let (reference, request, watch) =
        (own_env.save(reference), own_env.save(request), caller.clone());
    let job = WORKERS.submit(lane, router.map_or(NO_ROUTER, |router| router.id), move |turn| {
        _ = own_env.send_and_clear(&pid, |env| {
            let run = AssertUnwindSafe(|| handler(request.load(env), &Job { turn, lane }));
            let answer = match if turn.is_cancelled() {
                Ok(Err(Ended::Cancelled))
            } else {
                catch_unwind(run)
            } {
                Ok(Ok(answer)) => (atoms::ok(), answer).encode(env),
                Ok(Err(Ended::Cancelled)) => atoms::cancelled().encode(env),
                Ok(Err(Ended::BadRequest)) => (atoms::error(), atoms::badarg()).encode(env),
                Err(_) => (atoms::error(), atoms::nif_panicked()).encode(env),
            };
            (reference.load(env), answer)
        });
        drop(watch);
    });
    caller.0.get_or_init(|| job);
    caller.monitor(Some(env), &pid);
    Ok(atoms::ok())
}

#[rustler::nif]
fn set_turns(turns: usize) -> Atom {
    WORKERS.set_turns(turns);
    atoms::ok()
}

/// It waits for the steps that cannot be interrupted.
#[rustler::nif(schedule = "DirtyIo")]
fn stop_jobs() -> Atom {
    WORKERS.stop();
    pending::clear();
    atoms::ok()
}
