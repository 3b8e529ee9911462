//! Picks the lines that a model may rewrite, by the rule of the finding.

use std::{ops::Range, sync::Arc};

use tree_sitter::Node;

use crate::domain::language::PYTHON;
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::rules::Tag;
use crate::domain::signal::{Kind, Signal};
use crate::domain::text::Text;

/// A longer function gives way to the statement around the finding.
const MAX_LINES: usize = 30;
/// Where the fix cannot be written in less, a window may be this long.
const MAX_NEEDED_LINES: usize = 120;
/// A function up to this length is sent whole, even where one statement would do.
const SHORT_FUNCTION: usize = 8;
/// A formatter's changes are sent whole up to this length.
const MAX_FORMAT_LINES: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The imports, and nothing else.
    Imports,
    /// The try statement, and nothing else.
    Try,
    /// A definition's opening lines, with its body to read.
    Docstring,
    /// One statement, for rules that are about its layout or need nothing around it.
    Statement,
    /// The enclosing function, with the definitions that it uses.
    Code,
    /// Plain lines, in a language with no grammar.
    Lines,
}

#[derive(Clone, Debug)]
pub struct Window {
    pub scope: Scope,
    /// 0-based.
    pub lines: Range<usize>,
    pub targets: Vec<Arc<Signal>>,
}

/// The windows for one file's signals. Signals whose windows overlap share one.
pub fn windows(text: &Text, syntax: Option<&Syntax>, signals: &[Arc<Signal>]) -> Vec<Window> {
    let mut picked: Vec<Window> = signals
        .iter()
        .map(|signal| window(text, syntax, signal))
        .collect();
    picked.sort_by_key(|window| window.lines.start);
    let mut merged: Vec<Window> = Vec::new();
    for window in picked {
        match merged.last_mut() {
            Some(last) if window.lines.start < last.lines.end => {
                last.lines.end = last.lines.end.max(window.lines.end);
                last.targets.extend(window.targets);
            }
            _ => merged.push(window),
        }
    }
    merged
}

fn window(text: &Text, syntax: Option<&Syntax>, signal: &Arc<Signal>) -> Window {
    let line = text.line_of(signal.span.start);
    let by_rule = match syntax {
        Some(syntax) if !signal.blocker => by_rule(syntax, signal, line),
        _ => None,
    };
    let (scope, mut lines) = match &signal.fix {
        Some(fix) if signal.kind == Kind::Format => {
            let end = fix
                .replacements
                .last()
                .map_or(line, |last| text.lines_of(&last.range).end);
            let whole = |line| {
                syntax.and_then(|s| {
                    s.top_level()
                        .into_iter()
                        .map(|n| s.lines(n))
                        .find(|l| l.contains(&line))
                })
            };
            let start = whole(line).map_or(line.saturating_sub(3), |lines| lines.start);
            let end = whole(end)
                .or(whole(end.saturating_sub(1)))
                .map_or(end + 3, |lines| lines.end);
            let short = text.line_count() <= 2 * MAX_LINES;
            (
                Scope::Statement,
                if short {
                    0..text.line_count()
                } else {
                    start..end.min(start + MAX_FORMAT_LINES)
                },
            )
        }
        _ => by_rule.unwrap_or((Scope::Lines, line.saturating_sub(5)..line + 6)),
    };
    lines.end = lines.end.min(text.line_count());
    while lines.end > line + 1 && text.line(lines.end - 1).trim().is_empty() {
        lines.end -= 1;
    }
    while lines.start < line && text.line(lines.start).trim().is_empty() {
        lines.start += 1;
    }
    Window {
        scope,
        lines,
        targets: vec![signal.clone()],
    }
}

