"""Tests in which the API server gives the right answer, and the provider's offline rules must agree with it."""
