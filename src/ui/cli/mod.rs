//! The commands. Results go to stdout, and progress and warnings to stderr.

mod adopt;
mod args;
mod audit;
mod backlog;
mod baseline;
mod common;
mod deliver;
mod fix;
mod outcome;
mod progress;
mod pulls;
mod quarantine;
mod review;
mod runs;
mod setup;
mod split;

use std::{
    io::{IsTerminal, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, Result};
use clap::Parser;

use crate::app::assistant::Attempt;
use crate::app::setup::{demo, recording};
use crate::app::workspace::{Project, RunOptions};
use crate::app::{publish, scan};
use crate::domain::text::escape::visible;
use crate::domain::triage::{Adoptions, Extras};
use crate::infra::log;
use crate::ui::{mcp, tui};
use args::{Cli, Command};
use common::{Common, Format};

pub fn main() -> ExitCode {
    let cli = Cli::parse_from(review::normalize_args(std::env::args_os()));
    // More workers than cores, since some of them parse reports or wait for the disk.
    let workers = std::thread::available_parallelism().map_or(4, |cores| cores.get().clamp(4, 8));
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers)
        .enable_all()
        .build();
    let outcome = runtime.context("cannot start").and_then(|runtime| {
        // Dropping the work ends its children and restores the terminal.
        let outcome = runtime.block_on(async {
            tokio::select! {
                outcome = run(cli) => outcome,
                status = interruption() => Ok(ExitCode::from(status)),
            }
        });
        runtime.shutdown_timeout(std::time::Duration::from_secs(2));
        outcome
    });
    outcome.unwrap_or_else(|error| {
        log::note(&format!("error: {error:#}"));
        let _ = writeln!(
            std::io::stderr(),
            "error: {}",
            visible(&format!("{error:#}"))
        );
        ExitCode::from(2)
    })
}

/// The shell's status for the signal that came.
#[cfg(unix)]
async fn interruption() -> u8 {
    use tokio::signal::unix::{SignalKind, signal};
    let arrival = async |kind: SignalKind| match signal(kind) {
        Ok(mut stream) => drop(stream.recv().await),
        Err(_) => std::future::pending().await,
    };
    tokio::select! {
        () = arrival(SignalKind::hangup()) => 129,
        () = arrival(SignalKind::interrupt()) => 130,
        () = arrival(SignalKind::terminate()) => 143,
    }
}

#[cfg(not(unix))]
async fn interruption() -> u8 {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending::<()>().await;
    }
    130
}

async fn run(cli: Cli) -> Result<ExitCode> {
    let Cli {
        command,
        reports,
        common,
        log_file,
    } = cli;
    log_file.as_deref().map(log::also_to).transpose()?;
    common.accept(match command {
        None | Some(Command::Scan { .. } | Command::Demo { .. }) => &[Format::Sarif],
        Some(Command::Pull(_)) => &[Format::Markdown],
        Some(Command::Audit(_)) => &[Format::Markdown, Format::Github],
        Some(_) => &[],
    })?;
    let run_options = common.run_options()?;
    match command {
        None => workbench(run_options, &reports, &common).await,
        Some(Command::Demo {
            play_back: true, ..
        }) => {
            let prompt = std::io::read_to_string(std::io::stdin())?;
            recording::play(&prompt, &mut std::io::stdout())?;
            Ok(ExitCode::SUCCESS)
        }
        Some(Command::Demo { dir, .. }) => open_demo(run_options, dir, &common).await,
        Some(Command::Scan { reports, check }) => {
            backlog::scan(run_options, &reports, check, common.format).await
        }
        Some(Command::Fix {
            reports,
            no_llm,
            approve,
        }) => fix::run(run_options, &reports, approve, !no_llm, common.json()).await,
        Some(Command::Diff { left_behind }) => {
            deliver::diff(run_options, left_behind, common.json()).await
        }
        Some(Command::Apply {
            force,
            drop_failing,
        }) => {
            let options = publish::gate::Options {
                force,
                drop_failing,
                ..Default::default()
            };
            deliver::apply(run_options, options, common.json()).await
        }
        Some(Command::Pr(args)) => deliver::pr(run_options, args, common.json()).await,
        Some(Command::Baseline { prune }) => {
            baseline::write(run_options, prune, common.json()).await
        }
        Some(Command::Adopt(args)) => adopt::run(run_options, args, common.json()).await,
        Some(Command::Audit(args)) => audit::run(run_options, args, common.format).await,
        Some(Command::Run(args)) => runs::run(run_options, args, common.json()).await,
        Some(Command::Quarantine(command)) => quarantine::run(run_options, command, &common).await,
        Some(Command::Import { folders, approve }) => {
            runs::import(run_options, &folders, approve, common.json()).await
        }
        Some(Command::Stats) => runs::stats(run_options, common.json()).await,
        Some(Command::Mcp {
            run,
            clone,
            max_secs,
        }) => {
            let max_time = max_secs.map(std::time::Duration::from_secs);
            let attempt = run
                .zip(clone)
                .map(|(run, clone)| Attempt::new(run, clone, max_time));
            mcp::serve(
                Project::find(run_options).await?,
                attempt,
                progress::Progress::without_bar().events.clone(),
            )
            .await
            .map(|()| ExitCode::SUCCESS)
        }
        Some(Command::Pull(command)) => review::run(command, run_options, &common).await,
        Some(Command::Setup(command)) => setup::run(command, run_options, common.json()).await,
    }
}

async fn open_demo(
    mut run_options: RunOptions,
    dir: Option<PathBuf>,
    common: &Common,
) -> Result<ExitCode> {
    run_options.folder =
        demo::create(dir.map(|dir| run_options.folder.join(dir)).as_deref()).await?;
    let reports = demo::reports_in_place_of_tools(&mut run_options).await?;
    demo::add_tour(&mut run_options).await?;
    let folder = run_options.folder.display().to_string();
    let outcome = workbench(run_options, &reports, common).await;
    eprintln!(
        "The demo is in {folder}\n  come back to it:      fixdeck demo --dir {folder}\n  see what was pushed:  git -C {folder} log --patch --remotes --not main"
    );
    outcome
}

async fn workbench(
    mut run_options: RunOptions,
    reports: &[PathBuf],
    common: &Common,
) -> Result<ExitCode> {
    if common.format.is_some() || !std::io::stdout().is_terminal() {
        return backlog::scan(run_options, reports, false, common.format).await;
    }
    let saved = scan::read_reports(&run_options.folder, reports)?;
    run_options.selection.extras = Extras::OnRequest;
    run_options.selection.adoptions = Adoptions::AlsoUndecided;
    let project = Project::find(run_options).await?;
    let config = project.config.clone();
    let quarantine = project.config.quarantine_dir(&project.repo);
    print_text(
        &tui::backlog(
            tui::Start {
                config,
                project: Some(project),
                reports: saved,
                quarantine,
                bundle: None,
            },
            Some(reports),
        )
        .await?,
    )
}

/// A reader that has seen enough, such as `head`, is no error.
fn print(write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<ExitCode> {
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(error).context("cannot write to stdout")
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn print_text(text: &str) -> Result<ExitCode> {
    print(|out| out.write_all(visible(text).as_bytes()))
}

fn print_json(value: &impl serde::Serialize) -> Result<ExitCode> {
    print(|out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}
