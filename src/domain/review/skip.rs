//! Which changed files are not for a model to read, and why.

use globset::{Glob, GlobSet};
use regex::{RegexSet, regex};

use super::ChangedFile;
use super::diff::{FileDiff, FileStatus};
use crate::domain::text::{RepoPath, Text};

pub const SECRET: &str = "may hold secrets";

#[derive(Default)]
pub struct Rules {
    globs: GlobSet,
    patterns: RegexSet,
    generated: GlobSet,
}

/// A glob with no folder in it matches in every folder, and one for a folder matches all below it.
fn globs<'a>(patterns: impl Iterator<Item = &'a str>) -> Result<GlobSet, globset::Error> {
    let normalized = patterns.flat_map(|pattern| {
        let pattern = pattern.trim_end_matches('/');
        let glob = if pattern.contains('/') {
            pattern.trim_start_matches('/').to_owned()
        } else {
            format!("**/{pattern}")
        };
        [format!("{glob}/**"), glob]
    });
    GlobSet::new(
        normalized
            .map(|glob| Glob::new(&glob))
            .collect::<Result<Vec<_>, _>>()?,
    )
}

impl Rules {
    /// `attributes` is the repository's `.gitattributes`.
    pub fn new(
        ignore: &[String],
        ignore_regex: &[String],
        attributes: &str,
    ) -> Result<Self, String> {
        let marked =
            regex!(r"(?m)^([^#\s]\S*)\s(?:.*\s)?(?:linguist|gitlab)-generated(?:=true)?(?:\s|$)")
                .captures_iter(attributes);
        let marked = marked
            .filter_map(|found| Some(found.get(1)?.as_str()))
            .filter(|glob| Glob::new(glob).is_ok());
        Ok(Self {
            globs: globs(ignore.iter().map(String::as_str))
                .map_err(|error| format!("pull.ignore: {error}; correct that glob"))?,
            patterns: RegexSet::new(ignore_regex)
                .map_err(|error| format!("pull.ignore_regex: {error}\nCorrect that pattern"))?,
            generated: globs(marked).unwrap_or_default(),
        })
    }

    /// Whether a model may be shown a file that the change does not touch.
    pub fn allows(&self, path: &RepoPath) -> bool {
        self.by_name(path).is_none()
    }

    fn by_name(&self, file: &RepoPath) -> Option<&'static str> {
        let path = file.as_str();
        let name = file.file_name();
        let generated = regex!(
            r"(?x-u) (\.lock|\.lockb|-lock\.(json|yaml)|\.min\.(js|css)|\.(js|css)\.map|\.pb\.(go|cc|h)|_pb2(_grpc)?\.pyi?|[._]generated\.\w+|\.g\.dart)$
            | (^|/)(go\.sum$|npm-shrinkwrap\.json$|node_modules/)"
        );
        let secret = name == ".env"
            || name.starts_with(".env.")
            || matches!(file.extension(), "env" | "pem" | "key" | "p12")
            || name.starts_with("id_rsa");
        if self.globs.is_match(path) || self.patterns.is_match(path) {
            Some("ignored by the settings")
        } else if generated.is_match(path) || self.generated.is_match(path) {
            Some("generated")
        } else if secret {
            Some(SECRET)
        } else {
            None
        }
    }

    /// What the diff alone shows.
    pub fn reason(&self, file: &FileDiff) -> Option<String> {
        if let Some(reason) = self.by_name(&file.path) {
            return Some(reason.to_owned());
        }
        let reason = match &file.old_path {
            _ if file.status == FileStatus::Deleted => "deleted",
            _ if file.binary => "binary",
            _ if file.special => "a link or a submodule",
            _ if file.withheld => "too large for the forge to send; run fixdeck in a clone",
            _ if !file.hunks.is_empty() => return None,
            Some(old) => return Some(format!("only renamed, from {old}")),
            None => "no line changed",
        };
        Some(reason.to_owned())
    }
}

/// Whether a file's first lines say that a program wrote it. A change cannot make them say so of
/// a file that people wrote.
pub fn says_generated(file: &ChangedFile) -> bool {
    let notice = regex!(
        r#"(?i)^\s*[#/*<;"-].*(@generated|generated.*do not edit)|^[\s#/*<;"!-]+(this (file|code) (is|was) )?auto-?generated"#
    );
    let says =
        |text: &Text| (0..text.line_count().min(5)).any(|line| notice.is_match(&text.line(line)));
    says(&file.text)
        && file
            .before()
            .is_none_or(|before| !before.exists() || says(&before))
}
