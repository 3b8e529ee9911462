//! A description: the model's summary, a diagram that is sure to render, and its place in a body.

use std::collections::BTreeMap;

use regex::regex;
use serde::Serialize;
use serde_json::Value;

use super::reply::{first_text, items, list, text};
use super::{Change, LeftOut};
use crate::domain::text::escape::one_line;
use crate::domain::text::markdown::{
    code_span, fenced, fitted, folded, inline, paragraphs, sanitize,
};
use crate::domain::text::{clip, non_empty};

const BLOCK: &str = "description";
const PARTS: [&str; 4] = ["type", "summary", "diagram", "walkthrough"];

#[derive(Clone, Debug, Default, Serialize)]
pub struct Description {
    #[serde(rename = "type")]
    pub types: Vec<String>,
    pub title: String,
    pub summary: String,
    /// Mermaid source.
    pub diagram: Option<String>,
    pub files: Vec<Walked>,
    /// Whether each kind of change has its sign before it.
    #[serde(skip)]
    pub icons: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Walked {
    pub path: String,
    pub label: String,
    pub change: String,
}

pub fn fields(reply: Value) -> Result<Value, String> {
    if text(&reply["description"]).is_empty() {
        Err("it has no `description` field".to_owned())
    } else {
        Ok(reply)
    }
}

impl Description {
    /// Takes in one chunk's reply.
    pub fn add(&mut self, fields: &Value, change: &Change) {
        for kind in items(&fields["type"])
            .iter()
            .flat_map(|kinds| kinds.split(','))
            .map(str::trim)
        {
            if !self
                .types
                .iter()
                .any(|known| known.eq_ignore_ascii_case(kind))
            {
                self.types.push(clip(kind, 50));
            }
        }
        if self.title.is_empty() {
            self.title = clip(&one_line(&text(&fields["title"])), 200);
        }
        let summary = text(&fields["description"]);
        if !self.summary.contains(&summary) {
            self.summary = format!("{}\n{summary}", self.summary).trim().to_owned();
        }
        self.diagram = self
            .diagram
            .take()
            .or_else(|| diagram(&text(&fields["changes_diagram"])));
        for entry in list(&fields["pr_files"]) {
            let path = change
                .file(&text(&entry["filename"]))
                .map(|file| file.path().to_string());
            if let Some(path) = path.filter(|path| self.files.iter().all(|file| file.path != *path))
            {
                let change = clip(
                    &first_text(entry, &["changes_title", "changes_summary"]),
                    300,
                );
                self.files.push(Walked {
                    path,
                    label: clip(&text(&entry["label"]), 40),
                    change,
                });
            }
        }
    }

    /// Gives every changed file its row, whatever the model passed over.
    pub fn complete(&mut self, change: &Change, left_out: &[LeftOut]) {
        let unread = left_out
            .iter()
            .map(|file| (file.path.clone(), format!("not read: {}", file.reason)));
        for (path, change) in unread.chain(
            change
                .files
                .iter()
                .map(|file| (file.path().to_string(), String::new())),
        ) {
            if self.files.iter().all(|file| file.path != path) {
                self.files.push(Walked {
                    path,
                    label: String::new(),
                    change,
                });
            }
        }
    }

    /// With its words passed through `mask`.
    pub fn masked(&self, mask: &dyn Fn(&str) -> String) -> Self {
        let file = |file: &Walked| Walked {
            change: mask(&file.change),
            ..file.clone()
        };
        Self {
            summary: mask(&self.summary),
            diagram: self.diagram.as_deref().map(mask),
            files: self.files.iter().map(file).collect(),
            ..self.clone()
        }
    }

    /// As the user edits it: the title as a heading, and then the text.
    pub fn editable(&self) -> String {
        format!("# {}\n\n{}", self.title, self.markdown())
    }

    fn part(&self, name: &str) -> String {
        match name {
            "type" => inline(&self.types.join(", ")),
            "summary" => sanitize(&clip(&self.summary, 8_000)),
            "diagram" => self
                .diagram
                .as_ref()
                .map(|source| fenced("mermaid", source))
                .unwrap_or_default(),
            _ if self.files.is_empty() => String::new(),
            _ => {
                let row = |file: &Walked| {
                    format!(
                        "| {} | {}{} | {} |",
                        code_span(&file.path),
                        if self.icons { icon(&file.label) } else { "" },
                        inline(&file.label),
                        inline(&file.change)
                    )
                };
                let table = format!(
                    "| File | Kind | Change |\n|---|---|---|\n{}",
                    fitted(self.files.iter().map(row), "\n", 25_000)
                );
                if self.files.len() > 8 {
                    folded(&format!("{} files", self.files.len()), &table)
                } else {
                    table
                }
            }
        }
    }

