//! Every report in the corpus: its count, and the exact text under each of its spans.

use std::collections::BTreeMap;

use super::{places, report, under};
use crate::support::{Repo, corpus, files_in, list, signals, text};

/// A rule, and all that may stand under its spans. A format without ends spans the rest of the
/// line, and for those a text that ends in `…` is only the start.
type Spans = &'static [(&'static str, &'static [&'static str])];

const RUFF_SPANS: Spans = &[
    ("F541", &["f\"x\"", "f\"y\"", "f\"size\""]),
    ("F821", &["reveal_type", "undefined_name"]),
    ("F401", &["os", "json", "getcwd", "path"]),
];
const RUFF_STARTS: Spans = &[
    ("F541", &["f\"x\"…", "f\"y\"", "f\"size\"…"]),
    ("F821", &["reveal_type(ints)", "undefined_name)"]),
];
/// mypy's columns are wrong after text that is not ASCII, so there the span is the whole line.
const MYPY_SPANS: Spans = &[
    ("arg-type", &["ints"]),
    ("name-defined", &["e = (\"😀😀\", undefined_name)"]),
];
const MYPY_LINES: Spans = &[
    ("assignment", &["ignored: int = \"a\"…"]),
    ("name-defined", &["e = (\"😀😀\", undefined_name)"]),
];
const BANDIT: Spans = &[("B307", &["eval(\"1\")"]), ("B404", &["import subprocess"])];
const ESLINT: Spans = &[
    ("prefer-const", &["n", "a", "b", "c"]),
    ("eqeqeq", &["=="]),
    ("no-var", &["var unused = 1;"]),
];
const SHELLCHECK: Spans = &[("SC2086", &["$1", "$2"]), ("SC2006", &["`ls $2`"])];
const PYLINT: Spans = &[("W0123", &["eval(\"1\")"]), ("E0001", &[":"])];
const FAILING_LINES: Spans = &[(
    "test-failure",
    &[
        "raise RuntimeError(…",
        "divide(1, 0)",
        "assert text == \"x\"",
        "raise ValueError(…",
        "assert divide(1, 1) == 2",
    ],
)];
const UNLOADED: Spans = &[("test-failure", &["import module_that_is_missing"])];
const PESTER: Spans = &[(
    "test-failure",
    &[
        "It 'halves <n>'…",
        "BeforeAll { . $PSScriptRoot/Tools.ps1 }",
    ],
)];

