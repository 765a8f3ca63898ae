//! A persistent map from hashes. Most have a few entries, for which a trie takes kilobytes.

use crate::meter::footprint;
use smallvec::SmallVec;
use std::convert::Infallible;

const FEW: usize = 32;

type Trie<V> =
    imbl::GenericHashMap<u64, V, foldhash::fast::FixedState, imbl::shared_ptr::DefaultSharedPtr>;

#[derive(Clone, Debug)]
pub(crate) enum Hashes<V> {
    /// Sorted.
    Few(SmallVec<(u64, V), 1>),
    Many(Trie<V>),
}

impl<V> Default for Hashes<V> {
    fn default() -> Self {
        Self::Few(SmallVec::new())
    }
}

impl<V: Clone> Hashes<V> {
    pub fn len(&self) -> usize {
        match self {
            Self::Few(entries) => entries.len(),
            Self::Many(trie) => trie.len(),
        }
    }

    #[inline(always)] // Saves a call on every lookup.
    pub fn get(&self, hash: u64) -> Option<&V> {
        match self {
            Self::Few(entries) => {
                entries.binary_search_by_key(&hash, |entry| entry.0).ok().map(|at| &entries[at].1)
            }
            Self::Many(trie) => trie.get(&hash),
        }
    }

    pub fn try_for_each<'s, E>(
        &'s self,
        mut visit: impl FnMut(u64, &'s V) -> Result<(), E>,
    ) -> Result<(), E> {
        match self {
            Self::Few(entries) => entries.iter().try_for_each(|(hash, value)| visit(*hash, value)),
            Self::Many(trie) => trie.iter().try_for_each(|(hash, value)| visit(*hash, value)),
        }
    }

    /// Gives `change` the value for `hash`, if any, and keeps what it returns.
    pub fn update(&mut self, hash: u64, change: impl FnOnce(Option<V>) -> Option<V>) {
        match self {
            Self::Few(entries) => {
                let place = entries.binary_search_by_key(&hash, |entry| entry.0);
                let (Ok(at) | Err(at)) = place;
                let old = place.is_ok().then(|| entries.remove(at).1);
                if let Some(value) = change(old) {
                    entries.insert(at, (hash, value));
                }
                if entries.len() > FEW {
                    *self = Self::Many(entries.drain(..).collect());
                }
            }
            Self::Many(trie) => {
                let new = change(trie.remove(&hash));
                trie.extend(new.map(|value| (hash, value)));
                if trie.is_empty() {
                    *self = Self::default();
                }
            }
        }
    }

    /// Without what the values hold.
    pub fn heap_bytes(&self) -> usize {
        /// For each entry, at 1, 2, 4, 8, 16 and again 32 entries for each node of the lowest full
        /// level. The trie's leaves have a fixed size, so they fill and split in waves.
        const WAVE: [usize; 6] = [112, 187, 139, 76, 52, 112];
        match self {
            Self::Few(entries) if entries.len() <= 1 => 0,
            Self::Few(entries) => {
                footprint::block(entries.len().next_power_of_two() * size_of::<(u64, V)>())
            }
            Self::Many(trie) => {
                let level = trie.len().max(32).ilog2() as usize;
                let (low, high) = (WAVE[level % 5] << level, WAVE[level % 5 + 1] << (level + 1));
                let past = trie.len().saturating_sub(1 << level);
                (low * ((1 << level) - past) + high * past) >> level
            }
        }
    }
}

/// Looks up many hashes, of which few are there.
pub(crate) struct Sieve<'h, V> {
    hashes: &'h Hashes<V>,
    /// Until `bits` are worth setting.
    lookups_left: usize,
    /// One for each hash, among many more that are clear.
    bits: Vec<u64>,
}

impl<'h, V: Clone> Sieve<'h, V> {
    pub fn new(hashes: &'h Hashes<V>) -> Self {
        Self { hashes, lookups_left: hashes.len() + FEW, bits: Vec::new() }
    }

    #[inline(always)] // Saves a call on every lookup.
    pub fn get(&mut self, hash: u64) -> Option<&'h V> {
        if self.lookups_left > 0 {
            self.lookups_left -= 1;
            if self.lookups_left == 0 {
                self.set_bits();
            }
        } else if self.bits[self.word(hash)] >> (hash % 64) & 1 == 0 {
            return None;
        }
        self.hashes.get(hash)
    }

    fn word(&self, hash: u64) -> usize {
        (hash / 64) as usize & (self.bits.len() - 1)
    }

    #[cold]
    fn set_bits(&mut self) {
        self.bits = vec![0; self.hashes.len().next_power_of_two()];
        let Ok(()) = self.hashes.try_for_each::<Infallible>(|hash, _| {
            let word = self.word(hash);
            self.bits[word] |= 1 << (hash % 64);
            Ok(())
        });
    }
}
