//! A palette, read from `themes/`. One theme may inherit from another.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use ratatui::style::Color;
use serde::{Deserialize, Deserializer};

use crate::infra::config;
use crate::infra::config::assets::Folder;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Theme {
    #[serde(deserialize_with = "palette")]
    pub colours: Palette,
    pub syntax: BTreeMap<String, Colour>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Colour(pub Color);

#[derive(Clone, Copy, Debug)]
pub struct Palette {
    pub background: Color,
    pub bar: Color,
    pub text: Color,
    pub muted: Color,
    pub border: Color,
    pub accent: Color,
    pub selection: Color,
    pub good: Color,
    pub warning: Color,
    pub bad: Color,
    pub added: Color,
    pub added_word: Color,
    pub removed: Color,
    pub removed_word: Color,
}

impl TryFrom<String> for Colour {
    type Error = String;
    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
            .map(Self)
            .map_err(|_| format!("{name:?} is no colour; write \"#rrggbb\""))
    }
}

fn palette<'de, D: Deserializer<'de>>(from: D) -> Result<Palette, D::Error> {
    use serde::de::Error;
    let mut named = BTreeMap::<String, Colour>::deserialize(from)?;
    let mut take = |name: &'static str| {
        named
            .remove(name)
            .map(|colour| colour.0)
            .ok_or_else(|| D::Error::missing_field(name))
    };
    let palette = Palette {
        background: take("background")?,
        bar: take("bar")?,
        text: take("text")?,
        muted: take("muted")?,
        border: take("border")?,
        accent: take("accent")?,
        selection: take("selection")?,
        good: take("good")?,
        warning: take("warning")?,
        bad: take("bad")?,
        added: take("added")?,
        added_word: take("added_word")?,
        removed: take("removed")?,
        removed_word: take("removed_word")?,
    };
    named.keys().next().map_or(Ok(palette), |unknown| {
        Err(D::Error::custom(format!("unknown colour `{unknown}`")))
    })
}

impl Theme {
    /// `auto` is light where the terminal says that its background is.
    pub fn load(name: &str) -> Result<Self> {
        let light = config::variable_value("COLORFGBG")
            .is_some_and(|pair| pair.ends_with(";15") || pair.ends_with(";7"));
        let name = match name {
            "auto" if light => "light",
            "auto" => "dark",
            name => name,
        };
        let path = Folder::Themes.user_path(&format!("{name}.toml"));
        layers(name, 0)?
            .try_into()
            .map_err(|error| anyhow!("{}: {error}", path.display()))
    }
}

fn layers(name: &str, depth: usize) -> Result<toml::Table> {
    let file = format!("{name}.toml");
    let path = Folder::Themes.user_path(&format!("{name}.toml"));
    // A user's dark.toml may inherit from ours.
    let text = match Folder::Themes.embedded(&file) {
        Some(text) if depth > 0 => text.to_owned(),
        _ => Folder::Themes.read(&file)?.ok_or_else(|| {
            anyhow!(
                "there is no theme {name:?}; set ui.theme to dark, light, high-contrast, \
                 colour-blind or colour-blind-light, or write {}",
                path.display()
            )
        })?,
    };
    let mut own: toml::Table = text
        .parse()
        .map_err(|error| anyhow!("{}: {error}", path.display()))?;
    let Some(parent) = own.remove("inherits") else {
        return Ok(own);
    };
    if depth > 8 {
        bail!(
            "{}: the themes inherit from each other in a circle; let one inherit from dark or \
             light",
            path.display()
        );
    }
    let mut all = layers(parent.as_str().unwrap_or_default(), depth + 1)?;
    config::merge(&mut all, own);
    Ok(all)
}
