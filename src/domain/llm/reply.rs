//! Takes a model's reply apart: its thinking, its prose, its code and its score.

use regex::regex;
use serde::{Deserialize, Serialize};

use crate::domain::text::escape::one_line;
use crate::domain::text::markdown::{is_bare_fence, is_fence};
use crate::domain::text::{clip, indent_of};

/// A reply so far, or a whole one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// What the endpoint sent as reasoning, apart from the content.
    pub reasoning: String,
    pub content: String,
}

#[derive(Debug, Default)]
pub struct Parts {
    pub thinking: String,
    /// The content without the thinking.
    pub answer: String,
    pub prose: String,
    pub blocks: Vec<Vec<String>>,
    /// Whether the last block has no closing fence yet.
    pub open: bool,
}

impl Reply {
    pub fn parts(&self) -> Parts {
        let content = self.content.trim_start_matches(['\n', '\r']);
        let opened = regex!(r"\A\s*<think(ing)?>").find(content);
        // Some templates put the opening tag in the prompt, so only the closing one arrives.
        let closed = match opened {
            Some(_) => regex!(r"</think(ing)?>").find(content),
            None => regex!(r"(?mR)</think(ing)?>[ \t]*$").find(content),
        };
        let (thought, answer) = match (opened, closed) {
            (_, Some(close)) => (
                &content[opened.map_or(0, |tag| tag.end())..close.start()],
                &content[close.end()..],
            ),
            (Some(open), None) => (&content[open.end()..], ""),
            (None, None) if "<thinking>".starts_with(content.trim()) => ("", ""),
            (None, None) => ("", content),
        };
        let thinking = format!("{}{thought}", self.reasoning).trim().to_owned();
        let mut parts = Parts {
            thinking,
            answer: answer.to_owned(),
            ..Parts::default()
        };
        let mut fence: Option<(String, usize)> = None;
        for line in answer.lines() {
            let mark = line.trim();
            let indent = indent_of(line).len();
            match (&fence, parts.blocks.last_mut()) {
                (Some((open, at)), _)
                    if mark.starts_with(open)
                        && mark.trim_matches(['`', '~']).is_empty()
                        && indent <= at + 3 =>
                {
                    fence = None;
                }
                (Some(_), Some(block)) => block.push(line.to_owned()),
                _ => match regex!(r"^(.*?)(`{3,}|~{3,})[\w+#.: /-]*$").captures(mark) {
                    Some(opening) => {
                        parts.prose.extend([&opening[1], "\n"]);
                        fence = Some((opening[2].to_owned(), indent));
                        parts.blocks.push(Vec::new());
                    }
                    None => parts.prose.extend([line, "\n"]),
                },
            }
        }
        parts.open = fence.is_some();
        parts.prose = regex!(r"\n{2,}")
            .replace_all(parts.prose.trim(), "\n")
            .into_owned();
        parts
    }
}

impl Parts {
    /// The same reply, read as one block whose code holds fences as long as its own. `None` if it
    /// cannot be that.
    pub fn as_one_block(&self) -> Option<Self> {
        let lines: Vec<&str> = self.answer.lines().collect();
        let first = lines.iter().position(|line| is_fence(line))?;
        let opening = regex!("`+|~+").find(lines[first])?.as_str();
        let is_as_long = |line: &&str| is_fence(line) && line.trim_start().starts_with(opening);
        let last = lines.iter().rposition(is_as_long)?;
        let code = lines.get(first + 1..last)?;
        if !code.iter().any(is_as_long) || !is_bare_fence(lines[last]) {
            return None;
        }
        Some(Self {
            blocks: vec![code.iter().map(|line| (*line).to_owned()).collect()],
            ..Self::default()
        })
    }

    /// The reason in a reply of `LEAVE: reason`. After a block of code, the word is only prose.
    pub fn reason_to_leave(&self) -> Option<String> {
        let leave = regex!(r"(?ms)^[ \t>#*_`]*LEAVE[*_`]*:[*_`]*(.*?)(?:\n\s*(?:\n|```)|\z)");
        let found = leave.captures(&self.answer)?;
        let before = &self.answer[..found.get(0)?.start()];
        let opens_the_reply = regex!(r"\A\s*(```\w*\s*)?\z").is_match(before);
        if !self.blocks.is_empty() && !opens_the_reply {
            return None;
        }
        let mut reason = one_line(&found[1]);
        if found[0].trim_start().starts_with('`') {
            reason = reason.trim_end_matches('`').to_owned();
        }
        match reason.trim_matches(['*', ' ']) {
            "" => Some("it gave no reason".to_owned()),
            reason => Some(clip(reason, 300)),
        }
    }
}

