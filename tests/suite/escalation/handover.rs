//! From finished runs to the queue, the working tree and the pull request.

use serde_json::json;

use super::{FIX_FIRST, FIX_SECOND, RUN, SOURCE};
use crate::support::{RUFF, Repo, text};

#[test]
fn created_deleted_and_executable_files_reach_the_pull_request_and_the_tree() {
    let agent = format!(
        "{FIX_FIRST}; {FIX_SECOND}; mkdir new; echo hi > new/file.txt; rm old.txt; chmod +x a.py tool.sh; git commit -qam mine"
    );
    // A run delivers only what is needed, so a test needs each of these.
    let test = "import os\n\n\ndef test_files():\n    assert os.path.exists('new/file.txt') and not os.path.exists('old.txt')\n    assert os.access('a.py', os.X_OK) and os.access('tool.sh', os.X_OK)\n";
    let run = "run --tool ruff,pytest --format json";
    let make = || {
        Repo::new(&[
            RUFF,
            ("a.py", SOURCE),
            ("old.txt", "old\n"),
            ("tool.sh", "true\n"),
            ("test_files.py", test),
        ])
        .tiers(&[("one", &agent)], "")
    };
    let repo = make();
    let branch = text(&repo.run(&format!("{run} --pr")).exits(0).json()["pr"]["branch"]).to_owned();
    let expected = " mode change 100644 => 100755 a.py\n create mode 100644 new/file.txt\n delete mode 100644 old.txt\n mode change 100644 => 100755 tool.sh\n";
    assert_eq!(
        repo.remote(&format!("diff --summary main {branch}")),
        expected
    );
    let repo = make();
    repo.run(&format!("{run} --apply")).exits(0);
    repo.git("add -A");
    assert_eq!(repo.git("diff --cached --summary"), expected);
}

#[test]
fn three_shards_imported_give_the_same_edits_as_one_run() {
    // Mends the files that its prompt names.
    let agent = "for file in $(grep -o 'm[0-9]*\\.py' \"$1\"); do sed -i.old 's/first/a/; s/second/1/' $file; rm $file.old; done";
    for (sources, flags) in [
        ([SOURCE, "import os\n", "import re\n", "x = 1\n"], ""),
        ([SOURCE, "import os\n", "x = 1\n", "x = 1\n"], "--strict"),
        (["import os\n"; 4], ""),
    ] {
        let files: Vec<_> = (0..8)
            .map(|n| {
                (
                    format!("m{n}.py"),
                    if n == 4 { "x = 2\n" } else { sources[n % 4] },
                )
            })
            .chain([(RUFF.0.into(), RUFF.1)])
            .collect();
        let make = || {
            Repo::new(
                &files
                    .iter()
                    .map(|(path, content)| (path.as_str(), *content))
                    .collect::<Vec<_>>(),
            )
            .tiers(&[("one", agent)], "")
        };
        let whole = make();
        let merged = make();
        whole.run(&format!("{RUN} {flags} --apply")).exits(0);
        for shard in 1..=3 {
            make()
                .run(&format!(
                    "{RUN} {flags} --shard {shard}/3 --output {}",
                    merged.root.join("../results").display()
                ))
                .exits(0);
        }
        assert_eq!(
            merged.json("import ../results"),
            merged.json("import ../results")
        );
        assert_eq!(
            (
                merged.run("diff").stdout.as_str(),
                &merged.json("stats")["runs"]
            ),
            ("", &json!(3))
        );
        merged.json("import ../results --approve");
        assert_eq!(
            merged.json("pr --tool ruff")["files_changed"],
            json!(whole.git("diff --name-only").lines().collect::<Vec<_>>())
        );
        merged.run("apply").exits(0);
        assert_eq!(merged.git("diff"), whole.git("diff"));
    }
}

#[test]
fn a_run_that_overlaps_another_is_approved_whole_or_not_at_all() {
    let files = [RUFF, ("a.py", "print(first)\n"), ("b.py", "print(first)\n")];
    let merged = Repo::new(&files);
    for name in ["a", "b"] {
        let agent = format!(
            "echo 'first = \"{name}\"' > util.py; printf 'from util import first\n\nprint(first)\n' > {name}.py"
        );
        Repo::new(&files)
            .tiers(&[("one", &agent)], "")
            .run(&format!(
                "{RUN} {name}.py --output {}/../{name}",
                merged.root.display()
            ))
            .exits(0);
    }
    merged
        .run("import ../a ../b --approve")
        .exits(2)
        .says("none of that run's edits was approved");
    assert_eq!(
        merged.json("apply")["files_changed"],
        json!(["a.py", "util.py"])
    );
}
