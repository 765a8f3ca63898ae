//! Regexes, bounded in what they cost to compile, to keep and to run.
//!
//! The library compiles. Its own searches cannot be counted or interrupted and keep memory for each
//! regex, so only those of a small DFA are left to it. Any other regex is an NFA, searched by
//! [`lazy`] and, where that gives up, by [`simulation`].

mod caches;
mod compile;
mod lazy;
mod literals;
mod simulation;

pub(crate) use compile::Regexes;

use crate::interner::{Intern, Interned, Interner};
use crate::meter::{Meter, Stop, Verdict, footprint, price};
use compact_str::CompactString;
use lazy::Lazy;
use literals::Needle;
use regex_automata::Input;
use regex_automata::dfa::{Automaton as _, dense};
use std::cell::Cell;

/// Below this length, nearly each byte would need a new state, so building them gains nothing.
const SHORT_TEXT: usize = 256;

#[derive(Debug)]
pub(crate) struct Regex {
    source: Source,
    automaton: Automaton,
    /// What it counts for against [`crate::limits::REGEX_BYTES`].
    weight: usize,
    /// What every matching string starts with.
    pub prefix: CompactString,
    /// Every matching string contains one of these, if there are any.
    pub needles: Box<[Needle]>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    pattern: CompactString,
    options: CompactString,
}

#[derive(Debug)]
enum Automaton {
    Dfa(Box<dense::DFA<Vec<u32>>>),
    Nfa(Box<Lazy>),
}

impl Intern for Regex {
    type Key = Source;

    fn key(&self) -> &Source {
        &self.source
    }

    fn heap_bytes(&self) -> usize {
        let automaton = match &self.automaton {
            Automaton::Dfa(dfa) => size_of_val(&**dfa) + dfa.memory_usage(),
            Automaton::Nfa(lazy) => lazy.bytes(),
        };
        automaton
            + footprint::text(&self.source.pattern)
            + footprint::text(&self.prefix)
            + footprint::list(&self.needles, |needle| footprint::text(&needle.text))
    }

    fn interner() -> &'static Interner<Self> {
        static ALL: Interner<Regex> = Interner::new();
        &ALL
    }
}

/// How a search pays for its steps.
type Spend<'s> = &'s dyn Fn(u64) -> Result<(), Stop>;

impl Interned<Regex> {
    pub fn is_match(&self, text: &str, meter: &Meter) -> Verdict {
        let lazy = match &self.automaton {
            Automaton::Nfa(lazy) => lazy,
            Automaton::Dfa(dfa) => {
                meter.charge(price::dfa_search(text.len()))?;
                return Ok(matches!(
                    dfa.try_search_fwd(&Input::new(text).earliest(true)),
                    Ok(Some(_))
                ));
            }
        };
        let found = self.search_nfa(lazy, text, meter)?;
        // Paying in advance may have left too little to get to the next string of an array.
        meter.leave_at_least(price::NODE * 10);
        Ok(found)
    }

    fn search_nfa(&self, lazy: &Lazy, text: &str, meter: &Meter) -> Verdict {
        let (prepaid, as_it_goes): (Spend, Spend) =
            (&|units| meter.charge_call(units), &|units| meter.charge(units));
        let simulate = |spend| simulation::search(lazy.nfa(), text, spend);
        // With the worst case paid for, the answer is sure, whatever states earlier searches left.
        let worst_case = price::nfa_search(text.len(), lazy.positions);
        if meter.charge_binding(worst_case).is_ok() {
            // Building states pays off over many texts, but may cost this one no more than that.
            let for_states = Cell::new(worst_case + price::search_room(lazy.nfa().states().len()));
            return match meter
                .charging(&for_states, || lazy.search(text, as_it_goes, Some(self.id())))
            {
                Ok(None) | Err(Stop::WorkLimit) => simulate(prepaid),
                found => found.map(|found| found == Some(true)),
            };
        }
        // Few texts are the worst case. Starting afresh makes the cost depend on the text alone.
        let found = match meter.charge_binding(price::lazy_search(text.len())) {
            Ok(()) => lazy.search(text, prepaid, None),
            Err(_) if text.len() < SHORT_TEXT => Ok(None),
            Err(_) => meter.attempt(|| lazy.search(text, as_it_goes, None)),
        };
        found?.map_or_else(|| meter.attempt(|| simulate(as_it_goes)), Ok)
    }
}
