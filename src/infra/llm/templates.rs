//! The prompt files: templates, guidance for each tool, and hints for rules.

use anyhow::{Result, anyhow};
use minijinja::{Environment, UndefinedBehavior, syntax::SyntaxConfig, value::Serde};
use serde::Serialize;

use crate::infra::config;
use crate::infra::config::assets::Folder;

pub struct Prompts {
    environment: Environment<'static>,
    hints: toml::Table,
    examples: toml::Table,
    nearby: toml::Table,
}

impl Prompts {
    pub fn load() -> Result<Self> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).build()?);
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        Ok(Self {
            environment,
            hints: by_rule("hints.toml")?,
            examples: by_rule("examples.toml")?,
            nearby: by_rule("nearby.toml")?,
        })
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

    pub fn hint(&self, tool: &str, rule: &str) -> Option<&str> {
        find(&self.hints, tool, rule)?.as_str()
    }

    /// The rules of ruff's that a fix of this rule tends to break, each with what it asks for.
    pub fn nearby(&self, rule: &str) -> Vec<(&str, &str)> {
        let mut found = Vec::new();
        let entries = self.nearby.get("ruff").and_then(toml::Value::as_table);
        for (other, entry) in entries.into_iter().flatten() {
            let bears_on = entry.get("bears_on").and_then(toml::Value::as_array);
            if let Some(says) = entry.get("says").and_then(toml::Value::as_str)
                && bears_on.is_some_and(|rules| rules.iter().any(|r| r.as_str() == Some(rule)))
            {
                found.push((other.as_str(), says));
            }
        }
        found
    }

    /// Some code with a finding of this rule, and the same code fixed.
    pub fn example(&self, tool: &str, rule: &str) -> Option<[&str; 2]> {
        let example = find(&self.examples, tool, rule)?;
        Some([example.get(0)?.as_str()?, example.get(1)?.as_str()?])
    }
}

/// A table of tools and rules, with the user's entries added to ours.
fn by_rule(name: &str) -> Result<toml::Table> {
    let mut table: toml::Table = Folder::Prompts.embedded(name).unwrap_or_default().parse()?;
    let path = Folder::Prompts.user_path(name);
    if let Some(text) = config::read(&path)? {
        config::merge(
            &mut table,
            text.parse()
                .map_err(|error| anyhow!("{}: {error}", path.display()))?,
        );
    }
    Ok(table)
}

/// Ruff's S rules are bandit's, and its D rules are pydocstyle's.
fn find<'a>(table: &'a toml::Table, tool: &str, rule: &str) -> Option<&'a toml::Value> {
    let get = |tool: &str, rule: &str| table.get(tool)?.get(rule);
    get(tool, rule).or_else(|| match (tool, rule.split_at_checked(1)?) {
        ("ruff", ("S", number)) => get("bandit", &format!("B{number}")),
        ("pydocstyle", _) => get("ruff", rule),
        _ => None,
    })
}
