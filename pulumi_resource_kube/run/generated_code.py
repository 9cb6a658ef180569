"""What `pulumi import` does after our Read: it prints code, with no regard for secrets, of the types in the schema."""

from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.operation import Reporter
from pulumi_resource_kube.model.refs import Ref, Urn
from pulumi_resource_kube.run.command import engine_command
from pulumi_resource_kube.schema.builtin import is_builtin


def require_code_can_be_generated(ref: Ref, urn: Urn) -> None:
    """Pulumi would import everything, and then fail with no code for any of it. A typed package has its own schema."""
    if urn.token.startswith("kube:") and not is_builtin(ref.kind) and engine_command().generates_code:
        raise KubeError(
            f"{ref} is of a custom kind, for which Pulumi cannot generate code. With it in an import, no resource "
            "would get any.\n"
            "`pulumi-resource-kube adopt --namespace NAME --out DIR` writes a project for objects of every kind.\n"
            "Or import this one by itself with --generate-code=false, and declare it as a CustomResource."
        )


def warn_of_secrets_in_code(report: Reporter, what: str) -> None:
    if engine_command().generates_code:
        report.warn(
            f"the code that this import generates has {what} in clear, or only in base64. Before you commit it, move "
            "them to `pulumi config set --secret`."
        )
