"""Waiting for an object to be ready, or gone, and saying why it is not."""
