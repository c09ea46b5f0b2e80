"""spark-submit [SPARK OPTIONS] jobs/scrape.py [the arguments of `medlex scrape`]"""

import sys

from medlex.cli import main

if __name__ == "__main__":
    main(["scrape", *sys.argv[1:]])
