"""The crawl, with no Spark, against servers on loopback."""

import gzip
import shlex
import subprocess
import time
from collections import Counter

import httpx
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from medlex.core.errors import MedlexError
from medlex.inputs.scrape.crawl_log import CrawlLog
from medlex.inputs.scrape.crawler import Crawler
from medlex.inputs.scrape.fetching import FetchResult, retry_after, take_turn
from medlex.inputs.scrape.frontier import CrawlHistory, Frontier
from medlex.inputs.scrape.job import plan
from medlex.inputs.scrape.scope import CrawlScope
from medlex.inputs.scrape.settings import Profile, ScrapeSettings
from medlex.store.ledger import Run
from medlex.store.warehouse import Warehouse
from support import run, summary
from website import INDEX, Reply, Site, links, page, publish, redirect

QUICK = {"rate": 1000, "backoff": 0, "retries": 2}
ROWS = [{"id": f"a{at}", "text": f"Finding {at} is seen.", "labels": ["Head & Neck", "Spine"]} for at in range(8)]


@pytest.fixture
def site():
    with Site() as site:
        yield site


def crawl(*urls, hosts=(), history=None, log=None, **settings):
    history = log.history() if log else history or CrawlHistory()
    frontier = Frontier(CrawlScope.of(Profile(), urls, hosts), ScrapeSettings(**QUICK | settings), history)
    for batch in Crawler(frontier, take_turn, workers=2).run():
        if log:
            log.store("run", batch)
    return frontier


def outcome(frontier, site):
    """Each path's `article`, or why it failed."""
    results = dict.fromkeys(frontier.articles, "article") | {url: one.reason for url, one in frontier.failures.items()}
    return {url.removeprefix(site.url): result for url, result in results.items()}


def test_robots_txt_is_read_as_the_rfc_says(site):
    rules = "User-agent: *\r\nDisallow: /\r\n\r\nUser-agent: MedLex\r\nDisallow: /a\r\nAllow: /a/open\r\n"
    rules += "Crawl-delay: 0.05\r\n\r\nUser-agent: medlex # a second group\r\nDisallow: /*.php$\r\nDisallow: /caf%C3%A9"
    allowed, disallowed = ["/", "/a/open", "/b.php?x=1"], ["/a", "/a/shut", "/b.php", "/caf%C3%A9"]
    site.pages = dict.fromkeys(allowed + disallowed, links(*allowed, *disallowed, "/café"))
    site.pages |= {"/robots.txt": redirect("/rules"), "/rules": Reply(b"\xef\xbb\xbf" + rules.encode())}
    frontier = crawl(site.url, contact="me@example.org")
    assert outcome(frontier, site) == dict.fromkeys(allowed, "article") | dict.fromkeys(disallowed, "disallowed")
    assert site.paths == ["/robots.txt", "/rules", *allowed]
    assert "medlex/" in site.log[0].headers["User-Agent"] and "me@example.org" in site.log[0].headers["User-Agent"]
    del site.log[0]
    assert site.shortest_gap() >= 0.05


@pytest.mark.parametrize(
    ("robots", "result"),
    [
        (Reply("", 404), "article"),
        (Reply("", 403), "article"),
        (Reply("", 429), "robots_unreachable"),
        (Reply("", 503), "robots_unreachable"),
        (redirect("/robots.txt"), "robots_unreachable"),
        (Reply("User-agent: *\rAllow: /\rUser-agent: medlex/0.1 # from our logs\rDisallow: /"), "disallowed"),
        (Reply("User-agent: med\nUser-agent: medlex-news\nAllow: /\nUser-agent: *\nDisallow: /"), "disallowed"),
        (Reply("#" * 490_000 + "\nUser-agent: *\nDisallow: /\n" + "#" * 490_000), "disallowed"),
    ],
)
def test_a_missing_robots_txt_allows_all_and_an_unreachable_one_nothing(site, robots, result):
    site.pages = {"/robots.txt": robots, "/": "Home"}
    assert outcome(crawl(site.url), site) == {"/": result}
    assert ("/" in site.paths) == (result == "article")


