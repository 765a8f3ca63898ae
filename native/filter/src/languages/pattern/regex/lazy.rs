//! Searches an NFA by the library's lazy DFA, which builds each state when a text first needs it.

use super::{Regex, Spend, caches};
use crate::interner::Id;
use crate::meter::{Stop, price};
use memchr::memmem::Finder;
use regex_automata::Input;
use regex_automata::hybrid::dfa::{self, DFA};
use regex_automata::nfa::thompson::{NFA, State};

/// The states that a cache may hold. A search that needs more gives up.
const CACHE_BYTES: usize = 2 * 1024 * 1024;
/// Text is paid for in pieces of this size.
const CHUNK: usize = 4096;

#[derive(Debug)]
pub(super) struct Lazy {
    dfa: DFA,
    /// How many places in the regex a search can be at, at once.
    pub positions: u64,
    /// The edges that read no byte. Building any state may follow them all.
    jumps: u64,
    /// What every match contains.
    required: Finder<'static>,
}

/// The states that were built for one regex.
pub(super) struct Cache {
    states: dfa::Cache,
    /// Roughly the most NFA states that one of them stands for.
    widest: u64,
}

impl Cache {
    /// The library counts what its tables hold, and they grow by doubling.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.states.memory_usage() * 2
    }
}

impl Lazy {
    pub fn new(nfa: NFA, positions: u64, required: &[u8]) -> Option<Self> {
        let jumps = nfa.states().iter().map(|state| match state {
            State::Union { alternates } => alternates.len() as u64,
            State::BinaryUnion { .. } => 2,
            other => other.is_epsilon().into(),
        });
        let config = dfa::Config::new()
            .cache_capacity(CACHE_BYTES)
            .skip_cache_capacity_check(true)
            .minimum_cache_clear_count(Some(0))
            .unicode_word_boundary(true);
        Some(Self {
            jumps: jumps.sum(),
            dfa: dfa::Builder::new().configure(config).build_from_nfa(nfa).ok()?,
            positions,
            required: Finder::new(required).into_owned(),
        })
    }

    pub fn nfa(&self) -> &NFA {
        self.dfa.get_nfa()
    }

    pub fn bytes(&self) -> usize {
        // The library counts the states, but neither their vector's spare room nor the allocator's.
        let states = self.nfa().states();
        let spare = (states.len().next_power_of_two() - states.len()) * size_of::<State>();
        let blocks = states
            .iter()
            .filter(|state| matches!(state, State::Sparse(_) | State::Union { .. }))
            .count();
        size_of::<Self>()
            + self.nfa().memory_usage()
            + spare
            + blocks * 12
            + self.required.needle().len()
    }

    /// No answer if the cache is full, or if the regex has `\b` and the text is not ASCII. With
    /// `keep_as`, the thread's cache for that regex is used.
    pub fn search(
        &self,
        text: &str,
        spend: Spend,
        keep_as: Option<Id<Regex>>,
    ) -> Result<Option<bool>, Stop> {
        spend(price::substring(text.len()) / 4)?;
        if self.required.find(text.as_bytes()).is_none() {
            return Ok(Some(false));
        }
        let mut cache = match keep_as.and_then(caches::take) {
            Some(kept) => kept,
            None => {
                spend(price::search_room(self.nfa().states().len()))?;
                Box::new(Cache { states: self.dfa.create_cache(), widest: 0 })
            }
        };
        let found = self.run(text, &mut cache, spend);
        if let Some(id) = keep_as.filter(|_| cache.states.memory_usage() < CACHE_BYTES / 8 * 7) {
            caches::keep(id, cache);
        }
        found
    }

    fn run(&self, text: &str, cache: &mut Cache, spend: Spend) -> Result<Option<bool>, Stop> {
        let Ok(mut state) = self.dfa.start_state_forward(&mut cache.states, &Input::new(text))
        else {
            return Ok(None);
        };
        'text: for chunk in text.as_bytes().chunks(CHUNK) {
            spend(price::dfa_steps(chunk.len()))?;
            for &byte in chunk {
                // A tagged state is a match, a dead end, or the library giving up.
                if state.is_tagged() {
                    break 'text;
                }
                let from = state;
                state = self.dfa.next_state_untagged(&cache.states, from, byte);
                if state.is_unknown() {
                    spend(price::dfa_state(self.positions.min(self.jumps + cache.widest)))?;
                    let before = cache.states.memory_usage();
                    let Ok(built) = self.dfa.next_state(&mut cache.states, from, byte) else {
                        return Ok(None);
                    };
                    // A state takes a row of transitions, and a byte or two for each NFA state.
                    let row = size_of::<u32>() << self.dfa.byte_classes().stride2();
                    let width = cache.states.memory_usage().saturating_sub(before + row);
                    (state, cache.widest) = (built, cache.widest.max(width as u64));
                }
            }
        }
        if !state.is_tagged() {
            // Matches show one step late.
            let Ok(last) = self.dfa.next_eoi_state(&mut cache.states, state) else {
                return Ok(None);
            };
            state = last;
        }
        Ok((!state.is_quit()).then(|| state.is_match()))
    }
}
