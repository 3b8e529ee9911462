//! Code that a change replaces with a stub, or switches off.

use std::collections::HashSet;

use regex::regex;
use tree_sitter::Node;

use super::{FileChange, Parsed, Remark, plain, test_cases};
use crate::domain::language::outline::{self, Definition};
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::text::{RepoPath, Text};
use crate::domain::verdict::hiding::loss;

/// `without_tools` says that no type checker has shown what a `.pyi` file hides.
pub(super) fn added(files: &[Parsed], without_tools: bool) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for parsed in files.iter().filter(|parsed| parsed.file.is_whole) {
        let file = parsed.file;
        let accepts_anything = || {
            file.after
                .all_lines()
                .iter()
                .any(|line| line.starts_with("def __getattr__"))
        };
        let module = RepoPath::new(file.path.as_str().trim_end_matches('i')).ok();
        let is_of_new_code = |module: &RepoPath| {
            files
                .iter()
                .any(|p| p.file.path == *module && !p.file.before.exists())
        };
        if let Some(module) = module.filter(|module| !is_of_new_code(module))
            && let Some(remark) = shadows(file, &module)
            && (without_tools || accepts_anything())
        {
            remarks.push(remark);
        }
        let Some((old, new)) = parsed.old.as_ref().zip(parsed.new.as_ref()) else {
            continue;
        };
        if test_cases::holds_tests(&file.path) || old.has_error() || new.has_error() {
            continue;
        }
        for (was, is) in stubbed(old, new) {
            if (work_of(old, was.node).len() > 1 || gives_up(new, is.node))
                && !has_moved(old, &was, files)
            {
                remarks.push(remark(new, &is));
            }
        }
        if let Some(how) = loss::switched_off(old, new) {
            let code = how
                .split('`')
                .nth(1)
                .unwrap_or_default()
                .trim_end_matches('…');
            let old_lines: HashSet<String> = file.before.all_lines().into_iter().collect();
            let lines = file.after.all_lines();
            let line = lines
                .iter()
                .position(|line| line.contains(code) && !old_lines.contains(line));
            // The usual place for what only a type checker needs.
            if !code.contains("TYPE_CHECKING") {
                remarks.push(Remark::new(
                    &file.path,
                    line.unwrap_or(0),
                    how.trim_start_matches("it ").to_owned(),
                ));
            }
        }
    }
    remarks
}

/// A new `.pyi` file takes its module's place for every type checker.
pub(super) fn shadows(stub: &FileChange, module: &RepoPath) -> Option<Remark> {
    if stub.before.exists()
        || stub.path.as_str() != format!("{module}i")
        || module.extension() != "py"
    {
        return None;
    }
    Some(Remark::new(
        &stub.path,
        0,
        format!("adds a stub that type checkers read in place of {module}"),
    ))
}

/// The stub that has taken the place of the code at this offset of the old text, if one has.
pub(super) fn around(parsed: &Parsed, offset: usize) -> Option<Remark> {
    let (old, new) = parsed.old.as_ref().zip(parsed.new.as_ref())?;
    let holds_it = |was: &Definition| {
        syntax::body(was.node).is_some_and(|body| body.byte_range().contains(&offset))
    };
    // `x = 1` in a body of its own is fixed by `pass`, but a value that was worked out is not.
    let is_lost = |was: &Definition| {
        work_of(old, was.node).len() > 1 || old.source(was.node).contains("return ")
    };
    let (_, is) = stubbed(old, new)
        .into_iter()
        .find(|(was, _)| holds_it(was) && is_lost(was))?;
    Some(remark(new, &is))
}

fn remark(syntax: &Syntax, stub: &Definition) -> Remark {
    let reason = format!("replaces the body of `{}` with a stub", stub.name);
    Remark::new(&syntax.path, syntax.lines(stub.node).start, reason)
}

/// The functions that did something and no longer do, before and after.
fn stubbed<'t>(old: &'t Syntax, new: &'t Syntax) -> Vec<(Definition<'t>, Definition<'t>)> {
    let mut now = outline::definitions(new);
    now.retain(|definition| syntax::is_function(definition.node));
    let is_idle =
        |node| syntax::body(node).is_some_and(syntax::is_block) && work_of(new, node).is_empty();
    // An overload or an abstract method has no body on purpose, and shares its name with one that has.
    let working: HashSet<String> = now
        .iter()
        .filter(|d| !is_idle(d.node))
        .map(|d| d.name.clone())
        .collect();
    let is_declared = |node: Node| {
        node.parent().is_some_and(|outer| {
            outer.kind() == "decorated_definition"
                && regex!("overload|abstract").is_match(&new.source(outer))
        })
    };
    now.retain(|definition| !working.contains(&definition.name) && !is_declared(definition.node));
    let mut pairs = Vec::new();
    if now.is_empty() {
        return pairs;
    }
    for was in outline::definitions(old) {
        if let Some(at) = now.iter().position(|is| is.name == was.name)
            && syntax::body(was.node).is_some_and(|body| !loss::is_constant(body))
            && !work_of(old, was.node).is_empty()
        {
            pairs.push((was, now.swap_remove(at)));
        }
    }
    pairs
}

/// A function's statements that do something.
fn work_of<'t>(syntax: &Syntax, function: Node<'t>) -> Vec<Node<'t>> {
    let inside = syntax::body(function)
        .into_iter()
        .flat_map(syntax::descendants);
    let blocks = inside.filter(|node| syntax::is_block(*node));
    let statements = blocks
        .flat_map(syntax::children)
        .filter(|node| !syntax::is_comment(*node) && !syntax::is_block(*node));
    statements
        .filter(|node| !loss::is_trivial(syntax, *node))
        .collect()
}

fn gives_up(syntax: &Syntax, function: Node) -> bool {
    regex!(r"(?i)not ?implemented|todo!|unimplemented!").is_match(&syntax.source(function))
}

/// Whether most of what a function did stands in another now, such as a subclass's.
fn has_moved(old: &Syntax, function: &Definition, files: &[Parsed]) -> bool {
    let work = work_of(old, function.node);
    let first_lines: Vec<String> = work
        .iter()
        .map(|node| plain(&old.text.line(old.lines(*node).start)))
        .collect();
    let times = |text: &Text, code: &str| {
        text.all_lines()
            .iter()
            .filter(|line| plain(line) == code)
            .count()
    };
    let stays = |code: &&String| {
        let before: usize = files
            .iter()
            .map(|parsed| times(&parsed.file.before, code))
            .sum();
        files
            .iter()
            .map(|parsed| times(&parsed.file.after, code))
            .sum::<usize>()
            >= before
    };
    first_lines.iter().take(6).filter(stays).count() * 2 >= first_lines.len().min(6)
}
