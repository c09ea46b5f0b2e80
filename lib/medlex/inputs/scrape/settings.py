"""How a crawl behaves, and the site profile that says which URLs are wanted and where a page has its text."""

import re
from importlib import resources
from pathlib import Path
from typing import Annotated, Any

from lxml import etree
from lxml.cssselect import CSSSelector, SelectorError
from pydantic import AfterValidator, BeforeValidator, Field

from medlex.core.config import Settings, layered, read_toml
from medlex.core.errors import InputError


class ScrapeSettings(Settings):
    rate: float = Field(1, gt=0, description="The most requests a second to one host. robots.txt may lower it.")
    contact: str | None = Field(
        None, pattern=r"^[!-~][ -~]*$", description="Your e-mail address or URL, in ASCII, for the User-Agent."
    )
    timeout: float = Field(30, gt=0, description="Seconds for a whole request, from connecting to the last byte.")
    retries: int = Field(3, ge=0, le=10, description="Further tries after a 408, a 429, a 5xx or no answer.")
    backoff: float = Field(2, ge=0, description="Seconds that a host is left alone before a first retry. It doubles.")
    longest_wait: float = Field(
        900, ge=0, description="A longer Retry-After or Crawl-delay, in seconds, stops the crawl of its host."
    )
    failures_in_a_row: int = Field(25, ge=1, description="So many pages refused or unanswered stop it too.")
    max_page_mb: float = Field(5, gt=0, le=100, description="The cap on a page, also after it is decompressed.")
    max_pages: int = Field(100_000, ge=1, description="The most URLs in a crawl.")
    depth: int | None = Field(None, ge=0, description="The most links between a start URL and a page.")
    save_every: float = Field(30, gt=0, description="Seconds between commits of a host's pages: what a kill can lose.")


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"'{text}' is not a regular expression ({error})") from error
    return text


def _selector(text: str) -> str:
    try:
        CSSSelector(text, translator="html")(etree.Element("html"))  # some faults show only in use
    except (SelectorError, etree.XPathError) as error:
        raise ValueError(f"'{text}' is not a CSS selector of elements ({error})") from error
    return text


def _several(value: Any) -> Any:
    return (value,) if isinstance(value, str) else value


Pattern = Annotated[str, AfterValidator(_pattern)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_several)]
Patterns = Annotated[tuple[Pattern, ...], BeforeValidator(_several)]
Selectors = Annotated[tuple[Annotated[str, AfterValidator(_selector)], ...], BeforeValidator(_several)]


class Profile(Settings):
    """The description of one site. The empty profile takes the main text of every page."""

    start: Texts = ()
    hosts: Texts = ()
    articles: Patterns = ()
    follow: Patterns = ()
    exclude: Patterns = ()
    drop_parameters: Texts = ()
    set_parameters: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    title: Selectors = ()
    text: Selectors = ()
    remove: Selectors = ()
    labels: Selectors = ()
    label_prefix: Pattern | None = None
    label_separator: Pattern | None = None
    default_label: str | None = None
    licence: str | None = None

    @property
    def unlabelled(self) -> list[str]:
        """Return the labels of an article in which none are found."""
        return [self.default_label] if self.default_label else []


def load_profile(given: str | Path) -> Profile:
    """Load a profile from a file, or by the name of one that ships with medlex."""
    folder = Path(str(resources.files("medlex.inputs.scrape") / "profiles"))
    shipped = {file.stem: file for file in folder.glob("*.toml")}
    path = Path(given).expanduser()
    if not path.is_file():
        if str(given).lower() not in shipped:
            raise InputError(f"There is no profile at {given}.", f"Give a TOML file, or one of: {', '.join(shipped)}.")
        path = shipped[str(given).lower()]
    written = read_toml(path)
    try:
        return layered(Profile, written)
    except InputError as error:
        raise InputError(f"In the profile {given}: {error.cause}", error.remedy) from error
