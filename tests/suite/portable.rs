//! The main job, with nothing of Unix in the test, so that it runs on Windows too.

use std::{path::Path, process::Command};

/// What the system and the Rust toolchain need in order to start a program.
const KEPT: [&str; 7] = [
    "PATH",
    "PATHEXT",
    "SYSTEMROOT",
    "COMSPEC",
    "TEMP",
    "TMP",
    "ProgramFiles(x86)",
];

fn run(home: &Path, program: &str, args: &[&str]) -> String {
    let mut command = Command::new(program);
    command.args(args).current_dir(home).env_clear();
    for name in KEPT {
        command.envs(std::env::var_os(name).map(|value| (name, value)));
    }
    // The toolchain's own folder: rustup's proxies would look for it in our empty home.
    let mut path = vec![Path::new(env!("CARGO")).parent().unwrap().to_owned()];
    path.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap()));
    command.env("PATH", std::env::join_paths(path).unwrap());
    for name in ["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"] {
        command.env(name, home);
    }
    let output = command.output().unwrap();
    assert!(output.status.success(), "{args:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_demo_goes_from_its_queue_to_a_pushed_branch() {
    let home = tempfile::tempdir().unwrap();
    let fixdeck = |args: &str| {
        let args: Vec<&str> = args.split(' ').collect();
        run(home.path(), env!("CARGO_BIN_EXE_fixdeck"), &args)
    };
    fixdeck("demo --dir demo --format text");
    fixdeck("-C demo fix --no-llm --approve verified");
    fixdeck("-C demo pr");
    let branches = run(home.path(), "git", &["-C", "demo", "ls-remote", "origin"]);
    assert!(branches.contains("refs/heads/fixdeck/"), "{branches}");
}
