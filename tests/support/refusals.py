"""Expecting the server to say no to an SDK call."""

from contextlib import contextmanager
from unittest.mock import ANY

import openai
import pytest


@contextmanager
def refusal(code=ANY, *, status=400, param=ANY, says=""):
    with pytest.raises(openai.APIStatusError) as raised:
        yield raised
    error = raised.value
    assert (error.status_code, error.code, error.param) == (status, code, param), error.body
    assert says in error.body["message"]
    assert error.response.headers["x-should-retry"] == "false"
