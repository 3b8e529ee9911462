//! Finds the code that a suggestion quotes, and puts the new code in its place.

use std::ops::Range;

use regex::regex;

use super::{ChangedFile, neighbours};
use crate::domain::language::syntax::Syntax;
use crate::domain::text::markdown::is_fence;
use crate::domain::text::{Text, indent_of};

pub struct Quote<'a> {
    pub existing: &'a str,
    pub improved: &'a str,
    /// Where the model says that it stands.
    pub first_line: Option<usize>,
    /// What the model says that the edit does.
    pub purpose: &'a str,
}

/// The 0-based lines that `existing` quotes, and the file with `improved` in their place.
pub fn rewrite(file: &ChangedFile, quote: &Quote) -> Result<(Range<usize>, Text), String> {
    let all = file.text.all_lines();
    let mut old = lines_of(quote.existing);
    let mut new = lines_of(quote.improved);
    let first_place = places(file, &all, &old).into_iter().next();
    if !first_place.is_some_and(|lines| may_hold_fences(file, &all, &lines)) {
        old = unwrapped(old);
        new = unwrapped(new);
    }
    let elides = |line: &String| {
        let elision = regex!(
            r"(?i)^\s*(#|//|/\*)?\s*(\.\.\.|…)\s*(\*/)?$|^\s*(#|//|/\*).*(\.\.\.|…).*(unchanged|existing|rest of|same as)|^\s*(#|//).*(rest of|existing code)"
        );
        elision.is_match(line)
    };
    if new.iter().filter(|line| elides(line)).count()
        > old.iter().filter(|line| elides(line)).count()
    {
        return Err("its new code leaves lines out".to_owned());
    }
    if places(file, &all, &old).is_empty() {
        (old, new) =
            whole_line(file, &old, &new).unwrap_or_else(|| (unmarked(&old), unmarked(&new)));
    }
    let found = places(file, &all, &old);
    let quoted = choose(file, found, quote.first_line)?;
    if let Some(line) = neighbours::dropped(&old, &new, quote.purpose) {
        return Err(format!(
            "it drops the line `{}`, and does not say so",
            line.trim()
        ));
    }
    let mut readings = Vec::new();
    let mut repeated = None;
    for lines in neighbours::spans(&all, &quoted, &new) {
        if !lines.clone().all(|line| file.knows(line + 1)) {
            continue;
        }
        let shown = if lines == quoted {
            &old[..]
        } else {
            &all[lines.clone()]
        };
        for block in reindented(&all[lines.clone()], shown, &new) {
            if let Some(line) = neighbours::repeated(&all, &lines, &block) {
                repeated = Some(line.trim().to_owned());
                continue;
            }
            let mut after = all.clone();
            after.splice(lines.clone(), block);
            readings.push((lines.clone(), file.text.with_lines(&after)?));
        }
    }
    let parses =
        |text: &Text| Syntax::parse(file.path(), text).is_none_or(|syntax| !syntax.has_error());
    let best = readings.iter().find(|(_, after)| parses(after));
    match (best.or(readings.first()), repeated) {
        (Some((lines, after)), _) if *after != file.text && old != new => {
            Ok((lines.clone(), after.clone()))
        }
        (None, Some(line)) => Err(format!(
            "it repeats the line `{line}`, which stands beside it"
        )),
        _ => Err("it changes nothing".to_owned()),
    }
}

/// Whether a fence at these lines would be the file's own, and not a wrapper of the model's.
fn may_hold_fences(file: &ChangedFile, all: &[String], lines: &Range<usize>) -> bool {
    if all[lines.clone()].iter().any(|line| is_fence(line)) {
        return true;
    }
    if file.path().is_prose() {
        let above = all[..lines.start].iter().filter(|line| is_fence(line));
        return above.count().is_multiple_of(2);
    }
    Syntax::parse(file.path(), &file.text).is_some_and(|syntax| syntax.continues_text(lines.start))
}

/// Without the fence that the model put around it.
fn unwrapped(lines: Vec<String>) -> Vec<String> {
    match &lines[..] {
        [open, code @ .., close] if is_fence(open) && is_fence(close) => lines_of(&code.join("\n")),
        _ => lines,
    }
}

