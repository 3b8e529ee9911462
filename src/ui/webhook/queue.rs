//! The queue of deliveries, one file each, and the names of those that are done.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::app::events::Events;
use crate::infra::config::ForgeKind;
use crate::infra::forge::hook::Trigger;

/// A forge offers a delivery again for some days at most.
const REMEMBERED: usize = 10_000;
/// A job that has been started this often, and never finished, may be what ends the server.
const MAX_STARTS: u32 = 3;

#[derive(Serialize, Deserialize)]
pub struct QueuedEvent {
    pub forge: ForgeKind,
    pub self_hosted: bool,
    pub trigger: Trigger,
    pub starts: u32,
}

pub enum Taken {
    Queued,
    Known,
    Full,
}

/// A file is named by its time of arrival and its delivery, and moves to `done` when it is.
pub struct DeliveryQueue {
    waiting: PathBuf,
    done: PathBuf,
    most: usize,
    turn: Mutex<()>,
    _lock: File,
}

fn listed(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries =
        fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let mut files: Vec<PathBuf> = entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|file| file.extension().is_some_and(|end| end == "json"))
        .collect();
    files.sort();
    Ok(files)
}

impl DeliveryQueue {
    pub fn open(folder: &Path, most: usize) -> Result<Self> {
        let waiting = folder.join("waiting");
        let done = folder.join("done");
        let lock = fs::create_dir_all(&waiting)
            .and_then(|()| fs::create_dir_all(&done))
            .and_then(|()| File::create(folder.join("lock")));
        let lock = lock.with_context(|| {
            format!(
                "cannot keep the queue in {}; set XDG_STATE_HOME to a folder that can be written",
                folder.display()
            )
        })?;
        lock.try_lock().map_err(|_| {
            anyhow!(
                "another `fixdeck serve` holds the queue in {}; stop it, or give this one its own \
                 XDG_STATE_HOME",
                folder.display()
            )
        })?;
        Ok(Self {
            waiting,
            done,
            most,
            turn: Mutex::default(),
            _lock: lock,
        })
    }

    /// Returns once the job is on the disk.
    pub fn add(&self, id: &str, job: QueuedEvent) -> Result<Taken> {
        let _turn = self.turn.lock();
        let waiting = listed(&self.waiting)?;
        let ending = format!("-{id}.json");
        if waiting
            .iter()
            .chain(&listed(&self.done)?)
            .any(|file| file.to_string_lossy().ends_with(&ending))
        {
            return Ok(Taken::Known);
        }
        if waiting.len() >= self.most {
            return Ok(Taken::Full);
        }
        self.write(
            &self.waiting.join(format!(
                "{:020}{ending}",
                jiff::Timestamp::now().as_nanosecond()
            )),
            &job,
        )?;
        Ok(Taken::Queued)
    }

    fn write(&self, file: &Path, job: &QueuedEvent) -> Result<()> {
        let write = || -> Result<()> {
            let mut draft = tempfile::NamedTempFile::new_in(&self.waiting)?;
            draft.write_all(&serde_json::to_vec(job)?)?;
            draft.as_file().sync_all()?;
            draft.persist(file)?;
            Ok(())
        };
        write().with_context(|| {
            format!(
                "cannot write {}; check the disk's free space",
                file.display()
            )
        })
    }

    /// The oldest job. It stays in the queue until it is finished.
    pub fn next(&self, events: &Events) -> Result<Option<(PathBuf, QueuedEvent)>> {
        for file in listed(&self.waiting)? {
            let cause = match fs::read(&file)
                .ok()
                .and_then(|bytes| serde_json::from_slice::<QueuedEvent>(&bytes).ok())
            {
                Some(job) if job.starts < MAX_STARTS => {
                    let job = QueuedEvent {
                        starts: job.starts + 1,
                        ..job
                    };
                    return self.write(&file, &job).map(|()| Some((file, job)));
                }
                Some(_) => "it was started three times and never finished",
                None => "it cannot be read",
            };
            events.warn(format!(
                "{} is given up, and moves to {}: {cause}",
                file.display(),
                self.done.display()
            ));
            self.finish(&file)?;
        }
        Ok(None)
    }

    pub fn finish(&self, file: &Path) -> Result<()> {
        let _turn = self.turn.lock();
        fs::rename(file, self.done.join(file.file_name().unwrap_or_default()))
            .with_context(|| format!("cannot move {}", file.display()))?;
        for old in listed(&self.done)?.iter().rev().skip(REMEMBERED) {
            fs::remove_file(old).with_context(|| format!("cannot remove {}", old.display()))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::QueuedEvent;

    /// A server that is upgraded finds the deliveries of the one before it.
    #[test]
    fn a_delivery_keeps_its_stored_form() {
        let comment = r#"{"comment":{"body":"/ask why","author":"me","author_id":7,"vouched":false,"thread":"t1","selected":{"path":"a.py","lines":{"start":2,"end":3}}}}"#;
        for cause in [
            r#"{"opened":{"draft":true}}"#,
            r#"{"pushed":{"draft":false}}"#,
            comment,
        ] {
            let trigger = format!(r#"{{"repo":"o/r","number":1,"cause":{cause}}}"#);
            let stored = format!(
                r#"{{"forge":"gitlab","self_hosted":true,"trigger":{trigger},"starts":1}}"#
            );
            let event: QueuedEvent = serde_json::from_str(&stored).unwrap();
            assert_eq!(serde_json::to_string(&event).unwrap(), stored);
        }
    }
}
