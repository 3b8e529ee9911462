//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::common::Common;

const EXAMPLES: &str = "\
Examples:
  fixdeck                          run the repository's tools and open the workbench
  fixdeck ruff.json mypy.jsonl     open the workbench on saved reports
  fixdeck improve                  step through suggestions for this branch
  fixdeck demo                     try it on a sample repository
  fixdeck fix --no-llm --approve verified && fixdeck pr

Exit status: 0 done, 1 done with a negative answer, 2 could not do the job.";

/// A terminal workbench that turns linter, type and security findings into one verified pull request.
#[derive(Parser)]
#[command(name = "fixdeck", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Saved reports to open (- is stdin); with none, the repository's tools are run
    #[arg(value_name = "REPORT")]
    pub reports: Vec<PathBuf>,
    #[command(flatten)]
    pub common: Common,
    /// Append every program run, warning and error to this file
    #[arg(
        long,
        value_name = "FILE",
        global = true,
        help_heading = "Common options"
    )]
    pub log_file: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Make a sample repository with a local remote, and open the workbench there
    Demo {
        /// Where to make it [default: a new temporary folder]
        #[arg(long)]
        dir: Option<PathBuf>,
    },
    /// Print the prioritized queue
    #[command(
        after_help = "Examples:\n  fixdeck scan --tool ruff --since origin/main --check\n  fixdeck scan ci-artifacts.zip --format sarif"
    )]
    Scan {
        /// Saved reports to read (- is stdin); with none, the repository's tools are run
        #[arg(value_name = "REPORT")]
        reports: Vec<PathBuf>,
        /// Exit with status 1 if there are any findings
        #[arg(long)]
        check: bool,
    },
    /// Plan and verify fixes without the workbench
    #[command(
        after_help = "Examples:\n  fixdeck fix --no-llm --approve safe\n  fixdeck fix --rule S307 --limit 5 --approve verified"
    )]
    Fix {
        /// Saved reports to read (- is stdin); with none, the repository's tools are run
        #[arg(value_name = "REPORT")]
        reports: Vec<PathBuf>,
        /// Use the tools' own fixes only
        #[arg(long)]
        no_llm: bool,
        /// What to approve
        #[arg(long, value_enum, default_value_t = Approve::None)]
        approve: Approve,
    },
    /// Print the approved edits as a patch for `git apply`
    #[command(after_help = "Example:\n  fixdeck diff > fixes.patch")]
    Diff {
        /// Print the approved edits that could not be carried across to their changed files
        #[arg(long)]
        left_behind: bool,
    },
    /// Check the approved edits, and write them to the working tree
    Apply {
        /// Write even if the final check fails
        #[arg(long)]
        force: bool,
        /// Withdraw the approvals that the final check fails with, and write the rest
        #[arg(long)]
        drop_failing: bool,
    },
    /// Push the approved edits as one branch, and open or update one pull request
    #[command(after_help = "Examples:\n  fixdeck pr --dry-run\n  fixdeck pr --draft")]
    Pr {
        /// Run the final check and show what would be pushed
        #[arg(long)]
        dry_run: bool,
        /// Open the pull request as a draft
        #[arg(long)]
        draft: bool,
        /// Stop after the push
        #[arg(long)]
        no_forge: bool,
        /// Push even if the final check fails; the body says so
        #[arg(long)]
        force: bool,
        /// Withdraw the approvals that the final check fails with, and push the rest
        #[arg(long)]
        drop_failing: bool,
    },
    /// Check, fix and escalate through agents, unattended; quarantine what is left
    #[command(
        after_help = "Examples:\n  fixdeck run src --pr\n  fixdeck run --since origin/main --min-severity high\n  fixdeck run --shard 1/3 --output out"
    )]
    Run(RunArgs),
    /// List, print or open the bundles of runs that could not finish
    #[command(subcommand)]
    Quarantine(Quarantine),
    /// Merge the results of runs made elsewhere into the queue
    #[command(after_help = "Example:\n  fixdeck import shard-* --approve")]
    Import {
        /// Folders that hold what `run --output` wrote
        #[arg(value_name = "FOLDER", required = true)]
        folders: Vec<PathBuf>,
        /// Approve the edits of the runs that succeeded
        #[arg(long)]
        approve: bool,
    },
    /// Report on the runs so far
    Stats,
    /// Serve the checks and the queue to an MCP client, on stdio
    Mcp {
        /// The run whose attempt is served
        #[arg(long, requires = "clone", hide = true)]
        run: Option<String>,
        /// That attempt's folder
        #[arg(long, requires = "run", hide = true)]
        clone: Option<PathBuf>,
        #[arg(long, requires = "run", hide = true)]
        max_secs: Option<u64>,
    },
    #[command(flatten)]
    Pull(super::review::Command),
    #[command(flatten)]
    Setup(super::setup::Command),
}

#[derive(Args)]
pub struct RunArgs {
    /// Files or folders to work on, as they are on disk [default: every file]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// A name for the line of work that the run belongs to
    #[arg(long, value_name = "ID")]
    pub workstream: Option<String>,
    /// Let style issues block too
    #[arg(long)]
    pub strict: bool,
    /// Count only findings of this severity or a higher one
    #[arg(long, alias = "severity", value_name = "LEVEL", ignore_case = true)]
    pub min_severity: Option<Level>,
    /// Work on the Kth of N parts of the files
    #[arg(long, value_name = "K/N")]
    pub shard: Option<crate::domain::escalation::Shard>,
    /// Carry on with a run that was stopped
    #[arg(long, value_name = "RUN", value_parser = clap::builder::NonEmptyStringValueParser::new(), conflicts_with_all = ["paths", "workstream", "strict", "shard", "min_severity"])]
    pub resume: Option<String>,
    /// On success, write the changes to the working tree
    #[arg(long, conflicts_with = "pr")]
    pub apply: bool,
    /// On success, approve the changes and open or update the pull request
    #[arg(long)]
    pub pr: bool,
    /// With --apply or --pr, deliver even if the final check fails
    #[arg(long)]
    pub force: bool,
    /// Save the result in this folder too, for `fixdeck import`
    #[arg(long, value_name = "FOLDER")]
    pub output: Option<PathBuf>,
}

/// A severity, as `scan` prints it.
#[derive(Clone, Copy, ValueEnum)]
pub enum Level {
    Critical,
    High,
    Medium,
    Low,
}

/// BUNDLE is a folder, or an id or the start of one.
#[derive(Subcommand)]
pub enum Quarantine {
    /// List the bundles
    List,
    /// Print a bundle's attempts, and what is left
    Show { bundle: String },
    /// Open a bundle in the workbench
    Open { bundle: String },
    /// Mark a bundle resolved
    Resolve { bundle: String },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Approve {
    /// Nothing: the edits wait in the workbench
    None,
    /// What the tools verify, with its follow-ups
    Verified,
    /// What verifies with no warning, and is the same code, annotations only, or run by passing tests
    Proven,
    /// The tools' own safe fixes, round after round, unless a file stops parsing
    Safe,
}
