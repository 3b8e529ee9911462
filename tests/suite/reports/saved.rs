//! Reports as people save them.

use std::io::Write;

use serde_json::{Value, json};

use super::{places, report};
use crate::support::{Repo, Tool, lacks, signals};

/// One for each reader.
const SAMPLES: &[&str] = &[
    "ruff-check.json",
    "ruff-check.sarif",
    "ruff-check.rdjson",
    "ruff-check.gitlab.json",
    "ruff-check.github.txt",
    "ruff-check.concise.txt",
    "mypy.jsonl",
    "mypy.txt",
    "bandit.json",
    "pydocstyle.txt",
    "pylint.json2.json",
    "eslint.json",
    "tsc.txt",
    "clippy.jsonl",
    "cargo-fmt.txt",
    "shellcheck.json1.json",
    "shellcheck.checkstyle.xml",
    "shellcheck.diff",
    "pytest.junit.xml",
    "pytest-collect-error.txt",
    "pester.nunit3.xml",
];

fn sample(name: &str) -> String {
    let text = std::fs::read_to_string(report(name)).unwrap();
    text.trim_start_matches('\u{feff}').to_owned()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive
            .start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Every sample gives the same queue after `save`, and `skipped` lines are counted aloud for each.
fn reads_the_same(save: impl Fn(&str) -> Vec<u8>, skipped: Option<&str>) {
    let repo = Repo::corpus().without_linters();
    for (index, name) in SAMPLES.iter().enumerate() {
        repo.write(&format!("../plain/{index}"), sample(name));
        repo.write(&format!("../saved/{index}"), save(&sample(name)));
    }
    // Forms of one tool would cover for each other, so each goes in a batch of its own.
    let mut batches: Vec<Vec<usize>> = Vec::new();
    for (index, name) in SAMPLES.iter().enumerate() {
        let nth = SAMPLES[..index]
            .iter()
            .filter(|other| other[..4] == name[..4])
            .count();
        batches.resize(batches.len().max(nth + 1), Vec::new());
        batches[nth].push(index);
    }
    for batch in batches {
        let scan = |folder: &str| {
            let files = batch.iter().map(|index| format!(" ../{folder}/{index}"));
            repo.run(&format!("scan --format json{}", String::from_iter(files)))
                .exits(0)
        };
        let saved = scan("saved");
        assert_eq!(saved.json(), scan("plain").json(), "{batch:?}");
        let told = saved.stderr.matches(skipped.unwrap_or("skipped")).count();
        assert_eq!(told, skipped.map_or(0, |_| batch.len()), "{}", saved.stderr);
    }
}

#[test]
fn in_utf_16_with_crlf() {
    let save = |text: &str| {
        let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    reads_the_same(save, None);
}

#[test]
fn gzipped_with_a_bom_and_colour() {
    let coloured = |line: &str| format!("\x1b[1;31m{line}\x1b[0m\n");
    reads_the_same(
        |text| {
            gzip(format!("\u{feff}{}", String::from_iter(text.lines().map(coloured))).as_bytes())
        },
        None,
    );
}

#[test]
fn in_a_ci_log_between_warnings_and_a_progress_bar() {
    let save = |text: &str| {
        let log = format!(
            "##[group]Run the linter\n[notice] A new release is available\nWorking... 40%\rWorking... 100%\n{}\nwarning: `a` is deprecated at 12:30:05\n##[error]Process completed with exit code 1.\n",
            text.trim_end_matches('\n')
        );
        let stamped = |line: &str| format!("lint\tRun\t2026-03-01T08:49:19.1234567Z {line}\n");
        String::from_iter(log.split_terminator('\n').map(stamped)).into_bytes()
    };
    reads_the_same(save, Some("6 lines skipped"));
}

#[test]
fn one_log_may_hold_several_tools() {
    let repo = Repo::corpus().without_linters();
    let names = [
        "ruff-check.concise.txt",
        "mypy.txt",
        "eslint.json",
        "shellcheck.diff",
        "tsc.txt",
        "pytest.junit.xml",
        "bandit.json",
    ];
    let apart = repo.json(&format!("scan {}", names.map(report).join(" ")));
    assert_eq!(
        repo.scan_saved(names.map(sample).join("\n"))
            .exits(0)
            .json(),
        apart
    );
}

#[test]
fn the_default_layouts_of_ruff_eslint_pylint_and_shellcheck() {
    if lacks(Tool::Node) || lacks(Tool::Shellcheck) {
        return;
    }
    let repo = Repo::corpus().with_node_in("web").with_shellcheck();
    for (command, json) in [
        (
            "ruff check --no-cache app notebooks",
            "ruff check --no-cache app notebooks --output-format=json",
        ),
        (
            "pylint app/unicode_cols.py",
            "pylint app/unicode_cols.py -f json",
        ),
        (
            "shellcheck -f gcc scripts/deploy.sh",
            "shellcheck -f json1 scripts/deploy.sh",
        ),
        (
            "cd web; node_modules/.bin/eslint",
            "cd web; node_modules/.bin/eslint -f json",
        ),
    ] {
        let [text, json] = [command, json].map(|line| {
            repo.scan_saved(repo.exec("sh", &format!("-c '{line}'")).stdout)
                .exits(0)
        });
        assert!(
            !text.stderr.contains("skipped"),
            "{command}: {}",
            text.stderr
        );
        assert!(!signals(&json.json()).is_empty());
        assert_eq!(places(&text.json()), places(&json.json()), "{command}");
    }
}

#[test]
fn in_a_folder_or_a_zip_of_artifacts() {
    let repo = Repo::corpus().without_linters();
    let tsc = sample("tsc.txt");
    let mypy = gzip(sample("mypy.jsonl").as_bytes());
    let files: [(&str, &[u8]); 3] = [
        ("web/tsc.log", tsc.as_bytes()),
        ("mypy.gz", &mypy),
        ("logo.png", b"\x89PNG\0"),
    ];
    for (name, bytes) in files.iter() {
        repo.write(&format!("../artifacts/{name}"), bytes);
    }
    repo.write("../artifacts.zip", zip(&files));
    let expected = repo.json(&format!(
        "scan {} {}",
        report("tsc.txt"),
        report("mypy.jsonl")
    ));
    for name in ["artifacts", "artifacts.zip"] {
        let output = repo.run(&format!("scan ../{name} --format json")).exits(0);
        let output = output
            .says("1 file skipped")
            .says(&format!("{name}/logo.png"));
        assert_eq!(output.json(), expected);
    }
    repo.scan_saved(zip(&files[2..]))
        .exits(2)
        .says("saved/logo.png: not a report");
    repo.scan_saved(zip(&[("a.json", &sample("bandit.json").as_bytes()[..900])]))
        .exits(2)
        .says("saved/a.json: ")
        .says("cut off");
    repo.scan_saved(&mypy[..mypy.len() / 2])
        .exits(2)
        .says("saved: the archive is cut off");
    std::fs::create_dir(repo.root.join("../empty")).unwrap();
    repo.run("scan ../empty")
        .exits(2)
        .says("empty: it holds no files");
}

#[test]
fn paths_from_another_machine_or_folder() {
    let files =
        ["svc/a.py", "svc/pkg/b.py", "other/a.py", "b.py", "é.py"].map(|path| (path, "x = 1\n"));
    let repo = Repo::new(&files);
    let resolved = |folder: &str, paths: &[&str]| {
        repo.write(
            "../saved",
            String::from_iter(paths.iter().map(|path| format!("{path}:1:1: wrong\n"))),
        );
        let saved = repo.root.with_file_name("saved");
        repo.run(&format!(
            "-C {folder} scan {} --format json",
            saved.display()
        ))
    };
    let paths =
        |scan: Value| Vec::from_iter(signals(&scan).iter().map(|signal| signal["path"].clone()));
    for (folder, printed, expected) in [
        ("svc", &["a.py"][..], &["svc/a.py"][..]),
        ("svc", &["svc/a.py"], &["svc/a.py"]),
        (".", &["/home/runner/work/r/r/svc/a.py"], &["svc/a.py"]),
        (".", &["D:\\a\\r\\r\\SVC\\Pkg\\b.py"], &["svc/pkg/b.py"]),
        (".", &[".\\svc\\pkg\\b.py"], &["svc/pkg/b.py"]),
        (".", &["/Users/u/r/e\u{301}.py"], &["é.py"]),
        // Together they show where the tool ran.
        (".", &["a.py", "pkg/b.py"], &["svc/a.py", "svc/pkg/b.py"]),
        (
            ".",
            &["/app/a.py", "/app/pkg/b.py"],
            &["svc/a.py", "svc/pkg/b.py"],
        ),
        (
            ".",
            &["/ci/svc/a.py", "/ci/other/a.py", "/ci/deleted/b.py"],
            &["other/a.py", "svc/a.py"],
        ),
    ] {
        assert_eq!(
            paths(resolved(folder, printed).exits(0).json()),
            expected,
            "{printed:?}"
        );
    }
    resolved(".", &["a.py"])
        .exits(2)
        .says("saved: ")
        .says("a.py could be other/a.py, svc/a.py");
    resolved(".", &["/usr/lib/python3/site-packages/x/b.py"])
        .exits(2)
        .says("not a committed file");
}

#[test]
fn an_empty_report_of_any_tool_is_clean() {
    let repo = Repo::new(&[("a.py", "")]);
    for clean in [
        "All checks passed!\n",
        "Success: no issues found in 3 source files\n",
        "...  [100%]\n3 passed in 0.02s\n",
        r#"{"comments": []}"#,
        r#"{"errors": [], "generated_at": "", "metrics": {}, "results": []}"#,
        r#"{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "x"}}, "results": []}]}"#,
        r#"[{"filePath": "/elsewhere/a.js", "messages": []}]"#,
        r#"{"dependencies": [{"name": "a", "version": "1", "vulns": []}], "fixes": []}"#,
        "<?xml version='1.0'?><checkstyle/>",
        "<testsuite><testcase name='a'/></testsuite>",
    ] {
        assert_eq!(
            repo.scan_saved(clean).exits(0).json(),
            json!({"groups": []}),
            "{clean}"
        );
        repo.run("scan ../saved --check").exits(0);
    }
}

#[test]
fn a_report_that_is_cut_anywhere_is_never_read_as_whole() {
    let repo = Repo::corpus().without_linters();
    for name in [
        "ruff-check.json",
        "ruff-check.sarif",
        "mypy.jsonl",
        "eslint.json",
        "pester.nunit3.xml",
        "shellcheck.checkstyle.xml",
        "shellcheck.diff",
        "pytest-collect-error.txt",
    ] {
        let whole = sample(name).into_bytes();
        for part in [&whole[..whole.len() / 3], &whole[..whole.len() * 3 / 5]] {
            repo.scan_saved(part).exits(2).says("saved: ").says("cut");
        }
    }
    let ruff = sample("ruff-check.json");
    repo.scan_saved(&ruff[ruff.len() / 2..])
        .exits(2)
        .says("cut");
    let concise = sample("ruff-check.concise.txt");
    let tail = &concise[concise.find("broken/").unwrap()..];
    repo.scan_saved(tail)
        .exits(0)
        .says("counts 66 findings, but it holds only 4");
    repo.scan_saved("Found 66 errors.\n")
        .exits(2)
        .says("not a report");
    let latin = b"[{\"description\": \"caf\xe9\", \"location\": {\"path\": \"a.py\"}}]";
    repo.scan_saved(latin)
        .exits(2)
        .says("line 1: the JSON is not UTF-8");
}
