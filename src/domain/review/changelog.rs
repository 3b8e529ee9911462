//! Adds entries to a changelog: under its Unreleased heading, in its own style, and once.

use std::ops::Range;

use regex::regex;

use super::reply;
use crate::domain::text::escape::one_line;
use crate::domain::text::{Text, clip};

pub const NAMES: [&str; 8] = [
    "CHANGELOG.md",
    "CHANGES.md",
    "HISTORY.md",
    "NEWS.md",
    "CHANGELOG.rst",
    "CHANGES.rst",
    "HISTORY.rst",
    "CHANGELOG",
];
const NEW_FILE: [&str; 2] = ["# Changelog", ""];

pub struct ChangelogEntry {
    /// Such as "Added" or "Fixed". It counts only in a file that has such sections.
    pub section: String,
    pub text: String,
}

/// A reply's entries: as YAML, or as the bullets of a changelog under their headings.
pub fn entries(answer: &str) -> Result<Vec<ChangelogEntry>, String> {
    let entry = |section: &str, text: &str| ChangelogEntry {
        section: regex!(r"^\p{L}[\p{L} ]{0,30}")
            .find(section)
            .map_or("Changed", |name| name.as_str().trim())
            .to_owned(),
        text: clip(text.trim_start_matches(['-', '*', ' ']), 500),
    };
    let mut all = Vec::new();
    match reply::read(answer)
        .ok()
        .filter(|reply| reply.get("entries").is_some())
    {
        Some(reply) => all.extend(reply::list(&reply["entries"]).iter().map(|item| {
            entry(
                &reply::text(&item["section"]),
                &reply::text(item.get("text").unwrap_or(item)),
            )
        })),
        None if answer.contains("entries:") => {}
        None => {
            let mut section = "";
            for line in answer.lines().map(str::trim) {
                section = line
                    .strip_prefix("###")
                    .map_or(section, |title| title.trim_start_matches(['#', ' ']));
                if line.starts_with("- ") {
                    all.push(entry(section, line));
                }
            }
        }
    }
    all.retain(|entry| !entry.text.is_empty());
    all.truncate(5);
    if all.is_empty() {
        return Err("it has no `entries`".to_owned());
    }
    Ok(all)
}

/// A heading's line, how many lines it takes, what marks its level, and its title.
struct Heading {
    at: usize,
    height: usize,
    mark: String,
    title: String,
    /// The line below it that says, in place of a date, that it is not released.
    unreleased_at: Option<usize>,
}

impl Heading {
    fn like(&self, title: &str) -> Vec<String> {
        match self.height {
            1 => vec![format!("{} {title}", self.mark)],
            _ => vec![title.to_owned(), self.mark.repeat(title.chars().count())],
        }
    }

    fn is_unreleased(&self) -> bool {
        let says_so = regex!(
            r"(?i)unreleased|upcoming|next (release|version)|in (development|progress)|not (yet )?released|\bTB[AD]\b|\d[.-]?dev\d*\b|\(dev\w*\)|(\d{4}|y{4})-(xx|mm|\?\?)"
        );
        says_so.is_match(&self.title) || self.unreleased_at.is_some()
    }

    fn is_release(&self) -> bool {
        self.is_unreleased() || regex!(r"\d+\.\d+|\d{4}-\d\d").is_match(&self.title)
    }
}

fn headings(lines: &[String]) -> Vec<Heading> {
    let heading = |(at, line): (usize, &String)| {
        if let Some(found) = regex!(r"^(#+) +(.*)").captures(line) {
            return Some(Heading {
                at,
                height: 1,
                mark: found[1].to_owned(),
                title: found[2].trim().to_owned(),
                unreleased_at: unreleased_mark(lines, at + 1, &found[2]),
            });
        }
        let below = lines.get(at + 1).filter(|below| {
            regex!(r"^(={3,}|-{3,}|~{3,}|\^{3,}|\+{3,})\s*$").is_match(below)
                && !line.trim().is_empty()
        })?;
        Some(Heading {
            at,
            height: 2,
            mark: below[..1].to_owned(),
            title: line.trim().to_owned(),
            unreleased_at: unreleased_mark(lines, at + 2, line),
        })
    };
    lines.iter().enumerate().filter_map(heading).collect()
}

