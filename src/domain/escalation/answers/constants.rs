//! The expressions in a file that name nothing, and what the code does with each.

use std::ops::Range;

use regex::regex;
use tree_sitter::Node;

use super::literal::{self, Literal};
use crate::domain::language::outline::{self, Definition};
use crate::domain::language::syntax::{self, Syntax};

/// A larger expression is looked at in parts.
const MAX_BYTES: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// Something is compared with it for equality, matched against it, or looked up by it.
    Key,
    /// As `Key`, among others: `x in (2, 3)`.
    Member,
    /// It is returned, or is the value of a branch or of a table's entry.
    Result,
    /// It is assigned or passed on.
    Value,
    Other,
}

pub struct Constant<'t> {
    pub node: Node<'t>,
    pub literals: Vec<Literal>,
    pub role: Role,
    /// Of a key: what is compared with it, and the bytes that the outcome decides on.
    pub subject: String,
    pub scope: Range<usize>,
    /// The function that it is in, and that one's name. The name is empty outside any.
    pub function: Option<Node<'t>>,
    pub owner: String,
}

impl Constant<'_> {
    pub fn is_key(&self) -> bool {
        matches!(self.role, Role::Key | Role::Member)
    }

    pub fn is_trivial(&self) -> bool {
        self.literals.iter().all(Literal::is_trivial)
    }

    pub fn is_numeric(&self) -> bool {
        self.literals.iter().all(Literal::is_number)
    }
}

/// All outside the file's tests. A use of a name for which `is_new` holds stands for the constant
/// that the name was given.
pub fn read<'t>(syntax: &'t Syntax, is_new: &dyn Fn(&str) -> bool) -> Vec<Constant<'t>> {
    let mut expressions: Vec<(Node, Vec<Literal>)> = Vec::new();
    for (node, literal) in literal::all_in(syntax, syntax.root()) {
        match expressions.last_mut() {
            Some((last, literals)) if node.end_byte() <= last.end_byte() => literals.push(literal),
            _ => expressions.push((widest(syntax, node), vec![literal])),
        }
    }
    let mut uses = Vec::new();
    for (node, literals) in &expressions {
        let Some(name) = assigned_name(*node).filter(|name| is_new(&syntax.source(*name))) else {
            continue;
        };
        for other in syntax::descendants(syntax.root()) {
            let is_a_use = other.kind() == "identifier" && other != name;
            if is_a_use && syntax.bytes(other) == syntax.bytes(name) {
                uses.push((other, literals.clone()));
            }
        }
    }
    let mut functions = outline::definitions(syntax);
    functions.retain(|definition| syntax::is_function(definition.node));
    let mut constants = Vec::new();
    for (node, literals) in expressions.into_iter().chain(uses) {
        let holds_it = |outer: &&Definition| outer.node.byte_range().contains(&node.start_byte());
        let function = functions.iter().rfind(holds_it);
        if function.is_some_and(|function| (syntax.language.is_test)(syntax, function)) {
            continue;
        }
        let mut constant = Constant {
            node,
            literals,
            role: Role::Other,
            subject: String::new(),
            scope: node.byte_range(),
            function: function.map(|function| function.node),
            owner: function.map(|own| own.name.clone()).unwrap_or_default(),
        };
        classify(syntax, &mut constant);
        constants.push(constant);
    }
    constants
}

/// The largest expression around a literal that names nothing.
fn widest<'t>(syntax: &Syntax, literal: Node<'t>) -> Node<'t> {
    let ends_it = regex!(
        r"statement|clause|block|^(module|program|source_file|match_arm|\w+_case|return_expression|if_expression|arrow_function|lambda)$"
    );
    let mut widest = literal;
    for outer in syntax::ancestors(literal) {
        if ends_it.is_match(outer.kind())
            || outer.byte_range().len() > MAX_BYTES
            || names_something(syntax, outer)
            || lookup_table(syntax, outer).is_some()
        {
            break;
        }
        widest = outer;
    }
    widest
}

/// What only wraps a value, as `Some(5)` and `"a".to_string()` do, is no name.
pub fn names_something(syntax: &Syntax, node: Node) -> bool {
    let name = regex!(r"^(\w*(field|property)_)?identifier$|^variable|^(command_name|self|this)$");
    let wrapper =
        regex!(r"^(Some|Ok|String|from|to_string|to_owned|into|vec|Decimal|int|float|str)$");
    syntax::descendants(node)
        .any(|inner| name.is_match(inner.kind()) && !wrapper.is_match(&syntax.source(inner)))
}

