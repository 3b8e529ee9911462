//! Runs the tools on files with all of their approved edits, since disjoint edits can still clash.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use anyhow::Result;

use super::clean_up::{Compared, judged_with_clean_up};
use crate::app::checker::Checker;
use crate::domain::backlog::Recheck;
use crate::domain::edit::{Composed, EditedFile, FileEdit, Source};
use crate::domain::language::syntax::Syntax;
use crate::domain::signal::{Findings, Signal, SignalId};
use crate::domain::text::RepoPath;
use crate::domain::verdict::judge;
use crate::domain::verdict::matching::{self, Side};
use crate::infra::scratch::Overlay;
use crate::infra::tools::Tool;

struct RecheckedFile {
    base: Composed,
    /// The edit that stands for each fixed finding.
    targets: HashMap<SignalId, Arc<FileEdit>>,
    recheck: Recheck,
    checked: bool,
}

/// Rechecks `paths`. Project tools see the other stacks' edits too.
pub async fn recheck(
    checker: &Checker,
    stacks: &[EditedFile],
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
    let (mut files, mut everything) = (Vec::new(), Overlay::new());
    for stack in stacks
        .iter()
        .filter(|stack| !slow.is_empty() || wanted.contains(&stack.path))
        .map(EditedFile::plain)
    {
        let composed = stack.compose()?;
        everything.insert(stack.path.clone(), composed.text.clone());
        if wanted.contains(&stack.path) {
            let recheck = Recheck {
                basis: composed.basis.clone(),
                composed,
                present: Default::default(),
                new: Default::default(),
                gone: Default::default(),
                broken: None,
            };
            let targets = stack
                .edits
                .iter()
                .flat_map(|edit| edit.targets.iter().map(|target| (target.id, edit.clone())))
                .collect();
            files.push(RecheckedFile {
                base: EditedFile::bare(&stack.path, &stack.base).compose()?,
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
        let before = checker.check(&tools, &bases).await?;
        let (tools, before): (Vec<&Tool>, Vec<_>) = tools
            .into_iter()
            .zip(before)
            .filter_map(|(t, o)| Some((t, o.ok()?)))
            .unzip();
        let compared = Compared {
            tools: &tools,
            before: (&bases, &Vec::from_iter(&before)),
            after: (&overlay, checker.check(&tools, &overlay).await?),
        };
        let after = judged_with_clean_up(checker, compared).await?;
        for ((tool, before), after) in tools.into_iter().zip(before).zip(after) {
            record_result(tool, &before, after.as_deref(), &mut files);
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

fn record_result(
    tool: &Tool,
    before: &Findings,
    after: Result<&Findings, &String>,
    files: &mut [RecheckedFile],
) {
    let mut files: Vec<&mut RecheckedFile> = files
        .iter_mut()
        .filter(|file| tool.applies_to(&file.base.path))
        .collect();
    let after = match after {
        Ok(after) => after,
        Err(cause) => {
            return files.into_iter().for_each(|file| {
                _ = file
                    .recheck
                    .broken
                    .get_or_insert(format!("{} {cause}", tool.name))
            });
        }
    };
    let blocker = |findings: &Findings, path: &RepoPath| {
        findings.files.get(path).and_then(|file| file.blocker())
    };
    let new_blocker =
        |path: &RepoPath| blocker(after, path).filter(|_| blocker(before, path).is_none());
    if let Some(anywhere) = after
        .files
        .keys()
        .find_map(new_blocker)
        .filter(|_| !tool.checks_files_alone())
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
    for file in &mut files {
        let (path, recheck) = (&file.base.path, &mut file.recheck);
        file.checked = true;
        if let Some(cause) = new_blocker(path) {
            recheck.broken.get_or_insert(cause);
            continue;
        }
        let (old, new) = (before.in_file(path), after.in_file(path));
        let sides = (
            Side {
                file: &file.base,
                signals: old,
            },
            Side {
                file: &recheck.composed,
                signals: new,
            },
        );
        let mut pairing = matching::pair(sides.0, sides.1, |signal| {
            !file.targets.contains_key(&signal.id)
        });
        for (signal, became) in old.iter().zip(&mut pairing.became) {
            if let (Some(now), Some(fix)) = (*became, file.targets.get(&signal.id))
                && fix.plan.source == Source::Tool
                && judge::is_another_finding(
                    signal,
                    &file.base,
                    &new[now],
                    &recheck.composed,
                    [fix].into_iter(),
                )
            {
                *became = None;
                pairing.new.push(now);
            }
        }
        let mut keep = |id: SignalId, signal: &Signal| {
            recheck.present.insert(
                id,
                Arc::new(Signal {
                    id,
                    basis: recheck.basis.clone(),
                    ..signal.clone()
                }),
            );
        };
        for (signal, became) in old.iter().zip(pairing.became) {
            match became {
                Some(index) => keep(signal.id, &new[index]),
                None => drop(recheck.gone.insert(signal.id)),
            }
        }
        for signal in pairing.new.into_iter().map(|index| &new[index]) {
            let id = signal.id.uncovered();
            keep(id, signal);
            recheck.new.insert(id);
        }
    }
}
