"""The package that the process answers as: `kube`, or `kubernetes` when it stands in for pulumi-kubernetes.

The layers below know only `kube`. Names are translated here, and the few rules that differ become settings.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from pulumi_resource_kube import __version__
from pulumi_resource_kube.model.errors import InputError
from pulumi_resource_kube.model.refs import PACKAGE, PREDECESSOR_PACKAGE
from pulumi_resource_kube.model.settings import KEYS, Settings, bad_flags
from pulumi_resource_kube.model.values import Object
from pulumi_resource_kube.provider.config import stack_config

_OTHER_PACKAGE = {PACKAGE: PREDECESSOR_PACKAGE, PREDECESSOR_PACKAGE: PACKAGE}
_EITHER = "|".join(_OTHER_PACKAGE)
_IN_TOKEN = re.compile(rf"^({_EITHER})(?=:)")
_IN_SCHEMA = re.compile(rf'(?:(?<=")|(?<=#/types/))({_EITHER})(?=:)|(?<=pulumi:providers:)({_EITHER})(?=")')
_IN_MESSAGE = re.compile(rf"(?<![\w-]){PACKAGE}(?=:(?:{'|'.join(key.name for key in KEYS)})\b)")

# The engine warns of a plugin that is older than the SDK which asks for it.
_NEWER_THAN_ANY_SDK = "4.999.0"
# A schema's version can reach a stack's state, so it must be one that pulumi-kubernetes has.
_SDK_VERSION = "4.32.0"


class Role:
    """The plugin under its own name."""

    package, other_package = PACKAGE, PREDECESSOR_PACKAGE
    version = __version__

    def token(self, token: str) -> str:
        """The engine's spelling of one of our type tokens, and ours of one of the engine's."""
        return token

    def schema(self, text: str) -> str:
        return text

    def message(self, text: str) -> str:
        return text

    def forgiven_flags(self, config: Object, environment: Mapping[str, str]) -> dict[str, InputError]:
        """The flags that count as false, though they are refused under our own name."""
        return {}

    def readable_config(self, config: Object, environment: Mapping[str, str]) -> Object:
        return config | dict.fromkeys(self.forgiven_flags(config, environment), False)

    def settings(self, configured: Settings) -> Settings:
        return configured

    def inherited_config(self, environment: Mapping[str, str]) -> Object:
        """The stack's settings that bind explicit providers too."""
        return {}

    def introduction(self) -> str | None:
        """What to tell the user now that a provider is configured."""
        return None


class StandIn(Role):
    """The two packages trade names, so an alias to the other package is still one."""

    package, other_package = PREDECESSOR_PACKAGE, PACKAGE
    version = _NEWER_THAN_ANY_SDK

    def __init__(self, receipt: Path) -> None:
        """`receipt` is a file beside the executable, which is made when the user is first told of the stand-in."""
        self._receipt = receipt

    def token(self, token: str) -> str:
        return other_package_token(token)

    def schema(self, text: str) -> str:
        text = re.sub(r'("name": ?)"kube"', rf'\1"{self.package}"', text, count=1)
        text = re.sub(r'("version": ?)"[^"]*"', rf'\1"{_SDK_VERSION}"', text, count=1)
        return _IN_SCHEMA.sub(_other_package, text)

    def message(self, text: str) -> str:
        """Advice names the setting that works here."""
        return _IN_MESSAGE.sub(self.package, text)

    def forgiven_flags(self, config: Object, environment: Mapping[str, str]) -> dict[str, InputError]:
        return bad_flags(config, environment)

    def settings(self, configured: Settings) -> Settings:
        return replace(
            configured,
            chart_hooks=False,
            forgives_mistakes=True,
            # pulumi-kubernetes never reads HELM_DRIVER, so its releases are not where that points.
            helm={"driver": "secret", **configured.helm},
            keep_last_values=True,
            replace_named_data=True,
            replace_to_rerun=True,
            prefer_bundled_programs=True,
            recursive_globs=False,
            release_inputs_per_operation=True,
            shared_state=True,
            skips_any_fault=True,
        )

    def inherited_config(self, environment: Mapping[str, str]) -> Object:
        return {"strictMode": stack_config(environment).get("strictMode")}

    def introduction(self) -> str | None:
        # A run starts a process for each provider and phase, so only the disk can tell which is the first.
        try:
            self._receipt.touch(exist_ok=False)
        except FileExistsError:
            return None
        except OSError:
            pass  # From a read-only folder it is better said every time than never.
        return (
            f"pulumi-resource-kube {__version__} is standing in for pulumi-kubernetes, from {self._receipt.parent}. "
            "To go back, take that folder out of Pulumi.yaml or PATH."
        )


def other_package_token(token: str) -> str:
    """The same type in the other package."""
    return _IN_TOKEN.sub(_other_package, token)


def _other_package(match: re.Match[str]) -> str:
    return _OTHER_PACKAGE[match[0]]
