"""Keeping secret values out of messages, and marked wherever they turn up."""
