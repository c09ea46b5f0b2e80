"""Reading URLs and pages. Nothing here makes a request."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medlex.inputs.scrape.pages import extract, page_links, sitemap_links
from medlex.inputs.scrape.scope import CrawlScope, normalise_url
from medlex.inputs.scrape.settings import Profile, load_profile
from website import article, page

URL = "https://example.org/docs/page"
HTML = "text/html; charset=utf-8"
WORDS = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=8)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (" HTTP://Example.ORG:80 ", "http://example.org/"),
        ("https://example.org:8443/a/../b c?x=é#top", "https://example.org:8443/b%20c?x=%C3%A9"),
        ("https://bücher.example/", "https://xn--bcher-kva.example/"),
        ("https://example.org@other.example/", None),
        ("file:///etc/hosts", None),
        ("http://[broken/", None),
    ],
)
def test_a_url_has_one_spelling(typed, expected):
    assert normalise_url(typed) == expected


@given(st.text("ab/.%?#&=:@[] é\\2F", max_size=20))
def test_that_spelling_is_stable(tail):
    url = normalise_url(f"https://example.org/{tail}")
    assert url.startswith("https://example.org/") and normalise_url(url) == url


def test_links_start_at_the_base():
    body = b'<base href="/v2/"><a href="a#x">a</a><a href=" a ">a</a><a href="javascript:go()">b</a><a href="//[">c</a>'
    assert page_links(URL, HTML, body) == ["https://example.org/v2/a"]


def test_the_radiopaedia_profile_takes_articles_and_no_cases():
    scope = CrawlScope.of(load_profile("radiopaedia"), ["https://example.org/"])
    assert scope.hosts == {"example.org"}
    taken = {
        "/articles/lung": "/articles/lung?lang=us",
        "/articles/lung?lang=gb": "/articles/lung?lang=us",
        "/encyclopaedia/all/all?page=2": "/encyclopaedia/all/all?page=2&lang=us",
    }
    for path in [*taken, "/cases/lung", "/articles/lung/revisions", "/articles/new", "/search?q=/articles/lung"]:
        assert scope.link(f"https://example.org{path}") == (
            (path in taken and f"https://example.org{taken[path]}") or None
        )


@given(st.lists(WORDS, min_size=1, max_size=90), st.lists(WORDS.filter(lambda word: "," not in word), unique=True))
def test_any_text_and_labels_come_back(words, labels):
    body = article({"id": "1", "text": " ".join(words), "labels": labels}).encode()
    found = extract(load_profile("radiopaedia"), URL, HTML, body)
    assert (found.title, found.text.split(), found.labels) == ("Article 1", words, labels or ["Miscellaneous"])


def test_labels_in_one_line_are_split():
    body = b'<div class="meta-item meta-item-systems">Systems: Chest, Head &amp; Neck</div>'
    assert extract(load_profile("radiopaedia"), URL, HTML, body).labels == ["Chest", "Head & Neck"]


def test_selectors_take_nested_matches_once_and_leave_out_what_is_removed():
    body = b"""<meta name="keywords" content="a; b"><link rel="license" href="/terms"><ul><li>H<sub>2</sub>O<sup>1</sup>
        flows<ul><li>down</li></ul></li></ul><script>x</script>"""
    profile = Profile(text=["main", "ul"], remove="sup", labels="meta[name=keywords]", label_separator=";", licence="?")
    found = extract(profile, URL, HTML, body)
    assert (found.text, found.labels, found.licence) == ("H2O flows\ndown", ["a", "b"], "https://example.org/terms")


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("<main><details><summary>Causes</summary>Many</details></main>", "Causes\nMany"),
        ("<main>Over 10<sup>9</sup> cells<div hidden>A closed tab</div></main>", "Over 10^9 cells\nA closed tab"),
        ("<html><body><nav>An included menu</nav></body></html><main>The article</main>", "The article"),
    ],
)
def test_no_words_are_glued_or_lost(body, text):
    assert extract(Profile(text="main"), URL, HTML, body.encode()).text == text


@pytest.mark.parametrize(
    ("content_type", "head", "encoding"),
    [
        ("text/html; charset=ISO-8859-1", "", "cp1252"),
        ("text/html", '<meta charset="windows-1252">', "cp1252"),
        ("text/html", '<?xml version="1.0" encoding="utf-8"?>', "utf-8"),
        ("text/html", "", "utf-8"),
        ("text/html", "", "utf-16"),
    ],
)
def test_a_page_is_decoded_as_a_browser_would(content_type, head, encoding):
    text = "Ménière’s disease – 5 µm"
    assert extract(Profile(text="p"), URL, content_type, f"{head}<p>{text}</p>".encode(encoding)).text == text


def test_with_no_profile_the_main_text_is_taken_without_the_menus():
    text = " ".join(f"Sentence {at} describes a pulmonary nodule and its follow-up." for at in range(12))
    found = extract(Profile(), URL, HTML, page(f"<main><p>{text}</p></main>", "Nodules").encode())
    assert (found.title, found.text) == ("Nodules | Site", text)


def test_a_sitemaps_entities_are_not_resolved(tmp_path):
    (tmp_path / "secret").write_text("secret")
    entity = f'<!DOCTYPE urlset [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    body = f"{entity}<urlset><url><loc>https://example.org/&e;</loc></url></urlset>"
    assert sitemap_links(URL, "text/xml", body.encode()) == ("sitemap", ["https://example.org/"])


@given(st.binary(max_size=200))
def test_any_bytes_are_a_page_with_no_match(body):
    assert page_links(URL, "text/html", body) == []
    assert sitemap_links(URL, "text/xml", body) is None
    assert extract(Profile(text="#content"), URL, "text/html", body).text == ""
