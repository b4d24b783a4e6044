//! The `unpolled` tool.

fn main() {}
