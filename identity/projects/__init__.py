"""A project is a repository: recognising one after it has changed, and moving its data along."""
