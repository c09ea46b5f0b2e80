"""A web site on loopback, in Radiopaedia's markup, that misbehaves on request and logs what it is asked."""

import gzip
import hashlib
import ssl
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

INDEX = "/encyclopaedia/all/all"
ROBOTS = "User-agent: otherbot\nDisallow: /\n\nUser-agent: *\nDisallow: /articles/draft-\nAllow: /articles/\n"


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    drip: float = 0
    """Seconds between bytes."""


@dataclass
class Hit:
    at: float
    target: str
    headers: dict
    reply: Reply
    status: int

    @property
    def path(self):
        return self.target.replace("?lang=us", "").replace("&lang=us", "")


class Site:
    """`pages` maps a path to a Reply, or to HTML. `faults` maps it to the replies that come before that one."""

    def __init__(self, pages=None, certificate=None):
        self.pages, self.faults, self.log = dict(pages or {}), {}, []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.site = self
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.url = f"{'https' if certificate else 'http'}://{self.host}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def paths(self):
        return [hit.path for hit in self.log]

    def shortest_gap(self):
        return min(after.at - before.at for before, after in pairwise(self.log))

    def waits(self):
        """For each Retry-After, the seconds asked for and the seconds of quiet that followed."""
        asked = [(before, after) for before, after in pairwise(self.log) if "Retry-After" in before.reply.headers]
        return [(float(before.reply.headers["Retry-After"]), after.at - before.at) for before, after in asked]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        site, hit = self.server.site, Hit(time.monotonic(), self.path, dict(self.headers), Reply(), 0)
        faults = site.faults.get(hit.path)
        reply = faults.pop(0) if faults else site.pages.get(hit.path, Reply("Not found", 404))
        hit.reply = reply = reply if isinstance(reply, Reply) else Reply(reply)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        headers = {"Content-Type": "text/html; charset=utf-8", "ETag": f'"{hashlib.sha1(body).hexdigest()}"'}
        headers = {name: value for name, value in (headers | reply.headers).items() if value}
        conditions = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
        is_same = any(name in headers and self.headers[asked] == headers[name] for name, asked in conditions.items())
        hit.status, body = (304, b"") if reply.status == 200 and is_same else (reply.status, body)
        if len(body) > 500 and "gzip" in self.headers.get("Accept-Encoding", ""):
            body, headers["Content-Encoding"] = gzip.compress(body, 1), "gzip"
        site.log.append(hit)
        self.send_response(hit.status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        for part in [body[at : at + 1] for at in range(len(body))] if reply.drip else [body]:
            self.wfile.write(part)
            time.sleep(reply.drip)

    def log_message(self, *_):
        pass


def redirect(target, status=301):
    return Reply("", status, {"Location": target})


def links(*targets):
    return "".join(f'<li><a href="{escape(target)}">Read more</a></li>' for target in targets)


def page(content, title="A page"):
    menu = links(
        "/", f"{INDEX}?lang=us", "/cases/1?lang=us", "/articles/new", "/logo.png", "mailto:a@example.org", "#top"
    )
    return (
        f"<!DOCTYPE html><html><head><title>{escape(title)} | Site</title><script>var menu = 1;</script></head><body>"
        f"<nav><ul>{menu}</ul></nav>{content}<footer>Terms of use, privacy and cookies</footer></body></html>"
    )


def article(row, more=""):
    """The text in paragraphs of 40 words, with inline markup that starts and ends in the middle of words."""
    words = row["text"].split(" ")
    parts = [" ".join(words[at : at + 40]) for at in range(0, len(words), 40)]
    body = "".join(f"<p>{escape(part[:3])}<em>{escape(part[3:9])}</em>{escape(part[9:])}</p>" for part in parts)
    systems = ", ".join(f'<a href="/search?system={at}">{escape(label)}</a>' for at, label in enumerate(row["labels"]))
    meta = f'<div class="meta-item meta-item-systems"><div>Systems: </div><div>{systems}</div></div>' if systems else ""
    return page(
        f'<article><h1 class="header-title">Article {row["id"]}</h1><div class="body user-generated-content">{body}'
        f'</div></article><aside>{meta}<div class="meta-item meta-item-tags"><a href="/tags/1">tag</a></div>'
        f"<ul>{more}</ul></aside>",
        row["id"],
    )


def publish(site, rows, more=()):
    """Articles behind an index of 25 to a page, whose first page also has the links in `more`."""
    paths = [f"/articles/{row['id']}" for row in rows]
    site.pages |= {"/robots.txt": Reply(ROBOTS, headers={"Content-Type": "text/plain"}), "/cases/1": page("A case")}
    site.pages |= {
        path: article(row, links(paths[at // 2])) for at, (path, row) in enumerate(zip(paths, rows, strict=True))
    }
    for at in range(0, len(rows), 25):
        listed = [f"{path}?lang=us" for path in paths[at : at + 25]] + ([] if at else list(more))
        following = [f"{INDEX}?page={at // 25 + 2}"] if at + 25 < len(rows) else []
        site.pages[f"{INDEX}?page={at // 25 + 1}" if at else INDEX] = page(f"<ul>{links(*listed, *following)}</ul>")
