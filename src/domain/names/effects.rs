//! Python imports that do more than give a name: those with an effect, and those in a cycle.

use std::collections::{BTreeSet, HashMap};

use regex::regex;
use tree_sitter::Node;

use super::imports::{Import, imports_in, is_for_checkers};
use super::sources::Sources;
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::text::RepoPath;

pub fn doubts(before: &Syntax, after: &Syntax, sources: &Sources) -> Vec<String> {
    let path = &before.path;
    let old = imports_in(before, before.root());
    let new = imports_in(after, after.root());
    let mut doubts = Vec::new();
    for import in old.iter().filter(|i| !is_for_checkers(before, i.statement)) {
        let lives_on = |other: &Import| {
            other.dotted() == import.dotted()
                || other.bound == import.bound && other.name.is_some()
                || other.bound == import.bound && !import.source.contains('.')
        };
        if !new.iter().any(lives_on)
            && let Some(sign) = sign_of_effect(before, import, &new, sources)
        {
            let name = import.dotted();
            doubts.push(format!("{path} may import `{name}` for its effect: {sign}"));
        }
    }
    let order = Order {
        path,
        sources,
        old: steps(before, &old, sources),
        new: steps(after, &new, sources),
    };
    doubts.extend(order.doubt());
    doubts
}

fn sign_of_effect(
    before: &Syntax,
    import: &Import,
    remaining: &[Import],
    sources: &Sources,
) -> Option<String> {
    let block = import.statement.parent()?;
    let only_imports = syntax::children(block).all(|statement| {
        syntax::is_import(statement)
            || syntax::is_comment(statement)
            || syntax::is_bare_string(statement)
            || regex!(r"^(\w+ = |return )(True|False)$").is_match(&before.source(statement))
    });
    let is_still_loaded = remaining.iter().any(|other| other.source == import.source);
    match block.parent().map(|outer| outer.kind()) {
        Some("try_statement") if only_imports && !is_still_loaded => {
            return Some("it is all that a `try` holds".into());
        }
        Some("function_definition") if only_imports => {
            return Some("it is all that a function holds".into());
        }
        _ => {}
    }
    let line = before.text.line_of(import.statement.start_byte());
    let says_so = regex!(r"(?i)#.*(side.effect|register|monkey|for its effect)");
    if !is_still_loaded && says_so.is_match(&before.text.line(line)) {
        return Some("its comment says so".into());
    }
    let known = regex!(
        r"(?x)^( readline | rlcompleter | gnureadline | encodings\.\w+ | mpl_toolkits\.mplot3d.* | pillow_\w+
        | \w+\.(auto|autoinit|monkey|patch_all) | hvplot\.\w+ | setuptools | sitecustomize )$"
    );
    if !is_still_loaded && known.is_match(&import.dotted()) {
        return Some("that is what the module is for".into());
    }
    // One name from a module is seldom taken for the module's sake, unless nothing else loads it.
    let module = sources.loaded_by(import, &before.path)?;
    if sources.resolve(&import.dotted(), &before.path).is_none() {
        let mut others = sources.mentioning(super::module_name(module));
        if is_still_loaded || others.any(|(path, _)| *path != before.path && path != module) {
            return None;
        }
    }
    effect_of(module, sources)
}

/// What a module does as it is loaded, besides defining things.
fn effect_of(module: &RepoPath, sources: &Sources) -> Option<String> {
    let file = sources.parse(module)?;
    let registers = regex!(
        r"(?x)^@[\w.]*( register\w* | receiver | route | connect | listens_for | hookimpl | task | command
        | \w*handler | subscribe | \.get | \.post | \.on )\b"
    );
    let finds_subclasses = || {
        let hooks = ["__subclasses__", "__init_subclass__"];
        (hooks.iter()).any(|hook| sources.mentioning(hook).next().is_some())
    };
    let acts = |node: Node| match node.kind() {
        "decorated_definition" => {
            syntax::children(node).any(|part| registers.is_match(&file.source(part)))
        }
        "class_definition" => {
            let is_plugin = regex!(r"(?i)plugin|handler|backend").is_match(module.as_str());
            is_plugin && node.child_by_field_name("superclasses").is_some() && finds_subclasses()
        }
        "expression_statement" => node.named_child(0).is_some_and(|inner| {
            let target = inner.child_by_field_name("left");
            inner.kind() == "call"
                || target.is_some_and(|target| matches!(target.kind(), "subscript" | "attribute"))
        }),
        _ => false,
    };
    let node = file.top_level().into_iter().find(|node| acts(*node))?;
    let source = file.source(node);
    let code = crate::domain::text::clip(source.lines().next()?, 50);
    Some(format!("loading {module} runs `{code}`"))
}

