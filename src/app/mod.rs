//! What the commands do. A workflow reports through `Events`, and dropping it cancels it.

pub mod adopt;
mod adoptions;
pub mod approve;
pub mod assistant;
pub mod audit;
pub mod baseline;
pub mod carry;
pub mod checker;
pub mod escalation;
pub mod events;
pub mod explain;
pub mod fix;
pub mod plan;
pub mod publish;
pub mod review;
pub mod scan;
pub mod setup;
pub mod suppress;
pub mod verify;
pub mod workspace;
