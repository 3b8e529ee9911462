//! Installs the pinned linters under `target/`, and gives tests a PATH with little else on it.

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

/// A tool that the README does not ask for.
#[derive(Clone, Copy, Debug)]
pub enum Tool {
    Node,
    Shellcheck,
    PowerShell,
    SshKeygen,
}

/// Whether the test has to be skipped for want of a tool. If so, says that and why.
/// With `FIXDECK_TEST_NO_SKIPS` set, the test fails instead.
pub fn lacks(tool: Tool) -> bool {
    let found = match tool {
        Tool::Node => &*NODE_MODULES,
        Tool::Shellcheck => &*SHELLCHECK,
        Tool::PowerShell => &*POWERSHELL,
        Tool::SshKeygen => &which::which("ssh-keygen").map_err(|_| "it is not on the PATH".into()),
    };
    let Err(cause) = found else {
        return false;
    };
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    let message = format!("SKIPPED {test}: it needs {tool:?}, and {cause}");
    assert!(
        std::env::var_os("FIXDECK_TEST_NO_SKIPS").is_none(),
        "{message}"
    );
    // The harness would keep what `eprintln!` prints to itself.
    let _ = writeln!(std::io::stderr(), "{message}");
    true
}

/// Runs `steps` in a folder under `target/`, unless it has been done for this `recipe`.
pub fn install(name: &str, recipe: &str, steps: impl FnOnce(&Path) -> Vec<Command>) -> PathBuf {
    try_install(name, recipe, steps).unwrap_or_else(|cause| panic!("{cause}"))
}

fn try_install(
    name: &str,
    recipe: &str,
    steps: impl FnOnce(&Path) -> Vec<Command>,
) -> Result<PathBuf, String> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let turn = fs::File::create(folder.with_extension("lock")).unwrap();
    turn.lock().unwrap();
    let stamp = folder.join("installed");
    // A virtual environment does not survive being moved.
    let recipe = format!("{}\n{recipe}", folder.display());
    if fs::read_to_string(&stamp).ok().as_ref() == Some(&recipe) {
        return Ok(folder);
    }
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    for mut step in steps(&folder) {
        let program = step.get_program().display().to_string();
        let output = step
            .output()
            .map_err(|error| format!("{program}, which installs {name}, cannot run: {error}"))?;
        if !output.status.success() {
            let printed = String::from_utf8_lossy(&output.stderr);
            return Err(format!("{program} could not install {name}: {printed}"));
        }
    }
    fs::write(stamp, recipe).unwrap();
    Ok(folder)
}

/// The `bin` folder of a virtual environment with these packages.
pub fn python_packages(name: &str, pins: &str) -> PathBuf {
    let steps = |folder: &Path| {
        let mut create = Command::new("python3");
        create.args(["-m", "venv"]).arg(folder);
        let mut pip = Command::new(folder.join("bin/python"));
        pip.args(["-m", "pip", "install", "-q"]);
        pip.args(pins.split_whitespace());
        vec![create, pip]
    };
    install(name, pins, steps).join("bin")
}

/// The folder that holds the linters and their Python.
pub fn programs() -> &'static Path {
    static PROGRAMS: LazyLock<PathBuf> =
        LazyLock::new(|| python_packages("linters", include_str!("../../requirements.txt")));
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
        // No port has this number, so the workbench finds no Ollama but a test's own.
        ("OLLAMA_HOST", "127.0.0.1:0"),
        ("CARGO_NET_OFFLINE", "true"),
    ];
    pairs
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}

static NODE_MODULES: LazyLock<Result<PathBuf, String>> = LazyLock::new(|| {
    which::which("node").map_err(|_| "node is not on the PATH")?;
    let pins = "eslint@10.17.0 minimist@1.2.8 prettier@3.10.3 typescript@7.1.2";
    let steps = |folder: &Path| {
        let mut npm = Command::new("npm");
        npm.args(["install", "--no-audit", "--no-fund", "--ignore-scripts"]);
        npm.arg("--prefix").arg(folder).args(pins.split(' '));
        vec![npm]
    };
    Ok(try_install("node", pins, steps)?.join("node_modules"))
});

static SHELLCHECK: LazyLock<Result<PathBuf, String>> =
    LazyLock::new(|| from_the_system("shellcheck", "shellcheck=0.11.0"));

static POWERSHELL: LazyLock<Result<PathBuf, String>> =
    LazyLock::new(|| from_the_system("pwsh", "powershell"));

/// Packages from npm: the tools, and a real package to work on.
pub fn node_modules() -> &'static Path {
    NODE_MODULES.as_ref().unwrap()
}

/// A program on the PATH, or else conda-forge's `package`.
fn from_the_system(program: &str, package: &str) -> Result<PathBuf, String> {
    if let Ok(found) = which::which(program) {
        return Ok(found);
    }
    let steps = |folder: &Path| {
        let mut create = Command::new("micromamba");
        create.args(["create", "-y", "-q", "-c", "conda-forge", package, "-p"]);
        create.arg(folder.join("env"));
        vec![create]
    };
    match try_install(program, package, steps) {
        Ok(folder) => Ok(folder.join("env/bin").join(program)),
        Err(cause) => Err(format!("{program} is not on the PATH; {cause}")),
    }
}

impl super::Repo {
    pub fn with_program(self, program: &Path) -> Self {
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
        self.with_program(SHELLCHECK.as_ref().unwrap())
    }

    pub fn with_powershell(self) -> Self {
        let pwsh = POWERSHELL.as_ref().unwrap();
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
