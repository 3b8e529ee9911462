//! Features, code behind a `cfg`, denied lints, and fixes that leave nothing to do.

use super::{added, assert_edit, assert_forms, places};
use crate::support::{CARGO, Repo, signals, text};

const ONE: &str = "pub fn one() -> i32 {\n    return 1;\n}\n";

fn with_features(features: &str, files: &[(&str, &str)]) -> Repo {
    let manifest = format!("{}[features]\n{features}\n", CARGO.1);
    Repo::new(
        &[
            files,
            &[
                ("Cargo.toml", &manifest),
                (".gitignore", "target\nCargo.lock\n"),
            ],
        ]
        .concat(),
    )
}

#[test]
fn an_import_that_a_feature_needs_stays_under_either_policy() {
    let library = format!(
        "use std::collections::HashMap;\n\n{ONE}\n#[cfg(feature = \"index\")]\npub fn index() -> HashMap<i32, i32> {{\n    return HashMap::new();\n}}\n"
    );
    let repo = with_features("index = []", &[("src/lib.rs", &library)]);
    let fixed = repo.json("fix --no-llm --approve verified");
    assert_edit(&fixed, "-use std", "regressed", "HashMap");
    assert_eq!(added(&repo), ["1", "HashMap::new()"]);
    repo.forget();
    repo.json("fix --no-llm --approve safe");
    repo.run("apply").exits(0);
    assert!(repo.read("src/lib.rs").starts_with("use std"));
}

#[test]
fn a_set_that_does_not_build_is_named_and_the_others_count() {
    let library = format!(
        "{ONE}\n#[cfg(feature = \"nightly\")]\ncompile_error!(\"needs nightly\");\n\n#[cfg(not(feature = \"std\"))]\npub fn two() -> i32 {{\n    return 2;\n}}\n\n#[cfg(feature = \"std\")]\npub fn three() {{}}\n"
    );
    let test = "#[test]\nfn works() {\n    sample::three();\n}\n";
    let repo = with_features(
        "default = ['std']\nstd = []\nnightly = []",
        &[("src/lib.rs", &library), ("tests/a.rs", test)],
    );
    repo.run("fix --no-llm --approve verified")
        .exits(0)
        .says("not run with `--all-features`, which fails on the base: src/lib.rs: needs nightly");
    assert_eq!(added(&repo), ["1", "2"]);
    repo.run("pr").exits(0);
}

#[test]
fn the_sets_are_those_of_the_workflow() {
    let library = "#[cfg(feature = \"a\")]\npub fn a() -> i32 {\n    return 1;\n}\n\n#[cfg(feature = \"b\")]\npub fn b() -> i32 {\n    return 2;\n}\n";
    let workflow = "jobs:\n  test:\n    steps:\n      - run: cargo clippy --features b\n";
    let repo = with_features(
        "a = []\nb = []",
        &[
            ("src/lib.rs", library),
            (".github/workflows/ci.yml", workflow),
        ],
    );
    assert_eq!(
        places(&repo.json("scan --no-extras")),
        ["clippy clippy::needless_return src/lib.rs:8:5"]
    );
    assert!(
        repo.run("doctor")
            .stdout
            .contains("built with `--features=b`")
    );
}

#[test]
fn what_another_platform_may_need_is_left_for_a_person() {
    let library = format!(
        "use std::io::Write;\nuse std::path::Path;\n\n#[cfg(windows)]\nmod drives;\n\n{ONE}
pub fn depth() -> i32 {{
    let mut depth = 1;
    #[cfg(target_os = \"redox\")]
    {{
        depth += 1;
        std::io::stdout().flush().unwrap();
    }}
    depth
}}
"
    );
    let drives = "use super::*;\n\npub fn root() -> &'static Path {\n    Path::new(\"C:\")\n}\n";
    let files = [CARGO, ("src/lib.rs", &library), ("src/drives.rs", drives)];
    let repo = Repo::new(&files);
    let fixed = repo.json("fix --no-llm --approve verified --tool clippy");
    assert_edit(
        &fixed,
        "-use std::io::Write",
        "unverified",
        "cfg(target_os = \"redox\")",
    );
    assert_edit(&fixed, "-use std::path::Path", "unverified", "left for you");
    assert_edit(
        &fixed,
        "-    let mut depth",
        "unverified",
        "it changes `depth`",
    );
    assert_eq!(added(&repo), ["1"]);
    repo.forget();
    repo.json("fix --no-llm --approve safe --tool clippy");
    repo.run("apply").exits(0);
    assert_eq!(repo.read("src/lib.rs"), library.replace("return 1;", "1"));
}

#[test]
fn a_denied_lint_hides_no_finding_and_keeps_its_rank() {
    let main = "fn main() {\n    let one = sample::one();\n    println!(\"{}\", one == one);\n}\n";
    let library = format!(
        "#![deny(clippy::all)]\n\n{ONE}\n{}",
        ONE.replace("one", "two")
    );
    let repo = Repo::new(&[CARGO, ("src/lib.rs", &library), ("src/main.rs", main)]);
    let scan = repo.json("scan --tool clippy");
    let ranks: Vec<_> = signals(&scan)
        .iter()
        .map(|signal| text(&signal["severity"]))
        .collect();
    assert_eq!(ranks, ["high"; 3]);
    repo.json("fix --no-llm --approve verified");
    assert_eq!(added(&repo), ["1", "1"]);
}

#[test]
fn a_chain_of_safe_fixes_does_not_empty_a_test() {
    let library = "#[test]\nfn is_sync() {\n    let data = vec![1];\n    &data as &dyn Sync;\n}\n\n#[test]\nfn adds() {\n    let one = 1;\n    Some(one.clone());\n}\n";
    let repo = Repo::new(&[CARGO, ("src/lib.rs", library)]);
    repo.json("fix --no-llm --approve safe --tool clippy");
    repo.run("apply --force");
    let after = repo.read("src/lib.rs");
    assert!(
        after.contains("&data as &dyn Sync;") && !after.contains("\n    one;"),
        "{after}"
    );
}

#[test]
fn clippys_text_names_each_lint_and_a_failed_build_is_not_clean() {
    let library = "pub fn blank(text: &str) -> bool {\n    let (_é, spare) = (0, 1);\n    let more = 2;\n    text.len() == 0\n}\n";
    let repo = Repo::new(&[CARGO, ("src/lib.rs", library), (".gitignore", "target\n")]);
    let expected = [
        "clippy clippy::len_zero src/lib.rs:4:5",
        "clippy unused_variables src/lib.rs:2:14",
        "clippy unused_variables src/lib.rs:3:9",
    ];
    let forms = [
        "cargo clippy",
        "cargo clippy --color always -- -D warnings",
        "cargo clippy --message-format json",
    ];
    assert_forms(&repo, &forms, &expected);

    repo.write("build.rs", "fn main() {\n    std::process::exit(1);\n}\n");
    repo.commit();
    for form in forms {
        repo.exec("sh", &format!("-c '{form} > ../log 2>&1'"));
        repo.run("scan ../log --check")
            .exits(2)
            .says("the build failed");
    }
    repo.run("scan --tool clippy --check")
        .exits(2)
        .says("custom build command");
}
