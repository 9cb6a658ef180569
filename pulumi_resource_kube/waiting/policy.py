"""Which rule judges whether an object is ready: the user's, its kind's, or the conventions."""

from msgspec.structs import replace

from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.kinds.fleets import serving_pods
from pulumi_resource_kube.model.annotations import FAIL_WHEN, Options, annotation_path
from pulumi_resource_kube.model.errors import InputError
from pulumi_resource_kube.model.settings import Settings, WaitRule
from pulumi_resource_kube.model.values import Object, Opaque
from pulumi_resource_kube.readiness.conventions import conventional_readiness, standard_readiness
from pulumi_resource_kube.readiness.rule import Failed, Look, Ready, Unsure, Verdict, Waiting
from pulumi_resource_kube.readiness.status import NO_STATUS, explained, has_status, is_current, is_terminating
from pulumi_resource_kube.readiness.wait_for import (
    Expectation,
    HasValue,
    IsReady,
    Test,
    parse_fail_when,
    parse_wait_for,
)
from pulumi_resource_kube.schema.builtin import builtin_kinds

# How long a controller has to react to a write, where its status cannot show whether it has.
REACTION_SECONDS = 5.0


class WaitPolicy(Opaque, frozen=True, kw_only=True):
    skip: bool = False
    expectations: tuple[Expectation, ...] = ()
    """All must hold."""
    failures: tuple[Test, ...] = ()
    """Any ends the wait."""
    await_all: bool = False
    declared: Object | None = None
    """The whole object as the program wants it, if that is known."""
    may_be_deleted: bool = False
    """Someone else deletes the object once its outcome is known, so its pods must be read while they last."""
    spares_nodes: bool = False
    """Helm has allowed for the nodes that are down, so a workload with a pod on each need only have some ready."""
    only_reads: bool = False
    """The object is someone else's, so no update can run it again."""

    def judge(self, obj: Object, look: Look) -> Verdict:
        if not self.applies_to(obj):
            return Ready()
        verdict = self._failure(obj, look) or self._against_expectations(obj, look)
        # A Job's TTL deletes it because it has finished, which leaves the outcome as it was.
        is_expected = self.may_be_deleted or rules_of(obj).removes_itself
        outcome_stands = isinstance(verdict, Failed) or (isinstance(verdict, Ready) and is_expected)
        return Failed("it is being deleted") if is_terminating(obj) and not outcome_stands else verdict

    def judge_unanswered(self, obj: Object, look: Look) -> Verdict:
        """The same for a status that has not changed since the write, and so may describe the spec before it."""
        verdict = self.judge(obj, look)
        if isinstance(verdict, Waiting) or not (rules_of(obj).is_custom and self.applies_to(obj)):
            return verdict
        doubtful = not is_current(obj) if has_status(obj) else isinstance(verdict, Unsure)
        if doubtful and not is_terminating(obj):
            return Waiting("its controller has not reacted yet", patience=REACTION_SECONDS, then=verdict)
        return verdict

    def follows_its_kind(self, obj: Object) -> bool:
        """Whether readiness is asked for, and not only the user's own expressions."""
        asked = self.expectations or (IsReady(),)
        return self.applies_to(obj) and any(isinstance(each, IsReady) for each in asked)

    def applies_to(self, obj: Object) -> bool:
        rules = rules_of(obj)
        by_default = rules.readiness is not None and not rules.is_custom
        return not self.skip and bool(by_default or self.expectations or self.failures or self.await_all)

    def _by_its_kind(self, obj: Object, look: Look) -> Verdict:
        rules = rules_of(obj)
        rule = rules.readiness or (conventional_readiness if rules.is_custom else standard_readiness)
        verdict = rule(obj, look)
        if isinstance(verdict, Waiting) and self.spares_nodes and _serves_on_some_nodes(obj):
            return Ready()
        if verdict is NO_STATUS and not (rules.readiness or self.expectations or self.failures):
            return Unsure("it has no status, and its kind may never get one")
        if rules.held_back and self.declared is not None and (reason := rules.held_back(obj, self.declared)):
            return Waiting(reason)
        return verdict

    def _failure(self, obj: Object, look: Look) -> Failed | None:
        for test in self.failures:
            match test.judge(obj):
                case Failed() as unusable:
                    return unusable
                case Ready(evidence=evidence):
                    reason = explained(str(evidence), obj.get("status") if isinstance(test, HasValue) else None)
                    usual = self._by_its_kind(obj, look)
                    return Failed(
                        f"{reason}, as in failWhen", usual.pods if isinstance(usual, Waiting | Failed) else ()
                    )
        return None

    def _against_expectations(self, obj: Object, look: Look) -> Verdict:
        verdicts = [
            self._by_its_kind(obj, look) if isinstance(expectation, IsReady) else expectation.judge(obj)
            for expectation in self.expectations or (IsReady(),)
        ]
        unmet = [verdict for verdict in verdicts if isinstance(verdict, Waiting | Failed)]
        if not unmet:
            # The user's own expression settles what the kind's rule is unsure of.
            ready = [verdict for verdict in verdicts if isinstance(verdict, Ready)]
            return max(ready, key=lambda verdict: bool(verdict.caveat), default=verdicts[0])
        # The kind's own rule still knows when to give up, and which pods to blame. The conventions only infer a
        # failure from words, which is too little to overrule the user's expression.
        usual = self._by_its_kind(obj, look) if rules_of(obj).readiness else standard_readiness(obj, look)
        if failure := next((verdict for verdict in (*unmet, usual) if isinstance(verdict, Failed)), None):
            return failure
        pods = usual.pods if isinstance(usual, Waiting) else ()
        reasons = dict.fromkeys(verdict.reason for verdict in unmet)
        return replace(unmet[0], pods=pods) if len(unmet) == 1 else Waiting("; ".join(reasons), pods)


def _serves_on_some_nodes(obj: Object) -> bool:
    fleet = rules_of(obj).fleet
    return fleet is not None and fleet(obj).is_per_node and serving_pods(obj) > 0


def wait_policy(
    options: Options, *, await_all: bool, rule: WaitRule | None = None, declared: Object | None = None
) -> WaitPolicy:
    """Each annotation wins over its half of the kind's `rule`.

    Raises `InputError` for a malformed expression, even one that `skipAwait` overrides.
    """
    expectations, failures = _parse_rule(rule) if rule else ((), ())
    if options.wait_for:
        expectations = parse_wait_for(options.wait_for)
    if options.fail_when:
        failures = parse_fail_when(options.fail_when, annotation_path(FAIL_WHEN))
    return WaitPolicy(
        skip=options.skip_await, expectations=expectations, failures=failures, await_all=await_all, declared=declared
    )


def check_wait_rules(settings: Settings) -> None:
    for (group, kind), rule in settings.wait_rules.items():
        if not group and not any(each.group_kind == (group, kind) for each in builtin_kinds()):
            raise InputError(f"{rule.path}.group", f"is needed, because {kind} is not in the core group.")
        _parse_rule(rule)


def _parse_rule(rule: WaitRule) -> tuple[tuple[Expectation, ...], tuple[Test, ...]]:
    return (
        parse_wait_for(rule.wait_for, f"{rule.path}.waitFor") if rule.wait_for else (),
        parse_fail_when(rule.fail_when, f"{rule.path}.failWhen") if rule.fail_when else (),
    )
