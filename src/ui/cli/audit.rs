//! `audit`.

use std::{io::IsTerminal, process::ExitCode};

use anyhow::{Result, bail, ensure};

use super::args::AuditArgs;
use super::common::Format;
use super::progress::Progress;
use super::{print_json, print_text, review};
use crate::app::review::ReviewContext;
use crate::app::workspace::RunOptions;
use crate::domain::review::command::PipelineRequest;
use crate::ui::tui;

pub async fn run(
    run_options: RunOptions,
    args: AuditArgs,
    format: Option<Format>,
) -> Result<ExitCode> {
    let selection = &run_options.selection;
    ensure!(
        selection.rules.is_empty() && selection.limit.is_none() && run_options.since.is_none(),
        "--rule, --limit and --since do not apply to an audit; give a range such as REV..HEAD, \
         and narrow it with --tool or --path"
    );
    let progress = Progress::start();
    let events = &progress.events;
    let context = ReviewContext::find(run_options, args.run_tools, events).await?;
    let target = review::target(&context, args.diff_file, args.target).await?;
    if format.is_none() && std::io::stdout().is_terminal() {
        drop(progress);
        return print_text(&tui::review(context, target, PipelineRequest::audit()).await?);
    }
    let session = context.open_for_audit(target, false, events).await?;
    let audit = session.audit(events).await?;
    drop(progress);
    match format {
        Some(Format::Json) => {
            let mut all = audit.json();
            all["target"] = session.name.clone().into();
            print_json(&all)
        }
        Some(Format::Markdown) => print_text(&session.masked(&audit.markdown())),
        Some(Format::Github) => print_text(&session.masked(&audit.annotations())),
        _ => print_text(&format!(
            "Audit of {}\n\n{}",
            session.name,
            session.masked(&audit.text())
        )),
    }?;
    if audit.objections().is_some() {
        return Ok(ExitCode::FAILURE);
    }
    if !audit.failures.is_empty() {
        let failures = audit.failures.join("; ");
        bail!(
            "the audit cannot pass, since {failures}; mend that, or choose other tools with --tool"
        );
    }
    Ok(ExitCode::SUCCESS)
}
