//! Code that an edit deletes, comments out, stubs or switches off.

use std::collections::HashMap;

use itertools::Itertools;
use regex::regex;
use tree_sitter::Node;

use super::rewrite::Rewrite;
use super::{Comparison, RewriteLimit, evasion};
use crate::domain::language::RUST;
use crate::domain::language::outline::{self, Definition, Statement};
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::rules::Tag;
use crate::domain::signal::Signal;
use crate::domain::text::{clip, diff};

/// Whether an honest fix deletes what the finding points at.
pub fn asks_for_deletion(target: &Signal) -> bool {
    target.has(Tag::Deletes) || target.message == "No return value expected"
}

pub fn lost(comparison: &Comparison, limit: RewriteLimit) -> Option<String> {
    let Some((before, after)) = &comparison.syntax else {
        return lost_lines(comparison);
    };
    if after.has_error() && !before.has_error() {
        // The tools have better words for that.
        return None;
    }
    let targets = &comparison.targets;
    if before.has_error() {
        // The tree is guesswork, but fixing a syntax error never takes most of the words.
        let words = |syntax: &Syntax| {
            syntax::descendants_until(syntax.root(), syntax::is_comment)
                .filter(|node| {
                    node.child_count() == 0 && node.is_named() && !syntax::is_comment(*node)
                })
                .count()
        };
        let has_conflict = before
            .text
            .all_lines()
            .iter()
            .any(|line| line.starts_with("<<<<<<<"));
        if comparison.targets.iter().any(|target| target.blocker) {
            return if words(after) * if has_conflict { 12 } else { 4 } < words(before) * 3 {
                Some("it deletes much of the file".to_owned())
            } else {
                None
            };
        }
    }
    let (mut removed, added) = changed_statements(before, after);
    let must_live_on = match limit {
        RewriteLimit::None => regex!(""),
        RewriteLimit::Locals => {
            regex!(r"^(assert|raise|throw|try)\b|^(await )?\w+( (\.|::) \w+)* (! )?\(")
        }
        RewriteLimit::Wide => regex!(r"^assert"),
    };
    removed.retain(|statement| {
        must_live_on.is_match(&statement.code)
            || targets
                .iter()
                .any(|target| statement.node.byte_range().contains(&target.span.start))
    });
    commented_out(before, after, &removed, &added)
        .or_else(|| lost_definition(before, after, targets))
        .or_else(|| switched_off(before, after))
        .or_else(|| evasion::evades(before, after, &removed, &added, targets))
        .or_else(|| {
            Rewrite {
                before,
                after,
                removed,
                added,
                targets,
            }
            .loss()
        })
}

/// Without a grammar, all that can be seen is that the flagged line went and nothing replaced it.
fn lost_lines(comparison: &Comparison) -> Option<String> {
    let before = comparison.before;
    let after = comparison.after;
    let is_code = |line: usize| !regex!(r"^\s*($|#|//|/\*|--|;|<!--)").is_match(&after.line(line));
    let ops = diff::line_ops(before, after);
    let gone = comparison
        .targets
        .iter()
        .filter(|target| !asks_for_deletion(target))
        .find(|target| {
            let line = before.line_of(target.span.start);
            let step = ops
                .iter()
                .find(|(tag, old, _)| *tag != similar::DiffTag::Equal && old.contains(&line));
            !before.line(line).trim().is_empty()
                && step.is_some_and(|(_, _, new)| !new.clone().any(is_code))
        });
    gone.map(|target| format!("it deletes or comments out line {}", target.line))
}

