//! Names that an edit takes away in a language whose modules we do not resolve.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::sources::{Sources, has_word};
use super::uses::{occurrences, place};
use crate::domain::language::syntax::{self, Syntax};

/// A use counts in a file of a like language that also names the edited file.
pub fn uses(before: &Syntax, after: &Syntax, sources: &Sources) -> Vec<String> {
    let path = &before.path;
    let mut stem = path.file_name().split('.').next().unwrap_or_default();
    if matches!(stem, "index" | "mod") {
        stem = path.folder().rsplit('/').next().unwrap_or_default();
    }
    let mut found = Vec::new();
    for name in offered(before).difference(&offered(after)) {
        // It may still be offered in a way that we do not read, such as `pub use`.
        if has_word(&after.text, name) && !before.source(before.root()).contains("export ") {
            continue;
        }
        for (other, text) in sources.mentioning(name) {
            // In Go, the files of a folder share their names, and others import the folder.
            let can_see_it = match path.extension() {
                "go" if other.folder() == path.folder() => true,
                "go" => name.starts_with(char::is_uppercase) && has_word(text, &package(before)),
                _ => has_word(text, stem),
            };
            if other != path
                && can_see_it
                && let Some(file) = sources.parse(other)
                && file.language.coverage_tool == before.language.coverage_tool
                && !defined(&file, |_| true).contains(name)
                && let Some((at, _)) = occurrences(&file, name).into_iter().find(|(_, node)| {
                    !syntax::is_comment(*node) && !node.kind().starts_with("string")
                })
            {
                let place = place(other, text, at);
                found.push(format!(
                    "{place} takes `{name}` from {path}, where an edit removes it"
                ));
                break;
            }
        }
    }
    found
}

fn package(syntax: &Syntax) -> String {
    let clause = syntax::children(syntax.root()).find(|node| node.kind() == "package_clause");
    let name = clause.and_then(|clause| clause.named_child(0));
    name.map(|name| syntax.source(name)).unwrap_or_default()
}

/// In a file that has exports, only those.
fn offered(syntax: &Syntax) -> BTreeSet<String> {
    let is_export = |node: Node| node.kind() == "export_statement";
    let has_exports = syntax.top_level().into_iter().any(is_export);
    let mut names = defined(syntax, |node| is_export(node) || !has_exports);
    for export in syntax
        .top_level()
        .into_iter()
        .filter(|node| is_export(*node))
    {
        let clause = syntax::children(export).filter(|part| part.kind() == "export_clause");
        for item in clause.flat_map(syntax::children) {
            let alias = item.child_by_field_name("alias");
            names.extend(
                alias
                    .map(|alias| syntax.source(alias))
                    .or(syntax.name(item)),
            );
        }
    }
    names
}

fn defined(syntax: &Syntax, counts: impl Fn(Node) -> bool) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for outer in syntax.top_level().into_iter().filter(|node| counts(*node)) {
        let node = syntax::unwrapped(outer);
        let is_a_type = syntax::is_class(node) && node.kind() != "impl_item";
        let is_an_item = matches!(node.kind(), "const_item" | "static_item" | "type_item");
        if syntax::is_function(node) || is_a_type || is_an_item {
            names.extend(syntax.name(node));
        } else if syntax.language.title == "Go" {
            let is_spec =
                |node: Node| matches!(node.kind(), "var_spec" | "const_spec" | "type_spec");
            let specs = syntax::descendants_until(node, is_spec).filter(|node| is_spec(*node));
            names.extend(
                specs
                    .filter_map(|spec| syntax.name(spec))
                    .filter(|name| name != "_"),
            );
        } else if node != outer {
            names.extend(syntax.name(node));
            let declared = syntax::children(node).filter(|n| n.kind() == "variable_declarator");
            names.extend(declared.filter_map(|variable| syntax.name(variable)));
        }
    }
    names
}
