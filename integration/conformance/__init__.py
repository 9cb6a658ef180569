"""A black-box suite for any build of the provider. It speaks only gRPC to the plugin. See docs/testing.md.

The wheel ships this folder and the harness as `pulumi_kube_testing`, so both import each other by relative names.
"""

import sys


def command():
    """`pulumi-kube-conformance`, which an installer puts on PATH even without the extra that it needs."""
    try:
        from .__main__ import main
    except ModuleNotFoundError as error:
        sys.exit(
            f"error: the conformance suite cannot import {error.name}. It runs on Linux and macOS, and needs its extra:"
            " in the source folder, run `pip install '.[conformance]'`."
        )
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
