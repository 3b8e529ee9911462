//! Puts a model's rewritten window back into its file, or says why the reply is refused.

use std::{collections::HashSet, sync::Arc};

use itertools::Itertools;
use regex::regex;

use super::reply::Parts;
use super::respace::{self, shift};
use super::window::{Scope, Window};
use super::{align, definitions, fences};
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::language::{Language, PYTHON, imports, outline};
use crate::domain::rules::Tag;
use crate::domain::signal::{Kind, Signal};
use crate::domain::text::{RepoPath, Text, indent_of};

#[derive(Debug)]
pub struct Spliced {
    pub text: Text,
    pub imports: Vec<String>,
    pub warnings: Vec<String>,
}

/// `reference` is the read-only code that the model was shown. The error is worded for the user
/// and for the model, which gets it with the retry.
pub fn splice(
    path: &RepoPath,
    text: &Text,
    window: &Window,
    reference: &str,
    reply: &Parts,
) -> Result<Spliced, String> {
    let put = |reply: &Parts| splice_block(path, text, window, reference, reply);
    let Some(whole) = reply.as_one_block() else {
        return put(reply);
    };
    if Language::of(path).is_some() {
        return match put(&whole) {
            Ok(spliced) if fences::stand_in_text(path, &spliced.text) => Ok(spliced),
            _ => put(reply),
        };
    }
    if fences::are_the_files(path, &text.lines(window.lines.clone()), reply, &whole)? {
        return put(&whole);
    }
    put(reply)
}

