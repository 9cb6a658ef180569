"""The API server's own record of what it was asked."""

import contextlib
import json
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from .polling import eventually

PROVIDER_AGENT = "pulumi-resource-kube"
POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [{"level": "None", "users": ["system:apiserver", "controllers"]}, {"level": "Metadata"}],
}


@dataclass(frozen=True)
class Request:
    """`resource` is the plural name, and empty for discovery. `code` is None while there is no answer yet."""

    verb: str
    resource: str
    subresource: str
    namespace: str
    name: str
    path: str
    query: dict
    user: str
    agent: str
    code: int | None

    @property
    def dry_run(self):
        return "dryRun" in self.query

    @property
    def writes(self):
        return self.verb not in ("get", "list", "watch") and not self.dry_run

    def __repr__(self):
        return f"<{self.verb} {self.path}{' (dry run)' if self.dry_run else ''}: {self.code}>"


class AuditLog:
    def __init__(self, path):
        self.path = path

    def mark(self):
        return self.path.stat().st_size

    def since(self, mark, *, agent=PROVIDER_AGENT, discovery=False):
        """The provider's requests for objects that arrived after `mark`; with `discovery`, all of its requests."""

        def read():
            requests = [request for request in self._read(mark) if request.agent.startswith(agent)]
            return [request for request in requests if discovery or request.resource]

        # An arrival is logged before the request is served, but its status may be logged after the client has it.
        with contextlib.suppress(TimeoutError):
            eventually(lambda: all(request.code for request in read()), timeout=2)
        return read()

    @contextlib.contextmanager
    def recording(self, **filters):
        """Yield a list that, when the block ends, holds the requests made during it."""
        mark, requests = self.mark(), []
        try:
            yield requests
        finally:
            requests += self.since(mark, **filters)

    def _read(self, mark):
        with self.path.open("rb") as log:
            log.seek(mark)
            events = [json.loads(line) for line in log if line.startswith(b'{"kind"') and line.endswith(b"\n")]
        latest = {event["auditID"]: event for event in events}
        return [_request(latest[event["auditID"]]) for event in events if event["stage"] == "RequestReceived"]


def _request(event):
    target, url = event.get("objectRef", {}), urlsplit(event["requestURI"])
    return Request(
        verb=event["verb"],
        **{key: target.get(key, "") for key in ("resource", "subresource", "namespace", "name")},
        path=url.path,
        query=dict(parse_qsl(url.query)),
        user=event["user"].get("username", ""),
        agent=event.get("userAgent", ""),
        code=event.get("responseStatus", {}).get("code"),
    )
