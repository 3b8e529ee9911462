//! The main screen: the queue, the finding under the cursor, and its diff.

use ratatui::{
    Frame,
    layout::{Margin, Position, Rect},
};

use super::confirm::ConfirmScreen;
use super::editor::EditorScreen;
use super::hunks::HunksScreen;
use super::input::{InputKind, InputScreen};
use super::menu::MenuScreen;
use super::models::ModelsScreen;
use super::overview::OverviewScreen;
use super::page::{Page, PageScreen};
use super::palette::PaletteScreen;
use super::preview::PreviewScreen;
use super::pulls::PullsScreen;
use super::quarantine::QuarantineScreen;
use super::review_keys;
use super::waiting::WaitingScreen;
use super::{Next, Press, Screen, WHEEL_LINES, conflict::ConflictScreen};
use crate::domain::backlog::Status;
use crate::domain::triage::index::Need;
use crate::ui::tui::action::Action;
use crate::ui::tui::effect::{self, Effect};
use crate::ui::tui::keymap::Hint;
use crate::ui::tui::panes;
use crate::ui::tui::review_work::Picked;
use crate::ui::tui::reviewing::Destination;
use crate::ui::tui::state::{State, Tone};
use crate::ui::tui::state_changes::{browse, bulk, decide, diff_pane, review};

pub struct QueueScreen;

impl Screen for QueueScreen {
    fn draw(&self, state: &State, frame: &mut Frame, _area: Rect) {
        panes::draw_all(state, frame);
    }

    fn hints(&self, state: &State) -> Vec<Hint> {
        if state.queue.marked == 0 && state.review.is_some() && state.streaming().is_none() {
            return review_keys::hints(state);
        }
        let mut hints = state.keys.hints(useful_actions(state));
        hints.retain(|(key, _)| !key.is_empty());
        hints
    }

    fn key(&mut self, state: &mut State, press: Press) -> Next {
        match press.action {
            Some(action) => self.act(state, action),
            None => Next::Stay,
        }
    }

    fn act(&mut self, state: &mut State, action: Action) -> Next {
        review_keys::act(state, action).unwrap_or_else(|| act(state, action))
    }

    fn click(&mut self, state: &mut State, at: Position) {
        let areas = panes::layout(state);
        state.toast = None;
        state.in_diff = areas.diff.contains(at)
            && (state.review.is_none() || panes::change_area(state).contains(at));
        let list = areas.queue.inner(Margin::new(1, 1));
        let row = state.queue.top + usize::from(at.y.saturating_sub(list.y));
        if !list.contains(at) || row >= state.queue.rows.len() {
            return;
        }
        // A second click on a heading folds it.
        if state.queue.cursor == row && state.queue.signal().is_none() {
            state.queue.fold(None);
        } else {
            state.queue.cursor = row;
        }
    }

    fn wheel(&mut self, state: &mut State, turn: Action, at: Position) {
        if panes::layout(state).queue.contains(at) {
            return state.queue.step(turn.distance(0).unwrap_or(0));
        }
        for _ in 0..WHEEL_LINES {
            if panes::change_area(state).contains(at) {
                review::move_cursor(state, turn);
            } else {
                diff_pane::scroll(state, turn);
            }
        }
    }

    fn load_ended(&mut self, state: &mut State) -> Next {
        if let Some(said) = state.after_load.adopting.take() {
            return MenuScreen::adopting(state, said);
        }
        if !std::mem::take(&mut state.after_load.opens_preview) {
            return Next::Stay;
        }
        PreviewScreen::reopen(state)
    }

    fn offers_help(&self, _state: &State) -> bool {
        true
    }

    fn shows_edit(&self) -> bool {
        true
    }
}

const ON_A_HEADING: &str = "This is a heading: {approve_all} approves all under it, {reject_all} \
                            rejects all, and {next} goes to a finding";
const NOT_IN_REVIEWS: &str = "That is for a backlog: run `fixdeck` by itself";
const ONLY_IN_REVIEWS: &str = "That is for a review: try `fixdeck review` or `fixdeck improve`";

