//! Chooses the tools for a repository, and sets each up as the project runs it.

use std::{collections::HashSet, path::Path, sync::Arc};

use anyhow::{Context, Result, anyhow, bail};
use futures::future::join_all;

use super::discover::{self, ProjectTools, Sign, Use, known};
use super::roots::{self, Root, Want};
use super::{ExtraRules, Programs, Role, Tool, command, features, generated, names, test_command};
use crate::domain::id::digest;
use crate::domain::report::Format;
use crate::domain::report::formats::pattern::Pattern;
use crate::domain::text::RepoPath;
use crate::domain::triage::{Extras, Selection};
use crate::infra::config::trust::{self, Request};
use crate::infra::config::{self, Config, Scope, ToolSpec};
use crate::infra::scratch::Checkout;

pub struct Finder {
    pub config: Config,
    pub selection: Selection,
    pub programs: Arc<Programs>,
    pub project: ProjectTools,
}

/// The tools to run, installed or not.
#[derive(Default)]
pub struct Selected {
    pub tools: Vec<Tool>,
    /// The extras that are installed, and are not among them.
    pub left_out: Vec<String>,
}

impl Finder {
    pub fn new(
        config: &Config,
        selection: &Selection,
        programs: Programs,
        checkout: &Checkout,
    ) -> Self {
        Self {
            config: config.clone(),
            selection: selection.clone(),
            programs: Arc::new(programs),
            project: discover::read(checkout),
        }
    }

    /// The enabled tools that have files to check. A saved report enables its tool too, unless
    /// that is switched off.
    pub async fn selected(&self, reported: &ExtraRules, checkout: &Checkout) -> Result<Selected> {
        self.check_names(reported)?;
        let mut tools = Vec::new();
        for (name, spec) in &self.config.tools {
            if let Some(want) = self.want(name, spec, reported)
                && self.selection.admits_tool(name)
            {
                tools.extend(self.tool(name, spec, want, reported, checkout)?);
            }
        }
        self.add_test_command(&mut tools, checkout)?;
        join_all(tools.iter_mut().map(|tool| tool.choose_programs(checkout))).await;

        let mut left_out = Vec::new();
        if self.selection.tools.is_empty() {
            // An extra is missed only if the user has said how to run it.
            tools.retain(|tool| {
                tool.role != Role::Extra || tool.program.is_some() || tool.has_own_command()
            });
            if self.leaves_out_extras(&tools) {
                for extra in tools.extract_if(.., |tool| tool.role == Role::Extra) {
                    if extra.program.is_some() {
                        left_out.push(extra.name);
                    }
                }
            }
        }
        sort(&mut tools);
        Ok(Selected { tools, left_out })
    }

    /// Every tool that is not switched off, whatever was selected, with the project's own rules.
    pub fn all(&self, checkout: &Checkout) -> Result<Vec<Tool>> {
        let mut tools = Vec::new();
        let none = ExtraRules::new();
        for (name, spec) in &self.config.tools {
            let Some(want) = self.want(name, spec, &none) else {
                continue;
            };
            let mut tool = self.tool(name, spec, want, &none, checkout)?;
            if tool.is_none() && !spec.runs_tests() {
                // An earlier command may have asked for it, and left edits.
                tool = self.tool(name, spec, Want::Everywhere, &none, checkout)?;
                if let Some(tool) = &mut tool {
                    tool.role = Role::Extra;
                }
            }
            tools.extend(tool);
        }
        self.add_test_command(&mut tools, checkout)?;
        sort(&mut tools);
        Ok(tools)
    }

    pub fn ci_commands(&self, checkout: &Checkout) -> Result<Vec<Tool>> {
        let mut tools = Vec::new();
        for line in &self.config.verify.ci_commands {
            let spec = test_command::in_a_shell(line, &self.config);
            let name = format!("`{}`", line.trim());
            tools.extend(self.tool(
                &name,
                &spec,
                Want::Everywhere,
                &ExtraRules::new(),
                checkout,
            )?);
        }
        Ok(tools)
    }

    fn check_names(&self, reported: &ExtraRules) -> Result<()> {
        let known = || self.config.tools.keys().chain(reported.keys());
        for name in &self.selection.tools {
            if !known().any(|other| other == name) {
                let nearest =
                    config::nearest(name, known().map(String::as_str)).unwrap_or_default();
                bail!("--tool {name}: there is no such tool; the nearest known one is `{nearest}`");
            }
        }
        Ok(())
    }

