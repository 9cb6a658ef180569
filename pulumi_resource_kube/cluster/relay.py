"""A loopback server through which one run of a program reads a snapshot. Importing this module imports aiohttp.

The program gets none of the cluster's credentials, only a password that is good for this server while it lasts.
"""

import base64
import contextlib
import hmac
import logging
import secrets
from collections.abc import AsyncIterator

from pulumi_resource_kube.cluster import transport  # noqa: F401  It knows how to import aiohttp quickly.

# isort: split
from aiohttp import web

from pulumi_resource_kube.cluster.errors import ApiError
from pulumi_resource_kube.cluster.messages import JSON
from pulumi_resource_kube.cluster.snapshot import Snapshot
from pulumi_resource_kube.model.errors import KubeError
from pulumi_resource_kube.model.operation import Operation
from pulumi_resource_kube.model.tasks import meanwhile

_HOST = "127.0.0.1"
# The cluster is asked for JSON in place of these, so that we can read its refusals and share its replies.
_NOT_ASKED_FOR = ("*/*", "application/vnd.kubernetes.protobuf")
# aiohttp would print a traceback for anything that is sent to the port and is not HTTP.
_SILENT = logging.Logger(__name__, logging.CRITICAL)


@contextlib.asynccontextmanager
async def relay(snapshot: Snapshot, operation: Operation) -> AsyncIterator[str]:
    """Its URL, with the password in it: Kubernetes' client sends a kubeconfig's own credentials only over TLS.

    If the cluster gave no answer, that is raised at the end, whatever the program has made of it.
    """
    login = f"helm:{secrets.token_hex()}"
    authorization = b"Basic " + base64.b64encode(login.encode())
    failures: list[KubeError] = []

    async def serve(request: web.BaseRequest) -> web.Response:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(given, authorization):
            return _refusal(ApiError(401, "Unauthorized", "Unauthorized"))
        if request.method != "GET":
            return _refusal(ApiError(405, "MethodNotAllowed", "a rendering may only read the cluster"))
        # With the hash of a schema that has changed since, the server would answer with a redirect.
        path = request.rel_url.without_query_params("timeout", "hash").raw_path_qs
        try:
            answer = await snapshot.answer_program(path, _accepted(request.headers.get("Accept", "")), operation)
        except KubeError as error:
            failures.append(error)
            answer = ApiError(502, "", "the cluster gave no answer")
        if isinstance(answer, ApiError):
            return _refusal(answer)
        return web.Response(body=answer.body, headers={"Content-Type": answer.content_type or JSON})

    runner = web.ServerRunner(web.Server(serve, handler_cancellation=True, access_log=None, logger=_SILENT))
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, _HOST, 0, reuse_address=False).start()
        except OSError as error:
            raise KubeError(f"cannot listen on {_HOST}, where Helm reads the cluster: {error.strerror}.") from None
        async with meanwhile(snapshot.look_ahead(operation)):
            yield f"http://{login}@{_HOST}:{runner.addresses[0][1]}"
    except KubeError:
        if not failures:
            raise
    finally:
        await runner.cleanup()
    if failures:
        raise failures[0]


def _accepted(header: str) -> str:
    types = (each.strip() for each in header.split(","))
    return ",".join(each for each in types if each and not each.startswith(_NOT_ASKED_FOR)) or JSON


def _refusal(error: ApiError) -> web.Response:
    status = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": error.code, "reason": error.reason}
    return web.json_response(status | {"message": error.message, "details": error.details}, status=error.code)
