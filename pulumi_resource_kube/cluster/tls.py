"""Whom a connection trusts, and what it presents."""

import base64
import contextlib
import functools
import math
import os
import ssl
from collections.abc import Iterator
from pathlib import Path

from pulumi_resource_kube.cluster.errors import BadKubeconfig
from pulumi_resource_kube.model.files import private_folder
from pulumi_resource_kube.model.values import Object, Opaque

_ROOTS_VARIABLE = "SSL_CERT_FILE"

Headers = list[tuple[str, str]]


class KeyPair(Opaque, frozen=True):
    certificate: bytes
    key: bytes


class Authentication(Opaque, frozen=True, eq=False):
    headers: Headers
    tls: ssl.SSLContext | None
    expires: float = math.inf


def key_pair_of(user: Object) -> KeyPair | None:
    certificate, key = pem_field(user, "client-certificate"), pem_field(user, "client-key")
    if certificate and not key:
        raise BadKubeconfig("the kubeconfig's user has a `client-certificate` but no `client-key`.")
    return KeyPair(certificate, key) if certificate and key else None


def tls_context(cluster: Object, key_pair: KeyPair | None) -> ssl.SSLContext:
    # Not create_default_context: from Python 3.13 its strict checks refuse cluster CAs that kubectl accepts.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if cluster.get("insecure-skip-tls-verify"):
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif authority := pem_field(cluster, "certificate-authority"):
        try:
            context.load_verify_locations(cadata=authority.decode("ascii", "ignore"))
        except (ssl.SSLError, ValueError):
            raise BadKubeconfig("the kubeconfig's `certificate-authority` is not a PEM certificate.") from None
    else:
        import certifi

        context.load_default_certs()
        context.load_verify_locations(certifi.where())  # Some builds of Python find no roots on the system.
    if key_pair:
        _present(context, key_pair)
    return context


@functools.cache
def public_roots() -> ssl.SSLContext:
    return tls_context({}, None)


@contextlib.contextmanager
def without_system_roots() -> Iterator[None]:
    """A default TLS context that is made inside is quick to make, and cannot be relied on to trust anyone."""
    chosen = os.environ.get(_ROOTS_VARIABLE)
    os.environ[_ROOTS_VARIABLE] = os.devnull
    try:
        yield
    finally:
        del os.environ[_ROOTS_VARIABLE]
        if chosen is not None:
            os.environ[_ROOTS_VARIABLE] = chosen


def pem_field(entry: Object, name: str) -> bytes | None:
    """The content of `NAME-data`, or else of the file that `NAME` points at."""
    try:
        if encoded := entry.get(f"{name}-data"):
            return base64.b64decode("".join(encoded.split()), validate=True)
        return Path(entry[name]).read_bytes() if name in entry else None
    except ValueError:
        raise BadKubeconfig(f"the kubeconfig's `{name}-data` is not base64.") from None
    except OSError as error:
        raise BadKubeconfig(f"cannot read the kubeconfig's `{name}` {entry[name]}: {error.strerror}.") from None


def _present(context: ssl.SSLContext, key_pair: KeyPair) -> None:
    """OpenSSL reads keys only from files. On Linux one can be in memory alone."""
    with contextlib.ExitStack() as cleanup:
        file = _file_in_memory(cleanup) or cleanup.enter_context(private_folder("the client key")) / "client.pem"
        file.write_bytes(key_pair.certificate + b"\n" + key_pair.key)
        try:
            context.load_cert_chain(file, password="")  # Without a password, OpenSSL would ask the terminal for one.
        except ssl.SSLError:
            raise BadKubeconfig("the client certificate and key must be a matching, unencrypted PEM pair.") from None


def _file_in_memory(cleanup: contextlib.ExitStack) -> Path | None:
    if not hasattr(os, "memfd_create"):
        return None
    try:
        descriptor = os.memfd_create("client.pem")
    except OSError:  # A sandbox may forbid it.
        return None
    cleanup.callback(os.close, descriptor)
    file = Path(f"/proc/self/fd/{descriptor}")
    return file if os.access(file, os.W_OK) else None
