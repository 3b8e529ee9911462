//! Finds the edits that make tests fail, with few and short runs: those that the failed tests ran
//! are tried first, and pytest runs only those tests.

use std::collections::BTreeSet;

use anyhow::Result;

use super::batch::{self, Batch};
use super::case::Case;
use super::coverage::{self, Runs};
use crate::app::checker::{Checker, Coverage};
use crate::domain::verdict::delta::ToolDelta;
use crate::domain::verdict::judge::FileTrial;
use crate::domain::verdict::{Verdict, test_results};
use crate::infra::tools::Tool;

pub type Fault = (Verdict, String);

pub enum Found {
    /// It fails a test with no other edit in place.
    Culprit(Fault),
    /// It fails one only together with others, so it needs a batch of its own.
    Clash,
}

struct Search<'a> {
    checker: &'a Checker,
    tool: &'a Tool,
    cases: &'a [Case],
}

/// The edits to take out of the batch. The rest are not cleared by this.
pub async fn find(
    checker: &Checker,
    tool: &Tool,
    (batch, trials): (&Batch, &[FileTrial]),
    cases: &[Case],
    runs: Runs<'_>,
) -> Result<Vec<(usize, Found)>> {
    let search = Search {
        checker,
        tool,
        cases,
    };
    let mut failed = test_results::newly_failed(runs.before, runs.after);
    let mut others = batch.clone();
    let mut culprits = Vec::new();
    while !failed.is_empty() && !others.is_empty() {
        let (ranked, suspects) = search.rank(&others, trials, runs, &failed)?;
        if suspects == 0 && !tool.can_pick_tests() {
            // Plain halving clears edits as it goes.
            break;
        }
        let Some((index, found, explained)) = search.one(&ranked, suspects, &failed).await? else {
            break;
        };
        culprits.push((index, found));
        others.retain(|other| *other != index);
        if failed.is_disjoint(&explained) {
            break;
        }
        failed.retain(|name| !explained.contains(name));
    }
    Ok(culprits)
}

impl Search<'_> {
    /// The likeliest first, and how many there is any sign against.
    fn rank(
        &self,
        batch: &Batch,
        trials: &[FileTrial],
        runs: Runs,
        failed: &BTreeSet<String>,
    ) -> Result<(Batch, usize)> {
        let messages = test_results::failures(runs.after);
        let said: String = (failed.iter())
            .map(|name| format!("{name} {}\n", messages.get(name.as_str()).unwrap_or(&"")))
            .collect();
        let words: BTreeSet<&str> = said.split(|c: char| !c.is_alphanumeric()).collect();
        let names: BTreeSet<&str> = failed
            .iter()
            .flat_map(|name| name.split([':', '.', '[']))
            .collect();
        let mut scored = Vec::new();
        for &index in batch {
            let case = &self.cases[index];
            let path = &case.candidate.edit.path;
            let mut score = 0.0;
            if let Some(trial) = trials.iter().find(|trial| trial.after.path == *path) {
                score = coverage::suspicion(case, &trial.after, runs, failed)?;
            }
            // `test_parser` is likely to be about `parser.py`.
            let stem = path.file_name().split('.').next().unwrap_or_default();
            if stem.split('_').all(|part| words.contains(part)) {
                score += 0.005;
            }
            if case.proof.keeps_the_code() {
                score /= 10.0;
            }
            // Coverage does not see a docstring that a test writes and then reads.
            let symbol = &case.candidate.edit.first_target().symbol;
            if symbol
                .split('.')
                .any(|part| part.starts_with("test") && names.contains(part))
            {
                score += 1.0;
            }
            scored.push((score, index));
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let suspects = scored.iter().filter(|(score, _)| *score > 0.0).count();
        Ok((
            scored.into_iter().map(|(_, index)| index).collect(),
            suspects,
        ))
    }

    /// Finds the shortest start of the list that fails: it takes the first suspect, then two more,
    /// then four, and halves from there. The last edit of that start has a part in the failure.
    async fn one(
        &self,
        ranked: &[usize],
        mut suspects: usize,
        failed: &BTreeSet<String>,
    ) -> Result<Option<(usize, Found, BTreeSet<String>)>> {
        let narrowed = self.tool.only_tests(failed);
        let tool = narrowed.as_ref().unwrap_or(self.tool);
        let mut passing = 0;
        let mut failing = ranked.len();
        let mut step = 1;
        while failing - passing > 1 {
            let mut size = (failing - passing) / 2;
            if passing < suspects {
                size = size.min(step).min(suspects - passing);
            }
            if self.run(tool, &ranked[..passing + size]).await?.is_some() {
                failing = passing + size;
                suspects = 0;
            } else {
                passing += size;
                step *= 2;
            }
        }
        let last = ranked[failing - 1];
        if let Some((fault, names)) = self.run(tool, &[last]).await? {
            return Ok(Some((last, Found::Culprit(fault), names)));
        }
        let together = self.run(tool, &ranked[..failing]).await?;
        Ok(together.map(|(_, names)| (last, Found::Clash, names)))
    }

    /// The fault that these edits bring, and the tests that show it.
    async fn run(&self, tool: &Tool, group: &[usize]) -> Result<Option<(Fault, BTreeSet<String>)>> {
        let [unedited, edited] = batch::overlays(&batch::files_of(group, self.cases)?);
        let deltas = (self.checker)
            .compare(&[tool], &unedited, &edited, Coverage::Overlay)
            .await?;
        let Some(ToolDelta::Ran { before, after }) = deltas.first() else {
            return Ok(None);
        };
        let names = test_results::newly_failed(before, after);
        let fault = test_results::judge(before, after, &[]).err();
        Ok(fault
            .filter(|_| !names.is_empty())
            .map(|fault| (fault, names)))
    }
}
