//! The ways of repeating an operation: timed one by one, counted, timed by the batch, or for a fixed time.

use std::num::NonZeroUsize;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::counters::Counters;
use super::{Operation, OperationName};
use crate::clock::{self, Seconds};
use crate::spool::Spool;
use crate::stack::large_thread;

/// Samples are taken in runs, and checked between them. A check after each would evict the operation's
/// code, and a longer run's keys and results would leave the cache.
const LONGEST_RUN: usize = 32;

#[derive(Clone, Copy, Deserialize)]
#[serde(tag = "loop", rename_all = "snake_case", deny_unknown_fields)]
pub enum Loop {
    /// At least one sample. The cap covers preparing and checking too.
    Samples { count: usize, time_cap_s: Seconds },
    /// As `Samples`, but under the performance counters and with no clock.
    Counted { count: usize, time_cap_s: Seconds },
    /// At least one batch, and more until `duration_s` has passed, preparing and checking included.
    Batches { size: NonZeroUsize, duration_s: Seconds },
    /// Nothing but the operation, so that power and throughput are its own. Each thread's last result is checked.
    Sustained { threads: NonZeroUsize, duration_s: Seconds },
}

pub struct Rows {
    pub timings: Spool,
    pub loops: Spool,
    pub counts: Spool,
}

/// Runs one step, and writes its rows.
pub struct Runner<'a> {
    pub step: usize,
    pub operation: OperationName,
    pub how: Loop,
    pub rows: &'a Rows,
}

/// A row of the table `timings`.
#[derive(Serialize)]
struct Timing {
    step: usize,
    operation: OperationName,
    duration_ns: i64,
    output_bytes: Option<usize>,
}

/// A row of the table `loops`.
#[derive(Serialize)]
struct Total {
    step: usize,
    operation: OperationName,
    threads: usize,
    batch_size: Option<usize>,
    operations: usize,
    elapsed_ns: i64,
}

/// A row of the table `counts`.
#[derive(Serialize)]
struct Count {
    step: usize,
    operation: OperationName,
    event: &'static str,
    operations: usize,
    total: Option<u64>,
    missing_because: Option<String>,
}

/// What one thread did in a sustained loop.
struct Share<Op: Operation> {
    start_ns: i64,
    end_ns: i64,
    operations: usize,
    input: Op::Input,
    last_output: Op::Output,
}

