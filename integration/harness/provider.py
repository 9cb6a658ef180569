"""A configured plugin, and the resources that a program would declare under it."""

import json

from .plugin import Plugin, PluginError, State
from .resource import Resource
from .wire import Secret, Unknown, revealed

PROJECT = "project"


def token_of(manifest, *, patch=False, package="kube"):
    group, _, version = manifest["apiVersion"].rpartition("/")
    return f"{package}:{group or 'core'}/{version}:{manifest['kind']}{'Patch' if patch else ''}"


def as_stack_config(value):
    """Stack configuration reaches a provider as text, and structures as JSON."""
    match value:
        case Secret(inner):
            return Secret(as_stack_config(inner))
        case str() | Unknown():
            return value
        case dict() | list() | bool() | int() | float():
            return json.dumps(value)
    return str(value)


class Provider:
    """One plugin process, which the plugin takes for one run of the engine. `restart` begins another.

    `launch` holds the arguments of Plugin. `logs` collects what every process has logged.
    """

    def __init__(self, config, *, stack="test", package="kube", **launch):
        self.config = {key: as_stack_config(value) for key, value in config.items() if value is not None}
        self.stack, self.package, self.logs = stack, package, []
        self.urn = self.urn_of(f"pulumi:providers:{package}", "default")
        self._launch = launch
        self._start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.plugin.close()

    def restart(self):
        self.plugin.close()
        self._start()

    @property
    def warnings(self):
        return self.messages("warning")

    def messages(self, *severities):
        return [log.message for log in self.logs if not severities or log.severity in severities]

    def urn_of(self, token, name):
        return f"urn:pulumi:{self.stack}::{PROJECT}::{token}::{name}"

    def resource(self, name, manifest, *, token=None, patch=False, state=None, **options):
        """Declare a resource. Nothing is sent until its `up` or `preview`. `options` are those of resource.Options."""
        token = token or token_of(manifest, patch=patch, package=self.package)
        return Resource(self, self.urn_of(token, name), manifest, state, **options)

    def create(self, name, manifest, **options):
        """`resource`, then `up`."""
        resource = self.resource(name, manifest, **options)
        resource.up()
        return resource

    def import_(self, token, id, name="imported"):
        """As `pulumi import`: the resource's program is then the inputs that Read gave."""
        urn = self.urn_of(token, name)
        if not (state := self.plugin.read(urn, State(id, {}))):
            raise PluginError(f"resource '{id}' does not exist")
        return Resource(self, urn, state.inputs, state)

    def diff_config(self, **changes):
        """What the engine would hear on changing these settings. None removes one."""
        news = {key: as_stack_config(value) for key, value in (self.config | changes).items() if value is not None}
        olds = revealed(self.config)
        return self.plugin.diff_config(self.urn, olds, self.plugin.check_config(self.urn, revealed(news), olds))

    def _start(self):
        self.plugin = Plugin(logs=self.logs, **self._launch)
        try:
            self.plugin.handshake()
            checked = self.plugin.check_config(self.urn, revealed(self.config))
            secret = {key for key, value in self.config.items() if isinstance(value, Secret)}
            args = {key: Secret(revealed(value)) if key in secret else value for key, value in checked.items()}
            self.plugin.configure(self.urn, args)
        except BaseException:
            self.plugin.close()
            raise
