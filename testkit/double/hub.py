"""Hugging Face with one repository, as far as a download needs it."""

import hashlib
import json
import re
from urllib.parse import urlsplit

from testkit.servers.web import serve


def hub(repository, commits, token=None):
    """Gives its URL. `commits` has a folder for each, and the last is the head."""

    def respond(request, _):
        path = urlsplit(request.path).path
        found = re.fullmatch(
            rf"(?:/api/models)?/{repository}(?:/(revision|resolve|tree)/([^/]+)/?(.*))?", path
        )
        if not found or (token and request.headers.get("Authorization") != f"Bearer {token}"):
            return 404, {"X-Error-Code": "RepoNotFound"}, b"{}"
        action, revision, file = found.groups()
        if (commit := [*commits][-1] if revision in (None, "main") else revision) not in commits:
            return 404, {"X-Error-Code": "RevisionNotFound"}, b"{}"
        folder = commits[commit]
        files = {str(one.relative_to(folder)): one.read_bytes() for one in folder.rglob("*") if one.is_file()}
        digests = {name: hashlib.sha1(content).hexdigest() for name, content in files.items()}
        if action == "resolve":
            return 200, {"X-Repo-Commit": commit, "ETag": digests[file]}, files[file]
        tree = [
            {"type": "file", "path": name, "size": len(files[name]), "oid": digests[name]} for name in files
        ]
        info = {"id": repository, "sha": commit, "siblings": [{"rfilename": name} for name in files]}
        return (
            200,
            {"Content-Type": "application/json"},
            json.dumps(tree if action == "tree" else info).encode(),
        )

    return serve(respond)
