//! Go.

use regex::regex;

use super::Language;
use super::outline::Definition;
use super::spec::{self, Role};
use super::syntax::{self, Syntax};

pub const GO: Language = Language {
    fence: "go",
    title: "Go",
    extensions: &["go"],
    grammar: || tree_sitter_go::LANGUAGE.into(),
    nodes: &[
        (
            Role::Function,
            &["function_declaration", "method_declaration"],
        ),
        (Role::Import, &["import_declaration"]),
        (Role::Comment, &["comment"]),
        (Role::Block, &["source_file", "block", "statement_list"]),
    ],
    line_comment: "//",
    coverage_tool: "test with `go test` alone, or have the command write cover.out",
    any_type: Some("any"),
    imports: |line| spec::whole_line(regex!(r#"^import (\w+ )?"[^"]+"$"#), line),
    header_end: syntax::body,
    has_hidden_error: |_| false,
    is_public,
    is_test: spec::is_named_test,
    doc_comment: |lines| spec::prefixed("//", lines),
};

fn is_public(_: &Syntax, definition: &Definition) -> bool {
    let own = definition.name.rsplit('.').next().unwrap_or_default();
    own.starts_with(char::is_uppercase)
}
