//! The pull request's title and body: what was fixed, by what, and how it was verified.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use super::deeds::{Deed, Deeds};
use crate::{
    edit::{EditId, FileEdit},
    forge::MOST_BODY,
    text::{clip, count, escape::code_span, secret::Masker, some_of},
    verdict::{Evidence, Verdict},
    verify::whole::FinalCheck,
};

/// Our part of a body lies between these, so that what people write around it stays.
const START: &str = "<!-- fixdeck:start -->";
const END: &str = "<!-- fixdeck:end -->";
/// Leaves room for what they write.
const BUDGET: usize = MOST_BODY - 10_000;

pub struct Row {
    pub tool: Arc<str>,
    pub rule: Arc<str>,
    pub deed: Deed,
    pub credit: String,
    pub findings: usize,
    verdicts: BTreeMap<Option<Verdict>, usize>,
}

/// One row for each rule and author, in queue order.
pub fn tally(edits: &[Arc<FileEdit>], evidence: &HashMap<EditId, Evidence>) -> Vec<Row> {
    let mut rows = BTreeMap::new();
    let mut seen = HashSet::new();
    for (edit, target) in edits
        .iter()
        .flat_map(|edit| edit.targets.iter().map(move |target| (edit, target)))
        .filter(|(_, t)| seen.insert(t.id))
    {
        let (tool, rule, credit) = (
            target.tool.clone(),
            Arc::<str>::from(target.short_rule()),
            edit.plan.credit(),
        );
        let key = (target.kind, tool.clone(), rule.clone(), credit.clone());
        let row = rows.entry(key).or_insert(Row {
            tool,
            rule,
            deed: Deed::of(edit, target),
            credit,
            findings: 0,
            verdicts: BTreeMap::new(),
        });
        row.findings += 1;
        *row.verdicts
            .entry(evidence.get(&edit.id).map(|evidence| evidence.verdict))
            .or_default() += 1;
    }
    rows.into_values().collect()
}

pub fn title(edits: &[Arc<FileEdit>], files: usize) -> String {
    let tools: BTreeSet<&str> = edits.iter().map(|edit| &*edit.lead().tool).collect();
    format!(
        "{} in {} ({})",
        Deeds::of(edits).as_order(),
        count(files, "file"),
        some_of(tools, 3)
    )
}

pub struct Facts<'a> {
    pub edits: &'a [Arc<FileEdit>],
    pub evidence: &'a HashMap<EditId, Evidence>,
    pub files: usize,
    pub check: Option<&'a FinalCheck>,
    pub notes: &'a [String],
}

pub fn body(facts: &Facts, masker: &mut Masker) -> String {
    let mut out = Body::default();
    let mut span = |text: &str| code_span(&clip(&masker.mask(text), 200));
    out.text += &format!(
        "{START}\n{} in {}.\n",
        Deeds::of(facts.edits).as_report(),
        count(facts.files, "file")
    );
    out.list(
        "",
        facts
            .notes
            .iter()
            .map(|note| format!("**Note:** {}", span(note))),
        2_000,
    );

    let row = |row: Row| {
        let verdict = |(verdict, n): (&Option<Verdict>, &usize)| {
            format!(
                "{n} {}",
                verdict.map_or("not checked alone", Verdict::label)
            )
        };
        let verdicts = row
            .verdicts
            .iter()
            .map(verdict)
            .collect::<Vec<_>>()
            .join(", ");
        format!(
            "| {} | {} | {} | {verdicts} |",
            span(&format!("{} {}", row.tool, row.rule)),
            row.findings,
            span(&row.credit)
        )
    };
    out.list(
        "| Rule | Findings | Fixed by | Verdict |\n|---|--:|---|---|",
        tally(facts.edits, facts.evidence).into_iter().map(row),
        20_000,
    );

    out.text += "\n### How it was verified\n\nAn edit is *verified* when the real tools, run on the edited text, no longer report its finding and report nothing new but follow-ups that have a safe fix.\n";
    if facts.edits.iter().any(|edit| edit.is_suppression()) {
        out.text += "\nA *suppression* fixes nothing: it silences a finding on purpose, with the tool's own comment.\n";
    }
    match facts.check {
        None => out.text += "\nThe final check is running.\n",
        Some(check) => {
            out.text += &format!(
                "\nFinal check of this exact tree: {}\n",
                span(&check.summary())
            );
            let counts = check.counts.iter().map(|(tool, before, after)| {
                format!("- {}: {before} before, {after} after", span(tool))
            });
            out.list(
                "Findings in the files that each tool checked:\n",
                counts,
                2_000,
            );
            out.list(
                "**The check failed:**\n",
                check
                    .broken
                    .iter()
                    .map(|cause| format!("- {}", span(cause))),
                3_000,
            );
            out.list(
                "New findings:\n",
                check
                    .new
                    .iter()
                    .map(|signal| format!("- {}", span(&signal.words()))),
                4_000,
            );
        }
    }

    let doubt = |edit: &Arc<FileEdit>| {
        let evidence = facts.evidence.get(&edit.id)?;
        let reason = evidence
            .reason
            .as_ref()
            .map(|reason| format!("{}: {reason}", evidence.verdict.label()));
        let said: Vec<String> = reason
            .into_iter()
            .chain(evidence.warnings.iter().cloned())
            .collect();
        (!said.is_empty()).then(|| {
            format!(
                "- {} {}",
                span(&edit.lead().place()),
                span(&said.join("; "))
            )
        })
    };
    out.list(
        "### Worth a closer look\n",
        facts.edits.iter().filter_map(doubt),
        8_000,
    );

    let entry = |edit: &Arc<FileEdit>| {
        format!(
            "- {} {}",
            span(&format!("{} {}", edit.lead().place(), edit.lead().rule)),
            span(&edit.plan.summary)
        )
    };
    out.list(
        "<details><summary>Every edit</summary>\n",
        facts.edits.iter().map(entry),
        BUDGET.saturating_sub(out.text.len()),
    );
    out.text + "\n</details>\n" + END
}

#[derive(Default)]
struct Body {
    text: String,
}

impl Body {
    /// Adds a heading and as many lines as fit in `room` bytes, and says how many did not.
    fn list(&mut self, heading: &str, lines: impl Iterator<Item = String>, mut room: usize) {
        let mut lines = lines.peekable();
        if lines.peek().is_some() {
            self.text += &format!("\n{heading}\n");
        }
        while let Some(line) = lines.next_if(|line| line.len() < room) {
            room -= line.len() + 1;
            self.text += &line;
            self.text.push('\n');
        }
        if let left @ 1.. = lines.count() {
            self.text += &format!(
                "\n…and {left} more, left out to keep within the size limit. The diff has them all.\n"
            );
        }
    }
}

/// A body that people may have added to, with our part replaced.
pub fn merged(existing: &str, ours: &str) -> String {
    let around = existing
        .split_once(START)
        .and_then(|(above, rest)| Some((above.to_owned(), rest.split_once(END)?.1)));
    let (above, below) =
        around.unwrap_or_else(|| (format!("{existing}\n\n").trim_start().to_owned(), ""));
    let room = MOST_BODY.saturating_sub(above.chars().count() + below.chars().count());
    let short =
        format!("{START}\nSee the commits: there is no room here for the list of fixes.\n{END}");
    format!(
        "{above}{}{below}",
        if ours.chars().count() <= room {
            ours
        } else {
            &short
        }
    )
}
