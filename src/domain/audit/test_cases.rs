//! A file's tests, with what each asserts, in every language.

use std::{collections::HashSet, ops::Range};

use regex::regex;
use tree_sitter::Node;

use super::{directives, plain};
use crate::domain::escalation::violations::is_test_file;
use crate::domain::language::RUST;
use crate::domain::language::outline::{self, Statement};
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::text::RepoPath;

#[derive(Clone)]
pub struct Assertion {
    pub line: usize,
    /// Its tokens, joined by blanks.
    pub code: String,
    pub plain: String,
    pub source: String,
}

/// A test, or a function that tests may call.
pub struct TestCase {
    pub name: String,
    /// With the classes around it.
    pub full_name: String,
    /// With its decorators and attributes.
    pub lines: Range<usize>,
    pub assertions: Vec<Assertion>,
    /// All its statements, made plain.
    pub body: String,
    pub words: HashSet<String>,
    pub skips: Vec<(usize, String)>,
    /// How many loops and tables of cases it has.
    pub repeats: usize,
    /// The statements that keep assertions from running, or from failing.
    pub escapes: Vec<(usize, String)>,
}

#[derive(Default)]
pub struct Suite {
    pub tests: Vec<TestCase>,
    pub helpers: Vec<TestCase>,
    /// What skips tests from outside any, with the lines that it holds for.
    pub skips: Vec<(usize, String, Range<usize>)>,
}

pub fn holds_tests(path: &RepoPath) -> bool {
    is_test_file(path)
        || regex!(r"(^|/)(tests?|conftest)\.\w+$|(^|/)(testing|spec)/").is_match(path.as_str())
}

pub fn read(file: &Syntax) -> Suite {
    let mut suite = Suite::default();
    let is_rust = file.language == &RUST;
    let mentions_tests = || memchr::memmem::find(file.text.bytes(), b"test").is_some();
    if !(holds_tests(&file.path) || is_rust && mentions_tests()) {
        return suite;
    }
    let mut statements = outline::statements(file);
    statements.sort_by_key(|statement| statement.node.start_byte());
    let skips = directives::skips(file);
    let case = |name: &str, node: Node| TestCase::read(file, name, node, &statements, &skips);
    for definition in outline::definitions(file) {
        let node = definition.node;
        if !syntax::is_function(node) || syntax::ancestors(node).any(syntax::is_function) {
            continue;
        }
        let case = case(&definition.name, node);
        let is_test = (file.language.is_test)(file, &definition)
            && !case.words.contains("fixture")
            && case.name != "TestMain";
        if is_test {
            suite.tests.push(case)
        } else {
            suite.helpers.push(case)
        }
    }
    if matches!(
        file.language.title,
        "JavaScript" | "TypeScript" | "PowerShell"
    ) {
        for node in syntax::descendants(file.root()) {
            if let Some(title) = title_of_call(file, node) {
                suite.tests.push(TestCase {
                    name: title.clone(),
                    ..case(&title, node)
                });
            }
        }
    }
    for (line, source) in skips {
        let is_inside = |case: &TestCase| case.lines.contains(&line);
        if !suite.tests.iter().any(is_inside)
            && !suite
                .helpers
                .iter()
                .any(|helper| is_inside(helper) && !regex!("(?i)^set_?up").is_match(&helper.name))
            && let Some(lines) = reach_of_skip(file, line)
        {
            suite.skips.push((line, source, lines));
        }
    }
    suite
}

