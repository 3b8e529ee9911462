//! The tests that a change removes, skips, or leaves checking less.

use std::{
    collections::{BTreeMap, HashSet},
    ops::Range,
};

use rayon::prelude::*;
use regex::regex;

use super::test_cases::{self, Assertion, Suite, TestCase};
use super::{Parsed, Remark, is_alike};
use crate::domain::language::outline;
use crate::domain::language::syntax::Syntax;
use crate::domain::text::{RepoPath, clip, count, list_some};

/// A test, and the index of its file.
type Located<'a> = (usize, &'a TestCase);

pub(super) fn find(files: &[Parsed]) -> Vec<Remark> {
    // A file that does not parse has tests that cannot be seen. The tools say so.
    let is_read = |parsed: &&Parsed| {
        parsed.file.is_whole
            && !parsed
                .new
                .as_ref()
                .is_some_and(|new| new.root().has_error())
    };
    let files: Vec<&Parsed> = files.iter().filter(is_read).collect();
    let read = |syntax: &Option<Syntax>| syntax.as_ref().map(test_cases::read).unwrap_or_default();
    let (old, new): (Vec<Suite>, Vec<Suite>) = files
        .par_iter()
        .map(|parsed| (read(&parsed.old), read(&parsed.new)))
        .unzip();
    if old.iter().all(|suite| suite.tests.is_empty()) {
        return Vec::new();
    }
    let paired = pair(&old, &new);
    let excuses = Excuses::new(&files, &old, &new, &paired);

    let mut remarks = Vec::new();
    for &((_, was), (file, is)) in &paired.kept {
        if let Some((line, deed)) = weakening(was, is, &excuses) {
            remarks.push(Remark::new(&files[file].file.path, line, deed));
        }
    }
    let mut removed: BTreeMap<&RepoPath, Vec<String>> = BTreeMap::new();
    for &(file, test) in paired
        .removed
        .iter()
        .filter(|(_, test)| !excuses.lets_go(test))
    {
        removed
            .entry(&files[file].file.path)
            .or_default()
            .push(format!("`{}`", clip(&test.name, 60)));
    }
    for (path, names) in removed {
        let reason = format!(
            "removes {}: {}",
            count(names.len(), "test"),
            list_some(names, 3)
        );
        remarks.push(Remark::new(path, 0, reason));
    }
    let skips_around = |suites: &[Suite], (file, test): Located| {
        let around = suites[file]
            .skips
            .iter()
            .filter(|(.., reach)| reach.contains(&test.lines.start));
        around.count() + test.skips.len()
    };
    let mut skipped: BTreeMap<(usize, usize, &str), usize> = BTreeMap::new();
    for &(was, (file, is)) in paired
        .kept
        .iter()
        .filter(|(_, (_, is))| is.skips.is_empty())
    {
        let is_around = |(_, _, reach): &&(_, _, Range<usize>)| reach.contains(&is.lines.start);
        if skips_around(&new, (file, is)) > skips_around(&old, was)
            && let Some((line, source, _)) = new[file].skips.iter().rfind(is_around)
        {
            *skipped.entry((file, *line, source)).or_default() += 1;
        }
    }
    for ((file, line, source), tests) in skipped {
        let reason = format!(
            "adds `{}` around {}",
            whole_call(source),
            count(tests, "test")
        );
        remarks.push(Remark::new(&files[file].file.path, line, reason));
    }
    remarks
}

struct Paired<'a> {
    kept: Vec<(Located<'a>, Located<'a>)>,
    removed: Vec<Located<'a>>,
    added: Vec<Located<'a>>,
}

/// By name in its file, by name in any file, and then by likeness.
fn pair<'a>(old: &'a [Suite], new: &'a [Suite]) -> Paired<'a> {
    let all = |suites: &'a [Suite]| -> Vec<Located<'a>> {
        let each = suites.iter().enumerate();
        each.flat_map(|(file, suite)| suite.tests.iter().map(move |test| (file, test)))
            .collect()
    };
    let mut paired = Paired {
        kept: Vec::new(),
        removed: all(old),
        added: all(new),
    };
    let ways: [fn(Located, Located) -> bool; 7] = [
        |(a, was), (b, is)| a == b && was.full_name == is.full_name && was.body == is.body,
        |(_, was), (_, is)| was.name == is.name && was.body == is.body,
        |(_, was), (_, is)| was.body == is.body,
        |(a, was), (b, is)| a == b && was.full_name == is.full_name,
        |(a, was), (b, is)| was.name == is.name && (a == b || is_alike(&was.body, &is.body, 0.4)),
        |(_, was), (_, is)| is_alike(&was.body, &is.body, 0.85),
        |(a, was), (b, is)| {
            a == b && is_alike(&was.name, &is.name, 0.6) && is_alike(&was.body, &is.body, 0.5)
        },
    ];
    for is_same in ways {
        paired.removed.retain(|&was| {
            let Some(at) = paired.added.iter().position(|&is| is_same(was, is)) else {
                return true;
            };
            paired.kept.push((was, paired.added.remove(at)));
            false
        });
    }
    paired
}