fn by_rule(syntax: &Syntax, signal: &Signal, line: usize) -> Option<(Scope, Range<usize>)> {
    let around = syntax.around(signal.span.start);
    let most = if signal.has(Tag::Reindents) {
        MAX_NEEDED_LINES
    } else {
        MAX_LINES
    };
    let fits = |node: &&Node| syntax.lines(**node).len() <= most;
    if signal.kind == Kind::Docstring && syntax.language == &PYTHON {
        return Some((Scope::Docstring, opening_lines(syntax, &around, signal)));
    }
    if signal.has(Tag::ShowLine) {
        let at_start = syntax
            .text
            .offset(line, crate::domain::text::Column::Unknown)?;
        let statement = syntax
            .around(at_start)
            .into_iter()
            .find(|node| syntax::is_statement(*node));
        let lines = statement
            .map(|node| syntax.lines(node))
            .filter(|lines| lines.len() <= 6);
        return Some((Scope::Statement, lines.unwrap_or(line..line + 1)));
    }
    if let Some(import) = around.iter().find(|node| syntax::is_import(**node)) {
        return Some((Scope::Imports, import_block(syntax, *import, signal)));
    }
    if signal.has(Tag::ShowTry) && !signal.has(Tag::ShowFunction) {
        let whole = around
            .iter()
            .filter(fits)
            .find(|node| node.kind() == "try_statement");
        let clause = || {
            around
                .iter()
                .filter(fits)
                .find(|node| matches!(node.kind(), "except_clause" | "catch_clause"))
        };
        if let Some(node) = whole.or_else(clause) {
            return Some((Scope::Try, syntax.lines(*node)));
        }
    }
    let function = around.iter().find(|node| syntax::is_function(**node));
    if signal.has(Tag::ShowStatement)
        && function.is_some_and(|node| syntax.lines(*node).len() > SHORT_FUNCTION)
    {
        let statement = around
            .iter()
            .find(|node| syntax::is_statement(**node))
            .filter(|node| fits(node) && !syntax::is_function(**node));
        if let Some(statement) = statement {
            return Some((Scope::Statement, syntax.lines(*statement)));
        }
    }
    let usual = code_lines(syntax, &around, line).unwrap_or(line.saturating_sub(2)..line + 3);
    if let Some(needed) = needed_lines(syntax, &around, signal) {
        let both = usual.start.min(needed.start)..usual.end.max(needed.end);
        if both.len() <= MAX_NEEDED_LINES {
            return Some((Scope::Code, both));
        }
    }
    Some((Scope::Code, usual))
}

/// The lines that a fix of this rule has to change, where they may lie far from the finding.
fn needed_lines(syntax: &Syntax, around: &[Node], signal: &Signal) -> Option<Range<usize>> {
    let statement = *around.iter().find(|node| syntax::is_statement(**node))?;
    let mut functions = around.iter().filter(|node| syntax::is_function(**node));
    if signal.has(Tag::Reindents) {
        return Some(syntax.lines(statement));
    }
    if signal.has(Tag::ShowFunction) {
        // At the top of a file, the statements beside it stand in for a function.
        let outermost = *around.iter().rfind(|node| syntax::is_statement(**node))?;
        let before = outermost
            .prev_named_sibling()
            .filter(|node| !syntax::is_import(*node));
        let after = std::iter::successors(Some(outermost), Node::next_named_sibling).take(4);
        let beside =
            syntax.lines(before.unwrap_or(outermost)).start..syntax.lines(after.last()?).end;
        return Some(functions.next().map_or(beside, |node| syntax.lines(*node)));
    }
    if !signal.has(Tag::ShowUses) {
        return None;
    }
    let name = *around.first()?;
    let scope = functions.find(|node| node.child_by_field_name("name") != Some(name));
    // A parameter is also named, or passed, where its function is called.
    let is_parameter = around.iter().any(|node| node.kind() == "parameters");
    let callee = scope.and_then(|function| function.child_by_field_name("name"));
    let callee = callee.filter(|name| is_parameter && !syntax.bytes(*name).starts_with(b"__"));
    let scope = scope.copied().unwrap_or(syntax.root()).byte_range();
    let mut lines = syntax.lines(name);
    for other in syntax::descendants(syntax.root()).filter(|node| node.child_count() == 0) {
        let is = |name: Node| syntax.bytes(other) == syntax.bytes(name);
        let is_near = syntax.lines(other).start.abs_diff(lines.start) < MAX_NEEDED_LINES / 2;
        if is(name) && scope.contains(&other.start_byte()) || is_near && callee.is_some_and(is) {
            let is_short = |node: &Node| syntax.lines(*node).len() <= MAX_LINES / 2;
            let caller = syntax::ancestors(other).find(|node| syntax::is_function(*node));
            let statement = syntax::ancestors(other).find(|node| syntax::is_statement(*node));
            let user = caller.filter(is_short).or(statement)?;
            let mut user = syntax.lines(user);
            if user.len() > MAX_LINES {
                user = syntax.lines(other);
            }
            lines = lines.start.min(user.start)..lines.end.max(user.end);
        }
    }
    Some(lines)
}

