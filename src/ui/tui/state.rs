//! All that the screen shows, the messages that change it, and the effects that it asks for.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use crossterm::event::{KeyEvent, MouseEvent};
use ratatui::layout::Rect;
use tui_textarea::TextArea;

use super::action::Action;
use super::diff_view::DiffView;
use super::highlight::Colours;
use super::inspector::Inspector;
use super::keymap::Keymap;
use super::queue::{Label, Queue};
use super::reviewing::{Destination, Reviewing};
use super::theme::Theme;
use crate::app::approve::BulkApproval;
use crate::app::events::{Event, Stage, ToolState};
use crate::app::plan::PlanRequest;
use crate::app::publish::gate::Culprit;
use crate::app::publish::{Checked, Preview};
use crate::domain::backlog::{Backlog, Recheck, Record};
use crate::domain::edit::{Candidate, Composed, EditedFile, FileEdit};
use crate::domain::escalation::report::IssueReport;
use crate::domain::escalation::stats::Stats;
use crate::domain::id::EditId;
use crate::domain::llm::usage::Usage;
use crate::domain::review::Note;
use crate::domain::review::command::{PipelineRequest, Selected};
use crate::domain::review::outcome::PipelineResult;
use crate::domain::signal::{Signal, SignalId};
use crate::domain::text::{RepoPath, Text};
use crate::domain::triage::overview::Bar;
use crate::infra::bundle::Bundle;
use crate::infra::store::LeftBehind;
use crate::infra::tools::discover::TestCommand;

pub struct State {
    pub theme: Arc<Theme>,
    pub keys: Keymap,
    pub settings: Settings,
    pub look: DiffOptions,
    pub size: Rect,
    pub backlog: Backlog,
    pub queue: Queue,
    pub mode: Mode,
    /// Whether the moving keys scroll the diff, and not the queue.
    pub in_diff: bool,
    pub shown: DiffPane,
    /// The finding and the edit that the last frame showed. Only those can be approved.
    pub drawn: Option<(SignalId, Option<EditId>)>,
    /// The pull request, when the queue is of a review's notes.
    pub review: Option<Reviewing>,
    pub work: Work,
    pub usage: Usage,
    /// Said in the footer until the next key.
    pub toast: Option<(Tone, String)>,
    pub messages: Vec<String>,
    pub notices: Notices,
    /// What was last pushed or posted, in words.
    pub published: Option<String>,
    /// The text of the page that was last asked for, once it has come.
    pub page_text: Option<String>,
    /// Where the cursor goes once a rescan is done.
    pub return_to: Option<SignalId>,
    /// The quarantine screens, which cover the others while they are open, and where they were left.
    pub inspector: Option<Inspector>,
    pub last_inspector: Option<Inspector>,
    /// What was asked for before the queue had loaded.
    pub deferred: Option<Action>,
    /// Why there is no queue: a rescan has failed, or only a bundle is open.
    pub no_queue: Option<String>,
    pub stats: Option<Stats>,
    /// Counts ticks, for the spinner.
    pub frame: usize,
    /// What the last update asks for.
    pub effects: Vec<Effect>,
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
}

/// What a new scan does differently.
pub enum Rescan {
    Same,
    Extras(bool),
    TestCommand(String),
}

pub struct Settings {
    pub repository: String,
    pub branch: String,
    pub model: Option<String>,
    pub ahead: usize,
    pub group_size: usize,
    pub token_cap: u64,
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
    Good,
    Warning,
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
    pub sheet: Arc<DiffView>,
    pub scroll: usize,
    /// The approved edits that it overlaps.
    pub blockers: Vec<Arc<FileEdit>>,
    /// Whether the sheet has to be made again, though the edit is the same.
    pub outdated: bool,
}

/// What runs in the background.
#[derive(Default)]
pub struct Work {
    pub verifying: HashSet<EditId>,
    pub rechecking: bool,
    pub needs_recheck: bool,
    pub jobs: HashMap<JobId, PlanJob>,
    pub next_job: JobId,
    pub planning: HashMap<SignalId, Planning>,
    /// Why the model gave no edit. These are not asked about again automatically.
    pub failures: HashMap<SignalId, String>,
    /// The last prompt for each signal, whether or not an edit came of it.
    pub prompts: HashMap<SignalId, Arc<str>>,
    /// Why the model is not asked automatically at all any more.
    pub halted: Option<String>,
    /// The phase of the work that the user is waiting for, and its progress.
    pub phase: String,
    pub progress: Option<(usize, usize)>,
    /// Whether it is too late to cancel that work.
    pub irrevocable: bool,
    /// Decisions that are not on disk yet. The screen is not drawn until they are.
    pub unsaved: usize,
    /// Why the approved edits of a file break it.
    pub broken: BTreeMap<RepoPath, String>,
}

