//! Finds the file that a path in a report means, wherever the report was made.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use regex::regex;

use crate::domain::text::{RepoPath, list_some};

pub struct Resolver<'a> {
    files: &'a BTreeSet<RepoPath>,
    /// The absolute folder that stands for the repository root.
    root: String,
    /// Where the tool ran, below the root.
    folder: String,
    /// For a report that may come from another folder or machine. A tool that we ran ourselves
    /// means exactly what it says.
    foreign: Option<Foreign<'a>>,
}

#[derive(Default)]
struct Foreign<'a> {
    /// By their folded names.
    by_name: HashMap<String, Vec<&'a RepoPath>>,
    /// The folder of the other machine that most absolute paths are in, and the one here that
    /// it stands for.
    origin: Option<(String, String)>,
}

fn is_absolute(path: &str) -> bool {
    regex!("^(/|[A-Za-z]:/)").is_match(path)
}

/// Windows overlooks letter case, and macOS may write an accent apart from its letter.
fn folded(name: &str) -> String {
    let letters = name.chars().filter(|c| !matches!(c, '\u{300}'..='\u{36f}'));
    letters
        .flat_map(char::to_lowercase)
        .map(nucleo_matcher::chars::normalize)
        .collect()
}

fn slashed(printed: &str) -> String {
    let path = printed.trim().replace('\\', "/");
    regex!(r"^(//\?/|file://)").replace(&path, "").into_owned()
}

impl<'a> Resolver<'a> {
    pub fn exact(files: &'a BTreeSet<RepoPath>, root: &str, folder: &str) -> Self {
        Self {
            files,
            root: slashed(root),
            folder: folder.to_owned(),
            foreign: None,
        }
    }

    pub fn foreign(files: &'a BTreeSet<RepoPath>, root: &str, folder: &str) -> Self {
        let mut foreign = Foreign::default();
        for file in files {
            let name = folded(file.file_name());
            foreign.by_name.entry(name).or_default().push(file);
        }
        Self {
            foreign: Some(foreign),
            ..Self::exact(files, root, folder)
        }
    }

    pub fn is_foreign(&self) -> bool {
        self.foreign.is_some()
    }

    fn known(&self, folder: &str, path: &str) -> Option<RepoPath> {
        let path = RepoPath::new(&without_dots(&format!("{folder}/{path}"))?).ok()?;
        self.files.get(&path).cloned()
    }

    /// Where a path is below the root, whether or not the repository has that file.
    pub fn below_root(&self, printed: &str) -> Option<RepoPath> {
        let path = slashed(printed);
        let below = match path.strip_prefix(&self.root) {
            Some(below) => below.to_owned(),
            None if is_absolute(&path) => return None,
            None => format!("{}/{path}", self.folder),
        };
        RepoPath::new(&without_dots(&below)?).ok()
    }

    /// The files that have a path's name, however it is spelt.
    fn same_name(&self, path: &str) -> &[&'a RepoPath] {
        let name = folded(path.rsplit('/').next().unwrap_or(path));
        let found = self
            .foreign
            .as_ref()
            .and_then(|foreign| foreign.by_name.get(&name));
        found.map_or(&[], Vec::as_slice)
    }

