//! Checks all that fixdeck depends on, and says how to fix what is wrong. It pushes nothing,
//! posts nothing and starts no agent.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::tools;
use crate::app::checker::Checker;
use crate::app::publish::remote::PushTarget;
use crate::app::workspace::{Project, RunOptions};
use crate::domain::text::list_some;
use crate::infra::config::{self, Config};
use crate::infra::forge::Forge;
use crate::infra::git::Repo;
use crate::infra::llm::Llm;
use crate::infra::scratch::Overlay;
use crate::infra::store::Store;
use crate::infra::tools::{Programs, Role};

/// A branch to ask about, whether or not it is there.
const PROBE: &str = "fixdeck/doctor";
/// How long one tool is given to show that it runs.
const TRIAL_LIMIT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    /// Something that is optional is missing, or worth knowing.
    Note,
    Problem,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub subject: &'static str,
    pub status: Health,
    /// What was found and, unless all is well, the next step.
    pub message: String,
}

struct Checks {
    subject: &'static str,
    all: Vec<Check>,
}

impl Checks {
    fn about(subject: &'static str) -> Self {
        Self {
            subject,
            all: Vec::new(),
        }
    }

    fn add(&mut self, status: Health, message: impl Into<String>) {
        self.all.push(Check {
            subject: self.subject,
            status,
            message: message.into(),
        });
    }

    /// An error is a problem, and carries its own next step.
    fn passes<T>(&mut self, outcome: Result<T>) -> Option<T> {
        outcome
            .map_err(|error| self.add(Health::Problem, format!("{error:#}")))
            .ok()
    }
}

pub async fn examine(run_options: RunOptions) -> Vec<Check> {
    let mut place = Checks::about("repository");
    let mut settings = Checks::about("settings");
    let repo = place.passes(Repo::discover(&run_options.folder).await);
    if let Some(repo) = &repo {
        repository(repo, &mut place).await;
    }
    let root = repo.as_ref().map_or(&run_options.folder, |repo| &repo.root);
    let loaded = config::load(root, &run_options.overrides);
    let Some((config, warnings)) = settings.passes(loaded) else {
        return place.all.into_iter().chain(settings.all).collect();
    };
    crate::infra::log::hide(config.masker());
    if warnings.is_empty() {
        settings.add(Health::Ok, "every key is known");
    }
    for warning in warnings {
        settings.add(Health::Note, warning);
    }
    let mut all = vec![place, settings];
    if repo.is_some()
        && let Ok(project) = Project::find(run_options.clone()).await
    {
        let (tools, model, forge) = tokio::join!(tools(&project), model(&config), forge(&project));
        all.extend([tools, model, forge]);
    } else {
        all.push(model(&config).await);
    }
    let mut programs = None;
    if let Some(repo) = &repo {
        programs = Programs::find(repo).await.ok();
    }
    let programs = programs.unwrap_or_else(|| Programs::outside_a_repository(root));
    all.push(agents(&config, &programs));
    let mut masker = config.masker();
    let masked = |check: Check| Check {
        message: masker.mask(&check.message),
        ..check
    };
    let all = all.into_iter().flat_map(|checks| checks.all);
    all.map(masked).collect()
}

async fn repository(repo: &Repo, checks: &mut Checks) {
    if let Some(head) = checks.passes(repo.head().await) {
        let branch = repo.branch().await;
        let place = branch.as_deref().unwrap_or("a detached HEAD");
        checks.add(Health::Ok, format!("{}, on {place}", repo.root.display()));
        let submodules = checks
            .passes(repo.listing(&head.tree).await)
            .map(|all| list_some(all.submodules(), 3));
        if let Some(paths) = submodules.filter(|paths| !paths.is_empty()) {
            checks.add(
                Health::Note,
                format!(
                    "the tools see submodules ({paths}) as empty folders; run fixdeck inside one \
                     to work on it"
                ),
            );
        }
    }
    if repo.ask(&["var", "GIT_COMMITTER_IDENT"]).await.is_none() {
        checks.add(
            Health::Problem,
            "git does not know who commits; set user.name and user.email with `git config`",
        );
    }
    let warning = Store::open(&repo.common_dir).and_then(|store| store.take_warning());
    if let Some(warning) = checks.passes(warning).flatten() {
        checks.add(Health::Note, warning);
    }
}

