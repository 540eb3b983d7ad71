"""How well the items, the model and the decisions hold up."""
