//! What a model sees of a file, and how its reply becomes an edit.

mod align;
pub mod imports;
pub mod outline;
pub mod reference;
pub mod reply;
mod respace;
pub mod splice;
pub mod syntax;
pub mod window;
