//! A Python function's parameters, and calls that pass it more than it now takes.

use tree_sitter::Node;

use super::sources::Sources;
use super::uses::{occurrences, place};
use crate::domain::language::outline;
use crate::domain::language::syntax::{self, Syntax};

pub struct Parameter<'t> {
    /// With the stars of `*args` and `**kwargs`.
    pub name: String,
    pub default: Option<Node<'t>>,
    pub is_positional: bool,
}

/// Of a function or a lambda.
pub fn parameters<'t>(syntax: &Syntax, function: Node<'t>) -> Vec<Parameter<'t>> {
    let list = function.child_by_field_name("parameters");
    let mut is_positional = true;
    let mut found = Vec::new();
    for node in list
        .into_iter()
        .flat_map(syntax::children)
        .filter(|node| !node.is_extra())
    {
        let source = syntax.source(node);
        let name = source.split([':', '=']).next().unwrap_or_default().trim();
        is_positional &= !name.starts_with('*');
        if !matches!(name, "*" | "/") {
            found.push(Parameter {
                name: name.to_owned(),
                default: node.child_by_field_name("value"),
                is_positional,
            });
        }
    }
    found
}

/// `None` if it takes any number.
fn most_by_position(syntax: &Syntax, function: Node) -> Option<usize> {
    let all = parameters(syntax, function);
    if all
        .iter()
        .any(|p| p.name.starts_with('*') && !p.name.starts_with("**"))
    {
        return None;
    }
    let own = all
        .iter()
        .filter(|p| !matches!(p.name.as_str(), "self" | "cls"));
    Some(own.filter(|parameter| parameter.is_positional).count())
}

/// The first call that passes by position what an edit has removed, or made keyword-only.
pub fn too_many_arguments(before: &Syntax, after: &Syntax, sources: &Sources) -> Option<String> {
    let now = outline::definitions(after);
    for old in outline::definitions(before)
        .iter()
        .filter(|d| syntax::is_function(d.node))
    {
        let same_name: Vec<_> = now.iter().filter(|new| new.name == old.name).collect();
        let ([new], Some(was)) = (&same_name[..], most_by_position(before, old.node)) else {
            continue;
        };
        let Some(most) = most_by_position(after, new.node).filter(|most| *most < was) else {
            continue;
        };
        let callee = old.name.trim_end_matches(".__init__").rsplit('.').next()?;
        let call_in = |file: &Syntax| {
            let mut names = occurrences(file, callee).into_iter();
            let (at, _) = names.find(|(_, name)| (most + 1..=was).contains(&passed_to(*name)))?;
            Some(place(&file.path, &file.text, at))
        };
        let mut found = call_in(after);
        for (path, _) in sources.mentioning(callee) {
            if found.is_none()
                && *path != after.path
                && path.extension() == "py"
                && let Some(file) = sources.parse(path)
                && !(outline::definitions(&file).iter())
                    .any(|d| file.name(d.node).as_deref() == Some(callee))
            {
                found = call_in(&file);
            }
        }
        if let Some(place) = found {
            return Some(format!(
                "{place} still passes `{callee}` more by position than an edit lets it take"
            ));
        }
    }
    None
}

/// How many positional arguments the call has, if this name is what it calls.
fn passed_to(name: Node) -> usize {
    let mut callee = name;
    if let Some(outer) = name
        .parent()
        .filter(|outer| outer.child_by_field_name("attribute") == Some(name))
    {
        callee = outer;
    }
    let call = callee
        .parent()
        .filter(|call| call.child_by_field_name("function") == Some(callee));
    let list = call.and_then(|call| call.child_by_field_name("arguments"));
    let arguments = list.into_iter().flat_map(syntax::children);
    let by_position = |node: &Node| {
        !matches!(
            node.kind(),
            "keyword_argument" | "dictionary_splat" | "comment"
        )
    };
    arguments.filter(by_position).count()
}
