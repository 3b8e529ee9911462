//! Spreads the reading of a large report over the cores that its tool has just left idle.

use std::{sync::mpsc, thread};

/// The same items, each made on another thread while the one before it is in use.
pub fn ahead<T: Send + 'static>(
    mut items: impl Iterator<Item = T> + Send + 'static,
) -> impl Iterator<Item = T> {
    // Most reports have no more parts than these, and need no thread.
    let first: Vec<T> = items.by_ref().take(2).collect();
    let (sender, receiver) = mpsc::sync_channel(2);
    let worker = (items.size_hint().1 != Some(0))
        .then(|| thread::spawn(move || items.try_for_each(|item| sender.send(item)).is_ok()));
    // A report that ended early must not pass for a whole one.
    let check = std::iter::once(worker).flatten().filter_map(|worker| {
        worker
            .join()
            .err()
            .map(|panic| std::panic::resume_unwind(panic))
    });
    first.into_iter().chain(receiver).chain(check)
}

/// Keeps the order.
pub fn map<T: Send, U: Send>(items: Vec<T>, work: impl Fn(T) -> U + Sync) -> Vec<U> {
    const MIN_EACH: usize = 32;
    let cores = || thread::available_parallelism().map_or(1, usize::from);
    let threads = match items.len() / MIN_EACH {
        0 | 1 => return items.into_iter().map(work).collect(),
        most => most.min(cores()),
    };
    let waiting = std::sync::Mutex::new(items.into_iter().enumerate());
    let next = || waiting.lock().ok()?.next();
    let drain = || Vec::from_iter(std::iter::from_fn(next).map(|(at, item)| (at, work(item))));
    let mut done = thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(drain)).collect();
        let mut done = drain();
        for other in others {
            done.extend(
                other
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            );
        }
        done
    });
    done.sort_by_key(|(at, _)| *at);
    done.into_iter().map(|(_, item)| item).collect()
}
