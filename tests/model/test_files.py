import os
import subprocess
import sys
import tempfile

import pytest

from pulumi_resource_kube.model.files import private_folder, private_folders, remove_abandoned_folders, replace_file

HOLD_A_FOLDER = """
from pulumi_resource_kube.model.files import private_folder
with private_folder() as folder:
    (folder / "kubeconfig").write_text("credentials")
    print(flush=True)
    input()
"""


def test_the_folder_of_a_killed_process_is_removed_and_that_of_a_live_one_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", HOLD_A_FOLDER], env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes
    ) as other:
        other.stdout.readline()
        with private_folder() as ours:
            remove_abandoned_folders()
            assert len(private_folders()) == 2
            other.kill()
            other.wait()
            remove_abandoned_folders()
            assert private_folders() == [ours]
    assert not any(tmp_path.iterdir())


def test_a_kubeconfig_that_an_earlier_release_left_goes_once_it_is_old(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for name, file in ("old", "kubeconfig"), ("recent", "kubeconfig"), ("checkout", "README.md"):
        (folder := tmp_path / f"pulumi-kube-{name}").mkdir()
        (folder / file).touch()
        if name != "recent":
            os.utime(folder, (0, 0))
    remove_abandoned_folders()
    assert sorted(folder.name for folder in private_folders()) == ["pulumi-kube-checkout", "pulumi-kube-recent"]


def test_a_write_that_fails_leaves_the_old_content(tmp_path):
    (file := tmp_path / "config").write_bytes(b"old")
    with pytest.raises(TypeError):
        replace_file(file, "not bytes")
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("config", b"old")]
    replace_file(file, b"new", mode=0o640)
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (b"new", 0o640)
