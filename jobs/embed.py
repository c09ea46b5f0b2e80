"""spark-submit [SPARK OPTIONS] jobs/embed.py [the arguments of `medlex embed`]"""

import sys

from medlex.cli import main
from medlex.runtime.session import quieten

if __name__ == "__main__":
    quieten()
    main(["embed", *sys.argv[1:]])
