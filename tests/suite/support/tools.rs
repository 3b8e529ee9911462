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
