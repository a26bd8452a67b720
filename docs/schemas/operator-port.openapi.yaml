openapi: 3.1.0
info:
  title: Regogate's operator port
  version: 0.1.0
servers:
- url: http://127.0.0.1:8701
security:
- key: []
paths:
  /v1/approvals:
    get:
      operationId: list_approvals
      summary: List the held calls that the caller can decide
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Approvals'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/approvals/{id}:
    get:
      operationId: get_approval
      summary: Show one held call
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Approval'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/approvals/{id}/approve:
    post:
      operationId: approve
      summary: Approve a held call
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
              $ref: '#/components/schemas/Approving'
      responses:
        '200':
          description: The call was dispatched
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ruling'
        '202':
          description: The call still waits, or runs; or with the reason `approved`, its agent may collect it
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Ruling'
        '409':
          description: The call went stale; or it is frozen, is not pending, has another digest, or can't be kept
          content:
            application/json:
              schema:
                oneOf:
                - $ref: '#/components/schemas/Ruling'
                - $ref: '#/components/schemas/Error'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/approvals/{id}/reject:
    post:
      operationId: reject
      summary: Reject a held call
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
              $ref: '#/components/schemas/Vote'
      responses:
        '200':
          description: Done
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
  /v1/allowlist:
    get:
      operationId: list_allowlist
      summary: List the values that were approved from now on
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Allowlist'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/allowlist/{id}:
    delete:
      operationId: revoke
      summary: End an entry, as an `allowlister` or `admin`
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Revoked'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/calls:
    get:
      operationId: list_calls
      summary: List the oldest 1,000 calls that are unknown, or running
      parameters:
      - name: status
        in: query
        schema:
          default: unknown
          enum:
          - unknown
          - running
          type: string
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Calls'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/calls/{id}/settle:
    post:
      operationId: settle
      summary: Settle an unknown call, as an `admin`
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
              $ref: '#/components/schemas/Settlement'
      responses:
        '200':
          description: Done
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
  /v1/limits:
    get:
      operationId: list_limits
      summary: List what is used and left of up to 1,000 limits
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Limits'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/freezes:
    get:
      operationId: list_freezes
      summary: List the freezes in force
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Freezes'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/freeze:
    post:
      operationId: freeze
      summary: Stop writes, as an `admin`
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Freezing'
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Freezes'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/unfreeze:
    post:
      operationId: unfreeze
      summary: Lift a freeze, as an `admin`
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Scope'
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Freezes'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/sessions:
    post:
      operationId: open_session
      summary: Open a session, as a `requester`
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Opening'
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Opened'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
    get:
      operationId: list_sessions
      summary: List the sessions that have not ended
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Sessions'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/sessions/{id}:
    delete:
      operationId: close_session
      summary: End a session, as its opener or an `admin`
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Closed'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/sessions/{id}/reveal:
    post:
      operationId: reveal
      summary: Put real values in a text, as the opener or a `revealer`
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
              $ref: '#/components/schemas/Text'
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Revealed'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/vault/forget:
    post:
      operationId: forget
      summary: Erase a value, as an `admin`
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Erasure'
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Forgotten'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/vault/rotate:
    post:
      operationId: rotate
      summary: Rotate the encryption key, as an `admin` of every tenant
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Rotated'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/audit:
    get:
      operationId: list_records
      summary: Search the audit log, as an `auditor`
      parameters:
      - name: call
        in: query
        schema:
          type: string
      - name: value
        in: query
        schema:
          type: string
      - name: session
        in: query
        schema:
          type: string
      - name: tenant
        in: query
        schema:
          type: string
      - name: principal
        in: query
        schema:
          type: string
      - name: tool
        in: query
        schema:
          type: string
      - name: status
        in: query
        schema:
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
      - name: rule
        in: query
        schema:
          minLength: 1
          type: string
      - name: reason
        in: query
        schema:
          minLength: 1
          type: string
      - name: would
        in: query
        schema:
          enum:
          - allow
          - hold
          - deny
          type: string
      - name: since
        in: query
        schema:
          format: date-time
          type: string
      - name: until
        in: query
        schema:
          format: date-time
          type: string
      - name: order
        in: query
        schema:
          default: asc
          enum:
          - asc
          - desc
          type: string
      - name: after
        in: query
        schema:
          exclusiveMaximum: 9223372036854775808
          minimum: 0
          type: integer
      - name: limit
        in: query
        schema:
          default: 100
          maximum: 1000
          minimum: 1
          type: integer
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Records'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/audit/checkpoint:
    get:
      operationId: checkpoint
      summary: Sign the log as it stands, as an `auditor`
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Checkpoint'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /v1/audit/prune:
    post:
      operationId: prune
      summary: Apply retention now, as an `admin` of every tenant
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Pruned'
        default:
          description: An error
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /metrics:
    get:
      operationId: metrics
      summary: Scrape Prometheus metrics
      security: []
      responses:
        '200':
          description: Done
          content:
            text/plain:
              schema:
                type: string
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
    Aim:
      description: A destination, target or object. `within` has the names and values of the arguments that say where it is.
      properties:
        role:
          type: string
        argument:
          anyOf:
          - type: string
          - type: 'null'
        value: {}
        within:
          items:
            items: {}
            type: array
          type: array
      required:
      - role
      - argument
      - value
      - within
      type: object
    Allowlist:
      properties:
        entries:
          items:
            $ref: '#/components/schemas/Entry'
          type: array
      required:
      - entries
      type: object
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
    Approval:
      description: A held call, with real values. `id` is the call's, and `barred` says why this operator can't approve it.
      properties:
        id:
          type: string
        digest:
          type: string
        tenant:
          type: string
        principal:
          type: string
        session:
          type: string
        opened_by:
          anyOf:
          - type: string
          - type: 'null'
        request:
          anyOf:
          - type: string
          - type: 'null'
        tool:
          type: string
        local:
          anyOf:
          - $ref: '#/components/schemas/Local'
          - type: 'null'
        description:
          type: string
        effect:
          enum:
          - read
          - write
          - irreversible
          type: string
        arguments:
          additionalProperties: true
          type: object
        defaults:
          items:
            type: string
          type: array
        facts:
          additionalProperties: true
          type: object
        origins:
          items:
            $ref: '#/components/schemas/Origin'
          type: array
        reasons:
          items:
            $ref: '#/components/schemas/Reason'
          type: array
        would:
          anyOf:
          - $ref: '#/components/schemas/Would'
          - type: 'null'
        limits:
          items:
            $ref: '#/components/schemas/Claim'
          type: array
        needs:
          items:
            $ref: '#/components/schemas/Need'
          type: array
        created:
          format: date-time
          type: string
        expires:
          format: date-time
          type: string
        frozen:
          type: boolean
        barred:
          anyOf:
          - type: string
          - type: 'null'
        from_now_on:
          anyOf:
          - $ref: '#/components/schemas/Offer'
          - type: 'null'
      required:
      - id
      - digest
      - tenant
      - principal
      - session
      - opened_by
      - request
      - tool
      - local
      - description
      - effect
      - arguments
      - defaults
      - facts
      - origins
      - reasons
      - would
      - limits
      - needs
      - created
      - expires
      - frozen
      - barred
      - from_now_on
      type: object
    Approvals:
      properties:
        approvals:
          items:
            $ref: '#/components/schemas/Approval'
          type: array
      required:
      - approvals
      type: object
    Approving:
      additionalProperties: false
      description: An approval. `from_now_on_seconds` also keeps the call's destinations, targets and objects for so long.
      properties:
        digest:
          type: string
        note:
          anyOf:
          - maxLength: 2000
            type: string
          - type: 'null'
        from_now_on_seconds:
          anyOf:
          - exclusiveMinimum: 0
            maximum: 31536000
            type: integer
          - type: 'null'
      required:
      - digest
      type: object
    Call:
      properties:
        id:
          type: string
        tenant:
          type: string
        principal:
          type: string
        tool:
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
        created:
          format: date-time
          type: string
      required:
      - id
      - tenant
      - principal
      - tool
      - status
      - reasons
      - created
      type: object
    Calls:
      properties:
        calls:
          items:
            $ref: '#/components/schemas/Call'
          type: array
      required:
      - calls
      type: object
    Checkpoint:
      description: An Ed25519 JWS that names the last record of every chain.
      properties:
        checkpoint:
          type: string
      required:
      - checkpoint
      type: object
    Claim:
      description: A limit to which the call would add `amount`.
      properties:
        key:
          type: string
        used:
          type: integer
        max:
          type: integer
        window_seconds:
          type: integer
        on_exceed:
          enum:
          - deny
          - hold
          type: string
        amount:
          type: integer
      required:
      - key
      - used
      - max
      - window_seconds
      - on_exceed
      - amount
      type: object
    Closed:
      properties:
        id:
          type: string
        closed:
          const: true
          type: boolean
      required:
      - id
      - closed
      type: object
    Entry:
      description: A value that was approved from now on. `paused` says why it does not count at the moment.
      properties:
        role:
          type: string
        argument:
          anyOf:
          - type: string
          - type: 'null'
        value: {}
        within:
          items:
            items: {}
            type: array
          type: array
        id:
          type: string
        tenant:
          type: string
        principal:
          type: string
        tool:
          type: string
        call:
          type: string
        approvers:
          items:
            type: string
          type: array
        created:
          format: date-time
          type: string
        expires:
          format: date-time
          type: string
        paused:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - role
      - argument
      - value
      - within
      - id
      - tenant
      - principal
      - tool
      - call
      - approvers
      - created
      - expires
      - paused
      type: object
    Erasure:
      additionalProperties: false
      description: A real value to erase.
      properties:
        value:
          maxLength: 65536
          type: string
      required:
      - value
      type: object
    Error:
      description: The request was turned away, and became no call.
      properties:
        error:
          $ref: '#/components/schemas/Reason'
      required:
      - error
      type: object
    Forgotten:
      description: How many values were erased, and from how many payloads.
      properties:
        values:
          type: integer
        payloads:
          type: integer
      required:
      - values
      - payloads
      type: object
    Freeze:
      description: A null `tenant`, `principal` or `tool` stands for any.
      properties:
        tenant:
          anyOf:
          - type: string
          - type: 'null'
        principal:
          anyOf:
          - type: string
          - type: 'null'
        tool:
          anyOf:
          - type: string
          - type: 'null'
        operator:
          type: string
        note:
          type: string
        created:
          format: date-time
          type: string
      required:
      - tenant
      - principal
      - tool
      - operator
      - note
      - created
      type: object
    Freezes:
      properties:
        freezes:
          items:
            $ref: '#/components/schemas/Freeze'
          type: array
      required:
      - freezes
      type: object
    Freezing:
      additionalProperties: false
      description: The writes to stop, and why.
      properties:
        principal:
          anyOf:
          - minLength: 1
            type: string
          - type: 'null'
        tool:
          anyOf:
          - minLength: 1
            type: string
          - type: 'null'
        note:
          anyOf:
          - maxLength: 2000
            type: string
          - type: 'null'
      type: object
    Kept:
      description: What came of asking to approve a call from now on.
      properties:
        entries:
          items:
            type: string
          type: array
        expires:
          anyOf:
          - type: string
          - type: 'null'
        message:
          type: string
      required:
      - entries
      - expires
      - message
      type: object
    Limits:
      properties:
        limits:
          items:
            $ref: '#/components/schemas/Standing'
          type: array
      required:
      - limits
      type: object
    Local:
      description: Where a tool runs that is in the agent's process. Once it is `approved`, it waits only for the agent.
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
          - type: string
          - type: 'null'
        approved:
          type: boolean
      required:
      - hook
      - cwd
      - approved
      type: object
    Need:
      properties:
        role:
          type: string
        quorum:
          type: integer
        approved_by:
          items:
            type: string
          type: array
      required:
      - role
      - quorum
      - approved_by
      type: object
    Offer:
      description: What approving from now on would keep, or why that is `barred`. `asked_by` has each approver's seconds.
      properties:
        values:
          items:
            $ref: '#/components/schemas/Aim'
          type: array
        barred:
          anyOf:
          - type: string
          - type: 'null'
        asked_by:
          additionalProperties:
            type: integer
          type: object
      required:
      - values
      - barred
      - asked_by
      type: object
    Opened:
      description: '`key` is for the agent, and is shown only here. The texts are tokenized.'
      properties:
        id:
          type: string
        key:
          type: string
        expires:
          format: date-time
          type: string
        request:
          type: string
        attachments:
          items:
            type: string
          type: array
        hints:
          additionalProperties:
            type: string
          type: object
      required:
      - id
      - key
      - expires
      - request
      - attachments
      - hints
      type: object
    Opening:
      additionalProperties: false
      description: The body of `POST /v1/sessions`.
      properties:
        principal:
          type: string
        request:
          default: ''
          type: string
        attachments:
          items:
            type: string
          type: array
        ttl_seconds:
          anyOf:
          - exclusiveMinimum: 0
            type: number
          - type: 'null'
        tools:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
        budgets:
          additionalProperties:
            minimum: 0
            type: integer
          type: object
      required:
      - principal
      type: object
    Origin:
      properties:
        argument:
          type: string
        value: {}
        trusted:
          type: boolean
        note:
          type: string
      required:
      - argument
      - value
      - trusted
      - note
      type: object
    Pruned:
      properties:
        removed:
          additionalProperties:
            type: integer
          type: object
        archives:
          items:
            type: string
          type: array
        held_back_by:
          anyOf:
          - type: string
          - type: 'null'
        problem:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - removed
      - archives
      - held_back_by
      - problem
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
    Record:
      additionalProperties: true
      description: An audit record. Which other fields it has depends on its `event`; see docs/audit.md.
      properties:
        v:
          type: integer
        chain:
          type: string
        seq:
          type: integer
        time:
          format: date-time
          type: string
        event:
          type: string
        prev:
          type: string
        hash:
          type: string
      required:
      - v
      - chain
      - seq
      - time
      - event
      - prev
      - hash
      type: object
    Records:
      description: '`next` is the `after` of the next page, if there is one.'
      properties:
        records:
          items:
            $ref: '#/components/schemas/Record'
          type: array
        next:
          anyOf:
          - type: integer
          - type: 'null'
      required:
      - records
      - next
      type: object
    Revealed:
      properties:
        text:
          type: string
      required:
      - text
      type: object
    Revoked:
      properties:
        id:
          type: string
        revoked:
          const: true
          type: boolean
      required:
      - id
      - revoked
      type: object
    Rotated:
      description: The new key's id, and how many rows were sealed again.
      properties:
        key:
          type: string
        rows:
          type: integer
      required:
      - key
      - rows
      type: object
    Ruling:
      description: Where a call stands after an approval. `from_now_on` says what was kept, if an approver asked for that.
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
        from_now_on:
          anyOf:
          - $ref: '#/components/schemas/Kept'
          - type: 'null'
      required:
      - id
      - status
      - reasons
      - result
      type: object
    Scope:
      additionalProperties: false
      description: The writes that a freeze stops. With neither field, all those of the operator's tenants.
      properties:
        principal:
          anyOf:
          - minLength: 1
            type: string
          - type: 'null'
        tool:
          anyOf:
          - minLength: 1
            type: string
          - type: 'null'
      type: object
    Session:
      description: A standing session has no `opened_by`.
      properties:
        id:
          type: string
        tenant:
          type: string
        principal:
          type: string
        opened_by:
          anyOf:
          - type: string
          - type: 'null'
        created:
          format: date-time
          type: string
        expires:
          format: date-time
          type: string
      required:
      - id
      - tenant
      - principal
      - opened_by
      - created
      - expires
      type: object
    Sessions:
      properties:
        sessions:
          items:
            $ref: '#/components/schemas/Session'
          type: array
      required:
      - sessions
      type: object
    Settlement:
      additionalProperties: false
      description: What a person found out about an `unknown` call.
      properties:
        status:
          enum:
          - succeeded
          - failed
          type: string
        note:
          anyOf:
          - maxLength: 2000
            type: string
          - type: 'null'
      required:
      - status
      type: object
    Standing:
      description: A global limit has no `tenant`.
      properties:
        key:
          type: string
        used:
          type: integer
        max:
          type: integer
        window_seconds:
          type: integer
        on_exceed:
          enum:
          - deny
          - hold
          type: string
        tenant:
          anyOf:
          - type: string
          - type: 'null'
        left:
          type: integer
      required:
      - key
      - used
      - max
      - window_seconds
      - on_exceed
      - tenant
      - left
      type: object
    Text:
      additionalProperties: false
      description: A text to reveal, or a revealed one.
      properties:
        text:
          type: string
      required:
      - text
      type: object
    Vote:
      additionalProperties: false
      description: A decision on the held call that was shown with this digest.
      properties:
        digest:
          type: string
        note:
          anyOf:
          - maxLength: 2000
            type: string
          - type: 'null'
      required:
      - digest
      type: object
    Would:
      description: The verdict that a held call would have got with nothing observed. `needs` has the people of each role.
      properties:
        verdict:
          enum:
          - allow
          - hold
          - deny
          type: string
        reasons:
          items:
            $ref: '#/components/schemas/Reason'
          type: array
        rules:
          additionalProperties:
            items:
              type: string
            type: array
          type: object
        needs:
          additionalProperties:
            type: integer
          type: object
        detail:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - verdict
      - reasons
      - rules
      - needs
      - detail
      type: object
