"""Item models, items, the bank and its saved format."""
