//! A rule in words, for readers who do not know its code.

use itertools::Itertools;
use regex::regex;

use crate::domain::text::clip;

const MAX_CHARS: usize = 48;

/// "unused import" for F401, from its code, the address of its page, or else a finding's message.
pub fn name(rule: &str, url: &str, message: &str) -> String {
    if !is_a_code(rule) {
        let name = rule.rsplit(['/', ':', '.']).next().unwrap_or_default();
        return clip(&words(name), MAX_CHARS);
    }
    // ruff, pylint and bandit end the address of a rule's page in its name.
    let in_address = regex!(r"[/#](?:b\d+[-_])?([a-z][a-z\d]*(?:[-_][a-z\d]+)+)(?:/|\.html)?$");
    let of_ruff = regex!(r"/ruff/rules/([a-z\d-]+)/?$");
    match of_ruff.captures(url).or_else(|| in_address.captures(url)) {
        Some(found) => clip(&words(&found[1]), MAX_CHARS),
        None => from_message(message),
    }
}

pub fn is_a_code(rule: &str) -> bool {
    regex!(r"^[A-Za-z]{0,6}\d+$").is_match(rule)
}

fn words(name: &str) -> String {
    let parted = regex!(r"([a-z])([A-Z])").replace_all(name, "$1 $2");
    let parted = parted.replace(['-', '_'], " ").to_lowercase();
    let parted = regex!(r"\bpep ?(\d+)").replace_all(&parted, "PEP $1");
    let parted = regex!(r"\bnon ").replace_all(&parted, "non-");
    parted.replace("f string", "f-string")
}

/// The message's first clause, without the names and numbers that belong to one finding.
fn from_message(message: &str) -> String {
    let first = message.lines().next().unwrap_or_default();
    let general = regex!(r#"`[^`]*`|\B'[^']*'|"[^"]*"|\([^)]*\)"#).replace_all(first, "");
    let clause = regex!(r"[.,;:](\s|$)")
        .split(&general)
        .next()
        .unwrap_or_default();
    let clause = clause.split_whitespace().join(" ");
    clip(&clause.to_lowercase(), MAX_CHARS)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_reads_as_words() {
        let name = super::words("non-pep585-annotation");
        assert_eq!(name, "non-PEP 585 annotation");
    }

    #[test]
    fn a_message_loses_what_belongs_to_one_finding() {
        let names = [
            ("'os' imported but unused", "imported but unused"),
            ("line too long (91 > 79 characters)", "line too long"),
            (
                "Double quote to prevent globbing. See more.",
                "double quote to prevent globbing",
            ),
        ];
        for (message, name) in names {
            assert_eq!(super::from_message(message), name);
        }
    }
}
