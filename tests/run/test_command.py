import pytest

from pulumi_resource_kube.run.command import Command, engine_command


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("destroy", True),
        ("--non-interactive down --yes", True),
        ("dn --target urn", True),
        ("destroy --run-program", True),
        ("up", False),
        ("refresh", False),
        ("up --message destroy", False),
        ("--stack destroy update", False),
        ("watch --stack dn", False),
        ("destroy --stack up", False),
    ],
)
def test_whether_a_command_is_a_destroy(line, expected):
    assert Command("pulumi", line.split()).is_destroy == expected


def test_a_process_that_pulumi_did_not_start_has_a_command_that_asks_for_nothing():
    command = engine_command()
    assert not (command.is_known or command.is_destroy or command.is_selective)
    assert not (command.continues_on_error or command.makes_plan or command.generates_code)


@pytest.mark.parametrize(
    "flags", ["--stack org/p/dev", "--stack=org/p/dev", "-s org/p/dev", "-sorg/p/dev", "-ys org/p/dev"]
)
def test_the_stack_that_a_command_names(flags):
    line = ["up", "--stack=other", "--skip-preview", "--show-sames", *flags.split(), "-m", "-s is a flag", "-v=3"]
    assert Command("pulumi", line).stack_flags == ["--stack=org/p/dev"]
    assert Command("pulumi", ["up", "--skip-preview"]).stack_flags == []
