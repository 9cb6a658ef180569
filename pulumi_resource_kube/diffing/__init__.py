"""Pure rules for comparing objects by meaning."""
