//! The entries that a change adds to the baseline.

use std::collections::{BTreeSet, HashMap};

use super::{Parsed, Remark};
use crate::domain::baseline::{self, Baseline, Damage, Entry};
use crate::domain::text::{count, list_some};

/// The first baseline of a project hides nothing that was being checked.
pub(super) fn grown(files: &[Parsed]) -> Result<Option<Remark>, Damage> {
    let is_it = |parsed: &&Parsed| {
        parsed.file.path == baseline::path() && parsed.file.after.exists() && parsed.file.is_whole
    };
    let Some(Parsed { file, .. }) = files.iter().find(is_it) else {
        return Ok(None);
    };
    let after = baseline::content(&file.after);
    let now = Baseline::parse(&after)?;
    let before = baseline::content(&file.before);
    let Ok(earlier) = Baseline::parse(&before) else {
        return Ok(None);
    };
    let mut old: Vec<&Entry> = earlier.entries.iter().collect();
    let mut added: Vec<&Entry> = now.entries.iter().collect();
    // An entry that is written again after a rename, a move or an edit of its line keeps one of these.
    let keys: [fn(&Entry) -> String; 3] = [
        |entry| entry.to_string(),
        |entry| format!("{} {} {}", entry.tool, entry.rule, entry.code),
        |entry| {
            format!(
                "{} {} {} {}",
                entry.tool, entry.rule, entry.symbol, entry.message
            )
        },
    ];
    for key in keys {
        let mut left: HashMap<String, Vec<&Entry>> = HashMap::new();
        for entry in old {
            left.entry(key(entry)).or_default().push(entry);
        }
        added.retain(|entry| left.get_mut(&key(entry)).and_then(Vec::pop).is_none());
        old = left.into_values().flatten().collect();
    }
    let Some(first) = added.first().map(ToString::to_string) else {
        return Ok(None);
    };
    let line = after.lines().position(|line| line.trim() == first);
    let rules = list_some(
        BTreeSet::from_iter(added.iter().map(|entry| &entry.rule)),
        4,
    );
    let reason = format!(
        "adds {} to the baseline ({rules})",
        count(added.len(), "entry")
    );
    Ok(Some(Remark::new(&file.path, line.unwrap_or(0), reason)))
}
