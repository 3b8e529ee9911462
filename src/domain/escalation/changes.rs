//! An attempt as changes that can be kept or left out one by one, and which of them belong together.
//! A linter that reads one file at a time would not miss the helper that a fix imports, so the
//! code itself is asked.

use std::{collections::HashSet, ops::Range, sync::OnceLock};

use regex::regex;
use similar::DiffTag;
use tree_sitter::Node;

use super::Files;
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::language::title_of;
use crate::domain::text::{RepoPath, Text, diff};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Edit,
    Create,
    Delete,
    /// Whether the file is executable.
    Mode,
}

pub struct Change {
    pub path: RepoPath,
    pub action: Action,
    before: Text,
    after: Text,
    words: OnceLock<Words>,
}

/// What a change says, as far as another file can tell.
#[derive(Default)]
struct Words {
    added_lines: String,
    /// The names on its changed lines, and those of the definitions around them.
    touched: HashSet<String>,
    /// The names that the file offers to others, before or after.
    defined: HashSet<String>,
    /// The words of the imports that it adds or changes.
    imported: HashSet<String>,
    /// The whole file, but for its comments.
    code: String,
}

/// `original` gives the text of a file that one side has not changed.
pub fn between<E>(
    from: &Files,
    to: &Files,
    original: impl Fn(&RepoPath) -> Result<Text, E>,
) -> Result<Vec<Change>, E> {
    let mut changes = Vec::new();
    for (path, before, after) in from.changes(to, original)? {
        let mut actions = Vec::new();
        if before != after {
            actions.push(if !before.exists() {
                Action::Create
            } else if !after.exists() {
                Action::Delete
            } else {
                Action::Edit
            });
        }
        if after.exists() && from.executable.get(&path) != to.executable.get(&path) {
            actions.push(Action::Mode);
        }
        for action in actions {
            changes.push(Change {
                path: path.clone(),
                action,
                before: before.clone(),
                after: after.clone(),
                words: OnceLock::new(),
            });
        }
    }
    Ok(changes)
}

/// The files `to`, with these changes from `from` undone.
pub fn without<'a>(
    from: &Files,
    to: &Files,
    undone: impl IntoIterator<Item = &'a Change>,
) -> Files {
    let mut files = to.clone();
    for Change { path, action, .. } in undone {
        if *action != Action::Mode {
            match from.texts.get(path) {
                Some(text) => files.texts.insert(path.clone(), text.clone()),
                None => files.texts.remove(path),
            };
        }
        if *action != Action::Edit {
            match from.executable.get(path) {
                Some(mode) => files.executable.insert(path.clone(), *mode),
                None => files.executable.remove(path),
            };
        }
    }
    files
}

impl Change {
    pub fn describe(&self) -> String {
        let path = &self.path;
        match self.action {
            Action::Edit => format!("the edit of {path}"),
            Action::Create => format!("the new {path}"),
            Action::Delete => format!("the deletion of {path}"),
            Action::Mode => format!("the mode of {path}"),
        }
    }

    /// Whether a change that is kept may not work without this one.
    pub fn goes_with(&self, kept: &Change) -> bool {
        match (self.action, kept.action) {
            (_, Action::Mode | Action::Delete) => false,
            (Action::Mode, _) => {
                let is_new = kept.action == Action::Create && kept.path == self.path;
                is_new && self.after.bytes().starts_with(b"#!")
            }
            (Action::Delete, _) => kept.action == Action::Create && self.moved_to(kept),
            _ if is_leftover(&self.path) => false,
            (Action::Create, _) => self.is_brought_in_by(kept),
            (Action::Edit, _) if is_manifest(&self.path) => !kept.words().imported.is_empty(),
            (Action::Edit, _) if title_of(&self.path).is_some() => self.shares_a_name_with(kept),
            (Action::Edit, _) => self.is_read_by(kept),
        }
    }

