import base64
import json

import pytest

from pulumi_resource_kube.model.values import Secret
from pulumi_resource_kube.secrets.redaction import Redactor

PASSWORD = 'hunter2 "é" \\ horse'


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@pytest.mark.parametrize("marked", [Secret(PASSWORD), {"data": Secret({"key": encoded(PASSWORD)})}])
@pytest.mark.parametrize(
    "spelling", [PASSWORD, json.dumps(PASSWORD), repr(PASSWORD), *(encoded("x" * n + PASSWORD + "!") for n in range(4))]
)
def test_a_secret_is_found_in_each_spelling(marked, spelling):
    redactor, text = Redactor(marked), f"got {spelling} here"
    assert "[secret]" in redactor.redact(text)
    assert "hunter2" not in redactor.redact(text)
    assert redactor.mark({"a": [text, "plain"]}) == {"a": [Secret(text), "plain"]}


def test_a_short_secret_counts_only_where_it_stands_alone():
    redactor = Redactor(Secret("a"))
    assert redactor.redact('bad value "a" in data') == 'bad value "[secret]" in data'
    assert redactor.mark(["a", "data"]) == [Secret("a"), "data"]
