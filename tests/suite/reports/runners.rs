//! The built-in runners with the real tools, and tools of the user's own.

use std::io::Write;

use serde_json::{Value, json};

use super::{places, report};
use crate::support::{
    Repo, Tool, files_in,
    http::Server,
    lacks, list,
    model::{answering, fenced},
    node_modules, signals, text,
};

fn verdicts(fixed: &Value) -> Vec<String> {
    let brief = |edit: &Value| format!("{} {}", text(&edit["rule"]), text(&edit["verdict"]));
    list(&fixed["edits"]).iter().map(brief).collect()
}

#[test]
fn flake8_and_pylint_run_where_they_are_configured_and_verify_a_models_fix() {
    let source = "def f(given):\n    return missing + len(given)\n";
    let repo = Repo::new(&[
        ("a.py", source),
        ("setup.cfg", "[flake8]\nshow-source = true\n"),
        (".pylintrc", "[MAIN]\ndisable = C\n"),
    ]);
    let settings = "[tools]\nruff.enabled = false\nruff-format.enabled = false\nmypy.enabled = false\nbandit.enabled = false\npydocstyle.enabled = false";
    repo.configure(settings);
    let scan = repo.json("scan");
    assert_eq!(places(&scan), ["flake8 F821 a.py:2:12"]);
    assert_eq!(signals(&scan)[0]["also"], json!(["pylint"]));
    let model = answering(|request| fenced(&request.window().replace("missing", "given[0]")));
    let fixed = repo.using(&model).json("fix");
    assert!(
        text(&fixed["edits"][0]["evidence"]).starts_with("flake8, pylint: target gone"),
        "{fixed}"
    );
}

#[test]
fn eslint_prettier_and_tsc_use_the_projects_own_packages() {
    if lacks(Tool::Node) {
        return;
    }
    let config = "import { defineConfig } from 'eslint/config';\nexport default defineConfig([{ rules: { 'no-var': 'error' } }]);\n";
    let repo = Repo::new(&[
        ("web/eslint.config.mjs", config),
        ("web/.prettierrc", "{ \"singleQuote\": true }\n"),
        (
            "web/tsconfig.json",
            "{ \"compilerOptions\": { \"strict\": true, \"types\": [] } }\n",
        ),
        ("web/a.js", "var a  = \"😀\"\nexport { a }\n"),
        ("web/b.ts", "export const b: number = 'x';\n"),
        ("web/broken.css", "a {\n"),
        ("loose.js", "var  left\n"),
    ])
    .with_node_in("web");
    let scan = repo
        .run("scan --format json")
        .exits(0)
        .says("prettier: could not read web/broken.css")
        .json();
    assert_eq!(
        places(&scan),
        [
            "eslint no-var web/a.js:1:1",
            "prettier format web/a.js:1:1",
            "tsc TS2322 web/b.ts:1:14"
        ]
    );
    let model = answering(|request| fenced(&request.window().replace("number", "string")));
    let repo = repo.using(&model);
    let fixed = repo.fix_and_apply("--approve verified");
    assert_eq!(
        verdicts(&fixed),
        ["TS2322 verified", "no-var verified", "format verified"]
    );
    assert_eq!(repo.read("web/a.js"), "let a = '😀';\nexport { a };\n");
    assert_eq!(repo.read("loose.js"), "var  left\n");
}

#[test]
fn shellchecks_nested_fixes_give_what_its_own_diff_shows() {
    if lacks(Tool::Shellcheck) {
        return;
    }
    let repo = Repo::corpus().with_shellcheck();
    repo.fix_and_apply("--tool shellcheck --path scripts/deploy.sh --no-llm --approve verified");
    let ours = repo.read("scripts/deploy.sh");
    repo.git("checkout -q .");
    repo.git(&format!("apply {}", report("shellcheck.diff")));
    assert_eq!(ours, repo.read("scripts/deploy.sh"));
}

