"""What a user does on reading an error: just what it says. Each remedy takes the World and its pattern's match."""

import re
import shlex
import subprocess

from ..harness.client import ref
from ..harness.tools import tool
from .invariants import checked
from .world import UPSERT, name_of


def select_the_old_context(world, _):
    world.switch("home")


def set_the_variable(world, match):
    world.env[match["name"]] = "true"


def force_the_fields(world, _):
    # The variable does what the annotation would, and reaches a chart's objects too.
    world.env["PULUMI_K8S_ENABLE_PATCH_FORCE"] = "true"


def adopt_the_object(world, _):
    world.env[UPSERT] = "true"


def alias_renamed_resources(world, _):
    stored = [name_of(resource) for resource in world.snapshot().resources]
    for entry in world.program.present:
        old_names = [name for name in stored if re.fullmatch(rf"{entry.name}(-\d+)?", name)]
        if entry.resource_name not in old_names:
            entry.aliases = old_names[:1]


def finish_the_rollout_first(world, _):
    """In an update of its own, with the fields that need a recreation as they are in the cluster."""
    entry, spec = world.program.entries["db"], world.snapshot().workload("db")["spec"]
    wanted = entry.knobs
    size = spec["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]["storage"]
    entry.knobs = wanted | {"size": size, "policy": spec["podManagementPolicy"], "subdomain": spec["serviceName"]}
    checked(world.run("up", "--refresh", "--skip-preview"))
    entry.knobs = wanted


def adopt_it_as_it_is(world, _):
    present = world.program.present
    wanted = [entry.knobs for entry in present]
    for entry in present:
        if world.unadopted.intersection(entry.uids.values()):
            entry.knobs = dict(entry.found_knobs)
        elif entry.name == "claim" and (left := world.site.home.find(ref("v1", "PersistentVolumeClaim", "claim"))):
            # A killed run may have made it, before an edit.
            entry.knobs = entry.knobs | {"access": left["spec"]["accessModes"][0]}
    checked(world.run("up", "--refresh", "--skip-preview"))
    for entry, knobs in zip(present, wanted, strict=True):
        entry.knobs = knobs


def delete_the_pod(world, match):
    world.site.home.delete(ref("v1", "Pod", match["pod"]))


def repair_state(world, _):
    # Pulumi 3.277 can delete what a resource depends on, when `--continue-on-error` has made it skip that resource.
    world.stack.pulumi("state", "repair", "--yes")


def run_command(world, match):
    command = [tool(match["tool"]), *shlex.split(match["arguments"])]
    subprocess.run(command, env=world.stack.environment, capture_output=True, check=False)


# In the order in which a careful user would try them.
REMEDIES = {
    r"`pulumi state repair`": repair_state,
    r"PULUMI_K8S_ALLOW_NEW_CLUSTER": select_the_old_context,
    r"\balias\b": alias_renamed_resources,
    r"`(?P<tool>helm) (?P<arguments>(rollback|uninstall) [^`]+)`": run_command,
    r"free it with `(?P<tool>kubectl) (?P<arguments>[^`]+)`": run_command,
    r"(?P<name>PULUMI_K8S_(ALLOW_DATA_LOSS|UPSERT_EXISTING_OBJECTS))=true": set_the_variable,
    r"kube:upsertExistingObjects": adopt_the_object,
    r"add the annotation pulumi.com/patchForce": force_the_fields,
    r"in an update of its own|Mend those": finish_the_rollout_first,
    r"Declare what the object has there": adopt_it_as_it_is,
    r"so delete (?P<pod>\S+) if it stays": delete_the_pod,
}


def follow_advice(world, errors, followed):
    """Take the first advice that is not yet in `followed`, and add it. False if there is none."""
    for pattern, remedy in REMEDIES.items():
        for error in errors:
            for match in re.finditer(pattern, error):
                if match[0] not in followed:
                    followed.add(match[0])
                    remedy(world, match)
                    return True
    return False
