//! How a project's files name each tool. The data is in `known.toml`.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;

use crate::infra::config::ConfigFile;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Known {
    /// The package that holds it.
    pub pypi: Option<String>,
    pub npm: Option<String>,
    /// Whether it is of no use without the project's other packages.
    pub needs_node_modules: bool,
    /// The language that it formats. A project has one formatter for each.
    pub formats: Option<String>,
    /// The words that start it.
    pub commands: Vec<String>,
    /// The ids of its pre-commit hooks, and the arguments that those have unless others are given.
    pub hooks: Vec<String>,
    pub hook_args: Vec<String>,
    /// The GitHub Actions that run it.
    pub actions: Vec<String>,
    /// Files that show its use, besides the tool's `own_config`.
    pub configs: Vec<ConfigFile>,
    /// Options that change what it finds, and run no code.
    pub keeps: Vec<String>,
    /// Options on how it reports or fixes, which fixdeck sets itself.
    pub drops: Vec<String>,
    /// Options that say what to check, in place of paths.
    pub names_targets: Vec<String>,
    pub takes_targets: bool,
    /// Whether `-D`, `-W` and `-A` may follow a `--`.
    pub takes_lint_levels: bool,
    /// Whether it comes with its language, and every project is expected to pass it.
    pub is_standard: bool,
    /// A tool that reads the same config files. Where the project has that one, they are its.
    pub shares_config_with: Option<String>,
    /// The options that name its rules. It is run only with rules that the repository holds.
    pub rule_options: Vec<String>,
}

impl Default for Known {
    fn default() -> Self {
        Self {
            pypi: None,
            npm: None,
            needs_node_modules: false,
            formats: None,
            commands: Vec::new(),
            hooks: Vec::new(),
            hook_args: Vec::new(),
            actions: Vec::new(),
            configs: Vec::new(),
            keeps: Vec::new(),
            drops: Vec::new(),
            names_targets: Vec::new(),
            takes_targets: true,
            takes_lint_levels: false,
            is_standard: false,
            shares_config_with: None,
            rule_options: Vec::new(),
        }
    }
}

impl Known {
    pub fn package(&self) -> Option<&str> {
        self.pypi.as_deref().or(self.npm.as_deref())
    }
}

pub fn all() -> &'static BTreeMap<String, Known> {
    static ALL: LazyLock<BTreeMap<String, Known>> =
        LazyLock::new(|| toml::from_str(include_str!("known.toml")).expect("a valid known.toml"));
    &ALL
}

/// The tools that a command starts, and how many words name them. The longest match wins.
pub fn by_command(words: &[String]) -> (Vec<&'static str>, usize) {
    let mut tools = Vec::new();
    let mut longest = 0;
    for (name, known) in all() {
        for command in &known.commands {
            let length = command.split(' ').count();
            if length < longest || !words.iter().take(length).eq(command.split(' ')) {
                continue;
            }
            if length > longest {
                tools.clear();
                longest = length;
            }
            tools.push(name.as_str());
        }
    }
    (tools, longest)
}

pub fn find(is_it: impl Fn(&Known) -> bool) -> Option<&'static str> {
    let (name, _) = all().iter().find(|(_, known)| is_it(known))?;
    Some(name)
}
