//! The queue of deliveries, one file each, with those that are done and those that failed.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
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
    /// How often its present try was begun.
    pub starts: u32,
    /// What earlier tries have left.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier: Option<Earlier>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Earlier {
    /// Since it was last delivered.
    pub tries: u32,
    /// In seconds since 1970.
    pub not_before: i64,
    /// The commands that are finished.
    pub done: Vec<String>,
}

pub enum Next {
    Job(PathBuf, Box<QueuedEvent>),
    /// Until then, or until a delivery comes.
    Idle(Duration),
}

pub enum Taken {
    Queued,
    Known,
    Full,
}

/// A file is named by its time of arrival and its delivery, and moves to `done` or `failed`.
pub struct DeliveryQueue {
    waiting: PathBuf,
    done: PathBuf,
    failed: PathBuf,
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

fn read(file: &Path) -> Option<QueuedEvent> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

impl DeliveryQueue {
    pub fn open(folder: &Path, most: usize) -> Result<Self> {
        let waiting = folder.join("waiting");
        let done = folder.join("done");
        let failed = folder.join("failed");
        let lock = fs::create_dir_all(&waiting)
            .and_then(|()| fs::create_dir_all(&failed))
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
            failed,
            most,
            turn: Mutex::default(),
            _lock: lock,
        })
    }

    /// Returns once the job is on the disk. One that has failed goes on where it stopped.
    pub fn add(&self, id: &str, mut job: QueuedEvent) -> Result<Taken> {
        let _turn = self.turn.lock();
        let waiting = listed(&self.waiting)?;
        let ending = format!("-{id}.json");
        let is_it = |file: &PathBuf| file.to_string_lossy().ends_with(&ending);
        if waiting.iter().chain(&listed(&self.done)?).any(is_it) {
            return Ok(Taken::Known);
        }
        if waiting.len() >= self.most {
            return Ok(Taken::Full);
        }
        let failed = listed(&self.failed)?.into_iter().find(is_it);
        if let Some(file) = &failed {
            let done = read(file)
                .and_then(|old| old.earlier)
                .unwrap_or_default()
                .done;
            job.earlier = Some(Earlier {
                done,
                ..Earlier::default()
            });
        }
        self.write(
            &self.waiting.join(format!(
                "{:020}{ending}",
                jiff::Timestamp::now().as_nanosecond()
            )),
            &job,
        )?;
        if let Some(file) = failed {
            fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()))?;
        }
        Ok(Taken::Queued)
    }

    pub fn write(&self, file: &Path, job: &QueuedEvent) -> Result<()> {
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

    /// The oldest job that is due. It stays in the queue until it is finished. While one waits for
    /// its next try, so do the later ones on its pull request.
    pub fn next(&self, events: &Events) -> Result<Next> {
        let now = jiff::Timestamp::now().as_second();
        let mut idle = Duration::MAX;
        let mut held = Vec::new();
        for file in listed(&self.waiting)? {
            let cause = match read(&file) {
                Some(mut job) if job.starts < MAX_STARTS => {
                    let pull = (job.trigger.repo.clone(), job.trigger.number);
                    let due = job.earlier.as_ref().map_or(0, |it| it.not_before);
                    if due > now {
                        idle = idle.min(Duration::from_secs(due.abs_diff(now)));
                        held.push(pull);
                    } else if !held.contains(&pull) {
                        job.starts += 1;
                        self.write(&file, &job)?;
                        return Ok(Next::Job(file, Box::new(job)));
                    }
                    continue;
                }
                Some(_) => "it was started three times and never finished",
                None => "it cannot be read",
            };
            events.warn(format!(
                "{} is given up, and moves to {}: {cause}",
                file.display(),
                self.failed.display()
            ));
            self.give_up(&file)?;
        }
        Ok(Next::Idle(idle))
    }

    pub fn finish(&self, file: &Path) -> Result<()> {
        self.move_to(file, &self.done)
    }

    /// It is taken again if the forge delivers it again.
    pub fn give_up(&self, file: &Path) -> Result<()> {
        self.move_to(file, &self.failed)
    }

    fn move_to(&self, file: &Path, folder: &Path) -> Result<()> {
        let _turn = self.turn.lock();
        fs::rename(file, folder.join(file.file_name().unwrap_or_default()))
            .with_context(|| format!("cannot move {}", file.display()))?;
        for old in listed(folder)?.iter().rev().skip(REMEMBERED) {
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
