//! Who has the next turn: the vhost that has had the least time, and within it the lane that has.
//! So a tenant gains nothing by more exchanges, more channels or longer steps.

use crate::JobId;
use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

/// Some steps, such as a parse, cannot be interrupted. A vhost that is this far behind all those
/// that run gets one extra turn, and does not wait for such a step to end.
pub const LEAD: Duration = Duration::from_millis(20);
/// The jobs of one kind that a vhost may have started, each of which has a thread.
const THREADS_OF_VHOST: usize = 64;

/// Each kind has lanes of its own, so that the unbind of a costly filter does not wait behind the
/// messages that it slows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Route,
    Explain,
    Check,
    Update,
}

/// The jobs of one kind for one exchange. They start in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lane {
    pub vhost: u64,
    pub exchange: u64,
    pub kind: Kind,
}

#[derive(Default)]
struct Queue {
    served: Duration,
    started: usize,
    /// Those that have not started.
    new: VecDeque<JobId>,
    /// Those that have, and want another turn.
    ready: VecDeque<JobId>,
    /// The two take turns, or a stream of short jobs would starve a long one.
    was_last_new: bool,
}

#[derive(Default)]
struct Vhost {
    served: Duration,
    /// Where a lane that was idle starts from: idle time earns nothing.
    floor: Duration,
    /// By `Kind`.
    started: [usize; 4],
    lanes: BTreeMap<Lane, Queue>,
}

struct Running {
    job: JobId,
    lane: Lane,
    since: Instant,
}

pub struct Schedule {
    turns: usize,
    /// Where a vhost that was idle starts from. It is a little behind the others, for a quick start.
    floor: Duration,
    vhosts: BTreeMap<u64, Vhost>,
    running: Vec<Running>,
}

impl Queue {
    fn is_idle(&self) -> bool {
        self.started == 0 && self.new.is_empty()
    }
}

impl Vhost {
    fn is_idle(&self) -> bool {
        self.lanes.values().all(Queue::is_idle)
    }

    fn may_start(&self, lane: Lane, queue: &Queue, turns: usize) -> bool {
        let of_vhost = self.started[lane.kind as usize];
        // One more message than there are turns, so that a slow one does not hold up its exchange.
        let beside_others =
            lane.kind == Kind::Route && queue.started <= turns && of_vhost <= turns * 2;
        !queue.new.is_empty()
            && of_vhost < THREADS_OF_VHOST.max(turns)
            && (queue.started == 0 || beside_others)
    }

    fn next_lane(&self, turns: usize) -> Option<Lane> {
        let wanting = self.lanes.iter().filter(|(lane, queue)| {
            !queue.ready.is_empty() || self.may_start(**lane, queue, turns)
        });
        wanting.min_by_key(|(_, queue)| queue.served).map(|(lane, _)| *lane)
    }
}

impl Schedule {
    pub fn new(turns: usize) -> Self {
        Self { turns, floor: Duration::ZERO, vhosts: BTreeMap::new(), running: Vec::new() }
    }

    pub fn set_turns(&mut self, turns: usize) {
        self.turns = turns;
    }

    pub fn add(&mut self, job: JobId, lane: Lane) {
        // The first starts ahead, so that there is room behind it.
        let start = self.floor + if self.vhosts.is_empty() { LEAD * 2 } else { Duration::ZERO };
        let vhost = self.vhosts.entry(lane.vhost).or_default();
        vhost.served = vhost.served.max(start);
        let queue = vhost.lanes.entry(lane).or_default();
        queue.served = queue.served.max(vhost.floor);
        queue.new.push_back(job);
    }

