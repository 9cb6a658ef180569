"""Predicting a write without making it."""
