//! The threads, and the one lock under which they take turns.

use crate::JobId;
use crate::memory::Ledger;
use crate::schedule::{LEAD, Lane, Schedule};
use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// How long a thread without a job stays, with the buffers that it keeps.
const LINGER: Duration = Duration::from_secs(10);

type Work = Box<dyn FnOnce(&Turn) + Send>;

/// Nobody wants the job's answer any more. It should end at once.
#[derive(Debug, PartialEq, Eq)]
pub struct Cancelled;

#[derive(Debug, PartialEq, Eq)]
pub struct Census {
    /// Those that run and those that wait.
    pub jobs: usize,
    pub reserved_bytes: usize,
}

#[derive(PartialEq)]
enum Phase {
    New,
    Running,
    WantsTurn,
    WantsMemory,
}

struct Job {
    lane: Lane,
    scope: u64,
    /// Until a thread takes it.
    work: Option<Work>,
    phase: Phase,
    is_cancelled: bool,
    wake: Arc<Condvar>,
}

struct State {
    schedule: Schedule,
    ledger: Ledger,
    jobs: HashMap<JobId, Job>,
    last_job: u64,
    /// Those that have their first turn, but no thread yet.
    starting: VecDeque<JobId>,
    threads: Vec<JoinHandle<()>>,
    idle_threads: usize,
    /// Whether an idle thread is going to look at the schedule again soon.
    has_timekeeper: bool,
    is_stopping: bool,
}

#[derive(Clone)]
pub struct Workers(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    /// For idle threads.
    wake: Condvar,
}

/// A job's way to let others run, and to get memory.
pub struct Turn {
    workers: Workers,
    job: JobId,
}

impl Workers {
    /// So many jobs run at once, and all but the oldest share `memory_bytes`.
    pub fn new(turns: usize, memory_bytes: usize) -> Self {
        let state = State {
            schedule: Schedule::new(turns),
            ledger: Ledger::new(memory_bytes),
            jobs: HashMap::new(),
            last_job: 0,
            starting: VecDeque::new(),
            threads: Vec::new(),
            idle_threads: 0,
            has_timekeeper: false,
            is_stopping: false,
        };
        Self(Arc::new(Shared { state: Mutex::new(state), wake: Condvar::new() }))
    }

    pub fn set_turns(&self, turns: usize) {
        self.state().schedule.set_turns(turns);
    }

    /// Never waits for another job. `scope` is the caller's word for what [`Workers::cancel`] ends.
    pub fn submit(
        &self,
        lane: Lane,
        scope: u64,
        work: impl FnOnce(&Turn) + Send + 'static,
    ) -> JobId {
        let (work, wake) = (Some(Box::new(work) as Work), Arc::default());
        let mut state = self.state();
        state.last_job += 1;
        let (id, is_cancelled) = (JobId(state.last_job), state.is_stopping);
        state.jobs.insert(id, Job { lane, scope, work, phase: Phase::New, is_cancelled, wake });
        state.schedule.add(id, lane);
        self.dispatch(&mut state);
        id
    }

    /// Cancels the jobs of a scope. Those that have not started still do, so that they can say so.
    pub fn cancel(&self, scope: u64) {
        self.state().jobs.values_mut().filter(|job| job.scope == scope).for_each(Job::cancel);
    }

    /// Cancels a job whose caller is gone. If it has not started, it never does.
    pub fn abandon(&self, id: JobId) {
        let mut state = self.state();
        match state.jobs.get_mut(&id) {
            Some(job) if job.phase == Phase::New => {
                let job = state.remove(id);
                drop(state);
                drop(job);
            }
            Some(job) => job.cancel(),
            None => {}
        }
    }

    /// Cancels all jobs, and returns when no thread is left. Later jobs start new ones.
    pub fn stop(&self) {
        let mut state = self.state();
        state.is_stopping = true;
        state.jobs.values_mut().for_each(Job::cancel);
        self.0.wake.notify_all();
        while let Some(thread) = state.threads.pop() {
            drop(state);
            _ = thread.join();
            state = self.state();
        }
        state.is_stopping = false;
    }

    pub fn census(&self) -> Census {
        let state = self.state();
        Census { jobs: state.jobs.len(), reserved_bytes: state.ledger.held() }
    }

