//! The diff pane as an editor.

use ratatui::{
    Frame,
    layout::{Margin, Rect},
    style::Stylize,
};

use super::widgets::{pane, span, tail};
use crate::domain::text::escape::visible_char;
use crate::ui::tui::state::{Editing, Editor, State};

/// Where the text goes on the screen.
pub fn text_area(state: &State) -> Rect {
    super::layout(state).diff.inner(Margin::new(1, 1))
}

pub fn draw(state: &State, editor: &Editor, frame: &mut Frame, area: Rect) {
    let colours = state.theme.colours;
    let what = match &editor.what {
        Editing::Code(draft) => draft.on.path.as_str(),
        Editing::Comment(_) => "the words to post",
    };
    let path = tail(what, usize::from(area.width).saturating_sub(14));
    let block = pane(
        state,
        vec![
            span("Editing ", colours.warning).bold(),
            span(path, colours.text).bold(),
        ],
        true,
    );
    frame.render_widget(&editor.area, block.inner(area));
    // The text area draws what it holds, and outside text must not act on the terminal.
    for place in block.inner(area).positions() {
        let cell = &mut frame.buffer_mut()[place];
        if cell.symbol().chars().any(|c| visible_char(c) != c) {
            cell.set_symbol(
                &cell
                    .symbol()
                    .chars()
                    .map(visible_char)
                    .next()
                    .unwrap_or(' ')
                    .to_string(),
            );
        }
    }
    frame.render_widget(block, area);
}
