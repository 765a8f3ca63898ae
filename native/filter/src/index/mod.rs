//! Proposes the filters that a message may match; the evaluator decides.
//!
//! The index is a tree. A node is a plain list until it holds more than a few postings; then
//! each moves down, under the next key of its sequence. Every part is shared between versions,
//! so a change copies only the way to it.

mod intervals;
mod search;
mod signature;

use crate::interner::Interned;
use crate::languages::predicate::sequences::Sequences;
use crate::message::content::Content;
use crate::meter::{Stop, footprint};

use crate::languages::predicate::keys::{Key, Wanted};
use crate::languages::predicate::probe::Probe;
use crate::maps::{Hashes, SmallMap};
use crate::message::path::Root;
use intervals::Intervals;
pub(crate) use search::Proposal;
use std::sync::Arc;

/// Evaluating this many filters costs about as much as one more level of lookups.
const LIST_LENGTH: usize = 3;

/// What the index holds.
pub(crate) trait Indexed {
    fn id(&self) -> u64;
    fn sequences(&self) -> &Sequences;
    /// Evaluates it, for what that asks of the message. Fails only with [`Stop::Paused`].
    fn try_on(&self, content: &mut Content<'_>) -> Result<(), Stop>;
}

/// An entry's id, and the number of one of its sequences.
type PostingId = (u64, u32);

struct Node<E> {
    /// Once there are branches, only those whose keys have run out.
    postings: SmallMap<PostingId, Arc<E>>,
    branches: SmallMap<Root, Arc<Branches<E>>>,
    /// The memory of the branches, and of all below them.
    bytes_below: usize,
}

/// By the signature of the probe's path, then by the probe.
type Branches<E> = SmallMap<u64, SmallMap<Interned<Probe>, Branch<E>>>;

/// The children that one probe leads to. It uses one of the two maps, as its reading has it.
struct Branch<E> {
    by_hash: Hashes<Child<E>>,
    by_interval: Intervals<Child<E>>,
}

enum Child<E> {
    /// The commonest child, a list of one, without the allocation and the cache miss of a node.
    Posting(Arc<E>, u32),
    Node(Arc<Node<E>>),
}

pub(crate) struct Index<E>(Node<E>);

// By hand, since deriving would ask the same of `E`.
impl<E> Default for Node<E> {
    fn default() -> Self {
        Self { postings: SmallMap::default(), branches: SmallMap::default(), bytes_below: 0 }
    }
}

impl<E> Clone for Node<E> {
    fn clone(&self) -> Self {
        Self { postings: self.postings.clone(), branches: self.branches.clone(), ..*self }
    }
}

impl<E> Clone for Branch<E> {
    fn clone(&self) -> Self {
        Self { by_hash: self.by_hash.clone(), by_interval: self.by_interval.clone() }
    }
}

impl<E> Clone for Child<E> {
    fn clone(&self) -> Self {
        match self {
            Self::Posting(entry, number) => Self::Posting(entry.clone(), *number),
            Self::Node(node) => Self::Node(node.clone()),
        }
    }
}

impl<E> Clone for Index<E> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<E: Indexed> Index<E> {
    pub fn new() -> Self {
        Self(Node::default())
    }

    /// Files `entry`, in place of any that has the same id and sequences.
    pub fn insert(&mut self, entry: &Arc<E>) {
        (0..entry.sequences().count()).for_each(|number| self.0.insert(entry, number, 0));
    }

    pub fn remove(&mut self, entry: &E) {
        for number in 0..entry.sequences().count() {
            self.0.remove((entry.id(), number), entry.sequences().sequence(number));
        }
    }

    /// An estimate, without the entries.
    pub fn bytes(&self) -> usize {
        self.0.heap_bytes()
    }

