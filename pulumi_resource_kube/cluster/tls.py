"""Whom we trust, and the certificate that we show."""

import base64
import binascii
import ssl
from dataclasses import dataclass, field
from pathlib import Path

from pulumi_resource_kube.cluster.errors import BadKubeconfig
from pulumi_resource_kube.model.files import private_folder
from pulumi_resource_kube.model.values import Object


@dataclass(frozen=True, slots=True)
class KeyPair:
    certificate: bytes
    key: bytes = field(repr=False)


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
        context.load_default_certs()
    if key_pair:
        _present(context, key_pair)
    return context


def pem_field(entry: Object, name: str) -> bytes | None:
    """The content of `NAME-data`, or else of the file that `NAME` points at."""
    try:
        if encoded := entry.get(f"{name}-data"):
            return base64.b64decode("".join(encoded.split()), validate=True)
        return Path(entry[name]).read_bytes() if name in entry else None
    except (binascii.Error, ValueError):
        raise BadKubeconfig(f"the kubeconfig's `{name}-data` is not base64.") from None
    except OSError as error:
        raise BadKubeconfig(f"cannot read the kubeconfig's `{name}` {entry[name]}: {error.strerror}.") from None


def _present(context: ssl.SSLContext, key_pair: KeyPair) -> None:
    # OpenSSL reads keys only from files. This one is private to the user, and lasts for one call.
    with private_folder() as folder:
        file = folder / "client.pem"
        file.write_bytes(key_pair.certificate + b"\n" + key_pair.key)
        try:
            context.load_cert_chain(file, password="")  # Without a password, OpenSSL would ask the terminal for one.
        except ssl.SSLError:
            raise BadKubeconfig("the client certificate and key must be a matching, unencrypted PEM pair.") from None
