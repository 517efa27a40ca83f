//! Sequence models, their training and their files.
