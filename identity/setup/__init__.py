"""Editing other programs' settings so that it can be undone, and checking the result."""
