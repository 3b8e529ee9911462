//! Figures over many runs.

use std::collections::BTreeMap;

use serde::Serialize;

use super::names::StateName;
use super::{Run, scripts};
use crate::domain::llm::usage::Usage;
use crate::domain::text::count;

/// How many scripts a table names. The JSON has all.
const MAX_SCRIPTS_SHOWN: usize = 10;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Stats {
    /// Those that have ended. The shares are of these.
    pub runs: usize,
    pub unfinished: Vec<String>,
    /// By the stage that settled the run: `baseline`, `mechanical`, or a tier.
    pub settled: BTreeMap<String, Share>,
    pub quarantined: Share,
    pub tool_seconds: BTreeMap<String, f64>,
    /// At the baseline.
    pub issues_by_category: BTreeMap<String, usize>,
    pub tiers: BTreeMap<String, TierStats>,
    pub usage: Usage,
    pub scripts: ScriptStats,
}

/// Of the files that had issues in a run that has ended. A file counts once for each such run.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ScriptStats {
    pub total: usize,
    /// By the stage after which nothing in the file blocked.
    pub settled: BTreeMap<String, ScriptShare>,
    pub quarantined: ScriptShare,
    pub by_path: BTreeMap<String, ScriptHistory>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct ScriptShare {
    pub scripts: usize,
    pub share: f64,
}

/// One file, summed over its runs.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ScriptHistory {
    pub runs: usize,
    pub issues_at_baseline: usize,
    pub issues_left: usize,
    pub attempts: usize,
    pub settled: BTreeMap<String, usize>,
    pub quarantined: usize,
}

impl ScriptStats {
    fn add(&mut self, run: &Run) {
        for script in scripts::of(run) {
            self.total += 1;
            let history = self.by_path.entry(script.path).or_default();
            history.runs += 1;
            history.issues_at_baseline += script.issues_at_baseline;
            history.issues_left += script.issues_left;
            history.attempts += script.attempts;
            if let Some(stage) = script.settled_by {
                *history.settled.entry(stage.clone()).or_default() += 1;
                self.settled.entry(stage).or_default().scripts += 1;
            } else {
                history.quarantined += 1;
                self.quarantined.scripts += 1;
            }
        }
        for share in self.settled.values_mut().chain([&mut self.quarantined]) {
            share.share = share.scripts as f64 / self.total.max(1) as f64;
        }
    }

    fn shares(&self) -> Table {
        let row = |name: String, own: &ScriptShare| {
            let percent = own.share * 100.0;
            let figure = format!("{percent:.0}% ({} of {})", own.scripts, self.total);
            (name, own.share, figure)
        };
        let mut rows = Vec::new();
        for (stage, own) in &self.settled {
            rows.push(row(format!("settled by {stage}"), own));
        }
        if self.total > 0 {
            rows.push(row("quarantined".into(), &self.quarantined));
        }
        ("Scripts", rows)
    }

    fn hardest(&self) -> Table {
        let mut all: Vec<_> = self.by_path.iter().collect();
        all.sort_by_key(|(_, own)| std::cmp::Reverse((own.quarantined, own.issues_at_baseline)));
        let mut rows = Vec::new();
        for (path, own) in all.into_iter().take(MAX_SCRIPTS_SHOWN) {
            let figure = format!(
                "{}, {} left; quarantined in {} of {}",
                count(own.issues_at_baseline, "issue"),
                own.issues_left,
                own.quarantined,
                count(own.runs, "run")
            );
            rows.push((path.clone(), own.issues_at_baseline as f64, figure));
        }
        ("The hardest scripts", rows)
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Share {
    pub runs: usize,
    pub share: f64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct TierStats {
    pub attempts: usize,
    pub seconds: f64,
    pub usage: Usage,
}

/// A titled list of names, each with a size for its bar and the figure in words.
pub type Table = (&'static str, Vec<(String, f64, String)>);

impl Stats {
    pub fn of(runs: &[Run]) -> Self {
        let mut stats = Self::default();
        for run in runs {
            match run.best() {
                Some(best) if run.succeeded() => {
                    stats
                        .settled
                        .entry(best.actor().to_owned())
                        .or_default()
                        .runs += 1
                }
                _ if run.metadata.final_state == StateName::Quarantine => {
                    stats.quarantined.runs += 1
                }
                _ => stats.unfinished.push(run.metadata.run_id.clone()),
            }
            if run.succeeded() || run.metadata.final_state == StateName::Quarantine {
                stats.scripts.add(run);
            }
            for (tool, seconds) in run
                .stages
                .iter()
                .flat_map(|stage| &stage.report.tool_seconds)
            {
                *stats.tool_seconds.entry(tool.clone()).or_default() += seconds;
            }
            for (category, issues) in run
                .stages
                .iter()
                .take(1)
                .flat_map(|baseline| &baseline.report.summary.issues_by_category)
            {
                *stats
                    .issues_by_category
                    .entry(category.clone())
                    .or_default() += issues;
            }
            for attempt in run.attempts() {
                let tier = stats.tiers.entry(attempt.ai_agent.clone()).or_default();
                tier.attempts += 1;
                tier.seconds += attempt.seconds;
                tier.usage += attempt.usage;
                stats.usage += attempt.usage;
            }
        }
        stats.runs = runs.len() - stats.unfinished.len();
        for share in stats.settled.values_mut().chain([&mut stats.quarantined]) {
            share.share = share.runs as f64 / stats.runs.max(1) as f64;
        }
        stats
    }

    pub fn tables(&self) -> Vec<Table> {
        let share = |name: String, share: &Share| {
            (
                name,
                share.share,
                format!(
                    "{:.0}% ({} of {})",
                    share.share * 100.0,
                    share.runs,
                    self.runs
                ),
            )
        };
        let outcomes = self
            .settled
            .iter()
            .map(|(stage, own)| share(format!("settled by {stage}"), own))
            .chain([share("quarantined".into(), &self.quarantined)]);
        let tier = |(name, tier): (&String, &TierStats)| {
            (
                name.clone(),
                tier.usage.tokens() as f64,
                format!(
                    "{}; {} in {:.0} s",
                    tier.usage.label(),
                    count(tier.attempts, "attempt"),
                    tier.seconds
                ),
            )
        };
        let tables: [Table; 6] = [
            ("Runs", outcomes.collect()),
            (
                "Issues at the baseline",
                self.issues_by_category
                    .iter()
                    .map(|(name, n)| (name.clone(), *n as f64, n.to_string()))
                    .collect(),
            ),
            (
                "Time per tool",
                self.tool_seconds
                    .iter()
                    .map(|(name, seconds)| (name.clone(), *seconds, format!("{seconds:.1} s")))
                    .collect(),
            ),
            ("Tokens and cost", self.tiers.iter().map(tier).collect()),
            self.scripts.shares(),
            self.scripts.hardest(),
        ];
        tables
            .into_iter()
            .filter(|(_, rows)| !rows.is_empty())
            .collect()
    }
}
