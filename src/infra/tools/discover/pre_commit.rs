//! Reads `.pre-commit-config.yaml`.

use anyhow::Result;
use fancy_regex::Regex;
use regex::regex;
use serde::Deserialize;

use super::{Hook, Reader, Use, known, shell};
use crate::domain::text::RepoPath;

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    files: String,
    exclude: String,
    repos: Vec<Repository>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Repository {
    repo: String,
    rev: String,
    hooks: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    id: String,
    entry: Option<String>,
    args: Option<Vec<String>>,
    files: String,
    exclude: String,
    types: Vec<String>,
    types_or: Vec<String>,
    exclude_types: Vec<String>,
    stages: Vec<String>,
    pass_filenames: Option<bool>,
    additional_dependencies: Vec<String>,
}

pub fn read(reader: &mut Reader, source: &RepoPath, text: &str) -> Result<()> {
    let file: File = super::from_yaml(text)?;
    for repository in &file.repos {
        for entry in &repository.hooks {
            if entry.stages == ["manual"] || repository.repo == "meta" {
                continue;
            }
            let uses = hook_uses(reader, source, entry);
            if uses.is_empty() {
                reader.found.unknown_hooks.push(entry.id.clone());
            }
            for mut found in uses {
                found.packages.clone_from(&entry.additional_dependencies);
                if repository.repo != "local" {
                    found.version = version(&repository.rev, text);
                    found.hook = Some(Hook {
                        repository: repository.repo.clone(),
                        revision: repository.rev.clone(),
                    });
                }
                take_own_package(&mut found);
                if entry.pass_filenames != Some(false) {
                    found.arguments.targets.clear();
                    found.takes_files = true;
                    found.include = patterns([&file.files, &entry.files])?;
                    found.exclude = patterns([&file.exclude, &entry.exclude])?;
                    found.include.extend(of_types(&entry.types_or));
                    found.include.extend(of_types(&entry.types));
                    found.exclude.extend(of_types(&entry.exclude_types));
                }
                reader.found.uses.push(found);
            }
        }
    }
    Ok(())
}

fn hook_uses(reader: &Reader, source: &RepoPath, entry: &Entry) -> Vec<Use> {
    let mut uses = Vec::new();
    let Some(line) = &entry.entry else {
        for (tool, known) in known::all() {
            if known.hooks.contains(&entry.id) {
                let args = entry.args.as_ref().unwrap_or(&known.hook_args);
                uses.push(reader.command_use(tool, source, "", args));
            }
        }
        return uses;
    };
    let inner = regex!(r#"^(?:ba)?sh -c ['"](.*)['"]( --)?$"#).replace(line, "$1");
    for mut command in shell::commands(&inner, "") {
        command.words.extend(entry.args.iter().flatten().cloned());
        let (tools, length) = known::by_command(&command.words);
        for tool in tools {
            let args = &command.words[length..];
            let mut found = reader.command_use(tool, source, &command.folder, args);
            found.version.clone_from(&command.version);
            uses.push(found);
        }
        if !uses.is_empty() {
            break;
        }
    }
    uses
}

/// `pre-commit autoupdate --freeze` pins a commit, and leaves the version in a comment.
fn version(revision: &str, text: &str) -> Option<String> {
    let frozen = regex!(r#"rev: *['"]?(\w+)['"]? *# *(?:frozen: *)?(\S+)"#)
        .captures_iter(text)
        .find(|found| found[1] == *revision);
    let tag = frozen.as_ref().map_or(revision, |found| &found[2]);
    let found = regex!(r"^v?(\d+(\.\d+)+[\w.-]*)$").captures(tag)?;
    Some(found[1].to_owned())
}

/// A hook may pin the tool itself among its dependencies.
fn take_own_package(found: &mut Use) {
    let package = known::all()[found.tool].package();
    for (index, dependency) in found.packages.iter().enumerate() {
        if let Some((name, version)) = shell::pinned(dependency)
            && Some(name.as_str()) == package
        {
            found.version = Some(version);
            // pre-commit's cache is keyed by the whole list, so only its place changes.
            found.own_package = Some(index);
        }
    }
}

fn patterns(written: [&String; 2]) -> Result<Vec<Regex>> {
    let mut all = Vec::new();
    for pattern in written {
        if !pattern.is_empty() {
            all.push(Regex::new(&pattern.replace(r"\Z", r"\z"))?);
        }
    }
    Ok(all)
}

/// A pattern for the files that have any of these types. `None` if one of them is unknown.
fn of_types(types: &[String]) -> Option<Regex> {
    let mut endings = Vec::new();
    for name in types {
        endings.push(match name.as_str() {
            "python" => "py",
            "jupyter" => "ipynb",
            "javascript" => "[cm]?js",
            "ts" => "[cm]?ts",
            "markdown" => "md",
            "yaml" => "ya?ml",
            "rust" => "rs",
            "shell" | "bash" => "(ba)?sh",
            "pyi" | "jsx" | "tsx" | "vue" | "css" | "scss" | "less" | "html" | "json" | "toml" => {
                name
            }
            _ => return None,
        });
    }
    if endings.is_empty() {
        return None;
    }
    Regex::new(&format!(r"\.({})$", endings.join("|"))).ok()
}