const REPORTS: &[(&str, &str, usize, Spans)] = &[
    ("bandit.json", "bandit", 15, BANDIT),
    ("bandit.sarif", "bandit", 15, BANDIT),
    ("black.diff", "black", 10, &[]),
    ("cargo-fmt.txt", "rustfmt", 2, &[]),
    (
        "clippy.jsonl",
        "clippy",
        7,
        &[("clippy::needless_return", &["return …"])],
    ),
    ("eslint.json", "eslint", 12, ESLINT),
    ("eslint.sarif", "eslint", 12, ESLINT),
    ("flake8.txt", "flake8", 53, RUFF_STARTS),
    ("isort.diff", "isort", 5, &[]),
    (
        "mypy-1.13-syntax-error.txt",
        "mypy",
        1,
        &[("syntax", &["def broken(:"])],
    ),
    ("mypy-1.13.jsonl", "mypy", 20, &[("arg-type", &["ints)…"])]),
    ("mypy-columns.txt", "mypy", 20, MYPY_SPANS),
    ("mypy-no-native-parser.jsonl", "mypy", 20, MYPY_SPANS),
    ("mypy-syntax-error.jsonl", "mypy", 2, &[]),
    ("mypy.jsonl", "mypy", 20, MYPY_SPANS),
    ("mypy.txt", "mypy", 20, MYPY_LINES),
    ("pester.junit.xml", "pester", 2, PESTER),
    ("pester.nunit25.xml", "pester", 2, PESTER),
    (
        "pester.nunit3.xml",
        "pester",
        2,
        &[(
            "test-failure",
            &["It 'halves <n>'…", "BeforeAll { throw 'setup failed' }"],
        )],
    ),
    (
        "pydocstyle-d101-d103.txt",
        "pydocstyle",
        19,
        &[("D101", &["class …"])],
    ),
    (
        "pydocstyle.txt",
        "pydocstyle",
        43,
        &[("D103", &["def …", "async def …"])],
    ),
    ("pylint.json", "pylint", 127, PYLINT),
    ("pylint.json2.json", "pylint", 10, PYLINT),
    ("pytest-collect-error.junit.xml", "pytest", 1, UNLOADED),
    ("pytest-collect-error.txt", "pytest", 1, UNLOADED),
    (
        "pytest-xunit1.junit.xml",
        "pytest",
        7,
        &[(
            "test-failure",
            &["def test_…", "@pytest.mark.parametrize(…"],
        )],
    ),
    ("pytest-xunit1.txt", "pytest", 7, FAILING_LINES),
    ("pytest.junit.xml", "pytest", 7, FAILING_LINES),
    ("pytest.txt", "pytest", 7, FAILING_LINES),
    (
        "ruff-0.8-syntax-error.json",
        "ruff",
        2,
        &[("invalid-syntax", &[":", "\n"])],
    ),
    ("ruff-check.concise.txt", "ruff", 66, RUFF_STARTS),
    ("ruff-check.diff", "ruff", 19, &[]),
    ("ruff-check.github.txt", "ruff", 66, RUFF_SPANS),
    ("ruff-check.gitlab.json", "ruff", 66, RUFF_SPANS),
    ("ruff-check.json", "ruff", 66, RUFF_SPANS),
    ("ruff-check.jsonl", "ruff", 66, RUFF_SPANS),
    ("ruff-check.rdjson", "ruff", 66, RUFF_SPANS),
    ("ruff-check.sarif", "ruff", 66, RUFF_SPANS),
    ("ruff-format.diff", "ruff-format", 12, &[]),
    ("ruff-format.json", "ruff-format", 13, &[]),
    (
        "shellcheck.checkstyle.xml",
        "shellcheck",
        9,
        &[("SC2086", &["$1", "$2`"])],
    ),
    (
        "shellcheck.diff",
        "diff",
        1,
        &[("change", &["\techo \"😀😀\" $1"])],
    ),
    ("shellcheck.json", "shellcheck", 9, SHELLCHECK),
    ("shellcheck.json1.json", "shellcheck", 9, SHELLCHECK),
    (
        "tsc.txt",
        "tsc",
        3,
        &[("TS2322", &["n: number = \"x\";", "\"x\"];", "outer: …"])],
    ),
];

#[test]
fn every_report_has_its_count_and_the_right_text_under_its_spans() {
    let names: Vec<&str> = REPORTS.iter().map(|(name, ..)| *name).collect();
    assert_eq!(
        Vec::from_iter(files_in(&corpus("reports")).into_keys()),
        names
    );
    let repo = Repo::corpus().without_linters();
    let mut every_span = String::new();
    for (name, tool, count, spans) in REPORTS {
        let output = repo
            .run(&format!("scan {} --format json", report(name)))
            .exits(0);
        assert!(
            !output.stderr.contains("skipped"),
            "{name}: {}",
            output.stderr
        );
        let scan = output.json();
        assert_eq!(
            list(&scan["groups"]).last().unwrap()["tool"],
            *tool,
            "{name}"
        );
        assert_eq!(signals(&scan).len(), *count, "{name}");
        let mut found: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for signal in signals(&scan) {
            assert_eq!(signal["stale"], false, "{name}: {signal}");
            if !text(&signal["path"]).ends_with(".ipynb") {
                found
                    .entry(text(&signal["rule"]))
                    .or_default()
                    .push(under(&repo, signal));
            }
        }
        for (rule, texts) in *spans {
            for span in &found[rule] {
                let fits = |text: &&str| {
                    text.strip_suffix('…')
                        .map_or(span == text, |start| span.starts_with(start))
                };
                assert!(texts.iter().any(fits), "{name}: {rule} is at {span:?}");
            }
        }
        for (rule, mut spans) in found {
            spans.dedup();
            every_span += &format!("{name} {rule} {spans:?}\n");
        }
    }
    insta::assert_snapshot!("spans", every_span);
}