    /// Whether a new file holds most of this deleted one.
    fn moved_to(&self, created: &Change) -> bool {
        let mut same = 0;
        for (tag, lines, _) in diff::line_ops(&self.before, &created.after) {
            if tag == DiffTag::Equal {
                let is_filled = |line: &usize| !self.before.line(*line).trim().is_empty();
                same += lines.filter(is_filled).count();
            }
        }
        let lines = self.before.all_lines();
        same * 2 > lines.iter().filter(|line| !line.trim().is_empty()).count()
    }

    fn is_brought_in_by(&self, kept: &Change) -> bool {
        let theirs = kept.words();
        if title_of(&kept.path).is_some() && mentions(&theirs.added_lines, self.path.file_name()) {
            return true;
        }
        if title_of(&self.path).is_none() {
            return false;
        }
        let is_their_package = self.path.file_name() == "__init__.py"
            && kept.action == Action::Create
            && kept.path.is_in(self.path.folder());
        // The files of a Go package see each other with no import.
        let is_a_sibling =
            self.path.extension() == "go" && self.path.folder() == kept.path.folder();
        let is_used =
            |name: &String| theirs.touched.contains(name) && !theirs.defined.contains(name);
        is_their_package
            || theirs.imported.contains(module_name(&self.path))
            || is_a_sibling && self.words().defined.iter().any(is_used)
    }

    /// As a definition and its use do, or a signature and its callers.
    fn shares_a_name_with(&self, kept: &Change) -> bool {
        let ours = self.words();
        let theirs = kept.words();
        let knows =
            |one: &Change, other: &Change| mentions(&one.words().code, module_name(&other.path));
        let mut shared = ours.touched.intersection(&theirs.touched);
        // Two files that each define a `main` have nothing to do with each other.
        let in_one = |name: &String| ours.defined.contains(name) != theirs.defined.contains(name);
        shared.clone().any(in_one)
            || shared.next().is_some() && (knows(self, kept) || knows(kept, self))
    }

    /// For data: whether the kept code names the file, and the change has to do with it.
    fn is_read_by(&self, kept: &Change) -> bool {
        let name = self.path.file_name();
        let theirs = &kept.words().added_lines;
        let mut ours = words_in(&self.words().added_lines);
        title_of(&kept.path).is_some()
            && (mentions(theirs, name)
                || mentions(&whole(&kept.after), name) && ours.any(|word| mentions(theirs, &word)))
    }

    fn words(&self) -> &Words {
        self.words.get_or_init(|| {
            let mut words = Words::default();
            let mut removed = Vec::new();
            let mut added = Vec::new();
            for (tag, old, new) in diff::line_ops(&self.before, &self.after) {
                if tag != DiffTag::Equal {
                    removed.extend((!old.is_empty()).then_some(old));
                    added.extend((!new.is_empty()).then_some(new));
                }
            }
            words.read(&self.path, &self.before, &removed);
            // An import that goes needs no other file.
            words.imported.clear();
            words.read(&self.path, &self.after, &added);
            for line in added.into_iter().flat_map(|lines| self.after.lines(lines)) {
                if !regex!(r"^\s*(#\s|//)").is_match(&line) {
                    words.added_lines += &(line + "\n");
                }
            }
            let loads = regex!(r"(?m)^.*\b(import|import_module|require|include|mod)\b.*$");
            for line in loads.find_iter(&words.added_lines) {
                words.imported.extend(words_in(line.as_str()));
            }
            words
        })
    }
}

