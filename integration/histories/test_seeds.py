"""A few histories on every run of the suite. `make soak` plays as many as it is given."""

import pytest

from integration.harness.launching import PLUGIN
from integration.histories.drawing import draw
from integration.histories.history import parse
from integration.histories.playing import play


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_promises_are_kept(site, seed):
    failure = play(draw(seed), site, PLUGIN)
    assert failure is None, str(failure)


def test_running_applications_are_reshaped(site):
    """Few seeds draw all of these. Wherever the kill falls, the promises are the same."""
    deployed = "add web; add db; add definition; edit web rollback=on; up --skip-preview; scale web; scale db"
    killed = "reshape web selector=front; reshape db size=2Gi; reshape definition version=v2; up --skip-preview kill=9"
    failing = "reshape db policy=Parallel; up --refresh --skip-preview; fail web; up --skip-preview"
    failure = play(parse(f"{deployed}; {killed}; {failing}"), site, PLUGIN)
    assert failure is None, str(failure)


def test_a_chart_becomes_a_release(site):
    """Few seeds draw this. The second one is edited in the same update."""
    both = "add chart; add release; edit release type=Chart; up --skip-preview"
    edits = "edit chart type=Release; edit release type=Release; edit release note=2"
    failure = play(parse(f"{both}; {edits}"), site, PLUGIN)
    assert failure is None, str(failure)


def test_a_running_application_is_adopted(site):
    """The StatefulSet is adopted by a procedure, and the claim only after its refusal."""
    found = "add web outside; add db outside; add group outside; add claim outside; preview"
    failure = play(parse(f"{found}; reshape db size=2Gi; edit claim access=ReadWriteMany"), site, PLUGIN)
    assert failure is None, str(failure)
