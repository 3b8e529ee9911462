//! Finds the plain commands in a shell script, without running any of it.

use regex::regex;

#[derive(Debug, PartialEq)]
pub struct Command {
    /// Where it runs, below the repository's root.
    pub folder: String,
    /// From the program's name on, without what launches it.
    pub words: Vec<String>,
    /// The version that its launcher asks for, as in `uvx ruff@0.5.0`.
    pub version: Option<String>,
    /// Whether its failure is ignored, as with `|| true`.
    pub may_fail: bool,
}

/// Words that start another program, longest first.
const LAUNCHERS: [&str; 22] = [
    "uv tool run",
    "uv run",
    "poetry run",
    "pdm run",
    "hatch run",
    "pipenv run",
    "pipx run",
    "rye run",
    "coverage run",
    "npm exec",
    "pnpm exec",
    "pnpm dlx",
    "yarn run",
    "yarn dlx",
    "uvx",
    "npx",
    "bunx",
    "pnpm",
    "yarn",
    "cross-env",
    "env",
    "time",
];

pub fn commands(script: &str, folder: &str) -> Vec<Command> {
    let script = regex!(r"\\\r?\n").replace_all(script, " ");
    // A workflow's expression may hold blanks and operators. It stays a word that we cannot know.
    let script = regex!(r"\$\{\{.*?\}\}|\$\(.*?\)|`.*?`").replace_all(&script, "$$UNKNOWN");
    let simple = regex!(r#"((?:[^"'|&;\\]|\\.|"(?:[^"\\]|\\.)*"|'[^']*')+)(\|\||&&|[|&;]|$)"#);
    let mut folder = folder.to_owned();
    let mut all = Vec::new();
    for line in script.lines() {
        if line.trim_start().starts_with('#') {
            continue;
        }
        for part in simple.captures_iter(line) {
            let mut words = shlex::split(&part[1]).unwrap_or_default();
            if let Some(at) = words
                .iter()
                .position(|word| regex!(r"^\d?[<>]").is_match(word))
            {
                words.truncate(at);
            }
            if let [cd, place] = &words[..]
                && cd == "cd"
            {
                folder = join(&folder, place).unwrap_or(folder);
                continue;
            }
            let rest = &line[part.get_match().end()..];
            let may_fail = &part[2] == "||" && regex!(r"^\s*(true|:|exit 0)\s*$").is_match(rest);
            let version = unwrap(&mut words);
            if !words.is_empty() {
                all.push(Command {
                    folder: folder.clone(),
                    words,
                    version,
                    may_fail,
                });
            }
        }
    }
    all
}

/// Takes off variables and launchers, and returns the version that they ask for.
pub fn unwrap(words: &mut Vec<String>) -> Option<String> {
    let mut version = None;
    while let Some(first) = words.first() {
        let launcher = LAUNCHERS.iter().map(|launcher| launcher.split(' '));
        let launcher = launcher.clone().find(|launcher| {
            let start = words.iter().take(launcher.clone().count());
            start.eq(launcher.clone())
        });
        let is_python = regex!(r"(^|/)python[\d.]*$").is_match(first);
        if regex!(r"^\w+=").is_match(first) {
            words.remove(0);
        } else if is_python && let Some(at) = words.iter().take(4).position(|word| word == "-m") {
            words.drain(..=at);
        } else if let Some(launcher) = launcher {
            words.drain(..launcher.count());
            version = skip_options(words).or(version);
        } else {
            break;
        }
    }
    let program = words.first_mut()?;
    if let Some((name, own)) = pinned(program) {
        *program = name;
        version = Some(own);
    }
    *program = regex!(r"^.*/\.?bin/|@latest$")
        .replace_all(program, "")
        .into_owned();
    // A scoped package is named for its program, as in `npx @biomejs/biome`.
    *program = regex!(r"^@[\w-]+/").replace(program, "").into_owned();
    // The toolchain, as in `cargo +nightly fmt`.
    if words[0] == "cargo" && words.get(1).is_some_and(|word| word.starts_with('+')) {
        words.remove(1);
    }
    version
}

/// Takes off a launcher's own options.
fn skip_options(words: &mut Vec<String>) -> Option<String> {
    let takes_a_value = regex!(
        r"^(--(from|spec|package|with(-requirements)?|(only-|no-)?group|extra|python|project|source|rcfile|include|omit|filter|resolution)|-p)$"
    );
    let mut version = None;
    while words.first().is_some_and(|word| word.starts_with('-')) {
        let mut option = words.remove(0);
        // coverage's -p is a flag.
        let is_flag = option == "-p" && words.first().is_some_and(|word| word == "-m");
        if takes_a_value.is_match(&option) && !is_flag && !words.is_empty() {
            option = format!("{option}={}", words.remove(0));
        }
        if let Some(("--from" | "--spec" | "--package" | "-p", package)) = option.split_once('=') {
            version = pinned(package).map(|(_, version)| version).or(version);
        }
    }
    version
}

/// The name and the version in `ruff==0.5.0`, `black[d] == 24.1` or `prettier@3.1.0`.
pub fn pinned(requirement: &str) -> Option<(String, String)> {
    let found =
        regex!(r"^\s*((?:@[\w-]+/)?\w[\w.-]*)(?:\[.*?\])?\s*(?:==|@v?)\s*(\d+(?:\.\d+)+[\w-]*)\s*(?:$|[;#\\ ])")
            .captures(requirement)?;
    Some((found[1].to_lowercase(), found[2].to_owned()))
}

/// A path as seen from a folder. `None` if it leaves the repository, or holds a variable.
pub fn join(folder: &str, path: &str) -> Option<String> {
    if path.starts_with(['/', '~']) || path.contains('$') {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

#[cfg(test)]
mod tests {
    #[track_caller]
    fn check(script: &str, expected: &[&str]) {
        let describe = |command: super::Command| {
            let version = command.version.map(|version| format!(" @{version}"));
            let may_fail = if command.may_fail { " ?" } else { "" };
            let words = command.words.join(" ");
            format!(
                "{}:{words}{}{may_fail}",
                command.folder,
                version.unwrap_or_default()
            )
        };
        let found: Vec<String> = super::commands(script, "")
            .into_iter()
            .map(describe)
            .collect();
        assert_eq!(found, expected);
    }

    #[test]
    fn finds_the_program_behind_its_launcher() {
        check(
            "uv run --locked --group dev ruff check .",
            &[":ruff check ."],
        );
        check("A=1 poetry run python -m mypy src", &[":mypy src"]);
        check("uvx --from 'black==24.1.0' black .", &[":black . @24.1.0"]);
        check("npx --yes prettier@3.1.0 -c .", &[":prettier -c . @3.1.0"]);
        check("./node_modules/.bin/eslint src", &[":eslint src"]);
        check("cargo +nightly fmt --all", &[":cargo fmt --all"]);
        check("coverage run --source a -m pytest", &[":pytest"]);
    }

    #[test]
    fn splits_a_script_as_a_shell_would() {
        check(
            "cd web && eslint 'a;b' \\\n  c > out; tsc",
            &["web:eslint a;b c", "web:tsc"],
        );
        check("# flake8 .\nmypy . || true", &[":mypy . ?", ":true"]);
        check("echo 'black && isort'", &[":echo black && isort"]);
        check("mypy ${{ a || 'b' }}", &[":mypy $UNKNOWN"]);
    }
}