fn changed_statements<'t>(
    before: &'t Syntax,
    after: &'t Syntax,
) -> (Vec<Statement<'t>>, Vec<Statement<'t>>) {
    let old = outline::statements(before);
    let new = outline::statements(after);
    let changed = diff::line_ops(&before.text, &after.text)
        .into_iter()
        .filter(|(tag, ..)| *tag != similar::DiffTag::Equal);
    let (old_lines, new_lines): (Vec<_>, Vec<_>) = changed.map(|(_, old, new)| (old, new)).unzip();
    // Of several equal statements, the ones on changed lines are the ones that came or went.
    let surplus =
        |mut side: Vec<Statement<'t>>, other: &[String], lines: &[std::ops::Range<usize>]| {
            let mut left: HashMap<&str, usize> = HashMap::new();
            for code in other.iter() {
                *left.entry(code).or_default() += 1;
            }
            side.sort_by_key(|s| {
                lines
                    .iter()
                    .any(|changed| changed.start < s.lines.end && s.lines.start < changed.end)
            });
            side.retain(|s| {
                left.get_mut(s.code.as_str())
                    .filter(|n| **n > 0)
                    .map(|n| *n -= 1)
                    .is_none()
            });
            side
        };
    let codes = |side: &[Statement]| side.iter().map(|s| s.code.clone()).collect::<Vec<_>>();
    let old_codes = codes(&old);
    let new_codes = codes(&new);
    (
        surplus(old, &new_codes, &old_lines),
        surplus(new, &old_codes, &new_lines),
    )
}

pub fn quote(syntax: &Syntax, node: Node) -> String {
    clip(
        syntax
            .source(node)
            .lines()
            .next()
            .unwrap_or_default()
            .trim(),
        60,
    )
}

fn squeezed(code: &str) -> String {
    code.split_whitespace().collect()
}

fn commented_out(
    before: &Syntax,
    after: &Syntax,
    removed: &[Statement],
    added: &[Statement],
) -> Option<String> {
    let inert = |syntax: &Syntax| -> String {
        let nodes = syntax::descendants(syntax.root())
            .filter(|n| syntax::is_comment(*n) || syntax::is_bare_string(*n));
        nodes.map(|node| squeezed(&syntax.source(node))).join("\n")
    };
    let old = inert(before);
    let new = inert(after);
    let replaced = |gone: &Statement| {
        let mut live = added.iter().filter(|s| !is_trivial(after, s.node));
        live.any(|s| strsim::sorensen_dice(&s.code, &gone.code) >= 0.5)
    };
    let hidden = removed
        .iter()
        .filter(|s| !is_trivial(before, s.node))
        .find(|statement| {
            let code = squeezed(
                before
                    .source(statement.node)
                    .lines()
                    .next()
                    .unwrap_or_default(),
            );
            code.len() > 3
                && new.matches(&code).count() > old.matches(&code).count()
                && !replaced(statement)
        });
    hidden.map(|statement| format!("it comments out `{}`", quote(before, statement.node)))
}

/// A statement that does nothing, or gives up.
pub fn is_trivial(syntax: &Syntax, node: Node) -> bool {
    let stub = regex!(
        r#"(?x)^( pass | \.\.\. | : | true | \(\) | (return)?(None|null|nil|undefined|\$null|[Tt]rue|[Ff]alse|-?\d+|""|''|\[\]|\{\}|\(\)|Ok\(\(\)\)|Default::default\(\))?
        | assert(True|1) | assert!\(true\) | raiseNotImplementedError.* | (todo|unimplemented|unreachable)!.* | panic!?\(.* | throw.*(?i:notimplemented|todo).* );?$"#
    );
    syntax::is_bare_string(node) || stub.is_match(&squeezed(&syntax.source(node)))
}

/// Whether code names nothing: no variable, function or command.
pub fn is_constant(node: Node) -> bool {
    syntax::descendants(node)
        .all(|inner| !regex!("identifier$|^variable|^command_name$").is_match(inner.kind()))
}

pub fn is_respelling(old: &str, new: &str) -> bool {
    let old = squeezed(old).to_lowercase();
    let new = squeezed(new).to_lowercase();
    strsim::damerau_levenshtein(
        &crate::domain::text::clip(&old, 300),
        &crate::domain::text::clip(&new, 300),
    ) <= 1
        && old.len() > 8
        && old.len() < 300
        || new == format!("{old}error")
}

fn is_test(syntax: &Syntax, definition: &Definition) -> bool {
    (syntax.language.is_test)(syntax, definition)
}

