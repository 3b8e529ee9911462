//! Each case is a config before and after.

use super::{Configs, RepoPath, Setting, SettingAction, Text, rewrite};

/// `change` is a tool and then `+RULE`, `-RULE`, or `-RULE FILE`.
#[track_caller]
fn check(change: &str, file: &str, before: &str, after: &str) {
    let words: Vec<&str> = change.split(' ').collect();
    let action = match &words[1][..1] {
        "+" => SettingAction::SwitchOn,
        _ => SettingAction::TurnOff(words.get(2).map(|path| RepoPath::new(path).unwrap())),
    };
    let setting = Setting {
        action,
        tool: words[0].into(),
        rules: vec![words[1][1..].into()],
        codes: Vec::new(),
    };
    let path = RepoPath::new(file).unwrap();
    for (start, end) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let saved = |content: &str| format!("{start}{}", content.replace('\n', end));
        let configs = Configs {
            files: &[path.clone()].into(),
            text: &|_| Text::new(saved(before)),
            crates: std::slice::from_ref(&path),
            near: None,
        };
        let files = rewrite(&setting, &configs).unwrap();
        let now = files.first().map_or(saved(before), |(_, text)| {
            String::from_utf8_lossy(text.bytes()).into()
        });
        assert_eq!(now, saved(after));
    }
}

#[test]
fn a_list_keeps_its_comments_and_its_style() {
    for (before, after) in [
        ("['F']", "['F', 'UP']"),
        (
            "[\n  \"F\",  # flakes\n  # more?\n]",
            "[\n  \"F\",  # flakes\n  \"UP\",\n  # more?\n]",
        ),
        (
            "[\n\t\"F\" # flakes\n]",
            "[\n\t\"F\", # flakes\n\t\"UP\"\n]",
        ),
        ("[ # none yet\n]", "[\"UP\" # none yet\n]"),
        ("['ALL']", "['ALL']"),
    ] {
        let config = |list: &str| format!("# Top\n[lint]\nselect = {list} # end\n\n[format]\n");
        check("ruff +UP", "ruff.toml", &config(before), &config(after));
    }
}

#[test]
fn ruff_is_changed_where_the_project_says_it() {
    let ignored =
        "[tool.ruff]\nselect = ['E']\nignore = [\n  'E501', # long\n  'E722', # bare\n]\n";
    let adopted = "[tool.ruff]\nselect = ['E']\nignore = [\n  'E501', # long\n]\n";
    check("ruff +E722", "pyproject.toml", ignored, adopted);
    let dotted = "[tool.ruff]\nlint.select = ['E']\n";
    check(
        "ruff -E722",
        "pyproject.toml",
        dotted,
        &format!("{dotted}lint.ignore = [\"E722\"]\n"),
    );
    let project = "[project]\nname = 'a'\n";
    let added = format!("{project}\n[tool.ruff.lint]\nextend-select = [\"UP\"]\n");
    check("ruff +UP", "pyproject.toml", project, &added);
    let exact = "[lint]\nselect = ['F', 'E722']\n";
    check("ruff -E722", "ruff.toml", exact, "[lint]\nselect = ['F']\n");
    let per_file = format!("{exact}\n[lint.per-file-ignores]\n\"app/[[]id[]].py\" = [\"E722\"]\n");
    check("ruff -E722 app/[id].py", "ruff.toml", exact, &per_file);
}

#[test]
fn mypy_gets_a_code_or_the_option_that_it_needs() {
    let ini = |lines: &str| {
        format!("[mypy]\nfiles = a\n{lines}\n# Tests\n[mypy-tests.*]\nignore_errors = True\n")
    };
    check(
        "mypy +truthy-bool",
        "mypy.ini",
        &ini(""),
        &ini("enable_error_code = truthy-bool\n"),
    );
    check(
        "mypy +type-arg",
        "setup.cfg",
        &ini(""),
        &ini("disallow_any_generics = True\n"),
    );
    let listed = ini("enable_error_code =\n    a-b,\n    c\ndisable_error_code = misc, index\n");
    let moved =
        ini("enable_error_code =\n    a-b,\n    c,\n    index\ndisable_error_code = misc\n");
    check("mypy +index", "mypy.ini", &listed, &moved);
    let toml = "[tool.mypy]\nenable_error_code = 'a-b'\n";
    check(
        "mypy +c",
        "pyproject.toml",
        toml,
        "[tool.mypy]\nenable_error_code = [\"a-b\", \"c\"]\n",
    );
    let script = "#!/bin/python\n# mypy: disable-error-code=\"misc\"\nx = 1\n";
    check("mypy -misc a.py", "a.py", "#!/bin/python\nx = 1\n", script);
}

#[test]
fn clippy_gets_a_level_in_the_manifest_that_sets_the_lints() {
    let package = "[package]\nname = 'a' # ours\n";
    let group =
        format!("{package}\n[lints.clippy]\npedantic = {{ level = \"warn\", priority = -1 }}\n");
    check("clippy +clippy::pedantic", "Cargo.toml", package, &group);
    let shared = |level: &str| {
        format!("[lints]\nworkspace = true\n[workspace.lints.rust]\nunused = {level} # why\n")
    };
    check(
        "clippy -unused",
        "Cargo.toml",
        &shared("'deny'"),
        &shared("\"allow\""),
    );
    check(
        "clippy +unused",
        "Cargo.toml",
        &shared("'deny'"),
        &shared("'deny'"),
    );
    let code = |line: &str| {
        format!("//! Docs\n#![warn(\n    clippy::all\n)]\n{line}\n/// F\nfn f() {{}}\n")
    };
    check(
        "clippy -clippy::x a.rs",
        "a.rs",
        &code(""),
        &code("#![allow(clippy::x)]\n"),
    );
}
