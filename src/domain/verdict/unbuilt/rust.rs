//! Rust code behind a `cfg` that none of the builds met.

use std::{collections::BTreeSet, ops::Range};

use cfg_expr::{Expression, Predicate, TargetPredicate, targets::Endian};
use regex::regex;
use similar::DiffTag;
use tree_sitter::Node;

use super::Platform;
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::names::{Sources, has_word};
use crate::domain::signal::Build;
use crate::domain::text::{RepoPath, clip, diff, escape::one_line};

/// Some code, and the attribute that kept it out.
#[derive(Clone)]
struct Unbuilt {
    bytes: Range<usize>,
    attribute: String,
}

struct Crate<'a> {
    folder: &'a str,
    builds: Vec<&'a Build>,
    sources: &'a Sources,
    platform: Platform,
}

pub fn doubt(
    before: &Syntax,
    after: &Syntax,
    sources: &Sources,
    builds: &BTreeSet<Build>,
    platform: Platform,
) -> Option<String> {
    let path = &before.path;
    let manifests = builds.iter().map(|build| build.manifest.as_str());
    let folders = manifests.map(|manifest| {
        manifest
            .trim_end_matches("Cargo.toml")
            .trim_end_matches('/')
    });
    let folder = folders
        .filter(|folder| path.is_in(folder))
        .max_by_key(|folder| folder.len())?;
    let manifest = format!("{folder}/Cargo.toml");
    let own = Crate {
        folder,
        builds: builds
            .iter()
            .filter(|build| build.manifest == manifest.trim_start_matches('/'))
            .collect(),
        sources,
        platform,
    };
    let unbuilt = own.unbuilt(before);
    let mut ops = diff::line_ops(&before.text, &after.text);
    ops.retain(|(tag, ..)| *tag != DiffTag::Equal);
    let text = &before.text;
    let changed: Vec<Range<usize>> = ops
        .iter()
        .map(|(_, old, _)| text.line_start(old.start)..text.line_start(old.end))
        .collect();
    let is_changed = |bytes: &Range<usize>| {
        changed
            .iter()
            .any(|lines| lines.start < bytes.end && bytes.start < lines.end)
    };
    if let Some(part) = unbuilt.iter().find(|part| is_changed(&part.bytes)) {
        return Some(format!(
            "in {path} it changes code behind `{}`, which was not built here",
            part.attribute
        ));
    }

    let needed = own.needed_import(before, after, &unbuilt);
    let (name, user, part) = needed.or_else(|| own.needed_declaration(before, after, &unbuilt))?;
    Some(format!(
        "in {path} it changes `{name}`, which code in {user} may need; that is behind `{}`, and was not built here",
        part.attribute
    ))
}

/// A name, and the file and the code that may need it.
type Need = (String, RepoPath, Unbuilt);