    /// Gives out a turn, if one is free and wanted.
    pub fn next(&mut self, now: Instant) -> Option<JobId> {
        if self.running.len() > self.turns {
            return None;
        }
        let wanting = self
            .vhosts
            .values()
            .filter_map(|vhost| Some((vhost.served, vhost.next_lane(self.turns)?)));
        let (served, lane) = wanting.min()?;
        let is_far_ahead = |other: &Running| {
            other.lane.vhost != lane.vhost
                && self.vhosts[&other.lane.vhost].served + (now - other.since) > served + LEAD
        };
        if self.running.len() == self.turns && !self.running.iter().all(is_far_ahead) {
            return None;
        }
        self.floor = self.floor.max(served.saturating_sub(LEAD * 2));
        let vhost = self.vhosts.get_mut(&lane.vhost)?;
        let may_start = vhost.may_start(lane, &vhost.lanes[&lane], self.turns);
        let queue = vhost.lanes.get_mut(&lane)?;
        queue.was_last_new = may_start && (queue.ready.is_empty() || !queue.was_last_new);
        vhost.floor = vhost.floor.max(queue.served);
        let job = if queue.was_last_new {
            queue.started += 1;
            vhost.started[lane.kind as usize] += 1;
            queue.new.pop_front()?
        } else {
            queue.ready.pop_front()?
        };
        self.running.push(Running { job, lane, since: now });
        Some(job)
    }

    /// Whether time alone can earn a vhost the extra turn, so that [`Schedule::next`] has to be
    /// asked again although nothing happens.
    pub fn needs_clock(&self) -> bool {
        let runs = |vhost: u64| self.running.iter().any(|running| running.lane.vhost == vhost);
        let waits =
            |(name, vhost): (&u64, &Vhost)| !runs(*name) && vhost.next_lane(self.turns).is_some();
        self.running.len() == self.turns && self.vhosts.iter().any(waits)
    }

    /// Takes back the job's turn, if it has one.
    pub fn end_turn(&mut self, job: JobId, now: Instant) {
        let Some(position) = self.running.iter().position(|running| running.job == job) else {
            return;
        };
        let Running { lane, since, .. } = self.running.swap_remove(position);
        self.change(lane, |queue| queue.served += now - since).served += now - since;
    }

    /// A job that has started wants another turn.
    pub fn resume(&mut self, job: JobId, lane: Lane) {
        self.change(lane, |queue| queue.ready.push_back(job));
    }

    /// Forgets a job, whether it has started or not.
    pub fn remove(&mut self, job: JobId, lane: Lane, has_started: bool, now: Instant) {
        self.end_turn(job, now);
        let vhost = self.change(lane, |queue| {
            queue.started -= usize::from(has_started);
            if has_started { &mut queue.ready } else { &mut queue.new }
                .retain(|other| *other != job);
        });
        vhost.started[lane.kind as usize] -= usize::from(has_started);
        // Time served is remembered while it counts, or a stream of short jobs could starve a long one.
        let floor = vhost.floor;
        vhost.lanes.retain(|_, queue| !queue.is_idle() || queue.served > floor);
        if vhost.is_idle() {
            vhost.lanes.clear();
        }
        if self.vhosts.values().all(|vhost| vhost.lanes.is_empty()) {
            self.vhosts.clear();
        }
        self.vhosts.retain(|_, vhost| !vhost.lanes.is_empty() || vhost.served > self.floor);
    }

