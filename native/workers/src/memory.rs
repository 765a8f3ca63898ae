//! Admits jobs to memory. They ask as they go, so they could all wait for each other; hence the
//! job that asked first never waits. Each becomes the first in time, so none can starve.

use crate::JobId;
use std::collections::HashMap;

struct Claim {
    job: JobId,
    vhost: u64,
    held: usize,
    wanted: usize,
}

pub struct Ledger {
    /// For all claims together but the first.
    limit: usize,
    /// In the order in which they were made.
    claims: Vec<Claim>,
}

impl Ledger {
    pub fn new(limit: usize) -> Self {
        Self { limit, claims: Vec::new() }
    }

    /// Says what a job wants in all. Less than it holds is granted at once, and nothing ends its claim.
    pub fn claim(&mut self, job: JobId, vhost: u64, wanted: usize) {
        match self.claims.iter_mut().find(|claim| claim.job == job) {
            Some(claim) => (claim.wanted, claim.held) = (wanted, claim.held.min(wanted)),
            None => self.claims.push(Claim { job, vhost, held: 0, wanted }),
        }
        self.claims.retain(|claim| claim.wanted > 0);
    }

    /// Grants what can be, in order, and returns to whom.
    pub fn admit(&mut self) -> Vec<JobId> {
        let mut in_all: usize = self.claims.iter().skip(1).map(|claim| claim.held).sum();
        // What each vhost holds beyond its own first claim. That is kept to a quarter, so that one
        // vhost's slow jobs leave room for another's largest body.
        let mut further = HashMap::new();
        for claim in &self.claims {
            further
                .entry(claim.vhost)
                .and_modify(|(_, held)| *held += claim.held)
                .or_insert((claim.job, 0));
        }
        let mut admitted = Vec::new();
        for (position, claim) in self.claims.iter_mut().enumerate() {
            let more = claim.wanted - claim.held;
            let (first, of_vhost) = further.get_mut(&claim.vhost).expect("entered above");
            let more_in_all = if position == 0 { 0 } else { more };
            let more_of_vhost = if claim.job == *first { 0 } else { more };
            let fits = |held, more, limit| more == 0 || held + more <= limit;
            if more > 0
                && fits(in_all, more_in_all, self.limit)
                && fits(*of_vhost, more_of_vhost, self.limit / 4)
            {
                (in_all, *of_vhost, claim.held) =
                    (in_all + more_in_all, *of_vhost + more_of_vhost, claim.wanted);
                admitted.push(claim.job);
            }
        }
        admitted
    }

    pub fn is_waiting(&self, job: JobId) -> bool {
        self.claims.iter().any(|claim| claim.job == job && claim.held < claim.wanted)
    }

    pub fn held(&self) -> usize {
        self.claims.iter().map(|claim| claim.held).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes a claim, and returns the jobs that are admitted then.
    fn claim(ledger: &mut Ledger, job: u64, vhost: u64, wanted: usize) -> Vec<u64> {
        ledger.claim(JobId(job), vhost, wanted);
        ledger.admit().iter().map(|job| job.0).collect()
    }

    #[test]
    fn a_claim_above_the_limit_is_not_starved_by_small_ones_that_overlap() {
        let ledger = &mut Ledger::new(400);
        assert_eq!(claim(ledger, 1, 1, 10), [1]);
        assert_eq!(claim(ledger, 2, 2, 1000), []);
        assert_eq!(claim(ledger, 3, 1, 10), [3]);
        assert_eq!(claim(ledger, 1, 1, 0), [2]);
        assert_eq!(claim(ledger, 4, 1, 10), [4]);
    }

    #[test]
    fn those_that_wait_are_admitted_in_the_order_in_which_they_asked() {
        let ledger = &mut Ledger::new(400);
        let at_once: Vec<_> =
            [9, 7, 8, 5].into_iter().flat_map(|job| claim(ledger, job, 1, 300)).collect();
        assert_eq!(at_once, [9]);
        assert_eq!([9, 7, 8].map(|job| claim(ledger, job, 1, 0)), [[7], [8], [5]]);
    }

    #[test]
    fn jobs_that_grow_side_by_side_all_finish_within_the_limit() {
        let (mut ledger, mut sizes, mut finished) = (Ledger::new(400), [0; 12], 0);
        for job in (0..12).cycle().take(12 * 12 * 31) {
            if sizes[job] <= 300 && !ledger.is_waiting(JobId(job as u64)) {
                sizes[job] += 10;
                finished += usize::from(sizes[job] > 300);
                claim(&mut ledger, job as u64, job as u64 % 6, sizes[job] % 310);
                assert!(ledger.held() <= 400 + 300);
            }
        }
        assert_eq!((finished, ledger.held()), (12, 0));
    }

    #[test]
    fn one_vhost_leaves_room_for_another() {
        let ledger = &mut Ledger::new(400);
        let admitted: Vec<_> = (1..20).flat_map(|job| claim(ledger, job, 1, 50)).collect();
        assert_eq!(admitted, [1, 2, 3]);
        assert_eq!(claim(ledger, 20, 2, 300), [20]);
    }
}
