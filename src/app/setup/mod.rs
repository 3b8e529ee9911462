//! Set-up and upkeep: a first settings file, a check of all that fixdeck depends on, and the
//! settings' JSON schema.

pub mod demo;
pub mod doctor;
pub mod init;
pub mod recording;
mod tools;
pub mod trust;

use schemars::{Schema, generate::SchemaSettings, transform::RecursiveTransform};

use crate::infra::config::Config;

/// Describes one settings file. The layers add up, so a file may leave out any key.
pub fn schema() -> Schema {
    let partial = RecursiveTransform(|schema: &mut Schema| {
        schema.remove("required");
    });
    let mut schema = SchemaSettings::draft07()
        .with_transform(partial)
        .into_generator()
        .into_root_schema_for::<Config>();
    schema.insert("title".into(), "fixdeck settings".into());
    schema
}
