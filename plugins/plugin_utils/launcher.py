"""The shell commands that run and install the cached binary on a target. They need only a POSIX shell."""

from __future__ import annotations

import hashlib
import re
from shlex import quote

from . import binaries

# A script says what it does in one line, "KEELSON:<what>:<detail>". The binary's answer follows "run".
_SIGNAL = re.compile(r"^KEELSON:([a-z]+):(.*?)\r?$", re.MULTILINE)

# The first echo ends any line that an rc file left open. The task's PATH need not lead to the system's programs.
# The directory is entered first and checked second, so swapping its path afterwards achieves nothing.
_ENTER = """\
echo
say() { echo "KEELSON:$1:$2"; exit 0; }
path=$PATH PATH=$PATH:/usr/bin:/bin
case $(uname -sm) in %(cases)s *) say platform "$(uname -sm)";; esac
base=%(base)s bin=keelson-$sum
case $base in
"~"*) [ -O "$HOME" ] || say home "$HOME"; base=$HOME${base#?} mask=077 mode=700; dir=$base/keelson;;
*) dir=$base/keelson-$(id -u) mask=022 mode=1777;;
esac
export KEELSON_WORKDIR="$PWD"
[ -d "$dir" ] || (umask $mask; mkdir -p -m $mode "$base" && mkdir -m 700 "$dir" && chmod 00700 "$dir") 2>/dev/null
[ ! -L "$dir" ] && cd "$dir" 2>/dev/null || say unusable "$dir"
case $(ls -ld .) in drwx------*) [ -O . ];; *) false;; esac || say unusable "$dir"
"""

# With exec, a binary that a signal ends would make ssh exit with 255, which Ansible takes for a lost host.
_RUN = """\
[ -f $bin ] || say miss $arch
[ -x $bin ] || say noexec "$dir"
echo KEELSON:run:
PATH=$path ./$bin %(words)s
exit
"""

_VERIFY = """\
[ "$(sha256sum <$bin)" = "$sum  -" ] || say miss $arch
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


def run(cache_dir: str, *words: str) -> str:
    return _command(cache_dir, _RUN % {"words": " ".join(map(quote, words))})


def verify(cache_dir: str) -> str:
    """Return a command that says "miss" of a cached binary that is damaged."""
    return _command(cache_dir, _VERIFY)


def install(cache_dir: str, packed: bytes) -> str:
    """Return a command that reads the gzipped binary from standard input. Hashing it packed is half the work."""
    return _command(cache_dir, _INSTALL % {"digest": hashlib.sha256(packed).hexdigest()})


def signal(stdout: str) -> tuple[str, str]:
    """Return what a script said, or two empty strings. The detail of "run" is all that the binary printed."""
    found = _SIGNAL.search(stdout)
    if not found:
        return "", ""
    return found[1], stdout[found.end() :] if found[1] == "run" else found[2]


def _command(cache_dir: str, script: str) -> str:
    cases = [
        "|".join(f'"Linux {name}"' for name in binaries.ARCHITECTURES[architecture])
        + f") arch={architecture} sum={digest};;"
        for architecture, digest in binaries.digests().items()
    ]
    whole = _ENTER % {"cases": " ".join(cases), "base": quote(cache_dir)} + script
    # The command passes through a login shell, which may be tcsh or one that `sudo -i` starts. Those act on
    # newlines, "$" and "!" even inside quotes, so such characters travel in octal.
    octal = "".join(
        chr(byte) if 32 <= byte < 127 and byte not in b"$!'\"`\\%" else f"\\{byte:03o}" for byte in whole.encode()
    )
    return "/bin/sh -c " + quote(f"eval \"`printf '{octal}'`\"")
