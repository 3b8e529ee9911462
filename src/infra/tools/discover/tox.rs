//! Reads tox's environments, from INI or TOML.

use anyhow::{Result, anyhow};
use configparser::ini::Ini;
use regex::regex;
use toml::{Table, Value};

use super::{Reader, shell};
use crate::domain::text::RepoPath;

/// As Python's configparser reads it.
pub fn parse_ini(text: &str) -> Result<Ini> {
    let mut ini = Ini::new_cs();
    ini.set_multiline(true);
    ini.set_inline_comment_symbols(Some(&[]));
    ini.read(text.to_owned()).map_err(|cause| anyhow!(cause))?;
    Ok(ini)
}

pub fn read_ini(reader: &mut Reader, source: &RepoPath, ini: &Ini) {
    let mut sections = ini.sections();
    sections.retain(|name| name == "testenv" || name.starts_with("testenv:"));
    sections.sort();
    for section in sections {
        let value = |key: &str| substitute(&ini.get(&section, key).unwrap_or_default(), ini);
        let folder = [value("changedir"), value("change_dir")].concat();
        let Some(folder) = shell::join(source.folder(), &folder) else {
            continue;
        };
        // A leading `-` ignores the command's failure.
        let script = regex!(r"(?m)^-\s*(\w.*)$")
            .replace_all(&value("commands"), "$1 || true")
            .into_owned();
        let dependencies: Vec<String> = value("deps").lines().map(String::from).collect();
        environment(reader, source, &folder, &script, &dependencies);
    }
}

/// Fills in what can be known of a value, and takes off the factors in front of its lines.
fn substitute(value: &str, ini: &Ini) -> String {
    let referred = |found: &regex::Captures| ini.get(&found[1], &found[2]).unwrap_or_default();
    let value = regex!(r"\{\[([^\]]+)\](\w+)\}").replace_all(value, referred);
    let value = regex!(r"(?m)^[\w!,{}. -]+:\s+").replace_all(&value, "");
    fill_paths(&value)
}

fn fill_paths(value: &str) -> String {
    let value = regex!(r"\{(toxinidir|tox_root)\}").replace_all(value, ".");
    let value = regex!(r"\{env_?python\}").replace_all(&value, "python");
    let value = regex!(r"\{env_?bin_?dir\}/").replace_all(&value, "");
    regex!(r"\{posargs:?([^{}]*)\}")
        .replace_all(&value, "$1")
        .into_owned()
}

pub fn read_toml(reader: &mut Reader, source: &RepoPath, tox: &Table) -> Result<()> {
    if let Some(text) = tox.get("legacy_tox_ini").and_then(Value::as_str) {
        read_ini(reader, source, &parse_ini(text)?);
    }
    let named = tox.get("env").and_then(Value::as_table);
    let named = named.into_iter().flat_map(Table::values);
    for env in tox.get("env_run_base").into_iter().chain(named) {
        let mut script = String::new();
        for command in list(env.get("commands")) {
            let words = words(command);
            script += &shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
            script.push('\n');
        }
        let dependencies = env.get("deps").map(words).unwrap_or_default();
        environment(reader, source, source.folder(), &script, &dependencies);
    }
    Ok(())
}

fn list(value: Option<&Value>) -> &[Value] {
    value.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// A table among the words stands for the user's arguments, and may have a default.
fn words(command: &Value) -> Vec<String> {
    let mut all = Vec::new();
    for word in list(Some(command)) {
        match word {
            Value::String(word) => all.push(fill_paths(word)),
            other => all.extend(other.get("default").map(words).unwrap_or_default()),
        }
    }
    all.retain(|word| !word.is_empty());
    all
}

/// The versions among an environment's dependencies hold for its own commands.
fn environment(
    reader: &mut Reader,
    source: &RepoPath,
    folder: &str,
    script: &str,
    dependencies: &[String],
) {
    let first = reader.found.uses.len();
    reader.script(source, folder, script);
    for found in &mut reader.found.uses[first..] {
        let Some(package) = found.known().package() else {
            continue;
        };
        for dependency in dependencies {
            if let Some((name, version)) = shell::pinned(dependency)
                && name == package
            {
                found.version = Some(version);
            } else if dependency.starts_with(&format!("{package}-")) {
                found.packages.push(dependency.clone());
            }
        }
    }
}