    fn change(&mut self, lane: Lane, change: impl FnOnce(&mut Queue)) -> &mut Vhost {
        let vhost = self.vhosts.entry(lane.vhost).or_default();
        change(vhost.lanes.entry(lane).or_default());
        vhost
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    /// A schedule with a clock of its own. A job's id is its position in `lanes`.
    struct Model {
        schedule: Schedule,
        lanes: Vec<Lane>,
        now: Instant,
    }

    impl Model {
        fn new(turns: usize) -> Self {
            Self { schedule: Schedule::new(turns), lanes: Vec::new(), now: Instant::now() }
        }

        fn add(&mut self, vhost: u64, exchange: u64, kind: Kind) -> usize {
            self.lanes.push(Lane { vhost, exchange, kind });
            self.schedule.add(JobId(self.lanes.len() as u64 - 1), Lane { vhost, exchange, kind });
            self.lanes.len() - 1
        }

        fn next(&mut self) -> Option<usize> {
            self.schedule.next(self.now).map(|job| job.0 as usize)
        }

        fn give_way(&mut self, job: usize, after: Duration) {
            self.now += after;
            self.schedule.end_turn(JobId(job as u64), self.now);
            self.schedule.resume(JobId(job as u64), self.lanes[job]);
        }

        fn finish(&mut self, job: usize) {
            self.now += MS;
            self.schedule.remove(JobId(job as u64), self.lanes[job], true, self.now);
        }

        /// The milliseconds that each job gets of ten seconds, if its steps take so many.
        fn shares(&mut self, step: impl Fn(usize) -> u32) -> Vec<u32> {
            let mut shares = vec![0; self.lanes.len()];
            while shares.iter().sum::<u32>() < 10_000 {
                let job = self.next().unwrap();
                shares[job] += step(job);
                self.give_way(job, MS * step(job));
            }
            shares
        }
    }

    #[test]
    fn a_lane_starts_its_jobs_in_order_and_leaves_nothing_behind() {
        let mut model = Model::new(1);
        let jobs: Vec<_> = (0..20).map(|_| model.add(1, 1, Kind::Route)).collect();
        for job in jobs {
            assert_eq!((model.next(), model.next()), (Some(job), None));
            model.finish(job);
        }
        assert!(model.schedule.vhosts.is_empty());
    }

    #[test]
    fn more_exchanges_and_longer_steps_gain_a_vhost_nothing() {
        let mut model = Model::new(1);
        (0..100).for_each(|n| _ = model.add(1, n % 10, Kind::Route));
        let modest = model.add(2, 0, Kind::Route);
        let shares = model.shares(|job| if job == modest { 1 } else { 100 });
        assert!((4_900..5_100).contains(&shares[modest]), "{shares:?}");
    }

    #[test]
    fn exchanges_of_one_vhost_share_alike_however_many_messages_they_have() {
        let mut model = Model::new(1);
        (0..100).for_each(|_| _ = model.add(1, 1, Kind::Route));
        let modest = model.add(1, 2, Kind::Route);
        let shares = model.shares(|_| 2);
        assert_eq!((shares[modest], shares.iter().filter(|share| **share > 0).count()), (5_000, 3));
    }

    #[test]
    fn a_step_that_does_not_end_costs_another_vhost_no_wait_and_the_node_one_turn() {
        let mut model = Model::new(2);
        (0..9).for_each(|n| _ = model.add(1, n, Kind::Route));
        assert!(model.next().is_some() && model.next().is_some() && model.next().is_none());
        let (other, third) = (model.add(2, 0, Kind::Route), model.add(3, 0, Kind::Route));
        assert_eq!((model.next(), model.next()), (Some(other), None));
        model.finish(other);
        assert_eq!(model.next(), Some(third));
    }

    #[test]
    fn two_long_jobs_never_run_at_once_for_long() {
        let mut model = Model::new(1);
        (1..3).for_each(|vhost| _ = model.add(vhost, 0, Kind::Route));
        model.shares(|_| 2);
        assert!(model.next().is_some() && model.next().is_none());
    }

    #[test]
    fn an_unbind_does_not_wait_behind_its_exchanges_messages() {
        let mut model = Model::new(1);
        (0..100).for_each(|_| _ = model.add(1, 1, Kind::Route));
        model.shares(|_| 2);
        let update = model.add(1, 1, Kind::Update);
        assert_eq!(model.next(), Some(update));
    }

    #[test]
    fn a_stream_of_short_jobs_does_not_starve_a_long_one() {
        // They come from other vhosts, from other exchanges, or from its own.
        for others in [[(2, 0), (3, 0)], [(1, 1), (1, 2)], [(1, 0), (1, 0)]] {
            let mut model = Model::new(1);
            let (long, mut turns) = (model.add(1, 0, Kind::Route), 0);
            others
                .iter()
                .for_each(|(vhost, exchange)| _ = model.add(*vhost, *exchange, Kind::Route));
            for _ in 0..900 {
                let job = model.next().unwrap();
                if job == long {
                    turns += 1;
                    model.give_way(long, MS);
                } else {
                    model.finish(job);
                    model.add(model.lanes[job].vhost, model.lanes[job].exchange, Kind::Route);
                }
            }
            assert!(turns > 250, "{turns} beside {others:?}");
        }
    }
}