fn act(state: &mut State, action: Action) -> Next {
    use Action::*;
    let on_finding = state.queue.signal().is_some();
    let is_many = !on_finding || state.queue.marked > 0;
    match action {
        Split | TurnOff | Adopt | Baseline | ShowProven | ShowUnproven | ShowUnfixed
            if state.review.is_some() =>
        {
            state.say(Tone::Plain, NOT_IN_REVIEWS)
        }
        Split | Suppress | TurnOff | Baseline | Audit
            if state.work.bulk.is_some() && (action != Suppress || is_many) =>
        {
            state.hint(Tone::Plain, bulk::STILL_RUNNING)
        }
        Suppress if is_many && state.review.is_none() => return MenuScreen::suppress_all(state),
        Split => return MenuScreen::split(state),
        TurnOff => return MenuScreen::turn_off(state),
        Baseline => return MenuScreen::baseline(state),
        Adopt => return InputScreen::open(InputKind::Adopt, ""),
        Audit => state.effects.push(Effect::Open(Picked::Audit)),
        Approve | Reject | Suppress | Hunks if !on_finding => state.hint(Tone::Plain, ON_A_HEADING),
        Approve => {
            if let Some(edit) = decide::approve(state) {
                return Next::push(ConflictScreen(edit));
            }
        }
        Reject => decide::reject_selected(state),
        RejectWithReason => {
            return InputScreen::open(InputKind::Reason(bulk::selection(state)), "");
        }
        Skip => decide::skip(state),
        Suppress => decide::suppress(state),
        Hunks => return HunksScreen::open(state),
        Undo => decide::undo(state),
        Redo => decide::redo(state),
        Preview if let Some(job) = &mut state.work.bulk => {
            job.then_preview = true;
            let words = "A step on many findings is still running; the preview opens after it";
            state.say(Tone::Plain, words)
        }
        ApproveAll | ApproveProven | VerifyAll if state.work.bulk.is_some() => {
            state.hint(Tone::Plain, bulk::STILL_RUNNING)
        }
        Preview => return PreviewScreen::open(state, Destination::PullRequest),

        Mark => {
            state.queue.mark(false);
            state.queue.step(isize::from(on_finding));
        }
        MarkAlike => state.queue.mark(true),
        ApproveAll | RejectAll | VerifyAll if bulk::open(state).is_empty() => {
            state.say(Tone::Plain, "Nothing is open under the cursor")
        }
        ApproveAll => return ConfirmScreen::approve_all(state),
        RejectAll => return ConfirmScreen::reject_all(state),
        ApproveProven => return ConfirmScreen::approve_proven(state),
        VerifyAll => bulk::start(state, bulk::open_ids(state), None),

        Edit => return EditorScreen::on_selected(state),
        EditOutside => {
            if let Some(draft) = decide::draft(state) {
                state.effects.push(Effect::EditOutside(Box::new(draft)));
            }
        }
        Ask | AskAll if state.settings.model.is_none() => return ModelsScreen::open(state),
        Ask if on_finding => {
            if decide::editable(state).is_some() {
                return InputScreen::open(InputKind::Instruction, "");
            }
        }
        Ask | AskAll => return estimate(state),
        Cancel => browse::cancel(state),
        OlderAttempt => browse::step_attempts(state, -1),
        NewerAttempt => browse::step_attempts(state, 1),
        ShowPrompt => return PageScreen::open(Page::Prompt),

        ScrollDown | ScrollUp => diff_pane::scroll(state, action),
        Down | Up | PageDown | PageUp | First | Last if state.in_diff => {
            diff_pane::scroll(state, action)
        }
        Down | Up | PageDown | PageUp | First | Last => {
            let height = usize::from(panes::layout(state).queue.height.saturating_sub(2));
            state.queue.step(action.distance(height).unwrap_or(0));
        }
        NextOpen => decide::move_on(state),
        SwitchPane => state.in_diff = !state.in_diff,
        Open if on_finding => return PageScreen::open(Page::Finding),
        Open => state.queue.fold(None),
        Fold | Unfold => state.queue.fold(Some(action == Fold)),
        Filter => return InputScreen::open(InputKind::Filter(None), &state.queue.filter),
        Regroup => browse::regroup(state),
        ShowProven => browse::show(state, Need::Approval),
        ShowUnproven => browse::show(state, Need::Reading),
        ShowUnfixed => browse::show(state, Need::Fix),

        SideBySide | Wrap | MoreContext | LessContext | ScrollLeft | ScrollRight => {
            diff_pane::change_options(state, action)
        }
        CopyDiff | CopyPlace => diff_pane::copy(state, action == CopyDiff),
        Explain => return explain(state),

        Overview => return OverviewScreen::open(state),
        Palette => return PaletteScreen::open(state),
        Rescan => browse::rescan(state, effect::Rescan::Same),
        Extras => browse::rescan(state, effect::Rescan::Extras(!state.notices.runs_extras)),
        Tests => return InputScreen::for_test_command(state),
        LeftBehind => return PageScreen::open(Page::LeftBehind),
        Bundles => return QuarantineScreen::open(state),
        Stats => {
            state.effects.push(Effect::ReadStats);
            return PageScreen::open(Page::Stats(None));
        }
        Messages => {
            state.effects.push(Effect::ReadLog);
            return PageScreen::open(Page::Log(None));
        }
        Help => return PageScreen::open(Page::Help),
        Suspend => state.effects.push(Effect::Suspend),
        Quit => state.effects.push(Effect::Quit),
        Pulls if let Some(range) = state.settings.tour.and_then(|tour| tour.review) => {
            if state.review.is_none() {
                state.effects.push(Effect::Open(Picked::Branch(range)));
            }
        }
        Pulls => return Next::push(PullsScreen::new(state)),
        Comment | Question | Files | Viewed | Threads | PreviousMatch => {
            state.say(Tone::Plain, ONLY_IN_REVIEWS)
        }
        MarkStage | TakeEdits | Recheck | Resolve => {}
    }
    Next::Stay
}

