//! What a router's index holds, and counts of it.

use crate::filter::{Filter, Judgement};
use crate::index::Indexed;
use crate::languages::predicate::eval::Reader;
use crate::languages::predicate::sequences::Sequences;
use crate::maps::SmallMap;
use crate::message::content::Content;
use crate::meter::Stop;
use crate::router::binding::Binding;
use serde::Serialize;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How a binding is routed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Only messages that have its keys are tested.
    Indexed,
    /// Every message is tested.
    Scanned,
    /// It does not compile, so it matches nothing and every message is a fault.
    Invalid,
}

/// A filter and all the bindings that have it.
pub(crate) struct Entry<T> {
    pub id: u64,
    pub filter: Filter,
    pub bindings: SmallMap<u64, Arc<Binding<T>>>,
    pub faults: bool,
    /// Whether the index can propose it more than once.
    pub has_alternatives: bool,
    /// Units of work done for it so far, as sampled.
    pub work: AtomicU64,
}

impl<T> Clone for Entry<T> {
    fn clone(&self) -> Self {
        Self {
            filter: self.filter.clone(),
            bindings: self.bindings.clone(),
            work: self.work.load(Relaxed).into(),
            ..*self
        }
    }
}

impl<T> Indexed for Entry<T> {
    fn id(&self) -> u64 {
        self.id
    }

    fn sequences(&self) -> &Sequences {
        &self.filter.compiled.sequences
    }

    fn try_on(&self, content: &mut Content<'_>) -> Result<(), Stop> {
        match self.filter.judge(&mut Reader::new(content, None)) {
            Judgement::Unknown(paused @ Stop::Paused(_)) => Err(paused),
            _ => Ok(()),
        }
    }
}

impl<T> Entry<T> {
    pub fn status(&self) -> Status {
        if self.sequences().is_scanned() { Status::Scanned } else { Status::Indexed }
    }
}

/// The number of bindings of each [`Status`], and an estimate of their memory. That includes what
/// they share with other routers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Census {
    pub indexed: usize,
    pub scanned: usize,
    pub invalid: usize,
    pub bytes: usize,
}

impl Census {
    pub(super) fn of(&mut self, status: Status) -> &mut usize {
        match status {
            Status::Indexed => &mut self.indexed,
            Status::Scanned => &mut self.scanned,
            Status::Invalid => &mut self.invalid,
        }
    }
}
