"""What kinds look like, and the package schema that describes them to Pulumi."""
