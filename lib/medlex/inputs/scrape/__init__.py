"""The scrape job, which crawls a site politely and stores its articles as a corpus."""
