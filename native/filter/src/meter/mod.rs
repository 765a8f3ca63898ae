//! Work is counted, never timed, so that a message gets the same answer on every node.
//!
//! One meter serves two purposes. The *slice* bounds a stretch of a call, after which it gives way
//! to others. The *allowance* bounds one binding, which is unknown past it. Work is charged before
//! it is done, at the prices in [`price`].

mod budget;
pub(crate) mod footprint;
mod memory;
pub(crate) mod price;
mod profile;
mod verdict;

pub use budget::{Budget, Host};
pub use verdict::{Pause, Stop, Verdict};
pub(crate) use verdict::{all, any, or, unless_paused};

use memory::Memory;
use profile::Profile;
use std::cell::Cell;

pub(crate) struct Meter<'h> {
    pub budget: Budget<'h>,
    pub memory: Memory<'h>,
    slice: Cell<u64>,
    /// The work done by the end of this slice.
    slice_end: Cell<u64>,
    allowance: Cell<u64>,
    /// What the current binding has left for [`Meter::attempt`].
    for_attempts: Cell<u64>,
    profile: Profile,
    /// The size of the body after inflating, once it is read.
    pub body_bytes: Cell<usize>,
    /// What the first value was that a filter could not read as a time.
    pub bad_time: Cell<Option<&'static str>>,
    /// What the current expression has built.
    built: Cell<usize>,
}

impl<'h> Meter<'h> {
    #[inline] // For the router, which is compiled in its user's crate.
    pub fn new(budget: Budget<'h>) -> Self {
        Self {
            budget,
            memory: Memory::new(budget.host),
            slice: Cell::new(budget.slice),
            slice_end: Cell::new(budget.slice),
            allowance: Cell::new(budget.work_limit),
            for_attempts: Cell::new(budget.work_limit),
            profile: Profile::new(budget.slice),
            body_bytes: Cell::new(0),
            bad_time: Cell::new(None),
            built: Cell::new(0),
        }
    }

    /// Units spent by the call so far.
    #[inline] // Likewise.
    pub fn work(&self) -> u64 {
        self.slice_end.get() - self.slice.get()
    }

    pub fn allowance_left(&self) -> u64 {
        self.allowance.get()
    }

    #[inline] // Likewise.
    pub fn start_binding(&self) {
        self.allowance.set(self.budget.work_limit);
        self.for_attempts.set(self.budget.work_limit);
    }

    /// Runs `job` on another allowance than the binding's, and leaves in `account` what is left.
    pub fn charging<R>(&self, account: &Cell<u64>, job: impl FnOnce() -> R) -> R {
        self.allowance.swap(account);
        let answer = job();
        self.allowance.swap(account);
        answer
    }

    /// Runs a regex search whose worst case the binding cannot pay for in advance. Were it charged
    /// to the binding's main allowance, a try that failed would leave none for the rest of the filter.
    pub fn attempt<R>(&self, job: impl FnOnce() -> R) -> R {
        self.charging(&self.for_attempts, job)
    }

    pub fn grant(&self, units: u64) {
        self.allowance.set(self.allowance.get().saturating_add(units));
    }

    /// Leaves enough for one cheap test, which may still decide an `$or` after a costly one used
    /// up the allowance. A filter has too few tests for this to add much.
    #[inline] // Likewise.
    pub fn grant_grace(&self) {
        const GRACE: u64 = 5_000;
        self.leave_at_least(GRACE);
    }

    #[inline] // Likewise.
    pub fn leave_at_least(&self, units: u64) {
        self.allowance.set(self.allowance.get().max(units));
    }

    /// Work done for the current binding.
    #[inline] // Likewise.
    pub fn charge(&self, units: u64) -> Result<(), Stop> {
        self.charge_binding(units)?;
        self.charge_call(units)
    }

    /// Work that counts against the binding although a cache may spare it: a binding's result must
    /// not depend on which others warmed the cache.
    #[inline] // Likewise.
    pub fn charge_binding(&self, units: u64) -> Result<(), Stop> {
        self.allowance.set(self.allowance.get().checked_sub(units).ok_or(Stop::WorkLimit)?);
        Ok(())
    }

    /// Work that is really done, but decides no binding's result.
    #[inline] // Likewise.
    pub fn charge_call(&self, units: u64) -> Result<(), Stop> {
        match self.slice.get().checked_sub(units) {
            Some(left) => self.slice.set(left),
            None => self.next_slice(units)?,
        }
        Ok(())
    }

    /// Gives up now if the call would have to, before so much more is done.
    pub fn foresee(&self, units: u64) -> Result<(), Stop> {
        let can_go_on = self.budget.host.is_some() || units <= self.slice.get();
        if can_go_on { Ok(()) } else { Err(Stop::Paused(Pause::SliceSpent)) }
    }

    #[cold]
    fn next_slice(&self, units: u64) -> Result<(), Stop> {
        self.budget.host.map_or(Err(Pause::SliceSpent), Host::give_way).map_err(Stop::Paused)?;
        self.slice_end.set(self.work() + units + self.budget.slice);
        self.slice.set(self.budget.slice);
        self.profile.wake();
        Ok(())
    }

    /// Memory that the current expression is about to fill, until [`Meter::drop_built`].
    pub fn charge_building(&self, bytes: usize) -> Result<(), Stop> {
        self.charge_binding(price::build(bytes))?;
        self.charge_call(price::copy(bytes))?;
        // It is collected in a vector, and then copied.
        self.built.set(self.built.get() + bytes * 2);
        self.memory.hold(bytes * 2)
    }

    pub fn drop_built(&self) -> Result<(), Stop> {
        self.memory.release(self.built.take())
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
            Err(stop) => verdict = Err(stop.after(verdict)),
        }
    }
    verdict
}
