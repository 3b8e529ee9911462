//! Keeps a suggestion off the lines beside it. Models quote one span, and rewrite a wider or a
//! narrower one.

use std::ops::Range;

use regex::regex;

use crate::domain::text::indent_of;

/// How many lines on each side count as beside a span.
const NEAR: usize = 2;

fn filled(lines: &[String]) -> impl DoubleEndedIterator<Item = (usize, &String)> {
    lines
        .iter()
        .enumerate()
        .filter(|(_, line)| !line.trim().is_empty())
}

fn holds(lines: &[String], line: &str) -> bool {
    lines.iter().any(|other| other.trim() == line.trim())
}

fn depth(line: &str) -> isize {
    indent_of(line).len().cast_signed()
}

/// The spans that the new code may be meant for, the widest first: the quoted one, with those of
/// its neighbours that the new code begins or ends with.
pub fn spans(file: &[String], quoted: &Range<usize>, new: &[String]) -> Vec<Range<usize>> {
    let old: Vec<&String> = filled(&file[quoted.clone()])
        .map(|(_, line)| line)
        .collect();
    let new: Vec<&String> = filled(new).map(|(_, line)| line).collect();
    let above: Vec<(usize, &String)> = filled(&file[..quoted.start]).collect();
    let below: Vec<(usize, &String)> = filled(&file[quoted.end..]).collect();
    let same = |real: &[(usize, &String)], own: &[&String]| {
        real.iter()
            .map(|(_, line)| line.trim())
            .eq(own.iter().map(|line| line.trim()))
    };
    let mut start = quoted.start;
    let mut end = quoted.end;
    // The new code's first line and the file's that it is set at, for comparing depths.
    let (Some(own_first), Some(mut real_first)) = (new.first(), old.first().copied()) else {
        return vec![quoted.clone()];
    };
    for count in 1..new.len().min(above.len() + 1) {
        let real = &above[above.len() - count..];
        let is_quoted = own_first.trim() == old[0].trim();
        let lines_up = depth(new[count]) - depth(own_first) == depth(old[0]) - depth(real[0].1);
        if same(real, &new[..count]) && lines_up && !is_quoted {
            start = real[0].0;
            real_first = real[0].1;
        }
    }
    for count in 1..new.len().min(below.len() + 1) {
        let real = &below[..count];
        let own = &new[new.len() - count..];
        let is_quoted = old
            .last()
            .is_some_and(|last| last.trim() == own[count - 1].trim() && count == 1);
        let lines_up = depth(own[0]) - depth(own_first) == depth(real[0].1) - depth(real_first);
        if same(real, own) && lines_up && !is_quoted {
            end = quoted.end + real[count - 1].0 + 1;
        }
    }
    let mut spans = vec![
        start..end,
        start..quoted.end,
        quoted.start..end,
        quoted.clone(),
    ];
    spans.dedup();
    spans
}

/// A line beside the span that does something, and that the new code would do a second time.
pub fn repeated<'a>(file: &'a [String], span: &Range<usize>, new: &[String]) -> Option<&'a String> {
    let only_steers = regex!(
        r"(?x)^\W*$ | ^\W*(return|raise|throw|break|continue|pass|else|try|finally|except|end|fi|done)\b
        | ^\s*(if\ err\ !=\ nil|@|\#\[|```)"
    );
    let above = filled(&file[..span.start]).rev().take(NEAR);
    let below = filled(&file[span.end..]).take(NEAR);
    let mut beside = above.chain(below).map(|(_, line)| line);
    beside.find(|line| {
        !only_steers.is_match(line) && holds(new, line) && !holds(&file[span.clone()], line)
    })
}

/// A line at the edge of the quote that the new code has no trace of, while it rewrites the rest
/// and its purpose speaks of no removal. It was quoted only to show the place.
pub fn dropped<'a>(old: &'a [String], new: &[String], purpose: &str) -> Option<&'a String> {
    let removes = regex!(
        r"(?i)\b(remov|delet|drop|unused|duplicat|redundant|needless|unnecessary|replac|instead|inlin|simplif|merg|combin|dead)"
    );
    let only_deletes = filled(new).all(|(_, line)| holds(old, line));
    if only_deletes || removes.is_match(purpose) || filled(old).count() < 2 {
        return None;
    }
    let kept = format!("{}\n{purpose}", new.join("\n")).to_lowercase();
    let closes_by_itself = regex!(r"\b(with|defer|using)\b").is_match(&new.join("\n"));
    let does = regex!(
        r"^\s*(?:await |let |mut |const |var )*(?:[\w.]+\.)?(\w+)\s*(?:!?\(|[-+*/|:]?=[^=])"
    );
    let is_lost = |line: &&String| {
        let Some(found) = does.captures(line) else {
            return false;
        };
        let name = found[1].to_lowercase();
        let is_handled =
            closes_by_itself && regex!("close|release|lock|acquire|dispose").is_match(&name);
        let is_mentioned = regex!(r"\w+")
            .find_iter(&kept)
            .any(|word| word.as_str() == name);
        !is_handled && !is_mentioned
    };
    // If nothing else is left of the quote either, the whole of it was rewritten.
    let is_rewritten = |line: &String| {
        new.iter()
            .any(|own| strsim::sorensen_dice(own.trim(), line.trim()) > 0.6)
    };
    if !old.iter().any(is_rewritten) {
        return None;
    }
    let edges = [old.first(), old.last()].into_iter().flatten();
    edges.filter(|line| !is_rewritten(line)).find(is_lost)
}
