//! The commands for set-up and upkeep.

use std::{
    fmt::Write as _,
    io::{IsTerminal, Write},
    process::ExitCode,
};

use anyhow::Result;
use clap::{CommandFactory, Subcommand};
use clap_mangen::Man;
use indicatif::HumanBytes;
use serde_json::json;

use super::args::Cli;
use super::progress::Progress;
use super::{print, print_json, print_text};
use crate::app::setup::doctor::{self, Health};
use crate::app::setup::{self, init};
use crate::app::workspace::{Project, RunOptions};
use crate::domain::text::{count, list_some};
use crate::infra::tools::Role;
use crate::infra::{config, scratch};

#[derive(Subcommand)]
pub enum Command {
    /// Find the tools and the endpoint's models, and write a short fixdeck.toml
    #[command(after_help = "\
Examples:
  fixdeck init
  OPENAI_BASE_URL=http://localhost:11434/v1 fixdeck init    choose among that endpoint's models
  fixdeck init --force --model NAME                         write it again, with no question")]
    Init {
        /// The model to set [default: asked for on a terminal]
        #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
        model: Option<String>,
        /// Replace the fixdeck.toml that is there
        #[arg(long)]
        force: bool,
    },
    /// Check the tools, model, forge and agents, and say how to fix each
    #[command(after_help = "\
Examples:
  fixdeck doctor
  fixdeck doctor --format json

Exit status: 0 if all that is set up works, 1 if there is a problem.")]
    Doctor,
    /// Let this repository, as it is now, name commands, endpoints, arguments and versions
    #[command(after_help = "\
Examples:
  fixdeck doctor    shows what waits for trust
  cat fixdeck.toml && fixdeck trust")]
    Trust,
    /// Remove the scratch checkouts that are not in use; decisions and bundles stay
    #[command(after_help = "\
Examples:
  fixdeck clean --dry-run    say how much there is to free
  fixdeck clean")]
    Clean {
        /// Remove nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Print a shell's completion script
    #[command(after_help = "\
Examples:
  fixdeck completions bash > ~/.local/share/bash-completion/completions/fixdeck
  fixdeck completions zsh > ~/.zfunc/_fixdeck
  fixdeck completions fish > ~/.config/fish/completions/fixdeck.fish")]
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(after_help = "\
Examples:
  fixdeck man | man -l -
  fixdeck man > ~/.local/share/man/man1/fixdeck.1")]
    Man,
    /// Print the JSON schema of a settings file
    #[command(after_help = "\
Examples:
  fixdeck schema > fixdeck.schema.json")]
    Schema,
}

pub async fn run(command: Command, run_options: RunOptions, json: bool) -> Result<ExitCode> {
    match command {
        Command::Init { model, force } => init(run_options, model, force, json).await,
        Command::Doctor => doctor(run_options, json).await,
        Command::Trust => trust(run_options, json).await,
        Command::Clean { dry_run } => clean(dry_run, json),
        Command::Completions { shell } => {
            // The generator panics on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "fixdeck", &mut script);
            print(|out| out.write_all(&script))
        }
        Command::Man => print(man),
        Command::Schema => print_json(&setup::schema()),
    }
}

async fn init(
    run_options: RunOptions,
    model: Option<String>,
    force: bool,
    json: bool,
) -> Result<ExitCode> {
    let offer = init::look(
        Project::find(run_options).await?,
        force,
        &Progress::start().events,
    )
    .await?;
    let attended = !json && std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
    let model = match model.or(offer.model()) {
        None if attended && !offer.models.is_empty() => choose(&offer.models).await?,
        model => model,
    };
    let mut runs_tests = false;
    if attended && let Some(tests) = offer.test_command() {
        let question = format!(
            "Check each fix with `{}` (from {})? [y/N] ",
            tests.command, tests.source
        );
        runs_tests = ask(&question).await?.to_lowercase().starts_with('y');
    }
    let written = offer.write(model, runs_tests)?;
    if json {
        return print_json(&written);
    }
    let mut out = format!("Wrote {}\n", written.path.display());
    for (label, names) in [
        ("Tools", &written.tools),
        ("Not installed", &written.missing_tools),
        ("Extras, now off", &written.extras),
    ] {
        if !names.is_empty() {
            let _ = writeln!(out, "{label}: {}", names.join(", "));
        }
    }
    for tool in written.found.iter().filter(|tool| tool.role != Role::Extra) {
        if let Some(details) = tool.details().strip_prefix("; ") {
            let _ = writeln!(out, "  {}: {details}", tool.name);
        }
    }
    if let Some(command) = &written.test_command {
        let _ = writeln!(out, "Tests: {command}");
    }
    let _ = match &written.model {
        Some(model) => writeln!(out, "Model: {model}"),
        None if written.models.is_empty() => writeln!(out, "Model: none"),
        None => writeln!(
            out,
            "Model: none; set llm.model to one of {}",
            list_some(&written.models, 12)
        ),
    };
    print_text(&(out + "Next: `fixdeck doctor`, then `fixdeck`.\n"))
}

async fn ask(question: &str) -> Result<String> {
    print_text(question)?;
    // On a thread of its own, so that Ctrl+C is heard.
    let line = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await?;
    Ok(line.transpose()?.unwrap_or_default().trim().to_owned())
}

async fn choose(models: &[String]) -> Result<Option<String>> {
    for (number, model) in (1..).zip(models) {
        print_text(&format!("{number:3}  {model}\n"))?;
    }
    loop {
        let line = ask("Which model? Give its number, or press Enter for none: ").await?;
        let answer = line.as_str();
        let chosen = (1..)
            .zip(models)
            .find(|(number, model)| answer == *model || answer.parse() == Ok(*number));
        if answer.is_empty() || chosen.is_some() {
            return Ok(chosen.map(|(_, model)| model.clone()));
        }
    }
}

async fn doctor(run_options: RunOptions, json: bool) -> Result<ExitCode> {
    let progress = Progress::start();
    progress.events.phase("Checking", None);
    let checks = doctor::examine(run_options).await;
    drop(progress);
    let is_problem = |check: &&doctor::Check| check.status == Health::Problem;
    let problems = checks.iter().filter(is_problem).count();
    if json {
        print_json(&json!({"checks": checks, "problems": problems}))?;
    } else {
        let mut out = String::new();
        for check in &checks {
            let status = match check.status {
                Health::Ok => "ok",
                Health::Note => "note",
                Health::Problem => "PROBLEM",
            };
            let _ = writeln!(out, "{status:8} {:11} {}", check.subject, check.message);
        }
        print_text(&format!("{out}{}.\n", count(problems, "problem")))?;
    }
    Ok(ExitCode::from(u8::from(problems > 0)))
}

async fn trust(run_options: RunOptions, json: bool) -> Result<ExitCode> {
    let granted = setup::trust::grant(run_options).await?;
    if json {
        return print_json(&granted);
    }
    let mut out = String::new();
    if granted.has_settings {
        let _ = write!(out, "{} is trusted until it changes. ", config::FILE_NAME);
        let _ = match &granted.keys[..] {
            [] => writeln!(out, "It names no command or endpoint."),
            keys => writeln!(out, "These now apply: {}", keys.join(", ")),
        };
    }
    for label in &granted.allowed {
        let _ = writeln!(out, "Allowed until it changes: {label}");
    }
    if out.is_empty() {
        out += "Nothing here needs trust.\n";
    }
    print_text(&out)
}

fn clean(dry_run: bool, json: bool) -> Result<ExitCode> {
    let idle = scratch::Idle::find()?;
    if !dry_run {
        idle.remove()?;
    }
    if json {
        return print_json(&json!({
            "checkouts": idle.slots.len(),
            "bytes": idle.bytes,
            "in_use": idle.in_use,
            "dry_run": dry_run,
        }));
    }
    let kept = match idle.in_use {
        0 => String::new(),
        in_use => format!(" Kept {in_use} that a running fixdeck uses."),
    };
    print_text(&format!(
        "{} {} in {}: {}.{kept}\n",
        if dry_run { "Would free" } else { "Freed" },
        HumanBytes(idle.bytes),
        config::cache_dir().display(),
        count(idle.slots.len(), "scratch checkout")
    ))
}

/// One page, with a section for each command.
fn man(out: &mut dyn Write) -> std::io::Result<()> {
    let page = Man::new(Cli::command());
    page.render_title(out)?;
    page.render_name_section(out)?;
    man_section("fixdeck", &Cli::command(), out)?;
    page.render_version_section(out)
}

fn man_section(name: &str, command: &clap::Command, out: &mut dyn Write) -> std::io::Result<()> {
    let shown = command.clone().bin_name(name).disable_help_subcommand(true);
    let page = Man::new(shown);
    let mut roff = Vec::new();
    page.render_synopsis_section(&mut roff)?;
    page.render_description_section(&mut roff)?;
    page.render_options_section(&mut roff)?;
    let mut roff = String::from_utf8_lossy(&roff).into_owned();
    if name != "fixdeck" {
        roff = roff.replace(".SH SYNOPSIS", &format!(".SH \"{}\"", name.to_uppercase()));
        roff = roff.replace(".SH DESCRIPTION", ".PP");
        roff = roff.replace(".SH OPTIONS", ".PP");
    }
    out.write_all(roff.as_bytes())?;
    if command.get_after_help().is_some() {
        let mut examples = Vec::new();
        page.render_extra_section(&mut examples)?;
        let examples = String::from_utf8_lossy(&examples).replace(".SH EXTRA", ".PP\n.nf");
        writeln!(out, "{examples}.fi")?;
    }
    let mut listed = command.get_subcommands().filter(|sub| !sub.is_hide_set());
    listed.try_for_each(|sub| man_section(&format!("{name} {}", sub.get_name()), sub, out))
}
