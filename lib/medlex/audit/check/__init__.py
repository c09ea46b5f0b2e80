"""Checking a draft or a form against the rules and a bank's last audit. No JVM starts."""
