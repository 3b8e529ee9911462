//! Kills, full disks, odd repositories and limits: nothing is lost.

mod database;
mod disks;
mod kills;
mod limits;
mod remotes;
mod repositories;
mod trust;
mod version_1;

use crate::support::{RUFF, Repo, text};

const FIX: &str = "fix --tool ruff --approve verified";
const PR: &str = "pr --tool ruff";
/// A file before and after its fix.
const FAULTY: &str = "import os\n\nA = 1\n";
const FIXED: &str = "\nA = 1\n";

fn faulty() -> Repo {
    Repo::new(&[RUFF, ("a.py", FAULTY)])
}

fn approved() -> Repo {
    let repo = faulty();
    repo.json(FIX);
    repo
}

impl Repo {
    /// Publishes, and returns a file as the one pushed branch has it.
    #[track_caller]
    fn publishes(&self, path: &str) -> String {
        let branch = text(&self.json(PR)["branch"]).to_owned();
        assert_eq!(self.pushed_branches(), [&*branch]);
        self.remote(&format!("show '{branch}:{path}'"))
    }

    /// Runs fixdeck after some shell commands, such as `ulimit`.
    fn run_after(&self, shell: &str, args: &str) -> crate::support::Output {
        let fixdeck = env!("CARGO_BIN_EXE_fixdeck");
        self.exec(
            "sh",
            &format!("-c '{shell}; exec \"$@\"' sh '{fixdeck}' {args}"),
        )
    }
}
