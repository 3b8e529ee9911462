//! Editing by hand. What is saved is a new revision, which has to be verified again.

use crossterm::event::KeyEvent;
use ratatui::style::Style;
use tui_textarea::{CursorMove, TextArea};

use super::decide::revise;
use super::review;
use crate::domain::edit::FileEdit;
use crate::domain::text::{Replacement, Text};
use crate::ui::tui::state::{Draft, Editing, Editor, Mode, State, Tone};

/// Starts from the edit on screen; or from the approved edits, to settle a conflict with them.
pub fn draft(state: &mut State, on_top: bool) -> Option<Draft> {
    let signal = state.queue.signal()?.clone();
    if let Some(cause) = signal.view_only() {
        state.say(Tone::Warning, cause);
        return None;
    }
    let backlog = &state.backlog;
    if let Some(candidate) = state
        .shown
        .edit
        .as_ref()
        .filter(|_| !on_top)
        .and_then(|edit| backlog.candidate(edit))
    {
        let (before, text) = candidate.texts().ok()?;
        let changed = Replacement::between(&before, &text)
            .into_iter()
            .map(|part| before.line_of(part.range.start));
        let nearest = changed
            .min_by_key(|line| line.abs_diff(signal.line - 1))
            .unwrap_or(0);
        return Some(Draft {
            on: candidate.under.compose().ok()?,
            targets: candidate.edit.targets.clone(),
            line: nearest + usize::from(!candidate.edit.imports.is_empty()),
            text,
        });
    }
    let unchecked = || Some((backlog.approved_file(&signal.path)?.plain(), signal.clone()));
    let (stack, target) = if on_top {
        backlog.on_top(&signal).or_else(unchecked)
    } else {
        backlog.fix_base(&signal)
    }?;
    let on = stack.compose().ok()?;
    Some(Draft {
        text: on.text.clone(),
        on,
        line: target.line - 1,
        targets: vec![target],
    })
}

pub fn open(state: &mut State, on_top: bool) {
    if let Some(draft) = draft(state, on_top) {
        let (lines, line) = (draft.text.all_lines(), draft.line);
        begin(state, Editing::Code(draft), lines, line);
    }
}

pub fn begin(state: &mut State, what: Editing, lines: Vec<String>, line: usize) {
    let colours = state.theme.colours;
    let tabs = lines.iter().any(|line| line.starts_with('\t'));
    let mut area = TextArea::new(lines);
    area.set_hard_tab_indent(tabs);
    match what {
        Editing::Code(_) => area.set_line_number_style(Style::new().fg(colours.muted)),
        Editing::Comment(_) => area.set_wrap_mode(tui_textarea::WrapMode::WordOrGlyph),
    }
    area.set_cursor_line_style(Style::new().bg(colours.bar));
    area.set_selection_style(Style::new().bg(colours.selection));
    // The text area scrolls only when it is drawn, and only as far as its cursor needs.
    let pane = crate::ui::tui::panes::editor::text_area(state);
    for line in [line + usize::from(pane.height / 2), line] {
        area.move_cursor(CursorMove::Jump(u16::try_from(line).unwrap_or(u16::MAX), 0));
        ratatui::widgets::Widget::render(&area, pane, &mut ratatui::buffer::Buffer::empty(pane));
    }
    state.mode = Mode::Editor(Box::new(Editor { what, area }));
}

pub fn key(state: &mut State, key: KeyEvent, name: &str) {
    let Mode::Editor(mut editor) = std::mem::replace(&mut state.mode, Mode::Browse) else {
        return;
    };
    match (name, &editor.what) {
        ("Esc", _) => return,
        ("Ctrl+S", Editing::Comment(note)) => {
            return review::reword(state, *note, editor.area.lines().join("\n").trim());
        }
        ("Ctrl+S", Editing::Code(draft)) => match draft.text.with_lines(editor.area.lines()) {
            Ok(text) => return save(state, draft, &text),
            Err(cause) => state.say(Tone::Warning, format!("Not saved: {cause}")),
        },
        ("Ctrl+Z", _) => drop(editor.area.undo()),
        _ => drop(editor.area.input(key)),
    }
    state.mode = Mode::Editor(editor);
}

pub fn save(state: &mut State, draft: &Draft, text: &Text) {
    if *text == draft.text {
        return state.say(Tone::Plain, "Nothing was changed");
    }
    if *text == draft.on.text {
        return state.hint(
            Tone::Plain,
            "That is the file as it was; {reject} rejects the fix",
        );
    }
    revise(
        state,
        FileEdit::by_hand(&draft.on, draft.targets.clone(), text),
    );
    state.hint(Tone::Good, "Saved as a new revision; {approve} approves it");
}
