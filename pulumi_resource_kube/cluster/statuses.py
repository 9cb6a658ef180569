"""What an error reply means: its type, whether it will pass, and whether the write behind it may have happened."""

import re

from pulumi_resource_kube.cluster import errors
from pulumi_resource_kube.cluster.errors import ApiError, ClusterError, ConnectionLost, Unreachable
from pulumi_resource_kube.cluster.messages import Reply
from pulumi_resource_kube.model.values import Object

TOO_MANY_REQUESTS = 429

_BY_CODE: dict[int, type[ApiError]] = {
    400: errors.BadRequest,
    401: errors.Unauthorized,
    403: errors.Forbidden,
    409: errors.Conflict,
    410: errors.Gone,
    422: errors.Invalid,
}
_ADVICE = {401: "The cluster refused the credentials: log in again, or renew those in the kubeconfig."}

# A patch that does not decode is quoted with the whole patched object: long, and full of others' secrets.
_QUOTED_OBJECT = re.compile(r'^ *"" is invalid: patch: Invalid value: "(?:[^"\\]|\\.)*+": ')
_WEBHOOK_DOWN = re.compile(r"failed calling webhook|conversion webhook for .* failed")
# The server answers 500 to these, although the fault is in the request or in the stored object.
_INCURABLE = re.compile(
    r"failed to create (typed|manager)|failed to (convert|prune|merge|update ManagedFields)|denied the request"
    r"|request is too large|larger than max"
)


def error_from_reply(reply: Reply) -> ApiError:
    status = reply.document()
    if status.get("kind") != "Status":
        status = {"message": f"HTTP {reply.code}: {reply.excerpt()}"}
    return error_from_status({**status, "code": reply.code})


def error_from_status(status: Object) -> ApiError:
    code, details = status.get("code", 500), status.get("details") or {}
    if code == 404:
        error_type: type[ApiError] = errors.NotFound if details.get("name") else errors.NoSuchPath
    else:
        error_type = errors.ServerError if code >= 500 else _BY_CODE.get(code, ApiError)
    message = _QUOTED_OBJECT.sub("", status.get("message") or f"HTTP {code}")
    return error_type(code, status.get("reason", ""), message, details, _ADVICE.get(code, ""))


def is_webhook_outage(error: ClusterError) -> bool:
    return isinstance(error, errors.ServerError) and bool(_WEBHOOK_DOWN.search(error.message))


def will_pass(error: ClusterError) -> bool:
    if isinstance(error, errors.ServerError):
        return is_webhook_outage(error) or not (error.code in (501, 505) or _INCURABLE.search(error.message))
    return isinstance(error, Unreachable) or (isinstance(error, ApiError) and error.code == TOO_MANY_REQUESTS)


def may_have_committed(error: ClusterError) -> bool:
    if isinstance(error, errors.ServerError):
        return will_pass(error) and "failed calling webhook" not in error.message
    return isinstance(error, ConnectionLost)
