"""A stand-in for the Hugging Face hub on loopback, with faults to order."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import unquote, urlsplit


class Request(NamedTuple):
    method: str
    path: str
    range: str | None
    authorization: str | None


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        headers = self.headers
        self.server.requests.append(
            Request(self.command, self.path, headers["Range"], headers["Authorization"])
        )
        self.server.answer(self)

    do_HEAD = do_GET

    def reply(self, status, headers=None, body=b"", cut=None):
        self.send_response(status)
        length = {"Content-Length": len(body)} if self.server.gives_lengths else {}
        for name, value in ((headers or {}) | length).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:cut])
        self.close_connection = cut is not None or not length

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.gives_lengths = True
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, *_):
        """Clients hang up on purpose."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Storage(Server):
    """The other host, to which the hub redirects large files."""

    def __init__(self):
        super().__init__()
        self.blobs = {}
        self.honours_ranges = True
        self.cut = None  # hang up after this many bytes of each body
        self.faults = []  # each answers one request instead

    def answer(self, request):
        headers, body = self.blobs[request.path[1:]]
        if self.faults:
            self.faults.pop(0)(request)
        elif self.honours_ranges and request.headers["Range"]:
            start = int(request.headers["Range"].removeprefix("bytes=").rstrip("-"))
            span = f"bytes {start}-{len(body) - 1}/{len(body)}"
            request.reply(206, {"Content-Range": span}, body[start:], self.cut)
        else:
            request.reply(200, headers, body, self.cut)


def etag_of(body):
    return hashlib.sha256(body).hexdigest()


def git_id_of(body):
    return hashlib.sha1(b"blob %d\0%b" % (len(body), body)).hexdigest()


class Hub(Server):
    """Serves "acme/tiny", once named "tiny"."""

    def __init__(self, storage):
        super().__init__()
        self.storage = storage
        self.commits = {}
        self.refs = {}
        self.small_etag = git_id_of
        self.faults = []  # each answers one request instead; None lets one pass

    def push(self, files, ref="main"):
        commit = f"{len(self.commits) + 1:040x}"
        self.commits[commit] = files
        self.refs[ref] = commit
        return commit

    def answer(self, request):
        if self.faults and (fault := self.faults.pop(0)):
            return fault(request)
        repository, _, rest = urlsplit(request.path).path[1:].partition("/resolve/")
        if repository == "tiny":
            return request.reply(307, {"Location": f"/acme{request.path}"})
        if repository == "acme/gated":
            return request.reply(401, {"X-Error-Code": "GatedRepo"})
        if repository != "acme/tiny":
            return request.reply(401, {"X-Error-Code": "RepoNotFound"})
        revision, name = map(unquote, rest.split("/", 1))
        commit = self.refs.get(revision, revision)
        if commit not in self.commits:
            return request.reply(404, {"X-Error-Code": "RevisionNotFound"})
        return self.send_file(request, commit, name)

    def send_file(self, request, commit, name):
        headers = {"X-Repo-Commit": commit}
        body = self.commits[commit].get(name)
        if body is None:
            return request.reply(404, headers | {"X-Error-Code": "EntryNotFound"})
        if name.endswith(".json"):
            return request.reply(200, headers | {"ETag": f'W/"{self.small_etag(body)}"'}, body)
        etag = etag_of(body)
        # huggingface_hub follows redirects on one host name, so the storage answers in full too.
        self.storage.blobs[etag] = headers | {"ETag": etag}, body
        headers |= {"X-Linked-ETag": f'"{etag}"', "X-Linked-Size": len(body)}
        return request.reply(302, headers | {"Location": f"{self.storage.url}/{etag}"})
