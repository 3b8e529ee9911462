//! The `[lints]` tables of Cargo.toml.

use std::collections::BTreeSet;

use regex::regex;
use toml_edit::{InlineTable, Value};

use super::toml_file::TomlFile;
use super::{Configs, Rewritten};
use crate::domain::edit::{Setting, SettingAction};
use crate::domain::text::RepoPath;

pub fn is_lint_group(name: &str) -> bool {
    regex!(
        "^(all|correctness|suspicious|style|complexity|perf|pedantic|nursery|cargo|restriction)$"
    )
    .is_match(name)
}

/// A lint of clippy's has its prefix, and one of the compiler's has none.
pub fn rewrite(setting: &Setting, configs: &Configs) -> Option<Rewritten> {
    if let SettingAction::TurnOff(Some(path)) = &setting.action {
        let line = format!("#![allow({})]", setting.rules.join(", "));
        // It must come after an attribute that would set the level again.
        let content = configs.content(path);
        let header = regex!(r"\A(\s*(//!.*|//([^/].*)?|#!/.*|#!\[(?s:.*?)\]|/\*(?s:.*?)\*/)\n)*")
            .find(&content)?;
        let (above, below) = content.split_at(header.end());
        let gap = if below.starts_with('\n') { "" } else { "\n" };
        return Some(vec![(path.clone(), format!("{above}{line}\n{gap}{below}"))]);
    }
    let mut tables = BTreeSet::new();
    for manifest in configs.crates {
        if TomlFile(configs.content(manifest)).is_true(&["lints", "workspace"]) {
            tables.insert((
                workspace_of(manifest, configs)?,
                &["workspace", "lints"][..],
            ));
        } else {
            tables.insert((manifest.clone(), &["lints"][..]));
        }
    }
    let mut files: Rewritten = Vec::new();
    for (path, table) in tables {
        let earlier = files.pop_if(|(last, _)| *last == path);
        let mut file =
            TomlFile(earlier.map_or_else(|| configs.content(&path), |(_, content)| content));
        for rule in &setting.rules {
            let (tool, name) = rule
                .strip_prefix("clippy::")
                .map_or(("rust", &**rule), |name| ("clippy", name));
            set_level(
                &mut file,
                &[table, &[tool, name]].concat(),
                setting.adopts(),
            )?;
        }
        files.push((path, file.0));
    }
    if files.is_empty() { None } else { Some(files) }
}

fn set_level(file: &mut TomlFile, keys: &[&str], is_on: bool) -> Option<()> {
    let level = if is_on { "warn" } else { "allow" };
    let in_table = [keys, &["level"]].concat();
    let keys = if file.has(&in_table) { &in_table } else { keys };
    if is_on && file.string(keys).is_some_and(|now| now != "allow") {
        return Some(());
    }
    if !is_lint_group(keys.last()?) {
        return file.set(keys, level.into());
    }
    // Single lints have to win over their group.
    let group = [("level", Value::from(level)), ("priority", Value::from(-1))];
    file.set(keys, InlineTable::from_iter(group).into())
}

fn workspace_of(member: &RepoPath, configs: &Configs) -> Option<RepoPath> {
    let manifests = configs
        .files
        .iter()
        .filter(|file| file.file_name() == "Cargo.toml");
    let around = manifests.filter(|file| member.is_in(file.folder()));
    let roots = around.filter(|file| TomlFile(configs.content(file)).has(&["workspace"]));
    roots.max_by_key(|file| file.folder().len()).cloned()
}
