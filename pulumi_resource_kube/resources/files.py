"""Under `renderYamlToDirectory` each resource is a file, and no cluster is contacted."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from pulumi_resource_kube.kinds.catalog import rules_for
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.files import replace_file
from pulumi_resource_kube.model.refs import Ref
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.model.yaml_writer import to_yaml
from pulumi_resource_kube.resources.resource import Resource
from pulumi_resource_kube.run.state import private_memo, remembering

LONGEST_STEM = 240
_CRD_FOLDER = "0-crd"
_MANIFEST_FOLDER = "1-manifest"
_UNESCAPED = "" if os.name == "nt" else ":"  # There, what follows a colon names a hidden stream of another file.
_SECRETS_IN_CLEAR = "renderYamlToDirectory writes secret values in clear. Keep that folder out of version control."


class ManifestDirectory:
    """The folder that `renderYamlToDirectory` names. Nothing outside it is ever written."""

    def __init__(self, root: str) -> None:
        self._root = Path(root).expanduser()

    def path_of(self, ref: Ref) -> Path:
        """`kubectl apply --recursive` meets the CRDs first."""
        kind = ref.kind
        parts = kind.api_version.replace("/", "_"), kind.name.lower(), ref.namespace or "default", ref.name
        stem = quote("-".join(parts), safe=_UNESCAPED)
        if len(stem) > LONGEST_STEM:
            stem = f"{stem[: LONGEST_STEM - 17]}-{hashlib.sha256(stem.encode()).hexdigest()[:16]}"
        return self._root / (_CRD_FOLDER if rules_for(kind).defines else _MANIFEST_FOLDER) / f"{stem}.yaml"

    def write(self, path: Path, objects: Iterable[Object]) -> None:
        with self._guarded(path):
            self._root.mkdir(0o700, parents=True, exist_ok=True)
            # A script that applies one folder and then the other needs both.
            for folder in _CRD_FOLDER, _MANIFEST_FOLDER:
                (self._root / folder).mkdir(0o700, exist_ok=True)
            replace_file(path, to_yaml(objects).encode())

    def holds(self, path: Path, objects: Iterable[Object]) -> bool:
        with self._guarded(path):
            return path.is_file() and path.read_bytes() == to_yaml(objects).encode()

    def has(self, path: Path) -> bool:
        with self._guarded(path):
            return path.is_file()

    def remove(self, path: Path) -> None:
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


class RenderedFile(Resource):
    """Each write gives the file a new receipt, which its resource keeps in state."""

    contacts_cluster = False

    @property
    def directory(self) -> ManifestDirectory:
        return ManifestDirectory(self.settings.render_directory or "")

    def write_file(self, path: Path, objects: Iterable[Object], *, has_secrets: bool) -> Object:
        """The private outputs."""
        self.directory.write(path, objects)
        if has_secrets:
            self.report.warn_once(_SECRETS_IN_CLEAR)
        receipt = self.run.receipts[path] = os.urandom(8).hex()
        return remembering({}, receipt=receipt)

    def remove_file(self, path: Path, outputs: Object) -> None:
        """A replacement or a rename creates before it deletes, so the file may be another resource's by now."""
        receipt = private_memo(outputs).get("receipt")
        if self.run.receipts.get(path, receipt) == receipt:
            self.directory.remove(path)

    def refuse_import(self) -> KubeError:
        return KubeError("nothing can be imported or read while renderYamlToDirectory is set. Use another provider.")
