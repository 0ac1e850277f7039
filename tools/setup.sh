# Installs what a checkout needs. Sourced by ./dev; all that it prints goes to stderr.

build_packages=(g++ cmake ninja-build libcli11-dev libfmt-dev nlohmann-json3-dev libprotozero-dev
  libhwy-dev libboost-dev libtomlplusplus-dev libstb-dev libjpeg-dev libutf8proc-dev zlib1g-dev curl
  ca-certificates)
test_packages=(libgtest-dev libgmock-dev python3 python3-venv git openssl pkg-config)
lint_packages=(clang-format clang-tidy g++-mingw-w64-x86-64-posix)
# OpenCV, which Ultralytics imports, needs libgl1.
heavy_packages=(clang lld libclang-rt-dev libgl1 chromium
  openssh-client openssh-server ccache dpkg-dev file man-db zsh fish)

say() { printf 'dev: %s\n' "$*" >&2; }
fail() { say "$*"; exit 2; }
have() { command -v "$1" >/dev/null 2>&1; }

list_requirements() {
  cat >&2 <<'END'
dev: runoff builds with these; install the missing ones with your system's package manager:
  a C++20 compiler (GCC 12 or Clang 14, or later), CMake 3.22 or later, and Ninja
  the headers of CLI11, {fmt}, nlohmann/json, toml++, protozero, stb, Google Highway and Boost
  zlib, libjpeg-turbo and utf8proc
  for the tests: GoogleTest with GoogleMock, and Python 3.10 or later
END
}

# Elsewhere than on Debian and Ubuntu, the build itself finds out what is missing.
install_system() {
  have apt-get && have dpkg-query || return 0
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing with apt-get: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 ||
    say "that failed; if the next step does too, run as root: apt-get install ${missing[*]}"
}

make_environment() {
  "$venv/bin/python" -m pip --version >/dev/null 2>&1 && return
  python3 -c 'import ensurepip' 2>/dev/null || install_system python3-venv
  say "making $venv"
  python3 -m venv "$venv" >&2 && rm -f "$venv"/.installed-*
}

# Installs requirements/NAME.txt, unless that very list is already there.
install_python() {
  local list=$root/requirements/$1.txt stamp=$venv/.installed-$1
  [[ -x $venv/bin/python && -f $stamp && $(<"$stamp") == "$(<"$list")" ]] && return
  have python3 || { say "there is no python3"; return 1; }
  make_environment || return
  say "installing into ${venv#"$root/"}: $(grep -v '^#' "$list" | xargs)"
  local pip=("$venv/bin/python" -m pip install --quiet --disable-pip-version-check)
  # uv unpacks PyTorch several times sooner, but only pip reads pip.conf.
  { [[ $1 != run ]] && "${pip[@]}" uv && "$venv/bin/uv" pip install -q -p "$venv" -r "$list"; } >&2 ||
    "${pip[@]}" -r "$list" >&2 || return
  cp "$list" "$stamp"
}

# In an environment of its own, which install_python takes from this local variable.
install_apart() {
  local venv=$root/build/$1
  install_python "$1"
}

# They ship in this release of the package, which is unpacked apart from the one that the tests use.
install_node_tests() {
  local folder=$root/build/onnx-node-tests
  [[ ! -d $folder ]] || return 0
  say "installing ONNX's node tests"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps --no-compile \
    --upgrade --target "$folder.part" onnx==1.22.0 >&2 &&
    mv "$folder.part/onnx/backend/test/data/node" "$folder" && rm -rf "$folder.part"
}

# The wheels of other systems, unpacked, for the tests under Wine and QEMU.
install_foreign_runtimes() {
  local platform folder
  for platform in win_amd64 manylinux_2_28_aarch64; do
    folder=$root/build/downloads/$platform
    [[ ! -d $folder ]] || continue
    say "installing ONNX Runtime for $platform"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps --no-compile \
      --upgrade --only-binary=:all: --platform "$platform" --target "$folder.part" onnxruntime >&2
    mv "$folder.part" "$folder"
  done
}

# The ABI test holds our declarations against these. The wheel has no headers.
find_onnxruntime_headers() {
  local prefix=$root/build/onnxruntime-headers
  local headers=$prefix/include/onnxruntime/core/session
  [[ -z ${RUNOFF_ONNXRUNTIME_HEADERS:-} ]] && have micromamba || return 0
  if [[ ! -d $headers ]]; then
    say "installing ONNX Runtime's headers from conda-forge"
    micromamba create -q -y -p "$prefix" -c conda-forge --no-deps 'onnxruntime-cpp=*=*cpu*' >&2
  fi
  export RUNOFF_ONNXRUNTIME_HEADERS=$headers
}

# For the tests of the .NET binding.
find_dotnet() {
  local prefix=$root/build/dotnet
  ! have dotnet && have micromamba || return 0
  if [[ ! -x $prefix/lib/dotnet/dotnet ]]; then
    say "installing the .NET SDK from conda-forge"
    micromamba create -q -y -p "$prefix" -c conda-forge dotnet-sdk >&2
  fi
  export DOTNET_ROOT=$prefix/lib/dotnet PATH=$prefix/lib/dotnet:$PATH
}
