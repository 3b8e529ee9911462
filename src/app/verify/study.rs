//! What an edit's syntax trees show: its grade, and what it does to names and imports. This runs
//! beside the linters.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Result;
use rayon::prelude::*;
use tokio::sync::oneshot;

use crate::domain::edit::{Candidate, Source};
use crate::domain::language::excerpt::Excerpts;
use crate::domain::language::syntax::Syntax;
use crate::domain::names::{self, Damage, Sources};
use crate::domain::verdict::grade::{self, Proof};

#[derive(Default)]
pub struct Study {
    /// `None` where the trees show nothing.
    pub proof: Option<Proof>,
    pub damage: Damage,
}

/// Starts at once, on other threads, and stops soon after the result is no longer waited for.
pub fn start(
    candidates: Vec<Candidate>,
    sources: Arc<Sources>,
) -> impl Future<Output = Result<Vec<Study>>> {
    let (sender, receiver) = oneshot::channel();
    rayon::spawn(move || {
        let studies = all(&candidates, &sources, &|| sender.is_closed());
        let _ = sender.send(studies);
    });
    async { receiver.await? }
}

/// In the order of the candidates. Those on one text share its tree.
fn all(
    candidates: &[Candidate],
    sources: &Sources,
    is_cancelled: &(dyn Fn() -> bool + Sync),
) -> Result<Vec<Study>> {
    let mut by_text: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, Candidate { edit, .. }) in candidates.iter().enumerate() {
        by_text
            .entry((&edit.path, &edit.basis))
            .or_default()
            .push(index);
    }
    let on_one_text = |indices: Vec<usize>| -> Result<Vec<(usize, Study)>> {
        anyhow::ensure!(!is_cancelled(), "cancelled");
        let before = candidates[indices[0]].under.compose()?;
        let Some(syntax) = Syntax::parse(&before.path, &before.text) else {
            return Ok(indices
                .into_iter()
                .map(|index| (index, Study::default()))
                .collect());
        };
        let mut excerpts = Excerpts::of(&syntax);
        let mut studies = Vec::new();
        for index in indices {
            let study = one(&syntax, &mut excerpts, &candidates[index], sources)?;
            studies.push((index, study.unwrap_or_default()));
        }
        Ok(studies)
    };
    let groups: Vec<Vec<usize>> = by_text.into_values().collect();
    let studies: Result<Vec<_>> = groups.into_par_iter().map(on_one_text).collect();
    let mut studies: Vec<_> = studies?.into_iter().flatten().collect();
    studies.sort_by_key(|(index, _)| *index);
    Ok(studies.into_iter().map(|(_, study)| study).collect())
}

fn one(
    before: &Syntax,
    excerpts: &mut Excerpts,
    candidate: &Candidate,
    sources: &Sources,
) -> Result<Option<Study>> {
    let edit = &candidate.edit;
    let text = candidate.under.with([edit.clone()]).compose()?.text;
    let by_a_tool = edit.plan.source == Source::Tool;
    let is_same_file = before.text.exists() == text.exists() && edit.file.executable.is_none();
    let grade = |old: &Syntax, new: &Syntax| {
        let mut study = Study::default();
        if is_same_file {
            study.proof = Some(grade::of_syntax(old, new, sources));
        }
        study
    };
    // A tool's fixes come by the thousand, and most change one statement.
    if by_a_tool && let Some((old, new)) = excerpts.around_change(&text) {
        let study = grade(old, &new);
        if study.proof.is_some_and(Proof::keeps_the_code) || !names::may_do_damage(old, &new) {
            return Ok(Some(study));
        }
    }
    let Some(after) = before.with_text(&text) else {
        return Ok(None);
    };
    let mut study = grade(before, &after);
    if !study.proof.is_some_and(Proof::keeps_the_code) {
        study.damage = names::damage(before, &after, sources, by_a_tool);
    }
    Ok(Some(study))
}
