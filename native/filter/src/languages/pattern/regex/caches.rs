//! The DFA states that a thread keeps between searches. Losing them costs only time, so all threads
//! together stay within [`limits::REGEX_CACHE_BYTES`], however many regexes there are.

use super::Regex;
use super::lazy::Cache;
use crate::interner::Id;
use crate::limits;
use foldhash::HashMap;
use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A thread takes bytes from the common limit in steps, so that most searches touch nothing shared.
const STEP: usize = 256 * 1024;

static TAKEN: AtomicUsize = AtomicUsize::new(0);
/// Those that have taken any.
static THREADS: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
struct Caches {
    by_regex: HashMap<Id<Regex>, Box<Cache>>,
    bytes: usize,
    /// Of the common limit. It covers `bytes`.
    taken: usize,
}

thread_local! {
    static OWN: RefCell<Caches> = RefCell::default();
}

pub(super) fn take(regex: Id<Regex>) -> Option<Box<Cache>> {
    OWN.with_borrow_mut(|own| {
        own.by_regex.remove(&regex).inspect(|cache| own.bytes -= cache.bytes())
    })
}

pub(super) fn keep(regex: Id<Regex>, cache: Box<Cache>) {
    OWN.with_borrow_mut(|own| {
        let bytes = cache.bytes();
        while own.bytes + bytes > own.taken && !own.take_room(own.bytes + bytes) {
            // Any will do: taking the least recent would lose them all when filters run in a cycle.
            let Some((_, evicted)) = own.by_regex.extract_if(|_, _| true).next() else { return };
            own.bytes -= evicted.bytes();
            own.give_back(own.bytes + bytes);
        }
        own.bytes += bytes;
        own.by_regex.insert(regex, cache);
    });
}

impl Caches {
    /// Whether the thread may keep so many bytes in all. Its share always leaves some for one more.
    fn take_room(&mut self, bytes: usize) -> bool {
        let (wanted, is_first) = (bytes.next_multiple_of(STEP), usize::from(self.taken == 0));
        let share = limits::REGEX_CACHE_BYTES / (THREADS.load(Relaxed) + is_first + 1);
        let add =
            |all| Some(all + wanted - self.taken).filter(|all| *all <= limits::REGEX_CACHE_BYTES);
        let is_granted = wanted <= share && TAKEN.try_update(Relaxed, Relaxed, add).is_ok();
        if is_granted {
            THREADS.fetch_add(is_first, Relaxed);
            self.taken = wanted;
        }
        is_granted
    }

    /// Returns what is not needed for so many bytes.
    fn give_back(&mut self, bytes: usize) {
        let kept = self.taken.min(bytes.next_multiple_of(STEP));
        TAKEN.fetch_sub(self.taken - kept, Relaxed);
        THREADS.fetch_sub(usize::from(self.taken > 0 && kept == 0), Relaxed);
        self.taken = kept;
    }
}

impl Drop for Caches {
    fn drop(&mut self) {
        self.give_back(0);
    }
}
