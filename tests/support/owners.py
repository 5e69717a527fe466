"""`serve(**TWO_OWNERS)` starts a server with two identities, whose tokens are ONE and TWO."""

_TOKENS = [{"id": name, "token_env": name, "scopes": ["agents:use"]} for name in ("ONE", "TWO")]

TWO_OWNERS = {
    "policy": {"version": 1, "groups": {"agents": True}, "auth": {"tokens": _TOKENS}},
    "ONE": "token-of-the-first-owner",
    "TWO": "token-of-the-second-owner",
}
