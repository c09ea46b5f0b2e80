"""How a crawl behaves. What it collects is in the site's profile."""

from pydantic import Field

from medlex.core.config import Settings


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
