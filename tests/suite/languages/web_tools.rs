//! Biome, oxlint, vitest and jest.

use super::{added, assert_edit, assert_forms, edit_with, places};
use crate::support::{Repo, Tool, from_npm, lacks};

const SOURCE: &str = "export function greet(name) {\n\tconst label = \"café😀\"; let size = name.length;\n\tif (size > 3) {\n\t\tdebugger;\n\t}\n\treturn label;\n}\n";
const FIXED: &str = "const label = \"café😀\"; const size = name.length;";

#[test]
fn biome_gives_its_safe_fixes_in_old_and_new_versions() {
    if lacks(Tool::Web) {
        return;
    }
    let old = from_npm("old-biome", "@biomejs/biome@2.3.11")
        .unwrap()
        .join(".bin");
    let far_down = format!(
        "{}{SOURCE}{}",
        "// Above.\n".repeat(30),
        "// Below.\n".repeat(30)
    );
    for is_old in [true, false] {
        let mut repo = Repo::new(&[("biome.json", "{}\n"), ("a.js", &far_down)]);
        if is_old {
            repo = repo.with_folder(&old);
        }
        let repo = repo.with_web_tools();
        let fixed = repo.json("fix --no-llm --approve safe");
        assert_eq!(added(&repo), [FIXED]);
        assert_eq!(edit_with(&fixed, "-\t\tdebugger")["decision"], "pending");

        // The old one's rdjson has advice where the fix belongs.
        repo.forget();
        let report = repo.exec("biome", "lint --reporter=rdjson").stdout;
        repo.write("../saved", report);
        let offered = repo.json("fix ../saved --no-llm --set tools.biome.enabled=false");
        assert_eq!(offered["edits"].to_string().contains("const size"), !is_old);
        assert!(!offered["edits"].to_string().contains("Safe fix"));
    }
}

#[test]
fn biome_check_also_formats_and_sorts_and_a_bad_config_is_not_clean() {
    if lacks(Tool::Web) {
        return;
    }
    let package = "{\n\t\"scripts\": {\n\t\t\"lint\": \"biome check .\"\n\t}\n}\n";
    let source = "import { b, a } from \"x\";\n\nexport const c = a+b\n";
    let repo = Repo::new(&[
        ("package.json", package),
        ("biome.json", "{}\n"),
        ("a.js", source),
    ])
    .with_web_tools();
    repo.fix_and_apply("--no-llm --approve safe");
    repo.exec("biome", "ci .").exits(0);

    repo.write("biome.json", "{\"unknown\": 1}\n");
    repo.commit();
    for tool in ["biome", "biome-format"] {
        repo.run(&format!("scan --check --tool {tool}"))
            .exits(2)
            .says("unknown");
    }
}

#[test]
fn every_form_of_biome_and_oxlint_gives_the_same_findings() {
    if lacks(Tool::Web) {
        return;
    }
    let oxlintrc = "{\"rules\": {\"prefer-const\": \"error\"}}\n";
    let repo = Repo::new(&[
        ("biome.json", "{}\n"),
        (".oxlintrc.json", oxlintrc),
        ("a.js", SOURCE),
    ])
    .with_web_tools();
    let by_biome = [
        "biome lint/style/useConst a.js:2:25",
        "biome lint/suspicious/noDebugger a.js:4:3",
    ];
    assert_eq!(places(&repo.json("scan --tool biome")), by_biome);
    let forms = ["default", "json", "rdjson", "sarif", "github", "junit"]
        .map(|form| format!("biome lint --reporter={form}"));
    assert_forms(&repo, &forms.each_ref().map(String::as_str), &by_biome);

    let by_oxlint = [
        "oxlint no-debugger a.js:4:3",
        "oxlint prefer-const a.js:2:29",
    ];
    assert_eq!(places(&repo.json("scan --tool oxlint")), by_oxlint);
    let forms = [
        "default",
        "json",
        "sarif",
        "unix",
        "stylish",
        "github",
        "junit",
        "checkstyle",
    ];
    let forms = forms.map(|form| format!("oxlint -f {form}"));
    assert_forms(&repo, &forms.each_ref().map(String::as_str), &by_oxlint);

    repo.json("fix --no-llm --approve verified --tool oxlint,oxlint-fix");
    assert!(added(&repo).contains(&FIXED.to_owned()));
}

#[test]
fn vitest_and_jest_are_read_test_by_test_with_coverage() {
    if lacks(Tool::Web) {
        return;
    }
    let source = "exports.blank = (value) => {\n\treturn value == undefined;\n};\n\nexports.same = (one) => {\n\treturn one == 1;\n};\n\nexports.idle = (two) => {\n\treturn two == 2;\n};\n";
    let test = "describe('a', () => {\n\ttest('blank', () => expect(a.blank(null)).toBe(true));\n\ttest('same', () => expect(a.same(1)).toBe(true));\n});\n";
    for (runner, import) in [
        ("vitest run --globals", "import * as a from './a.js';"),
        ("jest", "const a = require('./a.js');"),
    ] {
        let package = format!("{{\"scripts\": {{\"test\": \"biome lint && {runner}\"}}}}\n");
        let mut source = source.to_owned();
        if runner != "jest" {
            source = source.replace("exports.", "export const ");
        }
        let files = [
            ("package.json", &package),
            ("a.js", &source),
            ("a.test.js", &format!("{import}\n\n{test}")),
        ];
        let repo = Repo::new(&files).with_web_packages();
        assert!(
            repo.run("doctor")
                .stdout
                .contains(&format!("the project's `{runner}`"))
        );
        let fixed = repo.json(&format!(
            "fix --no-llm --set 'verify.test_command=npx {runner}'"
        ));
        assert_edit(
            &fixed,
            "=== undefined",
            "regressed",
            "tests now fail: a.test.js::a > blank",
        );
        assert_eq!(
            edit_with(&fixed, "one === 1")["proof"],
            "tested",
            "{fixed:#}"
        );
        assert_edit(
            &fixed,
            "two === 2",
            "verified",
            "tests pass (2), but no passing test runs line 10",
        );
    }
}
