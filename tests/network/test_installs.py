"""pip, npm and git with no set-up, against an index, a registry and a repository of our own."""

import io
import json
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from agent_sandbox.runtime.net.proxy.mirrors import Mirrors, basic
from tests.isolation.agents import Agent, plant
from tests.network.sites import CLOSED, OPEN, OperatorsProxy, Site
from tests.support.server import PINNED_CLIS, SYSTEM_PATH
from tests.support.sessions import both_clis

PASSWORD, TOKEN = "Pw7-of-the-index", "Tk4-of-the-registry"
WHEEL = "greeting-1.0-py3-none-any.whl"


def wheel():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("greeting.py", "print('from the index')")
        info = "greeting-1.0.dist-info"
        archive.writestr(
            f"{info}/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n"
        )
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")
    return data.getvalue()


def tarball(manifest):
    files = {"package.json": json.dumps(manifest), "index.js": "console.log('from the registry')"}
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()


@pytest.fixture(scope="module")
def index(authority):
    with Site(CLOSED, authority, basic("ci", PASSWORD).decode()) as index:
        index.pages["/simple/greeting/"] = f'<a href="/{WHEEL}">{WHEEL}</a>'.encode()
        index.pages[f"/{WHEEL}"] = wheel()
        yield index


@pytest.fixture(scope="module")
def registry(authority):
    """It has a name, behind the operator's proxy: through a proxy, npm cannot verify an address."""
    with Site(CLOSED, authority, f"Bearer {TOKEN}") as registry, OperatorsProxy(registry) as proxy:
        registry.address, registry.origin = "npm.corp.test", "https://npm.corp.test"
        registry.proxy = proxy.origin
        manifest = {"name": "greeting", "version": "1.0.0"}
        version = manifest | {"dist": {"tarball": f"{registry.origin}/greeting.tgz"}}
        listing = {"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
        registry.pages["/greeting"] = json.dumps(manifest | listing).encode()
        registry.pages["/greeting.tgz"] = tarball(manifest)
        yield registry


@pytest.fixture(scope="module")
def mirrored(serve_module, trusting, index, registry):
    """Its operator has opened nothing, and has only configured pip and npm."""
    path = f"{PINNED_CLIS}:{Path(sys.executable).parent}:{SYSTEM_PATH}"
    server = serve_module(start=False, PATH=path, **trusting)
    url = f"https://ci:{PASSWORD}@{index.address}/simple"
    pip = f"[global]\nindex-url = {url}\nextra-index-url = {url}\n"
    plant(server.home / ".config/pip/pip.conf", pip)
    npm = f"registry={registry.origin}/\n//{registry.address}/:_authToken=${{NPM_TOKEN}}\n"
    plant(server.home / ".npmrc", npm)
    server.configure(NPM_TOKEN=TOKEN, HTTPS_PROXY=registry.proxy, NO_PROXY=CLOSED)
    return server.start()


@both_clis
def test_pip_and_npm_install_from_the_machines_mirrors_without_their_passwords(
    mirrored, model, cli
):
    output = Agent(mirrored, model, cli).run("""
        python3 -m pip install -q --disable-pip-version-check --target lib greeting
        python3 lib/greeting.py
        npm install --no-audit --fetch-retries 0 --no-update-notifier --prefix . greeting
        node node_modules/greeting
        env; npm config list; python3 -m pip config list
    """)

    assert {"from the index", "from the registry"} <= set(output.splitlines()), output
    assert PASSWORD not in output
    assert TOKEN not in output


def test_a_mirrors_login_is_for_reading_only_and_is_not_echoed(mirrored, model, registry):
    output = Agent(mirrored, model).run(f"""
        curl -si {registry.origin}/echo
        curl -s -X PUT -w ' status %{{http_code}}' {registry.origin}/greeting
    """)

    assert "X-Echo: Bearer REDACTED" in output
    assert TOKEN not in output
    assert output.endswith("status 401")


@both_clis
def test_git_clones_over_https(open_server, model, cli, site, authority, tmp_path):
    plant(tmp_path / "README", "from the repository\n")
    git = "git -c user.name=a -c user.email=a@a.test"
    script = f"git init -q && git add . && {git} commit -qm first && git update-server-info"
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)
    host, files = site(OPEN, authority), filter(Path.is_file, tmp_path.glob(".git/**/*"))
    host.pages = {f"/{path.relative_to(tmp_path)}": path.read_bytes() for path in files}

    output = Agent(open_server, model, cli).run(f"git clone -q {host.origin}/.git c; cat c/README")

    assert output == "from the repository\n"


def test_system_files_are_read_and_one_with_a_password_is_hidden(tmp_path):
    pip = plant(tmp_path / "etc/pip.conf", "[global]\nindex-url = https://ci:p%40ss@pip.test/s\n")
    plant(tmp_path / "etc/npmrc", "registry=http://npm.test:4873\n; registry=http://old.test\n")
    plant(tmp_path / "etc/apt/sources.list", "deb http://apt.test/d x main\n# deb http://old.test/")
    plant(tmp_path / "etc/apt/sources.list.d/a.sources", "URIs: https://more.test/debian\n")
    plant(tmp_path / "etc/apt/auth.conf", "machine more.test/debian login apt password secret\n")

    mirrors = Mirrors({"PIP_EXTRA_INDEX_URL": "http://extra.test"}, tmp_path)

    opened = ["apt.test:80", "extra.test:80", "more.test:443", "npm.test:4873", "pip.test:443"]
    assert sorted(map(str, mirrors.targets)) == opened
    assert mirrors.hidden_files == [pip]
    assert mirrors.variables == {
        "PIP_INDEX_URL": "https://pip.test/s",
        "PIP_EXTRA_INDEX_URL": "http://extra.test",
    }
    assert mirrors.logins == {
        ("https", ("pip.test", 443)): basic("ci", "p@ss"),
        ("https", ("more.test", 443)): basic("apt", "secret"),
    }
