//! What outlives a session: SQLite at `fixdeck/state.db` in the git common directory.

mod left_behind;
mod lock;
mod recovery;
mod runs;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail};
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, Params, Transaction, TransactionBehavior, params};
use rusqlite_migration::{M, Migrations};
use serde::{Serialize, de::DeserializeOwned};

use crate::domain::backlog::{DecisionLog, LogEntry, Record};
use crate::domain::edit::FileEdit;
use crate::domain::id::EditId;
use crate::domain::llm::reply::{Reply, Score};
use crate::domain::text::escape::one_line;
use crate::domain::verdict::Evidence;
use crate::infra::wait::Wait;

pub use left_behind::LeftBehind;
pub use lock::Lock;
pub use runs::Cursor;

/// Append to this list, and never change what is in it.
const MIGRATIONS: &[M] = &[M::up(include_str!("v1.sql"))];

const FILE_NAME: &str = "state.db";
/// The key of what the user has yet to be told.
const WARNING_KEY: &str = "news";
const LOCKED: &str = "another program has locked the database";
const PATIENCE: Duration = Duration::from_secs(30);
const ONE_TRY: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
#[error("{LOCKED}")]
struct Locked;

#[derive(Clone)]
pub struct Store {
    connection: Arc<Mutex<Connection>>,
    folder: PathBuf,
    /// Whether a write waits for a lock however long that is held.
    is_patient: Arc<AtomicBool>,
}

impl Store {
    pub fn open(common_dir: &Path) -> Result<Self> {
        let folder = common_dir.join("fixdeck");
        let path = folder.join(FILE_NAME);
        let open = || -> Result<Self> {
            std::fs::create_dir_all(&folder)?;
            // Two first runs would both find the database empty.
            let turn = std::fs::File::create(folder.join("open.lock"))?;
            turn.lock()?;
            let connection = connect(&path)?;
            let Some(damage) = recovery::find(&connection)? else {
                return Ok(Self::on(migrated(connection)?, &folder));
            };
            drop(connection);
            let aside = recovery::set_aside(&folder)
                .with_context(|| format!("it is damaged ({damage})"))?;
            let mut connection = migrated(connect(&path)?)?;
            let carried = match &recovery::salvage(&aside, &mut connection)[..] {
                [] => "all of it could be carried over".to_owned(),
                lost => format!("a new one starts without its {}", lost.join(", ")),
            };
            let store = Self::on(connection, &folder);
            let damage = one_line(&damage);
            let warning = format!(
                "the database was damaged ({damage}), and is set aside as {}; {carried}",
                aside.display()
            );
            store.set_meta(WARNING_KEY, &warning)?;
            Ok(store)
        };
        open().map_err(|error| {
            let of_the_disk = error
                .chain()
                .any(|cause| cause.is::<rusqlite::Error>() || cause.is::<std::io::Error>());
            let next = if of_the_disk {
                "; check its permissions and the disk's free space"
            } else {
                ""
            };
            anyhow!("cannot open {}: {error:#}{next}", path.display())
        })
    }

    fn on(connection: Connection, folder: &Path) -> Self {
        Self {
            connection: Arc::new(Mutex::new(connection)),
            folder: folder.to_owned(),
            is_patient: Arc::default(),
        }
    }

    /// For where a person sees the wait, and can end it.
    pub fn wait_without_limit(&self) {
        self.is_patient.store(true, Ordering::Relaxed);
    }

    /// What befell the database, for a warning. It is given once.
    pub fn take_warning(&self) -> Result<Option<String>> {
        let warning = self.meta(WARNING_KEY)?;
        if warning.is_some() {
            self.write(|db| {
                db.execute("DELETE FROM meta WHERE key = ?", [WARNING_KEY])?;
                Ok(())
            })?;
        }
        Ok(warning)
    }

    /// Takes the named lock, or says who holds it.
    pub fn lock(&self, name: &str, purpose: &str) -> Result<Lock> {
        Lock::take(&self.folder.join(format!("{name}.lock")), purpose)
    }

    fn write(&self, work: impl FnOnce(&Transaction) -> Result<()>) -> Result<()> {
        let all = || -> Result<()> {
            let mut work = Some(work);
            if self.try_write(&mut work)? {
                return Ok(());
            }
            let _wait = Wait::begin(LOCKED.to_owned());
            let began = Instant::now();
            tokio::task::block_in_place(|| {
                while self.is_patient.load(Ordering::Relaxed) || began.elapsed() < PATIENCE {
                    // Reads go on meanwhile.
                    std::thread::sleep(ONE_TRY);
                    if self.try_write(&mut work)? {
                        return Ok(());
                    }
                }
                Err(Locked.into())
            })
        };
        all().map_err(|error| {
            let next = if error.is::<Locked>() {
                "close the program that holds it"
            } else {
                "check the disk's free space"
            };
            let file = self.folder.join(FILE_NAME);
            error.context(format!("cannot save to {}; {next}", file.display()))
        })
    }

