# Sourced by scripts/run and scripts/test. Each function installs only what is missing.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

# What Qt, OpenGL and videos need, under Debian's names.
window_packages=(
    fonts-dejavu-core libdbus-1-3 libegl1 libfontconfig1 libgl1 libgl1-mesa-dri libglx-mesa0
    libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-render-util0 libxcb-shape0
    libxcb-xinerama0 libxkbcommon-x11-0 libglib2.0-0 ffmpeg
)
test_packages=(openssh-client openssh-server xauth xdotool xvfb)

say() { echo "steelviz: $*" >&2; }

# install_system PACKAGE...: on Debian and Ubuntu. Where it may not, it prints the command.
install_system() {
    command -v dpkg-query >/dev/null || return 0
    local present package missing=() as_root=()
    # A renamed package, such as libglib2.0-0t64, provides its old name.
    present=$(dpkg-query --show --showformat='${db:Status-Abbrev}${Package}, ${Provides}\n' |
        sed -n 's/^.i //p' | tr -s ', ' '\n')
    for package; do
        grep -qxF -- "$package" <<<"$present" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    ((EUID == 0)) || as_root=(sudo --non-interactive)
    say "installing ${missing[*]}"
    if ! "${as_root[@]}" sh -c 'apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"' \
        sh "${missing[@]}" >&2; then
        say "could not install system packages. To do so, run:"
        echo "    sudo apt-get update && sudo apt-get install ${missing[*]}" >&2
    fi
}

# install_python EXTRAS: makes .venv, and installs the checkout into it, with "[dev]" or "".
install_python() {
    local extras=$1 python=${PYTHON:-python3} wanted
    wanted=$(echo "$root" | cat - "$root/pyproject.toml" "$root/constraints.txt" | cksum)
    [[ $(cat "$venv/installed$extras" 2>/dev/null) == "$wanted" ]] && return

    if ! "$venv/bin/python" -m pip --version &>/dev/null; then
        if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
            say "needs Python 3.11 or later. Name one with PYTHON=python3.12 $0"
            exit 2
        fi
        "$python" -c 'import ensurepip' 2>/dev/null || install_system python3-venv
        "$python" -m venv --clear "$venv" >&2
    fi
    say "installing Python packages into $venv"
    (cd "$root" && "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
        --constraint constraints.txt --editable ".$extras" >&2)
    echo "$wanted" | tee "$venv/installed" >"$venv/installed$extras"
}