/// The first line of text from `start` on, if it marks the version in `title` as not released.
fn unreleased_mark(lines: &[String], start: usize, title: &str) -> Option<usize> {
    let mark = regex!(
        r"(?i)^[\s*_(>:]*((release date|released?|date)\W+)?(unreleased|not (yet )?released( yet)?|in (development|progress)|to be (released|announced)|TB[AD])\W*$"
    );
    let first = (start..lines.len()).find(|line| !lines[*line].trim().is_empty())?;
    if !regex!(r"\d\.\d").is_match(title) || !mark.is_match(&lines[first]) {
        return None;
    }
    Some(first)
}

/// The lines under the Unreleased heading, up to the next release or the list of links.
fn unreleased(lines: &[String]) -> Option<Range<usize>> {
    let all = headings(lines);
    let own = all
        .iter()
        .find(|heading| heading.is_release())
        .filter(|newest| newest.is_unreleased())?;
    let next = all
        .iter()
        .find(|heading| heading.at > own.at && (heading.is_release() || heading.mark == own.mark));
    let links = (own.at..lines.len()).find(|line| regex!(r"^\[[^\]]+\]: ").is_match(&lines[*line]));
    Some(
        own.unreleased_at
            .map_or(own.at + own.height, |mark| mark + 1)
            ..next
                .map(|heading| heading.at)
                .into_iter()
                .chain(links)
                .min()
                .unwrap_or(lines.len()),
    )
}

/// Whether the Unreleased section holds these words, and not as the start of a longer number.
pub fn mentions(text: &Text, words: &str) -> bool {
    let lines = text.all_lines();
    let section = unreleased(&lines)
        .map(|range| one_line(&lines[range].join(" ")).to_lowercase())
        .unwrap_or_default();
    let words = one_line(words).trim_end_matches('.').to_lowercase();
    section
        .match_indices(&words)
        .any(|(at, _)| !section[at + words.len()..].starts_with(|c: char| c.is_ascii_digit()))
}

/// The changelog with these entries, and the 1-based line of its Unreleased heading.
pub fn with_entries(text: &Text, entries: &[ChangelogEntry]) -> Result<(Text, usize), String> {
    let fresh = text.bytes().trim_ascii().is_empty();
    let mut lines = if fresh {
        NEW_FILE.map(String::from).to_vec()
    } else {
        text.all_lines()
    };
    if unreleased(&lines).is_none() {
        add_unreleased(&mut lines);
    }
    let bullet = lines
        .iter()
        .find_map(|line| regex!(r"^ {0,3}[-*+] +").find(line))
        .map_or("- ", |bullet| bullet.as_str())
        .to_owned();
    for entry in entries {
        let all = headings(&lines);
        let mut range = unreleased(&lines).unwrap_or_default();
        let first_release = all.iter().find(|heading| heading.is_release());
        let is_section = |heading: &&Heading| {
            !heading.is_release()
                && first_release
                    .is_some_and(|release| heading.at > release.at && heading.mark != release.mark)
        };
        let sections: Vec<&Heading> = all.iter().filter(is_section).collect();
        let mut block = vec![format!("{bullet}{}", entry.text)];
        let own = sections.iter().position(|heading| {
            range.contains(&heading.at) && heading.title.eq_ignore_ascii_case(&entry.section)
        });
        match (own, sections.first()) {
            (Some(index), _) => {
                range = sections[index].at + sections[index].height
                    ..sections
                        .get(index + 1)
                        .map_or(range.end, |next| next.at.min(range.end))
            }
            (None, Some(like)) => {
                let gap = lines
                    .get(like.at + like.height)
                    .filter(|line| line.trim().is_empty())
                    .cloned();
                block.splice(0..0, like.like(&entry.section).into_iter().chain(gap));
            }
            (None, None) if fresh => {
                block.splice(0..0, [format!("### {}", entry.section), String::new()]);
            }
            (None, None) => {}
        }
        let last = range.clone().rfind(|line| !lines[*line].trim().is_empty());
        let at = last.map_or(range.start, |last| last + 1);
        if last.is_none() || block.len() > 1 {
            block.insert(0, String::new());
        }
        if lines.get(at).is_none_or(|next| !next.trim().is_empty()) {
            block.push(String::new());
        }
        lines.splice(at..at, block);
    }
    let heading = headings(&lines)
        .iter()
        .find(|heading| heading.is_unreleased())
        .map_or(0, |heading| heading.at);
    Ok((text.with_lines(&lines)?, heading + 1))
}

