//! The filters of binds that were accepted, and that no router has yet. Keeping them spares a second
//! compilation, and counts their memory before it is taken.

use json_exchange_workers::Lane;
use json_filter::{Filter, filter_memory};
use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// No router ever takes that of a bind that failed later on, or that repeated another.
const PATIENCE: Duration = Duration::from_secs(5);

/// A vhost, an exchange and a filter.
type Key = (u64, u64, Filter);

#[derive(Default)]
struct Pending {
    since: HashMap<Key, Instant>,
    index_bytes: usize,
}

fn pending() -> MutexGuard<'static, Pending> {
    static PENDING: LazyLock<Mutex<Pending>> = LazyLock::new(Mutex::default);
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The memory of the node's filters and routers, once all pending ones are bound.
pub fn memory() -> usize {
    filter_memory() + pending().index_bytes
}

pub fn is_empty() -> bool {
    pending().since.is_empty()
}

pub fn add(lane: Lane, filter: Filter) {
    let (mut pending, bytes) = (pending(), filter.index_bytes());
    if pending.since.insert((lane.vhost, lane.exchange, filter), Instant::now()).is_none() {
        pending.index_bytes += bytes;
    }
}

pub fn remove(lane: Lane, filter: Filter) {
    let (key, mut pending) = ((lane.vhost, lane.exchange, filter), pending());
    if pending.since.remove(&key).is_some() {
        pending.index_bytes -= key.2.index_bytes();
    }
}

pub fn remove_stale() {
    remove_older_than(PATIENCE);
}

pub fn clear() {
    remove_older_than(Duration::ZERO);
}

fn remove_older_than(age: Duration) {
    let mut pending = pending();
    let stale: Vec<_> = pending.since.extract_if(|_, since| since.elapsed() >= age).collect();
    pending.index_bytes -=
        stale.iter().map(|((.., filter), _)| filter.index_bytes()).sum::<usize>();
    pending.since.shrink_to_fit();
    // Freeing filters takes time, and schedulers take this lock.
    drop(pending);
}
