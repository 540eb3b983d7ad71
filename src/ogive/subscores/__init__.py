"""Subscores that borrow strength from each other (Edwards and Vevea, 2006)."""
