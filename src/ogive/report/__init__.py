"""Charts and pages. Results hold the facts; only this package draws them."""
