"""The tables of immutable fields and of defaults, held against the server field by field.

An edit is immutable when the server refuses it as an update, but accepts the same object when new. By default the walk
takes every field near the top of each kind, and a seeded sample of the deeper ones. KUBE_TEST_EVERY_FIELD=1 takes all,
and with `-s` lists those for which it found no valid edit.
"""

import os
import zlib

import pytest

from integration.oracle.subjects import subjects
from integration.oracle.survey import Survey

EVERY_FIELD = bool(os.environ.get("KUBE_TEST_EVERY_FIELD"))


def wanted_in(subject):
    def is_wanted(path):
        depth = sum(isinstance(step, str) for step in path) - len(subject.only[1:])
        is_sampled = zlib.crc32(f"{subject.manifest['kind']} {path}".encode()) % 8 == 0
        return EVERY_FIELD or is_sampled or (depth <= 2 and path[0] != "metadata")

    return is_wanted


@pytest.fixture(scope="module")
def survey(server):
    survey = Survey(server)
    for name, subject in subjects(server).items():
        survey.cover(name, subject, wanted_in(subject))
    print(dict(survey.counts), "No valid edit was found for:", *survey.unexercised, sep="\n")
    assert survey.counts["refused"] > 500 and survey.counts["accepted"] > 1000
    return survey


def test_every_edit_that_the_server_refuses_replaces(survey):
    assert not survey.missed_replacements, "\n".join(survey.missed_replacements)


def test_no_edit_that_the_server_accepts_replaces(survey):
    assert not survey.needless_replacements, "\n".join(survey.needless_replacements)


def test_each_default_is_what_the_server_stores(survey):
    assert not survey.wrong_defaults, "\n".join(survey.wrong_defaults)


def test_an_import_gains_no_default_and_loses_no_choice(survey):
    assert not survey.wrong_imports, "\n".join(survey.wrong_imports)
