//! The engine as the NIFs of `rabbit_json_nif`, which documents their terms. They decode, call and
//! encode. None runs for long: what could is a request for [`job`].

mod amqp;
mod bind;
mod history;
mod inspect;
mod job;
mod pending;
mod route;

use history::History;
use json_filter::limits::BINDING_WORK;
use json_filter::{Binding, Budget, Router};
use rustler::{Resource, Term, resource_impl};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

mod atoms {
    rustler::atoms! {
        array, bad_audience, bad_time, badarg, cancelled, catch_all, check_binding, check_exchange, close, closed,
        costly, custom, decimal, diagnose, error, errors, exchange, explain, find, forget, full, indexed, invalid,
        limit, list, long, nif_panicked, none, ok, parts, queue, rehearse, reroute, resource, route, scanned, standby, suspects,
        table, unreadable, unselected, update, warnings, whole,
    }
}

const UNITS_PER_MS: u64 = 1_000_000;

/// What the broker needs of a binding besides the name of its destination.
struct Payload {
    is_exchange: bool,
    /// Whether Erlang has to make sure that it is still stored.
    is_suspect: AtomicBool,
    /// The name, if it is not UTF-8 and the engine's copy is therefore not exact.
    raw_name: Option<Box<[u8]>>,
    history: History,
}

impl Payload {
    fn new(is_exchange: bool, name: &[u8]) -> Self {
        Self {
            is_exchange,
            raw_name: str::from_utf8(name).is_err().then(|| name.into()),
            is_suspect: false.into(),
            history: History::new(),
        }
    }
}

struct RouterResource {
    router: Router<Payload>,
    /// The scope of its jobs.
    id: u64,
    max_body_size: usize,
}

impl RouterResource {
    /// `policy` is the exchange's limit of work in milliseconds, or `undefined`.
    fn limits(&self, policy: Term<'_>) -> Budget<'static> {
        let work_limit = policy
            .decode()
            .map_or(BINDING_WORK, |ms: u64| ms.saturating_mul(UNITS_PER_MS).min(BINDING_WORK));
        Budget { work_limit, max_body_size: self.max_body_size, ..Budget::default() }
    }
}

/// Lets Erlang count for a binding whose verdict only it can reach.
struct BindingResource(Arc<Binding<Payload>>);

#[resource_impl]
impl Resource for RouterResource {}

#[resource_impl]
impl Resource for BindingResource {}

// A snapshot never changes, and a panic in an update poisons the writer's lock.
impl RefUnwindSafe for RouterResource {}
impl UnwindSafe for RouterResource {}

#[rustler::nif]
fn is_loaded() -> bool {
    true
}

rustler::init!("rabbit_json_nif");
