//! The writer's side of a router: what is bound, and where it is filed.

use super::account::Account;
use super::entry::{Entry, Status};
use super::snapshot::Snapshot;
use crate::filter::subscription::Subscription;
use crate::filter::{Filter, Reads};
use crate::languages::refusal::Refusal;
use crate::maps::SmallMap;
use crate::router::binding::Binding;
use crate::value::hash;
use foldhash::HashMap;
use hashbrown::HashTable;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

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

    /// An estimate of the units of work that [were counted](super::Routing::count_work) for its
    /// filter. Bindings with the same filter are judged together, and have the same figure.
    pub fn work(&self) -> u64 {
        self.compiled.as_ref().map_or(0, |entry| entry.work.load(Relaxed))
    }

    /// How much of a body it reads.
    pub fn reads(&self) -> Reads {
        self.compiled.as_ref().map_or(Reads::Nothing, |entry| entry.filter.reads())
    }

    /// Its filter, unless it is invalid.
    pub fn filter(&self) -> Option<&Filter> {
        self.compiled.as_ref().ok().map(|entry| &entry.filter)
    }

    /// Why it is invalid, if it is.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.compiled.as_ref().err().map(|refusal| &**refusal)
    }
}

pub(super) struct Catalog<T> {
    /// By `identity`: bindings with identical filters share an entry.
    entries: HashTable<Arc<Entry<T>>>,
    /// The identity of each valid binding's entry, by the binding's id.
    valid: HashMap<u64, u64>,
    invalid: HashMap<u64, Listed<T>>,
    pub account: Account,
    next_entry: u64,
    /// Old snapshots that somebody still reads, kept so that a writer gets to free them.
    retired: Vec<Arc<Snapshot<T>>>,
}

fn identity<T>(entry: &Arc<Entry<T>>) -> u64 {
    hash(entry.filter.compiled.id())
}

impl<T> Default for Catalog<T> {
    fn default() -> Self {
        let (entries, valid, invalid, account, next_entry, retired) = Default::default();
        Self { entries, valid, invalid, account, next_entry, retired }
    }
}

impl<T> Catalog<T> {
    pub fn retire(&mut self, snapshot: Arc<Snapshot<T>>) {
        self.retired.push(snapshot);
        self.retired.retain(|snapshot| Arc::strong_count(snapshot) > 1);
        if self.valid.len() < self.valid.capacity() / 8 {
            self.valid.shrink_to_fit();
            self.entries.shrink_to_fit(identity);
        }
    }

    pub fn is_being_read(&self) -> bool {
        self.retired.iter().any(|snapshot| Arc::strong_count(snapshot) > 1)
    }

    pub fn list(&self) -> Vec<Listed<T>> {
        let invalid = self
            .invalid
            .values()
            .map(|one| Listed { binding: one.binding.clone(), compiled: one.compiled.clone() });
        let valid = self.entries.iter().flat_map(|entry| {
            entry
                .bindings
                .clone()
                .into_entries()
                .map(|(_, binding)| Listed { binding, compiled: Ok(entry.clone()) })
        });
        invalid.chain(valid).collect()
    }

    fn take(&mut self, identity: u64, is_it: impl Fn(&Entry<T>) -> bool) -> Option<Arc<Entry<T>>> {
        self.entries.find_entry(identity, |entry| is_it(entry)).ok().map(|found| found.remove().0)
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
        let binding = Binding {
            id,
            destination: destination.into(),
            payload,
            custom: None,
            is_selective: false,
            labels: None,
            priority: None,
        };
        match subscription {
            Ok(Subscription { filter, faults, custom, labels, priority }) => {
                let is_selective = !faults && (custom.is_some() || !filter.takes_everything());
                self.join(
                    filter,
                    faults,
                    Binding {
                        custom: custom.map(Box::new),
                        labels: labels.map(Box::new),
                        is_selective,
                        priority,
                        ..binding
                    },
                );
            }
            Err(refusal) => {
                self.catalog.invalid.insert(
                    id,
                    Listed { binding: Arc::new(binding), compiled: Err(Arc::new(refusal)) },
                );
                self.snapshot.census.invalid += 1;
            }
        }
    }

    /// The binding with this id, unless it is invalid.
    pub fn get(&self, id: u64) -> Option<&Binding<T>> {
        let entries = self.catalog.entries.iter_hash(*self.catalog.valid.get(&id)?);
        entries.filter_map(|entry| entry.bindings.get(&id)).map(|binding| &**binding).next()
    }

    /// Removes a binding, if it is there.
    pub fn unbind(&mut self, id: u64) {
        if let Some(identity) = self.catalog.valid.remove(&id) {
            self.leave(identity, id);
        } else if self.catalog.invalid.remove(&id).is_some() {
            self.snapshot.census.invalid -= 1;
        }
    }

    fn join(&mut self, filter: Filter, faults: bool, binding: Binding<T>) {
        let identity = hash(filter.compiled.id());
        self.catalog.valid.insert(binding.id, identity);
        let mut entry = match self
            .catalog
            .take(identity, |known| known.faults == faults && known.filter == filter)
        {
            Some(known) => Entry::clone(&known),
            None => {
                self.catalog.account.add_entry::<T>(&filter);
                filter.count_in(&mut self.snapshot.demand, 1);
                self.catalog.next_entry += 1;
                Entry {
                    id: self.catalog.next_entry,
                    has_alternatives: filter.compiled.sequences.count() > 1,
                    filter,
                    bindings: SmallMap::default(),
                    work: 0.into(),
                    faults,
                }
            }
        };
        self.catalog.account.add_binding(&binding);
        entry.bindings.insert(binding.id, Arc::new(binding));
        *self.snapshot.census.of(entry.status()) += 1;
        self.file(entry);
    }

    fn leave(&mut self, identity: u64, id: u64) {
        let Some(known) = self.catalog.take(identity, |known| known.bindings.get(&id).is_some())
        else {
            return;
        };
        *self.snapshot.census.of(known.status()) -= 1;
        known.bindings.get(&id).inspect(|binding| self.catalog.account.remove_binding(binding));
        if known.bindings.len() == 1 {
            self.catalog.account.remove_entry::<T>(&known.filter);
            known.filter.count_in(&mut self.snapshot.demand, -1);
            self.snapshot.index_mut(known.faults).remove(&known);
        } else {
            let mut entry = Entry::clone(&known);
            entry.bindings.remove(&id);
            self.file(entry);
        }
    }

    fn file(&mut self, entry: Entry<T>) {
        let entry = Arc::new(entry);
        self.snapshot.index_mut(entry.faults).insert(&entry);
        self.catalog.entries.insert_unique(identity(&entry), entry, identity);
    }
}
