//! A success delivers what the issues needed, and nothing else.

use serde_json::json;

use super::{FIX_FIRST, FIX_SECOND, FIX_SUM, RUN, SOURCE, SUM, attempts};
use crate::support::{RUFF, Repo, list};

fn status(repo: &Repo) -> String {
    repo.git("status --porcelain --untracked-files=all")
}

#[test]
fn deletions_litter_modes_and_other_edits_are_left_out_and_named() {
    let mess = "cp a.py before.py; rm LICENSE; echo trying > debug.log; mkdir tmp; echo 'print(1)' > tmp/try.py; \
                chmod +x notes.txt a.py; echo more >> README.md; echo 'B = 2' >> b.py";
    let repo = Repo::new(&[
        RUFF,
        ("a.py", SOURCE),
        ("b.py", "A = 1\n"),
        ("LICENSE", "Use it freely.\n"),
        ("notes.txt", "Plain text.\n"),
        ("README.md", "Read me.\n"),
    ])
    .tiers(
        &[("messy", &format!("{mess}; {FIX_FIRST}; {FIX_SECOND}"))],
        "",
    );
    let done = repo.run(&format!("{RUN} --apply")).exits(0);
    let run = done
        .says("left out as not needed: the deletion of LICENSE")
        .json();
    assert_eq!(status(&repo), " M a.py\n");
    assert_eq!(repo.git("diff --summary"), "");
    assert_eq!(
        run["attempts"][0]["left_out"],
        json!([
            "the deletion of LICENSE",
            "the edit of README.md",
            "the mode of a.py",
            "the edit of b.py",
            "the new before.py",
            "the new debug.log",
            "the mode of notes.txt",
            "the new tmp/try.py"
        ])
    );
}

#[test]
fn litter_beside_a_mended_test_is_left_out_too() {
    let agent = format!(
        "cp calc.py calc.py.orig; {FIX_SUM}; echo 'def test_try(): pass' > test_try.py; rm other.py"
    );
    let repo = Repo::new(&[SUM[0], SUM[1], ("other.py", "def f():\n    return 1\n")])
        .tiers(&[("messy", &agent)], "");
    repo.json("run --tool pytest --apply");
    assert_eq!(status(&repo), " M calc.py\n");
}

#[test]
fn what_a_fix_imports_is_delivered_though_no_tool_would_miss_it() {
    let agent = "mkdir pkg; : > pkg/__init__.py; echo 'first = 1' > pkg/util.py; echo 'second = 2' >> b.py; \
                 printf 'from b import second\\nfrom pkg.util import first\\n\\nprint(first, second)\\n' > a.py; \
                 echo 'third = 3' > pkg/spare.py";
    let repo = Repo::new(&[
        RUFF,
        ("a.py", "print(first, second)\n"),
        ("b.py", "A = 1\n"),
    ])
    .tiers(&[("one", agent)], "");
    repo.run(&format!("{RUN} --apply")).exits(0);
    assert_eq!(
        status(&repo),
        " M a.py\n M b.py\n?? pkg/__init__.py\n?? pkg/util.py\n"
    );
    assert_eq!(repo.exec("python", "a.py").exits(0).stdout, "1 2\n");
}

#[test]
fn a_module_that_shadows_another_may_go_and_one_may_move() {
    let test =
        "import colorsys\n\n\ndef test_black():\n    assert colorsys.rgb_to_hsv(0, 0, 0)[2] == 0\n";
    let stale = "def old():\n    return 1\n";
    let repo = Repo::new(&[
        ("colorsys.py", stale),
        ("test_a.py", test),
        ("LICENSE", "Free.\n"),
    ])
    .tiers(&[("one", "rm colorsys.py LICENSE")], "");
    repo.json("run --tool pytest --apply");
    assert_eq!(status(&repo), " D colorsys.py\n");

    let repo = Repo::new(&[("clac.py", "def add(a, b):\n    return a + b\n"), SUM[1]])
        .tiers(&[("one", "cp clac.py calc.py; rm clac.py")], "");
    repo.json("run --tool pytest --apply");
    assert_eq!(status(&repo), " D clac.py\n?? calc.py\n");
}

#[test]
fn a_mode_that_a_finding_asks_for_is_delivered() {
    let repo = Repo::new(&[
        ("ruff.toml", "lint.select = ['EXE']\n"),
        ("tool.py", "#!/usr/bin/env python\n"),
        ("notes.txt", "Plain text.\n"),
    ])
    .tiers(&[("one", "chmod +x tool.py notes.txt")], "");
    let run = repo.run(&format!("{RUN} --strict --apply")).exits(0).json();
    assert_eq!(attempts(&run), ["1 one improved"]);
    assert_eq!(
        repo.git("diff --summary"),
        " mode change 100644 => 100755 tool.py\n"
    );
}

#[test]
fn a_later_tier_does_not_inherit_litter() {
    let first = format!("{FIX_FIRST}; echo x > notes.md");
    let second = format!("echo * > ~/given; {FIX_SECOND}");
    let repo = super::broken().tiers(&[("one", &first), ("two", &second)], "");
    assert_eq!(list(&repo.run(RUN).exits(0).json()["edits"]).len(), 1);
    assert_eq!(repo.read("../given"), "a.py ruff.toml\n");
}
