//! Proposes the filters that a message may match; the evaluator decides.
//!
//! The index is a tree. A node is a plain list until it holds more than a few postings; then
//! each moves down, under the next key of its sequence. Every part is shared between versions,
//! so a change copies only the way to it.

mod intervals;
mod keys;
mod probe;
mod search;
mod signature;

use crate::interner::Interner;
use crate::path::{Path, Root};
use crate::predicate::Predicate;
use crate::small_map::SmallMap;
use intervals::Intervals;
use keys::{Key, Wanted};
use probe::Probe;
use std::sync::Arc;

/// Evaluating this many filters costs about as much as one more level of lookups.
const LIST_LENGTH: usize = 3;

/// A filter's id, and which of its sequences this is.
type PostingId = (u64, u32);

#[derive(Clone)]
pub(crate) struct Posting<E> {
    pub entry: E,
    keys: Arc<[Key]>,
}

pub(crate) type Postings<E> = SmallMap<PostingId, Posting<E>>;

#[derive(Clone)]
struct Node<E> {
    /// Once there are branches, only those whose keys have run out.
    postings: Postings<E>,
    branches: SmallMap<Root, Arc<Branches<E>>>,
}

/// By the signature of the probe's path, then by the probe.
type Branches<E> = SmallMap<u64, SmallMap<Arc<Probe>, Branch<E>>>;

/// The children that one probe leads to. It uses one of the two maps, as its reading has it.
#[derive(Clone)]
struct Branch<E> {
    by_hash: imbl::GenericHashMap<
        u64,
        Arc<Node<E>>,
        foldhash::fast::FixedState,
        imbl::shared_ptr::DefaultSharedPtr,
    >,
    by_interval: Intervals<Arc<Node<E>>>,
}

impl<E> Default for Node<E> {
    fn default() -> Self {
        Self { postings: SmallMap::default(), branches: SmallMap::default() }
    }
}

/// Filters share their paths and probes, which saves memory and lets a message's fields be
/// cached by address.
#[derive(Default)]
pub(crate) struct Shared {
    pub paths: Interner<Path>,
    probes: Interner<Probe>,
}

/// Where a filter is filed.
pub(crate) struct Filing(Vec<Arc<[Key]>>);

impl Filing {
    pub fn of(predicate: &Predicate, shared: &mut Shared) -> Self {
        let mut sequences = keys::sequences(predicate);
        for key in sequences.iter_mut().flatten() {
            shared.paths.share(&mut Arc::make_mut(&mut key.probe).path);
            shared.probes.share(&mut key.probe);
        }
        Self(sequences.into_iter().map(Into::into).collect())
    }

    /// Whether the filter gives no key, and so is evaluated for every message.
    pub fn is_scanned(&self) -> bool {
        self.0.iter().any(|sequence| sequence.is_empty())
    }

    /// Whether one message can propose the filter more than once.
    pub fn has_alternatives(&self) -> bool {
        self.0.len() > 1
    }

    /// Roughly what the index spends on it.
    pub fn bytes(&self) -> usize {
        self.0.iter().map(|sequence| 2 * size_of::<Node<usize>>() + size_of_val(&**sequence)).sum()
    }
}

#[derive(Clone)]
pub(crate) struct Index<E>(Node<E>);

impl<E> Default for Index<E> {
    fn default() -> Self {
        Self(Node::default())
    }
}

impl<E: Clone> Index<E> {
    /// Files `entry`, in place of any that has the same id and filing.
    pub fn insert(&mut self, id: u64, filing: &Filing, entry: &E) {
        for (number, keys) in (0..).zip(&filing.0) {
            self.0.insert((id, number), Posting { entry: entry.clone(), keys: keys.clone() }, 0);
        }
    }

    pub fn remove(&mut self, id: u64, filing: &Filing) {
        for (number, keys) in (0..).zip(&filing.0) {
            self.0.remove((id, number), keys);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<E: Clone> Node<E> {
    fn is_empty(&self) -> bool {
        self.postings.is_empty() && self.branches.is_empty()
    }

    fn insert(&mut self, id: PostingId, posting: Posting<E>, depth: usize) {
        let Some(key) = posting.keys.get(depth).cloned() else {
            return self.postings.insert(id, posting);
        };
        if self.postings.get(&id).is_some()
            || (self.branches.is_empty() && self.postings.len() < LIST_LENGTH)
        {
            return self.postings.insert(id, posting);
        }
        self.change_child(&key, |child| child.insert(id, posting, depth + 1));
        // A longer list holds only postings without keys, but for those that it had as a short one.
        if self.postings.len() <= LIST_LENGTH {
            for (id, listed) in std::mem::take(&mut self.postings).into_entries() {
                self.insert(id, listed, depth);
            }
        }
    }

    fn remove(&mut self, id: PostingId, keys: &[Key]) {
        if let (None, [key, rest @ ..]) = (self.postings.remove(&id), keys) {
            self.change_child(key, |child| child.remove(id, rest));
        }
    }

    /// Changes the child under `key`. Whatever is missing on the way is made, and whatever is
    /// empty afterwards is pruned.
    fn change_child(&mut self, key: &Key, change: impl FnOnce(&mut Self)) {
        let path = &key.probe.path;
        self.branches.update(path.root, Arc::default, |branches| {
            let branches = Arc::make_mut(branches);
            branches.update(signature::of_path(path), SmallMap::default, |alike| {
                let new =
                    || Branch { by_hash: Default::default(), by_interval: Intervals::default() };
                alike.update(key.probe.clone(), new, |branch| {
                    branch.change_child(&key.wanted, change)
                });
                !alike.is_empty()
            });
            !branches.is_empty()
        });
    }
}

impl<E: Clone> Branch<E> {
    /// Tells whether any child is left.
    fn change_child(&mut self, wanted: &Wanted, change: impl FnOnce(&mut Node<E>)) -> bool {
        let changed = |child: Option<Arc<Node<E>>>| {
            let mut child = child.unwrap_or_default();
            change(Arc::make_mut(&mut child));
            Some(child).filter(|child| !child.is_empty())
        };
        match wanted {
            Wanted::Hash(hash) => {
                let child = changed(self.by_hash.remove(hash));
                self.by_hash.extend(child.map(|child| (*hash, child)));
            }
            Wanted::Overlap(interval) => {
                if let Some(child) = changed(self.by_interval.remove(interval)) {
                    self.by_interval.insert((**interval).clone(), child);
                }
            }
        }
        !self.by_hash.is_empty() || !self.by_interval.is_empty()
    }
}
