"""The only way out of the API server: a Unix socket that leads to the tests' own loopback servers, or nowhere."""

import contextlib
import select
import socket
import socketserver
import threading


class Egress(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, path):
        super().__init__(str(path), Tunnel)
        self.routes = {}
        self.refused = set()

    @property
    def selector_configuration(self):
        connection = {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": self.server_address}}}
        return {
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": name, "connection": connection} for name in ("cluster", "controlplane")],
        }

    @contextlib.contextmanager
    def forward(self, address, loopback_port):
        """While the block runs, connect what the API server dials as `address` (`host:port`) to a loopback port."""
        self.routes[address] = loopback_port
        try:
            yield
        finally:
            del self.routes[address]


@contextlib.contextmanager
def serving(server):
    """Run a `socketserver` server in the background."""
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


class Tunnel(socketserver.StreamRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError, ValueError):
            _, address, _ = self.rfile.readline().decode().split()
            while self.rfile.readline().strip():
                pass
            port = self.server.routes.get(address)
            if port is None:
                self.server.refused.add(address)
                self.wfile.write(b"HTTP/1.1 503 Service Unavailable\r\n\r\n")
                return
            with socket.create_connection(("127.0.0.1", port)) as upstream:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                relay(self.connection, upstream)


def relay(one, other):
    while True:
        for source in select.select([one, other], [], [])[0]:
            if not (data := source.recv(65536)):
                return
            (other if source is one else one).sendall(data)
