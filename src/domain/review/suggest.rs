//! Code suggestions: we find the code that each quotes, make it an edit, and filter and rank them.

use std::ops::Range;

use regex::regex;
use serde_json::Value;

use super::reply::{self, first_text, number, text};
use super::{Change, ChangedFile, Note, NoteKind};
use crate::domain::language::syntax::Syntax;
use crate::domain::llm::reply::Score;
use crate::domain::text::escape::one_line;
use crate::domain::text::secret::Masker;
use crate::domain::text::{Text, clip, indent_of, non_empty};

/// The suggestion as a note with its edit, or why it is dropped.
pub fn note(
    suggestion: &Value,
    change: &Change,
    model: &str,
    masker: &Masker,
) -> Result<Note, String> {
    let body = text(&suggestion["suggestion_content"]);
    let title = first_text(
        suggestion,
        &[
            "one_sentence_summary",
            "suggestion_summary",
            "suggestion_content",
        ],
    );
    let dropped = |cause: &str| {
        format!(
            "{}: {cause}",
            clip(
                &one_line(if title.is_empty() {
                    "A suggestion"
                } else {
                    &title
                }),
                80
            )
        )
    };
    let (Some(existing), Some(improved), false) = (
        suggestion["existing_code"].as_str(),
        suggestion["improved_code"].as_str(),
        title.is_empty(),
    ) else {
        return Err(dropped(
            "it lacks existing_code, improved_code or one_sentence_summary",
        ));
    };
    let name = text(&suggestion["relevant_file"]);
    let file = change
        .file(&name)
        .ok_or_else(|| dropped(&format!("{name} is not among the reviewed files")))?;
    let (lines, after) = rewrite(
        file,
        &masker.restore(existing),
        &masker.restore(improved),
        number(&suggestion["relevant_lines_start"]),
    )
    .map_err(|cause| dropped(&cause))?;
    let label = non_empty(text(&suggestion["label"]).to_lowercase());
    let body = if body == title { "" } else { &body };
    let note = Note::new(
        NoteKind::Suggestion,
        (file.path(), &file.text),
        lines.start + 1..=lines.end,
        label.as_deref().unwrap_or("general"),
        &title,
        body,
    );
    Ok(note.with_edit(&file.text, &after, model))
}

/// The 0-based lines that `existing` quotes, and the file with `improved` in their place.
fn rewrite(
    file: &ChangedFile,
    existing: &str,
    improved: &str,
    hint: Option<usize>,
) -> Result<(Range<usize>, Text), String> {
    let mut old = lines_of(existing);
    let mut new = lines_of(improved);
    let all = file.text.all_lines();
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
    let lines = choose(file, found, hint)?;
    let texts = reindented(&all[lines.clone()], &old, &new)
        .into_iter()
        .map(|block| {
            let mut all = all.clone();
            all.splice(lines.clone(), block);
            file.text.with_lines(&all)
        });
    let texts = texts.collect::<Result<Vec<_>, _>>()?;
    let parses =
        |text: &&Text| Syntax::parse(file.path(), text).is_none_or(|syntax| !syntax.has_error());
    let after = texts
        .iter()
        .find(parses)
        .or(texts.first())
        .filter(|after| **after != file.text && old != new);
    Ok((lines, after.ok_or("it changes nothing")?.clone()))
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
    let code = regex!(r"(?s)\A\s*```\w*\r?\n(.*?)\r?\n\s*```\s*\z").replace(code, "$1");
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

/// One score for each suggestion, in order. If the counts differ, no score can be trusted.
pub fn scores(reply: &Value, count: usize) -> Result<Vec<Score>, String> {
    let all = reply::main_list(reply, "code_suggestions")?;
    if all.len() != count {
        return Ok(vec![
            Score::missing(format!(
                "the reflection gave {} scores for {count} suggestions",
                all.len()
            ));
            count
        ]);
    }
    let score = |item: &Value| {
        let given = first_text(item, &["suggestion_score", "score"]);
        // A negative score is the model's way to call a suggestion invalid.
        let value = if given.starts_with('-') {
            Some(0)
        } else {
            Score::read(&given).value
        };
        match value {
            Some(_) => Score {
                value,
                reason: clip(&one_line(&first_text(item, &["why", "reason"])), 400),
            },
            None => Score::missing("the reflection gave no score from 0 to 10"),
        }
    };
    Ok(all.iter().map(score).collect())
}

/// The best first, without repeats and low scores. One with no score stays, after the others.
pub fn ranked(
    mut notes: Vec<Note>,
    least: u8,
    most: usize,
    dropped: &mut Vec<String>,
) -> Vec<Note> {
    notes.sort_by_key(|note| std::cmp::Reverse(note.score()));
    let mut kept: Vec<Note> = Vec::new();
    for note in notes {
        let repeats = |other: &Note| {
            other.title().eq_ignore_ascii_case(note.title())
                || (other.path() == note.path() && other.replacement() == note.replacement())
        };
        let cause = match note.score() {
            Some(score) if score < least.max(1) => format!("it scored {score}"),
            _ if kept.iter().any(repeats) => "it repeats another".to_owned(),
            _ if kept.len() >= most => format!("improve.max is {most}"),
            _ => {
                kept.push(note);
                continue;
            }
        };
        dropped.push(format!("{}: {cause}", clip(note.title(), 80)));
    }
    kept
}
