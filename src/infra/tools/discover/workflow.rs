//! Reads the steps of a GitHub or Gitea workflow.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;

use super::{Reader, known, shell};
use crate::domain::text::RepoPath;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Workflow {
    defaults: Defaults,
    jobs: BTreeMap<String, Job>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Job {
    defaults: Defaults,
    steps: Vec<Step>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Defaults {
    run: Step,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Step {
    run: String,
    working_directory: Option<String>,
    uses: String,
    with: With,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct With {
    version: String,
    /// For actions-rs/cargo.
    command: String,
    args: String,
    options: String,
    src: String,
}

pub fn read(reader: &mut Reader, source: &RepoPath, text: &str) -> Result<()> {
    let workflow: Workflow = super::from_yaml(text)?;
    for job in workflow.jobs.values() {
        for step in &job.steps {
            let folder = [step, &job.defaults.run, &workflow.defaults.run]
                .into_iter()
                .find_map(|step| step.working_directory.as_deref());
            let folder = shell::join("", folder.unwrap_or_default()).unwrap_or_default();
            reader.script(source, &folder, &step.run);
            if let Some(line) = action_as_command(step) {
                reader.script(source, "", &line);
            }
        }
    }
    Ok(())
}

fn action_as_command(step: &Step) -> Option<String> {
    let action = step.uses.split('@').next()?;
    let with = &step.with;
    let args = format!("{} {} {}", with.args, with.options, with.src);
    if action == "actions-rs/cargo" {
        return Some(format!("cargo {} {args}", with.command));
    }
    let tool = known::find(|known| known.actions.iter().any(|name| name == action))?;
    let mut command = known::all()[tool].commands.last()?.clone();
    let pinned = format!("{command}@{}", with.version);
    if shell::pinned(&pinned).is_some() {
        command = pinned;
    }
    Some(format!("{command} {args}"))
}
