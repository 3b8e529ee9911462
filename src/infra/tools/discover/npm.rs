//! Reads a `package.json`, and the lock file beside it.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use regex::regex;
use serde::Deserialize;
use serde_json::Value;

use super::{Reader, known, shell};
use crate::domain::text::RepoPath;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Package {
    scripts: BTreeMap<String, Value>,
    dev_dependencies: BTreeMap<String, Value>,
}

pub fn read(reader: &mut Reader, source: &RepoPath, text: &str) -> Result<()> {
    let package: Package = serde_json::from_str(text)?;
    let mut scripts: Vec<(&String, &Value)> = package.scripts.iter().collect();
    // The scripts that only check are the ones that CI runs.
    scripts.sort_by_key(|(name, _)| {
        (
            !regex!("lint|check|test").is_match(name),
            name.contains("fix"),
        )
    });
    for (_, script) in scripts {
        reader.script(source, source.folder(), script.as_str().unwrap_or_default());
    }
    let names = known::all().values().filter_map(|known| known.npm.as_ref());
    for name in names.unique() {
        let Some(range) = package.dev_dependencies.get(name).and_then(Value::as_str) else {
            continue;
        };
        if let Some((lock, version)) = locked(reader, source, name, range) {
            reader.pin(&lock, &format!("{name}@{version}"));
        }
        reader.dependency(source, &format!("{name}@{range}"));
    }
    let test = package.scripts.get("test").and_then(Value::as_str);
    if let Some(test) = test
        && source.folder().is_empty()
        && !test.contains("no test specified")
    {
        let is_pnpm = RepoPath::new("pnpm-lock.yaml").is_ok_and(|lock| reader.has(&lock));
        let script = if is_pnpm { "pnpm test" } else { "npm test" };
        let command = match runner_alone(test) {
            Some(runner) if !package.scripts.contains_key("pretest") => runner,
            _ => script.to_owned(),
        };
        reader.offer_tests(source, command);
    }
    Ok(())
}

/// The vitest or jest command of a script that otherwise only lints. It can be read test by test.
fn runner_alone(script: &str) -> Option<String> {
    let mut commands = shell::commands(script, "");
    commands.retain(|command| {
        let lints =
            regex!(r"^((npm )?run )?(lint|format|typecheck)\b").is_match(&command.words.join(" "));
        !lints && known::by_command(&command.words).0.is_empty()
    });
    let [command] = &commands[..] else {
        return None;
    };
    let sets_a_variable = regex!(r"(^|\s)\w+=").is_match(script);
    if sets_a_variable
        || !command.folder.is_empty()
        || !matches!(&*command.words[0], "vitest" | "jest")
    {
        return None;
    }
    shlex::try_join(command.words.iter().map(String::as_str)).ok()
}

/// The lock file that pins a package, and its version there.
fn locked(
    reader: &Reader,
    source: &RepoPath,
    name: &str,
    range: &str,
) -> Option<(RepoPath, String)> {
    let range = regex::escape(range);
    let patterns = [
        (
            "package-lock.json",
            format!(r#""node_modules/{name}": \{{\s*"version": "([^"]+)""#),
        ),
        (
            "pnpm-lock.yaml",
            format!(r#"\s'?{name}'?:\s+specifier: ['"]?{range}['"]?\s+version: ([\w.-]+)"#),
        ),
        (
            "yarn.lock",
            format!(r#"(?m)(?:^|[" ]){name}@(?:npm:)?{range}[",:].*\s+version:? "?([\w.-]+)"#),
        ),
    ];
    for (file, pattern) in patterns {
        let lock = RepoPath::new(&format!("./{}/{file}", source.folder())).ok()?;
        let text = reader.text(&lock).ok()?;
        if let Some(found) = regex::Regex::new(&pattern).ok()?.captures(&text) {
            return Some((lock, found[1].to_owned()));
        }
    }
    None
}
