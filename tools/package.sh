# Builds the packages for other machines. Sourced by ./dev, after setup.sh.

windows_packages=(g++-mingw-w64-x86-64-posix llvm nasm dpkg-dev)
arm64_packages=(g++-aarch64-linux-gnu qemu-user dpkg-dev)
linux_packages=()
# Debian 11 has glibc 2.31, as JetPack 5 and Ubuntu 20.04 do.
old_release=bullseye
downloads=$root/build/downloads

# debian_apt RELEASE ARCHITECTURE ARGS...: apt-get on lists of its own, into the current folder.
debian_apt() {
  local state=$downloads/apt-$1-$2 mirror=${RUNOFF_DEBIAN_MIRROR:-}
  [[ -n $mirror ]] || mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  [[ -n $mirror ]] || fail "packaging needs a mirror of Debian; name it in RUNOFF_DEBIAN_MIRROR"
  local apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$state"
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o "Dir::State::Status=/dev/null"
    -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "APT::Sandbox::User=$(id -un)")
  local kind=deb
  [[ $3 != source ]] || kind=deb-src
  mkdir -p "$state/lists/partial"
  echo "$kind [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >"$state/sources.list"
  "${apt[@]}" update >&2 && "${apt[@]}" "${@:3}" >&2 ||
    fail "$mirror does not give $1's packages; name a mirror that does in RUNOFF_DEBIAN_MIRROR"
}

# fetch_once NAME COMMAND...: what the command leaves in the current folder becomes downloads/NAME.
fetch_once() {
  [[ ! -d $downloads/$1 ]] || return 0
  say "fetching $1"
  rm -rf "$downloads/$1.part"
  mkdir -p "$downloads/$1.part"
  (cd "$downloads/$1.part" && "${@:2}")
  mv "$downloads/$1.part" "$downloads/$1"
}

unpack_old_glibc() {
  local package link
  debian_apt "$old_release" "$1" download libc6 libc6-dev libgcc-s1 libstdc++6
  for package in *.deb; do dpkg-deb -x "$package" . && rm "$package"; done
  # Absolute ones would lead to this machine's own.
  find . -lname '/*' | while read -r link; do ln -sfr ".$(readlink "$link")" "$link"; done
}

unpack_sources() {
  local name
  debian_apt bookworm amd64 source --download-only libjpeg-turbo utf8proc zlib
  for name in libjpeg-turbo utf8proc zlib; do
    dpkg-source -q --no-check -x "$name"_*.dsc "$name" >/dev/null
  done
}

have_nvcc() { have nvcc || [[ -x /usr/local/cuda/bin/nvcc ]]; }

# package TARGET [--no-cuda] [CMAKE_SETTING...]
package() {
  local -n needed=$1_packages
  local settings=(-DRUNOFF_CUDA=REQUIRED "${@:2}") architecture=amd64
  if [[ ${2:-} == --no-cuda ]]; then
    settings=(-DRUNOFF_CUDA=OFF "${@:3}")
  elif ! have_nvcc; then
    fail "the CUDA kernels need nvcc; install the CUDA toolkit, or give --no-cuda"
  fi
  install_system "${build_packages[@]}" "${needed[@]}"
  [[ $1 != arm64 ]] || architecture=arm64
  if [[ $1 != windows ]]; then
    fetch_once "glibc-$architecture" unpack_old_glibc "$architecture"
    settings+=("-DRUNOFF_OLD_GLIBC=$downloads/glibc-$architecture")
  fi
  if [[ $1 != linux ]]; then
    fetch_once sources unpack_sources
    settings+=("-DRUNOFF_jpeg_SOURCE=$downloads/sources/libjpeg-turbo"
      "-DRUNOFF_utf8proc_SOURCE=$downloads/sources/utf8proc" "-DRUNOFF_zlib_SOURCE=$downloads/sources/zlib")
  fi
  build "$1" "${settings[@]}"
  (cd "$root/build-$1" && cpack -B packed >/dev/null)
  mkdir -p "$root/dist"
  local file
  for file in "$root/build-$1"/packed/runoff-*; do
    mv "$file" "$root/dist/"
    say "wrote dist/${file##*/}"
  done
}

package_dotnet() {
  local target
  find_dotnet
  have dotnet || fail "the NuGet package needs the .NET SDK, 8 or later"
  for target in linux arm64 windows; do package "$target" "$@"; done
  pack_dotnet
}

# From the three builds as they stand.
pack_dotnet() {
  DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_GENERATE_ASPNET_CERTIFICATE=false \
    dotnet pack "$root/bindings/dotnet/Runoff" -o "$root/dist" --nologo \
    --disable-build-servers -v quiet -p:RunoffAllSystems=true >&2
  say "wrote the NuGet package to dist/"
}

# The sources with all that they need, for tools/check_gpu.py on a machine without a network.
package_gpu() {
  local stage=$root/build/runoff-gpu-check library
  prepare_tests libgl1 dpkg-dev
  install_python all
  fetch_once sources unpack_sources
  rm -rf "$stage"
  mkdir -p "$stage/bundled/include" "$root/dist"
  git -C "$root" ls-files -z | tar -C "$root" --null -T - -c | tar -C "$stage" -x
  for library in boost CLI fmt hwy nlohmann protozero stb toml++; do
    cp -r "/usr/include/$library" "$stage/bundled/include/"
  done
  cp -r "$downloads"/sources/*/ /usr/src/googletest "$stage/bundled/"
  "$venv/bin/python" -W ignore "$root/tools/gpu_models.py" "$stage/bundled/models" >&2
  tar -C "$root/build" -czf "$root/dist/runoff-gpu-check.tar.gz" runoff-gpu-check
  rm -rf "$stage"
  say "wrote dist/runoff-gpu-check.tar.gz; unpack it there, and run python3 tools/check_gpu.py"
}
