//! Work is counted, never timed, so that a message gets the same answer on every node.
//!
//! One meter serves two purposes. The *slice* bounds a whole call, so that the caller can repeat
//! it on a thread that may block. The *allowance* bounds one binding, which is unknown past it.

pub(crate) mod verdict;

use crate::limits;
use crate::meter::verdict::{Pause, Stop, Verdict, any};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Units for one small step, such as testing a value or moving past an element.
pub(crate) const STEP: u64 = 10;

/// What one call may spend.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// Units of work after which the call gives up with [`Pause::SliceSpent`].
    pub slice: u64,
    /// Bytes of a body, after inflating, past which it is unreadable.
    pub max_body_size: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { slice: u64::MAX, max_body_size: limits::DEFAULT_BODY_BYTES }
    }
}

static PARSE_MEMORY_IN_USE: AtomicUsize = AtomicUsize::new(0);

pub(crate) struct Meter {
    slice: Cell<u64>,
    allowance: Cell<u64>,
    parse_memory: Cell<usize>,
}

impl Meter {
    pub fn new(slice: u64) -> Self {
        Self {
            slice: Cell::new(slice),
            allowance: Cell::new(limits::BINDING_WORK),
            parse_memory: Cell::new(0),
        }
    }

    pub fn slice_left(&self) -> u64 {
        self.slice.get()
    }

    pub fn allowance_left(&self) -> u64 {
        self.allowance.get()
    }

    #[inline]
    pub fn start_binding(&self) {
        self.allowance.set(limits::BINDING_WORK);
    }

    /// Leaves enough for one cheap test, which may still decide an `$or` after a costly one used
    /// up the allowance. A filter has too few tests for this to add much.
    #[inline]
    pub fn grant_grace(&self) {
        const GRACE: u64 = 5_000;
        self.allowance.set(self.allowance.get().max(GRACE));
    }

    /// Work done for the current binding.
    #[inline]
    pub fn charge(&self, units: u64) -> Result<(), Stop> {
        self.charge_binding(units)?;
        self.charge_call(units)
    }

    /// Work that counts against the binding although a cache spared it: a binding's result must
    /// not depend on which others warmed the cache.
    #[inline]
    pub fn charge_binding(&self, units: u64) -> Result<(), Stop> {
        self.allowance.set(self.allowance.get().checked_sub(units).ok_or(Stop::WorkLimit)?);
        Ok(())
    }

    /// Work that all bindings share.
    #[inline]
    pub fn charge_call(&self, units: u64) -> Result<(), Stop> {
        let left = self.slice.get().checked_sub(units);
        self.slice.set(left.ok_or(Stop::Paused(Pause::SliceSpent))?);
        Ok(())
    }

    /// Memory that the current binding is about to fill.
    #[inline]
    pub fn charge_bytes(&self, bytes: usize) -> Result<(), Stop> {
        self.charge_binding(bytes as u64 * limits::BINDING_WORK.div_ceil(limits::BINDING_BYTES))?;
        self.charge_call(bytes as u64)
    }

    /// Makes sure of `bytes` for a parse, until the call ends.
    pub fn reserve_parse_memory(&self, bytes: usize) -> Result<(), Stop> {
        const NEGLIGIBLE: usize = 8 * 1024 * 1024;
        if bytes < NEGLIGIBLE {
            return Ok(());
        }
        let own = self.parse_memory.get();
        let admit =
            |used| (used == own || used + bytes <= limits::PARSE_MEMORY).then_some(used + bytes);
        PARSE_MEMORY_IN_USE
            .fetch_update(Relaxed, Relaxed, admit)
            .or(Err(Stop::Paused(Pause::Busy)))?;
        self.parse_memory.set(own + bytes);
        Ok(())
    }

    /// Runs `job`, and gives back the parse memory that it reserved.
    pub fn with_own_parse_memory<R>(&self, job: impl FnOnce() -> R) -> R {
        let before = self.parse_memory.get();
        let answer = job();
        self.release_parse_memory(before);
        answer
    }

    #[inline]
    fn release_parse_memory(&self, keep: usize) {
        let freed = self.parse_memory.replace(keep) - keep;
        if freed > 0 {
            PARSE_MEMORY_IN_USE.fetch_sub(freed, Relaxed);
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.release_parse_memory(0);
    }
}

/// Like [`any`], over a part of the message: its size is the publisher's choice, so the loop
/// itself is charged and ends with the allowance.
#[inline(always)]
pub(crate) fn any_charged<T>(
    meter: &Meter,
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Verdict,
) -> Verdict {
    let mut spent = false;
    let verdict = any(items, |item| match meter.charge(STEP * 3 / 2) {
        Ok(()) => test(item),
        Err(Stop::WorkLimit) => {
            spent = true;
            Ok(true)
        }
        Err(stop) => Err(stop),
    });
    if spent { Err(Stop::WorkLimit) } else { verdict }
}
