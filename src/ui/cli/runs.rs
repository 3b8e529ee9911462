//! `run`, `import` and `stats`.

use std::{collections::HashSet, fmt::Write, io::IsTerminal, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::args::{Level, RunArgs};
use super::progress::Progress;
use super::{deliver, print_json, print_text};
use crate::app::baseline::history;
use crate::app::escalation::begin::{self, Request};
use crate::app::escalation::{self, finish};
use crate::app::publish::{self, gate};
use crate::app::workspace::{Project, RunOptions};
use crate::domain::edit::Candidate;
use crate::domain::escalation::stats::Stats;
use crate::domain::escalation::{Run, overview, scripts};
use crate::domain::signal::Severity;
use crate::domain::text::{count, list_some};
use crate::infra::store::Store;

pub fn run_json(run: &Run) -> Value {
    let metadata = &run.metadata;
    json!({
        "run_id": metadata.run_id,
        "workstream_id": metadata.workstream_id,
        "state": metadata.final_state,
        "mechanical_fix_applied": metadata.mechanical_fix_applied,
        "attempts": run.attempts().collect::<Vec<_>>(),
        "skipped": metadata.skipped,
        "summary": run.best().map(|best| &best.report.summary),
        "not_counted": run.best().map(|best| best.report.not_counted),
        "scripts": scripts::of(run),
    })
}

fn edits_json(edits: &[Candidate]) -> Result<Value> {
    let describe = |c: &Candidate| {
        Ok(json!({
            "id": c.edit.id,
            "path": c.edit.path,
            "source": c.edit.plan.source,
            "diff": c.diff(3)?,
        }))
    };
    edits.iter().map(describe).collect()
}

fn severity(level: Level) -> Severity {
    match level {
        Level::Critical => Severity::Critical,
        Level::High => Severity::High,
        Level::Medium => Severity::Medium,
        Level::Low => Severity::Low,
    }
}

pub async fn run(run_options: RunOptions, args: RunArgs, json: bool) -> Result<ExitCode> {
    let selection = &run_options.selection;
    ensure!(
        selection.paths.is_empty() && selection.limit.is_none(),
        "--path and --limit do not apply here: a run takes paths, --tool, --rule, --since and \
         --min-severity"
    );
    if args.resume.is_some() {
        run_options.refuse_narrowing("a run is carried on as it was begun")?;
    }
    let progress = Progress::start();
    let mut project = Project::find(run_options.clone()).await?;
    // Now, since a key that was not trusted may be why the run cannot start.
    for warning in project.warnings.drain(..) {
        progress.events.warn(warning);
    }
    let output = args
        .output
        .map(|folder| std::path::absolute(run_options.folder.join(folder)))
        .transpose()?;
    if let Some(folder) = &output {
        std::fs::create_dir_all(folder).with_context(|| {
            format!(
                "--output {}: it must be a folder that can be written",
                folder.display()
            )
        })?;
    }
    let (run, cursor) = match &args.resume {
        Some(id) => begin::cached(&Store::open(&project.repo.common_dir)?, id)?,
        None => {
            begin::register(
                &project,
                Request {
                    paths: args.paths,
                    workstream: args.workstream,
                    strict: args.strict,
                    shard: args.shard,
                    min_severity: args.min_severity.map(severity),
                },
            )
            .await?
        }
    };
    let workspace = begin::open(project, &cursor, &progress.events).await?;
    let run = escalation::drive(&workspace, run, cursor, &progress.events).await?;

    let concluded = finish::conclude(&workspace, &run, output.as_deref(), &progress.events)?;
    let mut all = run_json(&run);
    all["quarantine_path"] = json!(concluded.quarantine);
    all["result_path"] = json!(concluded.result);
    all["edits"] = edits_json(&concluded.edits)?;
    let left = run
        .best()
        .map(|best| best.report.summary.label())
        .unwrap_or_default();
    let mut text = format!("{}: {left} left.\n", run.metadata.final_state);
    if let Some(line) = overview::not_counted(&run) {
        let _ = writeln!(text, "{line}.");
    }
    let edits = &concluded.edits;
    let delivers = concluded.can_deliver;
    let checks = gate::Options {
        force: args.force,
        worktree: run_options.worktree,
        ..Default::default()
    };
    if delivers && args.apply {
        let written =
            publish::deliver::apply_edits(&workspace, edits, checks, &progress.events).await?;
        let _ = writeln!(
            text,
            "Wrote {}: {}",
            count(written.len(), "file"),
            list_some(&written, 10)
        );
        all["files_changed"] = json!(written);
    } else if delivers && args.pr {
        finish::approve(&workspace, edits)?;
        let options = publish::push::Options {
            force: args.force,
            attended: std::io::stdin().is_terminal(),
            ..Default::default()
        };
        drop(progress);
        let (_, published) =
            deliver::push(&workspace, &publish::Share::All, checks, options).await?;
        let _ = writeln!(text, "{}", published.summary());
        all["pr"] = json!(published);
    } else if !edits.is_empty() {
        let on_disk = edits
            .iter()
            .any(|candidate| workspace.base.uncommitted.contains(&candidate.edit.path));
        let _ = writeln!(
            text,
            "{} in the workbench: `fixdeck{}`",
            count(edits.len(), "edit"),
            if on_disk { " --worktree" } else { "" }
        );
    }
    if let Some(folder) = &concluded.quarantine {
        let _ = writeln!(
            text,
            "Quarantined in {}\nLook into it with `fixdeck quarantine open {}`",
            folder.display(),
            run.metadata.run_id
        );
    }
    if json {
        print_json(&all)
    } else {
        print_text(&text)
    }?;
    Ok(ExitCode::from(u8::from(!run.succeeded())))
}

pub async fn import(
    run_options: RunOptions,
    folders: &[PathBuf],
    approving: bool,
    json: bool,
) -> Result<ExitCode> {
    let folders: Vec<PathBuf> = folders
        .iter()
        .map(|folder| run_options.folder.join(folder))
        .collect();
    let progress = Progress::start();
    let workspace = Project::find(run_options)
        .await?
        .open(&Default::default(), &progress.events)
        .await?;
    let all = finish::import(&workspace, &folders, &progress.events)?;
    drop(progress);
    let approved = if approving {
        finish::approve_succeeded(&workspace, &all)?
    } else {
        0
    };
    let mut seen = HashSet::new();
    let edits: Vec<Candidate> = all
        .iter()
        .flat_map(|one| &one.edits)
        .filter(|candidate| seen.insert(candidate.edit.id))
        .cloned()
        .collect();
    if json {
        return print_json(&json!({
            "runs": all.iter().map(|one| run_json(&one.run)).collect::<Vec<_>>(),
            "edits": edits_json(&edits)?,
            "approved": approved,
        }));
    }
    let lines: String = all
        .iter()
        .map(|one| {
            format!(
                "{}  {}  {}\n",
                one.run.name(),
                one.run.metadata.final_state,
                count(one.edits.len(), "edit")
            )
        })
        .collect();
    let next = if approved == 0 {
        "Decide on them with `fixdeck`."
    } else {
        "Next: `fixdeck pr`."
    };
    print_text(&format!(
        "{lines}{} in the queue, {} approved. {next}\n",
        count(edits.len(), "edit"),
        approved
    ))
}

pub async fn stats(run_options: RunOptions, json: bool) -> Result<ExitCode> {
    let repo = Project::find(run_options).await?.repo;
    let store = Store::open(&repo.common_dir)?;
    if let Some(warning) = store.take_warning()? {
        Progress::start().events.warn(warning);
    }
    let stats = store.stats()?;
    let burn_down = history::burn_down(&repo).await?;
    if json {
        let mut all = serde_json::to_value(&stats)?;
        all["baseline"] = json!(burn_down);
        return print_json(&all);
    }
    let baseline = burn_down.as_ref().map(super::baseline::burn_down_text);
    print_text(&(baseline.unwrap_or_default() + &stats_text(&stats)))
}

fn stats_text(stats: &Stats) -> String {
    let mut out = String::new();
    if stats.runs == 0 {
        out += "No run has finished yet; `fixdeck run` starts one.\n";
    } else {
        for (title, rows) in stats.tables() {
            let _ = writeln!(out, "{title}");
            for (name, _, figure) in rows {
                let _ = writeln!(out, "  {name:23} {figure}");
            }
        }
    }
    for id in &stats.unfinished {
        let _ = writeln!(out, "Unfinished: `fixdeck run --resume {id}`");
    }
    out
}