fn estimate(state: &mut State) -> Next {
    let requests = bulk::plan_requests(state);
    if requests.is_empty() {
        state.say(Tone::Plain, "Nothing under the cursor waits for a fix");
        return Next::Stay;
    }
    Next::push(WaitingScreen::start(
        state,
        Effect::Estimate(requests),
        "Estimating",
    ))
}

/// On a heading, the rule is that of the first finding under it.
fn explain(state: &mut State) -> Next {
    let first = || Some(state.queue.chosen().first()?.signal.clone());
    let Some(signal) = state.queue.signal().cloned().or_else(first) else {
        return Next::Stay;
    };
    state.effects.push(Effect::Explain(signal));
    PageScreen::open(Page::Explanation(None))
}

fn useful_actions(state: &State) -> &'static [Action] {
    use Action::*;
    if state.queue.marked > 0 {
        return &[
            ApproveAll,
            RejectAll,
            Skip,
            RejectWithReason,
            Mark,
            Cancel,
            VerifyAll,
            AskAll,
        ];
    }
    if state.queue.filter == Need::Approval.filter() && state.queue.tally().open > 0 {
        return &[
            ApproveProven,
            Approve,
            Reject,
            Undo,
            Preview,
            Quit,
            Cancel,
            NextOpen,
            Regroup,
        ];
    }
    match state.diff_pane.signal.map(|id| state.backlog.status(id)) {
        None => &[
            ApproveAll,
            RejectAll,
            NextOpen,
            Preview,
            Quit,
            ApproveProven,
            Regroup,
            Overview,
            Filter,
            Undo,
            Open,
            VerifyAll,
            AskAll,
            Bundles,
            Palette,
        ],
        _ if state.streaming().is_some() => &[
            Cancel, NextOpen, Reject, Edit, ShowPrompt, Preview, Quit, Down, Undo,
        ],
        Some(Status::Open) if state.diff_pane.edit.is_none() => &[
            Edit, Ask, Reject, NextOpen, Undo, Preview, Quit, Suppress, Skip, Filter, Regroup,
            Overview, Explain, Palette,
        ],
        Some(Status::Open) => &[
            Approve,
            Reject,
            Edit,
            Ask,
            Undo,
            Preview,
            Quit,
            ApproveProven,
            ApproveAll,
            NextOpen,
            Filter,
            Regroup,
            Overview,
            Mark,
            Palette,
        ],
        Some(_) => &[
            NextOpen, Preview, Undo, Approve, Reject, Edit, Quit, Open, Filter,
        ],
    }
}
