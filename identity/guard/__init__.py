"""Refusing, once, a git command that would harm another agent's work."""
