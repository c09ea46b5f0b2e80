"""The scrape job."""
