//! The loop, through its public API.
#![cfg(test)]

mod any_order;
mod briefing;
mod compaction;
mod conversation;
mod embedded;
mod going_back;
mod probe;
mod puppet;
mod recordings;
mod schema;
mod subagents;
