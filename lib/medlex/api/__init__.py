"""The verbs. Each returns the summary that its command prints with `--json`. Heavy imports happen inside each."""
