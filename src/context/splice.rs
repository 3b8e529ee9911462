//! Puts a model's rewritten window back into its file, or says why the reply is refused.

use std::collections::HashSet;

use super::{
    imports, outline,
    reply::Parts,
    respace::{self, shift},
    syntax::{self, Language, Syntax},
    window::{Scope, Window},
};
use crate::{
    signal::Kind,
    text::{RepoPath, Text, indent_of, regex},
};

#[derive(Debug)]
pub struct Spliced {
    pub text: Text,
    pub imports: Vec<String>,
    pub warnings: Vec<String>,
}

/// The error is worded for the user and for the model, which gets it with the retry.
pub fn splice(
    path: &RepoPath,
    text: &Text,
    window: &Window,
    reply: &Parts,
) -> Result<Spliced, String> {
    if reply.open {
        return Err("the reply was cut off inside its code block".into());
    }
    let language = Language::of(path);
    let file = text.all_lines();
    let old = &file[window.lines.clone()];
    let (mut new, mut needed) = pick_block(language, old, reply)?;
    if let Some(line) = new.iter().find(|line| elides(line) && !holds(old, line)) {
        return Err(format!(
            "the reply leaves code out ({:?}); it must give every line",
            line.trim()
        ));
    }
    let window_has_imports = old
        .iter()
        .any(|line| indent_of(line).is_empty() && is_import(language, line).is_some());
    let hoist = language.filter(|_| window.scope != Scope::Imports && !window_has_imports);
    needed.extend(strip_surroundings(hoist, &file, window, &mut new)?);
    if window.scope == Scope::Docstring {
        complete_docstring(old, &mut new);
    }
    // Where the blanks are what the finding is about, the reply's own count.
    let about_blanks = window
        .targets
        .iter()
        .any(|t| t.kind == Kind::Format || regex!(r"^([EW][123]\d\d|D2\d\d)$").is_match(&t.rule));
    if !about_blanks {
        respace::even_indents(old, &mut new);
    }
    let mut new = respace::reindent(old, new);
    if !about_blanks {
        respace::restore_spacing(old, &mut new);
    }
    let mut lines = [&file[..window.lines.start], &new, &file[window.lines.end..]].concat();
    let is_format = window
        .targets
        .iter()
        .any(|t| t.kind == Kind::Format || &*t.rule == "W292");
    if window.lines.end == file.len() && (is_format || text.bytes().is_empty()) {
        lines.push(String::new());
    }
    let mut spliced = Spliced {
        text: text.with_lines(&lines)?,
        imports: Vec::new(),
        warnings: Vec::new(),
    };
    if let (Some(before), Some(after)) = (
        Syntax::parse(path, text),
        Syntax::parse(path, &spliced.text),
    ) {
        if window.scope == Scope::Docstring {
            if !outline::same_but_for_docstrings(&before, &after) {
                return Err("the reply changes code; a docstring fix must change the docstring and nothing else".into());
            }
            needed.clear();
        } else if before.language == Language::Python {
            drop_unasked_docstrings(&before, &after, &mut spliced)?;
            needed.extend(imports::implied(text, &new.join("\n")));
        }
    }
    // An import that the new code does not mention was only echoed, or made up.
    let mentioned: HashSet<&str> = new
        .iter()
        .flat_map(|line| regex!(r"\w+").find_iter(line))
        .map(|w| w.as_str())
        .collect();
    let used = |statement: &String| {
        let bound = statement
            .rsplit(' ')
            .next()
            .and_then(|name| name.split('.').next());
        language != Some(Language::Python)
            || statement.contains("__future__")
            || bound.is_some_and(|name| mentioned.contains(name))
    };
    spliced.imports = needed
        .into_iter()
        .filter(|s| used(s) && !imports::has(&spliced.text, s))
        .collect();
    spliced.imports.sort();
    spliced.imports.dedup();
    if spliced.text == *text && spliced.imports.is_empty() {
        return Err("the reply changes nothing".into());
    }
    Ok(spliced)
}

fn is_import(language: Option<Language>, line: &str) -> Option<Vec<String>> {
    imports::statements(language?, line)
}

