//! The algorithms against brute force, and the commands that train and apply models.

mod chain;
