//! Replaces secrets with placeholders in text that leaves the machine, and puts them back.

use regex::regex;

use super::{RepoPath, Text};

/// Below this length a value is replaced only where it stands in quotes, or `pass` as a password
/// would rewrite the keyword too.
const BARE_FROM: usize = 8;
/// What a short value stands between, in code and in a report's JSON or XML.
const DELIMITERS: [(&str, &str); 7] = [
    ("\"", "\""),
    ("'", "'"),
    (":", "@"),
    ("=", "\n"),
    ("\\\"", "\\\""),
    ("&quot;", "&quot;"),
    ("&apos;", "&apos;"),
];
/// Starts every placeholder.
pub const MASKED: &str = "MASKED_SECRET_";

/// Whether an option or a variable is named as one that holds a secret.
pub fn names_a_secret(name: &str) -> bool {
    regex!(
        r"(?i)^[\w-]*(key|token|secret|passw(or)?d|passphrase|[_-]pass|auth|credentials?|cookie)$"
    )
    .is_match(name)
}

#[derive(Clone, Debug, Default)]
pub struct Masker {
    secrets: Vec<String>,
}

impl Masker {
    /// Starts from values known to be secret, such as our own keys.
    pub fn knowing(values: impl IntoIterator<Item = String>) -> Self {
        let mut masker = Self::default();
        for value in values {
            masker.add(&value);
        }
        masker
    }

    fn add(&mut self, value: &str) {
        let placeholder = value.contains(MASKED);
        if value.len() >= 3 && !placeholder && !self.secrets.iter().any(|s| s == value) {
            self.secrets.push(value.to_owned());
        }
    }

