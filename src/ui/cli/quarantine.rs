//! `quarantine`.

use std::{fmt::Write, io::IsTerminal, path::Path, process::ExitCode};

use anyhow::Result;
use serde_json::{Value, json};

use super::args::Quarantine;
use super::common::Common;
use super::runs::run_json;
use super::{print_json, print_text};
use crate::app::escalation::begin;
use crate::app::workspace::{Project, RunOptions};
use crate::domain::escalation::{overview, report};
use crate::infra::bundle::{self, Bundle};
use crate::infra::config;
use crate::infra::git::Repo;
use crate::ui::tui;

pub async fn run(
    run_options: RunOptions,
    command: Quarantine,
    common: &Common,
) -> Result<ExitCode> {
    // A bundle opens with or without a repository.
    let project = match Repo::discover(&run_options.folder).await {
        Ok(_) => Some(Project::find(run_options.clone()).await?),
        Err(_) => None,
    };
    let config = project.as_ref().map_or_else(
        || config::load(&run_options.folder, &run_options.overrides).map(|(config, _)| config),
        |project| Ok(project.config.clone()),
    )?;
    let outside = || {
        run_options.folder.join(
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
    let find = |name: &str| bundle::find(name, &run_options.folder, &home);
    match command {
        Quarantine::List => list(&bundle::list(&home), &home, common.json()),
        Quarantine::Open { bundle }
            if common.format.is_none() && std::io::stdout().is_terminal() =>
        {
            let bundle = find(&bundle)?;
            let mut project = project;
            if let Some(project) = &mut project {
                begin::adopt_bundle(project, &bundle.run).await?;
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

fn list(bundles: &[Bundle], home: &Path, json: bool) -> Result<ExitCode> {
    match bundles {
        _ if json => print_json(&json!({
            "bundles": bundles.iter().map(|bundle| bundle_json(bundle, false)).collect::<Vec<_>>(),
        })),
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
    all["path"] = json!(bundle.folder);
    all["resolved"] = bundle.resolved.into();
    all["damage"] = json!(bundle.damage);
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
    for damage in &bundle.damage {
        let _ = writeln!(out, "damaged: {damage}");
    }
    for stage in &run.stages {
        let _ = writeln!(
            out,
            "{:3} {:11} {}",
            stage.label,
            stage.actor(),
            stage.outcome()
        );
        for how in stage.violations().iter().skip(1) {
            let _ = writeln!(out, "{:16}not accepted: {how}", "");
        }
        if let Some(before) = run
            .before(stage)
            .filter(|before| !before.report.summary.unread && !stage.report.summary.unread)
        {
            let moved = report::issue_delta(before.report.issues(), stage.report.issues());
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
    for skipped in &run.metadata.skipped {
        let _ = writeln!(
            out,
            "{:3} {:11} skipped: {}",
            "-", skipped.ai_agent, skipped.reason
        );
    }
    if let Some(best) = run.best() {
        let _ = writeln!(
            out,
            "\nLeft in the final files, those of stage {}:",
            best.label
        );
        for issue in best.report.issues() {
            let _ = writeln!(out, "  [{}] {}", issue.category, issue.describe());
        }
    }
    if let Some(line) = overview::not_counted(run) {
        let _ = writeln!(out, "{line}");
    }
    out
}
