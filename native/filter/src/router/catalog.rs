//! The writer's side of a router: what is bound, and where it is filed.

use super::snapshot::{Entry, Snapshot};
use crate::binding::Binding;
use crate::filter::{Filter, Source};
use crate::index::{Filing, Shared};
use crate::predicate::Predicate;
use crate::refusal::Refusal;
use crate::small_map::SmallMap;
use crate::subscription::Subscription;
use foldhash::HashMap;
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;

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

/// One binding of a listing.
pub struct Listed<T> {
    /// The binding.
    pub binding: Arc<Binding<T>>,
    pub(crate) compiled: Result<Arc<Entry<T>>, Arc<Refusal>>,
}

impl<T> Listed<T> {
    /// How it is routed.
    pub fn status(&self) -> Status {
        self.compiled.as_ref().map_or(Status::Invalid, |entry| entry.status())
    }

    /// Why it is invalid, if it is.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.compiled.as_ref().err().map(|refusal| &**refusal)
    }
}

/// Identical filters share an entry: their source, and whether they are for faults.
type Identity = (Source, bool);

struct Bound<T> {
    binding: Arc<Binding<T>>,
    filter: Result<Identity, Arc<Refusal>>,
}

pub(super) struct Catalog<T> {
    bindings: BTreeMap<u64, Bound<T>>,
    entries: HashMap<Identity, Arc<Entry<T>>>,
    shared: Shared,
    next_entry: u64,
    /// Old snapshots that somebody still reads, kept so that a writer gets to free them.
    retired: Vec<Arc<Snapshot<T>>>,
}

impl<T> Default for Catalog<T> {
    fn default() -> Self {
        let (bindings, entries, shared, next_entry, retired) = Default::default();
        Self { bindings, entries, shared, next_entry, retired }
    }
}

impl<T> Catalog<T> {
    pub fn retire(&mut self, snapshot: Arc<Snapshot<T>>) {
        self.retired.push(snapshot);
        self.retired.retain(|snapshot| Arc::strong_count(snapshot) > 1);
        if self.bindings.is_empty() {
            self.shared = Shared::default();
        }
        if self.entries.len() < self.entries.capacity() / 8 {
            self.entries.shrink_to_fit();
        }
    }

    pub fn is_being_read(&self) -> bool {
        self.retired.iter().any(|snapshot| Arc::strong_count(snapshot) > 1)
    }

    pub fn list(&self) -> Vec<Listed<T>> {
        let listed = |bound: &Bound<T>| Listed {
            binding: bound.binding.clone(),
            compiled: bound
                .filter
                .as_ref()
                .map(|identity| self.entries[identity].clone())
                .map_err(Arc::clone),
        };
        self.bindings.values().map(listed).collect()
    }
}

/// Changes to a router that are not yet visible.
pub struct Batch<'b, T> {
    pub(super) catalog: &'b mut Catalog<T>,
    pub(super) snapshot: &'b mut Snapshot<T>,
}

impl<T> Batch<'_, T> {
    /// Adds a binding, in place of any with the same id. One that was refused is kept as
    /// [invalid](Status::Invalid).
    pub fn bind(
        &mut self,
        id: u64,
        destination: &str,
        payload: T,
        subscription: Result<Subscription, Refusal>,
    ) {
        self.unbind(id);
        let binding =
            Binding { id, destination: destination.into(), payload, custom: None, labels: None };
        let bound = match subscription {
            Ok(Subscription { filter, faults, custom, labels }) => {
                let binding = Arc::new(Binding {
                    custom: custom.map(Box::new),
                    labels: labels.map(Box::new),
                    ..binding
                });
                Bound { filter: Ok(self.join(filter, faults, &binding)), binding }
            }
            Err(refusal) => {
                self.snapshot.census.invalid += 1;
                Bound { binding: Arc::new(binding), filter: Err(Arc::new(refusal)) }
            }
        };
        self.catalog.bindings.insert(id, bound);
    }

    /// Removes a binding, if it is there.
    pub fn unbind(&mut self, id: u64) {
        match self.catalog.bindings.remove(&id).map(|bound| bound.filter) {
            Some(Ok(identity)) => self.leave(&identity, id),
            Some(Err(_)) => self.snapshot.census.invalid -= 1,
            None => {}
        }
    }

    fn join(&mut self, mut filter: Filter, faults: bool, binding: &Arc<Binding<T>>) -> Identity {
        let shared = &mut self.catalog.shared;
        filter.predicate.each_condition(&mut |condition| shared.paths.share(&mut condition.path));
        let filing = Filing::of(&filter.predicate, shared);
        let mut entry = match self.catalog.entries.remove(&(filter.source.clone(), faults)) {
            Some(known) => Entry::clone(&known),
            None => {
                self.catalog.next_entry += 1;
                self.snapshot.census.bytes += entry_bytes::<T>(&filter, &filing);
                Entry {
                    id: self.catalog.next_entry,
                    filter,
                    bindings: SmallMap::default(),
                    faults,
                    scanned: filing.is_scanned(),
                    has_alternatives: filing.has_alternatives(),
                }
            }
        };
        entry.bindings.insert(binding.id, binding.clone());
        *self.snapshot.census.of(entry.status()) += 1;
        self.snapshot.census.bytes += binding_bytes::<T>();
        self.file(entry, &filing)
    }

    fn leave(&mut self, identity: &Identity, id: u64) {
        let Some(known) = self.catalog.entries.remove(identity) else { return };
        let filing = Filing::of(&known.filter.predicate, &mut self.catalog.shared);
        *self.snapshot.census.of(known.status()) -= 1;
        self.snapshot.census.bytes -= binding_bytes::<T>();
        if known.bindings.len() == 1 {
            self.snapshot.census.bytes -= entry_bytes::<T>(&known.filter, &filing);
            self.snapshot.index_mut(known.faults).remove(known.id, &filing);
        } else {
            let mut entry = Entry::clone(&known);
            entry.bindings.remove(&id);
            self.file(entry, &filing);
        }
    }

    fn file(&mut self, entry: Entry<T>, filing: &Filing) -> Identity {
        let identity = (entry.filter.source.clone(), entry.faults);
        let entry = Arc::new(entry);
        self.snapshot.index_mut(entry.faults).insert(entry.id, filing, &entry);
        self.catalog.entries.insert(identity.clone(), entry);
        identity
    }
}

/// An estimate: a compiled condition takes the room of about a dozen bytes of text.
fn entry_bytes<T>(filter: &Filter, filing: &Filing) -> usize {
    let text: usize = filter.source.iter().map(|(_, text)| text.len()).sum();
    size_of::<Entry<T>>()
        + text
        + text * size_of::<Predicate>() / 12
        + filter.regex_bytes
        + filing.bytes()
}

fn binding_bytes<T>() -> usize {
    size_of::<Binding<T>>() + size_of::<Bound<T>>()
}
