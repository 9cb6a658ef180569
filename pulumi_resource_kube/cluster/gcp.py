"""The `gcp` auth provider, which the `kubernetes` package still has."""

from pulumi_resource_kube.cluster.errors import CredentialsFailed
from pulumi_resource_kube.cluster.kubeconfig import Target

# The package renews the token some minutes ahead, whenever it is asked.
ASK_AGAIN_SECONDS = 60


def authorization(target: Target) -> str:
    from kubernetes.config.kube_config import KubeConfigLoader

    try:
        loader = KubeConfigLoader(target.as_kubeconfig("default"))
        loader._load_auth_provider_token()
        return str(loader.token)
    except Exception as error:  # It runs gcloud or Google's own library, whose errors share no other base.
        raise CredentialsFailed(f"the gcp auth provider failed: {error}. Log in again.") from None
