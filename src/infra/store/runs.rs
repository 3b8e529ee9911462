//! Unattended runs: where each stands, its stages, and every transition and event.

use std::collections::BTreeMap;

use anyhow::Result;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::domain::escalation::machine::State;
use crate::domain::escalation::stats::Stats;
use crate::domain::escalation::{Metadata, Run, Stage};
use crate::infra::git::Base;

/// What a run needs in order to carry on. One that was imported has none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cursor {
    pub state: State,
    pub base: Base,
    pub tools: Vec<String>,
}

impl Store {
    /// Saves where a run stands, the stages that are new, and what has happened, as one step.
    pub fn save_run(
        &self,
        run: &Run,
        cursor: Option<&Cursor>,
        events: &[(&str, String)],
    ) -> Result<()> {
        let Metadata {
            run_id,
            workstream_id,
            final_state,
            ..
        } = &run.metadata;
        self.write(|db| {
            let bodies = [
                serde_json::to_string(&run.metadata)?,
                serde_json::to_string(&cursor)?,
            ];
            db.execute(
                "INSERT INTO runs (id, workstream, state, body, cursor) VALUES (?1, ?2, ?3, ?4, \
                 ?5)
                 ON CONFLICT (id) DO UPDATE SET state = ?3, body = ?4, cursor = ?5",
                params![
                    run_id,
                    workstream_id,
                    final_state.to_string(),
                    bodies[0],
                    bodies[1]
                ],
            )?;
            let saved: i64 = db.query_row(
                "SELECT count(*) FROM run_stages WHERE run = ?",
                [run_id],
                |row| row.get(0),
            )?;
            for stage in run.stages.iter().skip(saved as usize) {
                db.execute(
                    "INSERT INTO run_stages (run, body) VALUES (?, ?)",
                    [run_id, &serde_json::to_string(stage)?],
                )?;
            }
            for (kind, detail) in events {
                db.execute(
                    "INSERT INTO run_events (run, kind, detail) VALUES (?, ?, ?)",
                    params![run_id, kind, detail],
                )?;
            }
            Ok(())
        })
    }

    pub fn set_quarantine_path(&self, run_id: &str, path: &std::path::Path) -> Result<()> {
        self.write(|db| {
            db.execute(
                "UPDATE runs SET quarantine_path = ? WHERE id = ?",
                [&path.to_string_lossy(), run_id],
            )?;
            Ok(())
        })
    }

    pub fn stats(&self) -> Result<Stats> {
        Ok(Stats::of(
            &self
                .runs("")?
                .into_iter()
                .map(|(run, _)| run)
                .collect::<Vec<_>>(),
        ))
    }

    /// The runs whose ids start this way, oldest first, without their originals.
    pub fn runs(&self, id_start: &str) -> Result<Vec<(Run, Option<Cursor>)>> {
        let mut stages: BTreeMap<String, Vec<Stage>> = BTreeMap::new();
        for (run, stage) in self.rows(
            "SELECT run, body FROM run_stages WHERE instr(run, ?) = 1 ORDER BY seq",
            [id_start],
        )? {
            stages.entry(run).or_default().push(stage);
        }
        let rows = self.rows(
            "SELECT id, '[' || body || ',' || cursor || ']' FROM runs WHERE instr(id, ?) = 1 \
             ORDER BY rowid",
            [id_start],
        )?;
        let run = |(id, (metadata, cursor)): (String, _)| {
            (
                Run {
                    metadata,
                    stages: stages.remove(&id).unwrap_or_default(),
                    ..Run::default()
                },
                cursor,
            )
        };
        Ok(rows.into_iter().map(run).collect())
    }
}
