//! The approved files' final text: the edits composed, then import sorters and formatters, and
//! then the clean-up that all of those need.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use anyhow::{Result, bail};

use crate::app::verify::clean_up;
use crate::app::workspace::Workspace;
use crate::domain::backlog::{Decision, Subject};
use crate::domain::edit::{EditedFile, FileEdit};
use crate::domain::signal::{Kind, Signal};
use crate::domain::text::{Replacement, RepoPath, list_some};
use crate::domain::verdict::delta::ToolError;
use crate::infra::scratch::Overlay;
use crate::infra::tools::Role;

/// A formatter's output is nearly always stable at once.
const MAX_PASSES: usize = 3;

pub struct Finished {
    /// Each sorter's or formatter's edits, with the files as it left them.
    pub passes: Vec<(Vec<Arc<FileEdit>>, Overlay)>,
    /// The findings that the edits brought, and that were fixed along with them.
    pub clean_ups: Vec<Arc<Signal>>,
    /// Only the files that end up different from the base, in content or in mode.
    pub files: Overlay,
}

pub async fn finish(workspace: &Workspace, edited_files: &[EditedFile]) -> Result<Finished> {
    let checker = &workspace.checker;
    let mut files = Overlay::new();
    let mut last: BTreeMap<_, Vec<(&EditedFile, &Arc<FileEdit>)>> = BTreeMap::new();
    for edited in edited_files {
        files.insert(edited.path.clone(), edited.plain().compose()?.text);
        for edit in edited.edits.iter().filter(|edit| edit.runs_last) {
            let lead = edit.first_target();
            last.entry((lead.kind == Kind::Format, &lead.tool, &lead.rule))
                .or_default()
                .push((edited, edit));
        }
    }
    let mut passes = Vec::new();
    for ((_, tool, rule), edits) in last {
        let mut again = Overlay::new();
        let tool_here = checker
            .any_tool(tool)
            .await?
            .filter(|tool| tool.program.is_some());
        for (edited, edit) in &edits {
            let plain = edited.plain();
            let as_previewed = plain.basis() == edit.basis || tool_here.is_none();
            match plain.with([Arc::clone(edit)]).compose() {
                Ok(previewed) if as_previewed && plain.compose()?.text == files[&edited.path] => {
                    files.insert(edited.path.clone(), previewed.text)
                }
                _ => again.insert(edited.path.clone(), files[&edited.path].clone()),
            };
        }
        for _ in 0..MAX_PASSES {
            if again.is_empty() {
                break;
            }
            let outcome = match tool_here {
                Some(tool) => checker.check(&[tool], &again).await?.remove(0),
                None => Err(ToolError::Failed("is not available".to_owned())),
            };
            let findings = match outcome {
                Ok(findings) => findings,
                Err(cause) => bail!(
                    "{tool} has to run on the edited {}, but it {cause}; mend that, or reject its \
                     edit",
                    list_some(again.keys(), 3)
                ),
            };
            again.retain(|path, text| {
                let fixes = findings
                    .in_file(path)
                    .iter()
                    .filter(|signal| signal.rule == *rule)
                    .filter_map(|signal| signal.fix.as_ref());
                let parts =
                    Replacement::in_order(fixes.flat_map(|fix| fix.replacements.clone()).collect())
                        .unwrap_or_default();
                *text = Replacement::apply(text, &parts);
                files.insert(path.clone(), text.clone());
                !parts.is_empty()
            });
        }
        let touched = edits
            .iter()
            .map(|(edited, _)| (edited.path.clone(), files[&edited.path].clone()))
            .collect();
        passes.push((
            edits.into_iter().map(|(_, edit)| edit.clone()).collect(),
            touched,
        ));
    }
    let clean_ups = clean(workspace, edited_files, &mut files).await?;
    for edited in edited_files {
        if files[&edited.path] == edited.base && edited.executable().is_none() {
            files.remove(&edited.path);
        }
    }
    Ok(Finished {
        passes,
        clean_ups,
        files,
    })
}

async fn clean(
    workspace: &Workspace,
    edited_files: &[EditedFile],
    files: &mut Overlay,
) -> Result<Vec<Arc<Signal>>> {
    let checker = &workspace.checker;
    if files.is_empty() || checker.tools_disabled.is_some() {
        return Ok(Vec::new());
    }
    let mut sources = BTreeSet::new();
    let mut laid_out = HashSet::new();
    for edit in edited_files.iter().flat_map(|edited| &edited.edits) {
        let target = edit.first_target();
        sources.insert(&*target.tool);
        if let Some(layout) = target.layout() {
            laid_out.insert((&edit.path, layout, &*target.tool));
        }
    }
    let mut programs = Vec::new();
    for name in &sources {
        if let Some(tool) = checker.any_tool(name).await? {
            programs.push(&tool.spec.command[0]);
        }
    }
    let mut tools = clean_up::tools(checker).await?;
    // A tool that merely is installed has no say in edits that are not its own.
    tools.retain(|tool| tool.role != Role::Assumed || programs.contains(&&tool.spec.command[0]));

    let decision_log = workspace.store.decision_log()?;
    let is_refused = |signal: &Signal| {
        // One sorter or formatter would undo the approved work of another.
        if let Some(layout) = signal.layout() {
            for &source in &sources {
                if source != &*signal.tool && laid_out.contains(&(&signal.path, layout, source)) {
                    return true;
                }
            }
        }
        decision_log.get(Subject::Signal(signal.id.uncovered())) == Decision::Rejected
    };
    let paths: Vec<RepoPath> = files.keys().cloned().collect();
    clean_up::clean_up(checker, &tools, files, &paths, &is_refused).await
}
