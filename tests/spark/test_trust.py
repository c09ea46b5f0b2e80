"""The list of authorities that fetches the jars. It needs Java's keytool."""

import subprocess

from medlex.runtime.jars import write_trust_store
from medlex.runtime.java import find_java


def test_the_machines_own_authority_joins_a_copy_of_javas_list(tmp_path, monkeypatch):
    java = find_java()

    def keytool(store, *words):
        command = [java.home / "bin/keytool", *words, "-keystore", store, "-storepass", "changeit"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    keytool(tmp_path / "keys", "-genkeypair", "-keyalg", "EC", "-dname", "CN=Proxy", "-ext", "bc:c", "-alias", "ca")
    authority = keytool(tmp_path / "keys", "-exportcert", "-rfc", "-alias", "ca")
    (tmp_path / "bundle.pem").write_text(authority)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "bundle.pem"))

    after = keytool(write_trust_store(tmp_path / "trust", java), "-list", "-rfc")
    own = keytool(java.home / "lib/security/cacerts", "-list", "-rfc")
    assert (authority in after, authority in own) == (True, False)
    assert after.count("BEGIN CERTIFICATE") == own.count("BEGIN CERTIFICATE") + 1
