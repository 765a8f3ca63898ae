//! Follows the keys that a message has down the index.

use super::{Branch, Branches, Child, Index, Indexed, Node, signature};
use crate::index::small_map::SmallMap;
use crate::interner::{Id, Interned};
use crate::languages::predicate::interval::{Bound, Interval};
use crate::languages::predicate::probe::{Probe, Reading, Readout};
use crate::message::content::Content;
use crate::message::path::{Field, Root};
use crate::meter::{Stop, price};
use foldhash::HashMap;
use smallvec::SmallVec;
use std::rc::Rc;

/// Up to this many paths in a node, trying each is the cheapest.
const FEW_PATHS: usize = 16;

/// The entries that a message led to, each once for every sequence of it that did.
pub(crate) type Proposal<'i, E> = SmallVec<[&'i E; 16]>;

struct Search<'s, 'i, 'm, E> {
    content: &'s mut Content<'m>,
    proposal: &'s mut Proposal<'i, E>,
    nodes_visited: usize,
    readouts: Option<HashMap<Id<Probe>, Rc<Readout>>>,
    signatures: Vec<(Root, Rc<[u64]>)>,
}

impl<E: Indexed> Index<E> {
    /// Returns the number of nodes visited. Fails only with [`Stop::Paused`].
    pub fn propose<'i>(
        &'i self,
        content: &mut Content<'_>,
        proposal: &mut Proposal<'i, E>,
    ) -> Result<usize, Stop> {
        content.meter().start_binding();
        let mut search =
            Search { content, proposal, nodes_visited: 0, readouts: None, signatures: Vec::new() };
        match search.node(&self.0) {
            // The search has one binding's allowance. Past that, each filter gets its own.
            Err(Stop::WorkLimit) => {
                search.proposal.clear();
                search.whole_node(&self.0)?;
            }
            outcome => outcome?,
        }
        Ok(search.nodes_visited)
    }
}

impl<'i, E: Indexed> Search<'_, 'i, '_, E> {
    fn take_list(&mut self, node: &'i Node<E>) -> Result<(), Stop> {
        self.nodes_visited += 1;
        self.content
            .meter()
            .charge_call(price::HOP + price::POSTING * node.postings.len() as u64)?;
        node.postings.try_for_each(|_, entry| {
            self.proposal.push(entry);
            Ok(())
        })
    }

    fn enter(
        &mut self,
        child: &'i Child<E>,
        node: impl FnOnce(&mut Self, &'i Node<E>) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        match child {
            Child::Node(inner) => node(self, inner),
            Child::Posting(entry, _) => {
                self.proposal.push(entry);
                self.content.meter().charge_call(price::HOP)
            }
        }
    }

    fn node(&mut self, node: &'i Node<E>) -> Result<(), Stop> {
        self.take_list(node)?;
        node.branches.try_for_each(|root, branches| match self.branches(*root, branches) {
            // No filter that needs the body can match.
            Err(Stop::Unreadable) => Ok(()),
            outcome => outcome,
        })
    }

    fn branches(&mut self, root: Root, branches: &'i Branches<E>) -> Result<(), Stop> {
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

    fn probes(&mut self, probes: &'i SmallMap<Interned<Probe>, Branch<E>>) -> Result<(), Stop> {
        probes.try_for_each(|probe, branch| match self.branch(probe, branch) {
            // The filters below are unknown rather than false, and have to be found so.
            Err(Stop::TooDeep) => self.whole_branch(branch),
            outcome => outcome,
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
            self.signatures
                .push((root, signature::of_document(document, self.content.meter())?.into()));
        }
        Ok(self.signatures.iter().find(|known| known.0 == root).map(|known| known.1.clone()))
    }

    fn branch(&mut self, probe: &'i Interned<Probe>, branch: &'i Branch<E>) -> Result<(), Stop> {
        let meter = self.content.meter();
        meter.charge(price::PROBE)?;
        // Nearly always a field is one scalar, or is missing, and needs no readout.
        match self.content.field(&probe.path)?.0 {
            Field::Missing => Ok(()),
            Field::One(value) if value.is_scalar() && probe.casts.is_empty() => {
                if !probe.reading.is_ordered() {
                    let child = probe
                        .reading
                        .hash_of(value, meter)?
                        .and_then(|hash| branch.by_hash.get(hash));
                    child.map_or(Ok(()), |child| self.enter(child, Self::node))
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
        let readouts = self.readouts.get_or_insert_default();
        let readout = match readouts.get(&probe.id()) {
            Some(known) => known.clone(),
            None => {
                self.content.meter().charge(price::READOUT)?;
                let (field, lookup) = self.content.field(&probe.path)?;
                let readout = Rc::new(probe.read(field, lookup)?);
                readouts.entry(probe.id()).or_insert(readout).clone()
            }
        };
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
                .try_for_each(|child| self.enter(child, Self::node));
        }
        branch.by_hash.try_for_each(|hash, child| match hashes.binary_search(&hash) {
            Ok(_) => self.enter(child, Self::node),
            Err(_) => Ok(()),
        })
    }

    fn spans(&mut self, branch: &'i Branch<E>, spans: &[Interval]) -> Result<(), Stop> {
        let mut children = SmallVec::<[_; 4]>::new();
        self.nodes_visited +=
            branch
                .by_interval
                .overlapping(spans, self.content.meter(), &mut |child| children.push(child))?;
        children.iter().try_for_each(|child| self.enter(child, Self::node))
    }

    fn whole_node(&mut self, node: &'i Node<E>) -> Result<(), Stop> {
        self.take_list(node)?;
        node.branches.try_for_each(|_, branches| {
            branches.try_for_each(|_, probes| {
                probes.try_for_each(|_, branch| self.whole_branch(branch))
            })
        })
    }

    fn whole_branch(&mut self, branch: &'i Branch<E>) -> Result<(), Stop> {
        branch.by_hash.try_for_each(|_, child| self.enter(child, Self::whole_node))?;
        branch.by_interval.for_each(&mut |child| self.enter(child, Self::whole_node))
    }
}
