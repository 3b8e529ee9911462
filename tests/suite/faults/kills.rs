//! `kill -9` at seeded random moments: 50 times each in deciding, verifying, applying and
//! publishing. `FIXDECK_TEST_SEED` picks other moments.

use std::{
    fs,
    time::{Duration, Instant},
};

use super::{FIX, PR};
use crate::support::{Repo, files_in, github::GitHub, signals, terminal::Terminal};

const KILLS: usize = 50;
const CONFIG: &str = "lint.select = ['F401']\n";
const APPLY: &str = "apply --tool ruff";

pub struct Dice(u64);

impl Dice {
    pub fn new() -> Self {
        let seed = std::env::var("FIXDECK_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
        println!("seed {seed}");
        Self(seed)
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        let rolled = blake3::hash(&self.0.to_le_bytes());
        self.0 = u64::from_le_bytes(rolled.as_bytes()[..8].try_into().unwrap());
        self.0 % limit
    }

    fn within(&mut self, span: Duration) -> Duration {
        span.mul_f64(self.below(10_000) as f64 / 10_000.0)
    }
}

/// Files that each have one finding with a safe fix.
pub struct Backlog {
    pub repo: Repo,
    pub files: usize,
    lines: usize,
}

impl Backlog {
    pub fn of(files: usize, lines: usize) -> Self {
        let source = |n| {
            (
                format!("f{n}.py"),
                format!("import os\n{}", fixed(n, lines)),
            )
        };
        let sources: Vec<_> = (0..files).map(source).collect();
        let all = sources.iter().map(|(path, text)| (&**path, &**text));
        let repo = Repo::new(&Vec::from_iter(all.chain([("ruff.toml", CONFIG)])));
        Self { repo, files, lines }
    }

    /// How many files are fixed on disk. Each other is as it was, and there is no stray one.
    #[track_caller]
    pub fn applied(&self) -> usize {
        let on_disk = files_in(&self.repo.root);
        assert_eq!(on_disk.len(), self.files + 1, "{:?}", on_disk.keys());
        let is_fixed = |n: &usize| {
            let found = &on_disk[&format!("f{n}.py")];
            let fixed = fixed(*n, self.lines);
            let rest = found.strip_prefix(b"import os\n").unwrap_or(found);
            assert!(rest == fixed.as_bytes(), "f{n}.py is half written");
            rest.len() == found.len()
        };
        (0..self.files).filter(is_fixed).count()
    }

    #[track_caller]
    pub fn assert_published_once(&self, github: &GitHub) {
        let branches = self.repo.pushed_branches();
        let pulls = github.pulls();
        assert_eq!((branches.len(), pulls.len()), (1, 1));
        assert_eq!(pulls[0]["head"]["ref"], *branches[0]);
        let changes = self
            .repo
            .remote(&format!("diff --numstat main {}", branches[0]));
        assert_eq!(changes.matches("0\t1\tf").count(), self.files, "{changes}");
    }

    /// How many findings are approved, and how many rejected.
    fn decided(&self) -> [usize; 2] {
        let scan = self.repo.json("scan --tool ruff");
        ["approved", "rejected"].map(|decision| {
            let all = signals(&scan).into_iter();
            all.filter(|signal| signal["decision"] == decision).count()
        })
    }

    /// Runs a command to its end, which must hold no warning, such as one of a damaged database.
    #[track_caller]
    fn finish(&self, command: &str) -> Duration {
        let began = Instant::now();
        assert_eq!(self.repo.run(command).exits(0).stderr, "");
        began.elapsed()
    }

    /// Kills a command some time after `ready` holds. False if it had ended by then.
    fn kill(&self, command: &str, ready: impl Fn() -> bool, after: Duration) -> bool {
        let mut child = self.repo.start(command);
        while !ready() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(200));
        }
        std::thread::sleep(after);
        child.kill().unwrap();
        child.wait().unwrap().code().is_none()
    }
}

fn fixed(n: usize, lines: usize) -> String {
    format!("VALUE = {n}\n").repeat(lines)
}

