//! Where programs are looked for. A folder that the repository tracks is left out until it is trusted.

use std::{
    collections::{BTreeMap, HashMap},
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::Result;
use parking_lot::Mutex;

use super::features::Reach;
use crate::domain::id::digest;
use crate::infra::config::trust::{self, Request};
use crate::infra::git::{self, Repo};

pub struct Programs {
    pub root: PathBuf,
    /// The entries of the user's index: mode, id and path.
    index: Vec<u8>,
    /// Each folder that was asked about, and the trust that it waits for, if it does.
    folders: Mutex<BTreeMap<PathBuf, Option<Request>>>,
    /// What programs printed when they were asked for their version, by command line.
    pub(super) versions: Mutex<HashMap<Vec<OsString>, String>>,
    /// By folder and set of features, where not all of the base builds.
    pub(super) reach: Mutex<HashMap<(String, Vec<String>), Reach>>,
    /// Whether each test command needs the user's built output, once the base has shown that.
    pub(super) needs_built_output: Mutex<HashMap<String, bool>>,
}

impl Programs {
    pub async fn find(repo: &Repo) -> Result<Self> {
        Ok(Self {
            index: git::output(repo.git(&["ls-files", "--stage", "-z"])).await?,
            ..Self::outside_a_repository(&repo.root)
        })
    }

    pub fn outside_a_repository(folder: &Path) -> Self {
        Self {
            root: folder.to_owned(),
            index: Vec::new(),
            folders: Mutex::default(),
            versions: Mutex::default(),
            reach: Mutex::default(),
            needs_built_output: Mutex::default(),
        }
    }

    pub fn which(&self, program: &str, folder: &str) -> Option<PathBuf> {
        which::which_in(program, self.search_path(folder), &self.root).ok()
    }

    pub fn search_path(&self, folder: &str) -> Option<OsString> {
        std::env::join_paths(self.search_folders(folder)).ok()
    }

    /// The PATH, after the programs of the project in this folder and of those further up.
    pub fn search_folders(&self, folder: &str) -> Vec<PathBuf> {
        let mut all = Vec::from_iter(self.environment(folder));
        for folder in Path::new(folder).ancestors() {
            let packages = self.root.join(folder).join("node_modules");
            if packages.join(".bin").is_dir() && self.may_use(&packages) {
                all.push(packages.join(".bin"));
            }
        }
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        for entry in std::env::split_paths(&inherited) {
            // A relative entry would lead into whichever checkout a tool runs in.
            let programs = self.root.join(entry);
            let home = programs
                .parent()
                .filter(|home| home.ends_with("node_modules") || home.join("pyvenv.cfg").is_file());
            if self.may_use(home.unwrap_or(&programs)) {
                all.push(programs);
            }
        }
        all
    }

    /// The folder of the project's own programs, if it has a virtual environment.
    pub fn environment(&self, folder: &str) -> Option<PathBuf> {
        let active = std::env::var_os("VIRTUAL_ENV").map(|home| self.root.join(home));
        let own = Path::new(folder)
            .ancestors()
            .flat_map(|folder| [".venv", "venv"].map(|name| self.root.join(folder).join(name)));
        for home in own.chain(active) {
            for programs in [home.join("bin"), home.join("Scripts")] {
                if programs.is_dir() && self.may_use(&home) {
                    return Some(programs);
                }
            }
        }
        None
    }

    /// The folders that were passed over, for want of trust.
    pub fn waiting(&self) -> Vec<Request> {
        let folders = self.folders.lock();
        folders.values().flatten().cloned().collect()
    }

    fn may_use(&self, folder: &Path) -> bool {
        let mut folders = self.folders.lock();
        let request = folders.entry(folder.to_owned()).or_insert_with(|| {
            self.tracked_in(folder)
                .filter(|request| !trust::is_trusted(&self.root, &request.content))
        });
        request.is_none()
    }

    /// Any tracked file counts, since a library or a `.pth` file runs as surely as a program. So
    /// does a tracked link or a submodule on the way there.
    fn tracked_in(&self, folder: &Path) -> Option<Request> {
        let real_root = self.root.canonicalize().ok()?;
        let real_folder = folder.canonicalize().ok()?;
        let spellings = [
            folder.strip_prefix(&self.root),
            real_folder.strip_prefix(&real_root),
        ];
        // Some file systems overlook letter case.
        let spellings: Vec<PathBuf> = spellings
            .into_iter()
            .flatten()
            .map(|below| below.to_string_lossy().to_lowercase().into())
            .collect();
        let name = spellings.first()?;
        let mut entries = Vec::new();
        for entry in self.index.split(|&byte| byte == 0) {
            let Some(path) = entry.splitn(2, |&byte| byte == b'\t').nth(1) else {
                continue;
            };
            let path = PathBuf::from(String::from_utf8_lossy(path).to_lowercase());
            let is_near = |below: &PathBuf| path.starts_with(below) || below.starts_with(&path);
            let is_a_placeholder = path.ends_with(".gitignore") || path.ends_with(".gitkeep");
            if spellings.iter().any(is_near) && !is_a_placeholder {
                entries.push(entry);
            }
        }
        if entries.is_empty() {
            return None;
        }
        Some(Request {
            label: format!("the programs committed in ./{}", name.display()),
            content: format!("programs\0{}\0{:016x}", name.display(), digest(entries)),
        })
    }
}
