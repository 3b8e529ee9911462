//! `baseline`, and its burn-down in `stats`.

use std::{fmt::Write, process::ExitCode};

use anyhow::{Result, ensure};

use super::progress::Progress;
use super::{print_json, print_text};
use crate::app::baseline::write::{self, Mode};
use crate::app::workspace::{Project, RunOptions};
use crate::domain::baseline::BurnDown;

const ROWS: usize = 12;
const BAR_WIDTH: usize = 40;

pub async fn write(run_options: RunOptions, prune: bool, json: bool) -> Result<ExitCode> {
    ensure!(
        run_options.since.is_none() && run_options.selection.limit.is_none(),
        "--since and --limit do not apply to the baseline; --tool, --rule and --path narrow it"
    );
    let progress = Progress::start();
    let project = Project::find(run_options).await?;
    let workspace = project.open(&Default::default(), &progress.events).await?;
    let mode = if prune { Mode::Prune } else { Mode::Write };
    let written = write::write(&workspace, mode, &progress.events).await?;
    drop(progress);
    if json {
        return print_json(&written);
    }
    print_text(&format!("{}\n", written.summary()))
}

pub fn burn_down_text(burn_down: &BurnDown) -> String {
    let mut out = format!("Baseline: {}\n", burn_down.summary());
    for point in burn_down.some(ROWS) {
        let bar = "█".repeat((point.entries * BAR_WIDTH).div_ceil(burn_down.most().max(1)));
        let commit = point.commit.get(..8).unwrap_or_default();
        let _ = writeln!(
            out,
            "{}",
            format!("  {} {commit} {:7} {bar}", point.date, point.entries).trim_end()
        );
    }
    out
}
