//! The remote that a branch is pushed to.

use anyhow::{Context, Result, bail};

use super::{Repo, line, output};
use crate::{process::Job, text::regex};

#[derive(Clone, Debug)]
pub struct Remote {
    pub name: String,
    /// `None` for a folder.
    pub address: Option<Address>,
    /// Offered to git after the user's own credential helpers, for a remote over HTTP.
    pub token: Option<String>,
    /// Whether git may ask for a password on the terminal.
    pub attended: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub host: String,
    /// Where the forge's web pages are, such as `https://host`.
    pub origin: String,
    /// Without `.git`.
    pub path: String,
}

impl Address {
    pub fn parse(url: &str) -> Option<Self> {
        let clean = |path: &str| path.trim_matches('/').trim_end_matches(".git").to_owned();
        if let Some(scp) = regex!(r"^(?:[^@/]+@)?([^:/\\]{2,}):([^/].*|/[^/].*)$").captures(url) {
            return Some(Self {
                host: scp[1].to_owned(),
                origin: format!("https://{}", &scp[1]),
                path: clean(&scp[2]),
            });
        }
        let url = url::Url::parse(url)
            .ok()
            .filter(|url| url.scheme() != "file")?;
        let host = url.host_str()?.to_owned();
        let origin = if url.scheme().starts_with("http") {
            url.origin().ascii_serialization()
        } else {
            format!("https://{host}")
        };
        Some(Self {
            host,
            origin,
            path: clean(url.path()),
        })
    }
}

impl Repo {
    /// The named remote, or the one that the branch tracks, or `origin`, or the only one.
    pub async fn remote(&self, named: Option<&str>) -> Result<Remote> {
        let all = self.ask(&["remote"]).await.unwrap_or_default();
        let all: Vec<&str> = all.lines().collect();
        let tracked = match self.branch().await {
            Some(branch) => {
                self.ask(&["config", &format!("branch.{branch}.remote")])
                    .await
            }
            None => None,
        };
        let wanted = named.map_or_else(
            || vec![tracked.as_deref(), Some("origin"), all.first().copied()],
            |name| vec![Some(name)],
        );
        let Some(name) = wanted.into_iter().flatten().find(|name| all.contains(name)) else {
            bail!(
                "there is no remote {}to push to; add one with `git remote add`, or use `fixdeck apply`",
                named.map(|n| format!("`{n}` ")).unwrap_or_default()
            );
        };
        // The URL as written names the forge, even where `insteadOf` sends git elsewhere.
        let written = self.ask(&["config", &format!("remote.{name}.url")]).await;
        let used = self.ask(&["remote", "get-url", "--", name]).await;
        let short_form = written
            .as_ref()
            .is_some_and(|url| !url.contains(['.', '@']) && used != written);
        let address = [written.filter(|_| !short_form), used]
            .into_iter()
            .flatten()
            .find_map(|url| Address::parse(&url));
        Ok(Remote {
            name: name.to_owned(),
            address,
            token: None,
            attended: false,
        })
    }

    pub(super) fn git_with(&self, remote: &Remote, args: &[&str]) -> Job {
        let mut job = self.git(&[]);
        if let (Some(token), Some(address)) = (&remote.token, &remote.address) {
            let helper = r#"!f() { test "$1" = get && echo username=x-access-token && echo "password=$FIXDECK_PUSH_TOKEN"; }; f"#;
            job.command
                .arg("-c")
                .arg(format!("credential.{}.helper={helper}", address.origin))
                .env("FIXDECK_PUSH_TOKEN", token);
        }
        if !remote.attended {
            job.command.env("GIT_TERMINAL_PROMPT", "0");
        }
        job.command.args(args);
        job.attended = remote.attended;
        job
    }

    /// Where a branch stands on the remote, now.
    pub async fn remote_tip(&self, remote: &Remote, branch: &str) -> Result<Option<String>> {
        let name = format!("refs/heads/{branch}");
        let listing = line(self.git_with(remote, &["ls-remote", "--", &remote.name, &name]))
            .await
            .with_context(|| advice(remote))?;
        Ok(listing
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .find(|(_, found)| *found == name)
            .map(|(id, _)| id.to_owned()))
    }

    pub async fn default_branch(&self, remote: &Remote) -> Result<Option<String>> {
        let listing = line(self.git_with(
            remote,
            &["ls-remote", "--symref", "--", &remote.name, "HEAD"],
        ))
        .await
        .with_context(|| advice(remote))?;
        Ok(regex!(r"ref: refs/heads/(\S+)")
            .captures(&listing)
            .map(|found| found[1].to_owned()))
    }

    /// Pushes a commit, if the remote's branch still stands at `expected`.
    pub async fn push(
        &self,
        remote: &Remote,
        commit: &str,
        branch: &str,
        expected: Option<&str>,
    ) -> Result<()> {
        let lease = format!(
            "--force-with-lease=refs/heads/{branch}:{}",
            expected.unwrap_or_default()
        );
        let spec = format!("{commit}:refs/heads/{branch}");
        let job = self.git_with(
            remote,
            &[
                "push",
                "--no-follow-tags",
                &lease,
                "--",
                &remote.name,
                &spec,
            ],
        );
        output(job).await.map(drop).with_context(|| advice(remote))
    }
}

fn advice(remote: &Remote) -> String {
    let hint = if remote.attended {
        ""
    } else {
        " (if git needs a password, run `fixdeck pr` in a shell)"
    };
    format!(
        "cannot use the remote `{}`{hint}; your decisions are kept",
        remote.name
    )
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn reads_remote_urls() {
        let read = |url| Address::parse(url).map(|a| format!("{} {}", a.origin, a.path));
        assert_eq!(
            read("git@github.com:o/r.git").unwrap(),
            "https://github.com o/r"
        );
        assert_eq!(
            read("ssh://git@git.example:2222/o/r").unwrap(),
            "https://git.example o/r"
        );
        assert_eq!(
            read("http://u:p@127.0.0.1:3000/sub/o/r.git/").unwrap(),
            "http://127.0.0.1:3000 sub/o/r"
        );
        for folder in ["/srv/r.git", "../r.git", "file:///srv/r.git", r"C:\repos\r"] {
            assert_eq!(read(folder), None, "{folder}");
        }
    }
}
