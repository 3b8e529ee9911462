//! Edits land exactly: the tools' own fixes, and faults that users of similar tools have reported.

use std::os::unix::fs::PermissionsExt;

use crate::support::{
    RUFF, Repo, files_in, list,
    model::{answering, fenced, replying},
    signals, text,
};

#[test]
fn only_the_second_of_two_identical_functions_changes() {
    let body = "    try:\n        print(1)\n    except:  {}\n        pass\n";
    let source = format!(
        "def one():\n{}\n\ndef two():\n{}",
        body.replace("{}", "# noqa"),
        body.replace("  {}", "")
    );
    let model =
        answering(|request| fenced(&request.window().replace("except:", "except ValueError:")));
    let repo =
        Repo::new(&[("ruff.toml", "lint.select = ['E722']"), ("a.py", &source)]).using(&model);
    repo.fix_and_apply("--tool ruff --approve verified");
    assert_eq!(
        repo.read("a.py"),
        source.replace("except:\n", "except ValueError:\n")
    );
}

#[test]
fn the_line_after_two_shrinking_calls_survives_in_either_order() {
    for rules in [["UP034", "UP032"], ["UP032", "UP034"]] {
        let repo = Repo::new(&[
            RUFF,
            (
                "a.py",
                "a = '{}'.format(\n    id\n)\nprint((\n    2\n))\nx = 1\n",
            ),
        ]);
        repo.json(&format!(
            "fix --tool ruff --approve safe --rule {}",
            rules[0]
        ));
        repo.fix_and_apply(&format!("--tool ruff --approve safe --rule {}", rules[1]));
        assert_eq!(repo.read("a.py"), "a = f'{id}'\nprint(\n    2\n)\nx = 1\n");
    }
}

#[test]
fn two_fixes_on_one_line_both_land() {
    let repo = Repo::new(&[RUFF, ("a.py", "x = (f'a', f'b')\n")]);
    repo.fix_and_apply("--tool ruff --approve verified");
    assert_eq!(repo.read("a.py"), "x = ('a', 'b')\n");
}

#[test]
fn a_method_that_comes_back_at_column_0_is_indented_again() {
    let model = replying(
        "def add(self, items=None):\n    if items is None:\n        items = []\n    return items",
    );
    let repo = Repo::new(&[
        RUFF,
        (
            "a.py",
            "class A:\n    def add(self, items=[]):\n        return items\n",
        ),
    ])
    .using(&model);
    repo.fix_and_apply(
        "--tool ruff --approve verified --set 'tools.ruff.args=[\"--unfixable=ALL\"]'",
    );
    assert_eq!(
        repo.read("a.py"),
        "class A:\n    def add(self, items=None):\n        if items is None:\n            items = []\n        return items\n"
    );
}

#[test]
fn columns_after_wide_characters_are_right() {
    let repo = Repo::new(&[RUFF, ("a.py", "s = \"数据😀\"; import os\n")]);
    repo.fix_and_apply("--tool ruff --approve safe --rule F401");
    assert_eq!(repo.read("a.py"), "s = \"数据😀\"; \n");
}

#[test]
fn a_reply_with_lf_keeps_the_line_ends_bom_and_mode_of_its_file() {
    let model = replying("def f(text):\n    value = ast.literal_eval(text)\n    return value");
    let repo = Repo::new(&[(
        "a.py",
        "\u{feff}A = 1\nB = 2\rdef f(text):\r\n    return eval(text)\r\nC = 3",
    )])
    .using(&model);
    std::fs::set_permissions(repo.root.join("a.py"), PermissionsExt::from_mode(0o755)).unwrap();
    repo.commit();
    repo.json("fix --tool bandit --approve verified");
    let branch = text(&repo.json("pr --tool bandit")["branch"]).to_owned();
    repo.run("apply").exits(0);
    assert_eq!(
        repo.read("a.py"),
        "\u{feff}import ast\nA = 1\nB = 2\rdef f(text):\r\n    value = ast.literal_eval(text)\r\n    return value\r\nC = 3"
    );
    assert_eq!(
        repo.root
            .join("a.py")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o755
    );
    assert!(
        repo.remote(&format!("ls-tree {branch} a.py"))
            .starts_with("100755")
    );
}

#[test]
fn a_latin_1_file_stays_latin_1() {
    let model =
        answering(|request| fenced(&request.window().replace("eval(", "ast.literal_eval(")));
    let repo =
        Repo::new(&[("a.py", b"# coding: latin-1\nx = ('\xe9', eval('1'))\n")]).using(&model);
    repo.fix_and_apply("--tool bandit --approve verified");
    assert_eq!(
        files_in(&repo.root)["a.py"],
        b"# coding: latin-1\nimport ast\nx = ('\xe9', ast.literal_eval('1'))\n"
    );
}

#[test]
fn a_missing_final_newline_takes_one_byte() {
    let repo = Repo::new(&[("a.py", "x = 1")]);
    repo.write(
        "../format.diff",
        repo.exec("ruff", "format --no-cache --diff").stdout,
    );
    repo.fix_and_apply("../format.diff --approve safe");
    assert_eq!(repo.read("a.py"), "x = 1\n");
}

