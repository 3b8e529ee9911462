//! Restores the blanks that a reply has lost or gained, so that its edit is only what it meant.

use similar::DiffTag;

use crate::text::{diff, indent_of, regex};

pub fn shift(line: &str, from: &str, to: &str) -> String {
    match line.strip_prefix(from) {
        Some(rest) if !line.trim().is_empty() => format!("{to}{rest}"),
        _ => line.to_owned(),
    }
}

/// Gives the reply the window's indentation, in the file's own tabs or spaces.
pub fn reindent(old: &[String], mut new: Vec<String>) -> Vec<String> {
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
    if kept(&first_only) > kept(&shifted) {
        first_only
    } else {
        shifted
    }
}

/// Small models scatter single extra spaces. This takes one off an odd indentation that the
/// window does not have.
pub fn even_indents(old: &[String], new: &mut [String]) {
    let known = |indent: &str| old.iter().any(|line| indent_of(line) == indent);
    for line in new {
        let indent = indent_of(line);
        if indent.len() % 2 == 1 && !indent.contains('\t') && !known(indent) {
            line.remove(0);
        }
    }
}

/// Gives back its own spacing to each line that differs in nothing else, and closes up new gaps
/// in the others. A line that moved by a whole level keeps its new indentation.
pub fn restore_spacing(old: &[String], new: &mut [String]) {
    let squeezed = |lines: &[String]| -> Vec<String> {
        let key = |line: &String| {
            diff::words(line)
                .into_iter()
                .filter(|word| !word.trim().is_empty())
                .collect::<Vec<_>>()
                .join(" ")
        };
        lines.iter().map(key).collect()
    };
    let gap = regex!(r#"("[^"]*"?|'[^']*'?|(?:  )?#.*|\s*//.*)| {2,}"#);
    let close_up = |line: &str| {
        gap.replace_all(line.trim_start(), |found: &regex::Captures| {
            found.get(1).map_or(" ", |kept| kept.as_str()).to_owned()
        })
        .into_owned()
    };
    let has_gaps = old.iter().any(|line| close_up(line) != line.trim_start());
    for (tag, in_old, in_new) in diff::ops(&squeezed(old), &squeezed(new)) {
        for (nth, line) in new[in_new].iter_mut().enumerate() {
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
            } else if !has_gaps {
                *line = format!(
                    "{}{}",
                    indent_of(line),
                    close_up(&regex!(r" {3,}#").replace(line, "  #")).trim_end()
                );
            }
        }
    }
}
