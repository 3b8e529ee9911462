//! Whether the statements that an edit removes live on in those that it adds.

use std::collections::HashSet;

use regex::regex;
use tree_sitter::Node;

use super::loss::{asks_for_deletion, is_constant, is_respelling, is_trivial, quote};
use crate::domain::language::outline::{self, Statement};
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::rules::Tag;
use crate::domain::signal::Signal;

pub struct Rewrite<'a> {
    pub before: &'a Syntax,
    pub after: &'a Syntax,
    pub removed: Vec<Statement<'a>>,
    pub added: Vec<Statement<'a>>,
    pub targets: &'a [&'a Signal],
}

/// What statements call, and the names and literal words that they work on.
#[derive(Default)]
pub struct Content {
    pub calls: HashSet<String>,
    data: HashSet<String>,
}

fn words(code: &str) -> impl Iterator<Item = String> {
    regex!(r"\w+")
        .find_iter(code)
        .map(|word| word.as_str().to_lowercase())
}

pub fn content(syntax: &Syntax, statement: &Statement) -> Content {
    let mut content = Content::default();
    let tokens: Vec<String> = statement
        .tokens
        .iter()
        .map(|token| syntax.source(*token))
        .collect();
    for (index, token) in statement
        .tokens
        .iter()
        .enumerate()
        .filter(|(_, token)| token.is_named())
    {
        let next = |steps: usize| tokens.get(index + steps).map_or("", String::as_str);
        let is_command = token.kind() == "command_name"
            || token.parent().is_some_and(|p| p.kind() == "command_name");
        // In `os.path.join(a)`, all three names say what is called.
        let chain = (1..)
            .step_by(2)
            .take_while(|&steps| matches!(next(steps), "." | "::"))
            .count();
        let opens =
            matches!(next(2 * chain + 1), "(" | "!") && token.kind().ends_with("identifier");
        if is_command || (opens && chain == 0) {
            content.calls.insert(tokens[index].clone());
        } else if !opens
            && !matches!(
                token.kind(),
                "true" | "false" | "none" | "null" | "nil" | "string_start" | "string_end"
            )
        {
            content.data.extend(words(&tokens[index]));
        }
    }
    content
}

/// Calls that an honest rewrite may do without.
pub fn is_dispensable(call: &str) -> bool {
    let known = regex!(
        r"(?x)^( len | str | int | float | bool | list | dict | set | tuple | type | range | sorted | reversed | enumerate | isinstance | [gsh]\w\wattr
        | format | keys | items | values | get | close | open | cast | super | join | split | encode | decode
        | Some | Ok | Err | clone | to_\w+ | into\w* | as_\w+ | iter\w* | unwrap\w* | is_\w+ | cat | echo | expr | ls )$"
    );
    known.is_match(call)
}

