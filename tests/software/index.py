"""A Python index, an npm registry and an apt repository on loopback, with packages of our own."""

import hashlib
import io
import json
import subprocess
import tarfile
import zipfile

from tests.isolation.agents import plant
from tests.network.sites import Site


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


class Index(Site):
    def __init__(self, root):
        super().__init__()
        self._root = root
        self.pages["/apt/Packages"] = b""
        self.settings = self.settings_in(root)

    def settings_in(self, root):
        """The variables of a machine whose mirrors are here, with apt's files under `root`."""
        plant(root / "etc/sources.list", f"deb [trusted=yes] {self.origin}/apt /\n")
        return {
            "PIP_INDEX_URL": f"{self.origin}/simple",
            "npm_config_registry": f"{self.origin}/npm/",
            "APT_CONFIG": plant(root / "apt.conf", f'Dir::Etc "{root}/etc";\n'),
        }

    def downloads(self, name):
        return sum(r.path.startswith(f"/{name}-") for r in self.requests)

    def add_python(self, name, source, **more):
        """A module, with a command of its name that calls its `main`."""
        info, wheel = f"{name}-1.0.dist-info", f"{name}-1.0-py3-none-any.whl"
        files = {
            f"{name}.py": source,
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
            f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
            f"{info}/RECORD": "",
        }
        self.pages[f"/simple/{name}/"] = f'<a href="/{wheel}">{wheel}</a>'.encode()
        self.pages[f"/{wheel}"] = zipped(files | more)

    def add_npm(self, name, source):
        manifest = {"name": name, "version": "1.0.0", "bin": {name: "index.js"}}
        files = {"package.json": json.dumps(manifest), "index.js": f"#!/usr/bin/env node\n{source}"}
        with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
            for path, text in files.items():
                entry = tarfile.TarInfo(f"package/{path}")
                entry.size = len(text)
                archive.addfile(entry, io.BytesIO(text.encode()))
        version = manifest | {"dist": {"tarball": f"{self.origin}/{name}-1.tgz"}}
        listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
        self.pages[f"/npm/{name}"] = json.dumps(listing).encode()
        self.pages[f"/{name}-1.tgz"] = data.getvalue()

    def add_system(self, name, script, depends=None):
        """Its command is an absolute link to the script."""
        tree, file = self._root / name, self._root / f"{name}.deb"
        control = f"Package: {name}\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: a\n"
        control += f"Depends: {depends}\n" if depends else ""
        plant(tree / "DEBIAN/control", control)
        plant(tree / f"usr/share/{name}/run", f"#!/bin/sh\n{script}\n").chmod(0o755)
        (tree / "usr/bin").mkdir()
        (tree / "usr/bin" / name).symlink_to(f"/usr/share/{name}/run")
        subprocess.run(["dpkg-deb", "--build", tree, file], check=True, capture_output=True)
        data = self.pages[f"/apt/{file.name}"] = file.read_bytes()
        digest = hashlib.sha256(data).hexdigest()
        entry = f"{control}Filename: {file.name}\nSize: {len(data)}\nSHA256: {digest}\n\n"
        self.pages["/apt/Packages"] += entry.encode()
