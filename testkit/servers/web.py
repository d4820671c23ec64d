"""Small real servers on loopback: any web server, a folder, and Git over HTTP."""

import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

from testkit.samples import write


@contextmanager
def serve(respond, tls=None, host="127.0.0.1"):
    """`respond(request, body)` gives a status, headers and bytes. Yields the server's address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = respond(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(status)
            for header in ({"Content-Length": len(body)} | headers).items():
                self.send_header(*header)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        do_HEAD = do_POST = do_DELETE = do_GET

        def log_message(self, *_):
            pass

    with _listening(Handler, tls, host) as url:
        yield url


@contextmanager
def _listening(handler, tls, host):
    with ThreadingHTTPServer((host, 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http{'s' * bool(tls)}://{host}:{server.server_port}"
        finally:
            server.shutdown()


class DocsSite:
    """A site that MkDocs generates, on Python's own file server. `replies` has each path with its status."""

    def __init__(self, folder, host="127.0.0.1"):
        self.folder, self.host, self.replies, self._date = folder, host, [], time.time() - 3600

    @contextmanager
    def served(self):
        site = self

        class Handler(SimpleHTTPRequestHandler):
            def __init__(self, *arguments):
                super().__init__(*arguments, directory=site.folder / "site")

            def log_request(self, code, *_):
                site.replies.append((self.path, int(code)))

            def log_message(self, *_):
                pass

        with _listening(Handler, None, self.host) as self.url:
            yield self

    def publish(self, pages):
        """Replaces the site with one of these Markdown pages."""
        shutil.rmtree(self.folder / "docs", ignore_errors=True)
        write(self.folder / "docs", pages)
        (self.folder / "mkdocs.yml").write_text(f"site_name: Manual\nsite_url: {self.url}\n")
        subprocess.run(
            [sys.executable, "-m", "mkdocs", "build", "-q", "-d", "next"], cwd=self.folder, check=True
        )
        # Each version is dated a second after the last, and long enough ago for its date to be trusted.
        self._date += 1
        for file in (self.folder / "next").rglob("*"):
            os.utime(file, (self._date, self._date))
        shutil.rmtree(self.folder / "site", ignore_errors=True)
        (self.folder / "next").rename(self.folder / "site")


class Repository:
    """A repository, and `respond` to serve it with Git's own CGI program."""

    def __init__(self, folder):
        self.folder, self.requests, self.authorization = folder, [], None
        folder.mkdir()
        self.git("init", "--initial-branch=main")
        self.git("config", "uploadpack.allowFilter", "true")

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        command = ["git", "-C", self.folder, *identity, *arguments]
        return subprocess.check_output(command, env=environment, text=True).strip()

    def commit(self, files=None):
        write(self.folder, files or {})
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=Change")
        return self.git("rev-parse", "HEAD")

    def respond(self, request, body):
        if self.authorization and request.headers["Authorization"] != self.authorization:
            return 401, {"WWW-Authenticate": 'Basic realm="git"'}, b""
        path, _, query = request.path.partition("?")
        cgi = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": request.command,
            "PATH_INFO": path.removeprefix("/docs.git"),
            "QUERY_STRING": query,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        }
        reply = subprocess.run(["git", "http-backend"], input=body, env=cgi, capture_output=True).stdout
        head, _, content = reply.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        self.requests.append((body, len(content)))
        return int(headers.pop("Status", "200")[:3]), headers, content
