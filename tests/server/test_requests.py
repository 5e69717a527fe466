"""What any client can send, right or wrong, on the way to a handler."""

import json
import socket

import pytest

AGENTS = "/v1/agents"
AGENT = b'{"model": "codex"}'
JSON = {"Content-Type": "application/json"}
CANARY = "canary-7f3a9c"


def refusal(answer):
    error = answer.json()["error"]
    return answer.status_code, error["code"], error["param"]


@pytest.mark.parametrize(
    "content_type",
    [None, "application/JSON", "application/json; charset=utf-8", "application/json ;charset=x"],
)
def test_json_is_read_and_validated_however_its_type_is_spelled(server, content_type):
    headers = {"Content-Type": content_type} if content_type else {}
    good = '{"model": "codex", "name": "代理"}'.encode()
    assert server.http.post(AGENTS, content=good, headers=headers).json()["name"] == "代理"
    bad = server.http.post(AGENTS, content=b'{"model": 7}', headers=headers)
    assert refusal(bad) == (400, "invalid_type", "model")


def test_another_media_type_is_refused_with_the_right_one_named(server):
    answer = server.http.post(AGENTS, data={"model": "codex"})
    assert refusal(answer) == (415, "unsupported_media_type", None)
    assert "application/json" in answer.json()["error"]["message"]


def test_a_chunked_body_is_read(server):
    answer = server.http.post(AGENTS, content=iter([AGENT[:5], AGENT[5:]]), headers=JSON)
    assert answer.json()["model"] == "codex"


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b'{"model": "\xff"}',
        b'{"model": NaN}',
        b'{"model": "\\ud800"}',
        b'{"model": 1e999}',
        b'{"model": %b}' % (b"9" * 5000),
    ],
    ids=["empty", "cut", "not-utf8", "nan", "surrogate", "exponent", "digits"],
)
def test_what_is_not_json_is_a_400(server, body):
    answer = server.http.post(AGENTS, content=body, headers=JSON)
    assert refusal(answer) == (400, "invalid_json", None)
    assert answer.headers["x-should-retry"] == "false"


@pytest.mark.parametrize("body", [b"null", b"[]", b'"codex"', b"9" * 5000])
def test_json_that_is_no_object_is_a_400(server, body):
    assert server.http.post(AGENTS, content=body, headers=JSON).status_code == 400


def test_nesting_is_refused_one_level_past_the_limit(server):
    def nested(levels):
        body = '{"model": ' + "[" * (levels - 1) + "]" * (levels - 1) + "}"
        return refusal(server.http.post(AGENTS, content=body, headers=JSON))[1]

    assert (nested(64), nested(65)) == ("invalid_type", "agents.too_deep")


def test_nesting_that_the_parser_cannot_follow_is_too_deep(server):
    answer = server.http.post(AGENTS, content=b"[" * 50_000, headers=JSON)
    assert refusal(answer) == (400, "agents.too_deep", None)


def test_bad_json_is_refused_with_the_place_of_the_mistake(server):
    answer = server.http.post(AGENTS, content=b'{\n  "model": codex}', headers=JSON)
    assert "(line 2, column 12)" in answer.json()["error"]["message"]


def test_too_many_values_are_refused_before_validation(server):
    answer = server.http.post(AGENTS, json={"model": "codex", "tools": [{}] * 100_000})
    assert refusal(answer) == (413, "payload_too_large", None)


def raw(server, request):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(request.encode())
        return connection.recv(65536).decode()


def test_a_stated_length_past_the_limit_is_refused_before_the_body_is_sent(server):
    head = f"POST {AGENTS} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {2**30}\r\n\r\n"
    assert raw(server, head).startswith("HTTP/1.1 413")


def test_a_chunked_body_is_refused_once_it_passes_the_limit(server):
    answer = server.http.post(AGENTS, content=(b" " * 2**20 for _ in range(33)), headers=JSON)
    assert refusal(answer) == (413, "payload_too_large", None)


def test_even_the_answer_to_broken_http_is_marked_local(server):
    answer = raw(server, "NOT HTTP\r\n\r\n")
    assert answer.startswith("HTTP/1.1 400")
    assert "x-agent-sandbox-local: 1" in answer


