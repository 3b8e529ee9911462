//! PowerShell.

use super::Language;
use super::spec::{self, Role};

pub const POWERSHELL: Language = Language {
    fence: "powershell",
    title: "PowerShell",
    extensions: &["ps1", "psm1", "psd1"],
    grammar: || tree_sitter_powershell::LANGUAGE.into(),
    nodes: &[
        (
            Role::Function,
            &["function_statement", "class_method_definition"],
        ),
        (Role::Class, &["class_statement"]),
        (Role::Comment, &["comment"]),
        (
            Role::Block,
            &["program", "statement_block", "statement_list"],
        ),
    ],
    line_comment: "#",
    coverage_tool: "have Pester write Cobertura, and name that in verify.coverage_file",
    any_type: None,
    imports: |_| None,
    header_end: |_| None,
    has_hidden_error: |_| false,
    is_public: |_, _| true,
    is_test: spec::is_named_test,
    doc_comment: |lines| spec::prefixed("#", lines),
};
