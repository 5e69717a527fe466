apiVersion: v2
name: agent-sandbox
description: A self-hosted OpenAI Agents API and Responses API, run by the Codex and Qwen Code CLIs
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
