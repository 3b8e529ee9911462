//! A constant, logger, class or helper that a reply brings along for the top level of its Python file.

use regex::regex;

use crate::domain::language::imports;
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::names::has_word;
use crate::domain::text::indent_of;

/// Takes the new top-level definitions out of a reply.
pub fn take(file: &Syntax, block: &mut Vec<String>) -> Vec<Vec<String>> {
    let lines = file.text.all_lines();
    let opening = regex!(
        r"^(?:class (\w+)|(_?[A-Z]\w*)(?::[^=]+)? = |(\w+) = (?:logging\.)?getLogger\(|(?:async )?def (\w+))"
    );
    // In a reply that has lost its indentation, a `def` at the margin may be a method.
    let is_indented = |line: &String| !indent_of(line).is_empty() && !line.trim().is_empty();
    let keeps_indent = block
        .iter()
        .any(|line| is_indented(line) && lines.contains(line));
    let mut taken = Vec::new();
    let mut at = 0;
    while at < block.len() {
        let found = opening.captures(&block[at]);
        let found = found.filter(|found| keeps_indent || found.get(4).is_none());
        let name = found.and_then(|found| found.iter().skip(1).flatten().next());
        let is_decorated = at > 0 && block[at - 1].starts_with('@');
        if is_decorated || name.is_none_or(|name| has_word(&file.text, name.as_str())) {
            at += 1;
            continue;
        }
        let end = at + length(&block[at..], &lines);
        while at > 0 && block[at - 1].starts_with('#') && !lines.contains(&block[at - 1]) {
            at -= 1;
        }
        taken.push(block.drain(at..end).collect());
        while block.get(at).is_some_and(|line| line.trim().is_empty()) {
            block.remove(at);
        }
    }
    taken
}

/// How many lines the definition that opens these has.
fn length(lines: &[String], file: &[String]) -> usize {
    let has_body = regex!(r"^(class|def|async) ").is_match(&lines[0]);
    let mut depth = 0;
    let mut length = 0;
    for (index, line) in lines.iter().enumerate() {
        if line.trim().is_empty() {
            continue;
        }
        // After a blank line, a method of the file is the window again.
        let resumes =
            index > length && line.trim_start().starts_with("def ") && file.contains(line);
        if index > 0 && depth <= 0 && (!has_body || indent_of(line).is_empty() || resumes) {
            break;
        }
        let code = regex!(r#""[^"]*"|'[^']*'|#.*"#).replace_all(line, "");
        depth += code.matches(['(', '[', '{']).count().cast_signed();
        depth -= code.matches([')', ']', '}']).count().cast_signed();
        length = index + 1;
    }
    length
}

/// The file's lines with the definitions in place. An assignment that needs nothing of the file
/// goes under the imports, and the rest above the top-level statement that holds `line`.
pub fn insert(file: &Syntax, line: usize, definitions: &[Vec<String>]) -> Vec<String> {
    let mut lines = file.text.all_lines();
    let top = file.top_level();
    let owner = top.iter().find(|node| file.lines(**node).end > line);
    let mut above = owner.map_or(line, |node| file.lines(*node).start);
    while above > 0 && lines[above - 1].starts_with('#') {
        above -= 1;
    }
    let under_imports = file.text.line_of(imports::place(&file.path, &file.text));
    above = above.max(under_imports);
    let mut own = Vec::new();
    for node in top.iter().filter(|node| !syntax::is_import(**node)) {
        let target = node
            .named_child(0)
            .and_then(|inner| inner.child_by_field_name("left"));
        own.extend(
            file.name(syntax::unwrapped(*node))
                .or(target.map(|name| file.source(name))),
        );
    }
    let mut early = Vec::new();
    let mut late = Vec::new();
    for definition in definitions {
        let code = definition.join("\n");
        let mut words = regex!(r"\w+").find_iter(&code);
        let needs_the_file = words.any(|word| own.iter().any(|name| name == word.as_str()));
        if needs_the_file || !late.is_empty() || regex!(r"(?m)^(class|def|async) ").is_match(&code)
        {
            late.extend(
                definition
                    .iter()
                    .cloned()
                    .chain([String::new(), String::new()]),
            );
        } else {
            early.extend(definition.iter().cloned());
        }
    }
    if !late.is_empty() && above > 0 && !lines[above - 1].trim().is_empty() {
        late.splice(..0, [String::new(), String::new()]);
    }
    lines.splice(above..above, late);
    if !early.is_empty() {
        if under_imports > 0 {
            early.insert(0, String::new());
        }
        if lines
            .get(under_imports)
            .is_some_and(|next| !next.trim().is_empty())
        {
            early.extend([String::new(), String::new()]);
        }
        lines.splice(under_imports..under_imports, early);
    }
    lines
}
