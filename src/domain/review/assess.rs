//! A review: the model's assessment, with its line ranges checked, and our own scan for TODOs.

use itertools::Itertools;
use regex::regex;
use serde::Serialize;
use serde_json::Value;

use super::labels::Labelling;
use super::reply::{self, first_text, items, list, number, says_no, text};
use super::{Change, Note, NoteKind};
use crate::domain::text::markdown::{self, code_span, inline, paragraphs, sanitize};
use crate::domain::text::{RepoPath, Text, clip, non_empty};

const SECURITY_LABEL: &str = "Possible security concern";

/// A field is `None` when it was not asked for, or not answered.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Review {
    /// 1 to 5.
    pub effort: Option<usize>,
    /// 0 to 100.
    pub score: Option<usize>,
    pub has_tests: Option<bool>,
    /// Empty when there are none.
    pub security_concerns: Option<String>,
    pub tickets: Vec<Compliance>,
    pub todos: Vec<Todo>,
    pub split: Vec<Part>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Compliance {
    pub number: u64,
    pub met: Vec<String>,
    pub unmet: Vec<String>,
    /// What only a person can tell.
    pub to_check: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Todo {
    pub path: String,
    pub line: usize,
    pub text: String,
}

/// What could be a pull request of its own.
#[derive(Clone, Debug, Serialize)]
pub struct Part {
    pub title: String,
    pub files: Vec<String>,
}

/// The fields of a reply that is a review.
pub fn fields(reply: Value) -> Result<Value, String> {
    let fields = reply.get("review").cloned().unwrap_or(reply);
    // A reply that leaves the list out has not said that there are no issues.
    if fields.get("key_issues_to_review").is_none() {
        return Err("it has no `review` with `key_issues_to_review` in it".to_owned());
    }
    reply::main_list(&fields, "key_issues_to_review")?;
    Ok(fields)
}

fn effort_of(fields: &Value) -> Option<usize> {
    let (_, effort) = fields
        .as_object()?
        .iter()
        .find(|(key, _)| key.starts_with("estimated_effort"))?;
    number(effort).filter(|effort| (1..=5).contains(effort))
}

impl Review {
    /// Takes in one chunk's reply. The most severe assessment stands for the whole.
    pub fn add(&mut self, fields: &Value, change: &Change) {
        let given = |key: &str| fields.get(key).filter(|value| !value.is_null());
        self.effort = self.effort.max(effort_of(fields));
        let score = number(&fields["score"]).filter(|score| *score <= 100);
        self.score = self.score.into_iter().chain(score).min();
        self.has_tests = self
            .has_tests
            .max(given("relevant_tests").map(|tests| !says_no(tests)));
        if let Some(concerns) = given("security_concerns") {
            let all = self.security_concerns.get_or_insert_default();
            if !says_no(concerns) && !all.contains(&text(concerns)) {
                *all = paragraphs([all.clone(), text(concerns)]);
            }
        }
        for check in list(&fields["ticket_compliance_check"]).iter() {
            self.add_ticket(check, change);
        }
        for part in list(&fields["can_be_split"]) {
            let files = items(&part["relevant_files"])
                .into_iter()
                .filter_map(|name| Some(change.file(&name)?.path().to_string()));
            let part = Part {
                title: text(&part["title"]),
                files: files.collect(),
            };
            if !part.files.is_empty() {
                self.split.push(part);
            }
        }
    }

    fn add_ticket(&mut self, check: &Value, change: &Change) {
        let named = first_text(check, &["ticket", "ticket_url"]);
        let number = regex!(r"(\d+)\D*$")
            .captures(&named)
            .and_then(|found| found[1].parse().ok());
        let only = if change.tickets.len() == 1 {
            change.tickets.first()
        } else {
            None
        };
        let Some(number) = change
            .tickets
            .iter()
            .find(|ticket| Some(ticket.number) == number)
            .or(only)
            .map(|ticket| ticket.number)
        else {
            return;
        };
        let ticket = match self
            .tickets
            .iter()
            .position(|ticket| ticket.number == number)
        {
            Some(index) => &mut self.tickets[index],
            None => self.tickets.push_mut(Compliance {
                number,
                ..Compliance::default()
            }),
        };
        for (all, key) in [
            (&mut ticket.met, "fully_compliant_requirements"),
            (&mut ticket.unmet, "not_compliant_requirements"),
            (&mut ticket.to_check, "requires_further_human_verification"),
        ] {
            let fresh: Vec<String> = items(&check[key])
                .into_iter()
                .filter(|item| !all.contains(item))
                .collect();
            all.extend(fresh);
        }
        // One chunk cannot see what another does.
        ticket.unmet.retain(|item| !ticket.met.contains(item));
    }

    /// The effort and security labels. Old ones go only if `replacing`.
    pub fn labels(&self, effort: bool, security: bool, replacing: bool) -> Labelling {
        let named = |effort: usize| format!("Review effort {effort}/5");
        let effort = if effort { self.effort } else { None };
        let concerns = if security {
            self.security_concerns.as_ref()
        } else {
            None
        };
        let concerned = concerns.is_some_and(|concerns| !concerns.is_empty());
        let managed = effort
            .into_iter()
            .flat_map(|_| (1..=5).map(named))
            .chain(concerns.map(|_| SECURITY_LABEL.to_owned()));
        let mut chosen = Vec::from_iter(effort.map(named));
        if concerned {
            chosen.push(SECURITY_LABEL.to_owned());
        }
        Labelling {
            chosen,
            managed: if replacing {
                managed.collect()
            } else {
                Vec::new()
            },
        }
    }

    pub fn markdown(&self) -> String {
        let concerns = self.security_concerns.as_deref();
        let facts = [
            self.effort
                .map(|effort| format!("- **Effort to review:** {effort}/5")),
            self.score.map(|score| format!("- **Score:** {score}/100")),
            self.has_tests.map(|has| {
                format!(
                    "- **Tests:** {}",
                    if has {
                        "included"
                    } else {
                        "none for this change"
                    }
                )
            }),
            concerns
                .filter(|concerns| concerns.is_empty())
                .map(|_| "- **Security:** no concern found".to_owned()),
        ];
        let section = |title: &str, body: String| {
            if body.is_empty() {
                body
            } else {
                format!("### {title}\n\n{body}")
            }
        };
        let lines = |lines: Vec<String>| markdown::fitted(lines, "\n", 4_000);
        let tickets = self.tickets.iter().map(|ticket| {
            let compliance = match (ticket.met.is_empty(), ticket.unmet.is_empty()) {
                (false, true) if ticket.to_check.is_empty() => "met",
                (_, true) => "needs a person's check",
                (false, false) => "partly met",
                (true, false) => "not met",
            };
            let rows = [
                ("Met", &ticket.met),
                ("Not met", &ticket.unmet),
                ("To check", &ticket.to_check),
            ];
            let rows = rows.into_iter().flat_map(|(word, all)| {
                all.iter()
                    .map(move |item| format!("- {word}: {}", inline(item)))
            });
            section(
                &format!("Ticket #{}: {compliance}", ticket.number),
                lines(rows.collect()),
            )
        });
        let todos = self.todos.iter().map(|todo| {
            format!(
                "- {} {}",
                code_span(&format!("{}:{}", todo.path, todo.line)),
                code_span(&todo.text)
            )
        });
        let parts = self.split.iter().map(|part| {
            let files: Vec<String> = part.files.iter().map(|file| code_span(file)).collect();
            format!(
                "- {}: {}",
                inline(&part.title),
                crate::domain::text::list_some(files, 10)
            )
        });
        paragraphs(
            [
                facts.into_iter().flatten().join("\n"),
                section(
                    "Security concerns",
                    sanitize(&clip(concerns.unwrap_or_default(), 4_000)),
                ),
            ]
            .into_iter()
            .chain(tickets)
            .chain([
                section("New TODOs", lines(todos.collect())),
                section("Could be split into", lines(parts.collect())),
            ]),
        )
    }
}

/// The TODO comments that the change adds.
pub fn todos(change: &Change) -> Vec<Todo> {
    let marked = regex!(r"(?:#|//|/\*|--|<!--|^\s*\*|;).*?\b((?:TODO|FIXME|XXX|HACK)\b.*)");
    let mut todos = Vec::new();
    for file in &change.files {
        let added = file.added().filter(|(_, text)| {
            ["TODO", "FIXME", "XXX", "HACK"]
                .iter()
                .any(|word| text.contains(word))
        });
        todos.extend(added.filter_map(|(line, text)| {
            Some(Todo {
                path: file.path().to_string(),
                line,
                text: clip(&marked.captures(text)?[1], 200),
            })
        }));
    }
    todos
}

/// A file that the model was shown beside the diff, and the line if it was shown that too.
fn beside_the_diff<'a>(
    change: &'a Change,
    name: &str,
    line: usize,
) -> Option<(&'a RepoPath, &'a Text, Option<usize>)> {
    let name = name.trim().trim_matches(['`', '\'', '"']);
    let of_file = || {
        change
            .background
            .excerpts
            .iter()
            .filter(|it| it.path.as_str() == name)
    };
    if let Some(excerpt) = of_file().next() {
        let was_shown = line > 0 && of_file().any(|it| it.lines.contains(&(line - 1)));
        return Some((
            &excerpt.path,
            &excerpt.text,
            if was_shown { Some(line) } else { None },
        ));
    }
    let gone = change
        .gone
        .iter()
        .find(|file| file.path().as_str() == name)?;
    Some((gone.path(), &gone.text, None))
}

