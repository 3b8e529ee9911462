//! The prompt files: templates, guidance for each tool, and hints for rules.

use anyhow::{Result, anyhow};
use minijinja::{Environment, UndefinedBehavior, syntax::SyntaxConfig, value::Serde};
use serde::Serialize;

use crate::config::{self, assets::Folder};

pub struct Prompts {
    environment: Environment<'static>,
    hints: toml::Table,
}

impl Prompts {
    pub fn load() -> Result<Self> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).build()?);
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        let mut hints: toml::Table = Folder::Prompts
            .embedded("hints.toml")
            .unwrap_or_default()
            .parse()?;
        let path = Folder::Prompts.user_path("hints.toml");
        if let Some(text) = config::read(&path)? {
            config::merge(
                &mut hints,
                text.parse()
                    .map_err(|error| anyhow!("{}: {error}", path.display()))?,
            );
        }
        Ok(Self { environment, hints })
    }

    pub fn render(&self, name: &str, variables: &impl Serialize) -> Result<String> {
        let source = Folder::Prompts.read(name)?.unwrap_or_default();
        let rendered = self.environment.render_str(&source, Serde(variables));
        let path = Folder::Prompts.user_path(name);
        Ok(rendered
            .map_err(|error| {
                anyhow!(
                    "{}: {error}; mend the template, or remove it",
                    path.display()
                )
            })?
            .trim()
            .to_owned())
    }

    /// The first of these guidance files that there is.
    pub fn guidance(&self, names: &[&str]) -> Result<String> {
        for name in names.iter().chain(&["default"]) {
            if let Some(text) = Folder::Prompts.read(&format!("tools/{name}.md"))? {
                return Ok(text.trim().to_owned());
            }
        }
        Ok(String::new())
    }

    /// Ruff's S rules are bandit's, and its D rules are pydocstyle's.
    pub fn hint(&self, tool: &str, rule: &str) -> Option<&str> {
        let find = |tool: &str, rule: &str| self.hints.get(tool)?.get(rule)?.as_str();
        find(tool, rule).or_else(|| match (tool, rule.split_at_checked(1)?) {
            ("ruff", ("S", number)) => find("bandit", &format!("B{number}")),
            ("pydocstyle", _) => find("ruff", rule),
            _ => None,
        })
    }
}
