//! A syntax node without its layout, so that two can be compared.

use std::fmt::Write;

use regex::regex;
use tree_sitter::Node;

use crate::domain::language::PYTHON;
use crate::domain::language::syntax::{self, Syntax};

pub struct Shape<'t> {
    pub node: Node<'t>,
    pub kind: &'t str,
    /// What a token or a string says.
    pub text: String,
    pub parts: Vec<Node<'t>>,
    /// Its own annotations, which are not among its parts.
    pub annotations: String,
}

pub fn of<'t>(syntax: &Syntax, node: Node<'t>) -> Shape<'t> {
    let is_python = syntax.language == &PYTHON;
    let mut shape = Shape {
        node,
        kind: node.kind(),
        text: String::new(),
        parts: Vec::new(),
        annotations: String::new(),
    };
    if is_python {
        python(syntax, &mut shape);
    } else {
        other_language(syntax, &mut shape);
    }
    shape
}

/// A node's children, tokens too, without the comments that are only for people.
fn children<'t>(syntax: &Syntax, node: Node<'t>) -> Vec<Node<'t>> {
    let for_programs = regex!(
        r"^#!|^#.*coding[:=]|^//(go:|export |line )|@jsx|webpack|__PURE__|@vite|(?i)^#requires"
    );
    let mut children = Vec::new();
    for child in node.children(&mut node.walk()) {
        if syntax::is_comment(child) {
            let comment = syntax.source(child);
            let says_utf8 = regex!(r"(?i)^#[^!].*coding[:=]\s*utf-?8").is_match(&comment);
            if for_programs.is_match(&comment) && !says_utf8 {
                children.push(child);
            }
        } else if child.kind() != "line_continuation" {
            children.push(child);
        }
    }
    children
}

fn python<'t>(syntax: &Syntax, shape: &mut Shape<'t>) {
    let mut node = shape.node;
    if node.kind() == "parenthesized_expression" {
        node = without_parentheses(node);
    }
    shape.kind = match node.kind() {
        "expression_list" => "tuple",
        "pattern_list" => "tuple_pattern",
        "typed_default_parameter" => "default_parameter",
        kind => kind,
    };
    if node.kind() == "string" {
        shape.text = python_string(syntax, node);
        return;
    }
    if node.is_error() || node.child_count() == 0 && !syntax::is_block(node) {
        shape.text = syntax.source(node);
        return;
    }
    let mut docstring = None;
    if syntax::is_block(node) {
        docstring = inert_docstring(syntax, node, &mut shape.text);
    }
    let commas_count = comma_makes_a_tuple(node);
    let mut parts = children(syntax, node).into_iter().peekable();
    while let Some(part) = parts.next() {
        let is_annotated = parts.peek().is_some_and(|next| next.kind() == "type");
        match (node.kind(), part.kind()) {
            (_, ",") if !commas_count => {}
            (_, ";") => {}
            ("tuple" | "tuple_pattern" | "import_from_statement" | "with_clause", "(" | ")") => {}
            ("class_definition", "argument_list") if part.named_child_count() == 0 => {}
            ("function_definition" | "typed_default_parameter" | "assignment", ":" | "->")
                if is_annotated =>
            {
                shape.annotations = tokens(syntax, parts.next());
            }
            (_, "typed_parameter") => {
                let annotation = tokens(syntax, part.child_by_field_name("type"));
                let _ = write!(shape.annotations, "{}:{annotation}", shape.parts.len());
                shape.parts.extend(part.named_child(0));
            }
            ("module", "import_from_statement") if is_for_annotations(syntax, part) => {
                // Where it stands counts too, so that moving it is a change.
                let _ = write!(shape.annotations, "{}:", shape.parts.len());
                shape.annotations += &tokens(syntax, Some(part));
            }
            _ if Some(part) == docstring => {}
            _ => shape.parts.push(part),
        }
    }
}

/// Whether it imports from a module of the standard library whose names are types.
pub fn is_for_annotations(syntax: &Syntax, import: Node) -> bool {
    let module = import.child_by_field_name("module_name");
    module.is_some_and(|module| matches!(syntax.bytes(module), b"typing" | b"collections.abc"))
}

fn without_parentheses(mut node: Node) -> Node {
    while node.kind() == "parenthesized_expression"
        && let Some(inner) = syntax::children(node).find(|inner| !inner.is_extra())
    {
        node = inner;
    }
    node
}

/// `x[a,]` is not `x[a]`. Among several elements, and in brackets of its own, a comma says nothing.
fn comma_makes_a_tuple(node: Node) -> bool {
    let elements = syntax::children(node).filter(|child| !child.is_extra());
    match node.kind() {
        "argument_list"
        | "parameters"
        | "lambda_parameters"
        | "list"
        | "set"
        | "dictionary"
        | "tuple"
        | "expression_list"
        | "import_from_statement"
        | "with_clause" => false,
        "subscript" => elements.count() < 3,
        _ => elements.count() < 2,
    }
}

