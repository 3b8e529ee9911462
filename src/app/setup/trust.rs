//! Trusts all that a repository asks for, as it is now.

use anyhow::{Result, bail};
use serde::Serialize;

use super::tools;
use crate::app::workspace::{Project, RunOptions};
use crate::infra::config::{self, FILE_NAME, trust};
use crate::infra::git::Repo;

#[derive(Default, Serialize)]
pub struct Granted {
    #[serde(skip)]
    pub has_settings: bool,
    /// The settings that now apply.
    pub keys: Vec<String>,
    /// What else may now be run, in words.
    pub allowed: Vec<String>,
}

pub async fn grant(run_options: RunOptions) -> Result<Granted> {
    let root = Repo::discover(&run_options.folder).await?.root;
    let file = root.join(FILE_NAME);
    let mut granted = Granted::default();
    if let Some(text) = config::read(&file)? {
        granted.has_settings = true;
        granted.keys = config::keys_needing_trust(&root, &text)?;
        trust::grant(&root, &text)?;
    }
    let checker = tools::open(
        &Project::find(run_options).await?,
        Some("it is not trusted yet"),
    )
    .await?;
    for request in checker.finder.requests(checker.all_tools().await?) {
        trust::grant(&root, &request.content)?;
        granted.allowed.push(request.label);
    }
    if !granted.has_settings
        && granted.allowed.is_empty()
        && !checker.finder.project.shows_its_tools()
    {
        bail!(
            "{}: no such file, so there is nothing to trust",
            file.display()
        );
    }
    Ok(granted)
}
