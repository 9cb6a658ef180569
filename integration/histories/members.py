"""What a program may hold. A member is one resource, with knobs that edits turn.

Each object that a member makes is labelled with the member's name, which is how it is found in the cluster.
"""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field

from ..harness import manifests
from ..harness.client import ref
from ..harness.provider import token_of
from ..harness.wire import Secret
from .canaries import canary

STORAGE_CLASS = "histories"
CLAIM = "PersistentVolumeClaim"
HELM_TOKENS = {"Chart": "kube:helm.sh/v4:Chart", "Release": "kube:helm.sh/v3:Release"}
GROUP = "histories.example.com"
DEFINITION = ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"widgets.{GROUP}")

# What others write: into a workload, and as an object of the member `definition`.
THEIR_COUNT = 2
THEIR_NOTE = {"example.com/note": "theirs"}
WIDGET_SPEC = {"size": 1}
# Labels that they add to any object.
BY_HAND, BY_OPERATOR = "by-hand", "by-operator"

# A knob's first position is its default.
EDITION = {"edition": ("1", "2", "3")}
PASSWORD = {"password": ("1", "2", "3")}
PERSISTENCE = {"persistence": ("on", "off")}
REPLACEMENT = {"replacement": ("create-first", "delete-first")}
NOTE = {"note": ("1", "2")}
ACCESS = {"access": ("ReadWriteOnce", "ReadWriteMany")}
ROLLBACK = {"rollback": ("off", "on")}

# The server refuses to turn these in one write.
SELECTOR = {"selector": ("app", "front", "back")}
SIZE = {"size": ("1Gi", "2Gi", "3Gi")}
POLICY = {"policy": ("OrderedReady", "Parallel")}
SUBDOMAIN = {"subdomain": ("first", "second")}
VERSION = {"version": ("v1", "v2", "v3")}
REFUSED = SELECTOR | SIZE | POLICY | SUBDOMAIN | VERSION


@dataclass(frozen=True)
class Member:
    """`objects` and `inputs` take the member's name, and as keywords its knobs and `failing`.

    `objects` gives what the cluster must then hold. Without `inputs`, the resource is the only one of those objects.
    `uses` names the members that it depends on, whenever they are in the program.
    """

    objects: Callable
    knobs: dict
    # Without one, the knob `type` selects one of HELM_TOKENS.
    token: str = ""
    inputs: Callable | None = None
    uses: tuple = ()
    can_fail: bool = False
    # What must be there even while the member is not in the program: the objects are someone else's.
    borrows: list = field(default_factory=list)

    @property
    def is_helm(self):
        return "type" in self.knobs

    def declaration(self, name, **knobs):
        """The resource's token and inputs."""
        if self.inputs:
            return self.token or HELM_TOKENS[knobs["type"]], self.inputs(name, **knobs)
        [manifest] = self.objects(name, **knobs)
        return token_of(manifest), manifest


def _labelled(manifest, member, edition):
    return manifests.merged(manifest, {"metadata": {"labels": {"member": member, "edition": edition}}})


def _claim(name, access="ReadWriteOnce", size="1Gi"):
    spec = {"accessModes": [access], "storageClassName": STORAGE_CLASS, "resources": {"requests": {"storage": size}}}
    return ref("v1", CLAIM, name) | {"spec": spec}


def _secret(name, password):
    return ref("v1", "Secret", name) | {
        "data": {"password": Secret(base64.b64encode(password.value.encode()).decode())}
    }


def _deployment(name, variables, **options):
    deployment = manifests.web(name, **options)
    [container] = deployment["spec"]["template"]["spec"]["containers"]
    # With a probe, ready means ready, and nobody has to watch whether the pod stays up.
    container.update(env=variables, readinessProbe={"tcpSocket": {"port": 8080}})
    return deployment


def _workload(name, variables, *, edition, failing, rollback):
    """It leaves its count to an autoscaler."""
    image = f"example.invalid/{'unready' if failing else 'app'}:{edition}"
    workload = manifests.merged(_deployment(name, variables, image=image), {"spec": {"replicas": None}})
    if rollback == "on":
        workload = manifests.annotated(workload, rollbackOnFailure="true")
    return _labelled(workload, name, edition)


def settings(name, *, edition, failing, **_):
    key = "not a valid key" if failing else "edition"
    return [_labelled(manifests.config_map(name, **{key: edition}), name, edition)]


def generated_settings(name, *, edition, **_):
    return [_labelled(manifests.config_map(None, edition=edition), name, edition)]


def login(name, *, edition, password, **_):
    return [_labelled(_secret(name, canary(name, password)), name, edition)]


def web(name, *, edition, token, selector, failing, rollback, **_):
    from_login = {"secretKeyRef": {"name": "login", "key": "password", "optional": True}}
    variables = [
        {"name": "TOKEN", "value": "none" if token == "none" else canary(name, token)},
        {"name": "PASSWORD", "valueFrom": from_login},
    ]
    labels = {} if selector == "app" else {"tier": selector}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}
    deployment = _workload(name, variables, edition=edition, failing=failing, rollback=rollback)
    return [manifests.merged(deployment, {"spec": spec})]


