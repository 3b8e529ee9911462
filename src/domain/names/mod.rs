//! What linters cannot see: who else uses a name that an edit takes away, and what an import is for.

mod bindings;
mod effects;
mod fixtures;
mod imports;
mod other_languages;
mod sources;
mod uses;

use std::ops::Range;

use crate::domain::language::PYTHON;
use crate::domain::language::syntax::Syntax;
use crate::domain::text::Text;

pub use bindings::{Binding, BindingKind, Scope, bindings};
pub use imports::{imports_in, module_name};
pub use sources::{Sources, has_word, reads_annotations};

/// What an edit does to code that it does not touch.
#[derive(Default)]
pub struct Damage {
    /// Each names a place that still uses what the edit takes away.
    pub uses: Vec<String>,
    /// Why only a person can judge what it does to the imports. These name no line.
    pub for_a_person: Vec<String>,
}

/// A file before its edits. Many edits of one file share it.
pub struct Original {
    pub syntax: Syntax,
    bindings: std::sync::OnceLock<Vec<Binding>>,
}

impl Original {
    pub fn new(syntax: Syntax) -> Self {
        Self {
            syntax,
            bindings: Default::default(),
        }
    }

    /// A tool's own fix is trusted with the uses inside its file, which the tool can see.
    pub fn damage(&self, after: &Syntax, sources: &Sources, by_a_tool: bool) -> Damage {
        let before = &self.syntax;
        let mut damage = Damage::default();
        if after.root().has_error() && !before.root().has_error() {
            return damage;
        }
        if before.language != &PYTHON {
            damage.uses = other_languages::uses(before, after, sources);
            return damage;
        }
        let (old, new) = before.text.differing(&after.text);
        if [(before, &old), (after, &new)]
            .iter()
            .any(|(syntax, range)| imports::touches_one(syntax, range))
        {
            damage.for_a_person = effects::doubts(before, after, sources);
        }
        let known = self.bindings.get_or_init(|| bindings(before));
        let mut touched = Vec::new();
        for binding in known {
            let is_local = matches!(binding.scope, Scope::Function(_))
                && binding.kind != BindingKind::Parameter;
            // One name of an import may be far from the `from` line that an edit moves.
            let is_near = binding.statement.start <= old.end && old.start <= binding.statement.end;
            if is_near
                && !(is_local && by_a_tool)
                && (binding.kind == BindingKind::Import
                    || !by_a_tool
                    || mentions(&after.text, &new, &binding.name)
                        < mentions(&before.text, &old, &binding.name))
            {
                touched.push(binding);
            }
        }
        if touched.is_empty() {
            return damage;
        }
        let remaining = bindings(after);
        touched.retain(|binding| !remaining.iter().any(|other| binding.lives_on_as(other)));
        for binding in touched {
            let search = uses::Search {
                before,
                after,
                remaining: &remaining,
                sources,
                by_a_tool,
            };
            damage.uses.extend(search.first_use(binding));
        }
        damage.uses.dedup();
        damage
    }
}

/// How often a word stands in the lines of this range.
fn mentions(text: &Text, range: &Range<usize>, word: &str) -> usize {
    let start = text.line_start(text.line_of(range.start));
    let end = text.content(text.line_of(range.end)).end.max(range.end);
    sources::word_offsets(&text.bytes()[start.min(end)..end], word).count()
}
