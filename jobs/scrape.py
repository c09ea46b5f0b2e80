"""spark-submit [SPARK OPTIONS] jobs/scrape.py [the arguments of `medlex scrape`]"""

import sys

from medlex.cli import main
from medlex.runtime.session import quieten

if __name__ == "__main__":
    quieten()
    main(["scrape", *sys.argv[1:]])