    pub fn markdown(&self) -> String {
        let headed = |heading: &str, part: &str| {
            non_empty(self.part(part)).map(|text| format!("{heading}{text}"))
        };
        let parts = [
            headed("**Type:** ", "type"),
            headed("### Summary\n\n", "summary"),
            headed("", "diagram"),
            headed("### Walkthrough\n\n", "walkthrough"),
        ];
        paragraphs(parts.into_iter().flatten())
    }

    /// A body with its markers filled in, so that a later run can fill them again. `None` if it has none.
    pub fn fill_markers(&self, body: &str) -> Option<String> {
        let filled = |body: String, name: &&str| {
            let wrapped = wrapped(name, &self.part(name));
            let markers = [
                format!("<!-- pr_agent:{name} -->"),
                format!("pr_agent:{name}"),
            ];
            let (start, end) = span(&body, name).or_else(|| {
                markers
                    .iter()
                    .find_map(|marker| body.find(marker).map(|at| (at, at + marker.len())))
            })?;
            Some(format!("{}{wrapped}{}", &body[..start], &body[end..]))
        };
        PARTS.iter().fold(None, |done: Option<String>, name| {
            filled(done.clone().unwrap_or_else(|| body.to_owned()), name).or(done)
        })
    }
}

fn icon(label: &str) -> &'static str {
    let icons = [
        ("bug", "🐞 "),
        ("enhance", "✨ "),
        ("test", "🧪 "),
        ("doc", "📝 "),
        ("config", "🔧 "),
        ("depend", "📦 "),
    ];
    let label = label.to_lowercase();
    let found = icons.into_iter().find(|(word, _)| label.contains(word));
    found.map_or("", |(_, icon)| icon)
}

/// The rows of the table of files that we have left in a body.
pub fn walkthrough(body: &str) -> String {
    let Some((start, end)) = span(body, "walkthrough").or_else(|| span(body, BLOCK)) else {
        return String::new();
    };
    let rows = body[start..end]
        .lines()
        .filter(|line| line.starts_with("| `"));
    rows.collect::<Vec<_>>().join("\n")
}

/// The two parts of what `editable` gave.
pub fn title_and_text(edited: &str) -> (String, String) {
    let titled = edited
        .strip_prefix("# ")
        .and_then(|rest| rest.split_once('\n'));
    let (title, text) = titled.unwrap_or(("", edited));
    (title.trim().to_owned(), text.trim().to_owned())
}

/// A new title that keeps the old one's mark of a draft.
pub fn retitled(old: &str, new: &str) -> String {
    let draft = regex!(r"(?i)^(WIP:|Draft:|\[WIP\]|\[Draft\]) *");
    format!(
        "{}{}",
        draft.find(old).map_or("", |mark| mark.as_str()),
        draft.replace(new, "")
    )
}

fn wrapped(name: &str, content: &str) -> String {
    // Words of the model's must not pass for a marker on the next run.
    let content = content.replace("pr_agent:", "pr_agent\u{2060}:");
    format!("<!-- fixdeck:{name} -->\n{content}\n\n<!-- /fixdeck:{name} -->")
}

/// Where our block of this name stands in a body.
fn span(body: &str, name: &str) -> Option<(usize, usize)> {
    let open = format!("<!-- fixdeck:{name} -->");
    let close = format!("<!-- /fixdeck:{name} -->");
    let end = body.find(&close)?;
    Some((body[..end].rfind(&open)?, end + close.len()))
}

/// What people have written in a body.
pub fn authors_text(body: &str) -> String {
    let without = |body: String, name: &&str| match span(&body, name) {
        Some((start, end)) => format!("{}{}", &body[..start], &body[end..]),
        None => body,
    };
    PARTS
        .iter()
        .chain(&[BLOCK])
        .fold(body.to_owned(), without)
        .trim()
        .to_owned()
}