/// A definition's header, with the docstring if it has one.
fn opening_lines(syntax: &Syntax, around: &[Node], signal: &Signal) -> Range<usize> {
    let definitions = around.iter().map(|node| syntax::unwrapped(*node));
    let mut owners =
        definitions.filter(|node| syntax::is_function(*node) || syntax::is_class(*node));
    let owner = if signal.has(Tag::ModuleDocstring) {
        None
    } else {
        owners.next()
    };
    let docstring =
        syntax::docstring(owner.unwrap_or(syntax.root())).map(|node| syntax.lines(node));
    match (owner.map(|node| syntax.header(node)), docstring) {
        (Some(header), docstring) => header.start..docstring.map_or(header.end, |lines| lines.end),
        (None, Some(docstring)) => docstring,
        (None, None) => {
            let first = syntax
                .top_level()
                .into_iter()
                .find(|node| !syntax::is_comment(*node));
            first.map_or(0..1, |node| {
                syntax.lines(node).start..syntax.lines(node).start + 1
            })
        }
    }
}

/// The run of imports around one; for a late import, everything from the first import on.
fn import_block(syntax: &Syntax, import: Node, signal: &Signal) -> Range<usize> {
    let own = syntax.lines(import);
    let in_run = |node: &Node| syntax::is_import(*node) || syntax::is_comment(*node);
    let before = std::iter::successors(Some(import), Node::prev_named_sibling);
    let first = before
        .take_while(|node| signal.has(Tag::LateImport) || in_run(node))
        .filter(|node| syntax::is_import(*node))
        .last();
    let after = std::iter::successors(Some(import), Node::next_named_sibling);
    let last = after
        .take_while(in_run)
        .filter(|node| syntax::is_import(*node))
        .last();
    let mut block =
        syntax.lines(first.unwrap_or(import)).start..syntax.lines(last.unwrap_or(import)).end;
    if signal.has(Tag::LateImport) {
        let first_statement = syntax
            .top_level()
            .into_iter()
            .find(|n| !syntax::is_comment(*n) && !syntax::is_bare_string(*n));
        block.start = first_statement.map_or(block.start, |node| {
            syntax.lines(node).start.min(block.start)
        });
    }
    let most = if signal.has(Tag::LateImport) || signal.has(Tag::ImportOrder) {
        2 * MAX_LINES
    } else {
        MAX_LINES / 3
    };
    if block.len() <= most { block } else { own }
}

fn code_lines(syntax: &Syntax, around: &[Node], line: usize) -> Option<Range<usize>> {
    let inside = around.iter().position(|node| syntax::is_function(*node));
    if let Some(function) = inside.map(|index| around[index]) {
        let lines = syntax.lines(function);
        let header = syntax.header(function);
        if lines.len() <= MAX_LINES {
            return Some(lines);
        }
        if header.contains(&line) {
            // A fix to a signature may need a first statement too.
            let mut statements =
                syntax::children(syntax::body(function)?).filter(|n| syntax::is_statement(*n));
            let first = statements
                .find(|node| !syntax::is_bare_string(*node))
                .map(|node| syntax.lines(node));
            let end = first.map_or(header.end, |first| {
                if first.len() <= 5 {
                    first.end
                } else {
                    first.start
                }
            });
            return Some(header.start..end.max(header.end));
        }
    }
    let statements = around[..inside.unwrap_or(around.len())]
        .iter()
        .filter(|node| syntax::is_statement(**node));
    let spans: Vec<_> = statements.map(|node| syntax.lines(*node)).collect();
    let largest_small = spans.iter().rfind(|lines| lines.len() <= MAX_LINES / 2);
    largest_small
        .or(spans.first().filter(|lines| lines.len() <= MAX_LINES))
        .cloned()
}
