//! Restores the blanks that a reply has lost or gained, so that its edit is only what it meant.

use itertools::Itertools;
use regex::regex;
use similar::DiffTag;

use crate::domain::text::{diff, indent_of};

pub fn shift(line: &str, from: &str, to: &str) -> String {
    match line.strip_prefix(from) {
        Some(rest) if !line.trim().is_empty() => format!("{to}{rest}"),
        _ => line.to_owned(),
    }
}

/// The reply with the blanks of the lines that it rewrites. `as_given` keeps all but its depth.
pub fn respaced(old: &[String], mut new: Vec<String>, as_given: bool) -> Vec<String> {
    new.drain(..new.iter().take_while(|line| line.trim().is_empty()).count());
    if as_given {
        return reindent(old, new);
    }
    even_indents(old, &mut new);
    let mut new = reindent(old, new);
    restore_spacing(old, &mut new);
    new
}

/// For each line, whether it starts inside a string, and whether it ends inside one. Blanks
/// there are content.
fn in_strings(lines: &[String]) -> Vec<[bool; 2]> {
    let text = lines.join("\n");
    let literal = regex!(
        r#"(?s)""".*?"""|'''.*?'''|`[^`]*`|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\\n])*'|#[^\n]*|//[^\n]*"#
    );
    let mut marks = vec![[false; 2]; lines.len()];
    for found in literal.find_iter(&text) {
        let first = text[..found.start()].matches('\n').count();
        for line in first..first + found.as_str().matches('\n').count() {
            marks[line][1] = true;
            marks[line + 1][0] = true;
        }
    }
    marks
}

/// Gives the reply the window's indentation, in the file's own tabs or spaces.
fn reindent(old: &[String], mut new: Vec<String>) -> Vec<String> {
    let first_indent = |lines: &[String]| {
        lines
            .iter()
            .find(|l| !l.trim().is_empty())
            .map(|l| indent_of(l).to_owned())
    };
    let starts_with =
        |lines: &[String], blank: char| lines.iter().any(|line| line.starts_with(blank));
    if starts_with(old, '\t') && !starts_with(old, ' ') && !starts_with(&new, '\t') {
        for line in &mut new {
            let indent = indent_of(line);
            *line = shift(line, indent, &indent.replace("    ", "\t"));
        }
    }
    let (Some(to), Some(from)) = (first_indent(old), first_indent(&new)) else {
        return new;
    };
    if to == from {
        return new;
    }
    let shifted: Vec<String> = new
        .iter()
        // Lines further left than the window are inside a string, and were not moved.
        .map(|line| {
            if old.contains(line) && !line.starts_with(&to) {
                line.clone()
            } else {
                shift(line, &from, &to)
            }
        })
        .collect();
    // Sometimes only the first line has lost its indentation.
    let mut first_only = new;
    first_only[0] = shift(&first_only[0], &from, &to);
    let kept = |lines: &[String]| {
        lines
            .iter()
            .filter(|line| !line.trim().is_empty() && old.contains(line))
            .count()
    };
    // A new first line, such as an `if` around the rest, takes the rest with it.
    let same_start = old
        .iter()
        .find(|line| !line.trim().is_empty())
        .is_some_and(|line| strsim::sorensen_dice(line.trim(), first_only[0].trim()) >= 0.5);
    if same_start && kept(&first_only) > kept(&shifted) {
        first_only
    } else {
        shifted
    }
}

/// Small models scatter single extra spaces. This takes one off an odd indentation that the
/// window does not have.
fn even_indents(old: &[String], new: &mut [String]) {
    let known = |indent: &str| old.iter().any(|line| indent_of(line) == indent);
    let strings = in_strings(new);
    for (line, _) in new
        .iter_mut()
        .zip(strings)
        .filter(|(_, [starts_inside, _])| !starts_inside)
    {
        let indent = indent_of(line);
        if indent.len() % 2 == 1 && !indent.contains('\t') && !known(indent) {
            line.remove(0);
        }
    }
}

/// Gives back its own spacing to each line that differs in nothing else, and closes up new gaps
/// in the others. A line that moved by a whole level keeps its new indentation.
fn restore_spacing(old: &[String], new: &mut [String]) {
    let squeezed = |lines: &[String]| -> Vec<String> {
        let key = |line: &String| {
            diff::words(line)
                .into_iter()
                .filter(|word| !word.trim().is_empty())
                .join(" ")
        };
        lines.iter().map(key).collect()
    };
    let gap = regex!(
        r#"("(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|`[^`]*`?|  #.*|#.*|\s*//.*)| +( {2}#.*)| {2,}"#
    );
    let close_up = |line: &str| {
        gap.replace_all(line.trim_start(), |found: &regex::Captures| {
            found
                .get(1)
                .or(found.get(2))
                .map_or(" ", |kept| kept.as_str())
                .to_owned()
        })
        .into_owned()
    };
    let has_gaps = old.iter().any(|line| close_up(line) != line.trim_start());
    let strings = in_strings(new);
    for (tag, in_old, in_new) in diff::ops(&squeezed(old), &squeezed(new)) {
        for (nth, line) in new[in_new.clone()].iter_mut().enumerate() {
            if tag == DiffTag::Equal {
                let own = &old[in_old.start + nth];
                let moved = indent_of(own).len().abs_diff(indent_of(line).len());
                let by_levels = !own.trim().is_empty()
                    && (moved >= 4
                        || line.starts_with('\t')
                        || old.iter().any(|l| indent_of(l).len() % 4 == 2) && moved == 2);
                *line = if by_levels {
                    format!("{}{}", indent_of(line), own.trim_start())
                } else {
                    own.clone()
                };
            } else if !has_gaps && strings[in_new.start + nth] == [false; 2] {
                *line = format!("{}{}", indent_of(line), close_up(line).trim_end());
            }
        }
    }
}
