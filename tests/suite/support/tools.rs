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
    Curl,
    /// Biome, oxlint, vitest and jest.
    Web,
    /// Go, staticcheck and golangci-lint.
    Go,
    /// pyright, basedpyright, ty and Semgrep.
    MorePython,
    Gitea,
}

/// Whether the test has to be skipped for want of a tool. If so, says that and why.
/// With `FIXDECK_TEST_NO_SKIPS` set, the test fails instead.
pub fn lacks(tool: Tool) -> bool {
    let found = match tool {
        Tool::Node => &*NODE_MODULES,
        Tool::Shellcheck => &*SHELLCHECK,
        Tool::PowerShell => &*POWERSHELL,
        Tool::Web => &*WEB,
        Tool::Go => &*GO,
        Tool::Gitea => &*GITEA,
        Tool::MorePython => &*MORE_PYTHON,
        Tool::Curl => &which::which("curl").map_err(|_| "it is not on the PATH".into()),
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
    from_npm(
        "node",
        "eslint@10.17.0 minimist@1.2.8 prettier@3.10.3 typescript@7.1.2",
    )
});

static WEB: LazyLock<Result<PathBuf, String>> = LazyLock::new(|| {
    only_in_ci()?;
    let pins =
        "@biomejs/biome@2.6.12 oxlint@1.99.0 vitest@3.2.7 @vitest/coverage-v8@3.2.7 jest@30.5.2";
    Ok(from_npm("web", pins)?.join(".bin"))
});

static GO: LazyLock<Result<PathBuf, String>> = LazyLock::new(|| {
    only_in_ci()?;
    from_conda(
        "go",
        "go-nocgo=1.25.10 golangci-lint=2.12.2 staticcheck=2026.1",
    )
});

pub(super) static GITEA: LazyLock<Result<PathBuf, String>> = LazyLock::new(|| {
    only_in_ci()?;
    Ok(from_conda("gitea", "gitea=1.25.5")?.join("gitea"))
});

static MORE_PYTHON: LazyLock<Result<PathBuf, String>> = LazyLock::new(|| {
    only_in_ci()?;
    let pins = "basedpyright==1.40.2 pyright==1.1.414 semgrep==1.190.0 ty==1.5.0";
    Ok(python_packages("more-python", pins))
});

fn only_in_ci() -> Result<(), String> {
    match std::env::var_os("FIXDECK_TEST_NO_SKIPS") {
        Some(_) => Ok(()),
        None => Err("that is large, so it is installed only with FIXDECK_TEST_NO_SKIPS=1".into()),
    }
}

/// A `node_modules` with these packages.
pub fn from_npm(name: &str, pins: &str) -> Result<PathBuf, String> {
    which::which("node").map_err(|_| "node is not on the PATH")?;
    let steps = |folder: &Path| {
        let mut npm = Command::new("npm");
        npm.args(["install", "--no-audit", "--no-fund", "--ignore-scripts"]);
        npm.arg("--prefix").arg(folder).args(pins.split(' '));
        vec![npm]
    };
    Ok(try_install(name, pins, steps)?.join("node_modules"))
}

/// The `bin` folder of these packages from conda-forge.
fn from_conda(name: &str, packages: &str) -> Result<PathBuf, String> {
    let steps = |folder: &Path| {
        let mut create = Command::new("micromamba");
        create.args(["create", "-y", "-q", "-c", "conda-forge"]);
        create.args(packages.split(' '));
        create.arg("-p").arg(folder.join("env"));
        vec![create]
    };
    Ok(try_install(name, packages, steps)?.join("env/bin"))
}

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
    match from_conda(program, package) {
        Ok(folder) => Ok(folder.join(program)),
        Err(cause) => Err(format!("{program} is not on the PATH; {cause}")),
    }
}

impl super::Repo {
    pub fn with_program(self, program: &Path) -> Self {
        let folder = self.root.with_file_name("programs");
        fs::create_dir_all(&folder).unwrap();
        std::os::unix::fs::symlink(program, folder.join(program.file_name().unwrap())).unwrap();
        self.with_folder(&folder)
    }

    /// Installs eslint, prettier and tsc in a folder, untracked, as `npm install` would.
    pub fn with_node_in(self, folder: &str) -> Self {
        self.write(".git/info/exclude", "node_modules\n");
        let own = self.root.join(folder).join("node_modules");
        std::os::unix::fs::symlink(node_modules(), own).unwrap();
        self.with_node()
    }

    /// Adds a folder to the end of the PATH.
    pub fn with_folder(self, folder: &Path) -> Self {
        let path = format!("{}:{}", self.env["PATH"], folder.display());
        self.with("PATH", &path)
    }

    pub fn with_node(self) -> Self {
        self.with_program(&which::which("node").expect("the tests need Node.js"))
    }

    pub fn with_web_tools(self) -> Self {
        self.with_node().with_folder(WEB.as_ref().unwrap())
    }

    /// As the project's own, where vitest looks for what measures coverage.
    pub fn with_web_packages(self) -> Self {
        self.write(".git/info/exclude", "node_modules\n");
        let packages = WEB.as_ref().unwrap().parent().unwrap();
        std::os::unix::fs::symlink(packages, self.root.join("node_modules")).unwrap();
        self.with_web_tools()
    }

    pub fn with_more_python(self) -> Self {
        let repo = self.with_node().with_folder(MORE_PYTHON.as_ref().unwrap());
        let repo = repo.with_program(&which::which("uname").unwrap());
        repo.with("PYRIGHT_PYTHON_IGNORE_WARNINGS", "1")
    }

    /// With each test's own cache, so that Go's standard library is compiled anew.
    pub fn with_cold_go(self) -> Self {
        let repo = self.with_folder(GO.as_ref().unwrap());
        repo.with("GOPROXY", "off").with("GOTOOLCHAIN", "local")
    }

    pub fn with_go(self) -> Self {
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("go-build");
        let cache = cache.to_str().unwrap();
        let tools = ["go-vet", "staticcheck", "golangci-lint", "go-test"];
        self.configure(
            &tools
                .map(|tool| format!("tools.{tool}.env.GOCACHE = {cache:?}\n"))
                .concat(),
        );
        self.with_cold_go().with("GOCACHE", cache)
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
