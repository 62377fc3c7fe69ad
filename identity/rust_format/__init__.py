"""The Rust agent-id's record, as a view of ours."""
