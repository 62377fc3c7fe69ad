"""Everything that a model may read: replies, the start context, notices and the panel's data."""