    /// Works out where a report was made from its paths together, which one alone may not tell.
    pub fn learn<'p>(&mut self, printed: impl Iterator<Item = &'p str>) {
        const MAX_PATHS: usize = 300;
        if !self.is_foreign() {
            return;
        }
        let paths: BTreeSet<&str> = printed.collect();
        let paths = paths.into_iter().map(slashed).take(MAX_PATHS);
        let (absolute, relative): (Vec<_>, Vec<_>) = paths
            .filter(|path| !self.same_name(path).is_empty())
            .partition(|path| is_absolute(path));
        let holds_all = |folder: &&str| {
            relative
                .iter()
                .all(|path| self.known(folder, path).is_some())
        };
        if let Some(first) = relative.first()
            && ![&*self.folder, ""].iter().any(holds_all)
        {
            let ending = format!("/{}", first.trim_start_matches("./"));
            let folders = self
                .same_name(first)
                .iter()
                .filter_map(|file| file.as_str().strip_suffix(&ending));
            if let [only] = folders.filter(holds_all).collect::<Vec<_>>()[..] {
                self.folder = only.to_owned();
            }
        }
        let mut votes: BTreeMap<(&str, &str), usize> = BTreeMap::new();
        for path in &absolute {
            for file in self.same_name(path).iter().map(|file| file.as_str()) {
                let shared = path
                    .rsplit('/')
                    .zip(file.rsplit('/'))
                    .take_while(|(a, b)| a == b);
                if let length @ 1.. = shared.map(|(part, _)| part.len() + 1).sum::<usize>() {
                    let there = path.len().saturating_sub(length);
                    let here = file.len().saturating_sub(length);
                    *votes.entry((&path[..there], &file[..here])).or_default() += 1;
                }
            }
        }
        let rank = |(&(_, here), &votes): (&(&str, &str), &usize)| {
            (votes, here.is_empty(), here == self.folder)
        };
        let best = votes
            .iter()
            .map(rank)
            .max()
            .filter(|(votes, ..)| *votes > 1);
        let winners: Vec<_> = votes
            .iter()
            .filter(|vote| Some(rank(*vote)) == best)
            .collect();
        if let ([((there, here), _)], Some(foreign)) = (&winners[..], &mut self.foreign) {
            foreign.origin = Some(((*there).to_owned(), (*here).to_owned()));
        }
    }

    pub fn resolve(&self, printed: &str) -> Result<RepoPath, String> {
        let path = slashed(printed);
        if path.is_empty() {
            return Err("the report names no file".into());
        }
        let below = |folder: &str| path.strip_prefix(folder)?.strip_prefix('/');
        let origin = self
            .foreign
            .as_ref()
            .and_then(|foreign| foreign.origin.as_ref());
        let placed = below(&self.root)
            .map(|rest| ("", rest))
            .or_else(|| origin.and_then(|(there, here)| Some((here.as_str(), below(there)?))));
        let exact = match placed {
            Some((folder, rest)) => self.known(folder, rest),
            None if is_absolute(&path) => None,
            None => self
                .known(&self.folder, &path)
                .or_else(|| self.known("", &path)),
        };
        let missing = || format!("{printed} is not a committed file of this repository");
        let installed =
            regex!(r"(^|/)((site|dist)-packages|node_modules|\.cargo/registry|lib/python[\d.]+)/");
        if exact.is_some()
            || !self.is_foreign()
            || path.starts_with("../")
            || installed.is_match(&path)
        {
            return exact.ok_or_else(missing);
        }
        let wanted = match placed {
            Some((folder, rest)) => format!("/{folder}/{rest}").replace("//", "/"),
            None => format!("/{}", path.trim_start_matches("./")),
        };
        // The longest ending of the path that is a file; else the files that the path is an ending
        // of. The exact spelling only settles a tie.
        let fit = |file: &RepoPath| {
            let own = format!("/{file}");
            let own_folded = folded(&own);
            let wanted_folded = folded(&wanted);
            match placed {
                Some(_) => {
                    if own_folded == wanted_folded {
                        Some((0, false))
                    } else {
                        None
                    }
                }
                None if wanted_folded.ends_with(&own_folded) => {
                    Some((own.len(), wanted.ends_with(&own)))
                }
                None => {
                    if own_folded.ends_with(&wanted_folded) {
                        Some((0, own.ends_with(&wanted)))
                    } else {
                        None
                    }
                }
            }
        };
        let same_name = self.same_name(&path).iter().copied();
        let best = same_name
            .clone()
            .filter_map(fit)
            .max()
            .ok_or_else(missing)?;
        match &same_name
            .filter(|file| fit(file) == Some(best))
            .collect::<Vec<_>>()[..]
        {
            [only] => Ok((*only).clone()),
            several => Err(format!(
                "{printed} could be {}; run fixdeck in the folder where the tool ran",
                list_some(several, 3)
            )),
        }
    }
}

/// Resolves `..` by name, as in rustc's `tests/../src/a.rs`. `None` if it climbs out.
fn without_dots(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
