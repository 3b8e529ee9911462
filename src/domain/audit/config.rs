//! The settings that a change loosens.

use std::collections::{BTreeMap, BTreeSet};

use regex::regex;

use super::settings::{self, Item};
use super::{FileChange, Parsed, Remark};
use crate::domain::signal::Signal;
use crate::domain::text::{RepoPath, Text, clip, list_some};
use crate::domain::triage::names_rule;
use crate::domain::verdict::hiding::is_tool_config;

#[derive(Default)]
pub(super) struct Loosened {
    pub checks: Vec<Remark>,
    pub tests: Vec<Remark>,
}

/// Each setting of the changed files, and one file that has it.
type Side<'a> = BTreeMap<Item, &'a FileChange>;

impl FileChange {
    /// The file as it is now, but with the tools' settings that it had. `None` if it is no config,
    /// or if the change leaves those alone.
    pub fn with_old_config(&self) -> Option<Text> {
        if !is_tool_config(&self.path) || self.path.extension() == "py" {
            return None;
        }
        let tables: &[&[&str]] = match self.path.file_name() {
            "pyproject.toml" => &[&["tool"]],
            "Cargo.toml" => &[&["lints"], &["workspace", "lints"]],
            _ => return Some(self.before.clone()),
        };
        // The rest of a manifest, such as the language's version, is the project's to change.
        let read = |text: &Text| text.all_lines().join("\n").parse::<toml::Table>().ok();
        let (mut old, now) = read(&self.before).zip(read(&self.after))?;
        let mut mixed = now.clone();
        for keys in tables {
            let (last, above) = keys.split_last()?;
            let earlier = table_at(&mut old, above).and_then(|table| table.remove(*last));
            if let Some(table) = table_at(&mut mixed, above) {
                table.remove(*last);
                table.extend(earlier.map(|value| ((*last).to_owned(), value)));
            }
        }
        if mixed == now {
            return None;
        }
        Some(Text::new(toml::to_string(&mixed).ok()?))
    }
}

fn table_at<'a>(mut table: &'a mut toml::Table, keys: &[&str]) -> Option<&'a mut toml::Table> {
    for key in keys {
        table = table.get_mut(*key)?.as_table_mut()?;
    }
    Some(table)
}

/// `ran` are the tools that have shown what their config hides. The first config of one of those is
/// judged by that alone.
pub(super) fn loosened(files: &[Parsed], ran: &[String]) -> Loosened {
    let mut before = Side::new();
    let mut after = Side::new();
    let renames: Vec<_> = files
        .iter()
        .map(|parsed| parsed.file)
        .filter(|file| file.path != file.old_path)
        .collect();
    for file in files
        .iter()
        .map(|parsed| parsed.file)
        .filter(|file| file.is_whole)
    {
        for mut item in settings::read(&file.old_path, &file.before) {
            for word in item.keys.iter_mut().chain([&mut item.value]) {
                for renamed in &renames {
                    *word = word.replace(renamed.old_path.as_str(), renamed.path.as_str());
                }
            }
            before.insert(item, file);
        }
        after.extend(
            settings::read(&file.path, &file.after)
                .into_iter()
                .map(|item| (item, file)),
        );
    }

    // By file, tool and deed: the values.
    let mut found: BTreeMap<_, (&FileChange, &Item, Vec<&str>)> = BTreeMap::new();
    let mut note = |file, item, deed: Option<(String, bool)>| {
        let (file, item): (&FileChange, &Item) = (file, item);
        if let Some((deed, lists_values)) = deed {
            let entry =
                found
                    .entry((&file.path, &item.tool, deed))
                    .or_insert((file, item, Vec::new()));
            if lists_values {
                entry.2.push(&item.value);
            }
        }
    };
    let has_tool = |side: &Side, tool: &str| side.keys().any(|item| item.tool == tool);
    // A project that moves to another linter gives up the old one's settings.
    let gains_a_tool = after.keys().any(|item| {
        !has_tool(&before, &item.tool) || item.key() == "hooks" && !before.contains_key(item)
    });
    for (item, file) in after.iter().filter(|(item, _)| !before.contains_key(item)) {
        let is_first = !has_tool(&before, &item.tool);
        let is_elsewhere = || {
            before
                .keys()
                .any(|old| old.value == item.value && is_exception(old) && is_exception(item))
        };
        // These check nothing until they have a config.
        let begins =
            file.path.folder().is_empty() && matches!(&*item.tool, "eslint" | "tsc" | "pre-commit");
        if !(is_first && (begins || ran.contains(&item.tool) || is_elsewhere())) {
            note(*file, item, gained(item, &before, &after));
        }
    }
    for (item, file) in before.iter().filter(|(item, _)| !after.contains_key(item)) {
        if (has_tool(&after, &item.tool) && item.key() != "hooks")
            || !gains_a_tool && file.after.exists()
        {
            note(*file, item, lost(item, &after));
        }
    }

    let mut loosened = Loosened::default();
    for ((path, tool, deed), (file, first, values)) in found {
        let values = list_some(
            values.iter().map(|value| format!("`{}`", clip(value, 40))),
            4,
        );
        let remark = Remark::new(
            path,
            line_of(file, first),
            format!("{tool}: {}", deed.replace("{}", &values)),
        );
        if matches!(&**tool, "pytest" | "jest" | "coverage")
            || tool == "CI" && deed.contains("test")
        {
            loosened.tests.push(remark);
        } else {
            loosened.checks.push(remark);
        }
    }
    loosened
}

