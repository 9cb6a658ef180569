"""One resource, driven over gRPC with the calls that the engine makes, in the engine's order."""

import copy
from dataclasses import dataclass, field, replace

from . import property_paths
from .plugin import Diff, PluginError, State
from .wire import has_unknown


@dataclass
class Step:
    """`op` is create, same, update, replace or delete."""

    op: str
    diff: Diff | None = None
    inputs: dict | None = field(default=None, repr=False)
    outputs: dict | None = field(default=None, repr=False)

    @property
    def paths(self):
        return self.diff.paths if self.diff else {}


@dataclass
class Options:
    """Resource options. `replace` is the command line's `--replace`."""

    ignore_changes: tuple = ()
    replace_on_changes: tuple = ()
    delete_before_replace: bool | None = None
    timeout: float = 0
    autonaming: tuple | None = None
    replace: bool = False


class Resource:
    """`manifest` is what the program declares and `state` what the engine has stored, or None.

    `up` and `preview` take a new manifest, and Options that hold for that call alone.
    """

    def __init__(self, provider, urn, manifest, state=None, **options):
        self.provider, self.urn, self.manifest, self.state = provider, urn, manifest, state
        self.options = Options(**options)

    @property
    def id(self):
        return self.state and self.state.id

    @property
    def inputs(self):
        return self.state and self.state.inputs

    @property
    def outputs(self):
        return self.state and self.state.outputs

    @property
    def uid(self):
        return self.outputs["metadata"]["uid"]

    @property
    def _plugin(self):
        return self.provider.plugin

    def using(self, provider):
        """Carry on under another provider, as after a change of configuration."""
        self.provider = provider
        return self

    def preview(self, manifest=None, **options):
        options = replace(self.options, **options)
        step = self._plan(manifest or self.manifest, options)
        if step.op == "update":
            step.outputs = self._update(step.inputs, options, preview=True).outputs
        elif step.op != "same":
            step.outputs = self._plugin.create(self.urn, step.inputs, preview=True, timeout=options.timeout).outputs
        return step

    def up(self, manifest=None, **options):
        """An update with no preview before it. A failure leaves `state` as the engine would, and raises."""
        self.manifest = manifest or self.manifest
        options = replace(self.options, **options)
        step = self._plan(self.manifest, options)
        if step.op == "same":
            self.state = replace(self.state, inputs=step.inputs)
        elif step.op == "update":
            self._store(lambda: self._update(step.inputs, options), inputs_if_partial=self.inputs)
        else:
            self._create(step, options)
        step.outputs = self.outputs
        return step

    def refresh(self):
        """The Step's diff is the plugin's own, which runs from the live object to the stored inputs."""
        stored = self.state
        try:
            found = self._plugin.read(self.urn, stored)
        except PluginError as error:
            if not (found := error.partial):
                raise
        if found is None:
            self.state = None
            return Step("delete")
        found.inputs = found.inputs or stored.inputs
        assert not has_unknown([found.inputs, found.outputs]), "Read returned unknown values"
        diff = self._plugin.diff(self.urn, found, stored.inputs, ignore_changes=self.options.ignore_changes)
        self.state = found
        return Step("update" if diff.changed else "same", diff, found.inputs, found.outputs)

    def destroy(self, **options):
        if self.state:
            self._plugin.delete(self.urn, self.state, timeout=replace(self.options, **options).timeout)
            self.state = None

    def assert_quiet(self):
        """Refresh and then preview show no change, twice in a row."""
        for _ in range(2):
            for phase in self.refresh, self.preview:
                step = phase()
                assert step.op == "same", f"{phase.__name__} of {self.urn} shows {step.op}: {step.paths}"

    def _plan(self, manifest, options):
        old, news = self.state, copy.deepcopy(manifest)
        if old:
            news = property_paths.with_ignored_changes(news, old.inputs, options.ignore_changes)
        if not old or options.replace:
            inputs = self._plugin.check(self.urn, news, autonaming=options.autonaming)
            return Step("replace" if old else "create", None, inputs)
        inputs = self._plugin.check(self.urn, news, old, autonaming=options.autonaming)
        diff = self._plugin.diff(self.urn, old, inputs, ignore_changes=options.ignore_changes)
        asked = any(
            property_paths.covers(pattern, path) for pattern in options.replace_on_changes for path in diff.paths
        )
        if diff.changed and (diff.replaces or asked):
            return Step("replace", diff, self._plugin.check(self.urn, news, autonaming=options.autonaming))
        return Step("update" if diff.changed or old.reasons else "same", diff, inputs, old.outputs)

    def _create(self, step, options):
        asked = options.delete_before_replace
        if (step.diff and step.diff.delete_first) if asked is None else asked:
            self.destroy(timeout=options.timeout)
        replaced = self.state
        self._store(lambda: self._plugin.create(self.urn, step.inputs, timeout=options.timeout), step.inputs)
        if replaced:
            self._plugin.delete(self.urn, replaced, timeout=options.timeout)

    def _update(self, inputs, options, preview=False):
        settings = {"timeout": options.timeout, "ignore_changes": options.ignore_changes}
        return self._plugin.update(self.urn, self.state, inputs, preview=preview, **settings)

    def _store(self, write, inputs_if_partial):
        try:
            state = write()
        except PluginError as error:
            if partial := error.partial:
                self.state = State(partial.id or self.id, partial.outputs, inputs_if_partial, partial.reasons)
            raise
        assert state.id, "Create returned no id"
        assert not has_unknown(state.outputs), "unknown outputs outside a preview"
        self.state = state
