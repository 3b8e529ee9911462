//! Installs the pinned linters under `target/`, and gives tests a PATH with little else on it.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

/// Runs `steps` in a folder under `target/`, unless it has been done for this `recipe`.
pub fn install(name: &str, recipe: &str, steps: impl FnOnce(&Path) -> Vec<Command>) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let turn = fs::File::create(folder.with_extension("lock")).unwrap();
    turn.lock().unwrap();
    // A virtual environment does not survive being moved.
    let (stamp, recipe) = (
        folder.join("installed"),
        format!("{}\n{recipe}", folder.display()),
    );
    if fs::read_to_string(&stamp).ok().as_ref() != Some(&recipe) {
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        for mut step in steps(&folder) {
            let output = step.output().unwrap_or_else(|error| {
                panic!(
                    "the tests need {:?} to install {name}: {error}",
                    step.get_program()
                )
            });
            assert!(
                output.status.success(),
                "cannot install {name}: {step:?}\n{}",
                String::from_utf8_lossy(&output.stderr)
            );
        }
        fs::write(stamp, recipe).unwrap();
    }
    folder
}

/// The folder that holds the linters and their Python.
pub fn programs() -> &'static Path {
    static PROGRAMS: LazyLock<PathBuf> = LazyLock::new(|| {
        let pins = include_str!("../../requirements.txt");
        let steps = |folder: &Path| {
            let (mut make, mut fill) = (
                Command::new("python3"),
                Command::new(folder.join("bin/python")),
            );
            make.args(["-m", "venv"]).arg(folder);
            fill.args(["-m", "pip", "install", "-q"]).args(pins.lines());
            vec![make, fill]
        };
        install("linters", pins, steps).join("bin")
    });
    &PROGRAMS
}

pub fn environment() -> BTreeMap<String, String> {
    static SYSTEM: LazyLock<PathBuf> = LazyLock::new(|| {
        let wanted = [
            "git", "sh", "cc", "ld", "as", "cat", "env", "sleep", "sed", "cp", "rm", "chmod",
            "mkdir", "grep",
        ];
        let found: Vec<_> = wanted
            .iter()
            .filter_map(|name| which::which(name).ok())
            .collect();
        let link = |folder: &Path| {
            let mut link = Command::new("ln");
            link.arg("-s").args(&found).arg(folder);
            vec![link]
        };
        install("system", &format!("{found:?}"), link)
    });
    // The toolchain's own folder: rustup's proxies would look for it in our empty home.
    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    // No agent program is on this PATH, so a test can start only one that it has put there.
    let path = std::env::join_paths([programs(), &SYSTEM, toolchain])
        .unwrap()
        .into_string()
        .unwrap();
    let pairs = [
        ("PATH", path.as_str()),
        ("LANG", "C.UTF-8"),
        ("GIT_CONFIG_NOSYSTEM", "1"),
        ("CARGO_NET_OFFLINE", "true"),
    ];
    pairs
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}

/// Packages from npm: the tools, and a real package to work on.
pub fn node_modules() -> &'static Path {
    static MODULES: LazyLock<PathBuf> = LazyLock::new(|| {
        let pins = "eslint@10.17.0 minimist@1.2.8 prettier@3.10.3 typescript@7.1.2";
        let steps = |folder: &Path| {
            let mut npm = Command::new("npm");
            npm.args([
                "install",
                "--no-audit",
                "--no-fund",
                "--ignore-scripts",
                "--prefix",
            ]);
            npm.arg(folder).args(pins.split(' '));
            vec![npm]
        };
        install("node", pins, steps).join("node_modules")
    });
    &MODULES
}

/// A program on the PATH, or else conda-forge's `package`.
fn from_the_system(program: &str, package: &str) -> PathBuf {
    which::which(program).unwrap_or_else(|_| {
        let steps = |folder: &Path| {
            let mut create = Command::new("micromamba");
            create.args(["create", "-y", "-q", "-c", "conda-forge", package, "-p"]);
            create.arg(folder.join("env"));
            vec![create]
        };
        install(program, package, steps)
            .join("env/bin")
            .join(program)
    })
}

impl super::Repo {
    fn with_program(self, program: &Path) -> Self {
        let folder = self.root.with_file_name("programs");
        fs::create_dir_all(&folder).unwrap();
        std::os::unix::fs::symlink(program, folder.join(program.file_name().unwrap())).unwrap();
        let path = format!("{}:{}", self.env["PATH"], folder.display());
        self.with("PATH", &path)
    }

    /// Installs eslint, prettier and tsc in a folder, untracked, as `npm install` would.
    pub fn with_node_in(self, folder: &str) -> Self {
        self.write(".git/info/exclude", "node_modules\n");
        let own = self.root.join(folder).join("node_modules");
        std::os::unix::fs::symlink(node_modules(), own).unwrap();
        self.with_program(&which::which("node").expect("the tests need Node.js"))
    }

    pub fn with_shellcheck(self) -> Self {
        self.with_program(&from_the_system("shellcheck", "shellcheck=0.11.0"))
    }

    pub fn with_powershell(self) -> Self {
        let pwsh = from_the_system("pwsh", "powershell");
        // conda-forge's is a script that starts .NET, so both need the system's own programs.
        let launcher = format!(
            "PATH='{}':/usr/bin:/bin exec '{}' \"$@\"",
            pwsh.parent().unwrap().display(),
            pwsh.display()
        );
        let launcher = self.script("../launcher/pwsh", &launcher);
        self.with_program(Path::new(&launcher))
            .with("POWERSHELL_TELEMETRY_OPTOUT", "1")
            .with("POWERSHELL_UPDATECHECK", "Off")
    }

    /// Takes every linter off the PATH, so that a saved report has to stand alone.
    pub fn without_linters(self) -> Self {
        let path = self.env["PATH"].split_once(':').unwrap().1.to_owned();
        self.with("PATH", &path)
    }
}
