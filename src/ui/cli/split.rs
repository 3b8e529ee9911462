//! `pr --split`.

use std::{fmt::Write, process::ExitCode};

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::args::{PrArgs, Split};
use super::deliver::{dropped_json, published_json};
use super::progress::Progress;
use super::{print_json, print_text};
use crate::app::publish::split::{self, Request};
use crate::app::publish::{Share, gate, push};
use crate::app::workspace::Workspace;
use crate::domain::split::By;
use crate::domain::text::count;

/// `None` unless a split was asked for.
pub fn request(args: &PrArgs, share: &Share, push: push::Options) -> Option<Request> {
    Some(Request {
        by: match args.split? {
            Split::Rule => By::Rule,
            Split::Folder => By::Folder,
            Split::Owner => By::Owner,
        },
        share: share.clone(),
        max_files: args.max_files.map(usize::from),
        max_open: args.max_open.map(usize::from),
        reopen: args.reopen,
        push,
    })
}

pub async fn run(
    workspace: &Workspace,
    request: &Request,
    checks: gate::Options,
    json: bool,
) -> Result<ExitCode> {
    let options = request.push;
    // git may ask for a password at any step.
    let progress = if options.attended {
        Progress::without_bar()
    } else {
        Progress::start()
    };
    let events = &progress.events;
    let (round, dropped) = split::plan_approved(workspace, request, checks, events).await?;
    for culprit in round.failing.iter().take(20) {
        events.warn(format!(
            "fails the final check: {}: {}",
            culprit.edit.label(),
            culprit.reason
        ));
    }
    let published = split::push(workspace, &round, options, events).await?;
    drop(progress);

    let sent = published.iter().zip(&round.parts);
    if json {
        let entry = |(published, part): (_, &split::Part)| {
            let mut entry = published_json(published, &part.checked, options.dry_run);
            entry["dropped"] = json!([]);
            entry
        };
        print_json(&json!({
            "pull_requests": Value::from_iter(sent.map(entry)),
            "others": round.others,
            "waiting": round.waiting,
            "failing": dropped_json(&round.failing),
            "dropped": dropped_json(&dropped),
        }))?;
    } else {
        let mut out = String::new();
        for (published, part) in sent {
            let deed = match (options.dry_run, published.updated || part.is_open) {
                (true, false) => "Would open",
                (true, true) => "Would update",
                (false, true) => "Updated",
                (false, false) if published.url.is_some() => "Opened",
                (false, false) => "Pushed",
            };
            let name = published.url.as_ref().unwrap_or(&published.branch);
            let _ = writeln!(out, "{deed} {name}\n  {}", part.checked.preview().title);
            let _ = writeln!(out, "  Final check: {}", part.checked.check().summary());
        }
        for line in round.describe_rest() {
            let _ = writeln!(out, "{line}");
        }
        if out.is_empty() {
            out += "No approved edit is left to send.\n";
        }
        print_text(&out)?;
    }
    if published.is_empty() && !round.failing.is_empty() {
        let edits = count(round.failing.len(), "edit");
        bail!(
            "the final check fails with {edits}, so nothing was pushed; --drop-failing withdraws them"
        );
    }
    Ok(ExitCode::SUCCESS)
}
