"""A throwaway certificate authority."""

import base64
import datetime
import ipaddress
import secrets
import ssl
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID


@dataclass(frozen=True)
class KeyPair:
    certificate: Path
    key: Path

    def server_context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.key)
        return context


class Authority:
    def __init__(self, folder):
        self._folder = folder
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _name("test authority")
        usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
        own = self._sign(self._name, self._key, x509.BasicConstraints(ca=True, path_length=None), usage)
        self.certificate = own.certificate
        self.bundle = encoded(own.certificate)

    def server(self, *hosts):
        """A serving certificate for DNS names and IP addresses."""
        names = x509.SubjectAlternativeName([_alternative_name(host) for host in hosts])
        return self._sign(_name("server"), ec.generate_private_key(ec.SECP256R1()), names)

    def client(self, user, groups=()):
        usage = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.CLIENT_AUTH])
        return self._sign(_name(user, groups), ec.generate_private_key(ec.SECP256R1()), usage)

    def _sign(self, subject, key, *extensions):
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        builder = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(), now - day, now + 30 * day
        )
        for extension in (
            *extensions,
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        stem, pem = self._folder / secrets.token_hex(6), serialization.Encoding.PEM
        pair = KeyPair(stem.with_suffix(".crt"), stem.with_suffix(".key"))
        pair.certificate.write_bytes(builder.sign(self._key, hashes.SHA256()).public_bytes(pem))
        plain = serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        pair.key.write_bytes(key.private_bytes(pem, *plain))
        return pair


def encoded(path):
    """A file as kubeconfigs and webhook configurations embed it."""
    return base64.b64encode(path.read_bytes()).decode()


def _name(common_name, groups=()):
    organizations = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups]
    return x509.Name([*organizations, x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _alternative_name(host):
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