    fn want(&self, name: &str, spec: &ToolSpec, reported: &ExtraRules) -> Option<Want> {
        match spec.enabled {
            _ if self.selection.names_tool(name) => Some(Want::Everywhere),
            Some(false) => None,
            Some(true) => Some(Want::Everywhere),
            None if reported.contains_key(name) => Some(Want::Everywhere),
            None => Some(Want::AsConfigured),
        }
    }

    fn leaves_out_extras(&self, tools: &[Tool]) -> bool {
        let finds =
            |tool: &Tool| tool.role != Role::Extra && tool.program.is_some() && !tool.evidence_only;
        match (self.selection.extras, self.config.scan.extras) {
            (Extras::Asked, _) | (Extras::ByDefault, None) => false,
            (_, Some(wanted)) => !wanted,
            // Extras are better than an empty screen.
            (Extras::OnRequest, None) => tools.iter().any(finds),
        }
    }

    fn add_test_command(&self, tools: &mut Vec<Tool>, checkout: &Checkout) -> Result<()> {
        let Some((name, spec)) = test_command::tests(&self.config)? else {
            return Ok(());
        };
        let gives_findings = tools.iter().any(|tool| tool.name == name);
        tools.retain(|tool| tool.name != name);
        if let Some(mut tool) =
            self.tool(&name, &spec, Want::Everywhere, &ExtraRules::new(), checkout)?
        {
            tool.evidence_only = !gives_findings;
            tool.role = Role::TestCommand;
            tools.push(tool);
        }
        Ok(())
    }

    fn role(&self, name: &str, spec: &ToolSpec, reported: &ExtraRules) -> Role {
        let project = &self.project;
        if spec.enabled == Some(true) || config::built_in_tool(name).is_none() || project.has(name)
        {
            return Role::Project;
        }
        let Some(known) = known::all().get(name) else {
            return Role::Assumed;
        };
        // Nothing else would show that Rust code still compiles.
        let is_the_compiler = name == "clippy" && !project.has("rustfmt");
        let is_expected = is_the_compiler || known.is_standard;
        let is_ruled_out = project.shows_its_tools() || known.formats.is_some() && project.has_ci();
        if is_ruled_out && !is_expected && !reported.contains_key(name) {
            Role::Extra
        } else {
            Role::Assumed
        }
    }

    /// `None` if it has no files to check.
    fn tool(
        &self,
        name: &str,
        spec: &ToolSpec,
        want: Want,
        reported: &ExtraRules,
        checkout: &Checkout,
    ) -> Result<Option<Tool>> {
        let format = spec.regex.as_ref().map(|_| Format::Lines).or(spec.format);
        let (Some(program), Some(format)) = (spec.command.first(), format) else {
            let others = self.config.tools.keys().map(String::as_str);
            let nearest = config::nearest(name, others.filter(|other| *other != name));
            bail!(
                "[tools.{name}] needs `command` and `format` or `regex`; or did you mean \
                 [tools.{}]?",
                nearest.unwrap_or_default()
            );
        };
        let pattern = spec.regex.as_deref().map(Pattern::new).transpose();
        let pattern = pattern.map_err(|cause| anyhow!("tools.{name}.regex: {cause}"))?;
        let mut kinds = spec.files.clone();
        for when in spec.when.iter().filter(|when| !when.files.is_empty()) {
            let mut configs = checkout
                .files
                .iter()
                .filter(|file| file.file_name() == when.file);
            if configs.any(|file| roots::holds(when, &checkout.root.join(file.folder()))) {
                kinds.extend(when.files.iter().cloned());
            }
        }
        let globs = names(&kinds).with_context(|| format!("tools.{name}.files"))?;
        let mut files: Vec<&RepoPath> = checkout.files.iter().collect();
        files.retain(|file| {
            (globs.is_empty() || globs.is_match(file.as_str()))
                && !file.as_str().contains("node_modules/")
        });
        let mut skipped = HashSet::new();
        if !files.is_empty() && !reported.contains_key(name) {
            skipped = self.skipped(name, spec, want, &files, checkout);
        }
        for &file in files
            .iter()
            .filter(|file| generated::is_ignored_by_go(file))
        {
            skipped.insert(file.clone());
        }
        files.retain(|file| !skipped.contains(*file));

        // A hook or a script switches an optional tool on, as its config file does.
        let is_started = self
            .project
            .uses_of(name)
            .any(|used| used.sign != Sign::Config || spec.own_config.is_empty());
        let want = if is_started { Want::Everywhere } else { want };
        let mut roots =
            roots::find(spec, want, &files, checkout).with_context(|| format!("tools.{name}"))?;
        if !roots.iter().any(|root| root.active) {
            return Ok(None);
        }
        for root in roots.iter_mut().filter(|root| root.active) {
            root.program = self.programs.which(program, &root.folder);
            self.follow_project(name, spec, root, checkout);
            root.feature_sets = features::sets(name, spec, root, &self.project, checkout);
        }
        let writes = |root: &Root| {
            let folder = checkout.root.join(&root.folder);
            root.active
                && spec
                    .when
                    .iter()
                    .any(|when| when.writes && roots::holds(when, &folder))
        };
        let writes = roots.iter().any(writes);
        let mut spec = spec.clone();
        // A tool that is given files to verify an edit is given them for a scan too.
        let names_no_target = spec.whole.is_empty() && !spec.command.iter().any(|word| word == ".");
        if spec.scope == Scope::File && !spec.files.is_empty() && names_no_target {
            spec.whole = vec![command::FILES.into()];
        }
        let extra_rules = reported.get(name).cloned().unwrap_or_default();
        let active = roots
            .iter()
            .filter(|root| root.active)
            .map(|root| &root.folder);
        let run_options = format!(
            "{name} {extra_rules:?} {} {:?}",
            skipped.len(),
            Vec::from_iter(active)
        );
        Ok(Some(Tool {
            name: name.to_owned(),
            key: digest([run_options]),
            role: self.role(name, &spec, reported),
            program: roots.iter().find_map(|root| root.program.clone()),
            format,
            evidence_only: false,
            writes,
            extra_rules,
            switches: Vec::new(),
            notes: Vec::new(),
            transcript: Default::default(),
            test_run: Default::default(),
            pattern,
            globs,
            skipped,
            roots,
            programs: self.programs.clone(),
            secret_variables: self.config.secret_variables(),
            spec,
        }))
    }

