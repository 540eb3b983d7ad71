"""Sequential mastery tests (Lewis and Sheehan, 1990)."""