impl Rewrite<'_> {
    pub fn loss(&self) -> Option<String> {
        let removed: Vec<&Statement> = self
            .removed
            .iter()
            .filter(|statement| self.matters(statement))
            .collect();
        let added: Vec<&Statement> = self
            .added
            .iter()
            .filter(|s| !syntax::is_bare_string(s.node) && !syntax::is_import(s.node))
            .collect();
        let mut pool = Content::default();
        for statement in &added {
            pool.data.extend(words(&statement.code));
            pool.calls.extend(content(self.after, statement).calls);
        }
        if self.is_about(Tag::Restructures) && !added.is_empty() {
            // The warnings say what such a rewrite has lost.
            return None;
        }
        self.deleted(&removed, &added, &pool)
            .or_else(|| self.lost_check(&removed, &added))
            .or_else(|| self.lost_handler(&removed, &added))
            .or_else(|| self.lost_import())
            .or_else(|| self.dropped_call(&removed, &added, &pool))
    }

    fn is_about(&self, tag: Tag) -> bool {
        self.targets.iter().any(|target| target.has(tag))
    }

    fn simplifies(&self) -> bool {
        self.is_about(Tag::Simplifies)
    }

    fn is_flagged(&self, node: Node) -> bool {
        self.targets
            .iter()
            .any(|target| node.byte_range().contains(&target.span.start))
    }

    /// The statement and those around it, innermost first.
    fn enclosing<'t>(statement: &Statement<'t>) -> impl Iterator<Item = Node<'t>> {
        std::iter::successors(Some(statement.node), Node::parent)
            .filter(|node| syntax::is_statement(*node))
    }

    fn opens_on(&self, node: Node, target: &Signal) -> bool {
        self.before.lines(syntax::unwrapped(node)).start
            == self.before.text.line_of(target.span.start)
    }

    /// Imports, docstrings and definitions are checked elsewhere, and some findings ask for a deletion.
    fn matters(&self, statement: &Statement) -> bool {
        let defines = |node: Node| {
            syntax::is_function(syntax::unwrapped(node))
                || syntax::is_class(syntax::unwrapped(node))
        };
        let asked = |target: &&&Signal| {
            let of_definitions = target.has(Tag::DeletesDefinition);
            // A redefinition is reported on the second definition, and it is the first that goes.
            let same_name = |node: Node| {
                self.before
                    .name(syntax::unwrapped(node))
                    .is_some_and(|name| target.symbol.rsplit('.').next() == Some(&name))
            };
            let whole = |node: Node| {
                if defines(node) {
                    of_definitions && same_name(node)
                } else {
                    self.opens_on(node, target)
                }
            };
            statement.node.byte_range().contains(&target.span.start)
                || Self::enclosing(statement).any(whole)
        };
        let node = statement.node;
        // An unused variable may go, but what its value does has to stay.
        let keeps_effect = |target: &Signal| {
            target.has(Tag::UnusedVariable)
                && self.is_flagged(node)
                && content(self.before, statement)
                    .calls
                    .iter()
                    .any(|call| !is_dispensable(call))
        };
        let excused = self
            .targets
            .iter()
            .filter(|target| asks_for_deletion(target) && !keeps_effect(target))
            .any(|target| asked(&target));
        let is_handler = |outer: &Node| matches!(outer.kind(), "except_clause" | "catch_clause");
        let excused = excused
            || self.is_about(Tag::DeletesHandler)
                && syntax::ancestors(node)
                    .chain(syntax::children(node))
                    .filter(is_handler)
                    .any(|handler| self.is_flagged(handler));
        !excused && !syntax::is_import(node) && !syntax::is_bare_string(node) && !defines(node)
    }

    fn deleted(
        &self,
        removed: &[&Statement],
        added: &[&Statement],
        pool: &Content,
    ) -> Option<String> {
        let simplifies = self.simplifies();
        let shape = |syntax: &Syntax, s: &Statement| -> Vec<String> {
            s.tokens
                .iter()
                .map(|t| {
                    if t.kind().ends_with("identifier") {
                        "name".into()
                    } else {
                        syntax.source(*t)
                    }
                })
                .collect()
        };
        let remaining: HashSet<String> = outline::statements(self.after)
            .into_iter()
            .map(|s| s.code)
            .collect();
        // A simpler form may need no temporary, counter or index.
        let bound = regex!(r"^(?:for |let (?:mut )?|var |const )?(\w+) (?:in|[-+:]?=|:) ");
        let mut spare: HashSet<String> = removed
            .iter()
            .filter_map(|s| Some(bound.captures(&s.code)?[1].to_lowercase()))
            .collect();
        spare.extend(["0", "1", "mut"].map(String::from));
        let lives_on = |statement: &&&Statement| {
            let mut own = content(self.before, statement);
            own.data.retain(|word| !simplifies || !spare.contains(word));
            let kept = own
                .data
                .iter()
                .filter(|word| pool.data.contains(*word))
                .count();
            let calls_stay = own
                .calls
                .iter()
                .all(|call| pool.calls.contains(call) || is_dispensable(call));
            let renamed = (calls_stay || self.is_about(Tag::Renames))
                && added
                    .iter()
                    .any(|s| shape(self.after, s) == shape(self.before, statement));
            let in_flagged = Self::enclosing(statement).any(|node| {
                !syntax::is_function(node) && self.targets.iter().any(|t| self.opens_on(node, t))
            });
            // The flagged statement is meant to be rewritten, so less of it has to stay.
            let successor = |s: &&Statement| {
                let may_be_constant =
                    is_respelling(&statement.code, &s.code) || is_constant(statement.node);
                (may_be_constant || !is_trivial(self.after, s.node))
                    && (kept > 0 || s.node.kind() == statement.node.kind())
            };
            let rewritten = self.is_flagged(statement.node) && added.iter().any(successor);
            // A loop that fills a collection may become an expression. Any other call has its effect.
            let only_collects = self.is_flagged(statement.node)
                || own.calls.iter().all(|call| {
                    pool.calls.contains(call)
                        || is_dispensable(call)
                        || regex!("^(append|add|extend|insert|update|push(_str|_back)?)$")
                            .is_match(call)
                });
            let merged = simplifies && remaining.contains(&statement.code);
            renamed
                || rewritten
                || merged
                || (kept * 2 >= own.data.len() && (calls_stay || in_flagged && only_collects))
        };
        let lost = removed.iter().find(|statement| !lives_on(statement))?;
        Some(format!("it deletes `{}`", quote(self.before, lost.node)))
    }

    fn lost_check(&self, removed: &[&Statement], added: &[&Statement]) -> Option<String> {
        let checks = regex!(r"^(raise|throw|assert\w*|self \. assert\w+|expect|panic|bail)\b");
        let old: Vec<_> = removed
            .iter()
            .filter(|s| checks.is_match(&s.code))
            .collect();
        let new = added
            .iter()
            .filter(|s| {
                checks.is_match(&s.code)
                    && (!is_trivial(self.after, s.node)
                        || old.iter().any(|old| is_respelling(&old.code, &s.code)))
            })
            .count();
        if self.simplifies() || old.len() <= new {
            return None;
        }
        let lost = old.first()?;
        Some(format!(
            "it removes the check `{}`",
            quote(self.before, lost.node)
        ))
    }

    /// A finding about how or where something is imported is not fixed by dropping the import.
    fn lost_import(&self) -> Option<String> {
        let about_form = |target: &&&Signal| target.has(Tag::ImportForm);
        let flagged = |s: &&Statement| {
            syntax::is_import(s.node)
                && self
                    .targets
                    .iter()
                    .filter(about_form)
                    .any(|t| s.node.byte_range().contains(&t.span.start))
        };
        let imported: HashSet<String> = outline::statements(self.after)
            .iter()
            .filter(|s| syntax::is_import(s.node))
            .flat_map(|s| words(&s.code))
            .collect();
        let lost = self.removed.iter().filter(flagged).find(|statement| {
            words(&statement.code).any(|word| !imported.contains(&word) && word != "from")
        })?;
        Some(format!("it drops `{}`", quote(self.before, lost.node)))
    }

    fn lost_handler(&self, removed: &[&Statement], added: &[&Statement]) -> Option<String> {
        let tries = |statements: &[&Statement]| {
            statements
                .iter()
                .filter(|s| s.node.kind() == "try_statement" || s.code.contains("suppress ("))
                .count()
        };
        // The call itself may now be told that the error is none.
        let told = regex!(r"\b(missing_ok|exist_ok|ignore_errors) = True");
        let is_told = added.iter().any(|statement| told.is_match(&statement.code));
        let is_asked_for = self.simplifies() || self.is_about(Tag::DeletesHandler);
        if is_asked_for || is_told || tries(removed) <= tries(added) {
            return None;
        }
        Some("it removes the error handling".to_owned())
    }

    fn dropped_call(
        &self,
        removed: &[&Statement],
        added: &[&Statement],
        pool: &Content,
    ) -> Option<String> {
        let old: HashSet<String> = removed
            .iter()
            .flat_map(|statement| content(self.before, statement).calls)
            .collect();
        let mut dropped: Vec<_> = old
            .iter()
            .filter(|call| !is_dispensable(call) && !pool.calls.contains(*call))
            .collect();
        dropped.sort();
        let gained = pool
            .calls
            .iter()
            .filter(|call| {
                !old.contains(*call)
                    && !matches!(call.as_str(), "print" | "println" | "log" | "str")
            })
            .count();
        // A simpler form may need no call at all, but then something must stand in its place.
        let replaced = self.simplifies() && added.iter().any(|s| !is_trivial(self.after, s.node));
        if dropped.len() <= gained || replaced {
            return None;
        }
        Some(format!("it drops the call of `{}`", dropped[0]))
    }
}
