"""The shell scripts that run and install the cached binary on a target. They need only a POSIX shell."""

from __future__ import annotations

import hashlib
import re
from shlex import quote

from . import binaries

# When a script cannot run the binary it prints one line, "KEELSON:<what>:<detail>", and exits 0.
_SIGNAL = re.compile(r"^KEELSON:([a-z]+):(.*?)\r?$", re.MULTILINE)

# The directory is entered first and checked second, so swapping its path afterwards achieves nothing.
_ENTER = """\
say() { echo "KEELSON:$1:$2"; exit 0; }
case $(uname -sm) in %(cases)s *) say platform "$(uname -sm)";; esac
base=%(base)s
case $base in
"~"*) [ -O "$HOME" ] || say home "$HOME"; base=$HOME${base#?}; dir=$base/keelson;;
*) dir=$base/keelson-$(id -u);;
esac
export KEELSON_WORKDIR="$PWD"
[ -d "$dir" ] || (umask 077; mkdir -p "$base" && mkdir "$dir" && chmod 00700 "$dir") 2>/dev/null
[ ! -L "$dir" ] && cd "$dir" 2>/dev/null || say unusable "$dir"
case $(ls -ld .) in drwx------*) [ -O . ];; *) false;; esac || say unusable "$dir"
"""

_RUN = """\
[ -f $bin ] || say miss $arch
[ -x $bin ] || say noexec "$dir"
exec ./$bin %(words)s
"""

# The two newest other versions stay, so that controllers on different releases do not evict each other.
_INSTALL = """\
umask 077
[ "$(tee new-$$.gz | sha256sum)" = "%(digest)s  -" ] && gzip -df new-$$.gz && chmod 700 new-$$ &&
{ sync new-$$ 2>/dev/null; mv -f new-$$ $bin; } || { rm -f new-$$ new-$$.gz; say damaged "$dir"; }
ls -t | grep -E '^keelson-[0-9a-f]{64}$' | grep -vx $bin | tail -n +3 | xargs rm -f
find . -name 'new-[0-9]*' -mmin +60 -exec rm -f {} +
"""

_SETTING = "Set the variable keelson_cache_dir to a directory that this user can write to and run programs from."
PROBLEMS = {
    "platform": "keelson.kube runs on Linux, on amd64 and arm64. This host is {}.",
    "home": "This user has no home directory of its own ({}) to keep the keelson binary in. " + _SETTING,
    "unusable": "The cache directory {} cannot be made, or is not this user's own with mode 0700. " + _SETTING,
    "noexec": "Programs cannot run from {}, which is probably mounted noexec. " + _SETTING,
    "damaged": "The keelson binary did not arrive whole in {}. Check that the disk has room, "
    "and that the host has gzip and sha256sum.",
    "miss": "The keelson binary for {} vanished from the host's cache straight after it was put there.",
}


def run_script(cache_dir: str, *words: str) -> str:
    return _enter(cache_dir) + _RUN % {"words": " ".join(map(quote, words))}


def install_script(cache_dir: str, packed: bytes) -> str:
    """Return a script that reads the gzipped binary from standard input. Hashing it packed is half the work."""
    return _enter(cache_dir) + _INSTALL % {"digest": hashlib.sha256(packed).hexdigest()}


def signal(stdout: str) -> tuple[str, str]:
    """Return what a script said in place of running the binary, or two empty strings."""
    found = _SIGNAL.search(stdout)
    return (found[1], found[2]) if found else ("", "")


def _enter(cache_dir: str) -> str:
    cases = [
        "|".join(f'"Linux {name}"' for name in binaries.ARCHITECTURES[architecture])
        + f") arch={architecture} bin=keelson-{digest};;"
        for architecture, digest in binaries.digests().items()
    ]
    return _ENTER % {"cases": " ".join(cases), "base": quote(cache_dir)}
