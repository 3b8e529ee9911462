//! What a reviewer has written and not yet posted, and the files that they have read.

use std::{collections::BTreeMap, ops::RangeInclusive};

use serde::{Deserialize, Serialize};

use super::conversation::{Place, Side};
use crate::domain::text::{RepoPath, Text};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Drafts {
    pub drafts: Vec<Draft>,
    /// Each file with what it held then, so that a later change takes the mark away.
    viewed: BTreeMap<RepoPath, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draft {
    pub subject: Subject,
    pub body: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// The review's own text.
    Summary,
    Lines(Lines),
    /// By the thread's key.
    Reply(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lines {
    pub path: RepoPath,
    pub side: Side,
    /// 1-based. `None` for a whole file, and when the code is no longer there.
    pub numbers: Option<RangeInclusive<usize>>,
    /// By which they are found again after a push.
    pub code: Vec<String>,
}

impl Lines {
    pub fn of(path: &RepoPath, side: Side, numbers: RangeInclusive<usize>, text: &Text) -> Self {
        Self {
            path: path.clone(),
            side,
            code: text.lines(numbers.start() - 1..*numbers.end()),
            numbers: Some(numbers),
        }
    }

    pub fn whole_file(path: &RepoPath) -> Self {
        Self {
            path: path.clone(),
            side: Side::New,
            numbers: None,
            code: Vec::new(),
        }
    }

    /// Its last line, which is where a forge shows a comment.
    pub fn place(&self) -> Place {
        Place {
            path: self.path.to_string(),
            side: self.side,
            line: self.numbers.as_ref().map(|numbers| *numbers.end()),
        }
    }

    /// Moves to the nearest place at which the file has this code now.
    pub fn find_again(&mut self, text: &Text) {
        if self.code.is_empty() {
            return;
        }
        let was = self.numbers.as_ref().map_or(1, |numbers| *numbers.start());
        let all = text.all_lines();
        let found = (1..)
            .zip(all.windows(self.code.len()))
            .filter(|(_, lines)| *lines == self.code);
        let nearest = found
            .map(|(first, _)| first)
            .min_by_key(|first: &usize| first.abs_diff(was));
        self.numbers = nearest.map(|first| first..=first + self.code.len() - 1);
    }
}

impl Drafts {
    pub fn body(&self, subject: &Subject) -> &str {
        let found = self.drafts.iter().find(|draft| draft.subject == *subject);
        found.map_or("", |draft| &draft.body)
    }

    /// A blank text removes the draft.
    pub fn set(&mut self, subject: &Subject, body: &str) {
        let at = self
            .drafts
            .iter()
            .position(|draft| draft.subject == *subject);
        match at {
            Some(at) if body.trim().is_empty() => drop(self.drafts.remove(at)),
            Some(at) => self.drafts[at].body = body.to_owned(),
            None if body.trim().is_empty() => {}
            None => self.drafts.push(Draft {
                subject: subject.clone(),
                body: body.to_owned(),
            }),
        }
    }

    pub fn on_lines(&self) -> impl Iterator<Item = (&Lines, &str)> {
        self.drafts.iter().filter_map(|draft| match &draft.subject {
            Subject::Lines(lines) => Some((lines, draft.body.as_str())),
            _ => None,
        })
    }

    pub fn is_viewed(&self, path: &RepoPath, text: &Text) -> bool {
        self.viewed.get(path) == Some(&text.id().to_string())
    }

    pub fn set_viewed(&mut self, path: &RepoPath, text: &Text, viewed: bool) {
        if viewed {
            self.viewed.insert(path.clone(), text.id().to_string());
        } else {
            self.viewed.remove(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_follows_its_code_and_is_on_no_line_while_that_is_gone() {
        let path = RepoPath::new("a.py").unwrap();
        let mut lines = Lines::of(&path, Side::New, 4..=4, &Text::new("x\na\nb\nx\n"));
        for (text, expected) in [
            ("n\nx\na\nb\nx\n", Some(5..=5)),
            ("a\nb\n", None),
            ("a\nx\n", Some(2..=2)),
        ] {
            lines.find_again(&Text::new(text));
            assert_eq!(lines.numbers, expected);
        }
    }
}
