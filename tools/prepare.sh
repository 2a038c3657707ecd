# Sourced by demo, check and .ci/run: installs what a Debian or Ubuntu machine lacks, and builds.
# GCC 16 and CMake 4.4 must be there already.
cd "$(dirname "$0")/.." || exit
BUILD_PACKAGES="build-essential ninja-build gfortran python3 libopenblas0-pthread"

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_packages() {
  local missing=() package
  for package; do
    [ "$(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} != 0 ] || return 0
  echo "Installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Takes further packages.
install_build_packages() {
  # shellcheck disable=SC2086
  install_packages $BUILD_PACKAGES "$@"
  install_packages clang-22 lld-22 || echo "This release has no clang 22, which the built-in kernels need."
}

# Takes the folder, then CMake's options.
build_in() {
  [ -e "$1/CMakeCache.txt" ] || set -- "$@" -G Ninja
  cmake -S . -B "$@" --log-level=WARNING
  cmake --build "$1" --parallel "$(nproc)"
}

# Installs one of pyproject.toml's dependency groups in build/venv.
install_python_group() {
  [ -e build/venv/bin/pip ] || /usr/bin/python3 -m venv build/venv
  build/venv/bin/pip install -q 'pip>=25.1'
  build/venv/bin/pip install -q --group "$1"
}

# Unpacks Debian packages without installing them. Takes the folder, the architecture, a suite (or ""
# for this machine's own), then the packages.
unpack_packages() {
  local lists package
  lists=$(mktemp -d)
  local options=(-qq -oAPT::Architecture="$2" -oAPT::Architectures="$2" -oDir::State::Lists="$lists"
    -oDir::Cache="$lists" -oAPT::Sandbox::User="$(id -un)")
  if [ "$3" ]; then
    echo "deb $(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -1) $3 main" > "$lists/suite.list"
    options+=(-oDir::Etc::SourceList="$lists/suite.list" -oDir::Etc::SourceParts=/nonexistent -oAPT::Get::List-Cleanup=0)
  fi
  apt-get "${options[@]}" update || return
  (cd "$lists" && apt-get "${options[@]}" download "${@:4}") || return
  mkdir -p "$1/usr/lib"
  ln -sfn usr/lib "$1/lib"
  for package in "$lists"/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$1"
  done
  rm -r "$lists"
}
