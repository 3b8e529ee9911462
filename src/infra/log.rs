//! What this process ran and what went wrong: the latest lines in memory, and all of them in a file
//! on request.

use std::{collections::VecDeque, fs::File, io::Write, path::Path};

use anyhow::{Context, Result};
use parking_lot::{Mutex, MutexGuard};

use crate::domain::text::clip;
use crate::domain::text::escape::one_line;
use crate::domain::text::secret::Masker;

const KEPT_LINES: usize = 1000;
const MAX_LINE_LENGTH: usize = 2000;

struct Log {
    lines: VecDeque<String>,
    file: Option<File>,
    masker: Option<Masker>,
}

fn log() -> MutexGuard<'static, Log> {
    static LOG: Mutex<Log> = Mutex::new(Log {
        lines: VecDeque::new(),
        file: None,
        masker: None,
    });
    LOG.lock()
}

pub fn also_to(path: &Path) -> Result<()> {
    let file = File::options().create(true).append(true).open(path);
    log().file = Some(file.with_context(|| {
        format!(
            "cannot write {}; give --log-file another path",
            path.display()
        )
    })?);
    Ok(())
}

/// Keeps the keys that the settings name out of the log.
pub fn hide(masker: Masker) {
    log().masker = Some(masker);
}

pub fn note(line: &str) {
    let log = &mut *log();
    let line = one_line(line);
    let line = clip(&line, 4 * MAX_LINE_LENGTH);
    let now = jiff::Timestamp::now().strftime("%FT%TZ");
    if let Some(file) = &mut log.file {
        let masked = log.masker.get_or_insert_default().mask(&line);
        // A log that cannot be written must not stop the work.
        let _ = writeln!(file, "{now} {}", clip(&masked, MAX_LINE_LENGTH));
    }
    if log.lines.len() == KEPT_LINES {
        log.lines.pop_front();
    }
    log.lines.push_back(format!("{now} {line}"));
}

/// The latest lines, oldest first. Masking waits until now, since most runs never show them.
pub fn lines() -> Vec<String> {
    let log = &mut *log();
    let masker = log.masker.get_or_insert_default();
    log.lines.iter().map(|line| masker.mask(line)).collect()
}
