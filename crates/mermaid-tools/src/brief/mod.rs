//! What a model should know of a project before it begins.
