//! The pull request commands, and their unattended forms.

use std::{ffi::OsString, io::IsTerminal, net::SocketAddr, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use regex::regex;

use super::common::{Common, Format};
use super::progress::Progress;
use super::{outcome, print_json, print_text, pulls};
use crate::app::review::ci_job;
use crate::app::review::respond::Responder;
use crate::app::review::{ReviewContext, Target};
use crate::app::workspace::RunOptions;
use crate::domain::review::command::{Pipeline, PipelineRequest, Selected};
use crate::infra::config;
use crate::ui::{tui, webhook};

#[derive(Subcommand)]
pub enum Command {
    /// Review a change: effort, score, security, key issues, and the linters' new findings
    #[command(aliases = Pipeline::Review.aliases(), after_help = "Examples:\n  fixdeck review                 this branch against its base\n  fixdeck review 12 --publish    post on pull request 12\n  git diff | fixdeck review - --format markdown")]
    Review {
        #[command(flatten)]
        change: ChangeArgs,
        /// Review only what is new since the last review
        #[arg(short, long)]
        incremental: bool,
        /// Exit with 1 if it finds anything, and set a commit status on a pull request
        #[arg(long)]
        check: bool,
        /// What the author has to say to a reviewer's question
        #[arg(long, value_name = "TEXT")]
        answer: Option<String>,
    },
    /// List the open pull requests, and on a terminal pick one to review
    #[command(alias = "prs", after_help = "Example:\n  fixdeck pulls --run-tools")]
    Pulls {
        /// Run the tools on the one that you pick, though that runs its code
        #[arg(long)]
        run_tools: bool,
    },
    /// Write a change's title, summary, diagram and walkthrough
    #[command(aliases = Pipeline::Describe.aliases(), after_help = "Example:\n  fixdeck describe 12 --publish --describe.title=true")]
    Describe(ChangeArgs),
    /// Suggest edits to a change, each with a score and a verdict
    #[command(aliases = Pipeline::Improve.aliases(), after_help = "Examples:\n  fixdeck improve --worktree\n  fixdeck improve 12 --run-tools")]
    Improve(ChangeArgs),
    /// Document the functions and classes that a change adds
    #[command(aliases = Pipeline::AddDocs.aliases(), after_help = "Example:\n  fixdeck add-docs main..HEAD")]
    AddDocs(ChangeArgs),
    /// Add a change to the changelog, under its Unreleased heading
    #[command(aliases = Pipeline::Changelog.aliases(), after_help = "Example:\n  fixdeck changelog")]
    Changelog(ChangeArgs),
    /// Choose a change's labels
    #[command(aliases = Pipeline::Labels.aliases(), after_help = "Example:\n  fixdeck labels 12 --publish")]
    Labels(ChangeArgs),
    /// Ask a question on a change
    #[command(aliases = Pipeline::Ask.aliases(), after_help = "Example:\n  fixdeck ask 'Can this be None?' --lines app/cart.py:10-14")]
    Ask {
        #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
        question: String,
        #[command(flatten)]
        change: ChangeArgs,
        /// Ask about these lines of the new file
        #[arg(long, value_name = "PATH:FIRST-LAST")]
        lines: Option<Selected>,
    },
    /// Ask a question on the repository's docs, or on fixdeck's own
    #[command(aliases = Pipeline::HelpDocs.aliases(), after_help = "Example:\n  fixdeck help-docs --own 'How do I undo a decision?'")]
    HelpDocs {
        #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
        question: String,
        /// Answer from fixdeck's docs alone
        #[arg(long)]
        own: bool,
    },
    /// Serve webhooks from GitHub, GitLab or Gitea, signed with FIXDECK_WEBHOOK_SECRET
    #[command(
        after_help = "Example:\n  FIXDECK_WEBHOOK_SECRET=... GITHUB_TOKEN=... fixdeck serve \
                      --port 3000"
    )]
    Serve {
        /// Where to listen [default: 127.0.0.1:3000]
        #[arg(long, value_name = "IP:PORT")]
        listen: Option<SocketAddr>,
        /// The port alone
        #[arg(long, conflicts_with = "listen")]
        port: Option<u16>,
        /// Run the tools on pull requests that are not from a fork
        #[arg(long)]
        run_tools: bool,
    },
    /// Respond to the event that started a GitHub Actions job
    Action {
        /// Run the tools, unless the pull request is from a fork
        #[arg(long)]
        run_tools: bool,
    },
}