    /// The files of a tool's kind that the project keeps from it.
    fn skipped(
        &self,
        name: &str,
        spec: &ToolSpec,
        want: Want,
        files: &[&RepoPath],
        checkout: &Checkout,
    ) -> HashSet<RepoPath> {
        let uses: Vec<&Use> = self.project.uses_of(name).collect();
        let commands = uses.iter().filter(|used| used.sign == Sign::Command);
        let commands: Vec<_> = commands
            .map(|used| (&used.folder, used.coverage()))
            .collect();
        let is_asked_for = want == Want::Everywhere;
        let stays_in_its_folders = !commands.is_empty() || spec.optional && !uses.is_empty();
        let is_formatter = super::is_formatter(spec);
        let marked = if is_formatter {
            Some(generated::marked(checkout))
        } else {
            None
        };

        let mut skipped = HashSet::new();
        for &file in files {
            let is_covered = if commands.iter().any(|(folder, _)| file.is_in(folder)) {
                commands.iter().any(|(_, covers)| covers(file))
            } else {
                is_asked_for
                    || !stays_in_its_folders
                    || uses.iter().any(|used| file.is_in(&used.folder))
            };
            let is_generated = marked.as_ref().is_some_and(|marked| {
                marked.is_match(file.as_str()) || generated::is_named_so(file)
            });
            let is_displaced =
                is_formatter && !is_asked_for && self.project.is_displaced(name, file);
            if !is_covered || is_generated || is_displaced {
                skipped.insert(file.clone());
            }
        }
        skipped
    }

    /// Takes the arguments, the targets and the version that the project gives a tool in a root.
    /// The user's own `command` or `args` take the place of the project's.
    fn follow_project(&self, name: &str, spec: &ToolSpec, root: &mut Root, checkout: &Checkout) {
        if config::built_in_tool(name).is_none_or(|built_in| built_in.command != spec.command) {
            return;
        }
        let folder = Path::new(&root.folder);
        let mut uses: Vec<&Use> = self.project.uses_of(name).collect();
        uses.retain(|used| {
            folder.starts_with(&used.folder) || Path::new(&used.folder).starts_with(folder)
        });
        // The strongest sign, and then one that is about this root's own files.
        uses.sort_by_cached_key(|used| {
            let covers = used.coverage();
            let is_here = folder.starts_with(&used.folder)
                && checkout
                    .files
                    .iter()
                    .any(|file| file.is_in(&root.folder) && covers(file));
            (std::cmp::Reverse(used.sign), !is_here)
        });
        let Some(&used) = uses.first() else {
            return;
        };
        root.pin = uses
            .iter()
            .find_map(|used| self.project.pin(used, &root.folder));
        root.used = Some(used.clone());
        if !spec.args.is_empty() {
            return;
        }
        let mut options = used.arguments.safe.clone();
        if let Some(request) = arguments_request(used) {
            if trust::is_trusted(&self.programs.root, &request.content) {
                options.extend(used.arguments.risky.iter().cloned());
            } else {
                root.waiting = Some(request);
            }
        }
        for word in options.into_iter().flatten() {
            root.args
                .push(from_root(&word, &used.folder, &root.folder, checkout));
        }
        if !used.arguments.lint_levels.is_empty() {
            root.args.push("--".to_owned());
            root.args.extend(used.arguments.lint_levels.iter().cloned());
        }
        root.targets = targets(&uses, root, spec);
    }

