//! The options that every command takes.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};

use crate::app::workspace::RunOptions;
use crate::domain::triage::{Extras, Paths, Selection};
use crate::infra::config::Overrides;

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// Work as if started in this folder
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub folder: Option<PathBuf>,
    /// Read settings from this file too; it is trusted
    #[arg(long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    /// Override a setting, with a TOML value or a bare string
    #[arg(long, value_name = "KEY=VALUE", global = true)]
    set: Vec<String>,
    /// Print results in this form, and never open the workbench
    #[arg(long, global = true)]
    pub format: Option<Format>,
    /// Run only these tools
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', global = true)]
    tool: Vec<String>,
    /// Take only these rules; F stands for F401, F841 and so on
    #[arg(long, value_name = "CODE,...", value_delimiter = ',', global = true)]
    rule: Vec<String>,
    /// Take only files that match this glob, or lie in this folder
    #[arg(long, value_name = "GLOB", global = true)]
    path: Vec<String>,
    /// Take only the findings that are new since this revision
    #[arg(long, value_name = "REV", global = true)]
    since: Option<String>,
    /// Take only the first N groups of the queue
    #[arg(long, value_name = "N", global = true)]
    limit: Option<std::num::NonZeroUsize>,
    /// Leave out installed tools that the project does not use
    #[arg(long, global = true)]
    no_extras: bool,
    /// Work on the files as they are on disk, not on HEAD
    #[arg(long, global = true)]
    pub worktree: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    /// For scan
    Sarif,
    /// For audit and the pull request commands
    Markdown,
    /// For audit: annotations in a GitHub Actions job
    Github,
}

impl Common {
    pub fn json(&self) -> bool {
        self.format == Some(Format::Json)
    }

    /// Refuses a `--format` that the command cannot print. Every command has text and JSON, so
    /// `formats` need name only the others.
    pub fn accept(&self, formats: &[Format]) -> Result<()> {
        match self.format.filter(|format| !formats.contains(format)) {
            None | Some(Format::Text | Format::Json) => Ok(()),
            Some(Format::Sarif) => {
                bail!("--format sarif is for `fixdeck scan` only; use text or json here")
            }
            Some(Format::Github) => {
                bail!("--format github is for `fixdeck audit` only; use text or json here")
            }
            Some(Format::Markdown) => bail!(
                "--format markdown is for the pull request commands only; use text or json here"
            ),
        }
    }

    pub fn run_options(&self) -> Result<RunOptions> {
        let folder = self.folder.clone().unwrap_or_else(|| ".".into());
        let paths = Paths::new(&self.path).context("--path")?;
        let names = |list: &[String]| {
            list.iter()
                .map(|name| name.trim().to_owned())
                .filter(|name| !name.is_empty())
                .collect()
        };
        let file = self.config.as_ref().map(|file| {
            let below = folder.join(file);
            if below.exists() { below } else { file.clone() }
        });
        let mut set = self.set.clone();
        if self.no_extras {
            set.push("scan.extras=false".to_owned());
        }
        Ok(RunOptions {
            overrides: Overrides { file, set },
            selection: Selection {
                tools: names(&self.tool),
                rules: names(&self.rule),
                paths,
                limit: self.limit.map(usize::from),
                extras: Extras::ByDefault,
                ..Selection::default()
            },
            since: self.since.clone(),
            worktree: self.worktree,
            notice: None,
            tour: None,
            folder,
        })
    }
}
