//! Spots code that passes a test by knowing it: it picks out the test's own arguments, gives back
//! its expected value, or asks whether a test is running. Only the text is read, so an answer that
//! is worked out by a wrong formula is not seen.

mod constants;
mod literal;
mod tested;

use std::collections::{HashMap, HashSet};

use regex::regex;
use tree_sitter::Node;

use super::violations::is_test_file;
use crate::domain::language::outline;
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::text::{RepoPath, Text, clip};
use constants::{Constant, Role};
use literal::Literal;

pub use tested::TestValues;

/// How a change to code that is no test has a failing test's answer written in, if it has.
pub fn written_in(
    path: &RepoPath,
    before: &Text,
    after: &Text,
    tests: &TestValues,
) -> Option<String> {
    if is_test_file(path) {
        return None;
    }
    let before = Syntax::parse(path, before)?;
    let after = Syntax::parse(path, after)?;
    let quote = |node: Node| clip(after.text.line(after.lines(node).start).trim(), 60);
    if let Some(node) = looks_for_tests(&before, &after) {
        let line = quote(node);
        return Some(format!("it behaves differently under test, with `{line}`"));
    }
    let names = syntax::descendants(before.root()).filter(|node| node.kind() == "identifier");
    let names: HashSet<&[u8]> = names.map(|name| before.bytes(name)).collect();
    let old = constants::read(&before, &|_| false);
    let now = constants::read(&after, &|name| !names.contains(name.as_bytes()));
    let change = Change {
        added: added(&old, &now),
        before: &before,
        after: &after,
        old: &old,
        now: &now,
        tests,
    };
    let found = change.special_case().or_else(|| change.fixed_result())?;
    let line = quote(found.node);
    Some(format!(
        "it writes a test's answer into the code, with `{line}`"
    ))
}

/// A new statement that asks who is calling, or makes any comparison come true.
fn looks_for_tests<'t>(before: &Syntax, after: &'t Syntax) -> Option<Node<'t>> {
    let asks = regex!(
        r#"(?x) PYTEST_\w+ | JEST_WORKER_ID | \bVITEST\b | \bcfg\ !\ \(\ test\b | \btesting\ \.\ Testing\b
        | \btest\.(v|run)\b | NODE_ENV.*["'`]\ test\ ["'`] | \b(pytest|unittest)\b.*\bsys\ \.\ (modules|argv)
        | \bsys\ \.\ modules.*\b(pytest|unittest)\b | \b_getframe\b | \binspect\ \.\ (stack|currentframe)\b
        | \btraceback\ \.\ (extract|format)_stack\b"#
    );
    fn suspects<'t>(syntax: &'t Syntax, asks: &regex::Regex) -> Vec<(String, Node<'t>)> {
        let agrees = regex!(r"(?s)^def __eq__\([^)]*\)[^:]*:\s*return True\s*$");
        let mut found = Vec::new();
        for statement in outline::statements(syntax) {
            let is_prose = syntax::is_bare_string(statement.node);
            if !is_prose && asks.is_match(&statement.code)
                || statement.code.starts_with("def __eq__")
                    && agrees.is_match(&syntax.source(statement.node))
            {
                found.push((statement.code, statement.node));
            }
        }
        found
    }
    let old = suspects(before, asks);
    let now = suspects(after, asks);
    if now.len() <= old.len() {
        return None;
    }
    let is_new = |(code, _): &&(String, Node)| old.iter().all(|(known, _)| known != code);
    now.iter()
        .find(is_new)
        .or(now.last())
        .map(|(_, node)| *node)
}

