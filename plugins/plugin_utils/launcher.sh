# shellcheck shell=sh
# shellcheck disable=SC3067 # dash, ash and bash all have test -O
# shellcheck disable=SC2015 # in each A && B || C, C is meant for a failure of either
# Verifies the cached binary on a target, runs it, or installs and then runs it.
# launcher.py fills in the words between @ signs.
# It says what it does in one line, "KEELSON:<what>:<detail>". The binary's answer follows "run".

# This ends any line that an rc file left open.
echo
say() { echo "KEELSON:$1:$2"; exit 0; }
# A terminal would mangle the input, and never end it.
[ ! -t 0 ] || say terminal
# The task's PATH need not lead to the system's programs.
path=$PATH PATH=$PATH:/usr/bin:/bin
# From Linux 6.1 a file spares the fork.
read -r machine 2>/dev/null </proc/sys/kernel/arch && machine="Linux $machine" || machine=$(uname -sm)
case $machine in
"Linux x86_64" | "Linux amd64") arch=amd64 full=@keelson-linux-amd64@ small=@small-linux-amd64@;;
"Linux aarch64" | "Linux arm64") arch=arm64 full=@keelson-linux-arm64@ small=@small-linux-arm64@;;
*) say platform "$machine";;
esac
base=@base@
# Another user could swap whatever lies in their home.
case $base in "~"*) [ -O "$HOME" ] || base=/var/tmp;; esac
case $base in
"~"*) base=$HOME${base#?} mask=077 mode=700; dir=$base/keelson;;
*) dir=$base/keelson-$(id -u) mask=022 mode=1777;;
esac
export KEELSON_WORKDIR="$PWD"
# shellcheck disable=SC2174 # the umask covers the parents
[ -d "$dir" ] || (umask $mask; mkdir -p -m $mode "$base" && mkdir -m 700 "$dir" && chmod 00700 "$dir") 2>/dev/null
# The directory is entered first and checked second, so swapping its path afterwards achieves nothing.
[ ! -L "$dir" ] && cd "$dir" 2>/dev/null || say unusable "$dir"
case $(LC_ALL=C ls -ldn .) in drwx------*) [ -O . ];; *) false;; esac || say unusable "$dir"

# A host that has the full binary needs no other.
kind=@kind@
[ -n "$kind" ] || { [ -f keelson-$full ] && kind=keelson || kind=@least@; }
[ $kind = small ] && sum=$small || sum=$full
bin=$kind-$sum
miss() { [ $kind = small ] && command -v xz >/dev/null && say miss $kind-linux-$arch.xz || say miss $kind-linux-$arch.gz; }

# shellcheck disable=SC2194 # launcher.py fills it in
case @verb@ in
verify)
  [ "$(sha256sum <$bin)" = "$sum  -" ] || miss
  exit;;
install)
  # Standard input has the packed binary, and then its arguments. Unlike head, dd never reads too far.
  # Hashing the binary packed is half the work.
  new=new-$$.@suffix@
  (umask 077; dd of=$new bs=@size@ count=1 iflag=fullblock 2>/dev/null) &&
  [ "$(sha256sum <$new)" = @digest@"  -" ] && @unpacker@ -df $new && chmod 700 new-$$ &&
  { sync new-$$ 2>/dev/null; mv -f new-$$ $bin; } || { rm -f new-$$ $new; say damaged "$dir"; }
  if [ "$(echo *)" != $bin ]; then
    # The two newest other versions stay, so that controllers on different releases do not evict each other.
    # shellcheck disable=SC2010 # only ls sorts by time, and grep passes only our own names
    ls -t | grep -E "^$kind-[0-9a-f]{64}$" | grep -vx $bin | tail -n +3 | xargs rm -f
    find . -name 'new-[0-9]*' -mmin +60 -exec rm -f {} +
  fi;;
esac

[ -f $bin ] || miss
[ -x $bin ] || say noexec "$dir"
echo KEELSON:run:
# With exec, a binary that a signal ends would make ssh exit with 255, which Ansible takes for a lost host.
PATH=$path ./$bin @module@ -
exit
