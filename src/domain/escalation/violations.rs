//! What an agent may not do, however few issues it leaves.

use globset::GlobSet;
use regex::regex;

use crate::domain::language::syntax::{self, Syntax};
use crate::domain::language::{RUST, outline};
use crate::domain::rules::Tag;
use crate::domain::signal::{Findings, Kind, Signal};
use crate::domain::text::{RepoPath, Text, clip};
use crate::domain::verdict::hiding::{Comparison, RewriteLimit};

pub struct Rules<'a> {
    pub protected: &'a GlobSet,
    /// What each tool reported before the attempt.
    pub before: &'a [&'a Findings],
    /// Whether a file was there before the attempt.
    pub existed: &'a dyn Fn(&RepoPath) -> bool,
}

pub fn is_test_file(path: &RepoPath) -> bool {
    regex!(r"(?i)(^|/)(tests?|__tests__)/|(^|/)test_[^/]*$|[._](tests?|spec)\.\w+$")
        .is_match(path.as_str())
}

impl Rules<'_> {
    pub fn broken_by(&self, path: &RepoPath, before: &Text, after: &Text) -> Option<String> {
        if self.protected.is_match(path.as_str()) {
            return Some(format!("{path} is protected"));
        }
        if !after.exists()
            && !before.bytes().is_empty()
            && (is_test_file(path) || self.signals(path).next().is_some())
        {
            return Some(format!("it deletes {path}"));
        }
        let shadowed = path
            .as_str()
            .strip_suffix(".pyi")
            .and_then(|stem| RepoPath::new(&format!("{stem}.py")).ok());
        if let Some(module) = shadowed.filter(|module| !before.exists() && (self.existed)(module)) {
            return Some(format!(
                "it adds {path}, which hides {module} from type checkers"
            ));
        }
        let targets: Vec<&Signal> = self
            .signals(path)
            .filter(|signal| signal.kind != Kind::Test)
            .collect();
        let comparison = Comparison::new(path, before, after, targets);
        let tests_fail = self
            .before
            .iter()
            .any(|findings| findings.failed_tests().next().is_some());
        let how = if is_test_file(path) {
            comparison
                .hides(RewriteLimit::None)
                .or_else(|| changed_test(&comparison, |_| true))
        } else if tests_fail && !after.exists() {
            // A module may shadow another. If the tests do not need it gone, it stays.
            comparison.changes_config()
        } else if tests_fail {
            comparison
                .hides(RewriteLimit::Wide)
                .or_else(|| changed_inline_test(&comparison))
        } else {
            comparison.hides(RewriteLimit::Locals)
        };
        how.map(|how| format!("{path}: {how}"))
    }

    fn signals(&self, path: &RepoPath) -> impl Iterator<Item = &Signal> {
        self.before
            .iter()
            .flat_map(|findings| findings.in_file(path))
            .map(|signal| &**signal)
    }
}

/// Rust keeps tests in the file that they test.
fn changed_inline_test(comparison: &Comparison) -> Option<String> {
    let (before, _) = comparison.syntax.as_ref()?;
    if before.language != &RUST || before.has_error() {
        return None;
    }
    let mut tests = outline::definitions(before);
    tests.retain(|test| syntax::is_function(test.node) && (RUST.is_test)(before, test));
    changed_test(comparison, |statement| {
        let start = statement.node.start_byte();
        tests
            .iter()
            .any(|test| test.node.byte_range().contains(&start))
    })
}

/// A test's statement may change only to fix a finding in it.
fn changed_test(
    comparison: &Comparison,
    is_of_a_test: impl Fn(&outline::Statement) -> bool,
) -> Option<String> {
    let (before, after): &(Syntax, Syntax) = comparison.syntax.as_ref()?;
    if before.has_error() {
        // With no tree to go by, each assertion away from the error must stay as a line.
        let old = before.text.all_lines();
        let new = after.text.all_lines();
        let at_error = |index: usize| {
            comparison
                .targets
                .iter()
                .any(|target| target.line == index + 1)
        };
        let gone = |(index, line): &(usize, &String)| {
            line.contains("assert")
                && !at_error(*index)
                && new.iter().all(|other| other.trim() != line.trim())
        };
        return old
            .iter()
            .enumerate()
            .find(gone)
            .map(|(_, line)| format!("it changes the test's `{}`", clip(line.trim(), 60)));
    }
    // Quotes and trailing commas are a formatter's to change.
    let plain = |code: &str| regex!(r#"["',()\s]"#).replace_all(code, "").into_owned();
    let remaining: std::collections::HashSet<String> = outline::statements(after)
        .iter()
        .map(|statement| plain(&statement.code))
        .collect();
    let flagged = |statement: &outline::Statement| {
        comparison.targets.iter().any(|target| {
            target.kind != Kind::Format
                && !target.has(Tag::Assertion)
                && statement.lines.contains(&(target.line - 1))
        })
    };
    let matters = |s: &outline::Statement| {
        is_of_a_test(s)
            && !syntax::is_import(s.node)
            && !syntax::is_bare_string(s.node)
            && !flagged(s)
    };
    let lost = outline::statements(before)
        .into_iter()
        .find(|statement| matters(statement) && !remaining.contains(&plain(&statement.code)))?;
    Some(format!(
        "it changes the test's `{}`",
        clip(before.text.line(lost.lines.start).trim(), 60)
    ))
}