fn is_exception(item: &Item) -> bool {
    let names = regex!(
        r"^(ignores?|ignore-(errors|missing-imports|paths|patterns)|(test-?path)?ignorepatterns|excludes?|exclude-(dirs|rules|files)|exclusions|disable(-error-code)?|skips|per-file-ignores|allow-(un|any|in|sub)\S*|norecursedirs)$"
    );
    item.tool != "coverage"
        && item.value != "false"
        && item.keys.iter().any(|key| names.is_match(key))
}

fn is_strictness(item: &Item) -> bool {
    let names = regex!(
        r"^(strict.*|disallow-.*|warn-(re|unr|unused-i|no).*|check-untyped-defs|no(implicit|unused|unchecked|fallthrough).*|enabled|recommended|checkjs|xfail-strict|can-fail)$"
    );
    names.is_match(item.key())
}

fn is_level(item: &Item) -> bool {
    item.tool == "clippy"
        || item.keys.iter().any(|key| key == "rules")
        || item.key().starts_with("report")
}

fn name(item: &Item) -> String {
    clip(&item.keys.join("."), 70)
}

fn values_of<'a>(item: &'a Item, side: &'a Side) -> impl Iterator<Item = &'a str> {
    let same = side
        .keys()
        .filter(move |other| other.tool == item.tool && other.keys == item.keys);
    same.map(|other| other.value.as_str())
}