/// An annotation or an import, without its layout.
fn tokens(syntax: &Syntax, node: Option<Node>) -> String {
    let mut text = String::new();
    let is_whole = |inner| syntax::is_string(inner) || syntax::is_comment(inner);
    for inner in node
        .into_iter()
        .flat_map(|node| syntax::descendants_until(node, is_whole))
    {
        let parent = inner.parent();
        let is_layout = match inner.kind() {
            "," => parent.is_some_and(|parent| !comma_makes_a_tuple(parent)),
            "(" | ")" => parent.is_some_and(syntax::is_import),
            _ => inner.is_extra(),
        };
        if syntax::is_string(inner) {
            text += &python_string(syntax, inner);
        } else if inner.child_count() == 0 && !is_layout {
            text += &syntax.source(inner);
            text.push(' ');
        }
    }
    text
}

/// A string's prefix and content, whatever its quotes.
fn python_string(syntax: &Syntax, string: Node) -> String {
    let mut prefix = String::new();
    let mut content = String::new();
    for part in syntax::children(string) {
        let source = syntax.source(part);
        match part.kind() {
            "string_start" => prefix = source.to_lowercase().replace(['"', '\'', 'u'], ""),
            // In a raw string, the grammar counts the last backslashes as part of the end.
            "string_end" => content += source.trim_end_matches(['"', '\'']),
            "string_content" if !prefix.contains('r') => {
                content += &regex!(r#"(?s)\\(["'])|(\\.)"#).replace_all(&source, "$1$2");
            }
            _ => content += &source,
        }
    }
    format!("{prefix}'{content}")
}

/// The docstring that opens this block, unless code reads it. Its doctests go into `examples`.
fn inert_docstring<'t>(
    syntax: &Syntax,
    block: Node<'t>,
    examples: &mut String,
) -> Option<Node<'t>> {
    let owner = block.parent().unwrap_or(block);
    let has_one = owner == block || syntax::is_function(owner) || syntax::is_class(owner);
    let docstring = syntax::docstring(owner).filter(|_| has_one)?;
    let source = syntax.source(docstring);
    // An f-string would run code.
    let opening = regex!(r#"^[rRuU]?("""|'''|"|')"#).find(&source)?;
    if docstring.named_child(0)?.kind() != "string" || is_read(syntax, owner) {
        return None;
    }
    let is_raw = opening.as_str().starts_with(['r', 'R']);
    let mut indent = None;
    for line in source[opening.end()..]
        .trim_end_matches(['"', '\''])
        .lines()
    {
        if line.trim().is_empty() {
            indent = None;
        } else if line.trim_start().starts_with(">>>") {
            indent = line.find('>');
        }
        if let Some(indent) = indent {
            let escapes_differ = is_raw && line.contains('\\');
            let line = line.strip_prefix(&" ".repeat(indent)).unwrap_or(line);
            let _ = writeln!(examples, "{escapes_differ} {line}");
        }
    }
    Some(docstring)
}

/// Whether its own file reads the docstring of this module or definition.
fn is_read(syntax: &Syntax, owner: Node) -> bool {
    let text = &syntax.text;
    let name = syntax.name(owner).map(|name| format!("{name}."));
    for at in memchr::memmem::find_iter(text.bytes(), "__doc__") {
        let before = text.slice(text.line_start(text.line_of(at))..at);
        let is_its_own = match &name {
            Some(name) => before.ends_with(name),
            None => !before.ends_with('.'),
        };
        if is_its_own {
            return true;
        }
    }
    false
}

fn other_language<'t>(syntax: &Syntax, shape: &mut Shape<'t>) {
    let node = shape.node;
    let is_script = matches!(syntax.language.fence, "javascript" | "typescript");
    if is_script && node.kind() == "string" {
        let source = syntax.source(node);
        let content = source.get(1..source.len() - 1).unwrap_or(&source);
        shape.text = regex!(r#"(?s)\\(["'])|(\\.)"#)
            .replace_all(content, "$1$2")
            .into_owned();
        return;
    }
    if node.is_error() || syntax::is_string(node) || has_text_of_its_own(syntax, node) {
        shape.text = syntax.source(node);
        return;
    }
    for part in children(syntax, node) {
        if part.kind() == "type_annotation" {
            shape.annotations += &tokens(syntax, Some(part));
        } else {
            shape.parts.push(part);
        }
    }
    let kinds: Vec<&str> = shape.parts.iter().map(Node::kind).collect();
    let is_rust_group = matches!(node.kind(), "token_tree" | "tuple_pattern" | "tuple_type");
    match kinds[..] {
        [.., ";"] if is_script => {
            shape.parts.pop();
        }
        [.., last, ",", ")" | "]" | "}" | ">"] if !matches!(last, "," | "[") && !is_rust_group => {
            shape.parts.remove(kinds.len() - 2);
        }
        _ => {}
    }
}

/// Whether a node is a token, or holds more than blanks outside its children.
fn has_text_of_its_own(syntax: &Syntax, node: Node) -> bool {
    let bytes = syntax.text.bytes();
    let mut end = node.start_byte();
    for child in node.children(&mut node.walk()) {
        if !bytes[end..child.start_byte()].trim_ascii().is_empty() {
            return true;
        }
        end = child.end_byte();
    }
    node.child_count() == 0
        || node.kind().starts_with("heredoc")
        || !bytes[end..node.end_byte()].trim_ascii().is_empty()
}