/// For a quote of a part of one added line: that line, before and after.
fn whole_line(
    file: &ChangedFile,
    old: &[String],
    new: &[String],
) -> Option<(Vec<String>, Vec<String>)> {
    let ([part], [with]) = (old, new) else {
        return None;
    };
    let mut holding = file
        .added()
        .map(|(_, line)| line)
        .filter(|line| line.contains(part.trim()));
    let line = holding
        .next()
        .filter(|line| holding.next().is_none() && line.matches(part.trim()).count() == 1)?;
    Some((
        vec![line.to_owned()],
        vec![line.replace(part.trim(), with.trim())],
    ))
}

fn lines_of(code: &str) -> Vec<String> {
    code.trim_end()
        .lines()
        .skip_while(|line| line.trim().is_empty())
        .map(|line| line.trim_end().to_owned())
        .collect()
}

/// Without the line numbers and signs of the diff that it was copied from.
fn unmarked(lines: &[String]) -> Vec<String> {
    let filled = || lines.iter().filter(|line| !line.is_empty());
    let mark = if filled().all(|line| regex!(r"^\s*\d+( [ +]| ?$)").is_match(line)) {
        regex!(r"^\s*\d+ ?[ +]?")
    } else if filled().all(|line| line.starts_with(['+', ' '])) {
        regex!(r"^[ +]")
    } else {
        regex!(r"^\+")
    };
    lines
        .iter()
        .map(|line| mark.replace(line, "").into_owned())
        .collect()
}

/// Everywhere that the file has these lines, whatever their indentation and blank lines.
fn places(file: &ChangedFile, all: &[String], quoted: &[String]) -> Vec<Range<usize>> {
    let wanted: Vec<&str> = quoted
        .iter()
        .map(|line| line.trim())
        .filter(|line| !line.is_empty())
        .collect();
    let filled: Vec<(usize, &str)> = all
        .iter()
        .map(|line| line.trim())
        .enumerate()
        .filter(|(_, line)| !line.is_empty())
        .collect();
    let windows = filled
        .windows(wanted.len().max(1))
        .filter(|window| window.iter().map(|(_, line)| line).eq(&wanted));
    let ranges = windows.map(|window| window[0].0..window[window.len() - 1].0 + 1);
    ranges
        .filter(|lines| lines.clone().all(|line| file.knows(line + 1)))
        .collect()
}

/// Of several places, the one that the change added, or else shows, or else the model numbered.
fn choose(
    file: &ChangedFile,
    mut found: Vec<Range<usize>>,
    hint: Option<usize>,
) -> Result<Range<usize>, String> {
    type Test<'a> = &'a dyn Fn(&Range<usize>) -> bool;
    let tests: [Test; 3] = [
        &|lines| file.added().any(|(line, _)| lines.contains(&(line - 1))),
        &|lines| file.shows(&(lines.start + 1..=lines.end)),
        &|lines| hint == Some(lines.start + 1),
    ];
    for test in tests {
        if found.iter().any(test) {
            found.retain(test);
        }
    }
    match &found[..] {
        [only] => Ok(only.clone()),
        [] => Err(format!("the code that it quotes is not in {}", file.path())),
        _ => Err(format!(
            "the code that it quotes stands {} times in {}",
            found.len(),
            file.path()
        )),
    }
}

/// The new lines at the indentation of those that they replace, likeliest reading first. Some
/// replies indent every line but the first as the file does.
fn reindented(real: &[String], quoted: &[String], new: &[String]) -> Vec<Vec<String>> {
    let (Some(home), Some(first)) = (real.first().map(|line| indent_of(line)), new.first()) else {
        return vec![Vec::new()];
    };
    let own = indent_of(first).len();
    let shifted = new.iter().map(|line| match indent_of(line).len() {
        _ if line.is_empty() => String::new(),
        indent if indent >= own => format!("{home}{}", &line[own..]),
        indent => format!(
            "{}{}",
            &home[..home.len().saturating_sub(own - indent)],
            line.trim_start()
        ),
    });
    let first_only = [format!("{home}{}", first.trim_start())]
        .into_iter()
        .chain(new[1..].iter().cloned());
    let mut readings = vec![shifted.collect(), first_only.collect()];
    let indents = |lines: &[String]| {
        lines
            .iter()
            .skip(1)
            .filter(|line| !line.trim().is_empty())
            .map(|line| indent_of(line).len())
            .collect::<Vec<_>>()
    };
    if quoted.len() > 1 && indents(quoted) == indents(real) && indent_of(&quoted[0]) != home {
        readings.reverse();
    }
    readings
}
