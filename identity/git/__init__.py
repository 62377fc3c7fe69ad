"""Git: which project a directory belongs to, its remote, its refs, and running git itself."""
