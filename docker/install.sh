#!/bin/sh
# install.sh PREFIX: all that the image holds. medlex and its packages go into PREFIX and the jars into PREFIX/cache.
# Java is installed if the machine has none. `make pack` and CI run this script too.
#
# torch's usual wheel brings 5 GB of CUDA libraries, so it is left out unless TORCH_INDEX names a package index to take
# it from, such as PyTorch's own for the CPU. EXTRAS names extras of medlex, such as "transformers cuda". SPARK is
# 3.5 or 4.
set -eu
source=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$1"
prefix=$(cd "$1" && pwd)
python=$prefix/bin/python
unset PYTHONPATH

# shellcheck disable=SC2086
PIP_ROOT_USER_ACTION=ignore "${PYTHON:-python3}" "$source/scripts/install.py" "$prefix" --no-compile \
    --spark "${SPARK:-auto}" --torch-index "${TORCH_INDEX:-}" --extras ${EXTRAS:-}

packages=$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
for package in matplotlib numba pandas pyarrow scipy sklearn statsmodels; do
    find "$packages/$package" -type d -name tests -prune -exec rm -r {} +
done
rm -rf "$packages/pyarrow/include" "$packages/pyspark/examples" "$packages/pyspark/data"
# A read-only image could not keep the bytecode that it makes. A few files of some packages do not compile.
"$python" -W ignore -m compileall -qq -j 0 "$packages" || true

"$python" -m medlex doctor --fix
rm -rf "$prefix/cache"
"$python" - "$prefix/cache" <<'PYTHON'
import shutil, sys
from medlex.admin.doctor import cached_jars

for folder in {jar.parent for jar in cached_jars()}:
    shutil.copytree(folder, f"{sys.argv[1]}/{folder.name}")
PYTHON
chmod -R a+rX "$prefix"
