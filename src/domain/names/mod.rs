//! What linters cannot see: who else uses a name that an edit takes away, and what an import is for.

mod bindings;
mod effects;
mod fixtures;
mod imports;
mod other_languages;
mod parameters;
mod sources;
mod uses;
mod word_index;

use itertools::Itertools;

use crate::domain::language::PYTHON;
use crate::domain::language::syntax::Syntax;

use bindings::bindings_near;

pub use bindings::{Binding, BindingKind, Scope, bindings, is_binding};
pub use imports::{imports_in, module_name};
pub use parameters::{Parameter, parameters};
pub use sources::{Sources, has_word, reads_annotations};
pub use uses::occurrences;

/// What an edit does to code that it does not touch.
#[derive(Default)]
pub struct Damage {
    /// Each names a place that still uses what the edit takes away.
    pub uses: Vec<String>,
    /// Why only a person can judge what it does to the imports. These name no line.
    pub for_a_person: Vec<String>,
}

/// A tool's own fix is trusted with the uses inside its file, which the tool can see.
pub fn damage(before: &Syntax, after: &Syntax, sources: &Sources, by_a_tool: bool) -> Damage {
    let mut damage = Damage::default();
    if after.root().has_error() && !before.root().has_error() {
        return damage;
    }
    if before.language != &PYTHON {
        damage.uses = other_languages::uses(before, after, sources);
        return damage;
    }
    if touches_imports(before, after) {
        damage.for_a_person = effects::doubts(before, after, sources);
    }
    if by_a_tool && !loses_a_name_nearby(before, after) {
        return damage;
    }
    if !by_a_tool {
        damage
            .uses
            .extend(parameters::too_many_arguments(before, after, sources));
    }
    let remaining = bindings(after);
    let search = uses::Search {
        before,
        after,
        remaining: &remaining,
        sources,
        by_a_tool,
    };
    for binding in lost(bindings(before), &remaining) {
        damage.uses.extend(search.first_use(&binding));
    }
    damage.uses.dedup();
    damage
}

/// From trees of the changed statement alone: whether a tool's fix needs a look at the whole file.
pub fn may_do_damage(before: &Syntax, after: &Syntax) -> bool {
    let is_local = |binding: &Binding| {
        matches!(binding.scope, Scope::Function(_)) && binding.kind != BindingKind::Parameter
    };
    touches_imports(before, after)
        || !lost(bindings(before), &bindings(after))
            .iter()
            .all(is_local)
}

fn touches_imports(before: &Syntax, after: &Syntax) -> bool {
    let (old, new) = before.text.differing(&after.text);
    imports::touches_one(before, &old) || imports::touches_one(after, &new)
}

/// A tool's fix moves no code outside its own bytes to another scope.
fn loses_a_name_nearby(before: &Syntax, after: &Syntax) -> bool {
    let (old, new) = before.text.differing(&after.text);
    !lost(bindings_near(before, &old), &bindings_near(after, &new)).is_empty()
}

fn lost(mut lost: Vec<Binding>, remaining: &[Binding]) -> Vec<Binding> {
    let by_name = remaining.iter().into_group_map_by(|binding| &binding.name);
    lost.retain(|binding| {
        let mut namesakes = by_name.get(&binding.name).into_iter().flatten();
        !namesakes.any(|other| binding.lives_on_as(other))
    });
    lost
}
