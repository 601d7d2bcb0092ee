"""What to change on a machine that does not allow namespaces."""

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

_OLDEST_KERNEL = (5, 12)
_NOT_LINUX = (
    "Grade in a Linux virtual machine or container. On Windows, install autograder under WSL 2."
)
_OLD_KERNEL = "This kernel is Linux {}. Upgrade it to 5.12 or later, or grade on another machine."
_APPARMOR = """\
AppArmor keeps ordinary users from using namespaces, as on Ubuntu 24.04. Allow them for this \
Python with these two commands:
  echo 'abi <abi/4.0>, profile autograder "{}" flags=(unconfined) {{ userns, }}' \
| sudo tee /etc/apparmor.d/autograder
  sudo apparmor_parser -r /etc/apparmor.d/autograder
To allow them for every program instead, run:
  sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"""
_SWITCHED_OFF = """\
User namespaces are switched off. Switch them on, now and after a restart, with:
  echo '{}' | sudo tee /etc/sysctl.d/60-autograder.conf && sudo sysctl --system"""
_CONTAINED = """\
A container or a service manager keeps this process from using namespaces. Start a Docker \
container with:
  --security-opt seccomp=unconfined --security-opt apparmor=unconfined \
--security-opt systempaths=unconfined
With Podman, --security-opt 'unmask=/proc/*' is enough.
In a systemd unit, take out RestrictNamespaces, SystemCallFilter, ProtectProc, ProcSubset, \
ProtectKernelLogs and ProtectKernelTunables."""
_UNKNOWN = (
    "Ask the machine's administrator to allow user namespaces, so that "
    "`unshare --user --map-root-user --pid --fork --mount-proc true` succeeds."
)
_LIBSECCOMP = (
    "For the Landlock sandbox instead, install libseccomp, as with `sudo apt install libseccomp2`."
)
_SWITCHES = {"kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15000}


def remedy(refusals: Mapping[str, str], proc: Path = Path("/proc")) -> str:
    """`refusals` says why each kind of sandbox failed."""
    if sys.platform != "linux":
        return _NOT_LINUX

    def read(name: str) -> str:
        with suppress(OSError):
            return (proc / name).read_text(errors="replace").strip()
        return ""

    release = read("sys/kernel/osrelease") or os.uname().release
    if tuple(map(int, re.findall(r"\d+", release)[:2])) < _OLDEST_KERNEL:
        return _OLD_KERNEL.format(release)
    steps = [
        _SWITCHED_OFF.format(f"{name}={value}")
        for name, value in _SWITCHES.items()
        if read(f"sys/{name.replace('.', '/')}") == "0"
    ]
    filtered = re.search(r"^Seccomp:\s*2", read("self/status"), re.MULTILINE)
    masked = re.search(r" /proc/(?!sys/fs/binfmt_misc)", read("self/mounts"))
    if filtered or masked:
        steps.append(_CONTAINED)
    if read("sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
        steps.append(_APPARMOR.format(Path(sys.executable).resolve()))
    lacks_library = "libseccomp" in refusals.get("landlock", "")
    return "\n".join([*(steps or [_UNKNOWN]), *[_LIBSECCOMP] * lacks_library])
