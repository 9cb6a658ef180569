"""What Pulumi's Python host runs when the provider is installed from source. See PulumiPlugin.yaml."""

from pulumi_resource_kube.cli import main

if __name__ == "__main__":
    main()
