//! The tools that a project itself uses, as its hooks, scripts, workflows and config files show.

mod arguments;
pub mod cargo;
pub mod known;
mod npm;
mod pre_commit;
mod python;
mod reader;
mod shell;
mod tox;
mod workflow;

use anyhow::Result;
use fancy_regex::Regex;
use globset::GlobBuilder;
use regex::regex;
use serde::{Serialize, de::DeserializeOwned};

use crate::domain::text::RepoPath;
use crate::infra::config;
use known::Known;
use reader::Reader;

pub use arguments::Arguments;
pub use reader::read;

#[derive(Default)]
pub struct ProjectTools {
    /// Of two that are equally strong, the earlier one counts.
    pub uses: Vec<Use>,
    pins: Vec<Pin>,
    pub tests: Option<TestCommand>,
    pub cargo_commands: Vec<cargo::Command>,
    /// The ids of the pre-commit hooks that are no tool we know.
    unknown_hooks: Vec<String>,
    pub warnings: Vec<String>,
}

/// How a project shows that it uses a tool, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    Dependency,
    Config,
    Command,
}

#[derive(Clone, Debug)]
pub struct Use {
    pub tool: &'static str,
    pub sign: Sign,
    pub source: RepoPath,
    /// Where it runs, below the repository's root.
    pub folder: String,
    pub arguments: Arguments,
    pub version: Option<String>,
    /// Plugins and stubs that are installed beside it.
    pub packages: Vec<String>,
    /// The one among those that is the tool itself.
    own_package: Option<usize>,
    pub hook: Option<Hook>,
    /// Whether it is given the name of each file, as pre-commit does.
    pub takes_files: bool,
    /// A file must match all of the first, and none of the second.
    include: Vec<Regex>,
    exclude: Vec<Regex>,
}

/// Where pre-commit gets a tool from.
#[derive(Clone, Debug)]
pub struct Hook {
    pub repository: String,
    pub revision: String,
}

#[derive(Clone, Debug)]
pub struct Pin {
    package: String,
    pub version: String,
    pub source: RepoPath,
}

#[derive(Clone, Debug, Serialize)]
pub struct TestCommand {
    pub command: String,
    pub source: RepoPath,
}

impl TestCommand {
    pub fn offer(&self) -> String {
        let Self { command, source } = self;
        format!(
            "no tests are run; to check fixes with the project's `{command}` (from {source}), set \
             verify.test_command"
        )
    }
}

fn from_yaml<T: DeserializeOwned>(text: &str) -> Result<T> {
    let options = serde_saphyr::options! { with_snippet: false };
    Ok(serde_saphyr::from_str_with_options(text, options)?)
}

/// Whether a file belongs to a sample or to borrowed code, and so says nothing of the project.
pub fn is_incidental(path: &RepoPath) -> bool {
    regex!(
        r"(^|/)(node_modules|_?_?fixtures?_?_?|testdata|examples?|vendor|third_party|tests?/.+)/"
    )
    .is_match(path.as_str())
}

impl Use {
    fn new(tool: &'static str, sign: Sign, source: &RepoPath, folder: &str) -> Self {
        Self {
            tool,
            sign,
            source: source.clone(),
            folder: folder.to_owned(),
            arguments: Arguments::default(),
            version: None,
            packages: Vec::new(),
            own_package: None,
            hook: None,
            takes_files: false,
            include: Vec::new(),
            exclude: Vec::new(),
        }
    }

