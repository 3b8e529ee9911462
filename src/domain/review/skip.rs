//! Which changed files are not for a model to read, and why.

use globset::{Glob, GlobSet};
use regex::{RegexSet, regex};

use super::ChangedFile;
use super::diff::{FileDiff, FileStatus};
use crate::domain::text::Text;

pub const SECRET: &str = "may hold secrets";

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

    /// What the diff alone shows.
    pub fn reason(&self, file: &FileDiff) -> Option<String> {
        let path = file.path.as_str();
        let name = file.path.file_name();
        let generated = regex!(
            r"(?x-u) (\.lock|\.lockb|-lock\.(json|yaml)|\.min\.(js|css)|\.(js|css)\.map|\.pb\.(go|cc|h)|_pb2(_grpc)?\.pyi?|[._]generated\.\w+|\.g\.dart)$
            | (^|/)(go\.sum$|npm-shrinkwrap\.json$|node_modules/)"
        );
        let secret = name == ".env"
            || name.starts_with(".env.")
            || matches!(file.path.extension(), "env" | "pem" | "key" | "p12")
            || name.starts_with("id_rsa");
        let reason = match &file.old_path {
            _ if self.globs.is_match(path) || self.patterns.is_match(path) => {
                "ignored by the settings"
            }
            _ if generated.is_match(path) || self.generated.is_match(path) => "generated",
            _ if secret => SECRET,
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