    /// False if another connection is writing. The work is then still there.
    fn try_write(
        &self,
        work: &mut Option<impl FnOnce(&Transaction) -> Result<()>>,
    ) -> Result<bool> {
        let connection = self.connection.lock();
        connection.busy_timeout(ONE_TRY * 4)?;
        let begun = Transaction::new_unchecked(&connection, TransactionBehavior::Immediate);
        connection.busy_timeout(PATIENCE)?;
        let transaction = match begun {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                return Ok(false);
            }
            begun => begun?,
        };
        if let Some(work) = work.take() {
            work(&transaction)?;
        }
        transaction.commit()?;
        Ok(true)
    }

    /// Rows of a key and a JSON body.
    fn rows<T: DeserializeOwned>(
        &self,
        sql: &str,
        values: impl Params,
    ) -> Result<Vec<(String, T)>> {
        let connection = self.connection.lock();
        let all = || -> Result<Vec<(String, T)>> {
            let mut statement = connection.prepare_cached(sql)?;
            let rows = statement.query_and_then(values, |row| {
                Ok((
                    row.get(0)?,
                    serde_json::from_str(row.get_ref(1)?.as_str()?)?,
                ))
            })?;
            rows.collect()
        };
        all().with_context(|| {
            format!(
                "cannot read {} (if it is damaged, move it aside to start afresh)",
                self.folder.join(FILE_NAME).display()
            )
        })
    }

    fn by_edit<T: DeserializeOwned>(
        &self,
        sql: &str,
        values: impl Params,
    ) -> Result<HashMap<EditId, T>> {
        self.rows(sql, values)?
            .into_iter()
            .map(|(id, body)| Ok((EditId::try_from(id)?, body)))
            .collect()
    }

    fn put(&self, sql: &str, key: &str, body: &impl Serialize) -> Result<()> {
        self.write(|db| {
            db.execute(sql, [key, &serde_json::to_string(body)?])?;
            Ok(())
        })
    }

    pub fn meta<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        Ok(self
            .rows("SELECT key, body FROM meta WHERE key = ?", [key])?
            .pop()
            .map(|(_, body)| body))
    }

    pub fn set_meta(&self, key: &str, body: &impl Serialize) -> Result<()> {
        self.set_metas([(key.to_owned(), body)])
    }

    /// All of them, or none.
    pub fn set_metas(&self, all: impl IntoIterator<Item = (String, impl Serialize)>) -> Result<()> {
        self.write(|db| {
            let mut insert = db.prepare_cached("INSERT OR REPLACE INTO meta VALUES (?, ?)")?;
            for (key, body) in all {
                insert.execute([key, serde_json::to_string(&body)?])?;
            }
            Ok(())
        })
    }

    pub fn decision_log(&self) -> Result<DecisionLog> {
        let mut decision_log = DecisionLog::default();
        for (_, entry) in self.rows::<LogEntry>("SELECT at, body FROM log ORDER BY seq", [])? {
            decision_log.apply(&entry);
        }
        Ok(decision_log)
    }

    pub fn append(&self, record: &Record) -> Result<()> {
        self.append_all(std::slice::from_ref(record))
    }

    /// All of them, or none.
    pub fn append_all(&self, records: &[Record]) -> Result<()> {
        self.write(|db| {
            for record in records {
                insert_edits(db, &record.edits)?;
                db.execute(
                    "INSERT INTO log (body) VALUES (?)",
                    [serde_json::to_string(&record.entry)?],
                )?;
            }
            Ok(())
        })
    }

    /// Every edit, oldest first, and whether it is settled.
    pub fn edits(&self) -> Result<Vec<(bool, Arc<FileEdit>)>> {
        let rows = self.rows(
            "SELECT CAST(settled AS TEXT), body FROM edits ORDER BY seq",
            [],
        )?;
        Ok(rows
            .into_iter()
            .map(|(delivered, edit)| (delivered == "1", edit))
            .collect())
    }

    /// The number of the newest edit, or 0.
    pub fn last_edit_number(&self) -> Result<i64> {
        let sql = "SELECT '', CAST(coalesce(max(seq), 0) AS TEXT) FROM edits";
        Ok(self.rows(sql, [])?.pop().map_or(0, |(_, number)| number))
    }

    /// The agents' edits whose numbers are in this range, oldest first.
    pub fn agent_edits(&self, after: i64, last: i64) -> Result<Vec<Arc<FileEdit>>> {
        let sql = "SELECT id, body FROM edits WHERE seq > ? AND seq <= ? AND json_extract(body, \
                   '$.plan.source') = 'agent' ORDER BY seq";
        let rows = self.rows(sql, [after, last])?;
        Ok(rows.into_iter().map(|(_, edit)| edit).collect())
    }

    /// The edits of the tools' configs, oldest first.
    pub fn config_edits(&self) -> Result<Vec<Arc<FileEdit>>> {
        let sql = r#"SELECT id, body FROM edits WHERE instr(body, '"setting":{') ORDER BY seq"#;
        let rows = self.rows(sql, [])?;
        Ok(rows.into_iter().map(|(_, edit)| edit).collect())
    }

    pub fn save_edits(&self, edits: &[Arc<FileEdit>]) -> Result<()> {
        self.write(|db| insert_edits(db, edits))
    }

    pub fn mark_delivered(&self, edits: impl IntoIterator<Item = EditId>) -> Result<()> {
        self.write(|db| {
            let mut update = db.prepare_cached("UPDATE edits SET settled = 1 WHERE id = ?")?;
            for id in edits {
                update.execute([id.to_string()])?;
            }
            Ok(())
        })
    }

    pub fn evidence(&self, context: &str) -> Result<HashMap<EditId, Evidence>> {
        self.by_edit(
            "SELECT edit, body FROM verdicts WHERE context = ?",
            [context],
        )
    }

    /// Each edit's latest evidence on one tree, whichever tools gave it.
    pub fn evidence_on(&self, tree: &str) -> Result<HashMap<EditId, Evidence>> {
        let sql = "SELECT edit, body FROM verdicts WHERE context > ?1 || ':' AND context < ?1 || \
                   ';' ORDER BY rowid";
        self.by_edit(sql, [tree])
    }

    /// Each edit's latest evidence, on whichever tree.
    pub fn latest_evidence(&self) -> Result<HashMap<EditId, Evidence>> {
        self.by_edit("SELECT edit, body FROM verdicts ORDER BY rowid", [])
    }

    pub fn save_evidence<'a>(
        &self,
        context: &str,
        all: impl IntoIterator<Item = (&'a EditId, &'a Evidence)>,
    ) -> Result<()> {
        self.write(|db| {
            let mut insert =
                db.prepare_cached("INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?)")?;
            for (id, evidence) in all {
                insert.execute(params![
                    id.to_string(),
                    context,
                    serde_json::to_string(evidence)?
                ])?;
            }
            Ok(())
        })
    }

    pub fn scores(&self) -> Result<HashMap<EditId, Score>> {
        self.by_edit("SELECT edit, body FROM scores", [])
    }

    pub fn save_score(&self, edit: EditId, score: &Score) -> Result<()> {
        self.put(
            "INSERT OR REPLACE INTO scores VALUES (?, ?)",
            &edit.to_string(),
            score,
        )
    }

    pub fn reply(&self, key: &str) -> Result<Option<Reply>> {
        Ok(self
            .rows("SELECT key, body FROM replies WHERE key = ?", [key])?
            .pop()
            .map(|(_, reply)| reply))
    }

    pub fn save_reply(&self, key: &str, reply: &Reply) -> Result<()> {
        self.put("INSERT OR REPLACE INTO replies VALUES (?, ?)", key, reply)
    }
}

fn connect(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(PATIENCE)?;
    // A newer format may hold what our SQLite would take for damage, so this comes first.
    if let Some(format) = format_of(&connection)
        .ok()
        .filter(|format| *format > MIGRATIONS.len() as i64)
    {
        bail!(
            "a newer fixdeck wrote it (format {format}; this one knows up to {}), so it was left \
             as it is; upgrade fixdeck",
            MIGRATIONS.len()
        );
    }
    Ok(connection)
}

fn format_of(connection: &Connection) -> Result<i64> {
    Ok(connection.pragma_query_value(None, "user_version", |row| row.get(0))?)
}

fn migrated(mut connection: Connection) -> Result<Connection> {
    connection.pragma_update(None, "journal_mode", "WAL")?;
    Migrations::from_slice(MIGRATIONS).to_latest(&mut connection)?;
    Ok(connection)
}

fn insert_edits(db: &Transaction, edits: &[Arc<FileEdit>]) -> Result<()> {
    let mut insert = db.prepare_cached(
        "INSERT INTO edits (id, body) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET settled = 0",
    )?;
    for edit in edits {
        insert.execute([edit.id.to_string(), serde_json::to_string(edit)?])?;
    }
    Ok(())
}
