//! What the model is sent: each context rule, each language, and the user's own prompt files.

use crate::support::{Repo, http::Request, model::answering};

const MODULE: &str = r#"import json
import os
import sys
from typing import Optional

LIMIT = 10
UNRELATED = 99
Key = tuple[str, int]


class Store:
    size: int

    def get(self, key: Key) -> Optional[str]:
        """Look up.

        Args:
            key: What to look for.
        """
        found = sys.argv[key[1]]
        found = found.strip()
        return found

    def put(self, key: Key) -> None:
        """Keep."""
        print(key)


def fetch(store: Store, key: Key) -> int:
    limit = LIMIT
    try:
        print(json.dumps(key), limit)
    except:
        print("failed")
    return store.get(key)
"#;

fn first_request(repo: Repo, args: &str) -> Request {
    let model = answering(|_| "No.".into());
    repo.using(&model)
        .json(&format!("fix --set llm.retries=0 {args}"));
    model.requests().remove(0)
}

fn module() -> Repo {
    Repo::new(&[
        (
            "ruff.toml",
            "lint.select = ['E722', 'F401', 'D103']\nlint.unfixable = ['ALL']",
        ),
        ("a.py", MODULE),
    ])
}

#[test]
fn each_kind_of_finding_gets_only_the_context_that_it_needs() {
    insta::assert_snapshot!(
        "imports_only",
        first_request(module(), "--tool ruff --rule F401").prompt()
    );
    insta::assert_snapshot!(
        "try_block_only",
        first_request(module(), "--tool ruff --rule E722").prompt()
    );
    insta::assert_snapshot!(
        "docstring",
        first_request(module(), "--tool ruff --rule D103").prompt()
    );
    insta::assert_snapshot!(
        "type_error",
        first_request(module(), "--tool mypy").prompt()
    );
}

#[test]
fn the_window_is_the_enclosing_function_in_every_language_and_lines_in_others() {
    let padding = "\n".repeat(8);
    let cases = [
        ("a.rs", "const MOST: u8 = 1;", "fn f() -> u8 {\n    MOST\n}"),
        (
            "a.js",
            "const MOST = 1;",
            "function f() {\n  return MOST;\n}",
        ),
        (
            "a.ts",
            "type MOST = 1;",
            "export const f = (): number => {\n  return 1 as MOST;\n};",
        ),
        ("a.go", "const MOST = 1", "func f() int {\n\treturn MOST\n}"),
        ("a.sh", "MOST=1", "f() {\n  echo $MOST\n}"),
        (
            "a.ps1",
            "$MOST = 1",
            "function Get-F {\n    Write-Output $MOST\n}",
        ),
        ("a.lua", "MOST = 1", "function f()\n  return MOST\nend"),
    ];
    for (path, constant, function) in cases {
        let repo = Repo::new(&[(path, format!("{constant}{padding}{function}{padding}"))]);
        let content = format!(
            r#"{{"file": "{path}", "line": 10, "message": "m", "code": "c", "severity": "error", "column": -1}}"#
        );
        repo.write("../report", content);
        let request = first_request(repo, "../report");
        assert_eq!(request.window(), function, "{path}");
        assert_eq!(
            request.prompt().contains(constant),
            path != "a.lua",
            "{path}"
        );
    }
}

#[test]
fn a_long_function_gives_way_to_the_statement_and_its_signature() {
    let source = format!(
        "def f(a):\n{}    if a:\n        exec(a)\n",
        "    print(a)\n".repeat(60)
    );
    let request = first_request(Repo::new(&[("a.py", source)]), "--tool bandit");
    assert_eq!(request.window(), "    if a:\n        exec(a)");
    assert!(request.prompt().contains("def f(a):") && !request.prompt().contains("print"));
}

#[test]
fn the_user_can_replace_guidance_hints_and_templates() {
    let repo = module();
    repo.write(
        "../.config/fixdeck/prompts/tools/ruff.md",
        "House rules apply.",
    );
    repo.write(
        "../.config/fixdeck/prompts/hints.toml",
        "[ruff]\nE722 = 'Catch AppError.'",
    );
    repo.write(
        "../.config/fixdeck/prompts/system.md",
        "You edit {{ language }}.",
    );
    let prompt = first_request(
        repo,
        "--tool ruff --rule E722 --set 'plan.conventions=No f-strings'",
    )
    .prompt();
    for words in [
        "You edit python.",
        "House rules apply.",
        "Catch AppError.",
        "No f-strings",
    ] {
        assert!(prompt.contains(words), "{words}: {prompt}");
    }
    let repo = module();
    let model = answering(|_| String::new());
    repo.write(
        "../.config/fixdeck/prompts/fix.md",
        "{{ no_such_variable }}",
    );
    repo.using(&model)
        .run("fix --tool ruff")
        .exits(2)
        .says("prompts/fix.md: undefined value");
}

#[test]
fn the_projects_docstring_convention_wins_over_the_files_habit() {
    let repo = Repo::new(&[
        (
            "ruff.toml",
            "lint.select = ['D103']\nlint.pydocstyle.convention = 'numpy'",
        ),
        ("a.py", MODULE),
    ]);
    assert!(
        first_request(repo, "--tool ruff")
            .prompt()
            .contains("numpy")
    );
}
