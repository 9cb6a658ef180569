"""The SDK of each language, and the example application built against it."""
