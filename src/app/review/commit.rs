//! Commits approved edits to the pull request's own branch.

use anyhow::{Context, Result, bail};

use super::Session;
use super::load::Origin;
use crate::app::publish::Checked;
use crate::domain::id::EditId;
use crate::domain::review::outcome::short;
use crate::domain::text::count;
use crate::infra::git::TreeBuilder;
use crate::infra::git::remote::{Address, Remote};

/// What this sitting has committed to the branch.
#[derive(Default)]
pub struct Pushed {
    pub commit: Option<String>,
    pub edits: Vec<EditId>,
}

impl Session {
    /// Pushes on top of the commit that was reviewed, and only if the branch still stands there.
    pub async fn commit_to_branch(&self, checked: &Checked, force: bool) -> Result<String> {
        let preview = checked.permit(force)?;
        let (
            Origin::Git {
                repo,
                to,
                remote: Some(remote),
                ..
            },
            Some((forge, pull)),
        ) = (&self.origin, &self.pull)
        else {
            bail!("that needs a pull request, and a clone of its repository");
        };
        let remote = if pull.from_fork {
            let url = pull
                .head
                .clone_url
                .clone()
                .filter(|url| url.starts_with("http"))
                .context(
                    "the branch is in a fork whose address is not known; post the edits as \
                     suggestions",
                )?;
            let address = Address::parse(&url);
            let token = forge.config().token_for(address.as_ref());
            Remote {
                name: url,
                address,
                token,
                ..Remote::clone(remote)
            }
        } else {
            Remote::clone(remote)
        };
        let builder = TreeBuilder::from(repo, &to.head, Default::default()).await?;
        let mut tip = to.head.clone();
        let mut tree = to.tree.clone();
        for commit in &preview.commits {
            let next = builder.add(&commit.files).await?;
            if next != tree {
                tip = repo
                    .commit(&next, &tip, &self.masked(&commit.message), false)
                    .await?;
                tree = next;
            }
        }
        let branch = &pull.head.branch;
        let pushed = |commit: &str| Pushed {
            commit: Some(commit.to_owned()),
            edits: preview.edit_ids(),
        };
        let now = forge.pull(pull.number).await?.head.commit;
        if now != to.head {
            // An earlier try may have pushed these very edits.
            let _ = repo
                .fetch(&remote, &[&format!("refs/heads/{branch}")])
                .await;
            if repo.tree_of(&now).await.is_ok_and(|theirs| theirs == tree) {
                *self.pushed.lock() = pushed(&now);
                return Ok(format!("{branch} has these edits already"));
            }
            bail!(
                "{branch} has moved on to {} since it was read, so nothing was pushed; run again",
                short(&now)
            );
        }
        repo.push(&remote, &tip, branch, Some(&to.head)).await?;
        *self.pushed.lock() = pushed(&tip);
        Ok(format!(
            "Pushed {} to {branch} ({})\n{}",
            short(&tip),
            count(preview.files.len(), "file"),
            pull.html_url
        ))
    }
}
