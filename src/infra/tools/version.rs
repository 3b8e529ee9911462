//! A tool's version, and the way to the one that its project pins.

use std::{
    cmp::Ordering,
    ffi::OsString,
    path::{Path, PathBuf},
    time::Duration,
};

use regex::regex;
use rusqlite::{Connection, OpenFlags};

use super::Tool;
use super::discover::Use;
use crate::domain::id::digest;
use crate::domain::report::Format;
use crate::infra::config::{self, trust};
use crate::infra::scratch::Checkout;

/// Compares the first three numbers. A number that is left out is 0.
pub fn compare(one: &str, other: &str) -> Ordering {
    let numbers = |version: &str| {
        let mut found = regex!(r"\d+").find_iter(version);
        [(); 3].map(|()| {
            found
                .next()
                .map_or(0, |number| number.as_str().parse().unwrap_or(0_u64))
        })
    };
    numbers(one).cmp(&numbers(other))
}

/// Marks what a program printed when it failed.
const FAILED: &str = "error: ";

impl Tool {
    pub async fn version(&self, checkout: &Checkout) -> String {
        let mut version = None;
        if let Some(program) = &self.program
            && self.format != Format::ExitCode
        {
            version = self.version_of(program, checkout).await;
        }
        version.unwrap_or_else(|| "unknown".to_owned())
    }

    async fn version_of(&self, program: &Path, checkout: &Checkout) -> Option<String> {
        let printed = self.ask_version(program, checkout).await;
        if printed.starts_with(FAILED) {
            return None;
        }
        // A Go program also names its compiler.
        let own = printed.split("built with").next()?;
        let found = regex!(r"\d+\.\d+(\.\d+)?").find(own)?;
        Some(found.as_str().to_owned())
    }

    async fn ask_version(&self, program: &Path, checkout: &Checkout) -> String {
        let command = &self.spec.command;
        let subcommand = match command.get(1).map(String::as_str) {
            Some("-m") => command.get(1..3).unwrap_or_default(),
            Some("clippy" | "fmt") => &command[1..2],
            _ => &[],
        };
        let mut key = vec![program.as_os_str().to_owned()];
        key.extend(subcommand.iter().map(OsString::from));
        let known = || self.programs.versions.lock();
        if let Some(printed) = known().get(&key) {
            return printed.clone();
        }
        let mut job = self.job(program, &checkout.root, "");
        let is_go = command.first().is_some_and(|program| program == "go");
        job.command
            .args(subcommand)
            .arg(if is_go { "version" } else { "--version" });
        job.timeout = Duration::from_secs(30);
        let printed = match job.run().await {
            Ok(output) if output.succeeded() => {
                String::from_utf8_lossy(&output.stdout).into_owned()
            }
            Ok(output) => format!("{FAILED}{}", output.stderr),
            Err(error) => format!("{FAILED}{error}"),
        };
        known().insert(key, printed.clone());
        printed
    }

    /// Whether the settings replace a built-in tool's command.
    pub(super) fn has_own_command(&self) -> bool {
        config::built_in_tool(&self.name)
            .is_some_and(|built_in| built_in.command != self.spec.command)
    }

    /// The command that this version of the program understands.
    pub(super) async fn command_for(&self, program: &Path, checkout: &Checkout) -> &[String] {
        let older = self.older(program, checkout).await;
        older.unwrap_or(&self.spec.command)
    }

    /// The command for this program, if it is an old version.
    pub(super) async fn older(&self, program: &Path, checkout: &Checkout) -> Option<&[String]> {
        if self.spec.older.is_empty() || self.has_own_command() {
            return None;
        }
        let version = self.version_of(program, checkout).await?;
        for older in &self.spec.older {
            if compare(&version, &older.than).is_lt() && !older.command.is_empty() {
                return Some(&older.command);
            }
        }
        None
    }

    /// Settles which program runs in each root.
    pub async fn choose_programs(&mut self, checkout: &Checkout) {
        for index in 0..self.roots.len() {
            if self.roots[index].active {
                self.drop_missing_component(index, checkout).await;
                self.follow_pin(index, checkout).await;
            }
        }
        self.notes.dedup();
        self.program = self.roots.iter().find_map(|root| root.program.clone());
    }

