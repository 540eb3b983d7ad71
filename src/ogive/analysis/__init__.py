"""The jobs that users ask for, each from its inputs to its results."""