#[test]
fn three_spellings_of_a_path_mean_one_file() {
    let repo = Repo::new(&[("svc/a.py", "x: int = ''\n"), ("a.py", "y = 1\n")]);
    let line = |path| {
        format!(
            r#"{{"file": "{path}", "line": 1, "column": 9, "message": "m", "code": "assignment", "severity": "error"}}"#
        )
    };
    for path in [
        "a.py",
        "svc/a.py",
        "/home/runner/work/r/r/svc/a.py",
        r"D:\\a\\r\\svc\\a.py",
    ] {
        repo.write("../report", line(path));
        assert_eq!(
            signals(&repo.json("-C svc scan ../../report"))[0]["path"],
            "svc/a.py",
            "{path}"
        );
    }
}

#[test]
fn a_notebook_takes_the_tools_fixes_and_is_never_sent_to_a_model() {
    let model = replying("x = 1");
    let repo = Repo::corpus().using(&model);
    let path = "notebooks/analysis.ipynb";
    repo.write(
        path,
        repo.read(path).replace("sys.argv", "sys.argv, unknown"),
    );
    repo.commit();
    let before = repo.read(path);
    let fixed = repo.fix_and_apply("--tool ruff,ruff-format --approve safe --path notebooks");
    assert!(text(&fixed["failures"][0]["reason"]).contains("view-only"));
    assert!(model.requests().is_empty());
    let after = before
        .replace("    \"import os\\n\",\n", "")
        .replace("x  =", "x =");
    assert_eq!(repo.read(path), after.replace("f\\\"x", "\\\"x"));
}

#[test]
fn verified_brings_follow_ups_and_runs_sorters_and_formatters_last() {
    let source = "import sys\nimport os\nimport json\nfrom typing import List\n\n\ndef f( a: List[int] ):\n    return sys.argv, json.dumps(a)\n";
    let repo = Repo::new(&[RUFF, ("a.py", source)]);
    let fixed = repo.fix_and_apply("--tool ruff,ruff-format --no-llm --approve verified");
    assert_eq!(
        repo.read("a.py"),
        "import json\nimport sys\n\n\ndef f(a: list[int]):\n    return sys.argv, json.dumps(a)\n"
    );
    assert!(
        list(&fixed["edits"])
            .iter()
            .any(|edit| edit["follow_up"] == true
                && edit["rule"] == "F401"
                && edit["decision"] == "approved")
    );
}

#[test]
fn two_verified_deletions_never_empty_a_block() {
    let repo = Repo::corpus();
    repo.fix_and_apply("--tool ruff --approve verified --path app/empty_block_gap.py");
    repo.exec(
        "python",
        "-c 'import ast; ast.parse(open(\"app/empty_block_gap.py\").read())'",
    )
    .exits(0);
    assert!(!repo.read("app/empty_block_gap.py").contains("import os"));
}

#[test]
fn an_import_that_two_fixes_need_is_added_once() {
    let model = answering(|request| {
        fenced(&format!(
            "import ast\n\n{}",
            request.window().replace("eval(", "ast.literal_eval(")
        ))
    });
    let source = "\"\"\"Doc.\"\"\"\n\nimport sys\n\n\ndef one():\n    return eval(sys.argv[1])\n\n\ndef two():\n    return eval(sys.argv[2])\n";
    let repo = Repo::new(&[RUFF, ("a.py", source)]).using(&model);
    repo.fix_and_apply("--tool ruff,bandit --approve verified");
    assert_eq!(
        repo.read("a.py"),
        source
            .replace("eval(", "ast.literal_eval(")
            .replace("import sys", "import ast\nimport sys")
    );
}

#[test]
fn approvals_carry_over_when_head_moves_unless_their_lines_changed() {
    let repo = Repo::new(&[RUFF, ("a.py", "import os\n"), ("b.py", "import re\n")]);
    repo.json("fix --tool ruff --approve safe");
    repo.write("b.py", "import re, sys\nB = sys\n");
    repo.commit();
    let patch = repo
        .run("diff")
        .exits(0)
        .says("1 approved edit left out")
        .says("b.py")
        .stdout;
    assert!(
        patch.contains("-import os") && !patch.contains("b.py"),
        "{patch}"
    );
    repo.run("apply").exits(2).says("b.py changed since");
}

#[test]
fn apply_refuses_a_changed_file_and_writes_nothing() {
    let repo = Repo::new(&[RUFF, ("a.py", "import os\n"), ("b.py", "import re\n")]);
    repo.json("fix --tool ruff --approve safe");
    repo.write("b.py", "import re  # mine\n");
    let before = files_in(&repo.root);
    repo.run("apply")
        .exits(2)
        .says("b.py changed since the edits were made, so nothing was written");
    assert_eq!(files_in(&repo.root), before);
}

