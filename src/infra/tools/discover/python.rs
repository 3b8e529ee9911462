//! Reads a Python project's development dependencies, task runners and lock files.

use anyhow::Result;
use regex::regex;
use toml::{Table, Value};

use super::{Reader, tox};
use crate::domain::text::RepoPath;

/// Where a `pyproject.toml` lists what its developers install.
const DEPENDENCIES: [&str; 6] = [
    "dependency-groups",
    "project.optional-dependencies",
    "tool.uv.dev-dependencies",
    "tool.pdm.dev-dependencies",
    "tool.rye.dev-dependencies",
    "tool.hatch.envs.*.dependencies",
];
const POETRY_DEPENDENCIES: [&str; 2] = [
    "tool.poetry.dev-dependencies",
    "tool.poetry.group.*.dependencies",
];
const SCRIPTS: [&str; 5] = [
    "tool.hatch.envs.*.scripts",
    "tool.pdm.scripts",
    "tool.poe.tasks",
    "tool.taskipy.tasks",
    "tool.rye.scripts",
];

pub fn read_pyproject(reader: &mut Reader, source: &RepoPath, text: &str) -> Result<()> {
    let file = Value::Table(text.parse()?);
    for tox in at(&file, "tool.tox")
        .into_iter()
        .filter_map(Value::as_table)
    {
        tox::read_toml(reader, source, tox)?;
    }
    for script in SCRIPTS
        .iter()
        .flat_map(|key| at(&file, key))
        .flat_map(strings)
    {
        let script = regex!(r"\{args:?([^{}]*)\}").replace_all(script, "$1");
        reader.script(source, source.folder(), &script);
    }
    for requirement in DEPENDENCIES
        .iter()
        .flat_map(|key| at(&file, key))
        .flat_map(strings)
    {
        reader.dependency(source, requirement);
    }
    let tables = POETRY_DEPENDENCIES.iter().flat_map(|key| at(&file, key));
    for (name, wanted) in tables.filter_map(Value::as_table).flat_map(Table::iter) {
        let version = wanted.get("version").unwrap_or(wanted).as_str();
        let version = version.unwrap_or_default().trim_start_matches('=');
        reader.dependency(source, &format!("{name}=={version}"));
    }
    Ok(())
}

pub fn read_setup_cfg(reader: &mut Reader, source: &RepoPath, text: &str) -> Result<()> {
    let ini = tox::parse_ini(text)?;
    tox::read_ini(reader, source, &ini);
    let extras = ini.get_map_ref().get("options.extras_require");
    let mut lists: Vec<&String> = extras
        .into_iter()
        .flat_map(|all| all.values())
        .flatten()
        .collect();
    lists.sort();
    for requirement in lists.into_iter().flat_map(|list| list.lines()) {
        reader.dependency(source, requirement);
    }
    Ok(())
}

/// A compiled list also holds what other packages need, so it tells only versions.
pub fn read_requirements(reader: &mut Reader, source: &RepoPath, text: &str) {
    let is_for_developers = regex!("dev|lint|test|style|typ|check").is_match(source.file_name());
    for line in text.lines() {
        if is_for_developers && !text.contains("# via") {
            reader.dependency(source, line);
        } else {
            reader.pin(source, line);
        }
    }
}

/// uv, Poetry and PDM write a package alike. Of several versions, the last is the newest.
pub fn read_lock(reader: &mut Reader, source: &RepoPath, text: &str) {
    let package = regex!(r#"(?mR)^name = "(.+)"\r?\nversion = "(.+)"$"#);
    let all: Vec<_> = package.captures_iter(text).collect();
    for found in all.iter().rev() {
        reader.pin(source, &format!("{}=={}", &found[1], &found[2]));
    }
}

/// The values at a dotted key, in which `*` is any name.
fn at<'a>(file: &'a Value, key: &str) -> Vec<&'a Value> {
    let mut found = vec![file];
    for part in key.split('.') {
        let mut inner = Vec::new();
        for table in found.into_iter().filter_map(Value::as_table) {
            if part == "*" {
                inner.extend(table.values());
            } else {
                inner.extend(table.get(part));
            }
        }
        found = inner;
    }
    found
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Table(table) => {
            let not_help = table.iter().filter(|(key, _)| *key != "help");
            not_help.flat_map(|(_, value)| strings(value)).collect()
        }
        _ => Vec::new(),
    }
}
