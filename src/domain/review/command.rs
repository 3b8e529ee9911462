//! The pipelines by name, and a slash command in a comment.

use std::ops::RangeInclusive;

use regex::regex;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pipeline {
    Review,
    Describe,
    Improve,
    AddDocs,
    Ask,
    Changelog,
    Labels,
    HelpDocs,
}

/// Each pipeline's name, and PR-Agent's names for it.
const NAMES: [(Pipeline, &[&str]); 8] = [
    (
        Pipeline::Review,
        &["review", "review_pr", "auto_review", "answer"],
    ),
    (Pipeline::Describe, &["describe", "describe_pr"]),
    (Pipeline::Improve, &["improve", "improve_code"]),
    (Pipeline::AddDocs, &["add-docs", "add_docs"]),
    (Pipeline::Ask, &["ask", "ask_question", "ask_line"]),
    (Pipeline::Changelog, &["changelog", "update_changelog"]),
    (Pipeline::Labels, &["labels", "generate_labels"]),
    (Pipeline::HelpDocs, &["help-docs", "help_docs"]),
];

impl Pipeline {
    fn names(self) -> &'static [&'static str] {
        NAMES[self as usize].1
    }

    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    pub fn aliases(self) -> &'static [&'static str] {
        &self.names()[1..]
    }

    pub fn makes_edits(self) -> bool {
        matches!(self, Self::Improve | Self::AddDocs | Self::Changelog)
    }
}

/// Some lines of a changed file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selected {
    pub path: String,
    pub lines: RangeInclusive<usize>,
}

impl std::str::FromStr for Selected {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let read = || {
            let found = regex!(r"^(.+):(\d+)(?:-(\d+))?$").captures(text)?;
            let first: usize = found[2].parse().ok()?;
            let last = found
                .get(3)
                .map_or(Some(first), |last| last.as_str().parse().ok())?;
            if 1 > first || first > last {
                return None;
            }
            Some(Self {
                path: found[1].to_owned(),
                lines: first..=last,
            })
        };
        read().ok_or_else(|| "write it as PATH:LINE or PATH:FIRST-LAST".to_owned())
    }
}

/// One run of a pipeline.
#[derive(Clone, Debug)]
pub struct PipelineRequest {
    pub pipeline: Pipeline,
    /// For a review, the author's answer to a question.
    pub question: String,
    pub selected: Option<Selected>,
    pub incremental: bool,
    /// Whether a review sets a commit status.
    pub check: bool,
    /// Whether a review is only its audit, with no model.
    pub only_audit: bool,
    /// Whether a question is about fixdeck, and not about the repository.
    pub own_docs: bool,
    /// Each as `key=value`.
    pub overrides: Vec<String>,
}

impl PipelineRequest {
    pub fn audit() -> Self {
        Self {
            only_audit: true,
            ..Self::new(Pipeline::Review)
        }
    }

    pub fn new(pipeline: Pipeline) -> Self {
        Self {
            pipeline,
            question: String::new(),
            selected: None,
            incremental: false,
            check: false,
            only_audit: false,
            own_docs: false,
            overrides: Vec::new(),
        }
    }

    /// `None` for what is no command of ours: other bots have commands too.
    pub fn parse(comment: &str) -> Option<Result<Self, String>> {
        let found = regex!(r"(?s)^/([\w-]+)(?:\s+(.*))?$").captures(comment.trim())?;
        let name = found[1].to_lowercase();
        let rest = found.get(2).map_or("", |rest| rest.as_str());
        let own_docs = name == "help";
        let pipeline = NAMES
            .iter()
            .find(|(_, names)| names.contains(&name.as_str()))
            .map(|(pipeline, _)| *pipeline);
        let pipeline = match pipeline {
            Some(pipeline) => pipeline,
            None if own_docs => Pipeline::HelpDocs,
            None => return None,
        };
        let mut request = Self {
            own_docs,
            ..Self::new(pipeline)
        };
        let asks = matches!(request.pipeline, Pipeline::Ask | Pipeline::HelpDocs);
        // A question is prose, in which an apostrophe opens no quote.
        let option = regex!(
            r#"(?:^|\s)(?:--(\w+\.[\w.]+)=("[^"]*"|'[^']*'|\S*)|(-i|--incremental|--check)\b)"#
        );
        let rest = option.replace_all(rest, |found: &regex::Captures| {
            match found.get(3) {
                Some(_) if asks || name == "answer" => return found[0].to_owned(),
                Some(flag) if flag.as_str() == "--check" => request.check = true,
                Some(_) => request.incremental = true,
                None => request
                    .overrides
                    .push(format!("{}={}", &found[1], unquoted(&found[2]))),
            }
            String::new()
        });
        request.question = unquoted(rest.trim()).to_owned();
        Some(
            match request
                .question
                .split_whitespace()
                .find(|word| word.starts_with("--"))
            {
                Some(unknown) if !asks && name != "answer" => Err(format!(
                    "{unknown} is no option of /{name}; write --section.key=value"
                )),
                _ if asks && request.question.is_empty() => Err(HELP.to_owned()),
                _ => Ok(request),
            },
        )
    }
}

pub const HELP: &str = "The commands are /review (with -i, only what is new), /answer TEXT to review \
                    again with your answer to a question, /describe, /improve, \
                    /add-docs, /changelog, /labels, /ask QUESTION, /help-docs QUESTION on this \
                    repository's docs, and /help QUESTION on fixdeck's.";

fn unquoted(text: &str) -> &str {
    let inside = |quote: char| {
        text.strip_prefix(quote)?
            .strip_suffix(quote)
            .filter(|inner| !inner.contains(quote))
    };
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

/// Whether a comment may set this key: only how one answer is worded and shown. Models, endpoints,
/// budgets, paths, tools and what runs by itself are not among them.
pub fn may_override(key: &str) -> bool {
    let allowed = regex!(
        r"(?x)^(
          review\.(effort|score|tests|security|tickets|todos|split|max_issues|inline|persistent|instructions)
        | describe\.(title|diagram|walkthrough|as_comment|markers|labels|icons|inline_files|update_notice|persistent|instructions)
        | improve\.(per_chunk|max|min_score|only_problems|publish|inline_score|persistent|plain_hunks|instructions)
        | (add_docs|ask|changelog|pull)\.instructions | changelog\.link | pull\.(language|help_text) | plan\.docstring_style
        )$"
    );
    allowed.is_match(key)
}
