//! Compiles the Rust in the embedding guide.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/embedding.md")]
struct Guide;