    pub fn is_empty(&self) -> bool {
        self.0.postings.is_empty() && self.0.branches.is_empty()
    }
}

impl<E: Indexed> Node<E> {
    fn insert(&mut self, entry: &Arc<E>, number: u32, depth: usize) {
        let id = (entry.id(), number);
        let is_list = self.branches.is_empty() && self.postings.len() <= LIST_LENGTH;
        let has_room = self.branches.is_empty() && self.postings.len() < LIST_LENGTH;
        if self.postings.get(&id).is_some() || has_room {
            return self.postings.insert(id, entry.clone());
        }
        if is_list {
            self.split(depth);
        }
        self.file(entry, number, depth);
    }

    /// Moves each posting of a full list down under its next key.
    fn split(&mut self, depth: usize) {
        for ((_, number), listed) in std::mem::take(&mut self.postings).into_entries() {
            self.file(&listed, number, depth);
        }
    }

    /// Puts a posting under its next key, or here if it has none left.
    fn file(&mut self, entry: &Arc<E>, number: u32, depth: usize) {
        match entry.sequences().sequence(number).get(depth) {
            Some(key) => self.change_child(key, |child| child.insert(entry, number, depth + 1)),
            None => self.postings.insert((entry.id(), number), entry.clone()),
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
        let (path, before) = (&key.probe.path, self.bytes_towards(key));
        self.branches.update(path.root, Arc::default, |branches| {
            let branches = Arc::make_mut(branches);
            branches.update(signature::of_probe(&key.probe), SmallMap::default, |probes| {
                let new =
                    || Branch { by_hash: Default::default(), by_interval: Intervals::default() };
                probes.update(key.probe.clone(), new, |branch| {
                    branch.change_child(&key.wanted, change)
                });
                !probes.is_empty()
            });
            !branches.is_empty()
        });
        self.bytes_below = self.bytes_below + self.bytes_towards(key) - before;
    }

    /// The memory of all that changing the child under `key` can change.
    fn bytes_towards(&self, key: &Key) -> usize {
        let branches = self.branches.get(&key.probe.path.root);
        let probes = branches.and_then(|branches| branches.get(&signature::of_probe(&key.probe)));
        let branch = probes.and_then(|probes| probes.get(&key.probe));
        let child = branch.and_then(|branch| match &key.wanted {
            Wanted::Hash(hash) => branch.by_hash.get(*hash),
            Wanted::Overlap(interval) => branch.by_interval.get(interval),
        });
        let of_child = match child {
            Some(Child::Node(node)) => {
                footprint::shared_block(size_of::<Self>()) + node.heap_bytes()
            }
            Some(Child::Posting(..)) | None => 0,
        };
        self.branches.heap_bytes()
            + branches.map_or(0, |branches| {
                footprint::shared_block(size_of::<Branches<E>>()) + branches.heap_bytes()
            })
            + probes.map_or(0, SmallMap::heap_bytes)
            + branch
                .map_or(0, |branch| branch.by_hash.heap_bytes() + branch.by_interval.heap_bytes())
            + of_child
    }

    fn heap_bytes(&self) -> usize {
        self.postings.heap_bytes() + self.bytes_below
    }

    fn from_child(child: Child<E>) -> Self {
        match child {
            Child::Node(node) => Arc::unwrap_or_clone(node),
            Child::Posting(entry, number) => {
                let mut node = Self::default();
                node.postings.insert((entry.id(), number), entry);
                node
            }
        }
    }

    fn into_child(self) -> Option<Child<E>> {
        if self.postings.len() > 1 || !self.branches.is_empty() {
            return Some(Child::Node(Arc::new(self)));
        }
        self.postings
            .into_entries()
            .next()
            .map(|((_, number), entry)| Child::Posting(entry, number))
    }
}

impl<E: Indexed> Branch<E> {
    /// Tells whether any child is left.
    fn change_child(&mut self, wanted: &Wanted, change: impl FnOnce(&mut Node<E>)) -> bool {
        let changed = |child: Option<Child<E>>| {
            let mut node = child.map(Node::from_child).unwrap_or_default();
            change(&mut node);
            node.into_child()
        };
        match wanted {
            Wanted::Hash(hash) => self.by_hash.update(*hash, changed),
            Wanted::Overlap(interval) => self.by_interval.update(interval, changed),
        }
        self.by_hash.len() > 0 || !self.by_interval.is_empty()
    }
}
