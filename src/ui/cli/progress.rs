//! Shows a workflow's events on stderr: a bar on a terminal, and warnings everywhere.

use std::{collections::BTreeSet, io::Write, sync::Arc, time::Duration};

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use crate::app::events::{Event, Events, ToolState};
use crate::domain::text::escape::visible;
use crate::infra::wait;

pub struct Progress {
    bar: ProgressBar,
    pub events: Events,
}

impl Progress {
    pub fn start() -> Self {
        let bar = ProgressBar::new_spinner();
        let shared = bar.clone();
        let running = Mutex::new(BTreeSet::new());
        let events = Events::new(move |event| show(&shared, &mut running.lock(), event));
        let listener = events.clone();
        wait::listen(Some(Arc::new(move |wait| {
            listener.send(Event::Notice(wait))
        })));
        Self { bar, events }
    }

    /// For work during which git may ask a question on the terminal.
    pub fn without_bar() -> Self {
        let progress = Self::start();
        progress
            .bar
            .set_draw_target(indicatif::ProgressDrawTarget::hidden());
        progress
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        wait::listen(None);
        self.bar.finish_and_clear();
    }
}

fn show(bar: &ProgressBar, running: &mut BTreeSet<String>, event: Event) {
    let say =
        |line: String| bar.suspend(|| drop(writeln!(std::io::stderr(), "{}", visible(&line))));
    match event {
        Event::Phase(label, steps) => {
            let counted = if steps.is_some() {
                " {bar:24.cyan/dim} {pos}/{len}"
            } else {
                ""
            };
            if let Ok(style) = ProgressStyle::with_template(&format!(
                "{{spinner:.cyan}} {{prefix}}{counted} {{elapsed:.dim}} {{wide_msg:.dim}}"
            )) {
                bar.set_style(style.progress_chars("━╸─"));
            }
            bar.set_length(steps.unwrap_or_default() as u64);
            bar.set_position(0);
            bar.set_prefix(visible(&label));
            bar.set_message("");
            if !bar.is_hidden() {
                bar.enable_steady_tick(Duration::from_millis(100));
            }
        }
        Event::Advance(steps) => bar.inc(steps as u64),
        Event::Tool(name, state) => {
            match state {
                ToolState::Running => running.insert(name),
                _ => running.remove(&name),
            };
            bar.set_message(visible(&crate::domain::text::list_some(running.iter(), 9)));
        }
        Event::Activity(line) => bar.set_message(crate::domain::text::clip(
            &crate::domain::text::escape::one_line(&line),
            200,
        )),
        Event::Usage(usage) => bar.set_message(usage.label()),
        Event::Warning(warning) => say(format!("warning: {warning}")),
        Event::Notice(notice) => say(notice),
        Event::Planning(..)
        | Event::Reply(..)
        | Event::Declined(..)
        | Event::Edit(_)
        | Event::Evidence(_)
        | Event::Score(..) => {}
    }
}
