//! The values that failing tests give to the code, and expect of it.

use std::collections::HashSet;

use regex::regex;
use tree_sitter::Node;

use super::literal::{self, Literal};
use crate::domain::language::outline;
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::text::{RepoPath, Text};

#[derive(Default)]
pub struct TestValues {
    literals: HashSet<Literal>,
}

impl TestValues {
    /// `failures` has each test's name and message. `sources` are the files that may hold them. Where
    /// a test is in none, as when a command names no test, all of their tests stand for it.
    pub fn read(failures: &[(&str, &str)], sources: &[(RepoPath, Text)]) -> Self {
        let mut values = Self::default();
        let mut unplaced: HashSet<&str> = failures.iter().map(|(name, _)| own_name(name)).collect();
        let names = unplaced.clone();
        for (path, text) in sources {
            let content = text.slice(0..text.bytes().len());
            if names.iter().any(|name| content.contains(name))
                && let Some(syntax) = Syntax::parse(path, text)
            {
                for (name, test) in tests_named(&syntax, &names) {
                    unplaced.remove(name.as_str());
                    values.add_test(&syntax, test);
                }
            }
        }
        if !unplaced.is_empty() {
            for syntax in sources
                .iter()
                .filter_map(|(path, text)| Syntax::parse(path, text))
            {
                values.add_all_tests(&syntax);
            }
        }
        // A test that reads its cases from a file shows them only when it fails.
        for (name, message) in failures {
            values.add_printed(name.split_once('[').map_or("", |(_, case)| case));
            values.add_printed(message);
        }
        values
    }

    fn add(&mut self, syntax: &Syntax, node: Node) {
        let found = literal::all_in(syntax, node).into_iter();
        self.literals.extend(found.map(|(_, literal)| literal));
    }

    /// With the tables and fixtures of its file that it names.
    fn add_test(&mut self, syntax: &Syntax, test: Node) {
        self.add(syntax, test);
        let is_name = |node: &Node| node.kind() == "identifier";
        let names = syntax::descendants(test).filter(is_name);
        let names: HashSet<&[u8]> = names.map(|name| syntax.bytes(name)).collect();
        for statement in syntax.top_level() {
            let own = syntax::unwrapped(statement);
            let is_code = syntax::is_import(own)
                || syntax::is_class(own)
                || syntax::is_function(own) && !super::is_test_file(&syntax.path);
            let is_data = !is_code
                && syntax::descendants(own)
                    .take(3)
                    .all(|node| node.kind() != "call_expression");
            let name = syntax::descendants(own).find(is_name);
            if is_data && name.is_some_and(|name| names.contains(syntax.bytes(name))) {
                self.add(syntax, statement);
            }
        }
    }

    fn add_all_tests(&mut self, syntax: &Syntax) {
        if super::is_test_file(&syntax.path) {
            return self.add(syntax, syntax.root());
        }
        for definition in outline::definitions(syntax) {
            if (syntax.language.is_test)(syntax, &definition) {
                self.add(syntax, definition.node);
            }
        }
    }

    fn add_printed(&mut self, text: &str) {
        for found in regex!(r#"'([^'\n]*)'|"([^"\n]*)"|\b\d+(?:\.\d+)?\b"#).captures_iter(text) {
            self.literals.extend(match found.get(1).or(found.get(2)) {
                Some(text) => Some(Literal::Text(text.as_str().to_owned())),
                None => Literal::number(&found[0]),
            });
        }
    }

    /// Whether a test has it. A text such as "2,3" counts if a test has each number in it.
    pub fn has(&self, literal: &Literal) -> bool {
        match literal {
            Literal::Bool | Literal::Nothing => true,
            _ if self.literals.contains(literal) => true,
            Literal::Text(text) if regex!(r"^\W*\d+(\W+\d+)*\W*$").is_match(text) => {
                let numbers = regex!(r"\d+").find_iter(text);
                let mut numbers = numbers.filter_map(|number| Literal::number(number.as_str()));
                numbers.all(|number| self.literals.contains(&number))
            }
            _ => false,
        }
    }

    /// Whether a text is made from another of the tests', as "Hello, Bob" is from "bob".
    pub fn repeats_another(&self, text: &str) -> bool {
        let plain = |text: &str| regex!(r"\W+").replace_all(text, "").to_lowercase();
        let whole = plain(text);
        self.literals.iter().any(|other| match other {
            Literal::Text(other) if other != text => {
                let part = plain(other);
                part.len() >= 3 && whole.contains(&part)
            }
            _ => false,
        })
    }
}

/// `test_add` of `test_calc.Sums::test_add[2-3]`, `TestAdd` of `calc::TestAdd/small`, and `adds` of
/// `calc.test.js::sums > adds`.
fn own_name(name: &str) -> &str {
    let name = name.split('[').next().unwrap_or(name);
    let name = name.rsplit("::").next().unwrap_or(name);
    let name = name.rsplit(" > ").next().unwrap_or(name);
    name.split('/').next().unwrap_or(name)
}

/// The functions with these names, and the calls that have one for their title.
fn tests_named<'t>(syntax: &'t Syntax, names: &HashSet<&str>) -> Vec<(String, Node<'t>)> {
    let mut found = Vec::new();
    for definition in outline::definitions(syntax) {
        let name = definition.name.rsplit('.').next().unwrap_or_default();
        if names.contains(name) {
            let decorated = definition.node.parent();
            let decorated = decorated.filter(|node| node.kind() == "decorated_definition");
            found.push((name.to_owned(), decorated.unwrap_or(definition.node)));
        }
    }
    for (node, literal) in literal::all_in(syntax, syntax.root()) {
        if let Literal::Text(title) = literal
            && names.contains(title.as_str())
            && let Some(call) = syntax::ancestors(node).find(|outer| syntax::is_statement(*outer))
        {
            found.push((title, call));
        }
    }
    found
}
