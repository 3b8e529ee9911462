//! Reads the tools' configs into one shape, so that a setting is the same in whichever file it stands.

use std::collections::BTreeSet;

use configparser::ini::Ini;
use regex::regex;
use serde_json::Value;

use crate::domain::text::{RepoPath, Text};

/// One value of one key. A list is one of these for each item.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item {
    pub tool: String,
    /// In lower case and with hyphens, and without the tables that only group keys.
    pub keys: Vec<String>,
    pub value: String,
}

impl Item {
    pub fn key(&self) -> &str {
        self.keys.last().map_or("", String::as_str)
    }
}

/// Those whose section in a shared file we read.
fn is_a_checker(name: &str) -> bool {
    regex!("^(ruff|mypy|flake8|pycodestyle|pydocstyle|pylint|bandit|pyright|basedpyright|ty|pytest|coverage)$").is_match(name)
}

/// None if it is no config of a tool's, or cannot be read. The tool itself objects to that.
pub fn read(path: &RepoPath, text: &Text) -> BTreeSet<Item> {
    let content = || text.all_lines().join("\n");
    let mut items = Items::default();
    let name = path.file_name().trim_start_matches('.').to_lowercase();
    let own = regex!(
        r"^(ruff|pyright|ty|biome|oxlint|eslint|golangci|staticcheck|bandit|fixdeck|pytest|[tj]sconfig)(config|rc|\.\w+)?\.(toml|conf|jsonc?|ya?ml)$"
    );
    match &*name {
        "pyproject.toml" => {
            for (tool, table) in toml(&content())["tool"].as_object().into_iter().flatten() {
                if is_a_checker(tool) {
                    items.add(tool, &[], table);
                }
            }
        }
        "cargo.toml" => {
            let manifest = toml(&content());
            items.add("clippy", &[], &manifest["lints"]);
            items.add("clippy", &[], &manifest["workspace"]["lints"]);
        }
        "package.json" => {
            let manifest = data(&content());
            items.add("eslint", &[], &manifest["eslintConfig"]);
            items.add("eslint", &["ignores".to_owned()], &manifest["eslintIgnore"]);
            items.add("jest", &[], &manifest["jest"]);
        }
        "setup.cfg" | "tox.ini" | "mypy.ini" | "flake8" | "pytest.ini" | "coveragerc"
        | "pylintrc" | "bandit" | "pydocstyle" => items.add_ini(&name, &content()),
        "shellcheckrc" => items.add_ini("shellcheck", &format!("[shellcheck]\n{}", content())),
        "eslintignore" | "semgrepignore" | "prettierignore" => {
            let lines = text
                .all_lines()
                .into_iter()
                .filter(|line| !line.starts_with(['#', '!']));
            items.add(
                name.trim_end_matches("ignore"),
                &["ignores".to_owned()],
                &Value::from_iter(lines),
            );
        }
        "pre-commit-config.yaml" => items.add_hooks(&data(&content())),
        _ if regex!(r"^(eslint\.config|eslintrc)\.[cm]?[jt]s$").is_match(&name) => {
            items.add_code(&content())
        }
        "eslintrc" => items.add("eslint", &[], &data(&content())),
        _ if path.folder().ends_with("/workflows") && regex!(r"\.ya?ml$").is_match(&name) => {
            items.add_steps(&data(&content()))
        }
        _ => {
            if let Some(found) = own.captures(&name) {
                let tool = if found[1].ends_with("sconfig") {
                    "tsc"
                } else {
                    &found[1]
                };
                let is_toml = matches!(&found[3], "toml" | "conf");
                items.add(
                    tool,
                    &[],
                    &if is_toml {
                        toml(&content())
                    } else {
                        data(&content())
                    },
                );
            }
        }
    }
    items.0
}

fn toml(content: &str) -> Value {
    toml::from_str(content).unwrap_or_default()
}