async fn tools(project: &Project) -> Checks {
    let mut checks = Checks::about("tools");
    let Some(checker) = checks.passes(tools::open(project, None).await) else {
        return checks;
    };
    let survey = tools::survey_with(project, &checker).await;
    if survey.tools.is_empty() {
        checks.add(
            Health::Note,
            "none fits the files here; pass a saved report, or describe a tool under [tools.NAME]",
        );
    }
    let none_runs = survey.tools.iter().all(|tool| tool.version.is_none());
    for tool in &survey.tools {
        let name = &tool.name;
        let details = tool.details();
        match tool.version.as_deref() {
            Some(version) => {
                let (mut health, trial) = try_out(&checker, name).await;
                if tool.role == Role::Extra {
                    health = Health::Note;
                }
                let version = match version {
                    "unknown" => ", which names no version".to_owned(),
                    version => format!(" {version}"),
                };
                checks.add(health, format!("{name}{version}{details}; {trial}"));
            }
            None => {
                let is_missed = tool.asked_for || none_runs;
                let health = if is_missed {
                    Health::Problem
                } else {
                    Health::Note
                };
                let install = &tool.how_to_install;
                let advice = match tool.role {
                    Role::TestCommand => format!("{install}, or mend verify.test_command"),
                    _ => format!("{install}, or set tools.{name}.enabled = false"),
                };
                checks.add(
                    health,
                    format!("{name} is not installed{details}; {advice}"),
                );
            }
        }
    }
    for warning in survey.warnings {
        checks.add(Health::Note, warning);
    }
    if !survey.not_built_in.is_empty() && project.config.verify.ci_commands.is_empty() {
        let names = list_some(&survey.not_built_in, 6);
        let advice = "to hold edits to them, put the project's command in verify.ci_commands";
        checks.add(
            Health::Note,
            format!("the project also uses {names}, which fixdeck does not run; {advice}"),
        );
    }
    if let Some(tests) = survey.test_command {
        checks.add(Health::Note, tests.offer());
    }
    checks
}

/// Runs a tool as a scan would: on one file, if it can check one alone.
async fn try_out(checker: &Checker, name: &str) -> (Health, String) {
    let Some(tool) = checker.tool(name).filter(|tool| !tool.runs_tests()) else {
        return (Health::Ok, "tests are not run here".to_owned());
    };
    let run = async {
        let mut overlay = Overlay::new();
        let mut files = checker.checkout.files.iter();
        if let Some(file) = files.find(|file| tool.applies_to(file)) {
            overlay.insert(file.clone(), checker.checkout.base(file)?);
        }
        if tool.checks_files_alone() {
            return checker.check_one(tool, &overlay).await;
        }
        let whole = checker
            .check_whole(&[tool], &Overlay::new(), &|_, _| {})
            .await;
        Ok(whole?.remove(0))
    };
    match tokio::time::timeout(TRIAL_LIMIT, run).await {
        Ok(Ok(Ok(_))) => (Health::Ok, "it runs with our flags".to_owned()),
        Ok(Ok(Err(error))) => (Health::Problem, format!("it {error}")),
        Ok(Err(error)) => (Health::Problem, format!("{error:#}")),
        Err(_) => {
            let seconds = TRIAL_LIMIT.as_secs();
            let words = format!(
                "it had not ended after {seconds} s; `fixdeck scan` will show whether it works"
            );
            (Health::Note, words)
        }
    }
}

async fn model(config: &Config) -> Checks {
    let mut checks = Checks::about("model");
    if config.llm.name().is_none() {
        checks.add(
            Health::Note,
            "none is set, so only the tools' own fixes are offered; set FIXDECK_MODEL and \
             OPENAI_API_KEY, or OPENAI_BASE_URL for another endpoint",
        );
        return checks;
    }
    let mut config = config.clone();
    config.llm.http_retries = 0;
    if let Some(llm) = checks.passes(Llm::new(&config, None)) {
        for outcome in llm.probe().await {
            match outcome {
                Ok(found) => checks.add(Health::Ok, found),
                Err(cause) => checks.add(Health::Problem, cause),
            }
        }
    }
    checks
}

