"""Measuring people with a calibrated bank."""
