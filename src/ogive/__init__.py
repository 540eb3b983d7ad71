"""ogive."""
