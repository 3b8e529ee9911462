//! Runs the tools on files with all of their approved edits, since disjoint edits can still clash.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use anyhow::Result;

use super::clean_up::compare_with_clean_up;
use crate::app::checker::Checker;
use crate::domain::backlog::Recheck;
use crate::domain::edit::{Composed, EditedFile, FileEdit, Source};
use crate::domain::language::syntax::Syntax;
use crate::domain::signal::{Findings, Signal, SignalId};
use crate::domain::text::RepoPath;
use crate::domain::verdict::delta::{FileDelta, ToolDelta};
use crate::infra::scratch::Overlay;
use crate::infra::tools::Tool;

struct RecheckedFile {
    base: Composed,
    /// The edit that stands for each fixed finding.
    targets: HashMap<SignalId, Arc<FileEdit>>,
    recheck: Recheck,
    checked: bool,
}

/// Rechecks `paths`. Project tools see the other files' edits too.
pub async fn recheck(
    checker: &Checker,
    edited_files: &[EditedFile],
    paths: &[RepoPath],
) -> Result<Vec<Arc<Recheck>>> {
    let wanted: HashSet<&RepoPath> = paths.iter().collect();
    let tools = checker
        .tools
        .iter()
        .filter(|tool| !tool.runs_tests() && paths.iter().any(|path| tool.applies_to(path)));
    let (quick, slow): (Vec<&Tool>, Vec<&Tool>) = tools
        .filter(|tool| tool.program.is_some())
        .partition(|tool| tool.checks_files_alone());
    let mut files = Vec::new();
    let mut everything = Overlay::new();
    for edited in edited_files
        .iter()
        .filter(|edited| !slow.is_empty() || wanted.contains(&edited.path))
        .map(EditedFile::plain)
    {
        let composed = edited.compose()?;
        everything.insert(edited.path.clone(), composed.text.clone());
        if wanted.contains(&edited.path) {
            let recheck = Recheck {
                basis: composed.basis.clone(),
                composed,
                present: Default::default(),
                new: Default::default(),
                gone: Default::default(),
                broken: None,
            };
            let targets = edited
                .edits
                .iter()
                .flat_map(|edit| edit.targets.iter().map(|target| (target.id, edit.clone())))
                .collect();
            files.push(RecheckedFile {
                base: EditedFile::bare(&edited.path, &edited.base).compose()?,
                targets,
                recheck,
                checked: false,
            });
        }
    }
    let bases: Overlay = files
        .iter()
        .map(|file| (file.base.path.clone(), file.base.text.clone()))
        .collect();
    let composed: Overlay = files
        .iter()
        .map(|file| (file.base.path.clone(), file.recheck.composed.text.clone()))
        .collect();
    for (tools, overlay) in [(quick, composed), (slow, everything)] {
        let deltas = compare_with_clean_up(checker, &tools, &bases, &overlay).await?;
        for (tool, delta) in tools.into_iter().zip(&deltas) {
            record_result(tool, delta, &mut files);
        }
    }
    for file in files.iter_mut().filter(|file| !file.checked) {
        let fails = |composed: &Composed| {
            Syntax::parse(&composed.path, &composed.text).is_some_and(|syntax| syntax.has_error())
        };
        if fails(&file.recheck.composed) && !fails(&file.base) {
            file.recheck
                .broken
                .get_or_insert_with(|| format!("{} no longer parses", file.base.path));
        }
    }
    Ok(files
        .into_iter()
        .map(|file| Arc::new(file.recheck))
        .collect())
}

fn record_result(tool: &Tool, delta: &ToolDelta, files: &mut [RecheckedFile]) {
    let files: Vec<&mut RecheckedFile> = files
        .iter_mut()
        .filter(|file| tool.applies_to(&file.base.path))
        .collect();
    let (before, after) = match delta {
        ToolDelta::NoBaseline(_) => return,
        ToolDelta::Failed { error, .. } => {
            for file in files {
                file.recheck
                    .broken
                    .get_or_insert(format!("{} {error}", tool.name));
            }
            return;
        }
        ToolDelta::Ran { before, after } => (before, after),
    };
    let new_blocker = |path: &RepoPath| match before.blocker(path) {
        Some(_) => None,
        None => after.blocker(path),
    };
    if !tool.checks_files_alone()
        && let Some(anywhere) = after.files.keys().find_map(new_blocker)
    {
        // The tool has stopped, so its silence on the other files means nothing.
        let placed = files
            .iter()
            .any(|file| new_blocker(&file.base.path).is_some());
        for file in files {
            let own = if placed {
                new_blocker(&file.base.path)
            } else {
                Some(anywhere.clone())
            };
            file.recheck.broken = file.recheck.broken.take().or(own);
        }
        return;
    }
    for file in files {
        file.checked = true;
        match new_blocker(&file.base.path) {
            Some(cause) => {
                file.recheck.broken.get_or_insert(cause);
            }
            None => file.record_findings(before, after),
        }
    }
}

impl RecheckedFile {
    fn record_findings(&mut self, before: &Findings, after: &Findings) {
        let recheck = &mut self.recheck;
        let old = before.in_file(&self.base.path);
        let now = after.in_file(&self.base.path);
        let stays = |signal: &Signal| !self.targets.contains_key(&signal.id);
        let mut delta = FileDelta::across_edits((&self.base, old), (&recheck.composed, now), stays);
        for (index, signal) in old.iter().enumerate() {
            if let Some(fix) = self.targets.get(&signal.id)
                && fix.plan.source == Source::Tool
            {
                delta.note_tool_fix(index, fix, &self.base, &recheck.composed);
            }
        }
        let on_top = |id: SignalId, signal: &Signal| {
            Arc::new(Signal {
                id,
                basis: recheck.basis.clone(),
                ..signal.clone()
            })
        };
        for (old, now) in delta.old_findings() {
            if let Some(now) = now {
                recheck.present.insert(old.id, on_top(old.id, now));
            } else {
                recheck.gone.insert(old.id);
            }
        }
        for signal in delta.new_findings() {
            let id = signal.id.uncovered();
            recheck.present.insert(id, on_top(id, signal));
            recheck.new.insert(id);
        }
    }
}