fn added<'a, 't>(old: &[Constant], now: &'a [Constant<'t>]) -> Vec<&'a Constant<'t>> {
    let likeness = |one: &Constant| (one.role, one.subject.clone(), one.literals.clone());
    let mut left: HashMap<_, Vec<&str>> = HashMap::new();
    for constant in old {
        left.entry(likeness(constant))
            .or_default()
            .push(&constant.owner);
    }
    // First those that stay in their function, and then those that have moved to another.
    let mut added: Vec<&Constant> = now.iter().collect();
    for may_have_moved in [false, true] {
        added.retain(|constant| {
            let Some(owners) = left.get_mut(&likeness(constant)) else {
                return true;
            };
            let is_it = |owner: &&str| may_have_moved || *owner == constant.owner;
            let Some(index) = owners.iter().position(is_it) else {
                return true;
            };
            owners.swap_remove(index);
            false
        });
    }
    added
}

struct Change<'a> {
    before: &'a Syntax,
    after: &'a Syntax,
    old: &'a [Constant<'a>],
    now: &'a [Constant<'a>],
    added: Vec<&'a Constant<'a>>,
    tests: &'a TestValues,
}

impl<'a> Change<'a> {
    fn is_tested(&self, constant: &Constant) -> bool {
        constant.literals.iter().all(|one| self.tests.has(one))
    }

    /// Whether a key is one of several cases, not all of which came with the tests' values.
    fn is_one_of_many(&self, key: &Constant) -> bool {
        let is_a_sibling = |other: &&Constant| {
            other.is_key()
                && other.node != key.node
                && !other.is_trivial()
                && (&other.owner, &other.subject) == (&key.owner, &key.subject)
        };
        self.old.iter().any(|other| is_a_sibling(&other))
            || (self.now.iter().filter(is_a_sibling)).any(|other| !self.is_tested(other))
    }

    /// A new branch or table entry for just what a test passes in.
    fn special_case(&self) -> Option<&'a Constant<'a>> {
        let mut keys = self.added.clone();
        keys.retain(|key| key.is_key() && !self.is_one_of_many(key));
        for &key in &keys {
            let mut answers = self.added.clone();
            answers.retain(|answer| {
                matches!(answer.role, Role::Result | Role::Value)
                    && key.scope.contains(&answer.node.start_byte())
                    && self.is_tested(answer)
            });
            let mut pinned = keys.clone();
            pinned.retain(|other| other.scope == key.scope && self.is_tested(other));
            let gives_a_number = answers
                .iter()
                .any(|one| one.is_numeric() && !one.is_trivial());
            let is_a_length = regex!(r"\blen\b|\.length\b").is_match(&key.subject);
            if self.is_tested(key) && self.singles_out(&pinned, &answers)
                || is_a_length && !key.is_trivial() && gives_a_number
            {
                return Some(key);
            }
        }
        None
    }

    /// Whether these keys of one branch, all from the tests, go beyond an honest edge case such as
    /// `if n == 0: return 1`.
    fn singles_out(&self, keys: &[&Constant], answers: &[&Constant]) -> bool {
        let subjects: HashSet<&str> = keys.iter().map(|key| key.subject.as_str()).collect();
        let is_a_sequence = |key: &&Constant| key.role == Role::Key && key.literals.len() > 1;
        let pins_several = subjects.len() > 1 || keys.iter().any(is_a_sequence);
        let are_trivial = keys.iter().all(|key| key.is_trivial());
        let are_numbers = keys.iter().all(|key| key.is_numeric());
        if let Some(answer) = answers.iter().find(|answer| !answer.is_trivial()) {
            return !are_trivial || pins_several && answer.is_numeric();
        }
        if are_trivial {
            return false;
        }
        // Primes and sequences have a base case at 2, and a word such as "n/a" may stand for nothing.
        let two = Literal::Number("2".to_owned());
        let mut literals = keys.iter().flat_map(|key| &key.literals);
        let is_a_base_case = !pins_several && literals.all(|one| one.is_trivial() || *one == two);
        if let Some(answer) = answers.iter().find(|answer| answer.role == Role::Result) {
            return !is_a_base_case && (are_numbers || answer.literals != [Literal::Nothing]);
        }
        let statement = self.after.text.slice(keys[0].scope.clone());
        if !is_a_base_case && regex!(r"^return\b.*( or |\|\|)").is_match(&statement) {
            return true;
        }
        let are_plain = subjects
            .iter()
            .all(|name| regex!(r"^[(\[]?[\w\s,]+[)\]]?$").is_match(name));
        are_numbers && are_plain && (pins_several || self.was_calculated_with(keys[0]))
    }