async fn forge(project: &Project) -> Checks {
    let mut checks = Checks::about("forge");
    let repo = &project.repo;
    let mut route = match PushTarget::find(repo, &project.config).await {
        Ok(route) => route,
        Err(error) => {
            checks.add(Health::Note, format!("{error:#}"));
            return checks;
        }
    };
    match checks.passes(route.forge_config(repo, &project.config).await) {
        Some(Some(forge_config)) => {
            if let Some(forge) = checks.passes(Forge::connect(forge_config)) {
                token(&forge, &mut checks).await;
            }
        }
        Some(None) => checks.add(
            Health::Note,
            format!(
                "the remote `{}` is a folder, so `fixdeck pr` stops after the push; for a pull \
                 request, set forge.repo",
                route.base.name
            ),
        ),
        None => {}
    }
    if checks
        .passes(repo.remote_tip(&route.push, PROBE).await)
        .is_some()
    {
        let reached = format!("git reaches the remote `{}`", route.push.name);
        checks.add(Health::Ok, reached);
    }
    checks
}

/// Nothing is written, so this is as far as a read shows.
async fn token(forge: &Forge, checks: &mut Checks) {
    let asked = async {
        forge.find(PROBE).await?;
        forge.rights().await
    };
    let Some(rights) = checks.passes(asked.await) else {
        return;
    };
    let config = forge.config();
    let repo = &config.repo;
    let variable = config.token_variable();
    let role = match rights.may_push {
        Some(true) => "its user may push, comment and label",
        Some(false) => "its user may not push",
        None => "the forge does not say what it may write",
    };
    checks.add(
        Health::Ok,
        format!(
            "{variable} reads the pull requests of {repo} at {}; {role}",
            config.api_url
        ),
    );
    if let Some(scope) = rights.missing_scope {
        let words = format!(
            "{variable} lacks the scope `{scope}`, so it can post nothing; make one that has it"
        );
        checks.add(Health::Problem, words);
    }
    if rights.is_archived {
        let words = format!(
            "{repo} is archived, so it takes no pull request; unarchive it, or set forge.repo"
        );
        checks.add(Health::Problem, words);
    }
    if rights.may_push == Some(false) && config.head_repo.is_none() {
        let words = format!(
            "that user cannot push a branch to {repo}; add your fork as a remote, and name it in git's remote.pushDefault"
        );
        checks.add(Health::Problem, words);
    }
    if rights.may_label == Some(false) {
        checks.add(
            Health::Note,
            "that user may not set labels, so they will be left off; triage rights would allow it",
        );
    }
    if let Some(name) = rights.renamed_to {
        let words = format!("{repo} is now called {name}; point the remote, or forge.repo, there");
        checks.add(Health::Note, words);
    }
}

fn agents(config: &Config, programs: &Programs) -> Checks {
    let mut checks = Checks::about("agents");
    for name in config.escalate.tiers.iter().filter(|name| *name != "llm") {
        let spec = config.agents.get(name);
        let Some(program) = spec.and_then(|spec| spec.command.first()) else {
            checks.add(
                Health::Problem,
                format!(
                    "escalate.tiers names `{name}`, but [agents.{name}] has no command; add one, \
                     or take it off the list"
                ),
            );
            continue;
        };
        let install = match program.as_str() {
            "aider" => "run `pip install aider-chat`".to_owned(),
            "codex" => "run `npm install -g @openai/codex`".to_owned(),
            "claude" => "run `npm install -g @anthropic-ai/claude-code`".to_owned(),
            _ => format!("install `{program}`"),
        };
        match programs.which(program, "") {
            Some(path) => checks.add(
                Health::Ok,
                format!("{name} is {}; its login is not checked", path.display()),
            ),
            None => checks.add(
                Health::Note,
                format!(
                    "{name} is not installed, so `fixdeck run` skips it; {install}, or take it \
                     off escalate.tiers"
                ),
            ),
        }
    }
    checks
}
