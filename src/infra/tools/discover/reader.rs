//! Goes through the files that can show a project's tools, and collects what they say.

use anyhow::Result;
use globset::{Glob, GlobSet};
use regex::regex;

use super::{
    Arguments, Pin, ProjectTools, Sign, TestCommand, Use, cargo, known, npm, pre_commit, python,
    shell, tox, workflow,
};
use crate::domain::text::RepoPath;
use crate::domain::text::escape::one_line;
use crate::infra::config::{self, ConfigFile};
use crate::infra::scratch::Checkout;
use crate::infra::tools::config_file;

pub struct Reader<'a> {
    checkout: &'a Checkout,
    pub found: ProjectTools,
}

/// The kinds of file, in the order in which their word counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    PreCommit,
    PythonLock,
    ToxIni,
    ToxToml,
    Pyproject,
    SetupCfg,
    Package,
    Workflow,
    Requirements,
}

fn source_kind(path: &RepoPath) -> Option<Source> {
    let name = path.file_name();
    Some(match name {
        ".pre-commit-config.yaml" if path.folder().is_empty() => Source::PreCommit,
        "uv.lock" | "poetry.lock" | "pdm.lock" => Source::PythonLock,
        "tox.ini" => Source::ToxIni,
        "tox.toml" => Source::ToxToml,
        "pyproject.toml" => Source::Pyproject,
        "setup.cfg" => Source::SetupCfg,
        "package.json" => Source::Package,
        _ if matches!(path.extension(), "yml" | "yaml")
            && matches!(path.folder(), ".github/workflows" | ".gitea/workflows") =>
        {
            Source::Workflow
        }
        _ if name.ends_with(".txt") && path.as_str().contains("requirements") => {
            Source::Requirements
        }
        _ => return None,
    })
}

pub fn read(checkout: &Checkout) -> ProjectTools {
    let mut reader = Reader {
        checkout,
        found: ProjectTools::default(),
    };
    let mut sources = Vec::new();
    for path in &checkout.files {
        if let Some(kind) = source_kind(path)
            && !super::is_incidental(path)
        {
            sources.push((kind, path.as_str().len(), path));
        }
    }
    sources.sort();
    for (kind, _, path) in sources {
        if let Err(error) = reader.read(kind, path) {
            let cause = one_line(&error.to_string());
            reader.found.warnings.push(format!(
                "cannot tell the project's tools from {path} ({cause}); mend that file, or set \
                 the tools in fixdeck.toml"
            ));
        }
    }
    reader.find_configs();
    reader.drop_what_cannot_run();
    reader.offer_usual_tests();
    reader.found
}

