//! What a model is told, and what it may answer.

use super::{ONCE, holds, with_rules};
use crate::support::model::{answering, fenced, replying};
use crate::support::{Repo, list};

pub const BARE: &str = "try:\n    VALUE = int('1')\nexcept:\n    VALUE = None\n";

#[test]
fn a_model_that_declines_is_not_asked_again_and_its_reason_is_offered_as_a_comment() {
    let replies = [
        "LEAVE: any failure must fall back.",
        "**LEAVE:** any failure\nmust fall back.\n\nI hope that helps.",
        "```\nLEAVE: any failure must fall back.\n```",
        "<think>hm</think>The code is fine.\n`LEAVE: any failure must fall back.`",
    ];
    for reply in replies {
        let model = answering(move |_| reply.to_owned());
        let repo = with_rules("E722", &[("a.py", BARE)]).using(&model);
        for conventions in ["one", "another"] {
            let fixed = repo.json(&format!(
                "fix --set llm.retries=2 --set plan.conventions={conventions} --tool ruff"
            ));
            let failure = &fixed["failures"][0];
            assert_eq!(failure["declined"], true, "{fixed}");
            assert_eq!(
                failure["reason"],
                "the model declines: any failure must fall back."
            );
            holds(
                &failure["suppression"],
                "+except:  # noqa: E722  # any failure must fall back.\n",
            );
        }
        assert_eq!(model.requests().len(), 1);
    }
}

#[test]
fn a_reason_cannot_silence_more_and_a_fix_that_mentions_leave_is_a_fix() {
    let model = answering(|_| "LEAVE: fine # noqa # type: ignore".to_owned());
    let fixed = with_rules("E722", &[("a.py", BARE)])
        .using(&model)
        .json("fix --tool ruff");
    holds(
        &fixed["failures"][0]["suppression"],
        "# noqa: E722  # fine type ignore\n",
    );

    let reply = fenced(&BARE.replace("except:", "except ValueError:")) + "\nLEAVE: the rest.";
    let model = answering(move |_| reply.clone());
    let fixed = with_rules("E722", &[("a.py", BARE)])
        .using(&model)
        .json("fix --tool ruff");
    assert_eq!(fixed["edits"][0]["verdict"], "verified");
}

#[test]
fn the_prompt_has_the_version_the_rules_that_bear_and_the_failed_attempt() {
    let project = "[project]\nname = 'a'\nversion = '1'\nrequires-python = '>=3.9,<4'\n[tool.ruff.lint]\nselect = ['E722', 'BLE001', 'ANN401']\n";
    let model = replying(&BARE.replace("except:", "except Exception:"));
    let repo = Repo::new(&[("pyproject.toml", project), ("pkg/a.py", BARE)]).using(&model);
    repo.json("fix --tool ruff --rule E722 --set llm.reflect=false");
    let [first, second] = &model.requests()[..] else {
        panic!("not two requests")
    };
    for words in ["Python 3.9", "(BLE001)", "new import", "LEAVE"] {
        assert!(
            first.prompt().contains(words),
            "{words}: {}",
            first.prompt()
        );
    }
    assert!(!first.prompt().contains("ANN401") && !first.prompt().contains("S110"));
    assert!(
        second.prompt().contains("-except:\n+except Exception:"),
        "{}",
        second.prompt()
    );
}

#[test]
fn the_window_of_a_long_function_holds_all_that_the_fix_must_change() {
    let filler = "    step()\n".repeat(40);
    let nested = "            step()\n".repeat(35);
    let cases = [
        (
            "E741",
            format!("def f():\n    l = 1\n{filler}    return l\n"),
            vec![("l = 1", "level = 1"), ("return l", "return level")],
        ),
        (
            "A002",
            format!("def _f(id):\n{filler}    return id\n\n\nX = _f(id=1)\n"),
            vec![("id", "key")],
        ),
        (
            "PERF401",
            format!(
                "def f(xs):\n{filler}    ys = []\n    for x in xs:\n        ys.append(x + 1)\n    return ys\n"
            ),
            vec![(
                "[]\n    for x in xs:\n        ys.append(x + 1)",
                "[x + 1 for x in xs]",
            )],
        ),
        (
            "SIM102",
            format!("def f(a, b):\n    if a:\n        if b:\n{nested}"),
            vec![
                ("a:\n        if b:", "a and b:"),
                ("            step", "        step"),
            ],
        ),
    ];
    for (rule, source, changes) in cases {
        let model = answering(move |request| {
            let mut code = request.window();
            for (old, new) in &changes {
                code = code.replace(old, new);
            }
            fenced(&code)
        });
        let repo = with_rules(rule, &[("a.py", &source)]).using(&model);
        repo.configure("tools.ruff.args = ['--unfixable=ALL']");
        let fixed = repo.json(&format!("fix --tool ruff {ONCE}"));
        assert_eq!(fixed["edits"][0]["verdict"], "verified", "{rule}: {fixed}");
        assert!(list(&fixed["edits"][0]["warnings"]).is_empty(), "{fixed}");
    }
}

#[test]
fn a_constant_that_a_fix_brings_goes_to_the_top_of_the_file() {
    let source = "import os\n\n\nclass A:\n    def f(self, n):\n        return n > 30 or os.sep\n";
    let model =
        replying("MAX_AGE = 30\n\n    def f(self, n):\n        return n > MAX_AGE or os.sep");
    let repo = with_rules("PLR2004", &[("a.py", source)]).using(&model);
    repo.fix_and_apply(&format!("--tool ruff --approve verified {ONCE}"));
    let wanted = source
        .replace("> 30", "> MAX_AGE")
        .replace("import os\n", "import os\n\nMAX_AGE = 30\n");
    assert_eq!(repo.read("a.py"), wanted);
}

#[test]
fn the_removal_that_a_rule_asks_for_is_a_fix() {
    let cases = [
        (
            "TRY203",
            "except ValueError:\n        raise",
            "def f(a):\n    g(a)",
        ),
        (
            "S110",
            "except Exception:\n        pass",
            "def f(a):\n    g(a)",
        ),
        (
            "S110",
            "except Exception:\n        pass",
            "def f(a):\n    with contextlib.suppress(KeyError):\n        g(a)",
        ),
    ];
    for (rule, handler, reply) in cases {
        let source = format!("def f(a):\n    try:\n        g(a)\n    {handler}\n");
        let model = replying(reply);
        let fixed = with_rules(rule, &[("a.py", &source)])
            .using(&model)
            .json(&format!("fix --tool ruff {ONCE}"));
        assert_eq!(fixed["edits"][0]["verdict"], "verified", "{fixed}");
    }
}
