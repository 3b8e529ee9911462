//! A damaged or newer database, and two fixdecks at once.

use std::{fs, path::PathBuf};

use super::{FAULTY, FIX, FIXED, PR, approved, faulty};
use crate::support::{
    Repo, files_in,
    github::GitHub,
    terminal::{Terminal, eventually},
};

fn database(repo: &Repo) -> PathBuf {
    repo.root.join(".git/fixdeck/state.db")
}

fn set_aside(repo: &Repo) -> Vec<Vec<u8>> {
    let all = files_in(&repo.root.join(".git/fixdeck")).into_iter();
    all.filter(|(name, _)| {
        name.starts_with("state.db.damaged-") && !name.ends_with("-wal") && !name.ends_with("-shm")
    })
    .map(|(_, bytes)| bytes)
    .collect()
}

#[test]
fn each_damaged_database_is_set_aside_as_it_is() {
    let repo = approved();
    let whole = fs::read(database(&repo)).unwrap();
    let damaged = [
        b"not a database, but long enough for one".repeat(9),
        whole[..6000].to_vec(),
    ];
    for (earlier, bytes) in damaged.iter().enumerate() {
        fs::write(database(&repo), bytes).unwrap();
        repo.run("scan --tool ruff")
            .exits(0)
            .says("is set aside as")
            .says("starts without its decisions");
        assert_eq!(set_aside(&repo), damaged[..=earlier]);
    }
    assert_eq!(repo.run(FIX).exits(0).stderr, "");
    assert_eq!(repo.publishes("a.py"), FIXED);
}

#[test]
fn damage_in_one_table_costs_only_that_table() {
    let repo = approved();
    let diff = repo.run("diff").exits(0).stdout;
    let page = "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name = 'verdicts'";
    let at: u32 = rusqlite::Connection::open(database(&repo))
        .unwrap()
        .query_row(page, [], |row| row.get(0))
        .unwrap();
    let mut bytes = fs::read(database(&repo)).unwrap();
    bytes[at as usize..][..512].fill(0xaa);
    fs::write(database(&repo), &bytes).unwrap();
    let after = repo
        .run("diff")
        .exits(0)
        .says("starts without its verdicts\n");
    assert_eq!((after.stdout, set_aside(&repo)), (diff, vec![bytes]));
}

#[test]
fn a_newer_database_is_refused_and_left_alone() {
    let repo = approved();
    rusqlite::Connection::open(database(&repo))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    let before = fs::read(database(&repo)).unwrap();
    for command in ["scan --tool ruff", FIX, "apply", PR, "stats"] {
        let refused = repo.run(command).exits(2);
        refused
            .says("a newer fixdeck wrote it (format 99")
            .says("upgrade fixdeck");
    }
    assert!(fs::read(database(&repo)).unwrap() == before && set_aside(&repo).is_empty());
}

#[test]
fn beside_a_workbench_reading_and_delivering_go_on_and_deciding_names_the_holder() {
    let repo = approved();
    let mut first = Terminal::open(&repo, "--tool ruff");
    first.sees("F401");
    let holder = "another fixdeck holds this repository (the workbench, process ";
    repo.run(FIX).exits(2).says(holder);
    assert_eq!(
        Terminal::open(&repo, "--tool ruff")
            .sees("another fixdeck holds")
            .ends(),
        2
    );
    repo.json("scan --tool ruff");
    assert_eq!(repo.publishes("a.py"), FIXED);
    first.signal("KILL").ends();
    repo.json(FIX);
}

#[test]
fn many_at_once_each_finish_or_name_the_holder() {
    let mut repo = faulty();
    let github = GitHub::behind(&mut repo);
    for command in [FIX, PR, "apply --tool ruff"] {
        let outputs = std::thread::scope(|scope| {
            [(); 4]
                .map(|()| scope.spawn(|| repo.run(command)))
                .map(|one| one.join().unwrap())
        });
        let (done, refused): (Vec<_>, Vec<_>) =
            outputs.into_iter().partition(|one| one.code == Some(0));
        assert!(!done.is_empty(), "{command}: {}", refused[0].stderr);
        for output in refused {
            output
                .exits(2)
                .says("another fixdeck holds this repository");
        }
    }
    assert_eq!((repo.pushed_branches().len(), github.pulls().len()), (1, 1));
    assert_eq!(repo.read("a.py"), FIXED);
}

#[test]
fn a_tool_ends_with_a_fixdeck_that_is_killed() {
    let repo = faulty();
    let slow = repo.script("../slow", "echo $$ > ~/pid; sleep 600; echo late > a.py");
    repo.configure(&format!("tools.ruff.command = ['{slow}']"));
    let mut fixdeck = repo.start("scan --tool ruff");
    let tool = repo.waiting_process();
    fixdeck.kill().unwrap();
    fixdeck.wait().unwrap();
    repo.waits_for_the_end_of(&tool);
    eventually(|| "the slot".into(), || repo.json("clean")["in_use"] == 0);
    assert_eq!(repo.read("a.py"), FAULTY);
}

#[test]
fn a_tool_ends_with_a_fixdeck_that_is_killed_as_the_tool_starts() {
    let repo = faulty();
    let killer = repo.script("../killer", "echo $$ > ~/pid; kill -9 $PPID; sleep 600");
    repo.configure(&format!("tools.ruff.command = ['{killer}']"));
    for _ in 0..10 {
        assert_eq!(repo.run("scan --tool ruff").code, None);
        repo.waits_for_the_end_of(&repo.waiting_process());
    }
}
