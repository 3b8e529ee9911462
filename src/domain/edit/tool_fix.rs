//! Turns the fixes that tools supply into edits.

use std::{collections::HashMap, sync::Arc};

use super::{Composed, FileEdit, FixPlan, Proposal, Source};
use crate::domain::rules::Tag;
use crate::domain::signal::{Fix, Kind, Safety, Signal};
use crate::domain::text::Replacement;

type Fixable<'a> = (&'a Arc<Signal>, &'a Fix);

fn fixable<'a>(
    signals: impl IntoIterator<Item = &'a Arc<Signal>>,
) -> impl Iterator<Item = Fixable<'a>> {
    signals
        .into_iter()
        .filter_map(|signal| Some((signal, signal.fix.as_ref()?)))
}

/// One edit for each distinct fix among a file's signals.
pub fn edits<'a>(
    on: &Composed,
    signals: impl IntoIterator<Item = &'a Arc<Signal>>,
) -> Vec<Arc<FileEdit>> {
    sharing(signals)
        .iter()
        .filter_map(|shared| edit(on, shared, shared[0].1.runs_last))
        .collect()
}

/// Signals that share a fix share the edit, and so do all that one formatter or sorter would fix.
pub fn sharing<'a>(signals: impl IntoIterator<Item = &'a Arc<Signal>>) -> Vec<Vec<Fixable<'a>>> {
    let mut sharing: Vec<Vec<Fixable>> = Vec::new();
    let mut index = HashMap::new();
    for (signal, fix) in fixable(signals) {
        let key = (
            &signal.tool,
            if fix.runs_last {
                Ok(&signal.rule)
            } else {
                Err(&fix.replacements)
            },
        );
        let at = *index.entry(key).or_insert(sharing.len());
        if at == sharing.len() {
            sharing.push(Vec::new());
        }
        sharing[at].push((signal, fix));
    }
    sharing
}

/// The safe fixes that one pass of `ruff check --fix` would take, so that round after round of
/// these ends in the same bytes. That includes import sorting, which is an ordinary edit here.
pub fn safe_pass<'a>(
    on: &Composed,
    signals: impl IntoIterator<Item = &'a Arc<Signal>>,
) -> Vec<Arc<FileEdit>> {
    let safe = fixable(signals).filter(|(_, fix)| fix.safety == Safety::Safe);
    let (formats, mut fixes): (Vec<_>, Vec<_>) =
        safe.partition(|(signal, _)| signal.kind == Kind::Format);
    fixes.sort_by_key(|(signal, fix)| {
        let start = fix.replacements.first().map(|part| part.range.start);
        // Redefinitions go first; at one place, an unused import goes before the sorting of it.
        (!signal.has(Tag::Redefinition), start, fix.runs_last)
    });
    let mut taken: Vec<Vec<Fixable>> = Vec::new();
    let mut applied = std::collections::HashSet::new();
    let mut last_end = None;
    for (signal, fix) in fixes {
        let fresh: Vec<_> = fix
            .replacements
            .iter()
            .filter(|part| !applied.contains(part))
            .collect();
        let (Some(first), Some(last)) = (fresh.first(), fresh.last()) else {
            let same = taken
                .iter_mut()
                .rfind(|shared| shared[0].1.replacements == fix.replacements);
            if let Some(shared) = same {
                shared.push((signal, fix));
            }
            continue;
        };
        if last_end.is_none_or(|end| end < first.range.start) {
            last_end = Some(last.range.end);
            applied.extend(fresh);
            taken.push(vec![(signal, fix)]);
        }
    }
    let mut out: Vec<_> = taken
        .iter()
        .filter_map(|shared| edit(on, shared, false))
        .collect();
    out.extend(edits(on, formats.into_iter().map(|(signal, _)| signal)));
    out
}

fn edit(on: &Composed, shared: &[Fixable], runs_last: bool) -> Option<Arc<FileEdit>> {
    let (signal, fix) = shared.first()?;
    let replacements = if runs_last {
        Replacement::in_order(
            shared
                .iter()
                .flat_map(|(_, fix)| fix.replacements.clone())
                .collect(),
        )?
    } else {
        fix.replacements.clone()
    };
    let mut plan = FixPlan::new(Source::Tool, &signal.tool, &fix.message);
    plan.safety = shared.iter().map(|(_, fix)| fix.safety).max();
    if plan.safety == Some(Safety::Unsafe) {
        plan.warnings.push(format!(
            "{} does not promise that this fix keeps the behaviour",
            signal.tool
        ));
    }
    let targets = shared
        .iter()
        .map(|(signal, _)| Arc::clone(signal))
        .collect();
    Some(FileEdit::new(
        on,
        Proposal {
            replacements,
            runs_last,
            ..Proposal::new(targets, plan)
        },
    ))
}