    /// No job's code runs under this lock, so nothing of theirs can poison it.
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Hands out the memory and the turns that are free.
    fn dispatch(&self, state: &mut State) {
        for id in state.ledger.admit() {
            if let Some(job) = state.jobs.get_mut(&id).filter(|job| job.phase == Phase::WantsMemory)
            {
                job.phase = Phase::WantsTurn;
                state.schedule.resume(id, job.lane);
            }
        }
        let now = Instant::now();
        while let Some(id) = state.schedule.next(now) {
            let job = state.job(id);
            if std::mem::replace(&mut job.phase, Phase::Running) == Phase::New {
                state.starting.push_back(id);
                self.0.wake.notify_one();
            } else {
                job.wake.notify_one();
            }
        }
        let needs_clock = !state.is_stopping && state.schedule.needs_clock();
        if needs_clock && !state.has_timekeeper {
            self.0.wake.notify_one();
        }
        while state.starting.len() + usize::from(needs_clock) > state.idle_threads {
            let workers = self.clone();
            let builder = std::thread::Builder::new().name("json_exchange".into());
            // If the system has no thread to give, the job waits for one of ours or for the next try.
            let Ok(thread) = builder.spawn(move || workers.serve()) else { break };
            state.threads.retain(|thread| !thread.is_finished());
            state.threads.push(thread);
            state.idle_threads += 1;
        }
    }

    /// Returns when there is a job to start, or when the thread should end.
    fn idle<'s>(&self, mut state: MutexGuard<'s, State>) -> MutexGuard<'s, State> {
        let end = Instant::now() + LINGER;
        while state.starting.is_empty() && !state.is_stopping {
            let keeps_time = !state.has_timekeeper && state.schedule.needs_clock();
            let left = end.checked_duration_since(Instant::now());
            let Some(time) = keeps_time.then_some(LEAD).or(left) else { break };
            state.has_timekeeper |= keeps_time;
            state = self.0.wake.wait_timeout(state, time).unwrap_or_else(PoisonError::into_inner).0;
            if keeps_time {
                self.dispatch(&mut state);
                state.has_timekeeper = false;
            }
        }
        state
    }

    fn serve(&self) {
        let mut state = self.state();
        loop {
            state = self.idle(state);
            state.idle_threads -= 1;
            let Some(id) = state.starting.pop_front() else { return };
            // This one may have been keeping the time.
            self.dispatch(&mut state);
            let work = state.job(id).work.take();
            drop(state);
            let turn = Turn { workers: self.clone(), job: id };
            _ = catch_unwind(AssertUnwindSafe(|| work.map(|work| work(&turn))));
            state = self.state();
            state.remove(id);
            state.idle_threads += 1;
            self.dispatch(&mut state);
        }
    }
}

impl Job {
    fn cancel(&mut self) {
        self.is_cancelled = true;
        self.wake.notify_one();
    }
}

impl State {
    fn job(&mut self, id: JobId) -> &mut Job {
        self.jobs.get_mut(&id).expect("a job is kept until it is removed from the schedule")
    }

    fn remove(&mut self, id: JobId) -> Option<Job> {
        let job = self.jobs.remove(&id)?;
        self.schedule.remove(id, job.lane, job.phase != Phase::New, Instant::now());
        self.ledger.claim(id, job.lane.vhost, 0);
        Some(job)
    }
}

impl Turn {
    pub fn is_cancelled(&self) -> bool {
        self.workers.state().job(self.job).is_cancelled
    }

    /// Lets others run, if they have had less time.
    ///
    /// # Errors
    /// If the job is cancelled, before or while it waits.
    pub fn give_way(&self) -> Result<(), Cancelled> {
        self.wait(self.workers.state(), Phase::WantsTurn)
    }

    /// Returns when the job may hold so many bytes in all.
    ///
    /// # Errors
    /// If the job is cancelled, before or while it waits.
    pub fn reserve(&self, bytes: usize) -> Result<(), Cancelled> {
        let mut state = self.workers.state();
        let job = state.job(self.job);
        if job.is_cancelled {
            return Err(Cancelled);
        }
        let vhost = job.lane.vhost;
        state.ledger.claim(self.job, vhost, bytes);
        self.workers.dispatch(&mut state);
        if state.ledger.is_waiting(self.job) {
            self.wait(state, Phase::WantsMemory)
        } else {
            Ok(())
        }
    }

    fn wait(&self, mut state: MutexGuard<'_, State>, phase: Phase) -> Result<(), Cancelled> {
        let job = state.job(self.job);
        if job.is_cancelled {
            return Err(Cancelled);
        }
        let (lane, wake, wants_turn) = (job.lane, job.wake.clone(), phase == Phase::WantsTurn);
        job.phase = phase;
        state.schedule.end_turn(self.job, Instant::now());
        if wants_turn {
            state.schedule.resume(self.job, lane);
        }
        self.workers.dispatch(&mut state);
        let waits = |job: &mut Job| job.phase != Phase::Running && !job.is_cancelled;
        let mut state = wake
            .wait_while(state, |state| waits(state.job(self.job)))
            .unwrap_or_else(PoisonError::into_inner);
        if state.job(self.job).is_cancelled { Err(Cancelled) } else { Ok(()) }
    }
}

impl std::fmt::Debug for Turn {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.job.fmt(f)
    }
}
