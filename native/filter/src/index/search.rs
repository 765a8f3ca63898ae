//! Follows the keys that a message has down the index.

use super::{Branch, Branches, Child, Index, Indexed, Node, signature};
use crate::interner::{Id, Interned};
use crate::languages::predicate::interval::{Bound, Interval};
use crate::languages::predicate::probe::{Probe, Read, Reading, Readout};
use crate::maps::{Sieve, SmallMap};
use crate::message::content::Content;
use crate::message::path::{Field, Root};
use crate::meter::{Stop, price};
use crate::value::{Value, hash};
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

/// Up to this many paths in a node, trying each is the cheapest.
const FEW_PATHS: usize = 16;

/// The work of a probe counts for the filters below it, unless more than this many share it.
const FEW_READERS: usize = 64;

/// Up to so many filters search a string sooner than its windows are read: a short string, and any other.
const FEW_SEARCHES: usize = 12;
const MANY_SEARCHES: usize = 32;
const SHORT_TEXT: usize = 64;

/// What a search found.
pub(crate) struct Proposal<'i, E> {
    /// Each is there once for every sequence of it that the message has.
    pub entries: SmallVec<&'i E, 16>,
    pub nodes_visited: usize,
    /// Samples of the search's work.
    pub costs: Vec<(&'i E, u64)>,
}

impl<E> Default for Proposal<'_, E> {
    fn default() -> Self {
        Self { entries: SmallVec::new(), nodes_visited: 0, costs: Vec::new() }
    }
}

struct Search<'s, 'i, 'm, E> {
    content: &'s mut Content<'m>,
    proposal: &'s mut Proposal<'i, E>,
    has_body: bool,
    /// The ids of the entries that were tried on an unreadable body.
    tried: Option<HashSet<u64>>,
    readouts: Option<HashMap<Id<Probe>, Rc<Readout>>>,
    signatures: Vec<(Root, Option<Rc<[u64]>>)>,
}

impl<E: Indexed> Index<E> {
    /// Fails only with [`Stop::Paused`].
    pub fn propose<'i>(
        &'i self,
        content: &mut Content<'_>,
        proposal: &mut Proposal<'i, E>,
    ) -> Result<(), Stop> {
        content.meter().start_binding();
        let mut search = Search {
            content,
            proposal,
            has_body: false,
            tried: None,
            readouts: None,
            signatures: Vec::new(),
        };
        match search.node(&self.0) {
            // The search has an allowance, as a binding has. Past that, each filter gets its own.
            Err(Stop::WorkLimit) => {
                search.proposal.entries.clear();
                self.0.each_entry(&mut |entry| search.take(entry))
            }
            outcome => outcome,
        }
    }
}

impl<'i, E: Indexed> Search<'_, 'i, '_, E> {
    fn take(&mut self, entry: &'i E) -> Result<(), Stop> {
        self.proposal.entries.push(entry);
        self.content.meter().charge_call(price::HOP)
    }

    fn enter(&mut self, child: &'i Child<E>) -> Result<(), Stop> {
        match child {
            Child::Node(inner) => self.node(inner),
            Child::Posting(entry, _) => self.take(entry),
        }
    }

    fn node(&mut self, node: &'i Node<E>) -> Result<(), Stop> {
        self.proposal.nodes_visited += 1;
        self.content
            .meter()
            .charge_call(price::HOP + price::POSTING * node.postings.len() as u64)?;
        self.proposal.entries.reserve(node.postings.len());
        node.postings.try_for_each(|_, entry| {
            self.proposal.entries.push(entry);
            Ok(())
        })?;
        node.branches.try_for_each(|root, branches| self.branches(*root, branches))
    }

    fn branches(&mut self, root: Root, branches: &'i Branches<E>) -> Result<(), Stop> {
        if root.is_body() && !self.has_body {
            if !self.content.try_body(root)? {
                return self.without_body(branches);
            }
            self.has_body = true;
            let meter = self.content.meter();
            meter.grant(price::shared_allowance(meter.body_bytes.get()));
        }
        if branches.len() > FEW_PATHS
            && let Some(signatures) = self.signatures(root, branches.len())?
        {
            self.content.meter().charge(price::SIGNATURE_LOOKUP * signatures.len() as u64)?;
            return signatures
                .iter()
                .filter_map(|found| branches.get(found))
                .try_for_each(|probes| self.probes(probes));
        }
        branches.try_for_each(|_, probes| self.probes(probes))
    }

