//! Tells which filter the work went to, by sampling: the one that is being judged when the count of
//! work passes a multiple of the grain gets the whole grain. That costs one comparison for each filter.

use super::Meter;
use std::cell::Cell;

/// Units between two samples.
const GRAIN: u64 = 1 << 16;

thread_local! {
    // Each message starts at another place within a grain, or small ones would never be sampled.
    static PHASE: Cell<u64> = const { Cell::new(0) };
}

pub(super) struct Profile {
    /// The work of reading the message, which is no filter's.
    reading: Cell<u64>,
    grain: Cell<u64>,
    next_sample: Cell<u64>,
    /// No sample is due while more than this is left of the slice.
    quiet_above: Cell<u64>,
}

impl Profile {
    #[inline] // For the router, which is compiled in its user's crate.
    pub fn new(slice: u64) -> Self {
        // The golden ratio spreads them evenly.
        const STEP: u64 = (GRAIN * 618 / 1000) | 1;
        let phase = PHASE.with(|phase| phase.replace((phase.get() + STEP) % GRAIN));
        Self {
            reading: Cell::new(0),
            grain: Cell::new(GRAIN),
            next_sample: Cell::new(phase + 1),
            quiet_above: Cell::new(slice.saturating_sub(phase + 1)),
        }
    }

    /// Makes the next sample look again.
    pub fn wake(&self) {
        self.quiet_above.set(u64::MAX);
    }
}

impl Meter<'_> {
    /// Runs `job`, which parses or converts a part of the message.
    pub fn reading<R>(&self, job: impl FnOnce() -> R) -> R {
        let before = self.work();
        let answer = job();
        self.profile.reading.update(|units| units + self.work() - before);
        answer
    }

    #[inline] // Likewise.
    pub fn reading_work(&self) -> u64 {
        self.profile.reading.get()
    }

    /// All the rest of the call's work.
    #[inline] // Likewise.
    pub fn filter_work(&self) -> u64 {
        self.work() - self.reading_work()
    }

    /// The filters' work since the last sample, in whole grains. On average it is exact.
    #[inline] // Likewise.
    pub fn sample(&self) -> Option<u64> {
        if self.slice.get() > self.profile.quiet_above.get() { None } else { self.take_sample() }
    }

    #[cold]
    fn take_sample(&self) -> Option<u64> {
        let (Profile { grain, next_sample, quiet_above, .. }, work) =
            (&self.profile, self.filter_work());
        let units =
            work.checked_sub(next_sample.get()).map(|past| (past / grain.get() + 1) * grain.get());
        next_sample.update(|next| next + units.unwrap_or(0));
        quiet_above.set(self.slice.get().saturating_sub(next_sample.get() - work));
        units
    }

    /// Makes each sample exact, from now on.
    pub fn sample_exactly(&self) {
        self.profile.wake();
        self.profile.grain.set(1);
        self.profile.next_sample.set(self.filter_work() + 1);
    }
}
