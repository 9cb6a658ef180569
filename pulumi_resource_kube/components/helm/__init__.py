"""Helm: charts as components, and real releases."""