    /// No filter below can match. But the body was needed only if one of them gets as far as asking for it,
    /// past its tests of the headers that have no key.
    #[cold]
    fn without_body(&mut self, branches: &'i Branches<E>) -> Result<(), Stop> {
        let (content, tried) = (&mut *self.content, self.tried.get_or_insert_default());
        let mut ask = |entry: &E| {
            if content.proved_unreadable() {
                return Err(Stop::Unreadable);
            }
            content.meter().charge_call(price::HOP)?;
            let allowance = Cell::new(0);
            let meter = content.meter();
            if tried.insert(entry.id()) {
                meter.charging(&allowance, || entry.try_on(content))
            } else {
                Ok(())
            }
        };
        match branches
            .try_for_each(|_, probes| probes.try_for_each(|_, branch| branch.each_entry(&mut ask)))
        {
            Err(paused @ Stop::Paused(_)) => Err(paused),
            _ => Ok(()),
        }
    }

    fn probes(&mut self, probes: &'i SmallMap<Interned<Probe>, Branch<E>>) -> Result<(), Stop> {
        probes.try_for_each(|probe, branch| {
            let outcome = self.branch(probe, branch);
            self.sample(branch);
            match outcome {
                // The filters below are unknown rather than false, and have to be found so.
                Err(Stop::TooDeep) => branch.each_entry(&mut |entry| self.take(entry)),
                outcome => outcome,
            }
        })
    }

    /// The signatures of a part of the message, if going by them beats trying `paths` paths.
    #[inline(never)] // Keeps its frame out of a recursion.
    fn signatures(&mut self, root: Root, paths: usize) -> Result<Option<Rc<[u64]>>, Stop> {
        let document = *self.content.root(root)?;
        let hidden = root == Root::Headers && !self.content.headers()?.too_deep.is_empty();
        if hidden || signature::estimate(document) >= paths {
            return Ok(None);
        }
        if self.signatures.iter().all(|known| known.0 != root) {
            self.signatures.push((
                root,
                signature::of_document(document, self.content.meter())?.map(Rc::from),
            ));
        }
        Ok(self.signatures.iter().find(|known| known.0 == root).and_then(|known| known.1.clone()))
    }

    fn branch(&mut self, probe: &'i Interned<Probe>, branch: &'i Branch<E>) -> Result<(), Stop> {
        let meter = self.content.meter();
        meter.charge(price::PROBE)?;
        if let Some(known) = self.readouts.as_ref().and_then(|readouts| readouts.get(&probe.id())) {
            return self.follow(branch, &known.clone());
        }
        // Nearly always a field is one scalar, or is missing, and needs no readout.
        match self.content.field(&probe.path)?.0 {
            field if let Some(hashing) = probe.hashing() => {
                let child = branch.by_hash.get(hash(hashing.bucket(field, meter)?));
                child.map_or(Ok(()), |child| self.enter(child))
            }
            Field::Missing => Ok(()),
            field if probe.reading.is_window() => {
                let is_short =
                    matches!(field, Field::One(Value::String(text)) if text.len() <= SHORT_TEXT);
                if branch.has_more_than(if is_short { FEW_SEARCHES } else { MANY_SEARCHES }) {
                    self.by_windows(probe, branch)
                } else {
                    branch.each_entry(&mut |entry| self.take(entry))
                }
            }
            Field::One(value) if value.is_scalar() && probe.casts.is_empty() => {
                if !probe.reading.is_ordered() {
                    let child = probe
                        .reading
                        .hash_of(value, meter)?
                        .and_then(|hash| branch.by_hash.get(hash));
                    child.map_or(Ok(()), |child| self.enter(child))
                } else if Reading::ordering(*value) == Some(probe.reading) {
                    let point = Interval { low: Bound::of(*value), high: Bound::of(*value) };
                    self.spans(branch, &[point])
                } else {
                    Ok(())
                }
            }
            _ => self.by_readout(probe, branch),
        }
    }

    #[inline(never)] // Keeps its frame out of a recursion.
    fn by_readout(&mut self, probe: &Interned<Probe>, branch: &'i Branch<E>) -> Result<(), Stop> {
        self.content.meter().charge(price::READOUT)?;
        let (field, lookup) = self.content.field(&probe.path)?;
        let readout = Rc::new(probe.read(field, lookup)?);
        self.readouts.get_or_insert_default().insert(probe.id(), readout.clone());
        // Now, or it would fall to the next probe below.
        self.sample(branch);
        self.follow(branch, &readout)
    }

