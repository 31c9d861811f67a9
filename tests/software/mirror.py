"""A server on loopback with those packages, and a Docker registry with images of BusyBox."""

import gzip
import hashlib
import io
import json
import platform
import shutil
import subprocess
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.cluster.access import Cluster
from tests.software import packages

_OCI = "application/vnd.oci.image"


class Mirror:
    def __init__(self):
        self.folder = packages.fetched()
        self.requests, self.documents = [], {}
        self.is_open = threading.Event()  # clear it, and downloads wait
        self.is_open.set()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, self))
        self.host = f"127.0.0.1:{self.server.server_port}"
        self.wheels, self.channel = f"http://{self.host}/wheels/", f"http://{self.host}/channel"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def close(self):
        self.is_open.set()
        self.server.shutdown()
        self.server.server_close()

    def downloads(self, part):
        return sum(method == "GET" and part in path for method, path in self.requests)

    def requirements(self, *lines):
        return "\n".join(["--no-index", f"--find-links {self.wheels}", *lines, ""])

    def tools(self, *names):
        """A line of setup that gives the cluster these installers."""
        folder = Cluster().scratch()
        for name in names:
            shutil.copy(self.folder / "bin" / name, folder)
        return f"export PATH={folder}:$PATH"

    def lock(self, project, tool="uv"):
        subprocess.run([self.folder / "bin" / tool, "lock", "-q"], cwd=project, check=True)

    def push(self, name, tag, words):
        """An image whose /etc/image-name says `words`. Returns its address and its layer's digest."""
        layer = _layer(words)
        packed = gzip.compress(layer, 1)
        architecture = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
        config = {"architecture": architecture, "os": "linux", "config": {"Env": ["PATH=/bin"]}}
        config["rootfs"] = {"type": "layers", "diff_ids": [_digest(layer)]}
        manifest = {
            "schemaVersion": 2,
            "mediaType": f"{_OCI}.manifest.v1+json",
            "config": self._keep(f"{name}/blobs", f"{_OCI}.config.v1+json", json.dumps(config).encode()),
            "layers": [self._keep(f"{name}/blobs", f"{_OCI}.layer.v1.tar+gzip", packed)],
        }
        kept = self._keep(f"{name}/manifests", manifest["mediaType"], json.dumps(manifest).encode())
        self.documents[f"/v2/{name}/manifests/{tag}"] = self.documents[f"/v2/{name}/manifests/{kept['digest']}"]
        return f"docker://{self.host}/{name}:{tag}", _digest(packed)

    def _keep(self, folder, kind, data):
        self.documents[f"/v2/{folder}/{_digest(data)}"] = kind, data
        return {"mediaType": kind, "digest": _digest(data), "size": len(data)}


def _digest(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def _layer(words):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.add(Cluster.folder / "root/opt/busybox-image/bin", "bin")
        entry = tarfile.TarInfo("etc/image-name")
        entry.size = len(words)
        tar.addfile(entry, io.BytesIO(words.encode()))
    return archive.getvalue()


class _Handler(SimpleHTTPRequestHandler):
    def __init__(self, mirror, *arguments):
        self.mirror = mirror
        super().__init__(*arguments, directory=mirror.folder)

    def log_message(self, *_):
        pass

    def send_head(self):
        self.mirror.requests.append((self.command, self.path))
        if self.command == "GET":
            self.mirror.is_open.wait()
        if self.path.startswith("/token"):
            return self._answer(200, "application/json", b'{"token": "for-anyone"}')
        if not self.path.startswith("/v2/"):
            return super().send_head()
        if self.headers["Authorization"] != "Bearer for-anyone":  # as public registries do
            challenge = f'Bearer realm="http://{self.mirror.host}/token",service="mirror"'
            return self._answer(401, "application/json", b"{}", {"WWW-Authenticate": challenge})
        if self.path not in self.mirror.documents:
            unknown = b'{"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}'
            return self._answer(404, "application/json", unknown)
        kind, data = self.mirror.documents[self.path]
        return self._answer(200, kind, data, {"Docker-Content-Digest": _digest(data)})

    def _answer(self, status, kind, data, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Type": kind, "Content-Length": len(data)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        return io.BytesIO(data)


@pytest.fixture
def mirror(cluster):
    made = Mirror()
    yield made
    made.close()


def write(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return Path(folder)


def package(mirror, backend="setuptools", dependencies=("idna==3.10",), answer="first", layout="src/"):
    """The files of a project that installs itself, with a command `solve`."""
    module = {"setuptools": "setuptools.build_meta", "hatchling": "hatchling.build"}[backend]
    description = f"""\
[project]
name = "solver"
version = "1.0"
requires-python = ">=3.9"
dependencies = {json.dumps(list(dependencies))}
scripts = {{ solve = "solver:main" }}

[build-system]
requires = ["{backend}"]
build-backend = "{module}"

[tool.uv]
no-index = true
find-links = ["{getattr(mirror, "wheels", mirror)}"]
"""
    code = f'import idna\n\n\ndef main():\n    print("{answer}", idna.__version__)\n'
    return {"pyproject.toml": description, f"{layout}solver/__init__.py": code}
