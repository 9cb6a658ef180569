"""What containers write is shown, leaks no secret, and is never kept in state."""

import base64
import json
import time

import pytest

from integration.components.samples import CHART, hook, job, program, write_chart
from integration.harness.client import ref
from integration.harness.manifests import annotated, config_map, merged, web, widget
from integration.harness.plugin import Secret
from integration.harness.pod_behaviours import CRASH, UNREADY
from integration.harness.polling import eventually
from integration.harness.programs import declare
from integration.waiting.samples import GOOD, NEWER, PATIENT, failure_of, service, shown, workload
from integration.waiting.test_custom_resources import definition_of, report

CANARY = "canary-5f1c9e"
WORDS = {"log": f"the login {CANARY} was refused by db-1.internal\n", "message": f"last words {CANARY}"}
FROM_SECRET = {"envFrom": [{"secretRef": {"name": "keys"}}]}
FROM_CONFIG_MAP = {"envFrom": [{"configMapRef": {"name": "keys"}}]}


def running(kind="Deployment", image=GOOD, volumes=None, **container):
    spec = {"containers": [{"name": "app", "image": image} | container], "volumes": volumes}
    return merged(workload(kind), {"spec": spec if kind == "Pod" else {"template": {"spec": spec}}})


def variables(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def keys(value):
    return ref("v1", "Secret", "keys") | {"stringData": {"password": value}}


def reported(cluster, pods=1):
    eventually(lambda: sum("conditions" in pod["status"] for pod in cluster.list("v1", "Pod")) == pods)


def started(provider, cluster, manifest):
    """A resource whose wait has failed, and whose pod has since spoken."""
    resource = provider.resource("web", manifest)
    failure_of(resource.up, timeout=0.1)
    reported(cluster)
    return resource


def assert_no_leak(provider, *texts):
    for text in map(str, (*texts, *provider.messages())):
        assert CANARY not in text and base64.b64encode(CANARY.encode()).decode() not in text


@pytest.mark.parametrize("kind", ["Pod", "Deployment", "Patch"])
@pytest.mark.parametrize("behaviour", [CRASH, UNREADY], ids=["termination message", "probe event"])
def test_the_diagnosis_is_logged_and_not_stored(provider, cluster, kind, behaviour):
    cluster.node.steer(behaviour.but(log="own log\n", message="own words"))
    if kind == "Patch":
        cluster.create(web())
        label = ref("apps/v1", "Deployment") | {"metadata": {"name": "web", "labels": {"a": "b"}}}
        resource = provider.resource("label", label, patch=True)
        reported(cluster)
    else:
        resource = started(provider, cluster, workload(kind))
    message = failure_of(resource.up, timeout=0.1)
    for text in message, provider.messages("error")[-1]:
        assert text.count("own log") == text.count("own words") == 1
    [reason] = resource.state.reasons
    assert "was not ready after" in reason and "customTimeouts" in reason
    for _ in "failed", "refreshed":
        assert "own log" not in str(vars(resource.state)) and "own words" not in str(vars(resource.state))
        resource.refresh()


@pytest.mark.parametrize("change", ["edited", "key removed", "made anew", "deleted"])
@pytest.mark.parametrize("behaviour", [CRASH, UNREADY], ids=["termination message", "probe event"])
@pytest.mark.parametrize(
    "use", [FROM_SECRET, {"volumes": [{"name": "v", "secret": {"secretName": "keys"}}]}], ids=["variable", "volume"]
)
def test_output_is_left_out_once_a_secret_has_changed(provider, cluster, use, behaviour, change):
    cluster.create(merged(keys(CANARY), {"stringData": {"user": "shop-user"}}))
    cluster.node.steer(behaviour.but(**WORDS))
    resource = started(provider, cluster, running(**use))
    assert "| the login [secret] was refused" in failure_of(resource.up, timeout=0.1)
    if change == "edited":
        cluster.patch(keys(""), keys("another"))
    elif change == "key removed":
        cluster.patch(keys(""), {"data": {"password": None}})
    else:
        cluster.delete(keys(""))
    if change == "made anew":
        cluster.create(keys("another"))
    message = failure_of(resource.up, timeout=0.1)
    assert "logs are left out" in message and f"Secret {cluster.namespace}/keys" in message
    assert_no_leak(provider, message, vars(resource.state))


def test_a_run_that_starts_after_the_change_is_shown_without_the_events_of_earlier_ones(provider, cluster):
    cluster.create(keys(CANARY))
    cluster.node.steer(UNREADY.but(**WORDS))
    resource = started(provider, cluster, running(**FROM_SECRET))
    time.sleep(1)
    cluster.patch(keys(""), keys("another"))
    time.sleep(1)
    cluster.node.steer(CRASH.but(log="another was refused too\n"))
    eventually(lambda: "CrashLoopBackOff" in str(cluster.list("v1", "Pod")))
    message = failure_of(resource.up, timeout=0.1)
    assert "| [secret] was refused too" in message and "events' messages are left out" in message
    assert_no_leak(provider, message)


@pytest.mark.parametrize(
    "container",
    [
        {"env": variables(X=Secret(CANARY), MODE="the", LEVEL="was")},
        {"args": [Secret(f"--login={CANARY}")]},
        {"command": ["sh", "-c", Secret(f"connect postgres://app:{CANARY}@db")]},
    ],
    ids=["variable", "argument", "command"],
)
def test_a_service_does_not_give_away_the_secrets_of_the_pods_that_it_selects(provider, cluster, container):
    cluster.node.steer(CRASH.but(**WORDS))
    started(provider, cluster, running(**container))
    front = provider.resource("front", service(selector={"app": "web"}))
    message = failure_of(front.up, timeout=0.1)
    assert "| the login [secret] was refused by db-1.internal" in message and "last words [secret]" in message
    assert_no_leak(provider, message, vars(front.state))


def test_own_clear_values_stay_readable_beside_one_that_another_stack_added(make_provider, provider, cluster):
    cluster.node.steer(lambda pod: CRASH.but(**WORDS) if CANARY in str(pod["spec"]) else UNREADY)
    resource = started(provider, cluster, running(env=variables(HOST="db-1.internal")))
    added = {"template": {"spec": {"containers": [{"name": "app", "env": variables(X=Secret(CANARY))}]}}}
    patch = annotated(ref("apps/v1", "Deployment", "web") | {"spec": added}, skipAwait="true")
    make_provider(stack="other").create("login", patch, patch=True)
    reported(cluster, pods=2)
    message = failure_of(resource.up, timeout=0.1)
    assert "| the login [secret] was refused by db-1.internal" in message
    assert_no_leak(provider, message, resource.state.reasons)


def test_an_old_pod_does_not_give_away_the_secret_of_its_revision(provider, cluster):
    cluster.node.steer(CRASH.but(**WORDS))
    first = running("StatefulSet", env=variables(X=Secret(CANARY)))
    # After a create that had failed, the next template would replace the pod.
    resource = provider.create("web", annotated(first, skipAwait="true"))
    reported(cluster)
    second = running("StatefulSet", NEWER)
    resource.up(annotated(second, skipAwait="true"))
    provider.restart()
    message = failure_of(resource.up, second, timeout=0.1)
    assert "| the login [secret] was refused" in message
    assert_no_leak(provider, message, resource.state.reasons)


def test_a_new_pod_does_not_give_away_the_password_that_it_replaces(provider, cluster):
    cluster.node.steer(CRASH.but(**WORDS), image=NEWER)
    resource = provider.create("web", running(env=variables(URL=Secret(f"postgres://app:{CANARY}@db"))))
    rotated = running(image=NEWER, env=variables(URL=Secret("postgres://app:another@db")))
    failure_of(resource.up, rotated, timeout=0.1)
    eventually(lambda: "CrashLoopBackOff" in str(cluster.list("v1", "Pod")))
    for _ in "updated", "refreshed":
        message = failure_of(resource.up, timeout=0.1)
        assert "| the login [secret] was refused" in message
        assert_no_leak(provider, message)
        resource.refresh()


def test_nor_does_one_of_an_adopted_workload(make_provider, cluster, background):
    cluster.node.steer(CRASH.but(**WORDS), image=NEWER)
    cluster.create(running(env=variables(URL=f"postgres://app:{CANARY}@db")), manager="helm")
    provider = make_provider({"upsertExistingObjects": True})
    rotated = running(image=NEWER, env=variables(URL=Secret("postgres://app:another@db")))
    adopting = background(provider.resource("web", rotated, timeout=PATIENT).up)
    eventually(lambda: any("CrashLoopBackOff" in line for line in provider.messages()))
    provider.plugin.cancel()
    message = failure_of(adopting.result)
    assert "| the login [secret] was refused" in message
    assert_no_leak(provider, message)


def test_a_config_map_from_pulumi_is_treated_as_a_secret(provider, cluster):
    settings = provider.create("keys", config_map("keys", login=Secret(CANARY)))
    cluster.node.steer(CRASH.but(**WORDS))
    resource = started(provider, cluster, running(**FROM_CONFIG_MAP))
    masked = failure_of(resource.up, timeout=0.1)
    settings.up(config_map("keys", login="none"))
    hidden = failure_of(resource.up, timeout=0.1)
    assert "| the login [secret] was refused" in masked and "logs are left out" in hidden
    assert_no_leak(provider, masked, hidden)


def test_a_config_map_from_someone_else_stays_readable(provider, cluster):
    cluster.create(config_map("keys", host="db-1.internal"))
    cluster.node.steer(CRASH.but(log="no route to db-1.internal"))
    resource = started(provider, cluster, running(**FROM_CONFIG_MAP))
    cluster.patch(config_map("keys"), {"data": {"more": "1"}})
    assert "| no route to db-1.internal" in failure_of(resource.up, timeout=0.1)


def test_an_operator_that_quotes_its_pod_gives_nothing_away(provider, cluster, background):
    sample = annotated(widget(cluster.install_crd(definition_of())), failWhen="jsonpath={.status.phase}=Broken")
    resource = provider.resource("one", sample)
    creating = background(resource.up, timeout=PATIENT)
    live = cluster.wait_for(sample)
    owner = {key: live[key] for key in ("apiVersion", "kind")} | {"name": "one", "uid": live["metadata"]["uid"]}
    cluster.node.steer(CRASH.but(**WORDS))
    cluster.create(merged(running("Pod", env=variables(X=CANARY)), {"metadata": {"ownerReferences": [owner]}}))
    reported(cluster)
    report(cluster, sample, phase="Pending", message=f"cannot use {CANARY}")
    shown(provider, "cannot use [secret]")
    report(cluster, sample, phase="Broken", message=f"cannot use {CANARY}: {WORDS['message']}")
    message = failure_of(creating.result)
    assert "cannot use [secret]: [left out]" in message and "last words [secret]" in message
    for _ in "failed", "refreshed":
        assert "last words" not in str(vars(resource.state))
        assert_no_leak(provider, message, vars(resource.state))
        resource.refresh()


def test_the_engine_shows_each_diagnosis_once_and_stores_none(stack, cluster):
    def shop():
        declare("web", annotated(running(env=variables(X=Secret(CANARY))), timeoutSeconds="3"))

    def with_service():
        shop()
        declare("front", annotated(service(selector={"app": "web"}), timeoutSeconds="1"))

    cluster.node.steer(CRASH.but(**WORDS))
    first = stack.up(shop, check=False, suppress_progress=True)
    assert first.stdout.count("| the login [secret] was refused") == 1
    assert first.stdout.count("was not ready after 3 s") == 1
    second = stack.up(with_service, check=False)
    assert not second.ok and "why Service" in second.output
    stored = json.dumps(stack.export())
    assert "was not ready" in stored and "was refused" not in stored and "last words" not in stored
    assert CANARY not in first.output + second.output + stored


def test_the_output_of_a_hook_is_shown_and_not_stored(stack, cluster, tmp_path):
    cluster.node.steer(CRASH.but(log="no database"))
    chart = write_chart(tmp_path, hook(job("prepare"), "pre-install"))
    failed = stack.up(program(CHART, chart=chart), check=False, suppress_progress=True)
    assert failed.stdout.count("| no database") == 1
    stored = json.dumps(stack.export())
    assert "the pre-install hook Job" in stored and "no database" not in stored