fn holds(lines: &[String], line: &str) -> bool {
    lines
        .iter()
        .any(|other| other.split_whitespace().eq(line.split_whitespace()))
}

fn code(lines: &[String]) -> impl DoubleEndedIterator<Item = &str> {
    lines
        .iter()
        .map(|line| line.trim())
        .filter(|line| !line.is_empty())
}

/// The block that rewrites the window, and the imports that other blocks hold.
fn pick_block(
    language: Option<Language>,
    old: &[String],
    reply: &Parts,
) -> Result<(Vec<String>, Vec<String>), String> {
    if let [only] = &reply.blocks[..] {
        return Ok((only.clone(), Vec::new()));
    }
    let only_imports = |block: &[String]| {
        code(block)
            .map(|line| is_import(language, line))
            .collect::<Option<Vec<_>>>()
    };
    let (extra, rest): (Vec<_>, Vec<_>) = reply
        .blocks
        .iter()
        .partition(|block| only_imports(block).is_some() && only_imports(old).is_none());
    let joined = |lines: &[String]| code(lines).collect::<Vec<_>>().join("\n");
    let likeness = |block: &[String]| strsim::sorensen_dice(&joined(old), &joined(block));
    // A block that repeats the window is the "before" of a before and after.
    let changed = rest
        .into_iter()
        .filter(|block| joined(block) != joined(old));
    let best = changed.max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let best = best.ok_or(if reply.blocks.is_empty() {
        "the reply has no fenced code block"
    } else {
        "the reply changes nothing"
    })?;
    Ok((
        best.clone(),
        extra
            .into_iter()
            .filter_map(|block| only_imports(block))
            .flatten()
            .flatten()
            .collect(),
    ))
}

