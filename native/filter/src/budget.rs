//! Work is counted, never timed, so that a message gets the same answer on every node.
//!
//! One meter serves two purposes. The *slice* bounds a whole call, so that the caller can repeat
//! it on a thread that may block. The *allowance* bounds one binding, which is unknown past it.

use crate::limits;
use std::cell::Cell;
use std::fmt;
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

/// The call gave no answer and changed nothing; repeat it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// It needs a larger [`Budget::slice`].
    SliceSpent,
    /// Other threads' parses hold too much memory just now.
    Busy,
}

/// Why a test has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It needs the body, which cannot be read.
    Unreadable,
    /// The binding passed [`limits::BINDING_WORK`].
    WorkLimit,
    /// A header or a value passed its limit of depth.
    TooDeep,
    /// The whole call has to be repeated.
    Paused(Pause),
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Stop::Unreadable => "the body is unreadable",
            Stop::WorkLimit => "the filter reached its limit of work",
            Stop::TooDeep => "a value is nested too deeply",
            Stop::Paused(_) => "the call was paused",
        })
    }
}

/// True, false or unknown.
pub type Verdict = Result<bool, Stop>;

/// Separates what ends the whole call from what only leaves one answer unknown.
pub(crate) fn unless_paused<T>(result: Result<T, Stop>) -> Result<Result<T, Stop>, Pause> {
    match result {
        Err(Stop::Paused(pause)) => Err(pause),
        other => Ok(other),
    }
}

/// Repeats `call` until other threads leave it the memory.
pub(crate) fn patiently<T>(mut call: impl FnMut() -> Result<T, Pause>) -> T {
    loop {
        match call() {
            Ok(answer) => return answer,
            Err(_) => std::thread::sleep(std::time::Duration::from_millis(5)),
        }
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
}

impl Drop for Meter {
    fn drop(&mut self) {
        if self.parse_memory.get() > 0 {
            PARSE_MEMORY_IN_USE.fetch_sub(self.parse_memory.get(), Relaxed);
        }
    }
}

/// Three-valued `or`: one true settles it, whatever else is unknown.
#[inline]
pub(crate) fn any<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Verdict,
) -> Verdict {
    let mut verdict = Ok(false);
    for item in items {
        match test(item) {
            Ok(false) => {}
            settled @ (Ok(true) | Err(Stop::Paused(_))) => return settled,
            unknown => verdict = unknown,
        }
    }
    verdict
}

/// Like [`any`], over a part of the message: its size is the publisher's choice, so the loop
/// itself is charged and ends with the allowance.
#[inline]
pub(crate) fn any_charged<T>(
    meter: &Meter,
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Verdict,
) -> Verdict {
    let mut spent = Ok(());
    let paid = items.into_iter().take_while(|_| {
        spent = meter.charge(STEP);
        spent.is_ok()
    });
    let verdict = any(paid, &mut test);
    spent.and(verdict)
}