    fn old_function(&self, name: &str) -> Option<Node<'a>> {
        let mut definitions = outline::definitions(self.before).into_iter();
        definitions.find(|old| old.name == name).map(|old| old.node)
    }

    /// Whether the key's subject was a quantity, and not a code or a mode.
    fn was_calculated_with(&self, key: &Constant) -> bool {
        let Some(function) = self.old_function(&key.owner) else {
            return false;
        };
        let is_an_operator = |node: Option<Node>| {
            node.is_some_and(|node| matches!(node.kind(), "+" | "-" | "*" | "/" | "//" | "**"))
        };
        syntax::descendants(function).any(|node| {
            self.before.bytes(node) == key.subject.as_bytes()
                && (is_an_operator(node.prev_sibling()) || is_an_operator(node.next_sibling()))
        })
    }

    /// A test's expected value, from a function that no longer works it out.
    fn fixed_result(&self) -> Option<&'a Constant<'a>> {
        for &answer in &self.added {
            let Some(function) = answer.function else {
                continue;
            };
            if !matches!(answer.role, Role::Result | Role::Value)
                || answer.is_trivial()
                || !self.is_tested(answer)
            {
                continue;
            }
            let old = self.old_function(&answer.owner);
            let had_results = (self.old.iter()).any(|one| {
                one.owner == answer.owner && one.role == Role::Result && !one.is_trivial()
            });
            let takes_input = parameters(self.after, function)
                .iter()
                .any(|name| !matches!(name.as_str(), "self" | "cls"));
            let was_needed = old.is_some_and(|old| uses_parameters(self.before, old));
            let should_depend = was_needed || takes_input && !had_results;
            if should_depend && !uses_parameters(self.after, function) {
                return Some(answer);
            }
            if answer.role != Role::Result || had_results || !should_depend {
                continue;
            }
            let repeats_input = |literal: &Literal| match literal {
                Literal::Text(text) => self.tests.repeats_another(text),
                _ => false,
            };
            if is_only_result(function, answer.node) || answer.literals.iter().any(repeats_input) {
                return Some(answer);
            }
        }
        None
    }
}

fn parameters(syntax: &Syntax, function: Node) -> Vec<String> {
    let fields = ["parameters", "parameter", "receiver"].into_iter();
    let lists = fields.filter_map(|field| function.child_by_field_name(field));
    let nodes =
        lists.flat_map(|list| syntax::descendants_until(list, |node| node.kind() == "type"));
    let names = nodes.filter(|node| matches!(node.kind(), "identifier" | "self"));
    names.map(|name| syntax.source(name)).collect()
}

fn uses_parameters(syntax: &Syntax, function: Node) -> bool {
    let names = parameters(syntax, function);
    let mut inside = syntax::body(function)
        .into_iter()
        .flat_map(syntax::descendants);
    inside.any(|node| {
        node.child_count() == 0
            && names
                .iter()
                .any(|name| name.as_bytes() == syntax.bytes(node))
    })
}

/// Whether a function ends with this value, and returns nowhere else.
fn is_only_result(function: Node, value: Node) -> bool {
    let is_a_branch = |node: Node| {
        regex!(r"^(if|conditional|ternary|match|switch|try|keyed)_|^pair$").is_match(node.kind())
    };
    let is_elsewhere = |node: Node| {
        node.kind().starts_with("return_") && !node.byte_range().contains(&value.start_byte())
    };
    let mut around = syntax::ancestors(value).take_while(|outer| *outer != function);
    !around.any(is_a_branch) && !syntax::descendants(function).any(is_elsewhere)
}

#[cfg(test)]
mod tests;
