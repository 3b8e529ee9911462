//! The sets of features that a project's cargo commands build with.

use itertools::Itertools;
use regex::regex;

use super::shell;

/// Each takes a run of the compiler.
const MAX_SETS: usize = 6;

pub struct Command {
    folder: String,
    /// Its options for features. `None` if a variable or another program chooses them.
    features: Option<Vec<String>>,
}

pub fn command(command: &shell::Command) -> Option<Command> {
    let [program, verb, rest @ ..] = &command.words[..] else {
        return None;
    };
    let builds = regex!("^(clippy|check|build|test|nextest|llvm-cov|rustc|hack|all-features)$");
    if program != "cargo" || !builds.is_match(verb) {
        return None;
    }
    let mut options = Vec::new();
    let mut words = rest.iter().take_while(|word| *word != "--");
    let mut is_known = !matches!(verb.as_str(), "hack" | "all-features");
    while let Some(word) = words.next() {
        let list = match word.as_str() {
            "--all-features" | "--no-default-features" => {
                options.push(word.clone());
                continue;
            }
            "--features" | "-F" => words.next().map(String::as_str),
            _ => word.strip_prefix("--features="),
        };
        if let Some(list) = list {
            is_known &= regex!(r"^[\w/+., -]*$").is_match(list);
            let names = list.split([',', ' ']).filter(|name| !name.is_empty());
            options.extend(names.map(|name| format!("--features={name}")));
        }
    }
    options.sort();
    options.dedup();
    Some(Command {
        folder: command.folder.clone(),
        features: if is_known { Some(options) } else { None },
    })
}

/// The options of each run in a folder, with the default features first. Where the commands name
/// no features, or some that we cannot know, all and none are among them.
pub fn feature_sets(commands: &[Command], folder: &str) -> Vec<Vec<String>> {
    let own: Vec<&Command> = commands
        .iter()
        .filter(|command| command.folder == folder)
        .collect();
    let mut named: Vec<Vec<String>> = own
        .iter()
        .filter_map(|command| command.features.clone())
        .collect();
    named.sort_by_key(|set| !set.is_empty());
    let mut sets = Vec::new();
    if named.len() < own.len() || named.iter().all(Vec::is_empty) {
        sets.push(Vec::new());
        sets.push(vec!["--all-features".to_owned()]);
        sets.push(vec!["--no-default-features".to_owned()]);
    }
    sets.extend(named);
    sets.into_iter().unique().take(MAX_SETS).collect()
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    #[track_caller]
    fn check(script: &str, expected: &str) {
        let commands = super::shell::commands(script, "");
        let commands: Vec<_> = commands.iter().filter_map(super::command).collect();
        let sets = super::feature_sets(&commands, "");
        assert_eq!(sets.iter().map(|set| set.join(" ")).join("|"), expected);
    }

    #[test]
    fn takes_the_sets_that_are_named_or_else_default_all_and_none() {
        let usual = "|--all-features|--no-default-features";
        check("cargo test", usual);
        check("cargo hack check --each-feature", usual);
        check("cargo test --features '${{ matrix.features }}'", usual);
        check("cargo clippy --all-features", "--all-features");
        check(
            "cargo check -F 'b a' --no-default-features\ncargo test -- --features x",
            "|--features=a --features=b --no-default-features",
        );
    }
}
