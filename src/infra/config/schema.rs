//! Every setting, typed. The defaults are in `defaults.toml`.

use std::collections::BTreeMap;

use regex::regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ToolSpec, review};
use crate::domain::escalation::machine::Mechanical;
use crate::domain::llm::usage::Price;
use crate::infra::git::Repo;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub llm: Llm,
    pub scan: Scan,
    pub plan: Plan,
    pub verify: Verify,
    pub pr: Pr,
    pub forge: Forge,
    pub ui: Ui,
    /// The workbench's keys, by action.
    pub keys: BTreeMap<String, Keys>,
    pub tools: BTreeMap<String, ToolSpec>,
    pub escalate: Escalate,
    pub agents: BTreeMap<String, AgentSpec>,
    pub pull: review::Pull,
    pub review: review::Review,
    pub describe: review::Describe,
    pub improve: review::Improve,
    pub add_docs: review::Instructed,
    pub ask: review::Instructed,
    pub changelog: review::Changelog,
    pub labels: review::Labels,
    pub help_docs: review::HelpDocs,
    pub serve: review::Serve,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Llm {
    pub base_url: String,
    pub api_key_env: String,
    pub model: Option<String>,
    pub weak_model: Option<ModelRef>,
    pub reasoning_model: Option<ModelRef>,
    pub fallback_models: Vec<ModelRef>,
    pub reflect: bool,
    pub retries: usize,
    pub max_total_tokens: u64,
    pub max_output_tokens: u64,
    /// Added to `max_output_tokens` for a model that thinks.
    pub max_thinking_tokens: u64,
    /// In the provider's words, such as `low` or `high`.
    pub reasoning_effort: Option<String>,
    pub api: Api,
    pub temperature: f64,
    pub concurrency: std::num::NonZeroUsize,
    pub http_retries: u32,
    pub connect_timeout_secs: u64,
    pub stall_timeout_secs: u64,
    pub text_timeout_secs: u64,
    pub cache: bool,
    pub prices: BTreeMap<String, Price>,
    /// A program that takes the place of `model`.
    #[serde(default)]
    pub command: Vec<String>,
    /// 600 unless it is set.
    #[serde(default)]
    pub command_timeout_secs: Option<u64>,
    /// What the screen and a pull request call the command. Its program's name, unless it is set.
    #[serde(default)]
    pub command_name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// Chat Completions, and Responses for a model that asks for it.
    Auto,
    Chat,
    Responses,
}

impl Llm {
    /// What the main model is called, if there is one.
    pub fn name(&self) -> Option<String> {
        if !self.command.is_empty() && self.command_name.is_some() {
            return self.command_name.clone();
        }
        let mut words = self.command.iter();
        let program = words.find(|word| *word != "env" && !word.contains('='));
        match program.or(self.command.first()) {
            Some(program) => program.rsplit(['/', '\\']).next().map(String::from),
            None => self.model.clone(),
        }
    }
}

