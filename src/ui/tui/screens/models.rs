//! For a user who asks a model and has set none: the ways to set one.

use ratatui::{Frame, layout::Rect};

use super::{Next, Press, Received, Screen};
use crate::domain::text::clip;
use crate::infra::llm::ollama::LocalModel;
use crate::ui::tui::effect::{Effect, Rescan};
use crate::ui::tui::key::Key;
use crate::ui::tui::keymap::{Hint, fixed};
use crate::ui::tui::message::Message;
use crate::ui::tui::panes::dialog;
use crate::ui::tui::state::State;
use crate::ui::tui::state_changes::browse;

const KEYS: [&str; 4] = ["1", "2", "3", "4"];
const CHOICES: &str = "No model is set. docs/models.md has recipes for each way:\n\n\
    An endpoint: export FIXDECK_MODEL, and OPENAI_API_KEY or OPENAI_BASE_URL.\n\
    A program that you have: set llm.command.\n";

pub struct ModelsScreen {
    /// `None` while we look.
    local: Option<Vec<LocalModel>>,
}

impl ModelsScreen {
    pub fn open(state: &mut State) -> Next {
        state.effects.push(Effect::FindLocalModels);
        Next::push(Self { local: None })
    }
}

impl Screen for ModelsScreen {
    fn draw(&self, state: &State, frame: &mut Frame, area: Rect) {
        let local = match self.local.as_deref() {
            None => "Ollama: looking for it on this machine.",
            Some([]) => "Ollama: none with a model runs on this machine.",
            Some(_) => "Ollama runs on this machine, so no code would leave it.\n\n",
        };
        let mut keys = Vec::new();
        for (key, model) in KEYS.into_iter().zip(self.local.iter().flatten()) {
            keys.push((key, format!("use {} here", clip(&model.name, 40))));
        }
        let parts = dialog::choices(state, format!("{CHOICES}{local}"), &keys, "\n");
        dialog::draw(state, "Choose a model", parts, frame, area);
    }

    fn hints(&self, _state: &State) -> Vec<Hint> {
        vec![fixed("Esc", "back")]
    }

    fn key(&mut self, state: &mut State, press: Press) -> Next {
        if matches!(press.key, Key::Esc | Key::Char('q')) {
            return Next::Pop;
        }
        let mut offered = KEYS.into_iter().zip(self.local.iter().flatten());
        let Some((_, model)) = offered.find(|(key, _)| *key == press.key.to_string()) else {
            return Next::Stay;
        };
        browse::rescan(state, Rescan::Model(model.clone()));
        Next::Pop
    }

    fn receive(&mut self, _state: &mut State, message: Message) -> Received {
        let Message::LocalModels(models) = message else {
            return Received::Passed(message);
        };
        self.local = Some(models);
        Received::Taken(Next::Stay)
    }
}