def mcp(**transport):
    transport = {"type": "http", "server_url": "https://mcp.invalid/", **transport}
    return {"type": "mcp", "server_label": "docs", "transport": transport}


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"name": [CANARY]}, "name"),
        ({"surprise": CANARY}, "surprise"),
        ({"service_tier": CANARY}, "service_tier"),
        ({"tools": [mcp(), {"type": CANARY}]}, "tools[1].type"),
        ({"tools": [{"server_label": CANARY}]}, "tools[0].type"),
        ({"tools": [mcp(type=CANARY)]}, "tools[0].transport.type"),
        ({"tools": [mcp(headers={"X-Key": [CANARY]})]}, "tools[0].transport.headers.X-Key"),
        ({"tools": [mcp() | {"server_label": "docs\n"}]}, "tools[0].server_label"),
    ],
)
def test_a_refusal_names_the_field_and_never_its_value(server, fields, param):
    answer = server.http.post(AGENTS, json={"model": "codex", **fields})
    assert (answer.status_code, answer.json()["error"]["param"]) == (400, param)
    assert CANARY not in answer.text + server.log


def test_a_long_unknown_key_is_cut_short(server):
    answer = server.http.post(AGENTS, json={"model": "codex", "k" * 5000: 1})
    assert refusal(answer) == (400, "unknown_parameter", "k" * 64)


def test_a_refusal_names_the_switch_that_lifts_it(server, full_server):
    body = {"model": "codex", "multi_agent": {"enabled": True}}
    message = server.http.post(AGENTS, json=body).json()["error"]["message"]
    assert "ABX_AGENTS_FEATURES=multi_agent" in message
    assert full_server.http.post(AGENTS, json=body).status_code == 200


@pytest.mark.parametrize(
    ("query", "param"),
    [
        ("limit=1&limit=2", "limit"),
        ("limit=1_0", "limit"),
        ("limit=٣", "limit"),
        ("limit=", "limit"),
        ("limit[]=1", "limit"),
        ("limit=101", "limit"),
        ("order=up", "order"),
        ("colour=red", "colour"),
        ("metadata=a&metadata[b]=c", "metadata"),
        ("after=%ff", None),
    ],
)
def test_a_bad_query_is_refused_by_name(server, query, param):
    answer = server.http.get(f"/v1/agents/sessions?{query}")
    assert (answer.status_code, answer.json()["error"]["param"]) == (400, param)


def test_lists_and_maps_in_a_query_are_read_as_the_sdk_writes_them(server):
    vault = server.http.post("/v1/vaults", json={"metadata": {"a[b]": "c d"}}).json()
    for status in ({"status": "active"}, {"status[]": ["active", "archived"]}):
        page = server.http.get("/v1/vaults", params={"metadata[a[b]]": "c d", **status}).json()
        assert [entry["id"] for entry in page["data"]] == [vault["id"]]


@pytest.mark.parametrize(
    ("content_type", "body"),
    [("multipart/form-data", b"x"), ("multipart/form-data; boundary=b", b"--b\r\nbroken")],
)
def test_broken_multipart_is_a_400(server, content_type, body):
    answer = server.http.post("/v1/files", content=body, headers={"Content-Type": content_type})
    assert answer.status_code == 400


def test_a_form_must_hold_a_file_where_the_spec_has_one(server):
    form = {"purpose": (None, "user_data"), "file": (None, "text")}
    assert refusal(server.http.post("/v1/files", files=form)) == (400, "invalid_type", "file")
    form["file"] = ("a.bin", b"\x00\xff")
    assert server.http.post("/v1/files", files=form).json()["bytes"] == 2


def test_a_body_that_an_operation_would_ignore_is_refused(server):
    path = f"{AGENTS}/{server.http.post(AGENTS, content=AGENT).json()['id']}"
    answer = server.http.request("DELETE", path, content=json.dumps({"dry_run": True}))
    assert refusal(answer) == (400, "unknown_parameter", "dry_run")
    assert server.http.get(path).status_code == 200


def test_a_wrong_method_does_not_fall_through_to_a_sibling_route(server):
    answer = server.http.delete("/v1/agents/sessions")
    assert refusal(answer) == (405, "method_not_allowed", None)
    assert answer.headers["allow"] == "GET, POST"


@pytest.mark.parametrize("path", ["/v1/agents/", "/v1/agents/sessions/", "/v1/embeddings", "/v1"])
def test_an_unknown_path_under_v1_is_the_marked_404(server, path):
    answer = server.http.get(path)
    assert refusal(answer) == (404, "agents.not_implemented_locally", None)
    assert answer.json()["x_agent_sandbox"]["differences"] == ["not_implemented_locally"]


def test_a_base_url_without_v1_is_told_so(server):
    assert "/v1" in server.http.get("/agents/sessions").json()["error"]["message"]


def test_an_encoded_slash_stays_inside_an_id(server):
    assert refusal(server.http.get("/v1/models/org%2Fmodel"))[:2] == (404, "model_not_found")
    assert server.http.get("/v1/models/qwen%2Dcode").json()["id"] == "qwen-code"
