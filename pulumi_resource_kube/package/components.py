"""The schema of the functions, and of the resources that are no kinds. After an edit, run `make schema`."""

from pulumi_resource_kube.model.refs import PACKAGE, PATCH_SUFFIX, PREDECESSOR_PACKAGE
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.package.members import ANY, LIST_FILTERS, STRING

_ASSET = {"$ref": "pulumi.json#/Asset"}


def _described(spec: Object, description: str) -> Object:
    return spec | {"description": description}


def _text(description: str) -> Object:
    return _described(STRING, description)


def _flag(description: str) -> Object:
    return _described({"type": "boolean"}, description)


def _integer(description: str) -> Object:
    return _described({"type": "integer"}, description)


def _list(item: Object, description: str) -> Object:
    return _described({"type": "array", "items": item}, description)


def _map(value: Object, description: str) -> Object:
    return _described({"type": "object", "additionalProperties": value}, description)


def _typed(name: str, description: str) -> Object:
    return _described({"$ref": f"#/types/{PACKAGE}:{name}"}, description)


def _object(description: str, properties: Object, required: tuple[str, ...] = ()) -> Object:
    return {"type": "object", "description": description, "properties": properties, "required": list(required)}


def _repository(certificate: Object) -> Object:
    properties = {
        "repo": _text("The repository's URL."),
        "username": _text("The user to log in as."),
        "password": _text("That user's password.") | {"secret": True},
        "caFile": _described(certificate, "The authorities that the repository's certificate is checked against."),
        "certFile": _described(certificate, "A client certificate."),
        "keyFile": _described(certificate, "The client certificate's key."),
    }
    return _object("Where a chart is fetched from.", properties)


def _component(description: str, inputs: Object, required: tuple[str, ...] = ()) -> Object:
    shared = {
        "namespace": _text("The namespace of objects that name none. By default, the provider's."),
        "resourcePrefix": _text("What the children's resource names start with. By default, the component's name."),
        "skipAwait": _flag("Do not wait for the objects to be ready."),
    }
    return {
        "description": description,
        "isComponent": True,
        "inputProperties": shared | inputs,
        "requiredInputs": list(required),
        "properties": {"resources": _list(ANY, "A resource for each object.")},
        "required": ["resources"],
    }


def _custom_resource(description: str, suffix: str) -> Object:
    fields = {
        "apiVersion": _text("The group and version, as in `cert-manager.io/v1`."),
        "kind": _text("The kind, as in `Certificate`."),
        "metadata": _typed(f"meta/v1:ObjectMeta{suffix}", "The object's name, namespace, labels and the like."),
        "spec": _described(ANY, "The object's `spec`."),
    }
    return {
        "description": description,
        "isComponent": True,
        "inputProperties": fields | {"otherFields": _map(ANY, "Any other top-level fields, such as `data`.")},
        "requiredInputs": ["apiVersion", "kind"],
        "properties": fields | {"status": _described(ANY, "The object's `status`.")},
        "required": ["apiVersion", "kind", "metadata"],
    }


_CHART_SOURCE = {
    "chart": _text("A folder, an archive, a URL, an `oci://` reference, or the name of a chart in a repository."),
    "version": _text("The chart's version, or a range. By default, the latest."),
    "devel": _flag("Count pre-releases when looking for the latest version."),
    "dependencyUpdate": _flag("Fetch the chart's missing dependencies first."),
    "verify": _flag("Check the chart's signature."),
    "values": _map(ANY, "Values for the chart. They win over `valueYamlFiles`."),
    "valueYamlFiles": _list(_ASSET, "Files of values, merged in order."),
    "skipCrds": _flag("Leave out the chart's `crds` folder."),
}
_CHART_INPUTS = _CHART_SOURCE | {
    "name": _text("The release name that the templates see. By default, the component's name."),
    "repositoryOpts": _typed("helm.sh/v4:RepositoryOpts", "The repository that holds the chart."),
    "plainHttp": _flag("Reach an OCI registry without TLS."),
    "keyring": _described(_ASSET, "The public keys for `verify`."),
    "includeHooks": _flag("False runs no hooks. With `renderYamlToDirectory`, true writes them."),
    "postRenderer": _typed("helm.sh/v4:PostRenderer", "A program that edits the rendered manifests."),
}
_RELEASE_INPUTS = _CHART_SOURCE | {
    "name": _text("The release's name. By default, generated from the resource's."),
    "namespace": _text("The release's namespace. By default, the provider's."),
    "repositoryOpts": _typed("helm.sh/v3:RepositoryOpts", "The repository that holds the chart."),
    "keyring": _text("The path of the public keys for `verify`."),
    "timeout": _integer("Seconds that each Helm step may take. 300 by default."),
    "skipAwait": _flag("Do not wait for the objects to be ready."),
    "waitForJobs": _flag("Wait for Jobs to finish too."),
    "atomic": _flag("Undo an install or upgrade that fails."),
    "description": _text("A note for the release's history."),
    "postrender": _text("A program that edits the rendered manifests."),
    "renderSubchartNotes": _flag("Include the notes of subcharts."),
    "createNamespace": _flag("Create the namespace if it is missing."),
    "replace": _flag("Reuse the name of a deleted or failed release."),
    "takeOwnership": _flag("Adopt the chart's objects that exist already, as `upsertExistingObjects` does."),
    "disableOpenapiValidation": _flag("Do not check the manifests against the cluster's schema."),
    "disableWebhooks": _flag("Run no hooks."),
    "disableCRDHooks": _flag("The same as `disableWebhooks`."),
    "cleanupOnFail": _flag("Delete the objects that a failed upgrade created."),
    "forceUpdate": _flag("Upgrade objects by replacing them."),
    "recreatePods": _flag("Restart the pods on upgrade. Helm 3 only."),
    "resetValues": _flag("On upgrade, start from the chart's own values."),
    "reuseValues": _flag("On upgrade, start from the values of the last revision."),
    "maxHistory": _integer("How many revisions to keep. All by default."),
    "lint": _flag("Run `helm lint` first."),
    "allowNullValues": _flag("Has no effect."),
    "compat": _text("Has no effect."),
    "manifest": _map(ANY, "Has no effect."),
}
_RELEASE_OUTPUTS = {
    "status": _typed("helm.sh/v3:ReleaseStatus", "What Helm says of the release."),
    "resourceNames": _map({"type": "array", "items": STRING}, "The names of the release's objects, by kind."),
}
_RELEASE_STATUS = {
    "name": _text("The release's name."),
    "namespace": _text("The release's namespace."),
    "revision": _integer("The number of the current revision."),
    "status": _text("Helm's word for its state, such as `deployed`."),
    "chart": _text("The chart's name."),
    "version": _text("The chart's version."),
    "appVersion": _text("The version of the application in the chart."),
}
_POST_RENDERER = {
    "command": _text("The program. It reads manifests on stdin and writes them to stdout."),
    "args": _list(STRING, "Its arguments."),
}
_KIND = {
    "apiVersion": _text("The group and version, as in `v1` or `cert-manager.io/v1`."),
    "kind": _text("The kind, as in `Secret`."),
}
_EXISTING_INPUTS = _KIND | {
    "metadata": _typed("meta/v1:ObjectMeta", "Its name and namespace, and annotations such as `pulumi.com/waitFor`.")
}
_LIST_ARGUMENTS = _KIND | {
    "namespace": _text("Only objects in this namespace. By default, those in all."),
    "labelSelector": _text(LIST_FILTERS["labelSelector"]),
    "fieldSelector": _text(LIST_FILTERS["fieldSelector"]),
}

