# Sourced by the other scripts: makes and activates .venv, and defines pip_install.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
[ -f "$root/.venv/bin/activate" ] || "${PYTHON:-python3}" -m venv "$root/.venv"
unset PYTHONPATH  # A sourced ROS install must not mix with this environment.
source "$root/.venv/bin/activate"

# Runs pip only if these arguments or the requirement files have changed since it last did.
pip_install() {
  local stamp
  stamp=$VIRTUAL_ENV/installed-$({ echo "$*"; cat "$root/setup.cfg" "$root"/scripts/*.txt; } | cksum | cut -d' ' -f1)
  [ -e "$stamp" ] && return
  python -m pip install --upgrade pip
  python -m pip install --constraint "$root/scripts/constraints.txt" "$@"
  touch "$stamp"
}