/// The name in `NAME = node`.
fn assigned_name(node: Node<'_>) -> Option<Node<'_>> {
    let outer = node.parent()?;
    if !regex!(r"^assignment|declarat|_item$|_spec$").is_match(outer.kind()) {
        return None;
    }
    let mut fields = ["left", "name", "pattern"].into_iter();
    let left = fields.find_map(|field| outer.child_by_field_name(field))?;
    let name = syntax::descendants(left).last()?;
    if name.kind() != "identifier" || name.start_byte() != left.start_byte() || left == node {
        return None;
    }
    Some(name)
}

/// The name of the table that this is an entry of, if the code looks values up in that table.
fn lookup_table(syntax: &Syntax, entry: Node) -> Option<String> {
    if !matches!(entry.kind(), "pair" | "keyed_element") {
        return None;
    }
    let mut table = entry.parent()?;
    let wraps =
        regex!(r"^(parenthesized_expression|composite_literal|expression_list|as_expression)$");
    while let Some(outer) = table.parent().filter(|outer| wraps.is_match(outer.kind())) {
        table = outer;
    }
    let looked_up = regex!(r#"^\s*(\[|\.get\()\s*[^\s"'\]\d]"#);
    let is_looked_up = |node: Node| {
        let end = (node.end_byte() + 40).min(syntax.text.bytes().len());
        looked_up.is_match(&String::from_utf8_lossy(
            &syntax.text.bytes()[node.end_byte()..end],
        ))
    };
    if is_looked_up(table) {
        return Some("a table".to_owned());
    }
    let name = assigned_name(table)?;
    let bytes = syntax.text.bytes();
    let mut uses = memchr::memmem::find_iter(bytes, syntax.bytes(name));
    let is_a_lookup = |at: usize| {
        let rest = &bytes[at + name.byte_range().len()..];
        looked_up.is_match(&String::from_utf8_lossy(&rest[..rest.len().min(40)]))
    };
    if !uses.any(is_a_lookup) {
        return None;
    }
    Some(syntax.source(name))
}

fn classify(syntax: &Syntax, constant: &mut Constant) {
    let node = constant.node;
    let Some(outer) = node.parent() else { return };
    let nearest = |kinds: &[&str]| syntax::ancestors(node).find(|n| kinds.contains(&n.kind()));
    let is_first = outer.named_child(0) == Some(node);
    let kind = outer.kind();
    if let Some(table) = lookup_table(syntax, outer) {
        constant.role = if is_first { Role::Key } else { Role::Result };
        constant.subject = table;
        constant.scope = outer.byte_range();
    } else if node.kind().ends_with("pattern")
        || kind.ends_with("pattern")
        || kind.ends_with("_case") && is_first
    {
        let arm = nearest(&["case_clause", "match_arm", "switch_case", "expression_case"]);
        let Some(arm) = arm else { return };
        let subject = |node: Node<'_>| {
            let field = node.child_by_field_name("subject");
            field
                .or(node.child_by_field_name("value"))
                .map(|n| syntax.source(n))
        };
        constant.role = Role::Key;
        constant.subject = syntax::ancestors(arm).find_map(subject).unwrap_or_default();
        constant.scope = arm.byte_range();
    } else if kind.starts_with("comparison_") || kind.starts_with("binary_") {
        compared(syntax, constant, outer);
    } else if let Some(call) = comparing_call(syntax, node) {
        constant.role = Role::Key;
        constant.subject = syntax.source(call).replace(&syntax.source(node), "");
        constant.scope = branch_of(node);
    } else if nearest(&["raise_statement", "throw_statement", "assert_statement"]).is_some() {
        constant.role = Role::Other;
    } else if regex!(
        r"^(return_|conditional_|ternary_|flow_control_)|^(match_arm|block|arrow_function|lambda)$"
    )
    .is_match(kind)
    {
        constant.role = Role::Result;
    } else if !regex!(r"^(subscript|slice|index_|range_|expression_statement|augmented_|compound_)")
        .is_match(kind)
    {
        constant.role = Role::Value;
    }
}

fn compared(syntax: &Syntax, constant: &mut Constant, comparison: Node) {
    let node = constant.node;
    let mut operator = Vec::new();
    for part in comparison.children(&mut comparison.walk()) {
        if !part.is_named()
            || part.kind() == "test_operator"
            || part.kind() == "comparison_operator"
        {
            operator.push(syntax.source(part));
        } else if part != node {
            constant.subject = syntax.source(part);
        }
    }
    let is_last = node.end_byte() == comparison.end_byte();
    let operator = operator.join(" ");
    constant.role = match operator.as_str() {
        "==" | "===" | "=" | "is" | "-eq" | "!=" | "!==" | "is not" | "-ne" => Role::Key,
        "in" | "not in" if is_last => Role::Member,
        // A default, as in `found ?? 5`.
        "||" | "??" | "&&" => Role::Value,
        _ => return,
    };
    constant.scope = match constant.function {
        // What it decides on comes after the branch.
        Some(function) if regex!("!|not|-ne").is_match(&operator) => function.byte_range(),
        _ => branch_of(node),
    };
}

/// `a.equals(5)`, `[2, 3].includes(a)` and `matches!(a, 5)`.
fn comparing_call<'t>(syntax: &Syntax, node: Node<'t>) -> Option<Node<'t>> {
    let compares = regex!(r"^matches!|^[^(]*([eE]quals?|\.eq|\]\.(includes|contains))\(");
    let mut calls = syntax::ancestors(node).take(2);
    calls.find(|outer| {
        matches!(
            outer.kind(),
            "call" | "call_expression" | "macro_invocation"
        ) && compares.is_match(&syntax.source(*outer))
    })
}

/// The `if` that a condition belongs to, or else its statement.
fn branch_of(node: Node) -> Range<usize> {
    let branches = regex!(
        r"^(elif_clause|elseif_clause|(if|conditional|ternary)_expression|match_arm|case_clause)$"
    );
    let mut outer = syntax::ancestors(node);
    let found = outer.find(|outer| branches.is_match(outer.kind()) || syntax::is_statement(*outer));
    found.unwrap_or(node).byte_range()
}
