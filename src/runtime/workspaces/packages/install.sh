# Installs one list of packages into the current directory: sh install.sh KIND NAME...
# It runs in a sandbox. The directory is renamed afterwards, so nothing in it may hold its path.
set -eu
kind=$1
shift
layer=$PWD/$kind
mkdir "$layer"

need() {
  command -v "$1" >/dev/null || { echo "$1 is not on the server's PATH." >&2; exit 127; }
}

case $kind in
python)
  need python3
  python3 -m pip install --target "$layer" --no-input --no-cache-dir --progress-bar off \
    --disable-pip-version-check -- "$@"
  # Python reads no .pth file in a directory of PYTHONPATH, and some packages need theirs.
  if ls "$layer"/*.pth >/dev/null 2>&1; then
    echo 'import os, site; site.addsitedir(os.path.dirname(__file__))' >>"$layer/sitecustomize.py"
  fi
  ;;
npm)
  need npm
  npm install --global --prefix "$layer" --no-audit --no-fund --no-update-notifier -- "$@"
  ;;
system)
  need apt-get
  apt=$(dirname "$0")/apt
  mkdir -p "$apt/lists/partial" "$apt/archives/partial"
  cat >"$apt/config" <<END
Dir::Etc "$apt/etc";
Dir::State "$apt";
Dir::State::status "/var/lib/dpkg/status";
Dir::Cache "$apt";
Dir::Log "$apt";
Debug::NoLocking "true";
Acquire::Languages "none";
APT::Sandbox::User "root";
APT::Cmd::Pattern-Only "true";
END
  export APT_CONFIG="$apt/config"
  # One source that is down must not stop packages from the others.
  apt-get -qq update || true
  apt-get -q install --yes --download-only --no-install-recommends -- "$@"
  find "$apt/archives" -name '*.deb' | while read -r archive; do
    dpkg-deb --extract "$archive" "$layer"
  done
  # An absolute link to another file of the layer would lead to the machine's own directories.
  find "$layer" -type l -lname '/*' | while read -r link; do
    target=$layer$(readlink "$link")
    if [ -e "$target" ]; then ln -sfnr "$target" "$link"; fi
  done
  ;;
esac

# A layer that a power cut left half-written would be taken for a whole one.
sync -f . 2>/dev/null || sync
