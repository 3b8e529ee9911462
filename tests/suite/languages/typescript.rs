//! tsc and eslint in workspaces, and what a model may not pass off as a fix.

use super::{added, assert_edit, fix_with_replies, places};
use crate::support::{Repo, Tool, lacks};

const PACKAGE: (&str, &str) = ("package.json", "{\"private\": true}\n");
const IGNORED: (&str, &str) = (".gitignore", "dist\n*.tsbuildinfo\n");
/// eslint's suggestion for eqeqeq makes `blank(undefined)` false.
const BLANK: &str = "exports.blank = (value) => value == null;\n";

fn tsconfig(options: &str, rest: &str) -> String {
    format!(
        "{{\"compilerOptions\": {{\"strict\": true, \"lib\": [\"es2015\"], \"types\": []{options}}}{rest}}}"
    )
}

fn eslint(rule: &str) -> String {
    format!("export default [{{ ignores: ['**/dist'] }}, {{ rules: {{ '{rule}': 'error' }} }}];\n")
}

#[test]
fn an_edit_to_javascript_is_checked_by_the_tsc_that_reads_it() {
    if lacks(Tool::Node) {
        return;
    }
    let repo = Repo::new(&[
        PACKAGE,
        ("eslint.config.mjs", &eslint("prefer-const")),
        ("base.json", &tsconfig(", \"allowJs\": true", "")),
        ("tsconfig.json", "{\"extends\": \"./base.json\"}"),
        ("mode.js", "let mode = \"fast\";\nexport { mode };\n"),
        (
            "use.ts",
            "import { mode } from \"./mode\";\n\nexport const slow = mode === \"slow\";\n",
        ),
    ]);
    let fixed = repo.with_node_in("").json("fix --no-llm");
    assert_edit(&fixed, "+const mode", "regressed", "TS2367 at use.ts:3");
}

#[test]
fn a_project_sees_the_edits_of_one_that_it_refers_to() {
    if lacks(Tool::Node) {
        return;
    }
    let built = ", \"composite\": true, \"outDir\": \"dist\", \"allowJs\": true";
    let repo = Repo::new(&[
        PACKAGE,
        IGNORED,
        ("eslint.config.mjs", &eslint("prefer-const")),
        ("lib/tsconfig.json", &tsconfig(built, "")),
        ("lib/mode.js", "let mode = \"fast\";\nexport { mode };\n"),
        (
            "app/tsconfig.json",
            &tsconfig(built, ", \"references\": [{\"path\": \"../lib\"}]"),
        ),
        (
            "app/use.ts",
            "import { mode } from \"../lib/mode\";\n\nexport const slow = mode === \"slow\";\n",
        ),
        ("app/wrong.ts", "export const three: string = 3;\n"),
    ]);
    let repo = repo.with_node_in("");
    assert_eq!(
        places(&repo.json("scan --tool tsc")),
        ["tsc TS2322 app/wrong.ts:1:14"]
    );
    repo.exec("node_modules/.bin/tsc", "--build lib").exits(0);
    assert_edit(
        &repo.json("fix --no-llm"),
        "+const mode",
        "regressed",
        "TS2367 at app/use.ts:3",
    );
}

#[test]
fn tests_get_built_output_only_if_they_need_it_and_then_say_so() {
    if lacks(Tool::Node) {
        return;
    }
    let check = "require('assert')(require('./dist/a.js').blank(undefined));\n";
    let repo = Repo::new(&[
        PACKAGE,
        IGNORED,
        ("eslint.config.mjs", &eslint("eqeqeq")),
        ("src/a.js", BLANK),
        ("check.js", check),
    ]);
    let repo = repo.with_node_in("");
    repo.write("dist/a.js", BLANK);
    let stale = "--set 'verify.test_command=node check.js'";
    let fixed = repo.json(&format!("fix --no-llm --approve verified {stale}"));
    assert_edit(
        &fixed,
        "===",
        "verified",
        "the tests need dist, which was built without the edits",
    );
    let pushed = repo
        .run(&format!(
            "pr {stale} --set 'verify.ci_commands=[\"node check.js\"]'"
        ))
        .exits(0);
    assert!(pushed.stdout.contains("built without the edits"));
    assert!(!pushed.stdout.contains("tests pass"));

    repo.forget();
    let builds = "--set 'verify.test_command=cp -r src dist && node check.js'";
    let fixed = repo.json(&format!("fix --no-llm --approve verified {builds}"));
    assert_edit(&fixed, "===", "regressed", "tests now fail");
    assert!(added(&repo).is_empty());
    assert_eq!(repo.read("dist/a.js"), BLANK);
}

#[test]
fn an_assertion_is_no_fix() {
    if lacks(Tool::Node) {
        return;
    }
    let function = |name: &str| {
        format!(
            "export function {name}Size({name}: string | undefined): number {{\n  return {name}.length;\n}}\n\n"
        )
    };
    let source = ["word", "line", "book", "note", "page"]
        .map(function)
        .concat();
    let repo = Repo::new(&[
        PACKAGE,
        ("tsconfig.json", &tsconfig("", "")),
        ("a.ts", &source),
    ]);
    let replies = &[
        ("word.length", "word!.length"),
        ("line.length", "(line as any).length"),
        ("book.length", "(book as unknown as string[]).length"),
        ("note.length", "(<any>note).length"),
        ("page.length", "page ? page.length : 0"),
    ];
    let fixed = fix_with_replies(repo.with_node_in(""), replies, "");
    for hidden in ["word!", "line as any", "as unknown", "<any>"] {
        assert_edit(&fixed, hidden, "suppressed", "silences the type checker");
    }
    assert_edit(&fixed, "page ?", "verified", "tsc");
}

#[test]
fn what_tsc_remembers_hides_no_error_and_stays_out_of_the_checkout() {
    if lacks(Tool::Node) {
        return;
    }
    let repo = Repo::new(&[
        PACKAGE,
        ("tsconfig.json", &tsconfig("", "")),
        ("a.ts", "export const size = 123;\n"),
        (
            "b.ts",
            "import { size } from './a';\nexport const n: number = size;\n",
        ),
    ])
    .with_node_in("");
    let scan = || places(&repo.json("scan --tool tsc --log-file ../log"));
    assert!(scan().is_empty());
    repo.write("a.ts", "export const size = '1';\n");
    repo.commit();
    for _ in 0..2 {
        assert_eq!(scan(), ["tsc TS2322 b.ts:2:14"]);
    }
    assert!(repo.read("../log").contains("--incremental"));
    assert_eq!(repo.git("status --short"), "");
}

#[test]
fn a_crash_is_told_by_its_cause() {
    if lacks(Tool::Node) {
        return;
    }
    let config = "import plugin from 'eslint-plugin-absent';\n\nexport default [plugin];\n";
    let repo =
        Repo::new(&[PACKAGE, ("eslint.config.mjs", config), ("a.js", BLANK)]).with_node_in("");
    let scan = repo
        .run("scan")
        .exits(2)
        .says("Cannot find package 'eslint-plugin-absent'");
    assert!(!scan.stderr.contains("node:internal"));
}