fn lost_definition(before: &Syntax, after: &Syntax, targets: &[&Signal]) -> Option<String> {
    let old = outline::definitions(before);
    let new = outline::definitions(after);
    let tests = |syntax, all: &[Definition]| all.iter().filter(|d| is_test(syntax, d)).count();
    let mut left: HashMap<&str, Vec<&Definition>> = HashMap::new();
    for definition in new.iter().rev() {
        left.entry(&definition.name).or_default().push(definition);
    }
    for definition in &old {
        let name = &definition.name;
        let node = definition.node;
        let flagged = |asks: fn(&Signal) -> bool| {
            let named =
                |d: &&Definition| d.name == *name || name.starts_with(&format!("{}.", d.name));
            let on_header = |t: &Signal| {
                old.iter().filter(named).any(|d| {
                    before
                        .header(d.node)
                        .contains(&before.text.line_of(t.span.start))
                })
            };
            targets
                .iter()
                .any(|target| asks(target) && on_header(target))
        };
        let kept = left.get_mut(name.as_str()).and_then(Vec::pop);
        if is_test(before, definition)
            && tests(after, &new) < tests(before, &old)
            && kept.is_none_or(|d| !is_test(after, d))
        {
            return Some(format!("it removes the test `{name}`"));
        }
        let Some(kept) = kept else {
            let renamed = flagged(|target| target.has(Tag::Renames))
                && (new.len() >= old.len() || before.language == &RUST);
            if renamed || flagged(asks_for_deletion) {
                continue;
            }
            return Some(format!("it deletes or renames `{name}`"));
        };
        let working = |syntax: &Syntax, node: Node| {
            let inside = syntax::body(node)
                .into_iter()
                .flat_map(syntax::descendants)
                .filter(|n| syntax::is_statement(*n));
            inside
                .filter(|n| !is_trivial(syntax, *n))
                .map(|n| n.byte_range())
                .collect::<Vec<_>>()
        };
        if syntax::is_function(node)
            && working(after, kept.node).is_empty()
            && !flagged(asks_for_deletion)
        {
            let excused = |range: &std::ops::Range<usize>| {
                targets
                    .iter()
                    .any(|t| asks_for_deletion(t) && range.contains(&t.span.start))
            };
            let is_expression = syntax::body(kept.node)
                .is_some_and(|body| body.kind() != "script_block" && !syntax::is_block(body));
            let source = |syntax: &Syntax, node| {
                syntax::body(node)
                    .map(|body| syntax.source(body))
                    .unwrap_or_default()
            };
            // `return "1"` may well become `return 1`, and `return ture` become `return True`.
            let was_a_constant = syntax::body(node).is_some_and(is_constant);
            let respelled = is_respelling(&source(before, node), &source(after, kept.node));
            if !is_expression
                && !was_a_constant
                && !respelled
                && !working(before, node).iter().all(excused)
            {
                return Some(format!("it replaces the body of `{name}` with a stub"));
            }
        }
    }
    None
}

/// Code that stays but never runs, or that a type checker no longer looks at.
pub fn switched_off(before: &Syntax, after: &Syntax) -> Option<String> {
    let never = regex!(
        r"(?ix)^(if|while|elif)\ (\(\ )?(false|0|none|null|\$false|not\ true|!\ true|(not\ )?(typing\ \.\ )?type_checking|cfg\ !\ \(\ any\ \(\ \)\ \))\ (\)|:|;|and|&&|$|else)
        | \ (and|&&)\ false\b"
    );
    let leaves =
        regex!(r"^(return|raise|throw|continue|break|exit|sys \. exit|assert (False|0))\b");
    let dead = |syntax: &Syntax| -> Vec<String> {
        let real = |node: &Node| !syntax::is_comment(*node) && !syntax::is_function(*node);
        let guards_imports = |s: &Statement| {
            let inner = syntax::descendants(s.node)
                .skip(1)
                .filter(|n| syntax::is_statement(*n));
            s.code.contains("TYPE_CHECKING") && inner.into_iter().all(syntax::is_import)
        };
        let is_dead = |s: &Statement| {
            let mut later =
                std::iter::successors(s.node.next_named_sibling(), Node::next_named_sibling);
            (never.is_match(&format!("{} ", s.code)) || never.is_match(&s.code))
                && !guards_imports(s)
                || (leaves.is_match(&s.code) && later.any(|node| real(&node)))
        };
        outline::statements(syntax)
            .into_iter()
            .filter(is_dead)
            .map(|s| quote(syntax, s.node))
            .collect()
    };
    let old = dead(before);
    let new = dead(after);
    if new.len() > old.len() {
        let added = new.iter().find(|code| !old.contains(code)).or(new.last())?;
        return Some(format!("it switches code off with `{added}`"));
    }
    None
}