pub type JobId = u64;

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

pub enum Mode {
    Loading(BTreeMap<String, ToolState>),
    Browse,
    Input(Asking, Box<TextArea<'static>>),
    /// Choosing among an edit's changes: which are taken, and the one under the cursor.
    Hunks(Vec<bool>, usize),
    /// The tables, and the table and the row under the cursor.
    Overview(Box<[Vec<Bar>; 3]>, usize, usize),
    /// Choosing where a review's approved notes go.
    Deliver,
    Editor(Box<Editor>),
    Confirm(Confirm),
    Conflict(Arc<FileEdit>),
    /// A job that the user waits for, and may cancel.
    Waiting {
        then_preview: bool,
    },
    Page {
        page: Page,
        scroll: usize,
    },
    Preview(Box<PreviewPane>),
}

/// What the line at the bottom asks for.
pub enum Asking {
    /// With what is wrong with it, if something is.
    Filter(Option<String>),
    Instruction,
    TestCommand,
    Reason(Vec<SignalId>),
    Question(Option<Selected>),
    /// The commands that match, and the one under the cursor.
    Command(Vec<Action>, usize),
}

pub enum Confirm {
    /// With what it will take, in words.
    Approve(Vec<SignalId>, String),
    /// With how many they are, in words.
    Reject(String, Vec<SignalId>),
    Ask {
        jobs: Vec<PlanRequest>,
        estimate: Usage,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Page {
    Help,
    Finding,
    Prompt,
    Messages,
    Stats,
    Explanation,
    Answer,
    LeftBehind,
}

/// A hand edit in the making.
pub struct Draft {
    pub on: Composed,
    pub targets: Vec<Arc<Signal>>,
    /// The text that editing starts from, and the 0-based line to start at.
    pub text: Text,
    pub line: usize,
}

pub enum Editing {
    Code(Draft),
    /// The words of a review's note.
    Comment(SignalId),
}

pub struct Editor {
    pub what: Editing,
    pub area: TextArea<'static>,
}

#[derive(Default)]
pub struct PreviewPane {
    pub destination: Destination,
    pub preview: Option<Preview>,
    pub checked: Option<Arc<Checked>>,
    /// The edits that the check fails with, once they have been looked for.
    pub culprits: Option<Vec<Culprit>>,
    pub sheet: Arc<DiffView>,
    pub in_body: bool,
    /// Of the diff, and of the body.
    pub scroll: [usize; 2],
    pub push: Push,
}

impl PreviewPane {
    /// Whether the final check, or the search for the edits at fault, is still running.
    pub fn is_checking(&self) -> bool {
        self.checked
            .as_ref()
            .is_none_or(|checked| checked.blames_edits() && self.culprits.is_none())
    }

    pub fn can_drop(&self) -> bool {
        self.culprits
            .as_ref()
            .is_some_and(|culprits| !culprits.is_empty())
    }
}

#[derive(Default, PartialEq)]
pub enum Push {
    #[default]
    NotAsked,
    /// Asked for while the final check was running.
    Queued,
    Running,
    Done(String),
    Failed(String),
}

pub enum Message {
    Key(KeyEvent),
    Mouse(MouseEvent),
    Paste(String),
    Resize(Rect),
    Tick,
    /// From work in the background.
    Background(Event),
    /// From the work that the user is waiting for.
    Foreground(Event),
    Loaded(Box<(Backlog, Queue)>),
    /// A pull request has been read, and the model is yet to speak.
    Reviewing(Box<Reviewing>),
    Reviewed(Box<(PipelineResult, Vec<Note>)>),
    PageText(Page, String),
    VerifiedAll,
    NoQueue(String),
    Saved,
    Coloured(Arc<DiffView>, Vec<Colours>),
    Verified(Vec<EditId>, Result<(), String>),
    Rechecked(Result<Vec<Arc<Recheck>>, String>),
    /// With the reason, if no further request can succeed.
    Planned(JobId, Option<String>),
    Estimated(Vec<PlanRequest>, Usage),
    Settled(Vec<SignalId>, BulkApproval),
    Previewed(Box<Preview>, Arc<DiffView>),
    Checked(Arc<Checked>),
    Blamed(Vec<Culprit>),
    Withdrawn(BulkApproval),
    HeadMoved,
    Notices(Notices),
    /// What is wrong with the user's commands.
    CommandsTried(Vec<String>),
    /// With what was pushed or posted, in words.
    Delivered(String),
    EditedOutside(Box<Draft>, Result<Text, String>),
    Bundles(Vec<Arc<Bundle>>),
    Taken(Vec<Candidate>),
    BundleRechecked(Result<Box<IssueReport>, String>),
    Stats(Box<Stats>),
    /// The work that the user is waiting for has failed.
    Failed(String),
}

pub enum Effect {
    Save(Record),
    SaveEdit(Arc<FileEdit>),
    Colour(Arc<DiffView>),
    /// Takes the place of the verification that is running.
    Verify(Vec<Candidate>),
    Recheck(Vec<EditedFile>, Vec<RepoPath>),
    Plan(JobId, Vec<PlanRequest>),
    CancelPlan(JobId),
    Estimate(Vec<PlanRequest>),
    Settle(Box<Backlog>, Vec<SignalId>),
    Preview(Vec<EditedFile>),
    Withdraw(Box<Backlog>, Vec<Culprit>),
    TryCommands,
    Push {
        checked: Arc<Checked>,
        force: bool,
        destination: Destination,
    },
    VerifyAll(Box<Backlog>, Vec<SignalId>),
    Post(Box<PipelineResult>, Vec<Note>),
    SaveComment(SignalId, String),
    Question(PipelineRequest),
    Explain(Arc<Signal>),
    ReadLog,
    Copy(String),
    /// With the backlog and the queue so far, which take a while to free.
    Rescan(Box<(Backlog, Queue)>, Rescan),
    Suspend,
    CancelForeground,
    ListBundles,
    /// Of the stage with this index.
    TakeEdits(Arc<Bundle>, usize),
    RecheckBundle(Arc<Bundle>, Vec<EditedFile>),
    Resolve(std::path::PathBuf, bool),
    ReadStats,
    EditOutside(Box<Draft>),
    Quit,
}

impl State {
    pub fn new(theme: Arc<Theme>, keys: Keymap, settings: Settings, look: DiffOptions) -> Self {
        Self {
            theme,
            keys,
            look,
            drawn: None,
            review: None,
            page_text: None,
            return_to: None,
            settings,
            size: Rect::ZERO,
            backlog: Backlog::default(),
            queue: Queue::default(),
            mode: Mode::Loading(BTreeMap::new()),
            in_diff: false,
            shown: DiffPane::default(),
            work: Work::default(),
            usage: Usage::default(),
            toast: None,
            messages: Vec::new(),
            notices: Notices::default(),
            published: None,
            inspector: None,
            last_inspector: None,
            deferred: None,
            no_queue: None,
            stats: None,
            frame: 0,
            effects: Vec::new(),
        }
    }

    pub fn add_edit(&mut self, edit: &Arc<FileEdit>) {
        self.backlog.add_edit(edit.clone());
        edit.targets
            .iter()
            .for_each(|target| self.queue.all.learn_pattern(&self.backlog, target.id));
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

    /// Whether a spinner is turning. Otherwise nothing wakes the UI but input.
    pub fn is_busy(&self) -> bool {
        let waiting = match &self.mode {
            Mode::Loading(_) => self.no_queue.is_none(),
            Mode::Waiting { .. } => true,
            Mode::Page {
                page: Page::Answer | Page::Explanation,
                ..
            } => self.page_text.is_none(),
            Mode::Preview(pane) => {
                pane.push == Push::Running
                    || (pane.is_checking() && !matches!(pane.push, Push::Failed(_)))
            }
            _ => false,
        };
        waiting
            || self
                .review
                .as_ref()
                .is_some_and(|review| review.outcome.is_none())
            || self.work.rechecking
            || !self.work.verifying.is_empty()
            || !self.work.jobs.is_empty()
    }

    /// The model's work on the selected signal, while it has nothing newer to show than its reply.
    pub fn streaming(&self) -> Option<&Planning> {
        let planning = self.work.planning.get(&self.shown.signal?)?;
        matches!(
            planning.stage,
            None | Some(Stage::Asking { .. } | Stage::Streaming(_))
        )
        .then_some(planning)
    }
}
