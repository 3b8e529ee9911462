//! The one table of keys. It drives the keyboard, the footer, the help and the docs.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Down,
    Up,
    PageDown,
    PageUp,
    First,
    Last,
    NextOpen,
    ScrollDown,
    ScrollUp,
    SwitchPane,
    Open,
    Filter,
    Approve,
    Reject,
    ApproveAll,
    RejectAll,
    Undo,
    Redo,
    Edit,
    EditOutside,
    Ask,
    AskAll,
    Cancel,
    OlderAttempt,
    NewerAttempt,
    ShowPrompt,
    Preview,
    Messages,
    Bundles,
    Stats,
    MarkStage,
    TakeEdits,
    Recheck,
    Resolve,
    Help,
    Quit,
}

pub struct Binding {
    pub action: Action,
    /// The first is the one that the footer shows.
    pub keys: &'static [&'static str],
    pub word: &'static str,
    pub help: &'static str,
}

const fn bind(
    action: Action,
    keys: &'static [&'static str],
    word: &'static str,
    help: &'static str,
) -> Binding {
    Binding {
        action,
        keys,
        word,
        help,
    }
}

#[rustfmt::skip]
pub const BINDINGS: &[(&str, &[Binding])] = &[
    ("Decide", &[
        bind(Action::Approve, &["a"], "approve", "Approve the edit on screen, and move on"),
        bind(Action::Reject, &["r"], "reject", "Reject the finding on screen, and move on"),
        bind(Action::ApproveAll, &["A"], "approve all", "Approve all under the cursor that verifies"),
        bind(Action::RejectAll, &["R"], "reject all", "Reject all that is open under the cursor"),
        bind(Action::Undo, &["u"], "undo", "Undo the last decision"),
        bind(Action::Redo, &["Ctrl+R"], "redo", "Redo it"),
        bind(Action::Preview, &["P"], "PR", "Preview the pull request; y there pushes it"),
    ]),
    ("Fix", &[
        bind(Action::Edit, &["e"], "edit", "Edit in place (Ctrl+S saves, Esc cancels)"),
        bind(Action::EditOutside, &["E"], "$EDITOR", "Edit in $EDITOR"),
        bind(Action::Ask, &["m"], "model", "Ask the model, with an optional instruction"),
        bind(Action::AskAll, &["M"], "ask for all", "Ask for all under the cursor, after an estimate"),
        bind(Action::Cancel, &["Esc", "x"], "cancel", "Stop the model, or clear the filter"),
        bind(Action::OlderAttempt, &["["], "attempts", "Show an earlier attempt"),
        bind(Action::NewerAttempt, &["]"], "later", "Show a later attempt"),
        bind(Action::ShowPrompt, &["p"], "prompt", "Show the exact prompt that was sent"),
    ]),
    ("Move", &[
        bind(Action::Down, &["j", "Down"], "move", "Down"),
        bind(Action::Up, &["k", "Up"], "up", "Up"),
        bind(Action::PageDown, &["PgDn", "Ctrl+D"], "page", "A page down"),
        bind(Action::PageUp, &["PgUp", "Ctrl+U"], "page up", "A page up"),
        bind(Action::First, &["g", "Home"], "top", "To the top, which stands for the whole queue"),
        bind(Action::Last, &["G", "End"], "end", "To the end"),
        bind(Action::NextOpen, &["n"], "next", "To the next open finding"),
        bind(Action::ScrollDown, &["J"], "scroll", "Scroll the diff down"),
        bind(Action::ScrollUp, &["K"], "scroll up", "Scroll the diff up"),
        bind(Action::SwitchPane, &["Tab"], "pane", "Change pane"),
        bind(Action::Open, &["Enter"], "open", "Open a finding in full; fold or unfold a rule"),
        bind(Action::Filter, &["/"], "filter", "Filter by rule, path, tool, type or message"),
    ]),
    ("Other", &[
        bind(Action::Bundles, &["B"], "bundles", "Open the quarantine bundles"),
        bind(Action::Stats, &["S"], "stats", "Show figures on unattended runs"),
        bind(Action::Messages, &["L"], "messages", "Show warnings and errors"),
        bind(Action::Help, &["?"], "help", "Show this help"),
        bind(Action::Quit, &["q", "Ctrl+C"], "quit", "Quit; every decision is saved already"),
    ]),
    (IN_BUNDLES, &[
        bind(Action::SwitchPane, &["Tab"], "view", "Issues, diff, prompt or log"),
        bind(Action::MarkStage, &["Space"], "compare", "Mark the stage to compare the others with"),
        bind(Action::TakeEdits, &["t"], "take", "Take this stage's edits into the queue"),
        bind(Action::Recheck, &["c"], "re-check", "Run the run's checks on the approved edits"),
        bind(Action::Resolve, &["d"], "resolved", "Mark the bundle resolved, or open again"),
    ]),
];

const IN_BUNDLES: &str = "In a bundle";

fn all() -> impl Iterator<Item = &'static Binding> {
    BINDINGS.iter().flat_map(|(_, bindings)| *bindings)
}

/// A key as the table writes it.
pub fn key_name(key: KeyEvent) -> String {
    match key.code {
        KeyCode::Char(c) if key.modifiers.contains(KeyModifiers::CONTROL) => {
            format!("Ctrl+{}", c.to_ascii_uppercase())
        }
        KeyCode::Char(c) if key.modifiers.contains(KeyModifiers::ALT) => format!("Alt+{c}"),
        KeyCode::Char(' ') => "Space".into(),
        KeyCode::Char(c) => c.to_string(),
        KeyCode::PageDown => "PgDn".into(),
        KeyCode::PageUp => "PgUp".into(),
        KeyCode::BackTab => "Tab".into(),
        other => format!("{other:?}"),
    }
}

impl Action {
    pub fn of(key: &str) -> Option<Self> {
        Self::among(key, false)
    }

    /// In a bundle, the keys for moving keep their meaning.
    pub fn in_bundles(key: &str) -> Option<Self> {
        Self::among(key, true).or_else(|| Self::of(key))
    }

    fn among(key: &str, in_bundles: bool) -> Option<Self> {
        let mut bindings = BINDINGS
            .iter()
            .filter(|(section, _)| (*section == IN_BUNDLES) == in_bundles)
            .flat_map(|(_, bindings)| *bindings);
        bindings
            .find(|binding| binding.keys.contains(&key))
            .map(|binding| binding.action)
    }

    /// The key and the word for the footer.
    pub fn hint(self) -> (&'static str, &'static str) {
        all()
            .find(|binding| binding.action == self)
            .map_or(("", ""), |binding| (binding.keys[0], binding.word))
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
    #[test]
    fn the_docs_list_every_key() {
        let docs = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/triage.md"))
            .unwrap();
        for binding in super::all() {
            let row = format!("| `{}` | {} |", binding.keys.join("` `"), binding.help);
            assert!(docs.contains(&row), "docs/triage.md lacks: {row}");
        }
    }
}
