//! One shared copy of each distinct value in the process, for as long as anything uses it.

use crate::meter::footprint::{Footprint, shared_block, table_slot};
use crate::value::hash;
use foldhash::HashMap;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// A kind of value that is shared.
pub(crate) trait Intern: Sized + 'static {
    /// What makes two of them the same.
    type Key: Eq + Hash;

    fn key(&self) -> &Self::Key;
    /// The memory that it holds, without other interned values.
    fn heap_bytes(&self) -> usize;
    fn interner() -> &'static Interner<Self>;
}

/// Names one copy of a value, and never another. Caches are keyed by it.
pub(crate) struct Id<T>(NonZeroU64, PhantomData<fn() -> T>);

/// A value with an [`Id`]. It compares and hashes as its key does.
pub(crate) struct Interned<T: Intern>(Arc<Slot<T>>);

/// An interned value of any kind, for counting it once among its users.
#[derive(Clone, Copy)]
pub(crate) struct Share {
    pub id: NonZeroU64,
    pub bytes: usize,
}

struct Slot<T: Intern> {
    id: Id<T>,
    value: T,
    /// The hash that the interner knows it by, if it does.
    listed: Option<u64>,
    footprint: Footprint,
}

/// By hash alone: two values that collide are merely not shared.
type Table<T> = HashMap<u64, Weak<Slot<T>>>;

pub(crate) struct Interner<T: Intern>(Mutex<Option<Table<T>>>);

impl<T: Intern> Interner<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// No slot may be dropped under this lock, as dropping takes it.
    fn table(&self) -> MutexGuard<'_, Option<Table<T>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Intern> Interned<T> {
    /// The shared copy of `value`.
    pub fn new(value: T) -> Self {
        if let Some(known) = Self::find(value.key()) {
            return known;
        }
        let hash = hash(value.key());
        let new = Self::slot(value, Some(hash));
        T::interner().table().get_or_insert_default().insert(hash, Arc::downgrade(&new.0));
        new
    }

    /// The shared copy, if there is one.
    pub fn find(key: &T::Key) -> Option<Self> {
        let hash = hash(key);
        let known = T::interner().table().as_ref().and_then(|table| table.get(&hash)?.upgrade());
        known.filter(|known| known.value.key() == key).map(Self)
    }

    /// A copy of its own, for a value that does not last.
    pub fn unshared(value: T) -> Self {
        Self::slot(value, None)
    }

    fn slot(value: T, listed: Option<u64>) -> Self {
        let bytes =
            || shared_block(size_of::<Slot<T>>()) + table_slot::<[u64; 2]>() + value.heap_bytes();
        let footprint = listed.map_or_else(Footprint::default, |_| Footprint::new(bytes()));
        static IDS: AtomicU64 = AtomicU64::new(0);
        Self(Arc::new(Slot {
            id: Id(NonZeroU64::MIN.saturating_add(IDS.fetch_add(1, Relaxed)), PhantomData),
            value,
            listed,
            footprint,
        }))
    }

    #[inline] // For the router, which is compiled in its user's crate.
    pub fn id(&self) -> Id<T> {
        self.0.id
    }

    pub fn share(&self) -> Share {
        Share { id: self.0.id.0, bytes: self.0.footprint.bytes() }
    }
}

impl<T: Intern> Drop for Slot<T> {
    fn drop(&mut self) {
        let Some(hash) = self.listed else { return };
        if let Some(table) = &mut *T::interner().table()
            && table.get(&hash).is_some_and(|slot| slot.strong_count() == 0)
        {
            table.remove(&hash);
            if table.len() < table.capacity() / 8 {
                table.shrink_to_fit();
            }
        }
    }
}

// By hand, since deriving would ask the same of `T`.

impl<T> Copy for Id<T> {}

impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Eq for Id<T> {}

impl<T> PartialEq for Id<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Hash for Id<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T: Intern> Clone for Interned<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Intern> Deref for Interned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.value
    }
}

impl<T: Intern> Eq for Interned<T> {}

impl<T: Intern> PartialEq for Interned<T> {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id() || self.key() == other.key()
    }
}

impl<T: Intern + Ord> Ord for Interned<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.id() == other.id() { Ordering::Equal } else { (**self).cmp(other) }
    }
}

impl<T: Intern + Ord> PartialOrd for Interned<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: Intern> Hash for Interned<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl<T: Intern + fmt::Debug> fmt::Debug for Interned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
