//! The remote that a branch is pushed to.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use regex::regex;

use super::{Repo, line, run};
use crate::infra::process::Process;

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

/// Where some of a remote's branches stand.
pub struct Heads {
    pub default: Option<String>,
    pub tips: HashMap<String, String>,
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
        let tracked = self.branch_setting("remote").await;
        let wanted = named.map_or_else(
            || vec![tracked.as_deref(), Some("origin"), all.first().copied()],
            |name| vec![Some(name)],
        );
        let Some(name) = wanted.into_iter().flatten().find(|name| all.contains(name)) else {
            bail!(
                "there is no remote {}to push to; add one with `git remote add`, or use `fixdeck \
                 apply`",
                named.map(|n| format!("`{n}` ")).unwrap_or_default()
            );
        };
        Ok(Remote {
            name: name.to_owned(),
            address: self
                .address(name, "url", &["remote", "get-url", "--", name])
                .await,
            token: None,
            attended: false,
        })
    }

    /// The named remote, or the one that `git push` would use, at the address that it would use.
    pub async fn push_remote(&self, named: Option<&str>) -> Result<Remote> {
        let preferred = match self.branch_setting("pushRemote").await {
            None => self.ask(&["config", "remote.pushDefault"]).await,
            of_the_branch => of_the_branch,
        };
        let mut remote = self.remote(named.or(preferred.as_deref())).await?;
        let key = format!("remote.{}.pushurl", remote.name);
        if self.ask(&["config", &key]).await.is_some() {
            let used = ["remote", "get-url", "--push", "--", &remote.name];
            remote.address = self.address(&remote.name, "pushurl", &used).await;
        }
        Ok(remote)
    }

    /// One of git's `branch.NAME.*` settings, for the branch that is checked out.
    pub async fn branch_setting(&self, key: &str) -> Option<String> {
        let key = format!("branch.{}.{key}", self.branch().await?);
        self.ask(&["config", &key]).await
    }

    async fn address(&self, remote: &str, key: &str, get_url: &[&str]) -> Option<Address> {
        // The URL as written names the forge, even where `insteadOf` sends git elsewhere.
        let written = self
            .ask(&["config", &format!("remote.{remote}.{key}")])
            .await;
        let used = self.ask(get_url).await;
        let short_form = written
            .as_ref()
            .is_some_and(|url| !url.contains(['.', '@']) && used != written);
        let written = if short_form { None } else { written };
        [written, used]
            .into_iter()
            .flatten()
            .find_map(|url| Address::parse(&url))
    }

    pub(super) fn git_with(&self, remote: &Remote, args: &[&str]) -> Process {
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

    /// The default branch and the named ones, in one question, since each may cost a password.
    pub async fn heads(&self, remote: &Remote, branches: &[String]) -> Result<Heads> {
        let job = self.git_with(
            remote,
            &["ls-remote", "--symref", "--", &remote.name, "HEAD"],
        );
        listed(job, branches).await.with_context(|| advice(remote))
    }

    /// Where a branch stands, now, at the address that a push goes to.
    pub async fn remote_tip(&self, remote: &Remote, branch: &str) -> Result<Option<String>> {
        Ok(self.remote_tips(remote, branch).await?.remove(branch))
    }

    /// The same of every branch that a glob matches.
    pub async fn remote_tips(
        &self,
        remote: &Remote,
        glob: &str,
    ) -> Result<HashMap<String, String>> {
        let name = remote.name.as_str();
        let for_fetch = self.ask(&["remote", "get-url", "--", name]).await;
        let for_push = self.ask(&["remote", "get-url", "--push", "--", name]).await;
        let job = match for_push.filter(|url| Some(url) != for_fetch.as_ref()) {
            None => self.git_with(remote, &["ls-remote", "--", name]),
            Some(url) => {
                // It may hold a password, so it stays off the command line.
                let alias = "--config-env=remote.fixdeck-push.url=FIXDECK_PUSH_URL";
                let mut job = self.git_with(remote, &[alias, "ls-remote", "fixdeck-push"]);
                job.command.env("FIXDECK_PUSH_URL", url);
                job
            }
        };
        let heads = listed(job, &[glob.to_owned()]).await;
        Ok(heads.with_context(|| advice(remote))?.tips)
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
        let mut job = self.git_with(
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
        // Killed, it could leave a lock on a ref. Left alone, it does what was recorded.
        job.watched = false;
        let mut pushed = run(job).await.with_context(|| advice(remote))?;
        if pushed.succeeded() {
            return Ok(());
        }
        let next = if pushed.stderr.contains("failed to push some refs") {
            format!(
                "the push to `{}` was refused; your decisions are kept, so mend that and run again",
                remote.name
            )
        } else {
            advice(remote)
        };
        // A pre-push hook gives its reasons on stdout.
        pushed
            .stderr
            .insert_str(0, &String::from_utf8_lossy(&pushed.stdout));
        bail!("{next}: {}", pushed.error_text())
    }
}

async fn listed(mut ls_remote: Process, branches: &[String]) -> Result<Heads> {
    let refs = branches.iter().map(|branch| format!("refs/heads/{branch}"));
    ls_remote.command.args(refs);
    let listing = line(ls_remote).await?;
    let default = regex!(r"(?m)^ref: refs/heads/(\S+)\tHEAD$")
        .captures(&listing)
        .map(|found| found[1].to_owned());
    let tips = regex!(r"(?m)^(\w+)\t(?:HEAD|refs/heads/(\S+))$")
        .captures_iter(&listing)
        .filter_map(|found| {
            let branch = found.get(2).map(|name| name.as_str().to_owned());
            Some((branch.or(default.clone())?, found[1].to_owned()))
        })
        .collect();
    Ok(Heads { default, tips })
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