#[derive(Args)]
pub struct ChangeArgs {
    /// A pull request's URL or number, a branch, a git range, or - for a diff on stdin [default: this branch against its base]
    target: Option<String>,
    /// Read the change from a unified diff (- is stdin)
    #[arg(long, value_name = "FILE", conflicts_with = "target")]
    diff_file: Option<PathBuf>,
    /// Post the result on the pull request, without the workbench
    #[arg(long)]
    publish: bool,
    /// Run the tools on a pull request or a diff, though that runs its code
    #[arg(long)]
    run_tools: bool,
}

/// PR-Agent's spellings in ours: `--section.key=value` is a `--set`, and its flags for the target,
/// which it takes before the command, go last.
pub fn normalize_args(args: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut args = args.peekable();
    let mut ours = Vec::new();
    let mut last = Vec::new();
    while let Some(arg) = args.next_if(|arg| arg != "--") {
        match arg.to_str().unwrap_or_default() {
            setting if regex!(r"^--\w+\.[\w.-]+=").is_match(setting) => {
                ours.push(format!("--set={}", &setting[2..]).into())
            }
            "--pr_url" => last.extend(args.next()),
            "--stdin" => last.push("-".into()),
            "--diff-file" => last.extend([arg].into_iter().chain(args.next())),
            other => match other.strip_prefix("--pr_url=") {
                Some(url) => last.push(url.into()),
                None => ours.push(arg),
            },
        }
    }
    ours.into_iter().chain(last).chain(args).collect()
}

pub async fn run(command: Command, run_options: RunOptions, common: &Common) -> Result<ExitCode> {
    let plain = |pipeline, change| (PipelineRequest::new(pipeline), Some(change));
    let (request, change) = match command {
        Command::Review {
            change,
            incremental,
            check,
            answer,
        } => (
            PipelineRequest {
                incremental,
                check,
                question: answer.unwrap_or_default(),
                ..PipelineRequest::new(Pipeline::Review)
            },
            Some(change),
        ),
        Command::Describe(change) => plain(Pipeline::Describe, change),
        Command::Improve(change) => plain(Pipeline::Improve, change),
        Command::AddDocs(change) => plain(Pipeline::AddDocs, change),
        Command::Changelog(change) => plain(Pipeline::Changelog, change),
        Command::Labels(change) => plain(Pipeline::Labels, change),
        Command::Ask {
            question,
            change,
            lines,
        } => (
            PipelineRequest {
                question,
                selected: lines,
                ..PipelineRequest::new(Pipeline::Ask)
            },
            Some(change),
        ),
        Command::HelpDocs { question, own } => (
            PipelineRequest {
                question,
                own_docs: own,
                ..PipelineRequest::new(Pipeline::HelpDocs)
            },
            None,
        ),
        Command::Serve {
            listen,
            port,
            run_tools,
        } => {
            let progress = Progress::without_bar();
            let mut context = ReviewContext::find(run_options, run_tools, &progress.events).await?;
            let address = &mut context.config.serve.listen;
            *address = listen.unwrap_or(SocketAddr::new(
                address.ip(),
                port.unwrap_or(address.port()),
            ));
            return webhook::serve(context, progress.events.clone())
                .await
                .map(|()| ExitCode::SUCCESS);
        }
        Command::Pulls { run_tools } => {
            return pulls::run(run_options, run_tools, common.format).await;
        }
        Command::Action { run_tools } => {
            return action(Responder {
                run_options,
                run_tools,
            })
            .await;
        }
    };
    let selection = &run_options.selection;
    anyhow::ensure!(
        selection.rules.is_empty() && selection.limit.is_none(),
        "--rule and --limit do not apply to a change; --path narrows it"
    );
    anyhow::ensure!(
        run_options.since.is_none() || request.pipeline == Pipeline::Review,
        "--since applies only to a review; give a range such as REV..HEAD"
    );
    pipeline(request, change, run_options, common.format).await
}

