import datetime
import gc
import ipaddress

import grpc
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import settings

from speechsquad.files import cache_folder  # the import also turns telemetry off before any library loads

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture
def credentials(tmp_path):
    """One self-signed certificate serves as the authority, the server's and the client's."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(
        x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
    )
    pem = builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    secret = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (tmp_path / "cert.pem").write_bytes(pem)
    (tmp_path / "key.pem").write_bytes(secret)
    return grpc.ssl_server_credentials([(secret, pem)], pem, require_client_auth=True)


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """An empty cache, but for the converted models and the voiced questions."""
    (tmp_path / "cache").mkdir()
    for name in ("converted", "questions", "machines", "mlflow"):
        (cache_folder() / name).mkdir(parents=True, exist_ok=True)
        (tmp_path / "cache" / name).symlink_to(cache_folder() / name)
    monkeypatch.setenv("SPEECHSQUAD_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def pytest_collection_finish():
    """The scripted servers run in this process, and would pause whenever the collector walked all that is imported."""
    gc.freeze()


def pytest_collection_modifyitems(items):
    """The files that wait longest go first, so that no core idles at the end."""
    slowest = (
        "test_docs.py",
        "test_benchmark.py",
        "test_placement.py",
        "test_sweeps.py",
        "test_faults.py",
        "test_server.py",
    )
    items.sort(key=lambda item: item.path.name not in slowest)
