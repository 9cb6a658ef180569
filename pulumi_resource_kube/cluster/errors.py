"""What can go wrong between us and the API server, and what each error reply means."""

import re

from msgspec import Struct

from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.settings import Settings
from pulumi_resource_kube.model.spelling import is_slip
from pulumi_resource_kube.model.values import Object

_ADVICE = {401: "The cluster refused the credentials: log in again, or renew those in the kubeconfig."}

# A patch that does not decode is quoted with the whole patched object: long, and full of others' secrets.
_QUOTED_OBJECT = re.compile(r'^ *"" is invalid: patch: Invalid value: "(?:[^"\\]|\\.)*+": ')


class ClusterError(KubeError):
    replayed = False  # An earlier attempt of the same call may have been committed.
    in_doubt = False  # The last attempt may have been, too: nobody knows what the cluster holds now.

    # What `deleteUnreachable` and `skipUpdateUnreachable` answer to. A fault on this machine is never taken for it.
    cluster_is_gone = False

    def is_skipped_under(self, settings: Settings) -> bool:
        return settings.skip_update_unreachable and (self.cluster_is_gone or settings.skips_any_fault)

    def __str__(self) -> str:
        text = super().__str__()
        return f"{text.rstrip('.')}. The change may have been made even so." if self.in_doubt else text


class NoCluster(ClusterError):
    """There is no usable kubeconfig at all."""


class BadKubeconfig(ClusterError):
    """A kubeconfig, context or cluster was named, and it is wrong."""


class CredentialsFailed(ClusterError):
    """A credential plugin or a token file gave no credentials."""


class Unreachable(ClusterError):
    """No connection. Never a refusal: a server that says 401 or 403, or shows the wrong certificate, is there."""

    cluster_is_gone = True


class ConnectionLost(Unreachable):
    """A request was sent, and no whole reply came back."""


NO_WAY_TO_CLUSTER = (Unreachable, NoCluster, BadKubeconfig)


class KindNotServed(ClusterError):
    def __init__(self, kind: Kind, way_out: str = "") -> None:
        way_out = way_out or "Check its spelling, and that its CustomResourceDefinition is installed first."
        super().__init__(f"the cluster does not serve {kind}. {way_out}")
        self.kind = kind


class MisspeltKind(KindNotServed):
    def __init__(self, kind: Kind, meant: Kind) -> None:
        field, spelling = ("kind", meant.name) if kind.group == meant.group else ("apiVersion", meant.api_version)
        super().__init__(kind, f"Did you mean `{field}: {spelling}`?")
        self.meant = meant

    @property
    def is_certain(self) -> bool:
        """Otherwise it may be a real kind whose CRD is still to come, as `ClusterIssuer` is beside `Issuer`."""
        return is_slip(self.kind.name, self.meant.name) or is_slip(self.kind.group, self.meant.group)


class Cause(Struct, frozen=True):
    reason: str
    message: str
    field: str


class ApiError(ClusterError):
    """An HTTP error. `message` is the server's own text; the error's text may add advice to it."""

    flow_schema: str | None = None

    def __init__(self, code: int, reason: str, message: str, details: Object | None = None, advice: str = "") -> None:
        super().__init__(f"{message.rstrip('.')}. {advice}" if advice else message)
        self.code = code
        self.reason = reason
        self.message = message
        self.details = details or {}

    @property
    def causes(self) -> list[Cause]:
        return [
            Cause(cause.get("reason", ""), cause.get("message", ""), cause.get("field", ""))
            for cause in self.details.get("causes") or ()
        ]


class BadRequest(ApiError):
    pass


class Unauthorized(ApiError):
    pass


class Forbidden(ApiError):
    pass


class NotFound(ApiError):
    """The API server itself says that the object, or its namespace, does not exist."""

    missing_namespace = False


class Conflict(ApiError):
    pass


class Gone(ApiError):
    pass


class Invalid(ApiError):
    pass


class ServerError(ApiError):
    pass


class NoSuchPath(ApiError):
    """A 404 that names no object: an API that is not served, or a page from something in front of the server."""


_BY_CODE: dict[int, type[ApiError]] = {
    400: BadRequest,
    401: Unauthorized,
    403: Forbidden,
    409: Conflict,
    410: Gone,
    422: Invalid,
}


def error_from_status(status: Object) -> ApiError:
    code = status.get("code", 500)
    details = status.get("details") or {}
    if code == 404:
        error_type: type[ApiError] = NotFound if details.get("name") else NoSuchPath
    else:
        error_type = ServerError if code >= 500 else _BY_CODE.get(code, ApiError)
    message = _QUOTED_OBJECT.sub("", status.get("message") or f"HTTP {code}")
    return error_type(code, status.get("reason", ""), message, details, _ADVICE.get(code, ""))
