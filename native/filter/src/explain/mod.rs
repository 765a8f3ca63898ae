//! Why each binding did or did not get a message. The message is really routed, and the
//! evaluator then asked for the reasons.

mod finding;
mod hints;
mod inquiry;
mod lint;
mod nearness;
mod piece;
mod reason;
mod table;
mod wording;

use crate::limits::DEFAULT_BODY_BYTES;
use crate::message::Message;
use crate::message::body::Unreadable;
use crate::message::content::with_content;
use crate::meter::{Budget, Pause, unless_paused};
use crate::router::binding::Binding;
use crate::router::{Listed, Router, Status};
pub use finding::Finding;
use inquiry::Inquiry;
pub use lint::Warning;
pub use reason::Reason;
use serde::Serialize;
use std::collections::HashMap;
pub use table::printable;

/// What became of one binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// The message goes through it.
    Match,
    /// It could not be judged, so the message does not.
    Unknown,
    /// The message does not.
    Miss,
}

/// One binding, explained.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// The id that it was bound with.
    pub id: u64,
    /// Where it leads.
    pub destination: String,
    /// How it is routed.
    pub status: Status,
    /// Whether it gets the message.
    pub verdict: Outcome,
    /// The work that routing this message does for it, in thousands of units.
    pub work_us: u64,
    /// Why.
    #[serde(flatten)]
    pub reason: Reason,
    /// What is probably a mistake in its filter.
    pub warnings: Vec<Warning>,
}

/// A message against the bindings of a router.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    /// All matches, then the nearest misses.
    pub bindings: Vec<Row>,
    /// How many bindings match, shown or not.
    pub matched: usize,
    /// How many were cut from `bindings`.
    pub omitted: usize,
    /// Why the body cannot be read, if it was needed.
    pub unreadable: Option<Unreadable>,
}

/// What to explain.
#[derive(Clone, Debug)]
pub struct Question<'q> {
    /// Only the bindings to this destination.
    pub destination: Option<&'q str>,
    /// Only the binding with this id.
    pub binding: Option<u64>,
    /// The most rows to give, unless more match.
    pub limit: usize,
    /// Bytes of a body, after inflating, past which it is unreadable.
    pub max_body_size: usize,
    /// What the host's custom filters said, by binding id. `None` is a failure.
    pub custom: HashMap<u64, Option<bool>>,
}

impl Default for Question<'_> {
    fn default() -> Self {
        Self {
            destination: None,
            binding: None,
            limit: 50,
            max_body_size: DEFAULT_BODY_BYTES,
            custom: HashMap::new(),
        }
    }
}

/// Why the body of `message` cannot be read, if it cannot.
pub fn diagnose(message: &dyn Message, max_body_size: usize) -> Option<Unreadable> {
    diagnose_within(message, Budget { max_body_size, ..Budget::default() }).expect(UNPAUSED)
}

/// Like [`diagnose`], for a caller that shares its time.
///
/// # Errors
/// As [`Snapshot::route`](crate::Snapshot::route).
pub fn diagnose_within(message: &dyn Message, budget: Budget) -> Result<Option<Unreadable>, Pause> {
    with_content(message, budget, |content| {
        unless_paused(content.body()).map(drop).map(|()| content.unreadable())
    })
}

const UNPAUSED: &str = "the default budget has no end and no host";

impl<T> Router<T> {
    /// Explains where a message would go. It changes nothing.
    pub fn explain(&self, message: &dyn Message, question: &Question<'_>) -> Explanation {
        self.explain_within(message, question, Budget::default()).expect(UNPAUSED)
    }

    /// Like [`Router::explain`], for a caller that shares its time. The question's size of a body counts.
    ///
    /// # Errors
    /// As [`Snapshot::route`](crate::Snapshot::route).
    pub fn explain_within(
        &self,
        message: &dyn Message,
        question: &Question<'_>,
        budget: Budget,
    ) -> Result<Explanation, Pause> {
        self.explain_those(|_| true, message, question, budget)
    }

    fn explain_those(
        &self,
        is_wanted: impl Fn(&Binding<T>) -> bool,
        message: &dyn Message,
        question: &Question<'_>,
        budget: Budget,
    ) -> Result<Explanation, Pause> {
        let (listed, snapshot) = self.list();
        let wanted = |Listed { binding, .. }: &&Listed<T>| {
            question.destination.is_none_or(|name| binding.destination == name)
                && question.binding.is_none_or(|id| binding.id == id)
                && is_wanted(binding)
        };
        with_content(
            message,
            Budget { max_body_size: question.max_body_size, ..budget },
            |content| {
                Inquiry::route(&snapshot, question, content)?
                    .answer(listed.iter().filter(wanted), content)
            },
        )
    }
}
