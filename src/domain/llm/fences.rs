//! A reply with more than two fences is several blocks, or one whose code holds fences. This tells
//! which.

use super::reply::Parts;
use crate::domain::language::syntax::Syntax;
use crate::domain::text::markdown::{fences_pair_up, is_fence};
use crate::domain::text::{RepoPath, Text};

/// Whether code parses, with each of its fences inside a string or a comment.
pub fn stand_in_text(path: &RepoPath, text: &Text) -> bool {
    let Some(syntax) = Syntax::parse(path, text) else {
        return false;
    };
    let mut fences = (0..text.line_count()).filter(|line| is_fence(&text.line(*line)));
    // In JavaScript two fences make a template string of the prose between them.
    let opens_a_string = |line: usize| {
        let start = text.line_start(line);
        syntax
            .around(text.content(line).end)
            .iter()
            .any(|node| node.kind() == "template_string" && node.start_byte() >= start)
    };
    !syntax.has_error() && fences.all(|line| syntax.continues_text(line) && !opens_a_string(line))
}

/// For a file that we cannot parse. `blocks` and `whole` are the two readings of the reply.
pub fn are_the_files(
    path: &RepoPath,
    old: &[String],
    blocks: &Parts,
    whole: &Parts,
) -> Result<bool, String> {
    let shows_the_old = blocks
        .blocks
        .iter()
        .any(|block| block.join("\n").trim() == old.join("\n").trim());
    let may_hold_fences = path.is_prose() || old.iter().any(|line| is_fence(line));
    if (shows_the_old && !blocks.open) || !may_hold_fences {
        return Ok(false);
    }
    if fences_pair_up(whole.blocks.iter().flatten().map(String::as_str)) {
        return Ok(true);
    }
    Err(
        "the reply's code holds a fence, so its end is in doubt; put four backticks around it"
            .into(),
    )
}
