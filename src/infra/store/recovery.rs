//! A damaged database is set aside as it is, and what can still be read of it is carried over.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use rusqlite::{Connection, ErrorCode, config::DbConfig};

use super::{FILE_NAME, Lock, format_of};

/// The tables that make sense only together, under the user's words for them.
const PARTS: [(&str, &[&str]); 5] = [
    ("decisions", &["log"]),
    ("edits", &["edits"]),
    ("verdicts", &["verdicts", "scores"]),
    ("runs", &["runs", "run_stages", "run_events"]),
    ("record of what was delivered", &["meta"]),
];

/// What is wrong with the database, if anything is. A damaged one is not written to again.
pub fn find(connection: &Connection) -> Result<Option<String>> {
    let damage = match connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0)) {
        Ok::<String, _>(verdict) if verdict == "ok" => None,
        Ok(verdict) => Some(verdict),
        Err(error) => match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Some(error.to_string()),
            _ => return Err(error.into()),
        },
    };
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, damage.is_some())?;
    Ok(damage)
}

/// Moves the database, with its write-ahead log, to a name that no file has.
pub fn set_aside(folder: &Path) -> Result<PathBuf> {
    // Whoever is deciding would go on writing to the file under its new name.
    let _lock = Lock::take(&folder.join("decide.lock"), "mending the database")?;
    let now = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
    let mut name = format!("{FILE_NAME}.damaged-{now}");
    while folder.join(&name).exists() {
        name.push('x');
    }
    for suffix in ["-shm", "-wal", ""] {
        let file = folder.join(format!("{FILE_NAME}{suffix}"));
        if file.exists() {
            fs::rename(file, folder.join(format!("{name}{suffix}")))?;
        }
    }
    Ok(folder.join(name))
}

/// Copies each part that reads whole into the new database, and names the others.
pub fn salvage(damaged: &Path, into: &mut Connection) -> Vec<&'static str> {
    let mut lost: Vec<_> = PARTS.iter().map(|(name, _)| *name).collect();
    let mut copy = || -> Result<()> {
        // Even reading may write to a database, so it is a copy that is read.
        let folder = tempfile::tempdir()?;
        let copy = folder.path().join(FILE_NAME);
        fs::copy(damaged, &copy)?;
        let _ = fs::copy(with_wal(damaged), with_wal(&copy));
        if format_of(&Connection::open(&copy)?)? != format_of(into)? {
            return Ok(());
        }
        into.execute("ATTACH ? AS damaged", [copy.to_string_lossy()])?;
        for (name, tables) in PARTS {
            let part = into.transaction()?;
            let take = |table: &&str| {
                part.execute_batch(&format!(
                    "INSERT INTO main.{table} SELECT * FROM damaged.{table} WHERE true"
                ))
            };
            if tables.iter().try_for_each(take).is_ok() && part.commit().is_ok() {
                lost.retain(|other| *other != name);
            }
        }
        Ok(into.execute_batch("DETACH damaged")?)
    };
    if let Err(error) = copy() {
        crate::infra::log::note(&format!("reading {}: {error:#}", damaged.display()));
    }
    lost
}

fn with_wal(database: &Path) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push("-wal");
    name.into()
}
