"""`rollbackOnFailure`: the last good pod template comes back, and the update still fails."""

import itertools

import pytest

from integration.components.samples import write_chart
from integration.day_two.samples import (
    BROKEN,
    GOOD,
    NEWER,
    PATIENT,
    assert_finished,
    database,
    deploy,
    pods,
    sizes,
    storage_class,
    uids,
    web,
)
from integration.day_two.test_kills import killed_after, side_by_side
from integration.harness import manifests
from integration.harness.plugin import PluginError, Secret
from integration.harness.programs import declare_component
from integration.harness.wire import in_the_clear, revealed
from integration.lifecycle.samples import containers, env, with_spec
from integration.standin.conftest import make_stand_in, stand_in  # noqa: F401

ON = {"rollbackOnFailure": True}
ALSO_BROKEN, NEVER_READY = "example.invalid/NOR THIS", "example.invalid/app:unready"
ROLLED_BACK = "was rolled back to its last good pod template"


def agent(name, *, image=GOOD):
    return with_spec(web(name, image=image) | {"kind": "DaemonSet"}, replicas=None)


def image_of(obj):
    return containers(revealed(obj))[0]["image"]


def images(cluster, app):
    return {pod["spec"]["containers"][0]["image"] for pod in pods(cluster, app)}


def failure_of(resource, manifest, **options):
    with pytest.raises(PluginError) as caught:
        resource.up(manifest, **options)
    return "\n".join(caught.value.partial.reasons)


def test_each_kind_goes_back_and_the_edit_stays_a_change(make_provider, make_stand_in, cluster):  # noqa: F811
    providers = {
        "apply": make_provider(ON),
        "client": make_provider(ON | {"enableServerSideApply": False}),
        "standin": make_stand_in(ON),
    }

    def case(way, workload):
        name = f"{way}-{workload.__name__}"
        resource = providers[way].create(name, workload(name), timeout=PATIENT)
        for image, refreshes in (BROKEN, False), (ALSO_BROKEN, True):
            edited = manifests.merged(workload(name, image=image), {"metadata": {"labels": {"edited": "yes"}}})
            reasons = failure_of(resource, edited)
            assert "not a valid image name" in reasons and ROLLED_BACK in reasons, reasons
            live = cluster.get(edited)
            assert {image_of(live), image_of(resource.outputs)} == images(cluster, name) == {GOOD}, name
            assert live["metadata"]["labels"]["edited"] == "yes"
            if refreshes:
                resource.refresh()
            assert "spec.template.spec.containers[0].image" in resource.preview(edited).paths, name
        resource.up(workload(name, image=NEWER))
        assert "lastGood" not in resource.outputs["__kube"]
        resource.assert_quiet()

    side_by_side(case, itertools.product(providers, [web, database, agent]))
    assert "why Deployment" in str(providers["apply"].logs)


def test_the_last_good_template_outlasts_failures_kills_and_refreshes(provider, make_provider, cluster):
    def asking(manifest):
        return manifests.annotated(manifest, rollbackOnFailure="true")

    def case(writes, refreshes):
        """With no kill, the first edit fails without a rollback. The writes are the edit, its undoing, and the pod."""
        name = f"db{writes}{'r' if refreshes else ''}"
        db = provider.create(name, database(name), timeout=PATIENT)
        if writes:
            assert killed_after(writes, cluster, make_provider, db, asking(database(name, image=BROKEN)))
        else:
            assert "rolled back" not in failure_of(db, database(name, image=BROKEN))
        if refreshes:
            db.refresh()
        assert ROLLED_BACK in failure_of(db, asking(database(name, image=BROKEN if writes else ALSO_BROKEN))), name
        assert images(cluster, name) == {GOOD}, name

    side_by_side(case, itertools.product(range(4), [False, True]))


def test_claims_stay_grown_when_the_template_goes_back(make_provider, cluster):
    disk = storage_class(cluster)
    db = deploy(make_provider(ON), cluster, database(disk=disk))
    assert ROLLED_BACK in failure_of(db, database(disk=disk, image=BROKEN, sizes={"data": "2Gi"}))
    assert (images(cluster, "db"), set(sizes(cluster, "db").values())) == ({GOOD}, {"2Gi"})
    db.up(database(disk=disk, sizes={"data": "2Gi"}))
    assert_finished(cluster, db)