    /// cargo is there even when clippy or rustfmt is not.
    async fn drop_missing_component(&mut self, index: usize, checkout: &Checkout) {
        if let Some(program) = &self.roots[index].program
            && self.rust_component().is_some()
        {
            let printed = self.ask_version(program, checkout).await;
            if regex!("no such (sub)?command|is not installed").is_match(&printed) {
                self.roots[index].program = None;
            }
        }
    }

    /// The part of the Rust toolchain that it is.
    pub fn rust_component(&self) -> Option<&'static str> {
        match &self.spec.command[..] {
            [cargo, verb, ..] if cargo == "cargo" && verb == "clippy" => Some("clippy"),
            [cargo, verb, ..] if cargo == "cargo" && verb == "fmt" => Some("rustfmt"),
            _ => None,
        }
    }

    async fn follow_pin(&mut self, index: usize, checkout: &Checkout) {
        let root = &self.roots[index];
        let Some(used) = root.used.clone() else {
            return;
        };
        let pin = root.pin.clone();
        let mut installed = None;
        let mut printed = String::new();
        if let Some(program) = &root.program
            && (pin.is_some() || !used.packages.is_empty())
        {
            installed = self.version_of(program, checkout).await;
            printed = self.ask_version(program, checkout).await;
        }
        let is_pinned = match (&pin, &installed) {
            (Some(pin), Some(installed)) => compare(&pin.version, installed).is_eq(),
            (Some(_), None) => false,
            (None, _) => true,
        };
        // A hook's own environment also has the plugins and stubs that the project asks for.
        let wants_more = used.hook.is_some() && !used.plugins().is_empty();
        let mut failure = None;
        if !is_pinned || wants_more || used.hook.is_some() && pin.is_none() {
            let mut found = in_pre_commits_cache(&used, &self.spec.command[0]);
            if found.is_none()
                && let Some(fetch) = self.fetch_of(index)
            {
                match self.fetch(&fetch, checkout).await {
                    Ok(program) => found = Some(program),
                    Err(cause) => failure = Some(cause),
                }
            }
            if found.is_some() {
                self.roots[index].program = found;
                self.roots[index].is_isolated = used.hook.is_some();
                return;
            }
        }
        let advice = failure.unwrap_or_else(|| "install that".to_owned());
        let name = &self.name;
        let mut plugins = used.plugins();
        plugins.retain(|plugin| {
            let package = regex!(r"^[\w.-]*")
                .find(plugin)
                .map_or("", |found| found.as_str());
            name == "flake8"
                && package.starts_with("flake8-")
                && !printed.replace('_', "-").contains(package)
        });
        if let Some(pin) = pin
            && !is_pinned
        {
            let here = match (&self.roots[index].program, installed) {
                (None, _) => "is not installed".to_owned(),
                (_, Some(version)) => format!("is {version} here"),
                (_, None) => "names no version".to_owned(),
            };
            self.notes.push(VersionNote {
                difference: format!("{name} {here}, and {} pins {}", pin.source, pin.version),
                advice,
            });
        } else if installed.is_some() && !plugins.is_empty() {
            self.notes.push(VersionNote {
                difference: format!(
                    "{name} lacks {}, which {} adds",
                    plugins.join(", "),
                    used.source
                ),
                advice,
            });
        }
    }

    /// How to get a root's pinned version, if a registry has it.
    pub(super) fn fetch_of(&self, index: usize) -> Option<Fetch> {
        let root = &self.roots[index];
        let used = root.used.as_ref()?;
        let pin = root.pin.as_ref()?;
        let known = used.known();
        let has_packages = self
            .programs
            .root
            .join(&root.folder)
            .join("node_modules")
            .is_dir();
        let (launcher, package) = match (&known.pypi, &known.npm) {
            (Some(name), _) => ("uvx", format!("{name}=={}", pin.version)),
            (_, Some(name))
                if has_packages || !known.needs_node_modules || used.version.is_some() =>
            {
                ("npx", format!("{name}@{}", pin.version))
            }
            _ => return None,
        };
        Some(Fetch {
            launcher,
            packages: [vec![package], used.plugins()].concat(),
        })
    }

    /// The program in the launcher's cache. The error is the user's next step.
    async fn fetch(&self, fetch: &Fetch, checkout: &Checkout) -> Result<PathBuf, String> {
        let name = fetch.launcher;
        let request = fetch.request();
        let Some(launcher) = self.programs.which(name, "") else {
            return Err(format!(
                "install that, or install {name} so that fixdeck can fetch it"
            ));
        };
        if !trust::is_trusted(&self.programs.root, &request.content) {
            return Err(format!(
                "install that, or run `fixdeck trust` to fetch it with {name}"
            ));
        }
        let program = &self.spec.command[0];
        let record = checkout
            .cache
            .join(format!("fetched-{:016x}", digest([&request.content])));
        if let Ok(folders) = std::fs::read_to_string(&record)
            && let Ok(found) = which::which_in(program, Some(folders), &checkout.cache)
        {
            return Ok(found);
        }
        // Outside the checkout, so that the repository cannot name another registry.
        let mut job = self.job(&launcher, &checkout.cache, "");
        job.command.args(fetch.arguments());
        job.timeout = Duration::from_secs(300);
        let failed = |cause: String| format!("{name} could not fetch it: {cause}");
        let output = job.run().await.map_err(|error| failed(error.to_string()))?;
        let printed = String::from_utf8_lossy(&output.stdout);
        let first = std::env::split_paths(printed.trim())
            .next()
            .unwrap_or_default();
        match which::which_in(program, Some(&first), &checkout.cache) {
            Ok(found) if output.succeeded() => {
                let _ = std::fs::write(record, first.as_os_str().as_encoded_bytes());
                Ok(found)
            }
            _ => Err(failed(output.error_text())),
        }
    }
}