def database(name, *, edition, size, policy, subdomain, failing, rollback, **_):
    """Its claims go with their pods, so a count that is lost takes data with it."""
    template = {"metadata": {"name": "data", "labels": {"member": name}}, "spec": _claim("data", size=size)["spec"]}
    spec = {
        "serviceName": subdomain,
        "podManagementPolicy": policy,
        "volumeClaimTemplates": [template],
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete", "whenScaled": "Delete"},
    }
    variables = [{"name": "TOKEN", "value": canary(name)}]
    workload = _workload(name, variables, edition=edition, failing=failing, rollback=rollback)
    return [manifests.merged(workload, {"kind": "StatefulSet", "spec": spec})]


def definition(name, *, edition, version, **_):
    """Each version drops the one before it, in which someone else's object is stored."""
    spec = manifests.crd(versions=[version])["spec"] | {"group": GROUP}
    return [_labelled(DEFINITION | {"spec": spec}, name, edition)]


def service(name, *, edition, **_):
    spec = {"selector": {"app": "web"}, "ports": [{"port": 80}]}
    return [_labelled(ref("v1", "Service", name) | {"spec": spec}, name, edition)]


def claim(name, *, edition, access, **_):
    return [_labelled(_claim(name, access), name, edition)]


def generated_claim(name, *, edition, access, **_):
    return [_labelled(_claim(None, access), name, edition)]


# Another stack deploys this one.
NEIGHBOUR = _labelled(
    _deployment("neighbour", [{"name": "TOKEN", "value": canary("neighbour")}], replicas=0), "patch", "theirs"
)


def patched_neighbour(name, *, edition, **_):
    return [_labelled(NEIGHBOUR, name, edition)]


def patch_inputs(_name, *, edition, **_):
    annotations = {"pulumi.com/patchForce": "true"}
    return {"metadata": {"name": "neighbour", "labels": {"edition": edition}, "annotations": annotations}}


# An operator makes this one.
ISSUED = _labelled(_secret("issued", canary("issued")), "existing", "theirs")


def issued(_name, **_):
    return [ISSUED]


def existing_inputs(_name, *, edition, **_):
    """Each edition waits for something else, and so reads the Secret again."""
    path = {"1": ".data.password", "2": ".type", "3": ".metadata.uid"}[edition]
    return manifests.annotated(ref("v1", "Secret", "issued"), waitFor=f"jsonpath={{{path}}}")


# The chart of this member begins its random value with what it finds in a ConfigMap that an operator keeps.
LOOKS_UP = "chart"
VAULT = manifests.config_map("vault", generation="0")


def application(name, *, edition, password, persistence, **_):
    """The objects of the ConfigGroup. The folder `chart` renders the same, with a drawn value and a hook."""
    objects = [ref("v1", "ConfigMap", name), _secret(name, canary(name, password))]
    if persistence == "on":
        objects.append(_claim(name))
    return [_labelled(each, name, edition) for each in objects]


def group_inputs(name, **knobs):
    return {"objs": application(name, **knobs)}


def helm_objects(name, *, note, **knobs):
    """The note comes from a file that a template reads."""
    settings, secret, *rest = application(name, **knobs)
    return [settings, manifests.merged(secret, {"data": {"note": base64.b64encode(note.encode()).decode()}}), *rest]


def helm_member(knobs):
    return Member(helm_objects, _APPLICATION | NOTE | knobs, inputs=helm_inputs, uses=("settings",), can_fail=True)


def helm_inputs(name, *, edition, password, persistence, failing, **_):
    values = {
        "edition": edition,
        "password": canary(name, password),
        "persistence": persistence == "on",
        "migrationImage": f"example.invalid/{'crashing' if failing else 'migrate'}:1",
    }
    return {"name": name, "chart": f"./charts/{name}", "values": values}


_APPLICATION = EDITION | PASSWORD | PERSISTENCE
_WORKLOAD = EDITION | REPLACEMENT | ROLLBACK

# Those whose objects may be made outside, and then adopted.
ADOPTABLE = ("settings", "login", "web", "db", "service", "claim", "group")

# No name may begin with another, because `--target` finds a member's resources by how their names begin.
MEMBERS = {
    "settings": Member(settings, EDITION | REPLACEMENT, can_fail=True),
    "page": Member(generated_settings, EDITION),
    "login": Member(login, EDITION | PASSWORD | REPLACEMENT),
    "web": Member(web, _WORKLOAD | SELECTOR | {"token": ("none", "1", "2")}, uses=("login", "page"), can_fail=True),
    "db": Member(database, _WORKLOAD | SIZE | POLICY | SUBDOMAIN, can_fail=True),
    "definition": Member(definition, EDITION | VERSION),
    "service": Member(service, EDITION | REPLACEMENT, uses=("web",)),
    "claim": Member(claim, EDITION | ACCESS | REPLACEMENT, uses=("settings",)),
    "scratch": Member(generated_claim, EDITION | ACCESS | REPLACEMENT, uses=("settings",)),
    "patch": Member(patched_neighbour, EDITION, "kube:apps/v1:DeploymentPatch", patch_inputs, borrows=[NEIGHBOUR]),
    "existing": Member(issued, EDITION | REPLACEMENT, "kube:index:ExistingObject", existing_inputs, borrows=[ISSUED]),
    "group": Member(application, _APPLICATION, "kube:yaml/v2:ConfigGroup", group_inputs),
    "chart": helm_member({"type": ("Chart", "Release")}),
    "release": helm_member({"type": ("Release", "Chart")} | REPLACEMENT),
}
