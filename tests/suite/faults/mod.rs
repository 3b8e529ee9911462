//! Kills, full disks, odd repositories and limits: nothing is lost.

mod version_1;