/// A reply's key issues. One whose lines are not in its file is kept, on no lines; one on a file
/// that the model was not shown is dropped, and `dropped` says so.
pub fn key_issues(fields: &Value, change: &Change, dropped: &mut Vec<String>) -> Vec<Note> {
    let mut notes = Vec::new();
    for issue in reply::list(&fields["key_issues_to_review"]) {
        let name = text(&issue["relevant_file"]);
        let body = text(&issue["issue_content"]);
        let title = non_empty(text(&issue["issue_header"])).unwrap_or_else(|| "Issue".to_owned());
        let title_start = clip(&title, 80);
        if body.is_empty() {
            dropped.push(format!("{title_start}: it says nothing"));
            continue;
        }
        let start = number(&issue["start_line"]).unwrap_or(0);
        let end = number(&issue["end_line"]).unwrap_or(start);
        let Some(file) = change.file(&name) else {
            match beside_the_diff(change, &name, start) {
                Some((path, text, line)) => {
                    let first = line.unwrap_or(1);
                    let note = Note::new(
                        NoteKind::Issue,
                        (path, text),
                        first..=first,
                        &title,
                        &title,
                        &body,
                    );
                    notes.push(Note {
                        placed: line.is_some(),
                        ..note
                    });
                }
                None => dropped.push(format!(
                    "{title_start}: {name} is not among the reviewed files"
                )),
            }
            continue;
        };
        let lines = start.min(end).max(1)..=start.max(end).min(file.line_count());
        let placed = !lines.is_empty() && file.knows(*lines.start());
        let first = file.added().next().map_or(1, |(line, _)| line);
        let lines = if placed { lines } else { first..=first };
        let note = Note::new(
            NoteKind::Issue,
            (file.path(), &file.text),
            lines,
            &title,
            &title,
            &body,
        );
        notes.push(Note { placed, ..note });
    }
    notes
}
