"""Pure rules for whether an object is ready."""
