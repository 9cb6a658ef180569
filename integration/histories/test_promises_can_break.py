"""Each promise is broken by a plugin with a fault added, which shows that a history would notice."""

import shlex

import pytest

from integration.harness.launching import PLUGIN
from integration.harness.tools import tool
from integration.histories import members
from integration.histories.ending import ENDING
from integration.histories.history import as_text, parse
from integration.histories.invariants import INVARIANTS
from integration.histories.playing import play, shortest

_TAMPERED = "add page; up --skip-preview; tamper page ConfigMap"

# By promise: a shell command that runs before each start of the plugin, and a history that should catch it.
FAULTS = {
    "data_goes_only_with_consent": ("export PULUMI_K8S_ALLOW_DATA_LOSS=true", "add claim; up; remove claim; up"),
    "output_holds_no_secret": ("cat secrets/* >&2", "add login; preview"),
    "only_updates_write": ("kubectl create configmap stray >&2", "add page; preview"),
    "what_is_only_read_is_never_written": ("kubectl annotate secret issued read=yes >&2", "add existing; up"),
    "the_other_cluster_is_untouched": ("kubectl --context=other create configmap stray >&2", "add page; up"),
    "the_other_cluster_takes_nothing_from_state": (
        "export PULUMI_K8S_ALLOW_NEW_CLUSTER=true",
        "add page; up; switch other; refresh",
    ),
    "nothing_crashes": ("echo 'Traceback (most recent call last):' >&2", "add page; preview"),
    "advice_leads_to_success": ("exit 1", "add page"),
    "the_next_preview_is_quiet": ('echo "# $$" >> charts/release/values.yaml', "add release"),
    "the_cluster_matches_the_program": ("rm -f charts/chart/templates/app.yaml", "add chart"),
    "a_hook_runs_once": (
        "for _ in 1 2; do kubectl create configmap page-migrate && kubectl delete configmap page-migrate; done >&2",
        "add page; up",
    ),
    "delete_hooks_run_only_when_the_chart_goes": (
        "kubectl get configmap settings >&2 && kubectl create configmap settings-farewell >&2",
        "add settings; up; up",
    ),
    "what_a_chart_still_renders_stays": ("kubectl delete configmap chart >&2", "add chart; up --skip-preview; up"),
    "a_new_release_keeps_what_was_drawn": (
        """[ "$PULUMI_K8S_UPSERT_EXISTING_OBJECTS" ] && kubectl patch secret chart -p '{"data":{"drawn":""}}' >&2""",
        "add chart; up --skip-preview; edit chart type=Release",
    ),
    "an_adoption_disturbs_nothing": ("kubectl delete configmap settings >&2", "add settings outside; up"),
    "the_last_hook_saw_what_is_deployed": ("sed -i s/pre-install,// charts/chart/templates/app.yaml", "add chart"),
    "a_draw_follows_what_lookup_finds": (
        "sed -i s/vault/stale/ charts/chart/templates/_origin.tpl",
        "add chart; rotate chart",
    ),
    "a_deployment_keeps_serving": ("kubectl delete pods --all >&2", "add web; up --skip-preview; up --skip-preview"),
    "a_pod_that_is_as_declared_stays": (
        # kubectl can wait for ever for a pod that has come back under its name.
        "kubectl delete pods --all --force --wait=false >&2",
        "add db; up --skip-preview; up --skip-preview",
    ),
    "what_others_set_survives": (
        "kubectl annotate deployment web example.com/note- >&2",
        "add web; up --skip-preview; scale web; up --skip-preview",
    ),
    "custom_objects_outlive_their_version": (
        "kubectl delete widgets.histories.example.com theirs >&2",
        "add definition; up --skip-preview; up --skip-preview",
    ),
    "only_strict_drift_removes_additions": ("export PULUMI_K8S_STRICT_DRIFT=true", _TAMPERED),
    "strict_drift_removes_what_people_added": ("unset PULUMI_K8S_STRICT_DRIFT", _TAMPERED),
    "nothing_is_left_half_way": ("kubectl create secret generic copy --type=pulumi.com/saved-copy >&2", "add page"),
}
# No fault from outside can break these. tests/histories/test_serving.py shows them what a faulty run leaves.
BY_TABLE = {"claims_grow_with_their_template", "a_failed_rollout_is_undone"}


@pytest.fixture
def faulty(tmp_path):
    def write(fault):
        plugin = tmp_path / "plugin"
        lines = [
            "#!/bin/sh",
            f'kubectl() {{ {shlex.quote(str(tool("kubectl")))} "$@"; }}',
            # The neighbouring stack's plugin has no project, and stays sound.
            f"if [ -f Pulumi.yaml ]; then {fault}; fi",
            f'exec {shlex.quote(str(PLUGIN))} "$@"',
        ]
        plugin.write_text("\n".join(lines))
        plugin.chmod(0o755)
        return plugin

    return write


def test_every_promise_has_a_fault():
    assert {promise.__name__ for promise in INVARIANTS + ENDING} == FAULTS.keys() | BY_TABLE | {"state_holds_no_secret"}


@pytest.mark.parametrize("promise", FAULTS)
def test_a_fault_is_noticed(site, faulty, promise):
    fault, history = FAULTS[promise]
    failure = play(parse(history), site, faulty(fault))
    assert failure and failure.promise == promise


def test_a_secret_in_state_is_noticed(site, monkeypatch):
    marked = members.canary
    monkeypatch.setattr(members, "canary", lambda *purpose: marked(*purpose).value)
    failure = play(parse("add web; edit web token=1; up"), site, PLUGIN)
    assert failure and failure.promise == "state_holds_no_secret"


def test_a_failure_shrinks(site, faulty):
    plugin = faulty(FAULTS["output_holds_no_secret"][0])
    failure = play(parse("add page; add login; preview --refresh; destroy"), site, plugin)
    assert as_text(shortest(failure, site, plugin, attempts=1).history) == "add login; preview --refresh"


def test_the_plugin_is_killed_and_the_advice_leads_back(site):
    outputs = []
    failure = play(
        parse("add web; fail web; up kill=1"), site, PLUGIN, show=lambda each: outputs.append(each.run.output)
    )
    assert failure is None, str(failure)
    assert "already exists, and this same resource made it" in outputs[1]