/// The deed, with `{}` for the values if they are to be listed.
fn gained(item: &Item, before: &Side, after: &Side) -> Option<(String, bool)> {
    let name = name(item);
    let value = item.value.as_str();
    let earlier = values_of(item, before).next();
    if item.tool == "CI" {
        let only_excused =
            value == "false" && earlier.is_some() && values_of(item, after).count() == 1;
        return only_excused
            .then(|| (format!("no longer fails when {} does", item.keys[0]), false));
    }
    if is_exception(item) {
        let is_build_output = regex!(
            r"^\W*(node_modules|dist|build|target|coverage|out|\.?venv|tox|git|__pycache__)\W*$"
        )
        .is_match(value);
        // An exception for a rule that only now is checked takes nothing away.
        let selects = |side: &Side| {
            side.keys().any(|other| {
                other.tool == item.tool
                    && other.key() == "select"
                    && (other.value == "ALL" || names_rule(&other.value, value))
            })
        };
        let is_narrower = values_of(item, before).any(|old| names_rule(old, value));
        if is_build_output
            || is_narrower
            || selects(after)
                && !selects(before)
                && before.keys().any(|other| other.key() == "select")
        {
            return None;
        }
        return Some(if value == "true" {
            (format!("sets {name}"), false)
        } else {
            (format!("adds {{}} to {name}"), true)
        });
    }
    let is_off = regex!("^(off|allow|none|ignore|0|false)$").is_match(value);
    if is_off && item.key() != "priority" && (is_level(item) || is_strictness(item)) {
        return Some((format!("turns off {name}"), false));
    }
    if matches!(item.key(), "addopts" | "args")
        && regex!("^(--(extend-)?(ignore|exclude|deselect|disable|exit-zero)|-k$)").is_match(value)
    {
        return Some((format!("adds {{}} to {name}"), true));
    }
    let (old, new): (f64, f64) = (earlier?.parse().ok()?, value.parse().ok()?);
    let is_a_ceiling = item.key().starts_with("max-") || item.key() == "line-length";
    if is_a_ceiling && new > old || item.key() == "fail-under" && new < old {
        return Some((format!("moves {name} from {old} to {new}"), false));
    }
    None
}

fn lost(item: &Item, after: &Side) -> Option<(String, bool)> {
    let name = name(item);
    let mut now = values_of(item, after).peekable();
    if matches!(
        item.key(),
        "select" | "enable" | "enable-error-code" | "hooks"
    ) {
        let is_covered = now.any(|other| other == "ALL" || names_rule(other, &item.value));
        return (!is_covered).then(|| (format!("drops {{}} from {name}"), true));
    }
    // Another value for the key has been judged already.
    if now.peek().is_some() || item.tool == "CI" {
        return None;
    }
    let is_all_strict = after
        .keys()
        .any(|other| other.tool == item.tool && other.keys == ["strict"] && other.value == "true");
    let was_on = is_strictness(item) && item.value == "true" && !is_all_strict
        || is_level(item) && regex!("^(error|deny|forbid|warn|2)$").is_match(&item.value);
    was_on.then(|| (format!("drops {name}"), false))
}

/// The changed line that says it, as near as text can tell.
fn line_of(file: &FileChange, item: &Item) -> usize {
    let old: BTreeSet<String> = file.before.all_lines().into_iter().collect();
    let lines = file.after.all_lines();
    let has_key = |line: &String| line.to_lowercase().replace('_', "-").contains(item.key());
    let new_with = |holds: &dyn Fn(&String) -> bool| {
        lines
            .iter()
            .position(|line| !old.contains(line) && holds(line))
    };
    new_with(&|line| has_key(line) && line.contains(&item.value))
        .or_else(|| {
            new_with(&|line| {
                item.value.len() > 1
                    && !matches!(&*item.value, "true" | "false")
                    && line.contains(&item.value)
            })
        })
        .or_else(|| new_with(&has_key))
        .or_else(|| lines.iter().position(has_key))
        .unwrap_or(0)
}

/// The changed config, and the line in it, that most likely keeps a tool from reporting this.
pub(super) fn place_of(files: &[Parsed], lost: &Signal) -> Option<(RepoPath, usize)> {
    let own = loosened(files, &[]).checks;
    let mut own = own
        .iter()
        .filter(|remark| remark.reason.starts_with(&*lost.tool));
    if let Some(remark) = own
        .clone()
        .find(|remark| remark.reason.contains(lost.short_rule()))
        .or(own.next())
    {
        return Some((remark.path.clone(), remark.line - 1));
    }
    let configs = files
        .iter()
        .map(|parsed| parsed.file)
        .filter(|file| file.with_old_config().is_some());
    let is_its_own = |file: &&FileChange| {
        settings::read(&file.path, &file.after)
            .iter()
            .any(|item| *item.tool == *lost.tool)
    };
    let file = configs
        .clone()
        .find(is_its_own)
        .or(configs.clone().next())?;
    Some((
        file.path.clone(),
        file.after
            .line_of(file.before.differing(&file.after).1.start),
    ))
}