/// A model's name, or a table for one that lives on another endpoint.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a model's name, or { model, base_url, api_key_env }"
)]
pub enum ModelRef {
    Name(String),
    Elsewhere {
        model: String,
        base_url: Option<String>,
        api_key_env: Option<String>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scan {
    /// Whether installed tools that the project does not use are run. Unless it is set, commands
    /// run them and the workbench does not.
    pub extras: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub group_size: std::num::NonZeroUsize,
    pub auto_apply_format_fixes: bool,
    pub ahead: usize,
    pub docstring_style: Option<String>,
    pub conventions: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Verify {
    pub test_command: Option<CommandLine>,
    pub test_timeout_secs: u64,
    /// The project's own checks, run by a shell on the exact tree before it is delivered.
    #[serde(default)]
    pub ci_commands: Vec<String>,
    /// Whether verdicts learn which lines the tests run. They do unless it is `false`.
    #[serde(default)]
    pub coverage: Option<bool>,
    /// The lcov or Cobertura file that the test command writes, if it is not in a usual place.
    #[serde(default)]
    pub coverage_file: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a command, as a string or a list of strings")]
pub enum CommandLine {
    Line(String),
    Words(Vec<String>),
}

impl std::fmt::Display for CommandLine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            CommandLine::Line(line) => f.write_str(line),
            CommandLine::Words(words) => {
                f.write_str(&shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default())
            }
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pr {
    pub commits: Commits,
    pub labels: Vec<String>,
    pub draft: bool,
    pub title: Option<String>,
    pub base: Option<String>,
    pub remote: Option<String>,
    pub max_files: Option<std::num::NonZeroUsize>,
    pub max_open: std::num::NonZeroUsize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Commits {
    Rule,
    File,
    #[serde(alias = "one")]
    Single,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Forge {
    pub kind: Option<ForgeKind>,
    pub api_url: Option<String>,
    pub repo: Option<String>,
    /// For one request. 60 unless it is set.
    #[serde(default)]
    pub timeout_secs: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ForgeKind {
    GitHub,
    GitLab,
    Gitea,
}

/// The variables that hold forges' tokens. No tool sees them.
pub const FORGE_TOKENS: &[&str] = &[
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITLAB_TOKEN",
    "GITEA_TOKEN",
];

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ui {
    pub theme: String,
    pub colours: Colours,
    /// Unless it is set, the locale decides.
    pub ascii: Option<bool>,
    pub mouse: bool,
    pub side_by_side: bool,
    pub wrap: bool,
    /// How long the first screen waits for the other tools, once one has findings.
    pub wait_for_tools_ms: u32,
    /// The most findings whose fixes are verified unasked, on opening.
    pub verify_on_open: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Colours {
    Auto,
    Truecolor,
    #[serde(rename = "256")]
    Indexed,
    None,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "a key such as \"a\" or \"Ctrl+R\", or a list of them"
)]
pub enum Keys {
    One(String),
    Several(Vec<String>),
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Escalate {
    pub tiers: Vec<String>,
    pub attempts: usize,
    pub strict: bool,
    pub mechanical: Mechanical,
    /// Optional tools that a run uses, though a scan does not.
    pub also_tools: Vec<String>,
    pub protected: Vec<String>,
    pub quarantine_dir: Option<std::path::PathBuf>,
    pub mcp_max_calls: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSpec {
    pub command: Vec<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Variables that hold our keys, but are this agent's own login too.
    pub keep_env: Vec<String>,
    /// Whether the prompt goes to its stdin.
    pub stdin: bool,
    /// A pattern for what it prints when it is not logged in.
    pub login_failure: String,
    /// A pattern for the lines that are its own errors, where it prints no JSON events.
    pub error_line: Option<String>,
    pub how_to_log_in: Option<String>,
    pub attempts: Option<usize>,
    pub timeout_secs: u64,
}

impl Default for AgentSpec {
    fn default() -> Self {
        let login_failure = "(?i)not logged in|please run /login\
            |(invalid|incorrect|missing) (x-)?api.key\
            |401 unauthorized|authentication_?error|no api keys were provided"
            .into();
        Self {
            command: Vec::new(),
            args: Vec::new(),
            env: BTreeMap::new(),
            keep_env: Vec::new(),
            stdin: false,
            login_failure,
            error_line: None,
            how_to_log_in: None,
            attempts: None,
            timeout_secs: 600,
        }
    }
}

impl Config {
    pub fn quarantine_dir(&self, repo: &Repo) -> std::path::PathBuf {
        self.escalate.quarantine_dir.as_ref().map_or_else(
            || repo.common_dir.join("fixdeck/Quarantine"),
            |folder| repo.root.join(folder),
        )
    }

    pub fn enable_run_tools(&mut self) {
        for (_, spec) in self
            .tools
            .iter_mut()
            .filter(|(name, _)| self.escalate.also_tools.contains(name))
        {
            spec.optional = false;
        }
    }

    /// The variables that hold our keys and tokens. No tool that we start gets them.
    pub fn secret_variables(&self) -> Vec<String> {
        let llm = &self.llm;
        let models = llm
            .fallback_models
            .iter()
            .chain(&llm.weak_model)
            .chain(&llm.reasoning_model);
        let elsewhere = models.filter_map(|model| match model {
            ModelRef::Elsewhere { api_key_env, .. } => api_key_env.as_deref(),
            ModelRef::Name(_) => None,
        });
        ["OPENAI_API_KEY", super::WEBHOOK_SECRET]
            .into_iter()
            .chain(FORGE_TOKENS.iter().copied())
            .chain([llm.api_key_env.as_str()])
            .chain(elsewhere)
            .map(String::from)
            .collect()
    }

    /// A masker that knows those variables' values, and those of any that is named like a key.
    pub fn masker(&self) -> crate::domain::text::secret::Masker {
        let ours = self.secret_variables();
        let like_a_key = regex!(r"(?i)(^|_)(KEY|TOKEN|SECRET|PASSWORD)$");
        let inherited = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let all = inherited.chain(self.agents.values().flat_map(|agent| agent.env.clone()));
        let values = all
            .filter(|(name, _)| ours.contains(name) || like_a_key.is_match(name))
            .map(|(_, value)| value);
        crate::domain::text::secret::Masker::knowing(
            values
                .map(|value| value.trim().to_owned())
                .filter(|value| value.len() >= 8),
        )
    }
}
