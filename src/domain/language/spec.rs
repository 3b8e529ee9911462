//! The questions that each language's file answers.

use itertools::Itertools;
use regex::{Regex, regex};
use tree_sitter::Node;

use super::outline::Definition;
use super::syntax::Syntax;

pub struct Language {
    /// Its name on a Markdown fence, and in prose.
    pub fence: &'static str,
    pub title: &'static str,
    pub extensions: &'static [&'static str],
    pub grammar: fn() -> tree_sitter::Language,
    /// The grammar's node kinds that matter to us.
    pub nodes: &'static [(Role, &'static [&'static str])],
    pub line_comment: &'static str,
    /// The type that a checker accepts anywhere.
    pub any_type: Option<&'static str>,
    /// What to do to have its tests' coverage measured.
    pub coverage_tool: &'static str,
    /// The requirements in a trimmed line, one for each name, if the line is a whole import.
    pub imports: fn(&str) -> Option<Vec<String>>,
    /// The node on whose first line a definition's header ends. `None` for its own first line.
    pub header_end: fn(Node<'_>) -> Option<Node<'_>>,
    /// Whether a text is wrong in a way that the grammar accepts.
    pub has_hidden_error: fn(&Syntax) -> bool,
    pub is_public: fn(&Syntax, &Definition) -> bool,
    pub is_test: fn(&Syntax, &Definition) -> bool,
    /// Some lines of prose as a definition's documentation.
    pub doc_comment: fn(&[String]) -> String,
}

impl PartialEq for Language {
    fn eq(&self, other: &Self) -> bool {
        self.fence == other.fence
    }
}

/// What a node is, in any grammar.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Function,
    /// Anything with a name that holds members.
    Class,
    Import,
    Comment,
    /// Its children are statements.
    Block,
}

/// For `imports`, where one line is one requirement.
pub fn whole_line(pattern: &Regex, line: &str) -> Option<Vec<String>> {
    if !pattern.is_match(line) {
        return None;
    }
    Some(vec![line.to_owned()])
}

/// For `is_test`, where a test is known by its name.
pub fn is_named_test(_: &Syntax, definition: &Definition) -> bool {
    regex!(r"(^|\.)(test|Test)[^.]*$").is_match(&definition.name)
}

/// For `doc_comment`, where each line is a comment.
pub fn prefixed(prefix: &str, lines: &[String]) -> String {
    lines
        .iter()
        .map(|line| format!("{prefix} {line}"))
        .join("\n")
}
