//! A repository's code and settings files, and how its Python modules import each other.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::atomic::{AtomicUsize, Ordering},
    sync::{Arc, OnceLock},
};

use itertools::Itertools;
use parking_lot::Mutex;
use regex::bytes::regex;

use super::imports::{Import, imports_in, module_of};
use super::word_index::{WordIndex, is_in_word};
use crate::domain::language::Language;
use crate::domain::language::syntax::Syntax;
use crate::domain::text::{RepoPath, Text};

/// A tree takes many times the memory of its text.
const MAX_PARSED_BYTES: usize = 3 << 20;
/// Making the index takes about as long as this many searches.
const SEARCHES_BEFORE_INDEX: usize = 100;

pub struct Sources {
    pub files: BTreeMap<RepoPath, Text>,
    /// Each module's file, by its path without the ending.
    modules: HashMap<String, RepoPath>,
    /// For each dotted name, the folders that it can be imported from.
    roots: HashMap<String, Vec<String>>,
    parsed: Mutex<(HashMap<RepoPath, Arc<Syntax>>, usize)>,
    loads: Mutex<HashMap<RepoPath, Arc<[RepoPath]>>>,
    annotation_readers: OnceLock<Vec<Text>>,
    searches: AtomicUsize,
    index: OnceLock<(Vec<RepoPath>, WordIndex)>,
}

pub fn word_offsets(bytes: &[u8], word: &str) -> impl Iterator<Item = usize> {
    let in_word = |byte: Option<&u8>| byte.is_some_and(|byte| is_in_word(*byte));
    memchr::memmem::find_iter(bytes, word)
        .filter(move |at| !in_word(bytes[..*at].last()) && !in_word(bytes.get(at + word.len())))
}

pub fn has_word(text: &Text, word: &str) -> bool {
    word_offsets(text.bytes(), word).next().is_some()
}

