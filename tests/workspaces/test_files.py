"""Files are written below the workspace and nowhere else, and listed page by page."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.workspaces.calls import bound, create, differences, hosted, inline, names_in, refused

PATH_REFUSED = (400, "agents.path_refused", "path")
FILE_EXISTS = (400, "agents.file_exists", "path")
DIRECTORIES = [".git", ".codex", ".claude", ".cursor", ".qwen", ".qoder", ".ssh", ".agents"]
FILES = [".mcp.json", "AGENTS.md", "AGENTS.override.md", "QWEN.md", ".bashrc", ".zshrc", ".profile"]


@pytest.fixture
def files(client):
    return client.beta.agents.environments.files


def paths(listing):
    return [file.path.removeprefix("/workspace/") for file in listing]


def fill(directory, names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(name)


@pytest.mark.parametrize("path", ["/workspace/a/b ü.bin", "a/b ü.bin"])
def test_a_file_lands_below_the_workspace(files, environment, workspace, path):
    file = files.create(environment.id, **inline(path, b"\x00\xff"))

    assert (file.path, file.size_bytes) == ("/workspace/a/b ü.bin", 2)
    assert differences(file) == ["local_workspace", "no_overwrite"]
    assert names_in(workspace) == ["a", "a/b ü.bin"]
    assert (workspace / "a/b ü.bin").read_bytes() == b"\x00\xff"


def test_the_same_bytes_succeed_and_others_never_overwrite(files, environment, workspace):
    first = files.create(environment.id, **inline("a", b"one"))
    assert files.create(environment.id, **inline("a", b"one")) == first
    for other in (b"two", b"on", b"one more", b""):
        assert refused(files.create, environment.id, **inline("a", other)) == FILE_EXISTS
    assert (workspace / "a").read_bytes() == b"one"


def test_of_racing_writers_exactly_one_wins(files, environment, workspace):
    def write(data):
        try:
            return files.create(environment.id, **inline("new/a", data)) and data
        except openai.BadRequestError as error:
            assert error.code == "agents.file_exists"

    with ThreadPoolExecutor(8) as pool:
        winners = list(filter(None, pool.map(write, [bytes([n]) * 200_000 for n in range(8)])))

    assert winners == [(workspace / "new/a").read_bytes()]
    assert names_in(workspace) == ["new", "new/a"]


def test_no_link_is_followed_anywhere_on_the_path(files, environment, workspace, outside):
    fill(workspace, ["real/file"])
    (workspace / "real/out").symlink_to(outside)
    (workspace / "in").symlink_to("real")
    (workspace / "same").symlink_to(outside / "private.txt")
    (workspace / "dangling").symlink_to(outside / "new")

    for path in ("real/out/new", "real/out/deep/new", "in/new", "same", "dangling"):
        assert refused(files.create, environment.id, **inline(path, b"private")) == PATH_REFUSED
    assert refused(files.list, environment.id, path="/workspace/real/out") == PATH_REFUSED
    assert names_in(outside) == ["private.txt"]


def test_a_fifo_or_a_directory_in_the_way_is_refused_at_once(files, environment, workspace):
    os.mkfifo(workspace / "fifo")
    fill(workspace, ["directory/file"])
    for path in ("fifo", "fifo/below", "directory", "directory/file/below"):
        assert refused(files.create, environment.id, **inline(path, b"")) == FILE_EXISTS


@pytest.mark.parametrize("name", [*(f"{name}/x" for name in DIRECTORIES), *FILES, ".git"])
def test_what_steers_the_next_turn_is_refused_at_any_depth_and_case(
    files, environment, workspace, name
):
    for path in (name, f"/workspace/{name}", f"a/b/{name}", name.swapcase(), f"a/{name.title()}"):
        assert refused(files.create, environment.id, **inline(path)) == PATH_REFUSED
    assert names_in(workspace) == []


@pytest.mark.parametrize("name", [".gitignore", ".github/ci.yml", "MY_AGENTS.md", "a.git/b"])
def test_names_that_only_look_alike_are_written(files, environment, workspace, name):
    files.create(environment.id, **inline(name))
    assert (workspace / name).is_file()


def test_paths_that_no_file_can_have_are_refused(files, environment, workspace):
    for path in ("", "/workspace", "/workspace/", "a/", "a\0b", "é" * 200, "a/" * 100 + "b"):
        assert refused(files.create, environment.id, **inline(path))[::2] == (400, "path"), path
    assert names_in(workspace) == []


def test_the_size_limit_is_exact_and_set_by_a_variable(files, environment, ann):
    too_large = (400, "agents.file_too_large", "data")
    limit = 10 * 1024 * 1024
    assert files.create(environment.id, **inline("a", bytes(limit))).size_bytes == limit
    assert refused(files.create, environment.id, **inline("b", bytes(limit + 1))) == too_large

    small = create(ann, hosted()).id
    write = ann.beta.agents.environments.files.create
    assert refused(write, small, **inline("a", bytes(1001))) == too_large


@pytest.mark.parametrize("data", ["a", "a$==", "é", "YQ==YQ=="])
def test_data_that_is_not_base64_is_refused(files, environment, data):
    refusal = refused(files.create, environment.id, type="inline", path="a", data=data)
    assert refusal == (400, "invalid_value", "data")


def test_the_list_holds_only_regular_files_outside_control_directories(
    files, environment, workspace, outside
):
    fill(workspace, ["a", "AGENTS.md", *(f"sub/{name.upper()}/x" for name in DIRECTORIES)])
    (workspace / "link").symlink_to(outside)
    (workspace / "file-link").symlink_to(outside / "private.txt")
    os.mkfifo(workspace / "fifo")

    assert paths(files.list(environment.id)) == ["a", "AGENTS.md"]
    assert paths(files.list(environment.id, path="/workspace/sub/.GIT")) == []


@pytest.mark.parametrize("order", ["asc", "desc"])
@pytest.mark.parametrize("limit", [1, 2, 100])
def test_pages_give_each_file_once_in_the_order_of_its_names(
    files, environment, workspace, order, limit
):
    names = ["B", "a/a/a", "a/a.b", "a/z", "a-b", "a.txt", "b/c", "\udcff/x", "\udcff/y"]
    fill(workspace, names[:-2])
    (workspace / "\udcff").mkdir()
    for name in names[-2:]:
        (workspace / name).touch()
    shown = [name.replace("\udcff", "\ufffd") for name in names][:: 1 if order == "asc" else -1]

    assert paths(files.list(environment.id, order=order, limit=limit)) == shown
    below = files.list(environment.id, order=order, limit=limit, path="/workspace/a")
    assert paths(below) == [name for name in shown if name.startswith("a/")]


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_the_pages_of_a_large_directory_show_a_file_that_comes_meanwhile(
    files, environment, workspace, order
):
    names = [f"{number:04}" for number in range(1500)]
    fill(workspace, names)
    late = "1499+" if order == "asc" else "0000+"

    seen = []
    for page in files.list(environment.id, order=order, limit=100).iter_pages():
        seen += paths(page.data)
        if len(seen) == 1300:
            (workspace / late).touch()

    assert seen == sorted([*names, late], reverse=order == "desc")


def test_a_token_survives_its_file_and_fits_only_its_own_list(files, environment, workspace):
    fill(workspace, ["a/1", "a/2", "b/1"])
    token = files.list(environment.id, order="asc", limit=1).next
    shutil.rmtree(workspace / "a")

    assert paths(files.list(environment.id, order="asc", page=token)) == ["b/1"]
    for query in (
        {"page": token, "order": "desc"},
        {"page": token, "order": "asc", "path": "/workspace/b"},
        {"page": "nonsense"},
    ):
        refusal = refused(files.list, environment.id, **query)
        assert refusal == (400, "agents.invalid_cursor", "page")


NAMES = st.sampled_from(["a", "b", "..", ".", "", "link", "workspace", ".GiT", "agents.MD", "\\"])
SEGMENTS = st.lists(
    NAMES | st.text(st.characters(codec="utf-8", exclude_characters="/")), max_size=4
)


def test_no_path_writes_anywhere_but_where_it_says(client, files, tmp_path):
    # Four `..` cannot climb out of the test's own directory from here.
    workspace = tmp_path / "1/2/3/4/workspace"
    id = create(client, bound(workspace)).id

    @settings(max_examples=150, deadline=None, derandomize=True, database=None)
    @given(st.sampled_from(["", "/workspace/"]), SEGMENTS)
    def check(prefix, segments):
        shutil.rmtree(workspace)
        workspace.mkdir()
        (workspace / "link").symlink_to("..")
        path = prefix + "/".join(segments).lstrip("/")
        before = set(tmp_path.rglob("*"))
        try:
            answer = files.create(id, **inline(path))
        except openai.BadRequestError as error:
            assert error.param == "path"
            assert set(tmp_path.rglob("*")) == before
            return
        target = workspace / path.removeprefix("/workspace/")
        assert answer.path == f"/workspace/{target.relative_to(workspace)}"
        assert target == target.resolve() and target.read_bytes() == b"x"
        assert set(tmp_path.rglob("*")) - before <= {target, *target.parents}
        assert ".git" not in map(str.lower, target.parts) and target.name.lower() != "agents.md"
        assert paths(files.list(id)) == [str(target.relative_to(workspace))]

    check()
