"""The self-contained executable. It undoes what sets a frozen program apart, so the provider need not know of it."""

import os
import ssl
import sys

# Debian and Arch; Fedora and Red Hat, new and old; SUSE; macOS.
ROOT_CERTIFICATES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)


def restore_environment() -> None:
    """Helm, git and credential plugins must get the user's variables, and load the system's libraries, not ours."""
    for name in [name for name in os.environ if name.startswith("_PYI_")]:
        del os.environ[name]
    if sys.platform == "linux":
        # The loader has read the variable by now, so our own late imports still find the bundled libraries.
        os.environ.pop("LD_LIBRARY_PATH", None)
        if (original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None)) is not None:
            os.environ["LD_LIBRARY_PATH"] = original
    elif sys.platform == "win32":
        import ctypes

        # Children inherit the second setting, and not the first.
        os.add_dll_directory(sys._MEIPASS)
        ctypes.windll.kernel32.SetDllDirectoryW(None)


def trust_system_roots() -> None:
    """The bundled OpenSSL does not know where this system keeps them. SSL_CERT_FILE would reach our children too."""
    from_variables = ssl.SSLContext.set_default_verify_paths

    def set_default_verify_paths(context: ssl.SSLContext) -> None:
        from_variables(context)
        if "SSL_CERT_FILE" not in os.environ and (file := next(filter(os.path.isfile, ROOT_CERTIFICATES), None)):
            context.load_verify_locations(file)

    ssl.SSLContext.set_default_verify_paths = set_default_verify_paths


restore_environment()
if sys.platform != "win32":  # where Python reads the system's store by itself
    trust_system_roots()

match sys.argv[1:]:
    case ["-I" | "-IS" | "-P", "-c", code, *arguments]:
        # The stand-in and Helm's post-renderers run `sys.executable` as a Python, and that is this program.
        sys.argv = ["-c", *arguments]
        exec(code, {"__name__": "__main__"})
    case _:
        from pulumi_resource_kube.cli import main

        main()
