//! Stored data, through the public API.
#![cfg(test)]

mod log;
mod store;
