"""Real articles on an unruly site, scraped through a kill and a resume. The servers' logs are the evidence."""

import gzip
import json
import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path

import psutil
import pytest

from medlex.inputs.ingest import stored_dataset
from medlex.inputs.scrape.tables import WEB_FAILURES, WEB_REQUESTS
from medlex.store.warehouse import Warehouse
from support import summary
from website import INDEX, Reply, Site, publish, redirect

RATE = 40
LAUNCHER = Path(__file__).parents[2] / "jobs/scrape.py"


def misbehave(site, rows, every):
    for at, row in enumerate(rows):
        path = f"/articles/{row['id']}"
        if at % every == 3:
            site.faults[path] = [Reply("Slow down", 429, {"Retry-After": "1"})]
        elif at % every == 7:
            site.faults[path] = [Reply("Oops", 500), Reply("Oops", 500)]
        elif at % every == 11:
            site.pages[f"{path}-moved"] = site.pages[path]
            site.pages[path] = redirect(f"{path}-moved?lang=us")
    site.faults[f"/articles/{rows[5]['id']}"] = [Reply("x" * 400, drip=0.1)]


def kill_when(command, condition, log):
    """SIGKILL for the driver alone. Whatever it started must stop by itself."""
    with log.open("w") as stream:
        process = psutil.Popen(command, stdout=stream, stderr=stream)
    try:
        while not condition():
            assert process.poll() is None, log.read_text()
            time.sleep(0.05)
    finally:
        family = dict(running(process.children(recursive=True))) if process.poll() is None else {}
        process.kill()
        process.wait()
    return family


def running(processes):
    """Each live one with its command line. Any may end while it is being asked."""
    for one in processes:
        with suppress(psutil.NoSuchProcess):
            if one.is_running() and one.status() != psutil.STATUS_ZOMBIE:
                yield one, one.cmdline()


def fetchers(event_log):
    """The executors that took turns, by Spark's own record."""
    events = [json.loads(line) for line in event_log.read_text().splitlines()]
    stages = [event["Stage Info"] for event in events if event["Event"] == "SparkListenerStageCompleted"]
    turns = {stage["Stage ID"] for stage in stages if "web/frames.py" in stage["Stage Name"]}
    tasks = [event for event in events if event["Event"] == "SparkListenerTaskEnd" and event["Stage ID"] in turns]
    return Counter(task["Task Info"]["Executor ID"] for task in tasks)


@pytest.mark.parametrize("size", [60, 2000])
def test_a_site_is_scraped_whole_and_politely_through_a_kill(size, shared, tmp_path, request, monkeypatch):
    is_full = size == 2000
    if is_full and not os.environ.get("MEDLEX_FULL_SCRAPE"):
        pytest.skip("takes minutes: set MEDLEX_FULL_SCRAPE=1")
    if is_full:
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        monkeypatch.setenv("SPARK_SCALA_VERSION", "2.12")
    with gzip.open(shared / "data/corpus/radiopaedia.jsonl.gz", "rt", encoding="utf-8") as stream:
        rows = list(map(json.loads, islice(stream, size)))
    config = tmp_path / "config.toml"
    config.write_text("[scrape]\ntimeout = 3\nbackoff = 0.1\nsave_every = 2\n")
    with Site() as main, Site() as second, Site() as stranger:
        ours, theirs = rows[: size * 3 // 4], rows[size * 3 // 4 :]
        odd = [
            "/articles/draft-1",
            "/articles/away",
            "/articles/lost",
            "/articles/across",
            f"{stranger.url}/articles/a",
        ]
        publish(main, ours, [*odd, second.url + INDEX])
        publish(second, theirs)
        main.pages["/articles/draft-1"] = main.pages["/articles/rp0001"]
        main.pages["/articles/away"] = redirect(f"{stranger.url}/articles/b")
        main.pages["/articles/across"] = redirect(f"{second.url}/articles/draft-2", 302)
        misbehave(main, ours, 100)
        misbehave(second, theirs, 100)
        arguments = [f"{main.url}{INDEX}?lang=us", "--host", second.host, "--profile", "radiopaedia", "--name", "site"]
        arguments += ["--rate", str(RATE), "--config", str(config), "--warehouse", str(tmp_path / "warehouse")]
        submit = [str(Path(sys.executable).with_name("spark-submit")), "--master", "local-cluster[2,1,1024]"]
        for setting in ("sql.shuffle.partitions=2", "eventLog.enabled=true", f"eventLog.dir={tmp_path}"):
            submit += ["--conf", f"spark.{setting}"]
        launcher = submit if is_full else [sys.executable]
        command = [*launcher, str(LAUNCHER), *arguments]

        family = kill_when(command, lambda: len(main.log) > size // 2, tmp_path / "log")
        asked_before = len(main.log) + len(second.log)
        if is_full:
            assert sum("CoarseGrainedExecutorBackend" in " ".join(words) for words in family.values()) == 2
            done = subprocess.run([*command, "--json"], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr[-3000:]
            result = json.loads(done.stdout.splitlines()[-1])  # spark-submit puts the progress there too
            turns = fetchers(max(tmp_path.glob("app-*")))
            print("turns of each executor after the resume:", turns)
        else:
            request.getfixturevalue("spark")
            result = summary("scrape", *arguments)

    warehouse = Warehouse(tmp_path / "warehouse")
    documents = stored_dataset(warehouse, "corpus", "site").snapshot.stream(warehouse, ["text", "labels", "metadata"])
    scraped = [(one["metadata"]["title"], one["text"].replace("\n", " "), one["labels"]) for one in documents]
    assert sorted(scraped) == [(f"Article {row['id']}", row["text"], row["labels"]) for row in rows]
    assert result["resumed"] > 0
    assert sorted(row["reason"] for row in warehouse.rows(WEB_FAILURES, run_id=result["run"])) == [
        "disallowed",
        "disallowed",
        "gone",
        "off_host",
    ]

    assert stranger.log == []
    assert dict(running(family)) == {}
    saved = Counter(row["url"] for row in warehouse.rows(WEB_REQUESTS, ["url"], outcome="page"))
    assert set(saved.values()) == {1}
    assert warehouse.rows(WEB_REQUESTS, ["url"], outcome="timeout")
    for site in (main, second):
        assert site.paths[0] == "/robots.txt"
        assert not [path for path in site.paths if "draft" in path or "cases" in path]
        assert site.shortest_gap() >= 1 / RATE
        assert site.waits() and all(quiet >= asked for asked, quiet in site.waits())
        assert all(hit.headers["User-Agent"].startswith("medlex/") for hit in site.log)
        print(f"{Counter(hit.status for hit in site.log)}, shortest gap {site.shortest_gap():.4f} s")
        print(f"shortest wait after Retry-After: {min(quiet for _, quiet in site.waits()):.2f} s")
        print("fetched twice:", sum(n > 1 for n in Counter(h.path for h in site.log if h.status == 200).values()))
    print(f"{asked_before} requests before the kill;", result)
    assert not is_full or len(turns) == 2
