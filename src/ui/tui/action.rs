//! The one table of actions. It drives the keyboard, the footer, the help, the palette and the docs.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Approve,
    Reject,
    RejectWithReason,
    Skip,
    Suppress,
    TurnOff,
    Adopt,
    Baseline,
    Audit,
    Hunks,
    Undo,
    Redo,
    Preview,
    Split,
    Mark,
    MarkAlike,
    ApproveAll,
    ApproveProven,
    RejectAll,
    VerifyAll,
    AskAll,
    Edit,
    EditOutside,
    Ask,
    Cancel,
    OlderAttempt,
    NewerAttempt,
    ShowPrompt,
    Down,
    Up,
    PageDown,
    PageUp,
    First,
    Last,
    NextOpen,
    SwitchPane,
    Open,
    Fold,
    Unfold,
    Filter,
    Regroup,
    ShowProven,
    ShowUnproven,
    ShowUnfixed,
    ScrollDown,
    ScrollUp,
    ScrollLeft,
    ScrollRight,
    SideBySide,
    Wrap,
    MoreContext,
    LessContext,
    Explain,
    CopyDiff,
    CopyPlace,
    Overview,
    Palette,
    Rescan,
    Tests,
    Extras,
    LeftBehind,
    Bundles,
    Stats,
    Messages,
    Help,
    Suspend,
    Quit,
    Comment,
    Question,
    Files,
    Viewed,
    Threads,
    PreviousMatch,
    Pulls,
    MarkStage,
    TakeEdits,
    Recheck,
    Resolve,
}

pub struct Binding {
    pub action: Action,
    /// Its name in the settings.
    pub name: &'static str,
    /// Separated by blanks. The first is the one that the footer shows.
    pub keys: &'static str,
    pub word: &'static str,
    pub help: &'static str,
}

const fn bind(
    action: Action,
    name: &'static str,
    keys: &'static str,
    word: &'static str,
    help: &'static str,
) -> Binding {
    Binding {
        action,
        name,
        keys,
        word,
        help,
    }
}

pub const IN_REVIEWS: &str = "In a review";
pub const IN_BUNDLES: &str = "In a bundle";