fn splice_block(
    path: &RepoPath,
    text: &Text,
    window: &Window,
    reference: &str,
    reply: &Parts,
) -> Result<Spliced, String> {
    if reply.open {
        return Err("the reply was cut off inside its code block".into());
    }
    let language = Language::of(path);
    let before = Syntax::parse(path, text);
    let file = text.all_lines();
    let old = &file[window.lines.clone()];
    let (mut block, mut needed) = pick_block(language, old, reply)?;
    if let Some(line) = block
        .iter()
        .find(|line| elides(line) && !holds(&file, line))
    {
        return Err(format!(
            "the reply leaves code out ({:?}); it must give every line",
            line.trim()
        ));
    }
    if window.scope == Scope::Docstring {
        complete_docstring(old, &mut block);
    }
    let window_has_imports = old
        .iter()
        .any(|line| indent_of(line).is_empty() && is_import(language, line).is_some());
    if window.scope != Scope::Imports && !window_has_imports {
        needed.extend(take_imports(language, &file, old, &mut block));
    }
    let mut brought = Vec::new();
    if let Some(before) = before
        .as_ref()
        .filter(|before| may_bring_definitions(before, window))
    {
        brought = definitions::take(before, &mut block);
    }
    // The reply may open with some of the reference, which stands elsewhere in the file.
    let reference: Vec<String> = reference.lines().map(String::from).collect();
    let echo = block
        .iter()
        .take_while(|line| line.trim().is_empty() || (holds(&reference, line) && !holds(old, line)))
        .count();
    let readings = [&block[..], &block[echo..]].map(|block| {
        (
            align::region(&file, before.as_ref(), &window.lines, block),
            block,
        )
    });
    let ((_, region), block) = readings
        .into_iter()
        .min_by_key(|((cost, _), _)| *cost)
        .ok_or("the reply is empty")?;

    // Where the blanks are what the finding is about, the reply's own count.
    let about_blanks = window
        .targets
        .iter()
        .any(|t| t.kind == Kind::Format || t.has(Tag::Blanks));
    let block = respace::respaced(&file[region.clone()], block.to_vec(), about_blanks);
    let within = window.lines.start - region.start..window.lines.end - region.start;
    let part = align::part(&file[region.clone()], &within, &block)
        .ok_or("the reply changes code outside the lines that it was given")?;
    let mut new = part.lines;
    let with = |range: &std::ops::Range<usize>, new: &[String]| {
        let mut lines = [&file[..range.start], new, &file[range.end..]].concat();
        let ends_the_file = window
            .targets
            .iter()
            .any(|t| t.kind == Kind::Format || t.has(Tag::FinalNewline))
            || text.bytes().is_empty();
        if range.end == file.len() && ends_the_file {
            lines.push(String::new());
        }
        text.with_lines(&lines)
    };
    let mut spliced = Spliced {
        text: with(&window.lines, &new)?,
        imports: Vec::new(),
        warnings: Vec::new(),
    };
    if part.strays {
        spliced
            .warnings
            .push("The model changed other lines too; that was left out".to_owned());
    }
    if let (Some(before), Some(after)) = (&before, Syntax::parse(path, &spliced.text)) {
        if window.scope == Scope::Docstring {
            let whole = Syntax::parse(path, &with(&region, &block)?);
            if !outline::same_but_for_docstrings(before, &after)
                || whole.is_some_and(|whole| part.strays && !outline::same_code(before, &whole))
            {
                return Err(
                    "the reply changes code; a docstring fix must change the docstring and \
                     nothing else"
                        .into(),
                );
            }
            needed.clear();
        } else if let Some(name) = repeated_definition(before, &after) {
            return Err(format!(
                "the reply repeats `{name}`, which is outside the lines that it was given"
            ));
        } else if before.language == &PYTHON {
            drop_unasked_docstrings(before, &after, &mut spliced)?;
            if !brought.is_empty()
                && let Some(after) = Syntax::parse(path, &spliced.text)
            {
                let lines = definitions::insert(&after, window.lines.start, &brought);
                spliced.text = spliced.text.with_lines(&lines)?;
                new.extend(brought.concat());
            }
            needed.extend(crate::domain::language::python::implied_imports(
                text,
                &new.join("\n"),
            ));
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
        language != Some(&PYTHON)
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

/// At the top level, or after a rename, a new name at the margin is the window's own.
fn may_bring_definitions(file: &Syntax, window: &Window) -> bool {
    let in_definition = |target: &Arc<Signal>| {
        let around = file.around(target.span.start);
        around.into_iter().any(syntax::is_function) && !target.has(Tag::Renames)
    };
    file.language == &PYTHON
        && window.scope != Scope::Docstring
        && window.targets.iter().all(in_definition)
}

fn is_import(language: Option<&Language>, line: &str) -> Option<Vec<String>> {
    (language?.imports)(line.trim())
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
    language: Option<&Language>,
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
    let joined = |lines: &[String]| code(lines).join("\n");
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
    let elision = regex!(
        r"(?ix) ^\s*(\.\.\.|…)\s*(\(|\#|//|/\*|$)
        | (\#|//|/\*|<!--) \s* [(\[]? \s* ( \.\.\. | … | unchanged\s*[)\]]?$ | same\ as\ (before|above)
          | (the\ |keep\ )* ( (rest|remainder)\ (of\b|is\b|unchanged|the\ same|stays|remains) | (existing|remaining|original|previous|other|your)\ (code|methods|logic|lines|implementation)\b ) )
        | ^\s*(\#|//|/\*) .* ( \b(remains?|stays?)\ (unchanged|the\ same)\W*$ | omitted\ for\ brevity | code\ goes\ here )"
    );
    elision.is_match(line)
}

/// Takes the new imports out of the lines before the reply's code. Those that the file has are
/// left, since they may be part of a reply that repeats the whole file.
fn take_imports(
    language: Option<&Language>,
    file: &[String],
    old: &[String],
    block: &mut Vec<String>,
) -> Vec<String> {
    let in_brackets = regex!(r"(?m)^from [\w.]+ import \([\w\s,]+\)");
    let on_one_line = |found: &regex::Captures| {
        if file.join("\n").contains(&found[0]) {
            found[0].to_owned()
        } else {
            crate::domain::text::escape::one_line(&found[0])
        }
    };
    *block = in_brackets
        .replace_all(&block.join("\n"), on_one_line)
        .lines()
        .map(String::from)
        .collect();
    let mut needed = Vec::new();
    let mut opening = true;
    let whole_file =
        code(file).next() == code(block).next() && code(block).count() > 2 * code(old).count() + 2;
    block.retain(|line| {
        let statements = if (opening || indent_of(line).is_empty()) && !holds(old, line) {
            is_import(language, line)
        } else {
            None
        };
        opening &= statements.is_some() || line.trim().is_empty();
        let stays = statements.is_none() || (whole_file && holds(file, line));
        needed.extend(statements.into_iter().flatten());
        stays
    });
    needed
}

/// A definition that the edit has copied, beside or inside itself.
fn repeated_definition(before: &Syntax, after: &Syntax) -> Option<String> {
    let names = |syntax| {
        outline::definitions(syntax)
            .into_iter()
            .filter_map(|definition| syntax.name(definition.node))
            .collect::<Vec<_>>()
    };
    let old = names(before);
    let new = names(after);
    let times =
        |names: &[String], name: &String| names.iter().filter(|other| *other == name).count();
    let qualified: Vec<String> = outline::definitions(after)
        .into_iter()
        .map(|definition| definition.name)
        .collect();
    let doubled = |name: &String| {
        qualified.iter().any(|q| {
            q.ends_with(&format!("{name}.{name}"))
                || (q.rsplit('.').next() == Some(name) && times(&qualified, q) > 1)
        })
    };
    old.iter()
        .find(|name| times(&new, name) > times(&old, name) && doubled(name))
        .cloned()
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
    } else if code(&header).next().is_some() {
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
