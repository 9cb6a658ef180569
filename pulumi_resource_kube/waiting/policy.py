"""Which rule judges whether an object is ready: the user's, its kind's, or the conventions."""

from dataclasses import dataclass

from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.model.annotations import Options
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.readiness.conventions import conventional_readiness
from pulumi_resource_kube.readiness.query import Look
from pulumi_resource_kube.readiness.status import is_terminating
from pulumi_resource_kube.readiness.verdict import Failed, Ready, Rule, Verdict, Waiting
from pulumi_resource_kube.readiness.wait_for import Expectation, IsReady, parse_wait_for
from pulumi_resource_kube.schema.builtin import is_builtin


@dataclass(frozen=True, slots=True, kw_only=True)
class WaitPolicy:
    skip: bool = False
    expectations: tuple[Expectation, ...] = ()
    await_all: bool = False

    def judge(self, obj: Object, look: Look) -> Verdict:
        rules = rules_of(obj)
        if self.skip or not (rules.readiness or self.expectations or self.await_all):
            return Ready()
        rule = rules.readiness or conventional_readiness
        verdict = self._against_expectations(obj, rule, look) if self.expectations else rule(obj, look)
        # A Job's TTL deletes it because it has finished, which leaves the outcome as it was.
        outcome_stands = isinstance(verdict, Failed) or (isinstance(verdict, Ready) and rules.removes_itself)
        return Failed("it is being deleted") if is_terminating(obj) and not outcome_stands else verdict

    def _against_expectations(self, obj: Object, rule: Rule, look: Look) -> Verdict:
        verdicts = [
            _explicitly_ready(obj, rule, look) if isinstance(expectation, IsReady) else expectation.judge(obj)
            for expectation in self.expectations
        ]
        unmet = [verdict for verdict in verdicts if not isinstance(verdict, Ready)]
        if not unmet:
            return Ready()
        # The kind's own rule still knows when to give up, and which pods to blame.
        usual = rule(obj, look)
        if failure := next((verdict for verdict in (*unmet, usual) if isinstance(verdict, Failed)), None):
            return failure
        reasons = dict.fromkeys(verdict.reason for verdict in unmet)
        return Waiting("; ".join(reasons), usual.pods if isinstance(usual, Waiting) else ())


def wait_policy(options: Options, *, await_all: bool) -> WaitPolicy:
    """Raises `InputError` for a malformed `waitFor`, even one that `skipAwait` overrides."""
    expectations = parse_wait_for(options.wait_for) if options.wait_for else ()
    return WaitPolicy(skip=options.skip_await, expectations=expectations, await_all=await_all)


def _explicitly_ready(obj: Object, rule: Rule, look: Look) -> Verdict:
    """By the conventions an object with no status is ready, which every custom resource is at first."""
    if rule is conventional_readiness and not obj.get("status") and not is_builtin(Kind.of(obj)):
        return Waiting("its controller has not written a status yet")
    return rule(obj, look)
