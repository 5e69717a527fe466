from tests.sessions.conftest import serve_standin as serve_standin
