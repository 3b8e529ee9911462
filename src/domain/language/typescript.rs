//! TypeScript: what it adds to JavaScript.

use super::Language;
use super::javascript::JAVASCRIPT;
use super::spec::Role;

pub const TYPESCRIPT: Language = Language {
    fence: "typescript",
    title: "TypeScript",
    extensions: &["ts", "mts", "cts"],
    grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    nodes: &[(
        Role::Class,
        &["abstract_class_declaration", "interface_declaration"],
    )],
    any_type: Some("any"),
    ..JAVASCRIPT
};

pub const TSX: Language = Language {
    extensions: &["tsx"],
    grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
    ..TYPESCRIPT
};
