//! What a run did for each file that had issues.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Run, Stage};

#[derive(Clone, Debug, Serialize)]
pub struct Script {
    pub path: String,
    pub issues_at_baseline: usize,
    /// In the best stage.
    pub issues_left: usize,
    /// How many attempts changed it, accepted or not.
    pub attempts: usize,
    /// `baseline`, `mechanical` or a tier. `None` while an issue in it blocks.
    pub settled_by: Option<String>,
}

pub fn of(run: &Run) -> Vec<Script> {
    let kept = run.kept_stages();
    let (Some(baseline), Some(best)) = (kept.first(), kept.last()) else {
        return Vec::new();
    };
    let strict = run.metadata.policy.strict;
    let files = baseline.report.files.keys().chain(best.report.files.keys());
    let mut scripts = Vec::new();
    for path in BTreeSet::from_iter(files) {
        let total = |stage: &Stage| stage.report.files.get(path).map_or(0, Vec::len);
        let is_blocked = |stage: &&Stage| {
            let mut issues = stage.report.files.get(path).into_iter().flatten();
            issues.any(|issue| issue.blocks(strict))
        };
        let settler = match kept.iter().rposition(is_blocked) {
            Some(last_blocked) => kept.get(last_blocked + 1),
            // Nothing in it ever blocked, so the credit goes to whoever left it as it is.
            None => kept.iter().find(|stage| total(stage) == total(best)),
        };
        let changed = |attempt: &&super::Attempt| attempt.changed_files.contains(path);
        scripts.push(Script {
            path: path.clone(),
            issues_at_baseline: total(baseline),
            issues_left: total(best),
            attempts: run.attempts().filter(changed).count(),
            settled_by: settler.map(|stage| stage.actor().to_owned()),
        });
    }
    scripts
}
