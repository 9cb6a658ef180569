"""The package schemas from which Pulumi generates SDKs."""
