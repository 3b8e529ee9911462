//! What the screens share. A screen keeps the rest to itself.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use ratatui::layout::Rect;

use super::diff_view::DiffView;
use super::effect::{Effect, JobId};
use super::keymap::Keymap;
use super::queue::{Label, Queue};
use super::reviewing::Reviewing;
use super::theme::Theme;
use crate::app::approve::Policy;
use crate::app::events::{Stage, ToolState};
use crate::app::publish::Share;
use crate::app::workspace::Tour;
use crate::domain::backlog::Backlog;
use crate::domain::edit::{FileEdit, Source};
use crate::domain::id::EditId;
use crate::domain::llm::usage::Usage;
use crate::domain::signal::SignalId;
use crate::domain::text::RepoPath;
use crate::infra::store::LeftBehind;
use crate::infra::tools::discover::TestCommand;

pub struct State {
    pub theme: Arc<Theme>,
    pub keys: Keymap,
    pub settings: Settings,
    pub diff_options: DiffOptions,
    pub size: Rect,
    pub backlog: Backlog,
    pub queue: Queue,
    pub load: Load,
    /// The tools that still run, though the queue is shown.
    pub running_tools: Vec<String>,
    pub after_load: AfterLoad,
    /// Whether the open screen needs the rows of the banner.
    pub hides_banner: bool,
    /// Whether the moving keys scroll the diff, and not the queue.
    pub in_diff: bool,
    pub diff_pane: DiffPane,
    /// The finding and the edit that the last frame showed. Only those can be approved.
    pub drawn: Option<(SignalId, Option<EditId>)>,
    /// The pull request, when the queue is of a review's notes.
    pub review: Option<Reviewing>,
    pub work: Work,
    pub usage: Usage,
    /// Said above the footer until the next key.
    pub toast: Option<(Tone, String)>,
    /// What a server keeps us waiting for.
    pub wait: Option<String>,
    pub messages: Vec<String>,
    pub notices: Notices,
    /// Which of the approved edits the preview is of.
    pub share: Share,
    /// What was last pushed or posted, in words.
    pub published: Option<String>,
    /// Counts ticks, for the spinner.
    pub frame: usize,
    /// What the last update asks for.
    pub effects: Vec<Effect>,
}

/// How far the queue has come.
pub enum Load {
    Running(BTreeMap<String, ToolState>),
    /// There is no queue: a rescan has failed, or only a bundle is open.
    Failed(String),
    Done,
}

/// What happens once a rescan is done.
#[derive(Default)]
pub struct AfterLoad {
    pub cursor: Option<SignalId>,
    pub opens_preview: bool,
    /// What the rules that are being adopted find.
    pub adopting: Option<String>,
}

/// What stands under the header for as long as it holds.
#[derive(Default)]
pub struct Notices {
    /// Why verdicts show less than they should.
    pub problem: Option<String>,
    /// The project's test command, while none is set; and the one that is set.
    pub tests: Option<TestCommand>,
    pub test_command: Option<String>,
    /// The installed tools that the project does not use: left out, or run.
    pub extras: Vec<String>,
    pub runs_extras: bool,
    pub left_behind: Vec<LeftBehind>,
    /// The languages that no linter has checked.
    pub unchecked: Vec<&'static str>,
    /// Whether some rules are checked before their config says so.
    pub is_adopting: bool,
}

pub struct Settings {
    pub repository: String,
    pub branch: String,
    pub model: Option<String>,
    pub ahead: usize,
    pub group_size: usize,
    pub token_cap: u64,
    pub verify_on_open: usize,
    pub tour: Option<Tour>,
    /// Whether a tool looks at the whole project, and so at every approved edit.
    pub project_tools: bool,
    /// Why there is nothing to scan again, if there is not.
    pub no_rescan: Option<&'static str>,
}

/// How the user wants diffs shown.
#[derive(Clone, Copy)]
pub struct DiffOptions {
    pub side_by_side: bool,
    pub wrap: bool,
    /// The columns that are scrolled away, where lines are not wrapped.
    pub shift: usize,
    pub context: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Muted,
    Good,
    Warning,
    Bad,
}

/// The diff pane's content.
#[derive(Default)]
pub struct DiffPane {
    pub signal: Option<SignalId>,
    /// The heading under the cursor, where that is no finding.
    pub heading: Option<Label>,
    pub edit: Option<Arc<FileEdit>>,
    /// The attempt that the user has stepped to.
    pub chosen: Option<EditId>,
    pub view: Arc<DiffView>,
    pub scroll: usize,
    /// Where it was scrolled to when the view was made.
    pub first_scroll: usize,
    /// The rows that the finding pane above it needs, with its border.
    pub finding_rows: u16,
    /// The approved edits that it overlaps.
    pub blockers: Vec<Arc<FileEdit>>,
    /// Whether the view has to be made again, though the edit is the same.
    pub outdated: bool,
}

