//! Looks through the repository for a use of a Python name that an edit has taken away.

use regex::regex;
use tree_sitter::Node;

use super::bindings::{Binding, BindingKind, Scope, bindings, is_binding};
use super::fixtures;
use super::imports::{Import, imports_in, is_for_checkers, module_name};
use super::sources::{Sources, has_word, word_offsets};
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::text::{RepoPath, Text};

pub struct Search<'a> {
    pub before: &'a Syntax,
    pub after: &'a Syntax,
    /// The bindings of `after`.
    pub remaining: &'a [Binding],
    pub sources: &'a Sources,
    pub by_a_tool: bool,
}

/// A use of a module's name.
pub struct Use {
    /// "b.py imports `x`". It reads on with "from a.py".
    pub words: String,
    pub place: String,
}

impl Use {
    pub fn new(words: String, path: &RepoPath, text: &Text, offset: usize) -> Self {
        Self {
            words,
            place: place(path, text, offset),
        }
    }
}

/// "a.py:3".
pub fn place(path: &RepoPath, text: &Text, offset: usize) -> String {
    format!("{path}:{}", text.line_of(offset) + 1)
}

/// The tokens and strings that hold this word.
pub fn occurrences<'t>(syntax: &'t Syntax, word: &str) -> Vec<(usize, Node<'t>)> {
    let root = syntax.root();
    word_offsets(syntax.text.bytes(), word)
        .filter_map(|at| Some((at, root.descendant_for_byte_range(at, at + word.len())?)))
        .collect()
}

fn is_field_of(node: Node, kind: &str, field: &str) -> bool {
    node.parent().is_some_and(|parent| {
        parent.kind() == kind && parent.child_by_field_name(field) == Some(node)
    })
}

fn in_docstring(node: Node) -> bool {
    syntax::ancestors(node).any(syntax::is_bare_string)
}

/// The object in `object.name`, and in `getattr(object, "name")` or `patch.object(object, "name")`.
fn owner_of<'t>(syntax: &Syntax, node: Node<'t>, name: &str) -> Option<Node<'t>> {
    if is_field_of(node, "attribute", "attribute") {
        return node.parent()?.child_by_field_name("object");
    }
    let string = node.parent().filter(|parent| parent.kind() == "string")?;
    let call = string.parent()?.parent()?;
    let callee = syntax.source(call.child_by_field_name("function")?);
    let looks_up = regex!(r"(attr|\.object)$").is_match(&callee);
    string
        .prev_named_sibling()
        .filter(|_| looks_up && syntax.bytes(node) == name.as_bytes())
}

/// The places that look a name up where nothing in the file gives it.
fn unbound(syntax: &Syntax, name: &str) -> Vec<usize> {
    let mut identifiers = occurrences(syntax, name);
    identifiers.retain(|(_, node)| {
        node.kind() == "identifier"
            && !is_field_of(*node, "attribute", "attribute")
            && !is_field_of(*node, "keyword_argument", "name")
    });
    let (given, looked_up): (Vec<_>, Vec<_>) = identifiers
        .into_iter()
        .partition(|(_, node)| is_binding(*node));
    let mut scopes = Vec::new();
    for (_, node) in given {
        let is_own_name = |outer: &Node| outer.child_by_field_name("name") == Some(node);
        let scope = syntax::ancestors(node)
            .find(|outer| syntax::is_function(*outer) && !is_own_name(outer));
        scopes.push(scope.unwrap_or(syntax.root()).byte_range());
    }
    let offsets = looked_up.into_iter().map(|(at, _)| at);
    offsets
        .filter(|at| !scopes.iter().any(|scope| scope.contains(at)))
        .collect()
}