fn elides(line: &str) -> bool {
    regex!(
        r"(?ix) ^\s*(\.\.\.|…)\s*(\(|\#|//|/\*|$) | (\#|//|/\*|<!--) \s* [(\[]? \s* ( \.\.\. | … )
        | (\#|//|/\*|<!--) .* ( \b(rest|remainder)\ of\ (the\ )?(\w+\ )?(code|function|method|class|file|body|implementation|logic)
          | \brest\ (is\ )?(unchanged|the\ same) | \b(existing|remaining|original|previous|other|your)\ (code|methods|logic|lines|implementation)
          | \b(remains?|stays?)\ (unchanged|the\ same) | same\ as\ (before|above) | omitted\ for\ brevity | code\ (goes\ )?here | [\#/]\s*unchanged\s*$ )"
    )
    .is_match(line)
}

/// Removes what the reply repeats from outside the window, and returns the imports before it.
fn strip_surroundings(
    hoist: Option<Language>,
    file: &[String],
    window: &Window,
    new: &mut Vec<String>,
) -> Result<Vec<String>, String> {
    let (above, old, below) = (
        &file[..window.lines.start],
        &file[window.lines.clone()],
        &file[window.lines.end..],
    );
    let first = code(old).next().unwrap_or_default();
    let mut needed = Vec::new();

    // What stands above the window, in order, and ends right before it.
    let echoed = (1..=code(above).count().min(code(new).count()))
        .rev()
        .find(|&n| {
            let rest_starts_alike = code(new)
                .nth(n)
                .is_some_and(|line| strsim::sorensen_dice(line, first) >= 0.5);
            rest_starts_alike
                && code(new).next() != Some(first)
                && code(above).rev().take(n).eq(code(new)
                    .take(n)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .rev())
        });
    let mut skip = echoed.unwrap_or(0);
    let likeness = |line: &String| strsim::sorensen_dice(line.trim(), first);
    let start = (0..new.len())
        .rev()
        .max_by(|&a, &b| likeness(&new[a]).total_cmp(&likeness(&new[b])));
    let start = start.filter(|&at| likeness(&new[at]) >= 0.5);
    let mut leading = true;
    let mut index = 0;
    new.retain(|line| {
        index += 1;
        let blank = line.trim().is_empty();
        if skip > 0 {
            skip -= usize::from(!blank);
            return false;
        }
        let before_start = start.is_some_and(|start| index <= start);
        if let Some(statements) =
            is_import(hoist, line).filter(|_| (leading || before_start) && !holds(old, line))
        {
            needed.extend(statements);
            return false;
        }
        let from_reference = before_start
            && leading
            && !holds(old, line)
            && (holds(above, line) || holds(below, line));
        leading &= blank || from_reference;
        !leading
    });

    // What follows the window, unless the window itself ends that way.
    let kept: Vec<&str> = code(new).collect();
    let echoed = (1..kept.len()).rev().find(|&n| {
        let (head, tail) = kept.split_at(kept.len() - n);
        let ends_window = code(old).rev().take(n).eq(tail.iter().rev().copied());
        code(below).take(n).eq(tail.iter().copied()) && (!ends_window || head.ends_with(tail))
    });
    let mut cut = echoed.unwrap_or(0);
    while new
        .last()
        .is_some_and(|line| cut > 0 || line.trim().is_empty())
    {
        cut -= usize::from(new.pop().is_some_and(|line| !line.trim().is_empty()));
    }

    let repeats = |neighbour: Option<&str>| {
        neighbour.is_some_and(|line| line.len() > 12 && holds(new, line) && !holds(old, line))
    };
    if window.scope != Scope::Docstring
        && (repeats(code(above).next_back()) || repeats(code(below).next()))
    {
        return Err("the reply changes code outside the lines that it was given".into());
    }
    Ok(needed)
}

/// A reply that is only a docstring goes under the header, or at the top of a module.
fn complete_docstring(old: &[String], new: &mut Vec<String>) {
    let quoted = |line: &str| regex!(r#"^\s*r?("""|''')"#).is_match(line);
    let only_docstring = regex!(r#"(?s)\A\s*r?(""".*"""|'''.*''')\s*\z"#).is_match(&new.join("\n"));
    if !only_docstring || old.first().is_none_or(|line| quoted(line)) {
        return;
    }
    let header: Vec<String> = old
        .iter()
        .take_while(|line| !quoted(line))
        .cloned()
        .collect();
    if regex!(r"^\s*(async def|def|class) ").is_match(&header[0]) {
        let outer = indent_of(&header[0]);
        let inner = format!(
            "{outer}{}",
            if outer.contains('\t') { "\t" } else { "    " }
        );
        let from = indent_of(&new[0]).to_owned();
        let docstring: Vec<String> = new.iter().map(|line| shift(line, &from, &inner)).collect();
        *new = [header, docstring].concat();
    } else {
        new.push(String::new());
        new.extend(header);
    }
}

/// Small models like to document what they touch.
fn drop_unasked_docstrings(
    before: &Syntax,
    after: &Syntax,
    spliced: &mut Spliced,
) -> Result<(), String> {
    let bare: HashSet<String> = outline::definitions(before)
        .into_iter()
        .filter(|d| syntax::docstring(d.node).is_none())
        .map(|d| d.name)
        .collect();
    let existing: HashSet<String> = syntax::descendants(before.root())
        .filter(|n| syntax::is_bare_string(*n))
        .map(|n| before.source(n))
        .collect();
    let mut lines = spliced.text.all_lines();
    let count = lines.len();
    for definition in outline::definitions(after)
        .iter()
        .rev()
        .filter(|d| bare.contains(&d.name))
    {
        let added = syntax::docstring(definition.node)
            .filter(|node| !existing.contains(&after.source(*node)));
        let Some(docstring) = added.filter(|node| node.next_named_sibling().is_some()) else {
            continue;
        };
        let mut range = after.lines(docstring);
        if range.start >= after.header(definition.node).end {
            range.end += usize::from(
                lines
                    .get(range.end)
                    .is_some_and(|line| line.trim().is_empty()),
            );
            lines.drain(range);
        }
    }
    if lines.len() < count {
        spliced.text = before.text.with_lines(&lines)?;
        spliced
            .warnings
            .push("The model added a docstring that nobody asked for; it was left out".into());
    }
    Ok(())
}