/// One module that a file loads at its top level, in the order of loading.
struct Step<'a> {
    name: String,
    /// `None` if it is not the repository's.
    file: Option<&'a RepoPath>,
    /// The statements before it that prepare for imports.
    set_up: usize,
    /// All other statements before it that are no imports.
    statements: usize,
    is_unused: bool,
}

fn steps<'a>(syntax: &Syntax, imports: &[Import], sources: &'a Sources) -> Vec<Step<'a>> {
    let prepares = regex!(
        r"sys\.(path|modules)|environ\b|\b(setup|use|require_version|patch_all|monkey_patch|load_dotenv)\("
    );
    let mut steps: Vec<Step> = Vec::new();
    let mut set_up = 0;
    let mut statements = 0;
    for node in syntax.top_level() {
        let inner = syntax::unwrapped(node);
        if syntax::is_function(inner) || syntax::is_class(inner) {
            statements += 1;
        } else if node.kind() == "expression_statement" && !syntax::is_bare_string(node) {
            statements += 1;
            set_up += usize::from(prepares.is_match(&syntax.source(node)));
        }
        for import in imports.iter().filter(|import| import.statement == node) {
            let file = sources.loaded_by(import, &syntax.path);
            let name = file.map_or(import.source.clone(), RepoPath::to_string);
            if steps.iter().all(|step| step.name != name) {
                let mentions = super::sources::word_offsets(syntax.text.bytes(), &import.bound);
                steps.push(Step {
                    name,
                    file,
                    set_up,
                    statements,
                    is_unused: import.name.is_none() && mentions.count() == 1,
                });
            }
        }
    }
    steps
}

struct Order<'a> {
    path: &'a RepoPath,
    sources: &'a Sources,
    old: Vec<Step<'a>>,
    new: Vec<Step<'a>>,
}

impl Order<'_> {
    fn doubt(&self) -> Option<String> {
        let path = self.path;
        let mut reach: HashMap<RepoPath, BTreeSet<RepoPath>> = HashMap::new();
        let mut reaches = |from: Option<&RepoPath>, to: Option<&RepoPath>| {
            let (Some(from), Some(to)) = (from, to) else {
                return false;
            };
            let reached = reach.entry(from.clone());
            let reached = reached.or_insert_with(|| self.sources.reached_from(from));
            reached.contains(to)
        };
        let was_at = |step: &Step| self.old.iter().position(|old| old.name == step.name);
        for (index, step) in self.new.iter().enumerate() {
            let name = &step.name;
            let Some(old_index) = was_at(step) else {
                if reaches(step.file, Some(path)) {
                    return Some(format!(
                        "{path} would import {name}, which imports it in turn"
                    ));
                }
                continue;
            };
            let old = &self.old[old_index];
            if step.set_up < old.set_up && !is_standard(name) {
                return Some(format!(
                    "{path} would import `{name}` before the code that prepares for it"
                ));
            }
            if step.statements < old.statements && reaches(step.file, Some(path)) {
                return Some(format!(
                    "{path} imports {name} late, and the two import each other"
                ));
            }
            // The steps that this one has overtaken.
            for other in &self.new[index + 1..] {
                if was_at(other).is_none_or(|at| at > old_index) {
                    continue;
                }
                let both_are_ours = step.file.is_some() && other.file.is_some();
                let in_cycle = both_are_ours
                    && (reaches(step.file, Some(path))
                        || reaches(step.file, other.file) && reaches(other.file, step.file));
                let other_name = &other.name;
                if in_cycle {
                    return Some(format!(
                        "{path} imports {other_name} before {name}, and the order matters to an import cycle"
                    ));
                }
                if other.is_unused
                    && !is_standard(name)
                    && let Some(effect) = other.file.and_then(|file| effect_of(file, self.sources))
                {
                    return Some(format!(
                        "{path} imports {other_name} before `{name}`, and {effect}"
                    ));
                }
            }
        }
        for (index, gone) in self.old.iter().enumerate() {
            if self.new.iter().any(|step| step.name == gone.name) {
                continue;
            }
            for later in &self.old[index + 1..] {
                if reaches(gone.file, later.file) && reaches(later.file, gone.file) {
                    let [first, second] = [&gone.name, &later.name];
                    return Some(format!(
                        "{path} imports {first} before {second}, and the order matters to an import cycle"
                    ));
                }
            }
        }
        None
    }
}

fn is_standard(module: &str) -> bool {
    crate::domain::language::python::STANDARD.contains(&module)
}
