//! Open-loop load: when each attempt is meant to start, whatever became of those before it.

use serde::Deserialize;

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arrivals {
    rate_per_s: f64,
    /// Exponential gaps; otherwise equal ones.
    poisson: bool,
    seed: u64,
    /// The share of a gap by which equal gaps are shifted, so that several hosts take turns.
    phase: f64,
}

/// Yields the time at which each attempt is due, in seconds from the start of the window.
pub struct Schedule {
    arrivals: Arrivals,
    random: fastrand::Rng,
    next_s: f64,
    attempts_left: u64,
    until_s: f64,
}

impl Schedule {
    /// It ends once it has given `attempts` starts and has reached `until_s`.
    pub fn new(arrivals: Arrivals, attempts: u64, until_s: f64) -> Self {
        let random = fastrand::Rng::with_seed(arrivals.seed);
        let mut schedule = Self { arrivals, random, next_s: 0.0, attempts_left: attempts, until_s };
        schedule.next_s = schedule.gap_s();
        if !arrivals.poisson {
            schedule.next_s *= arrivals.phase;
        }
        schedule
    }

    fn gap_s(&mut self) -> f64 {
        if !self.arrivals.poisson {
            return 1.0 / self.arrivals.rate_per_s;
        }
        let exponential = -(1.0 - self.random.f64()).ln();
        exponential / self.arrivals.rate_per_s
    }
}

impl Iterator for Schedule {
    type Item = f64;

    fn next(&mut self) -> Option<f64> {
        let due_s = self.next_s;
        if self.attempts_left == 0 && due_s >= self.until_s {
            return None;
        }
        self.attempts_left = self.attempts_left.saturating_sub(1);
        self.next_s += self.gap_s();
        Some(due_s)
    }
}
