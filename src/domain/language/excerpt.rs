//! The one Python statement that a change lies in, parsed with only the headers around it.

use std::{
    collections::{HashMap, hash_map::Entry},
    ops::Range,
};

use tree_sitter::Node;

use super::PYTHON;
use super::syntax::{self, Syntax};
use crate::domain::text::Text;

/// Of one file. Changes to one statement share its old tree.
pub struct Excerpts<'a> {
    before: &'a Syntax,
    known: HashMap<Range<usize>, Syntax>,
}

impl<'a> Excerpts<'a> {
    pub fn of(before: &'a Syntax) -> Self {
        Self {
            before,
            known: HashMap::new(),
        }
    }

    /// Trees of the statement before and after, each over its whole text. `None` if the change is
    /// not inside one statement, or could give it another place in the file.
    pub fn around_change(&mut self, after: &Text) -> Option<(&Syntax, Syntax)> {
        let before = self.before;
        if before.language != &PYTHON || before.root().has_error() {
            return None;
        }
        let (old, new) = before.text.differing(after);
        let (headers, own) = parts(before, after, &old)?;
        let with_headers = |own: Range<usize>| [&headers[..], &[own]].concat();
        let moved = with_headers(own.start..own.end - old.end + new.end);
        let unchanged = match self.known.entry(own.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => slot.insert(Syntax::parse_parts(
                &before.path,
                &before.text,
                &with_headers(own),
            )?),
        };
        let changed = unchanged.with_parts(after, &moved)?;
        if unchanged.root().has_error() || changed.root().has_error() {
            return None;
        }
        Some((unchanged, changed))
    }
}

/// The headers of the definitions around the changed bytes, and the lines of their own statement.
fn parts(
    before: &Syntax,
    after: &Text,
    changed: &Range<usize>,
) -> Option<(Vec<Range<usize>>, Range<usize>)> {
    let text = &before.text;
    let whole_lines = |start: usize, end: usize| {
        let last = text.line_of(end.max(start + 1) - 1);
        text.line_start(text.line_of(start))..text.line_start(last) + text.raw_line(last).len()
    };
    let holds_it = |node: &Node| {
        let lines = whole_lines(node.start_byte(), node.end_byte());
        let opens_its_line = text.slice(lines.start..node.start_byte()).trim().is_empty();
        let keeps_its_column = (after.bytes().get(node.start_byte()))
            .is_some_and(|first| !first.is_ascii_whitespace() && *first != b'#');
        node.start_byte() <= changed.start
            && changed.end < lines.end
            && opens_its_line
            && keeps_its_column
    };
    let mut around = before.around(changed.start);
    around.retain(|node| syntax::is_statement(*node));
    let mut statements = around.into_iter().rev().take_while(holds_it).peekable();
    let mut headers = Vec::new();
    while let Some(statement) = statements.next() {
        let whole = whole_lines(statement.start_byte(), statement.end_byte());
        let definition = syntax::unwrapped(statement);
        if !syntax::is_function(definition) && !syntax::is_class(definition) {
            return Some((headers, whole));
        }
        let colon = (PYTHON.header_end)(definition)?;
        let header = whole_lines(statement.start_byte(), colon.end_byte());
        // The grammar takes a definition with no body.
        if changed.end <= colon.start_byte() {
            return Some((headers, header));
        }
        if statements.peek().is_none() {
            return Some((headers, whole));
        }
        headers.push(header);
    }
    None
}
