"""The values, names and errors that every layer shares."""
