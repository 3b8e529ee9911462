//! Replies that would damage a file if they were taken at their word.

use serde_json::json;

use super::{branch, scripted};
use crate::support::{list, text};

/// The file once the command's edits are applied, and their verdicts.
fn after(
    command: &str,
    base: &[(&str, &str)],
    (path, code): (&str, &str),
    reply: &str,
) -> (String, Vec<String>) {
    let model = scripted(&[("", reply)]);
    let repo = branch(base, &[(path, code)], &model);
    let mut verdicts = Vec::new();
    for edit in list(&repo.json(&format!("{command} --llm.reflect=false"))["edits"]) {
        repo.write("../edit.diff", text(&edit["diff"]));
        repo.git("apply ../edit.diff");
        verdicts.push(text(&edit["verdict"]).to_owned());
    }
    (repo.read(path), verdicts)
}

fn improved(path: &str, code: &str, existing: &str, improved: &str) -> String {
    let suggestion = json!({"relevant_file": path, "one_sentence_summary": "Guard it", "existing_code": existing, "improved_code": improved});
    after(
        "improve",
        &[],
        (path, code),
        &json!({"code_suggestions": [suggestion]}).to_string(),
    )
    .0
}

#[test]
fn a_suggestion_neither_repeats_nor_drops_a_neighbour() {
    let code = "def pay(account, n):\n    account.withdraw(n)\n    share = 1 / n\n    account.log(share)\n";
    let mended = code.replace("1 / n", "1 / max(n, 1)");
    let cases = [
        (
            "share = 1 / n",
            "account.withdraw(n)\nshare = 1 / max(n, 1)",
            mended.as_str(),
        ),
        (
            "share = 1 / n",
            "share = 1 / max(n, 1)\naccount.log(share)",
            &mended,
        ),
        (
            "account.withdraw(n)\nshare = 1 / n",
            "share = 1 / max(n, 1)",
            code,
        ),
    ];
    for (existing, new, expected) in cases {
        assert_eq!(improved("a.py", code, existing, new), expected, "{new}");
    }
}

#[test]
fn code_that_holds_fences_is_taken_whole() {
    let blocks = "```sh\nmake\n```\n\nand then\n\n```sh\nmake test\n```\n";
    assert_eq!(
        improved("README.md", "Run make.\n", "Run make.\n", blocks),
        blocks
    );
    let new = "USAGE = \"\"\"Run:\n```\ntool FILE\n```\n\"\"\"\n";
    let reply = format!(
        "```yaml\ncode_suggestions:\n  - relevant_file: a.py\n    one_sentence_summary: Show it\n    existing_code: |\nUSAGE = 'Run'\n    improved_code: |\n{new}```\n"
    );
    assert_eq!(
        after("improve", &[], ("a.py", "USAGE = 'Run'\n"), &reply).0,
        new
    );
}

#[test]
fn a_fix_whose_code_holds_a_fence_is_taken_whole() {
    let fixed =
        "def usage():\n    \"\"\"Say how.\n\n```\ntool FILE\n```\n    \"\"\"\n    return 1\n";
    let model = scripted(&[("", &format!("```python\n{fixed}```"))]);
    let repo = branch(
        &[("ruff.toml", "lint.select = ['D103']\n")],
        &[("a.py", "def usage():\n    return 1\n")],
        &model,
    );
    repo.fix_and_apply("--tool ruff --approve verified --llm.reflect=false");
    let code = repo.read("a.py");
    assert!(
        code.matches("```").count() == 2 && code.ends_with("\"\"\"\n    return 1\n"),
        "{code}"
    );
}

#[test]
fn documentation_is_wrapped_to_the_projects_line_length() {
    let words = "Return the mean.\n\nThe values are added up and divided by their number, so there has to be at least one.";
    let reply = json!({"docs": [{"number": 1, "documentation": words}]}).to_string();
    let base = [("ruff.toml", "line-length = 50\nlint.select = ['E501']\n")];
    let (code, verdicts) = after(
        "add-docs",
        &base,
        ("a.py", "def mean(xs):\n    return 1\n"),
        &reply,
    );
    assert!(
        code.contains("one.") && code.lines().all(|line| line.len() <= 50),
        "{code}"
    );
    assert_eq!(verdicts, ["verified"]);
}
