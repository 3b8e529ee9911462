//! Reads CODEOWNERS, as GitHub, GitLab and Gitea each do.

use globset::{GlobBuilder, GlobSet};
use itertools::Itertools;
use regex::{Regex, regex};

use crate::domain::report::decode;
use crate::domain::text::{RepoPath, Text};

const NOBODY: &str = "no owner";

pub struct Owners {
    rules: Vec<Rule>,
}

struct Rule {
    pattern: Pattern,
    is_negated: bool,
    owners: Vec<String>,
    /// The last rule that matches wins in each section, and all sections count.
    section: usize,
}

enum Pattern {
    Globs(GlobSet),
    /// Gitea's. Every one that matches counts.
    Regex(Regex),
}

impl Owners {
    /// Where the forges look, in order.
    pub const PLACES: [&str; 5] = [
        ".github/CODEOWNERS",
        "CODEOWNERS",
        "docs/CODEOWNERS",
        ".gitlab/CODEOWNERS",
        ".gitea/CODEOWNERS",
    ];

    pub fn read(file: &RepoPath, text: &Text) -> Result<Self, String> {
        let content = String::from_utf8_lossy(&decode(text.bytes())).into_owned();
        let lines = content.lines().map(str::trim).enumerate();
        let lines: Vec<_> = lines
            .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
            .collect();
        let is_gitea = file.is_in(".gitea")
            || lines.iter().any(|(_, line)| {
                regex!(r"^!?(\S*/)?\.\*(\\|\s)").is_match(line) && line.contains('\\')
            });
        let mut rules = Vec::new();
        let mut section = 0;
        let mut defaults = Vec::new();
        for (index, line) in lines {
            if let Some(heading) = regex!(r"^\^?\[[^\]]+\](?:\[\d+\])?(\s.*)?$").captures(line) {
                section += 1;
                defaults = names(heading.get(1).map_or("", |rest| rest.as_str()));
                continue;
            }
            let end = regex!(r"^(\\.|\S)+")
                .find(line)
                .map_or(0, |word| word.end());
            let written = line[..end].trim_start_matches('!');
            let pattern = if is_gitea {
                section += 1;
                let whole = format!("^(?:{})$", written.replace(r"\\", r"\"));
                Regex::new(&whole)
                    .map(Pattern::Regex)
                    .map_err(|error| error.to_string())
            } else {
                globs(written)
                    .map(Pattern::Globs)
                    .map_err(|error| error.to_string())
            };
            let pattern = pattern
                .map_err(|cause| format!("{file}:{}: {cause}; mend that pattern", index + 1))?;
            let mut owners = names(&line[end..]);
            if owners.is_empty() {
                owners.clone_from(&defaults);
            }
            rules.push(Rule {
                pattern,
                is_negated: line.starts_with('!'),
                owners,
                section,
            });
        }
        Ok(Self { rules })
    }

    /// A file's owners, sorted and joined by blanks.
    pub fn of(&self, path: &RepoPath) -> String {
        let mut owners = Vec::new();
        for section in self.rules.chunk_by(|a, b| a.section == b.section) {
            for rule in section.iter().rev() {
                let (matches, has_owners) = match &rule.pattern {
                    Pattern::Globs(globs) => (globs.is_match(path.as_str()), !rule.is_negated),
                    Pattern::Regex(regex) => {
                        (regex.is_match(path.as_str()) != rule.is_negated, true)
                    }
                };
                if matches {
                    if has_owners {
                        owners.extend(&rule.owners);
                    }
                    break;
                }
            }
        }
        if owners.is_empty() {
            return NOBODY.to_owned();
        }
        owners.into_iter().sorted().dedup().join(" ")
    }
}

fn names(rest: &str) -> Vec<String> {
    let words = rest
        .split_whitespace()
        .take_while(|word| !word.starts_with('#'));
    words.map(str::to_owned).collect()
}

/// As in `.gitignore`, but `docs/*` does not reach into the folders below.
fn globs(pattern: &str) -> Result<GlobSet, globset::Error> {
    let name = pattern.trim_matches('/');
    let is_anchored = pattern.trim_end_matches('/').contains('/');
    let start = if is_anchored || name.is_empty() {
        ""
    } else {
        "**/"
    };
    let mut globs = Vec::new();
    if !pattern.ends_with('/') {
        globs.push(format!("{start}{name}"));
    }
    if !pattern.ends_with("/*") {
        globs.push(
            format!("{start}{name}/**")
                .trim_start_matches('/')
                .to_owned(),
        );
    }
    let mut set = GlobSet::builder();
    for glob in globs {
        set.add(
            GlobBuilder::new(&glob)
                .literal_separator(true)
                .backslash_escape(true)
                .build()?,
        );
    }
    set.build()
}

#[cfg(test)]
mod tests {
    use super::{Owners, RepoPath, Text};

    #[track_caller]
    fn check(file: &str, content: &str, expected: &[(&str, &str)]) {
        let owners = Owners::read(&RepoPath::new(file).unwrap(), &Text::new(content)).unwrap();
        for (path, owner) in expected {
            assert_eq!(owners.of(&RepoPath::new(path).unwrap()), *owner, "{path}");
        }
    }

    #[test]
    fn the_last_pattern_that_matches_wins() {
        let content = "\u{feff}* @all\r\n*.js @js # why\r\n/api/ @b @a\r\ndocs/* @docs\r\nlogs @ops\r\n/api/free\r\nmy\\ dir/ @me\r\n";
        let expected = [
            ("x.py", "@all"),
            ("web/deep/x.js", "@js"),
            ("api/v1/x.js", "@a @b"),
            ("web/api/x.py", "@all"),
            ("docs/x.py", "@docs"),
            ("docs/deep/x.py", "@all"),
            ("a/logs/b/x.py", "@ops"),
            ("api/free/x.py", "no owner"),
            ("my dir/x.py", "@me"),
        ];
        check("CODEOWNERS", content, &expected);
    }

    #[test]
    fn gitlab_has_sections_and_gitea_has_regular_expressions() {
        let sections = "[Code][2] @dev\n*.py\n!/gen/\n^[Docs]\n/docs/ @writer\n";
        let expected = [("docs/conf.py", "@dev @writer"), ("gen/a.py", "no owner")];
        check(".gitlab/CODEOWNERS", sections, &expected);
        let expected = [("api/a.go", "@api @go"), ("b.go", "@go")];
        check("CODEOWNERS", ".*\\\\.go @go\napi/.* @api\n", &expected);
    }
}
