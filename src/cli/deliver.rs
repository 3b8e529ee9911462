//! `diff`, `apply` and `pr`.

use std::{io::IsTerminal, process::ExitCode};

use anyhow::{Result, bail};
use serde_json::json;

use super::{print, print_json, print_text, progress::Progress};
use crate::{
    edit::Stack,
    events::Events,
    publish::{self, push},
    text::{count, diff::unified, some_of},
    workspace::{Outdated, Project, Setup, Workspace},
};

async fn reopen(setup: Setup, events: &Events) -> Result<Workspace> {
    setup.refuse_narrowing("every approved edit is delivered, so give them to `fixdeck fix`")?;
    Project::find(setup).await?.reopen(events).await
}

fn approved(workspace: &Workspace, events: &Events) -> Result<(Vec<Stack>, Outdated)> {
    let mut deck = workspace.empty_deck()?;
    let outdated = workspace.restore(&mut deck, &[])?;
    outdated
        .describe()
        .into_iter()
        .for_each(|warning| events.warn(warning));
    Ok((deck.approved_stacks(), outdated))
}

pub async fn diff(setup: Setup, json: bool) -> Result<ExitCode> {
    let progress = Progress::start();
    let workspace = reopen(setup, &progress.events).await?;
    let (stacks, _) = approved(&workspace, &progress.events)?;
    let patch = publish::patch(&workspace, &stacks).await?;
    drop(progress);
    if patch.is_empty() {
        eprintln!("No approved edits.");
    }
    match (json, std::io::stdout().is_terminal()) {
        (true, _) => print_json(&json!({"diff": String::from_utf8_lossy(&patch)})),
        (_, true) => print_text(&String::from_utf8_lossy(&patch)),
        _ => print(|out| out.write_all(&patch)),
    }
}

pub async fn apply(setup: Setup, json: bool) -> Result<ExitCode> {
    let progress = Progress::start();
    let workspace = reopen(setup, &progress.events).await?;
    let (stacks, outdated) = approved(&workspace, &progress.events)?;
    let written = publish::apply::apply(&workspace, &stacks, &outdated).await?;
    drop(progress);
    match (json, written.len()) {
        (true, _) => print_json(&json!({"files_changed": written})),
        (_, 0) if stacks.is_empty() => print_text("No approved edits.\n"),
        (_, 0) => print_text("The approved edits are in the working tree already.\n"),
        (_, files) => print_text(&format!(
            "Wrote {}: {}\n",
            count(files, "file"),
            some_of(&written, 10)
        )),
    }
}

/// Checks and pushes the approved edits. Uncommitted work goes along only with `worktree`.
pub async fn push(
    workspace: &Workspace,
    worktree: bool,
    options: push::Options,
) -> Result<(publish::Checked, push::Published)> {
    let progress = Progress::start();
    let preview = publish::preview(workspace, &approved(workspace, &progress.events)?.0).await?;
    if !preview.uncommitted.is_empty() && !worktree {
        bail!(
            "the edits build on uncommitted work in {}; commit it first, or pass --worktree to push it too",
            some_of(&preview.uncommitted, 5)
        );
    }
    preview
        .notes
        .iter()
        .for_each(|note| progress.events.warn(note));
    progress.events.phase("Checking the final tree", None);
    let checked = preview.check(workspace).await?;
    drop(progress);
    let progress = if options.attended {
        Progress::without_bar()
    } else {
        Progress::start()
    };
    let published = push::publish(workspace, &checked, options, &progress.events).await?;
    Ok((checked, published))
}

pub async fn pr(setup: Setup, options: push::Options, json: bool) -> Result<ExitCode> {
    let worktree = setup.worktree;
    let workspace = reopen(setup, &Progress::start().events).await?;
    let (checked, published) = push(&workspace, worktree, options).await?;
    let preview = &checked.preview;
    if json {
        let mut all = serde_json::to_value(&published)?;
        (all["title"], all["body"]) = (preview.title.as_str().into(), preview.body.as_str().into());
        (all["check"], all["dry_run"]) = (checked.check.summary().into(), options.dry_run.into());
        return print_json(&all);
    }
    if options.dry_run {
        let diffs: String = preview
            .files
            .iter()
            .map(|(path, before, after)| unified(path, before, after, 3))
            .collect();
        return print_text(&format!(
            "{}\n\n{}\n\n{diffs}\nDry run: {} was not pushed.\n",
            preview.title, preview.body, published.branch
        ));
    }
    print_text(&format!(
        "Final check: {}\n{}\n",
        checked.check.summary(),
        published.summary()
    ))
}
