//! The commands for set-up and upkeep.

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use super::print_text;
use crate::{config, workspace::Setup};

#[derive(Subcommand)]
pub enum Command {
    /// Let this repository's fixdeck.toml, as it is now, name commands and endpoints
    Trust,
}

pub async fn run(command: Command, setup: Setup, _json: bool) -> Result<ExitCode> {
    match command {
        Command::Trust => {
            let keys =
                config::trust::grant(&crate::git::Repo::discover(&setup.folder).await?.root)?;
            let keys = if keys.is_empty() {
                "It names no command or endpoint.".to_owned()
            } else {
                format!("These now apply: {}", keys.join(", "))
            };
            print_text(&format!(
                "{} is trusted until it changes. {keys}\n",
                config::FILE_NAME
            ))
        }
    }
}
