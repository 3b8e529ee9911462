//! ruff's `select`, `ignore` and `per-file-ignores`.

use super::toml_file::TomlFile;
use super::{Configs, Rewritten};
use crate::domain::edit::{Setting, SettingAction};
use crate::domain::triage::names_rule;

const CONFIGS: [(&str, &str); 3] = [
    (".ruff.toml", ""),
    ("ruff.toml", ""),
    ("pyproject.toml", "[tool.ruff"),
];
const SELECT: [&str; 2] = ["extend-select", "select"];
const IGNORE: [&str; 2] = ["ignore", "extend-ignore"];
const PER_FILE: [&str; 2] = ["per-file-ignores", "extend-per-file-ignores"];

pub fn rewrite(setting: &Setting, configs: &Configs) -> Option<Rewritten> {
    let mut files = Vec::new();
    for path in configs.find_or_make(&CONFIGS, "ruff.toml") {
        let top = if path.file_name() == "pyproject.toml" {
            vec!["tool", "ruff"]
        } else {
            Vec::new()
        };
        let mut config = Config {
            file: TomlFile(configs.content(&path)),
            top,
        };
        for rule in &setting.rules {
            match &setting.action {
                SettingAction::SwitchOn | SettingAction::Baseline => config.switch_on(rule)?,
                SettingAction::TurnOff(None) => config.turn_off(rule)?,
                SettingAction::TurnOff(Some(file)) => {
                    let below = file.as_str()[path.folder().len()..].trim_start_matches('/');
                    let glob = globset::escape(below);
                    let mut keys = config.keys(&PER_FILE);
                    keys.push(&glob);
                    config.file.push(&keys, rule)?
                }
            }
        }
        files.push((path, config.file.0));
    }
    Some(files)
}

struct Config {
    file: TomlFile,
    top: Vec<&'static str>,
}

impl Config {
    /// Where these settings may stand: under `lint`, or above it as in older configs.
    fn places(&self, names: &[&'static str]) -> Vec<Vec<&'static str>> {
        let mut places = Vec::new();
        for table in [&["lint"][..], &[]] {
            places.extend(
                names
                    .iter()
                    .map(|name| [&self.top[..], table, &[name]].concat()),
            );
        }
        places
    }

    /// The first of these settings that is there, or else a new one beside the rules that are selected.
    fn keys<'a>(&self, names: &[&'static str]) -> Vec<&'a str> {
        let existing = |names| {
            self.places(names)
                .into_iter()
                .find(|keys| self.file.has(keys))
        };
        if let Some(keys) = existing(names) {
            return keys;
        }
        let mut keys = existing(&SELECT).unwrap_or_else(|| self.places(names).remove(0));
        keys.pop();
        keys.push(names[0]);
        keys
    }

    fn has_family_of(&self, names: &[&'static str], rule: &str) -> bool {
        let mut listed = self
            .places(names)
            .into_iter()
            .flat_map(|keys| self.file.list(&keys));
        listed.any(|family| family == "ALL" || names_rule(&family, rule))
    }

    fn switch_on(&mut self, rule: &str) -> Option<()> {
        for keys in self.places(&IGNORE) {
            self.file.remove(&keys, rule);
        }
        if self.has_family_of(&SELECT, rule) && !self.has_family_of(&IGNORE, rule) {
            return Some(());
        }
        self.file.push(&self.keys(&SELECT), rule)
    }

    /// Without `select`, ruff's defaults or a config that this one extends may have the rule too.
    fn turn_off(&mut self, rule: &str) -> Option<()> {
        let mut was_listed = false;
        for keys in self.places(&SELECT) {
            was_listed |= self.file.remove(&keys, rule);
        }
        let lists_all = self
            .places(&["select"])
            .iter()
            .any(|keys| self.file.has(keys));
        if was_listed && lists_all && !self.has_family_of(&SELECT, rule) {
            return Some(());
        }
        self.file.push(&self.keys(&IGNORE), rule)
    }
}
