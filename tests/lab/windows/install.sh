#!/bin/sh
# Usage: install.sh DIR
# Installs Windows CPython under Wine into DIR/windows, with this checkout as its agent-id.
# Needs Debian's wine, wine64 and binutils, and micromamba. Run it from the checkout's root.
set -eu
[ $# -eq 1 ] || { echo "usage: install.sh DIR" >&2; exit 2; }
for program in wine ld micromamba; do
  command -v $program >/dev/null || { echo "install.sh: needs $program on PATH" >&2; exit 1; }
done
dir=$1 here=$(dirname "$0") lab=$(realpath -m "$1/windows")
drive=$lab/prefix/drive_c
packages=$drive/venv/Lib/site-packages
pins="$PWD $(cat pyproject.toml "$0" "$here/host_git.py" | cksum)"
run() { "$here/run.sh" "$dir" "$@"; }

[ "$(cat "$lab/pins" 2>/dev/null)" = "$pins" ] && exit
rm -rf "$lab"
run winecfg -v win10 >/dev/null
# Rust extensions, such as pydantic-core, import a function that Wine 8 has under another name.
printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$lab/prng.def"
ld -m i386pep --shared -e 0 -o "$drive/windows/system32/bcryptprimitives.dll" "$lab/prng.def"
# Python 3.12 calls two functions that Wine 8 lacks, in `platform` and in `os.getppid`.
micromamba create --quiet --yes --root-prefix "$lab/mamba" --prefix "$drive/python" \
  --platform win-64 --override-channels --channel conda-forge python=3.11
rm -rf "$drive/python/lib" "$drive/python/bin" "$lab/mamba" # `lib` would hide `Lib`.
run 'C:\python\python.exe' -m venv --without-pip 'C:\venv'

# The host's pip is much quicker, but reads markers as Linux, so Windows' own packages are named.
python3 -m pip wheel --quiet --no-deps --wheel-dir "$drive/wheel" .
python3 -m pip install --quiet --target "$packages" --platform win_amd64 --python-version 3.11 \
  --no-warn-conflicts --only-binary=:all: "$drive"/wheel/*.whl pywin32 colorama tzdata \
  pip 'pytest<10' 'hypothesis<7' 'jsonschema<5' 'distlib<1' 'psycopg[binary]<4'
rm -rf "$packages/bin" "$packages"/agent_id_mcp-*.dist-info
# Windows' own pip writes the .exe launchers, and checks that no dependency is missing.
run python -m pip install --quiet --no-index --find-links 'C:\wheel' agent-id-mcp
(cd "$packages" && rm -rf agent_id_*.py identity mcp_server prompts)
echo "Z:$PWD" >"$packages/checkout.pth"
run python -c "from tests.support.portable import write_program
write_program(r'Z:$lab/bin/git', open('$here/host_git.py').read())"
echo "$pins" >"$lab/pins"
