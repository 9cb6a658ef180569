"""Pure rules about who owns which field."""
