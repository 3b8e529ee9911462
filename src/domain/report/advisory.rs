//! Findings on packages. Each is placed on the requirement that asks for its package.

use regex::{bytes, regex};
use serde::Deserialize;

use super::raw::{Position, RawFinding, RawFix};
use crate::domain::signal::{Kind, Severity};
use crate::domain::text::{RepoPath, Text};

pub const TOOL: &str = "pip-audit";

#[derive(Debug, Deserialize)]
pub struct Vulnerability {
    id: String,
    #[serde(default)]
    fix_versions: Vec<String>,
    #[serde(default)]
    aliases: Vec<String>,
    description: Option<String>,
}

/// One version of a package, and what is known against it.
#[derive(Debug)]
pub struct Advisory {
    pub name: String,
    pub version: String,
    pub vulnerabilities: Vec<Vulnerability>,
}

/// Whether a file may list requirements.
pub fn lists_requirements(path: &RepoPath) -> bool {
    let names = regex!(
        r"(?i)(^|/)([^/]*(requirements|constraints)[^/]*(/[^/]*)?\.(txt|in)|pyproject\.toml|setup\.(cfg|py))$"
    );
    names.is_match(path.as_str())
}

/// Enough of PEP 440 to order releases.
fn release(version: &str) -> Vec<u64> {
    let mut numbers: Vec<u64> = regex!(r"^\d+(\.\d+)*")
        .find(version)
        .map_or("", |numbers| numbers.as_str())
        .split('.')
        .filter_map(|number| number.parse().ok())
        .collect();
    while numbers.pop_if(|last| *last == 0).is_some() {}
    numbers
}

impl Advisory {
    /// Its findings, on every requirement that names the package. One that is needed only by
    /// another package lands on the first of `files`, or nowhere if there are none.
    pub fn findings(&self, files: &[(RepoPath, Text)]) -> Vec<RawFinding> {
        let places: Vec<RawFinding> = files
            .iter()
            .flat_map(|(path, text)| self.in_file(path, text))
            .collect();
        if !places.is_empty() {
            return places;
        }
        let path = files.first().map_or("", |(path, _)| path.as_str());
        let unplaced = |vulnerability| {
            let mut finding = self.finding(path, vulnerability);
            finding.message += "\nNo requirement asks for this version: another package needs it, \
                                or the report is old.";
            finding
        };
        self.vulnerabilities.iter().map(unplaced).collect()
    }

    /// The first release after this one that fixes a vulnerability.
    fn fixed_in<'a>(&self, vulnerability: &'a Vulnerability) -> Option<&'a String> {
        let versions = vulnerability.fix_versions.iter();
        versions
            .filter(|version| regex!(r"^[\w.!+-]+$").is_match(version))
            .filter(|version| release(version) >= release(&self.version))
            .min_by_key(|version| release(version))
    }

    fn finding(&self, path: &str, vulnerability: &Vulnerability) -> RawFinding {
        let name = &self.name;
        let version = &self.version;
        let id = &vulnerability.id;
        let aliases = match &vulnerability.aliases[..] {
            [] => String::new(),
            aliases => format!(" ({})", aliases.join(", ")),
        };
        let fixed = self
            .fixed_in(vulnerability)
            .map_or("no fix is released".to_owned(), |version| {
                format!("fixed in {version}")
            });
        RawFinding {
            tool: TOOL.into(),
            path: path.to_owned(),
            kind: Kind::Security,
            severity: Severity::High,
            rule: id.clone(),
            message: format!("{name} {version} is affected by {id}{aliases}; {fixed}"),
            url: Some(format!("https://osv.dev/vulnerability/{id}")),
            help: vulnerability.description.as_deref().map(Into::into),
            ..RawFinding::default()
        }
    }

    fn in_file(&self, path: &RepoPath, text: &Text) -> Vec<RawFinding> {
        let normal = |name: &str| regex!("[-_.]+").replace_all(name, "-").to_lowercase();
        let requirement = bytes::regex!(
            r#"(?mR-u)(?:^(?:\xef\xbb\xbf)?[ \t]*|["'])(?<all>(?<name>[A-Za-z0-9][\w.-]*)(?:[ \t]*\[[^\]\n]*\])?(?:[ \t]*(?<operator>===?|>=|~=|<=?|>|!=)[ \t]*(?<version>[\w.!+*-]+))?)[ \t]*(?<next>[,;"'\\#]|--hash|$)"#
        );
        // One bump that fixes them all is one edit, which they share.
        let fixed = self.vulnerabilities.iter().filter_map(|v| self.fixed_in(v));
        let target = fixed.max_by_key(|version| release(version));
        let hashed = memchr::memmem::find(text.bytes(), b"--hash").is_some();
        let is_a_list = matches!(path.extension(), "txt" | "in");
        let mut findings = Vec::new();
        for found in requirement.captures_iter(text.bytes()) {
            let words = |name| found.name(name).map(|group| text.slice(group.range()));
            let (Some(all), operator) = (found.name("all"), words("operator")) else {
                continue;
            };
            let pinned = operator.as_deref().is_some_and(|op| op.starts_with("=="));
            let version = words("version").unwrap_or_default();
            let is_a_comment = text
                .line(text.line_of(all.start()))
                .trim_start()
                .starts_with('#');
            if normal(&words("name").unwrap_or_default()) != normal(&self.name)
                || is_a_comment
                || (operator.is_none() && !is_a_list)
                || (pinned && !version.contains('*') && release(&version) != release(&self.version))
            {
                continue;
            }
            // A hash, or a second bound, would no longer hold after the bump.
            let plain = !hashed && &found["next"] != b",";
            let bump = target.and_then(|target| {
                if !plain {
                    return None;
                }
                let (range, new) = match (operator.as_deref(), found.name("version")) {
                    (None, _) => (all.end()..all.end(), format!(">={target}")),
                    (Some("==" | "===" | ">=" | "~="), Some(old)) => (old.range(), target.clone()),
                    _ => return None,
                };
                Some((target, range, new))
            });
            for vulnerability in &self.vulnerabilities {
                let bump = if self.fixed_in(vulnerability).is_some() {
                    bump.clone()
                } else {
                    None
                };
                let fix = bump.and_then(|(target, range, new)| {
                    let span = (Position::Byte(range.start), Position::Byte(range.end), new);
                    RawFix::unsafe_fix(Some(format!("Bump {} to {target}", self.name)), vec![span])
                });
                findings.push(RawFinding {
                    start: Some(Position::Byte(all.start())),
                    end: Some(Position::Byte(all.end())),
                    fix,
                    ..self.finding(path.as_str(), vulnerability)
                });
            }
        }
        findings
    }
}
