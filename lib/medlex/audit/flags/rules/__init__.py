"""Rules that read one item and return flags. Plain Python, so that one draft needs no JVM.

A rule is a table in `term_files/`, or a function under `@rule` in a module of this package. `rulebook` finds both.
"""
