//! Prompts and themes: embedded at build time, and replaceable from the user's config folder.

use anyhow::Result;
use include_dir::{Dir, include_dir};

static PROMPTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/prompts");
static THEMES: Dir = include_dir!("$CARGO_MANIFEST_DIR/themes");

#[derive(Clone, Copy)]
pub enum Folder {
    Prompts,
    Themes,
}

impl Folder {
    fn parts(self) -> (&'static Dir<'static>, std::path::PathBuf) {
        match self {
            Folder::Prompts => (&PROMPTS, super::config_dir().join("prompts")),
            Folder::Themes => (&THEMES, super::config_dir().join("themes")),
        }
    }

    pub fn embedded(self, name: &str) -> Option<&'static str> {
        self.parts().0.get_file(name)?.contents_utf8()
    }

    pub fn user_path(self, name: &str) -> std::path::PathBuf {
        self.parts().1.join(name)
    }

    /// The user's file of this name, or else ours.
    pub fn read(self, name: &str) -> Result<Option<String>> {
        let text =
            super::read(&self.user_path(name))?.or_else(|| self.embedded(name).map(String::from));
        Ok(text.map(|text| text.replace("\r\n", "\n")))
    }
}
