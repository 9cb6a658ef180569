"""Writing manifests to the folder that `renderYamlToDirectory` names, and never outside it."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from pulumi_resource_kube.manifests.yaml_writer import to_yaml
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import CRD, Ref
from pulumi_resource_kube.model.values import Object

LONGEST_STEM = 240
SECRETS_IN_CLEAR = "renderYamlToDirectory writes secret values in clear. Keep that folder out of version control."


class ManifestDirectory:
    def __init__(self, root: str) -> None:
        self._root = Path(root).expanduser()
        self._receipts: dict[Path, str] = {}

    def path_of(self, ref: Ref) -> Path:
        """`kubectl apply --recursive` meets the CRDs first."""
        kind = ref.kind
        parts = kind.api_version.replace("/", "_"), kind.name.lower(), ref.namespace or "default", ref.name
        stem = quote("-".join(parts), safe=":")
        if len(stem) > LONGEST_STEM:
            stem = f"{stem[: LONGEST_STEM - 17]}-{hashlib.sha256(stem.encode()).hexdigest()[:16]}"
        return self._root / ("0-crd" if kind.group_kind == CRD.group_kind else "1-manifest") / f"{stem}.yaml"

    def write(self, path: Path, objects: Iterable[Object]) -> str:
        """Replace the file in one step, so that a link in its place is not followed. Returns a receipt."""
        with self._guarded(path):
            self._root.mkdir(0o700, parents=True, exist_ok=True)
            path.parent.mkdir(0o700, exist_ok=True)
            descriptor, draft = tempfile.mkstemp(dir=path.parent)
            try:
                with os.fdopen(descriptor, "wb") as file:
                    file.write(to_yaml(objects).encode())
                Path(draft).replace(path)
            finally:
                Path(draft).unlink(missing_ok=True)
        self._receipts[path] = os.urandom(8).hex()
        return self._receipts[path]

    def holds(self, path: Path, objects: Iterable[Object]) -> bool:
        with self._guarded(path):
            return path.is_file() and path.read_bytes() == to_yaml(objects).encode()

    def has(self, path: Path) -> bool:
        with self._guarded(path):
            return path.is_file()

    def remove(self, path: Path, receipt: str | None) -> None:
        """A replacement or a rename creates before it deletes, so the file may be another resource's by now."""
        if self._receipts.get(path, receipt) != receipt:
            return
        with self._guarded(path):
            path.unlink(missing_ok=True)

    @contextlib.contextmanager
    def _guarded(self, path: Path) -> Iterator[None]:
        if not path.parent.resolve().is_relative_to(self._root.resolve()):
            raise KubeError(f"{path.parent} is a link that leads out of renderYamlToDirectory. Remove it.")
        try:
            yield
        except OSError as error:
            raise KubeError(f"cannot change {path}: {error.strerror}. Check renderYamlToDirectory.") from None