impl Reader<'_> {
    pub fn text(&self, path: &RepoPath) -> Result<String> {
        let text = self.checkout.base(path)?;
        Ok(String::from_utf8_lossy(&crate::domain::report::decode(text.bytes())).into_owned())
    }

    pub fn has(&self, path: &RepoPath) -> bool {
        self.checkout.files.contains(path)
    }

    fn read(&mut self, kind: Source, path: &RepoPath) -> Result<()> {
        let text = self.text(path)?;
        match kind {
            Source::PreCommit => pre_commit::read(self, path, &text)?,
            Source::PythonLock => python::read_lock(self, path, &text),
            Source::ToxIni => tox::read_ini(self, path, &tox::parse_ini(&text)?),
            Source::ToxToml => tox::read_toml(self, path, &text.parse()?)?,
            Source::Pyproject => python::read_pyproject(self, path, &text)?,
            Source::SetupCfg => python::read_setup_cfg(self, path, &text)?,
            Source::Package => npm::read(self, path, &text)?,
            Source::Workflow => workflow::read(self, path, &text)?,
            Source::Requirements => python::read_requirements(self, path, &text),
        }
        Ok(())
    }

    /// Takes the tools, the pins and the test command that a script shows.
    pub fn script(&mut self, source: &RepoPath, folder: &str, script: &str) {
        for command in shell::commands(script, folder) {
            let words = &command.words;
            let has = |wanted: &str| words.iter().any(|word| word == wanted);
            let (tools, length) = known::by_command(words);
            self.found.cargo_commands.extend(cargo::command(&command));
            if has("install") || has("add") {
                for word in words {
                    self.pin(source, word);
                }
            } else if !tools.is_empty() {
                if has("--version") || has("--help") {
                    continue;
                }
                for tool in tools {
                    let mut found =
                        self.command_use(tool, source, &command.folder, &words[length..]);
                    // A command whose failure is ignored says only that the tool is in use.
                    if command.may_fail || has("--exit-zero") {
                        found = Use::new(tool, Sign::Dependency, source, &command.folder);
                    }
                    found.version.clone_from(&command.version);
                    self.found.uses.push(found);
                }
            } else if command.folder.is_empty()
                && let Some(line) = self.test_command(words)
            {
                self.offer_tests(source, line);
            }
        }
    }

    pub fn command_use(
        &self,
        tool: &'static str,
        source: &RepoPath,
        folder: &str,
        args: &[String],
    ) -> Use {
        let mut found = Use::new(tool, Sign::Command, source, folder);
        found.arguments = Arguments::sort(found.known(), args, folder, &self.checkout.files);
        found
    }

    /// A package that the project's developers install.
    pub fn dependency(&mut self, source: &RepoPath, requirement: &str) {
        let name = regex!(r"^\s*((?:@[\w-]+/)?[\w.-]+)").captures(requirement);
        let name = name.map(|found| found[1].to_lowercase());
        if let Some(tool) =
            known::find(|known| name.is_some() && known.package() == name.as_deref())
        {
            // Such a file may stand in a folder of its own.
            let folder = source
                .folder()
                .trim_end_matches("requirements")
                .trim_end_matches('/');
            self.found
                .uses
                .push(Use::new(tool, Sign::Dependency, source, folder));
            self.pin(source, requirement);
        }
    }

    pub fn pin(&mut self, source: &RepoPath, requirement: &str) {
        if let Some((package, version)) = shell::pinned(requirement)
            && known::find(|known| known.package() == Some(&package)).is_some()
        {
            self.found.pins.push(Pin {
                package,
                version,
                source: source.clone(),
            });
        }
    }

    fn find_configs(&mut self) {
        let mut configs: Vec<(&'static str, &ConfigFile)> = Vec::new();
        for (tool, known) in known::all() {
            let own = config::built_in_tool(tool).map_or(&[][..], |spec| &spec.own_config);
            configs.extend(
                known
                    .configs
                    .iter()
                    .chain(own)
                    .map(|file| (tool.as_str(), file)),
            );
        }
        let globs = configs.iter().map(|(_, config)| Glob::new(&config.file));
        let globs = globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
        let globs = globs.expect("valid names of config files");
        for path in &self.checkout.files {
            // A tool's own folder at the top stands for a file there.
            let in_a_folder = path.as_str().starts_with(".semgrep/");
            let name = if in_a_folder {
                path.as_str()
            } else {
                path.file_name()
            };
            let folder = if in_a_folder { "" } else { path.folder() };
            for index in globs.matches(name) {
                let (tool, config) = configs[index];
                if !path.as_str().contains("node_modules/")
                    && config_file::contains(&path.under(&self.checkout.root), &config.matches)
                {
                    self.found
                        .uses
                        .push(Use::new(tool, Sign::Config, path, folder));
                }
            }
        }
    }

    fn drop_what_cannot_run(&mut self) {
        let named: Vec<&str> = self.found.uses.iter().map(|used| used.tool).collect();
        let files = &self.checkout.files;
        let mut kept = Vec::new();
        for mut used in std::mem::take(&mut self.found.uses) {
            let known = used.known();
            let twin = known.shares_config_with.as_deref();
            if used.sign == Sign::Config && twin.is_some_and(|twin| named.contains(&twin)) {
                continue;
            }
            let names_rules = |option: &Vec<String>| {
                let name = option[0].split('=').next().unwrap_or_default();
                known.rule_options.iter().any(|known| known == name)
            };
            let is_local = |option: &Vec<String>| {
                let value = option.last().and_then(|word| word.rsplit('=').next());
                let path = value.and_then(|value| shell::join(&used.folder, value));
                path.is_some_and(|path| files.iter().any(|file| file.is_at_or_in(&path)))
            };
            let safe = &mut used.arguments.safe;
            safe.retain(|option| !names_rules(option) || is_local(option));
            if known.rule_options.is_empty()
                || used.sign == Sign::Config
                || safe.iter().any(names_rules)
            {
                kept.push(used);
            } else {
                self.found
                    .unknown_hooks
                    .push(format!("{} with a registry's rules", used.tool));
            }
        }
        self.found.uses = kept;
    }

    /// The command as one could run it here, if it runs tests.
    fn test_command(&self, words: &[String]) -> Option<String> {
        let mut words: Vec<&str> = words.iter().map(String::as_str).collect();
        if regex!(r"^python[\d.]*$").is_match(words[0]) {
            words.remove(0);
        }
        let is_path = |word: &str| {
            self.checkout
                .files
                .iter()
                .any(|file| file.is_at_or_in(word.trim_end_matches('/')))
        };
        match words[..] {
            ["pytest" | "py.test", ..] => {
                // Its other options are for CI's reports, and need plugins.
                let mut kept = vec!["pytest"];
                for pair in words.windows(2) {
                    let is_value =
                        regex!("^--(cov|ignore|deselect|rootdir)|^-[ck]$").is_match(pair[0]);
                    if pair[1] == "--doctest-modules" || is_path(pair[1]) && !is_value {
                        kept.push(pair[1]);
                    }
                }
                words = kept;
            }
            ["cargo", "test", ..] => words.truncate(2),
            ["go", "test", ..] => words = vec!["go", "test", "./..."],
            ["unittest", ..] => {
                words.splice(..0, ["python", "-m"]);
            }
            [script, ..] if regex!(r"(^|/)run_?tests\.py$").is_match(script) => {
                words.insert(0, "python")
            }
            [script, "test", ..] if script.ends_with("manage.py") => words.insert(0, "python"),
            _ => return None,
        }
        words.retain(|word| !word.contains(['{', '$']));
        shlex::try_join(words).ok()
    }

    pub fn offer_tests(&mut self, source: &RepoPath, command: String) {
        self.found.tests.get_or_insert(TestCommand {
            command,
            source: source.clone(),
        });
    }

    /// For a project that has tests, and does not say how they are run.
    fn offer_usual_tests(&mut self) {
        let is_python_test = regex!(r"^(conftest|test_.*|.*_test)\.py$");
        let files = &self.checkout.files;
        let is_manifest = |path: &&RepoPath| path.as_str() == "Cargo.toml";
        let has_tests = |path: &RepoPath| {
            path.extension() == "rs" && self.text(path).is_ok_and(|text| text.contains("#[test]"))
        };
        if let Some(manifest) = files.iter().find(is_manifest)
            && files.iter().take(500).any(has_tests)
        {
            self.offer_tests(manifest, "cargo test".to_owned());
        } else if let Some(test) = files
            .iter()
            .find(|path| path.as_str().ends_with("_test.go"))
        {
            self.offer_tests(test, "go test ./...".to_owned());
        } else if let Some(test) = files
            .iter()
            .find(|path| is_python_test.is_match(path.file_name()))
        {
            self.offer_tests(test, "pytest".to_owned());
        }
    }
}
