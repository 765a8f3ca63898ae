//! Admits large parses, so that together they stay within [`limits::PARSE_MEMORY`].

use super::{Pause, Stop};
use crate::limits;
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A parse below this size is not worth counting.
const NEGLIGIBLE: usize = 8 * 1024 * 1024;

static RESERVED: AtomicUsize = AtomicUsize::new(0);

/// The bytes that one call has reserved. They are given back when it ends.
#[derive(Default)]
pub(crate) struct Reservation(Cell<usize>);

impl Reservation {
    pub fn grow(&self, bytes: usize) -> Result<(), Stop> {
        if bytes < NEGLIGIBLE {
            return Ok(());
        }
        let own = self.0.get();
        let admit =
            |all| (all == own || all + bytes <= limits::PARSE_MEMORY).then_some(all + bytes);
        RESERVED.fetch_update(Relaxed, Relaxed, admit).or(Err(Stop::Paused(Pause::Busy)))?;
        self.0.set(own + bytes);
        Ok(())
    }

    /// Runs `job`, and gives back what it reserved.
    pub fn scoped<R>(&self, job: impl FnOnce() -> R) -> R {
        let before = self.0.get();
        let answer = job();
        self.shrink_to(before);
        answer
    }

    fn shrink_to(&self, bytes: usize) {
        let freed = self.0.replace(bytes) - bytes;
        if freed > 0 {
            RESERVED.fetch_sub(freed, Relaxed);
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}
