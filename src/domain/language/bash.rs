//! Shell scripts.

use super::spec::{self, Role};
use super::{Language, syntax};

pub const BASH: Language = Language {
    fence: "bash",
    title: "Shell",
    extensions: &["sh", "bash"],
    grammar: || tree_sitter_bash::LANGUAGE.into(),
    nodes: &[
        (Role::Function, &["function_definition"]),
        (Role::Comment, &["comment"]),
        (Role::Block, &["program", "compound_statement", "do_group"]),
    ],
    line_comment: "#",
    coverage_tool: "install kcov, and name its cobertura.xml in verify.coverage_file",
    any_type: None,
    imports: |_| None,
    header_end: syntax::body,
    has_hidden_error: |_| false,
    is_public: |_, _| true,
    is_test: spec::is_named_test,
    doc_comment: |lines| spec::prefixed("#", lines),
};
