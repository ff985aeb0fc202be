openapi: 3.0.3
info:
  title: orchd
  version: "1"
  description: The API of `orchd serve`. A viewer may GET, and an operator may also POST. Fields may be added to any answer.
servers: [{url: /api/v1}]
security: [{token: []}]

paths:
  /status:
    get:
      operationId: getStatus
      summary: How the cluster stands, as `orchd status -o json`. With its API down, the problems hold the diagnosis
      responses:
        "200": {description: The status, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: &problem {$ref: "#/components/responses/Problem"}
  /orchestrations:
    get:
      operationId: listOrchestrations
      summary: What may be run
      responses:
        "200": {description: By name, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Orchestration"}}}}}
        default: *problem
  /plans:
    post:
      operationId: plan
      summary: What a run would do, as `orchd plan -o json`. It changes nothing
      requestBody: &order {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
      responses:
        "200": {description: The plan, content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}}
        default: *problem
  /requests:
    get:
      operationId: listRequests
      summary: The requests, without their plans
      parameters:
        - {name: state, in: query, schema: {type: array, items: {$ref: "#/components/schemas/State"}}}
        - {name: before, in: query, description: Only those older than this ID, schema: {type: integer}}
        - &limit {name: limit, in: query, schema: {type: integer, default: 100}}
      responses:
        "200": {description: Newest first, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Request"}}}}}
        default: *problem
    post:
      operationId: createRequest
      summary: Ask for a run. It is planned at once, and refused if the plan is
      parameters:
        - {name: Idempotency-Key, in: header, description: A repeat by the same user returns the first request, schema: {type: string, maxLength: 255}}
      requestBody: *order
      responses:
        "201": &request {description: The request, content: {application/json: {schema: {$ref: "#/components/schemas/Request"}}}}
        default: *problem
  /requests/{id}:
    parameters: &id [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getRequest
      summary: A request with its plan
      responses: {"200": *request, default: *problem}
  /requests/{id}/approve:
    parameters: *id
    post:
      operationId: approve
      summary: Approve another operator's request
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {plan_hash: {type: string, description: Answer 409 if the request has another plan by now}}}
      responses: {"200": *request, default: *problem}
  /requests/{id}/cancel:
    parameters: *id
    post:
      operationId: cancel
      summary: Withdraw a request that has not begun
      responses: {"200": *request, default: *problem}
  /runs:
    get:
      operationId: listRuns
      summary: The runs of both front ends, as `orchd runs -o json`
      parameters:
        - {name: before, in: query, description: Only those older than this ID, schema: {type: string}}
        - {name: limit, in: query, description: By default all, schema: {type: integer}}
      responses:
        "200": {description: Newest first, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Run"}}}}}
        default: *problem
  /runs/{id}:
    parameters: *id
    get:
      operationId: getRun
      summary: A run with every step, as `orchd show -o json`
      responses:
        "200": {description: The run, content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}}
        default: *problem
  /runs/{id}/events:
    parameters: *id
    get:
      operationId: followRun
      summary: The events of `orchd run -o json`, until the run ends. An event's id is its seq
      parameters: [{name: Last-Event-ID, in: header, schema: {type: integer}}]
      responses:
        "200": {description: Server-sent events, content: {text/event-stream: {schema: {type: string}}}}
        "204": {description: "The run has ended, and no event follows that one"}
        default: *problem
  /runs/{id}/pause:
    parameters: *id
    post:
      operationId: pause
      summary: Let the hosts in flight finish, and start no other
      responses: {"204": {description: The run starts no further host}, default: *problem}
  /runs/{id}/resume:
    parameters: *id
    post:
      operationId: resume
      summary: Have a run go on that was paused, interrupted or killed, or that failed
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                choice: {type: string, enum: [retry, skip], description: What to do with a step whose outcome is unknown}
                params: {type: object, additionalProperties: {type: string}, description: New values for durations}
      responses: {"202": *request, default: *problem}
  /runs/{id}/abort:
    parameters: *id
    post:
      operationId: abort
      summary: Have a run closed, and its cordons lifted where the node is healthy
      responses: {"202": *request, default: *problem}
  /schedules:
    get:
      operationId: listSchedules
      summary: The config's schedules
      responses:
        "200": {description: In the config's order, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Schedule"}}}}}
        default: *problem
  /schedules/{id}/continue:
    parameters: *id
    post:
      operationId: continueSchedule
      summary: Let a schedule go on that a failure has stopped. The id is its name
      responses: {"204": {description: It goes on at its next time}, default: *problem}
  /backups:
    get:
      operationId: listBackups
      summary: The backups on the admin node. The parameter `backup` takes one of their names
      responses:
        "200": {description: Newest first, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Backup"}}}}}
        default: *problem
  /audit:
    get:
      operationId: listAudit
      summary: The audit log
      parameters:
        - {name: before, in: query, description: Only the entries before this position, schema: {type: integer}}
        - *limit
      responses:
        "200": {description: Newest first, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}}}}
        default: *problem
  /openapi.json:
    get:
      operationId: describe
      summary: This description
      responses:
        "200": {description: OpenAPI 3.0, content: {application/json: {schema: {type: object}}}}
        default: *problem

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  responses:
    Problem:
      description: An error, as in RFC 9457
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
  schemas:
    Problem:
      type: object
      required: [type, title, status, detail]
      properties: {type: &text {type: string}, title: *text, status: &integer {type: integer}, detail: *text}
    Order:
      type: object
      required: [orchestration]
      additionalProperties: false
      properties:
        orchestration: {type: string, description: "A name, never a path"}
        params: {type: object, additionalProperties: true, description: "Each a text, a number, a boolean or a list of these"}
        groups: &texts {type: array, items: *text}
        limit: {type: string, minLength: 1}
    State: {type: string, enum: [awaiting_approval, queued, running, paused, finished, refused, cancelled]}
    Request:
      type: object
      required: [id, state, orchestration, params, by, created, updated, needs_approval, run, result]
      properties:
        id: *text
        state: {$ref: "#/components/schemas/State"}
        orchestration: *text
        params: &params {type: object, additionalProperties: *text}
        groups: *texts
        limit: *text
        by: *text
        schedule: *text
        created: &time {type: string, format: date-time}
        updated: *time
        emergency: {type: boolean, description: It goes ahead of the queue}
        needs_approval: &flag {type: boolean}
        approved_by: *text
        expires: *time
        plan_hash: *text
        difference: {type: array, items: *text, description: How the plan has changed since it was approved}
        note: {type: string, description: "Why it waits, or has ended without a run"}
        run: {type: string, description: Empty until it has begun}
        result: {type: string, description: "Empty until it has ended or paused; then as a run's, such as ok, partial or failed"}
        plan: {type: object, nullable: true, description: "A Plan, or null if none could be made. Lists leave it out"}
    Plan:
      type: object
      required: [orchestration, states, left_out, warnings, refusals]
      properties: {orchestration: *text, states: &objects {type: array, items: {type: object}}, left_out: *objects, warnings: *texts, refusals: *texts}
    Status:
      type: object
      required: [groups, nodes, cluster, problems]
      properties: {groups: *objects, nodes: *objects, cluster: {type: object}, problems: *objects}
    Run:
      type: object
      required: [run, orchestration, status]
      properties: {run: *text, orchestration: *text, status: *text, args: *texts, started: *time, finished: *time}
    Orchestration:
      type: object
      required: [name, description, builtin, needs_approval, params]
      properties:
        name: *text
        description: *text
        builtin: *flag
        needs_approval: *flag
        error: *text
        params:
          type: array
          items: {type: object, properties: {name: *text, type: *text, default: *text, required: *flag, description: *text, enum: *texts}}
    Schedule:
      type: object
      required: [name, cron, zone, orchestration, params, next]
      properties:
        name: *text
        cron: *text
        zone: *text
        orchestration: *text
        params: *params
        groups: *texts
        limit: *text
        next: *time
        stopped_by: {type: string, description: The request whose failure has stopped it}
        last: {$ref: "#/components/schemas/Request"}
    Backup:
      type: object
      required: [name, taken, size]
      properties: {name: *text, taken: *time, size: *integer}
    AuditEntry:
      type: object
      required: [time, user, action, position]
      properties: {time: *time, user: *text, action: *text, request: *text, run: *text, detail: *text, address: *text, position: *integer}
