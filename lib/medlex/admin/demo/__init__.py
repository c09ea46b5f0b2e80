"""The demo runs both jobs on a built-in synthetic sample."""
