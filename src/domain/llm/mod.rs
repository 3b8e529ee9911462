//! What a model sees of a file, and how its reply becomes an edit.

mod align;
pub mod context;
mod definitions;
mod fences;
pub mod reply;
mod respace;
pub mod splice;
pub mod usage;
pub mod window;
