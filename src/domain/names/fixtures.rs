//! The names that pytest finds in a file, though no code mentions them.

use regex::regex;
use tree_sitter::Node;

use super::bindings::is_binding;
use super::imports::imports_in;
use super::sources::Sources;
use super::uses::{Use, occurrences};
use crate::domain::language::syntax::{self, Syntax};

/// Who takes this name from the file through pytest.
pub fn user(before: &Syntax, after: &Syntax, name: &str, sources: &Sources) -> Option<Use> {
    let path = &before.path;
    let is_conftest = path.file_name() == "conftest.py";
    let is_test = regex!(r"^test_.*|_test\.py$|^tests?\.py$").is_match(path.file_name());
    let imports = imports_in(before, before.root());
    let import = imports.iter().find(|import| import.bound == name);
    let origin = import.and_then(|import| sources.parse(sources.loaded_by(import, path)?));
    let decorator = match import.map(|import| import.name.as_deref()) {
        None => fixture_decorator(before, name),
        Some(own) => own.and_then(|own| fixture_decorator(origin.as_deref()?, own)),
    };
    // What comes from outside the repository may be a fixture too.
    let may_be_one = import.is_some_and(|import| import.name.is_some()) && origin.is_none();
    if is_conftest && name.starts_with("pytest_")
        || is_test && origin.is_some() && regex!(r"^(test_|Test[A-Z])").is_match(name)
        || decorator
            .as_ref()
            .is_some_and(|d| regex!(r"autouse *= *True").is_match(d))
    {
        let at = import.map_or(0, |import| import.statement.start_byte());
        return Some(Use::new(
            format!("pytest takes `{name}`"),
            path,
            &before.text,
            at,
        ));
    }
    if decorator.is_none() && !(may_be_one && (is_conftest || is_test)) {
        return None;
    }
    let decorator = decorator.unwrap_or_default();
    let renamed = regex!(r#"\bname *= *["'](\w+)"#).captures(&decorator);
    let fixture = renamed.as_ref().map_or(name, |found| &found[1]);
    if let Some(found) = asked_for(after, fixture) {
        return Some(found);
    }
    // A module that defines a fixture may be a plugin, which every test sees.
    let folder = match import {
        _ if is_conftest => path.folder(),
        None if !is_test => "",
        _ => return None,
    };
    for (other, _) in sources.mentioning(fixture) {
        if other != path
            && other.is_in(folder)
            && other.extension() == "py"
            && let Some(file) = sources.parse(other)
            && let Some(found) = asked_for(&file, fixture)
        {
            return Some(found);
        }
    }
    None
}

fn decorators(syntax: &Syntax, function: Node) -> String {
    let start = function
        .parent()
        .filter(|outer| outer.kind() == "decorated_definition");
    let start = start.unwrap_or(function).start_byte();
    syntax.text.slice(start..function.start_byte()).into_owned()
}

fn fixture_decorator(syntax: &Syntax, name: &str) -> Option<String> {
    let mut functions = syntax.top_level().into_iter().map(syntax::unwrapped);
    let function = functions.find(|node| syntax.name(*node).as_deref() == Some(name))?;
    Some(decorators(syntax, function)).filter(|decorators| decorators.contains("fixture"))
}

fn asked_for(file: &Syntax, fixture: &str) -> Option<Use> {
    if fixture_decorator(file, fixture).is_some() {
        return None;
    }
    for (at, node) in occurrences(file, fixture) {
        let outer = syntax::ancestors(node).find(|n| matches!(n.kind(), "parameters" | "call"));
        let asks = match outer.map(|outer| (outer, outer.parent())) {
            Some((call, _)) if call.kind() == "call" => {
                regex!(r"^[\w.]*(usefixtures|getfixturevalue)\(").is_match(&file.source(call))
            }
            Some((_, Some(function))) if is_binding(node) => {
                let decorators = decorators(file, function);
                let is_test = file
                    .name(function)
                    .is_some_and(|name| name.starts_with("test"));
                // `parametrize` and `patch` give a test its parameters too.
                (is_test || decorators.contains("fixture")) && !decorators.contains(fixture)
            }
            _ => false,
        };
        if asks {
            let words = format!("{} takes the fixture `{fixture}`", file.path);
            return Some(Use::new(words, &file.path, &file.text, at));
        }
    }
    None
}
