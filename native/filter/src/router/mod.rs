//! The bindings of one exchange. Readers take an immutable snapshot and never wait; writers take
//! turns.

mod account;
pub(crate) mod audience;
pub(crate) mod binding;
mod catalog;
mod entry;
mod routing;
mod snapshot;

pub use catalog::{Batch, Listed};
pub use entry::{Census, Status};
pub use routing::{Routing, Trouble};
pub use snapshot::Snapshot;

use arc_swap::ArcSwap;
use catalog::Catalog;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard};

/// A set of bindings that can change while messages are routed.
pub struct Router<T> {
    current: ArcSwap<Snapshot<T>>,
    catalog: Mutex<Catalog<T>>,
}

impl<T> Router<T> {
    /// An empty router. With `audiences`, a message's `x-json-audience` header narrows delivery.
    pub fn new(audiences: bool) -> Self {
        Self { current: ArcSwap::from_pointee(Snapshot::new(audiences)), catalog: Mutex::default() }
    }

    /// The bindings as they are now.
    pub fn snapshot(&self) -> impl Deref<Target = Arc<Snapshot<T>>> {
        self.current.load()
    }

    /// Makes changes, which readers see all at once. The cost is that of the filters changed,
    /// times the logarithm of the number of others.
    pub fn update<R>(&self, change: impl FnOnce(&mut Batch<'_, T>) -> R) -> R {
        let mut catalog = self.catalog();
        let mut snapshot = Snapshot::clone(&self.current.load());
        let answer = change(&mut Batch { catalog: &mut catalog, snapshot: &mut snapshot });
        snapshot.census.bytes = catalog.account.total(snapshot.index_bytes());
        catalog.retire(self.current.swap(Arc::new(snapshot)));
        answer
    }

    /// Frees everything, and leaves a snapshot that [is closed](Snapshot::is_closed). It waits
    /// for readers, so that the freeing does not fall to one of them.
    pub fn close(&self) {
        self.close_with(|| ());
    }

    /// Like [`Router::close`]. `end_readers` is called once no new one can get at the bindings.
    pub fn close_with(&self, end_readers: impl FnOnce()) {
        let mut catalog = self.catalog();
        let last = self.current.swap(Arc::new(Snapshot::closed()));
        catalog.retire(last);
        end_readers();
        while catalog.is_being_read() {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        *catalog = Catalog::default();
    }

    /// Every binding, in the order of their ids, and the snapshot that holds just those.
    pub fn list(&self) -> (Vec<Listed<T>>, Arc<Snapshot<T>>) {
        let catalog = self.catalog();
        let (mut listed, snapshot) = (catalog.list(), self.current.load_full());
        drop(catalog);
        listed.sort_unstable_by_key(|one| one.binding.id);
        (listed, snapshot)
    }

    fn catalog(&self) -> MutexGuard<'_, Catalog<T>> {
        self.catalog.lock().expect("an earlier update panicked, so the router has to be rebuilt")
    }
}
