//! How much is known of a verified edit, beyond what the linters say.

mod annotations;
pub mod changed;
mod shape;

use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use crate::domain::language::syntax::Syntax;
use crate::domain::names::Sources;

/// The strongest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    /// Only layout, comments or docstrings differ.
    SameCode,
    /// And annotations that nothing reads at run time.
    AnnotationsOnly,
    /// Passing tests ran every changed statement.
    Tested,
    ToolsOnly,
}

impl Proof {
    pub fn label(self) -> &'static str {
        match self {
            Proof::SameCode => "same code",
            Proof::AnnotationsOnly => "annotations only",
            Proof::Tested => "tested",
            Proof::ToolsOnly => "tools only",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Proof::SameCode => "only layout, comments or docstrings differ",
            Proof::AnnotationsOnly => {
                "only annotations differ, and nothing here reads them at run time"
            }
            Proof::Tested => "passing tests ran every changed statement",
            Proof::ToolsOnly => "nothing shows that it keeps the behaviour",
        }
    }

    /// Whether the code that runs is as it was.
    pub fn keeps_the_code(self) -> bool {
        self <= Proof::AnnotationsOnly
    }
}

/// What the two trees alone show.
pub fn of_syntax(before: &Syntax, after: &Syntax, sources: &Sources) -> Proof {
    let Some(annotated) = with_other_annotations(before, after) else {
        return Proof::ToolsOnly;
    };
    if annotated.is_empty() {
        Proof::SameCode
    } else if annotations::are_inert(before, after, &annotated, sources) {
        Proof::AnnotationsOnly
    } else {
        Proof::ToolsOnly
    }
}

/// The nodes of `after` whose annotations differ, or `None` if any code does.
fn with_other_annotations<'t>(before: &'t Syntax, after: &'t Syntax) -> Option<Vec<Node<'t>>> {
    let mut annotated = Vec::new();
    let mut pairs = vec![(before.root(), after.root())];
    while let Some((old, new)) = pairs.pop() {
        if old.kind_id() == new.kind_id()
            && old.start_position().column == new.start_position().column
            && before.bytes(old) == after.bytes(new)
        {
            continue;
        }
        let old = shape::of(before, old);
        let new = shape::of(after, new);
        if old.kind != new.kind || old.text != new.text || old.parts.len() != new.parts.len() {
            return None;
        }
        if old.annotations != new.annotations {
            annotated.push(new.node);
        }
        pairs.extend(old.parts.into_iter().zip(new.parts));
    }
    Some(annotated)
}

#[cfg(test)]
mod tests;
