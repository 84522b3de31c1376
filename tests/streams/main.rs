//! Networks with memory, as a user runs them.

mod json;
