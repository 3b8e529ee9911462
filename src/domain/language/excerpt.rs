//! The one Python statement that a change lies in, parsed with only the headers around it.

use std::ops::Range;

use tree_sitter::Node;

use super::PYTHON;
use super::syntax::{self, Syntax};
use crate::domain::text::Text;

/// Trees of the statement before and after, each over its whole text. `None` if the change is not
/// inside one statement, or could give it another place in the file.
pub fn around_change(before: &Syntax, after: &Text) -> Option<(Syntax, Syntax)> {
    if before.language != &PYTHON || before.root().has_error() {
        return None;
    }
    let text = &before.text;
    let (old, new) = text.differing(after);
    let whole_lines = |start: usize, end: usize| {
        let last = text.line_of(end.max(start + 1) - 1);
        text.line_start(text.line_of(start))..text.line_start(last) + text.raw_line(last).len()
    };
    let holds_it = |node: &Node| {
        let lines = whole_lines(node.start_byte(), node.end_byte());
        let opens_its_line = text.slice(lines.start..node.start_byte()).trim().is_empty();
        let keeps_its_column = (after.bytes().get(node.start_byte()))
            .is_some_and(|first| !first.is_ascii_whitespace() && *first != b'#');
        node.start_byte() <= old.start && old.end < lines.end && opens_its_line && keeps_its_column
    };
    let mut around = before.around(old.start);
    around.retain(|node| syntax::is_statement(*node));
    let mut headers: Vec<Range<usize>> = Vec::new();
    let mut chosen: Option<Node> = None;
    for statement in around.into_iter().rev().take_while(holds_it) {
        if let Some(outer) = chosen {
            let definition = syntax::unwrapped(outer);
            if !syntax::is_function(definition) && !syntax::is_class(definition) {
                break;
            }
            let colon = (PYTHON.header_end)(definition)?;
            headers.push(whole_lines(outer.start_byte(), colon.end_byte()));
        }
        chosen = Some(statement);
    }
    let own = whole_lines(chosen?.start_byte(), chosen?.end_byte());
    let parse = |text: &Text, own: Range<usize>| {
        let parts = [&headers[..], &[own]].concat();
        let syntax = Syntax::parse_parts(&before.path, text, &parts)?;
        if syntax.root().has_error() {
            return None;
        }
        Some(syntax)
    };
    let moved = own.start..own.end - old.end + new.end;
    Some((parse(text, own)?, parse(after, moved)?))
}