    /// The project's own test command, while the settings have none. An empty one declines it.
    pub fn test_command_to_offer(&self) -> Option<&discover::TestCommand> {
        if self.config.verify.test_command.is_some() {
            return None;
        }
        self.project.tests.as_ref()
    }

    /// All that `fixdeck trust` would allow, besides the settings.
    pub fn requests(&self, tools: &[Tool]) -> Vec<Request> {
        let mut requests = self.programs.waiting();
        for tool in tools {
            for (index, root) in tool.roots.iter().enumerate() {
                requests.extend(root.used.as_ref().and_then(arguments_request));
                requests.extend(tool.fetch_of(index).map(|fetch| fetch.request()));
            }
        }
        requests.sort();
        requests.dedup();
        requests
    }

    /// Where these tools are not quite the project's own.
    pub fn warnings(&self, tools: &[Tool]) -> Vec<String> {
        let mut warnings = self.project.warnings.clone();
        let mut waiting = self.programs.waiting();
        for tool in tools {
            waiting.extend(tool.roots.iter().filter_map(|root| root.waiting.clone()));
            for note in &tool.notes {
                warnings.push(format!("{}; {}", note.difference, note.advice));
            }
        }
        waiting.dedup();
        for request in waiting {
            warnings.push(format!(
                "not used until you run `fixdeck trust`: {}",
                request.label
            ));
        }
        warnings
    }
}

/// Ruff is the quickest and has the best words for a syntax error, so it speaks first.
fn sort(tools: &mut [Tool]) {
    tools.sort_by_key(|tool| {
        (
            tool.runs_tests(),
            !tool.checks_files_alone(),
            tool.name != "ruff",
        )
    });
}

fn arguments_request(used: &Use) -> Option<Request> {
    let risky = used.arguments.risky.concat();
    if risky.is_empty() {
        return None;
    }
    Some(Request {
        label: format!(
            "`{}` for {}, from {}",
            risky.join(" "),
            used.tool,
            used.source
        ),
        content: format!("arguments\0{}\0{risky:?}", used.tool),
    })
}

/// A word that names a file as seen from one folder, rewritten for a run in a folder below it.
fn from_root(word: &str, written_in: &str, root: &str, checkout: &Checkout) -> String {
    let Ok(below) = Path::new(root).strip_prefix(written_in) else {
        return word.to_owned();
    };
    let (option, value) = word.split_at(word.find('=').map_or(0, |at| at + 1));
    let file = RepoPath::new(&format!("./{written_in}/{value}"));
    if !file.is_ok_and(|file| checkout.files.contains(&file)) {
        return word.to_owned();
    }
    format!(
        "{option}{}{value}",
        "../".repeat(below.components().count())
    )
}

/// What takes the place of `.` in a run on everything, if the project names less than that.
fn targets(uses: &[&Use], root: &Root, spec: &ToolSpec) -> Option<Vec<String>> {
    let first = uses[0];
    if first.sign != Sign::Command || !spec.whole.iter().any(|word| word == ".") {
        return None;
    }
    let option_name =
        |option: &Vec<String>| option[0].split('=').next().unwrap_or_default().to_owned();
    if first
        .arguments
        .safe
        .iter()
        .any(|option| first.known().names_targets.contains(&option_name(option)))
    {
        return Some(Vec::new());
    }
    // eslint knows by its own config which files are for it.
    if first.takes_files && first.tool != "eslint" {
        return Some(vec![command::FILES.to_owned()]);
    }
    let mut targets = Vec::new();
    for used in uses.iter().filter(|used| used.sign == Sign::Command) {
        if used.arguments.targets.is_empty() {
            return None;
        }
        for target in &used.arguments.targets {
            let below = Path::new(target).strip_prefix(&root.folder).ok()?;
            if target.contains(['*', '?', '{', '!']) || below.as_os_str().is_empty() {
                return None;
            }
            targets.push(format!("./{}", below.display()));
        }
    }
    targets.sort();
    // A folder stands for what is in it.
    targets.dedup_by(|inner, outer| Path::new(inner).starts_with(outer));
    Some(targets)
}
