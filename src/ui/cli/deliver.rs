//! `diff`, `apply` and `pr`.

use std::{fmt::Write, io::IsTerminal, process::ExitCode};

use anyhow::Result;
use serde_json::{Value, json};

use super::progress::Progress;
use super::{print, print_json, print_text};
use crate::app::events::Events;
use crate::app::publish::gate::{self, Culprit, Passed};
use crate::app::publish::{self, deliver, push};
use crate::app::workspace::{Project, RunOptions, Workspace};
use crate::domain::text::diff::unified;
use crate::domain::text::{count, list_some};
use crate::infra::store::LeftBehind;

async fn reopen(run_options: RunOptions, events: &Events) -> Result<Workspace> {
    run_options
        .refuse_narrowing("every approved edit is delivered, so give them to `fixdeck fix`")?;
    Project::find(run_options).await?.reopen(events).await
}

pub async fn diff(run_options: RunOptions, left_behind: bool, json: bool) -> Result<ExitCode> {
    let progress = Progress::start();
    let workspace = reopen(run_options, &progress.events).await?;
    let (backlog, carried) = publish::approved(&workspace, &progress.events).await?;
    if left_behind {
        drop(progress);
        return print_left_behind(&carried.stranded(&backlog), json);
    }
    carried.warn(&backlog, &progress.events);
    let patch = publish::patch(&workspace, &backlog.approved_files()).await?;
    drop(progress);
    if patch.is_empty() {
        eprintln!("No approved edits.");
    }
    if json {
        print_json(&json!({"diff": String::from_utf8_lossy(&patch)}))
    } else if std::io::stdout().is_terminal() {
        print_text(&String::from_utf8_lossy(&patch))
    } else {
        print(|out| out.write_all(&patch))
    }
}

fn print_left_behind(all: &[LeftBehind], json: bool) -> Result<ExitCode> {
    if json {
        let entry = |entry: &LeftBehind| {
            json!({
                "id": entry.edit,
                "path": entry.path,
                "reason": entry.reason,
                "diff": entry.diff,
            })
        };
        return print_json(&json!({"edits": Value::from_iter(all.iter().map(entry))}));
    }
    if all.is_empty() {
        eprintln!("No approved edit is left behind.");
    }
    let mut text = String::new();
    for entry in all {
        let reason = entry.reason.as_deref().unwrap_or_default();
        let _ = writeln!(text, "# {}: {reason}\n{}", entry.label, entry.diff);
    }
    print_text(&text)
}

fn dropped_json(dropped: &[Culprit]) -> Value {
    let entry = |Culprit { edit, reason }: &Culprit| {
        json!({
            "id": edit.id,
            "path": edit.path,
            "rule": edit.first_target().rule,
            "reason": reason,
        })
    };
    dropped.iter().map(entry).collect()
}

pub async fn apply(
    run_options: RunOptions,
    options: gate::Options,
    json: bool,
) -> Result<ExitCode> {
    let progress = Progress::start();
    let events = &progress.events;
    let workspace = reopen(run_options, events).await?;
    let written = deliver::apply_approved(&workspace, options, events).await?;
    drop(progress);
    let Some((Passed { checked, dropped }, written)) = written else {
        if json {
            return print_json(&json!({"files_changed": [], "dropped": []}));
        }
        return print_text("No approved edits.\n");
    };
    let check = checked.check().summary();
    if json {
        return print_json(
            &json!({"files_changed": written, "check": check, "dropped": dropped_json(&dropped)}),
        );
    }
    if written.is_empty() {
        return print_text("The approved edits are in the working tree already.\n");
    }
    let files = count(written.len(), "file");
    let names = list_some(&written, 10);
    print_text(&format!("Final check: {check}\nWrote {files}: {names}\n"))
}

/// Checks and pushes the approved edits.
pub async fn push(
    workspace: &Workspace,
    checks: gate::Options,
    options: push::Options,
) -> Result<(Passed, push::Published)> {
    let progress = Progress::start();
    let passed = deliver::check_approved(workspace, checks, &progress.events).await?;
    drop(progress);
    let progress = if options.attended {
        Progress::without_bar()
    } else {
        Progress::start()
    };
    let published = push::publish(workspace, &passed.checked, options, &progress.events).await?;
    Ok((passed, published))
}

pub async fn pr(
    run_options: RunOptions,
    options: push::Options,
    drop_failing: bool,
    json: bool,
) -> Result<ExitCode> {
    let checks = gate::Options {
        force: options.force,
        drop_failing,
        dry_run: options.dry_run,
        worktree: run_options.worktree,
    };
    let workspace = reopen(run_options, &Progress::start().events).await?;
    let (passed, published) = push(&workspace, checks, options).await?;
    let preview = passed.checked.preview();
    let check = passed.checked.check().summary();
    if json {
        let mut all = serde_json::to_value(&published)?;
        all["title"] = json!(preview.title);
        all["body"] = json!(preview.body);
        all["check"] = json!(check);
        all["dry_run"] = json!(options.dry_run);
        all["extras"] = json!(preview.extras);
        all["dropped"] = dropped_json(&passed.dropped);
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
    print_text(&format!("Final check: {check}\n{}\n", published.summary()))
}