pub async fn target(
    context: &ReviewContext,
    diff_file: Option<PathBuf>,
    name: Option<String>,
) -> Result<Target> {
    let folder = &context.run_options.folder;
    match (diff_file, name) {
        (Some(file), _) => Target::read_diff(folder, &file),
        (_, Some(name))
            if name == "-"
                || regex!(r"\.(diff|patch)$").is_match(&name) && !name.contains("://") =>
        {
            Target::read_diff(folder, name.as_ref())
        }
        (_, Some(name)) => Target::named(context, &name).await,
        (None, None) => Ok(Target::Local(None)),
    }
}

async fn pipeline(
    request: PipelineRequest,
    change: Option<ChangeArgs>,
    run_options: RunOptions,
    format: Option<Format>,
) -> Result<ExitCode> {
    let publish = change.as_ref().is_some_and(|change| change.publish);
    let stepping = change.is_some()
        && !publish
        && !request.check
        && format.is_none()
        && std::io::stdout().is_terminal();
    let progress = Progress::start();
    let context = ReviewContext::find(
        run_options,
        change.as_ref().is_some_and(|change| change.run_tools),
        &progress.events,
    )
    .await?;
    let mut target = match change {
        None => Target::Nothing,
        Some(change) => target(&context, change.diff_file, change.target).await?,
    };
    if stepping {
        drop(progress);
        return print_text(&tui::review(context, target, request).await?);
    }
    if publish {
        target = target.for_posting(&context).await?;
    }
    let session = context
        .open(target, &request, false, &progress.events)
        .await?;
    let mut outcome = if publish {
        session
            .run_and_publish(&request, None, &progress.events)
            .await
    } else {
        session.run(&request, &progress.events).await
    };
    if request.check {
        outcome = session.with_status(outcome, &progress.events).await;
    }
    let outcome = outcome?;
    for dropped in &outcome.dropped {
        progress
            .events
            .warn(format!("dropped: {}", session.masked(dropped)));
    }
    drop(progress);
    let code = match format {
        Some(Format::Json) => print_json(&outcome::json(&session, &outcome, publish)),
        Some(Format::Markdown) => {
            print_text(&(session.masked(&outcome.markdown(&|_| false)) + "\n"))
        }
        _ => print_text(&outcome::text(&session, &outcome, publish)),
    }?;
    if request.check
        && let Some(found) = outcome.objections()
    {
        eprintln!("The review found {found}.");
        return Ok(ExitCode::FAILURE);
    }
    Ok(code)
}

async fn action(responder: Responder) -> Result<ExitCode> {
    let given = |name: &str| {
        config::variable_value(name).with_context(|| {
            format!("{name} is not set; this command is for a GitHub Actions job, which sets it")
        })
    };
    let event = given("GITHUB_EVENT_NAME")?;
    let file = given("GITHUB_EVENT_PATH")?;
    let payload = std::fs::read(&file)
        .map_err(anyhow::Error::from)
        .and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
    let payload = payload
        .with_context(|| format!("{file}: cannot read the event; check GITHUB_EVENT_PATH"))?;
    let progress = Progress::without_bar();
    if let Some(reason) = ci_job::respond(&responder, &event, &payload, &progress.events).await? {
        return print_text(&format!("{reason}\n"));
    }
    Ok(ExitCode::SUCCESS)
}
