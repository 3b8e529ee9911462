//! A full disk and a read-only cache, by means that hold for root too.

use std::{fs, io::Write, path::Path, process::Command};

use super::{
    FIX, PR,
    kills::{Backlog, Dice},
};
use crate::support::{Output, Repo, github::GitHub, programs};

/// A command either does its job or says that it could not.
#[track_caller]
fn failed(output: Output) -> bool {
    let failed = output.code != Some(0);
    if failed {
        output.exits(2).says("error: ");
    }
    failed
}

/// Decides, publishes and applies, each first under a fault and then without it.
fn work_through(mut backlog: Backlog, mut under_fault: impl FnMut(&Repo, &str) -> Output) -> usize {
    let github = GitHub::behind(&mut backlog.repo);
    let mut failures = 0;
    for command in [FIX, PR, "apply --tool ruff"] {
        failures += usize::from(failed(under_fault(&backlog.repo, command)));
        backlog.applied();
        backlog.repo.run(command).exits(0);
    }
    assert_eq!(backlog.applied(), backlog.files);
    backlog.assert_published_once(&github);
    failures
}

/// Past the limit a write fails halfway, as on a full disk.
#[test]
fn a_write_that_fails_anywhere_loses_nothing() {
    let mut dice = Dice::new();
    let limited = |blocks: u64| {
        let limit = format!(
            "trap \"\" XFSZ; ulimit -f {}",
            blocks + dice.below(blocks + 1)
        );
        work_through(Backlog::of(3, 2000), |repo, command| {
            repo.run_after(&limit, command)
        })
    };
    let failures = [0, 8, 64, 128].map(limited);
    assert!(failures.iter().sum::<usize>() >= 6, "{failures:?}");
}

#[test]
fn a_cache_that_cannot_be_written_is_named_with_the_way_out() {
    let repo = super::approved();
    repo.write("../in-the-way", "");
    for command in [FIX, PR, "apply"] {
        repo.run_after("export XDG_CACHE_HOME=~/in-the-way", command)
            .exits(2)
            .says("set XDG_CACHE_HOME");
    }
    assert_eq!(repo.publishes("a.py"), super::FIXED);
}

const INSIDE: &str = "FIXDECK_TEST_MOUNTS";

fn mount(args: &str, folder: &Path) {
    let mut mount = Command::new("mount");
    assert!(
        mount
            .args(args.split(' '))
            .arg(folder)
            .status()
            .unwrap()
            .success()
    );
}

/// The real things, on mounts that only this test's own process can see.
#[test]
#[cfg(target_os = "linux")]
fn on_a_full_file_system_and_a_read_only_one() {
    let Some(disk) = std::env::var_os(INSIDE) else {
        programs();
        let unshare = || {
            let mut unshare = Command::new("unshare");
            unshare.args(["--mount", "--map-root-user"]);
            unshare
        };
        if !unshare()
            .arg("true")
            .status()
            .is_ok_and(|status| status.success())
        {
            // Not through `eprintln`, which a passing test keeps to itself.
            let _ = writeln!(
                std::io::stderr(),
                "SKIPPED: this system allows no mount namespace"
            );
            return;
        }
        let disk = tempfile::tempdir().unwrap();
        let mut again = unshare();
        again
            .arg(std::env::current_exe().unwrap())
            .arg("on_a_full_file_system");
        again
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        let inner = again
            .env(INSIDE, disk.path())
            .env("TMPDIR", disk.path())
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&inner.stdout);
        return assert!(said.contains("ok. 1 passed"), "{said}");
    };
    let disk = Path::new(&disk);
    mount("-t tmpfs -o size=8m tmpfs", disk);
    let ballast = disk.join("ballast");
    let mut dice = Dice::new();
    let nearly_full = |room: u64| {
        work_through(Backlog::of(3, 2000), |repo, command| {
            assert!(fs::write(&ballast, vec![0; 8 << 20]).is_err());
            let file = fs::File::options().write(true).open(&ballast).unwrap();
            let room = room + dice.below(room + 1);
            file.set_len(file.metadata().unwrap().len() - room).unwrap();
            let output = repo.run(command);
            fs::remove_file(&ballast).unwrap();
            output
        })
    };
    let failures = [0, 20_000, 60_000, 150_000].map(nearly_full);
    assert!(failures.iter().sum::<usize>() >= 6, "{failures:?}");

    let read_only = work_through(Backlog::of(3, 1), |repo, command| {
        let cache = repo.root.with_file_name(".cache");
        fs::create_dir_all(&cache).unwrap();
        mount(&format!("--bind -o ro {}", cache.display()), &cache);
        let output = repo
            .run(command)
            .says("Read-only file system")
            .says("set XDG_CACHE_HOME");
        assert!(
            Command::new("umount")
                .arg(&cache)
                .status()
                .unwrap()
                .success()
        );
        output
    });
    assert_eq!(read_only, 3);
}
