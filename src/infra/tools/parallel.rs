//! Spreads the reading of a large report over the cores that its tool has just left idle.

use std::{sync::mpsc, thread};

/// The same items, each made on another thread while the one before it is in use.
pub fn ahead<T: Send + 'static>(
    mut items: impl Iterator<Item = T> + Send + 'static,
) -> impl Iterator<Item = T> {
    // Most reports have no more parts than these, and need no thread.
    let first: Vec<T> = items.by_ref().take(2).collect();
    let (sender, receiver) = mpsc::sync_channel(2);
    let mut worker = None;
    if items.size_hint().1 != Some(0) {
        worker = Some(thread::spawn(move || {
            for item in items {
                if sender.send(item).is_err() {
                    break;
                }
            }
        }));
    }
    // A report that ended early must not pass for a whole one.
    let check = std::iter::from_fn(move || match worker.take()?.join() {
        Ok(()) => None,
        Err(panic) => std::panic::resume_unwind(panic),
    });
    first.into_iter().chain(receiver).chain(check)
}