#[rustfmt::skip]
pub const BINDINGS: &[(&str, &[Binding])] = &[
    ("Decide", &[
        bind(Action::Approve, "approve", "a", "approve", "Approve the edit on screen, and move on"),
        bind(Action::Reject, "reject", "r", "reject", "Reject the finding on screen, and move on"),
        bind(Action::RejectWithReason, "reject_with_reason", "X", "reject why", "Reject it, or what is marked, with a reason"),
        bind(Action::Skip, "skip", "s", "skip", "Skip it, or what is marked, for later"),
        bind(Action::Suppress, "suppress", "i", "suppress", "Suppress it, or what is marked, with a comment"),
        bind(Action::Hunks, "hunks", "H", "hunks", "Approve only some hunks of the edit"),
        bind(Action::Undo, "undo", "u", "undo", "Undo the last decision"),
        bind(Action::Redo, "redo", "Ctrl+R", "redo", "Redo it"),
        bind(Action::Preview, "preview", "P", "PR", "Preview the pull request; y there pushes it"),
    ]),
    ("Many at once: what is marked, or else under the cursor", &[
        bind(Action::Mark, "mark", "Space", "mark", "Mark a finding, or all under a heading"),
        bind(Action::MarkAlike, "mark_alike", "*", "mark alike", "Mark every edit with this one's pattern"),
        bind(Action::ApproveAll, "approve_all", "A", "approve all", "Approve all that verifies"),
        bind(Action::ApproveProven, "approve_proven", "O", "approve proven", "Approve all that is proven, in the whole queue"),
        bind(Action::RejectAll, "reject_all", "R", "reject all", "Reject all that is open"),
        bind(Action::VerifyAll, "verify_all", "V", "verify all", "Verify all, and decide nothing"),
        bind(Action::AskAll, "ask_all", "M", "ask for all", "Ask the model for all, after an estimate"),
    ]),
    ("Keep the backlog down", &[
        bind(Action::Split, "split", "%", "smaller", "Push a part, or split into small pull requests"),
        bind(Action::TurnOff, "turn_off", "z", "turn off", "Turn the rule off, for this file or the project"),
        bind(Action::Adopt, "adopt", "Ctrl+N", "adopt", "Adopt a rule that is not on yet"),
        bind(Action::Baseline, "baseline", "W", "baseline", "Write the baseline, or prune it"),
        bind(Action::Audit, "audit", "Ctrl+A", "audit", "Audit this branch, or the uncommitted work"),
    ]),
    ("Fix", &[
        bind(Action::Edit, "edit", "e", "edit", "Edit in place (Ctrl+S saves, Esc cancels)"),
        bind(Action::EditOutside, "edit_outside", "E", "$EDITOR", "Edit in $EDITOR, at the line"),
        bind(Action::Ask, "ask", "m", "model", "Ask the model, with an optional instruction"),
        bind(Action::Cancel, "cancel", "Esc x", "cancel", "Stop work that runs, or clear the marks or the filter"),
        bind(Action::OlderAttempt, "older_attempt", "[", "attempts", "Show an earlier attempt"),
        bind(Action::NewerAttempt, "newer_attempt", "]", "later", "Show a later attempt"),
        bind(Action::ShowPrompt, "prompt", "p", "prompt", "Show the exact prompt that was sent"),
    ]),
    ("Move", &[
        bind(Action::Down, "down", "j Down", "move", "Down"),
        bind(Action::Up, "up", "k Up", "up", "Up"),
        bind(Action::PageDown, "page_down", "PgDn Ctrl+D", "page", "A page down"),
        bind(Action::PageUp, "page_up", "PgUp Ctrl+U", "page up", "A page up"),
        bind(Action::First, "first", "g Home", "top", "To the top, which stands for the whole queue"),
        bind(Action::Last, "last", "G End", "end", "To the end"),
        bind(Action::NextOpen, "next", "n", "next", "To the next open finding"),
        bind(Action::SwitchPane, "pane", "Tab", "pane", "Change pane"),
        bind(Action::Open, "open", "Enter", "open", "Open a finding in full; fold or unfold a heading"),
        bind(Action::Fold, "fold", "h Left", "fold", "Fold the heading"),
        bind(Action::Unfold, "unfold", "l Right", "unfold", "Unfold it"),
        bind(Action::Filter, "filter", "/", "filter", "Search, or filter by rule:, path:, verdict: ..."),
        bind(Action::ShowProven, "show_proven", "1", "proven", "List the proven fixes, or all again"),
        bind(Action::ShowUnproven, "show_unproven", "2", "to read", "List the fixes that need reading"),
        bind(Action::ShowUnfixed, "show_unfixed", "3", "no fix", "List what needs a model, or you"),
        bind(Action::Regroup, "regroup", "t", "tree", "Group by priority, by rule and pattern, or by file"),
    ]),
    ("The diff", &[
        bind(Action::ScrollDown, "scroll_down", "J", "scroll", "Scroll the diff down"),
        bind(Action::ScrollUp, "scroll_up", "K", "scroll up", "Scroll the diff up"),
        bind(Action::ScrollLeft, "scroll_left", "<", "left", "Scroll left, where lines are not wrapped"),
        bind(Action::ScrollRight, "scroll_right", ">", "right", "Scroll right"),
        bind(Action::SideBySide, "side_by_side", "v", "side by side", "Side by side, or unified"),
        bind(Action::Wrap, "wrap", "w", "wrap", "Wrap long lines, or cut them"),
        bind(Action::MoreContext, "more_context", "+ =", "context", "More context"),
        bind(Action::LessContext, "less_context", "-", "less", "Less context"),
        bind(Action::Explain, "explain", "I", "explain", "Explain the rule"),
        bind(Action::CopyDiff, "copy_diff", "Y", "copy", "Copy the diff, or else the finding"),
        bind(Action::CopyPlace, "copy_place", "C", "copy place", "Copy the path and line"),
    ]),
    ("Other", &[
        bind(Action::Overview, "overview", "o", "overview", "Show the overview by type, rule and folder"),
        bind(Action::Palette, "palette", ": Ctrl+P", "commands", "Find a command by name"),
        bind(Action::Rescan, "rescan", "F5 .", "rescan", "Scan again; decisions are kept"),
        bind(Action::Tests, "tests", "T", "tests", "Set the test command that checks each fix"),
        bind(Action::Extras, "extras", "Z", "extras", "Run the tools that the project does not use, or stop"),
        bind(Action::LeftBehind, "left_behind", "b", "left behind", "Show approved edits that no longer fit their files"),
        bind(Action::Bundles, "bundles", "B", "bundles", "Open the quarantine bundles"),
        bind(Action::Pulls, "pulls", "U", "pull requests", "Pick an open pull request to review"),
        bind(Action::Stats, "stats", "S", "stats", "Show figures on unattended runs"),
        bind(Action::Messages, "log", "L", "log", "Show warnings, errors and the log of tool runs"),
        bind(Action::Help, "help", "?", "help", "Show this help"),
        bind(Action::Suspend, "suspend", "Ctrl+Z", "suspend", "Suspend; fg comes back"),
        bind(Action::Quit, "quit", "q Ctrl+C", "quit", "Quit; every decision is saved already"),
    ]),
    (IN_REVIEWS, &[
        bind(Action::Comment, "comment", "c", "comment", "Edit a note's words; in the diff, write your own"),
        bind(Action::Question, "question", "Q", "ask", "Ask about the lines under the cursor"),
        bind(Action::Files, "files", "f", "files", "List the changed files"),
        bind(Action::Viewed, "viewed", "F", "viewed", "Mark this file viewed, and go to the next"),
        bind(Action::Threads, "threads", "D", "discussion", "Read and answer what people have said"),
        bind(Action::PreviousMatch, "previous_match", "N", "previous", "To the previous match of a search in the diff"),
    ]),
    (IN_BUNDLES, &[
        bind(Action::MarkStage, "compare", "Space", "compare", "Mark the stage to compare the others with"),
        bind(Action::TakeEdits, "take", "t", "take", "Take this stage's edits into the queue"),
        bind(Action::Recheck, "recheck", "c", "re-check", "Run the run's checks on the approved edits"),
        bind(Action::Resolve, "resolve", "d", "resolved", "Mark the bundle resolved, or open again"),
    ]),
];

