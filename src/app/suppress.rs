//! Silences many findings with their tools' own comments, and checks that each comment works.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use anyhow::Result;

use crate::app::approve::{self, BulkApproval};
use crate::app::events::Events;
use crate::app::verify::recheck::recheck;
use crate::app::workspace::Workspace;
use crate::domain::backlog::{Backlog, Status};
use crate::domain::edit::{ClaimedRanges, FileEdit};
use crate::domain::signal::{Signal, SignalId};
use crate::domain::text::RepoPath;

#[derive(Debug, Default)]
pub struct Suppressed {
    pub approval: BulkApproval,
    /// The findings that are still open, and why.
    pub left: Vec<(Arc<Signal>, String)>,
}

type Picks = BTreeMap<RepoPath, Vec<Arc<FileEdit>>>;

/// Works on a copy of the backlog. A line gets one comment a round, which the next may add to.
pub async fn suppress_all(
    workspace: &Workspace,
    mut backlog: Backlog,
    signals: &[SignalId],
    events: &Events,
) -> Result<Suppressed> {
    let mut result = Suppressed::default();
    let mut waiting: Vec<Arc<Signal>> = signals
        .iter()
        .filter_map(|id| backlog.signal(*id).cloned())
        .collect();
    approve::refresh(workspace, &mut backlog).await?;
    // After a comment has broken a file, its others are tried one at a time.
    let mut fragile = HashSet::new();
    loop {
        waiting.retain(|signal| backlog.status(signal.id) == Status::Open);
        let mut picks = pick(&backlog, &waiting, &fragile, &mut result.left);
        if picks.is_empty() {
            break;
        }
        let so_far = result.approval.approved.len();
        events.phase(format!("Checking the suppressions ({so_far} so far)"), None);
        let mut files = backlog.approved_files();
        files.retain(|file| !picks.contains_key(&file.path));
        for (path, edits) in &picks {
            files.extend(
                backlog
                    .approved_file(path)
                    .map(|file| file.with(edits.iter().cloned())),
            );
        }
        let paths: Vec<RepoPath> = picks.keys().cloned().collect();
        for checked in recheck(&workspace.checker, &files, &paths).await? {
            let edits = picks.remove(&checked.composed.path).unwrap_or_default();
            if let Some(cause) = &checked.broken {
                if let [only] = &edits[..] {
                    result.left.push((only.targets[0].clone(), cause.clone()));
                }
                fragile.insert(checked.composed.path.clone());
                continue;
            }
            let mut is_whole = true;
            for edit in edits
                .iter()
                .filter(|edit| checked.present.contains_key(&edit.targets[0].id))
            {
                let cause = "the comment does not silence it".to_owned();
                result.left.push((edit.targets[0].clone(), cause));
                is_whole = false;
            }
            if is_whole {
                for edit in &edits {
                    backlog.add_edit(edit.clone());
                }
                backlog.approve_all(&edits);
                backlog.set_recheck(checked.clone());
                result.approval.rechecks.push(checked);
                result.approval.approved.extend(edits);
            }
        }
        let left: HashSet<SignalId> = result.left.iter().map(|(signal, _)| signal.id).collect();
        waiting.retain(|signal| !left.contains(&signal.id));
    }
    Ok(result)
}

fn pick(
    backlog: &Backlog,
    waiting: &[Arc<Signal>],
    fragile: &HashSet<RepoPath>,
    left: &mut Vec<(Arc<Signal>, String)>,
) -> Picks {
    let mut picks = Picks::new();
    let mut claims: BTreeMap<&RepoPath, ClaimedRanges> = BTreeMap::new();
    let mut lines = HashSet::new();
    for signal in waiting {
        if fragile.contains(&signal.path) && picks.contains_key(&signal.path) {
            continue;
        }
        let line = backlog
            .rechecks
            .find(signal)
            .map_or(signal.line, |now| now.line);
        if lines.contains(&(&signal.path, line)) {
            continue;
        }
        match backlog.suppression(signal, None) {
            Err(cause) => left.push((signal.clone(), cause)),
            Ok(edit) if !backlog.blockers(&edit).is_empty() => {
                left.push((signal.clone(), "it overlaps an approved edit".to_owned()))
            }
            Ok(edit) => {
                let own = picks.entry(signal.path.clone()).or_default();
                let is_repeated = own.iter().any(|other| other.changes == edit.changes);
                if !is_repeated && claims.entry(&signal.path).or_default().take(&edit).is_ok() {
                    lines.insert((&signal.path, line));
                    own.push(edit);
                }
            }
        }
    }
    picks
}
