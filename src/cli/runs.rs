//! `run`, `import`, `stats` and `quarantine`.

use std::{collections::HashSet, fmt::Write, io::IsTerminal, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{
    args::{Quarantine, RunArgs},
    common::Common,
    deliver, print_json, print_text,
    progress::Progress,
};
use crate::{
    bundle::{self, Bundle},
    edit::Candidate,
    escalate::{
        self,
        begin::{self, Request},
        handover,
    },
    escalation::{Run, report, stats::Stats},
    publish,
    store::Store,
    text::{count, some_of},
    tui,
    workspace::{Outdated, Project, Setup},
};

fn run_json(run: &Run) -> Value {
    let metadata = &run.metadata;
    json!({
        "run_id": metadata.run_id,
        "workstream_id": metadata.workstream_id,
        "state": metadata.final_state,
        "mechanical_fix_applied": metadata.mechanical_fix_applied,
        "attempts": run.attempts().collect::<Vec<_>>(),
        "skipped": metadata.skipped,
        "summary": run.best().map(|best| &best.report.summary),
    })
}

fn edits_json(edits: &[Candidate]) -> Result<Value> {
    let describe = |c: &Candidate| {
        Ok(
            json!({"id": c.edit.id, "path": c.edit.path, "source": c.edit.plan.source, "diff": c.diff(3)?}),
        )
    };
    edits.iter().map(describe).collect()
}

pub async fn run(setup: Setup, args: RunArgs, json: bool) -> Result<ExitCode> {
    setup.refuse_narrowing("a run takes paths and --tool")?;
    let (progress, mut project) = (Progress::start(), Project::find(setup.clone()).await?);
    // Now, since a key that was not trusted may be why the run cannot start.
    project
        .warnings
        .drain(..)
        .for_each(|warning| progress.events.warn(warning));
    let output = args
        .output
        .map(|folder| std::path::absolute(setup.folder.join(folder)))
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
        Some(id) => begin::recall(&Store::open(&project.repo.common_dir)?, id)?,
        None => {
            begin::register(
                &project,
                Request {
                    paths: args.paths,
                    workstream: args.workstream,
                    strict: args.strict,
                    shard: args.shard,
                },
            )
            .await?
        }
    };
    let workspace = begin::open(project, &cursor, &progress.events).await?;
    let run = escalate::drive(&workspace, run, cursor, &progress.events).await?;

    let concluded = handover::conclude(&workspace, &run, output.as_deref(), &progress.events)?;
    let mut all = run_json(&run);
    (all["quarantine_path"], all["result_path"], all["edits"]) = (
        json!(concluded.quarantine),
        json!(concluded.result),
        edits_json(&concluded.edits)?,
    );
    let left = run
        .best()
        .map(|best| best.report.summary.label())
        .unwrap_or_default();
    let mut text = format!("{}: {left} left.\n", run.metadata.final_state);
    let (edits, delivers) = (
        &concluded.edits,
        run.succeeded() && !concluded.edits.is_empty(),
    );
    if delivers && args.apply {
        let stacks: Vec<_> = edits
            .iter()
            .map(|candidate| candidate.under.with([candidate.edit.clone()]))
            .collect();
        let written = publish::apply::apply(&workspace, &stacks, &Outdated::default()).await?;
        let _ = writeln!(
            text,
            "Wrote {}: {}",
            count(written.len(), "file"),
            some_of(&written, 10)
        );
        all["files_changed"] = json!(written);
    } else if delivers && args.pr {
        handover::approve(&workspace, edits)?;
        let options = publish::push::Options {
            attended: std::io::stdin().is_terminal(),
            ..Default::default()
        };
        drop(progress);
        let (_, published) = deliver::push(&workspace, setup.worktree, options).await?;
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
    setup: Setup,
    folders: &[PathBuf],
    approving: bool,
    json: bool,
) -> Result<ExitCode> {
    let folders: Vec<PathBuf> = folders
        .iter()
        .map(|folder| setup.folder.join(folder))
        .collect();
    let progress = Progress::start();
    let workspace = Project::find(setup)
        .await?
        .open(&Default::default(), &progress.events)
        .await?;
    let all = handover::import(&workspace, &folders, &progress.events)?;
    drop(progress);
    let succeeded: Vec<_> = all
        .iter()
        .filter(|one| approving && one.run.succeeded())
        .collect();
    // One run's conflict does not hold up the others.
    let outcomes: Vec<_> = succeeded
        .iter()
        .map(|one| handover::approve(&workspace, &one.edits))
        .collect();
    outcomes.into_iter().collect::<Result<()>>()?;
    let approved: HashSet<_> = succeeded
        .iter()
        .flat_map(|one| &one.edits)
        .map(|candidate| candidate.edit.id)
        .collect();
    let mut seen = HashSet::new();
    let edits: Vec<Candidate> = all
        .iter()
        .flat_map(|one| &one.edits)
        .filter(|candidate| seen.insert(candidate.edit.id))
        .cloned()
        .collect();
    if json {
        return print_json(
            &json!({"runs": all.iter().map(|one| run_json(&one.run)).collect::<Vec<_>>(), "edits": edits_json(&edits)?, "approved": approved.len()}),
        );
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
    let next = if approved.is_empty() {
        "Decide on them with `fixdeck`."
    } else {
        "Next: `fixdeck pr`."
    };
    print_text(&format!(
        "{lines}{} in the queue, {} approved. {next}\n",
        count(edits.len(), "edit"),
        approved.len()
    ))
}

pub async fn stats(setup: Setup, json: bool) -> Result<ExitCode> {
    let store = Store::open(&Project::find(setup).await?.repo.common_dir)?;
    if let Some(news) = store.news()? {
        Progress::start().events.warn(news);
    }
    let stats = store.stats()?;
    if json {
        print_json(&stats)
    } else {
        print_text(&stats_text(&stats))
    }
}

fn stats_text(stats: &Stats) -> String {
    let mut out = if stats.runs == 0 {
        "No run has finished yet; `fixdeck run` starts one.\n".to_owned()
    } else {
        String::new()
    };
    for (title, rows) in stats.tables().into_iter().filter(|_| stats.runs > 0) {
        let _ = writeln!(out, "{title}");
        rows.iter()
            .for_each(|(name, _, figure)| _ = writeln!(out, "  {name:24}{figure}"));
    }
    stats
        .unfinished
        .iter()
        .for_each(|id| _ = writeln!(out, "Unfinished: `fixdeck run --resume {id}`"));
    out
}

pub async fn quarantine(
    mut setup: Setup,
    command: Quarantine,
    common: &Common,
) -> Result<ExitCode> {
    // A bundle opens with or without a repository.
    let project = match crate::git::Repo::discover(&setup.folder).await {
        Ok(_) => Some(Project::find(setup.clone()).await?),
        Err(_) => None,
    };
    let config = project.as_ref().map_or_else(
        || crate::config::load(&setup.folder, &setup.overrides).map(|(config, _)| config),
        |project| Ok(project.config.clone()),
    )?;
    let outside = || {
        setup.folder.join(
            config
                .escalate
                .quarantine_dir
                .clone()
                .unwrap_or_else(|| "Quarantine".into()),
        )
    };
    let home = project
        .as_ref()
        .map_or_else(outside, |project| config.quarantine_dir(&project.repo));
    let find = |name: &str| bundle::find(name, &setup.folder, Some(&home));
    match command {
        Quarantine::List => list(&bundle::list(&home), &home, common.json()),
        Quarantine::Open { bundle }
            if common.format.is_none() && std::io::stdout().is_terminal() =>
        {
            let bundle = find(&bundle)?;
            let mut project = project;
            if let Some(project) = &mut project {
                // A run works on the files on disk, so its edits may fit only those.
                setup.worktree |= project
                    .repo
                    .dirty_files()
                    .await?
                    .iter()
                    .any(|path| bundle.run.originals.contains_key(path));
                project.setup = setup;
                project.config.enable_run_tools();
            }
            print_text(
                &tui::run(tui::Start {
                    config,
                    project,
                    reports: Vec::new(),
                    quarantine: home,
                    bundle: Some(bundle),
                })
                .await?,
            )
        }
        Quarantine::Show { bundle } | Quarantine::Open { bundle } if common.json() => {
            print_json(&bundle_json(&find(&bundle)?, true))
        }
        Quarantine::Show { bundle } | Quarantine::Open { bundle } => {
            print_text(&bundle_text(&find(&bundle)?))
        }
        Quarantine::Resolve { bundle } => {
            let bundle = find(&bundle)?;
            bundle::set_resolved(&bundle.folder, true)?;
            print_text(&format!("{} is marked resolved.\n", bundle.name()))
        }
    }
}

fn list(bundles: &[Bundle], home: &std::path::Path, json: bool) -> Result<ExitCode> {
    match bundles {
        _ if json => print_json(
            &json!({"bundles": bundles.iter().map(|bundle| bundle_json(bundle, false)).collect::<Vec<_>>()}),
        ),
        [] => print_text(&format!("No bundles in {}\n", home.display())),
        _ => print_text(
            &bundles
                .iter()
                .map(|bundle| {
                    format!(
                        "{}  {:9} {}\n",
                        bundle.name(),
                        bundle.status(),
                        bundle.brief()
                    )
                })
                .collect::<String>(),
        ),
    }
}

fn bundle_json(bundle: &Bundle, whole: bool) -> Value {
    let mut all = run_json(&bundle.run);
    (all["path"], all["resolved"], all["damage"]) = (
        json!(bundle.folder),
        bundle.resolved.into(),
        json!(bundle.damage),
    );
    if whole {
        all["metadata"] = json!(bundle.run.metadata);
        all["reports"] = bundle
            .run
            .stages
            .iter()
            .filter(|stage| !stage.report.summary.unread)
            .map(|stage| json!(stage.report))
            .collect();
    }
    all
}

fn bundle_text(bundle: &Bundle) -> String {
    let run = &bundle.run;
    let mut out = format!(
        "{}  {}  {}\n{}\n\n",
        run.name(),
        run.metadata.final_state,
        bundle.status(),
        bundle.folder.display()
    );
    bundle
        .damage
        .iter()
        .for_each(|damage| _ = writeln!(out, "damaged: {damage}"));
    for stage in &run.stages {
        let _ = writeln!(
            out,
            "{:3} {:11} {}",
            stage.label,
            stage.actor(),
            stage.outcome()
        );
        if let Some(before) = run
            .before(stage)
            .filter(|before| !before.report.summary.unread && !stage.report.summary.unread)
        {
            let moved = report::movement(before.report.issues(), stage.report.issues());
            let _ = writeln!(
                out,
                "{:16}fixed {}, left {}, introduced {}",
                "",
                moved.fixed.len(),
                moved.left.len(),
                moved.introduced.len()
            );
        }
    }
    run.metadata.skipped.iter().for_each(|skipped| {
        _ = writeln!(
            out,
            "{:3} {:11} skipped: {}",
            "-", skipped.ai_agent, skipped.reason
        )
    });
    if let Some(best) = run.best() {
        let _ = writeln!(
            out,
            "\nLeft in the final files, those of stage {}:",
            best.label
        );
        best.report
            .issues()
            .for_each(|issue| _ = writeln!(out, "  [{}] {}", issue.category, issue.words()));
    }
    out
}
