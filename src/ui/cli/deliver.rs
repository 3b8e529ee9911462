//! `diff`, `apply` and `pr`.

use std::{fmt::Write, io::IsTerminal, process::ExitCode};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::args::PrArgs;
use super::progress::Progress;
use super::{print, print_json, print_text, split};
use crate::app::events::Events;
use crate::app::publish::gate::{self, Culprit, Passed};
use crate::app::publish::{self, Checked, Share, deliver, push};
use crate::app::workspace::{Project, RunOptions, Workspace};
use crate::domain::text::diff::unified;
use crate::domain::text::{count, list_some};
use crate::infra::store::LeftBehind;

/// The workspace, and the share of the approved edits that `--rule` and `--path` name.
async fn reopen(mut run_options: RunOptions, events: &Events) -> Result<(Workspace, Share)> {
    let selection = &mut run_options.selection;
    ensure!(
        selection.limit.is_none() && run_options.since.is_none(),
        "--limit and --since do not apply here: give them to `fixdeck fix`, or choose among the \
         approved edits with --rule and --path"
    );
    let share = Share::of(selection);
    selection.rules.clear();
    selection.paths = Default::default();
    Ok((
        Project::find(run_options).await?.reopen(events).await?,
        share,
    ))
}

pub async fn diff(run_options: RunOptions, left_behind: bool, json: bool) -> Result<ExitCode> {
    let progress = Progress::start();
    let (workspace, share) = reopen(run_options, &progress.events).await?;
    let (backlog, carried) = publish::approved(&workspace, &progress.events).await?;
    if left_behind {
        drop(progress);
        return print_left_behind(&carried.stranded(&backlog), json);
    }
    carried.warn(&backlog, &progress.events);
    let patch = publish::patch(&workspace, &share.files(&backlog)?, &share).await?;
    drop(progress);
    if patch.is_empty() {
        eprintln!("No approved edits.");
    }
    if json {
        let patch = String::from_utf8(patch).context(
            "an edited file is not UTF-8, so JSON cannot hold its patch; run `fixdeck diff` \
             without --format, and send its output to a file",
        )?;
        print_json(&json!({"diff": patch}))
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

pub fn dropped_json(dropped: &[Culprit]) -> Value {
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
    let (workspace, share) = reopen(run_options, events).await?;
    let written = deliver::apply_approved(&workspace, share, options, events).await?;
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
    share: &Share,
    checks: gate::Options,
    options: push::Options,
) -> Result<(Passed, push::Published)> {
    let progress = Progress::start();
    let passed = deliver::check_approved(workspace, share, checks, &progress.events).await?;
    drop(progress);
    let progress = if options.attended {
        Progress::without_bar()
    } else {
        Progress::start()
    };
    let published = push::publish(workspace, &passed.checked, options, &progress.events).await?;
    Ok((passed, published))
}

pub async fn pr(run_options: RunOptions, args: PrArgs, json: bool) -> Result<ExitCode> {
    let options = push::Options {
        dry_run: args.dry_run,
        draft: args.draft,
        no_forge: args.no_forge,
        force: args.force,
        attended: std::io::stdin().is_terminal(),
    };
    let checks = gate::Options {
        force: args.force,
        drop_failing: args.drop_failing,
        dry_run: args.dry_run,
        worktree: run_options.worktree,
    };
    let (workspace, share) = reopen(run_options, &Progress::start().events).await?;
    if let Some(request) = split::request(&args, &share, options) {
        return split::run(&workspace, &request, checks, json).await;
    }
    let (passed, published) = push(&workspace, &share, checks, options).await?;
    let preview = passed.checked.preview();
    let check = passed.checked.check().summary();
    if json {
        let mut all = published_json(&published, &passed.checked, options.dry_run);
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

pub fn published_json(published: &push::Published, checked: &Checked, dry_run: bool) -> Value {
    let preview = checked.preview();
    let mut all = json!(published);
    all["title"] = json!(preview.title);
    all["body"] = json!(preview.body);
    all["check"] = json!(checked.check().summary());
    all["dry_run"] = json!(dry_run);
    all["extras"] = json!(preview.extras);
    all
}
