"""spark-submit [SPARK OPTIONS] jobs/audit.py [the arguments of `medlex audit`]"""

import sys

from medlex.cli import main

if __name__ == "__main__":
    main(["audit", *sys.argv[1:]])
