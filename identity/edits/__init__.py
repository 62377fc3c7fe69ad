"""Edited files: recording them, what has become of them, and overlaps between agents."""
