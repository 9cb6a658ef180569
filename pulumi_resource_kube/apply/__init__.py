"""The ways of writing an object."""
