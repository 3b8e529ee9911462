//! The folders that a tool runs in. Each file belongs to the nearest one above it.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::config_file::contains;
use super::discover::{Pin, Use};
use super::names;
use crate::domain::text::RepoPath;
use crate::infra::config::trust::Request;
use crate::infra::config::{ToolSpec, When};
use crate::infra::scratch::Checkout;

#[derive(Clone, Default)]
pub struct Root {
    /// Below the repository's root.
    pub folder: String,
    /// One where the tool does not run still keeps its files from the folders above.
    pub active: bool,
    pub program: Option<PathBuf>,
    /// Whether the program has an environment of its own, as a pre-commit hook does.
    pub is_isolated: bool,
    /// How the project runs the tool here, and the version that it asks for.
    pub used: Option<Use>,
    pub pin: Option<Pin>,
    /// The project's arguments, and those of them that wait for trust.
    pub args: Vec<String>,
    pub waiting: Option<Request>,
    /// What the project checks, if that is less than everything.
    pub targets: Option<Vec<String>>,
    /// The options of each build, where cargo is the tool.
    pub feature_sets: Vec<Vec<String>>,
    pub source_path: tokio::sync::OnceCell<Result<Option<OsString>, String>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Want {
    Everywhere,
    /// Where the projects' own config files say.
    AsConfigured,
}

/// Outer folders come first.
pub fn find(
    spec: &ToolSpec,
    want: Want,
    own: &[&RepoPath],
    checkout: &Checkout,
) -> Result<Vec<Root>> {
    let files = || {
        checkout
            .files
            .iter()
            .filter(|file| !file.as_str().contains("node_modules/"))
    };
    if own.is_empty() {
        return Ok(Vec::new());
    }
    // Each folder that may be a root, and whether it has the tool's own config.
    let mut folders: BTreeMap<&str, bool> = BTreeMap::new();
    let markers = names(spec.root_marker.all())?;
    let configs = names(spec.own_config.iter().map(|config| &config.file))?;
    for file in files() {
        let fits =
            |index: usize| contains(&file.under(&checkout.root), &spec.own_config[index].matches);
        let configures = configs.matches(file.as_str()).into_iter().any(fits);
        if configures || markers.is_match(file.as_str()) {
            *folders.entry(file.folder()).or_default() |= configures;
        }
    }
    let is_nested = |folder: &str| {
        let mut above = Path::new(folder).ancestors().skip(1);
        above.any(|outer| {
            outer
                .to_str()
                .is_some_and(|outer| folders.contains_key(outer))
        })
    };
    let mut chosen = folders.clone();
    chosen.retain(|folder, configured| *configured || spec.nested_roots || !is_nested(folder));
    if spec.loose_files || (markers.is_empty() && configs.is_empty()) {
        chosen.entry("").or_default();
    }
    let nearest = |file: &&RepoPath| chosen.keys().rfind(|folder| file.is_in(folder)).copied();
    let in_use: std::collections::BTreeSet<&str> = own.iter().filter_map(nearest).collect();
    let root = |(folder, configured): (&&str, &bool)| {
        let whens = spec
            .when
            .iter()
            .filter(|when| holds(when, &checkout.root.join(folder)));
        let enabled = whens.filter_map(|when| when.enabled).next();
        let wanted = want == Want::Everywhere || enabled.unwrap_or(*configured || !spec.optional);
        Root {
            folder: (*folder).to_owned(),
            active: wanted && in_use.contains(folder),
            ..Root::default()
        }
    };
    Ok(chosen.iter().map(root).collect())
}

/// Whether a folder has the config file that a `when` asks for.
pub fn holds(when: &When, folder: &Path) -> bool {
    contains(&folder.join(&when.file), &when.matches)
}
