"""spark-submit [SPARK OPTIONS] jobs/embed.py [the arguments of `medlex embed`]"""

import sys

from medlex.cli import main

if __name__ == "__main__":
    main(["embed", *sys.argv[1:]])
