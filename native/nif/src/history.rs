//! What a binding has done on this node.

use json_filter::{Stop, Trouble};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::UNIX_EPOCH;

/// Why a binding neither matched nor missed.
#[derive(Clone, Copy)]
pub enum Cause {
    Expression,
    WorkLimit,
    TooDeep,
    Custom,
}

impl From<Trouble> for Cause {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Error => Self::Expression,
            Trouble::Limit(Stop::TooDeep) => Self::TooDeep,
            Trouble::Limit(_) => Self::WorkLimit,
        }
    }
}

impl Cause {
    const ALL: [Self; 4] = [Self::Expression, Self::WorkLimit, Self::TooDeep, Self::Custom];

    fn sentence(self) -> String {
        match self {
            Self::Expression => {
                "the expression met a missing value or one of the wrong type".into()
            }
            Self::WorkLimit => Stop::WorkLimit.to_string(),
            Self::TooDeep => Stop::TooDeep.to_string(),
            Self::Custom => "the custom filter crashed, or is not registered".into(),
        }
    }
}

/// Seconds since 1970. Zero is never.
pub type Time = u32;

pub fn now() -> Time {
    UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as Time)
}

#[derive(Default)]
pub struct History {
    matches: AtomicU64,
    errors: AtomicU64,
    since: Time,
    matched_at: AtomicU32,
    failed_at: AtomicU32,
    cause: AtomicU8,
}

impl History {
    pub fn new() -> Self {
        Self { since: now(), ..Self::default() }
    }

    pub fn count_match(&self, at: Time) {
        self.matches.fetch_add(1, Relaxed);
        self.matched_at.store(at, Relaxed);
    }

    pub fn count_error(&self, at: Time, cause: Cause) {
        self.errors.fetch_add(1, Relaxed);
        self.cause.store(cause as u8, Relaxed);
        self.failed_at.store(at, Relaxed);
    }

    pub fn counts(&self) -> (u64, u64) {
        (self.matches.load(Relaxed), self.errors.load(Relaxed))
    }

    /// When counting began, the last match, and the last error.
    pub fn times(&self) -> (Time, Time, (Time, String)) {
        let (failed_at, cause) = (self.failed_at.load(Relaxed), self.cause.load(Relaxed));
        let cause = (failed_at > 0).then(|| Cause::ALL[usize::from(cause)].sentence());
        (self.since, self.matched_at.load(Relaxed), (failed_at, cause.unwrap_or_default()))
    }
}