/// The title in `it("adds", …)`, `test.each(table)("adds", …)` or `It 'adds' { … }`.
fn title_of_call(file: &Syntax, node: Node) -> Option<String> {
    if node.kind() == "command" {
        let source = file.source(node);
        return Some(
            regex!(r#"(?i)^It\s+(?:-Name\s+)?['"](.*?)['"]"#).captures(&source)?[1].to_owned(),
        );
    }
    let callee = node
        .child_by_field_name("function")
        .filter(|_| node.kind() == "call_expression")?;
    if !regex::bytes::regex!(
        r"^[xf]?(it|test)($|\.(skip|only|each|concurrent|serial|failing|fails|todo|for))"
    )
    .is_match(file.bytes(callee))
    {
        return None;
    }
    let title = node
        .child_by_field_name("arguments")?
        .named_child(0)
        .filter(|first| syntax::is_string(*first))?;
    Some(file.source(title).trim_matches(['\'', '"', '`']).to_owned())
}

/// A mark that is only given a name skips nothing yet.
fn reach_of_skip(file: &Syntax, line: usize) -> Option<Range<usize>> {
    let code = file.text.line(line);
    let start = file.text.line_start(line) + code.len() - code.trim_start().len();
    let around = file.around(start);
    if let Some(class) = around
        .iter()
        .find(|node| syntax::is_class(syntax::unwrapped(**node)))
    {
        return Some(file.lines(*class));
    }
    let statement = around
        .into_iter()
        .find(|node| syntax::is_statement(*node))?;
    let source = file.source(statement);
    if source.contains(".only")
        || regex!(
            r"^(pytestmark|__test__|collect_ignore|raise |(\w+ = )?pytest\.(skip|importorskip))"
        )
        .is_match(&source)
    {
        return Some(0..usize::MAX);
    }
    Some(file.lines(statement))
}

impl TestCase {
    fn read(
        file: &Syntax,
        name: &str,
        node: Node,
        all: &[Statement],
        skips: &[(usize, String)],
    ) -> Self {
        let mut first = node
            .parent()
            .filter(|outer| outer.kind() == "decorated_definition")
            .unwrap_or(node);
        while let Some(attribute) = first
            .prev_named_sibling()
            .filter(|above| above.kind() == "attribute_item")
        {
            first = attribute;
        }
        let lines = file.lines(first).start..file.lines(node).end;
        let from = all.partition_point(|statement| statement.node.start_byte() < node.start_byte());
        let own = all[from..]
            .iter()
            .take_while(|statement| statement.node.start_byte() < node.end_byte());
        let mut own: Vec<&Statement> = own
            .filter(|statement| !syntax::is_bare_string(statement.node))
            .collect();
        // A call's own statement holds the body of `() => expect(…)`. A function's holds only its name.
        own.retain(|statement| statement.node != node);
        let source = file.text.slice(first.start_byte()..node.end_byte());
        let assertion = |statement: &&Statement| Assertion {
            line: statement.lines.start,
            code: statement.code.clone(),
            plain: plain(&statement.code),
            source: file.text.line(statement.lines.start).trim().to_owned(),
        };
        let asserting: Vec<&Statement> = own
            .iter()
            .copied()
            .filter(|statement| asserts(&statement.code))
            .collect();
        let mut skips = skips.to_vec();
        // One case of a table that is marked says nothing of the others.
        skips.retain(|(line, _)| lines.contains(line) && !file.text.line(*line).contains("marks"));
        let escapes = own
            .iter()
            .filter(|statement| escapes(file, statement, node, &asserting));
        Self {
            name: name.rsplit('.').next().unwrap_or(name).to_owned(),
            full_name: name.to_owned(),
            assertions: asserting.iter().map(assertion).collect(),
            body: own.iter().map(|statement| plain(&statement.code)).collect(),
            words: regex!(r"\w+")
                .find_iter(&source)
                .map(|word| word.as_str().to_owned())
                .collect(),
            repeats: regex!(r"(?m)parametrize|\.each\b|\bforEach\b|^\s*for\b|\brstest\b")
                .find_iter(&source)
                .count(),
            escapes: escapes
                .map(|s| {
                    (
                        s.lines.start,
                        file.text.line(s.lines.start).trim().to_owned(),
                    )
                })
                .collect(),
            skips,
            lines,
        }
    }
}

fn asserts(code: &str) -> bool {
    let forms = regex!(
        r"(?x) ^assert\b | ^raise\ AssertionError | \b\w*(?i:assert)\w*\ (!\ )?\( | \b_?(check|verify)\w*\ (!\ )?\( | (^|[^.]\ )expect(TypeOf)?\ [(<]
        | \b(raises|RaisesGroup|RaisesExc|warns|deprecated_call|fail)\ \( | \b(assert|require|should)\ \. | \bShould\b
        | \b(t|tb)\ \.\ (Error|Fatal|Fail|is|not|ok|true|false|equal|same|deepEqual|strictEqual|throws|match|regex|snapshot)\w*\ \("
    );
    !regex!(r"^(async )?(def|fn|func|function|class) |^@").is_match(code) && forms.is_match(code)
}

/// A `return` before the assertions, a branch that never runs, or a `try` that swallows a failure.
fn escapes(file: &Syntax, statement: &Statement, test: Node, asserting: &[&Statement]) -> bool {
    let node = statement.node;
    let code = &statement.code;
    let holds_one = || {
        asserting
            .iter()
            .any(|s| s.node != node && node.byte_range().contains(&s.node.start_byte()))
    };
    if regex!(r"^return( None)?( ;)?$").is_match(code) {
        let is_nested = syntax::ancestors(node)
            .take_while(|outer| *outer != test)
            .any(syntax::is_statement);
        return !is_nested
            && asserting
                .iter()
                .any(|s| s.node.start_byte() > node.start_byte());
    }
    if regex!(r"^if (\( )?(?i:false|0)\b|^with .*suppress \( (AssertionError|(Base)?Exception)")
        .is_match(code)
    {
        return holds_one();
    }
    let swallows = |clause: Node| {
        let source = file.source(clause);
        regex!(r"^(catch|except\s*(:|\(?\s*(AssertionError|(Base)?Exception)\b))").is_match(&source)
            && !regex!(r"\b(raise|throw|assert\w*|expect|fail|done)\b").is_match(&source)
    };
    node.kind() == "try_statement" && holds_one() && syntax::children(node).any(swallows)
}