impl Words {
    fn read(&mut self, path: &RepoPath, text: &Text, changed: &[Range<usize>]) {
        let Some(syntax) = Syntax::parse(path, text) else {
            self.code += &whole(text);
            for line in changed.iter().flat_map(|lines| text.lines(lines.clone())) {
                self.touched.extend(words_in(&line));
            }
            return;
        };
        let is_changed = |node: Node| {
            let own = syntax.lines(node);
            let overlaps = |lines: &Range<usize>| lines.start < own.end && own.start < lines.end;
            changed.iter().any(overlaps)
        };
        for node in syntax::descendants_until(syntax.root(), syntax::is_comment) {
            if syntax::is_import(node) && is_changed(node) {
                self.imported.extend(words_in(&syntax.source(node)));
            }
            if syntax::is_function(node) {
                self.defined.extend(syntax.name(node));
            }
            if node.child_count() > 0 || syntax::is_comment(node) {
                continue;
            }
            self.code += &syntax.source(node);
            self.code.push('\n');
            if is_name(node) && is_offered(&syntax, node) {
                self.defined.insert(syntax.source(node));
            }
            if is_changed(node) {
                self.touch(&syntax, node);
            }
        }
    }

    fn touch(&mut self, syntax: &Syntax, token: Node) {
        if is_name(token) {
            self.touched.insert(syntax.source(token));
        }
        let mut in_function = false;
        for outer in syntax::ancestors(token) {
            if syntax::is_function(outer) || syntax::is_class(outer) {
                in_function |= syntax::is_function(outer);
                self.touched.extend(syntax.name(outer));
            }
        }
        // A line of a long constant is a change of that constant.
        if !in_function
            && let Some(statement) = syntax::ancestors(token).find(|n| syntax::is_statement(*n))
            && let Some(name) = syntax::descendants(statement).find(|node| is_name(*node))
        {
            self.touched.insert(syntax.source(name));
        }
    }
}

fn is_name(node: Node) -> bool {
    let kind = node.kind();
    kind.ends_with("identifier") || matches!(kind, "word" | "variable_name" | "command_name")
}

/// Whether a name stands outside all functions and imports, or is a field of `self`.
fn is_offered(syntax: &Syntax, name: Node) -> bool {
    let is_a_field = name.parent().is_some_and(|parent| {
        let source = syntax.bytes(parent);
        name.start_byte() > parent.start_byte()
            && (source.starts_with(b"self.") || source.starts_with(b"this."))
    });
    let hides = |outer: Node| {
        syntax::is_function(outer) || syntax::is_import(outer) || outer.kind() == "package_clause"
    };
    is_a_field || !syntax::ancestors(name).any(hides)
}

fn whole(text: &Text) -> String {
    text.slice(0..text.bytes().len()).into_owned()
}

fn words_in(text: &str) -> impl Iterator<Item = String> {
    let words = regex!(r"\w+(-\w+)*").find_iter(text);
    words.map(|word| word.as_str().to_owned())
}

/// Whether a name stands in a text, and not only as a part of a longer one.
fn mentions(text: &str, name: &str) -> bool {
    let continues = |c: char| c.is_alphanumeric() || c == '_';
    !name.is_empty()
        && text.match_indices(name).any(|(at, _)| {
            !text[..at].ends_with(continues) && !text[at + name.len()..].starts_with(continues)
        })
}

/// What an import calls the file.
fn module_name(path: &RepoPath) -> &str {
    let name = path.file_name();
    let stem = name.strip_suffix(path.extension()).unwrap_or(name);
    let stem = stem.trim_end_matches('.').trim_end_matches(".d");
    if path.extension() == "go" || matches!(stem, "__init__" | "mod" | "index") {
        return path.folder().rsplit('/').next().unwrap_or_default();
    }
    stem
}

/// A backup or a log. Code may name one, but does not need it to be there.
fn is_leftover(path: &RepoPath) -> bool {
    regex!(r"(?i)(~|\.(bak|backup|old|orig|rej|tmp|temp|sw[op]|log|pid))$").is_match(path.as_str())
}

