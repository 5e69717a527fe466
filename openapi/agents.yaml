openapi: 3.1.0
info:
  title: Agent Sandbox Server
  version: 0.2.0
  summary: A self-hosted OpenAI Agents API and Responses API, run by the Codex and Qwen Code CLIs.
  description: |
    Point an OpenAI SDK's `base_url` at `http://127.0.0.1:9000/v1`. Every operation is a local
    process or local state; none runs at OpenAI. Clients never send a model key.

    ## Markers
    Every answer, errors included, has the header `X-Agent-Sandbox-Local: 1`. Every object has
    `x_agent_sandbox`, whose `differences` say where that object departs from the hosted API.

    ## Refusals
    Nothing is accepted and ignored. What the server will not do is a 400 whose `param` names the
    field, or a 404; both carry `x-should-retry: false`. Null, and a value that asks for nothing,
    pass. The one exception is the Responses parameters marked `x-ignored`. An integer must be
    written with no fraction: `1`, not `1.0`.

    A rule that the request alone decides is a schema with an `x-refusal`. A rule that needs state
    is in its operation's `x-rules`. Each has an example request, in which `$name` stands for
    something that must exist first.

    ## Features
    A rule with `lifted_by` holds until the operator turns that switch on, and one with `only_with`
    holds only then. `/openapi.json` on a running server has just the rules in force there.

    ## Ownership
    Every resource belongs to the identity that created it. Another owner's id gets the same answer
    as an id that does not exist.

    ## Extensions
    An operation or a field with `x-extension` is this server's own: the hosted API and the SDKs
    lack it. An object that such an operation gives is marked `local_extension`.

    ## Other paths
    Any other path under `/v1` is a 404 `agents.not_implemented_locally`. While the `agents` group is
    off (`ABX_SERVER_ENABLED_GROUPS`), every `/v1` operation is a 404 `endpoint_disabled`.
servers:
  - {url: 'http://127.0.0.1:9000', description: The default address.}
security: [{bearer: []}, {accessToken: []}]
tags:
  - {name: Sessions, description: 'A conversation with one CLI, in one environment.'}
  - {name: Events, description: 'Send input to a session, and watch what it does.'}
  - {name: Turns, description: 'One run of the agent, and the items that it produced.'}
  - {name: Outcomes, description: 'A grader''s judgements of a session''s work.'}
  - {name: Agents, description: 'Saved definitions, and the CLIs that run them.'}
  - {name: Automations, description: 'Turns that start at set times, in a new or an existing session.'}
  - {name: Environments, description: A working directory and the files in it.}
  - {name: Executors, description: 'What `codex exec-server` calls, to run a session''s commands on your machine.'}
  - {name: Templates, description: Variables and files to apply to new environments.}
  - {name: Skills, description: 'Uploaded skills, in versions, that environments name by id.'}
  - {name: Memory, description: 'Notes and earlier sessions, which agents search and read.'}
  - {name: Files, description: Uploads that other requests name by id.}
  - {name: Vaults, description: Write-only credentials for MCP servers.}
  - {name: Artifacts, description: Snapshots of the files that a turn wrote.}
  - {name: Subagents, description: Agents that the CLI started during a turn.}
  - {name: Responses, description: 'One CLI turn, in the shape of the Responses API.'}
  - {name: Chat, description: 'One CLI turn, in the shape of Chat Completions.'}
  - {name: Conversations, description: Lists of items that responses read and add to.}
  - {name: Models, description: What a request may name as its model.}
  - {name: Webhooks, description: 'Signed calls to your server when a session changes or a response ends.'}
  - {name: Not available, description: Hosted operations with no local counterpart.}
  - {name: System, description: 'Health, access, metrics and documentation.'}

x-unknown-route:
  status: 404
  code: agents.not_implemented_locally
  message: This server has no local counterpart of that route.
  examples:
    - {method: POST, path: /v1/completions}

paths:
  /v1/agents/sessions:
    get:
      operationId: agents_sessions_list
      tags: [Sessions]
      summary: List sessions
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
        - $ref: '#/components/parameters/MetadataFilter'
        - {name: agent_id, in: query, description: Only sessions of this agent., schema: {type: string}}
        - name: activity
          in: query
          x-extension: true
          description: >-
            `running` has a turn that runs or is queued. `waiting` needs a result, an approval, an executor or a higher budget.
            `failed` has failed, or is idle after a turn that failed. `idle` is the rest.
          schema: {type: string, enum: [running, waiting, failed, idle]}
        - name: query
          in: query
          x-extension: true
          description: >-
            Only sessions in which each of these words begins a word of the title, of the agent's name or of a metadata value.
            Case and accents do not count, nor does what follows a text's first 200 characters.
          schema: {type: string, maxLength: 200}
        - name: fleet_id
          in: query
          description: Refused, unless it is empty.
          schema:
            type: string
            const: ''
            x-refusal:
              code: agents.unsupported_parameter
              message: This server has no fleets. Filter by agent_id or metadata.
              example: {operation: agents_sessions_list, param: fleet_id, query: {fleet_id: fleet_1}}
      x-rules: [{$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: A page of sessions.
          content: {application/json: {schema: {$ref: '#/components/schemas/SessionList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_sessions_create
      tags: [Sessions]
      summary: Create a session
      description: |
        The adapter is the first of these that is given: `X-ABX-Adapter`, or `adapter` or `runtime`
        at the top level or in `agent`; a `model` that is an adapter's name; the operator's default;
        `codex`. Two of one rank must agree. A missing CLI or model key fails the first turn, with a message that says what to do.
      parameters: [{$ref: '#/components/parameters/Adapter'}, {$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/SessionCreate'}
            example: {agent: {model: codex}, environment: {type: openai_hosted}, input: Write fib.py and run it.}
      x-rules:
        - $ref: '#/components/x-rules/KeyReused'
        - $ref: '#/components/x-rules/TwoAdapters'
        - status: 400
          code: agents.conflicting_parameters
          param: model
          description: '`model` and `agent.model` name two models, or two adapters.'
          example: {body: {model: gpt-5, agent: {model: gpt-5-mini}}}
        - status: 404
          code: resource_not_found
          param: agent_id
          description: There is no such definition.
          example: {body: {agent_id: agent_unknown}}
        - status: 400
          code: agents.unknown_call
          param: input[0].call_id
          only_with: history
          description: A function's output in the history follows no call with its id.
          example: {body: {input: [{type: function_call_output, call_id: call_1, output: '3'}]}}
        - status: 404
          code: resource_not_found
          param: environment.id
          description: There is no such environment.
          example: {body: {environment: {type: self_hosted, id: env_unknown}}}
        - $ref: '#/components/x-rules/UnknownToolStore'
        - $ref: '#/components/x-rules/UnknownVaultIds'
        - $ref: '#/components/x-rules/UnknownTemplateId'
        - status: 400
          code: agents.workspace_refused
          param: environment.workspace_directory
          lifted_by: executors
          description: The directory is one that `agents_environments_create` refuses.
          example: {body: {environment: {type: self_hosted, workspace_directory: $state_directory}}}
        - status: 400
          code: agents.unsupported_by_adapter
          param: environment.workspace_directory
          only_with: executors
          description: Qwen Code cannot run its commands in an executor.
          example: {body: {agent: {model: qwen}, environment: {type: self_hosted, workspace_directory: /workspace}}}
        - status: 400
          code: agents.unsupported_by_executor
          param: environment.id
          only_with: executors
          description: An executor's environment belongs to the session that it was made with.
          example: {body: {environment: {type: self_hosted, id: $executor_environment_id}}}
        - status: 400
          code: agents.unsupported_by_executor
          param: events[0].type
          only_with: executors
          description: A grader cannot read the files on an executor's machine.
          example:
            body:
              environment: {type: self_hosted, workspace_directory: /workspace}
              events: [{type: agent.session.input.set_outcome, outcome: {input: It is polite., model: codex, max_iterations: 3}}]
        - $ref: '#/components/x-rules/UnmeteredModel'
        - $ref: '#/components/x-rules/EnvironmentFileExists'
        - $ref: '#/components/x-rules/EnvironmentFileUnknown'
        - $ref: '#/components/x-rules/EnvironmentFileTooLarge'
        - $ref: '#/components/x-rules/InvalidSkill'
        - $ref: '#/components/x-rules/UnknownSkill'
        - $ref: '#/components/x-rules/InvalidPlugin'
        - status: 400
          code: agents.unsupported_by_adapter
          param: agent.reasoning.effort
          lifted_by: agent_options
          description: Qwen Code takes no reasoning effort.
          example: {body: {agent: {model: qwen, reasoning: {effort: high}}}}
        - status: 400
          code: agents.unsupported_by_adapter
          param: agent.text.verbosity
          only_with: agent_options
          description: The chosen CLI lacks the ability. `GET /v1/agents/runtimes` lists what each has.
          example: {body: {agent: {model: qwen, text: {verbosity: low}}}}
        - $ref: '#/components/x-rules/InlineToolTwice'
        - status: 400
          code: agents.invalid_schema
          param: agent.text.format.schema
          only_with: structured_output
          description: A JSON Schema is malformed, or has a `$ref` that leaves the schema.
          example: {body: {agent: {text: {format: {type: json_schema, schema: {type: 7}}}}}}
        - status: 400
          code: agents.credential_ambiguous
          param: credential_id
          description: Two credentials match an MCP tool's scheme, host and port, and it names neither.
          example:
            body:
              vault_ids: [$ambiguous_vault_id]
              agent: {tools: [{type: mcp, server_label: docs, transport: {type: http, server_url: $mcp_url}}]}
        - status: 400
          code: agents.credential_ambiguous
          param: vault_ids
          only_with: hosted_environments
          description: A variable credential has the name of another, or of one of the environment's `env`.
          example: {body: {vault_ids: [$variable_vault_id], environment: {type: openai_hosted, env: {SERVICE_KEY: mine}}}}
        - status: 400
          code: agents.credential_needs_domains
          param: vault_ids
          only_with: hosted_environments
          description: A variable credential is `unrestricted`, and the environment has no `network.allowed_domains`.
          example: {body: {vault_ids: [$variable_vault_id]}}
        - status: 400
          code: agents.network_unenforceable
          param: vault_ids
          only_with: executors
          description: >-
            A vault has a variable credential, and the commands run on an executor, outside the proxy. A server
            that does without the proxy answers so for any variable credential, and for a narrowed `network`.
          example:
            body: {vault_ids: [$variable_vault_id], environment: {type: self_hosted, workspace_directory: /workspace}}
        - status: 400
          code: agents.credential_mismatch
          param: credential_id
          description: The named credential is for another scheme, host or port.
          example:
            body:
              vault_ids: [$vault_id]
              agent:
                tools:
                  - {type: mcp, server_label: docs, credential_id: $credential_id, transport: {type: http, server_url: 'https://other.invalid'}}
        - $ref: '#/components/x-rules/EnvironmentFileNotBase64'
        - $ref: '#/components/x-rules/EnvironmentPathRefused'
        - $ref: '#/components/x-rules/EnvironmentFileOnlyHosted'
        - $ref: '#/components/x-rules/VariableOnlyHosted'
        - status: 400
          code: agents.credential_unavailable
          param: vault_ids
          description: A tool names a credential that is in none of the session's vaults.
          example:
            body:
              agent:
                tools:
                  - {type: mcp, server_label: docs, credential_id: cred_unknown, transport: {type: http, server_url: $mcp_url}}
        - $ref: '#/components/x-rules/InlineMaskedVariable'
        - status: 400
          code: agents.unsupported_by_executor
          param: agent.tools
          only_with: executors
          description: A session with an executor has a stdio MCP server.
          example:
            body:
              environment: {type: self_hosted, workspace_directory: /workspace}
              agent: {tools: [{type: mcp, server_label: docs, transport: {type: stdio, command: docs, cwd: /workspace}}]}
        - status: 400
          code: agents.masked_header
          param: agent.tools[0].transport.headers
          description: A header is `***`, and no value is stored for it under the same label and URL.
          example:
            body:
              agent:
                tools: [{type: mcp, server_label: docs, transport: {type: http, server_url: $mcp_url, headers: {X-Key: '***'}}}]
        - status: 400
          code: agents.unknown_file
          param: input[0].content[0].file_id
          only_with: attachments
          description: This server did not issue the file id.
          example: {body: {input: [{role: user, content: [{type: input_file, file_id: file-unknown}]}]}}
        - status: 400
          code: agents.invalid_attachment
          param: input[0].content[0].file_data
          only_with: attachments
          description: An attachment cannot be decoded, or is not what its part says.
          example: {body: {input: [{role: user, content: [{type: input_file, file_data: '?'}]}]}}
        - status: 400
          code: agents.invalid_url
          param: agent.tools[0].transport.server_url
          description: An MCP server's host is no name or address.
          example:
            body: {agent: {tools: [{type: mcp, server_label: docs, transport: {type: http, server_url: 'http://[:::]/'}}]}}
      responses:
        '200':
          description: The session. With `stream`, its events until it is next idle.
          headers: {X-Agent-Sandbox-Ignored-Params: {$ref: '#/components/headers/IgnoredParams'}}
          content:
            application/json: {schema: {$ref: '#/components/schemas/Session'}}
            text/event-stream: {schema: {$ref: '#/components/schemas/SessionEventFrame'}}
          links:
            get: {operationId: agents_sessions_get, parameters: {session_id: '$response.body#/id'}}
            update: {operationId: agents_sessions_update, parameters: {session_id: '$response.body#/id'}}
            delete: {operationId: agents_sessions_delete, parameters: {session_id: '$response.body#/id'}}
            send: {operationId: agents_sessions_events_create, parameters: {session_id: '$response.body#/id'}}
            watch: {operationId: agents_sessions_events_stream, parameters: {session_id: '$response.body#/id'}}
            items: {operationId: agents_sessions_items_list, parameters: {session_id: '$response.body#/id'}}
            turns: {operationId: agents_sessions_turns_list, parameters: {session_id: '$response.body#/id'}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}:
    parameters: [{$ref: '#/components/parameters/SessionId'}]
    get:
      operationId: agents_sessions_get
      tags: [Sessions]
      summary: Retrieve a session
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The session.
          content: {application/json: {schema: {$ref: '#/components/schemas/Session'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_sessions_update
      tags: [Sessions]
      summary: Update a session
      description: |
        Changes `metadata`; with the `agent_options` feature, also `agent` and `vault_ids`; with `budgets`, also `spend_control` and `expires_after`. A session
        whose vault or credential was deleted can always change its `vault_ids`, and so go on.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/SessionUpdate'}
            example: {metadata: {ticket: T-12}}
      x-rules:
        - $ref: '#/components/x-rules/UnknownId'
        - status: 400
          code: agents.feature_disabled
          param: vault_ids
          lifted_by: agent_options
          description: The session's vaults cannot change while they are all there.
          example: {body: {vault_ids: []}}
        - $ref: '#/components/x-rules/UnmeteredModel'
        - status: 400
          code: agents.session_busy
          only_with: agent_options
          description: The agent and the vaults cannot change while a turn is open.
          example: {path: {session_id: $busy_session_id}, body: {agent: {instructions: Be brief.}}}
        - status: 400
          code: agents.adapter_fixed
          param: agent
          only_with: agent_options
          description: A session stays with the CLI that holds its conversation.
          example: {body: {agent: {model: qwen}}}
        - $ref: '#/components/x-rules/UnknownToolStore'
        - status: 404
          code: resource_not_found
          param: vault_ids
          only_with: agent_options
          description: There is no such vault.
          example: {body: {vault_ids: [vault_unknown]}}
        - status: 400
          code: agents.credential_unavailable
          param: vault_ids
          only_with: agent_options
          description: A tool names a credential that is in none of the session's vaults.
          example:
            body:
              agent:
                tools:
                  - {type: mcp, server_label: docs, credential_id: cred_unknown, transport: {type: http, server_url: $mcp_url}}
        - status: 400
          code: agents.invalid_schema
          param: agent.text.format.schema
          only_with: structured_output
          description: A JSON Schema is malformed, or has a `$ref` that leaves the schema.
          example: {body: {agent: {text: {format: {type: json_schema, schema: {type: 7}}}}}}
        - status: 400
          code: agents.duplicate_tool
          param: agent.tools[1].type
          only_with: agent_options
          description: Two tools have one name or label.
          example: {body: {agent: {tools: [{type: web_search}, {type: web_search}]}}}
        - status: 400
          code: agents.unsupported_by_adapter
          param: agent.text.verbosity
          only_with: agent_options
          description: The session's CLI lacks the ability.
          example: {path: {session_id: $qwen_session_id}, body: {agent: {text: {verbosity: low}}}}
        - $ref: '#/components/x-rules/InlineMaskedVariable'
        - status: 400
          code: agents.masked_header
          param: agent.tools[0].transport.headers
          only_with: agent_options
          description: A header is `***`, and no value is stored for it under the same label and URL.
          example:
            body:
              agent:
                tools: [{type: mcp, server_label: docs, transport: {type: http, server_url: $mcp_url, headers: {X-Key: '***'}}}]
        - status: 400
          code: agents.invalid_url
          param: agent.tools[0].transport.server_url
          only_with: agent_options
          description: An MCP server's host is no name or address.
          example:
            body: {agent: {tools: [{type: mcp, server_label: docs, transport: {type: http, server_url: 'http://[:::]/'}}]}}
      responses:
        '200':
          description: The updated session.
          headers: {X-Agent-Sandbox-Ignored-Params: {$ref: '#/components/headers/IgnoredParams'}}
          content: {application/json: {schema: {$ref: '#/components/schemas/Session'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    delete:
      operationId: agents_sessions_delete
      tags: [Sessions]
      summary: Delete a session
      description: >-
        Stops the CLI, and removes the session's records, artifacts and CLI home. A directory that
        the caller bound is never removed.
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The session is gone.
          content: {application/json: {schema: {$ref: '#/components/schemas/SessionDeleted'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}/events:
    parameters: [{$ref: '#/components/parameters/SessionId'}]
    get:
      operationId: agents_sessions_events_stream
      tags: [Events]
      summary: Stream a session's events
      description: |
        With no cursor the stream starts now, and closes once a turn has ended and the session is
        idle again. With a cursor it first replays all later events, and closes after `idle` if
        nothing is queued. Events are kept until the session is deleted.
      parameters:
        - name: after
          in: query
          description: Replay what follows this event. `0` replays everything.
          schema: {$ref: '#/components/schemas/EventCursor'}
        - name: Last-Event-ID
          in: header
          description: The cursor that a reconnecting `EventSource` sends.
          schema: {$ref: '#/components/schemas/EventCursor'}
        - $ref: '#/components/parameters/Obfuscation'
      x-rules:
        - $ref: '#/components/x-rules/UnknownId'
        - status: 400
          code: agents.invalid_cursor
          param: after
          description: The session has no such event yet.
          example: {query: {after: evt_999999999}}
      responses:
        '200':
          description: Server-sent events. A frame's `id` is the event's sequence number.
          content: {text/event-stream: {schema: {$ref: '#/components/schemas/SessionEventFrame'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_sessions_events_create
      tags: [Events]
      summary: Send input to a session
      description: |
        A message starts a turn. While one is running, the message is queued as the next turn; with
        the `steering` feature it joins the running one. All of a request's events are stored, or none.
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/EventsCreate'}
            example: {events: [{type: agent.session.input.message, input: Say hello}]}
      x-rules:
        - $ref: '#/components/x-rules/UnknownId'
        - $ref: '#/components/x-rules/KeyReused'
        - status: 400
          code: agents.credential_unavailable
          param: vault_ids
          description: A credential or vault that the session uses was deleted, or lost in a restart.
          example: {path: {session_id: $session_id_with_deleted_credential}}
        - status: 400
          code: agents.credential_expired
          param: vault_ids
          description: A credential that the session uses is past its `expires_at`, and has no `refresh`.
          example: {path: {session_id: $session_id_with_expired_credential}}
        - $ref: '#/components/x-rules/UnknownApproval'
        - status: 400
          code: agents.unknown_call
          param: events[0].call_id
          only_with: function_tools
          description: No such function call is waiting. A second result for one call gets this too.
          example:
            body:
              events:
                - {type: agent.session.input.tool_result, turn_id: $turn_id, call_id: call_unknown, success: true}
        - status: 400
          code: agents.unknown_file
          param: events[0].input[0].content[0].file_id
          only_with: attachments
          description: This server did not issue the file id.
          example:
            body:
              events:
                - type: agent.session.input.message
                  input: [{role: user, content: [{type: input_file, file_id: file-unknown}]}]
        - status: 400
          code: agents.invalid_attachment
          param: events[0].input[0].content[0].file_data
          only_with: attachments
          description: An attachment cannot be decoded, or is not what its part says.
          example:
            body:
              events:
                - type: agent.session.input.message
                  input: [{role: user, content: [{type: input_file, filename: a.txt, file_data: '?'}]}]
        - status: 400
          code: agents.unsupported_by_executor
          param: events[0].type
          only_with: executors
          description: A grader cannot read the files on an executor's machine.
          example:
            path: {session_id: $executor_session_id}
            body: {events: [{type: agent.session.input.set_outcome, outcome: {input: It is polite., model: codex, max_iterations: 3}}]}
        - status: 400
          code: agents.unmetered_model
          param: events[0].outcome.model
          only_with: budgets
          description: The session has a spending limit, and the grader's model has no known price.
          example:
            path: {session_id: $budgeted_session_id}
            body: {events: [{type: agent.session.input.set_outcome, outcome: {input: It is polite., model: unpriced, max_iterations: 3}}]}
        - status: 429
          code: agents.too_many_queued_inputs
          description: The session's queue would pass `ABX_AGENTS_MAX_QUEUED_INPUTS`.
          example: {path: {session_id: $full_session_id}}
      responses:
        '202': {description: The input is stored. The body is empty.}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}/items:
    parameters: [{$ref: '#/components/parameters/SessionId'}]
    get:
      operationId: agents_sessions_items_list
      tags: [Turns]
      summary: List a session's items
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}, {$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: A page of items.
          content: {application/json: {schema: {$ref: '#/components/schemas/ItemList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}/turns:
    parameters: [{$ref: '#/components/parameters/SessionId'}]
    get:
      operationId: agents_sessions_turns_list
      tags: [Turns]
      summary: List a session's turns
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}, {$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: A page of turns.
          content: {application/json: {schema: {$ref: '#/components/schemas/TurnList'}}}
          links:
            get:
              operationId: agents_sessions_turns_get
              parameters: {session_id: $request.path.session_id, turn_id: '$response.body#/data/0/id'}
            items:
              operationId: agents_sessions_turns_items_list
              parameters: {session_id: $request.path.session_id, turn_id: '$response.body#/data/0/id'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}/turns/{turn_id}:
    parameters: [{$ref: '#/components/parameters/SessionId'}, {$ref: '#/components/parameters/TurnId'}]
    get:
      operationId: agents_sessions_turns_get
      tags: [Turns]
      summary: Retrieve a turn
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The turn.
          content: {application/json: {schema: {$ref: '#/components/schemas/Turn'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}/turns/{turn_id}/items:
    parameters: [{$ref: '#/components/parameters/SessionId'}, {$ref: '#/components/parameters/TurnId'}]
    get:
      operationId: agents_sessions_turns_items_list
      tags: [Turns]
      summary: List a turn's items
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}, {$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: A page of items.
          content: {application/json: {schema: {$ref: '#/components/schemas/ItemList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}/outcomes/{outcome_id}/evaluations:
    parameters: [{$ref: '#/components/parameters/SessionId'}, {$ref: '#/components/parameters/OutcomeId'}]
    get:
      operationId: agents_sessions_evaluations_list
      tags: [Outcomes]
      summary: List an outcome's evaluations
      description: In the order of their turns, with one that is pending. A cleared or replaced outcome keeps its own.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
      x-rules:
        - $ref: '#/components/x-rules/OutcomesOff'
        - $ref: '#/components/x-rules/UnknownOutcomeId'
        - status: 400
          code: agents.invalid_cursor
          param: after
          only_with: outcomes
          description: The cursor is not an entry of this list.
          example: {query: {after: nothing}}
      responses:
        '200':
          description: A page of evaluations.
          content: {application/json: {schema: {$ref: '#/components/schemas/EvaluationList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}/outcomes/{outcome_id}/evaluations/{evaluation_id}:
    parameters:
      - $ref: '#/components/parameters/SessionId'
      - $ref: '#/components/parameters/OutcomeId'
      - {name: evaluation_id, in: path, required: true, schema: {type: string}}
    get:
      operationId: agents_sessions_evaluations_get
      tags: [Outcomes]
      summary: Retrieve an evaluation
      x-rules:
        - status: 404
          code: agents.not_implemented_locally
          lifted_by: outcomes
          description: The server grades no work.
          example: {path: {outcome_id: outcome_1, evaluation_id: eval_1}}
        - $ref: '#/components/x-rules/UnknownOutcomeId'
      responses:
        '200':
          description: The evaluation.
          content: {application/json: {schema: {$ref: '#/components/schemas/Evaluation'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}/traces:
    parameters: [{$ref: '#/components/parameters/SessionId'}]
    get:
      operationId: agents_traces_list
      tags: [Turns]
      summary: List a session's traces
      description: >-
        Empty unless `ABX_AGENTS_TRACES=1`. Then each finished turn has one trace of one span, with
        its status and item count, and no text, command or argument.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}, {$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: A page of traces.
          content: {application/json: {schema: {$ref: '#/components/schemas/TraceList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}/inputs:
    parameters: [{$ref: '#/components/parameters/SessionId'}]
    get:
      operationId: agents_sessions_inputs_list
      x-extension: true
      tags: [Events]
      summary: List the messages that wait behind a turn
      description: >-
        A message is here from its 202 until it becomes an item: when its turn is next, or when the CLI takes it as steering.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}, {$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: A page of messages.
          content: {application/json: {schema: {$ref: '#/components/schemas/WaitingInputList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}/position:
    parameters: [{$ref: '#/components/parameters/SessionId'}]
    get:
      operationId: agents_sessions_position_get
      x-extension: true
      tags: [Events]
      summary: Find where to join a session's stream
      description: >-
        To show a long session without replaying it, read this, then list its latest items, then stream from `replay_after`.
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: Two event cursors.
          content: {application/json: {schema: {$ref: '#/components/schemas/Position'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}/timeline:
    parameters: [{$ref: '#/components/parameters/SessionId'}]
    get:
      operationId: agents_sessions_timeline_list
      x-extension: true
      tags: [Turns]
      summary: List where each turn's time went
      description: >-
        One entry for each turn, ended or not.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}, {$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: A page of timelines.
          content: {application/json: {schema: {$ref: '#/components/schemas/TimelineList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/overview:
    get:
      operationId: agents_overview_get
      x-extension: true
      tags: [Turns]
      summary: Count the caller's turns, failures and tokens
      description: >-
        Over all of the caller's turns that are stored, those of responses and graders too. A turn counts for the interval in
        which it ended, and leaves the figures when its session is deleted. Sub-agents add their tokens, and no turns.
      parameters:
        - {name: interval, in: query, description: The length of each interval., schema: {type: string, enum: [minute, hour, day], default: hour}}
        - {name: count, in: query, description: 'How many intervals, up to the present one.', schema: {type: integer, minimum: 1, maximum: 100, default: 24}}
        - name: utc_offset
          in: query
          description: Intervals begin by a clock that is this many minutes ahead of UTC.
          schema: {type: integer, minimum: -840, maximum: 840, default: 0}
      responses:
        '200':
          description: The figures.
          content: {application/json: {schema: {$ref: '#/components/schemas/Overview'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/runtimes:
    get:
      operationId: agents_runtimes_list
      tags: [Agents]
      summary: List the CLIs
      description: '`order=asc` gives the order of preference: `codex`, then `qwen-code`.'
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
      x-rules: [{$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: Each CLI and what it can do.
          content: {application/json: {schema: {$ref: '#/components/schemas/RuntimeList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents:
    get:
      operationId: agents_definitions_list
      tags: [Agents]
      summary: List agents
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
      x-rules: [{$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: A page of definitions.
          content: {application/json: {schema: {$ref: '#/components/schemas/AgentList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_definitions_create
      tags: [Agents]
      summary: Save an agent
      parameters: [{$ref: '#/components/parameters/Adapter'}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/AgentCreate'}
            example: {model: codex, name: Reviewer, instructions: Review the change.}
      x-rules:
        - $ref: '#/components/x-rules/TwoAdapters'
        - $ref: '#/components/x-rules/EffortOnQwen'
        - $ref: '#/components/x-rules/ToolTwice'
        - $ref: '#/components/x-rules/BadFunctionSchema'
        - $ref: '#/components/x-rules/MaskedHeader'
        - $ref: '#/components/x-rules/MaskedVariable'
        - $ref: '#/components/x-rules/AbilityMissing'
        - $ref: '#/components/x-rules/BadMcpHost'
        - $ref: '#/components/x-rules/DefaultFileNotBase64'
        - $ref: '#/components/x-rules/DefaultFileTooLarge'
      responses:
        '200':
          description: The definition.
          headers: {X-Agent-Sandbox-Ignored-Params: {$ref: '#/components/headers/IgnoredParams'}}
          content: {application/json: {schema: {$ref: '#/components/schemas/Agent'}}}
          links:
            get: {operationId: agents_definitions_get, parameters: {agent_id: '$response.body#/id'}}
            update: {operationId: agents_definitions_update, parameters: {agent_id: '$response.body#/id'}}
            delete: {operationId: agents_definitions_delete, parameters: {agent_id: '$response.body#/id'}}
            model: {operationId: agents_models_get, parameters: {model: '$response.body#/id'}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/{agent_id}:
    parameters: [{$ref: '#/components/parameters/AgentId'}]
    get:
      operationId: agents_definitions_get
      tags: [Agents]
      summary: Retrieve an agent
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The definition.
          content: {application/json: {schema: {$ref: '#/components/schemas/Agent'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_definitions_update
      tags: [Agents]
      summary: Update an agent
      description: Changes the given fields in place. Existing sessions keep the copy that they started with.
      parameters: [{$ref: '#/components/parameters/Adapter'}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/AgentUpdate'}
            example: {instructions: Review the tests too.}
      x-rules:
        - $ref: '#/components/x-rules/UnknownId'
        - $ref: '#/components/x-rules/TwoAdapters'
        - $ref: '#/components/x-rules/EffortOnQwen'
        - $ref: '#/components/x-rules/ToolTwice'
        - $ref: '#/components/x-rules/BadFunctionSchema'
        - $ref: '#/components/x-rules/MaskedHeader'
        - $ref: '#/components/x-rules/MaskedVariable'
        - $ref: '#/components/x-rules/AbilityMissing'
        - $ref: '#/components/x-rules/BadMcpHost'
        - $ref: '#/components/x-rules/DefaultFileNotBase64'
        - $ref: '#/components/x-rules/DefaultFileTooLarge'
      responses:
        '200':
          description: The updated definition.
          headers: {X-Agent-Sandbox-Ignored-Params: {$ref: '#/components/headers/IgnoredParams'}}
          content: {application/json: {schema: {$ref: '#/components/schemas/Agent'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    delete:
      operationId: agents_definitions_delete
      tags: [Agents]
      summary: Delete an agent
      description: Stops no session.
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The definition is gone.
          content: {application/json: {schema: {$ref: '#/components/schemas/AgentDeleted'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/environments:
    get:
      operationId: agents_environments_list
      tags: [Environments]
      summary: List environments
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
        - name: type
          in: query
          description: Only environments that were asked for as this type.
          schema: {type: string, enum: [self_hosted, openai_hosted]}
      x-rules: [{$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: A page of environments.
          content: {application/json: {schema: {$ref: '#/components/schemas/EnvironmentList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_environments_create
      tags: [Environments]
      summary: Create an environment
      description: >-
        Binds a working directory and applies `env` and `files`. If one file is refused, none is
        written.
      parameters: [{$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/EnvironmentCreate'}
            example: {environment: {type: openai_hosted}}
      x-rules:
        - $ref: '#/components/x-rules/KeyReused'
        - $ref: '#/components/x-rules/UnknownTemplateId'
        - status: 404
          code: resource_not_found
          param: vault_ids
          description: There is no such vault.
          example: {body: {environment: {type: openai_hosted}, vault_ids: [vault_unknown]}}
        - $ref: '#/components/x-rules/WorkspaceRefused'
        - $ref: '#/components/x-rules/EnvironmentFileExists'
        - $ref: '#/components/x-rules/EnvironmentFileUnknown'
        - $ref: '#/components/x-rules/EnvironmentFileTooLarge'
        - $ref: '#/components/x-rules/InvalidSkill'
        - $ref: '#/components/x-rules/UnknownSkill'
        - $ref: '#/components/x-rules/InvalidPlugin'
        - $ref: '#/components/x-rules/EnvironmentFileNotBase64'
        - $ref: '#/components/x-rules/EnvironmentPathRefused'
        - $ref: '#/components/x-rules/EnvironmentFileOnlyHosted'
        - $ref: '#/components/x-rules/VariableOnlyHosted'
      responses:
        '200':
          description: The environment.
          content: {application/json: {schema: {$ref: '#/components/schemas/Environment'}}}
          links:
            get: {operationId: agents_environments_get, parameters: {environment_id: '$response.body#/id'}}
            write: {operationId: agents_environment_files_create, parameters: {environment_id: '$response.body#/id'}}
            files: {operationId: agents_environment_files_list, parameters: {environment_id: '$response.body#/id'}}
            replace: {operationId: agents_environment_files_replace, parameters: {environment_id: '$response.body#/id'}}
            delete: {operationId: agents_environments_delete, parameters: {environment_id: '$response.body#/id'}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/environments/{environment_id}:
    parameters: [{$ref: '#/components/parameters/EnvironmentId'}]
    get:
      operationId: agents_environments_get
      tags: [Environments]
      summary: Retrieve an environment
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The environment.
          content: {application/json: {schema: {$ref: '#/components/schemas/Environment'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    delete:
      operationId: agents_environments_delete
      x-extension: true
      tags: [Environments]
      summary: Delete an environment
      description: A directory that the server made goes with it. One that the caller bound stays.
      x-rules:
        - $ref: '#/components/x-rules/UnknownId'
        - status: 400
          code: agents.environment_in_use
          description: A session uses the environment, or it was not made on its own.
          example: {}
      responses:
        '200':
          description: The environment is gone.
          content: {application/json: {schema: {$ref: '#/components/schemas/EnvironmentDeleted'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/environments/{environment_id}/files:
    parameters: [{$ref: '#/components/parameters/EnvironmentId'}]
    get:
      operationId: agents_environment_files_list
      tags: [Environments]
      summary: List a workspace's files
      description: Regular files only, by path. Links and the directories that refuse writes are left out.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - {name: page, in: query, description: The `next` of the page before., schema: {type: string}}
        - name: path
          in: query
          description: Only files under this directory.
          schema: {$ref: '#/components/schemas/WorkspaceDirectoryPath'}
      x-rules:
        - $ref: '#/components/x-rules/UnknownId'
        - $ref: '#/components/x-rules/WorkspaceGone'
        - $ref: '#/components/x-rules/FilesAtExecutor'
        - status: 400
          code: agents.invalid_cursor
          param: page
          description: This list did not issue the token.
          example: {query: {page: '!'}}
        - status: 400
          code: agents.path_refused
          param: path
          description: Some part of the path is a symbolic link.
          example: {query: {path: $path_through_link}}
      responses:
        '200':
          description: A page of files.
          content: {application/json: {schema: {$ref: '#/components/schemas/EnvironmentFileList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_environment_files_create
      tags: [Environments]
      summary: Write a file into a workspace
      description: Never overwrites. Writing the bytes that a file already has succeeds.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/FileParam'}
            example: {type: inline, path: /workspace/notes/hello.txt, data: aGVsbG8K}
      x-rules:
        - $ref: '#/components/x-rules/UnknownId'
        - $ref: '#/components/x-rules/WorkspaceGone'
        - $ref: '#/components/x-rules/FilesAtExecutor'
        - status: 400
          code: agents.file_exists
          param: path
          description: The file exists with other content. This is not a 409, which SDKs would retry.
          example: {body: {type: inline, path: $existing_file, data: b3RoZXIK}}
        - $ref: '#/components/x-rules/FileThroughLink'
        - $ref: '#/components/x-rules/FileUnknown'
        - $ref: '#/components/x-rules/FileTooLarge'
        - $ref: '#/components/x-rules/FileNotBase64'
        - $ref: '#/components/x-rules/FileOnlyHosted'
      responses:
        '200':
          description: The file.
          content: {application/json: {schema: {$ref: '#/components/schemas/EnvironmentFile'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/executors/cloud/environment/{environment_id}/register:
    parameters: [{$ref: '#/components/parameters/EnvironmentId'}]
    post:
      operationId: agents_executors_register
      tags: [Executors]
      summary: Register an executor
      description: >-
        `codex exec-server` calls this below a session's `environment.remote_url`, with its
        `CODEX_API_KEY` as the token. It takes the place of any earlier executor.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ExecutorRegistrationParam'}
            example:
              security_profile: noise_hybrid_ik_v1
              executor_public_key: {suite: Noise_hybridIK_X25519+MLKEM768_AESGCM_SHA256, x25519_public_key: a2V5, mlkem768_public_key: a2V5}
      x-rules:
        - $ref: '#/components/x-rules/ExecutorsOff'
        - $ref: '#/components/x-rules/UnknownExecutorEnvironment'
        - $ref: '#/components/x-rules/NoExecutorNeeded'
        - status: 400
          code: agents.executor_replaced
          param: executor_public_key
          only_with: executors
          description: A later executor has taken the place of the one with this key.
          example: {path: {environment_id: $environment_id_with_second_executor}}
      responses:
        '200':
          description: The registration. It lasts until the server stops.
          content: {application/json: {schema: {$ref: '#/components/schemas/ExecutorRegistration'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/executors/cloud/environment/{environment_id}/validate:
    parameters: [{$ref: '#/components/parameters/EnvironmentId'}]
    post:
      operationId: agents_executors_validate
      tags: [Executors]
      summary: Check who greets an executor
      description: The executor asks, at each handshake, whether its peer is the session's own CLI.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ExecutorValidationParam'}
            example:
              executor_registration_id: executor_0f8fad5bd9cb469fa16570867728950e
              harness_public_key: {suite: Noise_hybridIK_X25519+MLKEM768_AESGCM_SHA256, x25519_public_key: a2V5, mlkem768_public_key: a2V5}
              harness_key_authorization: 5d41402abc4b2a76
      x-rules:
        - $ref: '#/components/x-rules/ExecutorsOff'
        - $ref: '#/components/x-rules/UnknownExecutorEnvironment'
        - $ref: '#/components/x-rules/NoExecutorNeeded'
      responses:
        '200':
          description: The verdict.
          content: {application/json: {schema: {$ref: '#/components/schemas/ExecutorValidation'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/executors/channel:
    get:
      operationId: agents_executors_channel
      tags: [Executors]
      summary: Open an executor's WebSocket
      description: >-
        This is a registration's `url`. An upgrade needs the ticket, and counts as a request of the
        owner who registered. With any other ticket it is a 401.
      security: [{executorTicket: []}, {bearer: []}, {accessToken: []}]
      parameters: [{name: ticket, in: query, description: From the registration's `url`., schema: {type: string}}]
      x-websocket:
        binary: Frames that the executor and the CLI encrypt for each other. The server copies them.
      x-rules:
        - $ref: '#/components/x-rules/ExecutorsOff'
        - status: 400
          code: agents.websocket_upgrade_required
          only_with: executors
          description: The request does not ask for an upgrade.
          example: {}
      responses:
        '101': {description: The connection is now a WebSocket.}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/environments/{environment_id}/files/content:
    parameters: [{$ref: '#/components/parameters/EnvironmentId'}]
    get:
      operationId: agents_environment_files_content
      x-extension: true
      tags: [Environments]
      summary: Download a workspace's file
      parameters:
        - {name: path, in: query, required: true, example: notes.txt, schema: {$ref: '#/components/schemas/FilePath'}}
      x-rules:
        - $ref: '#/components/x-rules/UnknownId'
        - $ref: '#/components/x-rules/WorkspaceGone'
        - $ref: '#/components/x-rules/FilesAtExecutor'
        - status: 404
          code: resource_not_found
          param: path
          description: There is no such file.
          example: {query: {path: nothing.txt}}
        - status: 400
          code: agents.path_refused
          param: path
          description: Some part of the path is a symbolic link, or it names no regular file that the server can read.
          example: {query: {path: $path_through_link}}
        - status: 400
          code: agents.file_too_large
          param: path
          description: The file is larger than `ABX_AGENTS_MAX_FILE_BYTES`.
          example: {query: {path: $oversized_file}}
      responses:
        '200': {$ref: '#/components/responses/Download'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    put:
      operationId: agents_environment_files_replace
      x-extension: true
      tags: [Environments]
      summary: Write or replace a workspace's file
      description: A running agent sees the old content or the new, never a mix. The file keeps its permissions.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/FileParam'}
            example: {type: inline, path: /workspace/notes/hello.txt, data: aGVsbG8K}
      x-rules:
        - $ref: '#/components/x-rules/UnknownId'
        - $ref: '#/components/x-rules/WorkspaceGone'
        - $ref: '#/components/x-rules/FilesAtExecutor'
        - status: 400
          code: agents.file_exists
          param: path
          description: A directory or a special file is at the path, or a file stands where it needs a directory.
          example: {merge: {path: $path_through_file}}
        - $ref: '#/components/x-rules/FileThroughLink'
        - $ref: '#/components/x-rules/FileUnknown'
        - $ref: '#/components/x-rules/FileTooLarge'
        - $ref: '#/components/x-rules/FileNotBase64'
        - $ref: '#/components/x-rules/FileOnlyHosted'
      responses:
        '200':
          description: The file.
          content: {application/json: {schema: {$ref: '#/components/schemas/EnvironmentFile'}}}
          links:
            read:
              operationId: agents_environment_files_content
              parameters: {environment_id: '$response.body#/environment_id', query.path: '$response.body#/path'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/environments/templates:
    get:
      operationId: agents_environment_templates_list
      tags: [Templates]
      summary: List templates
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
      x-rules: [{$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: A page of templates.
          content: {application/json: {schema: {$ref: '#/components/schemas/TemplateList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_environment_templates_create
      tags: [Templates]
      summary: Create a template
      description: Apply it with `environment.environment_template_id`.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/TemplateParam'}
            example: {name: reports, env: {REGION: eu}}
      x-rules:
        - $ref: '#/components/x-rules/TemplateFileTooLarge'
        - $ref: '#/components/x-rules/TemplateFileUnknown'
        - $ref: '#/components/x-rules/TemplateFileNotBase64'
        - $ref: '#/components/x-rules/TemplateFilesCollide'
        - $ref: '#/components/x-rules/TemplateInvalidSkill'
        - $ref: '#/components/x-rules/TemplateUnknownSkill'
        - $ref: '#/components/x-rules/TemplateInvalidPlugin'
      responses:
        '200':
          description: The template.
          content: {application/json: {schema: {$ref: '#/components/schemas/Template'}}}
          links:
            get:
              operationId: agents_environment_templates_get
              parameters: {environment_template_id: '$response.body#/id'}
            update:
              operationId: agents_environment_templates_update
              parameters: {environment_template_id: '$response.body#/id'}
            delete:
              operationId: agents_environment_templates_delete
              parameters: {environment_template_id: '$response.body#/id'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/environments/templates/{environment_template_id}:
    parameters: [{$ref: '#/components/parameters/TemplateId'}]
    get:
      operationId: agents_environment_templates_get
      tags: [Templates]
      summary: Retrieve a template
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The template.
          content: {application/json: {schema: {$ref: '#/components/schemas/Template'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_environment_templates_update
      tags: [Templates]
      summary: Update a template
      description: Each given field replaces the stored one. Existing environments do not change.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/TemplateParam'}
            example: {name: weekly reports}
      x-rules:
        - $ref: '#/components/x-rules/UnknownId'
        - $ref: '#/components/x-rules/TemplateFileTooLarge'
        - $ref: '#/components/x-rules/TemplateFileUnknown'
        - $ref: '#/components/x-rules/TemplateFileNotBase64'
        - $ref: '#/components/x-rules/TemplateFilesCollide'
        - $ref: '#/components/x-rules/TemplateInvalidSkill'
        - $ref: '#/components/x-rules/TemplateUnknownSkill'
        - $ref: '#/components/x-rules/TemplateInvalidPlugin'
      responses:
        '200':
          description: The updated template.
          content: {application/json: {schema: {$ref: '#/components/schemas/Template'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    delete:
      operationId: agents_environment_templates_delete
      tags: [Templates]
      summary: Delete a template
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The template is gone.
          content: {application/json: {schema: {$ref: '#/components/schemas/TemplateDeleted'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/automations:
    get:
      operationId: agents_automations_list
      tags: [Automations]
      summary: List automations
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
        - {name: session_id, in: query, description: Only those that target this existing session., schema: {type: string}}
      x-rules:
        - $ref: '#/components/x-rules/AutomationsOff'
        - $ref: '#/components/x-rules/BadAutomationCursor'
      responses:
        '200':
          description: A page of automations.
          content: {application/json: {schema: {$ref: '#/components/schemas/AutomationList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_automations_create
      tags: [Automations]
      summary: Create an automation
      description: >-
        Saves it as active, and starts no turn. A `new_session` target is refused for whatever
        `agents_sessions_create` would refuse now, with the same code and a `param` below `target`.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/AutomationCreate'}
            example:
              type: periodic
              name: Yearly report
              expression: 0 2 1 7 *
              timezone: Europe/Paris
              target:
                type: new_session
                agent: {model: codex}
                environment: {type: openai_hosted}
                input: [{role: user, content: [{type: input_text, text: Write the report.}]}]
      x-rules:
        - $ref: '#/components/x-rules/AutomationsOff'
        - $ref: '#/components/x-rules/BadExpression'
        - $ref: '#/components/x-rules/BadTimezone'
        - status: 400
          code: agents.invalid_schedule
          param: run_at
          only_with: automations
          description: The time has passed.
          example:
            body: {type: once, name: Late, run_at: 1, target: {type: existing_session, session_id: $session_id, instructions: Go.}}
        - status: 400
          code: agents.limit_reached
          only_with: automations
          description: The caller has `ABX_AGENTS_MAX_AUTOMATIONS` that are not completed.
          example: {headers: {X-Access-Token: $token_at_automation_quota}}
        - $ref: '#/components/x-rules/TargetSessionUnknown'
        - $ref: '#/components/x-rules/TargetAgentUnknown'
        - $ref: '#/components/x-rules/TargetAbilityMissing'
        - $ref: '#/components/x-rules/TargetExecutorOnQwen'
        - $ref: '#/components/x-rules/TargetToolTwice'
        - $ref: '#/components/x-rules/TargetBadSchema'
        - $ref: '#/components/x-rules/TargetBadMcpHost'
        - $ref: '#/components/x-rules/TargetMaskedHeader'
        - $ref: '#/components/x-rules/TargetMaskedVariable'
        - $ref: '#/components/x-rules/TargetCredentialUnavailable'
        - $ref: '#/components/x-rules/TargetAtExecutor'
        - $ref: '#/components/x-rules/TargetFileUnknown'
        - $ref: '#/components/x-rules/TargetFileExists'
        - $ref: '#/components/x-rules/TargetFileTooLarge'
        - $ref: '#/components/x-rules/TargetFileNotBase64'
        - $ref: '#/components/x-rules/TargetPathRefused'
        - $ref: '#/components/x-rules/TargetVariableRefused'
        - $ref: '#/components/x-rules/TargetSkillUnknown'
        - $ref: '#/components/x-rules/TargetSkillInvalid'
        - $ref: '#/components/x-rules/TargetPluginInvalid'
        - $ref: '#/components/x-rules/TargetAttachmentInvalid'
      responses:
        '200':
          description: The automation.
          headers: {X-Agent-Sandbox-Ignored-Params: {$ref: '#/components/headers/IgnoredParams'}}
          content: {application/json: {schema: {$ref: '#/components/schemas/Automation'}}}
          links:
            get: {operationId: agents_automations_get, parameters: {automation_id: '$response.body#/id'}}
            update: {operationId: agents_automations_update, parameters: {automation_id: '$response.body#/id'}}
            pause: {operationId: agents_automations_pause, parameters: {automation_id: '$response.body#/id'}}
            resume: {operationId: agents_automations_resume, parameters: {automation_id: '$response.body#/id'}}
            invoke: {operationId: agents_automation_invocations_create, parameters: {automation_id: '$response.body#/id'}}
            invocations: {operationId: agents_automation_invocations_list, parameters: {automation_id: '$response.body#/id'}}
            delete: {operationId: agents_automations_delete, parameters: {automation_id: '$response.body#/id'}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/automations/{automation_id}:
    parameters: [{$ref: '#/components/parameters/AutomationId'}]
    get:
      operationId: agents_automations_get
      tags: [Automations]
      summary: Retrieve an automation
      x-rules:
        - $ref: '#/components/x-rules/AutomationsOff'
        - $ref: '#/components/x-rules/UnknownAutomationId'
      responses:
        '200':
          description: The automation.
          content: {application/json: {schema: {$ref: '#/components/schemas/Automation'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_automations_update
      tags: [Automations]
      summary: Update an automation
      description: An omitted field keeps its value. `target` and `metadata` are replaced whole.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/AutomationUpdate'}
            example: {name: Annual report}
      x-rules:
        - $ref: '#/components/x-rules/AutomationsOff'
        - $ref: '#/components/x-rules/UnknownAutomationId'
        - $ref: '#/components/x-rules/BadExpression'
        - $ref: '#/components/x-rules/BadTimezone'
        - status: 400
          code: agents.invalid_schedule
          param: run_at
          only_with: automations
          description: The field is one of the other type of automation, or the time has passed.
          example: {body: {run_at: 4102444800}}
        - status: 400
          code: agents.automation_completed
          only_with: automations
          description: The automation's one time has come, so `run_at` can no longer change.
          example: {path: {automation_id: $completed_automation_id}, body: {run_at: 4102444800}}
        - status: 400
          code: agents.target_fixed
          param: target.type
          only_with: automations
          description: A target keeps its type, and one that an agent made keeps its session.
          example: {body: {target: {type: existing_session, session_id: $session_id, instructions: Go.}}}
        - $ref: '#/components/x-rules/TargetSessionUnknown'
        - $ref: '#/components/x-rules/TargetAgentUnknown'
        - $ref: '#/components/x-rules/TargetAbilityMissing'
        - $ref: '#/components/x-rules/TargetExecutorOnQwen'
        - $ref: '#/components/x-rules/TargetToolTwice'
        - $ref: '#/components/x-rules/TargetBadSchema'
        - $ref: '#/components/x-rules/TargetBadMcpHost'
        - $ref: '#/components/x-rules/TargetMaskedHeader'
        - $ref: '#/components/x-rules/TargetMaskedVariable'
        - $ref: '#/components/x-rules/TargetCredentialUnavailable'
        - $ref: '#/components/x-rules/TargetAtExecutor'
        - $ref: '#/components/x-rules/TargetFileUnknown'
        - $ref: '#/components/x-rules/TargetFileExists'
        - $ref: '#/components/x-rules/TargetFileTooLarge'
        - $ref: '#/components/x-rules/TargetFileNotBase64'
        - $ref: '#/components/x-rules/TargetPathRefused'
        - $ref: '#/components/x-rules/TargetVariableRefused'
        - $ref: '#/components/x-rules/TargetSkillUnknown'
        - $ref: '#/components/x-rules/TargetSkillInvalid'
        - $ref: '#/components/x-rules/TargetPluginInvalid'
        - $ref: '#/components/x-rules/TargetAttachmentInvalid'
      responses:
        '200':
          description: The updated automation.
          headers: {X-Agent-Sandbox-Ignored-Params: {$ref: '#/components/headers/IgnoredParams'}}
          content: {application/json: {schema: {$ref: '#/components/schemas/Automation'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    delete:
      operationId: agents_automations_delete
      tags: [Automations]
      summary: Delete an automation
      description: Its invocations go with it. Its sessions, and the turns that it has queued, stay.
      x-rules:
        - $ref: '#/components/x-rules/AutomationsOff'
        - $ref: '#/components/x-rules/UnknownAutomationId'
      responses:
        '200':
          description: The automation is gone.
          content: {application/json: {schema: {$ref: '#/components/schemas/AutomationDeleted'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/automations/{automation_id}/pause:
    parameters: [{$ref: '#/components/parameters/AutomationId'}]
    post:
      operationId: agents_automations_pause
      tags: [Automations]
      summary: Pause an automation
      description: A turn that it has started goes on.
      x-rules:
        - $ref: '#/components/x-rules/AutomationsOff'
        - $ref: '#/components/x-rules/UnknownAutomationId'
        - $ref: '#/components/x-rules/AutomationCompleted'
      responses:
        '200':
          description: The paused automation.
          content: {application/json: {schema: {$ref: '#/components/schemas/Automation'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/automations/{automation_id}/resume:
    parameters: [{$ref: '#/components/parameters/AutomationId'}]
    post:
      operationId: agents_automations_resume
      tags: [Automations]
      summary: Resume an automation
      description: The times that passed during the pause are not made up.
      x-rules:
        - $ref: '#/components/x-rules/AutomationsOff'
        - $ref: '#/components/x-rules/UnknownAutomationId'
        - $ref: '#/components/x-rules/AutomationCompleted'
        - status: 400
          code: agents.invalid_schedule
          param: run_at
          only_with: automations
          description: Its one time passed during the pause. Update `run_at` first.
          example: {path: {automation_id: $overdue_automation_id}}
      responses:
        '200':
          description: The active automation.
          content: {application/json: {schema: {$ref: '#/components/schemas/Automation'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/automations/{automation_id}/invocations:
    parameters: [{$ref: '#/components/parameters/AutomationId'}]
    get:
      operationId: agents_automation_invocations_list
      tags: [Automations]
      summary: List an automation's invocations
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
      x-rules:
        - $ref: '#/components/x-rules/AutomationsOff'
        - $ref: '#/components/x-rules/UnknownAutomationId'
        - $ref: '#/components/x-rules/BadAutomationCursor'
      responses:
        '200':
          description: A page of invocations.
          content: {application/json: {schema: {$ref: '#/components/schemas/InvocationList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_automation_invocations_create
      tags: [Automations]
      summary: Invoke an automation now
      description: Works in any status, and leaves the schedule as it is.
      x-rules:
        - $ref: '#/components/x-rules/AutomationsOff'
        - $ref: '#/components/x-rules/UnknownAutomationId'
      responses:
        '200':
          description: The invocation, which has completed or failed.
          content: {application/json: {schema: {$ref: '#/components/schemas/Invocation'}}}
          links:
            get:
              operationId: agents_automation_invocations_get
              parameters: {automation_id: '$response.body#/automation_id', invocation_id: '$response.body#/id'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/automations/{automation_id}/invocations/{invocation_id}:
    parameters: [{$ref: '#/components/parameters/AutomationId'}, {$ref: '#/components/parameters/InvocationId'}]
    get:
      operationId: agents_automation_invocations_get
      tags: [Automations]
      summary: Retrieve an invocation
      x-rules:
        - $ref: '#/components/x-rules/AutomationsOff'
        - $ref: '#/components/x-rules/UnknownAutomationId'
      responses:
        '200':
          description: The invocation.
          content: {application/json: {schema: {$ref: '#/components/schemas/Invocation'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/skills:
    get:
      operationId: agents_skills_list
      tags: [Skills]
      summary: List skills
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
      x-rules:
        - $ref: '#/components/x-rules/SkillsOff'
        - $ref: '#/components/x-rules/BadSkillCursor'
      responses:
        '200':
          description: A page of skills.
          content: {application/json: {schema: {$ref: '#/components/schemas/StoredSkillList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_skills_create
      tags: [Skills]
      summary: Upload a skill
      description: One ZIP archive, or the files of a directory under their paths. Takes multipart form data, as the SDKs send it, or JSON with base64.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/SkillCreate'}
            example: {files: [{filename: review/SKILL.md, data: LS0tCm5hbWU6IHJldmlldwpkZXNjcmlwdGlvbjogUmV2aWV3cyBhIGRvY3VtZW50LgotLS0K}]}
          multipart/form-data:
            schema: {$ref: '#/components/schemas/SkillUpload'}
      x-rules:
        - $ref: '#/components/x-rules/SkillsOff'
        - $ref: '#/components/x-rules/SkillUploadInvalid'
        - $ref: '#/components/x-rules/SkillUploadTooLarge'
        - $ref: '#/components/x-rules/SkillUploadNotBase64'
        - $ref: '#/components/x-rules/SkillsAtQuota'
      responses:
        '200':
          description: The skill, whose version 1 is its default.
          content: {application/json: {schema: {$ref: '#/components/schemas/StoredSkill'}}}
          links:
            get: {operationId: agents_skills_get, parameters: {skill_id: '$response.body#/id'}}
            content: {operationId: agents_skills_content, parameters: {skill_id: '$response.body#/id'}}
            addVersion: {operationId: agents_skill_versions_create, parameters: {skill_id: '$response.body#/id'}}
            versions: {operationId: agents_skill_versions_list, parameters: {skill_id: '$response.body#/id'}}
            delete: {operationId: agents_skills_delete, parameters: {skill_id: '$response.body#/id'}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/skills/{skill_id}:
    parameters: [{$ref: '#/components/parameters/SkillId'}]
    get:
      operationId: agents_skills_get
      tags: [Skills]
      summary: Retrieve a skill
      x-rules:
        - $ref: '#/components/x-rules/SkillsOffForId'
        - $ref: '#/components/x-rules/UnknownSkillId'
      responses:
        '200':
          description: The skill.
          content: {application/json: {schema: {$ref: '#/components/schemas/StoredSkill'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_skills_update
      tags: [Skills]
      summary: Choose a skill's default version
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [default_version]
              properties: {default_version: {$ref: '#/components/schemas/SkillVersionSelector'}}
            example: {default_version: '1'}
      x-rules:
        - $ref: '#/components/x-rules/SkillsOffForId'
        - $ref: '#/components/x-rules/UnknownSkillId'
        - status: 404
          code: resource_not_found
          param: default_version
          only_with: hosted_environments
          description: The skill has no such version.
          example: {body: {default_version: '99'}}
      responses:
        '200':
          description: The skill.
          content: {application/json: {schema: {$ref: '#/components/schemas/StoredSkill'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    delete:
      operationId: agents_skills_delete
      tags: [Skills]
      summary: Delete a skill
      description: Copies in environments stay.
      x-rules:
        - $ref: '#/components/x-rules/SkillsOffForId'
        - $ref: '#/components/x-rules/UnknownSkillId'
      responses:
        '200':
          description: The skill and its versions are gone.
          content: {application/json: {schema: {$ref: '#/components/schemas/StoredSkillDeleted'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/skills/{skill_id}/content:
    parameters: [{$ref: '#/components/parameters/SkillId'}]
    get:
      operationId: agents_skills_content
      tags: [Skills]
      summary: Download a skill's default version
      x-rules:
        - $ref: '#/components/x-rules/SkillsOffForId'
        - $ref: '#/components/x-rules/UnknownSkillId'
      responses:
        '200': {$ref: '#/components/responses/Download'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/skills/{skill_id}/versions:
    parameters: [{$ref: '#/components/parameters/SkillId'}]
    get:
      operationId: agents_skill_versions_list
      tags: [Skills]
      summary: List a skill's versions
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
      x-rules:
        - $ref: '#/components/x-rules/SkillsOffForId'
        - $ref: '#/components/x-rules/UnknownSkillId'
        - $ref: '#/components/x-rules/BadSkillCursor'
      responses:
        '200':
          description: A page of versions, by number.
          content: {application/json: {schema: {$ref: '#/components/schemas/SkillVersionList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_skill_versions_create
      tags: [Skills]
      summary: Upload a version of a skill
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/SkillVersionCreate'}
            example: {files: [{filename: review/SKILL.md, data: LS0tCm5hbWU6IHJldmlldwpkZXNjcmlwdGlvbjogUmV2aWV3cyBhIGRvY3VtZW50LgotLS0K}]}
          multipart/form-data:
            schema: {$ref: '#/components/schemas/SkillVersionUpload'}
      x-rules:
        - $ref: '#/components/x-rules/SkillsOffForId'
        - $ref: '#/components/x-rules/UnknownSkillId'
        - $ref: '#/components/x-rules/SkillUploadInvalid'
        - $ref: '#/components/x-rules/SkillUploadTooLarge'
        - $ref: '#/components/x-rules/SkillUploadNotBase64'
        - status: 400
          code: agents.upload_quota_exceeded
          only_with: hosted_environments
          description: The caller's skills would pass `ABX_AGENTS_MAX_UPLOAD_BYTES`.
          example: {path: {skill_id: $skill_id_at_quota}, headers: {X-Access-Token: $token_at_skill_quota}}
      responses:
        '200':
          description: The version.
          content: {application/json: {schema: {$ref: '#/components/schemas/SkillVersion'}}}
          links:
            get: {operationId: agents_skill_versions_get, parameters: {skill_id: '$response.body#/skill_id', version: '$response.body#/version'}}
            content: {operationId: agents_skill_versions_content, parameters: {skill_id: '$response.body#/skill_id', version: '$response.body#/version'}}
            delete: {operationId: agents_skill_versions_delete, parameters: {skill_id: '$response.body#/skill_id', version: '$response.body#/version'}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/skills/{skill_id}/versions/{version}:
    parameters: [{$ref: '#/components/parameters/SkillId'}, {$ref: '#/components/parameters/SkillVersion'}]
    get:
      operationId: agents_skill_versions_get
      tags: [Skills]
      summary: Retrieve a version of a skill
      x-rules:
        - $ref: '#/components/x-rules/SkillsOffForId'
        - $ref: '#/components/x-rules/UnknownSkillId'
      responses:
        '200':
          description: The version.
          content: {application/json: {schema: {$ref: '#/components/schemas/SkillVersion'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    delete:
      operationId: agents_skill_versions_delete
      tags: [Skills]
      summary: Delete a version of a skill
      description: The only version takes its skill with it. No number is used again.
      x-rules:
        - $ref: '#/components/x-rules/SkillsOffForId'
        - $ref: '#/components/x-rules/UnknownSkillId'
        - status: 400
          code: agents.default_skill_version
          param: version
          only_with: hosted_environments
          description: It is the default version, and there are others.
          example: {path: {version: '1'}}
      responses:
        '200':
          description: The version is gone.
          content: {application/json: {schema: {$ref: '#/components/schemas/SkillVersionDeleted'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/skills/{skill_id}/versions/{version}/content:
    parameters: [{$ref: '#/components/parameters/SkillId'}, {$ref: '#/components/parameters/SkillVersion'}]
    get:
      operationId: agents_skill_versions_content
      tags: [Skills]
      summary: Download a version of a skill
      x-rules:
        - $ref: '#/components/x-rules/SkillsOffForId'
        - $ref: '#/components/x-rules/UnknownSkillId'
      responses:
        '200': {$ref: '#/components/responses/Download'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/memory_stores:
    get:
      operationId: agents_memory_stores_list
      tags: [Memory]
      summary: List memory stores
      parameters: [{$ref: '#/components/parameters/Limit'}, {$ref: '#/components/parameters/Page'}]
      x-rules:
        - $ref: '#/components/x-rules/MemoryOff'
        - $ref: '#/components/x-rules/BadPage'
      responses:
        '200':
          description: A page of stores, latest first.
          content: {application/json: {schema: {$ref: '#/components/schemas/MemoryStoreList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_memory_stores_create
      tags: [Memory]
      summary: Create a memory store
      description: An agent's `memory` tool names it as `store_id`.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/StoreParam'}
            example: {name: support}
      x-rules:
        - $ref: '#/components/x-rules/MemoryOff'
        - $ref: '#/components/x-rules/StoresAtQuota'
      responses:
        '200':
          description: The store.
          content: {application/json: {schema: {$ref: '#/components/schemas/MemoryStore'}}}
          links:
            get: {operationId: agents_memory_stores_get, parameters: {memory_store_id: '$response.body#/id'}}
            update: {operationId: agents_memory_stores_update, parameters: {memory_store_id: '$response.body#/id'}}
            delete: {operationId: agents_memory_stores_delete, parameters: {memory_store_id: '$response.body#/id'}}
            add: {operationId: agents_memory_notes_create, parameters: {memory_store_id: '$response.body#/id'}}
            notes: {operationId: agents_memory_notes_list, parameters: {memory_store_id: '$response.body#/id'}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/memory_stores/{memory_store_id}:
    parameters: [{$ref: '#/components/parameters/MemoryStoreId'}]
    get:
      operationId: agents_memory_stores_get
      tags: [Memory]
      summary: Retrieve a memory store
      x-rules:
        - $ref: '#/components/x-rules/MemoryOffForId'
        - $ref: '#/components/x-rules/UnknownStoreId'
      responses:
        '200':
          description: The store.
          content: {application/json: {schema: {$ref: '#/components/schemas/MemoryStore'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_memory_stores_update
      tags: [Memory]
      summary: Update a memory store
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/StoreParam'}
            example: {name: billing}
      x-rules:
        - $ref: '#/components/x-rules/MemoryOffForId'
        - $ref: '#/components/x-rules/UnknownStoreId'
      responses:
        '200':
          description: The updated store.
          content: {application/json: {schema: {$ref: '#/components/schemas/MemoryStore'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    delete:
      operationId: agents_memory_stores_delete
      tags: [Memory]
      x-extension: true
      summary: Delete a memory store
      description: Its notes go with it. A session that uses it goes on, and its `memory` calls fail.
      x-rules:
        - $ref: '#/components/x-rules/MemoryOffForId'
        - $ref: '#/components/x-rules/UnknownStoreId'
      responses:
        '200':
          description: The store is gone.
          content: {application/json: {schema: {$ref: '#/components/schemas/MemoryStoreDeleted'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/memory_stores/{memory_store_id}/notes:
    parameters: [{$ref: '#/components/parameters/MemoryStoreId'}]
    get:
      operationId: agents_memory_notes_list
      tags: [Memory]
      summary: List notes
      parameters: [{$ref: '#/components/parameters/Limit'}, {$ref: '#/components/parameters/After'}]
      x-rules:
        - $ref: '#/components/x-rules/MemoryOffForId'
        - $ref: '#/components/x-rules/UnknownStoreId'
        - status: 400
          code: agents.invalid_cursor
          param: after
          only_with: memory
          description: The cursor is no note's id.
          example: {query: {after: first}}
      responses:
        '200':
          description: A page of notes without their content, latest first.
          content: {application/json: {schema: {$ref: '#/components/schemas/NoteList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_memory_notes_create
      tags: [Memory]
      summary: Create a note
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/NoteCreate'}
            example: {path: people/ada.md, content: Prefers short answers.}
      x-rules:
        - $ref: '#/components/x-rules/MemoryOffForId'
        - $ref: '#/components/x-rules/UnknownStoreId'
        - status: 409
          code: agents.note_exists
          param: path
          only_with: memory
          description: A note of this store has the path.
          example: {merge: {path: $note_path}}
        - status: 400
          code: agents.limit_reached
          only_with: memory
          description: The store has `ABX_AGENTS_MAX_NOTES` notes (10,000 by default).
          example: {path: {memory_store_id: $full_memory_store_id}}
      responses:
        '200':
          description: The note, at revision 1.
          content: {application/json: {schema: {$ref: '#/components/schemas/Note'}}}
          links:
            get:
              operationId: agents_memory_notes_get
              parameters: {memory_store_id: $request.path.memory_store_id, note_id: '$response.body#/id'}
            update:
              operationId: agents_memory_notes_update
              parameters: {memory_store_id: $request.path.memory_store_id, note_id: '$response.body#/id'}
              requestBody: {expected_revision: '$response.body#/revision'}
            delete:
              operationId: agents_memory_notes_delete
              parameters:
                memory_store_id: $request.path.memory_store_id
                note_id: '$response.body#/id'
                expected_revision: '$response.body#/revision'
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/memory_stores/{memory_store_id}/notes/{note_id}:
    parameters: [{$ref: '#/components/parameters/MemoryStoreId'}, {$ref: '#/components/parameters/NoteId'}]
    get:
      operationId: agents_memory_notes_get
      tags: [Memory]
      summary: Retrieve a note
      x-rules:
        - $ref: '#/components/x-rules/MemoryOffForId'
        - $ref: '#/components/x-rules/UnknownStoreId'
      responses:
        '200':
          description: The note.
          content: {application/json: {schema: {$ref: '#/components/schemas/Note'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_memory_notes_update
      tags: [Memory]
      summary: Replace a note's content
      description: The earlier content is not kept.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/NoteUpdate'}
            example: {content: Prefers tables., expected_revision: 1}
      x-rules:
        - $ref: '#/components/x-rules/MemoryOffForId'
        - $ref: '#/components/x-rules/UnknownStoreId'
        - status: 409
          code: agents.revision_mismatch
          param: expected_revision
          only_with: memory
          description: The note is at another revision, and stays as it is.
          example: {merge: {expected_revision: 99}}
      responses:
        '200':
          description: The note, at its next revision.
          content: {application/json: {schema: {$ref: '#/components/schemas/Note'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    delete:
      operationId: agents_memory_notes_delete
      tags: [Memory]
      summary: Delete a note
      parameters: [{$ref: '#/components/parameters/ExpectedRevision'}]
      x-rules:
        - $ref: '#/components/x-rules/MemoryOffForId'
        - $ref: '#/components/x-rules/UnknownStoreId'
        - status: 409
          code: agents.revision_mismatch
          param: expected_revision
          only_with: memory
          description: The note is at another revision, and stays as it is.
          example: {query: {expected_revision: 99}}
      responses:
        '200':
          description: The note is gone.
          content: {application/json: {schema: {$ref: '#/components/schemas/NoteDeleted'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/history_stores:
    get:
      operationId: agents_history_stores_list
      tags: [Memory]
      summary: List history stores
      parameters: [{$ref: '#/components/parameters/Limit'}, {$ref: '#/components/parameters/Page'}]
      x-rules:
        - $ref: '#/components/x-rules/MemoryOff'
        - $ref: '#/components/x-rules/BadPage'
      responses:
        '200':
          description: A page of stores, latest first.
          content: {application/json: {schema: {$ref: '#/components/schemas/HistoryStoreList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_history_stores_create
      tags: [Memory]
      summary: Create a history store
      description: A session joins it when its agent's `history` tool names it as `store_id`.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/StoreParam'}
            example: {name: support}
      x-rules:
        - $ref: '#/components/x-rules/MemoryOff'
        - $ref: '#/components/x-rules/StoresAtQuota'
      responses:
        '200':
          description: The store.
          content: {application/json: {schema: {$ref: '#/components/schemas/HistoryStore'}}}
          links:
            get: {operationId: agents_history_stores_get, parameters: {history_store_id: '$response.body#/id'}}
            update: {operationId: agents_history_stores_update, parameters: {history_store_id: '$response.body#/id'}}
            delete: {operationId: agents_history_stores_delete, parameters: {history_store_id: '$response.body#/id'}}
            sessions: {operationId: agents_history_stores_sessions_list, parameters: {history_store_id: '$response.body#/id'}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/history_stores/{history_store_id}:
    parameters: [{$ref: '#/components/parameters/HistoryStoreId'}]
    get:
      operationId: agents_history_stores_get
      tags: [Memory]
      summary: Retrieve a history store
      x-rules:
        - $ref: '#/components/x-rules/MemoryOffForId'
        - $ref: '#/components/x-rules/UnknownStoreId'
      responses:
        '200':
          description: The store.
          content: {application/json: {schema: {$ref: '#/components/schemas/HistoryStore'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_history_stores_update
      tags: [Memory]
      summary: Update a history store
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/StoreParam'}
            example: {name: billing}
      x-rules:
        - $ref: '#/components/x-rules/MemoryOffForId'
        - $ref: '#/components/x-rules/UnknownStoreId'
      responses:
        '200':
          description: The updated store.
          content: {application/json: {schema: {$ref: '#/components/schemas/HistoryStore'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    delete:
      operationId: agents_history_stores_delete
      tags: [Memory]
      summary: Delete a history store
      description: Its sessions stay and go on, and their `history` calls fail.
      x-rules:
        - $ref: '#/components/x-rules/MemoryOffForId'
        - $ref: '#/components/x-rules/UnknownStoreId'
      responses:
        '200':
          description: The store is gone.
          content: {application/json: {schema: {$ref: '#/components/schemas/HistoryStoreDeleted'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/history_stores/{history_store_id}/sessions:
    parameters: [{$ref: '#/components/parameters/HistoryStoreId'}]
    get:
      operationId: agents_history_stores_sessions_list
      tags: [Memory]
      summary: List a history store's sessions
      parameters: [{$ref: '#/components/parameters/Limit'}, {$ref: '#/components/parameters/Page'}]
      x-rules:
        - $ref: '#/components/x-rules/MemoryOffForId'
        - $ref: '#/components/x-rules/UnknownStoreId'
        - $ref: '#/components/x-rules/BadPage'
      responses:
        '200':
          description: A page of sessions, latest first.
          content: {application/json: {schema: {$ref: '#/components/schemas/EnrolledSessionList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/files:
    get:
      operationId: agents_files_list
      tags: [Files]
      summary: List uploads
      parameters:
        - name: limit
          in: query
          description: The most entries to return.
          schema: {type: integer, minimum: 1, maximum: 10000, default: 10000}
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
        - {name: purpose, in: query, description: Only files with this purpose., schema: {type: string}}
      x-rules: [{$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: A page of uploads.
          content: {application/json: {schema: {$ref: '#/components/schemas/FileList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_files_create
      tags: [Files]
      summary: Upload a file
      description: Takes multipart form data, as the SDKs send it, or JSON with base64.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/FileCreate'}
            example: {purpose: user_data, filename: hello.txt, data: aGVsbG8K}
          multipart/form-data:
            schema: {$ref: '#/components/schemas/FileUpload'}
      x-rules:
        - status: 400
          code: agents.file_too_large
          param: data
          description: The file is larger than `ABX_AGENTS_MAX_FILE_BYTES` (10 MiB by default).
          example: {body: {purpose: user_data, filename: big.bin, data: $oversized_data}}
        - status: 400
          code: agents.upload_quota_exceeded
          description: The caller's uploads would pass `ABX_AGENTS_MAX_UPLOAD_BYTES`.
          example: {headers: {X-Access-Token: $token_at_quota}}
        - status: 400
          code: invalid_value
          param: data
          description: The data is not standard base64, padded and with no line breaks.
          example: {merge: {data: '?'}}
      responses:
        '200':
          description: The upload.
          content: {application/json: {schema: {$ref: '#/components/schemas/File'}}}
          links:
            get: {operationId: agents_files_get, parameters: {file_id: '$response.body#/id'}}
            content: {operationId: agents_files_content, parameters: {file_id: '$response.body#/id'}}
            delete: {operationId: agents_files_delete, parameters: {file_id: '$response.body#/id'}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/files/{file_id}:
    parameters: [{$ref: '#/components/parameters/FileId'}]
    get:
      operationId: agents_files_get
      tags: [Files]
      summary: Retrieve an upload
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The upload.
          content: {application/json: {schema: {$ref: '#/components/schemas/File'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    delete:
      operationId: agents_files_delete
      tags: [Files]
      summary: Delete an upload
      description: Copies in workspaces stay.
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The upload is gone.
          content: {application/json: {schema: {$ref: '#/components/schemas/FileDeleted'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/files/{file_id}/content:
    parameters: [{$ref: '#/components/parameters/FileId'}]
    get:
      operationId: agents_files_content
      tags: [Files]
      summary: Download an upload
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200': {$ref: '#/components/responses/Download'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/vaults:
    get:
      operationId: agents_vaults_list
      tags: [Vaults]
      summary: List vaults
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
        - $ref: '#/components/parameters/MetadataFilter'
        - $ref: '#/components/parameters/Status'
        - $ref: '#/components/parameters/Statuses'
      x-rules: [{$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: A page of vaults.
          content: {application/json: {schema: {$ref: '#/components/schemas/VaultList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_vaults_create
      tags: [Vaults]
      summary: Create a vault
      description: >-
        Attach it with the `vault_ids` of a session or an environment. It is sealed on disk, unless the
        operator has turned `durable_vaults` off.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/VaultParam'}
            example: {name: production}
      x-rules:
        - status: 400
          code: agents.limit_reached
          description: The caller has `ABX_AGENTS_MAX_VAULTS` vaults (100 by default).
          example: {headers: {X-Access-Token: $token_at_quota}}
      responses:
        '200':
          description: The vault.
          content: {application/json: {schema: {$ref: '#/components/schemas/Vault'}}}
          links:
            get: {operationId: agents_vaults_get, parameters: {vault_id: '$response.body#/id'}}
            update: {operationId: agents_vaults_update, parameters: {vault_id: '$response.body#/id'}}
            delete: {operationId: agents_vaults_delete, parameters: {vault_id: '$response.body#/id'}}
            add: {operationId: agents_vault_credentials_create, parameters: {vault_id: '$response.body#/id'}}
            credentials: {operationId: agents_vault_credentials_list, parameters: {vault_id: '$response.body#/id'}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/vaults/{vault_id}:
    parameters: [{$ref: '#/components/parameters/VaultId'}]
    get:
      operationId: agents_vaults_get
      tags: [Vaults]
      summary: Retrieve a vault
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The vault.
          content: {application/json: {schema: {$ref: '#/components/schemas/Vault'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_vaults_update
      tags: [Vaults]
      summary: Update a vault
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/VaultParam'}
            example: {name: staging}
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The updated vault.
          content: {application/json: {schema: {$ref: '#/components/schemas/Vault'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    delete:
      operationId: agents_vaults_delete
      tags: [Vaults]
      summary: Delete a vault
      description: Its credentials go with it, and sessions that use them refuse further input.
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The vault is gone.
          content: {application/json: {schema: {$ref: '#/components/schemas/VaultDeleted'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/vaults/{vault_id}/credentials:
    parameters: [{$ref: '#/components/parameters/VaultId'}]
    get:
      operationId: agents_vault_credentials_list
      tags: [Vaults]
      summary: List credentials
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
        - $ref: '#/components/parameters/MetadataFilter'
        - $ref: '#/components/parameters/Status'
        - $ref: '#/components/parameters/Statuses'
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}, {$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: A page of credentials.
          content: {application/json: {schema: {$ref: '#/components/schemas/CredentialList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_vault_credentials_create
      tags: [Vaults]
      summary: Create a credential
      description: >-
        The token goes as `Authorization: Bearer` to a session's MCP tools with the same scheme, host
        and port. No answer, error or event holds its value, prefix, length or hash.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CredentialCreate'}
            example:
              name: docs
              auth: {type: static_bearer, token: example-token, mcp_server_url: 'https://mcp.example.invalid/mcp'}
      x-rules:
        - $ref: '#/components/x-rules/UnknownId'
        - status: 400
          code: agents.limit_reached
          description: The vault has `ABX_AGENTS_MAX_CREDENTIALS` credentials (100 by default).
          example: {path: {vault_id: $full_vault_id}}
        - status: 400
          code: agents.private_url
          param: auth.mcp_server_url
          lifted_by: allow_private_urls
          description: The host is private or loopback. The resolved address is checked on every connection too.
          example:
            body: {name: docs, auth: {type: static_bearer, token: example-token, mcp_server_url: $loopback_url}}
        - status: 400
          code: agents.private_url
          param: auth.refresh.token_endpoint
          only_with: agent_options
          lifted_by: allow_private_urls
          description: The same goes for the token endpoint.
          example:
            body:
              name: docs
              auth:
                type: mcp_oauth
                access_token: example-token
                mcp_server_url: https://mcp.example.invalid
                refresh: {client_id: app, refresh_token: example-token, token_endpoint: $loopback_url, token_endpoint_auth: {type: none}}
        - status: 400
          code: agents.credential_host_refused
          param: auth.networking.allowed_hosts
          description: A credential goes to its own host and no other.
          example:
            body:
              name: docs
              auth:
                type: static_bearer
                token: example-token
                mcp_server_url: $mcp_url
                networking: {type: limited, allowed_hosts: [other.invalid]}
        - status: 400
          code: agents.invalid_timestamp
          param: auth.expires_at
          description: The time is not a real one in RFC 3339 form.
          example:
            merge:
              auth: {type: mcp_oauth, access_token: example-token, mcp_server_url: $mcp_url, expires_at: tomorrow}
        - status: 400
          code: agents.invalid_url
          param: auth.mcp_server_url
          description: The host is no name or address.
          example:
            merge: {auth: {type: static_bearer, token: example-token, mcp_server_url: 'https://[abc]/'}}
      responses:
        '200':
          description: The credential.
          content: {application/json: {schema: {$ref: '#/components/schemas/Credential'}}}
          links:
            get:
              operationId: agents_vault_credentials_get
              parameters: {vault_id: '$response.body#/vault_id', credential_id: '$response.body#/id'}
            update:
              operationId: agents_vault_credentials_update
              parameters: {vault_id: '$response.body#/vault_id', credential_id: '$response.body#/id'}
            delete:
              operationId: agents_vault_credentials_delete
              parameters: {vault_id: '$response.body#/vault_id', credential_id: '$response.body#/id'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/vaults/{vault_id}/credentials/{credential_id}:
    parameters: [{$ref: '#/components/parameters/VaultId'}, {$ref: '#/components/parameters/CredentialId'}]
    get:
      operationId: agents_vault_credentials_get
      tags: [Vaults]
      summary: Retrieve a credential
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The credential.
          content: {application/json: {schema: {$ref: '#/components/schemas/Credential'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_vault_credentials_update
      tags: [Vaults]
      summary: Rotate a credential
      description: Sessions use the new token from their next call.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/CredentialUpdate'}
            example: {auth: {type: static_bearer, token: next-example-token}}
      x-rules:
        - $ref: '#/components/x-rules/UnknownId'
        - status: 400
          code: agents.credential_type_mismatch
          param: auth.type
          description: A credential keeps its type.
          example: {body: {auth: {type: mcp_oauth, access_token: example-token}}}
        - status: 400
          code: agents.credential_type_mismatch
          param: auth.refresh
          only_with: agent_options
          description: The credential was made without `refresh`, or has no `client_secret` to keep.
          example: {path: {credential_id: $oauth_credential_id}, body: {auth: {type: mcp_oauth, refresh: {scope: read}}}}
        - status: 400
          code: agents.invalid_timestamp
          param: auth.expires_at
          description: The time is not a real one in RFC 3339 form.
          example:
            path: {credential_id: $oauth_credential_id}
            body: {auth: {type: mcp_oauth, expires_at: tomorrow}}
      responses:
        '200':
          description: The updated credential.
          content: {application/json: {schema: {$ref: '#/components/schemas/Credential'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    delete:
      operationId: agents_vault_credentials_delete
      tags: [Vaults]
      summary: Delete a credential
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The credential is gone.
          content: {application/json: {schema: {$ref: '#/components/schemas/CredentialDeleted'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}/artifacts:
    parameters: [{$ref: '#/components/parameters/SessionId'}]
    get:
      operationId: agents_artifacts_list
      tags: [Artifacts]
      summary: List artifacts
      description: |
        Before `turn.completed`, the server copies the files that the CLI says it wrote: regular files
        in the workspace and outside `.git/`, at most 100 a turn, each within
        `ABX_AGENTS_MAX_ARTIFACT_BYTES`. The `hosted_environments` feature adds new files under `outputs/`.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
        - {name: environment_id, in: query, description: Only those from this environment., schema: {type: string}}
      x-rules:
        - $ref: '#/components/x-rules/UnknownId'
        - $ref: '#/components/x-rules/BadCursor'
        - status: 400
          code: agents.unsupported_by_executor
          only_with: executors
          description: The session's files are on its executor's machine, and none is copied.
          example: {path: {session_id: $executor_session_id}}
      responses:
        '200':
          description: A page of artifacts.
          content: {application/json: {schema: {$ref: '#/components/schemas/ArtifactList'}}}
          links:
            content:
              operationId: agents_artifacts_content
              parameters: {session_id: $request.path.session_id, artifact_id: '$response.body#/data/0/id'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}/artifacts/{artifact_id}:
    parameters: [{$ref: '#/components/parameters/SessionId'}, {$ref: '#/components/parameters/ArtifactId'}]
    get:
      operationId: agents_artifacts_get
      tags: [Artifacts]
      summary: Retrieve an artifact
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The artifact.
          content: {application/json: {schema: {$ref: '#/components/schemas/Artifact'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    delete:
      operationId: agents_artifacts_delete
      tags: [Artifacts]
      summary: Delete an artifact
      description: Removes the snapshot. The file in the workspace stays.
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The snapshot is gone.
          content: {application/json: {schema: {$ref: '#/components/schemas/ArtifactDeleted'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}/artifacts/{artifact_id}/content:
    parameters: [{$ref: '#/components/parameters/SessionId'}, {$ref: '#/components/parameters/ArtifactId'}]
    get:
      operationId: agents_artifacts_content
      tags: [Artifacts]
      summary: Download an artifact
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200': {$ref: '#/components/responses/Download'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}/subagents:
    parameters: [{$ref: '#/components/parameters/SessionId'}]
    get:
      operationId: agents_subagents_list
      tags: [Subagents]
      summary: List subagents
      description: Only those that the CLI reported, under the CLI's own ids.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}, {$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: A page of subagents.
          content: {application/json: {schema: {$ref: '#/components/schemas/SubagentList'}}}
          links:
            turns:
              operationId: agents_subagents_turns_list
              parameters: {session_id: $request.path.session_id, subagent_id: '$response.body#/data/0/id'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}/subagents/{subagent_id}:
    parameters: [{$ref: '#/components/parameters/SessionId'}, {$ref: '#/components/parameters/SubagentId'}]
    get:
      operationId: agents_subagents_get
      tags: [Subagents]
      summary: Retrieve a subagent
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The subagent.
          content: {application/json: {schema: {$ref: '#/components/schemas/Subagent'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}/subagents/{subagent_id}/items:
    parameters: [{$ref: '#/components/parameters/SessionId'}, {$ref: '#/components/parameters/SubagentId'}]
    get:
      operationId: agents_subagents_items_list
      tags: [Subagents]
      summary: List a subagent's items
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}, {$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: A page of items.
          content: {application/json: {schema: {$ref: '#/components/schemas/ItemList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}/subagents/{subagent_id}/turns:
    parameters: [{$ref: '#/components/parameters/SessionId'}, {$ref: '#/components/parameters/SubagentId'}]
    get:
      operationId: agents_subagents_turns_list
      tags: [Subagents]
      summary: List a subagent's turns
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}, {$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: A page of turns.
          content: {application/json: {schema: {$ref: '#/components/schemas/TurnList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}/subagents/{subagent_id}/turns/{turn_id}:
    parameters:
      - $ref: '#/components/parameters/SessionId'
      - $ref: '#/components/parameters/SubagentId'
      - $ref: '#/components/parameters/TurnId'
    get:
      operationId: agents_subagents_turns_get
      tags: [Subagents]
      summary: Retrieve a subagent's turn
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The turn.
          content: {application/json: {schema: {$ref: '#/components/schemas/Turn'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/sessions/{session_id}/subagents/{subagent_id}/turns/{turn_id}/items:
    parameters:
      - $ref: '#/components/parameters/SessionId'
      - $ref: '#/components/parameters/SubagentId'
      - $ref: '#/components/parameters/TurnId'
    get:
      operationId: agents_subagents_turns_items_list
      tags: [Subagents]
      summary: List the items of a subagent's turn
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
      x-rules:
        - $ref: '#/components/x-rules/UnknownId'
        - status: 400
          code: agents.invalid_cursor
          param: after
          description: The cursor is not an entry of this list.
          example: {path: {turn_id: $subagent_turn_id}, query: {after: nothing}}
      responses:
        '200':
          description: A page of items.
          content: {application/json: {schema: {$ref: '#/components/schemas/ItemList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/responses:
    post:
      operationId: agents_responses_create
      tags: [Responses]
      summary: Create a response
      description: |
        Runs one CLI turn. Without `previous_response_id` it starts a new conversation, in its
        user's workspace or else the default one. A foreground response whose client goes away is cancelled.
      parameters: [{$ref: '#/components/parameters/Adapter'}, {$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ResponseCreate'}
            example: {model: codex, input: Say hello}
      x-rules:
        - $ref: '#/components/x-rules/KeyReused'
        - $ref: '#/components/x-rules/PreviousInProgress'
        - $ref: '#/components/x-rules/UnknownPreviousResponse'
        - $ref: '#/components/x-rules/UnknownReference'
        - $ref: '#/components/x-rules/UnknownChoice'
        - $ref: '#/components/x-rules/UnknownConversation'
        - status: 400
          code: agents.conversation_locked
          param: conversation
          only_with: history
          description: A response is running in the conversation.
          example: {body: {input: Hello, conversation: $busy_conversation_id}}
        - status: 400
          code: agents.nothing_to_answer
          param: input
          only_with: history
          description: There is no input, and the conversation has no items.
          example: {body: {conversation: $empty_conversation_id}}
        - status: 404
          code: resource_not_found
          param: model
          description: The model has the form of a definition's id, and there is no such definition.
          example: {body: {model: agent_0f8fad5bd9cb469fa16570867728950e, input: Hello}}
        - status: 400
          code: agents.store_required
          param: model
          only_with: memory
          description: The definition's `memory` or `history` tool names no store, and a response has no session to make one for.
          example: {merge: {model: $agent_id_with_memory}}
        - status: 400
          code: agents.previous_response_not_latest
          param: previous_response_id
          lifted_by: history
          description: A CLI's conversation is linear, so only its latest response can be continued.
          example: {body: {model: codex, input: Hello, previous_response_id: $earlier_response_id}}
        - status: 400
          code: agents.unsupported_by_adapter
          param: reasoning.effort
          lifted_by: agent_options
          description: Qwen Code takes no reasoning effort.
          example: {body: {model: qwen, input: Hello, reasoning: {effort: high}}}
        - status: 400
          code: agents.duplicate_tool
          param: tools[1].server_label
          description: Two tools have one name or label.
          example:
            body:
              input: Hello
              tools:
                - {type: mcp, server_label: docs, server_url: $mcp_url}
                - {type: mcp, server_label: docs, server_url: $mcp_url}
        - status: 400
          code: agents.invalid_schema
          param: text.format.schema
          only_with: structured_output
          description: A JSON Schema is malformed, or has a `$ref` that leaves the schema.
          example: {body: {input: Hello, text: {format: {type: json_schema, name: verdict, schema: {type: 7}}}}}
        - status: 400
          code: agents.unknown_call
          param: input[0].call_id
          only_with: function_tools
          description: The output answers no function call of the previous response or of the input.
          example: {body: {input: [{type: function_call_output, call_id: call_unknown, output: '3'}]}}
        - status: 400
          code: agents.unknown_call
          param: input[0].approval_request_id
          only_with: agent_options
          description: The decision is on no request of the previous response or of the input.
          example: {body: {input: [{type: mcp_approval_response, approval_request_id: mcpr_unknown, approve: true}]}}
        - status: 400
          code: agents.unknown_call
          param: input
          only_with: agent_options
          description: The approved call is unknown, was answered before, or differs from the one that was shown, as does its MCP tool.
          example:
            body:
              input:
                - {type: mcp_approval_request, id: mcpr_unknown, server_label: docs, name: search, arguments: '{}'}
                - {type: mcp_approval_response, approval_request_id: mcpr_unknown, approve: true}
        - status: 400
          code: agents.missing_function_output
          param: input
          only_with: function_tools
          description: A function call has no output.
          example: {body: {input: [{type: function_call, call_id: call_1, name: add, arguments: '{}'}]}}
        - status: 400
          code: agents.masked_header
          param: tools[0].headers
          description: A header is `***`, and no value is stored for it under the same label and URL.
          example: {merge: {tools: [{type: mcp, server_label: docs, server_url: $mcp_url, headers: {X-Key: '***'}}]}}
        - status: 400
          code: agents.unknown_file
          param: input[0].content[0].file_id
          only_with: attachments
          description: This server did not issue the file id.
          example: {body: {input: [{role: user, content: [{type: input_file, file_id: file-unknown}]}]}}
        - status: 400
          code: agents.invalid_attachment
          param: input[0].content[0].file_data
          only_with: attachments
          description: An attachment cannot be decoded, or is not what its part says.
          example: {body: {input: [{role: user, content: [{type: input_file, filename: a.txt, file_data: '?'}]}]}}
        - $ref: '#/components/x-rules/TwoAdapters'
        - $ref: '#/components/x-rules/AbilityMissing'
        - status: 400
          code: agents.invalid_url
          param: tools[0].server_url
          description: An MCP server's host is no name or address.
          example:
            merge: {tools: [{type: mcp, server_label: docs, server_url: 'http://[:::]/'}]}
      responses:
        '200':
          description: The finished response; with `background`, the unfinished one; with `stream`, its live events.
          headers: {X-Agent-Sandbox-Ignored-Params: {$ref: '#/components/headers/IgnoredParams'}}
          content:
            application/json: {schema: {$ref: '#/components/schemas/Response'}}
            text/event-stream: {schema: {$ref: '#/components/schemas/ResponseEventFrame'}}
          links:
            get: {operationId: agents_responses_get, parameters: {response_id: '$response.body#/id'}}
            input: {operationId: agents_responses_input_items, parameters: {response_id: '$response.body#/id'}}
            cancel: {operationId: agents_responses_cancel, parameters: {response_id: '$response.body#/id'}}
            delete: {operationId: agents_responses_delete, parameters: {response_id: '$response.body#/id'}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    get:
      operationId: agents_responses_connect
      tags: [Responses]
      summary: Open a WebSocket
      description: |
        Each message is one JSON event: a `ResponsesClientEvent` from the client, a
        `ResponsesServerEvent` from the server. The token, policy, limits and rules are those of HTTP.
      parameters: [{$ref: '#/components/parameters/Adapter'}]
      x-websocket:
        client: {$ref: '#/components/schemas/ResponsesClientEvent'}
        server: {$ref: '#/components/schemas/ResponsesServerEvent'}
        x-rules:
          - status: 400
            code: previous_response_not_found
            only_with: history
            description: The previous response is neither stored nor this socket's.
            example: {message: {type: response.create, input: Hello, previous_response_id: resp_unknown}}
      x-rules:
        - status: 400
          code: agents.websocket_upgrade_required
          description: The request does not ask for an upgrade.
          example: {}
      responses:
        '101': {description: The connection is now a WebSocket.}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/responses/compact:
    post:
      operationId: agents_responses_compact
      tags: [Responses]
      summary: Compact a conversation
      description: |
        The CLI replaces its conversation with a summary. Continue with the answer's id as
        `previous_response_id`. If the CLI no longer holds the conversation, the answer is a 400
        `agents.nothing_to_compact`; if it fails to summarise, `agents.compact_failed`: a 400 if the
        model refused the conversation, and otherwise a 503.

        With `input`, a new CLI with no tools summarises that, after any previous response. Nothing
        is stored, so continue by sending the answer's `output` as input.
      parameters: [{$ref: '#/components/parameters/Adapter'}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ResponseCompact'}
            example: {model: qwen, previous_response_id: resp_0f8fad5bd9cb469fa16570867728950e}
      x-rules:
        - $ref: '#/components/x-rules/UnknownPreviousResponse'
        - status: 400
          code: agents.previous_response_not_latest
          param: previous_response_id
          only_with: history
          description: Only a conversation's latest response can be compacted, with or without `history`.
          example: {body: {previous_response_id: $earlier_response_id}}
        - status: 400
          code: agents.compact_unsupported
          param: previous_response_id
          lifted_by: history
          description: The conversation is Codex's.
          example: {body: {model: codex, previous_response_id: $response_id}}
        - status: 400
          code: agents.nothing_to_compact
          param: previous_response_id
          description: No CLI holds the conversation, or it is too short for a summary to help.
          example: {body: {model: qwen, previous_response_id: $short_qwen_response_id}}
        - status: 400
          code: agents.compact_failed
          only_with: history
          description: The model refused the conversation.
          example: {body: {model: codex, instructions: $refused_prompt, input: Hello}}
        - $ref: '#/components/x-rules/ContextModelUnknown'
        - $ref: '#/components/x-rules/UnknownReference'
        - $ref: '#/components/x-rules/ContextAbilityMissing'
        - $ref: '#/components/x-rules/ContextToolTwice'
        - $ref: '#/components/x-rules/ContextBadSchema'
        - $ref: '#/components/x-rules/ContextMaskedHeader'
        - $ref: '#/components/x-rules/ContextBadMcpHost'
        - $ref: '#/components/x-rules/ContextFileUnknown'
        - $ref: '#/components/x-rules/ContextAttachmentInvalid'
      responses:
        '200':
          description: The summary.
          headers: {X-Agent-Sandbox-Ignored-Params: {$ref: '#/components/headers/IgnoredParams'}}
          content: {application/json: {schema: {$ref: '#/components/schemas/CompactedResponse'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/responses/input_tokens:
    post:
      operationId: agents_responses_input_tokens
      tags: [Responses]
      summary: Estimate input tokens
      description: |
        No tokenizer here matches the model, so this is an estimate, marked `token_count_estimated`.
        It covers the input, what came before it, the instructions, functions and output schema.
      parameters: [{$ref: '#/components/parameters/Adapter'}]
      requestBody:
        content:
          application/json:
            schema: {type: object, allOf: [{$ref: '#/components/schemas/InputTokenCountParam', only_with: history}]}
            example: {model: codex, input: Say hello}
      x-rules:
        - $ref: '#/components/x-rules/HistoryOff'
        - $ref: '#/components/x-rules/UnknownConversation'
        - $ref: '#/components/x-rules/UnknownChoice'
        - status: 404
          code: resource_not_found
          param: previous_response_id
          only_with: history
          description: There is no such response.
          example: {body: {previous_response_id: resp_unknown}}
        - $ref: '#/components/x-rules/ContextModelUnknown'
        - $ref: '#/components/x-rules/UnknownReference'
        - $ref: '#/components/x-rules/ContextAbilityMissing'
        - $ref: '#/components/x-rules/ContextToolTwice'
        - $ref: '#/components/x-rules/ContextBadSchema'
        - $ref: '#/components/x-rules/ContextMaskedHeader'
        - $ref: '#/components/x-rules/ContextBadMcpHost'
        - $ref: '#/components/x-rules/ContextFileUnknown'
        - $ref: '#/components/x-rules/ContextAttachmentInvalid'
      responses:
        '200':
          description: The estimate.
          headers: {X-Agent-Sandbox-Ignored-Params: {$ref: '#/components/headers/IgnoredParams'}}
          content: {application/json: {schema: {$ref: '#/components/schemas/InputTokenCount'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/responses/{response_id}:
    parameters: [{$ref: '#/components/parameters/ResponseId'}]
    get:
      operationId: agents_responses_get
      tags: [Responses]
      summary: Retrieve a response
      parameters:
        - {name: stream, in: query, description: Answer with the response's events., schema: {type: boolean}}
        - name: starting_after
          in: query
          description: With `stream`, skip the events up to this sequence number.
          schema: {type: integer, minimum: 0, maximum: 999999999999}
        - $ref: '#/components/parameters/Include'
        - $ref: '#/components/parameters/Obfuscation'
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The response, or its events.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Response'}}
            text/event-stream: {schema: {$ref: '#/components/schemas/ResponseEventFrame'}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    delete:
      operationId: agents_responses_delete
      tags: [Responses]
      summary: Delete a response
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The response is gone.
          content: {application/json: {schema: {$ref: '#/components/schemas/ResponseDeleted'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/responses/{response_id}/cancel:
    parameters: [{$ref: '#/components/parameters/ResponseId'}]
    post:
      operationId: agents_responses_cancel
      tags: [Responses]
      summary: Cancel a response
      x-rules:
        - $ref: '#/components/x-rules/UnknownId'
        - status: 400
          code: agents.not_cancellable
          description: The response has ended. This is not a 409, which SDKs would retry.
          example: {}
      responses:
        '200':
          description: The response in its final state.
          content: {application/json: {schema: {$ref: '#/components/schemas/Response'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/responses/{response_id}/input_items:
    parameters: [{$ref: '#/components/parameters/ResponseId'}]
    get:
      operationId: agents_responses_input_items
      tags: [Responses]
      summary: List a response's input
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
        - $ref: '#/components/parameters/Include'
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}, {$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: A page of the input that was accepted at creation.
          content: {application/json: {schema: {$ref: '#/components/schemas/ResponseInputItemList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/chat/completions:
    post:
      operationId: agents_chat_completions_create
      tags: [Chat]
      summary: Create a chat completion
      description: |
        Runs one CLI turn, as `POST /v1/responses` does. If the messages up to the last reply are those of
        an earlier completion for the same owner and user, its CLI goes on. A turn that fails is an error
        with the turn's code: a 400 if the model refused the conversation, and otherwise a 502.
      parameters: [{$ref: '#/components/parameters/Adapter'}, {$ref: '#/components/parameters/IdempotencyKey'}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, allOf: [{$ref: '#/components/schemas/ChatCreate', only_with: chat_completions}]}
            example: {model: codex, messages: [{role: user, content: Say hello}]}
      x-rules:
        - status: 404
          code: agents.not_implemented_locally
          lifted_by: chat_completions
          description: The route needs the `chat_completions` feature.
          example: {}
        - status: 404
          code: resource_not_found
          param: model
          only_with: chat_completions
          description: The model has the form of a definition's id, and there is no such definition.
          example: {merge: {model: agent_0f8fad5bd9cb469fa16570867728950e}}
        - status: 400
          code: agents.store_required
          param: model
          only_with: chat_completions
          description: The definition's `memory` or `history` tool names no store.
          example: {merge: {model: $agent_id_with_memory}}
        - status: 400
          code: agents.unsupported_tool
          param: model
          only_with: chat_completions
          description: The definition has an MCP tool that needs approval, for which a chat cannot ask.
          example: {merge: {model: $agent_id_with_approval}}
        - status: 400
          code: agents.conflicting_parameters
          param: runtime
          only_with: chat_completions
          description: '`X-ABX-Adapter`, `adapter` and `runtime` do not all name one adapter.'
          example: {merge: {adapter: codex, runtime: qwen}}
        - status: 400
          code: agents.unsupported_by_adapter
          param: web_search_options
          only_with: chat_completions
          description: The chosen CLI lacks an ability that a setting needs.
          example: {merge: {model: qwen, web_search_options: {}}}
        - status: 400
          code: agents.duplicate_tool
          param: tools[1].function.name
          only_with: chat_completions
          description: Two tools have one name.
          example: {merge: {tools: [{type: function, function: {name: add}}, {type: function, function: {name: add}}]}}
        - status: 400
          code: agents.unknown_tool
          param: tool_choice
          only_with: chat_completions
          description: The choice requires a function and there is none, or names one that is not among the tools.
          example: {merge: {tool_choice: required}}
        - status: 400
          code: agents.invalid_schema
          param: response_format.json_schema.schema
          only_with: chat_completions
          description: A JSON Schema is malformed, or has a `$ref` that leaves the schema.
          example: {merge: {response_format: {type: json_schema, json_schema: {name: verdict, schema: {type: 7}}}}}
        - status: 400
          code: agents.unknown_call
          param: messages
          only_with: chat_completions
          description: A `tool` message answers no call before it.
          example: {merge: {messages: [{role: tool, tool_call_id: call_unknown, content: '3'}]}}
        - status: 400
          code: agents.missing_function_output
          param: messages
          only_with: chat_completions
          description: A tool call has no `tool` message.
          example: {merge: {messages: [{role: assistant, tool_calls: [{id: call_1, type: function, function: {name: add, arguments: '{}'}}]}]}}
        - status: 400
          code: agents.unknown_file
          param: messages
          only_with: chat_completions
          description: This server did not issue the file id.
          example: {merge: {messages: [{role: user, content: [{type: file, file: {file_id: file-unknown}}]}]}}
        - status: 400
          code: agents.invalid_attachment
          param: messages
          only_with: chat_completions
          description: An attachment cannot be decoded.
          example: {merge: {messages: [{role: user, content: [{type: file, file: {file_data: '?'}}]}]}}
        - status: 409
          code: idempotency.mismatch
          only_with: chat_completions
          description: The `Idempotency-Key` was used with another body.
          example: {headers: {Idempotency-Key: $used_chat_key}}
      responses:
        '200':
          description: The completion; with `stream`, its chunks, and then `[DONE]`.
          headers: {X-Agent-Sandbox-Ignored-Params: {$ref: '#/components/headers/IgnoredParams'}}
          content:
            application/json: {schema: {$ref: '#/components/schemas/ChatCompletion'}}
            text/event-stream: {schema: {$ref: '#/components/schemas/ChatFrame'}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/conversations:
    post:
      operationId: agents_conversations_create
      tags: [Conversations]
      summary: Create a conversation
      requestBody:
        content:
          application/json:
            schema: {type: object, allOf: [{$ref: '#/components/schemas/ConversationCreate', only_with: history}]}
            example: {items: [{role: user, content: Hello}]}
      x-rules:
        - $ref: '#/components/x-rules/HistoryOff'
        - $ref: '#/components/x-rules/ItemFileUnknown'
        - $ref: '#/components/x-rules/ItemReferenceUnknown'
        - $ref: '#/components/x-rules/ItemAttachmentInvalid'
      responses:
        '200':
          description: The conversation.
          content: {application/json: {schema: {$ref: '#/components/schemas/Conversation'}}}
          links:
            get: {operationId: agents_conversations_get, parameters: {conversation_id: '$response.body#/id'}}
            update: {operationId: agents_conversations_update, parameters: {conversation_id: '$response.body#/id'}}
            delete: {operationId: agents_conversations_delete, parameters: {conversation_id: '$response.body#/id'}}
            items: {operationId: agents_conversation_items_list, parameters: {conversation_id: '$response.body#/id'}}
            add: {operationId: agents_conversation_items_create, parameters: {conversation_id: '$response.body#/id'}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/conversations/{conversation_id}:
    parameters: [{$ref: '#/components/parameters/ConversationId'}]
    get:
      operationId: agents_conversations_get
      tags: [Conversations]
      summary: Retrieve a conversation
      x-rules: [{$ref: '#/components/x-rules/HistoryOff'}, {$ref: '#/components/x-rules/UnknownConversationId'}]
      responses:
        '200':
          description: The conversation.
          content: {application/json: {schema: {$ref: '#/components/schemas/Conversation'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_conversations_update
      tags: [Conversations]
      summary: Replace a conversation's metadata
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, allOf: [{$ref: '#/components/schemas/ConversationUpdate', only_with: history}]}
            example: {metadata: {topic: billing}}
      x-rules: [{$ref: '#/components/x-rules/HistoryOff'}, {$ref: '#/components/x-rules/UnknownConversationId'}]
      responses:
        '200':
          description: The updated conversation.
          content: {application/json: {schema: {$ref: '#/components/schemas/Conversation'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    delete:
      operationId: agents_conversations_delete
      tags: [Conversations]
      summary: Delete a conversation
      description: Its items go with it. Its responses stay, with their own input and output.
      x-rules: [{$ref: '#/components/x-rules/HistoryOff'}, {$ref: '#/components/x-rules/UnknownConversationId'}]
      responses:
        '200':
          description: The conversation is gone.
          content: {application/json: {schema: {$ref: '#/components/schemas/ConversationDeleted'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/conversations/{conversation_id}/items:
    parameters: [{$ref: '#/components/parameters/ConversationId'}]
    get:
      operationId: agents_conversation_items_list
      tags: [Conversations]
      summary: List a conversation's items
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
        - $ref: '#/components/parameters/ItemInclude'
      x-rules:
        - $ref: '#/components/x-rules/HistoryOff'
        - $ref: '#/components/x-rules/UnknownConversationId'
        - status: 400
          code: agents.invalid_cursor
          param: after
          only_with: history
          description: The cursor was never an item of this conversation.
          example: {query: {after: nothing}}
      responses:
        '200':
          description: A page of items.
          content: {application/json: {schema: {$ref: '#/components/schemas/ResponseInputItemList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_conversation_items_create
      tags: [Conversations]
      summary: Add items to a conversation
      description: Nothing runs. The next response is told them.
      parameters: [{$ref: '#/components/parameters/ItemInclude'}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, allOf: [{$ref: '#/components/schemas/ConversationItemsCreate', only_with: history}]}
            example: {items: [{role: user, content: Hello}]}
      x-rules:
        - $ref: '#/components/x-rules/HistoryOff'
        - $ref: '#/components/x-rules/UnknownConversationId'
        - $ref: '#/components/x-rules/ConversationLocked'
        - $ref: '#/components/x-rules/ItemFileUnknown'
        - $ref: '#/components/x-rules/ItemReferenceUnknown'
        - $ref: '#/components/x-rules/ItemAttachmentInvalid'
      responses:
        '200':
          description: The items that were added.
          content: {application/json: {schema: {$ref: '#/components/schemas/ResponseInputItemList'}}}
          links:
            get:
              operationId: agents_conversation_items_get
              parameters: {conversation_id: $request.path.conversation_id, item_id: '$response.body#/first_id'}
            delete:
              operationId: agents_conversation_items_delete
              parameters: {conversation_id: $request.path.conversation_id, item_id: '$response.body#/first_id'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/conversations/{conversation_id}/items/{item_id}:
    parameters: [{$ref: '#/components/parameters/ConversationId'}, {$ref: '#/components/parameters/ItemId'}]
    get:
      operationId: agents_conversation_items_get
      tags: [Conversations]
      summary: Retrieve a conversation's item
      parameters: [{$ref: '#/components/parameters/ItemInclude'}]
      x-rules: [{$ref: '#/components/x-rules/HistoryOff'}, {$ref: '#/components/x-rules/UnknownConversationId'}]
      responses:
        '200':
          description: The item.
          content: {application/json: {schema: {$ref: '#/components/schemas/ResponseInputItem'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    delete:
      operationId: agents_conversation_items_delete
      tags: [Conversations]
      summary: Delete a conversation's item
      description: Every CLI that was told the conversation forgets it, and the next response starts a new one.
      x-rules:
        - $ref: '#/components/x-rules/HistoryOff'
        - $ref: '#/components/x-rules/UnknownConversationId'
        - $ref: '#/components/x-rules/ConversationLocked'
      responses:
        '200':
          description: The conversation.
          content: {application/json: {schema: {$ref: '#/components/schemas/Conversation'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/models:
    get:
      operationId: agents_models_list
      tags: [Models]
      summary: List models
      description: The caller's definitions, the two adapters and the gateway's routes.
      parameters:
        - {name: limit, in: query, description: The most entries to return., schema: {type: integer, minimum: 1, maximum: 10000, default: 10000}}
        - name: order
          in: query
          description: By creation time, and then by id. Left out, the adapters come first.
          schema: {type: string, enum: [asc, desc]}
        - $ref: '#/components/parameters/After'
      x-rules: [{$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: A page of models.
          content: {application/json: {schema: {$ref: '#/components/schemas/ModelList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/models/{model}:
    parameters: [{$ref: '#/components/parameters/Model'}]
    get:
      operationId: agents_models_get
      tags: [Models]
      summary: Retrieve a model
      x-rules:
        - status: 404
          code: model_not_found
          param: model
          description: The id is not in the list.
          example: {path: {model: gpt-unlisted}}
      responses:
        '200':
          description: The model.
          content: {application/json: {schema: {$ref: '#/components/schemas/Model'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    delete:
      operationId: agents_cannot_models_delete
      tags: [Not available]
      summary: Delete a fine-tuned model
      description: There are none. `DELETE /v1/agents/{agent_id}` deletes a definition.
      x-rules: [{$ref: '#/components/x-rules/NotImplemented'}]
      responses:
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/webhook_endpoints:
    get:
      operationId: agents_webhooks_list
      tags: [Webhooks]
      summary: List webhook endpoints
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
      x-rules: [{$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: A page of endpoints.
          content: {application/json: {schema: {$ref: '#/components/schemas/WebhookEndpointList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_webhooks_create
      tags: [Webhooks]
      summary: Create a webhook endpoint
      description: The endpoint hears of the caller's sessions and background responses. Redirects are not followed.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/WebhookEndpointCreate'}
            example: {name: ci, url: 'https://hooks.example.invalid/agents', event_types: [agent.session.idle]}
      x-rules:
        - $ref: '#/components/x-rules/PrivateWebhook'
        - status: 400
          code: agents.limit_reached
          description: The caller has `ABX_AGENTS_MAX_WEBHOOK_ENDPOINTS` endpoints (100 by default).
          example: {headers: {X-Access-Token: $token_at_quota}}
        - $ref: '#/components/x-rules/BadWebhookHost'
      responses:
        '200':
          description: The endpoint, with the signing secret that is shown only this once.
          content: {application/json: {schema: {$ref: '#/components/schemas/WebhookEndpointWithSecret'}}}
          links:
            get: {operationId: agents_webhooks_get, parameters: {webhook_endpoint_id: '$response.body#/id'}}
            update: {operationId: agents_webhooks_update, parameters: {webhook_endpoint_id: '$response.body#/id'}}
            delete: {operationId: agents_webhooks_delete, parameters: {webhook_endpoint_id: '$response.body#/id'}}
            test: {operationId: agents_webhooks_test, parameters: {webhook_endpoint_id: '$response.body#/id'}}
            rotate:
              operationId: agents_webhooks_rotate_secret
              parameters: {webhook_endpoint_id: '$response.body#/id'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/webhook_endpoints/{webhook_endpoint_id}:
    parameters: [{$ref: '#/components/parameters/WebhookEndpointId'}]
    get:
      operationId: agents_webhooks_get
      tags: [Webhooks]
      summary: Retrieve a webhook endpoint
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The endpoint.
          content: {application/json: {schema: {$ref: '#/components/schemas/WebhookEndpoint'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    post:
      operationId: agents_webhooks_update
      tags: [Webhooks]
      summary: Update a webhook endpoint
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/WebhookEndpointUpdate'}
            example: {event_types: [agent.session.idle, agent.session.failed]}
      x-rules:
        - $ref: '#/components/x-rules/UnknownId'
        - $ref: '#/components/x-rules/PrivateWebhook'
        - $ref: '#/components/x-rules/BadWebhookHost'
      responses:
        '200':
          description: The updated endpoint.
          content: {application/json: {schema: {$ref: '#/components/schemas/WebhookEndpoint'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}
    delete:
      operationId: agents_webhooks_delete
      tags: [Webhooks]
      summary: Delete a webhook endpoint
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The endpoint is gone.
          content: {application/json: {schema: {$ref: '#/components/schemas/WebhookEndpointDeleted'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/webhook_endpoints/{webhook_endpoint_id}/rotate_secret:
    parameters: [{$ref: '#/components/parameters/WebhookEndpointId'}]
    post:
      operationId: agents_webhooks_rotate_secret
      tags: [Webhooks]
      summary: Rotate a signing secret
      description: The old secret stops signing at once, unless it is kept for 24 hours.
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/WebhookRotation'}
            example: {}
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200':
          description: The endpoint and its new secret.
          content: {application/json: {schema: {$ref: '#/components/schemas/WebhookEndpointWithSecret'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/webhook_endpoints/{webhook_endpoint_id}/test:
    parameters: [{$ref: '#/components/parameters/WebhookEndpointId'}]
    post:
      operationId: agents_webhooks_test
      tags: [Webhooks]
      summary: Send a sample event
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/WebhookTest'}
            example: {event_type: agent.session.idle}
      x-rules:
        - $ref: '#/components/x-rules/UnknownId'
        - status: 400
          code: agents.webhook_unreachable
          description: The endpoint could not be reached.
          example: {}
      responses:
        '200':
          description: What the endpoint answered.
          content: {application/json: {schema: {$ref: '#/components/schemas/WebhookTestResult'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/webhook_endpoints/{webhook_endpoint_id}/deliveries:
    parameters: [{$ref: '#/components/parameters/WebhookEndpointId'}]
    get:
      operationId: agents_webhook_deliveries_list
      x-extension: true
      tags: [Webhooks]
      summary: List how the deliveries to an endpoint went
      description: One entry for each of the latest 200 attempts. Sample events are not among them.
      parameters:
        - $ref: '#/components/parameters/Limit'
        - $ref: '#/components/parameters/Order'
        - $ref: '#/components/parameters/After'
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}, {$ref: '#/components/x-rules/BadCursor'}]
      responses:
        '200':
          description: A page of attempts.
          content: {application/json: {schema: {$ref: '#/components/schemas/WebhookDeliveryList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/webhook_event_types:
    get:
      operationId: agents_webhook_event_types
      tags: [Webhooks]
      summary: List webhook event types
      responses:
        '200':
          description: The types that this server sends.
          content: {application/json: {schema: {$ref: '#/components/schemas/WebhookEventTypeList'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/environments/{environment_id}/register:
    parameters: [{$ref: '#/components/parameters/EnvironmentId'}]
    post:
      operationId: agents_cannot_executor_registration
      tags: [Not available]
      summary: Register an executor
      description: No executor uses this path. See `agents_executors_register`.
      requestBody: {$ref: '#/components/requestBodies/Unread'}
      x-rules: [{$ref: '#/components/x-rules/NotImplemented'}]
      responses:
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /v1/agents/environments/{environment_id}/connect:
    parameters: [{$ref: '#/components/parameters/EnvironmentId'}]
    get:
      operationId: agents_cannot_executor_channel
      tags: [Not available]
      summary: Open an executor channel
      description: No executor uses this path. See `agents_executors_channel`.
      x-rules: [{$ref: '#/components/x-rules/NotImplemented'}]
      responses:
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /health:
    get:
      operationId: health
      tags: [System]
      summary: Check that the server is ready
      description: >-
        From the signal to stop, the answer is 503 `agents.shutting_down`. While the server is cut
        off from PostgreSQL, it is 503 `agents.storage_failed`.
      x-group: system
      security: []
      responses:
        '200':
          description: It is up.
          content: {application/json: {schema: {$ref: '#/components/schemas/Health'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /health/live:
    get:
      operationId: health_live
      tags: [System]
      summary: Check that the server's process answers
      description: It is 200 also while the server drains or waits for its database.
      x-group: system
      security: []
      responses:
        '200':
          description: It is up.
          content: {application/json: {schema: {$ref: '#/components/schemas/Health'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /capabilities:
    get:
      operationId: capabilities
      tags: [System]
      summary: Show what the caller may use
      x-group: system
      x-scope: null
      security: [{accessToken: []}]
      responses:
        '200':
          description: The caller's access to each endpoint.
          content: {application/json: {schema: {$ref: '#/components/schemas/Capabilities'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /metrics:
    get:
      operationId: metrics
      tags: [System]
      summary: Read Prometheus metrics
      x-group: system
      x-scope: metrics:read
      security: [{accessToken: []}]
      responses:
        '200':
          description: Requests, turns, the queue, processes, tokens and webhooks.
          content: {text/plain: {schema: {type: string}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /doctor:
    get:
      operationId: doctor
      x-extension: true
      tags: [System]
      summary: Read what `agent-sandbox doctor` finds
      description: >-
        For the operator, since it names paths, owners and the model's address. It is about the server that answers.
      x-group: system
      x-scope: doctor:read
      security: [{accessToken: []}]
      parameters:
        - name: probe
          in: query
          description: Also start each CLI, and ask the model endpoint for its models. That takes seconds, and no tokens.
          schema: {type: boolean, default: false}
      responses:
        '200':
          description: The findings.
          content: {application/json: {schema: {$ref: '#/components/schemas/Doctor'}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /openapi.json:
    get:
      operationId: openapi_json
      tags: [System]
      summary: Read this document as JSON
      x-group: system
      security: [{accessToken: []}]
      responses:
        '200':
          description: The document, with the rules that are in force on this server.
          content: {application/json: {schema: {type: object}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /openapi.yaml:
    get:
      operationId: openapi_yaml
      tags: [System]
      summary: Read this document as YAML
      x-group: system
      security: [{accessToken: []}]
      responses:
        '200':
          description: The document, with the rules that are in force on this server.
          content: {application/yaml: {}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /docs:
    get:
      operationId: docs_page
      tags: [System]
      summary: Browse this document
      x-group: system
      security: []
      responses:
        '200': {$ref: '#/components/responses/Page'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /console:
    get:
      operationId: console_page
      tags: [System]
      summary: Open the console
      x-group: system
      security: []
      responses:
        '200': {$ref: '#/components/responses/Page'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /:
    get:
      operationId: console_from_root
      tags: [System]
      summary: Go to the console
      x-group: system
      security: []
      responses:
        '307': {$ref: '#/components/responses/Redirect'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /console/:
    get:
      operationId: console_from_slash
      tags: [System]
      summary: Go to the console
      x-group: system
      security: []
      responses:
        '307': {$ref: '#/components/responses/Redirect'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /docs/:
    get:
      operationId: docs_from_slash
      tags: [System]
      summary: Go to the reference
      x-group: system
      security: []
      responses:
        '307': {$ref: '#/components/responses/Redirect'}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /static/{folder}/{name}:
    get:
      operationId: static_asset_in_folder
      tags: [System]
      summary: Fetch a module, style sheet or font of the console
      x-group: system
      security: []
      parameters:
        - {name: folder, in: path, required: true, example: styles, schema: {type: string}}
        - {name: name, in: path, required: true, example: layout.css, schema: {type: string}}
      x-rules:
        - {status: 404, code: resource_not_found, description: There is no such file., example: {path: {folder: styles, name: nothing.css}}}
      responses:
        '200': {description: The file., content: {'*/*': {}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

  /static/{name}:
    get:
      operationId: static_asset
      tags: [System]
      summary: Fetch a script or style sheet of the two pages
      x-group: system
      security: []
      parameters:
        - {name: name, in: path, required: true, description: The file's name., schema: {type: string}}
      x-rules: [{$ref: '#/components/x-rules/UnknownId'}]
      responses:
        '200': {description: The file., content: {'*/*': {}}}
        4XX: {$ref: '#/components/responses/Refused'}
        5XX: {$ref: '#/components/responses/Failed'}

webhooks:
  agent.session.created: {$ref: '#/components/pathItems/SessionChanged'}
  agent.session.in_progress: {$ref: '#/components/pathItems/SessionChanged'}
  agent.session.idle: {$ref: '#/components/pathItems/SessionChanged'}
  agent.session.failed: {$ref: '#/components/pathItems/SessionChanged'}
  response.completed: {$ref: '#/components/pathItems/ResponseEnded'}
  response.failed: {$ref: '#/components/pathItems/ResponseEnded'}
  response.cancelled: {$ref: '#/components/pathItems/ResponseEnded'}
  response.incomplete: {$ref: '#/components/pathItems/ResponseEnded'}
  agent.session.action_required:
    post:
      tags: [Webhooks]
      summary: A call waits for its result or its approval, or input for an executor
      description: >-
        Sent only with the `function_tools`, `agent_options` or `executors` feature. Read the action from the session's
        `required_actions`.
      security: []
      parameters:
        - $ref: '#/components/parameters/WebhookId'
        - $ref: '#/components/parameters/WebhookTimestamp'
        - $ref: '#/components/parameters/WebhookSignature'
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/ActionRequiredWebhook'}}}}
      responses: {2XX: {description: Received. Any other answer is retried with back-off.}}

components:
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
      description: The server's token, on `/v1` routes. A server that has no token ignores it.
    accessToken: {type: apiKey, in: header, name: X-Access-Token, description: 'The server''s token, on any route.'}
    executorTicket: {type: apiKey, in: query, name: ticket, description: Opens one executor's WebSocket.}

  pathItems:
    ResponseEnded:
      post:
        tags: [Webhooks]
        summary: A background response ended
        description: Sent only with the `webhook_options` feature.
        security: []
        parameters:
          - $ref: '#/components/parameters/WebhookId'
          - $ref: '#/components/parameters/WebhookTimestamp'
          - $ref: '#/components/parameters/WebhookSignature'
        requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/ResponseWebhook'}}}}
        responses: {2XX: {description: Received. Any other answer is retried with back-off.}}
    SessionChanged:
      post:
        tags: [Webhooks]
        summary: A session changed its status
        description: Signed as Standard Webhooks, so `client.webhooks.unwrap` verifies it. Delivered at least once.
        security: []
        parameters:
          - $ref: '#/components/parameters/WebhookId'
          - $ref: '#/components/parameters/WebhookTimestamp'
          - $ref: '#/components/parameters/WebhookSignature'
        requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/SessionWebhook'}}}}
        responses: {2XX: {description: Received. Any other answer is retried with back-off.}}

  parameters:
    SessionId: {name: session_id, in: path, required: true, schema: {type: string}}
    OutcomeId: {name: outcome_id, in: path, required: true, schema: {type: string}}
    TurnId: {name: turn_id, in: path, required: true, schema: {type: string}}
    AgentId: {name: agent_id, in: path, required: true, schema: {type: string}}
    AutomationId: {name: automation_id, in: path, required: true, schema: {type: string}}
    InvocationId: {name: invocation_id, in: path, required: true, schema: {type: string}}
    SubagentId: {name: subagent_id, in: path, required: true, schema: {type: string}}
    ArtifactId: {name: artifact_id, in: path, required: true, schema: {type: string}}
    EnvironmentId: {name: environment_id, in: path, required: true, schema: {type: string}}
    TemplateId: {name: environment_template_id, in: path, required: true, schema: {type: string}}
    SkillId: {name: skill_id, in: path, required: true, schema: {type: string}}
    SkillVersion: {name: version, in: path, required: true, description: 'Its number, its id or `latest`.', schema: {type: string}}
    MemoryStoreId: {name: memory_store_id, in: path, required: true, schema: {type: string}}
    HistoryStoreId: {name: history_store_id, in: path, required: true, schema: {type: string}}
    NoteId: {name: note_id, in: path, required: true, schema: {type: string}}
    ExpectedRevision: {name: expected_revision, in: query, required: true, example: 1, schema: {$ref: '#/components/schemas/Revision'}}
    Page: {name: page, in: query, description: The `next` of the page before., schema: {type: string}}
    FileId: {name: file_id, in: path, required: true, schema: {type: string}}
    VaultId: {name: vault_id, in: path, required: true, schema: {type: string}}
    CredentialId: {name: credential_id, in: path, required: true, schema: {type: string}}
    ResponseId: {name: response_id, in: path, required: true, schema: {type: string}}
    ConversationId: {name: conversation_id, in: path, required: true, schema: {type: string}}
    ItemId: {name: item_id, in: path, required: true, schema: {type: string}}
    WebhookEndpointId: {name: webhook_endpoint_id, in: path, required: true, schema: {type: string}}
    Model: {name: model, in: path, required: true, schema: {type: string}}
    Limit:
      name: limit
      in: query
      description: The most entries to return.
      schema: {type: integer, minimum: 1, maximum: 100, default: 20}
    Order:
      name: order
      in: query
      description: '`desc` starts from the last entry.'
      schema: {type: string, enum: [asc, desc], default: desc}
    After: {name: after, in: query, description: The `last_id` of the page before., schema: {type: string}}
    MetadataFilter:
      name: metadata
      in: query
      style: deepObject
      explode: true
      description: Only entries with all of these pairs, as in `metadata[team]=search`.
      example: {}
      schema: {type: object, propertyNames: {minLength: 1}, additionalProperties: {type: string}}
    Status:
      name: status
      in: query
      description: Only entries with this status. Nothing here is ever archived.
      schema: {type: string, enum: [active, archived]}
    Statuses:
      name: status[]
      in: query
      description: Only entries with one of these statuses.
      schema: {type: array, items: {type: string, enum: [active, archived]}}
    Include:
      name: include[]
      in: query
      description: Always refused.
      schema:
        type: array
        items: {type: string}
        maxItems: 0
        x-refusal:
          code: agents.unsupported_parameter
          message: A CLI turn has no further data to include.
          example: {operation: agents_responses_get, param: include, query: {'include[]': reasoning.encrypted_content}}
    ItemInclude:
      name: include[]
      in: query
      description: Images are always included, and no item here has the others.
      schema:
        type: array
        items:
          type: string
          enum:
            [message.input_image.image_url, computer_call_output.output.image_url, code_interpreter_call.outputs,
             file_search_call.results]
          x-refusal:
            code: agents.unsupported_parameter
            message: A CLI turn has no such data to include.
            example:
              operation: agents_conversation_items_list
              param: include[0]
              path: {conversation_id: conv_1}
              query: {'include[]': reasoning.encrypted_content}
    Obfuscation:
      name: include_obfuscation
      in: query
      description: Events are never padded, so only `false` passes.
      schema: {$ref: '#/components/schemas/NoObfuscation'}
    Adapter:
      name: X-ABX-Adapter
      in: header
      description: The CLI to run. It outranks the body.
      schema:
        type: string
        enum: [codex, qwen-code, qwen, qwencode]
        x-refusal:
          status: 404
          code: agents.unsupported_adapter
          message: No such adapter. This server runs codex and qwen-code.
          example: {operation: agents_sessions_create, param: X-ABX-Adapter, headers: {X-ABX-Adapter: cursor}}
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: A repeat with the same key and body gets the first answer, and does nothing again.
      schema: {type: string, minLength: 1, maxLength: 255}
    WebhookId:
      {name: webhook-id, in: header, required: true, description: The same on each retry., schema: {type: string}}
    WebhookTimestamp:
      {name: webhook-timestamp, in: header, required: true, description: Unix seconds., schema: {type: string}}
    WebhookSignature:
      {name: webhook-signature, in: header, required: true, description: '`v1,` and an HMAC.', schema: {type: string}}

  requestBodies:
    Unread:
      description: The answer does not depend on it.
      content: {application/json: {schema: {type: object}, example: {}}}

  headers:
    Local: {description: On every answer., required: true, schema: {type: string, const: '1'}}
    RequestId: {description: On every answer; the server's log has it too., schema: {type: string}}
    ShouldRetry:
      description: '`false` stops an SDK from repeating a request that cannot succeed.'
      schema: {type: string, enum: ['true', 'false']}
    IgnoredParams:
      description: The request's parameters that had no effect, separated by commas.
      schema: {type: string}

  responses:
    Refused:
      description: |
        Nothing was done. Besides the operation's own rules, these apply in this order:

        | Status | Code | Cause |
        |---|---|---|
        | 431 | `headers_too_large` | The request's line and headers are past 128 KiB. |
        | 403 | `forbidden_origin`, `forbidden_host` | The server has no token, and a web page or a proxy may be calling. |
        | 401 | `unauthorized` | The token is missing or wrong. |
        | 404, 405 | `not_found`, `method_not_allowed` | There is no such path outside `/v1`, or it takes other methods. |
        | 404 | `endpoint_disabled` | The group or the endpoint is off. |
        | 403 | `missing_scope` | The token lacks the endpoint's scope. |
        | 429 | `rate_limited`, `concurrency_limited`, `agents.too_many_streams` | Wait for `Retry-After`. |
        | 413 | `payload_too_large` | The body is past the size limit. |
        | 408 | `request_timeout` | The request stopped arriving. |
        | 415 | `unsupported_media_type` | The body is of another type. |
        | 400 | `invalid_json`, `agents.too_deep` | The body cannot be read. |
        | 400 | `missing_required_parameter`, `unknown_parameter`, `invalid_type`, `invalid_value` | The request does not fit its schema; `param` says where. |
      x-rules:
        - {status: 431, code: headers_too_large, example: {request: GET /health, headers: {X-Note: $long_text}}}
        - {status: 403, code: forbidden_origin, example: {request: GET /v1/agents, headers: {Origin: 'https://example.invalid'}}}
        - {status: 403, code: forbidden_host, example: {request: GET /v1/agents, headers: {Host: example.invalid}}}
        - {status: 401, code: unauthorized, example: {given: a_policy, request: GET /v1/agents, headers: {X-Access-Token: wrong}}}
        - {status: 404, code: not_found, example: {request: GET /agents}}
        - {status: 405, code: method_not_allowed, example: {request: DELETE /v1/agents/sessions}}
        - {status: 404, code: endpoint_disabled, example: {given: a_policy, request: GET /v1/vaults}}
        - {status: 403, code: missing_scope, example: {given: a_policy, request: GET /metrics}}
        - {status: 429, code: rate_limited, example: {given: a_spent_rate, request: GET /v1/models}}
        - {status: 429, code: concurrency_limited, example: {given: a_request_under_way, request: POST /v1/files, text: '{}'}}
        - {status: 429, code: agents.too_many_streams, example: {given: all_streams_open, request: POST /v1/agents/sessions, text: '{"stream": true}'}}
        - {status: 413, code: payload_too_large, example: {request: POST /v1/agents, headers: {Content-Length: '999999999'}, text: '{'}}
        - {status: 408, code: request_timeout, example: {given: little_patience, request: POST /v1/agents, headers: {Content-Length: '2'}, text: '{'}}
        - {status: 415, code: unsupported_media_type, example: {request: POST /v1/agents, headers: {Content-Type: text/csv}, text: 'a,b'}}
        - {status: 400, code: invalid_json, example: {request: POST /v1/agents, text: '{'}}
        - {status: 400, code: agents.too_deep, example: {request: POST /v1/agents, text: $deep_json}}
        - {status: 400, code: missing_required_parameter, example: {request: POST /v1/agents, text: '{}'}}
        - {status: 400, code: unknown_parameter, example: {request: POST /v1/agents, text: '{"model": "codex", "colour": "red"}'}}
        - {status: 400, code: invalid_type, example: {request: POST /v1/agents, text: '{"model": "codex", "name": 7}'}}
        - {status: 400, code: invalid_value, example: {request: 'GET /v1/agents?limit=0'}}
      headers:
        X-Agent-Sandbox-Local: {$ref: '#/components/headers/Local'}
        x-request-id: {$ref: '#/components/headers/RequestId'}
        x-should-retry: {$ref: '#/components/headers/ShouldRetry'}
        Retry-After: {description: Seconds to wait after a 408 or a 429., schema: {type: integer}}
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ErrorResponse'}
          example:
            error: {message: No such session., type: not_found_error, param: null, code: resource_not_found}
            x_agent_sandbox: {local: true, compute: none, differences: []}
    Failed:
      description: |
        | Status | Code | Cause |
        |---|---|---|
        | 503 | `agents.overloaded` | Other requests and readers hold the server's budget of bytes in flight. |
        | 503 | `agents.shutting_down` | The server is stopping. |
        | 503 | `agents.storage_failed` | The disk or the database refused a write. |
        | 500 | `internal_error` | A fault in the server. |
      x-rules:
        - {status: 503, code: agents.overloaded, example: {given: a_request_under_way, request: POST /v1/agents, text: $long_text}}
        - {status: 503, code: agents.shutting_down, example: {given: a_signal_to_stop, request: GET /health}}
        - {status: 503, code: agents.storage_failed, example: {given: a_full_disk, request: POST /v1/agents, text: '{"model": "codex"}'}}
        - {status: 500, code: internal_error, example: {given: a_damaged_record, request: GET /v1/agents}}
      headers:
        Retry-After: {description: 'Seconds to wait. It is sent only if nothing was done, so that the request can be repeated.', schema: {type: integer}}
        X-Agent-Sandbox-Local: {$ref: '#/components/headers/Local'}
        x-request-id: {$ref: '#/components/headers/RequestId'}
        x-should-retry: {$ref: '#/components/headers/ShouldRetry'}
      content: {application/json: {schema: {$ref: '#/components/schemas/ErrorResponse'}}}
    Download:
      description: The bytes, as an attachment.
      headers:
        Content-Disposition: {required: true, schema: {type: string}}
        X-Content-Type-Options: {required: true, schema: {type: string, const: nosniff}}
      content: {application/octet-stream: {}}
    Redirect:
      description: The page is elsewhere. The address is relative, so it holds behind a proxy that adds a prefix.
      headers:
        Location: {required: true, schema: {type: string}}
    Page:
      description: A static page. It asks for the token if the server has one.
      content: {text/html: {schema: {type: string}}}

  x-rules:
    UnknownId:
      status: 404
      code: resource_not_found
      description: An id in the path does not exist, or is another owner's.
      example: {unknown_id: true}
    BadCursor:
      status: 400
      code: agents.invalid_cursor
      param: after
      description: The cursor is not an entry of this list.
      example: {query: {after: nothing}}
    UnmeteredModel:
      status: 400
      code: agents.unmetered_model
      param: spend_control.limit
      only_with: budgets
      description: >-
        A spending limit could not be kept: the agent's or the grader's model has no known price, the
        agent can search the web, or the CLIs use their own login.
      example: {body: {spend_control: {limit: 500}}}
    OutcomesOff:
      status: 404
      code: agents.not_implemented_locally
      lifted_by: outcomes
      description: The server grades no work.
      example: {path: {outcome_id: outcome_1}}
    UnknownOutcomeId:
      status: 404
      code: resource_not_found
      only_with: outcomes
      description: An id in the path does not exist, or is another owner's.
      example: {unknown_id: true}
    KeyReused:
      status: 409
      code: idempotency.mismatch
      description: The `Idempotency-Key` was used with another body.
      example: {headers: {Idempotency-Key: $used_key}}
    NotImplemented:
      status: 404
      code: agents.not_implemented_locally
      description: Always.
      example: {}
    TwoAdapters:
      status: 400
      code: agents.conflicting_parameters
      param: runtime
      description: '`X-ABX-Adapter`, `adapter` and `runtime` do not all name one adapter.'
      example: {merge: {adapter: codex, runtime: qwen}}
    EffortOnQwen:
      status: 400
      code: agents.unsupported_by_adapter
      param: reasoning.effort
      lifted_by: agent_options
      description: Qwen Code takes no reasoning effort.
      example: {body: {model: qwen, reasoning: {effort: high}}}
    AbilityMissing:
      status: 400
      code: agents.unsupported_by_adapter
      param: reasoning.summary
      only_with: agent_options
      description: The chosen CLI lacks the ability. `GET /v1/agents/runtimes` lists what each has.
      example: {merge: {model: qwen, reasoning: {summary: auto}}}
    DefaultFileNotBase64:
      status: 400
      code: invalid_value
      param: default_environment.files[0].data
      only_with: hosted_environments
      description: The data is not standard base64, padded and with no line breaks.
      example: {merge: {default_environment: {type: openai_hosted, files: [{type: inline, path: a.txt, data: '?'}]}}}
    DefaultFileTooLarge:
      status: 400
      code: agents.file_too_large
      param: default_environment.files[0].data
      only_with: hosted_environments
      description: A file is larger than `ABX_AGENTS_MAX_FILE_BYTES`, or the whole default environment than 3 MiB.
      example: {merge: {default_environment: {type: openai_hosted, files: [{type: inline, path: big.bin, data: $oversized_data}]}}}
    BadMcpHost:
      status: 400
      code: agents.invalid_url
      param: tools[0].transport.server_url
      description: An MCP server's host is no name or address.
      example: {merge: {tools: [{type: mcp, server_label: docs, transport: {type: http, server_url: 'http://[:::]/'}}]}}
    ToolTwice:
      status: 400
      code: agents.duplicate_tool
      param: tools[1].server_label
      description: Two tools have one name or label.
      example:
        body:
          model: codex
          tools:
            - {type: mcp, server_label: docs, transport: {type: http, server_url: $mcp_url}}
            - {type: mcp, server_label: docs, transport: {type: http, server_url: $mcp_url}}
    InlineToolTwice:
      status: 400
      code: agents.duplicate_tool
      param: agent.tools[1].server_label
      description: Two tools have one name or label.
      example:
        body:
          agent:
            tools:
              - {type: mcp, server_label: docs, transport: {type: http, server_url: $mcp_url}}
              - {type: mcp, server_label: docs, transport: {type: http, server_url: $mcp_url}}
    BadFunctionSchema:
      status: 400
      code: agents.invalid_schema
      param: tools[0].parameters
      only_with: function_tools
      description: A JSON Schema is malformed, or has a `$ref` that leaves the schema.
      example: {body: {model: codex, tools: [{type: function, name: add, parameters: {required: 7}}]}}
    MaskedHeader:
      status: 400
      code: agents.masked_header
      param: tools[0].transport.headers
      description: A header is `***`, and no value is stored for it under the same label and URL.
      example:
        body:
          model: codex
          tools: [{type: mcp, server_label: docs, transport: {type: http, server_url: $mcp_url, headers: {X-Key: '***'}}}]
    MaskedVariable:
      status: 400
      code: agents.masked_variable
      param: tools[0].transport.env
      only_with: hosted_environments
      description: A variable is `***`, and no value is stored for it under the same label and program.
      example:
        body:
          model: codex
          tools: [{type: mcp, server_label: docs, transport: {type: stdio, command: docs, cwd: /workspace, env: {KEY: '***'}}}]
    InlineMaskedVariable:
      status: 400
      code: agents.masked_variable
      param: agent.tools[0].transport.env
      only_with: hosted_environments
      description: A variable is `***`, and no value is stored for it under the same label and program.
      example:
        body:
          agent:
            tools: [{type: mcp, server_label: docs, transport: {type: stdio, command: docs, cwd: /workspace, env: {KEY: '***'}}}]
    UnknownPreviousResponse:
      status: 404
      code: resource_not_found
      param: previous_response_id
      description: There is no such response.
      example: {merge: {previous_response_id: resp_unknown}}
    UnknownReference:
      status: 404
      code: resource_not_found
      param: input[0].id
      only_with: history
      description: No stored response has that item in its output.
      example: {body: {model: codex, input: [{type: item_reference, id: msg_unknown}]}}
    ItemReferenceUnknown:
      status: 404
      code: resource_not_found
      param: items[0].id
      only_with: history
      description: No stored response has that item in its output.
      example: {body: {items: [{type: item_reference, id: msg_unknown}]}}
    UnknownChoice:
      status: 400
      code: agents.unknown_tool
      param: tool_choice
      only_with: function_tools
      description: The choice requires a function and there is none, or names one that the model cannot call directly.
      example: {merge: {tool_choice: required}}
    HistoryOff:
      status: 404
      code: agents.not_implemented_locally
      lifted_by: history
      description: The route needs the `history` feature.
      example: {path: {conversation_id: conv_1, item_id: msg_1}}
    UnknownConversationId:
      status: 404
      code: resource_not_found
      only_with: history
      description: An id in the path does not exist, or is another owner's.
      example: {unknown_id: true}
    UnknownConversation:
      status: 404
      code: resource_not_found
      param: conversation
      only_with: history
      description: There is no such conversation.
      example: {merge: {conversation: conv_unknown}}
    ConversationLocked:
      status: 400
      code: agents.conversation_locked
      only_with: history
      description: A response is running in the conversation.
      example: {path: {conversation_id: $busy_conversation_id}}
    ItemFileUnknown:
      status: 400
      code: agents.unknown_file
      param: items[0].content[0].file_id
      only_with: history
      description: This server did not issue the file id.
      example: {body: {items: [{role: user, content: [{type: input_file, file_id: file-unknown}]}]}}
    ItemAttachmentInvalid:
      status: 400
      code: agents.invalid_attachment
      param: items[0].content[0].file_data
      only_with: history
      description: An attachment cannot be decoded, or is not what its part says.
      example: {body: {items: [{role: user, content: [{type: input_file, filename: a.txt, file_data: '?'}]}]}}
    ContextModelUnknown:
      status: 404
      code: resource_not_found
      param: model
      only_with: history
      description: The model has the form of a definition's id, and there is no such definition.
      example: {body: {model: agent_0f8fad5bd9cb469fa16570867728950e, input: Hello}}
    ContextAbilityMissing:
      status: 400
      code: agents.unsupported_by_adapter
      param: reasoning.summary
      only_with: history
      description: The CLI lacks an ability that a setting needs.
      example: {body: {model: qwen, input: Hello, reasoning: {summary: auto}}}
    ContextToolTwice:
      status: 400
      code: agents.duplicate_tool
      param: tools[1].name
      only_with: history
      description: Two tools have one name or label.
      example: {body: {model: codex, input: Hello, tools: [{type: function, name: add}, {type: function, name: add}]}}
    ContextBadSchema:
      status: 400
      code: agents.invalid_schema
      param: tools[0].parameters
      only_with: history
      description: A JSON Schema is malformed, or has a `$ref` that leaves the schema.
      example: {body: {model: codex, input: Hello, tools: [{type: function, name: add, parameters: {type: object, required: 7}}]}}
    ContextMaskedHeader:
      status: 400
      code: agents.masked_header
      param: tools[0].headers
      only_with: history
      description: A header is `***`, and no value is stored for it under the same label and URL.
      example: {body: {model: codex, input: Hello, tools: [{type: mcp, server_label: docs, server_url: $mcp_url, headers: {X-Key: '***'}}]}}
    ContextBadMcpHost:
      status: 400
      code: agents.invalid_url
      param: tools[0].server_url
      only_with: history
      description: An MCP server's host is no name or address.
      example: {body: {model: codex, input: Hello, tools: [{type: mcp, server_label: docs, server_url: 'http://[:::]/'}]}}
    ContextFileUnknown:
      status: 400
      code: agents.unknown_file
      param: input[0].content[0].file_id
      only_with: history
      description: This server did not issue the file id.
      example: {body: {model: codex, input: [{role: user, content: [{type: input_file, file_id: file-unknown}]}]}}
    ContextAttachmentInvalid:
      status: 400
      code: agents.invalid_attachment
      param: input[0].content[0].file_data
      only_with: history
      description: An attachment cannot be decoded, or is not what its part says.
      example: {body: {model: codex, input: [{role: user, content: [{type: input_file, filename: a.txt, file_data: '?'}]}]}}
    PreviousInProgress:
      status: 400
      code: agents.previous_response_in_progress
      param: previous_response_id
      description: The previous response has not ended.
      example: {merge: {previous_response_id: $running_response_id}}
    WorkspaceGone:
      status: 400
      code: agents.workspace_unavailable
      description: The environment's directory was removed, or replaced by a link.
      example: {path: {environment_id: $environment_id_without_directory}}
    ExecutorsOff:
      status: 404
      code: agents.not_implemented_locally
      lifted_by: executors
      description: The server takes no executors.
      example: {}
    UnknownExecutorEnvironment:
      status: 404
      code: resource_not_found
      only_with: executors
      description: There is no such environment, or it is another owner's. The executor then exits.
      example: {unknown_id: true}
    NoExecutorNeeded:
      status: 400
      code: agents.no_executor_needed
      only_with: executors
      description: The environment is on the server's machine.
      example: {}
    FilesAtExecutor:
      status: 400
      code: agents.unsupported_by_executor
      only_with: executors
      description: The environment's files are on its executor's machine.
      example: {path: {environment_id: $executor_environment_id}}
    FileThroughLink:
      status: 400
      code: agents.path_refused
      param: path
      description: Some part of the path is a symbolic link.
      example: {body: {type: inline, path: $path_through_link, data: aGVsbG8K}}
    FileUnknown:
      status: 400
      code: agents.unknown_file
      param: file_id
      description: This server did not issue the file id.
      example: {body: {type: file_id, path: a.txt, file_id: file-unknown}}
    FileTooLarge:
      status: 400
      code: agents.file_too_large
      param: data
      description: The file is larger than `ABX_AGENTS_MAX_FILE_BYTES` (10 MiB by default).
      example: {body: {type: inline, path: big.bin, data: $oversized_data}}
    FileNotBase64:
      status: 400
      code: invalid_value
      param: data
      description: The data is not standard base64, padded and with no line breaks.
      example: {merge: {data: '?'}}
    FileOnlyHosted:
      status: 400
      code: agents.path_refused
      param: path
      only_with: hosted_environments
      description: The file would change what the next turn runs, and the environment is not `openai_hosted`.
      example: {merge: {path: AGENTS.md}}
    EnvironmentFileOnlyHosted:
      status: 400
      code: agents.path_refused
      param: environment.files[0].path
      only_with: hosted_environments
      description: A file would change what the next turn runs, and the environment is not `openai_hosted`.
      example: {body: {environment: {type: self_hosted, files: [{type: inline, path: AGENTS.md, data: ''}]}}}
    VariableOnlyHosted:
      status: 400
      code: agents.env_refused
      param: environment.env.PYTHONPATH
      only_with: hosted_environments
      description: A variable is for git or an interpreter, and the environment is not `openai_hosted`.
      example: {body: {environment: {type: self_hosted, env: {PYTHONPATH: src}}}}
    UnknownVaultIds:
      status: 404
      code: resource_not_found
      param: vault_ids
      description: There is no such vault.
      example: {body: {vault_ids: [vault_unknown]}}
    UnknownTemplateId:
      status: 404
      code: resource_not_found
      param: environment.environment_template_id
      description: There is no such template.
      example: {body: {environment: {type: self_hosted, environment_template_id: envtmpl_unknown}}}
    WorkspaceRefused:
      status: 400
      code: agents.workspace_refused
      param: environment.workspace_directory
      description: >-
        The directory resolves to a system directory, holds the server's state or credentials, lies
        outside the owner's root, or cannot be made.
      example: {body: {environment: {type: self_hosted, workspace_directory: $state_directory}}}
    EnvironmentFileExists:
      status: 400
      code: agents.file_exists
      param: environment.files[0].path
      description: A file exists with other content.
      example:
        body:
          environment:
            type: self_hosted
            files: [{type: inline, path: $existing_file, data: b3RoZXIK}]
    EnvironmentFileUnknown:
      status: 400
      code: agents.unknown_file
      param: environment.files[0].file_id
      description: This server did not issue a file id.
      example: {body: {environment: {type: self_hosted, files: [{type: file_id, path: a.txt, file_id: file-unknown}]}}}
    EnvironmentFileTooLarge:
      status: 400
      code: agents.file_too_large
      param: environment.files[0].data
      description: A file is larger than `ABX_AGENTS_MAX_FILE_BYTES`.
      example: {body: {environment: {type: self_hosted, files: [{type: inline, path: big.bin, data: $oversized_data}]}}}
    InvalidSkill:
      status: 400
      code: agents.invalid_skill
      param: environment.skills[0].source.data
      only_with: hosted_environments
      description: A skill is not a ZIP archive with a `SKILL.md`, or is unsafe to unpack.
      example:
        body:
          environment:
            type: openai_hosted
            skills:
              - type: inline
                name: review
                description: Reviews a document.
                source: {type: base64, media_type: application/zip, data: aGVsbG8K}
    AutomationsOff:
      status: 404
      code: agents.not_implemented_locally
      lifted_by: automations
      description: The server runs no automations.
      example: {path: {automation_id: auto_1, invocation_id: invocation_1}}
    UnknownAutomationId:
      status: 404
      code: resource_not_found
      only_with: automations
      description: An id in the path does not exist, or is another owner's.
      example: {unknown_id: true}
    BadAutomationCursor:
      status: 400
      code: agents.invalid_cursor
      param: after
      only_with: automations
      description: The cursor is no id of this list's kind.
      example: {query: {after: first}}
    AutomationCompleted:
      status: 400
      code: agents.automation_completed
      only_with: automations
      description: The automation's one time has come, so its schedule can no longer change.
      example: {path: {automation_id: $completed_automation_id}}
    BadExpression:
      status: 400
      code: agents.invalid_schedule
      param: expression
      only_with: automations
      description: The expression is not five cron fields, or no date fits it.
      example: {merge: {expression: 0 0 30 2 *}}
    BadTimezone:
      status: 400
      code: agents.invalid_schedule
      param: timezone
      only_with: automations
      description: The IANA database has no such time zone.
      example: {merge: {timezone: Europe/Atlantis}}
    TargetSessionUnknown:
      status: 404
      code: resource_not_found
      param: target.session_id
      only_with: automations
      description: There is no such session.
      example: {merge: {target: {type: existing_session, session_id: sess_unknown, instructions: Go.}}}
    TargetAgentUnknown:
      status: 404
      code: resource_not_found
      param: target.agent_id
      only_with: automations
      description: There is no such definition. The same holds for a vault, an environment and a template.
      example:
        merge:
          target:
            type: new_session
            environment: {type: self_hosted}
            agent_id: agent_unknown
            input: [{role: user, content: Go.}]
    TargetAbilityMissing:
      status: 400
      code: agents.unsupported_by_adapter
      param: target.agent.text.verbosity
      only_with: automations
      description: The chosen CLI lacks the ability.
      example:
        merge:
          target:
            type: new_session
            agent: {model: qwen, text: {verbosity: low}}
            environment: {type: self_hosted}
            input: [{role: user, content: Go.}]
    TargetExecutorOnQwen:
      status: 400
      code: agents.unsupported_by_adapter
      param: target.environment.workspace_directory
      only_with: automations
      description: The environment is an executor's, and Qwen Code cannot run its commands in one.
      example:
        merge:
          target:
            type: new_session
            agent: {model: qwen}
            environment: {type: self_hosted, workspace_directory: /workspace}
            input: [{role: user, content: Go.}]
    TargetToolTwice:
      status: 400
      code: agents.duplicate_tool
      param: target.agent.tools[1].type
      only_with: automations
      description: Two tools have one name or label.
      example:
        merge:
          target:
            type: new_session
            agent: {tools: [{type: automations}, {type: automations}]}
            environment: {type: self_hosted}
            input: [{role: user, content: Go.}]
    TargetBadSchema:
      status: 400
      code: agents.invalid_schema
      param: target.agent.text.format.schema
      only_with: automations
      description: A JSON Schema is malformed, or has a `$ref` that leaves the schema.
      example:
        merge:
          target:
            type: new_session
            agent: {text: {format: {type: json_schema, schema: {type: 7}}}}
            environment: {type: self_hosted}
            input: [{role: user, content: Go.}]
    TargetBadMcpHost:
      status: 400
      code: agents.invalid_url
      param: target.agent.tools[0].transport.server_url
      only_with: automations
      description: An MCP server's host is no name or address.
      example:
        merge:
          target:
            type: new_session
            agent: {tools: [{type: mcp, server_label: docs, transport: {type: http, server_url: 'http://[:::]/'}}]}
            environment: {type: self_hosted}
            input: [{role: user, content: Go.}]
    TargetMaskedHeader:
      status: 400
      code: agents.masked_header
      param: target.agent.tools[0].transport.headers
      only_with: automations
      description: A header is `***`, and no value is stored for it under the same label and URL.
      example:
        merge:
          target:
            type: new_session
            agent: {tools: [{type: mcp, server_label: docs, transport: {type: http, server_url: $mcp_url, headers: {X-Key: '***'}}}]}
            environment: {type: self_hosted}
            input: [{role: user, content: Go.}]
    TargetMaskedVariable:
      status: 400
      code: agents.masked_variable
      param: target.agent.tools[0].transport.env
      only_with: automations
      description: A variable is `***`, and no value is stored for it under the same label and program.
      example:
        merge:
          target:
            type: new_session
            agent: {tools: [{type: mcp, server_label: docs, transport: {type: stdio, command: docs, cwd: /workspace, env: {KEY: '***'}}}]}
            environment: {type: self_hosted}
            input: [{role: user, content: Go.}]
    TargetCredentialUnavailable:
      status: 400
      code: agents.credential_unavailable
      param: target.vault_ids
      only_with: automations
      description: A tool names a credential that is in none of the vaults. A session's other rules for credentials hold too.
      example:
        merge:
          target:
            type: new_session
            agent: {tools: [{type: mcp, server_label: docs, credential_id: cred_unknown, transport: {type: http, server_url: $mcp_url}}]}
            environment: {type: self_hosted}
            input: [{role: user, content: Go.}]
    TargetAtExecutor:
      status: 400
      code: agents.unsupported_by_executor
      param: target.agent.tools
      only_with: automations
      description: The environment is an executor's, and the agent has a stdio MCP server.
      example:
        merge:
          target:
            type: new_session
            agent: {tools: [{type: mcp, server_label: docs, transport: {type: stdio, command: docs, cwd: /workspace}}]}
            environment: {type: self_hosted, workspace_directory: /workspace}
            input: [{role: user, content: Go.}]
    TargetFileUnknown:
      status: 400
      code: agents.unknown_file
      param: target.environment.files[0].file_id
      only_with: automations
      description: This server did not issue a file id.
      example:
        merge:
          target:
            type: new_session
            agent: {}
            environment: {type: openai_hosted, files: [{type: file_id, path: a.txt, file_id: file-unknown}]}
            input: [{role: user, content: Go.}]
    TargetFileExists:
      status: 400
      code: agents.file_exists
      param: target.environment.files[1].path
      only_with: automations
      description: A file is in the way of another.
      example:
        merge:
          target:
            type: new_session
            agent: {}
            environment: {type: openai_hosted, files: [{type: inline, path: a, data: ''}, {type: inline, path: a/b, data: ''}]}
            input: [{role: user, content: Go.}]
    TargetFileTooLarge:
      status: 400
      code: agents.file_too_large
      param: target.environment.files[0].data
      only_with: automations
      description: A file is larger than `ABX_AGENTS_MAX_FILE_BYTES`.
      example:
        merge:
          target:
            type: new_session
            agent: {}
            environment: {type: openai_hosted, files: [{type: inline, path: big.bin, data: $oversized_data}]}
            input: [{role: user, content: Go.}]
    TargetFileNotBase64:
      status: 400
      code: invalid_value
      param: target.environment.files[0].data
      only_with: automations
      description: The data is not standard base64, padded and with no line breaks.
      example:
        merge:
          target:
            type: new_session
            agent: {}
            environment: {type: openai_hosted, files: [{type: inline, path: a.txt, data: '?'}]}
            input: [{role: user, content: Go.}]
    TargetPathRefused:
      status: 400
      code: agents.path_refused
      param: target.environment.files[0].path
      only_with: automations
      description: A path cannot be used in this environment.
      example:
        merge:
          target:
            type: new_session
            agent: {}
            environment: {type: self_hosted, files: [{type: inline, path: AGENTS.md, data: ''}]}
            input: [{role: user, content: Go.}]
    TargetVariableRefused:
      status: 400
      code: agents.env_refused
      param: target.environment.env.PYTHONPATH
      only_with: automations
      description: A variable is for git or an interpreter, and the environment is not `openai_hosted`.
      example:
        merge:
          target:
            type: new_session
            agent: {}
            environment: {type: self_hosted, env: {PYTHONPATH: src}}
            input: [{role: user, content: Go.}]
    TargetSkillUnknown:
      status: 400
      code: agents.unknown_skill
      param: target.environment.skills[0].skill_id
      only_with: automations
      description: The caller has no such skill, or no such version of it.
      example:
        merge:
          target:
            type: new_session
            agent: {}
            environment: {type: openai_hosted, skills: [{type: skill_reference, skill_id: skill_1}]}
            input: [{role: user, content: Go.}]
    TargetSkillInvalid:
      status: 400
      code: agents.invalid_skill
      param: target.environment.skills[0].source.data
      only_with: automations
      description: A skill is not a ZIP archive with a `SKILL.md`, or is unsafe to unpack.
      example:
        merge:
          target:
            type: new_session
            agent: {}
            environment:
              type: openai_hosted
              skills: [{type: inline, name: review, description: Reviews., source: {type: base64, media_type: application/zip, data: aGVsbG8K}}]
            input: [{role: user, content: Go.}]
    TargetPluginInvalid:
      status: 400
      code: agents.invalid_plugin
      param: target.environment.plugins[0].source.data
      only_with: automations
      description: A plugin is not a ZIP archive with a `.codex-plugin/plugin.json`, or has a part that this server does not run.
      example:
        merge:
          target:
            type: new_session
            agent: {}
            environment:
              type: openai_hosted
              plugins: [{type: inline, name: kit, description: A kit., source: {type: base64, media_type: application/zip, data: aGVsbG8K}}]
            input: [{role: user, content: Go.}]
    TargetAttachmentInvalid:
      status: 400
      code: agents.invalid_attachment
      param: target.input[0].content[0].file_data
      only_with: automations
      description: An attachment cannot be decoded, or is not what its part says.
      example:
        merge:
          target:
            type: new_session
            agent: {}
            environment: {type: self_hosted}
            input: [{role: user, content: [{type: input_file, file_data: '?'}]}]
    MemoryOff:
      status: 404
      code: agents.not_implemented_locally
      lifted_by: memory
      description: The server keeps no memory stores or history stores.
      example: {}
    MemoryOffForId:
      status: 404
      code: agents.not_implemented_locally
      lifted_by: memory
      description: The server keeps no memory stores or history stores.
      example: {path: {memory_store_id: memstore_1, history_store_id: histstore_1, note_id: note_1}}
    UnknownStoreId:
      status: 404
      code: resource_not_found
      only_with: memory
      description: An id in the path does not exist, or is another owner's.
      example: {unknown_id: true}
    UnknownToolStore:
      status: 404
      code: resource_not_found
      param: agent.tools[0].store_id
      only_with: memory
      description: A `memory` or `history` tool names no store of the caller's.
      example: {body: {agent: {tools: [{type: memory, store_id: memstore_unknown}]}}}
    BadPage:
      status: 400
      code: agents.invalid_cursor
      param: page
      only_with: memory
      description: The cursor is no `next` of this list.
      example: {query: {page: first}}
    StoresAtQuota:
      status: 400
      code: agents.limit_reached
      only_with: memory
      description: The caller has made `ABX_AGENTS_MAX_STORES` stores of this kind (100,000 by default).
      example: {headers: {X-Access-Token: $token_at_store_quota}}
    SkillsOff:
      status: 404
      code: agents.not_implemented_locally
      lifted_by: hosted_environments
      description: The server keeps no skills.
      example: {}
    SkillsOffForId:
      status: 404
      code: agents.not_implemented_locally
      lifted_by: hosted_environments
      description: The server keeps no skills.
      example: {path: {skill_id: skill_1, version: '1'}}
    UnknownSkillId:
      status: 404
      code: resource_not_found
      only_with: hosted_environments
      description: An id or version in the path does not exist, or is another owner's.
      example: {unknown_id: true}
    BadSkillCursor:
      status: 400
      code: agents.invalid_cursor
      param: after
      only_with: hosted_environments
      description: The cursor is no id of this list's kind.
      example: {query: {after: first}}
    SkillUploadInvalid:
      status: 400
      code: agents.invalid_skill
      param: files
      only_with: hosted_environments
      description: The upload has no `SKILL.md` with a name and a description, or is unsafe to unpack.
      example: {body: {files: [{filename: review.zip, data: aGVsbG8K}]}}
    SkillUploadTooLarge:
      status: 400
      code: agents.file_too_large
      param: files[0].data
      only_with: hosted_environments
      description: A file is larger than `ABX_AGENTS_MAX_FILE_BYTES`.
      example: {body: {files: [{filename: review.zip, data: $oversized_data}]}}
    SkillUploadNotBase64:
      status: 400
      code: invalid_value
      param: files[0].data
      only_with: hosted_environments
      description: The data is not standard base64, padded and with no line breaks.
      example: {body: {files: [{filename: review.zip, data: '?'}]}}
    SkillsAtQuota:
      status: 400
      code: agents.upload_quota_exceeded
      only_with: hosted_environments
      description: The caller's skills would pass `ABX_AGENTS_MAX_UPLOAD_BYTES`.
      example: {headers: {X-Access-Token: $token_at_skill_quota}}
    UnknownSkill:
      status: 400
      code: agents.unknown_skill
      param: environment.skills[0].skill_id
      only_with: hosted_environments
      description: The caller has no such skill, or no such version of it.
      example: {body: {environment: {type: openai_hosted, skills: [{type: skill_reference, skill_id: skill_1}]}}}
    TemplateUnknownSkill:
      status: 400
      code: agents.unknown_skill
      param: skills[0].skill_id
      only_with: hosted_environments
      description: The caller has no such skill, or no such version of it.
      example: {body: {skills: [{type: skill_reference, skill_id: skill_1}]}}
    InvalidPlugin:
      status: 400
      code: agents.invalid_plugin
      param: environment.plugins[0].source.data
      only_with: hosted_environments
      description: A plugin is not a ZIP archive with a `.codex-plugin/plugin.json`, or has a part that this server does not run.
      example:
        body:
          environment:
            type: openai_hosted
            plugins: [{type: inline, name: kit, description: A kit., source: {type: base64, media_type: application/zip, data: aGVsbG8K}}]
    TemplateInvalidPlugin:
      status: 400
      code: agents.invalid_plugin
      param: plugins[0].source.data
      only_with: hosted_environments
      description: A plugin is not a ZIP archive with a `.codex-plugin/plugin.json`, or has a part that this server does not run.
      example:
        body:
          plugins: [{type: inline, name: kit, description: A kit., source: {type: base64, media_type: application/zip, data: aGVsbG8K}}]
    TemplateFileTooLarge:
      status: 400
      code: agents.file_too_large
      param: files[0].data
      description: A file is larger than `ABX_AGENTS_MAX_FILE_BYTES`.
      example: {body: {files: [{type: inline, path: big.bin, data: $oversized_data}]}}
    TemplateFileUnknown:
      status: 400
      code: agents.unknown_file
      param: files[0].file_id
      description: This server did not issue a file id.
      example: {body: {files: [{type: file_id, path: a.txt, file_id: file-unknown}]}}
    EnvironmentFileNotBase64:
      status: 400
      code: invalid_value
      param: environment.files[0].data
      description: The data is not standard base64, padded and with no line breaks.
      example: {body: {environment: {type: self_hosted, files: [{type: inline, path: a.txt, data: '?'}]}}}
    EnvironmentPathRefused:
      status: 400
      code: agents.path_refused
      param: environment.files[0].path
      description: Some part of a file's path is a symbolic link, or is too long for the file system.
      example: {body: {environment: {type: self_hosted, files: [{type: inline, path: $path_through_link, data: ''}]}}}
    TemplateFileNotBase64:
      status: 400
      code: invalid_value
      param: files[0].data
      description: The data is not standard base64, padded and with no line breaks.
      example: {body: {files: [{type: inline, path: a.txt, data: '?'}]}}
    TemplateFilesCollide:
      status: 400
      code: agents.file_exists
      param: files[1].path
      description: Two files claim one path.
      example: {body: {files: [{type: inline, path: a.txt, data: YQ==}, {type: inline, path: a.txt, data: Yg==}]}}
    TemplateInvalidSkill:
      status: 400
      code: agents.invalid_skill
      param: skills[0].source.data
      only_with: hosted_environments
      description: A skill is not a ZIP archive with a `SKILL.md`, or is unsafe to unpack.
      example:
        body:
          skills:
            - type: inline
              name: review
              description: Reviews a document.
              source: {type: base64, media_type: application/zip, data: aGVsbG8K}
    BadWebhookHost:
      status: 400
      code: agents.invalid_url
      param: url
      description: The host is no name or address.
      example: {merge: {url: 'https://[abc]/'}}
    UnknownApproval:
      status: 400
      code: agents.unknown_call
      param: events[0].request_id
      only_with: agent_options
      description: No such call awaits approval. A second decision on one call gets this too.
      example:
        body:
          events:
            - {type: agent.session.input.mcp_approval_request_result, request_id: mcpr_unknown, response: {type: mcp_tool_call, decision: approve}}
    PrivateWebhook:
      status: 400
      code: agents.private_url
      param: url
      lifted_by: allow_private_urls
      description: The host is private or loopback. The resolved address is checked on every delivery too.
      example: {body: {name: ci, url: $loopback_url, event_types: [agent.session.idle]}}

  schemas:
    # Shared by all resources

    Difference:
      description: One way in which an object departs from the hosted API. It is present exactly when it applies.
      type: string
      oneOf:
        - {const: queued_not_steered, description: The input came during a turn and became a turn of its own.}
        - {const: usage_adapter_best_effort, description: 'Usage is what the CLI reported, or null.'}
        - {const: redaction_best_effort, description: Redaction covers registered secrets and common token shapes.}
        - {const: native_tool, description: 'The call is to a tool of the CLI''s own, which has already run it. Send no result.'}
        - {const: not_isolated, description: The agent runs with all the rights of the server's user.}
        - const: landlock_only
          description: >-
            Landlock confines the agent, with no namespaces. It can tell which files exist, read other processes'
            command lines, and change the modes and times of its user's files. It can dial the proxy's port number on
            any host, and has no servers of its own, `/tmp`, `/dev/shm` or terminal.
        - {const: cli_sandbox_only, description: Only the CLI's own sandbox confines the agent.}
        - {const: cli_login_readable, description: The agent can read the operator's CLI login.}
        - {const: subagents_by_cli_default, description: "`multi_agent` was left out, so the CLI offers its sub-agent tools."}
        - {const: update_in_place, description: An update changes the definition and keeps no versions.}
        - {const: snapshot_at_session_start, description: A session copies the definition when it is created.}
        - {const: hosted_request_converted, description: An `openai_hosted` request got a local directory.}
        - {const: nothing_provisioned, description: The environment is only a directory.}
        - {const: copied_from_build, description: The template's setup commands run once and their result is copied.}
        - {const: local_workspace, description: The path is relative to the environment's directory.}
        - {const: no_overwrite, description: An existing file with other content is refused.}
        - {const: local_blob, description: The file id names bytes that this server holds.}
        - {const: not_hosted_template, description: The template is a local record and no image.}
        - {const: applies_env_and_files_only, description: The template applies variables and files and nothing else.}
        - {const: memory_only, description: A restart loses the record and its secrets.}
        - {const: secret_in_agent_env, description: Code that the agent runs may be able to read the credential.}
        - {const: snapshot_copy, description: The artifact is a copy made when the turn completed.}
        - {const: reported_paths_only, description: Only files that the CLI reported became artifacts.}
        - {const: artifacts_left_out, description: 'The turn wrote files that did not become artifacts. `left_out` names them.'}
        - {const: delete_removes_snapshot_only, description: Deleting the artifact leaves the workspace's file.}
        - {const: trace_from_journal_timing_only, description: The span has journal timestamps and no text.}
        - {const: ids_from_cli_only, description: The subagent's id is the CLI's own.}
        - {const: turns_grouped_from_parent_stream, description: The turns are groups of the parent's messages.}
        - {const: turns_from_rollout, description: The turns are those of the subagent's own Codex thread.}
        - {const: summary_not_encrypted_compaction, description: The compaction is a local summary.}
        - {const: response_is_cli_turn, description: 'The response is a whole CLI turn, with its tool calls.'}
        - {const: history_rebuilt, description: The turn ran in a new CLI thread that was given the conversation so far.}
        - const: token_count_estimated
          description: The count is an estimate from the characters, and leaves out what the CLI and MCP servers add.
        - {const: history_cut, description: 'The provider refused the whole conversation, so the model was given less.'}
        - {const: model_passthrough, description: The model's name went to the CLI unchecked.}
        - {const: stream_replayed_after_turn, description: The events are a replay of a finished turn.}
        - {const: queued_steer, description: The steer became a response after the running one.}
        - {const: local_signer, description: This server signs and delivers the webhook events.}
        - {const: local_extension, description: The route is this server's own.}
        - {const: not_implemented_locally, description: The route has no local counterpart.}
    Marker:
      description: Says that the object is local, and how it differs from the hosted one.
      type: object
      additionalProperties: false
      required: [local, compute, differences]
      properties:
        local: {type: boolean, const: true}
        compute:
          type: string
          enum: [local_process, local_state, none]
          description: A CLI made it, the server stores it, or nothing ran.
        differences: {type: array, items: {$ref: '#/components/schemas/Difference'}, uniqueItems: true}
        adapter: {type: string, description: 'The CLI behind a session, an agent, a model or a response.'}
        title: {type: string, description: 'How a session''s first message begins, in 200 characters at most.'}
        last_failure: {type: string, description: 'The error code of the session''s turn that ended last, if that failed.'}
        kind: {type: string, enum: [definition, adapter, route], description: What a model is.}
        installed: {type: boolean, description: Whether a model's CLI is on the server's `PATH`.}
        model_resolved: {type: boolean, description: 'False if a response''s `model` names an adapter and not a model.'}
        ignored_params: {type: array, description: A response's parameters that had no effect., items: {type: string}}
        failure_code: {type: [string, 'null'], description: 'Why a response failed, in the finer codes of a turn.'}
        left_out:
          description: The first 1,000 of a turn's files that did not become artifacts.
          type: array
          items:
            type: object
            additionalProperties: false
            required: [path, reason]
            properties:
              path: {type: string}
              reason: {type: string, enum: [too_large, too_many, disk_limit, unreadable]}
        left_out_count: {$ref: '#/components/schemas/Count', description: How many such files there are in all.}
        original_token_count: {$ref: '#/components/schemas/Count', description: 'Tokens before a compaction, if the CLI said.'}
        new_token_count: {$ref: '#/components/schemas/Count', description: 'Tokens after a compaction, if the CLI said.'}
    ErrorResponse:
      type: object
      additionalProperties: false
      required: [error, x_agent_sandbox]
      properties:
        error: {$ref: '#/components/schemas/Error'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    Error:
      type: object
      additionalProperties: false
      required: [message, type, param, code]
      properties:
        message: {type: string, description: What went wrong. It never repeats a value from the request.}
        type: {type: string, examples: [invalid_request_error, not_found_error]}
        param: {type: [string, 'null'], description: The field at fault., examples: ['agent.tools[0].type']}
        code: {type: [string, 'null'], examples: [agents.unsupported_parameter]}
    IdParam: {type: [string, 'null'], minLength: 1}
    Count: {type: [integer, 'null'], minimum: 0, maximum: 9007199254740991}
    Timestamp: {type: integer, minimum: 0, maximum: 9007199254740991, description: Unix seconds.}
    OptionalTimestamp: {type: [integer, 'null'], description: 'Unix seconds, or null if it has not happened.'}
    Metadata: {type: object, description: The caller's own labels., additionalProperties: {type: string}}
    MetadataParam:
      type: [object, 'null']
      description: Your own labels. An update replaces them all.
      maxProperties: 16
      propertyNames: {maxLength: 64}
      additionalProperties: {type: string, maxLength: 512}
    Strings: {type: array, items: {type: string}}
    Empty: {type: array, description: Always empty., items: {type: string}, maxItems: 0}
    JsonSchema: {type: object, description: A JSON Schema. A `$ref` must point inside it., additionalProperties: true}
    Name: {type: string, maxLength: 256, pattern: '\S'}
    VaultIds:
      type: [array, 'null']
      description: Vaults whose credentials go to the matching MCP tools.
      maxItems: 100
      items: {type: string}
    Unsupported:
      description: A parameter of the hosted API that this server refuses, unless it asks for nothing.
      enum: [null, false, [], {}]
      x-refusal:
        code: agents.unsupported_parameter
        message: This server does not support this parameter. Leave it out.
        example:
          operation: agents_sessions_create
          param: access_programs
          body: {access_programs: {cyber: daybreak_red}}
    AgentOption:
      description: Needs the `agent_options` feature, unless it asks for nothing.
      allOf:
        - enum: [null, false, [], {}]
          x-refusal:
            code: agents.unsupported_parameter
            message: This option is off.
            lifted_by: agent_options
            example:
              operation: agents_definitions_create
              param: experimental.time_awareness
              body: {model: codex, experimental: {time_awareness: true}}
    AgentSwitch: {type: [boolean, 'null'], $ref: '#/components/schemas/AgentOption'}
    NoObfuscation:
      type: boolean
      const: false
      x-refusal:
        code: agents.unsupported_parameter
        message: This server does not pad events.
        example: {operation: agents_sessions_events_stream, param: include_obfuscation, query: {include_obfuscation: true}}
    Url:
      type: string
      maxLength: 2048
      allOf:
        - pattern: '^https?://([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?(/[!"$->@-~]*)?$'
          x-refusal:
            code: agents.invalid_url
            message: The URL must be http or https, in ASCII, with a valid host and port and no user information, query or fragment.
            example:
              operation: agents_definitions_create
              param: tools[0].transport.server_url
              body:
                model: codex
                tools: [{type: mcp, server_label: docs, transport: {type: http, server_url: 'https://mcp.example.invalid/?key=1'}}]
    HttpsUrl:
      allOf:
        - $ref: '#/components/schemas/Url'
        - not: {type: string, pattern: '^http:'}
          x-refusal:
            code: agents.https_required
            message: The URL must be https.
            lifted_by: webhook_allow_http
            example:
              operation: agents_webhooks_create
              param: url
              body: {name: ci, url: $http_url, event_types: [agent.session.idle]}

    # Agents: requests

    AdapterParam:
      description: The CLI to run. `qwen` and `qwencode` mean `qwen-code`.
      type: [string, 'null']
      enum: [codex, qwen-code, qwen, qwencode, null]
      x-refusal:
        status: 404
        code: agents.unsupported_adapter
        message: No such adapter. This server runs codex and qwen-code.
        example: {operation: agents_sessions_create, param: adapter, body: {adapter: claude-code}}
    ModelParam:
      description: An adapter's name, which means that CLI with its default model, or a model's id for the CLI to call.
      type: string
      pattern: '^[!-~]{1,256}$'
      examples: [codex, qwen, gpt-5-codex]
      allOf:
        - not: {enum: [claude-code, claudecode, cursor, qoder, command]}
          x-refusal:
            status: 404
            code: agents.unsupported_adapter
            message: No such adapter. This server runs codex and qwen-code.
            example: {operation: agents_sessions_create, param: agent.model, body: {agent: {model: qoder}}}
    Instructions: {type: [string, 'null'], description: Added to the CLI's own instructions.}
    ServiceTierParam:
      description: Sent with each model call, unless it is `auto` or `default`.
      type: [string, 'null']
      enum: [auto, default, flex, priority, fast, ultrafast, null]
      x-refusal:
        code: agents.unsupported_parameter
        message: This server does not support that service tier.
        example: {operation: agents_definitions_create, param: service_tier, body: {model: codex, service_tier: scale}}
      allOf:
        - not: {enum: [flex, priority, fast, ultrafast]}
          x-refusal:
            code: agents.unsupported_parameter
            message: The service tier must be auto or default.
            lifted_by: agent_options
            example: {operation: agents_definitions_create, param: service_tier, body: {model: codex, service_tier: flex}}
    CacheOptions:
      description: Sent with each model call. An update needs a session with no open turn.
      type: [object, 'null']
      additionalProperties: false
      properties: {ttl: {type: string, enum: [30m, 12h]}}
    CacheOptionsParam: {allOf: [{$ref: '#/components/schemas/CacheOptions'}, {$ref: '#/components/schemas/AgentOption'}]}
    ResponseCacheOptionsParam:
      description: With the `agent_options` feature, `ttl` is sent with each model call.
      type: [object, 'null']
      additionalProperties: false
      properties:
        ttl: {type: string, enum: [30m, 12h]}
        mode: {type: [string, 'null']}
        comparison_response_id: {type: [string, 'null']}
        prewarm: {$ref: '#/components/schemas/Unsupported'}
    DefaultEnvironmentParam:
      description: >-
        For a new session that names no environment. An update or a session that gives the same type replaces only
        the fields that it gives.
      allOf:
        - $ref: '#/components/schemas/AgentOption'
        - anyOf:
            - {type: 'null'}
            - type: object
              oneOf: [{$ref: '#/components/schemas/HostedParam'}, {$ref: '#/components/schemas/NoEnvironment'}]
              properties:
                environment_id: {$ref: '#/components/schemas/Unsupported'}
                environment_template_id: {$ref: '#/components/schemas/Unsupported'}
    DefaultEnvironment:
      description: Without its variables, files, setup commands and archives.
      type: [object, 'null']
      additionalProperties: false
      required: [type]
      properties:
        type: {type: string, enum: [none, openai_hosted]}
        container_size: {anyOf: [{$ref: '#/components/schemas/ContainerSize'}, {type: 'null'}]}
        desktop: {type: 'null'}
        network: {anyOf: [{$ref: '#/components/schemas/Network'}, {type: 'null'}]}
        packages: {$ref: '#/components/schemas/Packages'}
        setup_commands: {type: 'null'}
        skills: {type: [array, 'null'], description: Null if one is an archive., items: {$ref: '#/components/schemas/Skill'}}
    Effort:
      type: [string, 'null']
      description: Null leaves it to the CLI.
      enum: [none, minimal, low, medium, high, xhigh, max, null]
    EffortParam:
      type: [string, 'null']
      description: Null leaves it to the CLI.
      enum: [none, minimal, low, medium, high, xhigh, max, persistent, null]
      allOf:
        - not: {const: persistent}
          x-refusal:
            code: agents.unsupported_parameter
            message: A turn ends with its answer, so there is no persistent reasoning. For later work, use an automation.
            example: {operation: agents_definitions_create, param: reasoning.effort, body: {model: codex, reasoning: {effort: persistent}}}
    Summary: {type: [string, 'null'], enum: [auto, concise, detailed, null]}
    SummaryParam:
      allOf:
        - $ref: '#/components/schemas/Summary'
        - type: 'null'
          x-refusal:
            code: agents.feature_disabled
            message: Reasoning summaries cannot be chosen.
            lifted_by: agent_options
            example:
              operation: agents_definitions_create
              param: reasoning.summary
              body: {model: codex, reasoning: {summary: auto}}
    ReasoningParam:
      type: [object, 'null']
      additionalProperties: false
      properties:
        effort: {$ref: '#/components/schemas/EffortParam'}
        summary: {$ref: '#/components/schemas/SummaryParam'}
    VerbosityParam:
      type: [string, 'null']
      enum: [low, medium, high, null]
      allOf:
        - enum: [medium, null]
          x-refusal:
            code: agents.feature_disabled
            message: The verbosity must be medium.
            lifted_by: agent_options
            example: {operation: agents_definitions_create, param: text.verbosity, body: {model: codex, text: {verbosity: low}}}
    TextParam:
      type: [object, 'null']
      additionalProperties: false
      properties:
        format: {anyOf: [{$ref: '#/components/schemas/FormatParam'}, {type: 'null'}]}
        verbosity: {$ref: '#/components/schemas/VerbosityParam'}
    FormatParam:
      type: object
      oneOf: [{$ref: '#/components/schemas/TextFormat'}, {$ref: '#/components/schemas/JsonSchemaFormatParam'}]
      x-refusal:
        code: agents.unsupported_parameter
        message: This server does not support that text format.
        example: {operation: agents_definitions_create, param: text.format.type, body: {model: codex, text: {format: {type: json_object}}}}
    TextFormat:
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type: {type: string, const: text}
    JsonSchemaFormatType:
      type: string
      allOf:
        - not: {}
          x-refusal:
            code: agents.feature_disabled
            message: The text format must be text.
            lifted_by: structured_output
            example:
              operation: agents_definitions_create
              param: text.format.type
              body: {model: codex, text: {format: {type: json_schema, schema: {type: object}}}}
    JsonSchemaFormatParam:
      description: An answer that does not fit the schema fails the turn.
      type: object
      additionalProperties: false
      required: [type, schema]
      properties:
        type: {const: json_schema, $ref: '#/components/schemas/JsonSchemaFormatType'}
        schema: {$ref: '#/components/schemas/JsonSchema', x-json-schema: true}
    MultiAgentParam:
      description: '`enabled: false` takes the CLI''s subagent tools away. Omitting it leaves the CLI''s default.'
      type: [object, 'null']
      additionalProperties: false
      required: [enabled]
      properties:
        enabled: {type: boolean}
        max_concurrent_subagents:
          type: [integer, 'null']
          minimum: 1
          maximum: 64
          allOf:
            - type: 'null'
              x-refusal:
                code: agents.feature_disabled
                message: Subagents cannot be limited.
                lifted_by: multi_agent
                example:
                  operation: agents_definitions_create
                  param: multi_agent.max_concurrent_subagents
                  body: {model: codex, multi_agent: {enabled: false, max_concurrent_subagents: 2}}
    SubagentsNotSwitchedOn:
      properties:
        multi_agent:
          properties:
            enabled:
              allOf:
                - const: false
                  x-refusal:
                    code: agents.feature_disabled
                    message: Subagents cannot be switched on.
                    lifted_by: multi_agent
                    example:
                      operation: agents_definitions_create
                      param: multi_agent.enabled
                      body: {model: codex, multi_agent: {enabled: true}}
    ExperimentalParam:
      type: [object, 'null']
      additionalProperties: false
      properties: {time_awareness: {$ref: '#/components/schemas/AgentSwitch', description: Remind the model of the time.}}
    Experimental:
      type: object
      additionalProperties: false
      required: [time_awareness]
      properties: {time_awareness: {type: boolean}}
    CompactionParam:
      type: [object, 'null']
      additionalProperties: false
      properties: {async: {x-ignored: true, $ref: '#/components/schemas/AgentSwitch'}}
    ToolsParam: {type: [array, 'null'], maxItems: 128, items: {$ref: '#/components/schemas/ToolParam'}}
    ToolParam:
      type: object
      oneOf:
        - $ref: '#/components/schemas/McpToolParam'
        - $ref: '#/components/schemas/AutomationsToolParam'
        - $ref: '#/components/schemas/MemoryToolParam'
        - $ref: '#/components/schemas/HistoryToolParam'
        - $ref: '#/components/schemas/FunctionToolParam'
        - $ref: '#/components/schemas/WebSearchToolParam'
        - $ref: '#/components/schemas/ToolSearchToolParam'
        - $ref: '#/components/schemas/ProgrammaticToolParam'
      x-refusal:
        code: agents.unsupported_tool
        message: This server does not support that type of tool.
        example: {operation: agents_definitions_create, param: 'tools[0].type', body: {model: codex, tools: [{type: computer_use}]}}
    ToolName: {type: string, pattern: '^[A-Za-z0-9_-]{1,64}$'}
    RequireApprovalParam:
      allOf:
        - $ref: '#/components/schemas/RequireApproval'
        - enum: [never, null]
          x-refusal:
            code: agents.unsupported_parameter
            message: MCP calls run without approval, so require_approval must be never.
            lifted_by: agent_options
            example:
              operation: agents_responses_create
              param: tools[0].require_approval
              body: {input: Hello, tools: [{type: mcp, server_label: docs, server_url: $mcp_url, require_approval: always}]}
    RequireApproval:
      description: >-
        Which tools wait for approval. With `always` alone, those that match it. Otherwise all but those that match
        `never` and not `always`.
      anyOf:
        - {type: string, enum: [always, never]}
        - type: object
          additionalProperties: false
          properties:
            always: {$ref: '#/components/schemas/McpToolFilter'}
            never: {$ref: '#/components/schemas/McpToolFilter'}
        - {type: 'null'}
    McpToolFilter:
      description: Matches the tools that meet all of its conditions.
      type: [object, 'null']
      additionalProperties: false
      properties:
        tool_names: {type: [array, 'null'], maxItems: 1000, items: {type: string}}
        read_only: {type: [boolean, 'null'], description: Whether the MCP server lists the tool with `readOnlyHint`.}
    McpToolParam:
      description: An MCP server, which the CLI reaches through this server's gateway.
      type: object
      additionalProperties: false
      required: [type, server_label, transport]
      properties:
        type: {type: string, const: mcp}
        server_label: {$ref: '#/components/schemas/ToolName'}
        transport:
          type: object
          oneOf: [{$ref: '#/components/schemas/HttpTransportParam'}, {$ref: '#/components/schemas/StdioTransportParam'}]
        credential_id: {$ref: '#/components/schemas/IdParam', description: Needed when several credentials match the server.}
        require_approval:
          $ref: '#/components/schemas/RequireApprovalParam'
          description: This server's own field here, in the form that Responses has. By default no call needs approval.
        allowed_tools: {$ref: '#/components/schemas/AllowedToolsParam'}
        required:
          type: [boolean, 'null']
          description: Fail the turn if the server cannot be reached.
          allOf:
            - enum: [false, null]
              x-refusal:
                code: agents.feature_disabled
                message: An MCP server cannot be required.
                lifted_by: agent_options
                example:
                  operation: agents_definitions_create
                  param: tools[0].required
                  body:
                    model: codex
                    tools: [{type: mcp, server_label: docs, required: true, transport: {type: http, server_url: $mcp_url}}]
        connection_origin:
          type: [string, 'null']
          enum: [environment, service, null]
          allOf:
            - not: {const: service}
              x-refusal:
                code: agents.feature_disabled
                message: The connection origin must be environment.
                lifted_by: agent_options
                example:
                  operation: agents_definitions_create
                  param: tools[0].connection_origin
                  body:
                    model: codex
                    tools: [{type: mcp, server_label: docs, connection_origin: service, transport: {type: http, server_url: $mcp_url}}]
        request_metadata:
          type: [object, 'null']
          maxProperties: 0
          x-refusal:
            code: agents.unsupported_parameter
            message: The CLIs send no metadata with MCP requests.
            example:
              operation: agents_definitions_create
              param: tools[0].request_metadata
              body:
                model: codex
                tools: [{type: mcp, server_label: docs, request_metadata: {team: a}, transport: {type: http, server_url: $mcp_url}}]
      if:
        required: [transport]
        properties: {transport: {required: [type], properties: {type: {const: stdio}}}}
      then:
        properties:
          credential_id: {$ref: '#/components/schemas/NotWithStdio'}
          connection_origin: {if: {const: service}, then: {$ref: '#/components/schemas/NotWithStdio'}}
    NotWithStdio:
      type: 'null'
      x-refusal:
        code: agents.unsupported_parameter
        message: A stdio server runs in the environment, and gets its secrets through env or env_vars.
        only_with: hosted_environments
        example:
          operation: agents_definitions_create
          param: tools[0].credential_id
          body:
            model: codex
            tools: [{type: mcp, server_label: docs, credential_id: cred_1, transport: {type: stdio, command: docs, cwd: /workspace}}]
    AllowedToolsParam:
      type: [array, 'null']
      description: The only tools of the server that the agent may call.
      items: {type: string}
      allOf:
        - type: 'null'
          x-refusal:
            code: agents.feature_disabled
            message: An MCP server's tools cannot be narrowed.
            lifted_by: agent_options
            example:
              operation: agents_definitions_create
              param: tools[0].allowed_tools
              body:
                model: codex
                tools: [{type: mcp, server_label: docs, allowed_tools: [search], transport: {type: http, server_url: $mcp_url}}]
    HttpTransportParam:
      type: object
      additionalProperties: false
      required: [type, server_url]
      properties:
        type: {type: string, const: http}
        server_url: {$ref: '#/components/schemas/Url'}
        headers: {$ref: '#/components/schemas/HeadersParam'}
        authorization: {$ref: '#/components/schemas/HeaderSecret'}
    StdioTransportType:
      type: string
      allOf:
        - not: {}
          x-refusal:
            code: agents.feature_disabled
            message: The MCP transport must be http.
            lifted_by: hosted_environments
            example:
              operation: agents_definitions_create
              param: tools[0].transport.type
              body: {model: codex, tools: [{type: mcp, server_label: docs, transport: {type: stdio, command: docs, cwd: /workspace}}]}
    StdioTransportParam:
      description: A program that runs in the session's environment, confined as the agent is.
      type: object
      additionalProperties: false
      required: [type, command, cwd]
      properties:
        type: {const: stdio, $ref: '#/components/schemas/StdioTransportType'}
        command: {type: string, description: A program's name or path. No shell reads it., maxLength: 1024, pattern: '^[^-\x00][^\x00]*$'}
        args: {type: [array, 'null'], maxItems: 64, items: {type: string, maxLength: 16384, pattern: '^[^\x00]*$'}}
        cwd: {$ref: '#/components/schemas/WorkspaceDirectoryPath'}
        env:
          description: Never returned. `***` keeps the value that is stored for the same label, command, args and cwd.
          type: [object, 'null']
          maxProperties: 64
          propertyNames: {pattern: '^[A-Za-z_][A-Za-z0-9_]{0,127}$'}
          additionalProperties: {type: string, maxLength: 16384, pattern: '^[^\x00]*$'}
        env_vars:
          description: The variables and variable credentials of the environment that it gets too.
          type: [array, 'null']
          maxItems: 256
          items: {type: string, maxLength: 128}
    HeadersParam:
      type: [object, 'null']
      description: Sent with every MCP request. The values read back as `***`.
      maxProperties: 64
      propertyNames:
        pattern: '^[A-Za-z0-9!#%&*+.^_|~-]{1,128}$'
        not: {type: string, pattern: '^(?i:Content-(Length|Encoding)|Transfer-Encoding|Connection|Upgrade|Expect)$'}
        x-refusal:
          code: agents.header_refused
          message: The name is no header name, or is one that frames the request.
          example:
            operation: agents_responses_create
            param: tools[0].headers.Connection
            merge: {tools: [{type: mcp, server_label: docs, server_url: $mcp_url, headers: {Connection: close}}]}
      additionalProperties: {type: string, $ref: '#/components/schemas/HeaderSecret'}
    HeaderSecret:
      type: [string, 'null']
      description: Never returned. `***` keeps the value that is stored for the same label and URL.
      maxLength: 16384
      pattern: '^[ -~]*$'
    MemoryToolType:
      type: string
      allOf:
        - not: {}
          x-refusal:
            code: agents.unsupported_tool
            message: The memory tool is off.
            lifted_by: memory
            example: {operation: agents_definitions_create, param: 'tools[0].type', body: {model: codex, tools: [{type: memory}]}}
    MemoryToolParam:
      description: Lets the agent list, search, read and write the notes of a memory store.
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type: {const: memory, $ref: '#/components/schemas/MemoryToolType'}
        store_id: {$ref: '#/components/schemas/IdParam', description: 'Left out, each session gets a store of its own.'}
        instructions: {type: [string, 'null'], description: Added to the agent's own.}
        memory_store_id: {$ref: '#/components/schemas/IdParam', deprecated: true, description: 'Counts only without `store_id`.'}
    HistoryToolType:
      type: string
      allOf:
        - not: {}
          x-refusal:
            code: agents.unsupported_tool
            message: The history tool is off.
            lifted_by: memory
            example: {operation: agents_definitions_create, param: 'tools[0].type', body: {model: codex, tools: [{type: history}]}}
    HistoryToolParam:
      description: Puts the session's turns in a history store, and lets the agent search, list and read that.
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type: {const: history, $ref: '#/components/schemas/HistoryToolType'}
        store_id: {$ref: '#/components/schemas/IdParam', description: 'Left out, each session gets a store of its own.'}
    FunctionToolType:
      type: string
      allOf:
        - not: {}
          x-refusal:
            code: agents.feature_disabled
            message: Function tools are off.
            lifted_by: function_tools
            example:
              operation: agents_definitions_create
              param: tools[0].type
              body: {model: codex, tools: [{type: function, name: add, parameters: {type: object}}]}
    FunctionToolParam:
      description: A function that the caller runs. The turn waits for its result.
      type: object
      additionalProperties: false
      required: [type, name, parameters]
      properties:
        type: {const: function, $ref: '#/components/schemas/FunctionToolType'}
        name: {$ref: '#/components/schemas/ToolName'}
        parameters: {$ref: '#/components/schemas/FunctionSchemaParam'}
        description: {type: [string, 'null']}
        defer_loading: {$ref: '#/components/schemas/DeferParam'}
        async: {$ref: '#/components/schemas/Unsupported'}
    DeferParam:
      $ref: '#/components/schemas/AgentSwitch'
      description: Keep the definition out of the model's context until it searches for it. Named as ignored where the model cannot.
    ToolOptionType:
      type: string
      allOf:
        - not: {}
          x-refusal:
            code: agents.unsupported_tool
            message: Tool search and programmatic tool calling are off.
            lifted_by: agent_options
            example: {operation: agents_definitions_create, param: 'tools[0].type', body: {model: codex, tools: [{type: tool_search}]}}
    ToolSearchToolParam:
      description: The CLI's own search for deferred tools.
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type: {const: tool_search, $ref: '#/components/schemas/ToolOptionType'}
    ProgrammaticToolParam:
      description: Lets the model call tools from JavaScript that it writes. Named as ignored on Qwen Code.
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type: {const: programmatic_tool_calling, $ref: '#/components/schemas/ToolOptionType'}
        enabled: {type: [boolean, 'null'], description: '`false` keeps functions and MCP tools out of scripts.'}
    FunctionSchemaParam:
      description: The JSON Schema of a function's arguments. A `$ref` must point inside it.
      type: object
      additionalProperties: true
      properties:
        type:
          const: object
          x-refusal:
            code: agents.invalid_schema
            message: A function's arguments are an object, so the type of its parameters must be object.
            only_with: function_tools
            example:
              operation: agents_definitions_create
              param: tools[0].parameters.type
              body: {model: codex, tools: [{type: function, name: lookup, parameters: {type: string}}]}
      x-json-schema: true
    WebSearchToolType:
      type: string
      allOf:
        - not: {}
          x-refusal:
            code: agents.feature_disabled
            message: Web search is off.
            lifted_by: agent_options
            example: {operation: agents_definitions_create, param: 'tools[0].type', body: {model: codex, tools: [{type: web_search}]}}
    WebSearchToolParam:
      description: The CLI's own web search.
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type: {const: web_search, $ref: '#/components/schemas/WebSearchToolType'}
        mode: {type: [string, 'null'], enum: [disabled, cached, live, null]}
        context_size: {$ref: '#/components/schemas/SearchContextSize'}
        allowed_domains: {$ref: '#/components/schemas/SearchDomains'}
        location: {$ref: '#/components/schemas/SearchLocation'}
    SearchContextSize: {type: [string, 'null'], enum: [low, medium, high, null]}
    SearchDomains:
      type: [array, 'null']
      description: The only domains that results may come from.
      maxItems: 100
      items: {type: string, minLength: 1, maxLength: 253}
    SearchLocation:
      type: [object, 'null']
      description: Roughly where the user is.
      additionalProperties: false
      properties:
        type: {type: string, const: approximate}
        city: {type: [string, 'null'], maxLength: 256}
        country: {type: [string, 'null'], maxLength: 256}
        region: {type: [string, 'null'], maxLength: 256}
        timezone: {type: [string, 'null'], maxLength: 256}
    AgentCreate:
      allOf: [{$ref: '#/components/schemas/AgentUpdate'}, {required: [model]}]
    AgentUpdate:
      description: An omitted field keeps its value, and null resets it.
      type: object
      additionalProperties: false
      properties:
        model: {$ref: '#/components/schemas/ModelParam'}
        adapter: {$ref: '#/components/schemas/AdapterParam'}
        runtime: {$ref: '#/components/schemas/AdapterParam'}
        name: {type: [string, 'null'], maxLength: 256}
        instructions: {$ref: '#/components/schemas/Instructions'}
        metadata: {$ref: '#/components/schemas/MetadataParam'}
        tools: {$ref: '#/components/schemas/ToolsParam'}
        reasoning: {$ref: '#/components/schemas/ReasoningParam'}
        text: {$ref: '#/components/schemas/TextParam'}
        multi_agent: {$ref: '#/components/schemas/MultiAgentParam'}
        service_tier: {$ref: '#/components/schemas/ServiceTierParam'}
        compaction: {$ref: '#/components/schemas/CompactionParam'}
        experimental: {$ref: '#/components/schemas/ExperimentalParam'}
        default_environment: {$ref: '#/components/schemas/DefaultEnvironmentParam'}
      allOf: [{$ref: '#/components/schemas/SubagentsNotSwitchedOn'}]
    InlineAgent:
      description: A whole agent, overrides for `agent_id`, or an agent that was retrieved and is sent back.
      type: [object, 'null']
      additionalProperties: false
      properties:
        model: {$ref: '#/components/schemas/ModelParam'}
        adapter: {$ref: '#/components/schemas/AdapterParam'}
        runtime: {$ref: '#/components/schemas/AdapterParam'}
        name: {type: [string, 'null'], maxLength: 256}
        instructions: {$ref: '#/components/schemas/Instructions'}
        tools: {$ref: '#/components/schemas/ToolsParam'}
        reasoning: {$ref: '#/components/schemas/ReasoningParam'}
        text: {$ref: '#/components/schemas/TextParam'}
        multi_agent: {$ref: '#/components/schemas/MultiAgentParam'}
        service_tier: {$ref: '#/components/schemas/ServiceTierParam'}
        compaction: {$ref: '#/components/schemas/CompactionParam'}
        experimental: {$ref: '#/components/schemas/ExperimentalParam'}
        default_environment: {$ref: '#/components/schemas/DefaultEnvironmentParam'}
        id: {type: string, description: The id of a retrieved agent. The fields below come only with it.}
        object: {type: string, const: agent}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        updated_at: {$ref: '#/components/schemas/Timestamp'}
        metadata: {$ref: '#/components/schemas/Metadata'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
      dependentRequired: {object: [id], created_at: [id], updated_at: [id], metadata: [id], x_agent_sandbox: [id]}
      if:
        description: One that has its CLI's default reads as enabled, and can be sent back so.
        required: [x_agent_sandbox]
        properties:
          x_agent_sandbox: {required: [differences], properties: {differences: {contains: {const: subagents_by_cli_default}}}}
      else: {$ref: '#/components/schemas/SubagentsNotSwitchedOn'}

    # Agents: answers

    Agent:
      description: A saved definition.
      type: object
      additionalProperties: false
      required:
        [id, object, created_at, updated_at, model, name, instructions, metadata, tools, reasoning, text, multi_agent,
         service_tier, x_agent_sandbox]
      properties:
        id: {type: string, examples: [agent_0f8fad5bd9cb469fa16570867728950e]}
        object: {type: string, const: agent}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        updated_at: {$ref: '#/components/schemas/Timestamp'}
        model: {type: string, description: As the caller wrote it.}
        name: {type: [string, 'null']}
        instructions: {$ref: '#/components/schemas/Instructions'}
        metadata: {$ref: '#/components/schemas/Metadata'}
        default_environment: {$ref: '#/components/schemas/DefaultEnvironment'}
        tools: {type: array, items: {$ref: '#/components/schemas/Tool'}}
        reasoning: {$ref: '#/components/schemas/Reasoning'}
        text: {$ref: '#/components/schemas/Text'}
        multi_agent: {$ref: '#/components/schemas/MultiAgent'}
        service_tier: {$ref: '#/components/schemas/ServiceTier'}
        experimental: {$ref: '#/components/schemas/Experimental'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    SessionAgent:
      description: The session's own copy of its agent.
      type: object
      additionalProperties: false
      required: [id, model, name, instructions, tools, reasoning, text, multi_agent, service_tier, x_agent_sandbox]
      properties:
        id: {type: string, description: 'The definition''s id, or one made for an inline agent.'}
        model: {type: string}
        name: {type: [string, 'null']}
        instructions: {$ref: '#/components/schemas/Instructions'}
        tools: {type: array, items: {$ref: '#/components/schemas/Tool'}}
        reasoning: {$ref: '#/components/schemas/Reasoning'}
        text: {$ref: '#/components/schemas/Text'}
        multi_agent: {$ref: '#/components/schemas/MultiAgent'}
        service_tier: {$ref: '#/components/schemas/ServiceTier'}
        experimental: {$ref: '#/components/schemas/Experimental'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ServiceTier: {type: string, enum: [auto, default, flex, priority, fast, ultrafast]}
    Verbosity: {type: string, enum: [low, medium, high]}
    Reasoning:
      type: object
      additionalProperties: false
      required: [effort, summary]
      properties:
        effort: {$ref: '#/components/schemas/Effort'}
        summary: {$ref: '#/components/schemas/Summary'}
    Text:
      type: object
      additionalProperties: false
      required: [format, verbosity]
      properties:
        format: {oneOf: [{$ref: '#/components/schemas/TextFormat'}, {$ref: '#/components/schemas/JsonSchemaFormat'}]}
        verbosity: {$ref: '#/components/schemas/Verbosity'}
    JsonSchemaFormat:
      type: object
      additionalProperties: false
      required: [type, schema]
      properties:
        type: {type: string, const: json_schema}
        schema: {$ref: '#/components/schemas/JsonSchema'}
    MultiAgent:
      type: object
      additionalProperties: false
      required: [enabled, max_concurrent_subagents]
      properties:
        enabled: {type: boolean}
        max_concurrent_subagents: {type: [integer, 'null']}
    Tool:
      oneOf:
        - $ref: '#/components/schemas/McpTool'
        - $ref: '#/components/schemas/AutomationsTool'
        - $ref: '#/components/schemas/MemoryTool'
        - $ref: '#/components/schemas/HistoryTool'
        - $ref: '#/components/schemas/FunctionTool'
        - $ref: '#/components/schemas/WebSearchTool'
        - $ref: '#/components/schemas/ToolSearchTool'
        - $ref: '#/components/schemas/ProgrammaticTool'
    MaskedHeaders: {type: object, description: The names only., additionalProperties: {type: string, const: '***'}}
    McpTool:
      type: object
      additionalProperties: false
      required:
        [type, server_label, transport, credential_id, allowed_tools, required, connection_origin, request_metadata]
      properties:
        type: {type: string, const: mcp}
        server_label: {type: string}
        transport:
          oneOf:
            - type: object
              additionalProperties: false
              required: [type, server_url, headers]
              properties:
                type: {type: string, const: http}
                server_url: {type: string}
                headers: {$ref: '#/components/schemas/MaskedHeaders'}
            - type: object
              additionalProperties: false
              required: [type, command, args, cwd, env, env_vars]
              properties:
                type: {type: string, const: stdio}
                command: {type: string}
                args: {$ref: '#/components/schemas/Strings'}
                cwd: {type: string}
                env: {$ref: '#/components/schemas/MaskedHeaders'}
                env_vars: {$ref: '#/components/schemas/Strings'}
        credential_id: {type: [string, 'null']}
        allowed_tools: {type: [array, 'null'], items: {type: string}}
        required: {type: boolean}
        connection_origin: {type: string, enum: [environment, service]}
        request_metadata: {type: object, additionalProperties: false}
        require_approval: {$ref: '#/components/schemas/RequireApproval'}
    MemoryTool:
      type: object
      additionalProperties: false
      required: [type, store_id, instructions, memory_store_id]
      properties:
        type: {type: string, const: memory}
        store_id: {type: [string, 'null']}
        instructions: {type: [string, 'null']}
        memory_store_id: {type: [string, 'null'], deprecated: true, description: The same as `store_id`.}
    HistoryTool:
      type: object
      additionalProperties: false
      required: [type, store_id]
      properties:
        type: {type: string, const: history}
        store_id: {type: [string, 'null']}
    FunctionTool:
      type: object
      additionalProperties: false
      required: [type, name, description, parameters, defer_loading]
      properties:
        type: {type: string, const: function}
        name: {type: string}
        description: {type: string}
        parameters: {$ref: '#/components/schemas/JsonSchema'}
        defer_loading: {type: boolean}
    ToolSearchTool:
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type: {type: string, const: tool_search}
    ProgrammaticTool:
      type: object
      additionalProperties: false
      required: [type, enabled]
      properties:
        type: {type: string, const: programmatic_tool_calling}
        enabled: {type: boolean}
    WebSearchTool:
      type: object
      additionalProperties: false
      required: [type, mode, context_size, allowed_domains, location]
      properties:
        type: {type: string, const: web_search}
        mode: {type: string, enum: [disabled, cached, live]}
        context_size: {type: string, enum: [low, medium, high]}
        allowed_domains: {$ref: '#/components/schemas/SearchDomains'}
        location: {$ref: '#/components/schemas/SearchLocation'}
    AgentList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/Agent'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    AgentDeleted:
      type: object
      additionalProperties: false
      required: [id, object, deleted, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: agent.deleted}
        deleted: {type: boolean, const: true}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    Feature:
      type: string
      description: A group of refusals that `ABX_AGENTS_FEATURES` lifts.
      enum:
        [function_tools, steering, structured_output, attachments, multi_agent, hosted_environments, history,
         agent_options, automations, memory, outcomes, budgets, durable_vaults, executors,
         webhook_options, chat_completions,
         sdk_items]
    Runtime:
      description: A CLI that this server can run.
      type: object
      additionalProperties: false
      required:
        [id, object, aliases, binary, installed, version, tested_version, tested, default, problem, abilities,
         features, x_agent_sandbox]
      properties:
        id: {type: string, examples: [codex, qwen-code]}
        object: {type: string, const: agent.runtime}
        aliases: {$ref: '#/components/schemas/Strings'}
        binary: {type: string, examples: [codex, qwen]}
        installed: {type: boolean, description: Whether the binary is on the server's `PATH`.}
        version: {type: [string, 'null']}
        tested_version: {type: string, description: The version that this release of the server was tested with.}
        tested: {type: boolean, description: 'Whether that is the installed version. A later one is still run, and may fail.'}
        default: {type: boolean, description: Whether it runs when a request names no adapter.}
        problem: {type: [string, 'null'], description: 'Why it cannot run, and what to do.'}
        abilities:
          type: array
          description: What it can do, of the things that not every CLI can.
          items:
            type: string
            enum:
              [reasoning.effort, reasoning.summary, text.verbosity, text.format, web_search,
               multi_agent.max_concurrent_subagents, compact, executor]
        features: {type: array, description: The enabled features that it supports., items: {$ref: '#/components/schemas/Feature'}}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    RuntimeList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/Runtime'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}

    # Sessions: requests

    SessionCreate:
      description: With no agent, the default adapter runs. With no environment, it runs in the default workspace.
      type: object
      additionalProperties: false
      properties:
        agent: {$ref: '#/components/schemas/InlineAgent'}
        agent_id: {$ref: '#/components/schemas/IdParam', description: A definition to copy.}
        adapter: {$ref: '#/components/schemas/AdapterParam'}
        runtime: {$ref: '#/components/schemas/AdapterParam'}
        model:
          $ref: '#/components/schemas/ModelParam'
          description: >-
            Like `agent.model`. With both, one may name the adapter and the other its model;
            otherwise they must agree.
        environment: {anyOf: [{$ref: '#/components/schemas/SessionEnvironmentParam'}, {type: 'null'}]}
        vault_ids: {$ref: '#/components/schemas/VaultIds'}
        metadata: {$ref: '#/components/schemas/MetadataParam'}
        input: {description: The first turn's input., anyOf: [{$ref: '#/components/schemas/FirstInputParam'}, {type: 'null'}]}
        events:
          type: [array, 'null']
          description: The first input, as events.
          maxItems: 100
          items:
            type: object
            oneOf: [{$ref: '#/components/schemas/MessageEventParam'}, {$ref: '#/components/schemas/SetOutcomeEventParam'}]
            x-refusal:
              code: agents.unsupported_event
              message: A new session takes only message and set_outcome events.
              example: {operation: agents_sessions_create, param: 'events[0].type', body: {events: [{type: agent.session.input.cancel}]}}
        stream: {type: [boolean, 'null'], description: Answer with the session's events.}
        stream_options:
          type: [object, 'null']
          additionalProperties: false
          properties: {include_obfuscation: {$ref: '#/components/schemas/NoObfuscation'}}
        review: {$ref: '#/components/schemas/ReviewParam'}
        spend_control: {$ref: '#/components/schemas/SpendControlParam'}
        expires_after: {$ref: '#/components/schemas/SessionExpiryParam'}
        access_programs: {$ref: '#/components/schemas/Unsupported'}
        prompt_cache_options: {$ref: '#/components/schemas/CacheOptionsParam'}
      allOf:
        - if:
            description: A retrieved agent has an id, and can be sent back with its default.
            required: [agent]
            properties:
              agent:
                not: {type: 'null'}
                required: [default_environment]
                properties: {id: false, default_environment: {type: object}}
          then:
            properties:
              environment:
                type: 'null'
                x-refusal:
                  code: agents.conflicting_parameters
                  message: Send environment or agent.default_environment, not both.
                  only_with: agent_options
                  example:
                    operation: agents_sessions_create
                    param: environment
                    body: {environment: {type: none}, agent: {default_environment: {type: none}}}
      if: {required: [input], properties: {input: {type: [string, array]}}}
      then:
        properties:
          events:
            not: {type: array, contains: {type: object, required: [type], properties: {type: {const: agent.session.input.message}}}}
            x-refusal:
              code: agents.conflicting_parameters
              message: Send the first message in input or in events, not in both.
              example:
                operation: agents_sessions_create
                param: events
                body: {input: Hello, events: [{type: agent.session.input.message, input: Hello}]}
    ReviewParam:
      type: [string, 'null']
      enum: [none, null]
      x-refusal:
        code: agents.unsupported_parameter
        message: This server has no automatic review of actions.
        example: {operation: agents_sessions_create, param: review, body: {review: auto_review}}
    SpendControlParam:
      type: [object, 'null']
      additionalProperties: false
      properties:
        limit:
          type: [integer, 'null']
          description: US cents. Null removes the limit, and keeps the count of what was spent.
          minimum: 1
          maximum: 1000000000000
          allOf:
            - type: 'null'
              x-refusal:
                code: agents.unsupported_parameter
                message: Budgets are off.
                lifted_by: budgets
                example: {operation: agents_sessions_create, param: spend_control.limit, body: {spend_control: {limit: 500}}}
    SessionExpiryParam:
      description: Deletes the session once it has been inactive for so long. Setting it counts as activity.
      type: [object, 'null']
      additionalProperties: false
      required: [anchor, minutes]
      properties:
        anchor: {type: string, const: last_active_at}
        minutes: {type: integer, minimum: 1, maximum: 5256000}
      allOf:
        - type: 'null'
          x-refusal:
            code: agents.unsupported_parameter
            message: Sessions do not expire.
            lifted_by: budgets
            example:
              operation: agents_sessions_create
              param: expires_after
              body: {expires_after: {anchor: last_active_at, minutes: 30}}
    SessionUpdate:
      type: object
      additionalProperties: false
      properties:
        metadata: {$ref: '#/components/schemas/MetadataParam'}
        agent:
          description: The fields to change, from the next turn. The adapter stays.
          type: [object, 'null']
          additionalProperties: false
          properties:
            model: {$ref: '#/components/schemas/ModelParam'}
            instructions: {$ref: '#/components/schemas/Instructions'}
            tools: {$ref: '#/components/schemas/ToolsParam'}
            reasoning: {$ref: '#/components/schemas/ReasoningParam'}
            text: {$ref: '#/components/schemas/TextParam'}
            service_tier: {$ref: '#/components/schemas/ServiceTierParam'}
          allOf:
            - type: 'null'
              x-refusal:
                code: agents.feature_disabled
                message: A session's agent cannot change.
                lifted_by: agent_options
                example: {operation: agents_sessions_update, param: agent, body: {agent: {model: gpt-5}}}
        vault_ids: {$ref: '#/components/schemas/VaultIds'}
        environment:
          type: 'null'
          x-refusal:
            code: agents.unsupported_parameter
            message: A session's environment cannot change.
            example: {operation: agents_sessions_update, param: environment, body: {environment: {type: none}}}
        review: {$ref: '#/components/schemas/ReviewParam'}
        spend_control: {$ref: '#/components/schemas/SpendControlParam'}
        expires_after: {$ref: '#/components/schemas/SessionExpiryParam'}
        access_programs: {$ref: '#/components/schemas/Unsupported'}
        prompt_cache_options: {$ref: '#/components/schemas/CacheOptionsParam'}
    EventCursor:
      type: string
      pattern: '^(evt_)?[0-9]{1,18}$'
      examples: ['0', evt_42]
      x-refusal:
        code: agents.invalid_cursor
        message: The cursor must be an event's id or its sequence number.
        example: {operation: agents_sessions_events_stream, param: after, query: {after: yesterday}}
    EventsCreate:
      type: object
      additionalProperties: false
      required: [events]
      properties:
        events: {type: array, minItems: 1, maxItems: 100, items: {$ref: '#/components/schemas/EventParam'}}
    EventParam:
      type: object
      oneOf:
        - $ref: '#/components/schemas/MessageEventParam'
        - $ref: '#/components/schemas/CancelEventParam'
        - $ref: '#/components/schemas/ToolResultEventParam'
        - $ref: '#/components/schemas/ApprovalEventParam'
        - $ref: '#/components/schemas/SetOutcomeEventParam'
        - $ref: '#/components/schemas/ClearOutcomeEventParam'
      x-refusal:
        code: agents.unsupported_event
        message: This server does not support that type of event.
        example:
          operation: agents_sessions_events_create
          param: events[0].type
          body: {events: [{type: agent.session.input.computer_use_approval_request_result, request_id: request_1}]}
    MessageEventParam:
      type: object
      additionalProperties: false
      required: [type, input]
      properties:
        type: {type: string, const: agent.session.input.message}
        input: {$ref: '#/components/schemas/InputParam'}
    CancelEventParam:
      description: Stops the running turn and its commands. The session stays usable.
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type: {type: string, const: agent.session.input.cancel}
    SetOutcomeEventParam:
      description: Has this turn and later ones graded, in place of any earlier outcome. It starts no turn.
      type: object
      additionalProperties: false
      required: [type, outcome]
      properties:
        type:
          type: string
          const: agent.session.input.set_outcome
          allOf:
            - not: {}
              x-refusal:
                code: agents.unsupported_event
                message: Outcomes are off.
                lifted_by: outcomes
                example:
                  operation: agents_sessions_create
                  param: events[0].type
                  body: {events: [{type: agent.session.input.set_outcome, outcome: {input: It is polite., model: codex, max_iterations: 3}}]}
        outcome:
          type: object
          additionalProperties: false
          required: [input, model, max_iterations]
          properties:
            input:
              description: The rubric, which may have reference images.
              anyOf:
                - {type: string, minLength: 1}
                - type: array
                  minItems: 1
                  items:
                    type: object
                    oneOf: [{$ref: '#/components/schemas/InputTextParam'}, {$ref: '#/components/schemas/InputImageParam'}]
            model:
              $ref: '#/components/schemas/ModelParam'
              description: The grader's. A model's id runs on the session's CLI.
            max_iterations: {type: integer, minimum: 1, maximum: 10, description: The most evaluations.}
    ClearOutcomeEventParam:
      description: Removes the outcome, if there is one, and interrupts its evaluation. A running turn goes on.
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type:
          type: string
          const: agent.session.input.clear_outcome
          allOf:
            - not: {}
              x-refusal:
                code: agents.unsupported_event
                message: Outcomes are off.
                lifted_by: outcomes
                example:
                  operation: agents_sessions_events_create
                  param: events[0].type
                  body: {events: [{type: agent.session.input.clear_outcome}]}
    ApprovalEventParam:
      description: The decision on an `mcp_approval_request` in the session's `required_actions`.
      type: object
      additionalProperties: false
      required: [type, request_id, response]
      properties:
        type:
          type: string
          const: agent.session.input.mcp_approval_request_result
          allOf:
            - not: {}
              x-refusal:
                code: agents.unsupported_event
                message: MCP calls run without approval.
                lifted_by: agent_options
                example:
                  operation: agents_sessions_events_create
                  param: events[0].type
                  body:
                    events:
                      - {type: agent.session.input.mcp_approval_request_result, request_id: mcpr_1, response: {type: mcp_tool_call, decision: deny}}
        request_id: {type: string}
        response:
          type: object
          additionalProperties: false
          required: [type, decision]
          properties:
            type: {type: string, const: mcp_tool_call}
            decision: {type: string, enum: [approve, deny, cancel], description: '`cancel` dismisses the request, and the turn goes on.'}
    ToolResultEventParam:
      description: The result of a call in the session's `required_actions`.
      type: object
      additionalProperties: false
      required: [type, turn_id, call_id, success]
      properties:
        type:
          type: string
          const: agent.session.input.tool_result
          allOf:
            - not: {}
              x-refusal:
                code: agents.feature_disabled
                message: Function tools are off, so no call waits for a result.
                lifted_by: function_tools
                example:
                  operation: agents_sessions_events_create
                  param: events[0].type
                  body: {events: [{type: agent.session.input.tool_result, turn_id: turn_1, call_id: call_1, success: true}]}
        turn_id: {type: string}
        call_id: {type: string}
        success: {type: boolean}
        output: {anyOf: [{type: string}, {type: array, items: {$ref: '#/components/schemas/SessionPartParam'}}, {type: 'null'}]}
        error: {type: [string, 'null'], description: What the model is told if `success` is false.}
      if: {required: [success], properties: {success: {const: true}}}
      then:
        properties:
          error:
            enum: [null, '']
            x-refusal:
              code: agents.conflicting_parameters
              message: A result with an error must have success false.
              only_with: function_tools
              example:
                operation: agents_sessions_events_create
                param: events[0].error
                body:
                  events:
                    - {type: agent.session.input.tool_result, turn_id: turn_1, call_id: call_1, success: true, error: No.}
    InputParam:
      description: A string is one user message. Text reaches the model as it is, never as a CLI command.
      anyOf:
        - {type: string, minLength: 1}
        - {type: array, minItems: 1, items: {$ref: '#/components/schemas/UserMessageParam'}}
    FirstInputParam:
      description: The user's closing messages are answered. All before them is history, which needs the `history` feature.
      anyOf:
        - {type: string, minLength: 1}
        - {type: array, minItems: 1, items: {$ref: '#/components/schemas/FirstItemParam'}}
    FirstItemParam:
      type: object
      oneOf:
        - $ref: '#/components/schemas/FirstMessageParam'
        - type: object
          additionalProperties: false
          required: [type, call_id, name, arguments]
          properties:
            type: {type: string, const: function_call}
            call_id: {type: string, minLength: 1}
            name: {$ref: '#/components/schemas/ToolName'}
            arguments: {type: string, description: JSON text.}
        - type: object
          additionalProperties: false
          required: [type, call_id, output]
          properties:
            type: {type: string, const: function_call_output}
            call_id: {type: string, minLength: 1}
            output: {type: string}
      allOf:
        - properties:
            role:
              allOf:
                - not: {enum: [developer, assistant]}
                  x-refusal:
                    code: agents.feature_disabled
                    message: A new session takes only the user's messages.
                    lifted_by: history
                    example: {operation: agents_sessions_create, param: 'input[0].role', body: {input: [{role: assistant, content: Hi}]}}
            type:
              allOf:
                - not: {enum: [function_call, function_call_output]}
                  x-refusal:
                    code: agents.feature_disabled
                    message: A new session takes no earlier function calls.
                    lifted_by: history
                    example:
                      operation: agents_sessions_create
                      param: input[0].type
                      body: {input: [{type: function_call, call_id: call_1, name: add, arguments: '{}'}]}
    FirstMessageParam:
      type: object
      additionalProperties: false
      required: [role, content]
      properties:
        type: {type: string, const: message}
        role: {type: string, enum: [user, developer, assistant]}
        content: {type: [string, array], minLength: 1, minItems: 1}
        phase: {$ref: '#/components/schemas/Phase'}
      if: {properties: {role: {const: user}}}
      then: {properties: {content: {$ref: '#/components/schemas/ContentParam'}, phase: {type: 'null'}}}
      else:
        properties:
          content: {items: {type: object, oneOf: [{$ref: '#/components/schemas/InputTextParam'}, {$ref: '#/components/schemas/OutputTextParam'}]}}
    UserMessageParam:
      type: object
      additionalProperties: false
      required: [role, content]
      properties:
        type: {type: string, const: message}
        role: {type: string, const: user}
        content: {$ref: '#/components/schemas/ContentParam'}
    ContentParam:
      anyOf:
        - {type: string, minLength: 1}
        - {type: array, minItems: 1, items: {$ref: '#/components/schemas/SessionPartParam'}}
    SessionPartParam:
      allOf:
        - $ref: '#/components/schemas/PartParam'
        - properties:
            detail:
              enum: [auto, null]
              x-refusal:
                code: agents.unsupported_parameter
                message: A session's input has no detail. Leave it out.
                only_with: attachments
                example:
                  operation: agents_sessions_create
                  param: input[0].content[0].detail
                  body: {input: [{role: user, content: [{type: input_image, file_id: file-unknown, detail: low}]}]}
    PartParam:
      type: object
      oneOf:
        - $ref: '#/components/schemas/InputTextParam'
        - $ref: '#/components/schemas/InputImageParam'
        - $ref: '#/components/schemas/InputFileParam'
      x-refusal:
        code: agents.unsupported_input
        message: This server does not support that type of content.
        example:
          operation: agents_sessions_create
          param: input[0].content[0].type
          body: {input: [{role: user, content: [{type: input_audio}]}]}
    InputTextParam:
      type: object
      additionalProperties: false
      required: [type, text]
      properties:
        type: {type: string, const: input_text}
        text: {type: string}
        prompt_cache_breakpoint: {$ref: '#/components/schemas/Unsupported'}
    InputImageParam:
      description: An image, inline or uploaded.
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type:
          type: string
          const: input_image
          allOf:
            - not: {}
              x-refusal:
                code: agents.feature_disabled
                message: Images are off.
                lifted_by: attachments
                example:
                  operation: agents_sessions_events_create
                  param: events[0].input[0].content[0].type
                  body:
                    events:
                      - type: agent.session.input.message
                        input: [{role: user, content: [{type: input_image, file_id: file-unknown}]}]
        image_url:
          type: [string, 'null']
          pattern: '^data:image/(png|jpeg|gif|webp);base64,'
          x-refusal:
            code: agents.invalid_attachment
            message: The image must be a base64 data URL of a PNG, JPEG, GIF or WebP. This server fetches nothing.
            only_with: attachments
            example:
              operation: agents_sessions_create
              param: input[0].content[0].image_url
              body: {input: [{role: user, content: [{type: input_image, image_url: 'https://example.invalid/a.png'}]}]}
        file_id: {$ref: '#/components/schemas/IdParam'}
        detail: {$ref: '#/components/schemas/DetailParam'}
        prompt_cache_breakpoint: {$ref: '#/components/schemas/Unsupported'}
      if: {required: [file_id], properties: {file_id: {type: string}}}
      then: {properties: {image_url: {type: 'null'}}}
      else: {required: [image_url], properties: {image_url: {type: string}}}
    InputFileParam:
      description: A file, inline or uploaded.
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type:
          type: string
          const: input_file
          allOf:
            - not: {}
              x-refusal:
                code: agents.feature_disabled
                message: Attached files are off.
                lifted_by: attachments
                example:
                  operation: agents_sessions_events_create
                  param: events[0].input[0].content[0].type
                  body:
                    events:
                      - type: agent.session.input.message
                        input: [{role: user, content: [{type: input_file, file_id: file-unknown}]}]
        file_data: {type: [string, 'null'], description: 'Base64, bare or as a data URL.'}
        filename: {type: [string, 'null'], maxLength: 255}
        file_id: {$ref: '#/components/schemas/IdParam'}
        file_url: {$ref: '#/components/schemas/Unsupported'}
        detail: {$ref: '#/components/schemas/DetailParam'}
        prompt_cache_breakpoint: {$ref: '#/components/schemas/Unsupported'}
      if: {required: [file_id], properties: {file_id: {type: string}}}
      then: {properties: {file_data: {type: 'null'}}}
      else: {required: [file_data], properties: {file_data: {type: string}}}
    DetailParam: {x-ignored: true, type: [string, 'null'], description: The CLI chooses the detail., enum: [auto, low, high, original, null]}

    # Sessions: answers

    Session:
      type: object
      additionalProperties: false
      required:
        [id, object, created_at, last_active_at, status, error, agent, environment, vault_ids, metadata,
         required_actions, usage, spend_control, x_agent_sandbox]
      properties:
        id: {type: string, examples: [sess_0f8fad5bd9cb469fa16570867728950e]}
        object: {type: string, const: agent.session}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        last_active_at: {$ref: '#/components/schemas/Timestamp'}
        status:
          type: string
          enum: [idle, in_progress, requires_action, failed, budget_reached]
          description: '`idle` takes input, and does not mean that the last turn succeeded. `failed` is final. `budget_reached` queues input until the limit is raised.'
        error: {type: [string, 'null'], description: Why the session failed.}
        agent: {$ref: '#/components/schemas/SessionAgent'}
        environment: {$ref: '#/components/schemas/SessionEnvironment'}
        vault_ids: {$ref: '#/components/schemas/Strings'}
        metadata: {$ref: '#/components/schemas/Metadata'}
        required_actions: {type: array, items: {$ref: '#/components/schemas/RequiredAction'}}
        prompt_cache_options: {$ref: '#/components/schemas/CacheOptions'}
        usage: {$ref: '#/components/schemas/Usage'}
        outcome: {$ref: '#/components/schemas/Outcome'}
        expires_after:
          description: It is left out if the session does not expire.
          type: object
          additionalProperties: false
          required: [anchor, minutes]
          properties:
            anchor: {type: string, const: last_active_at}
            minutes: {type: integer}
        spend_control:
          description: In whole US cents.
          type: object
          additionalProperties: false
          required: [limit, consumed]
          properties:
            limit: {type: [integer, 'null']}
            consumed: {type: [integer, 'null'], description: Null for a session that has never had a limit.}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    Outcome:
      description: What the session's turns are graded against. It is left out if there is none.
      type: object
      additionalProperties: false
      required: [id, input, model, max_iterations, remaining_iterations]
      properties:
        id: {type: string}
        input:
          anyOf:
            - type: string
            - type: array
              items: {oneOf: [{$ref: '#/components/schemas/InputText'}, {$ref: '#/components/schemas/InputImage'}]}
        model: {type: string}
        max_iterations: {type: integer}
        remaining_iterations: {type: integer, description: How many more evaluations can begin.}
    Evaluation:
      description: A grader's judgement of the work as one turn left it.
      type: object
      additionalProperties: false
      required: [id, session_id, outcome_id, turn_id, iteration, status, verdict, feedback, error, usage, x_agent_sandbox]
      properties:
        id: {type: string}
        session_id: {type: string}
        outcome_id: {type: string}
        turn_id: {type: string}
        iteration: {type: integer, description: From 1. The number of an interrupted one is used again.}
        status: {type: string, enum: [queued, in_progress, completed, interrupted, failed]}
        verdict: {type: [string, 'null'], enum: [pass, needs_revision, null], description: Null unless it completed.}
        feedback: {type: [string, 'null']}
        error:
          type: [object, 'null']
          additionalProperties: false
          required: [code, message]
          properties:
            code: {type: string, description: '`no_verdict`, or the code of a turn''s error.'}
            message: {type: string}
        usage: {$ref: '#/components/schemas/Usage'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    EvaluationList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/Evaluation'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    RequiredAction:
      oneOf:
        - $ref: '#/components/schemas/RequiredCall'
        - $ref: '#/components/schemas/RequiredApproval'
        - $ref: '#/components/schemas/RequiredConnection'
    RequiredApproval:
      description: An MCP call that waits for an `agent.session.input.mcp_approval_request_result` event.
      type: object
      additionalProperties: false
      required: [type, turn_id, request_id, request]
      properties:
        type: {type: string, const: mcp_approval_request}
        turn_id: {type: string}
        request_id: {type: string}
        request:
          type: object
          additionalProperties: false
          required: [type, server_label, name, arguments, message]
          properties:
            type: {type: string, const: mcp_tool_call}
            server_label: {type: string}
            name: {type: string}
            arguments: {$ref: '#/components/schemas/Arguments'}
            message: {type: string}
    RequiredConnection:
      description: A turn waits for an executor to connect to the environment.
      type: object
      additionalProperties: false
      required: [type, environment_id]
      properties:
        type: {type: string, const: environment_connection}
        environment_id: {type: string}
    RequiredCall:
      description: A function call that waits for an `agent.session.input.tool_result` event.
      type: object
      additionalProperties: false
      required: [type, turn_id, call_id, name, arguments]
      properties:
        type: {type: string, const: function_call}
        turn_id: {type: string}
        call_id: {type: string}
        name: {type: string}
        arguments: {$ref: '#/components/schemas/Arguments'}
    Arguments: {description: 'The arguments as a JSON value, usually an object.'}
    SessionList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/Session'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    SessionDeleted:
      type: object
      additionalProperties: false
      required: [id, object, deleted, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: agent.session.deleted}
        deleted: {type: boolean, const: true}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    Usage:
      description: What the CLI reported, or null if it reported nothing.
      type: [object, 'null']
      additionalProperties: false
      required: [input_tokens, input_tokens_details, output_tokens, output_tokens_details, total_tokens]
      properties:
        input_tokens: {type: integer, description: Includes the cached ones.}
        input_tokens_details:
          type: object
          additionalProperties: false
          required: [cached_tokens]
          properties:
            cached_tokens: {type: integer}
            cache_write_tokens: {type: integer, description: In the Responses API only.}
        output_tokens: {type: integer, description: Includes the reasoning ones.}
        output_tokens_details:
          type: object
          additionalProperties: false
          required: [reasoning_tokens]
          properties:
            reasoning_tokens: {type: integer}
        total_tokens: {type: integer}
    Turn:
      type: object
      additionalProperties: false
      required:
        [id, object, session_id, agent_id, subagent_id, status, created_at, started_at, completed_at, error, usage,
         x_agent_sandbox]
      properties:
        id: {type: string, examples: [turn_0f8fad5bd9cb469fa16570867728950e]}
        object: {type: string, const: agent.session.turn}
        session_id: {type: string}
        agent_id: {type: string}
        subagent_id: {type: [string, 'null'], description: Null for a turn of the session's own agent.}
        status:
          type: string
          enum: [queued, in_progress, waiting, completed, failed, cancelled]
          description: '`waiting` is for a function''s result.'
        created_at: {$ref: '#/components/schemas/Timestamp'}
        started_at: {$ref: '#/components/schemas/OptionalTimestamp'}
        completed_at: {$ref: '#/components/schemas/OptionalTimestamp'}
        error: {anyOf: [{$ref: '#/components/schemas/TurnError'}, {type: 'null'}]}
        usage: {$ref: '#/components/schemas/Usage'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    TurnError:
      type: object
      additionalProperties: false
      required: [code, message]
      properties:
        code:
          type: string
          enum:
            [authentication_error, connection_failed, context_length_exceeded, executor_version_incompatible,
             internal_error, invalid_request, max_output_tokens, rate_limit_exceeded, request_timeout,
             resource_not_found, sandbox_error, server_error, server_overloaded, session_budget_exceeded,
             usage_limit_exceeded]
        message: {type: string}
    TurnList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/Turn'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    Item:
      description: One thing said or done in a turn. It has the same id in events and in lists.
      oneOf:
        - $ref: '#/components/schemas/MessageItem'
        - $ref: '#/components/schemas/ReasoningItem'
        - $ref: '#/components/schemas/CommandItem'
        - $ref: '#/components/schemas/McpCallItem'
        - $ref: '#/components/schemas/FunctionCallItem'
        - $ref: '#/components/schemas/FunctionCallOutputItem'
        - $ref: '#/components/schemas/WebSearchCallItem'
        - $ref: '#/components/schemas/CreateSubagentItem'
        - $ref: '#/components/schemas/SendSubagentInputItem'
        - $ref: '#/components/schemas/WaitForSubagentsItem'
        - $ref: '#/components/schemas/ControlSubagentItem'
    ItemList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/Item'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ItemStatus: {type: string, enum: [in_progress, completed, incomplete]}
    CallStatus: {type: string, enum: [in_progress, completed, failed, incomplete]}
    Phase:
      type: [string, 'null']
      description: Whether an assistant's message is narration or the answer.
      enum: [commentary, final_answer, null]
    InputText:
      type: object
      additionalProperties: false
      required: [type, text]
      properties:
        type: {type: string, const: input_text}
        text: {type: string}
    InputImage:
      type: object
      additionalProperties: false
      required: [type, image_url]
      properties:
        type: {type: string, const: input_image}
        image_url: {type: string}
    OutputText:
      type: object
      additionalProperties: false
      required: [type, text]
      properties:
        type: {type: string, const: output_text}
        text: {type: string}
    SummaryText:
      type: object
      additionalProperties: false
      required: [type, text]
      properties:
        type: {type: string, const: summary_text}
        text: {type: string}
    MessageItem:
      type: object
      additionalProperties: false
      required: [id, type, turn_id, status, role, phase, content, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: message}
        turn_id: {type: string}
        status: {$ref: '#/components/schemas/ItemStatus'}
        role: {type: string, enum: [user, assistant]}
        phase: {$ref: '#/components/schemas/Phase'}
        content:
          type: array
          items:
            oneOf:
              - $ref: '#/components/schemas/InputText'
              - $ref: '#/components/schemas/InputImage'
              - $ref: '#/components/schemas/OutputText'
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ReasoningItem:
      type: object
      additionalProperties: false
      required: [id, type, turn_id, status, summary, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: reasoning}
        turn_id: {type: string}
        status: {$ref: '#/components/schemas/ItemStatus'}
        summary: {type: array, items: {$ref: '#/components/schemas/SummaryText'}}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    CommandItem:
      type: object
      additionalProperties: false
      required: [id, type, turn_id, status, command, cwd, output, exit_code, duration_ms, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: command_execution}
        turn_id: {type: string}
        status: {$ref: '#/components/schemas/CallStatus'}
        command: {type: string}
        cwd: {type: [string, 'null']}
        output: {type: [string, 'null'], description: Standard output and standard error.}
        exit_code: {type: [integer, 'null']}
        duration_ms: {type: [integer, 'null']}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    McpCallItem:
      type: object
      additionalProperties: false
      required: [id, type, turn_id, status, server_label, name, arguments, output, error, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: mcp_call}
        turn_id: {type: string}
        status: {$ref: '#/components/schemas/CallStatus'}
        server_label: {type: string}
        name: {type: string}
        arguments: {$ref: '#/components/schemas/Arguments'}
        output: {type: [string, 'null']}
        error: {type: [string, 'null']}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    FunctionCallItem:
      description: A call to one of the caller's functions or, marked `native_tool`, to one of the CLI's own.
      type: object
      additionalProperties: false
      required: [id, type, turn_id, status, call_id, name, arguments, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: function_call}
        turn_id: {type: string}
        status: {$ref: '#/components/schemas/CallStatus'}
        call_id: {type: string}
        name: {type: string}
        arguments: {$ref: '#/components/schemas/Arguments'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    FunctionCallOutputItem:
      type: object
      additionalProperties: false
      required: [id, type, turn_id, status, call_id, output, error, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: function_call_output}
        turn_id: {type: string}
        status: {$ref: '#/components/schemas/CallStatus'}
        call_id: {type: string}
        output:
          type: [string, array, 'null']
          items: {oneOf: [{$ref: '#/components/schemas/InputText'}, {$ref: '#/components/schemas/InputImage'}]}
        error: {type: [string, 'null']}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    WebSearchCallItem:
      type: object
      additionalProperties: false
      required: [id, type, turn_id, status, action, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: web_search_call}
        turn_id: {type: string}
        status: {$ref: '#/components/schemas/ItemStatus'}
        action:
          type: object
          additionalProperties: false
          required: [type, query]
          properties:
            type: {type: string, const: search}
            query: {type: string}
            queries: {type: [array, 'null'], items: {type: string}}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    CreateSubagentItem:
      type: object
      additionalProperties: false
      required: [id, type, turn_id, status, agent_id, content, model, reasoning_effort, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: create_subagent_call}
        turn_id: {type: string}
        status: {$ref: '#/components/schemas/CallStatus'}
        agent_id: {type: string}
        content: {type: array, items: {$ref: '#/components/schemas/OutputText'}}
        model: {type: [string, 'null']}
        reasoning_effort: {type: [string, 'null']}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    SendSubagentInputItem:
      type: object
      additionalProperties: false
      required: [id, type, turn_id, status, sender_agent_id, recipient_agent_id, content, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: send_subagent_input_call}
        turn_id: {type: string}
        status: {$ref: '#/components/schemas/CallStatus'}
        sender_agent_id: {type: string}
        recipient_agent_id: {type: string}
        content: {type: array, items: {$ref: '#/components/schemas/OutputText'}}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    WaitForSubagentsItem:
      type: object
      additionalProperties: false
      required: [id, type, turn_id, status, sender_agent_id, recipient_agent_ids, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: wait_for_subagents_call}
        turn_id: {type: string}
        status: {$ref: '#/components/schemas/CallStatus'}
        sender_agent_id: {type: string}
        recipient_agent_ids: {$ref: '#/components/schemas/Strings'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ControlSubagentItem:
      type: object
      additionalProperties: false
      required: [id, type, turn_id, status, sender_agent_id, recipient_agent_id, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, enum: [resume_subagent_call, interrupt_subagent_call, close_subagent_call]}
        turn_id: {type: string}
        status: {$ref: '#/components/schemas/CallStatus'}
        sender_agent_id: {type: string}
        recipient_agent_id: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    Subagent:
      type: object
      additionalProperties: false
      required:
        [id, object, session_id, parent_agent_id, name, instructions, status, opened_at, closed_at, usage,
         x_agent_sandbox]
      properties:
        id: {type: string, description: The CLI's own id.}
        object: {type: string, const: agent.session.subagent}
        session_id: {type: string}
        parent_agent_id: {type: string}
        name: {type: [string, 'null']}
        instructions: {type: [array, 'null'], items: {$ref: '#/components/schemas/OutputText'}}
        status: {type: string, enum: [active, closed]}
        opened_at: {$ref: '#/components/schemas/Timestamp'}
        closed_at: {$ref: '#/components/schemas/OptionalTimestamp'}
        usage: {$ref: '#/components/schemas/Usage'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    SubagentList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/Subagent'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    WaitingInput:
      type: object
      additionalProperties: false
      required: [id, object, created_at, turn_id, content, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: agent.session.input}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        turn_id: {type: [string, 'null'], description: 'Its queued turn, or null while it may still join the running one.'}
        content: {type: array, items: {oneOf: [{$ref: '#/components/schemas/InputText'}, {$ref: '#/components/schemas/InputImage'}]}}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    WaitingInputList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/WaitingInput'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    Position:
      type: object
      additionalProperties: false
      required: [object, last_event, replay_after, x_agent_sandbox]
      properties:
        object: {type: string, const: agent.session.position}
        last_event: {$ref: '#/components/schemas/Count', description: The number of the latest event.}
        replay_after: {$ref: '#/components/schemas/Count', description: A stream from here has the whole text of each item that is in progress.}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    Timeline:
      type: object
      additionalProperties: false
      required: [id, object, turn, title, seconds, spans, span_count, x_agent_sandbox]
      properties:
        id: {type: string, description: The turn's.}
        object: {type: string, const: agent.session.timeline}
        turn: {$ref: '#/components/schemas/Turn'}
        title: {type: [string, 'null'], description: How the turn's message begins.}
        seconds:
          description: They add up to the time from the turn's creation to its end, or to now.
          type: object
          additionalProperties: false
          required: [queued, model, command, tool, subagent, caller]
          properties:
            queued: {type: number}
            model: {type: number, description: 'All time in which no call ran: the model''s, and the CLI''s own.'}
            command: {type: number}
            tool: {type: number, description: With any wait for an approval.}
            subagent: {type: number}
            caller: {type: number, description: Waiting for a function's result.}
        spans:
          description: The 200 longest calls, in the order in which they began.
          type: array
          items:
            type: object
            additionalProperties: false
            required: [kind, label, offset, seconds]
            properties:
              kind: {type: string, enum: [command, tool, subagent, caller]}
              label: {type: string}
              offset: {type: number, description: Seconds from the turn's creation.}
              seconds: {type: number}
        span_count: {$ref: '#/components/schemas/Count', description: How many calls there are in all.}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    TimelineList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/Timeline'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    Overview:
      type: object
      additionalProperties: false
      required: [object, turns, failures, intervals, x_agent_sandbox]
      properties:
        object: {type: string, const: agent.overview}
        turns:
          description: The turns that have not ended, by status.
          type: object
          additionalProperties: false
          required: [queued, in_progress, waiting]
          properties:
            queued: {$ref: '#/components/schemas/Count'}
            in_progress: {$ref: '#/components/schemas/Count'}
            waiting: {$ref: '#/components/schemas/Count'}
        failures:
          description: The failed turns of all intervals, by cause, with the most frequent first.
          type: array
          items:
            type: object
            additionalProperties: false
            required: [code, count]
            properties: {code: {type: string}, count: {$ref: '#/components/schemas/Count'}}
        intervals:
          description: Oldest first.
          type: array
          items:
            type: object
            additionalProperties: false
            required: [start, completed, failed, cancelled, input_tokens, output_tokens]
            properties:
              start: {$ref: '#/components/schemas/Timestamp'}
              completed: {$ref: '#/components/schemas/Count'}
              failed: {$ref: '#/components/schemas/Count'}
              cancelled: {$ref: '#/components/schemas/Count'}
              input_tokens: {$ref: '#/components/schemas/Count'}
              output_tokens: {$ref: '#/components/schemas/Count'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    Trace:
      type: object
      additionalProperties: false
      required: [id, object, session_id, created_at, otlp, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: agent.session.trace}
        session_id: {type: string}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        otlp:
          description: An OTLP `ExportTraceServiceRequest` in its JSON encoding, whose fields OpenTelemetry defines.
          type: object
          additionalProperties: false
          required: [resourceSpans]
          properties:
            resourceSpans: {type: array, items: {type: object, additionalProperties: true}}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    TraceList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/Trace'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}

    # Sessions: events

    SessionEventFrame:
      description: One server-sent event. Comment lines between them keep the connection alive.
      type: object
      required: [data]
      properties:
        id: {type: string, description: The event's sequence number.}
        event: {type: string, description: The event's `type`.}
        data: {type: string, contentMediaType: application/json, contentSchema: {$ref: '#/components/schemas/SessionEvent'}}
    SessionEvent:
      description: |
        A turn gives `turn.created`, the user's item, `in_progress`, `turn.in_progress`, the agent's
        items with their deltas, one of `turn.completed`, `turn.failed` and `turn.cancelled`, and
        then `idle` if nothing is queued. `error` comes just before `turn.failed`.
      oneOf:
        - $ref: '#/components/schemas/SessionStatusEvent'
        - $ref: '#/components/schemas/SessionErrorEvent'
        - $ref: '#/components/schemas/EnvironmentEvent'
        - $ref: '#/components/schemas/TurnStartEvent'
        - $ref: '#/components/schemas/TurnEndEvent'
        - $ref: '#/components/schemas/ItemEvent'
        - $ref: '#/components/schemas/ContentPartEvent'
        - $ref: '#/components/schemas/OutputTextDeltaEvent'
        - $ref: '#/components/schemas/OutputTextDoneEvent'
        - $ref: '#/components/schemas/SummaryPartEvent'
        - $ref: '#/components/schemas/SummaryTextDeltaEvent'
        - $ref: '#/components/schemas/SummaryTextDoneEvent'
        - $ref: '#/components/schemas/CommandOutputDeltaEvent'
        - $ref: '#/components/schemas/SubagentEvent'
        - $ref: '#/components/schemas/OutcomeEvent'
        - $ref: '#/components/schemas/EvaluationEvent'
        - $ref: '#/components/schemas/BudgetThresholdEvent'
    EventId: {type: string, description: Unique in the session and valid as `after`., examples: [evt_42]}
    SessionStatusEvent:
      type: object
      additionalProperties: false
      required: [type, event_id, session, x_agent_sandbox]
      properties:
        type:
          type: string
          enum:
            [agent.session.created, agent.session.in_progress, agent.session.requires_action, agent.session.idle,
             agent.session.failed, agent.session.budget_reached, agent.session.expired]
        event_id: {$ref: '#/components/schemas/EventId'}
        session: {$ref: '#/components/schemas/Session'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    BudgetThresholdEvent:
      description: A model call took the spend past 50, 75, 90 or 100 per cent of the limit. Only the highest is told.
      type: object
      additionalProperties: false
      required: [type, event_id, session_id, threshold_percentage, spend_control, x_agent_sandbox]
      properties:
        type: {type: string, const: agent.session.budget_consumed_percentage}
        event_id: {$ref: '#/components/schemas/EventId'}
        session_id: {type: string}
        threshold_percentage: {type: integer}
        spend_control:
          type: object
          additionalProperties: false
          required: [currency, limit]
          properties:
            currency: {type: string, const: usd}
            limit: {type: integer}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    OutcomeEvent:
      type: object
      additionalProperties: false
      required: [type, event_id, session_id, outcome_id, x_agent_sandbox]
      properties:
        type: {type: string, enum: [agent.session.outcome.set, agent.session.outcome.cleared]}
        event_id: {$ref: '#/components/schemas/EventId'}
        session_id: {type: string}
        outcome_id: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    EvaluationEvent:
      description: These come between a turn's end and `idle`.
      type: object
      additionalProperties: false
      required: [type, event_id, session_id, turn_id, evaluation, x_agent_sandbox]
      properties:
        type:
          type: string
          enum:
            [agent.session.outcome.evaluation.started, agent.session.outcome.evaluation.heartbeat,
             agent.session.outcome.evaluation.completed, agent.session.outcome.evaluation.failed,
             agent.session.outcome.evaluation.interrupted]
        event_id: {$ref: '#/components/schemas/EventId'}
        session_id: {type: string}
        turn_id: {type: string}
        evaluation: {$ref: '#/components/schemas/Evaluation'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    SessionErrorEvent:
      type: object
      additionalProperties: false
      required: [type, event_id, session_id, error, x_agent_sandbox]
      properties:
        type: {type: string, const: error}
        event_id: {$ref: '#/components/schemas/EventId'}
        session_id: {type: string}
        error: {$ref: '#/components/schemas/Error'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    TurnStartEvent:
      type: object
      additionalProperties: false
      required: [type, event_id, session_id, turn_id, turn, x_agent_sandbox]
      properties:
        type: {type: string, enum: [agent.session.turn.created, agent.session.turn.in_progress]}
        event_id: {$ref: '#/components/schemas/EventId'}
        session_id: {type: string}
        turn_id: {type: string}
        turn: {$ref: '#/components/schemas/Turn'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    TurnEndEvent:
      type: object
      additionalProperties: false
      required: [type, event_id, session_id, turn_id, turn, usage, x_agent_sandbox]
      properties:
        type:
          type: string
          enum: [agent.session.turn.completed, agent.session.turn.failed, agent.session.turn.cancelled]
        event_id: {$ref: '#/components/schemas/EventId'}
        session_id: {type: string}
        turn_id: {type: string}
        turn: {$ref: '#/components/schemas/Turn'}
        usage: {$ref: '#/components/schemas/Usage'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ItemEvent:
      description: The caller's own items are only added, and have no `output_index`.
      type: object
      additionalProperties: false
      required: [type, event_id, session_id, turn_id, output_index, item, x_agent_sandbox]
      properties:
        type: {type: string, enum: [agent.session.turn.item.added, agent.session.turn.item.done]}
        event_id: {$ref: '#/components/schemas/EventId'}
        session_id: {type: string}
        turn_id: {type: string}
        output_index: {type: [integer, 'null']}
        item: {$ref: '#/components/schemas/Item'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ContentPartEvent:
      type: object
      additionalProperties: false
      required: [type, event_id, session_id, turn_id, item_id, output_index, content_index, part, x_agent_sandbox]
      properties:
        type: {type: string, enum: [agent.session.turn.content_part.added, agent.session.turn.content_part.done]}
        event_id: {$ref: '#/components/schemas/EventId'}
        session_id: {type: string}
        turn_id: {type: string}
        item_id: {type: string}
        output_index: {type: integer}
        content_index: {type: integer}
        part: {$ref: '#/components/schemas/OutputText'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    OutputTextDeltaEvent:
      type: object
      additionalProperties: false
      required: [type, event_id, session_id, turn_id, item_id, output_index, content_index, delta, x_agent_sandbox]
      properties:
        type: {type: string, const: agent.session.turn.output_text.delta}
        event_id: {$ref: '#/components/schemas/EventId'}
        session_id: {type: string}
        turn_id: {type: string}
        item_id: {type: string}
        output_index: {type: integer}
        content_index: {type: integer}
        delta: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    OutputTextDoneEvent:
      type: object
      additionalProperties: false
      required: [type, event_id, session_id, turn_id, item_id, output_index, content_index, text, x_agent_sandbox]
      properties:
        type: {type: string, const: agent.session.turn.output_text.done}
        event_id: {$ref: '#/components/schemas/EventId'}
        session_id: {type: string}
        turn_id: {type: string}
        item_id: {type: string}
        output_index: {type: integer}
        content_index: {type: integer}
        text: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    SummaryPartEvent:
      type: object
      additionalProperties: false
      required: [type, event_id, session_id, turn_id, item_id, output_index, summary_index, part, x_agent_sandbox]
      properties:
        type:
          type: string
          enum: [agent.session.turn.reasoning_summary_part.added, agent.session.turn.reasoning_summary_part.done]
        event_id: {$ref: '#/components/schemas/EventId'}
        session_id: {type: string}
        turn_id: {type: string}
        item_id: {type: string}
        output_index: {type: integer}
        summary_index: {type: integer}
        part: {$ref: '#/components/schemas/SummaryText'}
        status: {type: [string, 'null'], enum: [incomplete, null]}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    SummaryTextDeltaEvent:
      type: object
      additionalProperties: false
      required: [type, event_id, session_id, turn_id, item_id, output_index, summary_index, delta, x_agent_sandbox]
      properties:
        type: {type: string, const: agent.session.turn.reasoning_summary_text.delta}
        event_id: {$ref: '#/components/schemas/EventId'}
        session_id: {type: string}
        turn_id: {type: string}
        item_id: {type: string}
        output_index: {type: integer}
        summary_index: {type: integer}
        delta: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    SummaryTextDoneEvent:
      type: object
      additionalProperties: false
      required: [type, event_id, session_id, turn_id, item_id, output_index, summary_index, text, x_agent_sandbox]
      properties:
        type: {type: string, const: agent.session.turn.reasoning_summary_text.done}
        event_id: {$ref: '#/components/schemas/EventId'}
        session_id: {type: string}
        turn_id: {type: string}
        item_id: {type: string}
        output_index: {type: integer}
        summary_index: {type: integer}
        text: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    CommandOutputDeltaEvent:
      type: object
      additionalProperties: false
      required: [type, event_id, session_id, turn_id, item_id, output_index, delta, x_agent_sandbox]
      properties:
        type: {type: string, const: agent.output.command_execution_output.delta}
        event_id: {$ref: '#/components/schemas/EventId'}
        session_id: {type: string}
        turn_id: {type: string}
        item_id: {type: string}
        output_index: {type: integer}
        delta: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    EnvironmentEvent:
      description: Sent only for an environment that takes an executor.
      type: object
      additionalProperties: false
      required: [type, event_id, session_id, turn_id, environment, x_agent_sandbox]
      properties:
        type:
          type: string
          enum: [agent.session.environment.pending, agent.session.environment.connected, agent.session.environment.disconnected]
        event_id: {$ref: '#/components/schemas/EventId'}
        session_id: {type: string}
        turn_id: {type: [string, 'null'], description: 'The turn that is running or next, if there is one.'}
        environment:
          type: object
          additionalProperties: false
          required: [id, type, status, error]
          properties:
            id: {type: string}
            type: {type: string, const: self_hosted}
            status: {type: string, enum: [pending, connected, disconnected]}
            error: {type: 'null'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    SubagentEvent:
      type: object
      additionalProperties: false
      required: [type, event_id, subagent, x_agent_sandbox]
      properties:
        type: {type: string, enum: [agent.session.subagent.created, agent.session.subagent.closed]}
        event_id: {$ref: '#/components/schemas/EventId'}
        subagent: {$ref: '#/components/schemas/Subagent'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}

    # Environments: requests

    EnvironmentCreate:
      type: object
      additionalProperties: false
      required: [environment]
      properties:
        environment:
          type: object
          oneOf: [{$ref: '#/components/schemas/SelfHostedParam'}, {$ref: '#/components/schemas/HostedParam'}]
          properties: {id: {$ref: '#/components/schemas/NewEnvironmentId'}, environment_id: {$ref: '#/components/schemas/NewEnvironmentId'}}
        vault_ids: {$ref: '#/components/schemas/VaultIds'}
    NewEnvironmentId:
      type: 'null'
      x-refusal:
        code: agents.unsupported_parameter
        message: The server chooses a new environment's id.
        example: {operation: agents_environments_create, param: environment.id, body: {environment: {type: self_hosted, id: env_1}}}
    SessionEnvironmentParam:
      description: A new environment, or the id of an existing one.
      type: object
      oneOf:
        - $ref: '#/components/schemas/SelfHostedParam'
        - $ref: '#/components/schemas/HostedParam'
        - $ref: '#/components/schemas/NoEnvironment'
      if:
        anyOf:
          - {required: [id], properties: {id: {type: string}}}
          - {required: [environment_id], properties: {environment_id: {type: string}}}
      then:
        properties: {type: true, id: true, environment_id: true}
        additionalProperties:
          enum: [null, [], {}]
          x-refusal:
            code: agents.conflicting_parameters
            message: An existing environment takes no settings.
            example:
              operation: agents_sessions_create
              param: environment.env
              body: {environment: {type: self_hosted, id: $environment_id, env: {REGION: eu}}}
      else: {$ref: '#/components/schemas/ExecutorSettings'}
    ExecutorSettings:
      description: With the `executors` feature, a session that names a `workspace_directory` runs in an executor.
      if: {required: [workspace_directory], properties: {workspace_directory: {type: string}}}
      then:
        properties: {type: true, workspace_directory: true, capability_directories: true, env: true, desktop: true}
        additionalProperties:
          allOf:
            - enum: [null, [], {}]
              x-refusal:
                code: agents.unsupported_by_executor
                message: >-
                  This directory is on an executor's machine, which the server cannot set up. For one
                  on the server's, use POST /v1/agents/environments and attach the session by id.
                only_with: executors
                example:
                  operation: agents_sessions_create
                  param: environment.files
                  body:
                    environment:
                      {type: self_hosted, workspace_directory: /workspace, files: [{type: inline, path: a.txt, data: ''}]}
    NoEnvironment:
      description: An empty private directory, with the shell and file tools off.
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type: {type: string, const: none}
    SelfHostedParam:
      description: A directory on the server's machine, or on an executor's; see `ExecutorSettings`.
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type: {type: string, const: self_hosted}
        id: {$ref: '#/components/schemas/IdParam', description: An existing environment for a session to use.}
        workspace_directory:
          description: '`/workspace`, the default, means the server''s default workspace.'
          type: [string, 'null']
          maxLength: 1024
          pattern: '^/[^\x00-\x1f]*$'
          not: {type: string, pattern: '/\.\.(/|$)|^[/.]*$'}
          allOf:
            - not: {type: string, pattern: '^(/\.?)*/(bin|boot|dev|etc|lib|lib32|lib64|proc|run|sbin|sys|usr)(/|$)'}
              x-refusal:
                code: agents.workspace_refused
                message: Only an executor's workspace can lie in a system directory.
                lifted_by: executors
                example:
                  operation: agents_sessions_create
                  param: environment.workspace_directory
                  body: {environment: {type: self_hosted, workspace_directory: /usr/src/app}}
          x-refusal:
            code: agents.workspace_refused
            message: The workspace must be an absolute path without "..", and not the root.
            example:
              operation: agents_environments_create
              param: environment.workspace_directory
              body: {environment: {type: self_hosted, workspace_directory: /workspace/../workspace}}
        environment_template_id: {$ref: '#/components/schemas/IdParam'}
        env: {$ref: '#/components/schemas/VariablesParam'}
        files: {$ref: '#/components/schemas/FilesParam'}
        setup_commands: {$ref: '#/components/schemas/SetupCommandsParam'}
        skills: {$ref: '#/components/schemas/SkillsParam'}
        capability_directories: {$ref: '#/components/schemas/CapabilityDirectoriesParam'}
        network: {$ref: '#/components/schemas/NetworkParam'}
        packages: {$ref: '#/components/schemas/PackagesParam'}
        plugins: {$ref: '#/components/schemas/PluginsParam'}
        desktop: {$ref: '#/components/schemas/DesktopParam'}
        container_size: {$ref: '#/components/schemas/ContainerSizeParam'}
    HostedParam:
      description: A fresh directory of its own, on the server's machine.
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type: {type: string, const: openai_hosted}
        environment_id: {$ref: '#/components/schemas/IdParam', description: An existing environment for a session to use.}
        environment_template_id: {allOf: [{$ref: '#/components/schemas/IdParam'}, {$ref: '#/components/schemas/HostedSetting'}]}
        env: {allOf: [{$ref: '#/components/schemas/VariablesParam'}, {$ref: '#/components/schemas/HostedSetting'}]}
        files: {allOf: [{$ref: '#/components/schemas/FilesParam'}, {$ref: '#/components/schemas/HostedSetting'}]}
        setup_commands: {$ref: '#/components/schemas/SetupCommandsParam'}
        skills: {$ref: '#/components/schemas/SkillsParam'}
        capability_directories: {$ref: '#/components/schemas/CapabilityDirectoriesParam'}
        network: {$ref: '#/components/schemas/NetworkParam'}
        packages: {$ref: '#/components/schemas/PackagesParam'}
        plugins: {$ref: '#/components/schemas/PluginsParam'}
        desktop: {$ref: '#/components/schemas/DesktopParam'}
        container_size: {$ref: '#/components/schemas/ContainerSizeParam'}
    HostedSetting:
      description: Needs the `hosted_environments` feature.
      allOf:
        - enum: [null, [], {}]
          x-refusal:
            code: agents.feature_disabled
            message: An openai_hosted environment takes no settings; a self_hosted one does.
            lifted_by: hosted_environments
            example:
              operation: agents_environments_create
              param: environment.env
              body: {environment: {type: openai_hosted, env: {REGION: eu}}}
    TemplateParam:
      type: object
      additionalProperties: false
      properties:
        name: {type: [string, 'null'], maxLength: 256}
        env: {$ref: '#/components/schemas/VariablesParam'}
        build_once: {$ref: '#/components/schemas/BuildOnceParam'}
        files: {$ref: '#/components/schemas/FilesParam'}
        setup_commands: {$ref: '#/components/schemas/SetupCommandsParam'}
        skills: {$ref: '#/components/schemas/SkillsParam'}
        capability_directories: {$ref: '#/components/schemas/CapabilityDirectoriesParam'}
        network: {$ref: '#/components/schemas/NetworkParam'}
        packages: {$ref: '#/components/schemas/PackagesParam'}
        plugins: {$ref: '#/components/schemas/PluginsParam'}
        desktop: {$ref: '#/components/schemas/DesktopParam'}
        container_size: {$ref: '#/components/schemas/ContainerSizeParam'}
    BuildOnceParam:
      description: >-
        Run the template's setup commands once, and copy the workspace and the home that they leave
        into each `openai_hosted` environment. Any update of the template starts afresh.
      x-extension: true
      type: [boolean, 'null']
      allOf:
        - enum: [null, false]
          x-refusal:
            code: agents.feature_disabled
            message: Template builds are off.
            lifted_by: hosted_environments
            example: {operation: agents_environment_templates_create, param: build_once, body: {build_once: true}}
    VariablesParam:
      description: Variables for the agent's commands. The values are never returned.
      type: [object, 'null']
      maxProperties: 256
      additionalProperties: {type: string, maxLength: 16384, pattern: '^[^\x00]*$'}
      propertyNames:
        pattern: '^[A-Za-z_][A-Za-z0-9_]{0,127}$'
        not:
          anyOf:
            - description: Where programs and their settings are found.
              pattern: '^(?i:PATH|HOME|SHELL|TMPDIR|XDG_\w*)$'
            - description: The CLIs and this server.
              pattern: '^(?i:CODEX|QWEN|GEMINI|ABX)_'
            - description: Model endpoints and keys.
              pattern: '^(?i:(OPENAI|AZURE_OPENAI|ANTHROPIC|DASHSCOPE|OPENROUTER|OLLAMA)_\w*|GOOGLE_API_KEY)$'
            - description: Proxies and trusted certificates.
              pattern: '^(?i:\w*_PROXY|SSL_CERT_(FILE|DIR)|SSLKEYLOGFILE|OPENSSL_\w*|(CURL|REQUESTS)_CA_BUNDLE)$'
            - description: The dynamic loader.
              pattern: '^(?i:(DY)?LD_\w*|GCONV_PATH|GLIBC_TUNABLES|LOCPATH)$'
            - description: Shell hooks.
              pattern: '^(?i:ENV|BASH_\w*|BASHOPTS|SHELLOPTS|PROMPT_COMMAND|PS4|IFS|ZDOTDIR)$'
            - description: Node and Python hooks.
              pattern: '^(?i:NODE_(EXTRA_CA_CERTS|TLS_\w*|COMPILE_CACHE)|PYTHON(HOME|STARTUP|USERBASE|INSPECT|WARNINGS|BREAKPOINT))$'
            - description: Other interpreters' hooks.
              pattern: '^(?i:PERL5?(LIB|OPT|DB)|RUBY(LIB|OPT)|LUA_INIT\w*|_?JAVA(_TOOL)?_OPTIONS|JDK_JAVA_OPTIONS|DOTNET_STARTUP_HOOKS)$'
        x-refusal:
          code: agents.env_refused
          message: The name is no variable name, or would change what the CLI runs or where its traffic goes.
          example:
            operation: agents_environments_create
            param: environment.env.PATH
            body: {environment: {type: self_hosted, env: {PATH: /workspace/bin}}}
        allOf:
          - not: {pattern: '^(?i:GIT_\w*|NODE_(OPTIONS|PATH)|PYTHONPATH)$'}
            x-refusal:
              code: agents.env_refused
              message: The variable would change what git or an interpreter runs, so only an openai_hosted environment takes it.
              lifted_by: hosted_environments
              example:
                operation: agents_environment_templates_create
                param: env.PYTHONPATH
                body: {env: {PYTHONPATH: src}}
    FilesParam:
      type: [array, 'null']
      description: Files to write into the workspace. No object shows their content.
      maxItems: 100
      items: {$ref: '#/components/schemas/FileParam'}
    FileParam:
      type: object
      oneOf: [{$ref: '#/components/schemas/InlineFileParam'}, {$ref: '#/components/schemas/UploadedFileParam'}]
    InlineFileParam:
      type: object
      additionalProperties: false
      required: [type, path, data]
      properties:
        type: {type: string, const: inline}
        path: {$ref: '#/components/schemas/FilePathParam'}
        executable: {$ref: '#/components/schemas/ExecutableParam'}
        data: {$ref: '#/components/schemas/Base64'}
    UploadedFileParam:
      type: object
      additionalProperties: false
      required: [type, path, file_id]
      properties:
        type: {type: string, const: file_id}
        path: {$ref: '#/components/schemas/FilePathParam'}
        executable: {$ref: '#/components/schemas/ExecutableParam'}
        file_id: {type: string}
    Base64: {type: string, contentEncoding: base64, description: At most `ABX_AGENTS_MAX_FILE_BYTES` when decoded.}
    ExecutableParam:
      description: If it is left out, a new file in an `openai_hosted` environment is executable when it starts with `#!`.
      x-extension: true
      type: [boolean, 'null']
      allOf:
        - enum: [null, false]
          x-refusal:
            code: agents.feature_disabled
            message: Executable files are off.
            lifted_by: hosted_environments
            example: {operation: agents_environment_files_create, param: executable, merge: {path: run.sh, executable: true}}
    FilePath:
      description: '`/workspace/a/b` and `a/b` are the same file.'
      type: string
      maxLength: 1024
      allOf:
        - pattern: '^(/workspace/)?[^/\x00-\x1f]+(/[^/\x00-\x1f]+)*$'
          not: {type: string, pattern: '(^|/)\.\.?(/|$)'}
          x-refusal:
            code: agents.path_refused
            message: The path must be relative or under /workspace/, with no empty, "." or ".." part.
            example: {operation: agents_environment_files_create, param: path, body: {type: inline, path: a/../b.txt, data: ''}}
        - not: {type: string, pattern: '(^|/)(?i:\.git)(/|$)'}
          x-refusal:
            code: agents.path_refused
            message: The files of .git decide what git runs, and are closed. Clone in a setup command instead.
            example: {operation: agents_environment_files_create, param: path, body: {type: inline, path: .git/config, data: ''}}
    FilePathParam:
      description: A path that may be written.
      allOf:
        - $ref: '#/components/schemas/FilePath'
        - not:
            type: string
            anyOf:
              - pattern: '(^|/)(?i:\.(codex|claude|cursor|qwen|qoder|ssh|agents))(/|$)'
              - pattern: '(^|/)(?i:\.mcp\.json|AGENTS(\.override)?\.md|QWEN(\.local)?\.md)(/|$)'
              - pattern: '(^|/)(?i:\.((ba|z|k|c|tc|mk)?shrc|z?profile|bash_(profile|login|logout|aliases)|z?log(in|out)|zshenv|envrc))(/|$)'
          x-refusal:
            code: agents.path_refused
            message: A file at that path would change what the next turn runs, so only an openai_hosted environment takes it.
            lifted_by: hosted_environments
            example:
              operation: agents_environment_templates_create
              param: files[0].path
              body: {files: [{type: inline, path: docs/Agents.md, data: ''}]}
    WorkspaceDirectoryPath:
      description: '`/workspace` or a directory below it.'
      type: string
      maxLength: 1024
      pattern: '^(/workspace|[^/\x00-\x1f]+)(/[^/\x00-\x1f]+)*/?$'
      not: {type: string, pattern: '(^|/)\.\.(/|$)'}
      x-refusal:
        code: agents.path_refused
        message: The directory must be relative or under /workspace, with no ".." part.
        example: {operation: agents_environment_files_list, param: path, query: {path: a/../b}}
    SetupCommandsParam:
      description: Shell commands that run in order before the first turn, confined like the agent. Never returned.
      type: [array, 'null']
      maxItems: 32
      items:
        type: object
        additionalProperties: false
        required: [command]
        properties:
          command: {type: string, minLength: 1, maxLength: 16384, pattern: '^[^\x00]*$'}
          cwd: {anyOf: [{$ref: '#/components/schemas/WorkspaceDirectoryPath'}, {type: 'null'}]}
      allOf:
        - maxItems: 0
          x-refusal:
            code: agents.feature_disabled
            message: Setup commands are off.
            lifted_by: hosted_environments
            example:
              operation: agents_environment_templates_create
              param: setup_commands
              body: {setup_commands: [{command: 'true'}]}
    SkillsParam:
      type: [array, 'null']
      maxItems: 32
      items:
        type: object
        oneOf: [{$ref: '#/components/schemas/InlineArchiveParam'}, {$ref: '#/components/schemas/SkillReferenceParam'}]
      allOf:
        - maxItems: 0
          x-refusal:
            code: agents.feature_disabled
            message: Skills are off.
            lifted_by: hosted_environments
            example:
              operation: agents_environment_templates_update
              param: skills
              body:
                skills:
                  - type: inline
                    name: review
                    description: Reviews a document.
                    source: {type: base64, media_type: application/zip, data: aGVsbG8K}
    SkillCreate:
      type: object
      additionalProperties: false
      required: [files]
      properties:
        files: {$ref: '#/components/schemas/SkillFilesParam'}
    SkillUpload:
      type: object
      additionalProperties: false
      required: [files]
      properties:
        files: {type: array, minItems: 1, items: {type: string, format: binary, contentMediaType: application/octet-stream}}
    SkillVersionCreate:
      type: object
      additionalProperties: false
      required: [files]
      properties:
        files: {$ref: '#/components/schemas/SkillFilesParam'}
        default: {type: boolean, description: Make it the default version.}
    SkillVersionUpload:
      type: object
      additionalProperties: false
      required: [files]
      properties:
        files: {type: array, minItems: 1, items: {type: string, format: binary, contentMediaType: application/octet-stream}}
        default: {type: boolean, description: Make it the default version.}
    SkillFilesParam:
      type: array
      minItems: 1
      maxItems: 1000
      items:
        type: object
        additionalProperties: false
        required: [filename, data]
        properties:
          filename: {type: string, minLength: 1, maxLength: 1024}
          data: {$ref: '#/components/schemas/Base64'}
    SkillVersionSelector: {type: string, pattern: '^([1-9][0-9]{0,8}|latest)$'}
    SkillReferenceParam:
      type: object
      additionalProperties: false
      required: [type, skill_id]
      properties:
        type: {type: string, const: skill_reference}
        skill_id: {type: string, maxLength: 256, pattern: '^[^\x00]*$'}
        version:
          description: Leave it out for the default version.
          anyOf: [{$ref: '#/components/schemas/SkillVersionSelector'}, {type: 'null'}]
    InlineArchiveParam:
      type: object
      additionalProperties: false
      required: [type, name, description, source]
      properties:
        type: {type: string, const: inline}
        name: {type: string, pattern: '^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$'}
        description: {type: string, maxLength: 1024}
        source:
          type: object
          additionalProperties: false
          required: [type, media_type, data]
          properties:
            type: {type: string, const: base64}
            media_type: {type: string, const: application/zip}
            data: {$ref: '#/components/schemas/Base64'}
    CapabilityDirectoriesParam:
      description: Directories of the workspace that hold skills.
      type: [array, 'null']
      maxItems: 32
      items:
        type: string
        maxLength: 1024
        pattern: '^/?[^/\x00-\x1f]+(/[^/\x00-\x1f]+)*/?$'
        not: {type: string, pattern: '(^|/)\.\.(/|$)'}
        x-refusal:
          code: agents.path_refused
          message: The directory must be a path with no ".." part.
          example:
            operation: agents_sessions_create
            param: environment.capability_directories[0]
            body: {environment: {type: openai_hosted, capability_directories: [a/../b]}}
        allOf:
          - pattern: '^(/workspace(/|$)|[^/])'
            x-refusal:
              code: agents.path_refused
              message: Only an executor's capability directories can lie outside /workspace.
              lifted_by: executors
              example:
                operation: agents_sessions_create
                param: environment.capability_directories[0]
                body: {environment: {type: self_hosted, workspace_directory: /workspace, capability_directories: [/opt/skills]}}
      allOf:
        - maxItems: 0
          x-refusal:
            code: agents.feature_disabled
            message: Capability directories are off.
            lifted_by: hosted_environments
            example:
              operation: agents_environments_create
              param: environment.capability_directories
              body: {environment: {type: self_hosted, capability_directories: [/workspace/skills]}}
    NetworkParam:
      description: >-
        Narrows what agents reach once setup is over, and never widens it. A server that cannot enforce it
        answers 400 `agents.network_unenforceable`: one with `ABX_AGENTS_NETWORK=host`,
        `ABX_AGENTS_ISOLATION=none` or `ABX_AGENTS_CLI_LOGIN`.
      type: [object, 'null']
      additionalProperties: false
      required: [access]
      properties:
        access: {$ref: '#/components/schemas/NetworkAccess'}
        allowed_domains:
          description: Exact hosts. A subdomain needs its own entry.
          type: [array, 'null']
          maxItems: 100
          items: {$ref: '#/components/schemas/HostParam'}
        blocked_domains:
          description: Each covers its subdomains.
          type: [array, 'null']
          maxItems: 100
          items: {$ref: '#/components/schemas/HostParam'}
      allOf:
        - type: 'null'
          x-refusal:
            code: agents.unsupported_parameter
            message: Network policies are off.
            lifted_by: hosted_environments
            example:
              operation: agents_environments_create
              param: environment.network
              body: {environment: {type: self_hosted, network: {access: disabled}}}
        - not:
            type: object
            anyOf:
              - {required: [allowed_domains], properties: {access: {enum: [enabled, disabled]}, allowed_domains: {type: array, minItems: 1}}}
              - {required: [blocked_domains], properties: {access: {enum: [enabled, disabled]}, blocked_domains: {type: array, minItems: 1}}}
              - required: [allowed_domains, blocked_domains]
                properties: {allowed_domains: {type: array, minItems: 1}, blocked_domains: {type: array, minItems: 1}}
          x-refusal:
            code: agents.invalid_network
            message: Give allowed_domains or blocked_domains, not both, and only with restricted access.
            only_with: hosted_environments
            example:
              operation: agents_environment_templates_create
              param: network
              body: {network: {access: enabled, allowed_domains: [example.invalid]}}
    NetworkAccess: {type: string, enum: [enabled, disabled, restricted]}
    HostParam:
      type: string
      maxLength: 253
      pattern: '^[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*$'
      x-refusal:
        code: agents.invalid_host
        message: A host is an ASCII name or an IPv4 address, with no scheme, port, path or wildcard.
        only_with: hosted_environments
        example:
          operation: agents_environment_templates_create
          param: network.allowed_domains[0]
          body: {network: {access: restricted, allowed_domains: ['*.example.invalid']}}
    PackagesParam:
      description: Installed before the setup commands, into a read-only layer that is built once for each owner and list.
      type: [object, 'null']
      additionalProperties: false
      properties:
        python:
          description: Requirements for pip, such as `pandas` or `requests[socks]>=2.32`.
          $ref: '#/components/schemas/PackageListParam'
        npm:
          description: Packages for `npm install --global`, such as `typescript@5`.
          $ref: '#/components/schemas/PackageListParam'
        system:
          description: Debian packages, such as `jq`. They are unpacked, and their scripts do not run.
          $ref: '#/components/schemas/PackageListParam'
    PackageListParam:
      type: [array, 'null']
      maxItems: 128
      items:
        type: string
        maxLength: 512
        pattern: '^[A-Za-z0-9@][ -~]*$'
        not: {type: string, pattern: '://[^/ ]*:[^/ ]*@'}
        x-refusal:
          code: agents.package_refused
          message: A package starts with its name, is at most 512 ASCII characters, and holds no password. Options and paths are refused.
          only_with: hosted_environments
          example:
            operation: agents_environment_templates_create
            param: packages.python[0]
            body: {packages: {python: [--pre]}}
      allOf:
        - maxItems: 0
          x-refusal:
            code: agents.feature_disabled
            message: Packages are off.
            lifted_by: hosted_environments
            example: {operation: agents_environment_templates_create, param: packages.python, body: {packages: {python: [pandas]}}}
    PluginsParam:
      description: Archives with a `.codex-plugin/plugin.json`. The agent gets their skills and stdio MCP servers.
      type: [array, 'null']
      maxItems: 32
      items: {$ref: '#/components/schemas/InlineArchiveParam'}
      allOf:
        - maxItems: 0
          x-refusal:
            code: agents.feature_disabled
            message: Plugins are off.
            lifted_by: hosted_environments
            example:
              operation: agents_environment_templates_update
              param: plugins
              body:
                plugins: [{type: inline, name: kit, description: A kit., source: {type: base64, media_type: application/zip, data: aGVsbG8K}}]
    DesktopParam:
      enum: [null, {enabled: false}]
      x-refusal:
        code: agents.unsupported_parameter
        message: This server has no desktop.
        example:
          operation: agents_sessions_create
          param: environment.desktop
          body: {environment: {type: openai_hosted, desktop: {enabled: true}}}
    ContainerSizeParam:
      description: Scales the limits on memory, processes and disk. The default is the template's, or `medium`.
      enum: [small, medium, large, null]
      allOf:
        - type: 'null'
          x-refusal:
            code: agents.feature_disabled
            message: Container sizes are off.
            lifted_by: hosted_environments
            example:
              operation: agents_sessions_create
              param: environment.container_size
              body: {environment: {type: openai_hosted, container_size: large}}
    Purpose:
      type: string
      description: A label. Any upload can be used wherever a file id is taken.
      enum: [user_data, assistants, vision, batch, fine-tune, evals]
    PurposeParam:
      allOf:
        - $ref: '#/components/schemas/Purpose'
        - const: user_data
          x-refusal:
            code: agents.feature_disabled
            message: The purpose must be user_data.
            lifted_by: attachments
            example: {operation: agents_files_create, param: purpose, body: {purpose: batch, filename: a.jsonl, data: ''}}
    FileExpiryParam:
      description: Without it, a `batch` file lasts 30 days and any other until it is deleted.
      type: [object, 'null']
      additionalProperties: false
      required: [anchor, seconds]
      properties:
        anchor: {type: string, const: created_at}
        seconds: {type: integer, minimum: 3600, maximum: 2592000}
      allOf:
        - type: 'null'
          x-refusal:
            code: agents.feature_disabled
            message: Uploads stay until they are deleted.
            lifted_by: attachments
            example:
              operation: agents_files_create
              param: expires_after
              merge: {expires_after: {anchor: created_at, seconds: 3600}}
    FileCreate:
      type: object
      additionalProperties: false
      required: [purpose, filename, data]
      properties:
        purpose: {$ref: '#/components/schemas/PurposeParam'}
        filename: {type: string, minLength: 1, maxLength: 255}
        data: {$ref: '#/components/schemas/Base64'}
        expires_after: {$ref: '#/components/schemas/FileExpiryParam'}
    FileUpload:
      type: object
      additionalProperties: false
      required: [purpose, file]
      properties:
        purpose: {$ref: '#/components/schemas/PurposeParam'}
        expires_after: {$ref: '#/components/schemas/FileExpiryParam'}
        file: {type: string, format: binary, contentMediaType: application/octet-stream}

    # Executors

    ExecutorKey:
      description: A public key of the Noise protocol.
      type: object
      additionalProperties: false
      required: [suite, x25519_public_key, mlkem768_public_key]
      properties:
        suite: {type: string, maxLength: 256}
        x25519_public_key: {type: string, maxLength: 256}
        mlkem768_public_key: {type: string, maxLength: 4096}
    ExecutorProfile:
      type: string
      const: noise_hybrid_ik_v1
      x-refusal:
        code: agents.unsupported_parameter
        message: The security profile must be noise_hybrid_ik_v1. Run the Codex version that the server runs.
        example: {operation: agents_executors_register, param: security_profile, merge: {security_profile: none}}
    ExecutorRegistrationParam:
      type: object
      additionalProperties: false
      required: [security_profile, executor_public_key]
      properties:
        security_profile: {$ref: '#/components/schemas/ExecutorProfile'}
        executor_public_key: {$ref: '#/components/schemas/ExecutorKey'}
    ExecutorRegistration:
      type: object
      additionalProperties: false
      required: [environment_id, executor_registration_id, security_profile, url, x_agent_sandbox]
      properties:
        environment_id: {type: string}
        executor_registration_id: {type: string}
        security_profile: {type: string}
        url: {type: string, description: The executor's WebSocket. It holds a secret.}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ExecutorValidationParam:
      type: object
      additionalProperties: false
      required: [executor_registration_id, harness_public_key, harness_key_authorization]
      properties:
        executor_registration_id: {type: string, maxLength: 256}
        harness_public_key: {$ref: '#/components/schemas/ExecutorKey'}
        harness_key_authorization: {type: string, maxLength: 256}
    ExecutorValidation:
      type: object
      additionalProperties: false
      required: [valid, x_agent_sandbox]
      properties:
        valid: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}

    # Environments: answers

    Environment:
      type: object
      additionalProperties: false
      required:
        [id, object, type, created_at, status, error, workspace_directory, files, skills, capability_directories,
         plugins, vault_ids, x_agent_sandbox]
      properties:
        id: {type: string, examples: [env_0f8fad5bd9cb469fa16570867728950e]}
        object: {type: string, const: agent.environment}
        type: {type: string, enum: [self_hosted, openai_hosted]}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        status: {type: string, enum: [pending, ready, failed, connected, disconnected], description: '`pending` while packages are installed and setup commands run, or until an executor first connects.'}
        error:
          description: Why the setup failed.
          type: [object, 'null']
          additionalProperties: false
          required: [code, message]
          properties: {code: {type: string}, message: {type: string}}
        workspace_directory: {type: string}
        files: {type: array, description: The files given at creation., items: {$ref: '#/components/schemas/SeededFile'}}
        skills: {type: array, items: {$ref: '#/components/schemas/Skill'}}
        capability_directories: {$ref: '#/components/schemas/Strings'}
        plugins: {type: array, items: {$ref: '#/components/schemas/InlineArchive'}}
        container_size: {$ref: '#/components/schemas/ContainerSize'}
        vault_ids: {$ref: '#/components/schemas/Strings'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ContainerSize:
      description: '`small` has half the limits of `medium`, and `large` twice.'
      type: string
      enum: [small, medium, large]
    EnvironmentDeleted:
      type: object
      additionalProperties: false
      required: [id, object, deleted, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: agent.environment.deleted}
        deleted: {type: boolean, const: true}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    EnvironmentList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/Environment'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    SessionEnvironment:
      oneOf:
        - $ref: '#/components/schemas/SelfHostedEnvironment'
        - $ref: '#/components/schemas/HostedEnvironment'
        - type: object
          additionalProperties: false
          required: [type]
          properties:
            type: {type: string, const: none}
            x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    SelfHostedEnvironment:
      type: object
      additionalProperties: false
      required: [type, id, workspace_directory, capability_directories, remote_url, x_agent_sandbox]
      properties:
        type: {type: string, const: self_hosted}
        id: {type: string}
        workspace_directory: {type: string, examples: [/workspace]}
        capability_directories: {$ref: '#/components/schemas/Strings'}
        remote_url: {type: string, description: 'For `codex exec-server --remote`. Empty if the directory is the server''s.'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    HostedEnvironment:
      description: What an `openai_hosted` request gets with the `hosted_environments` feature.
      type: object
      additionalProperties: false
      required:
        [type, id, workspace_directory, files, skills, capability_directories, network, packages, plugins,
         x_agent_sandbox]
      properties:
        type: {type: string, const: openai_hosted}
        id: {type: string}
        workspace_directory: {type: string}
        files: {type: array, items: {$ref: '#/components/schemas/SeededFile'}}
        skills: {type: array, items: {$ref: '#/components/schemas/Skill'}}
        capability_directories: {$ref: '#/components/schemas/Strings'}
        network: {$ref: '#/components/schemas/Network'}
        packages: {$ref: '#/components/schemas/Packages'}
        plugins: {type: array, items: {$ref: '#/components/schemas/InlineArchive'}}
        container_size: {$ref: '#/components/schemas/ContainerSize'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    SeededFile:
      type: object
      additionalProperties: false
      required: [type, path, size_bytes]
      properties:
        id: {type: string, description: Absent in a template.}
        type: {type: string, enum: [inline, file_id]}
        path: {type: string}
        size_bytes: {type: integer}
        file_id: {type: string}
    Skill:
      oneOf:
        - $ref: '#/components/schemas/InlineArchive'
        - type: object
          description: A template shows the version as it was asked for, and no name or description.
          additionalProperties: false
          required: [type, skill_id, version]
          properties:
            type: {type: string, const: skill_reference}
            skill_id: {type: string}
            version: {type: [string, 'null']}
            name: {type: string}
            description: {type: string}
    InlineArchive:
      type: object
      additionalProperties: false
      required: [type, name, description]
      properties:
        type: {type: string, const: inline}
        name: {type: string}
        description: {type: string}
    Network:
      type: object
      additionalProperties: false
      required: [access, allowed_domains]
      properties:
        access: {$ref: '#/components/schemas/NetworkAccess'}
        allowed_domains: {$ref: '#/components/schemas/Strings'}
        blocked_domains: {$ref: '#/components/schemas/Strings', description: Absent if there are none.}
    Packages:
      type: object
      additionalProperties: false
      required: [npm, python, system]
      properties:
        npm: {$ref: '#/components/schemas/Strings'}
        python: {$ref: '#/components/schemas/Strings'}
        system: {$ref: '#/components/schemas/Strings'}
    EnvironmentFile:
      type: object
      additionalProperties: false
      required: [object, environment_id, path, size_bytes, x_agent_sandbox]
      properties:
        object: {type: string, const: agent.environment.file}
        environment_id: {type: string}
        path: {type: string, examples: [/workspace/notes/hello.txt]}
        size_bytes: {type: integer}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    EnvironmentFileList:
      type: object
      additionalProperties: false
      required: [object, data, next, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: page}
        data: {type: array, items: {$ref: '#/components/schemas/EnvironmentFile'}}
        next: {type: [string, 'null'], description: Send it as `page` for the next page.}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    Template:
      type: object
      additionalProperties: false
      required:
        [id, object, name, created_at, updated_at, files, skills, capability_directories, network, packages, plugins,
         x_agent_sandbox]
      properties:
        id: {type: string, examples: [envtmpl_0f8fad5bd9cb469fa16570867728950e]}
        object: {type: string, const: agent.environment.template}
        build_once: {type: boolean, const: true, x-extension: true, description: Absent unless it is set.}
        name: {type: [string, 'null']}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        updated_at: {$ref: '#/components/schemas/Timestamp'}
        files: {type: array, items: {$ref: '#/components/schemas/SeededFile'}}
        skills: {type: array, items: {$ref: '#/components/schemas/Skill'}}
        capability_directories: {$ref: '#/components/schemas/Strings'}
        network: {$ref: '#/components/schemas/Network'}
        packages: {$ref: '#/components/schemas/Packages'}
        plugins: {type: array, items: {$ref: '#/components/schemas/InlineArchive'}}
        container_size: {anyOf: [{$ref: '#/components/schemas/ContainerSize'}, {type: 'null'}]}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    TemplateList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/Template'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    TemplateDeleted:
      type: object
      additionalProperties: false
      required: [id, object, deleted, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: agent.environment.template.deleted}
        deleted: {type: boolean, const: true}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    File:
      type: object
      additionalProperties: false
      required: [id, object, created_at, filename, bytes, purpose, status, x_agent_sandbox]
      properties:
        id: {type: string, examples: [file-0f8fad5bd9cb469fa16570867728950e]}
        object: {type: string, const: file}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        filename: {type: string}
        bytes: {type: integer}
        purpose: {$ref: '#/components/schemas/Purpose'}
        status: {type: string, const: processed}
        expires_at: {$ref: '#/components/schemas/OptionalTimestamp'}
        status_details: {type: 'null'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    StoreParam:
      type: object
      additionalProperties: false
      properties:
        name: {type: [string, 'null'], maxLength: 256}
        metadata: {$ref: '#/components/schemas/MetadataParam'}
    NextPage: {type: [string, 'null'], description: 'The `page` to ask for next, or null on the last one.'}
    MemoryStore:
      type: object
      additionalProperties: false
      required: [id, object, created_at, name, metadata, x_agent_sandbox]
      properties:
        id: {type: string, examples: [memstore_0f8fad5bd9cb469fa16570867728950e]}
        object: {type: string, const: agent.memory_store}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        name: {type: [string, 'null']}
        metadata: {$ref: '#/components/schemas/Metadata'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    MemoryStoreList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, next, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/MemoryStore'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        next: {$ref: '#/components/schemas/NextPage'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    MemoryStoreDeleted:
      type: object
      additionalProperties: false
      required: [id, object, deleted, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: agent.memory_store.deleted}
        deleted: {type: boolean, const: true}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    HistoryStore:
      type: object
      additionalProperties: false
      required: [id, object, created_at, name, metadata, x_agent_sandbox]
      properties:
        id: {type: string, examples: [histstore_0f8fad5bd9cb469fa16570867728950e]}
        object: {type: string, const: agent.history_store}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        name: {type: [string, 'null']}
        metadata: {$ref: '#/components/schemas/Metadata'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    HistoryStoreList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, next, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/HistoryStore'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        next: {$ref: '#/components/schemas/NextPage'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    HistoryStoreDeleted:
      type: object
      additionalProperties: false
      required: [id, object, deleted, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: agent.history_store.deleted}
        deleted: {type: boolean, const: true}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    EnrolledSessionList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, next, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/Session'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        next: {$ref: '#/components/schemas/NextPage'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    Revision: {type: integer, minimum: 1, maximum: 9007199254740991, description: 'Starts at 1, and rises with each write.'}
    NoteContent:
      type: string
      maxLength: 65536
      x-refusal:
        code: invalid_value
        message: A note's content is text of at most 65,536 characters.
        example: {operation: agents_memory_notes_create, param: content, path: {memory_store_id: memstore_1}, merge: {content: 7}}
    NotePath:
      type: string
      description: The note's name in its store, compared exactly. It names no file.
      minLength: 1
      maxLength: 512
      pattern: '^[^\x00-\x1f\x7f]*$'
      x-refusal:
        code: invalid_value
        message: A note's path has 1 to 512 characters, and no control character.
        example: {operation: agents_memory_notes_create, param: path, path: {memory_store_id: memstore_1}, merge: {path: "two\nlines"}}
    NoteCreate:
      type: object
      additionalProperties: false
      required: [path, content]
      properties:
        path: {$ref: '#/components/schemas/NotePath'}
        content: {$ref: '#/components/schemas/NoteContent'}
    NoteUpdate:
      type: object
      additionalProperties: false
      required: [content, expected_revision]
      properties:
        content: {$ref: '#/components/schemas/NoteContent'}
        expected_revision: {$ref: '#/components/schemas/Revision'}
    Note:
      type: object
      additionalProperties: false
      required: [id, object, path, revision, created_at, updated_at, content, x_agent_sandbox]
      properties:
        id: {type: string, examples: [note_0f8fad5bd9cb469fa16570867728950e]}
        object: {type: string, const: agent.memory_note}
        path: {type: string}
        revision: {$ref: '#/components/schemas/Revision'}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        updated_at: {$ref: '#/components/schemas/Timestamp'}
        content: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    NoteMetadata:
      type: object
      additionalProperties: false
      required: [id, object, path, revision, created_at, updated_at, x_agent_sandbox]
      properties:
        id: {type: string, examples: [note_0f8fad5bd9cb469fa16570867728950e]}
        object: {type: string, const: agent.memory_note}
        path: {type: string}
        revision: {$ref: '#/components/schemas/Revision'}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        updated_at: {$ref: '#/components/schemas/Timestamp'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    NoteList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/NoteMetadata'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    NoteDeleted:
      type: object
      additionalProperties: false
      required: [id, object, deleted, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: agent.memory_note.deleted}
        deleted: {type: boolean, const: true}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    StoredSkill:
      type: object
      additionalProperties: false
      required: [id, object, created_at, name, description, default_version, latest_version, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: skill}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        name: {type: string}
        description: {type: string}
        default_version: {type: string}
        latest_version: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    StoredSkillList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/StoredSkill'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    StoredSkillDeleted:
      type: object
      additionalProperties: false
      required: [id, object, deleted, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: skill.deleted}
        deleted: {type: boolean, const: true}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    SkillVersion:
      type: object
      additionalProperties: false
      required: [id, object, created_at, name, description, skill_id, version, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: skill.version}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        name: {type: string}
        description: {type: string}
        skill_id: {type: string}
        version: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    SkillVersionList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/SkillVersion'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    SkillVersionDeleted:
      type: object
      additionalProperties: false
      required: [id, object, deleted, version, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: skill.version.deleted}
        deleted: {type: boolean, const: true}
        version: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    FileList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/File'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    FileDeleted:
      type: object
      additionalProperties: false
      required: [id, object, deleted, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: file}
        deleted: {type: boolean, const: true}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    Artifact:
      type: object
      additionalProperties: false
      required: [id, object, created_at, session_id, turn_id, environment_id, path, size_bytes, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: agent.session.artifact}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        session_id: {type: string}
        turn_id: {type: string}
        environment_id: {type: string}
        path: {type: string, examples: [/workspace/outputs/report.md]}
        size_bytes: {type: integer}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ArtifactList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/Artifact'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ArtifactDeleted:
      type: object
      additionalProperties: false
      required: [id, object, deleted, deleted_scope, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: agent.session.artifact.deleted}
        deleted: {type: boolean, const: true}
        deleted_scope: {type: string, const: snapshot}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}

    # Automations

    AutomationCreate:
      type: object
      oneOf:
        - type: object
          additionalProperties: false
          required: [type, name, expression, timezone, target]
          properties:
            type: {type: string, const: periodic}
            name: {$ref: '#/components/schemas/Name'}
            expression: {$ref: '#/components/schemas/CronExpression'}
            timezone: {$ref: '#/components/schemas/Timezone'}
            target: {$ref: '#/components/schemas/TargetParam'}
            metadata: {$ref: '#/components/schemas/MetadataParam'}
        - type: object
          additionalProperties: false
          required: [type, name, run_at, target]
          properties:
            type: {type: string, const: once}
            name: {$ref: '#/components/schemas/Name'}
            run_at: {$ref: '#/components/schemas/RunAt'}
            target: {$ref: '#/components/schemas/TargetParam'}
            metadata: {$ref: '#/components/schemas/MetadataParam'}
    AutomationUpdate:
      type: object
      additionalProperties: false
      properties:
        name: {$ref: '#/components/schemas/Name'}
        expression: {$ref: '#/components/schemas/CronExpression'}
        timezone: {$ref: '#/components/schemas/Timezone'}
        run_at: {$ref: '#/components/schemas/RunAt'}
        target: {$ref: '#/components/schemas/TargetParam'}
        metadata: {$ref: '#/components/schemas/MetadataParam'}
    CronExpression: {type: string, maxLength: 256, description: 'Minute, hour, day, month and weekday.', examples: ['0 9 * * MON-FRI']}
    Timezone: {type: string, maxLength: 64, description: An IANA time zone., examples: [Europe/Paris]}
    RunAt: {type: integer, minimum: 0, maximum: 253402300799, description: Unix seconds., examples: [4102444800]}
    TargetParam:
      type: object
      oneOf: [{$ref: '#/components/schemas/NewSessionTargetParam'}, {$ref: '#/components/schemas/ExistingSessionTarget'}]
    NewSessionTargetParam:
      description: Each invocation makes a session, with the saved agent, template and skills as they are then.
      type: object
      additionalProperties: false
      required: [type, environment, input]
      properties:
        type: {type: string, const: new_session}
        agent: {allOf: [{$ref: '#/components/schemas/InlineAgent'}, {properties: {default_environment: {$ref: '#/components/schemas/Unsupported'}}}]}
        agent_id: {$ref: '#/components/schemas/IdParam'}
        environment: {$ref: '#/components/schemas/SessionEnvironmentParam'}
        input: {type: array, minItems: 1, items: {$ref: '#/components/schemas/UserMessageParam'}}
        metadata: {$ref: '#/components/schemas/MetadataParam'}
        vault_ids: {$ref: '#/components/schemas/VaultIds'}
      if: {required: [agent_id], properties: {agent_id: {type: string}}}
      then:
        properties:
          agent:
            enum: [null]
            x-refusal:
              code: agents.conflicting_parameters
              message: Send agent or agent_id, not both.
              example:
                operation: agents_automations_create
                param: target.agent
                merge:
                  target:
                    {type: new_session, agent: {}, agent_id: agent_1, environment: {type: self_hosted}, input: [{role: user, content: Go.}]}
      else: {required: [agent], properties: {agent: {type: object}}}
    ExistingSessionTarget:
      description: Each invocation queues a turn in the session.
      type: object
      additionalProperties: false
      required: [type, session_id, instructions]
      properties:
        type: {type: string, const: existing_session}
        session_id: {type: string}
        instructions: {type: string, minLength: 1}
    AutomationsToolParam:
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type:
          type: string
          const: automations
          allOf:
            - not: {}
              x-refusal:
                code: agents.unsupported_tool
                message: The automations tool is off.
                lifted_by: automations
                example: {operation: agents_definitions_create, param: 'tools[0].type', merge: {tools: [{type: automations}]}}
    AutomationsTool:
      description: Lets the agent schedule wake-ups of its own session.
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type: {type: string, const: automations}
    Automation:
      type: object
      additionalProperties: false
      required: [id, object, type, created_at, created_by, name, metadata, status, pause_reason, next_run_at, target, x_agent_sandbox]
      properties:
        id: {type: string, examples: [auto_0f8fad5bd9cb469fa16570867728950e]}
        object: {type: string, const: agent.automation}
        type: {type: string, enum: [periodic, once]}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        created_by:
          type: object
          additionalProperties: false
          required: [type]
          properties:
            type: {type: string, enum: [developer, agent]}
            session_id: {type: string, description: The agent's session.}
            tool_call_id: {type: string, description: The id of the call's item.}
        name: {type: string}
        metadata: {$ref: '#/components/schemas/Metadata'}
        expression: {$ref: '#/components/schemas/CronExpression'}
        timezone: {$ref: '#/components/schemas/Timezone'}
        run_at: {$ref: '#/components/schemas/RunAt'}
        status: {type: string, enum: [active, paused, completed], description: '`completed` says that the one time has come.'}
        pause_reason: {enum: [target_session_failed, null], description: Set if the server paused it because its session failed or is gone.}
        next_run_at: {type: [integer, 'null'], x-extension: true, description: Unix seconds; null unless it is active.}
        target: {oneOf: [{$ref: '#/components/schemas/NewSessionTarget'}, {$ref: '#/components/schemas/ExistingSessionTarget'}]}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
      if: {properties: {type: {const: once}}}
      then: {required: [run_at]}
      else: {required: [expression, timezone]}
    NewSessionTarget:
      type: object
      additionalProperties: false
      required: [type, agent, agent_id, environment, input, metadata, vault_ids]
      properties:
        type: {type: string, const: new_session}
        agent: {anyOf: [{$ref: '#/components/schemas/TargetAgent'}, {type: 'null'}]}
        agent_id: {type: [string, 'null']}
        environment: {$ref: '#/components/schemas/TargetEnvironment'}
        input:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [type, role, content]
            properties:
              type: {type: string, const: message}
              role: {type: string, const: user}
              content: {type: array, items: {oneOf: [{$ref: '#/components/schemas/InputText'}, {$ref: '#/components/schemas/InputImage'}]}}
        metadata: {$ref: '#/components/schemas/Metadata'}
        vault_ids: {$ref: '#/components/schemas/Strings'}
    TargetAgent:
      type: object
      additionalProperties: false
      required: [model, name, instructions, tools, reasoning, text, multi_agent, service_tier]
      properties:
        model: {type: string}
        name: {type: [string, 'null']}
        instructions: {$ref: '#/components/schemas/Instructions'}
        tools: {type: array, items: {$ref: '#/components/schemas/Tool'}}
        reasoning: {$ref: '#/components/schemas/Reasoning'}
        text: {$ref: '#/components/schemas/Text'}
        multi_agent: {$ref: '#/components/schemas/MultiAgent'}
        service_tier: {$ref: '#/components/schemas/ServiceTier'}
        experimental: {$ref: '#/components/schemas/Experimental'}
    TargetEnvironment:
      description: As it was asked for, without variables, setup commands and contents. A null takes the template's value or the default.
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type: {type: string, enum: [none, openai_hosted, self_hosted]}
        environment_id: {type: [string, 'null']}
        environment_template_id: {type: [string, 'null']}
        workspace_directory: {type: string}
        capability_directories: {type: [array, 'null'], items: {type: string}}
        container_size: {anyOf: [{$ref: '#/components/schemas/ContainerSize'}, {type: 'null'}]}
        files:
          type: [array, 'null']
          items:
            type: object
            additionalProperties: false
            required: [type, path]
            properties:
              type: {type: string, enum: [inline, file_id]}
              path: {type: string}
              size_bytes: {type: integer}
              file_id: {type: string}
        network: {anyOf: [{$ref: '#/components/schemas/Network'}, {type: 'null'}]}
        packages: {anyOf: [{$ref: '#/components/schemas/Packages'}, {type: 'null'}]}
        plugins: {type: [array, 'null'], items: {$ref: '#/components/schemas/InlineArchive'}}
        skills: {type: [array, 'null'], items: {$ref: '#/components/schemas/Skill'}}
    AutomationList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/Automation'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    AutomationDeleted:
      type: object
      additionalProperties: false
      required: [id, object, deleted, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: agent.automation.deleted}
        deleted: {type: boolean, const: true}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    Invocation:
      type: object
      additionalProperties: false
      required: [id, object, automation_id, created_at, scheduled_at, source, status, session_id, skip_reason, error, x_agent_sandbox]
      properties:
        id: {type: string, examples: [invocation_0f8fad5bd9cb469fa16570867728950e]}
        object: {type: string, const: agent.automation.invocation}
        automation_id: {type: string}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        scheduled_at: {type: [integer, 'null'], description: 'The due time, or the first of those that were missed. Null if it is manual.'}
        source:
          type: object
          additionalProperties: false
          required: [type]
          properties:
            type: {type: string, enum: [manual, automation]}
            automation: {$ref: '#/components/schemas/Automation', description: As it was when it came due.}
        status: {type: string, enum: [completed, failed, skipped], description: '`completed` says that the turn is queued, not that it has run.'}
        session_id: {type: [string, 'null']}
        skip_reason: {enum: [pending_delivery, null], description: Set if the automation's last input was still waiting in the session.}
        error:
          description: What a request for the same session or input would have been refused with.
          type: [object, 'null']
          additionalProperties: false
          required: [code, message]
          properties:
            code: {type: string, examples: [resource_not_found, agents.too_many_queued_inputs]}
            message: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    InvocationList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/Invocation'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}

    # Vaults

    VaultParam:
      type: object
      additionalProperties: false
      properties:
        name: {anyOf: [{$ref: '#/components/schemas/Name'}, {type: 'null'}]}
        metadata: {$ref: '#/components/schemas/MetadataParam'}
    Vault:
      type: object
      additionalProperties: false
      required: [id, object, created_at, name, metadata, x_agent_sandbox]
      properties:
        id: {type: string, examples: [vault_0f8fad5bd9cb469fa16570867728950e]}
        object: {type: string, const: vault}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        name: {type: [string, 'null']}
        metadata: {$ref: '#/components/schemas/Metadata'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    VaultList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/Vault'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    VaultDeleted:
      type: object
      additionalProperties: false
      required: [id, object, deleted, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: vault.deleted}
        deleted: {type: boolean, const: true}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    CredentialCreate:
      type: object
      additionalProperties: false
      required: [name, auth]
      properties:
        name: {$ref: '#/components/schemas/Name'}
        auth:
          type: object
          oneOf:
            - $ref: '#/components/schemas/StaticBearerParam'
            - $ref: '#/components/schemas/McpOauthParam'
            - $ref: '#/components/schemas/VariableCredentialParam'
          x-refusal:
            code: agents.unsupported_credential
            message: The type must be static_bearer, mcp_oauth or environment_variable.
            example: {operation: agents_vault_credentials_create, param: auth.type, body: {name: docs, auth: {type: basic}}}
          allOf: [{$ref: '#/components/schemas/NoVariableCredential'}]
        metadata: {$ref: '#/components/schemas/MetadataParam'}
    NoVariableCredential:
      description: A variable credential needs the `hosted_environments` feature.
      allOf:
        - not: {required: [type], properties: {type: {const: environment_variable}}}
          x-refusal:
            code: agents.unsupported_credential
            message: The type must be static_bearer or mcp_oauth.
            param: auth.type
            lifted_by: hosted_environments
            example:
              operation: agents_vault_credentials_create
              body:
                name: docs
                auth: {type: environment_variable, secret_name: KEY, secret_value: example-token, networking: {type: unrestricted}}
    VariableCredentialParam:
      description: >-
        Commands get a placeholder in the variable, and the proxy swaps in the value. A server whose agents
        do not go through the proxy answers 400 `agents.network_unenforceable`.
      type: object
      additionalProperties: false
      required: [type, secret_name, secret_value, networking]
      properties:
        type: {type: string, const: environment_variable}
        secret_name:
          type: string
          pattern: '^[A-Za-z_][A-Za-z0-9_]{0,127}$'
          not:
            type: string
            pattern: '^(?i:(CODEX|QWEN|ABX)_\w*|PATH|HOME|\w*_PROXY|\w*(_CA_BUNDLE|_CAINFO|SSL_CERT_(FILE|DIR))|NODE_EXTRA_CA_CERTS|PIP_CERT)$'
          x-refusal:
            code: agents.env_refused
            message: The name is no variable name, or is one that the CLIs or the proxy use.
            only_with: hosted_environments
            example:
              operation: agents_vault_credentials_create
              param: auth.secret_name
              body:
                name: docs
                auth: {type: environment_variable, secret_name: HTTPS_PROXY, secret_value: example-token, networking: {type: unrestricted}}
        secret_value: {$ref: '#/components/schemas/SecretValue'}
        networking: {$ref: '#/components/schemas/VariableNetworking'}
    SecretValue:
      type: string
      description: Never returned.
      maxLength: 16384
      pattern: '^[^\r\n\x00]+$'
      x-refusal:
        code: agents.invalid_token
        message: A secret is one line of 1 to 16384 characters, with no NUL.
        only_with: hosted_environments
        example:
          operation: agents_vault_credentials_create
          param: auth.secret_value
          body:
            name: docs
            auth: {type: environment_variable, secret_name: KEY, secret_value: "example-token\n", networking: {type: unrestricted}}
    VariableNetworking:
      description: Where the value may go. `unrestricted` means the environment's `network.allowed_domains`.
      type: object
      oneOf:
        - {type: object, additionalProperties: false, required: [type], properties: {type: {type: string, const: unrestricted}}}
        - type: object
          additionalProperties: false
          required: [type, allowed_hosts]
          properties:
            type: {type: string, const: limited}
            allowed_hosts: {type: array, minItems: 1, maxItems: 16, items: {$ref: '#/components/schemas/HostParam'}}
    StaticBearerParam:
      type: object
      additionalProperties: false
      required: [type, mcp_server_url, token]
      properties:
        type: {type: string, const: static_bearer}
        mcp_server_url: {$ref: '#/components/schemas/HttpsUrl'}
        token: {$ref: '#/components/schemas/Token'}
        networking: {$ref: '#/components/schemas/NetworkingParam'}
    McpOauthParam:
      type: object
      additionalProperties: false
      required: [type, mcp_server_url, access_token]
      properties:
        type: {type: string, const: mcp_oauth}
        mcp_server_url: {$ref: '#/components/schemas/HttpsUrl'}
        access_token: {$ref: '#/components/schemas/Token'}
        expires_at: {$ref: '#/components/schemas/ExpiresAt'}
        refresh: {$ref: '#/components/schemas/RefreshParam'}
        networking: {$ref: '#/components/schemas/NetworkingParam'}
    CredentialUpdate:
      type: object
      additionalProperties: false
      properties:
        auth:
          type: object
          oneOf:
            - type: object
              additionalProperties: false
              required: [type, token]
              properties:
                type: {type: string, const: static_bearer}
                token: {$ref: '#/components/schemas/Token'}
            - type: object
              additionalProperties: false
              required: [type]
              properties:
                type: {type: string, const: mcp_oauth}
                access_token: {anyOf: [{$ref: '#/components/schemas/Token'}, {type: 'null'}]}
                expires_at: {$ref: '#/components/schemas/ExpiresAt'}
                refresh: {$ref: '#/components/schemas/RefreshUpdate'}
            - type: object
              additionalProperties: false
              required: [type, secret_value]
              properties:
                type: {type: string, const: environment_variable}
                secret_value: {$ref: '#/components/schemas/SecretValue'}
          x-refusal:
            code: agents.unsupported_credential
            message: The type must be static_bearer, mcp_oauth or environment_variable.
            example: {operation: agents_vault_credentials_update, param: auth.type, body: {auth: {type: basic}}}
          allOf: [{$ref: '#/components/schemas/NoVariableCredential'}]
        metadata: {$ref: '#/components/schemas/MetadataParam'}
    Token:
      type: string
      description: Never returned.
      maxLength: 16384
      pattern: '^[!-~]([ -~]*[!-~])?$'
      x-refusal:
        code: agents.invalid_token
        message: A token is one line of printable ASCII, of at most 16384 characters, with no space at either end.
        example:
          operation: agents_vault_credentials_create
          param: auth.token
          body: {name: docs, auth: {type: static_bearer, token: "example-token\n", mcp_server_url: $mcp_url}}
    ExpiresAt: {type: [string, 'null'], format: date-time, description: An RFC 3339 time., examples: ['2030-01-01T00:00:00Z']}
    RefreshParam:
      description: How the server gets the next access token, shortly before `expires_at` and when the MCP server answers 401.
      type: [object, 'null']
      additionalProperties: false
      required: [client_id, refresh_token, token_endpoint, token_endpoint_auth]
      properties:
        client_id: {type: string, minLength: 1, maxLength: 2048}
        refresh_token: {$ref: '#/components/schemas/Token'}
        token_endpoint: {$ref: '#/components/schemas/HttpsUrl'}
        token_endpoint_auth:
          type: object
          oneOf:
            - {type: object, additionalProperties: false, required: [type], properties: {type: {type: string, const: none}}}
            - type: object
              additionalProperties: false
              required: [type, client_secret]
              properties:
                type: {type: string, enum: [client_secret_basic, client_secret_post]}
                client_secret: {$ref: '#/components/schemas/Token'}
        scope: {$ref: '#/components/schemas/OauthParameter'}
        resource: {$ref: '#/components/schemas/OauthParameter'}
      allOf: [{$ref: '#/components/schemas/NoRefresh'}]
    RefreshUpdate:
      description: A secret that is omitted or null is kept. The endpoint and the client's id cannot change.
      type: [object, 'null']
      additionalProperties: false
      properties:
        refresh_token: {anyOf: [{$ref: '#/components/schemas/Token'}, {type: 'null'}]}
        scope: {$ref: '#/components/schemas/OauthParameter'}
        token_endpoint_auth:
          type: [object, 'null']
          additionalProperties: false
          required: [type]
          properties:
            type: {type: string, enum: [client_secret_basic, client_secret_post]}
            client_secret: {anyOf: [{$ref: '#/components/schemas/Token'}, {type: 'null'}]}
      allOf: [{$ref: '#/components/schemas/NoRefresh'}]
    OauthParameter: {type: [string, 'null'], maxLength: 4096, description: Sent to the token endpoint unless it is null or empty.}
    NoRefresh:
      description: Refreshing needs the `agent_options` feature.
      allOf:
        - type: 'null'
          x-refusal:
            code: agents.unsupported_parameter
            message: This server does not refresh tokens. Rotate the credential instead.
            lifted_by: agent_options
            example:
              operation: agents_vault_credentials_create
              param: auth.refresh
              body:
                name: docs
                auth:
                  type: mcp_oauth
                  access_token: example-token
                  mcp_server_url: $mcp_url
                  refresh: {client_id: app, refresh_token: example-token, token_endpoint: $mcp_url, token_endpoint_auth: {type: none}}
    NetworkingParam:
      description: May restate that the credential goes to its own host only.
      type: [object, 'null']
      additionalProperties: false
      required: [type]
      properties:
        type:
          type: string
          const: limited
          x-refusal:
            code: agents.unsupported_parameter
            message: A credential goes to its own host only.
            example:
              operation: agents_vault_credentials_create
              param: auth.networking.type
              body:
                name: docs
                auth: {type: static_bearer, token: example-token, mcp_server_url: $mcp_url, networking: {type: unrestricted}}
        allowed_hosts: {type: array, minItems: 1, items: {type: string}}
      if: {required: [type], properties: {type: {const: limited}}}
      then: {required: [allowed_hosts]}
    Credential:
      type: object
      additionalProperties: false
      required: [id, object, vault_id, created_at, updated_at, name, metadata, auth, x_agent_sandbox]
      properties:
        id: {type: string, examples: [cred_0f8fad5bd9cb469fa16570867728950e]}
        object: {type: string, const: vault.credential}
        vault_id: {type: string}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        updated_at: {$ref: '#/components/schemas/Timestamp'}
        name: {type: string}
        metadata: {$ref: '#/components/schemas/Metadata'}
        auth:
          oneOf:
            - type: object
              additionalProperties: false
              required: [type, mcp_server_url]
              properties:
                type: {type: string, const: static_bearer}
                mcp_server_url: {type: string}
            - type: object
              additionalProperties: false
              required: [type, mcp_server_url, expires_at, refresh]
              properties:
                type: {type: string, const: mcp_oauth}
                mcp_server_url: {type: string}
                expires_at: {$ref: '#/components/schemas/ExpiresAt'}
                refresh:
                  type: [object, 'null']
                  additionalProperties: false
                  required: [client_id, token_endpoint, token_endpoint_auth, scope, resource]
                  properties:
                    client_id: {type: string}
                    token_endpoint: {type: string}
                    token_endpoint_auth:
                      type: object
                      additionalProperties: false
                      required: [type]
                      properties:
                        type: {type: string, enum: [none, client_secret_basic, client_secret_post]}
                    scope: {type: [string, 'null']}
                    resource: {type: [string, 'null']}
            - type: object
              additionalProperties: false
              required: [type, secret_name, networking]
              properties:
                type: {type: string, const: environment_variable}
                secret_name: {type: string}
                networking: {$ref: '#/components/schemas/VariableNetworking'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    CredentialList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/Credential'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    CredentialDeleted:
      type: object
      additionalProperties: false
      required: [id, object, deleted, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: vault.credential.deleted}
        deleted: {type: boolean, const: true}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}

    # Models and webhooks

    Model:
      description: The marker says what `kind` it is, and whether its CLI is `installed`.
      type: object
      additionalProperties: false
      required: [id, object, created, owned_by, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: model}
        created: {$ref: '#/components/schemas/Timestamp'}
        owned_by: {type: string, const: agent-sandbox-local}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ModelList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/Model'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    WebhookEventType:
      type: string
      enum:
        [agent.session.created, agent.session.in_progress, agent.session.action_required, agent.session.idle,
         agent.session.failed, response.completed, response.failed, response.cancelled, response.incomplete]
      x-refusal:
        code: agents.unsupported_event
        message: This server does not send that type of event.
        example: {operation: agents_webhooks_test, param: event_type, body: {event_type: batch.completed}}
    WebhookEventTypeParam:
      allOf:
        - $ref: '#/components/schemas/WebhookEventType'
        - not: {const: agent.session.action_required}
          x-refusal:
            code: agents.feature_disabled
            message: The action_required event is off.
            lifted_by: function_tools
            also_lifted_by: [executors, agent_options]
            example:
              operation: agents_webhooks_update
              param: event_types[0]
              body: {event_types: [agent.session.action_required]}
        - not: {enum: [response.completed, response.failed, response.cancelled, response.incomplete]}
          x-refusal:
            code: agents.feature_disabled
            message: Events about responses are off.
            lifted_by: webhook_options
            example: {operation: agents_webhooks_update, param: 'event_types[0]', body: {event_types: [response.completed]}}
    WebhookEndpointCreate:
      allOf: [{$ref: '#/components/schemas/WebhookEndpointUpdate'}, {required: [name, url, event_types]}]
    WebhookEndpointUpdate:
      type: object
      additionalProperties: false
      properties:
        name: {$ref: '#/components/schemas/Name'}
        url: {$ref: '#/components/schemas/HttpsUrl'}
        event_types: {type: array, minItems: 1, maxItems: 32, items: {$ref: '#/components/schemas/WebhookEventTypeParam'}}
    WebhookRotation:
      type: object
      additionalProperties: false
      properties:
        keep_old_secret_active_for_24_hours:
          type: [boolean, 'null']
          description: Each event then has a signature for the old secret too.
          allOf:
            - enum: [false, null]
              x-refusal:
                code: agents.feature_disabled
                message: This server signs with one secret at a time.
                lifted_by: webhook_options
                example:
                  operation: agents_webhooks_rotate_secret
                  param: keep_old_secret_active_for_24_hours
                  body: {keep_old_secret_active_for_24_hours: true}
    WebhookTest:
      type: object
      additionalProperties: false
      required: [event_type]
      properties:
        event_type: {$ref: '#/components/schemas/WebhookEventTypeParam'}
    WebhookEndpoint:
      type: object
      additionalProperties: false
      required: [id, object, created_at, updated_at, name, url, event_types, signing_secret_hint, x_agent_sandbox]
      properties:
        id: {type: string, examples: [whe_0f8fad5bd9cb469fa16570867728950e]}
        object: {type: string, const: webhook_endpoint}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        updated_at: {$ref: '#/components/schemas/Timestamp'}
        name: {type: string}
        url: {type: string}
        event_types: {type: array, items: {$ref: '#/components/schemas/WebhookEventType'}}
        signing_secret_hint: {type: 'null'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    WebhookEndpointWithSecret:
      type: object
      additionalProperties: false
      required:
        [id, object, created_at, updated_at, name, url, event_types, signing_secret, signing_secret_hint,
         x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: webhook_endpoint}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        updated_at: {$ref: '#/components/schemas/Timestamp'}
        name: {type: string}
        url: {type: string}
        event_types: {type: array, items: {$ref: '#/components/schemas/WebhookEventType'}}
        signing_secret: {type: string, pattern: '^whsec_', description: Keep it; it is not shown again.}
        signing_secret_hint: {type: 'null'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    WebhookEndpointList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/WebhookEndpoint'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    WebhookEndpointDeleted:
      type: object
      additionalProperties: false
      required: [id, object, deleted, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: webhook_endpoint.deleted}
        deleted: {type: boolean, const: true}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    WebhookDelivery:
      description: One attempt to deliver an event.
      type: object
      additionalProperties: false
      required: [id, object, created_at, event_id, event_type, session_id, response_id, attempt, status, error, next_attempt_at, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: webhook_endpoint.delivery}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        event_id: {type: string, description: The `webhook-id` that the receiver got.}
        event_type: {$ref: '#/components/schemas/WebhookEventType'}
        session_id: {type: [string, 'null']}
        response_id: {type: [string, 'null']}
        attempt: {type: integer, description: Counted from 1 for each event.}
        status: {type: string, enum: [delivered, retrying, abandoned]}
        error: {type: [string, 'null'], description: 'The status that the receiver gave, or why it gave none.'}
        next_attempt_at: {type: [integer, 'null']}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    WebhookDeliveryList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/WebhookDelivery'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    WebhookTestResult:
      type: object
      additionalProperties: false
      required: [object, webhook_endpoint_id, event_type, success, status_code, x_agent_sandbox]
      properties:
        object: {type: string, const: webhook_endpoint.test}
        webhook_endpoint_id: {type: string}
        event_type: {$ref: '#/components/schemas/WebhookEventType'}
        success: {type: boolean, const: true, description: The endpoint answered. See `status_code` for how.}
        status_code: {type: integer}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    WebhookEventTypeList:
      type: object
      additionalProperties: false
      required: [object, data, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/WebhookEventType'}}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    SessionWebhook:
      type: object
      additionalProperties: false
      required: [id, object, created_at, type, data, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: event}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        type:
          type: string
          enum: [agent.session.created, agent.session.in_progress, agent.session.idle, agent.session.failed]
        data:
          type: object
          additionalProperties: false
          required: [id, environment_type, environment_id]
          properties:
            id: {type: string, description: The session's id.}
            environment_type: {type: string, enum: [self_hosted, openai_hosted, none]}
            environment_id: {type: [string, 'null']}
            connect:
              description: Only when a session that takes an executor is created.
              type: object
              additionalProperties: false
              required: [remote_url]
              properties: {remote_url: {type: string}}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseWebhook:
      type: object
      additionalProperties: false
      required: [id, object, created_at, type, data, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: event}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        type: {type: string, enum: [response.completed, response.failed, response.cancelled, response.incomplete]}
        data:
          type: object
          additionalProperties: false
          required: [id]
          properties: {id: {type: string, description: The response's id.}}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ActionRequiredWebhook:
      type: object
      additionalProperties: false
      required: [id, object, created_at, type, data, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: event}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        type: {type: string, const: agent.session.action_required}
        data:
          type: object
          additionalProperties: false
          required: [id, required_action]
          properties:
            id: {type: string, description: The session's id.}
            required_action:
              type: object
              additionalProperties: false
              required: [type]
              properties:
                type: {type: string, enum: [function_call, mcp_approval_request, environment_connection]}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}

    # System

    Health:
      type: object
      additionalProperties: false
      required: [status]
      properties:
        status: {type: string, const: ok}
    Doctor:
      type: object
      additionalProperties: false
      required: [object, findings, x_agent_sandbox]
      properties:
        object: {type: string, const: doctor}
        findings:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [subject, text, level]
            properties:
              subject: {type: string}
              text: {type: string}
              level: {type: string, enum: [ok, warning, failed], description: '`failed` means that a turn with the defaults could not run.'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    Capabilities:
      type: object
      additionalProperties: false
      required: [object, identity, scopes, features, groups, endpoints, x_agent_sandbox]
      properties:
        object: {type: string, const: capabilities}
        identity: {type: string, description: The owner of what the caller creates.}
        scopes: {$ref: '#/components/schemas/Strings'}
        features: {type: array, items: {$ref: '#/components/schemas/Feature'}}
        groups: {type: object, additionalProperties: {type: boolean}}
        endpoints: {type: object, description: By operation id., additionalProperties: {$ref: '#/components/schemas/EndpointAccess'}}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    EndpointAccess:
      type: object
      additionalProperties: false
      required: [method, path, allowed, reason, scopes, limits]
      properties:
        method: {type: string}
        path: {type: string}
        allowed: {type: boolean}
        reason: {type: [string, 'null'], description: The error code that a call would get.}
        scopes: {$ref: '#/components/schemas/Strings'}
        limits:
          type: object
          additionalProperties: false
          required: [max_request_bytes, rate_per_minute, max_concurrency]
          properties:
            max_request_bytes: {type: integer}
            rate_per_minute: {type: [integer, 'null']}
            max_concurrency: {type: [integer, 'null']}

    # Chat Completions

    ChatCreate:
      description: A parameter marked `x-ignored` only tunes a model call; the answer names it in `X-Agent-Sandbox-Ignored-Params`.
      type: object
      additionalProperties: false
      required: [model, messages]
      properties:
        model: {$ref: '#/components/schemas/ModelParam'}
        adapter: {$ref: '#/components/schemas/AdapterParam'}
        runtime: {$ref: '#/components/schemas/AdapterParam'}
        messages:
          description: The `system` and `developer` messages at the start are the agent's instructions.
          type: array
          minItems: 1
          items: {$ref: '#/components/schemas/ChatMessageParam'}
        tools: {type: [array, 'null'], maxItems: 128, items: {$ref: '#/components/schemas/ChatToolParam'}}
        tool_choice: {$ref: '#/components/schemas/ChatToolChoiceParam'}
        response_format: {anyOf: [{$ref: '#/components/schemas/ChatFormatParam'}, {type: 'null'}]}
        reasoning_effort: {$ref: '#/components/schemas/EffortParam'}
        verbosity: {type: [string, 'null'], enum: [low, medium, high, null]}
        web_search_options: {$ref: '#/components/schemas/ChatSearchParam'}
        service_tier: {$ref: '#/components/schemas/ServiceTierParam'}
        metadata: {$ref: '#/components/schemas/MetadataParam'}
        user: {$ref: '#/components/schemas/EndUserParam'}
        safety_identifier: {$ref: '#/components/schemas/EndUserParam'}
        store:
          type: [boolean, 'null']
          description: >-
            `true` keeps it as a response, and `false` removes it when its turn ends. Otherwise it is removed once no
            request has continued it for `ABX_AGENTS_IDLE_TIMEOUT`.
        stream: {type: [boolean, 'null']}
        stream_options:
          type: [object, 'null']
          additionalProperties: false
          properties:
            include_usage: {type: [boolean, 'null']}
            include_obfuscation: {$ref: '#/components/schemas/Unsupported'}
        n:
          enum: [1, null]
          x-refusal:
            code: agents.unsupported_parameter
            message: A turn has one answer, so n must be 1.
            only_with: chat_completions
            example: {operation: agents_chat_completions_create, param: n, merge: {n: 2}}
        temperature: {x-ignored: true, type: [number, 'null']}
        top_p: {x-ignored: true, type: [number, 'null']}
        frequency_penalty: {x-ignored: true, type: [number, 'null']}
        presence_penalty: {x-ignored: true, type: [number, 'null']}
        seed: {x-ignored: true, type: [number, 'null']}
        max_tokens: {x-ignored: true, $ref: '#/components/schemas/Count'}
        max_completion_tokens: {x-ignored: true, $ref: '#/components/schemas/Count'}
        top_logprobs: {x-ignored: true, $ref: '#/components/schemas/Count'}
        parallel_tool_calls: {x-ignored: true, type: [boolean, 'null']}
        prediction: {x-ignored: true, type: [object, 'null']}
        prompt_cache_key: {x-ignored: true, type: [string, 'null']}
        prompt_cache_retention: {x-ignored: true, type: [string, 'null']}
        prompt_cache_options: {x-ignored: true, type: [object, 'null']}
        modalities:
          enum: [null, [text]]
          x-refusal:
            code: agents.unsupported_parameter
            message: An agent answers only in text.
            only_with: chat_completions
            example: {operation: agents_chat_completions_create, param: modalities, merge: {modalities: [text, audio]}}
        stop: {$ref: '#/components/schemas/Unsupported'}
        logprobs: {$ref: '#/components/schemas/Unsupported'}
        logit_bias: {$ref: '#/components/schemas/Unsupported'}
        audio: {$ref: '#/components/schemas/Unsupported'}
        moderation: {$ref: '#/components/schemas/Unsupported'}
        functions: {$ref: '#/components/schemas/Unsupported'}
        function_call: {$ref: '#/components/schemas/Unsupported'}
    ChatMessageParam:
      type: object
      additionalProperties: false
      required: [role]
      properties:
        role:
          type: string
          enum: [system, developer, user, assistant, tool]
          x-refusal:
            code: agents.unsupported_input
            message: The role must be system, developer, user, assistant or tool.
            only_with: chat_completions
            example: {operation: agents_chat_completions_create, param: 'messages[0].role', merge: {messages: [{role: function, content: '3'}]}}
        content: {anyOf: [{type: [string, 'null']}, {type: array, items: {$ref: '#/components/schemas/ChatPartParam'}}]}
        name: {x-ignored: true, type: [string, 'null']}
        tool_call_id: {type: string}
        tool_calls: {type: [array, 'null'], items: {$ref: '#/components/schemas/ChatToolCall'}}
        refusal: {type: [string, 'null']}
        reasoning_content: {type: [string, 'null'], description: An earlier reply's. No model is told it again.}
        annotations: {$ref: '#/components/schemas/Unsupported'}
        audio: {$ref: '#/components/schemas/Unsupported'}
        function_call: {$ref: '#/components/schemas/Unsupported'}
        parsed: {description: What an SDK's `parse` made of the content.}
        provider_specific_fields: {type: [object, 'null'], description: What LiteLLM adds to a reply.}
      allOf:
        - if: {properties: {role: {const: tool}}}
          then: {required: [tool_call_id]}
          else: {not: {required: [tool_call_id]}}
        - if: {properties: {role: {const: assistant}}}
          else: {required: [content], properties: {content: {type: [string, array], minItems: 1}, tool_calls: {type: 'null'}}}
        - if: {properties: {role: {const: user}}}
          else: {properties: {content: {items: {properties: {type: {const: text}}}}}}
    ChatPartParam:
      type: object
      oneOf:
        - type: object
          additionalProperties: false
          required: [type, text]
          properties:
            type: {type: string, const: text}
            text: {type: string}
            prompt_cache_breakpoint: {$ref: '#/components/schemas/Unsupported'}
        - type: object
          additionalProperties: false
          required: [type, image_url]
          properties:
            type: {$ref: '#/components/schemas/ChatAttachmentType', const: image_url}
            image_url:
              type: object
              additionalProperties: false
              required: [url]
              properties:
                url:
                  type: string
                  pattern: '^data:image/(png|jpeg|gif|webp);base64,'
                  x-refusal:
                    code: agents.invalid_attachment
                    message: The image must be a base64 data URL of a PNG, JPEG, GIF or WebP. This server fetches nothing.
                    only_with: chat_completions
                    example:
                      operation: agents_chat_completions_create
                      param: messages[0].content[0].image_url.url
                      merge: {messages: [{role: user, content: [{type: image_url, image_url: {url: 'https://example.invalid/a.png'}}]}]}
                detail: {$ref: '#/components/schemas/DetailParam'}
            prompt_cache_breakpoint: {$ref: '#/components/schemas/Unsupported'}
        - type: object
          additionalProperties: false
          required: [type, file]
          properties:
            type: {$ref: '#/components/schemas/ChatAttachmentType', const: file}
            file:
              type: object
              additionalProperties: false
              properties:
                file_data: {type: string, description: 'Base64, bare or as a data URL.'}
                file_id: {type: string, minLength: 1}
                filename: {type: string, maxLength: 255}
              if: {required: [file_id]}
              then: {not: {required: [file_data]}}
              else: {required: [file_data]}
            prompt_cache_breakpoint: {$ref: '#/components/schemas/Unsupported'}
      x-refusal:
        code: agents.unsupported_input
        message: This server does not support that type of content.
        only_with: chat_completions
        example:
          operation: agents_chat_completions_create
          param: messages[0].content[0].type
          merge: {messages: [{role: user, content: [{type: input_audio}]}]}
    ChatAttachmentType:
      type: string
      allOf:
        - not: {}
          x-refusal:
            code: agents.feature_disabled
            message: Images and attached files are off.
            lifted_by: attachments
            only_with: chat_completions
            example:
              operation: agents_chat_completions_create
              param: messages[0].content[0].type
              body: {model: codex, messages: [{role: user, content: [{type: file, file: {file_id: file-unknown}}]}]}
    ChatToolParam:
      type: object
      oneOf:
        - type: object
          additionalProperties: false
          required: [type, function]
          properties:
            type: {const: function, $ref: '#/components/schemas/FunctionToolType'}
            function:
              type: object
              additionalProperties: false
              required: [name]
              properties:
                name: {$ref: '#/components/schemas/ToolName'}
                description: {type: [string, 'null']}
                parameters: {anyOf: [{$ref: '#/components/schemas/FunctionSchemaParam'}, {type: 'null'}]}
                strict: {x-ignored: true, type: [boolean, 'null']}
      x-refusal:
        code: agents.unsupported_tool
        message: A chat's tools must be functions.
        only_with: chat_completions
        example: {operation: agents_chat_completions_create, param: 'tools[0].type', merge: {tools: [{type: custom}]}}
    ChatToolChoiceParam:
      description: >-
        Any choice but `auto` leaves the model only the chosen functions, and so no shell. A server with
        `ABX_AGENTS_CLI_LOGIN` answers 400 `agents.unsupported_parameter` to those, and to `max_tool_calls`.
      allOf: [{$ref: '#/components/schemas/ToolChoiceIsAuto'}]
      anyOf:
        - {type: [string, 'null'], enum: [auto, none, required, null]}
        - type: object
          oneOf:
            - {$ref: '#/components/schemas/ChatFunctionChoice'}
            - type: object
              additionalProperties: false
              required: [type, allowed_tools]
              properties:
                type: {type: string, const: allowed_tools}
                allowed_tools:
                  type: object
                  additionalProperties: false
                  required: [mode, tools]
                  properties:
                    mode: {type: string, enum: [auto, required]}
                    tools: {type: array, minItems: 1, maxItems: 128, items: {$ref: '#/components/schemas/ChatFunctionChoice'}}
          x-refusal:
            code: agents.unsupported_parameter
            message: Only function tools can be chosen.
            only_with: chat_completions
            example: {operation: agents_chat_completions_create, param: tool_choice.type, merge: {tool_choice: {type: custom}}}
    ChatFunctionChoice:
      type: object
      additionalProperties: false
      required: [type, function]
      properties:
        type: {type: string, const: function}
        function: {type: object, additionalProperties: false, required: [name], properties: {name: {type: string}}}
    ChatFormatParam:
      type: object
      oneOf:
        - {$ref: '#/components/schemas/TextFormat'}
        - type: object
          additionalProperties: false
          required: [type]
          properties:
            type: {const: json_object, $ref: '#/components/schemas/JsonSchemaFormatType'}
        - type: object
          additionalProperties: false
          required: [type, json_schema]
          properties:
            type: {const: json_schema, $ref: '#/components/schemas/JsonSchemaFormatType'}
            json_schema:
              description: The answer is always checked against the schema, whatever `strict` says.
              type: object
              additionalProperties: false
              required: [name, schema]
              properties:
                name: {type: string}
                schema: {$ref: '#/components/schemas/JsonSchema', x-json-schema: true}
                description: {type: [string, 'null']}
                strict: {type: [boolean, 'null']}
    ChatSearchParam:
      description: Gives the agent the `web_search` tool.
      type: [object, 'null']
      additionalProperties: false
      properties:
        search_context_size: {$ref: '#/components/schemas/SearchContextSize'}
        user_location:
          type: [object, 'null']
          additionalProperties: false
          required: [type, approximate]
          properties:
            type: {type: string, const: approximate}
            approximate: {$ref: '#/components/schemas/SearchLocation'}
      allOf:
        - type: 'null'
          x-refusal:
            code: agents.feature_disabled
            message: Web search is off.
            lifted_by: agent_options
            example: {operation: agents_definitions_create, param: 'tools[0].type', body: {model: codex, tools: [{type: web_search}]}}
    ChatToolCall:
      type: object
      additionalProperties: false
      required: [id, type, function]
      properties:
        index: {type: [integer, 'null'], description: In a chunk.}
        id: {type: string}
        type:
          type: string
          const: function
          x-refusal:
            code: agents.unsupported_input
            message: A chat's tool calls must be those of functions.
            only_with: chat_completions
            example:
              operation: agents_chat_completions_create
              param: messages[0].tool_calls[0].type
              merge: {messages: [{role: assistant, tool_calls: [{id: call_1, type: custom}]}]}
        function:
          type: object
          additionalProperties: false
          required: [name, arguments]
          properties:
            name: {type: string, minLength: 1}
            arguments: {type: string, description: JSON text.}
            parsed_arguments: {description: What an SDK's `parse` made of the arguments.}
    ChatReply:
      description: A turn's answers, with a blank line between them. With a `response_format`, only the last.
      type: object
      additionalProperties: false
      properties:
        role: {type: string, const: assistant}
        content: {type: [string, 'null']}
        reasoning_content: {type: string}
        refusal: {type: 'null'}
        tool_calls: {type: array, items: {$ref: '#/components/schemas/ChatToolCall'}}
    ChatCompletion:
      type: object
      additionalProperties: false
      required: [id, object, created, model, choices, usage, x_agent_sandbox]
      properties:
        id: {type: string, examples: [chatcmpl-0f8fad5bd9cb469fa16570867728950e]}
        object: {type: string, const: chat.completion}
        created: {$ref: '#/components/schemas/Timestamp'}
        model: {type: string}
        choices:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [index, message, logprobs, finish_reason]
            properties:
              index: {type: integer, const: 0}
              message: {$ref: '#/components/schemas/ChatReply'}
              logprobs: {type: 'null'}
              finish_reason: {type: string, enum: [stop, tool_calls]}
        usage: {$ref: '#/components/schemas/ChatUsage'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ChatChunk:
      type: object
      additionalProperties: false
      required: [id, object, created, model, choices]
      properties:
        id: {type: string}
        object: {type: string, const: chat.completion.chunk}
        created: {$ref: '#/components/schemas/Timestamp'}
        model: {type: string}
        choices:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [index, delta, logprobs, finish_reason]
            properties:
              index: {type: integer, const: 0}
              delta: {$ref: '#/components/schemas/ChatReply'}
              logprobs: {type: 'null'}
              finish_reason: {type: [string, 'null'], enum: [stop, tool_calls, null]}
        usage: {$ref: '#/components/schemas/ChatUsage'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker', description: On the first chunk.}
    ChatFrame:
      description: One server-sent event. The last one's data is `[DONE]`, which is no JSON.
      type: object
      required: [data]
      properties:
        data:
          type: string
          contentMediaType: application/json
          contentSchema: {oneOf: [{$ref: '#/components/schemas/ChatChunk'}, {$ref: '#/components/schemas/ErrorResponse'}]}
    ChatUsage:
      description: What the CLI reported for all of the turn's model calls, or zeros.
      type: object
      additionalProperties: false
      required: [prompt_tokens, prompt_tokens_details, completion_tokens, completion_tokens_details, total_tokens]
      properties:
        prompt_tokens: {type: integer}
        prompt_tokens_details: {type: object, additionalProperties: false, properties: {cached_tokens: {type: integer}}}
        completion_tokens: {type: integer}
        completion_tokens_details: {type: object, additionalProperties: false, properties: {reasoning_tokens: {type: integer}}}
        total_tokens: {type: integer}

    # Responses: requests

    ResponseCreate:
      description: |
        `model` may also be a definition's id. A parameter marked `x-ignored` only tunes or labels a
        model call, which the CLI makes itself; the answer names it in `X-Agent-Sandbox-Ignored-Params`.
      type: object
      additionalProperties: false
      allOf: [{$ref: '#/components/schemas/InputOrConversation'}, {$ref: '#/components/schemas/OneHistory'}]
      properties:
        model: {$ref: '#/components/schemas/ModelParam'}
        adapter: {$ref: '#/components/schemas/AdapterParam'}
        runtime: {$ref: '#/components/schemas/AdapterParam'}
        input: {$ref: '#/components/schemas/ResponseInputParam'}
        instructions: {type: [string, 'null'], description: For this response only; the next does not inherit them.}
        previous_response_id: {$ref: '#/components/schemas/IdParam', description: Continue that response's conversation.}
        metadata: {$ref: '#/components/schemas/MetadataParam'}
        store: {type: [boolean, 'null'], description: '`false` removes the response when its turn ends.'}
        tools: {type: [array, 'null'], maxItems: 128, items: {$ref: '#/components/schemas/ResponseToolParam'}}
        tool_choice: {$ref: '#/components/schemas/ToolChoiceParam'}
        reasoning: {$ref: '#/components/schemas/ResponseReasoningParam'}
        text: {$ref: '#/components/schemas/ResponseTextParam'}
        service_tier: {$ref: '#/components/schemas/ServiceTierParam'}
        include: {$ref: '#/components/schemas/IncludeParam'}
        conversation: {$ref: '#/components/schemas/ConversationParam'}
        prompt: {$ref: '#/components/schemas/PromptParam'}
        temperature: {x-ignored: true, type: [number, 'null']}
        top_p: {x-ignored: true, type: [number, 'null']}
        frequency_penalty: {x-ignored: true, type: [number, 'null']}
        presence_penalty: {x-ignored: true, type: [number, 'null']}
        top_logprobs: {x-ignored: true, $ref: '#/components/schemas/Count'}
        max_output_tokens: {x-ignored: true, $ref: '#/components/schemas/Count'}
        parallel_tool_calls: {x-ignored: true, type: [boolean, 'null']}
        truncation: {x-ignored: true, type: [string, 'null'], enum: [auto, disabled, null]}
        user: {$ref: '#/components/schemas/EndUserParam'}
        safety_identifier: {$ref: '#/components/schemas/EndUserParam'}
        prompt_cache_key: {x-ignored: true, type: [string, 'null']}
        prompt_cache_retention: {x-ignored: true, type: [string, 'null']}
        prompt_cache_options: {x-ignored: true, $ref: '#/components/schemas/ResponseCacheOptionsParam'}
        stream_options: {x-ignored: true, type: [object, 'null']}
        max_tool_calls: {$ref: '#/components/schemas/MaxToolCallsParam'}
        context_management: {$ref: '#/components/schemas/Unsupported'}
        background_options: {$ref: '#/components/schemas/Unsupported'}
        access_programs: {$ref: '#/components/schemas/Unsupported'}
        storage_routing: {$ref: '#/components/schemas/Unsupported'}
        moderation: {$ref: '#/components/schemas/Unsupported'}
        image: {$ref: '#/components/schemas/Unsupported'}
        stream: {type: [boolean, 'null'], description: Answer with live events.}
        background: {type: [boolean, 'null'], description: 'Answer at once, and let the turn run on.'}
      if: {required: [store], properties: {store: {const: false}}}
      then:
        properties:
          background:
            enum: [false, null]
            x-refusal:
              code: agents.conflicting_parameters
              message: A background response must be stored, or nobody could read it.
              example: {operation: agents_responses_create, param: background, body: {input: Hello, background: true, store: false}}
    ResponseCreateEvent:
      description: Starts a response, as `POST /v1/responses` does with `stream`.
      type: object
      additionalProperties: false
      required: [type]
      allOf: [{$ref: '#/components/schemas/InputOrConversation'}, {$ref: '#/components/schemas/OneHistory'}]
      properties:
        type: {type: string, const: response.create}
        stream_id: {type: [string, 'null'], maxLength: 256, description: Repeated on this response's events.}
        model: {$ref: '#/components/schemas/ModelParam'}
        adapter: {$ref: '#/components/schemas/AdapterParam'}
        runtime: {$ref: '#/components/schemas/AdapterParam'}
        input: {$ref: '#/components/schemas/ResponseInputParam'}
        instructions: {type: [string, 'null'], description: For this response only; the next does not inherit them.}
        previous_response_id: {$ref: '#/components/schemas/IdParam', description: Continue that response's conversation.}
        metadata: {$ref: '#/components/schemas/MetadataParam'}
        store: {type: [boolean, 'null'], description: '`false` removes the response when its turn ends.'}
        tools: {type: [array, 'null'], maxItems: 128, items: {$ref: '#/components/schemas/ResponseToolParam'}}
        tool_choice: {$ref: '#/components/schemas/ToolChoiceParam'}
        reasoning: {$ref: '#/components/schemas/ResponseReasoningParam'}
        text: {$ref: '#/components/schemas/ResponseTextParam'}
        service_tier: {$ref: '#/components/schemas/ServiceTierParam'}
        include: {$ref: '#/components/schemas/IncludeParam'}
        conversation: {$ref: '#/components/schemas/ConversationParam'}
        prompt: {$ref: '#/components/schemas/PromptParam'}
        temperature: {x-ignored: true, type: [number, 'null']}
        top_p: {x-ignored: true, type: [number, 'null']}
        frequency_penalty: {x-ignored: true, type: [number, 'null']}
        presence_penalty: {x-ignored: true, type: [number, 'null']}
        top_logprobs: {x-ignored: true, $ref: '#/components/schemas/Count'}
        max_output_tokens: {x-ignored: true, $ref: '#/components/schemas/Count'}
        parallel_tool_calls: {x-ignored: true, type: [boolean, 'null']}
        truncation: {x-ignored: true, type: [string, 'null'], enum: [auto, disabled, null]}
        user: {$ref: '#/components/schemas/EndUserParam'}
        safety_identifier: {$ref: '#/components/schemas/EndUserParam'}
        prompt_cache_key: {x-ignored: true, type: [string, 'null']}
        prompt_cache_retention: {x-ignored: true, type: [string, 'null']}
        prompt_cache_options: {x-ignored: true, $ref: '#/components/schemas/ResponseCacheOptionsParam'}
        stream_options: {x-ignored: true, type: [object, 'null']}
        max_tool_calls: {$ref: '#/components/schemas/MaxToolCallsParam'}
        context_management: {$ref: '#/components/schemas/Unsupported'}
        background_options: {$ref: '#/components/schemas/Unsupported'}
        access_programs: {$ref: '#/components/schemas/Unsupported'}
        storage_routing: {$ref: '#/components/schemas/Unsupported'}
        moderation: {$ref: '#/components/schemas/Unsupported'}
        image: {$ref: '#/components/schemas/Unsupported'}
        stream: {type: [boolean, 'null'], enum: [true, null]}
        generate: {type: [boolean, 'null'], enum: [true, null]}
        background: {$ref: '#/components/schemas/Unsupported'}
    ResponseSteerEvent:
      description: Queues a response after the running one. With the `steering` feature, the input joins the running one.
      type: object
      additionalProperties: false
      required: [type, previous_response_id, input]
      properties:
        type: {type: string, const: response.steer}
        previous_response_id: {type: string}
        input: {$ref: '#/components/schemas/SteerInput'}
        model: {description: 'Steering changes no setting. With this, it comes back in `response.steer.failed`.'}
        instructions: {description: As `model`.}
        tools: {description: As `model`.}
    SteerInput:
      anyOf:
        - {type: string, minLength: 1}
        - type: array
          minItems: 1
          items: {allOf: [{$ref: '#/components/schemas/ResponseMessageParam'}, {properties: {role: {const: user}}}]}
    ResponsesClientEvent:
      type: object
      oneOf: [{$ref: '#/components/schemas/ResponseCreateEvent'}, {$ref: '#/components/schemas/ResponseSteerEvent'}]
    ResponseCompact:
      type: object
      additionalProperties: false
      properties:
        previous_response_id: {$ref: '#/components/schemas/IdParam', description: The latest response of the conversation.}
        model: {anyOf: [{$ref: '#/components/schemas/ModelParam'}, {type: 'null'}]}
        input:
          anyOf: [{$ref: '#/components/schemas/ResponseInputParam'}, {type: 'null'}]
          allOf:
            - enum: [null, []]
              x-refusal:
                code: agents.feature_disabled
                message: Only a stored conversation can be compacted. Use previous_response_id.
                lifted_by: history
                example: {operation: agents_responses_compact, param: input, body: {model: codex, input: Hello}}
        instructions: {type: [string, 'null']}
        reasoning: {$ref: '#/components/schemas/ResponseReasoningParam'}
        tools:
          type: [array, 'null']
          description: Named as ignored, since a summary is written with no tools.
          maxItems: 128
          items: {$ref: '#/components/schemas/ResponseToolParam'}
        service_tier: {$ref: '#/components/schemas/ServiceTierParam'}
        safety_identifier: {type: [string, 'null'], description: Named as ignored. The conversation keeps its user.}
        prompt_cache_key: {x-ignored: true, type: [string, 'null']}
        prompt_cache_retention: {x-ignored: true, type: [string, 'null']}
        prompt_cache_options: {x-ignored: true, $ref: '#/components/schemas/ResponseCacheOptionsParam'}
        image: {$ref: '#/components/schemas/Unsupported'}
      if: {required: [input], properties: {input: {type: [string, array], minItems: 1}}}
      then:
        if: {required: [previous_response_id], properties: {previous_response_id: {type: string}}}
        else: {required: [model]}
      else:
        required: [previous_response_id]
        properties:
          previous_response_id: {type: string}
          instructions: {$ref: '#/components/schemas/Unsupported'}
          reasoning: {$ref: '#/components/schemas/Unsupported'}
          tools: {$ref: '#/components/schemas/Unsupported'}
    InputTokenCountParam:
      type: object
      additionalProperties: false
      allOf: [{$ref: '#/components/schemas/OneHistory'}]
      properties:
        model: {anyOf: [{$ref: '#/components/schemas/ModelParam'}, {type: 'null'}]}
        input: {anyOf: [{$ref: '#/components/schemas/ResponseInputParam'}, {type: 'null'}]}
        instructions: {type: [string, 'null']}
        previous_response_id: {$ref: '#/components/schemas/IdParam'}
        conversation: {$ref: '#/components/schemas/ConversationParam'}
        tools: {type: [array, 'null'], maxItems: 128, items: {$ref: '#/components/schemas/ResponseToolParam'}}
        tool_choice: {$ref: '#/components/schemas/ToolChoiceParam'}
        reasoning: {$ref: '#/components/schemas/ResponseReasoningParam'}
        text: {$ref: '#/components/schemas/ResponseTextParam'}
        parallel_tool_calls: {x-ignored: true, type: [boolean, 'null']}
        truncation: {x-ignored: true, type: [string, 'null'], enum: [auto, disabled, null]}
        personality: {$ref: '#/components/schemas/Unsupported'}
        access_programs: {$ref: '#/components/schemas/Unsupported'}
    InputOrConversation:
      description: A conversation's own items can stand for the input.
      if: {required: [conversation], properties: {conversation: {type: [string, object]}}}
      else: {required: [input], properties: {input: {minItems: 1}}}
    OneHistory:
      if: {required: [previous_response_id], properties: {previous_response_id: {type: string}}}
      then:
        properties:
          conversation:
            allOf:
              - type: 'null'
                x-refusal:
                  code: agents.conflicting_parameters
                  message: Send conversation or previous_response_id, not both.
                  only_with: history
                  example:
                    operation: agents_responses_create
                    param: conversation
                    body: {input: Hello, conversation: conv_1, previous_response_id: resp_1}
    ConversationCreate:
      type: object
      additionalProperties: false
      properties:
        items: {type: [array, 'null'], maxItems: 20, items: {$ref: '#/components/schemas/ResponseItemParam'}}
        metadata: {$ref: '#/components/schemas/MetadataParam'}
        safety_identifier: {type: [string, 'null'], description: 'The user of its responses, until one names another.'}
    ConversationUpdate:
      type: object
      additionalProperties: false
      required: [metadata]
      properties:
        metadata: {$ref: '#/components/schemas/MetadataParam'}
    ConversationItemsCreate:
      type: object
      additionalProperties: false
      required: [items]
      properties:
        items: {type: array, minItems: 1, maxItems: 20, items: {$ref: '#/components/schemas/ResponseItemParam'}}
    EndUserParam:
      type: [string, 'null']
      description: >-
        Names an end user, who has a workspace of their own. A conversation keeps its user until it names another. If
        the operator has set `ABX_AGENTS_RESPONSES_WORKSPACE`, all share that, and this is named as ignored.
    ConversationParam:
      description: Its items come before the input. When the response completes, its input and output are added.
      anyOf:
        - {type: string, minLength: 1}
        - {type: object, additionalProperties: false, required: [id], properties: {id: {type: string}}}
        - {type: 'null'}
      allOf:
        - type: 'null'
          x-refusal:
            code: agents.feature_disabled
            message: Conversations are off. Use previous_response_id.
            lifted_by: history
            example: {operation: agents_responses_create, param: conversation, body: {input: Hello, conversation: conv_1}}
    PromptParam:
      type: 'null'
      x-refusal:
        code: agents.unsupported_parameter
        message: This server has no stored prompts. Use instructions, or a saved agent as the model.
        example: {operation: agents_responses_create, param: prompt, body: {input: Hello, prompt: {id: pmpt_1}}}
    IncludeParam:
      description: SDKs' tool runners ask for these by themselves. No item has more to show, so it is named as ignored.
      type: [array, 'null']
      allOf:
        - enum: [null, []]
          x-refusal:
            code: agents.unsupported_parameter
            message: A CLI turn has no further data to include.
            lifted_by: agent_options
            example: {operation: agents_responses_create, param: include, body: {input: Hello, include: [reasoning.encrypted_content]}}
        - not: {type: array, contains: {const: message.output_text.logprobs}}
          x-refusal:
            code: agents.unsupported_parameter
            message: A CLI turn has no log probabilities.
            only_with: agent_options
            example: {operation: agents_responses_create, param: include, body: {input: Hello, include: [message.output_text.logprobs]}}
      items:
        type: string
        enum:
          [reasoning.encrypted_content, web_search_call.action.sources, web_search_call.results, file_search_call.results,
           code_interpreter_call.outputs, computer_call_output.output.image_url, message.input_image.image_url,
           message.output_text.logprobs]
    ToolChoiceParam:
      anyOf: [{$ref: '#/components/schemas/ToolChoice'}, {type: 'null'}]
      allOf: [{$ref: '#/components/schemas/ToolChoiceIsAuto'}]
    MaxToolCallsParam:
      description: How many calls the model may make of tools other than functions. After those, it is offered only the functions.
      allOf: [{$ref: '#/components/schemas/Count'}, {$ref: '#/components/schemas/AgentOption'}]
    ToolChoiceIsAuto:
      allOf:
        - enum: [auto, null]
          x-refusal:
            code: agents.unsupported_parameter
            message: The tool choice must be auto, because the CLI chooses its own tools.
            lifted_by: function_tools
            example: {operation: agents_responses_create, param: tool_choice, body: {input: Hello, tool_choice: none}}
    ToolChoice:
      description: Any choice but `auto` leaves the model only the chosen functions, and so no shell.
      anyOf:
        - {type: string, enum: [auto, none, required]}
        - type: object
          oneOf: [{$ref: '#/components/schemas/FunctionChoice'}, {$ref: '#/components/schemas/AllowedToolsChoice'}]
          x-refusal:
            code: agents.unsupported_parameter
            message: Only function tools can be chosen.
            only_with: function_tools
            example: {operation: agents_responses_create, param: tool_choice.type, body: {input: Hello, tool_choice: {type: shell}}}
    FunctionChoice:
      type: object
      additionalProperties: false
      required: [type, name]
      properties:
        type: {type: string, const: function}
        name: {type: string}
    AllowedToolsChoice:
      type: object
      additionalProperties: false
      required: [type, mode, tools]
      properties:
        type: {type: string, const: allowed_tools}
        mode: {type: string, enum: [auto, required]}
        tools: {type: array, minItems: 1, maxItems: 128, items: {$ref: '#/components/schemas/FunctionChoice'}}
    ResponseReasoningParam:
      type: [object, 'null']
      additionalProperties: false
      properties:
        effort: {$ref: '#/components/schemas/EffortParam'}
        summary: {$ref: '#/components/schemas/SummaryParam'}
        context: {x-ignored: true, type: [string, 'null'], enum: [auto, current_turn, all_turns, null]}
        mode:
          type: [string, 'null']
          enum: [standard, null]
          x-refusal:
            code: agents.unsupported_parameter
            message: The CLIs reason only in the standard mode.
            example: {operation: agents_responses_create, param: reasoning.mode, body: {input: Hello, reasoning: {mode: pro}}}
        generate_summary: {$ref: '#/components/schemas/Unsupported'}
        experimental: {$ref: '#/components/schemas/Unsupported'}
    ResponseTextParam:
      type: [object, 'null']
      additionalProperties: false
      properties:
        format: {anyOf: [{$ref: '#/components/schemas/ResponseFormatParam'}, {type: 'null'}]}
        verbosity:
          description: Takes effect on Codex with the `agent_options` feature. Otherwise it is ignored, and named as such.
          type: [string, 'null']
          enum: [low, medium, high, null]
    ResponseFormatParam:
      type: object
      oneOf: [{$ref: '#/components/schemas/TextFormat'}, {$ref: '#/components/schemas/ResponseJsonSchemaFormatParam'}]
      x-refusal:
        code: agents.unsupported_parameter
        message: This server does not support that text format.
        example: {operation: agents_responses_create, param: text.format.type, body: {input: Hello, text: {format: {type: json_object}}}}
    ResponseJsonSchemaFormatParam:
      description: The answer is always checked against the schema, whatever `strict` says.
      type: object
      additionalProperties: false
      required: [type, name, schema]
      properties:
        type: {const: json_schema, $ref: '#/components/schemas/JsonSchemaFormatType'}
        name: {type: string}
        schema: {$ref: '#/components/schemas/JsonSchema', x-json-schema: true}
        description: {type: [string, 'null']}
        strict: {type: [boolean, 'null']}
    ResponseToolParam:
      type: object
      oneOf:
        - $ref: '#/components/schemas/ResponseMcpToolParam'
        - $ref: '#/components/schemas/ResponseFunctionToolParam'
        - $ref: '#/components/schemas/ResponseWebSearchToolParam'
        - $ref: '#/components/schemas/ResponseToolSearchParam'
        - $ref: '#/components/schemas/ProgrammaticToolParam'
        - $ref: '#/components/schemas/ResponseShellToolParam'
      x-refusal:
        code: agents.unsupported_tool
        message: This server does not support that type of tool.
        example: {operation: agents_responses_create, param: 'tools[0].type', body: {input: Hello, tools: [{type: code_interpreter}]}}
    ResponseMcpToolParam:
      type: object
      additionalProperties: false
      required: [type, server_label, server_url]
      properties:
        type: {type: string, const: mcp}
        server_label: {$ref: '#/components/schemas/ToolName'}
        server_url: {$ref: '#/components/schemas/Url'}
        headers: {$ref: '#/components/schemas/HeadersParam'}
        authorization: {$ref: '#/components/schemas/HeaderSecret'}
        allowed_tools: {anyOf: [{$ref: '#/components/schemas/AllowedToolsParam'}, {$ref: '#/components/schemas/ToolFilterParam'}]}
        require_approval:
          $ref: '#/components/schemas/RequireApprovalParam'
          description: The default is `always` with the `agent_options` feature, and `never` without it.
        server_description: {x-ignored: true, type: [string, 'null'], $ref: '#/components/schemas/AgentOption'}
        connector_id: {$ref: '#/components/schemas/Unsupported'}
        tunnel_id: {$ref: '#/components/schemas/Unsupported'}
        defer_loading: {$ref: '#/components/schemas/DeferParam'}
        allowed_callers: {$ref: '#/components/schemas/CallersParam'}
    ToolFilterParam:
      type: object
      additionalProperties: false
      properties:
        tool_names: {$ref: '#/components/schemas/AllowedToolsParam'}
        read_only:
          type: 'null'
          x-refusal:
            code: agents.unsupported_parameter
            message: An MCP server's tools can be allowed only by name. Use tool_names.
            example:
              operation: agents_responses_create
              param: tools[0].allowed_tools.read_only
              body: {input: Hello, tools: [{type: mcp, server_label: docs, server_url: $mcp_url, allowed_tools: {read_only: true}}]}
    Callers:
      type: [array, 'null']
      description: Who may call it, of the model itself and the scripts that it writes.
      minItems: 1
      maxItems: 2
      items: {type: string, enum: [direct, programmatic]}
    CallersParam:
      allOf:
        - $ref: '#/components/schemas/Callers'
        - enum: [null, [direct]]
          x-refusal:
            code: agents.unsupported_parameter
            message: Programmatic tool calling is off.
            lifted_by: agent_options
            example:
              operation: agents_responses_create
              param: tools[0].allowed_callers
              body: {input: Hello, tools: [{type: mcp, server_label: docs, server_url: $mcp_url, allowed_callers: [programmatic]}]}
    ResponseToolSearchParam:
      description: The CLI's own search for deferred tools.
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type: {const: tool_search, $ref: '#/components/schemas/ToolOptionType'}
        execution:
          type: [string, 'null']
          enum: [server, null]
          x-refusal:
            code: agents.unsupported_parameter
            message: The CLI runs the search itself. List the tools with defer_loading, and leave execution out.
            only_with: agent_options
            example:
              operation: agents_responses_create
              param: tools[0].execution
              body: {input: Hello, tools: [{type: tool_search, execution: client}]}
        description: {$ref: '#/components/schemas/Unsupported'}
        parameters: {$ref: '#/components/schemas/Unsupported'}
    ResponseFunctionToolParam:
      description: A call ends the response. The next response takes its output, and the CLI's turn goes on.
      type: object
      additionalProperties: false
      required: [type, name]
      properties:
        type: {const: function, $ref: '#/components/schemas/FunctionToolType'}
        name: {$ref: '#/components/schemas/ToolName'}
        description: {type: [string, 'null']}
        parameters: {anyOf: [{$ref: '#/components/schemas/FunctionSchemaParam'}, {type: 'null'}]}
        strict: {x-ignored: true, type: [boolean, 'null']}
        allowed_callers: {$ref: '#/components/schemas/CallersParam'}
        defer_loading: {$ref: '#/components/schemas/DeferParam'}
        output_schema: {type: [object, 'null'], description: Shown to the model., $ref: '#/components/schemas/AgentOption'}
        async: {$ref: '#/components/schemas/Unsupported'}
    ResponseWebSearchToolParam:
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type:
          enum: [web_search, web_search_2025_08_26, web_search_preview, web_search_preview_2025_03_11]
          $ref: '#/components/schemas/WebSearchToolType'
        search_context_size: {$ref: '#/components/schemas/SearchContextSize'}
        external_web_access: {type: [boolean, 'null'], description: '`false` searches only a cache.'}
        filters:
          type: [object, 'null']
          additionalProperties: false
          properties:
            allowed_domains: {$ref: '#/components/schemas/SearchDomains'}
            blocked_domains: {$ref: '#/components/schemas/Unsupported'}
        user_location: {$ref: '#/components/schemas/SearchLocation'}
        image_settings: {$ref: '#/components/schemas/Unsupported'}
        search_content_types: {$ref: '#/components/schemas/Unsupported'}
    SdkItemType:
      type: string
      allOf:
        - not: {}
          x-refusal:
            code: agents.feature_disabled
            message: Commands and tool calls have this server's own types.
            lifted_by: sdk_items
            example:
              operation: agents_responses_create
              param: tools[0].type
              body: {input: Hello, tools: [{type: shell, environment: {type: container_auto}}]}
    ResponseShellToolParam:
      description: The CLI always has a shell. With this tool, its commands are `shell_call` and `shell_call_output` items.
      type: object
      additionalProperties: false
      required: [type, environment]
      properties:
        type: {const: shell, $ref: '#/components/schemas/SdkItemType'}
        environment:
          type: object
          additionalProperties: false
          required: [type]
          properties:
            type:
              type: string
              const: container_auto
              x-refusal:
                code: agents.unsupported_tool
                message: Commands run in the server's own sandbox, so the environment must be container_auto.
                only_with: sdk_items
                example:
                  operation: agents_responses_create
                  param: tools[0].environment.type
                  body: {input: Hello, tools: [{type: shell, environment: {type: local}}]}
            file_ids: {$ref: '#/components/schemas/Unsupported'}
            memory_limit: {$ref: '#/components/schemas/Unsupported'}
            network_policy: {$ref: '#/components/schemas/Unsupported'}
            skills: {$ref: '#/components/schemas/Unsupported'}
        allowed_callers: {$ref: '#/components/schemas/CallersParam'}
    ResponseInputParam:
      anyOf:
        - {type: string, minLength: 1}
        - description: Earlier output may always come along with a function's output, as agent loops send it.
          type: array
          items: {$ref: '#/components/schemas/ResponseItemParam'}
          if: {contains: {type: object, required: [type], properties: {type: {const: function_call_output}}}}
          else: {items: {$ref: '#/components/schemas/NoHistory'}}
    NoHistory:
      description: Earlier output needs the `history` feature.
      properties:
        role:
          allOf:
            - not: {const: assistant}
              x-refusal:
                code: agents.feature_disabled
                message: Assistant history is off. Use previous_response_id.
                lifted_by: history
                example:
                  operation: agents_responses_create
                  param: input[0].role
                  body: {input: [{role: assistant, content: Hello}, {role: user, content: Again}]}
        type:
          allOf:
            - not: {enum: [reasoning, command_execution, mcp_call, tool_call, compaction, shell_call, shell_call_output, web_search_call]}
              x-refusal:
                code: agents.feature_disabled
                message: Earlier output cannot be sent as input. Use previous_response_id.
                lifted_by: history
                example:
                  operation: agents_responses_create
                  param: input[0].type
                  body: {input: [{type: reasoning, summary: []}, {role: user, content: Again}]}
    ResponseItemParam:
      type: object
      oneOf:
        - $ref: '#/components/schemas/ResponseMessageParam'
        - $ref: '#/components/schemas/FunctionCallParam'
        - $ref: '#/components/schemas/FunctionCallOutputParam'
        - $ref: '#/components/schemas/EarlierReasoningParam'
        - $ref: '#/components/schemas/EarlierCommandParam'
        - $ref: '#/components/schemas/EarlierMcpCallParam'
        - $ref: '#/components/schemas/ApprovalRequestParam'
        - $ref: '#/components/schemas/ApprovalResponseParam'
        - $ref: '#/components/schemas/EarlierToolCallParam'
        - $ref: '#/components/schemas/EarlierCompactionParam'
        - $ref: '#/components/schemas/EarlierShellCallParam'
        - $ref: '#/components/schemas/EarlierShellOutputParam'
        - $ref: '#/components/schemas/EarlierWebSearchParam'
        - $ref: '#/components/schemas/ItemReferenceParam'
      x-refusal:
        code: agents.unsupported_input
        message: This server does not support that type of input item.
        example: {operation: agents_responses_create, param: 'input[0].type', body: {input: [{type: computer_call}]}}
    ItemReferenceParam:
      description: Stands for an item of a stored response's output.
      type: object
      additionalProperties: false
      required: [type, id]
      properties:
        type:
          type: string
          const: item_reference
          allOf:
            - not: {}
              x-refusal:
                code: agents.unsupported_input
                message: Item references are off. Use previous_response_id.
                lifted_by: history
                example: {operation: agents_responses_create, param: 'input[0].type', body: {input: [{type: item_reference, id: msg_1}]}}
        id: {type: string}
    ResponseMessageParam:
      type: object
      additionalProperties: false
      required: [role, content]
      properties:
        type: {type: string, const: message}
        role: {type: string, enum: [user, system, developer, assistant]}
        content:
          anyOf:
            - {type: string}
            - {type: array, minItems: 1, items: {$ref: '#/components/schemas/ResponsePartParam'}}
        id: {type: [string, 'null']}
        status: {type: [string, 'null']}
        phase: {$ref: '#/components/schemas/Phase'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
      if: {properties: {role: {const: assistant}}}
      then: {properties: {content: {items: {properties: {type: {enum: [output_text, input_text]}}}}}}
      else: {properties: {content: {items: {properties: {type: {not: {const: output_text}}}}}}}
    ResponsePartParam:
      type: object
      oneOf:
        - $ref: '#/components/schemas/InputTextParam'
        - $ref: '#/components/schemas/InputImageParam'
        - $ref: '#/components/schemas/InputFileParam'
        - $ref: '#/components/schemas/OutputTextParam'
      x-refusal:
        code: agents.unsupported_input
        message: This server does not support that type of content.
        example:
          operation: agents_responses_create
          param: input[0].content[0].type
          body: {input: [{role: user, content: [{type: input_audio}]}]}
    OutputTextParam:
      description: Part of an earlier answer.
      type: object
      additionalProperties: false
      required: [type, text]
      properties:
        type: {type: string, const: output_text}
        text: {type: string}
        annotations: {type: [array, 'null'], items: {type: object}}
        logprobs: {type: [array, 'null'], items: {type: object}}
        parsed: {description: What an SDK's `parse` made of the text.}
    EarlierReasoningParam:
      type: object
      additionalProperties: false
      required: [type, summary]
      properties:
        type: {type: string, const: reasoning}
        summary: {type: array, items: {$ref: '#/components/schemas/SummaryText'}}
        content: {$ref: '#/components/schemas/Unsupported'}
        encrypted_content: {$ref: '#/components/schemas/Unsupported'}
        id: {type: [string, 'null']}
        status: {type: [string, 'null']}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    EarlierCommandParam:
      type: object
      additionalProperties: false
      required: [type, command]
      properties:
        type: {type: string, const: command_execution}
        command: {type: string}
        cwd: {type: [string, 'null']}
        output: {type: [string, 'null']}
        exit_code: {type: [integer, 'null'], minimum: -2147483648, maximum: 4294967295}
        duration_ms: {$ref: '#/components/schemas/Count'}
        id: {type: [string, 'null']}
        status: {type: [string, 'null']}
        content: {enum: [null, []]}
        role: {type: 'null', description: What an SDK adds to an item that it took for a message.}
        phase: {type: 'null'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ApprovalItemType:
      type: string
      allOf:
        - not: {}
          x-refusal:
            code: agents.unsupported_input
            message: MCP calls run without approval.
            lifted_by: agent_options
            example:
              operation: agents_responses_create
              param: input[0].type
              body: {input: [{type: mcp_approval_response, approval_request_id: mcpr_1, approve: false}]}
    ApprovalRequestParam:
      type: object
      additionalProperties: false
      required: [type, id, server_label, name, arguments]
      properties:
        type: {const: mcp_approval_request, $ref: '#/components/schemas/ApprovalItemType'}
        id: {type: string, pattern: '^[A-Za-z0-9_-]{1,128}$'}
        server_label: {type: string, minLength: 1}
        name: {type: string}
        arguments: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ApprovalResponseParam:
      type: object
      additionalProperties: false
      required: [type, approval_request_id, approve]
      properties:
        type: {const: mcp_approval_response, $ref: '#/components/schemas/ApprovalItemType'}
        approval_request_id: {type: string, pattern: '^[A-Za-z0-9_-]{1,128}$'}
        approve: {type: boolean}
        reason: {type: [string, 'null'], description: The model is told that of a denial.}
        id: {type: [string, 'null']}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    EarlierMcpCallParam:
      type: object
      additionalProperties: false
      required: [type, server_label, name, arguments]
      properties:
        type: {type: string, const: mcp_call}
        server_label: {type: string}
        name: {type: string}
        arguments: {type: string}
        output: {type: [string, 'null']}
        error: {$ref: '#/components/schemas/McpCallErrorParam'}
        approval_request_id: {type: [string, 'null']}
        id: {type: [string, 'null']}
        status: {type: [string, 'null']}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    McpCallErrorParam:
      type: [object, 'null']
      additionalProperties: false
      required: [type]
      properties:
        type: {type: string, enum: [mcp_tool_execution_error, mcp_protocol_error, http_error]}
        content: {description: What the tool said.}
        code: {type: integer}
        message: {type: string}
    EarlierToolCallParam:
      type: object
      additionalProperties: false
      required: [type, tool_name, arguments]
      properties:
        type: {type: string, const: tool_call}
        tool_name: {type: string}
        arguments: {type: string}
        output: {type: [string, 'null']}
        id: {type: [string, 'null']}
        status: {type: [string, 'null']}
        content: {enum: [null, []]}
        role: {type: 'null', description: What an SDK adds to an item that it took for a message.}
        phase: {type: 'null'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    EarlierCompactionParam:
      type: object
      additionalProperties: false
      required: [type, encrypted_content]
      properties:
        type: {type: string, const: compaction}
        encrypted_content: {type: string, minLength: 1}
        id: {type: [string, 'null']}
        created_by: {type: [string, 'null']}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    EarlierShellCallParam:
      type: object
      additionalProperties: false
      required: [type, call_id, action]
      properties:
        type: {const: shell_call, $ref: '#/components/schemas/SdkItemType'}
        call_id: {type: string}
        action: {$ref: '#/components/schemas/ShellAction'}
        environment: {type: [object, 'null']}
        caller: {$ref: '#/components/schemas/Unsupported'}
        created_by: {type: [string, 'null']}
        id: {type: [string, 'null']}
        status: {type: [string, 'null']}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    EarlierShellOutputParam:
      type: object
      additionalProperties: false
      required: [type, call_id, output]
      properties:
        type: {const: shell_call_output, $ref: '#/components/schemas/SdkItemType'}
        call_id: {type: string}
        output: {$ref: '#/components/schemas/ShellOutput'}
        max_output_length: {$ref: '#/components/schemas/Count'}
        caller: {$ref: '#/components/schemas/Unsupported'}
        created_by: {type: [string, 'null']}
        id: {type: [string, 'null']}
        status: {type: [string, 'null']}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    EarlierWebSearchParam:
      type: object
      additionalProperties: false
      required: [type, action]
      properties:
        type: {const: web_search_call, $ref: '#/components/schemas/SdkItemType'}
        action: {$ref: '#/components/schemas/SearchAction'}
        results: {$ref: '#/components/schemas/Unsupported'}
        id: {type: [string, 'null']}
        status: {type: [string, 'null']}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ShellAction:
      type: object
      additionalProperties: false
      required: [commands]
      properties:
        commands: {$ref: '#/components/schemas/Strings'}
        timeout_ms: {$ref: '#/components/schemas/Count'}
        max_output_length: {$ref: '#/components/schemas/Count'}
    ShellOutput:
      type: array
      items:
        type: object
        additionalProperties: false
        required: [stdout, stderr, outcome]
        properties:
          stdout: {type: string, description: Both of the command's streams.}
          stderr: {type: string}
          created_by: {type: [string, 'null']}
          outcome:
            description: A command that the CLI gave no exit code for is a `timeout`.
            type: object
            additionalProperties: false
            required: [type]
            properties:
              type: {type: string, enum: [exit, timeout]}
              exit_code: {type: integer, minimum: -2147483648, maximum: 4294967295}
    SearchAction:
      type: object
      additionalProperties: false
      required: [type]
      properties:
        type:
          type: string
          const: search
          x-refusal:
            code: agents.unsupported_input
            message: A CLI reports only searches, so no other action can be sent back.
            only_with: sdk_items
            example:
              operation: agents_responses_create
              param: input[0].action.type
              body: {input: [{type: web_search_call, action: {type: open_page}}]}
        query: {type: [string, 'null']}
        queries: {type: [array, 'null'], items: {type: string}}
        sources: {$ref: '#/components/schemas/Unsupported'}
    FunctionItemType:
      type: string
      allOf:
        - not: {}
          x-refusal:
            code: agents.feature_disabled
            message: Function tools are off.
            lifted_by: function_tools
            example:
              operation: agents_responses_create
              param: input[0].type
              body: {input: [{type: function_call_output, call_id: call_1, output: '3'}]}
    FunctionCallParam:
      description: A call of an earlier response, sent back as it came.
      type: object
      additionalProperties: false
      required: [type, call_id, name, arguments]
      properties:
        type: {const: function_call, $ref: '#/components/schemas/FunctionItemType'}
        call_id: {type: string}
        name: {$ref: '#/components/schemas/ToolName'}
        arguments: {type: string, description: JSON text.}
        id: {type: [string, 'null']}
        status: {type: [string, 'null']}
        parsed_arguments: {description: What an SDK's `parse` made of the arguments.}
        namespace: {$ref: '#/components/schemas/Unsupported'}
        caller: {$ref: '#/components/schemas/Unsupported'}
        async: {$ref: '#/components/schemas/Unsupported'}
        async_: {type: 'null', description: What the Python SDK's `model_dump` makes of `async`.}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    FunctionCallOutputParam:
      type: object
      additionalProperties: false
      required: [type, call_id, output]
      properties:
        type: {const: function_call_output, $ref: '#/components/schemas/FunctionItemType'}
        call_id: {type: string}
        output: {anyOf: [{type: string}, {type: array, items: {$ref: '#/components/schemas/PartParam'}}]}
        id: {type: [string, 'null']}
        name: {type: [string, 'null']}
        status: {type: [string, 'null']}
        namespace: {$ref: '#/components/schemas/Unsupported'}
        caller: {$ref: '#/components/schemas/Unsupported'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}

    # Responses: answers

    Response:
      description: An ignored parameter reads as if it had not been sent.
      type: object
      additionalProperties: false
      required:
        [id, object, created_at, completed_at, status, error, incomplete_details, model, instructions, conversation,
         previous_response_id, output, usage, metadata, background, store, tools, tool_choice, parallel_tool_calls,
         reasoning, text, service_tier, truncation, top_logprobs, temperature, top_p, max_output_tokens, max_tool_calls,
         user, safety_identifier, prompt_cache_key, prompt_cache_retention, x_agent_sandbox]
      properties:
        id: {type: string, examples: [resp_0f8fad5bd9cb469fa16570867728950e]}
        object: {type: string, const: response}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        completed_at: {$ref: '#/components/schemas/OptionalTimestamp'}
        status: {type: string, enum: [queued, in_progress, completed, incomplete, failed, cancelled]}
        error:
          type: [object, 'null']
          additionalProperties: false
          required: [code, message]
          properties:
            code: {type: string, enum: [server_error, rate_limit_exceeded, invalid_prompt]}
            message: {type: string}
        incomplete_details:
          type: [object, 'null']
          additionalProperties: false
          required: [reason]
          properties: {reason: {type: string, const: steered}}
        model: {type: string}
        conversation: {type: [object, 'null'], additionalProperties: false, required: [id], properties: {id: {type: string}}}
        instructions: {type: [string, 'null']}
        previous_response_id: {type: [string, 'null']}
        output: {type: array, items: {$ref: '#/components/schemas/ResponseOutputItem'}}
        usage: {$ref: '#/components/schemas/Usage'}
        metadata: {$ref: '#/components/schemas/Metadata'}
        background: {type: boolean}
        store: {type: boolean}
        tools: {type: array, description: The tools that were given to the CLI., items: {$ref: '#/components/schemas/ResponseTool'}}
        tool_choice: {$ref: '#/components/schemas/ToolChoice'}
        parallel_tool_calls: {type: boolean}
        reasoning: {$ref: '#/components/schemas/Reasoning'}
        text:
          type: object
          additionalProperties: false
          required: [format, verbosity]
          properties:
            format: {oneOf: [{$ref: '#/components/schemas/TextFormat'}, {$ref: '#/components/schemas/ResponseJsonSchemaFormat'}]}
            verbosity: {$ref: '#/components/schemas/Verbosity'}
        service_tier: {$ref: '#/components/schemas/ServiceTier'}
        truncation: {type: string, const: disabled}
        top_logprobs: {type: integer, const: 0}
        temperature: {type: [number, 'null'], description: 'With `sdk_items`, this and the next three have the API''s defaults.'}
        top_p: {type: [number, 'null']}
        frequency_penalty: {type: number, const: 0}
        presence_penalty: {type: number, const: 0}
        max_output_tokens: {type: 'null'}
        max_tool_calls: {$ref: '#/components/schemas/Count'}
        user: {type: [string, 'null']}
        safety_identifier: {type: [string, 'null']}
        prompt_cache_key: {type: 'null'}
        prompt_cache_retention: {type: 'null'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseJsonSchemaFormat:
      type: object
      additionalProperties: false
      required: [type, name, schema, strict]
      properties:
        type: {type: string, const: json_schema}
        name: {type: string}
        schema: {$ref: '#/components/schemas/JsonSchema'}
        strict: {type: boolean}
    ResponseTool:
      oneOf:
        - type: object
          additionalProperties: false
          required: [type, server_label, server_url, headers, allowed_tools, require_approval]
          properties:
            type: {type: string, const: mcp}
            server_label: {type: string}
            server_url: {type: string}
            headers: {$ref: '#/components/schemas/MaskedHeaders'}
            defer_loading: {type: boolean}
            allowed_callers: {$ref: '#/components/schemas/Callers'}
            allowed_tools: {type: [array, 'null'], items: {type: string}}
            require_approval: {$ref: '#/components/schemas/RequireApproval'}
        - type: object
          additionalProperties: false
          required: [type, name, description, parameters, strict]
          properties:
            type: {type: string, const: function}
            name: {type: string}
            description: {type: [string, 'null']}
            parameters: {$ref: '#/components/schemas/JsonSchema'}
            strict: {type: [boolean, 'null']}
            output_schema: {$ref: '#/components/schemas/JsonSchema'}
            defer_loading: {type: boolean}
            allowed_callers: {$ref: '#/components/schemas/Callers'}
        - type: object
          additionalProperties: false
          required: [type]
          properties:
            type: {type: string, const: web_search}
            search_context_size: {$ref: '#/components/schemas/SearchContextSize'}
            external_web_access: {type: boolean}
            filters: {type: object, additionalProperties: false, properties: {allowed_domains: {$ref: '#/components/schemas/SearchDomains'}}}
            user_location: {$ref: '#/components/schemas/SearchLocation'}
        - type: object
          additionalProperties: false
          required: [type, execution]
          properties:
            type: {type: string, const: tool_search}
            execution: {type: string, const: server}
        - type: object
          additionalProperties: false
          required: [type]
          properties:
            type: {type: string, const: programmatic_tool_calling}
        - type: object
          additionalProperties: false
          required: [type, environment]
          properties:
            type: {type: string, const: shell}
            environment: {type: object, additionalProperties: false, properties: {type: {type: string, const: container_auto}}}
    ResponseDeleted:
      type: object
      additionalProperties: false
      required: [id, object, deleted, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: response.deleted}
        deleted: {type: boolean, const: true}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseOutputItem:
      description: >-
        What the CLI did. `command_execution` and `tool_call` are this server's own types. With `sdk_items` they give way to
        `web_search_call`, `shell_call`, `shell_call_output`, and `mcp_call` with the label `cli.builtin`.
      oneOf:
        - $ref: '#/components/schemas/ResponseMessage'
        - $ref: '#/components/schemas/ResponseReasoning'
        - $ref: '#/components/schemas/ResponseCommand'
        - $ref: '#/components/schemas/ResponseMcpCall'
        - $ref: '#/components/schemas/ResponseApprovalRequest'
        - $ref: '#/components/schemas/ResponseToolCall'
        - $ref: '#/components/schemas/ResponseFunctionCall'
        - $ref: '#/components/schemas/ResponseCompaction'
        - $ref: '#/components/schemas/ResponseShellCall'
        - $ref: '#/components/schemas/ResponseShellOutput'
        - $ref: '#/components/schemas/ResponseWebSearchCall'
    ResponseOutputText:
      type: object
      additionalProperties: false
      required: [type, text, annotations, logprobs]
      properties:
        type: {type: string, const: output_text}
        text: {type: string}
        annotations: {$ref: '#/components/schemas/Empty'}
        logprobs: {$ref: '#/components/schemas/Empty'}
    ResponseMessage:
      type: object
      additionalProperties: false
      required: [id, type, role, status, content, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: message}
        role: {type: string, const: assistant}
        status: {$ref: '#/components/schemas/ItemStatus'}
        phase: {$ref: '#/components/schemas/Phase'}
        content: {type: array, items: {$ref: '#/components/schemas/ResponseOutputText'}}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseReasoning:
      type: object
      additionalProperties: false
      required: [id, type, status, summary, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: reasoning}
        status: {$ref: '#/components/schemas/ItemStatus'}
        summary: {type: array, items: {$ref: '#/components/schemas/SummaryText'}}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    NoContent:
      description: Always empty. SDKs load an item of a type that they do not know as a message, and read this.
      type: array
      items: {type: string}
      maxItems: 0
    ResponseCommand:
      type: object
      additionalProperties: false
      required: [id, type, status, command, cwd, output, exit_code, duration_ms, content, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: command_execution}
        status: {$ref: '#/components/schemas/CallStatus'}
        command: {type: string}
        cwd: {type: [string, 'null']}
        output: {type: [string, 'null']}
        exit_code: {type: [integer, 'null']}
        duration_ms: {type: [integer, 'null']}
        content: {$ref: '#/components/schemas/NoContent'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseApprovalRequest:
      description: An MCP call that waits for an `mcp_approval_response`. Only with the `agent_options` feature.
      type: object
      additionalProperties: false
      required: [id, type, server_label, name, arguments, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: mcp_approval_request}
        server_label: {type: string}
        name: {type: string}
        arguments: {type: string, description: JSON text.}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseApprovalResponse:
      type: object
      additionalProperties: false
      required: [id, type, approval_request_id, approve, reason, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: mcp_approval_response}
        approval_request_id: {type: string}
        approve: {type: boolean}
        reason: {type: [string, 'null']}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseMcpCall:
      type: object
      additionalProperties: false
      required: [id, type, status, server_label, name, arguments, output, error, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: mcp_call}
        status: {$ref: '#/components/schemas/CallStatus'}
        server_label: {type: string}
        name: {type: string}
        arguments: {type: string, description: JSON text.}
        output: {type: [string, 'null']}
        error: {$ref: '#/components/schemas/McpCallError'}
        approval_request_id: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    McpCallError:
      type: [object, 'null']
      additionalProperties: false
      required: [type, content]
      properties: {type: {type: string, const: mcp_tool_execution_error}, content: {type: string}}
    ResponseCompaction:
      type: object
      additionalProperties: false
      required: [id, type, encrypted_content, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: compaction}
        encrypted_content: {type: string, description: 'The summary, which is not encrypted.'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseToolCall:
      description: A tool of the CLI's own, such as `web_search` or `file_change`, which has already run.
      type: object
      additionalProperties: false
      required: [id, type, status, tool_name, arguments, output, content, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: tool_call}
        status: {$ref: '#/components/schemas/CallStatus'}
        tool_name: {type: string}
        arguments: {type: string, description: JSON text.}
        output: {type: [string, 'null']}
        content: {$ref: '#/components/schemas/NoContent'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseShellCall:
      type: object
      additionalProperties: false
      required: [id, type, status, call_id, action, environment, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: shell_call}
        status: {$ref: '#/components/schemas/ItemStatus'}
        call_id: {type: string}
        action: {$ref: '#/components/schemas/ShellAction'}
        environment: {type: 'null'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseShellOutput:
      type: object
      additionalProperties: false
      required: [id, type, status, call_id, output, max_output_length, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: shell_call_output}
        status: {$ref: '#/components/schemas/ItemStatus'}
        call_id: {type: string}
        output: {$ref: '#/components/schemas/ShellOutput'}
        max_output_length: {type: 'null'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseWebSearchCall:
      type: object
      additionalProperties: false
      required: [id, type, status, action, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: web_search_call}
        status: {$ref: '#/components/schemas/CallStatus'}
        action: {$ref: '#/components/schemas/SearchAction'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseFunctionCall:
      description: A call for the caller to run. Only with the `function_tools` feature.
      type: object
      additionalProperties: false
      required: [id, type, status, call_id, name, arguments, x_agent_sandbox]
      properties:
        id: {type: string}
        type: {type: string, const: function_call}
        status: {$ref: '#/components/schemas/ItemStatus'}
        call_id: {type: string}
        name: {type: string}
        arguments: {type: string, description: JSON text.}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseInputItem:
      oneOf:
        - type: object
          additionalProperties: false
          required: [id, type, role, status, content, x_agent_sandbox]
          properties:
            id: {type: string}
            type: {type: string, const: message}
            role: {type: string, enum: [user, system, developer]}
            status: {type: string, const: completed}
            content: {type: array, items: {$ref: '#/components/schemas/ResponseInputPart'}}
            x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
        - type: object
          additionalProperties: false
          required: [id, type, status, call_id, output, x_agent_sandbox]
          properties:
            id: {type: string}
            type: {type: string, const: function_call_output}
            status: {type: string, const: completed}
            call_id: {type: string}
            output: {type: [string, array], items: {$ref: '#/components/schemas/ResponseInputPart'}}
            x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
        - $ref: '#/components/schemas/ResponseApprovalResponse'
        - $ref: '#/components/schemas/ResponseOutputItem'
    ResponseInputPart:
      oneOf:
        - $ref: '#/components/schemas/InputText'
        - type: object
          additionalProperties: false
          required: [type, image_url, detail]
          properties:
            type: {type: string, const: input_image}
            image_url: {type: string}
            detail: {type: string, const: auto}
        - type: object
          additionalProperties: false
          required: [type, filename, file_data]
          properties:
            type: {type: string, const: input_file}
            file_data: {type: string, description: Base64.}
            filename: {type: string}
    ResponseInputItemList:
      type: object
      additionalProperties: false
      required: [object, data, first_id, last_id, has_more, x_agent_sandbox]
      properties:
        object: {type: string, const: list}
        data: {type: array, items: {$ref: '#/components/schemas/ResponseInputItem'}}
        first_id: {type: [string, 'null']}
        last_id: {type: [string, 'null']}
        has_more: {type: boolean}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    CompactedResponse:
      type: object
      additionalProperties: false
      required: [id, object, created_at, output, usage, x_agent_sandbox]
      properties:
        id: {type: string, description: 'Valid as `previous_response_id`, unless the request had `input`.'}
        object: {type: string, const: response.compaction}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        output: {type: array, items: {$ref: '#/components/schemas/ResponseCompaction'}}
        usage: {$ref: '#/components/schemas/Usage'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    InputTokenCount:
      type: object
      additionalProperties: false
      required: [object, input_tokens, x_agent_sandbox]
      properties:
        object: {type: string, const: response.input_tokens}
        input_tokens: {type: integer}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    Conversation:
      type: object
      additionalProperties: false
      required: [id, object, created_at, metadata, x_agent_sandbox]
      properties:
        id: {type: string, examples: [conv_0f8fad5bd9cb469fa16570867728950e]}
        object: {type: string, const: conversation}
        created_at: {$ref: '#/components/schemas/Timestamp'}
        metadata: {$ref: '#/components/schemas/Metadata'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ConversationDeleted:
      type: object
      additionalProperties: false
      required: [id, object, deleted, x_agent_sandbox]
      properties:
        id: {type: string}
        object: {type: string, const: conversation.deleted}
        deleted: {type: boolean, const: true}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}

    # Responses: events

    ResponseEventFrame:
      description: One server-sent event. Comment lines between them keep the connection alive.
      type: object
      required: [data]
      properties:
        event: {type: string, description: The event's `type`.}
        data: {type: string, contentMediaType: application/json, contentSchema: {$ref: '#/components/schemas/ResponseEvent'}}
    ResponseEvent:
      oneOf:
        - $ref: '#/components/schemas/ResponseStatusEvent'
        - $ref: '#/components/schemas/ResponseItemEvent'
        - $ref: '#/components/schemas/ResponseContentPartEvent'
        - $ref: '#/components/schemas/ResponseTextDeltaEvent'
        - $ref: '#/components/schemas/ResponseTextDoneEvent'
        - $ref: '#/components/schemas/ResponseSummaryPartEvent'
        - $ref: '#/components/schemas/ResponseSummaryDeltaEvent'
        - $ref: '#/components/schemas/ResponseSummaryDoneEvent'
        - $ref: '#/components/schemas/ResponseArgumentsDeltaEvent'
        - $ref: '#/components/schemas/ResponseArgumentsDoneEvent'
        - $ref: '#/components/schemas/ResponseCallEvent'
        - $ref: '#/components/schemas/ResponseShellCommandEvent'
        - $ref: '#/components/schemas/ResponseShellCommandDeltaEvent'
        - $ref: '#/components/schemas/ResponseShellOutputDeltaEvent'
        - $ref: '#/components/schemas/ResponseShellOutputDoneEvent'
    ResponsesServerEvent:
      oneOf:
        - $ref: '#/components/schemas/ResponseEvent'
        - $ref: '#/components/schemas/SteerAcceptedEvent'
        - $ref: '#/components/schemas/SteerPendingEvent'
        - $ref: '#/components/schemas/SteerFailedEvent'
        - $ref: '#/components/schemas/SocketErrorEvent'
    StreamId: {type: [string, 'null'], description: 'On a WebSocket, the `stream_id` that the client gave.'}
    ResponseStatusEvent:
      description: A cancelled response ends its stream with `response.incomplete`.
      type: object
      additionalProperties: false
      required: [type, sequence_number, response, x_agent_sandbox]
      properties:
        type:
          type: string
          enum:
            [response.created, response.queued, response.in_progress, response.completed, response.incomplete,
             response.failed]
        sequence_number: {type: integer}
        stream_id: {$ref: '#/components/schemas/StreamId'}
        response: {$ref: '#/components/schemas/Response'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseItemEvent:
      type: object
      additionalProperties: false
      required: [type, sequence_number, output_index, item, x_agent_sandbox]
      properties:
        type: {type: string, enum: [response.output_item.added, response.output_item.done]}
        sequence_number: {type: integer}
        stream_id: {$ref: '#/components/schemas/StreamId'}
        output_index: {type: integer}
        item: {$ref: '#/components/schemas/ResponseOutputItem'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseContentPartEvent:
      type: object
      additionalProperties: false
      required: [type, sequence_number, item_id, output_index, content_index, part, x_agent_sandbox]
      properties:
        type: {type: string, enum: [response.content_part.added, response.content_part.done]}
        sequence_number: {type: integer}
        stream_id: {$ref: '#/components/schemas/StreamId'}
        item_id: {type: string}
        output_index: {type: integer}
        content_index: {type: integer}
        part: {$ref: '#/components/schemas/ResponseOutputText'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseTextDeltaEvent:
      type: object
      additionalProperties: false
      required: [type, sequence_number, item_id, output_index, content_index, delta, logprobs, x_agent_sandbox]
      properties:
        type: {type: string, const: response.output_text.delta}
        sequence_number: {type: integer}
        stream_id: {$ref: '#/components/schemas/StreamId'}
        item_id: {type: string}
        output_index: {type: integer}
        content_index: {type: integer}
        delta: {type: string}
        logprobs: {$ref: '#/components/schemas/Empty'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseTextDoneEvent:
      type: object
      additionalProperties: false
      required: [type, sequence_number, item_id, output_index, content_index, text, logprobs, x_agent_sandbox]
      properties:
        type: {type: string, const: response.output_text.done}
        sequence_number: {type: integer}
        stream_id: {$ref: '#/components/schemas/StreamId'}
        item_id: {type: string}
        output_index: {type: integer}
        content_index: {type: integer}
        text: {type: string}
        logprobs: {$ref: '#/components/schemas/Empty'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseSummaryPartEvent:
      type: object
      additionalProperties: false
      required: [type, sequence_number, item_id, output_index, summary_index, part, x_agent_sandbox]
      properties:
        type: {type: string, enum: [response.reasoning_summary_part.added, response.reasoning_summary_part.done]}
        sequence_number: {type: integer}
        stream_id: {$ref: '#/components/schemas/StreamId'}
        item_id: {type: string}
        output_index: {type: integer}
        summary_index: {type: integer}
        part: {$ref: '#/components/schemas/SummaryText'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseSummaryDeltaEvent:
      type: object
      additionalProperties: false
      required: [type, sequence_number, item_id, output_index, summary_index, delta, x_agent_sandbox]
      properties:
        type: {type: string, const: response.reasoning_summary_text.delta}
        sequence_number: {type: integer}
        stream_id: {$ref: '#/components/schemas/StreamId'}
        item_id: {type: string}
        output_index: {type: integer}
        summary_index: {type: integer}
        delta: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseSummaryDoneEvent:
      type: object
      additionalProperties: false
      required: [type, sequence_number, item_id, output_index, summary_index, text, x_agent_sandbox]
      properties:
        type: {type: string, const: response.reasoning_summary_text.done}
        sequence_number: {type: integer}
        stream_id: {$ref: '#/components/schemas/StreamId'}
        item_id: {type: string}
        output_index: {type: integer}
        summary_index: {type: integer}
        text: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseArgumentsDeltaEvent:
      type: object
      additionalProperties: false
      required: [type, sequence_number, item_id, output_index, delta, x_agent_sandbox]
      properties:
        type: {type: string, enum: [response.function_call_arguments.delta, response.mcp_call_arguments.delta]}
        sequence_number: {type: integer}
        stream_id: {$ref: '#/components/schemas/StreamId'}
        item_id: {type: string}
        output_index: {type: integer}
        delta: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseArgumentsDoneEvent:
      type: object
      additionalProperties: false
      required: [type, sequence_number, item_id, output_index, arguments, x_agent_sandbox]
      properties:
        type: {type: string, enum: [response.function_call_arguments.done, response.mcp_call_arguments.done]}
        sequence_number: {type: integer}
        stream_id: {$ref: '#/components/schemas/StreamId'}
        item_id: {type: string}
        output_index: {type: integer}
        arguments: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseCallEvent:
      type: object
      additionalProperties: false
      required: [type, sequence_number, item_id, output_index, x_agent_sandbox]
      properties:
        type:
          type: string
          enum:
            [response.mcp_call.in_progress, response.mcp_call.completed, response.mcp_call.failed,
             response.web_search_call.in_progress, response.web_search_call.searching, response.web_search_call.completed]
        sequence_number: {type: integer}
        stream_id: {$ref: '#/components/schemas/StreamId'}
        item_id: {type: string}
        output_index: {type: integer}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseShellCommandEvent:
      type: object
      additionalProperties: false
      required: [type, sequence_number, output_index, command_index, command, x_agent_sandbox]
      properties:
        type: {type: string, enum: [response.shell_call_command.added, response.shell_call_command.done]}
        sequence_number: {type: integer}
        stream_id: {$ref: '#/components/schemas/StreamId'}
        output_index: {type: integer}
        command_index: {type: integer}
        command: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseShellCommandDeltaEvent:
      type: object
      additionalProperties: false
      required: [type, sequence_number, output_index, command_index, delta, x_agent_sandbox]
      properties:
        type: {type: string, const: response.shell_call_command.delta}
        sequence_number: {type: integer}
        stream_id: {$ref: '#/components/schemas/StreamId'}
        output_index: {type: integer}
        command_index: {type: integer}
        delta: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseShellOutputDeltaEvent:
      type: object
      additionalProperties: false
      required: [type, sequence_number, output_index, command_index, item_id, delta, x_agent_sandbox]
      properties:
        type: {type: string, const: response.shell_call_output_content.delta}
        sequence_number: {type: integer}
        stream_id: {$ref: '#/components/schemas/StreamId'}
        output_index: {type: integer}
        command_index: {type: integer}
        item_id: {type: string}
        delta: {type: object, additionalProperties: false, required: [stdout], properties: {stdout: {type: string}}}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    ResponseShellOutputDoneEvent:
      type: object
      additionalProperties: false
      required: [type, sequence_number, output_index, command_index, item_id, output, x_agent_sandbox]
      properties:
        type: {type: string, const: response.shell_call_output_content.done}
        sequence_number: {type: integer}
        stream_id: {$ref: '#/components/schemas/StreamId'}
        output_index: {type: integer}
        command_index: {type: integer}
        item_id: {type: string}
        output: {$ref: '#/components/schemas/ShellOutput'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    SteerAcceptedEvent:
      type: object
      additionalProperties: false
      required: [type, sequence_number, steer, x_agent_sandbox]
      properties:
        type: {type: string, const: response.steer.accepted}
        sequence_number: {type: integer}
        stream_id: {$ref: '#/components/schemas/StreamId'}
        steer: {$ref: '#/components/schemas/Steer'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    Steer:
      type: object
      additionalProperties: false
      required: [id, previous_response_id]
      properties:
        id: {type: string}
        previous_response_id: {type: string}
    SteerPendingEvent:
      description: The response ended with function calls. The steer follows their outputs.
      type: object
      additionalProperties: false
      required: [type, sequence_number, steer, reason, required_input, x_agent_sandbox]
      properties:
        type: {type: string, const: response.steer.pending}
        sequence_number: {type: integer}
        stream_id: {$ref: '#/components/schemas/StreamId'}
        steer: {$ref: '#/components/schemas/Steer'}
        reason: {type: string, const: waiting_for_required_input}
        required_input:
          type: array
          items:
            oneOf:
              - type: object
                additionalProperties: false
                required: [type, call_id, name]
                properties:
                  type: {type: string, const: function_call_output}
                  call_id: {type: string}
                  name: {type: string}
              - type: object
                additionalProperties: false
                required: [type, approval_request_id]
                properties:
                  type: {type: string, const: mcp_approval_response}
                  approval_request_id: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    SteerFailedEvent:
      type: object
      additionalProperties: false
      required: [type, sequence_number, steer, error, x_agent_sandbox]
      properties:
        type: {type: string, const: response.steer.failed}
        sequence_number: {type: integer}
        stream_id: {$ref: '#/components/schemas/StreamId'}
        steer:
          type: object
          additionalProperties: false
          required: [previous_response_id, input]
          properties:
            id: {type: [string, 'null']}
            previous_response_id: {type: string}
            input: {$ref: '#/components/schemas/SteerInput'}
        error:
          type: object
          additionalProperties: false
          required: [type, code, message]
          properties:
            type: {type: string, const: invalid_request_error}
            code: {type: string, examples: [response_not_found, response_already_completed]}
            message: {type: string}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
    SocketErrorEvent:
      description: A client event was refused. The connection stays open.
      type: object
      additionalProperties: false
      required: [type, status, error, x_agent_sandbox]
      properties:
        type: {type: string, const: error}
        status: {type: integer, description: What HTTP would have answered.}
        stream_id: {$ref: '#/components/schemas/StreamId'}
        error: {$ref: '#/components/schemas/Error'}
        x_agent_sandbox: {$ref: '#/components/schemas/Marker'}
