//! The memory that one call holds, which it has to get from its host beforehand.

use super::{Host, Stop};
use crate::limits::UNRESERVED_BYTES;
use std::cell::Cell;

pub(crate) struct Memory<'h> {
    host: Option<&'h dyn Host>,
    held: Cell<usize>,
    /// In whole steps of [`UNRESERVED_BYTES`], so that the host is seldom asked.
    reserved: Cell<usize>,
}

impl<'h> Memory<'h> {
    pub(super) fn new(host: Option<&'h dyn Host>) -> Self {
        Self { host, held: Cell::new(0), reserved: Cell::new(0) }
    }

    /// Makes sure of `bytes` more, until they are released or the call ends.
    pub fn hold(&self, bytes: usize) -> Result<(), Stop> {
        self.held.set(self.held.get() + bytes);
        if self.steps() > self.reserved.get() { self.reserve() } else { Ok(()) }
    }

    pub fn release(&self, bytes: usize) -> Result<(), Stop> {
        self.held.set(self.held.get().saturating_sub(bytes));
        if self.steps() < self.reserved.get() { self.reserve() } else { Ok(()) }
    }

    /// Holds `bytes` while `job` runs.
    pub fn holding<R, E: From<Stop>>(
        &self,
        bytes: usize,
        job: impl FnOnce() -> Result<R, E>,
    ) -> Result<R, E> {
        self.hold(bytes)?;
        let answer = job();
        self.release(bytes)?;
        answer
    }

    pub fn held(&self) -> usize {
        self.held.get()
    }

    fn steps(&self) -> usize {
        self.held.get() / UNRESERVED_BYTES * UNRESERVED_BYTES
    }

    fn reserve(&self) -> Result<(), Stop> {
        self.reserved.set(self.steps());
        self.host.map_or(Ok(()), |host| host.reserve(self.steps()).map_err(Stop::Paused))
    }
}
