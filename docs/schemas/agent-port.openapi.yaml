openapi: 3.1.0
info:
  title: Regogate's agent port
  version: 0.1.0
servers:
- url: http://127.0.0.1:8700
security:
- key: []
paths:
  /v1/calls:
    post:
      operationId: call
      summary: Call a tool
      parameters:
      - name: Idempotency-Key
        in: header
        schema:
          type: string
          pattern: ^[ -~]{1,255}$
      - name: traceparent
        in: header
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CallRequest'
      responses:
        '200':
          description: 'Dispatched: `succeeded`, `failed` or `unknown`'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Answer'
        '202':
          description: '`pending` or `running`'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Answer'
        '403':
          description: '`denied`, `rejected` or `expired`; or the request is forbidden'
          content:
            application/json:
              schema:
                oneOf:
                - $ref: '#/components/schemas/Answer'
                - $ref: '#/components/schemas/Error'
        '422':
          description: "`denied` for the caller's own mistake"
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Answer'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/calls/{id}:
    get:
      operationId: get_call
      summary: Look up one of the session's calls, waiting up to 60 seconds for its end
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      - name: wait
        in: query
        schema:
          default: 0
          minimum: 0
          type: number
      responses:
        '200':
          description: 'Dispatched: `succeeded`, `failed` or `unknown`'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Answer'
        '202':
          description: '`pending` or `running`'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Answer'
        '403':
          description: '`denied`, `rejected` or `expired`; or the request is forbidden'
          content:
            application/json:
              schema:
                oneOf:
                - $ref: '#/components/schemas/Answer'
                - $ref: '#/components/schemas/Error'
        '422':
          description: "`denied` for the caller's own mistake"
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Answer'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/permits:
    post:
      operationId: ask_for_permit
      summary: Ask whether a local tool may run
      parameters:
      - name: Idempotency-Key
        in: header
        schema:
          type: string
          pattern: ^[ -~]{1,255}$
      - name: traceparent
        in: header
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PermitRequest'
      responses:
        '200':
          description: '`permitted`; or an earlier call that is `succeeded`, `failed` or `unknown`'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Permit'
        '202':
          description: '`pending`; or `running`, since its permit was handed out'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Permit'
        '403':
          description: '`denied`, `rejected` or `expired`; or the request is forbidden'
          content:
            application/json:
              schema:
                oneOf:
                - $ref: '#/components/schemas/Permit'
                - $ref: '#/components/schemas/Error'
        '422':
          description: "`denied` for the caller's own mistake"
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Permit'
        '428':
          description: 'Nothing was judged yet: resolve `query`, and send that as `paths`'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PathsNeeded'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/permits/{id}:
    get:
      operationId: collect_permit
      summary: Collect a held call's permit, waiting up to 60 seconds for it
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      - name: wait
        in: query
        schema:
          default: 0
          minimum: 0
          type: number
      responses:
        '200':
          description: '`permitted`; or an earlier call that is `succeeded`, `failed` or `unknown`'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Permit'
        '202':
          description: '`pending`; or `running`, since its permit was handed out'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Permit'
        '403':
          description: '`denied`, `rejected` or `expired`; or the request is forbidden'
          content:
            application/json:
              schema:
                oneOf:
                - $ref: '#/components/schemas/Permit'
                - $ref: '#/components/schemas/Error'
        '422':
          description: "`denied` for the caller's own mistake"
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Permit'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/permits/{id}/outcome:
    post:
      operationId: report_outcome
      summary: Report how a permitted call ended
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Report'
      responses:
        '200':
          description: The outcome, with tokens
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Answer'
        '409':
          description: No permit was given, or it has another outcome
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/session/messages:
    post:
      operationId: add_message
      summary: Tell the session of a text that the model will read
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SessionMessage'
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Tokenized'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/tools:
    get:
      operationId: list_tools
      summary: List the caller's tools, ready to hand to a model
      parameters:
      - name: format
        in: query
        schema:
          default: mcp
          enum:
          - anthropic
          - openai
          - gemini
          - mcp
          type: string
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Tools'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /mcp:
    post:
      operationId: mcp
      summary: Speak MCP over Streamable HTTP
      parameters:
      - name: Idempotency-Key
        in: header
        schema:
          type: string
          pattern: ^[ -~]{1,255}$
      - name: traceparent
        in: header
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RpcRequest'
      responses:
        '200':
          description: A result, or an error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RpcReply'
        '202':
          description: A notification was taken
        '400':
          description: The message or the request is malformed
          content:
            application/json:
              schema:
                oneOf:
                - $ref: '#/components/schemas/RpcReply'
                - $ref: '#/components/schemas/Error'
        '404':
          description: There is no such method
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RpcReply'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
    get:
      operationId: mcp_changes
      summary: Hear of changes to MCP's lists
      responses:
        '200':
          description: A stream of server-sent events
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /healthz:
    get:
      operationId: health
      summary: See that the process is alive
      security: []
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /readyz:
    get:
      operationId: readiness
      summary: See that OPA decides and the store takes a write
      security: []
      responses:
        '200':
          description: Ready
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Readiness'
        '503':
          description: Not ready
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Readiness'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /.well-known/oauth-protected-resource:
    get:
      operationId: resource_metadata
      summary: Learn where to get a token for this port. Served only if `identity.agents` is set
      security: []
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ResourceMetadata'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /.well-known/oauth-protected-resource/mcp:
    get:
      operationId: mcp_resource_metadata
      summary: Learn where to get a token for MCP. Served only if `identity.agents` is set
      security: []
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ResourceMetadata'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
components:
  securitySchemes:
    key:
      type: http
      scheme: bearer
  schemas:
    Answer:
      description: Where a call stands. `replayed` marks the earlier call of a retry, and `hints` describe some tokens.
      properties:
        id:
          type: string
        status:
          enum:
          - denied
          - pending
          - rejected
          - expired
          - running
          - succeeded
          - failed
          - unknown
          type: string
        reasons:
          items:
            $ref: '#/components/schemas/Reason'
          type: array
        result: {}
        content:
          anyOf:
          - items:
              additionalProperties: true
              type: object
            type: array
          - type: 'null'
        replayed:
          default: false
          type: boolean
        hints:
          additionalProperties:
            type: string
          type: object
        guidance:
          default: ''
          type: string
      required:
      - id
      - status
      - reasons
      - result
      type: object
    CallRequest:
      additionalProperties: false
      description: The body of `POST /v1/calls`.
      properties:
        tool:
          type: string
        arguments: {}
      required:
      - tool
      type: object
    Context:
      additionalProperties: false
      description: What the caller says about where the tool would run. Policy reads it as `input.local`.
      properties:
        hook:
          anyOf:
          - enum:
            - claude-code
            - codex
            - gemini
            type: string
          - type: 'null'
        cwd:
          anyOf:
          - maxLength: 4096
            pattern: ^/[^\x00]*$
            type: string
          - type: 'null'
        home:
          anyOf:
          - maxLength: 4096
            pattern: ^/[^\x00]*$
            type: string
          - type: 'null'
        project:
          anyOf:
          - maxLength: 4096
            pattern: ^/[^\x00]*$
            type: string
          - type: 'null'
        own_files:
          items:
            maxLength: 4096
            pattern: ^/[^\x00]*$
            type: string
          maxItems: 100
          type: array
      type: object
    Definition:
      additionalProperties: false
      description: What a caller says its tool is. That counts for nothing until someone has pinned it.
      properties:
        description:
          default: ''
          maxLength: 10000
          type: string
        effect:
          default: write
          enum:
          - read
          - write
          - irreversible
          type: string
        arguments:
          additionalProperties: true
          type: object
        moves_money:
          default: false
          type: boolean
      required:
      - arguments
      type: object
    Error:
      description: The request was turned away, and became no call.
      properties:
        error:
          $ref: '#/components/schemas/Reason'
      required:
      - error
      type: object
    FoundPath-Input:
      additionalProperties: false
      description: An entry of `input.paths`.
      properties:
        path:
          items:
            anyOf:
            - type: string
            - type: integer
          type: array
        value:
          type: string
        is_base:
          default: false
          type: boolean
        word:
          anyOf:
          - $ref: '#/components/schemas/ShellWord-Input'
          - type: 'null'
        search:
          anyOf:
          - enum:
            - disk
            - git
            - history
            - names
            - remotes
            - repository
            - toolchain
            type: string
          - type: 'null'
        revisions:
          items:
            pattern: ^[^-]
            type: string
          type: array
        resolved:
          default: false
          type: boolean
        absolute:
          anyOf:
          - type: string
          - type: 'null'
        places:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
        links:
          items:
            $ref: '#/components/schemas/Link-Input'
          type: array
        contents:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
        kind:
          anyOf:
          - enum:
            - file
            - folder
            type: string
          - type: 'null'
        matches:
          items:
            type: string
          type: array
        sensitive:
          anyOf:
          - items:
              $ref: '#/components/schemas/Sensitive-Input'
            type: array
          - type: 'null'
        has_secret:
          anyOf:
          - type: boolean
          - type: 'null'
      required:
      - path
      - value
      type: object
    FoundPath-Output:
      description: An entry of `input.paths`.
      properties:
        path:
          items:
            anyOf:
            - type: string
            - type: integer
          type: array
        value:
          type: string
        is_base:
          default: false
          type: boolean
        word:
          anyOf:
          - $ref: '#/components/schemas/ShellWord-Output'
          - type: 'null'
        search:
          anyOf:
          - enum:
            - disk
            - git
            - history
            - names
            - remotes
            - repository
            - toolchain
            type: string
          - type: 'null'
        revisions:
          items:
            pattern: ^[^-]
            type: string
          type: array
        resolved:
          default: false
          type: boolean
        absolute:
          anyOf:
          - type: string
          - type: 'null'
        places:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
        links:
          items:
            $ref: '#/components/schemas/Link-Output'
          type: array
        contents:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
        kind:
          anyOf:
          - enum:
            - file
            - folder
            type: string
          - type: 'null'
        matches:
          items:
            type: string
          type: array
        sensitive:
          anyOf:
          - items:
              $ref: '#/components/schemas/Sensitive-Output'
            type: array
          - type: 'null'
        has_secret:
          anyOf:
          - type: boolean
          - type: 'null'
      required:
      - path
      - value
      type: object
    GivenPath:
      description: An argument that is a path by its name or its look.
      properties:
        path:
          items:
            anyOf:
            - type: string
            - type: integer
          type: array
        value:
          type: string
        is_base:
          default: false
          type: boolean
        word:
          anyOf:
          - $ref: '#/components/schemas/ShellWord-Output'
          - type: 'null'
        search:
          anyOf:
          - enum:
            - disk
            - git
            - history
            - names
            - remotes
            - repository
            - toolchain
            type: string
          - type: 'null'
        revisions:
          items:
            pattern: ^[^-]
            type: string
          type: array
      required:
      - path
      - value
      type: object
    Health:
      properties:
        status:
          const: ok
          type: string
      required:
      - status
      type: object
    Link-Input:
      additionalProperties: false
      description: A leading part of a path that is a symlink or lies behind one, and what it really is.
      properties:
        name:
          type: string
        target:
          type: string
      required:
      - name
      - target
      type: object
    Link-Output:
      description: A leading part of a path that is a symlink or lies behind one, and what it really is.
      properties:
        name:
          type: string
        target:
          type: string
      required:
      - name
      - target
      type: object
    PathQuery:
      description: The body of a request to resolve a call's paths.
      properties:
        paths:
          items:
            $ref: '#/components/schemas/GivenPath'
          type: array
        with_contents:
          type: boolean
      required:
      - paths
      - with_contents
      type: object
    PathReport:
      description: What policy was told. The order to run the tool carries it, so that the executor can look again.
      properties:
        query:
          $ref: '#/components/schemas/PathQuery'
        found:
          items:
            $ref: '#/components/schemas/FoundPath-Output'
          type: array
        is_answered:
          default: true
          type: boolean
      required:
      - query
      - found
      type: object
    PathsNeeded:
      properties:
        error:
          $ref: '#/components/schemas/Reason'
        query:
          $ref: '#/components/schemas/PathQuery'
      required:
      - error
      - query
      type: object
    Permit:
      description: Where a local call stands. Only `permitted` lets the tool run, with `arguments`, and only one answer says so.
      properties:
        id:
          type: string
        status:
          anyOf:
          - enum:
            - denied
            - pending
            - rejected
            - expired
            - running
            - succeeded
            - failed
            - unknown
            type: string
          - const: permitted
            type: string
        reasons:
          items:
            $ref: '#/components/schemas/Reason'
          type: array
        result: {}
        content:
          anyOf:
          - items:
              additionalProperties: true
              type: object
            type: array
          - type: 'null'
        replayed:
          default: false
          type: boolean
        hints:
          additionalProperties:
            type: string
          type: object
        guidance:
          default: ''
          type: string
        arguments:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
        paths:
          anyOf:
          - $ref: '#/components/schemas/PathReport'
          - type: 'null'
      required:
      - id
      - status
      - reasons
      - result
      - arguments
      type: object
    PermitRequest:
      additionalProperties: false
      description: The body of `POST /v1/permits`.
      properties:
        tool:
          pattern: ^[A-Za-z0-9_][A-Za-z0-9_.:-]{0,127}$
          type: string
        arguments: {}
        context:
          $ref: '#/components/schemas/Context'
          default:
            hook:
            cwd:
            home:
            project:
            own_files: []
        paths:
          anyOf:
          - items:
              $ref: '#/components/schemas/FoundPath-Input'
            type: array
          - type: 'null'
        definition:
          anyOf:
          - $ref: '#/components/schemas/Definition'
          - type: 'null'
      required:
      - tool
      type: object
    Readiness:
      properties:
        status:
          enum:
          - ready
          - not_ready
          type: string
        policy:
          type: boolean
        store:
          type: boolean
      required:
      - status
      - policy
      - store
      type: object
    Reason:
      description: Why a call stands as it does. `code` is for programs, `message` for the model.
      properties:
        code:
          pattern: ^[A-Za-z][A-Za-z0-9_.-]{0,63}$
          type: string
        message:
          type: string
      required:
      - code
      - message
      type: object
    Report:
      additionalProperties: false
      description: The body of `POST /v1/permits/{id}/outcome`.
      properties:
        status:
          enum:
          - succeeded
          - failed
          - unknown
          type: string
        result: {}
        ran:
          default: true
          type: boolean
        paused:
          default: false
          type: boolean
        tokens:
          items:
            type: string
          type: array
      required:
      - status
      type: object
    ResourceMetadata:
      description: See RFC 9728.
      properties:
        resource:
          type: string
        authorization_servers:
          items:
            type: string
          type: array
        bearer_methods_supported:
          items:
            type: string
          type: array
        scopes_supported:
          items:
            type: string
          type: array
      required:
      - resource
      - authorization_servers
      - bearer_methods_supported
      type: object
    RpcReply:
      description: Has either `result` or `error`.
      properties:
        jsonrpc:
          const: '2.0'
          type: string
        id:
          anyOf:
          - type: string
          - type: integer
          - type: 'null'
        result:
          additionalProperties: true
          type: object
        error:
          additionalProperties: true
          type: object
      required:
      - jsonrpc
      - id
      type: object
    RpcRequest:
      description: One JSON-RPC message. MCP defines the methods.
      properties:
        jsonrpc:
          const: '2.0'
          type: string
        method:
          type: string
        id:
          anyOf:
          - type: string
          - type: integer
        params:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
      required:
      - jsonrpc
      - method
      type: object
    Sensitive-Input:
      additionalProperties: false
      description: Something below a folder that a search could print.
      properties:
        name:
          type: string
        place:
          type: string
        kind:
          enum:
          - file
          - link
          - folder_link
          - odd
          - wildcard
          - unseen
          type: string
        skipped:
          items:
            enum:
            - hidden
            - ignored
            type: string
          type: array
      required:
      - name
      - place
      - kind
      - skipped
      type: object
    Sensitive-Output:
      description: Something below a folder that a search could print.
      properties:
        name:
          type: string
        place:
          type: string
        kind:
          enum:
          - file
          - link
          - folder_link
          - odd
          - wildcard
          - unseen
          type: string
        skipped:
          items:
            enum:
            - hidden
            - ignored
            type: string
          type: array
      required:
      - name
      - place
      - kind
      - skipped
      type: object
    SessionMessage:
      additionalProperties: false
      description: 'The body of `POST /v1/session/messages`: a text that the model is about to read, other than a result.'
      properties:
        text:
          type: string
        origin:
          enum:
          - user
          - untrusted
          type: string
      required:
      - text
      - origin
      type: object
    ShellWord-Input:
      additionalProperties: false
      description: How a coding agent's shell or patch reads a path.
      properties:
        start:
          type: string
        commands:
          items:
            type: integer
          type: array
        is_glob:
          default: false
          type: boolean
        at_home:
          default: false
          type: boolean
        in_patch:
          default: false
          type: boolean
      required:
      - start
      - commands
      type: object
    ShellWord-Output:
      description: How a coding agent's shell or patch reads a path.
      properties:
        start:
          type: string
        commands:
          items:
            type: integer
          type: array
        is_glob:
          default: false
          type: boolean
        at_home:
          default: false
          type: boolean
        in_patch:
          default: false
          type: boolean
      required:
      - start
      - commands
      type: object
    Tokenized:
      properties:
        text:
          type: string
        hints:
          additionalProperties:
            type: string
          type: object
      required:
      - text
      - hints
      type: object
    Tools:
      properties:
        tools:
          items:
            additionalProperties: true
            type: object
          type: array
      required:
      - tools
      type: object
