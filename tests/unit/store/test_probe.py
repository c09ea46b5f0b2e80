import errno
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from deltalake import DeltaTable

from medlex.core.errors import InputError, SetupError
from medlex.store.locations import Location
from medlex.store.probe import require_commits
from medlex.store.s3_access import S3Access
from medlex.store.tables import FORMAT
from medlex.store.warehouse import Warehouse
from support import run, write_jsonl

ROW = [{"format_version": 1}]


def failing(code):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    return fail


@pytest.mark.parametrize("code", [errno.EPERM, errno.ENOTSUP, errno.ENOSYS])
def test_a_place_without_hard_links_is_refused_before_any_work_and_left_empty(tmp_path, monkeypatch, code):
    bank = write_jsonl(tmp_path / "bank.jsonl", [{"id": "1", "stem": "A man coughs."}])
    monkeypatch.setattr(os, "link", failing(code))
    status, _, message = run("ingest", "items", bank, "--name", "bank", "--warehouse", tmp_path / "volume/w")
    assert status == 2 and f"{tmp_path}/volume/w cannot hold a warehouse" in message and "hard links" in message
    assert list(tmp_path.iterdir()) == [bank]


def test_only_a_new_warehouse_is_probed_and_only_once(tmp_path, monkeypatch):
    links = []
    monkeypatch.setattr(os, "link", lambda *paths: links.append(paths))
    new = Warehouse(tmp_path)
    assert not links
    for warehouse in (new, new):
        warehouse.append(FORMAT, ROW)
    Warehouse(tmp_path).append(FORMAT, ROW)
    assert len(links) == 1 and not (tmp_path / "_scratch").exists()


def test_a_full_disk_is_not_taken_for_a_lack_of_links(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", failing(errno.ENOSPC))
    with pytest.raises(SetupError, match="disk is full"):
        Warehouse(tmp_path).append(FORMAT, ROW)


def test_a_warehouse_that_was_moved_to_such_a_place_can_be_read_and_says_why_a_write_fails(tmp_path, monkeypatch):
    Warehouse(tmp_path).append(FORMAT, ROW)
    monkeypatch.setattr(os, "link", failing(errno.ENOTSUP))
    monkeypatch.setattr(DeltaTable, "create_write_transaction", failing(errno.ENOTSUP))
    assert Warehouse(tmp_path).rows(FORMAT)
    with pytest.raises(InputError, match="no hard links"):
        Warehouse(tmp_path).append(FORMAT, ROW)


class OldServer(BaseHTTPRequestHandler):
    """An empty bucket on a server that does not know conditional writes."""

    def do_GET(self):
        self.answer(200 if "list-type" in self.path else 404, "<ListBucketResult></ListBucketResult>")

    def do_PUT(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(501 if self.headers["If-None-Match"] else 200, "<Error><Code>NotImplemented</Code></Error>")

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())


def test_a_server_without_conditional_writes_is_refused():
    with ThreadingHTTPServer(("127.0.0.1", 0), OldServer) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        access = S3Access(f"http://127.0.0.1:{server.server_port}", "us-east-1", "key", "secret", None)
        with pytest.raises(InputError, match="s3a://b/w cannot hold a warehouse: its server refuses conditional"):
            require_commits(Location("s3a://b/w", "b/w", access))
        server.shutdown()


def test_a_job_that_ends_may_remove_the_scratch_folder_that_this_one_has_just_made(tmp_path, monkeypatch):
    mkdir, removed = Path.mkdir, []

    def after_the_other_job(folder, *arguments):
        if folder.parent.name == "_scratch" and not removed:
            folder.parent.rmdir()
            removed.append(folder.parent)
        mkdir(folder, *arguments)

    monkeypatch.setattr(Path, "mkdir", after_the_other_job)
    require_commits(Warehouse(tmp_path).root)
    assert removed == [tmp_path / "_scratch"]
