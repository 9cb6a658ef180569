import pytest
from kubernetes.utils.quantity import parse_quantity as reference

from pulumi_resource_kube.model.quantities import parse_quantity


@pytest.mark.parametrize("suffix", ["", *"numkMGTPE", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "e3", "E-2"])
def test_a_quantity_has_the_value_that_the_official_client_gives_it(suffix):
    for number in "0", "1", "+1.5", "-.25", "007", "2.":
        assert parse_quantity(number + suffix) == reference(number + suffix)


@pytest.mark.parametrize("text", ["", "Mi", "1mi", "1GB", "1 Gi", "NaN", "Infinity", "1e999999999", None])
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="not a quantity"):
        parse_quantity(text)