/// Says that a tool is not quite the one that its project uses.
#[derive(Clone, PartialEq)]
pub struct VersionNote {
    pub difference: String,
    pub advice: String,
}

pub struct Fetch {
    launcher: &'static str,
    /// The tool first, and then its plugins.
    packages: Vec<String>,
}

impl Fetch {
    pub fn request(&self) -> trust::Request {
        trust::Request {
            label: format!(
                "fetching {} with {}",
                self.packages.join(", "),
                self.launcher
            ),
            content: format!("fetch\0{}\0{:?}", self.launcher, self.packages),
        }
    }

    /// Installs the packages, and prints a PATH that starts with their programs.
    fn arguments(&self) -> Vec<String> {
        let mut words = Vec::new();
        for (index, package) in self.packages.iter().enumerate() {
            words.push(match (self.launcher, index) {
                ("uvx", 0) => format!("--from={package}"),
                ("uvx", _) => format!("--with={package}"),
                _ => format!("--package={package}"),
            });
        }
        let rest = match self.launcher {
            "uvx" => [
                "--quiet",
                "python",
                "-c",
                "import os; print(os.environ['PATH'])",
            ],
            _ => ["--yes", "node", "-p", "process.env.PATH"],
        };
        words.extend(rest.map(String::from));
        words
    }
}

/// The program that pre-commit has installed for a hook.
fn in_pre_commits_cache(used: &Use, program: &str) -> Option<PathBuf> {
    let hook = used.hook.as_ref()?;
    let home = match config::variable_value("PRE_COMMIT_HOME") {
        Some(home) => PathBuf::from(home),
        None => config::cache_dir().with_file_name("pre-commit"),
    };
    let database =
        Connection::open_with_flags(home.join("db.db"), OpenFlags::SQLITE_OPEN_READ_ONLY).ok()?;
    // Versions of pre-commit differ in whether they sort the packages.
    let mut sorted = used.packages.clone();
    sorted.sort();
    let [name, sorted_name] =
        [&used.packages, &sorted].map(|packages| match packages.join(",").as_str() {
            "" => hook.repository.clone(),
            packages => format!("{}:{packages}", hook.repository),
        });
    let query = "SELECT path FROM repos WHERE repo IN (?, ?) AND ref = ?";
    let values = [&name, &sorted_name, &hook.revision];
    let clone: String = database.query_row(query, values, |row| row.get(0)).ok()?;
    for entry in std::fs::read_dir(&clone).ok()?.flatten() {
        if regex!("^(py|node)_env-").is_match(&entry.file_name().to_string_lossy()) {
            let folders = ["bin", "Scripts"].map(|name| entry.path().join(name));
            if let Ok(found) = which::which_in(program, std::env::join_paths(folders).ok(), &clone)
            {
                return Some(found);
            }
        }
    }
    None
}
