//! An ordered map that is cheap to clone at any size, and costs no allocation for one entry.

use crate::meter::footprint;
use imbl::OrdMap;
use smallvec::SmallVec;

/// Up to this size, copying a vector beats sharing a tree.
const FEW: usize = 16;

#[derive(Clone)]
pub(crate) enum SmallMap<K, V> {
    Few(SmallVec<(K, V), 1>),
    Many(Box<OrdMap<K, V>>),
}

impl<K, V> Default for SmallMap<K, V> {
    fn default() -> Self {
        Self::Few(SmallVec::new())
    }
}

impl<K: Ord + Clone, V: Clone> SmallMap<K, V> {
    pub fn len(&self) -> usize {
        match self {
            Self::Few(entries) => entries.len(),
            Self::Many(map) => map.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Without what the keys and values hold.
    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Few(entries) if entries.len() <= 1 => 0,
            Self::Few(entries) => {
                footprint::block(entries.len().next_power_of_two() * size_of::<(K, V)>())
            }
            // The tree's pages are between half full and full.
            Self::Many(map) => map.len() * (size_of::<(K, V)>() + 4) * 9 / 5,
        }
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        match self {
            Self::Few(entries) => {
                entries.iter().find(|entry| entry.0 == *key).map(|entry| &entry.1)
            }
            Self::Many(map) => map.get(key),
        }
    }

    pub fn insert(&mut self, key: K, value: V) {
        match self {
            Self::Few(entries) => match entries.binary_search_by(|entry| entry.0.cmp(&key)) {
                Ok(at) => entries[at].1 = value,
                Err(at) if entries.len() < FEW => entries.insert(at, (key, value)),
                Err(_) => {
                    *self = Self::Many(Box::new(entries.drain(..).chain([(key, value)]).collect()))
                }
            },
            Self::Many(map) => drop(map.insert(key, value)),
        }
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        match self {
            Self::Few(entries) => {
                entries.iter().position(|entry| entry.0 == *key).map(|at| entries.remove(at).1)
            }
            Self::Many(map) => map.remove(key),
        }
    }

    /// Changes the value at `key`, made by `new` if need be, and drops it unless `change` says
    /// that it is still wanted.
    pub fn update(&mut self, key: K, new: impl FnOnce() -> V, change: impl FnOnce(&mut V) -> bool) {
        let mut value = self.remove(&key).unwrap_or_else(new);
        if change(&mut value) {
            self.insert(key, value);
        }
    }

    pub fn try_for_each<'s, E>(
        &'s self,
        mut visit: impl FnMut(&'s K, &'s V) -> Result<(), E>,
    ) -> Result<(), E> {
        match self {
            Self::Few(entries) => entries.iter().try_for_each(|(key, value)| visit(key, value)),
            Self::Many(map) => map.iter().try_for_each(|(key, value)| visit(key, value)),
        }
    }

    pub fn into_entries(self) -> impl Iterator<Item = (K, V)> {
        match self {
            Self::Few(entries) => entries.into_iter(),
            Self::Many(map) => map.into_iter().collect::<SmallVec<_, _>>().into_iter(),
        }
    }
}
