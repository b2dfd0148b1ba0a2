//! Spreading work over threads.

use std::{
    num::NonZero,
    panic,
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
};

use anyhow::Result;
use rayon::{ThreadPoolBuilder, prelude::*};

/// How many threads are worth starting for this many items that each take some microseconds.
pub fn for_computing(items: usize) -> usize {
    const WORTH_A_THREAD: usize = 256;
    if items < 2 * WORTH_A_THREAD {
        return 1;
    }
    thread::available_parallelism().map_or(1, NonZero::get).min(items / WORTH_A_THREAD)
}

/// Give each thread a share of the items, and join the results in order. One share starts no pool.
pub fn share<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&[T]) -> Result<Vec<R>> + Sync,
) -> Result<Vec<R>> {
    let shares = items.par_chunks(items.len().div_ceil(threads).max(1));
    // Rayon's global pool would panic if the system had no thread to spare. Then we work alone.
    let pool = (shares.len() > 1).then(|| ThreadPoolBuilder::new().num_threads(shares.len()).build());
    let Some(Ok(pool)) = pool else { return work(items) };
    let mut results = Vec::with_capacity(items.len());
    for share in pool.install(|| shares.map(&work).collect::<Vec<_>>()) {
        results.extend(share?);
    }
    Ok(results)
}

pub fn map<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    share(items, threads, |share| share.iter().map(&work).collect())
}

/// Do a chore that mostly waits, for the disk or for git, while the work goes on. Both must succeed.
pub fn overlap<C: Send, T>(
    chore: impl FnOnce() -> Result<C> + Send,
    work: impl FnOnce() -> Result<T>,
) -> Result<(C, T)> {
    thread::scope(|scope| {
        let chore = thread::Builder::new().spawn_scoped(scope, chore)?;
        let result = work();
        Ok((chore.join().unwrap_or_else(|panic| panic::resume_unwind(panic))?, result?))
    })
}

pub trait Locked<T> {
    /// Another thread's panic is no reason to lose this one's work.
    fn locked(&self) -> MutexGuard<'_, T>;
}

impl<T> Locked<T> for Mutex<T> {
    fn locked(&self) -> MutexGuard<'_, T> {
        self.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