/// Every binding, and whether it holds only in a bundle.
pub fn all() -> impl Iterator<Item = (&'static Binding, bool)> {
    BINDINGS.iter().flat_map(|(section, bindings)| {
        bindings
            .iter()
            .map(move |binding| (binding, *section == IN_BUNDLES))
    })
}

impl Action {
    pub fn binding(self) -> Option<&'static Binding> {
        all()
            .map(|(binding, _)| binding)
            .find(|binding| binding.action == self)
    }

    /// How far a moving action goes, in a list with this many rows on screen.
    pub fn distance(self, page: usize) -> Option<isize> {
        let page = page.saturating_sub(1).max(1).cast_signed();
        Some(match self {
            Action::Down | Action::ScrollDown => 1,
            Action::Up | Action::ScrollUp => -1,
            Action::PageDown => page,
            Action::PageUp => -page,
            Action::First => isize::MIN,
            Action::Last => isize::MAX,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::ui::tui::key::Key;

    #[test]
    fn every_key_in_the_table_is_spelt_as_it_is_shown() {
        for (binding, _) in super::all() {
            for name in binding.keys.split(' ') {
                assert_eq!(Key::parse(name).unwrap().to_string(), name);
            }
        }
    }

    #[test]
    fn the_docs_list_every_key() {
        let docs = include_str!("../../../docs/settings.md");
        for (binding, _) in super::all() {
            let row = format!(
                "| `{}` | {} | `{}` |",
                binding.keys.replace(' ', "` `"),
                binding.help,
                binding.name
            );
            assert!(docs.contains(&row), "docs/settings.md lacks: {row}");
        }
    }
}
