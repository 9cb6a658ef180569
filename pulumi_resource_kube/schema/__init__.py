"""The shapes of kinds: what the API server knows about each field."""
