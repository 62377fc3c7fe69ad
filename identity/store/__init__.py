"""Storage: the registry in SQLite or PostgreSQL, local bindings, and the exchange layout."""
