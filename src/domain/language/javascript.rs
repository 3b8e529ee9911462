//! JavaScript.

use regex::regex;

use super::Language;
use super::outline::Definition;
use super::spec::{self, Role};
use super::syntax::{self, Syntax};

pub const JAVASCRIPT: Language = Language {
    fence: "javascript",
    title: "JavaScript",
    extensions: &["js", "jsx", "mjs", "cjs"],
    grammar: || tree_sitter_javascript::LANGUAGE.into(),
    nodes: &[
        (
            Role::Function,
            &[
                "function_declaration",
                "generator_function_declaration",
                "method_definition",
            ],
        ),
        (Role::Class, &["class_declaration"]),
        (Role::Import, &["import_statement"]),
        (Role::Comment, &["comment", "hash_bang_line"]),
        (Role::Block, &["program", "statement_block", "class_body"]),
    ],
    line_comment: "//",
    coverage_tool: "test with jest alone, with vitest and @vitest/coverage-v8, or start the command with `c8 --reporter=lcov`",
    any_type: None,
    imports: |line| spec::whole_line(regex!(r#"^import .*['"];?$"#), line),
    header_end: syntax::body,
    has_hidden_error: |_| false,
    is_public,
    is_test: spec::is_named_test,
    doc_comment,
};

fn is_public(_: &Syntax, definition: &Definition) -> bool {
    syntax::ancestors(definition.node).any(|node| node.kind() == "export_statement")
}

fn doc_comment(lines: &[String]) -> String {
    format!(
        "/**\n{}\n */",
        spec::prefixed(" *", lines).replace("*/", "* /")
    )
}
