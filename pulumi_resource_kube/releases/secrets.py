"""Keeping a Release's secret values out of what Helm prints and returns, whatever its templates made of them."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any

from pulumi_resource_kube.cluster.errors import NO_WAY_TO_CLUSTER
from pulumi_resource_kube.helm.secrets import redacted, redacted_without_chart
from pulumi_resource_kube.model.errors import Cancelled, InputError, KubeError
from pulumi_resource_kube.model.values import Object, Secret, has_secret, opened, reveal
from pulumi_resource_kube.releases.client import ReleaseClient, Rollout
from pulumi_resource_kube.releases.rendering import live_renderer


@contextlib.asynccontextmanager
async def redacting_rollout(release: ReleaseClient, rollout: Rollout) -> AsyncIterator[None]:
    try:
        yield
    except (Cancelled, InputError, *NO_WAY_TO_CLUSTER):
        raise
    except KubeError as error:
        error.args = (await redacted_failure(str(error), release.unhurried(), rollout),)
        raise


async def redacted_failure(message: str, release: ReleaseClient, rollout: Rollout) -> str:
    earlier = [each.get("values") for each in rollout.stored]
    try:
        renderer = await live_renderer(release, rollout)
    except KubeError:
        return redacted_without_chart(message, rollout.inputs.marked.get("values"), *earlier)
    return await redacted(message, renderer, *earlier)


def marked_values(live: Object, *known: Any) -> Any:
    """The values of a revision that state does not have, marked by the values that state holds.

    Text that state lacks may be a secret that a rollback has brought back, or that a killed run has deployed.
    """
    if same := [each for each in known if reveal(each) == live]:
        return next(filter(has_secret, same), live)
    maps = [opened(each) for each in known if isinstance(reveal(each), dict)]
    if isinstance(live, dict) and maps and not any(isinstance(each, Secret) for each in known):
        return {key: marked_values(live[key], *(each[key] for each in maps if key in each)) for key in live}
    is_flag_or_count = isinstance(live, int | None) and known and not has_secret(list(known))
    return live if is_flag_or_count else Secret(live)
