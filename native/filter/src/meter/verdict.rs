//! Three-valued logic: the answers that a test can give, and the ways that it can give none.

use std::fmt;

/// The call gave no answer and changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// It needs a larger [`crate::Budget::slice`].
    SliceSpent,
    /// Its [`crate::Host`] ended it.
    Cancelled,
}

/// Why a test has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It needs the body, which cannot be read.
    Unreadable,
    /// The binding passed [`crate::Budget::work_limit`].
    WorkLimit,
    /// A header or a value passed its limit of depth.
    TooDeep,
    /// The whole call has no answer.
    Paused(Pause),
}

impl Stop {
    /// The one to give where an earlier test was unknown too. Running out of work is never hidden,
    /// as the filter may then be tried another way.
    pub(crate) fn after(self, earlier: Verdict) -> Self {
        if earlier == Err(Self::WorkLimit) && !matches!(self, Self::Paused(_)) {
            Self::WorkLimit
        } else {
            self
        }
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Stop::Unreadable => "the body is unreadable",
            Stop::WorkLimit => "the filter reached its work limit",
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

/// Three-valued `or`: one true decides it, whatever else is unknown.
#[inline(always)] // Keeps values in registers.
pub(crate) fn any<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Verdict,
) -> Verdict {
    let mut verdict = Ok(false);
    for item in items {
        match test(item) {
            Ok(false) => {}
            decided @ (Ok(true) | Err(Stop::Paused(_))) => return decided,
            Err(stop) => verdict = Err(stop.after(verdict)),
        }
    }
    verdict
}

/// Three-valued `and`: one false decides it, whatever else is unknown.
#[inline(always)] // Keeps values in registers.
pub(crate) fn all<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Verdict,
) -> Verdict {
    any(items, |item| test(item).map(|holds| !holds)).map(|fails| !fails)
}

/// [`any`] of two.
pub(crate) fn or(first: Verdict, second: impl FnOnce() -> Verdict) -> Verdict {
    match first {
        Ok(true) | Err(Stop::Paused(_)) => first,
        _ => second()
            .map_err(|stop| stop.after(first))
            .and_then(|holds| if holds { Ok(true) } else { first }),
    }
}