impl Crate<'_> {
    fn needed_import(&self, before: &Syntax, after: &Syntax, unbuilt: &[Unbuilt]) -> Option<Need> {
        for name in imports(before).difference(&imports(after)) {
            // A trait or a glob is used without being named.
            let may_go_unnamed = name == "*" || name.starts_with(char::is_uppercase);
            for part in unbuilt {
                let code = before.text.slice(part.bytes.clone());
                let calls_a_method = regex!(r"\.\w+(::<.*>)?\(|\bwrite(ln)?!").is_match(&code);
                if has_name(&code, name) || may_go_unnamed && calls_a_method {
                    return Some((name.clone(), before.path.clone(), part.clone()));
                }
            }
            if let Some(need) = self.use_elsewhere(name, before, "super") {
                return Some(need);
            }
        }
        None
    }

    fn needed_declaration(
        &self,
        before: &Syntax,
        after: &Syntax,
        unbuilt: &[Unbuilt],
    ) -> Option<Need> {
        let mut kept = declarations(after);
        for (name, code, node) in declarations(before) {
            if let Some(at) = kept
                .iter()
                .position(|(other, now, _)| (other, now) == (&name, &code))
            {
                kept.remove(at);
                continue;
            }
            let function =
                syntax::ancestors(node).find(|outer| *outer != node && syntax::is_function(*outer));
            let scope = function.unwrap_or(before.root()).byte_range();
            for part in unbuilt
                .iter()
                .filter(|part| scope.contains(&part.bytes.start))
            {
                if has_name(&before.text.slice(part.bytes.clone()), &name) {
                    return Some((name, before.path.clone(), part.clone()));
                }
            }
            if function.is_none()
                && let Some(need) = self.use_elsewhere(&name, before, &name)
            {
                return Some(need);
            }
        }
        None
    }

    /// In unbuilt code of the crate's other files that have the word `sign`.
    fn use_elsewhere(&self, name: &str, own: &Syntax, sign: &str) -> Option<Need> {
        for (path, text) in self.sources.mentioning(name) {
            if *path != own.path
                && path.is_in(self.folder)
                && path.extension() == "rs"
                && has_word(text, sign)
                && let Some(file) = self.sources.parse(path)
            {
                let mut parts = self.unbuilt(&file).into_iter();
                if let Some(part) =
                    parts.find(|part| has_name(&text.slice(part.bytes.clone()), name))
                {
                    return Some((name.to_owned(), path.clone(), part));
                }
            }
        }
        None
    }

    fn unbuilt(&self, file: &Syntax) -> Vec<Unbuilt> {
        match self.unbuilt_module(&file.path) {
            Some(attribute) => vec![Unbuilt {
                bytes: 0..file.text.bytes().len(),
                attribute,
            }],
            None => self.unbuilt_parts(file),
        }
    }

    /// The attribute on the `mod` of this file, or of one above it.
    fn unbuilt_module(&self, path: &RepoPath) -> Option<String> {
        let mut module = path
            .as_str()
            .trim_end_matches(".rs")
            .trim_end_matches("/mod");
        while let Some((folder, name)) = module.rsplit_once('/') {
            for ending in [".rs", "/mod.rs", "/lib.rs", "/main.rs"] {
                let parent = RepoPath::new(&format!("{folder}{ending}")).ok();
                let Some(file) = parent.and_then(|parent| self.sources.parse(&parent)) else {
                    continue;
                };
                let declares = |node: &Node| {
                    node.kind() == "mod_item"
                        && syntax::body(*node).is_none()
                        && file.name(*node).as_deref() == Some(name)
                };
                let Some(declaration) = syntax::descendants(file.root()).find(declares) else {
                    continue;
                };
                let mut parts = self.unbuilt_parts(&file).into_iter();
                if let Some(part) =
                    parts.find(|part| part.bytes.contains(&declaration.start_byte()))
                {
                    return Some(part.attribute);
                }
            }
            module = folder;
        }
        None
    }

    fn unbuilt_parts(&self, file: &Syntax) -> Vec<Unbuilt> {
        let mut parts = Vec::new();
        if !has_word(&file.text, "cfg") {
            return parts;
        }
        // Each attribute, with the code that it governs.
        let mut governed: Vec<(Range<usize>, String)> = Vec::new();
        for node in syntax::descendants(file.root()) {
            let is_inert =
                |next: &Node| next.kind() == "attribute_item" || syntax::is_comment(*next);
            let mut later =
                std::iter::successors(node.next_named_sibling(), Node::next_named_sibling);
            let code = match node.kind() {
                "attribute_item" => later.find(|next| !is_inert(next)).or(node.parent()),
                "inner_attribute_item" => node.parent(),
                "macro_invocation" | "macro_definition" => Some(node),
                _ => continue,
            };
            let source = file.source(node);
            for found in regex!(r"#!?\[\s*(cfg\s*\([^\]]*\))\s*\]").captures_iter(&source) {
                let mut conditions = vec![one_line(&found[1])];
                // As in `cfg_if!`, which has a branch for either case.
                if node.kind() == "macro_invocation" && has_name(&source, "else") {
                    conditions.push(format!("cfg(not{})", conditions[0][3..].trim()));
                }
                for condition in conditions {
                    governed.extend(code.map(|code| (code.byte_range(), condition)));
                }
            }
        }
        for (bytes, attribute) in &governed {
            let mut conditions = vec![attribute.as_str()];
            for (outer, condition) in &governed {
                let is_a_macro = file.text.slice(outer.clone()).contains(condition.as_str());
                if outer.start <= bytes.start
                    && bytes.end <= outer.end
                    && !(outer == bytes && is_a_macro)
                {
                    conditions.push(condition);
                }
            }
            if !self.was_built(&conditions) {
                parts.push(Unbuilt {
                    bytes: bytes.clone(),
                    attribute: clip(attribute, 60),
                });
            }
        }
        parts
    }

    /// Whether one build met all of these. Each is made with the tests, and without them.
    fn was_built(&self, conditions: &[&str]) -> bool {
        let parsed: Result<Vec<Expression>, _> = conditions
            .iter()
            .map(|text| Expression::parse(text))
            .collect();
        let Ok(conditions) = parsed else {
            return false;
        };
        let meets = |build: &Build, is_test: bool| {
            let holds = |predicate: &Predicate| match predicate {
                Predicate::Feature(name) => build.features.contains(*name),
                Predicate::Test => is_test,
                Predicate::DebugAssertions | Predicate::Flag("clippy") => true,
                Predicate::Target(target) => is_this_machine(target, self.platform),
                _ => false,
            };
            conditions.iter().all(|condition| condition.eval(holds))
        };
        self.builds
            .iter()
            .any(|build| meets(build, true) || meets(build, false))
    }
}

