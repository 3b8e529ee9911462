//! How to get a tool that is missing.

use std::collections::HashMap;

use super::Tool;
use super::discover::known;

impl Tool {
    pub fn how_to_install(&self) -> String {
        if let Some(component) = self.rust_component() {
            return format!("run `rustup component add {component}`");
        }
        let program = self.spec.command.first().map_or("", String::as_str);
        let version = self
            .pin()
            .map(|pin| format!("=={}", pin.version))
            .unwrap_or_default();
        if let Some(known) = known::all().get(program) {
            if let Some(package) = &known.npm {
                return format!("run `npm install --save-dev {package}`");
            }
            if known.pypi.is_some() {
                return format!("run `pip install {program}{version}`");
            }
        }
        let advice: HashMap<String, String> =
            toml::from_str(include_str!("install.toml")).expect("install.toml is valid");
        match advice.get(program) {
            Some(advice) => advice.replace("{version}", &version),
            None => format!("install `{program}` and put it on the PATH"),
        }
    }
}