#[test]
fn one_tools_forms_give_the_same_signals() {
    let repo = Repo::corpus().without_linters();
    let scan = |name: &str| {
        repo.json(&format!(
            "scan {} --path app --path web --path scripts",
            report(name)
        ))
    };
    let essence = |name: &str| {
        let scan = scan(name);
        let fields = ["id", "line", "column", "severity", "message"];
        Vec::from_iter(
            signals(&scan)
                .iter()
                .map(|signal| fields.map(|key| signal[key].clone())),
        )
    };
    let ruff = [
        "jsonl",
        "sarif",
        "rdjson",
        "gitlab.json",
        "github.txt",
        "concise.txt",
    ];
    for form in ruff {
        assert_eq!(
            essence(&format!("ruff-check.{form}")),
            essence("ruff-check.json"),
            "{form}"
        );
    }
    assert_eq!(essence("eslint.sarif"), essence("eslint.json"));
    assert_eq!(essence("shellcheck.json"), essence("shellcheck.json1.json"));
    assert_eq!(
        essence("shellcheck.checkstyle.xml"),
        essence("shellcheck.json1.json")
    );
    assert_eq!(
        places(&scan("mypy-columns.txt")),
        places(&scan("mypy.jsonl"))
    );
}

#[test]
fn the_same_finding_from_two_reports_or_two_tools_is_one_signal() {
    let repo = Repo::corpus().without_linters();
    let scan = |args: &str, names: &[&str]| {
        let paths: Vec<String> = names.iter().map(|name| report(name)).collect();
        repo.json(&format!("scan {args} {}", paths.join(" ")))
    };
    for (names, count) in [
        (
            &[
                "ruff-check.concise.txt",
                "ruff-check.github.txt",
                "ruff-check.sarif",
                "ruff-check.json",
            ][..],
            66,
        ),
        (&["bandit.json", "bandit.sarif"], 15),
        (&["mypy.txt", "mypy.jsonl", "mypy-1.13.jsonl"], 20),
        (
            &["pytest.txt", "pytest.junit.xml", "pytest-xunit1.junit.xml"],
            7,
        ),
        (
            &[
                "pester.junit.xml",
                "pester.nunit25.xml",
                "pester.nunit3.xml",
            ],
            2,
        ),
    ] {
        assert_eq!(signals(&scan("", names)).len(), count, "{names:?}");
    }
    let mut names = [
        "flake8.txt",
        "pylint.json",
        "bandit.json",
        "ruff-check.json",
    ];
    let merged = scan("--path app/shared_fix.py --path app/bom_import.py", &names);
    let imports: Vec<_> = signals(&merged)
        .into_iter()
        .filter(|s| ["F401", "W0611"].contains(&text(&s["rule"])))
        .collect();
    assert_eq!(imports.len(), 3, "{merged}");
    for signal in imports {
        assert_eq!(
            (&signal["fix"], &signal["also"]),
            (&"safe".into(), &serde_json::json!(["flake8", "pylint"]))
        );
    }
    let forwards = scan("", &names);
    names.reverse();
    assert_eq!(scan("", &names), forwards);
    // One that is asked for by its own name is not lost in another.
    assert_eq!(signals(&scan("--rule W0123", &names)).len(), 12);
    assert_eq!(signals(&scan("--rule W0123,B307", &names)).len(), 12);
}
