"""Reading clinical text in plain Python, with no JVM."""
