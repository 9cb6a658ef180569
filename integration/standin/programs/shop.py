"""A program for pulumi-kubernetes, with every sort of thing that its SDK offers. shop.ts is the same one."""

import pulumi
import pulumi_kubernetes as k8s
from pulumi import ResourceOptions


def shop(*, greeting, folder, kubeconfig, namespace, group, repository, username, password):
    explicit = k8s.Provider(
        "explicit",
        kubeconfig=kubeconfig,
        context="test",
        namespace=namespace,
        cluster_identifier="shop",
        enable_config_map_mutable=True,
        enable_secret_mutable=True,
        enable_patch_force=False,
        enable_server_side_apply=True,
        upsert_existing_objects=False,
        delete_unreachable=False,
        skip_update_unreachable=False,
        suppress_deprecation_warnings=True,
        suppress_helm_hook_warnings=True,
        kube_client_settings={"qps": 50.0, "burst": 120, "timeout": 30},
        helm_release_settings={
            "driver": "configmap",
            "repository_config_path": f"{folder}/repositories.yaml",
            "repository_cache": f"{folder}/cache",
        },
    )
    there, data, core = ResourceOptions(provider=explicit), {"greeting": greeting}, k8s.core.v1

    page = core.ConfigMap("page", data=data)
    core.ConfigMap("mutable", there, metadata={"name": "mutable"}, data=data)
    core.Secret("login", metadata={"name": "login"}, string_data=data)
    pod = {
        "containers": [{"name": "app", "image": "example.invalid/app:1", "resources": {"requests": {"cpu": "0.5"}}}],
        "volumes": [{"name": "page", "config_map": {"name": page.metadata.name}}],
    }
    template = {"metadata": {"labels": {"app": "web"}}, "spec": pod}
    spec = {"selector": {"match_labels": {"app": "web"}}, "template": template}
    k8s.apps.v1.Deployment("web", metadata={"name": "web"}, spec=spec)
    core.ConfigMapPatch("patched", metadata={"name": "patched"}, data=data)

    custom, widget = k8s.apiextensions.CustomResource, (f"{group}/v1", "Widget")
    custom("made", *widget, data, {"name": "made"})
    custom("imported", *widget, data, {"name": "imported"}, ResourceOptions(import_=f"{namespace}/imported"))
    k8s.apiextensions.CustomResourcePatch("theirs", *widget, data, {"name": "theirs"})
    custom("spelt", "core/v1", "ServiceAccount", metadata={"name": "spelt"})
    pulumi.export("got", custom.get("got", *widget, f"{namespace}/got").id)
    pulumi.export("typed", core.ConfigMap.get("typed", f"{namespace}/typed").data)

    k8s.yaml.v2.ConfigFile("file", file=f"{folder}/file.yaml", opts=there)
    listed = {"apiVersion": "core/v1", "kind": "ConfigMap", "metadata": {"name": "listed"}, "data": data}
    k8s.yaml.v2.ConfigGroup("group", files=[f"{folder}/group/*.yaml"], objs=[listed], opts=there)
    k8s.kustomize.v2.Directory("site", directory=f"{folder}/site", opts=there)
    chart = k8s.helm.v4.Chart("chart", chart=f"{folder}/chart", values=data, opts=there)
    pulumi.export("children", chart.resources.apply(len))

    login = {"username": username, "password": password}
    k8s.helm.v3.Release(
        "release", there, name="release", chart="sample", repository_opts={"repo": "shop", **login}, values=data
    )
    no_hooks = {"disable_webhooks": True, "disable_crd_hooks": True}
    k8s.helm.v3.Release("quiet", there, name="quiet", chart=f"{folder}/chart", values=data, **no_hooks)

    def greet(obj, _):
        obj["data"] = data

    old = k8s.yaml.ConfigFile("old-file", f"{folder}/old-file.yaml", there, [greet])
    pulumi.export("child", old.get_resource("v1/ConfigMap", "old-file").metadata.namespace)
    k8s.yaml.ConfigGroup("old-group", [f"{folder}/old-group/*.yaml"], opts=there, transformations=[greet])
    k8s.kustomize.Directory("old-site", f"{folder}/old-site", there, [greet])
    fetch = k8s.helm.v3.FetchOpts(repo=repository, **login)
    options = k8s.helm.v3.ChartOpts("sample", namespace, data, version="1.0.0", fetch_opts=fetch)
    k8s.helm.v3.Chart("old-chart", options, there)
