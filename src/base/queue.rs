//! The work queue: it deals numbered items to threads, and owns their failure, cancelling and panics.
//!
//! Each worker has a thread, and takes the next item whenever it is free. When an item fails, no later item is begun,
//! and those under way learn of it from [`WorkQueue::check`] or [`WorkQueue::stopped`]. Earlier items run on, and the
//! failure with the lowest number is the one reported, so the error that users see does not depend on timing.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread;

use super::context::{Cancel, Context};
use super::error::{Error, Kind, Result};
use super::threads::{join, lock, spawn};
use crate::task_failed;

/// A queue serves one phase of a job. Once an item has failed, it stays stopped.
pub struct WorkQueue {
    cancel: Cancel,
    stopped: Cancel,
    /// The lowest number of an item that will never finish, because it failed or was stopped.
    first_unfinished: AtomicU64,
    /// The failure to report, with the number of its item.
    failure: Mutex<Option<(u64, Error)>>,
}

impl WorkQueue {
    pub fn new(context: &Context) -> WorkQueue {
        WorkQueue {
            cancel: context.cancel.clone(),
            stopped: context.cancel.child(),
            first_unfinished: AtomicU64::new(u64::MAX),
            failure: Mutex::new(None),
        }
    }

    /// Runs `work` on each of `items`, which it also gives the item's number. Returns the results in order.
    pub fn run<W: Send, I, T: Send>(
        &self,
        workers: &mut [W],
        items: impl IntoIterator<Item = I, IntoIter: Send>,
        work: impl Fn(&mut W, u64, I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let items = Mutex::new((0..).zip(items));
        let take_next = || lock(&items).next();
        let by_worker = self.run_workers(workers, |worker, current| {
            let mut results = Vec::new();
            while let Some((number, item)) = take_next() {
                *current = number;
                self.check(number)?;
                results.push((number, work(worker, number, item)?));
            }
            Ok(results)
        })?;
        let mut results: Vec<(u64, T)> = by_worker.into_iter().flatten().collect();
        results.sort_unstable_by_key(|(number, _)| *number);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    /// Runs `work` once for each worker, for workers that find their own items. `work` stores the number of its current
    /// item in its second argument, so that a failure can be put in order. No work begins unless every thread could be
    /// started, since one may wait for another.
    pub fn run_workers<W: Send, T: Send>(
        &self,
        workers: impl IntoIterator<Item = W>,
        work: impl Fn(W, &mut u64) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let all_started = Mutex::new(false);
        let run_worker = |worker: W| {
            if !*lock(&all_started) {
                return None;
            }
            let mut current = 0;
            let outcome = catch_panic(|| work(worker, &mut current));
            outcome.map_err(|error| self.fail(current, error)).ok()
        };
        let results = thread::scope(|scope| -> Result<Vec<T>> {
            let mut gate = lock(&all_started);
            let mut threads = Vec::new();
            for worker in workers {
                threads.push(spawn(scope, || run_worker(worker))?);
            }
            *gate = true;
            drop(gate);
            Ok(threads.into_iter().filter_map(join).collect())
        })?;
        self.cancel.check()?;
        match lock(&self.failure).take() {
            Some((_, error)) => Err(error),
            None => Ok(results),
        }
    }

    /// Fails if the job was cancelled, or if an item up to `number` has failed. Long work and waits call this.
    pub fn check(&self, number: u64) -> Result<()> {
        if self.first_unfinished.load(SeqCst) <= number {
            return Err(Error::cancelled());
        }
        self.cancel.check()
    }

    /// A flag that is set once any item has failed or the job is cancelled. It ends a wait on an idle pipe.
    pub fn stopped(&self) -> &Cancel {
        &self.stopped
    }

    fn fail(&self, number: u64, error: Error) {
        // An item that was only told to stop must not hide the failure that stopped it.
        let precedence = |number: u64, error: &Error| (error.kind() == Kind::Cancelled, number);
        let mut failure = lock(&self.failure);
        if failure.as_ref().is_none_or(|(known, earlier)| precedence(number, &error) < precedence(*known, earlier)) {
            *failure = Some((number, error));
        }
        self.first_unfinished.fetch_min(number, SeqCst);
        self.stopped.cancel();
    }
}

/// Turns a panic into an error, so that it fails its own job and leaves the process alone.
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(task_failed!("a thread panicked: {}; this is a bug in weightjoin", text.unwrap_or("no message")))
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::bad_data;
    use crate::base::budget::{MIB, Size};
    use crate::base::context::Silent;

    fn context() -> Context {
        Context::new(Size(MIB), 4, std::env::temp_dir(), Arc::new(Silent))
    }

    fn wait_until(is_done: impl Fn() -> bool) {
        while !is_done() {
            thread::yield_now();
        }
    }

    #[test]
    fn each_item_is_worked_on_once_and_results_come_in_order() {
        let mut counts = [0; 4];
        let doubled = WorkQueue::new(&context()).run(&mut counts, 100..300, |count, number, item| {
            *count += 1;
            thread::yield_now();
            Ok((number, 2 * item))
        });
        assert_eq!(doubled.unwrap(), (0..200).zip((200..600).step_by(2)).collect::<Vec<_>>());
        assert_eq!(counts.iter().sum::<u32>(), 200);
    }

    #[test]
    fn the_earliest_item_is_reported_even_if_it_fails_last() {
        let queue = WorkQueue::new(&context());
        let begun = AtomicU64::new(0);
        let outcome = queue.run(&mut [(); 2], 0..100, |(), number, _| -> Result<()> {
            begun.fetch_add(1, SeqCst);
            if number == 0 {
                wait_until(|| queue.stopped().is_cancelled());
                queue.check(number)?;
            }
            Err(bad_data!("item {number}"))
        });
        assert_eq!(outcome.unwrap_err().message(), "item 0");
        assert_eq!(begun.into_inner(), 2);
    }

    #[test]
    fn an_item_that_is_stopped_frees_those_behind_it_and_hides_no_failure() {
        let queue = WorkQueue::new(&context());
        let outcome = queue.run_workers(0..3, |number, current| {
            *current = number;
            match number {
                0 => wait_until(|| queue.stopped().is_cancelled()),
                1 => wait_until(|| queue.check(number).is_err()),
                _ => return Err(bad_data!("the cause")),
            }
            queue.stopped().check()
        });
        assert_eq!(outcome.unwrap_err().message(), "the cause");
    }

    #[test]
    fn a_panic_fails_its_queue_and_not_the_job_around_it() {
        let context = context();
        let outcome = WorkQueue::new(&context).run(&mut [(); 2], 0..10, |(), number, _| {
            assert_ne!(number, 7, "on purpose");
            Ok(())
        });
        let error = outcome.unwrap_err();
        assert_eq!(error.kind(), Kind::TaskFailed);
        assert!(error.message().contains("on purpose"), "{error}");
        assert!(!context.cancel.is_cancelled());
    }

    #[test]
    fn cancelling_ends_an_endless_queue() {
        let context = context();
        let outcome = WorkQueue::new(&context).run(&mut [(); 3], 0u64.., |(), number, _| {
            if number == 50 {
                context.cancel.cancel();
            }
            Ok(())
        });
        assert_eq!(outcome.unwrap_err().kind(), Kind::Cancelled);
    }
}
