pub mod judging;
mod reports;
mod rules;
mod rust;
pub mod scenario;
mod verify;