/// A body with our one block added or replaced, and all else as it was.
pub fn with_block(body: &str, block: &str) -> String {
    match span(body, BLOCK) {
        Some((start, end)) => format!(
            "{}{}{}",
            &body[..start],
            wrapped(BLOCK, block),
            &body[end..]
        ),
        None if body.trim().is_empty() => wrapped(BLOCK, block),
        None => format!("{body}\n\n{}", wrapped(BLOCK, block)),
    }
}

/// Reads the nodes and arrows out of a model's flowchart, and writes them again with our own ids
/// and quoted labels. `None` if it has no arrow.
fn diagram(source: &str) -> Option<String> {
    const MAX_ARROWS: usize = 40;
    let arrow = regex!(
        r#"\s*(?:--\s*"?([^">|-][^">|]*?)"?\s*)?(?:-{2,}>|-\.+->|={2,}>|-{3,}|->>?)\s*(?:\|"?([^|]*?)"?\|)?\s*"#
    );
    let node = regex!(r#"^([^\[({"]*?)\s*([\[({"].*[\])}"])?(?::::\w+)?$"#);
    let clean = |label: &str| {
        let label = regex!(r"<br\s*/?>|\\n").replace_all(unbracketed(label), " ");
        clip(
            &one_line(
                &label
                    .replace(['"', '`'], "'")
                    .replace(['<', '>', '#', '|', ';', '%', '@', '\\'], " "),
            ),
            60,
        )
    };
    let mut ids = BTreeMap::new();
    let mut labels = Vec::<String>::new();
    let mut arrows = Vec::new();
    let mut number_of = |written: &str| {
        let found = node.captures(written.trim())?;
        let label = found
            .get(2)
            .map(|label| clean(label.as_str()))
            .filter(|label| !label.is_empty());
        let id = non_empty(clean(&found[1])).or(label.clone())?;
        let number = *ids.entry(id.clone()).or_insert_with(|| {
            labels.push(id);
            labels.len() - 1
        });
        if let Some(label) = label {
            labels[number] = label;
        }
        Some(number)
    };
    let source = regex!(r"(?m)^\s*(flowchart|graph)\s+\w\w\b;?").replace_all(source, "");
    for line in source
        .split(['\n', ';'])
        .filter(|line| !regex!(r"^\s*(```|%%|subgraph|style|class|click|linkStyle)").is_match(line))
    {
        let nodes: Vec<Option<usize>> = arrow.split(line).map(&mut number_of).collect();
        for (pair, found) in nodes.windows(2).zip(arrow.captures_iter(line)) {
            let label = found
                .get(1)
                .or(found.get(2))
                .map(|label| clean(label.as_str()))
                .filter(|label| !label.is_empty());
            arrows.extend(pair[0].zip(pair[1]).map(|(from, to)| (from, label, to)));
        }
    }
    let named = |number: usize| format!("n{number}[\"{}\"]", labels[number]);
    let lines = arrows.iter().take(MAX_ARROWS).map(|(from, label, to)| {
        let label = label
            .as_ref()
            .map(|label| format!("|\"{label}\"|"))
            .unwrap_or_default();
        format!("\n  {} -->{label} {}", named(*from), named(*to))
    });
    let direction = if labels.len() > 5 { "TD" } else { "LR" };
    if arrows.is_empty() {
        return None;
    }
    Some(format!(
        "flowchart {direction}{}",
        lines.collect::<String>()
    ))
}

/// A label without the brackets and quotes that give its node a shape.
fn unbracketed(label: &str) -> &str {
    let pairs = [('[', ']'), ('(', ')'), ('{', '}'), ('"', '"')];
    let inside = |(open, close): (char, char)| label.strip_prefix(open)?.strip_suffix(close);
    pairs
        .into_iter()
        .find_map(inside)
        .map_or(label, unbracketed)
}

#[cfg(test)]
mod tests {
    use super::diagram;

    #[test]
    fn a_diagram_is_written_again_in_a_form_that_renders() {
        let written = "```mermaid\ngraph TD;\n  end[parse(x) \"raw\"] -- calls --> B{`ok`?} -->|yes| C\n  C((Done<br/>now))\n  click C \"http://x\"";
        let expected = "flowchart LR\n  n0[\"parse(x) 'raw'\"] -->|\"calls\"| n1[\"'ok'?\"]\n  n1[\"'ok'?\"] -->|\"yes\"| n2[\"Done now\"]";
        assert_eq!(diagram(written).unwrap(), expected);
        assert_eq!(diagram("```mermaid\nflowchart LR...\n```"), None);
    }
}
