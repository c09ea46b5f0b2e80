"""Web sites as a source: what to fetch, how to fetch it politely, and what to take from a page."""