def test_what_is_not_rolled_back(make_provider, cluster, background):
    provider = make_provider(ON)
    new = provider.resource("new", web("new"), timeout=PATIENT)
    assert "rolled back" not in failure_of(new, web("new", image=BROKEN))
    for image in ALSO_BROKEN, BROKEN:
        assert "no earlier pod template" in failure_of(new, web("new", image=image))
        assert image_of(cluster.get(new.outputs)) == image

    relabelled = provider.create("relabelled", web("relabelled"), timeout=PATIENT)
    assert "does not match the new selector" in failure_of(relabelled, web("relabelled", image=BROKEN, tier="a"))
    assert GOOD in images(cluster, "relabelled")

    resource = provider.create("web", web(), timeout=PATIENT)
    assert "rolled back" not in failure_of(resource, manifests.annotated(web(image=BROKEN), rollbackOnFailure="false"))
    update = background(resource.up, web(image=NEVER_READY))
    cluster.wait_for(resource.outputs, lambda live: image_of(live) == NEVER_READY)
    provider.plugin.cancel()
    with pytest.raises(PluginError, match="cancelled"):
        update.result()
    assert image_of(cluster.get(resource.outputs)) == NEVER_READY


def test_a_template_whose_claim_template_has_gone_is_not_restored(make_provider, cluster):
    logging = database(replicas=1, sizes={"data": "1Gi", "logs": "1Gi"})
    containers(logging)[0]["volumeMounts"] = [{"name": "logs", "mountPath": "/logs"}]
    db = make_provider(ON).create("db", logging, timeout=PATIENT)
    assert "mounts logs, whose claim template is gone" in failure_of(db, database(replicas=1, image=BROKEN))
    db.up(database(replicas=1))
    assert_finished(cluster, db)


def test_after_a_timeout_the_way_back_has_time_of_its_own(make_provider, cluster):
    resource = make_provider(ON).create("web", web(), timeout=PATIENT)
    reasons = failure_of(resource, web(image=NEVER_READY), timeout=8)
    assert "was not ready after 8 s" in reasons
    assert image_of(cluster.get(resource.outputs)) == GOOD


def test_a_way_back_that_fails_too_is_not_called_a_success(make_provider, cluster):
    resource = make_provider(ON).create("web", manifests.annotated(web(image=BROKEN), skipAwait="true"))
    reasons = failure_of(resource, web(image=ALSO_BROKEN), timeout=PATIENT)
    assert "did not finish" in reasons and ROLLED_BACK not in reasons
    assert image_of(cluster.get(resource.outputs)) == BROKEN
    assert "spec.template.spec.containers[0].image" in resource.preview(web(image=ALSO_BROKEN)).paths


def test_no_secret_shows_old_or_new(make_provider, cluster):
    old, new, newly_secret = "canary-51c0d7e2aa", "canary-9b3e44f1c7", "canary-0d86a3b95e"

    def program(image, **variables):
        manifest = web(image=image)
        containers(manifest)[0]["env"] = env(**variables)
        return manifest

    provider = make_provider(ON)
    resource = provider.create("web", program(GOOD, PASSWORD=Secret(old), TOKEN=newly_secret), timeout=PATIENT)
    serving = uids(pods(cluster, "web"))
    edited = program(Secret(f"{BROKEN} {new}"), PASSWORD=Secret(new), TOKEN=Secret(newly_secret))
    for manifest in edited, edited | {"spec": Secret(revealed(edited["spec"]))}:
        reasons = failure_of(resource, manifest)
        assert ROLLED_BACK in reasons
        shown = [reasons, provider.logs, in_the_clear(resource.outputs)]
        resource.refresh()
        shown += [provider.logs, in_the_clear([resource.inputs, resource.outputs])]
        assert "canary" not in str(shown)
    assert containers(cluster.get(resource.outputs))[0]["env"] == env(PASSWORD=old, TOKEN=newly_secret)
    assert uids(pods(cluster, "web")) == serving


def test_a_chart_rolls_its_workload_back_in_each_run(stack, cluster, tmp_path):
    def program(image):
        chart = write_chart(tmp_path, manifests.annotated(web(image=image), rollbackOnFailure="true"))
        return lambda: declare_component("kube:helm.sh/v4:Chart", "shop", {"chart": chart})

    stack.up(program(GOOD))
    for refreshes in False, True:
        run = stack.up(program(BROKEN), check=False, refresh=refreshes)
        assert ROLLED_BACK in run.output
        assert images(cluster, "web") == {image_of(cluster.get(web()))} == {GOOD}