    pub fn known(&self) -> &'static Known {
        &known::all()[self.tool]
    }

    /// The packages besides the tool itself.
    pub fn plugins(&self) -> Vec<String> {
        let mut plugins = self.packages.clone();
        if let Some(index) = self.own_package {
            plugins.remove(index);
        }
        plugins
    }

    /// A test of whether this use checks a file.
    pub fn coverage(&self) -> impl Fn(&RepoPath) -> bool {
        let mut wanted = Vec::new();
        let mut unwanted = Vec::new();
        for target in &self.arguments.targets {
            let (list, target) = match target.strip_prefix('!') {
                Some(target) => (&mut unwanted, target),
                None => (&mut wanted, target.as_str()),
            };
            let below = format!("{target}/**");
            for pattern in [target, below.trim_start_matches('/')] {
                let glob = GlobBuilder::new(pattern).literal_separator(true).build();
                list.extend(glob.map(|glob| glob.compile_matcher()));
            }
        }
        move |path| {
            let name = path.as_str();
            let matches = |pattern: &Regex| pattern.is_match(name).unwrap_or(false);
            path.is_in(&self.folder)
                && (wanted.is_empty() || wanted.iter().any(|glob| glob.is_match(name)))
                && !unwanted.iter().any(|glob| glob.is_match(name))
                && self.include.iter().all(matches)
                && !self.exclude.iter().any(matches)
        }
    }
}

impl ProjectTools {
    pub fn uses_of(&self, tool: &str) -> impl Iterator<Item = &Use> {
        self.uses.iter().filter(move |found| found.tool == tool)
    }

    /// Whether the project itself uses a tool, and not only a sample in it.
    pub fn has(&self, tool: &str) -> bool {
        self.uses_of(tool)
            .any(|found| !is_incidental(&found.source))
    }

    pub fn shows_its_tools(&self) -> bool {
        self.uses.iter().any(|found| !is_incidental(&found.source))
    }

    /// Whether its CI runs tests. A formatter that it wanted would be there too.
    pub fn has_ci(&self) -> bool {
        let in_workflow = |tests: &TestCommand| tests.source.folder().ends_with("/workflows");
        self.tests.as_ref().is_some_and(in_workflow)
    }

    /// How strongly the project shows that it uses a tool on a file.
    pub fn sign(&self, tool: &str, path: &RepoPath) -> Option<Sign> {
        let near = self.uses_of(tool).filter(|found| path.is_in(&found.folder));
        near.map(|found| found.sign).max()
    }

    /// Whether another formatter has this one's place. Of two with only a config file each, black
    /// is the one in use: ruff's sample config comes with a table for its formatter.
    pub fn is_displaced(&self, tool: &str, path: &RepoPath) -> bool {
        let Some(language) = known::all()
            .get(tool)
            .and_then(|known| known.formats.as_ref())
        else {
            return false;
        };
        let own = self.sign(tool, path);
        self.uses.iter().any(|other| {
            let wins_a_tie = tool == "ruff-format" && own == Some(Sign::Config);
            other.tool != tool
                && other.known().formats.as_ref() == Some(language)
                && path.is_in(&other.folder)
                && (Some(other.sign) > own || Some(other.sign) == own && wins_a_tie)
        })
    }

    /// The version that the project asks for, where a tool runs in this folder.
    pub fn pin(&self, found: &Use, folder: &str) -> Option<Pin> {
        let package = found.known().package().unwrap_or(found.tool);
        if let Some(version) = &found.version {
            return Some(Pin {
                package: package.to_owned(),
                version: version.clone(),
                source: found.source.clone(),
            });
        }
        let of_package = || self.pins.iter().filter(|pin| pin.package == package);
        let is_of_the_whole = |pin: &&Pin| {
            regex!(r"^(requirements|tests?|\.git\w+/workflows|)$").is_match(pin.source.folder())
        };
        of_package()
            .find(|pin| pin.source.folder() == folder)
            .or_else(|| of_package().find(is_of_the_whole))
            .cloned()
    }

    /// The project's checks that are no built-in tool.
    pub fn not_built_in(&self) -> Vec<String> {
        let run = self.uses.iter().filter(|found| found.sign == Sign::Command);
        let tools = run
            .map(|found| found.tool)
            .filter(|tool| config::built_in_tool(tool).is_none());
        let mut names: Vec<String> = Vec::new();
        for name in tools.chain(self.unknown_hooks.iter().map(String::as_str)) {
            if !names.iter().any(|known| known == name) {
                names.push(name.to_owned());
            }
        }
        names
    }
}
