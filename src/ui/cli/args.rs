//! The command line.

use std::{num::NonZeroUsize, path::PathBuf};

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Parser, Subcommand, ValueEnum};

use super::common::Common;
use crate::app::approve::Policy;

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
        /// Act as the demo's model: print the recorded reply to the prompt on stdin
        #[arg(long, hide = true)]
        play_back: bool,
    },
    /// Print the prioritized queue
    #[command(
        after_help = "Examples:\n  fixdeck scan --tool ruff --since origin/main --check\n  fixdeck scan ci-artifacts.zip --format sarif"
    )]
    Scan {
        /// Saved reports to read (- is stdin); with none, the repository's tools are run
        #[arg(value_name = "REPORT")]
        reports: Vec<PathBuf>,
        /// Exit with status 1 if there are any findings that the baseline does not hold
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
    /// Push the approved edits as one pull request, or as several small ones
    #[command(
        after_help = "Examples:\n  fixdeck pr --dry-run\n  fixdeck pr --rule F401\n  fixdeck pr --split rule --max-files 30 --max-open 3"
    )]
    Pr(PrArgs),
    /// Write today's findings to fixdeck.baseline, so that a check counts only new ones
    #[command(after_help = "Example:\n  fixdeck baseline && git add fixdeck.baseline")]
    Baseline {
        /// Only remove the entries that have been fixed
        #[arg(long)]
        prune: bool,
    },
    /// Switch rules on in a tool's config, and fix what they find
    #[command(
        after_help = "Examples:\n  fixdeck adopt UP032,B --dry-run\n  fixdeck adopt clippy::unwrap_used --suppress-rest --approve verified"
    )]
    Adopt(AdoptArgs),
    /// Judge a change with no model: what it fixed, what is new, what it hid, which tests it weakened
    #[command(
        after_help = "Examples:\n  fixdeck audit                  this branch against its base\n  fixdeck audit HEAD             the uncommitted work\n  fixdeck audit 12 --run-tools   pull request 12"
    )]
    Audit(AuditArgs),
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
    /// Report on the baseline's burn-down, and on the runs so far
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
pub struct PrArgs {
    /// Run the final check and show what would be pushed
    #[arg(long)]
    pub dry_run: bool,
    /// Open the pull request as a draft
    #[arg(long)]
    pub draft: bool,
    /// Stop after the push
    #[arg(long)]
    pub no_forge: bool,
    /// Push even if the final check fails; the body says so
    #[arg(long)]
    pub force: bool,
    /// Withdraw the approvals that the final check fails with, and push the rest
    #[arg(long)]
    pub drop_failing: bool,
    /// Open a pull request for each; run it again to update them and open the next
    #[arg(long, value_enum, value_name = "BY")]
    pub split: Option<Split>,
    /// The most files in one of them
    #[arg(long, value_name = "N", requires = "split")]
    pub max_files: Option<NonZeroUsize>,
    /// The most that may be open at once [default: 10]
    #[arg(long, value_name = "N", requires = "split")]
    pub max_open: Option<NonZeroUsize>,
    /// Send the edits of closed pull requests again
    #[arg(long, requires = "split")]
    pub reopen: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Split {
    Rule,
    Folder,
    /// As CODEOWNERS has them
    Owner,
}

#[derive(Args)]
pub struct AdoptArgs {
    /// Rules, or families of them, as their tool names them
    #[arg(value_name = "RULE,...", required = true, value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    pub rules: Vec<String>,
    /// Only show what they would find, and how much of it is fixable
    #[arg(long, conflicts_with_all = ["suppress_rest", "baseline_rest", "approve"])]
    pub dry_run: bool,
    /// Add the tool's own comment to what gets no fix
    #[arg(long, conflicts_with = "baseline_rest")]
    pub suppress_rest: bool,
    /// Put what gets no fix in the baseline
    #[arg(long)]
    pub baseline_rest: bool,
    /// Use the tools' own fixes only
    #[arg(long)]
    pub no_llm: bool,
    /// What to approve; anything but none approves the config edit and the rest too
    #[arg(long, value_enum, default_value_t = Approve::None)]
    pub approve: Approve,
}

#[derive(Args)]
pub struct AuditArgs {
    /// A pull request's URL or number, a branch, a git range, or - for a diff on stdin [default: this branch against its base]
    pub target: Option<String>,
    /// Read the change from a unified diff (- is stdin)
    #[arg(long, value_name = "FILE", conflicts_with = "target")]
    pub diff_file: Option<PathBuf>,
    /// Run the tools on a pull request or a diff, though that runs its code
    #[arg(long)]
    pub run_tools: bool,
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
    #[arg(long, value_name = "RUN", value_parser = NonEmptyStringValueParser::new(), conflicts_with_all = ["paths", "workstream", "strict", "shard", "min_severity"])]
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

impl Approve {
    pub fn policy(self) -> Option<Policy> {
        match self {
            Approve::None => None,
            Approve::Verified => Some(Policy::Verified),
            Approve::Proven => Some(Policy::Proven),
            Approve::Safe => Some(Policy::Safe),
        }
    }
}
