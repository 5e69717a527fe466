"""The variables through which programs find what a layer holds."""

import os
from collections.abc import Mapping
from pathlib import Path

_LIBRARIES = ("system/usr/lib/*-linux-*", "system/lib/*-linux-*", "system/usr/lib", "system/lib")
_PLACES = {
    "PATH": ("python/bin", "npm/bin", "system/usr/*bin", "system/*bin", "system/usr/games"),
    "PYTHONPATH": ("python", "system/usr/lib/python3/dist-packages"),
    "NODE_PATH": ("npm/lib/node_modules",),
    "PERL5LIB": ("system/usr/share/perl5", "system/usr/lib/*-linux-*/perl5/*"),
    "LD_LIBRARY_PATH": _LIBRARIES,
    "LIBRARY_PATH": _LIBRARIES,
    "CPATH": ("system/usr/include", "system/usr/include/*-linux-*"),
    "PKG_CONFIG_PATH": ("system/usr/lib/*-linux-*/pkgconfig", "system/usr/share/pkgconfig"),
    "XDG_DATA_DIRS": ("system/usr/share",),
}
_WHEN_UNSET = {"PATH": os.defpath, "XDG_DATA_DIRS": "/usr/local/share:/usr/share"}


def search_paths(
    layer: Path, env: Mapping[str, str], inherited: Mapping[str, str]
) -> dict[str, str]:
    """`env`, with the layer searched after the caller's directories and before the machine's."""
    variables = dict(env)
    for name, patterns in _PLACES.items():
        if found := [str(path) for pattern in patterns for path in sorted(layer.glob(pattern))]:
            machine = inherited.get(name) or _WHEN_UNSET.get(name)
            variables[name] = os.pathsep.join(filter(None, (env.get(name), *found, machine)))
    return variables
