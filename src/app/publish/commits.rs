//! Divides the approved edits into commits.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use anyhow::Result;

use super::describe::{self, rule_in_words};
use super::final_text::Finished;
use super::summary::ChangeSummary;
use crate::app::baseline::shrink::Shrunk;
use crate::domain::baseline;
use crate::domain::edit::{ChangeKind, EditedFile, FileEdit};
use crate::domain::signal::Kind;
use crate::domain::text::markdown::sanitize_line;
use crate::domain::text::{Text, clip, count};
use crate::infra::config::Commits;
use crate::infra::scratch::Overlay;

#[derive(Clone, Debug)]
pub struct Commit {
    pub message: String,
    /// The files that it changes, whole.
    pub files: Overlay,
}

pub fn divide(
    by: Commits,
    edited_files: &[EditedFile],
    finished: &Finished,
    title: &str,
) -> Result<Vec<Commit>> {
    let all: Vec<_> = edited_files
        .iter()
        .flat_map(|edited| edited.edits.iter().cloned())
        .collect();
    Ok(match by {
        Commits::Single => vec![Commit {
            message: message(title, &all),
            files: finished.files.clone(),
        }],
        Commits::File => {
            let changed = edited_files
                .iter()
                .filter_map(|edited| Some((edited, finished.files.get(&edited.path)?)));
            let commit = |(edited, text): (&EditedFile, &Text)| Commit {
                message: message(
                    &format!(
                        "{} in {}",
                        ChangeSummary::of(&edited.edits).as_order(),
                        edited.path
                    ),
                    &edited.edits,
                ),
                files: Overlay::from([(edited.path.clone(), text.clone())]),
            };
            changed.map(commit).collect()
        }
        Commits::Rule => {
            let last = finished.passes.iter().map(|(edits, files)| Commit {
                message: message(&subject(edits), edits),
                files: files.clone(),
            });
            let mut commits = by_rule(edited_files, &all)?;
            commits.extend(last);
            commits.extend(clean_up(finished));
            commits
        }
    })
}

/// Rules that are mostly follow-ups come later. An edit inside another edit's new text waits for
/// the commit that brings that text.
fn by_rule(edited_files: &[EditedFile], all: &[Arc<FileEdit>]) -> Result<Vec<Commit>> {
    let mut rules: BTreeMap<_, Vec<Arc<FileEdit>>> = BTreeMap::new();
    for edit in all.iter().filter(|edit| !edit.runs_last) {
        rules
            .entry((
                edit.is_suppression(),
                &edit.first_target().tool,
                &edit.first_target().rule,
            ))
            .or_default()
            .push(edit.clone());
    }
    let mut rules: Vec<_> = rules.into_values().collect();
    rules.sort_by_key(|edits| {
        let follow_ups = edits.iter().filter(|edit| !edit.basis.is_empty()).count();
        (
            edits[0].plan.setting.is_some(),
            follow_ups * 4 / edits.len(),
            edits[0].first_target().kind,
            edits[0].first_target().severity,
        )
    });
    let mut due = HashSet::new();
    let mut taken = HashSet::new();
    let mut commits = Vec::new();
    for (index, edits) in rules.iter().enumerate() {
        due.extend(edits.iter().map(|edit| edit.id));
        let mut files = Overlay::new();
        for edited in edited_files {
            if edited
                .edits
                .iter()
                .all(|edit| !due.contains(&edit.id) || taken.contains(&edit.id))
            {
                continue;
            }
            let mut so_far = edited.plain();
            so_far.edits.retain(|edit| due.contains(&edit.id));
            so_far.edits.sort_by_key(|edit| edit.basis.len());
            let mut written = HashSet::new();
            so_far.edits.retain(|edit| {
                let ready = index + 1 == rules.len()
                    || edit
                        .changes
                        .iter()
                        .filter_map(|change| change.within)
                        .all(|id| written.contains(&id));
                if ready {
                    written.extend(edit.changes.iter().map(|change| change.id()));
                }
                ready
            });
            taken.extend(so_far.edits.iter().map(|edit| edit.id));
            files.insert(edited.path.clone(), so_far.compose()?.text);
        }
        commits.push(Commit {
            message: message(&subject(edits), edits),
            files,
        });
    }
    Ok(commits)
}

fn clean_up(finished: &Finished) -> Option<Commit> {
    let mut lines = BTreeSet::new();
    let mut files = Overlay::new();
    for signal in &finished.clean_ups {
        lines.insert(format!(
            "- {}\n",
            sanitize_line(&rule_in_words(signal, str::to_owned))
        ));
        if let Some(text) = finished.files.get(&signal.path) {
            files.insert(signal.path.clone(), text.clone());
        }
    }
    if files.is_empty() {
        return None;
    }
    let message = format!("Clean up after the fixes\n\n{}", String::from_iter(lines));
    Some(Commit { message, files })
}

fn subject(edits: &[Arc<FileEdit>]) -> String {
    let lead = edits[0].first_target();
    let files: HashSet<_> = edits.iter().map(|edit| &edit.path).collect();
    // A subject should fit a line of a log.
    let is_short = lead.path.as_str().len() + lead.rule_name().len() + lead.short_rule().len() < 56;
    let place = if files.len() == 1 && is_short {
        lead.path.to_string()
    } else {
        count(files.len(), "file")
    };
    let one_rule = edits
        .iter()
        .flat_map(|edit| &edit.targets)
        .all(|target| target.rule == lead.rule);
    let rule = rule_in_words(lead, str::to_owned);
    match ChangeKind::of(&edits[0], lead) {
        ChangeKind::Setting => describe::settings(edits).join("; "),
        ChangeKind::Change => format!("Change {place}"),
        ChangeKind::Suppression if one_rule => format!("Suppress {rule} in {place}"),
        ChangeKind::Fix if one_rule && lead.kind == Kind::Format => {
            format!("Format {place} with {}", lead.tool)
        }
        ChangeKind::Fix if one_rule => format!("Fix {rule} in {place}"),
        _ => format!("{} in {place}", ChangeSummary::of(edits).as_order()),
    }
}

fn message(subject: &str, edits: &[Arc<FileEdit>]) -> String {
    let mut message = format!("{}\n\n", clip(&sanitize_line(subject), 100));
    for row in describe::tally(edits, &Default::default()) {
        let rule = rule_in_words(&row.signal, str::to_owned);
        let findings = count(row.findings, row.kind.noun());
        let line = sanitize_line(&format!("{rule}: {findings}, by {}", row.credit));
        message += &format!("- {}\n", clip(&line, 200));
    }
    message.trim_end().to_owned() + "\n"
}

/// The baseline comes last, since it follows from all the other commits.
pub fn add_baseline(commits: &mut Vec<Commit>, by: Commits, file: &Text, shrunk: &Shrunk) {
    let files = Overlay::from([(baseline::path(), file.clone())]);
    let own = commits
        .iter_mut()
        .rfind(|commit| commit.files.contains_key(&baseline::path()));
    if let Some(commit) = own {
        commit.files.extend(files);
    } else if let (Commits::Single, Some(only)) = (by, commits.last_mut()) {
        only.files.extend(files);
    } else {
        let entries = count(shrunk.removed, "entry");
        let message = format!("Remove {entries} from the baseline\n");
        commits.push(Commit { message, files });
    }
}
