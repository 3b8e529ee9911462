//! Figures over many runs.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Run;
use super::names::StateName;
use crate::domain::llm::usage::Usage;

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
                    crate::domain::text::count(tier.attempts, "attempt"),
                    tier.seconds
                ),
            )
        };
        let tables: [Table; 4] = [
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
        ];
        tables
            .into_iter()
            .filter(|(_, rows)| !rows.is_empty())
            .collect()
    }
}
