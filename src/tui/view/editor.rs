//! The diff pane as an editor.

use ratatui::{
    Frame,
    layout::{Margin, Rect},
    style::Stylize,
};

use super::parts::{pane, span, tail};
use crate::tui::state::{Editor, State};

/// Where the text goes on a screen of this size.
pub fn text_area(size: Rect) -> Rect {
    super::layout(size).diff.inner(Margin::new(1, 1))
}

pub fn draw(state: &State, editor: &Editor, frame: &mut Frame, area: Rect) {
    let colours = state.theme.colours;
    let path = tail(
        editor.draft.on.path.as_str(),
        usize::from(area.width).saturating_sub(14),
    );
    let block = pane(
        state,
        vec![
            span("Editing ", colours.warning).bold(),
            span(path, colours.text).bold(),
        ],
        true,
    );
    frame.render_widget(&editor.area, block.inner(area));
    frame.render_widget(block, area);
}
