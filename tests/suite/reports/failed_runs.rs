//! Reports whose silence proves nothing, and reports that must not be made to say more than they do.

use serde_json::{Value, json};

use super::places;
use crate::support::{Repo, list, signals};

fn repo() -> Repo {
    let files = [
        ("a.py", "name = 'é'; other = 1\nplain = 2\n"),
        ("a.go", "package a\n"),
        ("a.js", "let a;\n"),
    ];
    Repo::new(&files).without_linters()
}

fn sarif(run: Value) -> String {
    let mut whole = json!({"tool": {"driver": {"name": "lint"}}, "results": []});
    whole
        .as_object_mut()
        .unwrap()
        .extend(run.as_object().unwrap().clone());
    json!({"version": "2.1.0", "runs": [whole]}).to_string()
}

fn result(path: &str, line: usize, [start, end]: [usize; 2]) -> Value {
    let file = json!({"uri": path});
    let region = json!({"startLine": line, "startColumn": start, "endColumn": end});
    let replacement = json!({"deletedRegion": region, "insertedContent": {"text": "x"}});
    json!({
        "ruleId": "R",
        "message": {"text": "Wrong"},
        "locations": [{"physicalLocation": {"artifactLocation": file, "region": region}}],
        "fixes": [{"artifactChanges": [{"artifactLocation": file, "replacements": [replacement]}]}],
    })
}

#[test]
fn a_report_of_a_failed_run_never_passes() {
    let error = json!({"level": "error", "message": {"text": "bad rule"}});
    let reports = [
        (sarif(json!({"invocations": [{"executionSuccessful": true, "toolExecutionNotifications": [error]}]})), "bad rule"),
        (sarif(json!({"invocations": [{"executionSuccessful": false}]})), "its run failed"),
        (sarif(json!({"results": null})), "checked nothing"),
        (r#"{"version": "2.1.0", "runs": null}"#.into(), "checked nothing"),
        (r#"{"reason": "build-finished", "success": false}"#.into(), "the build failed"),
        (r#"<testsuite name="a" errors="1"><error message="no database"/></testsuite>"#.into(), "no database"),
        (r#"<testsuites><testsuite name="a" failures="2"/></testsuites>"#.into(), "names no test"),
        (r#"{"Issues": null, "Report": {"Error": "timeout"}}"#.into(), "timeout"),
        ("level=error msg=\"Running error: no go files\"\n0 issues.\n".into(), "no go files"),
        (r#"{"results": [], "errors": [{"level": "error", "message": "no rules"}], "paths": {}}"#.into(), "no rules"),
        (r#"{"version": "1.1.400", "generalDiagnostics": [], "summary": {"filesAnalyzed": 0}}"#.into(), "no file"),
        (r#"{"summary": {"diagnosticsNotPrinted": 3}, "diagnostics": [], "command": "lint"}"#.into(), "left out 3"),
        (r#"{"diagnostics": [], "number_of_files": 0}"#.into(), "no file"),
        (r#"{"numTotalTests": 0, "testResults": [], "success": false}"#.into(), "names no test"),
        ("{\"Time\":\"1\",\"Action\":\"start\",\"Package\":\"a\"}\n".into(), "ends before"),
        ("2 errors, 0 warnings, 0 informations\n".into(), "holds fewer"),
    ];
    let repo = repo();
    for (report, cause) in reports {
        repo.write("../saved", &report);
        repo.run("scan ../saved --check").exits(2).says(cause);
    }
}

#[test]
fn findings_that_were_left_out_keep_the_rest_from_passing() {
    let repo = repo();
    let results = [result("a.py", 2, [1, 2]), result("gone.py", 1, [1, 2])];
    repo.write("../saved", sarif(json!({"results": results})));
    repo.run("scan ../saved --check --path a.go")
        .exits(2)
        .says("1 finding left out");

    let script = repo.script("../lint", "echo /elsewhere/a.go:1:1: wrong; exit 1");
    repo.configure(&format!(
        "[tools.own]\ncommand = ['{script}']\nformat = 'lines'\nscope = 'project'\n"
    ));
    repo.run("scan --check --tool own")
        .exits(2)
        .says("1 finding left out");
}

#[test]
fn a_fix_is_offered_only_where_its_place_is_sure() {
    let repo = repo();
    let offered = |run: Value| {
        repo.forget();
        repo.write("../saved", sarif(run));
        list(&repo.json("fix ../saved --no-llm")["edits"]).len()
    };
    let after_an_accent = [result("a.py", 1, [13, 18])];
    assert_eq!(offered(json!({"results": after_an_accent})), 0);
    assert_eq!(
        offered(json!({"results": after_an_accent, "columnKind": "unicodeCodePoints"})),
        1
    );
    assert_eq!(offered(json!({"results": [result("a.py", 1, [1, 5])]})), 1);

    let place = json!({"row": 2, "column": 1});
    let fix = json!({"edits": [{"content": "x", "location": place, "end_location": {"row": 2, "column": 3}}]});
    let by_old_ruff = json!([{"code": "X1", "message": "m", "filename": "a.py", "location": place, "end_location": place, "fix": fix}]);
    let scan = repo.scan_saved(by_old_ruff.to_string()).json();
    assert_eq!(signals(&scan)[0]["fix"], Value::Null);
}

#[test]
fn no_rule_or_severity_is_made_up() {
    let repo = repo();
    let scan = repo
        .scan_saved("a.go:1:1: Error values should be checked\n")
        .json();
    assert_eq!(places(&scan), ["report finding a.go:1:1"]);
    assert_eq!(
        signals(&scan)[0]["message"],
        "Error values should be checked"
    );
    let scan = repo
        .scan_saved("a.js\n  1:5  error  Something is wrong\n")
        .json();
    assert_eq!(places(&scan), ["eslint finding a.js:1:5"]);
}
