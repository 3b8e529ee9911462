//! One open bundle: the stage under the cursor, and what is shown of it.

use std::sync::Arc;

use crate::app::escalation::recheck::Rechecked;
use crate::domain::escalation::Stage;
use crate::domain::escalation::overview::{self, LineKind};
use crate::domain::escalation::report;
use crate::infra::bundle::Bundle;
use crate::ui::tui::action::Action;
use crate::ui::tui::diff_view::DiffView;
use crate::ui::tui::effect::Effect;
use crate::ui::tui::panes::widgets::scrolled;
use crate::ui::tui::state::{State, Tone};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tab {
    /// Of the whole run. The others are of the stage under the cursor.
    #[default]
    Summary,
    Issues,
    Diff,
    Prompt,
    Log,
    Tools,
}

pub const TABS: [(Tab, &str); 6] = [
    (Tab::Summary, "Summary"),
    (Tab::Issues, "Issues"),
    (Tab::Diff, "Diff"),
    (Tab::Prompt, "Prompt"),
    (Tab::Log, "Log"),
    (Tab::Tools, "Tools"),
];

pub struct OpenBundle {
    pub bundle: Arc<Bundle>,
    pub stage: usize,
    /// The stage to compare with, in place of the one that this stage started from.
    pub mark: Option<usize>,
    pub tab: Tab,
    pub scroll: usize,
    /// The tab's content: a view for the diff, and lines for the others.
    pub view: Arc<DiffView>,
    pub lines: Vec<(Tone, String)>,
    /// What the last re-check found.
    pub recheck: Option<(Tone, String)>,
}

