//! Which misses to show first.

use foldhash::HashMap;
use std::cmp::Reverse;

/// A test that passes in more than one of so many filters says little about whose a message is.
const RARE: u32 = 8;

/// How far a filter was from matching: fewer failed conditions first, then more that passed, then one that failed
/// only on a value of another type, as that is seldom meant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Distance {
    pub failed: usize,
    pub passed: Reverse<usize>,
    pub is_mistyped: Reverse<bool>,
}

impl Distance {
    /// Of a filter that there was no time to look at.
    pub const UNMEASURED: Self = Self { failed: usize::MAX - 1, ..Self::FAR };
    pub const FAR: Self =
        Self { failed: usize::MAX, passed: Reverse(0), is_mistyped: Reverse(false) };
}

/// A test's topic, and whether it passed.
pub(super) type Trial = (u64, bool);

/// How often the tests of each topic pass. One that seldom does, as a tenant's, shows whose a message is, however
/// many other tests of that filter fail.
#[derive(Default)]
pub(super) struct Odds(HashMap<u64, [u32; 2]>);

impl Odds {
    /// Returns the topics of the trials that passed, for [`Self::rarity`] once all are counted.
    pub fn count(&mut self, trials: &[Trial]) -> Vec<u64> {
        for (topic, passed) in trials {
            let [tried, passes] = self.0.entry(*topic).or_default();
            (*tried, *passes) = (*tried + 1, *passes + u32::from(*passed));
        }
        trials.iter().filter_map(|(topic, passed)| passed.then_some(*topic)).collect()
    }

    /// Higher for a filter that passed a rarer test, in coarse steps.
    pub fn rarity(&self, passed: &[u64]) -> u32 {
        let odds = passed.iter().map(|topic| self.0[topic][0] / self.0[topic][1]);
        odds.filter(|odds| *odds >= RARE).max().map_or(0, u32::ilog2)
    }
}
