//! `verify.test_command` and `verify.ci_commands`, as tools.

use std::path::Path;

use anyhow::{Context, Result};
use regex::regex;

use crate::domain::report::Format;
use crate::infra::config::{CommandLine, Config, Scope, ToolSpec};
use crate::infra::process::Output;

/// The test command's name and settings. pytest, vitest, jest, cargo test and go test, each
/// alone, are read test by test.
pub fn tests(config: &Config) -> Result<Option<(String, ToolSpec)>> {
    let words = match &config.verify.test_command {
        None => return Ok(None),
        Some(CommandLine::Words(words)) => words.clone(),
        Some(CommandLine::Line(line)) if needs_a_shell(line) => {
            return Ok(Some(("tests".to_owned(), in_a_shell(line, config))));
        }
        Some(CommandLine::Line(line)) => {
            shlex::split(line).context("verify.test_command has an unclosed quote; mend it")?
        }
    };
    if words.is_empty() {
        return Ok(None);
    }
    let built_in = |name: &str| config.tools.get(name).cloned().unwrap_or_default();
    let is_pytest = |word: &String| {
        Path::new(word)
            .file_stem()
            .is_some_and(|stem| stem == "pytest")
    };
    // In `tox -e pytest` and `make pytest`, it is only a name.
    let has_names = regex!(r"^(tox|nox|make|just|npm)$").is_match(&words[0]);
    let (name, mut spec) = match words.iter().position(is_pytest) {
        Some(at) if !has_names => {
            let mut spec = built_in("pytest");
            spec.command.splice(..1, words[..=at].iter().cloned());
            spec.args.extend_from_slice(&words[at + 1..]);
            ("pytest", spec)
        }
        _ if words.starts_with(&["cargo".into(), "test".into()]) => {
            let mut spec = built_in("cargo-test");
            spec.command
                .retain(|word| !word.starts_with('-') || !words.contains(word));
            spec.args.extend_from_slice(&words[2..]);
            ("cargo-test", spec)
        }
        _ if words.starts_with(&["go".into(), "test".into()]) => {
            let mut spec = built_in("go-test");
            spec.args.extend_from_slice(&words[2..]);
            // It names its own packages, and may have its own profile.
            spec.whole.clear();
            spec.nested_roots = false;
            ("go-test", spec)
        }
        _ => match script_runner(&words) {
            Some((name, args)) => {
                let mut spec = built_in(name);
                spec.args.extend_from_slice(args);
                (name, spec)
            }
            None => ("tests", by_exit_status(words, config)),
        },
    };
    spec.timeout_secs = config.verify.test_timeout_secs;
    Ok(Some((name.to_owned(), spec)))
}

/// vitest or jest, and its arguments. It is the project's own that runs, whichever launcher is named.
fn script_runner(words: &[String]) -> Option<(&'static str, &[String])> {
    let is_launcher = |word: &&String| matches!(word.as_str(), "npx" | "npm" | "pnpm" | "exec");
    let (program, args) = words[words.iter().take_while(is_launcher).count()..].split_first()?;
    match (program.as_str(), args) {
        ("vitest", [run, rest @ ..]) if run == "run" => Some(("vitest", rest)),
        ("vitest", _) => Some(("vitest", args)),
        ("jest", _) => Some(("jest", args)),
        _ => None,
    }
}

/// Whether a line is more than a program and its arguments.
fn needs_a_shell(line: &str) -> bool {
    let built_in =
        regex!(r"^\s*(\w+=|(cd|export|source|set|exit|exec|command|unset|\.|!|\[|:)(\s|$))");
    let unquoted = regex!(r"'[^']*'").replace_all(line, "");
    regex!(r"[|&;<>()$`*?~{}\n]").is_match(unquoted.trim()) || built_in.is_match(line)
}

const SHELL: [&str; 2] = if cfg!(windows) {
    ["cmd", "/C"]
} else {
    ["sh", "-ec"]
};

/// With `-e`, a command that fails is not hidden by the next line.
pub fn in_a_shell(line: &str, config: &Config) -> ToolSpec {
    let words = [SHELL[0], SHELL[1], line].map(String::from);
    by_exit_status(words.into(), config)
}

/// A command as the user wrote it.
pub fn as_written(command: &[String]) -> String {
    match command {
        [shell, option, line] if [shell, option] == SHELL => line.trim().to_owned(),
        words => words.join(" "),
    }
}

fn by_exit_status(command: Vec<String>, config: &Config) -> ToolSpec {
    let runners = ["pytest", "cargo-test", "go-test"]
        .iter()
        .filter_map(|name| config.tools.get(*name));
    ToolSpec {
        command,
        format: Some(Format::ExitCode),
        scope: Scope::Project,
        env: runners.flat_map(|runner| runner.env.clone()).collect(),
        links: vec!["node_modules".into()],
        source_path_env: Some("PYTHONPATH".into()),
        timeout_secs: config.verify.test_timeout_secs,
        ..ToolSpec::default()
    }
}

/// Whether a command failed before it got to its job, so that its failure says nothing of the code.
pub fn never_started(output: &Output) -> bool {
    let missing = regex!(
        r"(?mx) ^\S*python[\d.]*(\.exe)?:\ (No\ module\ named|can't\ open\ file)
        | ^npm\ (error|ERR!)\ Missing\ script | ERR_PNPM_NO_SCRIPT | ^error:\ no\ such\ command
        | ^make.*No\ rule\ to\ make\ target\ '[^']*'\. | ^error:\ Failed\ to\ spawn
        | ^(\S*/)?(ba|da)?sh:\ .*([Ss]yntax\ error|[Cc]an't\ open|cannot\ open) | is\ not\ recognized\ as\ an\ internal"
    );
    matches!(output.code, Some(126 | 127))
        || !output.succeeded() && missing.is_match(&output.stderr)
}
