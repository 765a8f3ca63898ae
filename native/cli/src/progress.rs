//! How far a long step has got.

use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_secs(1);

/// Plain lines, since the reader is mostly a pipeline's log.
pub struct Progress {
    words: [&'static str; 2],
    done: usize,
    total: usize,
    shown: Instant,
}

impl Progress {
    pub fn new(verb: &'static str, total: usize, noun: &'static str) -> Self {
        Self { words: [verb, noun], done: 0, total, shown: Instant::now() }
    }

    pub fn advance(&mut self, steps: usize) {
        self.done += steps;
        if self.shown.elapsed() >= INTERVAL {
            eprintln!("{} {} of {} {}", self.words[0], self.done, self.total, self.words[1]);
            self.shown = Instant::now();
        }
    }
}
