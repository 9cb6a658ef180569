"""What a Release remembers from one call of a run to the next."""

from msgspec import Struct

from pulumi_resource_kube.helm.sources import Download
from pulumi_resource_kube.run.records import Record


class Notes(Struct):
    # The name of the chart that Check has fetched, and the chart if that took a download.
    chart_name: str | None = None
    download: Download | None = None
    # The local chart of an imported Release is not known to render what is deployed.
    has_other_chart: bool = False
    # The id under which it stays in state, as Diff or an import has shown it.
    id: str | None = None


def notes_of(record: Record) -> Notes:
    notes: Notes = record.notes or Notes()
    record.notes = notes
    return notes