fn is_this_machine(target: &TargetPredicate, platform: Platform) -> bool {
    match target {
        TargetPredicate::Arch(name) => name.as_str() == platform.arch,
        TargetPredicate::Family(name) => name.as_str() == platform.family,
        TargetPredicate::Os(name) => name.as_str() == platform.os,
        TargetPredicate::PointerWidth(bits) => u32::from(*bits) == usize::BITS,
        TargetPredicate::Endian(order) => {
            (*order == Endian::little) == cfg!(target_endian = "little")
        }
        TargetPredicate::Panic(strategy) => strategy.as_str() == "unwind",
        TargetPredicate::HasAtomic(_) => true,
        _ => false,
    }
}

fn has_name(code: &str, name: &str) -> bool {
    code.split(|c: char| !c.is_alphanumeric() && c != '_')
        .any(|word| word == name)
}

/// The last part of each path that a file imports.
fn imports(file: &Syntax) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for import in syntax::descendants(file.root()).filter(|node| syntax::is_import(*node)) {
        let source = file.source(import);
        let ends =
            regex!(r"(\w+)(?:::\{\s*self)?(?:\s+as\s+_)?\s*[,;}]|(\*)").captures_iter(&source);
        names.extend(ends.filter_map(|end| Some(end.get(1).or(end.get(2))?.as_str().to_owned())));
    }
    names
}

/// Each name that a file declares, with as much of its code as its users depend on.
fn declarations(file: &Syntax) -> Vec<(String, String, Node<'_>)> {
    let mut all = Vec::new();
    for node in syntax::descendants(file.root()) {
        let end = match node.kind() {
            "let_declaration" | "parameter" | "field_declaration" | "enum_variant"
            | "const_item" | "static_item" | "type_item" => node.end_byte(),
            _ if syntax::is_function(node) || syntax::is_class(node) => {
                syntax::body(node).map_or(node.end_byte(), |body| body.start_byte())
            }
            _ => continue,
        };
        let code: String = file
            .text
            .slice(node.start_byte()..end)
            .split_whitespace()
            .collect();
        let named = node
            .child_by_field_name("pattern")
            .or(node.child_by_field_name("name"));
        for name in named.into_iter().flat_map(syntax::descendants) {
            if name.kind().ends_with("identifier") && name.child_count() == 0 {
                all.push((file.source(name), code.clone(), node));
            }
        }
    }
    all
}
