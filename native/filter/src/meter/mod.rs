//! Work is counted, never timed, so that a message gets the same answer on every node.
//!
//! One meter serves two purposes. The *slice* bounds a whole call, so that the caller can repeat
//! it on a thread that may block. The *allowance* bounds one binding, which is unknown past it.
//! Work is charged before it is done, at the prices in [`price`].

mod memory;
pub(crate) mod price;
mod verdict;

pub use verdict::{Pause, Stop, Verdict};
pub(crate) use verdict::{all, any, or, repeat_while_busy, unless_paused};

use crate::limits;
use memory::Reservation;
use std::cell::Cell;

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

pub(crate) struct Meter {
    slice: Cell<u64>,
    allowance: Cell<u64>,
    pub memory: Reservation,
}

impl Meter {
    pub fn new(slice: u64) -> Self {
        Self {
            slice: Cell::new(slice),
            allowance: Cell::new(limits::BINDING_WORK),
            memory: Reservation::default(),
        }
    }

    pub fn slice_left(&self) -> u64 {
        self.slice.get()
    }

    pub fn allowance_left(&self) -> u64 {
        self.allowance.get()
    }

    #[inline] // For the router, which is compiled in its user's crate.
    pub fn start_binding(&self) {
        self.allowance.set(limits::BINDING_WORK);
    }

    /// Leaves enough for one cheap test, which may still decide an `$or` after a costly one used
    /// up the allowance. A filter has too few tests for this to add much.
    #[inline] // For the router, which is compiled in its user's crate.
    pub fn grant_grace(&self) {
        const GRACE: u64 = 5_000;
        self.allowance.set(self.allowance.get().max(GRACE));
    }

    /// Work done for the current binding.
    #[inline] // For the router, which is compiled in its user's crate.
    pub fn charge(&self, units: u64) -> Result<(), Stop> {
        self.charge_binding(units)?;
        self.charge_call(units)
    }

    /// Work that counts against the binding although a cache spared it: a binding's result must
    /// not depend on which others warmed the cache.
    #[inline] // For the router, which is compiled in its user's crate.
    pub fn charge_binding(&self, units: u64) -> Result<(), Stop> {
        self.allowance.set(self.allowance.get().checked_sub(units).ok_or(Stop::WorkLimit)?);
        Ok(())
    }

    /// Work that all bindings share.
    #[inline] // For the router, which is compiled in its user's crate.
    pub fn charge_call(&self, units: u64) -> Result<(), Stop> {
        let left = self.slice.get().checked_sub(units);
        self.slice.set(left.ok_or(Stop::Paused(Pause::SliceSpent))?);
        Ok(())
    }

    /// Memory that the current binding is about to fill.
    #[inline] // For the router, which is compiled in its user's crate.
    pub fn charge_building(&self, bytes: usize) -> Result<(), Stop> {
        self.charge_binding(price::build(bytes))?;
        self.charge_call(price::copy(bytes))
    }
}

/// Like [`any`], over a part of the message: its size is the publisher's choice, so the loop
/// itself is charged and ends with the allowance.
#[inline(always)] // Keeps values in registers.
pub(crate) fn any_charged<T>(
    meter: &Meter,
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Verdict,
) -> Verdict {
    let mut verdict = Ok(false);
    for item in items {
        meter.charge(price::CANDIDATE)?;
        match test(item) {
            Ok(false) => {}
            decided @ (Ok(true) | Err(Stop::Paused(_))) => return decided,
            unknown => verdict = unknown,
        }
    }
    verdict
}