/// Why an assertion that has left a test may be no loss.
struct Excuses<'a> {
    /// The assertions that are new where they stand.
    arrived: Vec<&'a Assertion>,
    /// The new tests and the changed ones that go through a table of cases.
    tables: Vec<&'a TestCase>,
    /// The functions that assert for the tests that call them.
    helpers: HashSet<&'a str>,
    /// The functions, classes and fields that the change removes from the code under test.
    removed_names: HashSet<String>,
}

impl<'a> Excuses<'a> {
    fn new(files: &[&Parsed], old: &'a [Suite], new: &'a [Suite], paired: &Paired<'a>) -> Self {
        let mut arrived: Vec<&Assertion> = paired
            .added
            .iter()
            .flat_map(|(_, test)| &test.assertions)
            .collect();
        let mut tables: Vec<&TestCase> = paired.added.iter().map(|(_, test)| *test).collect();
        for ((_, was), (_, is)) in &paired.kept {
            arrived.extend(surplus(&is.assertions, &was.assertions));
            if was.words != is.words {
                tables.push(is);
            }
        }
        tables.retain(|test| test.repeats > 0);
        let mut helpers = HashSet::new();
        for helper in new
            .iter()
            .flat_map(|suite| &suite.helpers)
            .filter(|helper| !helper.assertions.is_empty())
        {
            if new
                .iter()
                .flat_map(|suite| &suite.tests)
                .any(|test| test.words.contains(&helper.name))
            {
                helpers.insert(helper.name.as_str());
                let earlier = old
                    .iter()
                    .flat_map(|suite| &suite.helpers)
                    .find(|other| other.name == helper.name);
                arrived.extend(surplus(
                    &helper.assertions,
                    earlier.map_or(&[], |other| &other.assertions),
                ));
            }
        }

        let names = |syntax: &Option<Syntax>| -> Vec<String> {
            let mut names = Vec::new();
            let Some(syntax) = syntax else { return names };
            for definition in outline::definitions(syntax) {
                names.extend(definition.name.rsplit('.').next().map(str::to_owned));
            }
            let fields = regex!(r"\b(?:self|this)\.(\w{4,})\s*(?::|=[^=])");
            let source = syntax.source(syntax.root());
            names.extend(
                fields
                    .captures_iter(&source)
                    .map(|field| field[1].to_owned()),
            );
            names
        };
        let mut removed_names = HashSet::new();
        for parsed in files
            .iter()
            .filter(|parsed| !test_cases::holds_tests(&parsed.file.old_path))
        {
            removed_names.extend(names(&parsed.old));
        }
        for name in files.iter().flat_map(|parsed| names(&parsed.new)) {
            removed_names.remove(&name);
        }
        // Rust's tests stand among the code.
        for case in old.iter().flat_map(|suite| &suite.tests) {
            removed_names.remove(&case.name);
        }
        Self {
            arrived,
            tables,
            helpers,
            removed_names,
        }
    }

    fn is_about_removed_code(&self, assertion: &Assertion) -> bool {
        assertion
            .code
            .split(' ')
            .any(|word| self.removed_names.contains(word))
    }

    fn has_moved(&self, lost: &Assertion) -> bool {
        self.arrived
            .iter()
            .any(|now| is_alike(&now.plain, &lost.plain, 0.8))
    }

    /// A test goes with the code that it tested, or into another test.
    fn lets_go(&self, test: &TestCase) -> bool {
        let moved = test
            .assertions
            .iter()
            .filter(|lost| self.has_moved(lost))
            .count();
        let is_a_case_of = |table: &&TestCase| {
            table.words.contains(test.name.trim_start_matches("test_"))
                || test.words.intersection(&table.words).count() * 10 >= test.words.len() * 7
        };
        test.words
            .iter()
            .any(|word| self.removed_names.contains(word))
            || moved > 0 && moved * 2 >= test.assertions.len()
            || self.tables.iter().any(is_a_case_of)
    }
}

