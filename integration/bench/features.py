"""What foresight and a procedure add to a command, 50 ms away, for a program that was written for pulumi-kubernetes."""

import contextlib
import itertools
import os
import subprocess

from integration.bench.far_cluster import AWAY, SlowLink
from integration.bench.measuring import Row, seconds
from integration.harness.cluster import unique
from integration.harness.control_plane import ControlPlane
from integration.harness.engine import Stack
from integration.harness.launching import PLUGIN
from integration.harness.manifests import config_map, merged, web
from integration.harness.programs import declare
from integration.harness.provider import token_of


def rows(plan):
    with ControlPlane() as plane, SlowLink(plane.port) as link:
        yield _foresight(plan.times(2), plane, link)
        yield _procedure(plan, plane, link)


def _foresight(plan, plane, link):
    count = plan.count(20)

    def shop(image):
        workloads = [web(f"web-{n}", image=image) for n in range(count)]
        for each in workloads:
            each["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"configMapRef": {"name": "settings"}}]
        return _program(config_map(), *workloads)

    def preview(**settings):
        stack.configure(**{f"kubernetes:{key}": value for key, value in settings.items()})
        return seconds(stack.preview, shop("example.invalid/app:2"), event_log="")

    with _standing_in(plane, link) as stack:
        stack.up(shop("example.invalid/app:1"))
        ours, blind = plan.medians(lambda: preview(enableDryRun=None), lambda: preview(enableDryRun=False))
    work = f"`pulumi preview` of a new image in {count} Deployments, with dry runs and foresight, {AWAY}"
    return Row(work, ours, "s", "one that asks the cluster nothing", blind)


def _procedure(plan, plane, link):
    edits = map(str, itertools.count())
    edited = {"tier": next(edits), "image": next(edits)}

    def update(field):
        edited[field] = next(edits)
        labels = {"tier": edited["tier"]}
        change = {"spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}}
        manifest = merged(web(image=f"example.invalid/app:{edited['image']}", replicas=3), change)
        return seconds(stack.up, _program(manifest), event_log="")

    with _standing_in(plane, link) as stack:
        update("image")
        selector, image = plan.medians(lambda: update("tier"), lambda: update("image"))
    work = f"`pulumi up` of a Deployment's new selector, with no outage, {AWAY}"
    return Row(work, selector, "s", "a new image", image)


def _program(*manifests):
    def program():
        for each in manifests:
            declare(each["metadata"]["name"], each, token=token_of(each, package="kubernetes"))

    return program


@contextlib.contextmanager
def _standing_in(plane, link):
    folder = plane.folder / unique("stack")
    subprocess.run([PLUGIN, "stand-in", folder / "bin"], check=True, capture_output=True)
    with plane.fresh_namespace(), Stack(folder) as stack:
        stack.configure(**{"kubernetes:kubeconfig": plane.kubeconfig_for(server=link.url)})
        stack.env["PATH"] = f"{folder / 'bin'}{os.pathsep}{stack.env['PATH']}"
        yield stack
