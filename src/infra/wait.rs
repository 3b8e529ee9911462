//! The waits that a model's server or a forge imposes, for a front end to show. Dropping a wait
//! ends it, so it is cancelled with the work that it belongs to.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

struct Entry {
    cause: String,
    until: Option<Instant>,
}

type Listener = Arc<dyn Fn(String) + Send + Sync>;

static WAITS: Mutex<Vec<Arc<Entry>>> = Mutex::new(Vec::new());
static LISTENER: Mutex<Option<Listener>> = Mutex::new(None);

pub struct Wait(Arc<Entry>);

impl Entry {
    fn label(&self) -> String {
        let Some(until) = self.until else {
            return format!("waiting: {}", self.cause);
        };
        let left = until.saturating_duration_since(Instant::now());
        format!("waiting {} s: {}", left.as_secs_f64().ceil(), self.cause)
    }
}

impl Wait {
    /// One whose end is not known. `cause` holds no secret.
    pub fn begin(cause: String) -> Self {
        Self::of(Entry { cause, until: None })
    }

    fn of(entry: Entry) -> Self {
        let entry = Arc::new(entry);
        super::log::note(&entry.label());
        let listener = LISTENER.lock().clone();
        let mut waits = WAITS.lock();
        // Requests that run side by side tend to wait for one cause.
        let is_news = waits.iter().all(|other| other.cause != entry.cause);
        waits.push(entry.clone());
        drop(waits);
        if is_news && let Some(listener) = listener {
            listener(entry.label());
        }
        Self(entry)
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        WAITS.lock().retain(|entry| !Arc::ptr_eq(entry, &self.0));
    }
}

pub async fn pause(cause: String, length: Duration) {
    let until = Some(Instant::now() + length);
    let _wait = Wait::of(Entry { cause, until });
    tokio::time::sleep(length).await;
}

/// In words, the oldest wait that still lasts.
pub fn current() -> Option<String> {
    WAITS.lock().first().map(|entry| entry.label())
}

/// `listener` hears of each wait as it begins.
pub fn listen(listener: Option<Listener>) {
    *LISTENER.lock() = listener;
}
