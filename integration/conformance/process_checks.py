"""Launch, negotiation, configuration and shutdown."""

import contextlib
import re
import signal
import subprocess

from ..harness.provider import token_of
from ..harness.wire import UNKNOWN, Secret, revealed
from .subject import config_map


def check_launch(subject):
    """It takes the engine's flags, prints its port first, and gives a version."""
    with subject.launch(flags=["--logtostderr", "-v=9"]) as plugin:
        version = plugin.call("GetPluginInfo").version
    assert re.fullmatch(r"v?\d+\.\d+\.\d+([-+].+)?", version), f"{version!r} is not a semantic version"


def check_flags_agree(subject):
    """Handshake and Configure announce the same features."""
    with subject.launch() as plugin:
        shake, configured = plugin.handshake(), plugin.configure(subject.provider_urn, subject.config)
    pairs = {
        "secrets": (shake.accept_secrets, configured.acceptSecrets),
        "resources": (shake.accept_resources, configured.acceptResources),
        "outputs": (shake.accept_outputs, configured.acceptOutputs),
        "autonaming": (shake.supports_autonaming_configuration, configured.supports_autonaming_configuration),
        "previews": (True, configured.supportsPreview),
    }
    for feature, (first, second) in pairs.items():
        assert first == second, f"Handshake and Configure disagree about {feature}"
    assert shake.accept_secrets, "secrets are not accepted"


def check_schema(subject):
    """GetSchema answers before Configure, with the package's own tokens."""
    with subject.launch() as plugin:
        schema = plugin.schema()
    assert schema["name"] == subject.package, f"the schema names the package {schema['name']!r}"
    assert token_of(config_map(), package=subject.package) in schema["resources"], "the schema has no ConfigMap"


def check_config_encodings(subject):
    """Settings mean the same as JSON text and as native values."""
    existing = subject.cluster.create(config_map())
    urn = subject.provider.urn_of(token_of(existing, package=subject.package), "adopter")
    for upsert, client in ("true", '{"timeout": 60}'), (True, {"timeout": 60}):
        config = subject.config | {"upsertExistingObjects": upsert, "kubeClientSettings": client, "version": "1.2.3"}
        with subject.launch() as plugin:
            plugin.handshake()
            checked = plugin.check_config(subject.provider_urn, config)
            assert checked.get("version") == "1.2.3", "CheckConfig altered `version`"
            plugin.configure(subject.provider_urn, checked | {"kubeconfig": Secret(revealed(checked["kubeconfig"]))})
            # Only with the setting understood may a new resource have the name of an existing object.
            inputs = plugin.check(urn, config_map() | {"metadata": {"name": existing["metadata"]["name"]}})
            adopted = plugin.create(urn, inputs).outputs
        assert adopted["metadata"]["uid"] == existing["metadata"]["uid"], "the object was not adopted"


def check_config_diff(subject):
    """DiffConfig sees no change in equal settings, and replaces nothing for new credentials."""
    provider = subject.provider
    assert not provider.diff_config().changed, "equal settings differ"
    rotated = provider.diff_config(kubeconfig=subject.cluster.kubeconfig_for({"token": "rotated"}))
    assert rotated.changed, "new credentials are no change, so Configure would get the old ones"
    assert not rotated.replaces, "new credentials replace every resource"
    provider.diff_config(context=UNKNOWN)


def check_interrupt(subject):
    """Cancel may repeat, and SIGINT ends the process."""
    with subject.configured() as provider:
        provider.plugin.cancel()
        provider.plugin.cancel()
        provider.plugin.process.signal_group(signal.SIGINT)
        assert _exits(provider.plugin, subject.patience), "it is still running after SIGINT"
        assert "Traceback" not in provider.plugin.stderr, "it ended with a traceback"


def check_no_orphan(subject):
    """The process ends when the engine is gone."""
    with subject.configured() as provider:
        provider.plugin.engine.stop()
        assert _exits(provider.plugin, subject.patience), "it outlived the engine"


def _exits(plugin, patience):
    with contextlib.suppress(subprocess.TimeoutExpired):
        plugin.process.wait(patience)
    return plugin.process.returncode is not None