/// Whether Python code looks at annotations, or hands a function to something that does.
pub fn reads_annotations(text: &Text) -> bool {
    let readers = regex!(
        r"(?x-u) get_type_hints | get_annotations | __annotations__ | \.(return_)?annotation\b
        | Depends\( | typer\.run | TypeAdapter | validate_call | install_import_hook | beartype"
    );
    readers.is_match(text.bytes())
}

impl Sources {
    pub fn new(files: BTreeMap<RepoPath, Text>) -> Self {
        let mut modules = HashMap::new();
        for path in files.keys() {
            modules.extend(module_of(path).map(|module| (module.to_owned(), path.clone())));
        }
        let mut roots: HashMap<String, Vec<String>> = HashMap::new();
        for module in modules.keys().sorted() {
            let below = module
                .match_indices('/')
                .map(|(at, _)| (&module[..at], &module[at + 1..]));
            for (root, name) in [("", module.as_str())].into_iter().chain(below) {
                // A package's folder is not on the search path, so its `typing.py` is not `typing`.
                if !modules.contains_key(root) {
                    let known = roots.entry(name.replace('/', ".")).or_default();
                    known.push(root.to_owned());
                }
            }
        }
        Self {
            files,
            modules,
            roots,
            parsed: Mutex::default(),
            loads: Mutex::default(),
            annotation_readers: OnceLock::new(),
            searches: AtomicUsize::new(0),
            index: OnceLock::new(),
        }
    }

    /// Whether a file can use a name: it is code, or may hold an entry point or a dotted path.
    pub fn takes(path: &RepoPath) -> bool {
        let is_settings = matches!(path.extension(), "toml" | "cfg" | "ini" | "yaml" | "yml")
            || matches!(
                path.file_name(),
                "Procfile" | "Dockerfile" | "entry_points.txt"
            );
        Language::of(path).is_some() || is_settings
    }

    pub fn mentioning(&self, word: &str) -> impl Iterator<Item = (&RepoPath, &Text)> + use<'_> {
        self.mentioning_all(&[word]).into_iter()
    }

    /// The files that hold each of these as whole words, in order.
    pub fn mentioning_all(&self, words: &[&str]) -> Vec<(&RepoPath, &Text)> {
        let holds = |text: &Text| words.iter().all(|word| has_word(text, word));
        let mut found = Vec::new();
        if let Some((paths, index)) = self.index()
            && let Some(numbers) = index.candidates(words)
        {
            found.extend(numbers.filter_map(|number| self.files.get_key_value(&paths[number])));
            found.dedup_by_key(|(path, _)| *path);
            found.retain(|(_, text)| holds(text));
        } else {
            found.extend(self.files.iter().filter(|(_, text)| holds(text)));
        }
        found
    }

    /// `None` until there have been enough searches to pay for it, and while it is being made.
    fn index(&self) -> Option<&(Vec<RepoPath>, WordIndex)> {
        if self.searches.fetch_add(1, Ordering::Relaxed) == SEARCHES_BEFORE_INDEX {
            let texts: Vec<&Text> = self.files.values().collect();
            let paths = self.files.keys().cloned().collect();
            let _ = self.index.set((paths, WordIndex::new(&texts)));
        }
        self.index.get()
    }

    pub fn annotation_readers(&self) -> &[Text] {
        self.annotation_readers.get_or_init(|| {
            let mut readers = Vec::new();
            for (path, text) in &self.files {
                if path.extension() == "py" && reads_annotations(text) {
                    readers.push(text.clone());
                }
            }
            readers
        })
    }

    pub fn parse(&self, path: &RepoPath) -> Option<Arc<Syntax>> {
        if let Some(known) = self.parsed.lock().0.get(path) {
            return Some(known.clone());
        }
        let syntax = Arc::new(Syntax::parse(path, self.files.get(path)?)?);
        let (trees, bytes) = &mut *self.parsed.lock();
        if *bytes > MAX_PARSED_BYTES {
            trees.clear();
            *bytes = 0;
        }
        *bytes += syntax.text.bytes().len();
        trees.insert(path.clone(), syntax.clone());
        Some(syntax)
    }

    /// The file that a dotted name means in the importer, if it is one of the repository's.
    pub fn resolve(&self, dotted: &str, importer: &RepoPath) -> Option<&RepoPath> {
        let below = dotted.trim_start_matches('.');
        let parts = below.split('.').filter(|part| !part.is_empty());
        if let dots @ 1.. = dotted.len() - below.len() {
            let folders: Vec<&str> = importer.as_str().split('/').collect();
            let above = folders[..folders.len().saturating_sub(dots)].iter();
            return self.modules.get(&above.copied().chain(parts).join("/"));
        }
        let roots = self.roots.get(dotted)?;
        let in_root = |root: &str, name: &str| {
            let path = format!("{root}/{}", name.replace('.', "/"));
            self.modules.get(path.trim_start_matches('/'))
        };
        let top = parts.into_iter().next()?;
        let is_package =
            |root: &str| in_root(root, top).is_some_and(|p| p.file_name() == "__init__.py");
        let nearest = roots.iter().filter(|root| importer.is_in(root)).max();
        let installed = || {
            let mut roots = roots.iter();
            roots.find(|root| matches!(root.as_str(), "src" | "lib") || is_package(root))
        };
        in_root(nearest.or_else(installed)?, dotted)
    }

    /// The file of the repository that an import runs.
    pub fn loaded_by(&self, import: &Import, importer: &RepoPath) -> Option<&RepoPath> {
        self.resolve(&import.dotted(), importer)
            .or_else(|| self.resolve(&import.source, importer))
    }

    /// Every file that importing this one runs, as far as imports at the margin show.
    pub fn reached_from(&self, start: &RepoPath) -> BTreeSet<RepoPath> {
        let mut reached = BTreeSet::new();
        let mut waiting = vec![start.clone()];
        while let Some(path) = waiting.pop() {
            for next in self.loads(&path).iter() {
                if reached.insert(next.clone()) {
                    waiting.push(next.clone());
                }
            }
        }
        reached
    }

    fn loads(&self, path: &RepoPath) -> Arc<[RepoPath]> {
        if let Some(known) = self.loads.lock().get(path) {
            return known.clone();
        }
        // Parsing only the imports is a hundred times faster than parsing the file.
        let statement = regex!(r"(?m-u)^(from [\w.]+ )?import (\([^)]*\)|(.*\\\r?\n)*.*)");
        let bytes = self.files.get(path).map_or(&[][..], Text::bytes);
        let lines: Vec<&[u8]> = statement
            .find_iter(bytes)
            .map(|line| line.as_bytes())
            .collect();
        let mut loads = Vec::new();
        if let Some(syntax) = Syntax::parse(path, &Text::new(lines.join(&b'\n'))) {
            for import in imports_in(&syntax, syntax.root()) {
                loads.extend(self.loaded_by(&import, path).cloned());
            }
        }
        let loads: Arc<[RepoPath]> = loads.into();
        self.loads.lock().insert(path.clone(), loads.clone());
        loads
    }
}