/// A model's opinion of a fix. It is advice, never a verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    /// 0 to 10. `None` when reflection failed, and `reason` says how.
    pub value: Option<u8>,
    pub reason: String,
}

impl Score {
    pub fn missing(reason: impl Into<String>) -> Self {
        Self {
            value: None,
            reason: reason.into(),
        }
    }

    /// Reads `Score: 8`, `8/10`, a leading number, or the same as JSON or YAML.
    pub fn read(answer: &str) -> Self {
        let labelled = regex!(
            r#"(?i)(?:score|rating)["'*\s]*(?:[:=]|is|of)?["'*\s]*(-?\d+(?:\.\d+)?)(?:\s*(?:/|out of)\s*(\d+))?"#
        );
        let bare = regex!(
            r"(?:\A[\s*]*(-?\d+(?:\.\d+)?)(?:\s*(?:/|out of)\s*(\d+))?)|\b(\d+(?:\.\d+)?)\s*(?:/|out of)\s*(10)\b"
        );
        let pattern = if labelled.is_match(answer) {
            labelled
        } else {
            bare
        };
        let value = |found: regex::Captures| {
            let mut numbers = found.iter().skip(1).flatten().map(|number| number.as_str());
            let value: f32 = numbers.next()?.parse().ok()?;
            if !(0.0..=10.0).contains(&value) || numbers.next().is_some_and(|scale| scale != "10") {
                return None;
            }
            Some(value.round() as u8)
        };
        let mut values: Vec<Option<u8>> = pattern.captures_iter(answer).map(value).collect();
        values.dedup();
        let [Some(value)] = values[..] else {
            return Self::missing("the reflection gave no single score from 0 to 10");
        };
        let reason = match regex!(r#"(?is)\b(?:reason(?:ing)?|why)["'*\s]*[:=][\s*|>]*(.*)"#)
            .captures(answer)
        {
            Some(reason) => pattern.replace(&reason[1], "").into_owned(),
            None => pattern.replace(answer, "").into_owned(),
        };
        let reason = reason
            .trim_matches(|c: char| c.is_whitespace() || "\"`{},*-:".contains(c))
            .trim_start_matches('.');
        Self {
            value: Some(value),
            reason: clip(&one_line(reason), 400),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_score_or_none() {
        let cases = [
            (
                "Score: 8\nReason: It is minimal.",
                Some(8),
                "It is minimal.",
            ),
            (
                "```json\n{\"score\": 3, \"reason\": \"Drops a check\"}\n```",
                Some(3),
                "Drops a check",
            ),
            ("**Score:** 10/10 - fine", Some(10), "fine"),
            ("7\nGood enough", Some(7), "Good enough"),
            ("I would give it 6 out of 10", Some(6), "I would give it"),
        ];
        for (answer, value, reason) in cases {
            assert_eq!(
                Score::read(answer),
                Score {
                    value,
                    reason: reason.into()
                },
                "{answer}"
            );
        }
        for answer in [
            "Looks fine",
            "Score: 42",
            "Score: 4/5",
            "score: -1",
            "score: 9\nscore: 2",
            "",
        ] {
            assert_eq!(Score::read(answer).value, None, "{answer}");
        }
    }

    #[test]
    fn thinking_is_never_the_answer_at_any_point_of_the_stream() {
        let content = "<think>try\n```\nwrong\n```\n</think>\n```python\nright\n```\nWhy.";
        for end in 0..=content.len() {
            let parts = Reply {
                reasoning: String::new(),
                content: content[..end].into(),
            }
            .parts();
            assert!(
                !parts.answer.contains("wrong") && !parts.answer.contains('<'),
                "{parts:?}"
            );
        }
        let parts = Reply {
            reasoning: String::new(),
            content: content.into(),
        }
        .parts();
        assert_eq!(
            (parts.blocks, parts.prose.as_str()),
            (vec![vec!["right".to_owned()]], "Why.")
        );
    }
}
