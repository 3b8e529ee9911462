//! A repository to run the binary in, with a cleared environment.

pub mod gitea;
pub mod github;
pub mod http;
pub mod model;
mod processes;
pub mod proxy;
pub mod terminal;
mod tools;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::Value;

pub use tools::{Tool, from_npm, install, lacks, node_modules, programs, python_packages};

pub const RUFF: (&str, &str) = (
    "ruff.toml",
    "target-version = 'py311'\n[lint]\nselect = ['E', 'F', 'I', 'UP', 'B', 'SIM']\n",
);
pub const CARGO: (&str, &str) = (
    "Cargo.toml",
    "[package]\nname = 'sample'\nversion = '0.1.0'\nedition = '2021'\n[workspace]\n",
);

pub struct Repo {
    _home: tempfile::TempDir,
    pub root: PathBuf,
    pub env: BTreeMap<String, String>,
}

pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code,
            Some(code),
            "stdout: {}\nstderr: {}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.stderr.contains(words),
            "{words:?} is not in: {}",
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("no JSON: {}\n{}", self.stdout, self.stderr))
    }
}

pub fn corpus(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures/corpus")
        .join(path)
}

/// Every file below a folder, but for `.git`. A fixture's `Cargo.toml.sample` counts as `Cargo.toml`:
/// under that name, `cargo install --git` would take it for a second package to install.
pub fn files_in(root: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .filter(|path| !path.ends_with(".git"))
        {
            if path.is_dir() {
                folders.push(path)
            } else {
                drop(
                    files.insert(
                        path.strip_prefix(root)
                            .unwrap()
                            .to_str()
                            .unwrap()
                            .replace("Cargo.toml.sample", "Cargo.toml"),
                        fs::read(&path).unwrap(),
                    ),
                )
            }
        }
    }
    files
}

pub fn list(value: &Value) -> &[Value] {
    value
        .as_array()
        .unwrap_or_else(|| panic!("not a list: {value}"))
}

pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("not a string: {value}"))
}

/// The signals in `scan`'s JSON, in queue order.
pub fn signals(scan: &Value) -> Vec<&Value> {
    list(&scan["groups"])
        .iter()
        .flat_map(|group| list(&group["signals"]))
        .collect()
}

impl Repo {
    /// A home and an empty folder, which is no repository yet.
    pub fn bare_folder() -> Self {
        let home = tempfile::tempdir().unwrap();
        let real_home = home.path().canonicalize().unwrap();
        let root = real_home.join("project");
        fs::create_dir(&root).unwrap();
        let mut env = tools::environment();
        env.insert("HOME".into(), real_home.to_str().unwrap().into());
        fs::write(
            real_home.join(".gitconfig"),
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n",
        )
        .unwrap();
        Self {
            _home: home,
            root,
            env,
        }
    }

    /// Committed files, with a folder for the remote `origin`.
    pub fn new<C: AsRef<[u8]>>(files: &[(&str, C)]) -> Self {
        let repo = Self::bare_folder();
        for (path, content) in files.iter() {
            repo.write(path, content);
        }
        repo.git("init -q");
        repo.commit();
        repo.git("clone -q --bare . ../remote.git");
        repo.git(&format!(
            "remote add origin {}",
            repo.root.with_file_name("remote.git").display()
        ));
        repo.git("fetch -q origin");
        repo
    }

    pub fn corpus() -> Self {
        Self::copy_of(&corpus("project"))
    }

    pub fn copy_of(folder: &Path) -> Self {
        let files = files_in(folder);
        Self::new(
            &files
                .iter()
                .map(|(path, content)| (path.as_str(), content))
                .collect::<Vec<_>>(),
        )
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let file = self.root.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    pub fn script(&self, path: &str, body: &str) -> String {
        self.write(path, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(
            self.root.join(path),
            std::os::unix::fs::PermissionsExt::from_mode(0o755),
        )
        .unwrap();
        self.root.join(path).to_str().unwrap().to_owned()
    }

    /// Writes the user's own settings.
    pub fn configure(&self, toml: &str) {
        self.write("../.config/fixdeck/config.toml", toml);
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn commit(&self) {
        self.git("add -A");
        self.git("commit -q --allow-empty -m change");
    }

    /// Forgets every edit, decision and cached reply.
    pub fn forget(&self) {
        let _ = fs::remove_dir_all(self.root.join(".git/fixdeck"));
    }

    pub fn command(&self, program: &str, args: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(shlex::split(args).unwrap())
            .current_dir(&self.root)
            .env_clear()
            .envs(&self.env)
            .stdin(Stdio::null());
        command
    }

    pub fn exec(&self, program: &str, args: &str) -> Output {
        let output = self.command(program, args).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Output {
            code: output.status.code(),
            stdout,
            stderr,
        }
    }

    #[track_caller]
    pub fn git(&self, args: &str) -> String {
        self.exec("git", args).exits(0).stdout
    }

    /// Runs git in the remote.
    #[track_caller]
    pub fn remote(&self, args: &str) -> String {
        self.git(&format!("-C ../remote.git {args}"))
    }

    pub fn pushed_branches(&self) -> Vec<String> {
        self.remote("for-each-ref --format=%(refname:short) refs/heads/fixdeck")
            .lines()
            .map(String::from)
            .collect()
    }

    pub fn run(&self, args: &str) -> Output {
        self.exec(env!("CARGO_BIN_EXE_fixdeck"), args)
    }

    #[track_caller]
    pub fn json(&self, args: &str) -> Value {
        self.run(&format!("{args} --format json")).exits(0).json()
    }

    /// Runs `fix` with these arguments, and applies what it approved.
    #[track_caller]
    pub fn fix_and_apply(&self, args: &str) -> Value {
        let fixed = self.json(&format!("fix {args}"));
        self.run("apply").exits(0);
        fixed
    }
}
