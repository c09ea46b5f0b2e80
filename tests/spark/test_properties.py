"""Spark has no validator for a properties file, so each is held against Spark's own registry of settings."""

import re

import pytest

from servers import ROOT

# Spark reads these by their prefix or their bare name.
UNREGISTERED = re.compile(r"spark\.(master|local\.dir|hadoop\..*|(executor|worker)\.resource\..*|authenticate\.secret)")


@pytest.mark.parametrize("name", ["local", "standalone", "gpu", "yarn", "kubernetes"])
def test_spark_knows_each_property_and_takes_its_value(spark, name):
    jvm = spark.sparkContext._jvm
    for registry in ("k8s.Config$", "yarn.config.package$"):
        jvm.Class.forName(f"org.apache.spark.deploy.{registry}")
    file = ROOT / "conf" / "spark" / f"{name}.conf"
    properties = dict(re.findall(r"^(?:# )?(spark\.\S+) +(\S+)$", file.read_text(), re.MULTILINE))
    assert jvm.org.apache.spark.util.Utils.getPropertiesFromFile(str(file)).size() <= len(properties)
    for key, value in properties.items():
        if not UNREGISTERED.fullmatch(key):
            entry = jvm.org.apache.spark.internal.config.ConfigEntry.findEntry(key)
            assert entry, key
            entry.valueConverter().apply(value)


@pytest.mark.parametrize("name", ["standalone", "gpu", "yarn", "kubernetes"])
def test_each_cluster_is_encrypted_and_has_no_published_secret(name):
    properties = dict(
        re.findall(r"^spark\.(\S+) +(\S+)$", (ROOT / f"conf/spark/{name}.conf").read_text(), re.MULTILINE)
    )
    assert {properties[key] for key in ("authenticate", "network.crypto.enabled", "io.encryption.enabled")} == {"true"}
    assert "authenticate.secret" not in properties
