//! Follows the keys that a message has down the index.

use super::intervals::{Bound, Interval};
use super::probe::{Probe, Reading, Readout};
use super::{Branch, Branches, Index, Node, Postings, signature};
use crate::budget::{STEP, Stop};
use crate::content::Content;
use crate::path::{Field, Root};
use crate::small_map::SmallMap;
use crate::value::Value;
use foldhash::HashMap;
use smallvec::SmallVec;
use std::rc::Rc;
use std::sync::Arc;

/// Up to this many paths in a node, trying each is the cheapest.
const FEW_PATHS: usize = 16;
/// A step to another node is likely a cache miss.
const NODE_COST: u64 = STEP * 10;

/// The lists that a message led to. Each is there once.
pub(crate) struct Proposal<'i, E> {
    pub lists: SmallVec<[&'i Postings<E>; 8]>,
    pub nodes_visited: usize,
}

struct Search<'s, 'i, 'm, E> {
    content: &'s mut Content<'m>,
    proposal: &'s mut Proposal<'i, E>,
    /// By the address of the probe.
    readouts: Option<HashMap<usize, Rc<Readout>>>,
    signatures: Vec<(Root, Rc<[u64]>)>,
}

impl<E: Clone> Index<E> {
    /// Fails only with [`Stop::Paused`].
    #[inline]
    pub fn propose<'i>(&'i self, content: &mut Content<'_>) -> Result<Proposal<'i, E>, Stop> {
        content.meter().start_binding();
        let mut proposal = Proposal { lists: SmallVec::new(), nodes_visited: 0 };
        let mut search =
            Search { content, proposal: &mut proposal, readouts: None, signatures: Vec::new() };
        match search.node(&self.0) {
            // The search has one binding's allowance. Past that, each filter gets its own.
            Err(Stop::WorkLimit) => {
                search.proposal.lists.clear();
                search.whole_node(&self.0)?;
            }
            outcome => outcome?,
        }
        Ok(proposal)
    }
}

impl<'i, E: Clone> Search<'_, 'i, '_, E> {
    #[inline]
    fn take_list(&mut self, node: &'i Node<E>) -> Result<(), Stop> {
        self.proposal.nodes_visited += 1;
        if !node.postings.is_empty() {
            self.proposal.lists.push(&node.postings);
        }
        self.content.meter().charge_call(NODE_COST)
    }

    fn node(&mut self, node: &'i Node<E>) -> Result<(), Stop> {
        self.take_list(node)?;
        node.branches.try_for_each(|root, branches| match self.branches(*root, branches) {
            // No filter that needs the body can match.
            Err(Stop::Unreadable) => Ok(()),
            outcome => outcome,
        })
    }

    #[inline]
    fn branches(&mut self, root: Root, branches: &'i Branches<E>) -> Result<(), Stop> {
        if branches.len() > FEW_PATHS
            && let Some(signatures) = self.signatures(root, branches.len())?
        {
            self.content.meter().charge(STEP * 6 * signatures.len() as u64)?;
            return signatures
                .iter()
                .filter_map(|found| branches.get(found))
                .try_for_each(|alike| self.alike(alike));
        }
        branches.try_for_each(|_, alike| self.alike(alike))
    }

    #[inline]
    fn alike(&mut self, alike: &'i SmallMap<Arc<Probe>, Branch<E>>) -> Result<(), Stop> {
        alike.try_for_each(|probe, branch| self.branch(probe, branch))
    }

    /// The signatures of a part of the message, if going by them beats trying `paths` paths.
    #[inline(never)]
    fn signatures(&mut self, root: Root, paths: usize) -> Result<Option<Rc<[u64]>>, Stop> {
        let document = self.content.root(root)?;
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

    fn branch(&mut self, probe: &'i Probe, branch: &'i Branch<E>) -> Result<(), Stop> {
        let meter = self.content.meter();
        meter.charge(STEP * 2)?;
        // Nearly always a field is one scalar, or is missing, and needs no readout.
        let plain = self.content.field(&probe.path, |field| {
            Ok(match field {
                Field::Missing => Some(Value::Null),
                Field::One(value) if value.is_scalar() && probe.casts.is_empty() => Some(*value),
                _ => None,
            })
        });
        let outcome = match plain {
            Ok(Some(value)) if probe.reading.is_ordered() => {
                if Reading::ordering(value) != Some(probe.reading) {
                    return Ok(());
                }
                let point = Bound::of(value);
                return self.spans(branch, &[Interval { low: point.clone(), high: point }]);
            }
            Ok(Some(value)) => {
                let child =
                    probe.reading.hash_of(value, meter)?.and_then(|hash| branch.by_hash.get(&hash));
                return child.map_or(Ok(()), |child| self.node(child));
            }
            Ok(None) => self.readout(probe),
            Err(stop) => Err(stop),
        };
        match outcome {
            Ok(readout) => self
                .hashes(branch, &readout.hashes)
                .and_then(|()| self.spans(branch, &readout.spans)),
            // The filters below are unknown rather than false, and have to be found so.
            Err(Stop::TooDeep) => self.whole_branch(branch),
            Err(stop) => Err(stop),
        }
    }

    #[inline(never)]
    fn readout(&mut self, probe: &Probe) -> Result<Rc<Readout>, Stop> {
        let address = std::ptr::from_ref(probe).addr();
        let readouts = self.readouts.get_or_insert_default();
        if let Some(known) = readouts.get(&address) {
            return Ok(known.clone());
        }
        let members = self.content.members;
        members.meter.charge(STEP * 20)?;
        let readout = self.content.field(&probe.path, |field| probe.read(field, members))?;
        Ok(readouts.entry(address).or_insert(Rc::new(readout)).clone())
    }

    /// Loops over the fewer of the message's hashes and the branch's.
    fn hashes(&mut self, branch: &'i Branch<E>, hashes: &[u64]) -> Result<(), Stop> {
        self.content.meter().charge(NODE_COST * hashes.len().min(branch.by_hash.len()) as u64)?;
        if hashes.len() <= branch.by_hash.len() {
            return hashes
                .iter()
                .filter_map(|hash| branch.by_hash.get(hash))
                .try_for_each(|child| self.node(child));
        }
        let mut shared =
            branch.by_hash.iter().filter(|(hash, _)| hashes.binary_search(hash).is_ok());
        shared.try_for_each(|(_, child)| self.node(child))
    }

    fn spans(&mut self, branch: &'i Branch<E>, spans: &[Interval]) -> Result<(), Stop> {
        let mut children = SmallVec::<[_; 4]>::new();
        self.proposal.nodes_visited +=
            branch
                .by_interval
                .overlapping(spans, self.content.meter(), &mut |child| children.push(child))?;
        children.into_iter().try_for_each(|child| self.node(child))
    }

    fn whole_node(&mut self, node: &'i Node<E>) -> Result<(), Stop> {
        self.take_list(node)?;
        node.branches.try_for_each(|_, branches| {
            branches
                .try_for_each(|_, alike| alike.try_for_each(|_, branch| self.whole_branch(branch)))
        })
    }

    fn whole_branch(&mut self, branch: &'i Branch<E>) -> Result<(), Stop> {
        branch.by_hash.values().try_for_each(|child| self.whole_node(child))?;
        branch.by_interval.for_each(&mut |child| self.whole_node(child))
    }
}