#[test]
fn pip_audit_is_off_until_asked_for_and_verifies_its_bump() {
    let service = Server::start(|request, socket| {
        let range = json!({"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "1.0"}]});
        let affected =
            json!({"package": {"name": "flask", "ecosystem": "PyPI"}, "ranges": [range]});
        let body = match text(&request.body["version"]) {
            "0.5" => {
                json!({"vulns": [{"schema_version": "1.0.0", "id": "PYSEC-0000-1", "summary": "s", "affected": [affected]}]})
            }
            _ => json!({}),
        };
        let _ = write!(socket, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{body}");
    });
    let repo = Repo::new(&[("svc/requirements-dev.txt", "six==1.0\nflask==0.5\n")]);
    let url = &service.url;
    repo.configure(&format!(
        "tools.pip-audit.args = ['--no-deps', '--disable-pip', '-s', 'osv', '--osv-url', '{url}']"
    ));
    repo.run("scan").exits(2).says("no enabled tool");
    assert_eq!(
        places(&repo.json("scan --tool pip-audit")),
        ["pip-audit PYSEC-0000-1 svc/requirements-dev.txt:2:1"]
    );
    let fixed = repo.fix_and_apply("--tool pip-audit --no-llm --approve verified");
    assert_eq!(verdicts(&fixed), ["PYSEC-0000-1 verified"]);
    assert_eq!(
        repo.read("svc/requirements-dev.txt"),
        "six==1.0\nflask==1.0\n"
    );
}

/// PowerShell is real. The two modules are stand-ins: one finds an alias with PowerShell's own
/// parser, and one hands over a report that the real Pester wrote.
#[test]
fn psscriptanalyzer_and_pester_run_in_powershell() {
    if lacks(Tool::PowerShell) {
        return;
    }
    let repo = Repo::corpus().with_powershell();
    repo.run("scan --tool psscriptanalyzer")
        .exits(2)
        .says("run Install-Module PSScriptAnalyzer");
    let modules = "../.local/share/powershell/Modules";
    let analyzer = r"function Invoke-ScriptAnalyzer($Path) {
        $file = (Resolve-Path $Path).Path
        $tree = [System.Management.Automation.Language.Parser]::ParseFile($file, [ref]$null, [ref]$null)
        foreach ($node in $tree.FindAll({ $args[0].Value -eq 'gci' }, $true)) {
            $at = $node.Extent | Select-Object *Number, Text
            $correction = $node.Extent | Select-Object *Number, @{ n = 'Text'; e = { 'Get-ChildItem' } }
            @{ RuleName = 'PSAvoidUsingCmdletAliases'; Message = 'm'; Severity = 1; ScriptPath = $file; Extent = $at; SuggestedCorrections = @($correction) }
        }
    }";
    let pester = format!(
        "function Invoke-Pester($Configuration) {{ (Get-Content -Raw '{}').Replace('/home/runner/work/demo/demo', $PWD.Path) | Set-Content $Configuration.TestResult.OutputPath }}",
        report("pester.nunit3.xml")
    );
    repo.write(
        &format!("{modules}/PSScriptAnalyzer/PSScriptAnalyzer.psm1"),
        analyzer,
    );
    repo.write(&format!("{modules}/Pester/Pester.psm1"), pester);
    repo.write(
        &format!("{modules}/Pester/Pester.psd1"),
        "@{ RootModule = 'Pester.psm1'; ModuleVersion = '5.7.1' }",
    );
    let fixed = repo.fix_and_apply("--tool psscriptanalyzer --no-llm --approve verified");
    assert_eq!(verdicts(&fixed), ["PSAvoidUsingCmdletAliases verified"]);
    assert!(
        repo.read("ps/Tools.ps1")
            .contains("'😀😀'; Get-ChildItem | Out-Null")
    );
    let failures =
        ["5:5", "8:9"].map(|place| format!("pester test-failure ps/Tools.Tests.ps1:{place}"));
    assert_eq!(places(&repo.json("scan --tool pester")), failures);
}

#[test]
fn any_other_tool_takes_a_command_and_a_regex_or_a_format() {
    let repo = Repo::new(&[
        ("a.txt", "fine\nTODO this\n"),
        ("-n.txt", "fine\n"),
        ("b.md", "TODO not ours\n"),
    ]);
    let tool = repo.script("../todo", "grep -Hn TODO \"$@\" && exit 1; echo 'all fine'");
    let configure = |how: &str| {
        repo.configure(&format!(
            "[tools.todo]\ncommand = ['{tool}']\nfiles = ['*.txt']\nrule = 'no-todo'\n{how}"
        ))
    };
    configure("regex = '(?<place>.+)'");
    repo.run("scan")
        .exits(2)
        .says("tools.todo.regex: it has a group `place`");
    configure("regex = '^(?<path>.+) at (?<line>\\d+)'");
    repo.run("scan")
        .exits(2)
        .says("todo exited with status 1: ./a.txt:2:TODO this");
    for how in [
        "format = 'lines'",
        "regex = '^(?<path>.+?):(?<line>\\d+):(?<message>.+)'",
    ] {
        configure(how);
        assert_eq!(
            places(&repo.json("scan")),
            ["todo no-todo a.txt:2:1"],
            "{how}"
        );
    }
    let model = answering(|request| fenced(&request.window().replace("TODO", "done")));
    assert_eq!(
        verdicts(&repo.using(&model).json("fix")),
        ["no-todo verified"]
    );
}

/// Fixes what verifies, pushes, and checks out the pushed branch.
fn to_a_pushed_branch(repo: &Repo) {
    let fixed = repo.json("fix --no-llm --approve verified");
    assert!(
        list(&fixed["edits"])
            .iter()
            .filter(|edit| edit["decision"] == "approved")
            .count()
            > 5,
        "{fixed}"
    );
    let pushed = repo.json("pr");
    assert_eq!(repo.pushed_branches(), [text(&pushed["branch"])]);
    repo.git(&format!("checkout -q {}", text(&pushed["commit"])));
}

#[test]
fn a_real_javascript_package_goes_to_a_pushed_branch() {
    if lacks(Tool::Node) {
        return;
    }
    let mut files = files_in(&node_modules().join("minimist"));
    files.retain(|path, _| ["index.js", "package.json"].contains(&path.as_str()));
    let config = "export default [{ files: ['*.js'], languageOptions: { sourceType: 'commonjs' }, rules: { 'no-var': 'error', 'prefer-const': 'error' } }];\n";
    files.insert("eslint.config.mjs".into(), config.into());
    let repo = Repo::new(&Vec::from_iter(
        files.iter().map(|(path, bytes)| (path.as_str(), bytes)),
    ))
    .with_node_in("");
    let parse = || {
        repo.exec(
            "node",
            "-p 'JSON.stringify(require(\"./index.js\")([\"-ab\", \"--c=1\", \"d\"]))'",
        )
        .exits(0)
        .stdout
    };
    let before = parse();
    let found = signals(&repo.json("scan")).len();
    to_a_pushed_branch(&repo);
    assert!(signals(&repo.json("scan")).len() < found / 2);
    assert_eq!(parse(), before);
}

#[test]
fn a_real_rust_crate_goes_to_a_pushed_branch() {
    // One of our own dependencies, so cargo has its source.
    let home = std::env::var_os("CARGO_HOME")
        .map_or(std::env::home_dir().unwrap().join(".cargo"), Into::into);
    let registries = std::fs::read_dir(home.join("registry/src")).unwrap();
    let crates =
        registries.flat_map(|registry| std::fs::read_dir(registry.unwrap().path()).unwrap());
    let mut folders = crates.map(|entry| entry.unwrap().path());
    let source = folders.find(|folder| {
        folder
            .file_name()
            .unwrap()
            .to_string_lossy()
            .starts_with("strsim-0.11")
    });
    let mut files = files_in(&source.unwrap());
    files.retain(|path, _| ["Cargo.toml", "src/lib.rs", "tests/lib.rs"].contains(&path.as_str()));
    let repo = Repo::new(&Vec::from_iter(
        files.iter().map(|(path, bytes)| (path.as_str(), bytes)),
    ));
    repo.configure(
        "tools.clippy.args = ['--', '-W', 'clippy::pedantic']\ntools.rustfmt.enabled = false",
    );
    to_a_pushed_branch(&repo);
    repo.exec("cargo", "test -q --test lib").exits(0);
}
