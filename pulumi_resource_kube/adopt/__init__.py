"""`pulumi-resource-kube adopt`: from a running namespace to a Pulumi project. It only reads the cluster."""
