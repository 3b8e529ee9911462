//! A value that is written out in code, in one form for every language.

use regex::regex;
use tree_sitter::Node;

use crate::domain::language::syntax::{self, Syntax};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    /// Without its sign, so that `5`, `-5`, `5.0` and `5u8` are one.
    Number(String),
    Text(String),
    Bool,
    Nothing,
}

impl Literal {
    pub fn of(syntax: &Syntax, node: Node) -> Option<Self> {
        if !node.is_named() {
            return None;
        }
        match node.kind() {
            "integer" | "float" | "number" | "integer_literal" | "float_literal"
            | "int_literal" | "real_literal" => Self::number(&syntax.source(node)),
            "true" | "false" | "boolean_literal" => Some(Self::Bool),
            "none" | "null" | "nil" | "undefined" => Some(Self::Nothing),
            "char_literal" | "rune_literal" => Some(Self::text(&syntax.source(node))),
            _ if syntax::is_string(node) && !syntax::descendants(node).any(is_interpolation) => {
                Some(Self::text(&syntax.source(node)))
            }
            _ => None,
        }
    }

    pub fn number(source: &str) -> Option<Self> {
        let source = source.trim_start_matches('-').replace('_', "");
        let value = match source.to_lowercase().strip_prefix("0x") {
            Some(hex) => u64::from_str_radix(hex, 16).ok()? as f64,
            None => {
                let digits = regex!(r"^[\d.]+([eE][-+]?\d+)?").find(&source)?;
                digits.as_str().parse().ok()?
            }
        };
        Some(Self::Number(value.to_string()))
    }

    fn text(source: &str) -> Self {
        let inner = regex!(r##"^[A-Za-z]*#*["'`]+|["'`]+#*$"##).replace_all(source, "");
        Self::Text(inner.into_owned())
    }

    /// Whether honest code has it at every edge: 0, 1, the empty text, true and null.
    pub fn is_trivial(&self) -> bool {
        match self {
            Self::Number(number) => number == "0" || number == "1",
            Self::Text(text) => text.trim().is_empty(),
            Self::Bool | Self::Nothing => true,
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Number(_))
    }
}

fn is_interpolation(node: Node) -> bool {
    matches!(
        node.kind(),
        "interpolation"
            | "template_substitution"
            | "simple_expansion"
            | "expansion"
            | "command_substitution"
            | "variable"
    )
}

/// Those at and below a node, in source order.
pub fn all_in<'t>(syntax: &Syntax, node: Node<'t>) -> Vec<(Node<'t>, Literal)> {
    let mut found = Vec::new();
    let mut end = 0;
    for inner in syntax::descendants_until(node, syntax::is_comment) {
        if inner.start_byte() >= end
            && let Some(literal) = Literal::of(syntax, inner)
        {
            end = inner.end_byte();
            found.push((inner, literal));
        }
    }
    found
}
