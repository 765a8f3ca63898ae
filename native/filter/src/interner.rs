//! One shared copy of each distinct value.

use foldhash::HashSet;
use std::hash::Hash;
use std::sync::Arc;

pub(crate) struct Interner<T> {
    known: HashSet<Arc<T>>,
    sweep_at: usize,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { known: HashSet::default(), sweep_at: 0 }
    }
}

impl<T: Eq + Hash> Interner<T> {
    pub fn share(&mut self, value: &mut Arc<T>) {
        if let Some(known) = self.known.get(value) {
            *value = known.clone();
            return;
        }
        // Sweeping whenever the set has doubled costs a constant per value.
        if self.known.len() >= self.sweep_at {
            self.known.retain(|known| Arc::strong_count(known) > 1);
            self.sweep_at = self.known.len() * 2 + 16;
            self.known.shrink_to(self.sweep_at);
        }
        self.known.insert(value.clone());
    }
}