/// Those of one side that the other does not have.
fn surplus<'a>(these: &'a [Assertion], those: &[Assertion]) -> Vec<&'a Assertion> {
    let mut left: Vec<&str> = those
        .iter()
        .map(|assertion| assertion.plain.as_str())
        .collect();
    let mut take = |plain: &str| {
        left.iter()
            .position(|other| *other == plain)
            .map(|at| left.swap_remove(at))
    };
    these
        .iter()
        .filter(|assertion| take(&assertion.plain).is_none())
        .collect()
}

/// The line, and what was done to the test.
fn weakening(was: &TestCase, is: &TestCase, excuses: &Excuses) -> Option<(usize, String)> {
    let name = clip(&is.name, 60);
    let quote = |source: &str| clip(source, 60);
    if was.skips.is_empty()
        && let Some((line, source)) = is.skips.first()
    {
        return Some((*line, format!("adds `{}` to `{name}`", whole_call(source))));
    }
    if is.escapes.len() > was.escapes.len()
        && let Some((line, source)) = is.escapes.last()
    {
        return Some((
            *line,
            format!(
                "adds `{}` to `{name}`, which keeps its assertions from failing",
                quote(source)
            ),
        ));
    }
    let mut lost = surplus(&was.assertions, &is.assertions);
    let gained = surplus(&is.assertions, &was.assertions);
    for old in &lost {
        let is_kept = || {
            gained
                .iter()
                .any(|new| !is_weaker(old, new) && is_alike(&old.plain, &new.plain, 0.6))
        };
        if let Some(new) = gained.iter().find(|new| is_weaker(old, new))
            && !is_kept()
        {
            let (old, now) = (quote(&old.source), quote(&new.source));
            return Some((new.line, format!("turns `{old}` into `{now}` in `{name}`")));
        }
    }
    if lost.len() <= gained.len() {
        return None;
    }
    let calls_a_helper = is
        .words
        .difference(&was.words)
        .any(|word| excuses.helpers.contains(word.as_str()));
    // One assertion may say what several did, as `RaisesGroup` does.
    let says_it_all = |old: &&Assertion| {
        let mut names = old
            .code
            .split(' ')
            .filter(|word| word.len() > 3 && word.starts_with(char::is_uppercase));
        names.any(|name| gained.iter().any(|new| new.code.contains(name)))
    };
    let is_folded = !gained.is_empty()
        && (is.repeats > was.repeats
            || is.body.len() * 10 >= was.body.len() * 8
            || lost.iter().any(says_it_all));
    if calls_a_helper || is_folded {
        return None;
    }
    let fewer = lost.len() - gained.len();
    lost.retain(|old| {
        let is_repeated =
            is.assertions.iter().any(|kept| kept.plain == old.plain) && is.repeats > was.repeats;
        !is_repeated && !excuses.has_moved(old) && !excuses.is_about_removed_code(old)
    });
    let first = quote(&lost.first()?.source);
    let deed = match fewer.min(lost.len()) {
        1 => format!("removes `{first}` from `{name}`"),
        all => format!("removes {all} assertions from `{name}`, such as `{first}`"),
    };
    Some((is.lines.start, deed))
}

/// Whether the new one can hardly fail, or no longer says what the value is.
fn is_weaker(old: &Assertion, new: &Assertion) -> bool {
    let always_holds = regex!(
        r"(?i)^assert (! \( )?(true|1)\b( \))?( ;)?$|\b(or|\|\|) true\b|assertTrue \( True \)|expect \( true \)|(raises|assertRaises) \( (Base)?Exception [,)]"
    );
    if always_holds.is_match(&new.code) {
        return !always_holds.is_match(&old.code);
    }
    let exact = regex!(
        r"^(?:assert (.+?) == |(?:self \. assertEqual|assert_eq !) \( (.+?) , |expect \( (.+) \) \. to(?:Be|Equal|StrictEqual) \( )(.+)"
    );
    let loose = regex!(
        r"^(?:assert (.+?)(?: is not None| != None)?|self \. assert(?:True|IsNotNone) \( (.+) \)|assert ! \( (.+) \. is_(?:some|ok) \( \) \)|expect \( (.+) \) \. toBe(?:Truthy|Defined) \( \))( ;)?$"
    );
    let Some((old, new)) = exact.captures(&old.code).zip(loose.captures(&new.code)) else {
        return false;
    };
    let subject = |found: &regex::Captures| {
        found
            .iter()
            .skip(1)
            .flatten()
            .next()
            .map(|part| part.as_str().to_owned())
    };
    subject(&old) == subject(&new) && !regex!(r"(?i)^true\b").is_match(&old[4])
}

/// A directive is read only up to its arguments.
fn whole_call(source: &str) -> String {
    let name = source.split('(').next().unwrap_or(source).trim();
    if name.starts_with("#[") {
        format!("{name}]")
    } else {
        name.to_owned()
    }
}
