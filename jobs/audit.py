"""spark-submit [SPARK OPTIONS] jobs/audit.py [the arguments of `medlex audit`]"""

import sys

from medlex.cli import main
from medlex.runtime.session import quieten

if __name__ == "__main__":
    quieten()
    main(["audit", *sys.argv[1:]])
