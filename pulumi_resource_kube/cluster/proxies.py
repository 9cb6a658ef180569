"""Which proxy, if any, stands between us and a URL."""

import ipaddress
import urllib.request
from urllib.parse import urlsplit


def proxy_from_environment(url: str) -> str | None:
    """By Go's rules, which kubectl follows: loopback is never proxied, and NO_PROXY may hold address ranges."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    proxies = urllib.request.getproxies_environment()
    exempt = [entry.strip().removeprefix("*.") for entry in proxies.get("no", "").split(",")]
    exempt += ["localhost", "127.0.0.0/8", "::1"]
    endpoint = f"{host}:{parts.port or (443 if parts.scheme == 'https' else 80)}"
    if any(entry == "*" or _in_range(host, entry) or _in_domain(host, endpoint, entry) for entry in exempt if entry):
        return None
    proxy = proxies.get(parts.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _in_range(host: str, entry: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    except ValueError:
        return False


def _in_domain(host: str, endpoint: str, entry: str) -> bool:
    suffix = "." + entry.lower().lstrip(".")
    return f".{host}".endswith(suffix) or f".{endpoint}".endswith(suffix)