impl Runner<'_> {
    pub fn run(&self, operation: &impl Operation) -> Result<()> {
        match self.how {
            Loop::Samples { count, time_cap_s } => self.samples(operation, count, time_cap_s.0),
            Loop::Counted { count, time_cap_s } => self.counted(operation, count, time_cap_s.0),
            Loop::Batches { size, duration_s } => self.batches(operation, size.get(), duration_s.0),
            Loop::Sustained { threads, duration_s } => self.sustain(operation, threads.get(), duration_s.0),
        }
    }

    fn samples(&self, operation: &impl Operation, count: usize, time_cap: Duration) -> Result<()> {
        in_runs(count, time_cap, |length| {
            let mut inputs = prepare(operation, length)?;
            let mut results = Vec::with_capacity(length);
            for input in &mut inputs {
                let start_ns = clock::monotonic_ns();
                let output = operation.perform(input);
                results.push((clock::monotonic_ns() - start_ns, output));
            }
            for (input, (duration_ns, output)) in inputs.into_iter().zip(results) {
                let output_bytes = operation.check(input, output?)?;
                let row = Timing { step: self.step, operation: self.operation, duration_ns, output_bytes };
                self.rows.timings.push(row);
            }
            Ok(())
        })
    }

    fn counted(&self, operation: &impl Operation, count: usize, time_cap: Duration) -> Result<()> {
        let mut counters = Counters::open();
        let mut operations = 0;
        in_runs(count, time_cap, |length| {
            let mut inputs = prepare(operation, length)?;
            let mut outputs = Vec::with_capacity(length);
            counters.count(|| outputs.extend(inputs.iter_mut().map(|input| operation.perform(input))))?;
            for (input, output) in inputs.into_iter().zip(outputs) {
                operation.check(input, output?)?;
            }
            operations += length;
            Ok(())
        })?;
        for reading in counters.read() {
            self.rows.counts.push(Count {
                step: self.step,
                operation: self.operation,
                event: reading.event,
                operations,
                total: reading.total.as_ref().ok().copied(),
                missing_because: reading.total.err(),
            });
        }
        Ok(())
    }

    fn batches(&self, operation: &impl Operation, size: usize, duration: Duration) -> Result<()> {
        let start = Instant::now();
        let mut operations = 0;
        let mut elapsed_ns = 0;
        while operations == 0 || start.elapsed() < duration {
            let mut inputs = prepare(operation, size)?;
            let mut outputs = Vec::with_capacity(size);
            let start_ns = clock::monotonic_ns();
            outputs.extend(inputs.iter_mut().map(|input| operation.perform(input)));
            elapsed_ns += clock::monotonic_ns() - start_ns;
            for (input, output) in inputs.into_iter().zip(outputs) {
                operation.check(input, output?)?;
            }
            operations += size;
        }
        self.record(1, Some(size), operations, elapsed_ns);
        Ok(())
    }

    fn sustain(&self, operation: &impl Operation, threads: usize, duration: Duration) -> Result<()> {
        let inputs = prepare(operation, threads)?;
        let gate = Barrier::new(threads + 1);
        let stop = AtomicBool::new(false);
        let work = |input| {
            gate.wait();
            repeat_until(&stop, operation, input)
        };
        let shares: Result<Vec<_>> = thread::scope(|scope| {
            let start_worker = |input| large_thread().spawn_scoped(scope, || work(input));
            // An error cannot be returned here: the scope would wait for the workers that stand at the gate.
            let workers: Vec<_> =
                inputs.into_iter().map(|input| start_worker(input).expect("a thread starts")).collect();
            gate.wait();
            thread::sleep(duration);
            stop.store(true, Ordering::Relaxed);
            workers.into_iter().map(|worker| worker.join().expect("panics abort")).collect()
        });
        let mut first_ns = i64::MAX;
        let mut last_ns = i64::MIN;
        let mut total = 0;
        for share in shares? {
            operation.check(share.input, share.last_output)?;
            first_ns = first_ns.min(share.start_ns);
            last_ns = last_ns.max(share.end_ns);
            total += share.operations;
        }
        self.record(threads, None, total, last_ns - first_ns);
        Ok(())
    }

    fn record(&self, threads: usize, batch_size: Option<usize>, operations: usize, elapsed_ns: i64) {
        let row =
            Total { step: self.step, operation: self.operation, threads, batch_size, operations, elapsed_ns };
        self.rows.loops.push(row);
    }
}

/// Calls `run` with the length of each run, until those add up to `count` or no further call fits under the cap.
fn in_runs(count: usize, time_cap: Duration, mut run: impl FnMut(usize) -> Result<()>) -> Result<()> {
    let start = Instant::now();
    let mut taken = 0;
    let mut length = 1;
    while length > 0 {
        run(length)?;
        taken += length;
        let spent = start.elapsed();
        let time_left = time_cap.saturating_sub(spent);
        // How many more calls fit under the cap, at the pace so far.
        let affordable = (time_left.div_duration_f64(spent) * taken as f64) as usize;
        let wanted = count.saturating_sub(taken);
        length = wanted.min(affordable).min(LONGEST_RUN);
    }
    Ok(())
}

/// Performs the operation once, and then again until `stop` is set.
fn repeat_until<Op: Operation>(stop: &AtomicBool, operation: &Op, mut input: Op::Input) -> Result<Share<Op>> {
    let start_ns = clock::monotonic_ns();
    let mut last_output = operation.perform(&mut input)?;
    let mut operations = 1;
    while !stop.load(Ordering::Relaxed) {
        last_output = operation.perform(&mut input)?;
        operations += 1;
    }
    Ok(Share { start_ns, end_ns: clock::monotonic_ns(), operations, input, last_output })
}

fn prepare<Op: Operation>(operation: &Op, count: usize) -> Result<Vec<Op::Input>> {
    (0..count).map(|_| operation.prepare()).collect()
}
