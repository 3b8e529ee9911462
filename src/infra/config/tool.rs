//! A tool's settings. The built-in tools are in `tools.toml`.

use std::{collections::BTreeMap, sync::LazyLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use crate::domain::report::Format;
use crate::domain::signal::Kind;

/// A tool is data, so a built-in one and the user's own are the same thing.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolSpec {
    pub enabled: Option<bool>,
    /// Unless `enabled` is set, it runs only where a `when` says so.
    pub optional: bool,
    /// What a finding is called that has no rule of its own, such as a rewritten file.
    pub rule: Option<String>,
    /// The type of its findings, if the format does not tell.
    pub r#type: Option<Kind>,
    pub command: Vec<String>,
    pub args: Vec<String>,
    pub format: Option<Format>,
    /// In place of a format: a pattern whose named groups give each finding.
    pub regex: Option<String>,
    /// The statuses with which the tool has done its job.
    pub exit_codes: Vec<i32>,
    pub scope: Scope,
    /// Globs for the names of the files that it checks. Empty means every file.
    pub files: Vec<String>,
    /// The arguments that mean "everything".
    pub whole: Vec<String>,
    /// It runs once in each topmost folder that holds a file of this name, or of one of these.
    pub root_marker: Names,
    /// It runs in every folder that holds one of these, and an optional tool only there.
    pub own_config: Vec<ConfigFile>,
    /// Whether files outside all of those folders are checked too, from the repository's root.
    pub loose_files: bool,
    /// Keep a run out of a `{folder}` that has a run of its own.
    pub exclude_args: Vec<String>,
    /// Untracked folders of the user's that it needs. The checkout gets a copy of each.
    pub links: Vec<String>,
    /// Files to write to `{cache}` before it runs, by name.
    pub scripts: BTreeMap<String, String>,
    pub when: Vec<When>,
    pub env: BTreeMap<String, String>,
    /// Switch on the `{rules}` of an imported report.
    pub select_args: Vec<String>,
    /// Whether it is run on the files of a saved report, to tell which findings still hold.
    pub confirms: bool,
    /// A command that prints what `{rule}` is about.
    pub explain: Vec<String>,
    /// Make it check a named file even if the project excludes that file.
    pub confirm_args: Vec<String>,
    /// Point it at the project's `{python}`, when there is a virtual environment.
    pub python_args: Vec<String>,
    /// The variable that puts source folders ahead of installed packages.
    pub source_path_env: Option<String>,
    pub timeout_secs: u64,
    /// What takes the place of `command` for old versions, oldest first.
    pub older: Vec<Older>,
    /// Whether a folder with a `root_marker` has a run of its own even inside another, as a Go
    /// module does.
    pub nested_roots: bool,
    /// What goes last, after a `--`.
    pub compiler_args: Vec<String>,
    /// Make a test runner write its coverage to the folder `{coverage}`.
    pub coverage_args: Vec<String>,
    /// Make it keep what it has worked out in the file `{state}`. They are left out beside `args`,
    /// another `whole`, or an `older` command, with which they may not fit.
    pub cache_args: Vec<String>,
}

impl Default for ToolSpec {
    fn default() -> Self {
        Self {
            enabled: None,
            optional: false,
            rule: None,
            r#type: None,
            command: Vec::new(),
            args: Vec::new(),
            format: None,
            regex: None,
            exit_codes: vec![0, 1],
            scope: Scope::File,
            files: Vec::new(),
            whole: Vec::new(),
            root_marker: Names::Several(Vec::new()),
            own_config: Vec::new(),
            loose_files: false,
            exclude_args: Vec::new(),
            links: Vec::new(),
            scripts: BTreeMap::new(),
            confirms: false,
            explain: Vec::new(),
            when: Vec::new(),
            env: BTreeMap::new(),
            select_args: Vec::new(),
            confirm_args: Vec::new(),
            python_args: Vec::new(),
            source_path_env: None,
            timeout_secs: 900,
            older: Vec::new(),
            nested_roots: false,
            compiler_args: Vec::new(),
            coverage_args: Vec::new(),
            cache_args: Vec::new(),
        }
    }
}

impl ToolSpec {
    pub fn runs_tests(&self) -> bool {
        let of_tests = matches!(
            self.format,
            Some(
                Format::Junit
                    | Format::Nunit
                    | Format::CargoTest
                    | Format::GoTest
                    | Format::Jest
                    | Format::ExitCode
            )
        );
        of_tests && self.regex.is_none()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Older {
    /// The first version that does not need it.
    pub than: String,
    pub command: Vec<String>,
}

/// These were built in from the first release, so settings for them have always been additions.
const FIRST_TOOLS: [&str; 21] = [
    "ruff",
    "ruff-format",
    "black",
    "isort",
    "pyupgrade",
    "mypy",
    "pydocstyle",
    "bandit",
    "flake8",
    "pylint",
    "pip-audit",
    "eslint",
    "prettier",
    "tsc",
    "shellcheck",
    "psscriptanalyzer",
    "pester",
    "clippy",
    "rustfmt",
    "pytest",
    "cargo-test",
];

/// Settings that define a whole tool keep their meaning when a tool of that name comes to be built
/// in: they take its place, and get none of its keys.
pub fn make_room(all: &mut Table, layer: &Table) {
    let Some(defined) = layer.get("tools").and_then(Value::as_table) else {
        return;
    };
    for (name, keys) in defined {
        let is_whole = keys.get("command").is_some()
            && (keys.get("format").is_some() || keys.get("regex").is_some());
        if is_whole
            && !FIRST_TOOLS.contains(&name.as_str())
            && let Some(built_in) = built_in_tool(name)
            && let Some(Value::Table(tools)) = all.get_mut("tools")
            && tools.get(name).and_then(|old| old.get("command"))
                == Some(&built_in.command.clone().into())
        {
            tools.remove(name);
        }
    }
}

/// A tool as it is built in, before any settings.
pub fn built_in_tool(name: &str) -> Option<&'static ToolSpec> {
    #[derive(Deserialize)]
    struct File {
        tools: BTreeMap<String, ToolSpec>,
    }
    static BUILT_IN: LazyLock<File> =
        LazyLock::new(|| toml::from_str(include_str!("tools.toml")).expect("a valid tools.toml"));
    BUILT_IN.tools.get(name)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Its findings in a file depend on that file alone.
    File,
    Project,
}

/// Globs for the names of files.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a file's name, or a list of names")]
pub enum Names {
    One(String),
    Several(Vec<String>),
}

impl Names {
    pub fn all(&self) -> &[String] {
        match self {
            Names::One(name) => std::slice::from_ref(name),
            Names::Several(names) => names,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConfigFile {
    /// A glob for its name.
    pub file: String,
    pub matches: Option<String>,
}

/// Arguments that apply when the project has a config file that the tool would not find itself.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct When {
    pub file: String,
    pub matches: Option<String>,
    #[serde(default)]
    pub args: Vec<String>,
    pub whole: Option<Vec<String>>,
    pub enabled: Option<bool>,
    /// Further files that it then checks.
    #[serde(default)]
    pub files: Vec<String>,
    /// Whether it then writes to the checkout, and so cannot share that with other tools.
    #[serde(default)]
    pub writes: bool,
}