/// Above the newest release, and shaped like its heading.
fn add_unreleased(lines: &mut Vec<String>) {
    match headings(lines).into_iter().find(Heading::is_release) {
        Some(release) => {
            let title = if release.title.starts_with('[') {
                "[Unreleased]"
            } else {
                "Unreleased"
            };
            lines.splice(
                release.at..release.at,
                release.like(title).into_iter().chain([String::new()]),
            );
        }
        None => {
            if lines.last().is_some_and(|last| !last.is_empty()) {
                lines.push(String::new());
            }
            lines.extend(["## Unreleased".to_owned(), String::new()]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_takes_the_files_own_style() {
        let cases = [
            (
                "## 1.0\n\n- X\n\n## Upcoming\n",
                "## Unreleased\n\n- New.\n\n## 1.0\n\n- X\n\n## Upcoming\n",
            ),
            (
                "2.1\n---\n\nUnreleased\n\n-   A\n\n\n2.0\n---\n",
                "2.1\n---\n\nUnreleased\n\n-   A\n-   New.\n\n\n2.0\n---\n",
            ),
            (
                "## 2.1\n*Release date: TBD*\n\n## 2.0\n- A\n",
                "## 2.1\n*Release date: TBD*\n\n- New.\n\n## 2.0\n- A\n",
            ),
            (
                "## 2.1.dev0\n- A\n\n## 2.0\n",
                "## 2.1.dev0\n- A\n- New.\n\n## 2.0\n",
            ),
            ("", "# Changelog\n\n## Unreleased\n\n### Fixed\n\n- New.\n"),
            (
                "# Log\n\n## [Unreleased]\n\n### Fixed\n* Old.\n\n### Added\n* X\n",
                "# Log\n\n## [Unreleased]\n\n### Fixed\n* Old.\n* New.\n\n### Added\n* X\n",
            ),
            (
                "# Log\r\n\r\n## [1.0] - 2020\r\n### Added\r\n- X\r\n",
                "# Log\r\n\r\n## [Unreleased]\r\n\r\n### Fixed\r\n- New.\r\n\r\n## [1.0] - 2020\r\n### Added\r\n- X\r\n",
            ),
            (
                "Log\n===\n\n1.0\n---\n\n-   X\n",
                "Log\n===\n\nUnreleased\n----------\n\n-   New.\n\n1.0\n---\n\n-   X\n",
            ),
            (
                "## Unreleased\n- A\n\n[x]: http://x\n",
                "## Unreleased\n- A\n- New.\n\n[x]: http://x\n",
            ),
        ];
        for (before, expected) in cases {
            let entry = ChangelogEntry {
                section: "Fixed".into(),
                text: "New.".into(),
            };
            let (after, _) = with_entries(&Text::new(before), &[entry]).unwrap();
            assert_eq!(String::from_utf8_lossy(after.bytes()), expected);
            assert!(mentions(&after, "new") && !mentions(&Text::new(before), "new"));
        }
    }
}