impl OpenBundle {
    pub fn new(bundle: Arc<Bundle>) -> Self {
        let best = bundle.run.best().map(|best| best.label);
        let mut stages = bundle.run.stages.iter();
        let stage = stages
            .position(|stage| Some(stage.label) == best)
            .unwrap_or(0);
        let mut opened = Self {
            bundle,
            stage,
            mark: None,
            tab: Tab::Summary,
            scroll: 0,
            view: Arc::default(),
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

    /// `height` is how many rows of the tab's content are in view.
    pub fn act(&mut self, state: &mut State, action: Action, height: usize) {
        match action {
            Action::Down | Action::Up | Action::First | Action::Last => {
                let last = self.bundle.run.stages.len().saturating_sub(1);
                let distance = action.distance(1).unwrap_or(0);
                self.stage = self.stage.saturating_add_signed(distance).min(last);
                if self.tab == Tab::Summary {
                    self.tab = Tab::Issues;
                }
            }
            Action::SwitchPane => self.tab = TABS[(self.tab as usize + 1) % TABS.len()].0,
            Action::MarkStage if self.mark == Some(self.stage) => self.mark = None,
            Action::MarkStage => self.mark = Some(self.stage),
            Action::Resolve => return self.toggle_resolved(state),
            _ => return self.scroll(action, height),
        }
        self.fill();
        if self.tab == Tab::Diff {
            state.effects.push(Effect::Colour(self.view.clone()));
        }
    }

    fn scroll(&mut self, action: Action, height: usize) {
        let lines = if self.view.lines.is_empty() {
            self.lines.len()
        } else {
            self.view.lines.len()
        };
        let distance = action.distance(height).unwrap_or(0);
        self.scroll = scrolled(self.scroll, distance, lines, height);
    }

    fn toggle_resolved(&mut self, state: &mut State) {
        let bundle = Arc::make_mut(&mut self.bundle);
        bundle.resolved = !bundle.resolved;
        state.save(Effect::Resolve(bundle.folder.clone(), bundle.resolved));
        if bundle.resolved && !matches!(self.recheck, Some((Tone::Good, _))) {
            state.hint(
                Tone::Warning,
                "Marked resolved, though no re-check has passed; {resolve} opens it again",
            );
        }
    }

    pub fn rechecked(&mut self, outcome: Result<Rechecked, String>) {
        self.recheck = Some(match outcome {
            Ok(Rechecked::Passes(left)) => (
                Tone::Good,
                format!("passes with the approved edits ({left}); d marks it resolved"),
            ),
            Ok(Rechecked::Fails(left)) => (Tone::Warning, left),
            Ok(Rechecked::NotAccepted(why)) => {
                (Tone::Bad, format!("not accepted: {}", why.join("; ")))
            }
            Ok(Rechecked::CannotPass(why)) => (Tone::Bad, format!("cannot pass: {why}")),
            Err(cause) => (Tone::Bad, cause),
        });
    }

    /// Makes the tab's content anew.
    fn fill(&mut self) {
        let Some(stage) = self.selected() else { return };
        let text = |text: &str, none: &str| match text.trim() {
            "" => vec![(Tone::Muted, none.to_owned())],
            text => text
                .lines()
                .map(|line| (Tone::Plain, crate::domain::text::clip(line, 4000)))
                .collect(),
        };
        let changes = match self.compared() {
            Some(from) if self.tab == Tab::Diff => self.bundle.run.changes(from, stage),
            _ => Vec::new(),
        };
        let lines = match self.tab {
            Tab::Summary => self.summary(),
            Tab::Issues => self.issues(stage),
            Tab::Diff => text(
                "",
                "No file differs. Space marks another stage to compare with.",
            ),
            Tab::Prompt => text(&stage.prompt, "This stage has no prompt."),
            Tab::Log => text(&stage.log, "This stage has no log."),
            Tab::Tools => {
                let outputs = stage.tool_output.iter();
                let all = outputs.map(|(tool, printed)| format!("{tool}\n{printed}"));
                text(
                    &all.collect::<String>(),
                    "This bundle does not hold the tools' output.",
                )
            }
        };
        self.view = Arc::new(DiffView::combined(changes, 3));
        self.lines = lines;
        self.scroll = 0;
    }

    fn damage(&self) -> Vec<(Tone, String)> {
        let all = self.bundle.damage.iter();
        all.map(|damage| (Tone::Warning, format!("▲ Damaged: {damage}")))
            .collect()
    }

    fn summary(&self) -> Vec<(Tone, String)> {
        let mut lines = self.damage();
        for (kind, line) in overview::lines(&self.bundle.run) {
            let tone = match kind {
                LineKind::Heading | LineKind::Detail => Tone::Muted,
                LineKind::Plain => Tone::Plain,
                LineKind::Kept => Tone::Good,
                LineKind::Refused => Tone::Bad,
            };
            lines.push((tone, line));
        }
        lines
    }

    fn issues(&self, stage: &Stage) -> Vec<(Tone, String)> {
        let mut lines = self.damage();
        lines.extend(
            stage
                .attempt
                .iter()
                .flat_map(|attempt| &attempt.exit_error)
                .map(|exit_error| (Tone::Warning, format!("▲ It {exit_error}"))),
        );
        lines.extend(
            stage
                .violations()
                .iter()
                .map(|how| (Tone::Bad, format!("! Not accepted: {how}"))),
        );
        for change in stage.attempt.iter().flat_map(|attempt| &attempt.left_out) {
            lines.push((Tone::Muted, format!("Left out as not needed: {change}")));
        }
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
        for (tone, sign, name, mut issues) in [
            (Tone::Bad, '+', "Introduced", moved.introduced),
            (Tone::Good, '✓', "Fixed", moved.fixed),
            (Tone::Plain, '·', left, moved.left),
        ] {
            issues.sort_by_key(|issue| !issue.is_hard());
            if !issues.is_empty() {
                lines.push((Tone::Muted, format!("{name} ({})", issues.len())));
            }
            lines.extend(issues.into_iter().map(|issue| {
                (
                    tone,
                    format!("{sign} [{}] {}", issue.category, issue.describe()),
                )
            }));
        }
        lines
    }
}