def test_a_crawl_delay_of_a_day_is_a_message_and_not_a_hang(site, tmp_path):
    site.pages = {"/robots.txt": "User-agent: *\nCrawl-delay: 86400", "/": "Home"}
    with pytest.raises(MedlexError, match="86400 seconds between requests"):
        crawl(site.url, log=CrawlLog(Warehouse(tmp_path), "site"))
    assert site.paths == ["/robots.txt"]
    del site.pages["/robots.txt"]
    assert outcome(crawl(site.url, log=CrawlLog(Warehouse(tmp_path), "site")), site) == {"/": "article"}


def test_https_needs_a_trusted_certificate(program, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = shlex.split("req -x509 -nodes -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:127.0.0.1")
    subprocess.run([program("openssl"), *request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    key.write_text(key.read_text() + certificate.read_text())
    with Site({"/": "Home"}, key) as site:
        (failure,) = crawl(site.host, retries=0).failures.values()
        assert "CERTIFICATE_VERIFY_FAILED" in failure.detail and site.log == []
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert outcome(crawl(site.host), site) == {"/": "article"}


def test_only_named_hosts_are_visited(site):
    with Site({"/": "Theirs", "/moved": "Moved"}) as other:
        site.pages = {"/": links(other.url, "/out"), "/out": redirect(f"{other.url}/moved")}
        site.pages["/map.xml"] = f"<sitemapindex><sitemap><loc>{other.url}/map.xml</loc></sitemap></sitemapindex>"
        results = outcome(crawl(site.url, f"{site.url}/map.xml"), site)
        assert results == {"/": "article", "/out": "off_host", "/map.xml": "off_host"}
        site.faults["/robots.txt"] = [redirect(f"{other.url}/robots.txt")]
        assert outcome(crawl(site.url), site) == {"/": "robots_unreachable"}
        assert other.log == []
        crawl(site.url, hosts=[other.host])
        assert other.paths[0] == "/robots.txt" and sorted(other.paths[1:]) == ["/", "/moved"]


@pytest.mark.slow
def test_each_failure_has_its_reason_and_retries_are_bounded(site):
    bomb = Reply(gzip.compress(b" " * 200_000), headers={"Content-Encoding": "gzip"})
    pages = {
        "/down": (Reply("", 500), "server_error"),
        "/slow": (Reply("x" * 400, drip=0.1), "timeout"),
        "/shut": (Reply("", 403), "refused"),
        "/lost": (Reply("", 410), "gone"),
        "/large": (Reply("x" * 200_000), "too_large"),
        "/packed": (bomb, "too_large"),
        "/torn": (Reply(gzip.compress(b"text" * 99)[:-12]), "unreadable"),
        "/paper": (Reply("%PDF", headers={"Content-Type": "application/pdf"}), "not_html"),
        "/loop": (redirect("/loop"), "redirect_loop"),
        "/mail": (redirect("ftp://127.0.0.1/"), "off_host"),
        "/flaky": (Reply("Text"), "article"),
        "/empty": (Reply(""), "article"),
    }
    site.pages = {"/": links(*pages)} | {path: reply for path, (reply, _) in pages.items()}
    site.faults["/flaky"] = [Reply("", 503)]
    frontier = crawl(site.url, timeout=1, max_page_mb=0.1, retries=1)
    assert outcome(frontier, site) == {"/": "article"} | {path: result for path, (_, result) in pages.items()}
    assert {path: n for path, n in Counter(site.paths).items() if n > 1} == {"/down": 2, "/slow": 2, "/flaky": 2}


def test_a_host_that_shuts_us_out_is_left_and_a_resume_gets_past_those_pages(site, tmp_path):
    shut = [f"/{at}" for at in range(3)]
    site.pages = {"/": links(*shut, "/last"), "/last": "Text"} | dict.fromkeys(shut, Reply("", 403))
    log = CrawlLog(Warehouse(tmp_path), "site")
    with pytest.raises(MedlexError, match="3 pages in a row"):
        crawl(site.url, log=log, failures_in_a_row=3, save_every=0.0001)
    assert "/last" not in site.paths
    assert outcome(crawl(site.url, log=log, failures_in_a_row=3), site)["/last"] == "article"
    assert site.paths.count("/") == 1


def test_retry_after_outlives_the_run_and_holds_for_every_corpus(site, tmp_path):
    site.pages = {"/": Reply("", 429, {"Retry-After": "3600"})}
    for name in ("one", "one", "another"):
        with pytest.raises(MedlexError, match="left alone until"):
            crawl(site.url, log=CrawlLog(Warehouse(tmp_path), name))
    assert site.paths == ["/robots.txt", "/"]


@pytest.mark.parametrize(
    ("value", "seconds"),
    [("120", 120), ("Sun, 06 Nov 1994 08:50:07 GMT", 30), ("Sun Nov  6 08:49:00 1994", 0), ("soon", 0), ("-5", 0)],
)
def test_retry_after_is_seconds_or_a_date_on_the_servers_clock(value, seconds):
    assert retry_after(httpx.Headers({"Retry-After": value, "Date": "Sun, 06 Nov 1994 08:49:37 GMT"})) == seconds


def test_a_second_crawl_asks_conditionally_and_walks_the_stored_links(site, tmp_path):
    dated = Reply(links("/plain"), headers={"ETag": "", "Last-Modified": "Sun, 06 Nov 1994 08:49:37 GMT"})
    site.pages = {"/": links("/dated"), "/dated": dated, "/plain": Reply("Text", headers={"ETag": ""})}
    copies = []
    for _ in range(3):
        log = CrawlLog(Warehouse(tmp_path), "site")
        with log.finishing():
            copies.append({url: copy.page_id for url, copy in crawl(site.url, log=log).articles.items()})
    assert [hit.status for hit in site.log if hit.path != "/robots.txt"] == [200] * 3 + [304, 304, 200] * 2
    assert len(copies[0]) == 3 and copies[0] == copies[1] == copies[2]


def test_sitemaps_are_the_whole_list(site):
    urlset = f"""\n<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:i="i">
        <url><loc> {site.url}/a?x=1&amp;y=2 </loc><i:image><i:loc>{site.url}/picture</i:loc></i:image></url></urlset>"""
    maps = "".join(f"<sitemap><loc>{site.url}/{name}</loc></sitemap>" for name in ("one.xml.gz", "two"))
    site.pages = {
        "/sitemap.xml": Reply(f"<sitemapindex>{maps}</sitemapindex>", headers={"Content-Type": "text/xml"}),
        "/one.xml.gz": Reply(gzip.compress(urlset.encode()), headers={"Content-Type": "application/gzip"}),
        "/two": Reply(f"\ufeff{site.url}/b\r\n\r\n", headers={"Content-Type": "text/plain"}),
        "/a?x=1&y=2": links("/unlisted"),
        "/b": "Text",
    }
    assert outcome(crawl(f"{site.url}/sitemap.xml"), site) == {"/a?x=1&y=2": "article", "/b": "article"}
    site.pages["/urls.txt"] = site.pages["/two"]
    assert outcome(crawl(f"{site.url}/urls.txt"), site) == {"/b": "article"}


def test_depth_and_the_cap_on_urls_end_an_endless_site(site):
    site.pages = {f"/{at}": links(f"/{at + 1}") for at in range(20)}
    assert list(outcome(crawl(f"{site.url}/0", depth=2), site)) == ["/0", "/1", "/2"]
    capped = crawl(f"{site.url}/0", max_pages=4)
    assert (len(capped.articles), capped.is_cut_short) == (4, True)


@given(st.lists(st.lists(st.integers(0, 9), max_size=3), min_size=10, max_size=10), st.integers(0, 5), st.randoms())
@example([[1, 2], [4], [3], [4], [5], [], [], [], [], []], 3, None)
def test_depth_is_the_shortest_way_in_whatever_order_the_answers_come(graph, depth, random):
    urls = [f"http://127.0.0.1/{at}" for at in range(10)]  # no request is made
    frontier, waiting, asked = (
        Frontier(CrawlScope.of(Profile(), urls[:1]), ScrapeSettings(depth=depth), CrawlHistory()),
        [],
        [],
    )
    while waiting := waiting + frontier.due():
        visit = waiting.pop(random.randrange(len(waiting)) if random else -1)
        asked.append(visit.url)
        frontier.settle(visit, FetchResult(visit.url, "page", links=[urls[at] for at in graph[urls.index(visit.url)]]))
    near = {0}
    for _ in range(depth):
        near |= {target for at in near for target in graph[at]}
    assert sorted(asked) == sorted(frontier.articles) == [urls[at] for at in sorted(near)]


def test_a_name_alone_crawls_as_gently_and_as_far_as_last_time(tmp_path):
    warehouse, first = Warehouse(tmp_path), ScrapeSettings(rate=0.2, contact="me@example.org", depth=1, max_pages=9)
    site, _ = plan(warehouse, "site", ["http://127.0.0.1/"], "radiopaedia", [], first)
    Run(warehouse, "scrape", "site", {"site": site, "scrape": first.model_dump()})
    again, settings = plan(warehouse, "site", [], None, [], ScrapeSettings(max_pages=100_000))
    assert (again, settings.model_dump()) == (site, first.model_dump() | {"max_pages": 100_000})
    assert plan(warehouse, "site", site["urls"], None, [], ScrapeSettings())[1] == ScrapeSettings()


@given(
    st.lists(st.lists(st.integers(0, 9), max_size=3), min_size=10, max_size=10), st.integers(1, 12), st.integers(1, 3)
)
def test_any_site_is_walked_once_with_one_turn_a_host_wherever_the_crawl_is_stopped(graph, stop, per_turn):
    urls = [f"http://127.0.0.1:{1 + at % 3}/{at}" for at in range(10)]
    busy = set()

    def fetch(turn):  # no request is made
        (host,) = {request.url.split("/")[2] for request in turn.requests}
        assert host not in busy
        busy.add(host)
        time.sleep(0.0005)
        busy.remove(host)
        return [
            FetchResult(one.url, "robots")
            if one.kind == "robots"
            else FetchResult(one.url, "page", links=[urls[at] for at in graph[urls.index(one.url)]])
            for one in turn.requests[:per_turn]
        ]

    scope, stored = CrawlScope.of(Profile(), urls[:1], urls[1:3]), []
    for turns in (stop, 1000):
        history = CrawlHistory()
        for answer in stored:
            history.note(answer)
        frontier = Frontier(scope, ScrapeSettings(), history)
        for _, batch in zip(range(turns), Crawler(frontier, fetch, workers=3).run(), strict=False):
            stored += [answer for visit, answer in batch if visit.kind != "robots"]
    reachable = {0}
    for _ in graph:
        reachable |= {target for at in reachable for target in graph[at]}
    assert sorted(answer.url for answer in stored) == sorted(frontier.articles) == sorted(urls[at] for at in reachable)


def test_a_sample_shows_what_is_extracted_and_stores_nothing(site, tmp_path):
    publish(site, ROWS)
    command = ["scrape", f"{site.url}{INDEX}?lang=us", "--sample", 2, "--rate", 1000, "--warehouse", tmp_path / "w"]
    sample = summary(*command, "--profile", "Radiopaedia")["sample"]
    assert [(one["title"], one["text"], one["labels"]) for one in sample] == [
        (f"Article {row['id']}", row["text"], row["labels"]) for row in ROWS[:2]
    ]
    assert site.paths == ["/robots.txt", INDEX, "/articles/a0", "/articles/a1"]
    assert "Head & Neck; Spine" in run(*command, "--profile", "radiopaedia").out
    assert not (tmp_path / "w").exists()


@pytest.mark.parametrize(
    ("profile", "message"),
    [
        ("text = '#content'", "its `text` (#content) finds no text"),
        ("articles = '^/wiki/'", "none has a URL that fits `articles` (^/wiki/)"),
        ("text = 'div['", "is not a CSS selector"),
        ("text = 'p::text'", "is not a CSS selector"),
        ("text = 'svg|a'", "is not a CSS selector"),
        ("articles = '('", "is not a regular expression"),
        ("lables = 'a'", "Did you mean 'labels'?"),
    ],
)
def test_a_faulty_profile_is_an_error_that_names_the_fault(site, tmp_path, profile, message):
    site.pages = {"/": page("<p>Text</p>")}
    (tmp_path / "site.toml").write_text(profile)
    flags = ["--profile", tmp_path / "site.toml", "--sample", 1, "--rate", 1000, "--warehouse", tmp_path / "w"]
    result = run("scrape", site.url, *flags)
    assert result.status == 2 and message in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--name", "site"], "no URL to start from"),
        (["{site}"], "Give --name"),
        (["./pages", "--name", "site"], "medlex ingest"),
        (["{site}", "--name", "site", "--offline"], "has no pages under the name"),
        (["{site}", "--name", "site", "--profile", "none.toml"], "one of: radiopaedia"),
        (["{site}", "--name", "site", "--rate", "0"], "scrape.rate"),
        (["{site}/lost", "--sample", "1", "--rate", "1000"], "gone (HTTP 404)"),
    ],
)
def test_bad_arguments_write_nothing(site, tmp_path, arguments, message):
    result = run("scrape", *(one.format(site=site.url) for one in arguments), "--warehouse", tmp_path / "w")
    assert result.status == 2 and message in result.err
    assert not (tmp_path / "w").exists()


FEEDS = {
    "/feed": "<rss><channel><link>{0}/home</link><item><link>{0}/a</link><enclosure url='{0}/x'/></item>"
    "<item><guid>{0}/b</guid></item></channel></rss>",
    "/new.atom": "<feed xmlns='http://www.w3.org/2005/Atom'><link href='/home'/><entry><link rel='edit' href='/x'/>"
    "<link href='/a'/></entry><entry xml:base='{0}/'><link rel='alternate' href='b'/></entry></feed>",
    "/news.rdf": "<r:RDF xmlns:r='urn:r' xmlns='http://purl.org/rss/1.0/'><item><link>{0}/a</link></item>"
    "<item><link> {0}/b </link></item></r:RDF>",
}


@pytest.mark.parametrize("path", FEEDS)
def test_a_feed_is_a_sitemap(site, path):
    site.pages = dict.fromkeys(["/a", "/b", "/x", "/home"], links("/home"))
    site.pages[path] = Reply(FEEDS[path].format(site.url), headers={"Content-Type": "application/rss+xml"})
    assert outcome(crawl(site.url + path), site) == {"/a": "article", "/b": "article"}


@pytest.mark.parametrize(
    ("head", "header", "expected"),
    [
        ('<meta name="robots" content="max-image-preview: none">', "otherbot: noindex, nofollow", "article article"),
        ('<META NAME="Robots" CONTENT="NOINDEX,follow">', "", "noindex article"),
        ('<meta name="medlex" content="nofollow"><meta name="otherbot" content="noindex">', "", "article"),
        ('<meta name="robots" content="none">', "", "noindex"),
        ("", "noarchive, noindex", "noindex article"),
        ("", "otherbot: noindex, medlex: nofollow", "article"),
    ],
)
def test_noindex_and_nofollow_are_honoured_also_from_stored_pages(site, tmp_path, head, header, expected):
    body = f'<html><head>{head}</head><body><a href="/a">a</a> <a rel="ugc NoFollow" href="/paid">b</a></body></html>'
    site.pages = {"/": Reply(body, headers={"X-Robots-Tag": header}), "/a": links(), "/paid": links()}
    wanted = dict(zip(["/", "/a"], expected.split(), strict=False))
    for _ in ("downloaded", "resumed"):
        assert outcome(crawl(site.url, log=CrawlLog(Warehouse(tmp_path / "w"), "site")), site) == wanted
