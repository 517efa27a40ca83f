# Shared by .ci/run and the suites.

# Tools that Debian does not package are built or unpacked here once.
TOOLS=${XDG_CACHE_HOME:-$HOME/.cache}/regimed-ci

# Installs those of the named Debian packages that are missing.
need() {
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}