    /// Learns a whole file's secrets, so that an excerpt or a message that repeats one is masked.
    pub fn learn_file(&mut self, path: &RepoPath, text: &Text) {
        let content = text.slice(0..text.bytes().len());
        self.learn(&content);
        if path.file_name().starts_with(".env") || path.extension() == "env" {
            for found in
                regex!(r#"(?mR)^[^#=\n]+=[ \t]*["']?([^"'\r\n]{4,})"#).captures_iter(&content)
            {
                self.add(found[1].trim());
            }
        }
    }

    fn learn(&mut self, text: &str) {
        let token = regex!(
            r"(?x-u)\b(?: (?:AKIA|ASIA)[0-9A-Z]{16} | gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,}
            | glpat-[\w-]{16,} | sk-[\w-]{16,} | [sr]k_(?:live|test)_\w{10,} | xox[abeprs]-[\w-]{10,}
            | AIza[\w-]{30,} | hf_[A-Za-z0-9]{30,} | npm_[A-Za-z0-9]{30,} | pypi-[\w-]{40,}
            | SG\.[\w-]{16,}\.[\w-]{16,} | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,} )"
        );
        for found in token.find_iter(text) {
            self.add(found.as_str());
        }
        let private_key =
            regex!(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)(?:-----END|\z)");
        for block in private_key.captures_iter(text) {
            let body = block[1].replace("\\n", "\n");
            for line in regex!(r"[A-Za-z0-9+/=]{16,}").find_iter(&body) {
                self.add(line.as_str());
            }
        }
        let labelled = [
            regex!(
                r#"(?ix)(?:secret|passw(?:or)?d|passphrase|pwd|token|credentials?|(?:api|access|private|auth|secret|signing|encryption)[_-]?key)
                (?:_?(?:\d+|value|prod|dev|test))?["'\]]*
                [\ \t]*(?::[\ \t]*&?[\w\[\]|'\ ]+?)?(?::=|=>|={1,3}|:)[\ \t]*[bru]?(?:"([^"\r\n]+)"|'([^'\r\n]+)')"#
            ),
            regex!(
                r"(?m)^[-+ ]?(?:export )?[A-Z0-9_]*(?:SECRET|PASSWORD|PASSWD|TOKEN|_KEY)[A-Z0-9_]*=([\w+/=.@!#%^&*-]{6,})\r?$"
            ),
            regex!(r"://[^/\s:@]+:([^/\s@{}$]{3,})@"),
            regex!(r"\b(?:Bearer|Basic) ([\w+/=.-]{20,})"),
        ];
        for found in labelled
            .iter()
            .flat_map(|pattern| pattern.captures_iter(text))
        {
            if let Some(value) = found.iter().skip(1).flatten().next() {
                self.add(value.as_str());
            }
        }
    }

    pub fn knows_any_in(&self, text: &Text) -> bool {
        let content = text.slice(0..text.bytes().len());
        self.secrets.iter().any(|secret| content.contains(secret))
    }

    pub fn mask(&mut self, text: &str) -> String {
        self.learn(text);
        let mut longest_first: Vec<_> = self.secrets.iter().enumerate().collect();
        longest_first.sort_by_key(|(_, secret)| std::cmp::Reverse(secret.len()));
        let mut out = text.to_owned();
        for (index, secret) in longest_first {
            let name = placeholder(index);
            let is_name =
                secret.len() < 16 && secret.chars().all(|c| c.is_ascii_lowercase() || c == '_');
            if secret.len() >= BARE_FROM && !is_name {
                out = out.replace(secret, &name);
                continue;
            }
            for (open, close) in DELIMITERS {
                out = out.replace(
                    &format!("{open}{secret}{close}"),
                    &format!("{open}{name}{close}"),
                );
            }
        }
        out
    }

    /// The placeholder for a value that is known to be secret, however short it is.
    pub fn hide(&mut self, value: &str) -> String {
        self.add(value);
        match self.secrets.iter().position(|secret| secret == value) {
            Some(index) => placeholder(index),
            None => MASKED.to_owned(),
        }
    }

    /// As `mask`, and also the values of `--api-key VALUE`, `--token=VALUE` and `PASSWORD=VALUE`.
    pub fn mask_command(&mut self, line: &str) -> String {
        let assignment = regex!(
            r#"(?i)(?:(--?[\w-]*(?:key|token|secret|passw\w+|pass|auth|credentials?))[= ]|([\w-]+)=)["']?([^\s"'$-][^\s"']*)"#
        );
        let line = assignment.replace_all(line, |found: &regex::Captures| {
            let whole = &found[0];
            let name = found.get(1).or(found.get(2));
            if !name.is_some_and(|name| names_a_secret(name.as_str())) {
                return whole.to_owned();
            }
            let value = &found[3];
            whole[..whole.len() - value.len()].to_owned() + &self.hide(value)
        });
        self.mask(&line)
    }

    /// As `mask`, for what a tool printed, where code may stand escaped in JSON or XML.
    pub fn mask_output(&mut self, text: &str) -> String {
        self.learn(&text.replace("\\\"", "\"").replace("&quot;", "\""));
        self.mask(text)
    }

    pub fn restore(&self, text: &str) -> String {
        let restore = |out: String, (index, secret): (usize, &String)| {
            out.replace(&placeholder(index), secret)
        };
        self.secrets
            .iter()
            .enumerate()
            .fold(text.to_owned(), restore)
    }
}

fn placeholder(index: usize) -> String {
    format!("{MASKED}{}_", index + 1)
}

#[cfg(test)]
mod tests {
    use super::Masker;

    #[test]
    fn masks_and_restores() {
        let cases = [
            ("KEY = 'AKIAIOSFODNN7EXAMPLE'", "AKIAIOSFODNN7EXAMPLE"),
            ("db_password: str = \"hunter2\"", "hunter2"),
            ("Possible hardcoded password: 'swordfish'", "swordfish"),
            ("{\"api_key\": \"0a1b2c3d\"}", "0a1b2c3d"),
            ("const TOKEN: &str = \"t0ps3cret\";", "t0ps3cret"),
            ("url = 'postgres://app:s3cr3t@db/x'", "s3cr3t"),
            ("+STRIPE_KEY=abc123def456\n", "abc123def456"),
            (
                "-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEA7bq9\n",
                "MIIEowIBAAKCAQEA7bq9",
            ),
        ];
        for (text, secret) in cases {
            let mut masker = Masker::default();
            let masked = masker.mask(text);
            assert!(!masked.contains(secret), "{masked}");
            assert_eq!(masker.restore(&masked), text);
        }
    }

    #[test]
    fn a_command_line_keeps_all_but_its_secrets() {
        let line = "DB_PASSWORD=abc run --api-key k3y --token='t0k' --max-tokens 9 --key $KEY -n=2";
        assert_eq!(
            Masker::default().mask_command(line),
            "DB_PASSWORD=MASKED_SECRET_1_ run --api-key MASKED_SECRET_2_ \
             --token='MASKED_SECRET_3_' --max-tokens 9 --key $KEY -n=2"
        );
    }

    #[test]
    fn escaped_code_in_a_report_is_masked() {
        for text in [
            r#"{"code": "password = \"hunter2\""}"#,
            "token = &quot;hunter2&quot;",
        ] {
            assert!(!Masker::default().mask_output(text).contains("hunter2"));
        }
    }

    #[test]
    fn a_password_that_is_a_word_leaves_the_code_alone() {
        let masked = Masker::default().mask("password = 'password'\npass");
        assert_eq!(masked, "password = 'MASKED_SECRET_1_'\npass");
    }
}