#[test]
fn the_patch_applies_and_the_blob_is_normalised_under_eol_crlf() {
    let repo = Repo::new(&[
        RUFF,
        (".gitattributes", "*.py text eol=crlf\n"),
        ("-a.py", "import os\r\nx = 1\r\n"),
    ]);
    repo.json("fix --tool ruff --approve verified --rule F401");
    let branch = text(&repo.json("pr --tool ruff")["branch"]).to_owned();
    assert_eq!(repo.remote(&format!("show {branch}:-a.py")), "x = 1\n");
    repo.write("../patch", repo.run("diff").exits(0).stdout);
    repo.git("apply ../patch");
    assert_eq!(repo.read("-a.py"), "x = 1\r\n");
}

#[test]
fn a_reply_with_the_whole_function_or_file_changes_only_its_window() {
    let long = |end: &str| {
        format!(
            "import os\n\n\ndef f(a):\n{}{end}    return a, os\n\n\nprint(f)\n",
            (0..9)
                .map(|n| format!("    print({n})\n"))
                .collect::<String>()
        )
    };
    let cases = [
        (
            "S101",
            long("    assert a\n"),
            long("    if not a:\n        raise ValueError(a)\n"),
        ),
        ("F841", long("    unused = 1\n"), long("")),
        (
            "SIM108",
            long("    if a:\n        a = 1\n    else:\n        a = 2\n"),
            long("    a = 1 if a else 2\n"),
        ),
        (
            "F401",
            "import os\n\nprint('hi')\n".into(),
            "\nprint('hi')\n".into(),
        ),
        (
            "E731",
            "print(1)\nprint(2)\ng = lambda: 1\n".into(),
            "print(1)\nprint(2)\ndef g():\n    return 1\n".into(),
        ),
        (
            "E711",
            "def f(a):\n    return a == None\ndef g(b):\n    return b == None\n".into(),
            "def f(a):\n    return a is None\ndef g(b):\n    return b is None\n".into(),
        ),
        (
            "D103",
            "def f():\n    ...\ndef g(b):\n    return b\n".into(),
            "def f():\n    \"\"\"F.\"\"\"\n    ...\ndef g(b):\n    \"\"\"G.\"\"\"\n    return b\n"
                .into(),
        ),
        (
            "UP031",
            "x = 'a %s' % id\n".into(),
            "x = f\"\"\"a\n   {id}   |  \n\"\"\" + \"\\\"  \"\n".into(),
        ),
    ];
    for (rule, before, after) in cases {
        let function = after
            .split("\n\n\n")
            .find(|part| part.starts_with("def f(a)"))
            .unwrap_or(&after);
        for reply in [&after, function] {
            let model = replying(reply);
            let repo = Repo::new(&[
                (
                    "ruff.toml",
                    &format!("lint.select = ['{rule}']\nlint.unfixable = ['ALL']"),
                ),
                ("a.py", &before),
            ])
            .using(&model);
            repo.fix_and_apply("--tool ruff --approve verified --set llm.reflect=false");
            assert_eq!(repo.read("a.py"), after, "{rule}: {reply}");
        }
    }
}

#[test]
fn stray_spaces_in_a_reply_are_not_part_of_the_edit() {
    let model = replying("def  f(a) :\n     b  = [a,  1]   # two\n     return  int(b)");
    let repo = Repo::new(&[(
        "a.py",
        "def f(a):\n    b = [a, 1]  # two\n    return eval(b)\n",
    )])
    .using(&model);
    repo.fix_and_apply("--tool bandit --approve verified");
    assert_eq!(
        repo.read("a.py"),
        "def f(a):\n    b = [a, 1]  # two\n    return int(b)\n"
    );
}

#[test]
fn a_reply_at_column_0_that_wraps_its_window_is_indented_as_a_whole() {
    let model =
        replying("if a:\n    try:\n        print(a)\n    except OSError:\n        print(0)");
    let repo = Repo::new(&[
        RUFF,
        (
            "a.py",
            "def f(a):\n    try:\n        print(a)\n    except:\n        print(0)\n",
        ),
    ])
    .using(&model);
    repo.fix_and_apply("--tool ruff --approve verified");
    assert_eq!(
        repo.read("a.py"),
        "def f(a):\n    if a:\n        try:\n            print(a)\n        except OSError:\n            print(0)\n"
    );
}

#[test]
fn json_refuses_a_patch_that_it_cannot_hold() {
    let source = b"# coding: latin-1\nimport os\nA = 'caf\xe9'\n";
    let repo = Repo::new(&[("a.py", source)]);
    let patch = "--- a/a.py\n+++ b/a.py\n@@ -2 +2 @@\n-import os\n+import  os\n";
    repo.write("../blanks.diff", patch);
    repo.run("fix ../blanks.diff --no-llm --approve safe")
        .exits(0);
    repo.run("diff --format json").exits(2).says("is not UTF-8");
}

#[test]
fn a_line_break_in_a_name_keeps_no_file_from_the_formatter() {
    let repo = Repo::new(&[("a\nb.py", "x=1\n"), ("plain.py", "x=1\n")]);
    repo.fix_and_apply("--tool ruff-format --approve safe");
    assert_eq!(
        repo.read("a\nb.py") + &repo.read("plain.py"),
        "x = 1\nx = 1\n"
    );
}
