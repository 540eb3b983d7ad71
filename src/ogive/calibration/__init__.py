"""Estimating item parameters."""