    /// A string has too many windows to keep them as a readout.
    #[inline(never)] // Keeps its frame out of a recursion.
    fn by_windows(&mut self, probe: &Probe, branch: &'i Branch<E>) -> Result<(), Stop> {
        let (field, lookup) = self.content.field(&probe.path)?;
        let (mut sieve, mut found) = (Sieve::new(&branch.by_hash), BTreeMap::new());
        probe.each(field, lookup, &mut |read| {
            if let Read::Hash(hash) = read
                && let Some(child) = sieve.get(hash)
            {
                found.insert(hash, child);
            }
            Ok(())
        })?;
        self.sample(branch);
        found.into_values().try_for_each(|child| self.enter(child))
    }

    fn follow(&mut self, branch: &'i Branch<E>, readout: &Readout) -> Result<(), Stop> {
        self.hashes(branch, &readout.hashes)?;
        self.spans(branch, &readout.spans)
    }

    /// Loops over the fewer of the message's hashes and the branch's.
    fn hashes(&mut self, branch: &'i Branch<E>, hashes: &[u64]) -> Result<(), Stop> {
        self.content.meter().charge(price::HOP * hashes.len().min(branch.by_hash.len()) as u64)?;
        if hashes.len() <= branch.by_hash.len() {
            return hashes
                .iter()
                .filter_map(|hash| branch.by_hash.get(*hash))
                .try_for_each(|child| self.enter(child));
        }
        branch.by_hash.try_for_each(|hash, child| match hashes.binary_search(&hash) {
            Ok(_) => self.enter(child),
            Err(_) => Ok(()),
        })
    }

    fn spans(&mut self, branch: &'i Branch<E>, spans: &[Interval]) -> Result<(), Stop> {
        let mut children = SmallVec::<_, 4>::new();
        self.proposal.nodes_visited +=
            branch
                .by_interval
                .overlapping(spans, self.content.meter(), &mut |child| children.push(child))?;
        children.iter().try_for_each(|child| self.enter(child))
    }

    /// Gives the latest work to the filters for which a probe did it.
    #[inline(always)] // It seldom has anything to do.
    fn sample(&mut self, branch: &'i Branch<E>) {
        if let Some(units) = self.content.meter().sample() {
            self.attribute(branch, units);
        }
    }

    #[cold]
    fn attribute(&mut self, branch: &'i Branch<E>, units: u64) {
        let mut readers = Vec::new();
        // One filter may have many postings.
        _ = branch.each_entry(&mut |entry| {
            readers.push(entry);
            if readers.len() < FEW_READERS * 2 { Ok(()) } else { Err(()) }
        });
        readers.sort_unstable_by_key(|entry| entry.id());
        readers.dedup_by_key(|entry| entry.id());
        if readers.len() <= FEW_READERS {
            self.proposal
                .costs
                .extend(readers.iter().map(|entry| (*entry, units / readers.len() as u64)));
        }
    }
}

impl<E> Node<E> {
    /// Visits the entry of each posting, here and below.
    fn each_entry<'i, X>(
        &'i self,
        visit: &mut impl FnMut(&'i E) -> Result<(), X>,
    ) -> Result<(), X> {
        self.postings.try_for_each(|_, entry| visit(entry))?;
        self.branches.try_for_each(|_, branches| {
            branches
                .try_for_each(|_, probes| probes.try_for_each(|_, branch| branch.each_entry(visit)))
        })
    }
}

impl<E> Branch<E> {
    fn has_more_than(&self, postings: usize) -> bool {
        let mut left = postings;
        self.by_hash.len() > postings
            || self
                .each_entry(&mut |_| left.checked_sub(1).map(|fewer| left = fewer).ok_or(()))
                .is_err()
    }

    fn each_entry<'i, X>(
        &'i self,
        visit: &mut impl FnMut(&'i E) -> Result<(), X>,
    ) -> Result<(), X> {
        let mut enter = |child: &'i Child<E>| match child {
            Child::Node(node) => node.each_entry(visit),
            Child::Posting(entry, _) => visit(entry),
        };
        self.by_hash.try_for_each(|_, child| enter(child))?;
        self.by_interval.for_each(&mut enter)
    }
}