impl Search<'_> {
    pub fn first_use(&self, lost: &Binding) -> Option<String> {
        let elsewhere = match &lost.scope {
            _ if lost.kind == BindingKind::TypeImport || lost.name == "*" => None,
            Scope::Module => self.of_global(&lost.name),
            Scope::Class(class) => self.of_member(class, &lost.name),
            Scope::Function(function) if lost.kind == BindingKind::Parameter => {
                self.of_parameter(function, &lost.name)
            }
            Scope::Function(_) => None,
        };
        elsewhere.or_else(|| self.in_own_file(&lost.name))
    }

    /// Calls `look` on each Python file that has this word, with the edited one as it is now.
    fn in_files<T>(&self, words: &[&str], mut look: impl FnMut(&Syntax) -> Option<T>) -> Option<T> {
        if let Some(found) = look(self.after) {
            return Some(found);
        }
        for (path, _) in self.sources.mentioning_all(words) {
            if *path != self.after.path
                && path.extension() == "py"
                && let Some(syntax) = self.sources.parse(path)
                && let Some(found) = look(&syntax)
            {
                return Some(found);
            }
        }
        None
    }

    fn in_own_file(&self, name: &str) -> Option<String> {
        if self.by_a_tool {
            return None;
        }
        let now = unbound(self.after, name);
        if now.len() <= unbound(self.before, name).len() {
            return None;
        }
        let place = place(&self.after.path, &self.after.text, now[0]);
        Some(format!(
            "{place} still uses `{name}`, which an edit removes"
        ))
    }

    fn of_global(&self, name: &str) -> Option<String> {
        let is_open = |binding: &Binding| {
            binding.scope == Scope::Module && matches!(binding.name.as_str(), "*" | "__getattr__")
        };
        if self.remaining.iter().any(is_open) {
            return None;
        }
        let path = &self.after.path;
        let found = self
            .in_own_strings(name)
            .or_else(|| fixtures::user(self.before, self.after, name, self.sources))
            .or_else(|| self.through(path, name, &mut vec![path.clone()]))?;
        let Use { words, place } = found;
        Some(format!(
            "{words} from {path}, where an edit removes it ({place})"
        ))
    }

    /// In `__all__`, or in a doctest, which sees the module's names.
    fn in_own_strings(&self, name: &str) -> Option<Use> {
        let own = self.after;
        for (at, node) in occurrences(own, name) {
            let Some(statement) = syntax::ancestors(node).find(|n| syntax::is_statement(*n)) else {
                continue;
            };
            let source = own.source(statement);
            let found = |words| Some(Use::new(words, &own.path, &own.text, at));
            if source.starts_with("__all__") && own.bytes(node) == name.as_bytes() {
                return found(format!("`__all__` exports `{name}`"));
            }
            let before = own
                .text
                .slice(own.text.line_start(own.text.line_of(at))..at);
            let has_its_own = source.lines().any(|line| {
                regex!(r">>> (from|import|def|class) ").is_match(line) && line.contains(name)
                    || line.contains(&format!(">>> {name} = "))
            });
            if syntax::is_bare_string(statement)
                && regex!(r#"^\s*(>>>|\.\.\.) ([^#"']*[^.#"'])?$"#).is_match(&before)
                && !has_its_own
            {
                return found(format!("a doctest takes `{name}`"));
            }
        }
        None
    }

    /// A use of a module's name, there or in a module that imports `*` from it.
    fn through(&self, module: &RepoPath, name: &str, seen: &mut Vec<RepoPath>) -> Option<Use> {
        let sources = self.sources;
        // With the import gone, `from package import name` finds the submodule.
        let is_submodule = sources.resolve(&format!(".{name}"), module).is_some();
        if module.file_name() == "__init__.py" && is_submodule {
            return None;
        }
        let mut words = vec![name];
        if module.file_name() != "__init__.py" {
            words.push(module_name(module));
        }
        let direct = self.in_files(&words, |file| self.reaches_for(file, module, name));
        if let Some(found) = direct.or_else(|| self.in_dotted_string(module, name)) {
            return Some(found);
        }
        let lists_its_names = |path| {
            sources
                .files
                .get(path)
                .is_some_and(|t| has_word(t, "__all__"))
        };
        if name.starts_with('_') || lists_its_names(module) {
            return None;
        }
        words[0] = "import *";
        for (path, text) in sources.mentioning_all(&words) {
            if seen.contains(path) {
                continue;
            }
            let Some(file) = sources.parse(path) else {
                continue;
            };
            let takes_all = |import: &Import| {
                import.bound == "*" && sources.resolve(&import.source, path) == Some(module)
            };
            let has_its_own = |b: &Binding| b.scope == Scope::Module && b.name == name;
            if !imports_in(&file, file.root()).iter().any(takes_all)
                || bindings(&file).iter().any(has_its_own)
            {
                continue;
            }
            seen.push(path.clone());
            if let Some(at) = unbound(&file, name).first() {
                return Some(Use::new(
                    format!("{path} takes `{name}` by `*`"),
                    path,
                    text,
                    *at,
                ));
            }
            if let Some(found) = self.through(path, name, seen) {
                return Some(found);
            }
        }
        None
    }

    /// An import of the name, or an attribute of the module.
    fn reaches_for(&self, file: &Syntax, module: &RepoPath, name: &str) -> Option<Use> {
        let is_module = |dotted: &str| self.sources.resolve(dotted, &file.path) == Some(module);
        let is_kept_for_checkers = module == &self.after.path
            && (self.remaining.iter()).any(|b| b.scope == Scope::Module && b.name == name);
        let imports = std::cell::LazyCell::new(|| imports_in(file, file.root()));
        for (at, node) in occurrences(file, name) {
            let found = |verb| {
                Some(Use::new(
                    format!("{} {verb} `{name}`", file.path),
                    &file.path,
                    &file.text,
                    at,
                ))
            };
            if let Some(statement) = syntax::ancestors(node)
                .take(3)
                .find(|n| syntax::is_import(*n))
            {
                let is_it = |i: &Import| i.name.as_deref() == Some(name) && is_module(&i.source);
                if imports_in(file, statement).iter().any(is_it)
                    && !(is_kept_for_checkers && is_for_checkers(file, statement))
                {
                    return found("imports");
                }
            } else if let Some(owner) = owner_of(file, node, name) {
                let owner = file.source(owner);
                let first = owner.split('.').next().unwrap_or_default();
                for import in imports.iter().filter(|import| import.bound == first) {
                    if is_module(&format!("{}{}", import.meaning(), &owner[first.len()..])) {
                        return found("takes");
                    }
                }
            }
        }
        None
    }

    /// `module.name` or `module:name`, as in `mock.patch`, a setting or an entry point.
    fn in_dotted_string(&self, module: &RepoPath, name: &str) -> Option<Use> {
        let short = module_name(module);
        for ending in [format!("{short}.{name}"), format!("{short}:{name}")] {
            for (path, text) in self.sources.mentioning(&ending) {
                let is_own = *path == self.after.path;
                let text = if is_own { &self.after.text } else { text };
                for at in word_offsets(text.bytes(), &ending) {
                    let before = text.slice(text.line_start(text.line_of(at))..at + short.len());
                    let dotted = regex!(r"[\w.]+$").find(&before)?;
                    let is_comment = before.trim_start().starts_with('#');
                    if !is_comment
                        && self.sources.resolve(dotted.as_str(), path) == Some(module)
                        && self.is_a_value(path, at)
                    {
                        return Some(Use::new(
                            format!("a string in {path} names `{name}`"),
                            path,
                            text,
                            at,
                        ));
                    }
                }
            }
        }
        None
    }

    /// Whether this place is in a settings file or a string, and not in prose or code.
    fn is_a_value(&self, path: &RepoPath, at: usize) -> bool {
        let in_string = |file: &Syntax| {
            let node = file.around(at).into_iter().next();
            node.is_some_and(|node| node.kind() == "string_content" && !in_docstring(node))
        };
        if *path == self.after.path {
            return in_string(self.after);
        }
        path.extension() != "py"
            || self
                .sources
                .parse(path)
                .is_some_and(|file| in_string(&file))
    }

    /// No types are known, so a file that defines the name for a class of its own is passed over.
    fn of_member(&self, class: &str, name: &str) -> Option<String> {
        let class = class.rsplit('.').next().unwrap_or(class);
        let defines = |all: &[Binding]| {
            let mut members = all.iter().filter(|b| matches!(b.scope, Scope::Class(_)));
            members.any(|member| member.name == name)
        };
        // A plain word, such as `get`, is an attribute of much else.
        let is_rare = regex!(r"[a-z\d][_A-Z]|^_[a-z]").is_match(name) && !name.ends_with("__");
        let found = self.in_files(&[name], |file| {
            let is_own = file.path == self.after.path;
            let knows_class = is_own || has_word(&file.text, class);
            if !knows_class && (!is_rare || defines(&bindings(file))) {
                return None;
            }
            for (at, node) in occurrences(file, name) {
                let owners = || syntax::ancestors(node).filter(|outer| syntax::is_class(*outer));
                let inherits = |outer: Node| {
                    let bases = outer.child_by_field_name("superclasses");
                    bases.is_some_and(|bases| word_offsets(file.bytes(bases), class).count() > 0)
                };
                let overrides = is_field_of(node, "function_definition", "name")
                    && owners().any(inherits)
                    && !name.ends_with("__");
                let is_used = owner_of(file, node, name).is_some_and(|owner| {
                    file.bytes(owner) != b"self"
                        || owners().any(|o| inherits(o) || file.name(o).as_deref() == Some(class))
                });
                if overrides || is_used {
                    return Some(place(&file.path, &file.text, at));
                }
            }
            None
        })?;
        Some(format!(
            "{found} still uses `{class}.{name}`, which an edit removes"
        ))
    }

    fn of_parameter(&self, function: &str, name: &str) -> Option<String> {
        let mut callee = function;
        for constructor in [".__init__", ".__new__"] {
            callee = callee.strip_suffix(constructor).unwrap_or(callee);
        }
        let is_method = callee.contains('.');
        let callee = callee.rsplit('.').next().unwrap_or(callee);
        let found = self.in_files(&[callee, name], |file| {
            let mut callees = vec![callee.to_owned()];
            if file.path != self.after.path && !is_method {
                let is_another = |b: &Binding| {
                    b.name == callee
                        && b.scope == Scope::Module
                        && b.kind == BindingKind::Definition
                };
                if bindings(file).iter().any(is_another) {
                    return None;
                }
                for import in imports_in(file, file.root()) {
                    if import.name.as_deref() == Some(callee) {
                        callees.push(import.bound);
                    }
                }
            }
            let mut places = occurrences(file, name).into_iter();
            let (at, _) = places.find(|(_, node)| is_passed_to(file, *node, &callees))?;
            Some(place(&file.path, &file.text, at))
        })?;
        Some(format!(
            "{found} still passes `{name}=` to `{callee}`, where an edit removes it"
        ))
    }
}

/// Whether a node is the keyword of an argument to one of these: directly, through `partial`, or
/// from a subclass.
fn is_passed_to(file: &Syntax, node: Node, callees: &[String]) -> bool {
    let Some(call) = syntax::ancestors(node).find(|outer| outer.kind() == "call") else {
        return false;
    };
    let names = |node: Node| {
        let source = file.source(node);
        let last = source.trim_end_matches(".__init__").rsplit('.').next();
        callees.iter().any(|callee| Some(callee.as_str()) == last)
    };
    let function = call.child_by_field_name("function");
    let first = call
        .child_by_field_name("arguments")
        .and_then(|list| list.named_child(0));
    let called = function
        .map(|function| file.source(function))
        .unwrap_or_default();
    let mut bases = syntax::ancestors(call)
        .filter_map(|outer| outer.child_by_field_name("superclasses"))
        .flat_map(syntax::children);
    is_field_of(node, "keyword_argument", "name")
        && (function.is_some_and(names)
            || called.contains("partial") && first.is_some_and(names)
            || called == "super().__init__" && bases.any(names))
}
