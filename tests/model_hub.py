"""A server that answers as Hugging Face does for one repository of models."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from hubfolders import serving


@contextmanager
def model_hub(monkeypatch, repository, names, weights, token=None):
    """Every file holds `weights`. With a `token`, the repository is private. Gives the paths that were asked for."""
    asked = []
    listing = json.dumps({"id": repository, "siblings": [{"rfilename": name} for name in names]})

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            known = f"/{repository}" in self.path and (not token or self.headers["Authorization"] == f"Bearer {token}")
            body = b"{}" if not known else listing.encode() if "/api/" in self.path else weights
            self.send_response(200 if known else 404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", "b" * 64)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

    with serving(Hub) as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("HF_TOKEN", raising=False)
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        yield asked


def download_to(monkeypatch, folder):
    monkeypatch.setenv("HF_HOME", str(folder / "hub"))
    monkeypatch.setenv("HF_HUB_CACHE", str(folder / "hub"))
    monkeypatch.setenv("FOLKMOOT_CACHE", str(folder / "cache"))
