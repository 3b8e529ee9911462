//! Rust.

use regex::regex;
use tree_sitter::Node;

use super::Language;
use super::outline::Definition;
use super::spec::{self, Role};
use super::syntax::{self, Syntax};

pub const RUST: Language = Language {
    fence: "rust",
    title: "Rust",
    extensions: &["rs"],
    grammar: || tree_sitter_rust::LANGUAGE.into(),
    nodes: &[
        (Role::Function, &["function_item"]),
        (
            Role::Class,
            &[
                "struct_item",
                "enum_item",
                "trait_item",
                "impl_item",
                "mod_item",
            ],
        ),
        (
            Role::Import,
            &["use_declaration", "extern_crate_declaration"],
        ),
        (Role::Comment, &["line_comment", "block_comment"]),
        (Role::Block, &["source_file", "block", "declaration_list"]),
    ],
    line_comment: "//",
    coverage_tool: "install cargo-llvm-cov, and test with `cargo llvm-cov --lcov --output-path lcov.info`",
    any_type: None,
    imports: |line| spec::whole_line(regex!(r"^use [\w:{}, *]+;$"), line),
    header_end: syntax::body,
    has_hidden_error: |_| false,
    is_public: |syntax, definition| syntax.source(definition.node).starts_with("pub "),
    is_test,
    doc_comment: |lines| spec::prefixed("///", lines),
};

fn is_test(syntax: &Syntax, definition: &Definition) -> bool {
    std::iter::successors(
        definition.node.prev_named_sibling(),
        Node::prev_named_sibling,
    )
    .take_while(|node| node.kind() == "attribute_item")
    .any(|node| regex!(r"\btest\b").is_match(&syntax.source(node)))
}
