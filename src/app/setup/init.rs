//! Writes a repository's first `fixdeck.toml`.

use std::{fmt::Write, path::PathBuf};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use toml::Value;

use super::tools::{self, Found, Survey};
use crate::app::events::Events;
use crate::app::workspace::Project;
use crate::domain::text::escape::one_line;
use crate::domain::text::list_some;
use crate::infra::config::{self, FILE_NAME};
use crate::infra::llm::Llm;
use crate::infra::tools::Role;
use crate::infra::tools::discover::TestCommand;

const OPENAI: &str = "https://api.openai.com/v1";
const MAX_MODELS_NAMED: usize = 12;

/// What was found, and is not written yet.
pub struct Offer {
    project: Project,
    survey: Survey,
    /// Those that the endpoint lists.
    pub models: Vec<String>,
}

#[derive(Serialize)]
pub struct Written {
    pub path: PathBuf,
    pub tools: Vec<String>,
    pub missing_tools: Vec<String>,
    /// The installed tools that the project does not use, and that the file turns off.
    pub extras: Vec<String>,
    /// Each tool, and where the project shows it.
    pub found: Vec<Found>,
    pub test_command: Option<String>,
    pub model: Option<String>,
    pub models: Vec<String>,
}

pub async fn look(project: Project, replace: bool, events: &Events) -> Result<Offer> {
    let file = project.repo.root.join(FILE_NAME);
    if file.symlink_metadata().is_ok() && !replace {
        bail!(
            "{} exists already; edit it, or pass --force to replace it",
            file.display()
        );
    }
    events.phase("Looking for tools and models", None);
    let llm = &project.config.llm;
    let mut models = Vec::new();
    if llm.base_url != OPENAI || config::variable_value(&llm.api_key_env).is_some() {
        match Llm::new(&project.config, None)?.models().await {
            Ok(listed) => models = listed,
            Err(cause) => events.warn(format!("no models to offer: {cause}")),
        }
    }
    Ok(Offer {
        survey: tools::survey(&project).await?,
        models,
        project,
    })
}

impl Offer {
    /// The model that the settings name already.
    pub fn model(&self) -> Option<String> {
        self.project.config.llm.model.clone()
    }

    /// The project's own, which is the repository's text, and so is set only if the user agrees.
    pub fn test_command(&self) -> Option<&TestCommand> {
        self.survey.test_command.as_ref()
    }

    pub fn write(self, model: Option<String>, runs_tests: bool) -> Result<Written> {
        let root = &self.project.repo.root;
        let path = root.join(FILE_NAME);
        let content = self.content(model.as_deref(), runs_tests);
        // Removed first, so that a link is not written through.
        let _ = std::fs::remove_file(&path);
        std::fs::write(&path, &content)
            .with_context(|| format!("cannot write {}", path.display()))?;
        // An endpoint in it came from the user's own settings, and they agreed to the test command.
        if !config::keys_needing_trust(root, &content)?.is_empty() {
            config::trust::grant(root, &content)?;
        }
        let mut tools = Vec::new();
        let mut missing_tools = Vec::new();
        let mut extras = Vec::new();
        for tool in &self.survey.tools {
            match (tool.role, &tool.version) {
                (_, None) => missing_tools.push(tool.name.clone()),
                (Role::Extra, _) => extras.push(tool.name.clone()),
                _ => tools.push(tool.name.clone()),
            }
        }
        let tests = if runs_tests {
            self.survey.test_command
        } else {
            None
        };
        Ok(Written {
            path,
            tools,
            missing_tools,
            extras,
            found: self.survey.tools,
            test_command: tests.map(|tests| tests.command),
            model,
            models: self.models,
        })
    }

    fn content(&self, model: Option<&str>, runs_tests: bool) -> String {
        let mut out = String::from(
            "# Settings for fixdeck. `fixdeck doctor` checks them, and `fixdeck schema` lists every key.\n\n\
             [scan]\n# Leaves out installed tools that the project does not use.\nextras = false\n\n\
             [tools]\n# Each tool runs where it fits and is installed. Uncomment a line to switch one off.\n",
        );
        if self.survey.tools.is_empty() {
            out += "# None fits the files here yet.\n";
        }
        for tool in self
            .survey
            .tools
            .iter()
            .filter(|tool| tool.role != Role::Extra || tool.version.is_none())
        {
            let state = match tool.version.as_deref() {
                Some("unknown") => "found".to_owned(),
                Some(version) => format!("found, version {version}"),
                None => format!("not installed: {}", tool.how_to_install),
            };
            let line = format!("{}.enabled = false", tool.name);
            let _ = writeln!(
                out,
                "# {:30} # {}",
                one_line(&line),
                one_line(&(state + &tool.details()))
            );
        }
        out += &self.llm_table(model);
        out += &self.verify_table(runs_tests);
        out + "\n[pr]\n# commits = \"rule\"               # or \"file\", or \"single\"\n# draft = true\n"
    }

    fn verify_table(&self, runs_tests: bool) -> String {
        let mut out = String::from(
            "\n[verify]\n# With a test command, a fix is verified only if no more tests fail.\n",
        );
        let _ = match self.test_command() {
            Some(tests) => {
                let comment = if runs_tests { "" } else { "# " };
                let command = Value::from(one_line(&tests.command));
                let source = one_line(tests.source.as_str());
                writeln!(out, "{comment}test_command = {command}   # from {source}")
            }
            None => writeln!(out, "# test_command = \"pytest\""),
        };
        if !self.survey.not_built_in.is_empty() {
            let names = one_line(&list_some(&self.survey.not_built_in, 4));
            let _ = writeln!(
                out,
                "# The project also uses {names}. Commands here must pass before a push."
            );
            out += "# ci_commands = [\"pre-commit run --all-files\"]\n";
        }
        out
    }

    fn llm_table(&self, model: Option<&str>) -> String {
        let llm = &self.project.config.llm;
        let mut out = format!(
            "\n[llm]\n# For findings that no tool can fix. The key is read from {}, never from here.\n",
            one_line(&llm.api_key_env)
        );
        // The file is meant to be committed, so an address that may hold a password stays out.
        let _ = if llm.base_url != OPENAI && !llm.base_url.contains(['@', '?']) {
            writeln!(out, "base_url = {}", Value::from(&*llm.base_url))
        } else {
            writeln!(
                out,
                "# base_url = \"http://localhost:11434/v1\"   # any OpenAI-compatible endpoint"
            )
        };
        if llm.api_key_env != "OPENAI_API_KEY" {
            let _ = writeln!(out, "api_key_env = {}", Value::from(&*llm.api_key_env));
        }
        if !self.models.is_empty() {
            let names = list_some(&self.models, MAX_MODELS_NAMED);
            let _ = writeln!(out, "# The endpoint offers {names}");
        }
        let _ = match model {
            Some(model) => writeln!(out, "model = {}", Value::from(model)),
            None => writeln!(
                out,
                "# model = {}   # with none, no model is called",
                Value::from(self.models.first().map_or("NAME", String::as_str))
            ),
        };
        out
    }
}
