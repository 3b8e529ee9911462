//! The project's Python, and the trap of an editable install: it makes Python and mypy read the
//! user's tree in place of the scratch checkout.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    path::{Path, PathBuf},
};

use crate::domain::text::RepoPath;
use crate::infra::process::Process;
use crate::infra::scratch::Checkout;

pub fn interpreter(programs: &Path) -> Option<PathBuf> {
    ["python", "python3", "python.exe"]
        .iter()
        .map(|name| programs.join(name))
        .find(|path| path.is_file())
}

/// A stand-in for the user's virtual environment, which sees its packages. What a command installs
/// or removes then changes the stand-in alone. Returns the folder of its programs.
#[cfg(unix)]
pub fn shadow_environment(programs: &Path, cache: &Path) -> std::io::Result<PathBuf> {
    use std::{fs, os::unix::fs::symlink};

    use regex::regex;

    use crate::domain::id::digest;

    let home = programs.parent().unwrap_or(programs);
    if !home.join("pyvenv.cfg").is_file() {
        return Ok(programs.to_owned());
    }
    let id = digest([home.as_os_str().as_encoded_bytes()]);
    let shadow = cache.join(format!("environment-{id:016x}"));
    let _ = fs::remove_dir_all(&shadow);
    fs::create_dir_all(shadow.join("bin"))?;
    fs::copy(home.join("pyvenv.cfg"), shadow.join("pyvenv.cfg"))?;
    for version in fs::read_dir(home.join("lib"))? {
        let below = Path::new("lib")
            .join(version?.file_name())
            .join("site-packages");
        let packages = serde_json::to_string(&home.join(&below))?;
        fs::create_dir_all(shadow.join(&below))?;
        let line = format!("import site; site.addsitedir({packages})\n");
        fs::write(shadow.join(&below).join("fixdeck.pth"), line)?;
    }

    let theirs = home.to_string_lossy();
    let ours = shadow.to_string_lossy();
    let python = shlex::try_quote(&ours).map_err(std::io::Error::other)?;
    // A shell and Python can both read this, and unlike a `#!` line it may hold blanks.
    let start = format!("#!/bin/sh\n'''exec' {python}/bin/python \"$0\" \"$@\"\n' '''");
    for entry in fs::read_dir(programs)? {
        let program = entry?.path();
        let copy = shadow
            .join("bin")
            .join(program.file_name().unwrap_or_default());
        let is_small = program.metadata().is_ok_and(|meta| meta.len() < 1 << 18);
        if is_small && let Ok(script) = fs::read_to_string(&program) {
            let script = script.replace(&*theirs, &ours);
            let script =
                regex!(r"^#!/.*/bin/python[\d.]*\b.*").replace(&script, regex::NoExpand(&start));
            fs::write(&copy, script.as_bytes())?;
            fs::set_permissions(&copy, program.metadata()?.permissions())?;
        } else if let Ok(target) = program.canonicalize() {
            symlink(target, copy)?;
        }
    }
    Ok(shadow.join("bin"))
}

/// There a script's interpreter is inside a binary.
#[cfg(not(unix))]
pub fn shadow_environment(programs: &Path, _cache: &Path) -> std::io::Result<PathBuf> {
    Ok(programs.to_owned())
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
        let mut job = Process::new(python, &checkout.cache);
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
            "__init__" => {
                if !is_package(parent) {
                    Some(package.to_owned())
                } else {
                    None
                }
            }
            module => {
                if matches!(file.folder(), "" | "src" | "lib") {
                    Some(module.to_owned())
                } else {
                    None
                }
            }
        }
    };
    files
        .iter()
        .filter_map(name)
        .filter(|name| !name.contains(['.', '-']))
        .take(500)
        .collect()
}