/// YAML, or JSON with comments.
fn data(content: &str) -> Value {
    let without_comments =
        regex!(r#"(?s)("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/"#).replace_all(content, "$1");
    let is_json = without_comments.trim_start().starts_with('{');
    serde_saphyr::from_str(if is_json { &without_comments } else { content }).unwrap_or_default()
}

#[derive(Default)]
struct Items(BTreeSet<Item>);

impl Items {
    fn add(&mut self, tool: &str, keys: &[String], value: &Value) {
        match value {
            Value::Null => {}
            Value::Array(all) => {
                // Of eslint's ["error", {…}], only the level matters.
                let is_a_level = keys.iter().any(|key| key == "rules") && tool != "golangci";
                for value in all.iter().take(if is_a_level { 1 } else { usize::MAX }) {
                    self.add(tool, keys, value);
                }
            }
            Value::Object(table) => self.add_table(tool, keys, table),
            scalar => {
                let value = scalar
                    .as_str()
                    .map_or_else(|| scalar.to_string(), |text| text.trim().to_owned());
                let is_flag =
                    value.eq_ignore_ascii_case("true") || value.eq_ignore_ascii_case("false");
                let values = match keys.last().map(String::as_str) {
                    Some("addopts" | "args") => {
                        value.split_whitespace().map(str::to_owned).collect()
                    }
                    _ if is_flag => vec![value.to_lowercase()],
                    _ => vec![value],
                };
                for value in values.into_iter().filter(|value| !value.is_empty()) {
                    let (tool, keys) = (tool.to_owned(), keys.to_vec());
                    self.0.insert(Item { tool, keys, value });
                }
            }
        }
    }

    fn add_table(&mut self, tool: &str, keys: &[String], table: &serde_json::Map<String, Value>) {
        // An override holds for each module that it names.
        let is_override = keys.last().is_some_and(|key| key == "overrides");
        let scopes = match table
            .get("module")
            .or(table.get("files"))
            .filter(|_| is_override)
        {
            Some(Value::Array(all)) => all.iter().filter_map(Value::as_str).map(Some).collect(),
            Some(one) => vec![one.as_str()],
            None => vec![None],
        };
        for scope in scopes {
            for (key, value) in table
                .iter()
                .filter(|(key, _)| scope.is_none() || !matches!(key.as_str(), "module" | "files"))
            {
                let mut keys = keys.to_vec();
                keys.extend(scope.map(str::to_owned));
                let is_a_path = key.contains(['/', '.', '*']);
                let key = if is_a_path {
                    key.clone()
                } else {
                    key.to_lowercase().replace('_', "-")
                };
                if !regex!(
                    "^(lint|ini-options|compileroptions|level|messages.control|main|master)$"
                )
                .is_match(&key)
                {
                    keys.push(key.trim_start_matches("extend-").to_owned());
                }
                self.add(tool, &keys, value);
            }
        }
    }

    fn add_ini(&mut self, name: &str, content: &str) {
        let mut ini = Ini::new_cs();
        ini.set_multiline(true);
        for (section, table) in ini.read(content.to_owned()).unwrap_or_default() {
            let section = section.trim_start_matches("tool:");
            let (first, rest) = section.split_once([':', '-', '.']).unwrap_or((section, ""));
            let tool = name.strip_suffix("rc").unwrap_or(first);
            if !is_a_checker(tool) && tool != "shellcheck" {
                continue;
            }
            let mut settings = serde_json::Map::new();
            for (key, value) in table {
                let words = value.iter().flat_map(|value| value.split([',', ' ', '\n']));
                settings.insert(key, Value::from_iter(words));
            }
            if tool == "mypy" && !rest.is_empty() {
                settings.insert(
                    "module".to_owned(),
                    rest.split(',').map(str::trim).collect(),
                );
                self.add_table(tool, &["overrides".to_owned()], &settings);
            } else if tool == "coverage" {
                self.add_table(
                    tool,
                    &[section.rsplit(':').next().unwrap_or_default().to_owned()],
                    &settings,
                );
            } else {
                self.add_table(tool, &[], &settings);
            }
        }
    }

    /// eslint's config as code, as far as its plain forms go.
    fn add_code(&mut self, content: &str) {
        let level = regex!(
            r#"(?m)^[^/\n]*?['"]?([\w@][\w@/-]*)['"]?\s*:\s*\[?\s*['"](off|warn|error)['"]"#
        );
        for rule in level.captures_iter(content) {
            self.add(
                "eslint",
                &["rules".to_owned(), rule[1].to_owned()],
                &rule[2].into(),
            );
        }
        for list in regex!(r"(?:ignores|ignorePatterns)\s*:\s*\[[^\]]*|globalIgnores\(\s*\[[^\]]*")
            .find_iter(content)
        {
            let globs = regex!(r#"['"]([^'"]+)['"]"#).captures_iter(list.as_str());
            self.add(
                "eslint",
                &["ignores".to_owned()],
                &globs.map(|glob| glob[1].to_owned()).collect(),
            );
        }
    }

    fn add_hooks(&mut self, config: &Value) {
        let hooks = config["repos"].as_array().into_iter().flatten();
        for hook in hooks.filter_map(|repo| repo["hooks"].as_array()).flatten() {
            if let Some(tool) = hook["id"].as_str().and_then(checker_in) {
                self.add("pre-commit", &["hooks".to_owned()], &tool.into());
                self.add(
                    "pre-commit",
                    &[tool.to_owned(), "args".to_owned()],
                    &hook["args"],
                );
                self.add(
                    "pre-commit",
                    &[tool.to_owned(), "exclude".to_owned()],
                    &hook["exclude"],
                );
            }
        }
    }

    /// Whether each check that a workflow runs can fail it.
    fn add_steps(&mut self, workflow: &Value) {
        for job in workflow["jobs"]
            .as_object()
            .into_iter()
            .flat_map(|jobs| jobs.values())
        {
            for step in job["steps"].as_array().into_iter().flatten() {
                let is_excused = [job, step]
                    .iter()
                    .any(|part| part["continue-on-error"] == true || part["if"] == false);
                for line in step["run"]
                    .as_str()
                    .unwrap_or_default()
                    .lines()
                    .filter(|line| !line.contains("install"))
                {
                    if let Some(tool) = checker_in(line) {
                        let can_fail = !is_excused
                            && !regex!(r"\|\|\s*(true|:|exit 0)|--exit-zero").is_match(line);
                        self.add(
                            "CI",
                            &[tool.to_owned(), "can-fail".to_owned()],
                            &can_fail.into(),
                        );
                    }
                }
            }
        }
    }
}

fn checker_in(command: &str) -> Option<&str> {
    let names = regex!(
        r"\b(ruff|mypy|flake8|pylint|bandit|pyright|eslint|biome|oxlint|tsc|clippy|golangci-lint|staticcheck|shellcheck|fixdeck|pytest|vitest|jest|(cargo|go|npm|pnpm) test)\b"
    );
    names.find(command).map(|name| name.as_str())
}
