//! What a read shows of the things that a token may do in a repository.

use anyhow::Result;

use super::Forge;
use super::pull::string;

/// `None` where the forge does not say, as for an app's token.
#[derive(Default)]
pub struct Rights {
    pub may_push: Option<bool>,
    pub may_label: Option<bool>,
    /// A scope that writing needs, and that the token is known to lack.
    pub missing_scope: Option<&'static str>,
    pub is_archived: bool,
    /// The repository's name, if it is no longer the one that we use.
    pub renamed_to: Option<String>,
}

impl Forge {
    pub async fn rights(&self) -> Result<Rights> {
        let (headers, repo) = self.client.get_with_headers("").await?;
        let name = string(&repo["full_name"]).or(string(&repo["path_with_namespace"]));
        Ok(Rights {
            is_archived: repo["archived"] == true,
            renamed_to: name.filter(|name| !name.eq_ignore_ascii_case(&self.config().repo)),
            ..self.api.rights(&self.client, &repo, &headers).await
        })
    }
}
