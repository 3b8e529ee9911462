//! Set-up and upkeep.
