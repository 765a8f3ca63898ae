//! Who pays for what is made once and used by many. Each binding pays the full price, whether it
//! made the thing or found it, so that its verdict does not depend on which others came first.

use crate::meter::{Meter, Stop, price};
use bumpalo::Bump;
use std::cell::Cell;

/// The binding that is being judged, and the memory of the digests so far.
pub(super) struct Payer<'d> {
    pub arena: &'d Bump,
    pub meter: &'d Meter<'d>,
    binding: u64,
    /// What is left of its allowance for digests.
    account: Cell<u64>,
    has_counted_body: bool,
    held: Cell<usize>,
}

impl<'d> Payer<'d> {
    pub fn new(arena: &'d Bump, meter: &'d Meter<'d>) -> Self {
        let (binding, account, has_counted_body, held) = Default::default();
        Self { arena, meter, binding, account, has_counted_body, held }
    }

    pub fn next_binding(&mut self) {
        self.binding += 1;
        self.account.set(self.meter.budget.work_limit);
        self.has_counted_body = false;
    }

    /// A binding that reads the body may spend in proportion to it.
    pub fn count_body(&mut self) {
        if !std::mem::replace(&mut self.has_counted_body, true) {
            let more = price::shared_allowance(self.meter.body_bytes.get());
            self.account.update(|left| left.saturating_add(more));
        }
    }

    pub fn hold(&self, bytes: usize) -> Result<(), Stop> {
        self.held.update(|held| held + bytes);
        self.meter.memory.hold(bytes)
    }

    pub fn held(&self) -> usize {
        self.held.get()
    }
}

pub(super) struct Shared<T> {
    made: Option<T>,
    /// Until it is made, the least that it can cost.
    cost: u64,
    paid_by: u64,
}

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self { made: None, cost: 0, paid_by: 0 }
    }
}

impl<T> Shared<T> {
    /// None if the binding cannot afford it.
    pub fn get(
        &mut self,
        payer: &Payer<'_>,
        make: impl FnOnce() -> Result<T, Stop>,
    ) -> Result<Option<&mut T>, Stop> {
        const PLACE: usize = 256;
        if self.paid_by != payer.binding {
            let before = payer.account.get();
            if self.made.is_none() && self.cost <= before {
                let placed = || {
                    payer
                        .meter
                        .charge(price::keep(PLACE))
                        .and_then(|()| payer.hold(PLACE))
                        .and_then(|()| make())
                };
                match payer.meter.charging(&payer.account, placed) {
                    Ok(made) => (self.made, self.cost) = (Some(made), before - payer.account.get()),
                    Err(Stop::WorkLimit) => self.cost = before.saturating_add(1),
                    Err(stop) => return Err(stop),
                }
            }
            payer.account.set(before.saturating_sub(self.cost));
            if self.cost > before {
                return Ok(None);
            }
            self.paid_by = payer.binding;
        }
        Ok(self.made.as_mut())
    }

    pub fn made(&self) -> Option<&T> {
        self.made.as_ref()
    }
}
