//! Contenders take turns within one run, and are compared round by round.

use std::fmt;
use std::time::{Duration, Instant};

const ROUNDS: usize = 9;
const TURN: Duration = Duration::from_millis(25);

/// One figure for each round.
pub struct Samples(pub Vec<f64>);

impl Samples {
    fn sorted(&self) -> Vec<f64> {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted
    }

    pub fn median(&self) -> f64 {
        self.sorted()[self.0.len() / 2]
    }

    pub fn over(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(a, b)| a / b).collect())
    }

    /// The median, taken for nanoseconds.
    pub fn time(&self) -> String {
        match self.median() {
            ns if ns < 1e4 => format!("{ns:.0} ns"),
            ns if ns < 1e7 => format!("{:.0} µs", ns / 1e3),
            ns => format!("{:.0} ms", ns / 1e6),
        }
    }
}

/// As a ratio: the median, and the range without the two extreme rounds.
impl fmt::Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sorted = self.sorted();
        write!(f, "{:.2} ({:.2}-{:.2})", self.median(), sorted[1], sorted[sorted.len() - 2])
    }
}

/// Each contender does a pass of `operations`. The result is nanoseconds for one.
pub fn race<const N: usize>(
    operations: usize,
    mut contenders: [&mut dyn FnMut(); N],
) -> [Samples; N] {
    let mut samples = [(); N].map(|()| Samples(Vec::new()));
    for _ in 0..ROUNDS {
        for (pass, samples) in contenders.iter_mut().zip(&mut samples) {
            let (start, mut passes) = (Instant::now(), 0);
            while start.elapsed() < TURN {
                pass();
                passes += 1;
            }
            samples.0.push(start.elapsed().as_nanos() as f64 / (passes * operations) as f64);
        }
    }
    samples
}

pub fn heading(columns: &[&str]) {
    println!("| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}
