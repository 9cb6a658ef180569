"""The table of built-in kinds, and the packages that are made from it."""
