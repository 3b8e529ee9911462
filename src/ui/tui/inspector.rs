//! The state of the quarantine screens: the list of bundles, and one bundle opened.

use std::sync::Arc;

use super::diff_view::DiffView;
use crate::domain::escalation::{Stage, report};
use crate::infra::bundle::Bundle;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Issues,
    Diff,
    Prompt,
    Log,
}

pub const TABS: [(Tab, &str); 4] = [
    (Tab::Issues, "Issues"),
    (Tab::Diff, "Diff"),
    (Tab::Prompt, "Prompt"),
    (Tab::Log, "Log"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ink {
    Plain,
    Muted,
    Good,
    Warning,
    Bad,
}

#[derive(Default)]
pub struct Inspector {
    /// `None` while the list is being read.
    pub bundles: Option<Vec<Arc<Bundle>>>,
    pub cursor: usize,
    pub opened: Option<Opened>,
}

pub struct Opened {
    pub bundle: Arc<Bundle>,
    pub stage: usize,
    /// The stage to compare with, in place of the one that this stage started from.
    pub mark: Option<usize>,
    pub tab: Tab,
    pub scroll: usize,
    /// The tab's content: a sheet for the diff, and lines for the others.
    pub sheet: Arc<DiffView>,
    pub lines: Vec<(Ink, String)>,
    /// What the last re-check found.
    pub recheck: Option<(Ink, String)>,
}

impl Opened {
    pub fn new(bundle: Arc<Bundle>) -> Self {
        let stage = bundle.run.stages.len().saturating_sub(1);
        let mut opened = Self {
            bundle,
            stage,
            mark: None,
            tab: Tab::Issues,
            scroll: 0,
            sheet: Arc::default(),
            lines: Vec::new(),
            recheck: None,
        };
        opened.fill();
        opened
    }

    pub fn selected(&self) -> Option<&Stage> {
        self.bundle.run.stages.get(self.stage)
    }

    pub fn compared(&self) -> Option<&Stage> {
        let run = &self.bundle.run;
        self.mark
            .and_then(|mark| run.stages.get(mark))
            .or_else(|| run.before(self.selected()?))
    }

    /// Makes the tab's content anew.
    pub fn fill(&mut self) {
        let Some(stage) = self.selected() else { return };
        let text = |text: &str, none: &str| match text.trim() {
            "" => vec![(Ink::Muted, none.to_owned())],
            text => text
                .lines()
                .map(|line| (Ink::Plain, crate::domain::text::clip(line, 4000)))
                .collect(),
        };
        let changes = self
            .compared()
            .filter(|_| self.tab == Tab::Diff)
            .map(|from| self.bundle.run.changes(from, stage))
            .unwrap_or_default();
        let lines = match self.tab {
            Tab::Issues => self.issues(stage),
            Tab::Diff => text(
                "",
                "No file differs. Space marks another stage to compare with.",
            ),
            Tab::Prompt => text(&stage.prompt, "This stage has no prompt."),
            Tab::Log => text(&stage.log, "This stage has no log."),
        };
        (self.sheet, self.lines, self.scroll) =
            (Arc::new(DiffView::combined(changes, 3)), lines, 0);
    }

    fn issues(&self, stage: &Stage) -> Vec<(Ink, String)> {
        let mut lines: Vec<(Ink, String)> = self
            .bundle
            .damage
            .iter()
            .map(|damage| (Ink::Warning, format!("▲ Damaged: {damage}")))
            .collect();
        lines.extend(
            stage
                .attempt
                .iter()
                .flat_map(|attempt| &attempt.exit_error)
                .map(|exit_error| (Ink::Warning, format!("▲ It {exit_error}"))),
        );
        lines.extend(
            stage
                .violations()
                .iter()
                .map(|how| (Ink::Bad, format!("! Not accepted: {how}"))),
        );
        let moved = match self
            .compared()
            .filter(|from| !from.report.summary.unread && !stage.report.summary.unread)
        {
            Some(from) => report::issue_delta(from.report.issues(), stage.report.issues()),
            None => report::IssueDelta {
                fixed: Vec::new(),
                left: stage.report.issues().collect(),
                introduced: Vec::new(),
            },
        };
        let left = if stage.attempt.is_some() {
            "Left"
        } else {
            "Found"
        };
        for (ink, sign, name, mut issues) in [
            (Ink::Bad, '+', "Introduced", moved.introduced),
            (Ink::Good, '✓', "Fixed", moved.fixed),
            (Ink::Plain, '·', left, moved.left),
        ] {
            issues.sort_by_key(|issue| !issue.is_hard());
            lines.extend(
                (!issues.is_empty()).then(|| (Ink::Muted, format!("{name} ({})", issues.len()))),
            );
            lines.extend(issues.into_iter().map(|issue| {
                (
                    ink,
                    format!("{sign} [{}] {}", issue.category, issue.describe()),
                )
            }));
        }
        lines.extend(self.bundle.run.metadata.skipped.iter().map(|skipped| {
            (
                Ink::Muted,
                format!("{} was skipped: {}", skipped.ai_agent, skipped.reason),
            )
        }));
        lines
    }
}
