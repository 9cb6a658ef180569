"""The two languages that have no example. `make sdks` goes further, and checks each SDK whole."""

import json

import pytest

from integration.languages.sdks import generate_sdk
from pulumi_resource_kube.rpc.parameterize import package_schema


@pytest.mark.parametrize(
    ("language", "file", "texts"),
    [
        (
            "dotnet",
            "Networking/V1/Ingress.cs",
            ["namespace Pulumi.Kube.Networking.V1", "kubernetes:networking.k8s.io/v1"],
        ),
        (
            "java",
            "src/main/java/com/pulumi/kube/networking/v1/Ingress.java",
            ["package com.pulumi.kube.networking.v1;", "kubernetes:networking.k8s.io/v1"],
        ),
    ],
)
def test_an_sdk_is_generated_with_short_module_names_and_aliases(tmp_path, language, file, texts):
    sdk = generate_sdk(language, json.loads(package_schema()), tmp_path)
    assert all(any(sdk.rglob(f"{name}*.*")) for name in ("ExistingObject", "ListObjects"))
    source = (sdk / file).read_text()
    assert [text for text in texts if text not in source] == []
