//! Import statements as requirements: whether a file has one, and where a new one goes.

use regex::regex;

use super::syntax::{self, Syntax};
use crate::domain::text::{RepoPath, Text};

/// Whether the file has this import at its top level.
pub fn has(text: &Text, statement: &str) -> bool {
    let source = text.slice(text.line_start(0)..text.bytes().len());
    let Some(wanted) = regex!(r"^((?:from \S+ )?import) ([\w. ]+)$").captures(statement) else {
        let in_go_group = statement
            .strip_prefix("import ")
            .filter(|rest| rest.starts_with('"'));
        let same = |line: &str| line.trim_end() == statement || Some(line.trim()) == in_go_group;
        return source.split(['\r', '\n']).any(same);
    };
    let python = regex!(r"(?mR)^((?:from \S+ )?import) (?:\(([^)]*)\)|((?:\\\r?\n|.)*))");
    python
        .captures_iter(&source)
        .filter(|found| found[1] == wanted[1])
        .any(|found| {
            let names = found
                .get(2)
                .or(found.get(3))
                .map_or("", |names| names.as_str());
            regex!(r"(?mR)#.*$|\\")
                .replace_all(names, "")
                .split(',')
                .any(|name| name.trim() == &wanted[2])
        })
}

/// The start of the line after the file's opening imports, docstring and licence.
pub fn place(path: &RepoPath, text: &Text) -> usize {
    let Some(syntax) = Syntax::parse(path, text) else {
        return text.line_start(0);
    };
    let mut line = 0;
    for (index, node) in syntax.top_level().into_iter().enumerate() {
        let lines = syntax.lines(node);
        let opening = matches!(node.kind(), "inner_attribute_item" | "package_clause")
            || (syntax::is_bare_string(node)
                && (index == 0 || line == 0 || syntax::docstring(syntax.root()) == Some(node)));
        if syntax::is_comment(node) {
            let documents_an_item = regex!(r"^(///|/\*\*)").is_match(&syntax.source(node));
            if lines.start == line && !documents_an_item {
                line = lines.end;
            }
        } else if opening || syntax::is_import(node) {
            line = lines.end;
        } else {
            break;
        }
    }
    text.line_start(line.min(text.line_count() - 1))
}