/// What runs in the background.
#[derive(Default)]
pub struct Work {
    pub verifying: HashSet<EditId>,
    pub rechecking: bool,
    pub needs_recheck: bool,
    pub finding_mended: bool,
    pub jobs: HashMap<JobId, PlanJob>,
    pub next_job: JobId,
    pub planning: HashMap<SignalId, Planning>,
    /// Why the model gave no edit. These are not asked about again automatically.
    pub failures: HashMap<SignalId, String>,
    /// The model's reasons for leaving code as it is.
    pub declined: HashMap<SignalId, String>,
    pub bulk: Option<BulkJob>,
    pub survey: Survey,
    /// The last prompt for each signal, whether or not an edit came of it.
    pub prompts: HashMap<SignalId, Arc<str>>,
    /// Why the model is not asked automatically at all any more.
    pub halted: Option<String>,
    /// The phase of the work that the user is waiting for, and its progress.
    pub phase: String,
    pub progress: Option<(usize, usize)>,
    /// Decisions that are not on disk yet.
    pub unsaved: usize,
    /// Why the approved edits of a file break it.
    pub broken: BTreeMap<RepoPath, String>,
}

/// The verifying of every open fix, which tells how many are proven.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Survey {
    /// The tools still run.
    #[default]
    Waiting,
    /// There are too many to begin unasked.
    OnRequest,
    Due,
    Running,
    Done,
}

/// A step on many findings, which runs while the user goes on.
pub struct BulkJob {
    pub signals: Vec<SignalId>,
    /// `None` only verifies.
    pub policy: Option<Policy>,
    /// The files in which the user has decided or edited since it began.
    pub touched: HashSet<RepoPath>,
    /// The cursor's row when it began. If that is where it still is, it moves on at the end.
    pub cursor: usize,
    /// Whether the last key asked for the preview, which then opens at the end.
    pub then_preview: bool,
    pub phase: String,
    pub progress: Option<(usize, usize)>,
}

pub struct PlanJob {
    pub signals: Vec<SignalId>,
    /// Started by the cursor, not by a key.
    pub automatic: bool,
}

#[derive(Default)]
pub struct Planning {
    pub stage: Option<Stage>,
    pub problem: Option<String>,
}

impl State {
    pub fn new(
        theme: Arc<Theme>,
        keys: Keymap,
        settings: Settings,
        diff_options: DiffOptions,
    ) -> Self {
        Self {
            theme,
            keys,
            diff_options,
            drawn: None,
            review: None,

            settings,
            size: Rect::ZERO,
            backlog: Backlog::default(),
            queue: Queue::default(),
            load: Load::Running(BTreeMap::new()),
            running_tools: Vec::new(),
            after_load: AfterLoad::default(),
            hides_banner: false,
            in_diff: false,
            diff_pane: DiffPane::default(),
            work: Work::default(),
            usage: Usage::default(),
            toast: None,
            wait: None,
            messages: Vec::new(),
            notices: Notices::default(),
            share: Share::All,
            published: None,
            frame: 0,
            effects: Vec::new(),
        }
    }

    pub fn add_edit(&mut self, edit: &Arc<FileEdit>) {
        self.backlog.add_edit(edit.clone());
        if let Some(job) = &mut self.work.bulk
            && edit.plan.source == Source::User
        {
            job.touched.insert(edit.path.clone());
        }
        for target in &edit.targets {
            self.queue.all.learn_pattern(&self.backlog, target.id);
        }
    }

    pub fn say(&mut self, tone: Tone, text: impl Into<String>) {
        self.toast = Some((tone, text.into()));
    }

    /// Says one of our own sentences, with each `{action}` in it as that action's key.
    pub fn hint(&mut self, tone: Tone, sentence: &str) {
        self.say(tone, self.keys.fill(sentence));
    }

    pub fn warn(&mut self, text: String) {
        self.say(Tone::Warning, &text);
        self.messages.push(text);
    }

    pub fn is_loaded(&self) -> bool {
        matches!(self.load, Load::Done)
    }

    /// Whether anything runs in the background.
    pub fn is_busy(&self) -> bool {
        matches!(self.load, Load::Running(_))
            || self
                .review
                .as_ref()
                .is_some_and(|review| review.outcome.is_none())
            || !self.running_tools.is_empty()
            || self.work.unsaved > 0
            || self.work.survey == Survey::Running
            || self.work.rechecking
            || self.work.finding_mended
            || self.work.bulk.is_some()
            || !self.work.verifying.is_empty()
            || !self.work.jobs.is_empty()
    }

    /// Names the work that the user now waits for.
    pub fn begin_phase(&mut self, phase: &str) {
        self.work.phase = phase.to_owned();
        self.work.progress = None;
    }

    /// Asks for something to be stored.
    pub fn save(&mut self, effect: Effect) {
        self.work.unsaved += 1;
        self.effects.push(effect);
    }

    /// The model's work on the selected signal, while it has nothing newer to show than its reply.
    pub fn streaming(&self) -> Option<&Planning> {
        let planning = self.work.planning.get(&self.diff_pane.signal?)?;
        match planning.stage {
            None | Some(Stage::Asking { .. } | Stage::Streaming(_)) => Some(planning),
            Some(_) => None,
        }
    }
}
