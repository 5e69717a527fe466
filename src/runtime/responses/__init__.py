"""The Responses API as a view of the engine: a response is a span of a session's journal."""
