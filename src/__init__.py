"""A self-hosted OpenAI Agents API and Responses API, run by local coding CLIs."""
