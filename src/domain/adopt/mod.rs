//! Switches a tool's rules on and off in its own config, and keeps the comments and the layout.

mod clippy;
mod flake8;
mod ini_file;
mod mypy;
mod ruff;
mod toml_file;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use serde::Deserialize;

use crate::domain::edit::{Setting, SettingAction};
use crate::domain::text::{RepoPath, Text};

pub use clippy::is_lint_group;

/// The rule of the signal that stands for a config edit in the queue.
pub const CONFIG_RULE: &str = "config";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Switches {
    names: String,
    #[serde(default)]
    args: Vec<String>,
    place: String,
    on: String,
    off: Option<String>,
    off_in_file: Option<String>,
}

static TOOLS: LazyLock<BTreeMap<String, Switches>> =
    LazyLock::new(|| toml::from_str(include_str!("tools.toml")).expect("tools.toml is valid"));

/// The project's files, with the config edits that are approved already.
pub struct Configs<'a> {
    pub files: &'a BTreeSet<RepoPath>,
    pub text: &'a dyn Fn(&RepoPath) -> Text,
    /// The manifests of the crates that clippy checks.
    pub crates: &'a [RepoPath],
    /// The file of the finding that a rule is turned off for.
    pub near: Option<&'a RepoPath>,
}

/// A file's new content, with `\n` for its line ends.
type Rewritten = Vec<(RepoPath, String)>;

impl Configs<'_> {
    fn content(&self, path: &RepoPath) -> String {
        (self.text)(path).all_lines().join("\n")
    }

    /// The config that holds for `near`, or else the outermost ones. Each of `kinds` is a file's
    /// name and a text that it must hold, and in one folder the first wins.
    fn find(&self, kinds: &[(&str, &str)]) -> Vec<RepoPath> {
        let mut found: BTreeMap<&str, &RepoPath> = BTreeMap::new();
        for (name, sign) in kinds {
            for file in self.files.iter().filter(|file| file.file_name() == *name) {
                if self.content(file).contains(sign) {
                    found.entry(file.folder()).or_insert(file);
                }
            }
        }
        if let Some(near) = self.near {
            let nearest = found.values().rfind(|file| near.is_in(file.folder()));
            return Vec::from_iter(nearest.copied().cloned());
        }
        let is_outermost = |file: &&RepoPath| {
            found
                .values()
                .all(|other| other == file || !file.is_in(other.folder()))
        };
        found
            .values()
            .copied()
            .filter(is_outermost)
            .cloned()
            .collect()
    }

    /// As `find`, or else the root's `pyproject.toml`, or else a new file of this name.
    fn find_or_make(&self, kinds: &[(&str, &str)], new: &str) -> Vec<RepoPath> {
        let found = self.find(kinds);
        if !found.is_empty() {
            return found;
        }
        let project = RepoPath::new("pyproject.toml")
            .ok()
            .filter(|file| self.files.contains(file));
        Vec::from_iter(project.or(RepoPath::new(new).ok()))
    }
}

/// Whether a rule's name has the form of this tool's.
pub fn may_have(tool: &str, rule: &str) -> bool {
    let pattern = TOOLS
        .get(tool)
        .and_then(|tool| regex::Regex::new(&tool.names).ok());
    pattern.is_some_and(|pattern| pattern.is_match(rule))
}

/// What makes the tool check these rules in one run. Empty if it has no such flags.
pub fn arguments(setting: &Setting) -> Vec<String> {
    let Some(tool) = TOOLS.get(&setting.tool) else {
        return Vec::new();
    };
    // Unlike the config, a flag for a family would overrule the project's exceptions.
    let is_exact = matches!(&*setting.tool, "ruff" | "flake8" | "clippy");
    let named = if is_exact {
        &setting.codes
    } else {
        &setting.rules
    };
    let mut rules: Vec<&str> = named.iter().map(String::as_str).collect();
    rules.retain(|rule| may_have(&setting.tool, rule));
    let mut args = Vec::new();
    if setting.tool == "mypy" {
        args.extend(rules.iter().filter_map(|rule| mypy::flag(rule)));
    }
    for arg in tool.args.iter().filter(|_| !rules.is_empty()) {
        if arg.contains("{rules}") {
            args.push(arg.replace("{rules}", &rules.join(",")));
        } else {
            args.extend(rules.iter().map(|rule| arg.replace("{rule}", rule)));
        }
    }
    args
}

/// The files that change, as they then are. The error says what to write by hand.
pub fn rewrite(setting: &Setting, configs: &Configs) -> Result<Vec<(RepoPath, Text)>, String> {
    let rewritten = match &*setting.tool {
        _ if !setting
            .rules
            .iter()
            .all(|rule| may_have(&setting.tool, rule)) =>
        {
            None
        }
        "ruff" => ruff::rewrite(setting, configs),
        "clippy" => clippy::rewrite(setting, configs),
        "mypy" => mypy::rewrite(setting, configs),
        "flake8" => flake8::rewrite(setting, configs),
        _ => None,
    };
    let mut files = Vec::new();
    for (path, content) in rewritten.ok_or_else(|| by_hand(setting))? {
        let old = (configs.text)(&path);
        let lines: Vec<String> = content.split('\n').map(str::to_owned).collect();
        let new = old.with_lines(&lines).map_err(|_| by_hand(setting))?;
        if new != old {
            files.push((path, new));
        }
    }
    Ok(files)
}

fn by_hand(setting: &Setting) -> String {
    let tool = TOOLS.get(&setting.tool);
    let line = tool.and_then(|tool| match &setting.action {
        SettingAction::SwitchOn | SettingAction::Baseline => Some(tool.on.clone()),
        SettingAction::TurnOff(None) => tool.off.clone(),
        SettingAction::TurnOff(Some(path)) => {
            Some(tool.off_in_file.as_ref()?.replace("{path}", path.as_str()))
        }
    });
    let Some((tool, line)) = tool.zip(line) else {
        return format!(
            "fixdeck knows of no such setting in {}; suppress the findings instead",
            setting.tool
        );
    };
    let mut text = format!("Add this {}:", tool.place);
    for rule in &setting.rules {
        let line = line
            .replace("{rule}", rule)
            .replace("{name}", rule.rsplit('/').next().unwrap_or(rule))
            .replace("{linter}", rule.split('/').next().unwrap_or(rule));
        text += &format!("\n    {line}");
    }
    text
}

#[cfg(test)]
mod tests;
