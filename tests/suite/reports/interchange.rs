//! The formats that many tools share, and those of tools that name no lines.

use serde_json::{Value, json};

use super::{places, report, under};
use crate::support::{Repo, list, signals, text};

const SOURCE: (&str, &str) = ("src/a b.js", "let s = '😀é'; bad(1);\r\nworse();\r\n");

/// The diff lines of each edit.
fn diffs(repo: &Repo) -> Vec<String> {
    let fixed = repo.json("fix ../saved --no-llm");
    let added = |edit: &Value| {
        assert_eq!(edit["safety"], "unsafe");
        let lines = text(&edit["diff"]).split_inclusive('\n').skip(2);
        String::from_iter(lines.filter(|line| line.starts_with('+')))
    };
    list(&fixed["edits"]).iter().map(added).collect()
}

#[test]
fn sarif_with_base_uris_rule_help_suppressions_and_fixes() {
    let repo = Repo::new(&[SOURCE, ("lib/a b.js", "")]);
    let file = json!({"uri": "a%20b.js", "uriBaseId": "SRC"});
    let at = |region: Value| json!([{"physicalLocation": {"artifactLocation": {"index": 0}, "region": region}}]);
    let call = json!({"startLine": 1, "startColumn": 16, "endColumn": 19});
    let said = |words: &str| json!({"text": words});
    let results = json!([
        {"rule": {"index": 0, "toolComponent": {"index": 0}}, "message": {"id": "m", "arguments": ["bad"]}, "locations": at(call.clone()),
         "fixes": [{"artifactChanges": [{"artifactLocation": file, "replacements": [{"deletedRegion": call, "insertedContent": {"text": "\ngood"}}]}]}]},
        {"ruleId": "by-offset", "level": "note", "message": said("See [here](1)."), "locations": at(json!({"charOffset": 24, "charLength": 5})),
         "suppressions": [{"kind": "external", "status": "rejected"}]},
        {"ruleId": "whole-line", "message": said("m"), "locations": at(json!({"startLine": 2}))},
        {"ruleId": "hidden", "message": said("m"), "locations": at(json!({"startLine": 2})), "suppressions": [{"kind": "inSource"}]},
        {"ruleId": "passed", "kind": "pass", "message": said("m"), "locations": at(json!({"startLine": 2}))},
        {"ruleId": "gone", "baselineState": "absent", "message": said("m"), "locations": at(json!({"startLine": 2}))},
    ]);
    let rule = json!({
        "id": "js/injection", "helpUri": "https://example.invalid/injection", "help": {"text": "Why it is bad."},
        "messageStrings": {"m": {"text": "Do not call {0} {{ever}}"}}, "properties": {"security-severity": "9.3"},
    });
    let mut log = json!({"version": "2.1.0", "runs": [{
        "tool": {"driver": {"name": "CodeQL"}, "extensions": [{"name": "queries", "rules": [rule]}]},
        "columnKind": "utf16CodeUnits",
        "originalUriBaseIds": {"SRC": {"uri": "src/", "uriBaseId": "ROOT"}, "ROOT": {"uri": "file:///C:/build/r/"}},
        "artifacts": [{"location": file}],
        "results": results,
    }]});
    let scan = repo
        .scan_saved(log.to_string())
        .exits(0)
        .says("1 suppressed result")
        .json();
    let brief = |s: &&Value| {
        format!(
            "{} {} {:?} {}",
            text(&s["rule"]),
            text(&s["severity"]),
            under(&repo, s),
            text(&s["message"])
        )
    };
    assert_eq!(
        Vec::from_iter(signals(&scan).iter().map(brief)),
        [
            "js/injection critical \"bad\" Do not call bad {ever}",
            "whole-line medium \"worse();\" m",
            "by-offset low \"worse\" See here."
        ]
    );
    assert_eq!(scan["groups"][0]["type"], "security");
    assert_eq!(
        signals(&scan)[0]["url"],
        "https://example.invalid/injection"
    );
    assert_eq!(
        scan["help"],
        json!({"codeql": {"js/injection": "Why it is bad."}})
    );
    assert_eq!(diffs(&repo), ["+let s = '😀é'; \r\n+good(1);\r\n"]);
    assert_eq!(signals(&repo.json("scan ../saved --tool codeql")).len(), 3);

    log["runs"][0]["results"] = json!([]);
    log["runs"][0]["invocations"] = json!([{"executionSuccessful": false}]);
    repo.scan_saved(log.to_string())
        .exits(2)
        .says("codeql says in it that its run failed");
    repo.scan_saved(r#"{"version": "1.0.0", "runs": []}"#)
        .exits(2)
        .says("it is SARIF 1.0.0");
}

#[test]
fn the_sarif_that_scan_writes_reads_back_the_same() {
    let repo = Repo::corpus().without_linters();
    let reports = [
        "ruff-check.json",
        "eslint.json",
        "mypy.jsonl",
        "clippy.jsonl",
    ]
    .map(report)
    .join(" ");
    let args = format!("{reports} --path app --path web --path rust");
    let sarif = repo.run(&format!("scan {args} --format sarif")).exits(0);
    let log = sarif.json();
    assert_eq!(
        (&log["version"], list(&log["runs"]).len()),
        (&json!("2.1.0"), 4)
    );
    for run in list(&log["runs"]) {
        assert_eq!(run["columnKind"], "unicodeCodePoints");
        for result in list(&run["results"]) {
            let uri = &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
            assert!(
                text(uri).bytes().all(|byte| byte.is_ascii_graphic()),
                "{uri}"
            );
            assert!(
                list(&run["tool"]["driver"]["rules"])
                    .iter()
                    .any(|rule| rule["id"] == result["ruleId"])
            );
        }
    }
    let essence = |scan: Value| {
        let fields = [
            "id",
            "path",
            "line",
            "column",
            "end_line",
            "end_column",
            "severity",
            "message",
        ];
        Vec::from_iter(
            signals(&scan)
                .iter()
                .map(|s| (fields.map(|key| s[key].clone()), s["fix"].clone())),
        )
    };
    assert_eq!(
        essence(repo.scan_saved(sarif.stdout).exits(0).json()),
        essence(repo.json(&format!("scan {args}")))
    );
    let clean = repo
        .run(&format!("scan {reports} --rule none --format sarif"))
        .exits(0)
        .json();
    assert_eq!(clean["runs"][0]["results"], json!([]));
}

#[test]
fn rdjson_checkstyle_gitlab_github_and_plain_lines() {
    let repo = Repo::new(&[SOURCE]);
    let path = SOURCE.0;
    let bytes = json!({"start": {"line": 1, "column": 19}, "end": {"line": 1, "column": 22}});
    let rdjsonl = json!({
        "message": "m", "source": {"name": "Vet"}, "code": {"value": "R1"}, "severity": "ERROR",
        "location": {"path": path, "range": bytes},
        "suggestions": [{"range": bytes, "text": "good"}, {"range": {"start": {"line": 2}}, "text": "better();"}],
    });
    let gitlab = |location: Value| json!([{"description": "m", "check_name": "R1", "severity": "CRITICAL", "location": location}]);
    for (content, expected) in [
        (
            format!(
                "<checkstyle><file name='{path}'><error line='1' column='15' severity='Error' message='m' source='R1'/></file></checkstyle>"
            ),
            "report R1 src/a b.js:1:15",
        ),
        (
            gitlab(json!({"path": path, "lines": {"begin": 2}})).to_string(),
            "report R1 src/a b.js:2:1",
        ),
        (
            format!("::error file={path},line=1,col=15,title=R1::m"),
            "report R1 src/a b.js:1:15",
        ),
        (
            format!("::ERROR line=2, File={path}::m"),
            "report finding src/a b.js:2:1",
        ),
        (
            format!("{path}:1:15: error: m [R1]"),
            "report R1 src/a b.js:1:15",
        ),
        (
            format!("  {path}:2:  ERROR:  R1 m  "),
            "report R1 src/a b.js:2:1",
        ),
        (
            format!("{path}(1,15): error R1: m"),
            "report R1 src/a b.js:1:15",
        ),
        (rdjsonl.to_string(), "vet R1 src/a b.js:1:15"),
    ] {
        let scan = repo.scan_saved(&content).exits(0).json();
        assert_eq!(places(&scan), [expected], "{content}");
        let signal = signals(&scan)[0];
        assert_eq!(
            (text(&signal["severity"]), text(&signal["message"])),
            ("high", "m"),
            "{content}"
        );
    }
    assert_eq!(diffs(&repo), ["+let s = '😀é'; good(1);\r\n+better();\r\n"]);
}

#[test]
fn a_diff_from_an_unknown_formatter_is_safe_only_if_it_moves_blanks() {
    let repo = Repo::new(&[("é.go", "x:=1\n"), ("b.go", "y := 1\n")]);
    let diff = "diff --git a b\n--- \"a/\\303\\251.go\"\n+++ \"b/\\303\\251.go\"\n@@ -1 +1 @@\n-x:=1\n+x := 1\n--- b.go.orig\n+++ b.go\n@@ -1 +1 @@\n-y := 1\n+y := 2\n";
    repo.write("../saved", diff);
    repo.fix_and_apply("../saved --no-llm --approve safe");
    assert_eq!(
        [repo.read("é.go"), repo.read("b.go")],
        ["x := 1\n", "y := 1\n"]
    );
}

#[test]
fn pip_audit_lands_on_the_requirement_with_the_bump_as_its_fix() {
    let repo = Repo::new(&[
        (
            "requirements.txt",
            "# flask==0.5\nflask-login==0.5\nFlask[async] == 0.5 ; python_version > '3'\nidna\n",
        ),
        (
            "pyproject.toml",
            "[project]\nname = 'flask'\ndependencies = ['flask>=0.4', 'six>=1,<2']\n",
        ),
    ]);
    let package = |name: &str, version: &str, vulns: Value| json!({"name": name, "version": version, "vulns": vulns});
    let one = |id: &str, fixed: Value| json!({"id": id, "fix_versions": fixed});
    let dependencies = json!([
        package("flask", "0.5", json!([one("A", json!(["0.12.3", "1.0"])), one("B", json!(["0.9"]))])),
        package("idna", "2.0", json!([one("C", json!([]))])),
        package("six", "1.0", json!([one("D", json!(["2.1"]))])),
        package("deep", "1.0", json!([one("E", json!(["2"]))])),
        {"name": "local", "skip_reason": "not on PyPI"},
    ]);
    for content in [
        json!({"dependencies": dependencies, "fixes": []}),
        dependencies,
    ] {
        let scan = repo
            .scan_saved(content.to_string())
            .exits(0)
            .says("local was not audited")
            .json();
        let expected = [
            "A pyproject.toml:3:18",
            "A requirements.txt:3:1",
            "B pyproject.toml:3:18",
            "B requirements.txt:3:1",
            "C requirements.txt:4:1",
            "D pyproject.toml:3:32",
            "E requirements.txt:1:1",
        ];
        assert_eq!(
            places(&scan),
            expected.map(|place| format!("pip-audit {place}"))
        );
    }
    assert_eq!(
        diffs(&repo),
        [
            "+dependencies = ['flask>=0.12.3', 'six>=1,<2']\n",
            "+Flask[async] == 0.12.3 ; python_version > '3'\n"
        ]
    );
}

#[test]
fn psscriptanalyzer_in_each_shape_that_convertto_json_gives() {
    let repo = Repo::corpus();
    let extent = json!({"StartLineNumber": 2, "StartColumnNumber": 22, "EndLineNumber": 2, "EndColumnNumber": 25, "Text": "gci"});
    let record = json!({
        "RuleName": "PSAvoidUsingCmdletAliases", "Message": "m", "Severity": 1, "Extent": extent,
        "ScriptPath": "C:\\r\\ps\\Tools.ps1", "SuggestedCorrections": ["Microsoft.CorrectionExtent"],
    });
    let selected = json!({"rulename": "PSAvoidUsingCmdletAliases", "message": "m", "severity": "Warning", "scriptname": "Tools.ps1", "line": 2, "column": 22});
    for content in [
        record.to_string(),
        format!("WARNING: Resulting JSON is truncated\n[{record}]"),
        selected.to_string(),
    ] {
        let scan = repo.scan_saved(&content).exits(0).json();
        assert_eq!(
            places(&scan),
            ["psscriptanalyzer PSAvoidUsingCmdletAliases ps/Tools.ps1:2:20"]
        );
        assert_eq!(signals(&scan)[0]["severity"], "medium");
    }
}
