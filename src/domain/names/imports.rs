//! Python's import statements, one name at a time.

use std::ops::Range;

use tree_sitter::Node;

use crate::domain::language::syntax::{self, Syntax};
use crate::domain::text::RepoPath;

#[derive(Clone, Debug)]
pub struct Import<'t> {
    pub statement: Node<'t>,
    /// The name that it gives the file, or `*`.
    pub bound: String,
    /// The module, with the dots of a relative import.
    pub source: String,
    /// What `from SOURCE import` takes.
    pub name: Option<String>,
}

impl Import<'_> {
    /// All that it names: `a.b` for both `import a.b` and `from a import b`.
    pub fn dotted(&self) -> String {
        match &self.name {
            Some(name) if self.source.ends_with('.') => format!("{}{name}", self.source),
            Some(name) => format!("{}.{name}", self.source),
            None => self.source.clone(),
        }
    }

    /// What its bound name stands for. `import a.b` binds `a`.
    pub fn meaning(&self) -> String {
        if self.name.is_none() && self.source.split('.').next() == Some(&self.bound) {
            return self.bound.clone();
        }
        self.dotted()
    }
}

/// The imports in a node, at any depth.
pub fn imports_in<'t>(syntax: &Syntax, node: Node<'t>) -> Vec<Import<'t>> {
    let is_simple = |inner: Node| {
        syntax::is_import(inner)
            || matches!(inner.kind(), "expression_statement" | "return_statement")
    };
    let mut imports = Vec::new();
    for statement in syntax::descendants_until(node, is_simple) {
        if !syntax::is_import(statement) {
            continue;
        }
        let from = match statement.kind() {
            "future_import_statement" => Some("__future__".to_owned()),
            _ => statement
                .child_by_field_name("module_name")
                .map(|module| syntax.source(module)),
        };
        let mut cursor = statement.walk();
        let star = syntax::children(statement).find(|part| part.kind() == "wildcard_import");
        for item in statement
            .children_by_field_name("name", &mut cursor)
            .chain(star)
        {
            let name = syntax.source(item.child_by_field_name("name").unwrap_or(item));
            let bound = match item.child_by_field_name("alias") {
                Some(alias) => syntax.source(alias),
                None => name.split('.').next().unwrap_or_default().to_owned(),
            };
            let (source, name) = match &from {
                Some(from) => (from.clone(), Some(name)),
                None => (name, None),
            };
            imports.push(Import {
                statement,
                bound,
                source,
                name,
            });
        }
    }
    imports
}

pub fn touches_one(syntax: &Syntax, range: &Range<usize>) -> bool {
    let text = &syntax.text;
    let start = text.line_start(text.line_of(range.start)).min(range.start);
    let end = text.content(text.line_of(range.end)).end.max(range.end);
    super::sources::word_offsets(&text.bytes()[start..end], "import").count() > 0
        || syntax
            .around(range.start)
            .into_iter()
            .any(syntax::is_import)
}

/// Whether a node is there for type checkers alone.
pub fn is_for_checkers(syntax: &Syntax, node: Node) -> bool {
    syntax::ancestors(node).any(|block| {
        let condition = block
            .parent()
            .and_then(|outer| outer.child_by_field_name("condition"));
        syntax::is_block(block)
            && condition.is_some_and(|condition| {
                let condition = syntax.source(condition);
                condition.rsplit('.').next() == Some("TYPE_CHECKING")
            })
    })
}

/// `a/b` for both `a/b.py` and `a/b/__init__.py`.
pub fn module_of(path: &RepoPath) -> Option<&str> {
    let stem = path.as_str().strip_suffix(".py")?;
    Some(stem.strip_suffix("/__init__").unwrap_or(stem))
}

/// The last part of a file's name as a module.
pub fn module_name(path: &RepoPath) -> &str {
    let module = module_of(path).unwrap_or(path.as_str());
    module.rsplit('/').next().unwrap_or(module)
}