#[test]
fn while_deciding_every_decision_that_was_shown_survives() {
    let backlog = Backlog::of(30, 1);
    let mut dice = Dice::new();
    let tally = regex::Regex::new(r"✓ (\d+)\s+✗ (\d+)").unwrap();
    let mut kept = [0, 0];
    let mut seen = 0;
    for _ in 0..KILLS {
        if kept[0] + kept[1] > backlog.files - 5 {
            backlog.repo.forget();
            kept = [0, 0];
        }
        let mut terminal = Terminal::open(&backlog.repo, "--tool ruff");
        terminal.sees("import os");
        let mut pressed = kept;
        for _ in 0..=dice.below(4) {
            let key = dice.below(2) as usize;
            terminal.press(["a", "r"][key]);
            pressed[key] += 1;
            std::thread::sleep(dice.within(Duration::from_millis(40)));
        }
        terminal.signal("KILL").ends();
        let stored = backlog.decided();
        // By now the terminal has had all that was drawn.
        let screen = terminal.text();
        let shown = tally.captures(&screen).expect(&screen);
        let shown = [1, 2].map(|group| shown[group].parse::<usize>().unwrap());
        assert!(
            (0..2)
                .all(|kind| (shown[kind].max(kept[kind])..=pressed[kind]).contains(&stored[kind])),
            "{kept:?} before, {pressed:?} pressed, {shown:?} shown, {stored:?} stored"
        );
        seen += usize::from(shown != kept);
        kept = stored;
    }
    assert!(seen > 0 && backlog.applied() == 0);
}

#[test]
fn while_verifying_the_next_run_gives_the_same_edits() {
    let backlog = Backlog::of(6, 1);
    let mut dice = Dice::new();
    let repo = &backlog.repo;
    let mut span = backlog.finish(FIX);
    let whole = repo.json(FIX)["edits"].clone();
    let mut kills = 0;
    while kills < KILLS {
        repo.forget();
        if dice.below(3) == 0 {
            repo.json("clean");
        }
        for _ in 0..3 {
            if backlog.kill(FIX, || true, dice.within(span)) {
                kills += 1
            } else {
                span = span.mul_f64(0.9)
            }
        }
        let again = repo.run(&format!("{FIX} --format json")).exits(0);
        assert_eq!((&again.json()["edits"], &*again.stderr), (&whole, ""));
        assert_eq!(backlog.applied(), 0);
    }
}

#[test]
fn while_applying_no_file_is_half_written() {
    let backlog = Backlog::of(40, 100);
    let mut dice = Dice::new();
    let repo = &backlog.repo;
    backlog.finish(FIX);
    let mut span = backlog.finish(APPLY);
    let waiting = repo.root.join(".git/fixdeck/applying");
    let first = repo.root.join("f0.py");
    let mut kills = 0;
    let mut midway = 0;
    while kills < KILLS {
        repo.git("checkout -q .");
        let _ = fs::remove_dir_all(&waiting);
        // The writing is a small part of the time, so two kills of three are aimed at it.
        let is_writing = || waiting.exists();
        let is_placing = || !fs::read(&first).unwrap().starts_with(b"import");
        let moments: [(&dyn Fn() -> bool, _); 3] = [
            (&is_writing, span / 10),
            (&|| true, span),
            (&is_placing, Duration::from_micros(300)),
        ];
        for (ready, most) in moments {
            if backlog.kill(APPLY, ready, dice.within(most)) {
                kills += 1
            } else {
                span = span.mul_f64(0.9)
            }
            midway += usize::from((1..backlog.files).contains(&backlog.applied()));
        }
        backlog.finish(APPLY);
        assert_eq!(backlog.applied(), backlog.files);
    }
    println!("{midway} kills left some files written and others not");
}

#[test]
fn while_publishing_a_second_pr_ends_with_one_branch_and_one_pull_request() {
    let decided = Backlog::of(3, 1);
    let mut dice = Dice::new();
    decided.finish(FIX);
    let state = fs::read(decided.repo.root.join(".git/fixdeck/state.db")).unwrap();
    let mut span = decided.finish(PR);
    let mut kills = 0;
    let mut round = 0;
    while kills < KILLS {
        let mut backlog = Backlog::of(3, 1);
        let github = GitHub::behind(&mut backlog.repo);
        let repo = &backlog.repo;
        repo.write(".git/fixdeck/state.db", &state);
        round += 1;
        github.site.lock().unwrap().drop_next_create = round % 2 == 0;
        // Every third round, the first push is rejected.
        let verdict = if round % 3 == 0 {
            "! mkdir ~/rejected"
        } else {
            ""
        };
        repo.script(
            "../remote.git/hooks/pre-receive",
            &format!("echo > ~/pushing; {verdict}"),
        );
        let is_pushing = || repo.root.join("../pushing").exists();
        let asked = || {
            github
                .server
                .requests()
                .iter()
                .any(|request| request.method == "POST")
        };
        let moments: [(&dyn Fn() -> bool, _); 3] = [
            (&|| true, span),
            (&is_pushing, span / 10),
            (&asked, span / 50),
        ];
        for (ready, most) in moments {
            if backlog.kill(PR, ready, dice.within(most)) {
                kills += 1
            } else {
                span = span.mul_f64(0.95)
            }
        }
        let _ = fs::create_dir(repo.root.join("../rejected"));
        repo.run(PR).exits(0);
        backlog.assert_published_once(&github);
        assert_eq!(backlog.applied(), 0);
    }
}