_IN_BOTH_PACKAGES = {
    "index:ExistingObject": {
        "description": "An object that someone else makes. It is waited for and read, and never written or deleted.",
        "inputProperties": _EXISTING_INPUTS,
        "requiredInputs": list(_EXISTING_INPUTS),
        "properties": _EXISTING_INPUTS | {"object": _described(ANY, "The object. A Secret's data is secret.")},
        "required": [*_EXISTING_INPUTS, "object"],
    },
    "yaml/v2:ConfigFile": _component(
        "The objects in one manifest, each a resource of its own.", {"file": _text("A path or a URL.")}, ("file",)
    ),
    "yaml/v2:ConfigGroup": _component(
        "The objects in several manifests, each a resource of its own.",
        {
            "files": _list(STRING, "Paths, globs or URLs."),
            "yaml": _text("The text of a manifest."),
            "objs": _list(ANY, "Objects, as data."),
        },
    ),
    "kustomize/v2:Directory": _component(
        "The objects that Kustomize builds, each a resource of its own.",
        {"directory": _text("A folder or a git URL that holds a kustomization.")},
        ("directory",),
    ),
    "helm.sh/v4:Chart": _component(
        "The objects that a Helm chart renders, each a resource of its own. No release is stored.",
        _CHART_INPUTS,
        ("chart",),
    ),
    "helm.sh/v3:Release": {
        "description": "A Helm release, which `helm list` shows.",
        "inputProperties": _RELEASE_INPUTS,
        "requiredInputs": ["chart"],
        "properties": _RELEASE_INPUTS | _RELEASE_OUTPUTS,
        "required": ["chart", "status"],
    },
}

RESOURCES = {
    **{
        f"{PACKAGE}:{name}": resource | {"aliases": [{"type": f"{PREDECESSOR_PACKAGE}:{name}"}]}
        for name, resource in _IN_BOTH_PACKAGES.items()
    },
    f"{PACKAGE}:apiextensions.k8s.io:CustomResource": _custom_resource("An object of any kind.", ""),
    f"{PACKAGE}:apiextensions.k8s.io:CustomResource{PATCH_SUFFIX}": _custom_resource(
        "Sets some fields of an existing object of any kind.", PATCH_SUFFIX
    ),
}
FUNCTIONS = {
    f"{PACKAGE}:index:listObjects": {
        "description": "The objects of a kind that the cluster has now.",
        "inputs": _object("Which objects to list.", _LIST_ARGUMENTS, tuple(_KIND)),
        "outputs": _object(
            "What was found.", {"items": _list(ANY, "The objects, without any value that may be secret.")}, ("items",)
        ),
    }
}
TYPES = {
    f"{PACKAGE}:helm.sh/v3:ReleaseStatus": _object("What Helm says of a release.", _RELEASE_STATUS, ("status",))
    | {"language": {"nodejs": {"requiredOutputs": list(_RELEASE_STATUS)}}},
    f"{PACKAGE}:helm.sh/v3:RepositoryOpts": _repository(STRING),
    f"{PACKAGE}:helm.sh/v4:RepositoryOpts": _repository(_ASSET),
    f"{PACKAGE}:helm.sh/v4:PostRenderer": _object("A program that edits manifests.", _POST_RENDERER, ("command",)),
}