/// Where a new import's package is declared.
fn is_manifest(path: &RepoPath) -> bool {
    regex!(
        r"^(requirements.*\.(txt|in)|pyproject\.toml|setup\.py|Pipfile|package\.json|Cargo\.toml|go\.(mod|sum))$"
    )
    .is_match(path.file_name())
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::{Files, RepoPath, Text, between};

    /// A path, and its text before and after. An empty text is an absent file.
    type Edit<'a> = (&'a str, &'a str, &'a str);

    fn goes_with(other: Edit, kept: Edit) -> bool {
        let change = |(path, before, after): Edit| {
            let text = |text: &str| match text {
                "" => Text::absent(),
                text => Text::new(text),
            };
            let to = Files::of([(RepoPath::new(path).unwrap(), text(after))].into());
            let Ok(mut all) = between(&Files::default(), &to, |_| {
                Ok::<_, Infallible>(text(before))
            });
            all.remove(0)
        };
        change(other).goes_with(&change(kept))
    }

    #[test]
    fn what_a_fix_leans_on_goes_with_it() {
        let python = (
            "a.py",
            "def f():\n    return g()\n",
            "from b import (\n    g,\n)\ndef f():\n    return g()\n",
        );
        let rust = ("src/a.rs", "fn f() { g() }\n", "fn f() { crate::b::g() }\n");
        let cases: [(Edit, Edit); 12] = [
            (("b.py", "", "def g():\n    return 1\n"), python),
            (("b/__init__.py", "", "def g():\n    return 1\n"), python),
            (
                ("b.py", "X = 1\n", "X = 1\ndef g():\n    return 1\n"),
                python,
            ),
            (("requirements.txt", "x\n", "x\npy-b\n"), python),
            (("src/lib.rs", "mod a;\n", "mod a;\nmod b;\n"), rust),
            (
                ("src/b.rs", "", "pub fn g() {}\n"),
                ("src/lib.rs", "mod a;\n", "mod a;\nmod b;\n"),
            ),
            (
                ("my-util.ts", "", "export const g = 1;\n"),
                ("a.ts", "g;\n", "import { g } from './my-util';\ng;\n"),
            ),
            (
                ("p/b.go", "", "package p\nfunc g() {}\n"),
                (
                    "p/a.go",
                    "package p\nfunc f() { h() }\n",
                    "package p\nfunc f() { g() }\n",
                ),
            ),
            (
                (
                    "caller.py",
                    "from a import f\nf()\n",
                    "from a import f\nf(1)\n",
                ),
                (
                    "a.py",
                    "def f():\n    return n\n",
                    "def f(n):\n    return n\n",
                ),
            ),
            (
                ("rates.json", "", "{}\n"),
                ("a.py", "x = r\n", "x = open('rates.json')\n"),
            ),
            (
                ("c.toml", "a = 1\n", "a = 1\nrate = 2\n"),
                (
                    "a.py",
                    "c = load('c.toml')\nr\n",
                    "c = load('c.toml')\nc['rate']\n",
                ),
            ),
            (
                ("helper.py", "def g():\n    return 1\n", ""),
                ("helpers.py", "", "def g():\n    return 1\n"),
            ),
        ];
        for (other, kept) in cases {
            assert!(goes_with(other, kept), "{other:?}");
        }
    }

    #[test]
    fn litter_and_unrelated_work_do_not() {
        let broken = "LOG = 'debug.log'\ndef total(prices):\n    return sum(price)\n";
        let mended =
            "LOG = 'debug.log'\ndef total(prices):\n    log.debug(1)\n    return sum(prices)\n";
        let others: [Edit; 10] = [
            ("a.py.bak", "", broken),
            ("a_copy.py", "", mended),
            ("debug.py", "", "from a import total\nprint(total([1]))\n"),
            ("debug.log", "", "trying\n"),
            ("NOTES.md", "", "Changed total in a.py\n"),
            ("LICENSE", "Use it freely.\n", ""),
            ("README.md", "total\n", "total prices\n"),
            ("b.py", broken, mended),
            ("b.py", "import a\n", "import a\n# total is mended\n"),
            ("requirements.txt", "x\n", "x\ny\n"),
        ];
        for other in others {
            assert!(!goes_with(other, ("a.py", broken, mended)), "{other:?}");
        }
    }
}
