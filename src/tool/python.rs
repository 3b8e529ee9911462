//! The project's Python, and the trap of an editable install: it makes Python and mypy read the
//! user's tree in place of the scratch checkout.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    path::{Path, PathBuf},
};

use crate::{process::Job, scratch::Checkout, text::RepoPath};

/// The folder of the project's own programs, if it has a virtual environment.
pub fn environment(root: &Path, folder: &str) -> Option<PathBuf> {
    let active = std::env::var_os("VIRTUAL_ENV").map(PathBuf::from);
    let homes = Path::new(folder)
        .ancestors()
        .flat_map(|folder| [".venv", "venv"].map(|name| root.join(folder).join(name)))
        .chain(active);
    homes
        .flat_map(|home| [home.join("bin"), home.join("Scripts")])
        .find(|programs| programs.is_dir())
}

pub fn interpreter(programs: &Path) -> Option<PathBuf> {
    ["python", "python3", "python.exe"]
        .iter()
        .map(|name| programs.join(name))
        .find(|path| path.is_file())
}

/// The scratch folders that have to come first on the module path, joined. The error says that
/// even then Python would import the user's files.
pub async fn source_path(
    python: &Path,
    original: &Path,
    checkout: &Checkout,
    project: &str,
) -> Result<Option<OsString>, String> {
    let names = top_level_modules(&checkout.files);
    let in_original = async |path: Option<&OsString>| -> BTreeSet<PathBuf> {
        let mut job = Job::new(python, &checkout.cache);
        job.command
            .args(["-B", "-c", include_str!("probe.py")])
            .args(&names);
        job.command.envs(path.map(|path| ("PYTHONPATH", path)));
        let printed = job
            .run()
            .await
            .map(|output| output.stdout)
            .unwrap_or_default();
        let folders = String::from_utf8_lossy(&printed)
            .lines()
            .map(PathBuf::from)
            .collect::<Vec<_>>();
        let own = folders
            .iter()
            .filter(|folder| !folder.starts_with(&checkout.root))
            .filter_map(|folder| folder.strip_prefix(original).ok());
        own.filter(|below| checkout.root.join(below).is_dir())
            .map(Path::to_owned)
            .collect()
    };
    let mut folders = in_original(None).await;
    // An ordinary install is a copy of the sources, and stands in for them just as wrongly.
    let src = Path::new(project).join("src");
    let in_src = |file: &RepoPath| {
        file.file_name() == "__init__.py"
            && file
                .folder()
                .rsplit_once('/')
                .is_some_and(|(parent, _)| Path::new(parent) == src)
    };
    if checkout.files.iter().any(in_src) && !checkout.root.join(&src).join("__init__.py").exists() {
        folders.insert(src);
    }
    if folders.is_empty() {
        return Ok(None);
    }
    let path = std::env::join_paths(folders.iter().map(|below| checkout.root.join(below)))
        .map_err(|error| error.to_string())?;
    if !in_original(Some(&path)).await.is_empty() {
        return Err(
            "an editable install makes Python import your checkout in place of the edited copy"
                .into(),
        );
    }
    Ok(Some(path))
}

fn top_level_modules(files: &BTreeSet<RepoPath>) -> BTreeSet<String> {
    let is_package = |folder: &str| {
        RepoPath::new(&format!("{folder}/__init__.py")).is_ok_and(|init| files.contains(&init))
    };
    let name = |file: &RepoPath| {
        let (parent, package) = file
            .folder()
            .rsplit_once('/')
            .unwrap_or(("", file.folder()));
        match file.file_name().strip_suffix(".py")? {
            "__init__" => (!is_package(parent)).then(|| package.to_owned()),
            module => matches!(file.folder(), "" | "src" | "lib").then(|| module.to_owned()),
        }
    };
    files
        .iter()
        .filter_map(name)
        .filter(|name| !name.contains(['.', '-']))
        .take(500)
        .collect()
}
