"""A program that uses the rest of the Python SDK as programs written for pulumi-kubernetes do."""

import pulumi
import pulumi_kube as k8s
from pulumi_kube.apiextensions.CustomResource import CustomResource
from pulumi_kube.meta.v1 import ObjectMetaArgs, ObjectMetaPatchArgs

settings = pulumi.Config("kube")
group = pulumi.Config().require("group")
provider = k8s.Provider(
    "explicit",
    kubeconfig=settings.require("kubeconfig"),
    namespace=settings.require("namespace"),
    enable_server_side_apply=True,
    kube_client_settings=k8s.KubeClientSettingsArgs(qps=500, burst=100),
)
options = pulumi.ResourceOptions(provider=provider)

spec = {"type": "object", "x_kubernetes_preserve_unknown_fields": True, "min_properties": 1}
schema = {"open_apiv3_schema": {"type": "object", "properties": {"spec": spec}}}
definition = k8s.apiextensions.v1.CustomResourceDefinition(
    "widgets",
    metadata=ObjectMetaArgs(name=f"widgets.{group}"),
    spec={
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    },
    opts=options,
)
widget = CustomResource(
    "one",
    api_version=f"{group}/v1",
    kind="Widget",
    spec={"snake_case": 1},
    opts=options.merge(pulumi.ResourceOptions(depends_on=[definition])),
)
login = k8s.core.v1.Secret("login", string_data={"password": "canary"}, opts=options)
k8s.core.v1.ServiceAccountPatch(
    "account", metadata=ObjectMetaPatchArgs(name="default"), automount_service_account_token=False, opts=options
)
web = k8s.core.v1.Service(
    "web", spec={"type": k8s.core.v1.ServiceSpecType.NODE_PORT, "ports": [{"port": 80}]}, opts=options
)
manifests = k8s.yaml.v2.ConfigGroup(
    "group", yaml="{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: b}}", opts=options
)

pulumi.export("definition", definition.spec.versions[0].schema.open_apiv3_schema.properties["spec"])
pulumi.export("widget", {"name": widget.metadata.name, "spec": widget.spec})
pulumi.export("password", login.data["password"])
pulumi.export("child", manifests.resources[0].data)
pulumi.export("phase", k8s.core.v1.Namespace.get("default", "default", options).status.phase)
pulumi.export("service", {"type": web.spec.type, "help": k8s.core.v1.ServiceSpecArgs.cluster_ip.__doc__})
