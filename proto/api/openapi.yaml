openapi: 3.1.0
info:
  title: Outboard
  version: "1"
  license: { name: MIT, identifier: MIT }
  description: |
    Background coding agents. A **session** is a workspace and a conversation. Whatever takes time
    in it is a **run**: the request answers 202, and you wait for the run or watch the session's
    **events**.

    Later releases add routes, fields, event types and error codes, so ignore what you do not know.
    A request with a field that is not listed here is refused.

    A session, with its runs and snapshots, answers 404 to whoever may not see it.
    docs/operate/team.md says who may do what.
servers:
  - url: /
security:
  - apiKey: []
  - cookie: []

paths:
  /healthz:
    get:
      operationId: getHealth
      summary: Whether the gateway is alive
      security: []
      responses:
        "200": { $ref: "#/components/responses/Health" }
  /readyz:
    get:
      operationId: getReadiness
      summary: Whether the gateway reaches Postgres and Redis
      security: []
      responses:
        "200": { $ref: "#/components/responses/Health" }
        "503": { $ref: "#/components/responses/Problem" }
  /metrics:
    get:
      operationId: getMetrics
      summary: This gateway's metrics, for Prometheus
      security: []
      responses:
        "200":
          description: The series that docs/reference/metrics.md lists, in the text format 0.0.4.
          content:
            text/plain:
              schema: { type: string }
  /openapi.json:
    get:
      operationId: getOpenApi
      summary: This description
      security: []
      responses:
        "200":
          description: An OpenAPI document.
          content:
            application/json:
              schema: { type: object }

  /v1/auth/providers:
    get:
      operationId: listSignInProviders
      summary: List the providers that are set up
      security: []
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                properties:
                  providers:
                    type: array
                    items:
                      type: object
                      properties:
                        id: { enum: [github, gitlab, vercel, oidc] }
                        name: { type: string }
                        url: { type: string, description: Where a browser begins. }
                        callback_url: { type: string, description: To register with the provider. }
                  next_cursor: { type: "null" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/auth/{provider}/sign-in:
    get:
      operationId: beginSignIn
      summary: Send a browser to a provider
      security: []
      parameters:
        - $ref: "#/components/parameters/SignInProvider"
        - name: return_to
          in: query
          description: A path on this server. By default, `/` for a browser and `/v1/me` for others.
          schema: { type: string }
      responses:
        "303": { description: "To the provider, from which it has 10 minutes to return." }
        default: { $ref: "#/components/responses/Problem" }
  /v1/auth/{provider}/callback:
    get:
      operationId: finishSignIn
      summary: Where the provider sends the browser back
      description: 403 for somebody who is not on the allow-list, or is disabled.
      security: []
      parameters:
        - $ref: "#/components/parameters/SignInProvider"
        - name: code
          in: query
          description: The provider's.
          schema: { type: string }
        - name: state
          in: query
          description: The provider's echo of ours.
          schema: { type: string }
      responses:
        "303": { description: Sets the cookie and leads to `return_to`. }
        default: { $ref: "#/components/responses/Problem" }
  /v1/auth/link:
    get:
      operationId: showSignInLink
      summary: A one-time link's page, whose button uses it
      security: []
      parameters:
        - name: token
          in: query
          required: true
          description: From `POST /v1/sign-in-links`.
          schema: { type: string }
      responses:
        "200":
          description: The page.
          content:
            text/html:
              schema: { type: string }
        default: { $ref: "#/components/responses/Problem" }
    post:
      operationId: useSignInLink
      summary: Sign in with a one-time link
      security: []
      parameters:
        - name: token
          in: query
          required: true
          description: From `POST /v1/sign-in-links`.
          schema: { type: string }
        - name: return_to
          in: query
          description: A path on this server. By default, `/` for a browser and `/v1/me` for others.
          schema: { type: string }
      responses:
        "303": { description: Sets the cookie and leads to `return_to`. }
        default: { $ref: "#/components/responses/Problem" }
  /v1/auth/sign-out:
    post:
      operationId: signOut
      summary: End this browser's sign-in
      description: Its streams, terminals and previews end too. A key gets 409.
      responses:
        "200": { $ref: "#/components/responses/Withdrawn" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sign-in-links:
    post:
      operationId: createSignInLink
      summary: Make a one-time link (admins)
      description: >-
        Without `user`, it is for the built-in admin `usr_admin`, who is made, or given back the
        role, if need be. Each request makes a new link, whatever its `Idempotency-Key`.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                user: { $ref: "#/components/schemas/UserReference" }
                expires_in_s: { type: [integer, "null"], minimum: 1, maximum: 604800, default: 900 }
      responses:
        "201":
          description: The link. Keep it secret.
          content:
            application/json:
              schema:
                type: object
                properties:
                  url: { type: string }
                  user: { type: string }
                  expires_at: { type: string, format: date-time }
        default: { $ref: "#/components/responses/Problem" }
  /v1/me:
    get:
      operationId: getMe
      summary: Say who is asking
      responses:
        "200":
          description: The user, and the key or sign-in in use.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/User"
                  - type: object
                    properties:
                      acts_as: { $ref: "#/components/schemas/Role" }
                      key: { $ref: "#/components/schemas/Key" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/me/connections:
    get:
      operationId: listConnections
      summary: List the connectors that are set up, each with your account there
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                required: [connections]
                properties:
                  connections:
                    type: array
                    items: { $ref: "#/components/schemas/Connection" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/me/connections/{source}:
    post:
      operationId: beginConnection
      summary: Get the message by which you prove that an account is yours
      description: >-
        The account that sends it within ten minutes acts as you from then on. A key that expires, or
        is limited in its scopes or repositories, is refused.
      parameters:
        - $ref: "#/components/parameters/Connector"
      responses:
        "201":
          description: What to send, and where.
          content:
            application/json:
              schema:
                type: object
                required: [message, where, expires_at]
                properties:
                  message: { type: string }
                  where: { type: string }
                  expires_at: { type: string, format: date-time }
        default: { $ref: "#/components/responses/Problem" }
    patch:
      operationId: updateConnection
      summary: Turn the direct messages about your sessions on or off
      parameters:
        - $ref: "#/components/parameters/Connector"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [notifies]
              properties:
                notifies: { type: boolean }
      responses:
        "200": { $ref: "#/components/responses/Connection" }
        default: { $ref: "#/components/responses/Problem" }
    delete:
      operationId: deleteConnection
      summary: Disconnect your account
      parameters:
        - $ref: "#/components/parameters/Connector"
      responses:
        "200": { $ref: "#/components/responses/Connection" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/channels:
    get:
      operationId: listChannels
      summary: List the connectors' channels that have settings (admins)
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                properties:
                  channels:
                    type: array
                    items: { $ref: "#/components/schemas/Channel" }
                  next_cursor: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
    patch:
      operationId: updateChannel
      summary: Set a channel's default repository, or what may be posted there (admins)
      description: A setting that is left out stays as it is.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Channel" }
      responses:
        "200":
          description: Its settings.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Channel" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/me/identities/{provider}:
    post:
      operationId: connectIdentity
      summary: Begin to connect an account at a provider to yourself
      description: Only with a cookie. Send the browser to `url`.
      parameters:
        - $ref: "#/components/parameters/SignInProvider"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                return_to: { type: [string, "null"] }
      responses:
        "200":
          description: Where to go.
          content:
            application/json:
              schema:
                type: object
                properties:
                  url: { type: string }
        default: { $ref: "#/components/responses/Problem" }
    delete:
      operationId: disconnectIdentity
      summary: Disconnect it, and forget its tokens
      description: >-
        Only with a cookie. Signing in with it afterwards makes a new user, so a viewer, or a user
        who has a budget, gets 403. A user who could not sign in without it gets 409.
      parameters:
        - $ref: "#/components/parameters/SignInProvider"
      responses:
        "200": { $ref: "#/components/responses/Withdrawn" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/users:
    get:
      operationId: listUsers
      summary: List people, oldest first (members)
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
        - name: match
          in: query
          description: "Only the one with this id, verified e-mail address or `PROVIDER:LOGIN`; or 404."
          schema: { type: string }
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                properties:
                  users:
                    type: array
                    items: { $ref: "#/components/schemas/User" }
                  next_cursor: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
    post:
      operationId: createUser
      summary: Add a person who will sign in by a link (admins)
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name]
              properties:
                name: { type: string, description: At most 200 bytes. }
                role: { $ref: "#/components/schemas/Role" }
      responses:
        "201": { $ref: "#/components/responses/User" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/users/{id}:
    get:
      operationId: getUser
      summary: Read a user (members)
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200": { $ref: "#/components/responses/User" }
        default: { $ref: "#/components/responses/Problem" }
    patch:
      operationId: changeUser
      summary: Change a user's name or role, or disable them (admins)
      description: >-
        Disabling ends their sign-ins, cancels their runs, and stops their keys and share links for as
        long as it lasts. It also disables the users who have shared a verified address with them.
        Demoting or disabling yourself gets 409.
      parameters:
        - $ref: "#/components/parameters/Id"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                name: { type: [string, "null"] }
                role: { $ref: "#/components/schemas/Role" }
                disabled: { type: [boolean, "null"] }
      responses:
        "200": { $ref: "#/components/responses/User" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/keys:
    post:
      operationId: createKey
      summary: Make an API key
      description: >-
        It is the caller's, unless an admin gives `user`, or gives `role` for a key that is a user
        of its own. A key cannot make one that can do more or lasts longer.
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name]
              properties:
                name: { type: string, description: At most 200 bytes. }
                user: { $ref: "#/components/schemas/UserReference" }
                role: { $ref: "#/components/schemas/Role" }
                scopes:
                  type: [array, "null"]
                  items: { enum: [read, write, admin] }
                  description: "By default `read` and `write`; with `role: admin`, all three."
                repos:
                  type: [array, "null"]
                  maxItems: 100
                  items: { $ref: "#/components/schemas/RepoPattern" }
                  description: Limits it to sessions on these. Not with the scope `admin`.
                expires_in_s: { type: [integer, "null"], minimum: 1 }
      responses:
        "201":
          description: The key, with its `token`.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Key" }
        default: { $ref: "#/components/responses/Problem" }
    get:
      operationId: listKeys
      summary: List your keys and sign-ins in force, newest first; for an admin, everyone's
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                properties:
                  keys:
                    type: array
                    items: { $ref: "#/components/schemas/Key" }
                  next_cursor: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
  /v1/keys/{id}:
    delete:
      operationId: revokeKey
      summary: Revoke a key, or end a sign-in
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200": { $ref: "#/components/responses/Withdrawn" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/grants:
    post:
      operationId: createGrant
      summary: Let one member, or all, use repositories (admins)
      description: Granting the same again changes only `access`.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [repo]
              properties:
                repo: { $ref: "#/components/schemas/RepoPattern" }
                user: { $ref: "#/components/schemas/UserReference" }
                access: { enum: [read, push, null], default: push }
      responses:
        "201":
          description: The grant.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Grant" }
        default: { $ref: "#/components/responses/Problem" }
    get:
      operationId: listGrants
      summary: List the grants that you benefit from; for an admin, all (members)
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                properties:
                  grants:
                    type: array
                    items: { $ref: "#/components/schemas/Grant" }
                  next_cursor: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
  /v1/grants/{id}:
    delete:
      operationId: deleteGrant
      summary: Take a grant back (admins)
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200": { $ref: "#/components/responses/Withdrawn" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/members:
    get:
      operationId: listMembers
      summary: List the session's owner and those it is shared with
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                properties:
                  members:
                    type: array
                    items: { $ref: "#/components/schemas/Member" }
                  next_cursor: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
    post:
      operationId: addMember
      summary: Share the session with a user, or change their access (owner)
      parameters:
        - $ref: "#/components/parameters/Id"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [user]
              properties:
                user: { $ref: "#/components/schemas/UserReference" }
                access:
                  enum: [view, prompt, null]
                  description: By default `prompt`; a viewer can have only `view`.
      responses:
        "201":
          description: The member.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Member" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/members/{user_id}:
    delete:
      operationId: removeMember
      summary: Stop sharing it with a user (owner), or leave it
      parameters:
        - $ref: "#/components/parameters/Id"
        - { name: user_id, in: path, required: true, schema: { type: string } }
      responses:
        "200": { $ref: "#/components/responses/Withdrawn" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/shares:
    post:
      operationId: createShare
      summary: Make a read-only link (owner)
      description: >-
        Whoever has it reads all of the session's events, past and future, with tool output.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                expires_in_s: { type: [integer, "null"], minimum: 1 }
      responses:
        "201":
          description: The link, with its `token` and `url`.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Share" }
        default: { $ref: "#/components/responses/Problem" }
    get:
      operationId: listShares
      summary: List its links, newest first (owner)
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                properties:
                  shares:
                    type: array
                    items: { $ref: "#/components/schemas/Share" }
                  next_cursor: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/shares/{share_id}:
    delete:
      operationId: revokeShare
      summary: Revoke a link, and close its streams (owner)
      parameters:
        - $ref: "#/components/parameters/Id"
        - { name: share_id, in: path, required: true, schema: { type: string } }
      responses:
        "200": { $ref: "#/components/responses/Withdrawn" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/shared/{token}:
    get:
      operationId: getShared
      summary: Read what a share link is of
      security: []
      parameters:
        - { name: token, in: path, required: true, schema: { type: string } }
      responses:
        "200":
          description: The session, in brief.
          content:
            application/json:
              schema:
                type: object
                properties:
                  title: { type: [string, "null"] }
                  repo: { type: [string, "null"] }
                  branch: { type: [string, "null"] }
                  pull_requests: { $ref: "#/components/schemas/PullRequests" }
                  forked_turn: { type: [integer, "null"], description: A fork began at the end of this turn. }
                  users:
                    type: array
                    description: The `id` and `name` of those who began its runs.
                    items: { type: object }
                  last_seq: { type: integer }
                  created_at: { type: string, format: date-time }
                  expires_at: { type: [string, "null"], format: date-time }
        default: { $ref: "#/components/responses/Problem" }
  /v1/shared/{token}/inherited-events:
    get:
      operationId: getSharedInheritedEvents
      summary: Read the turns that led to a shared fork
      description: As `GET /v1/sessions/{id}/inherited-events`, without the sessions' ids.
      security: []
      parameters:
        - { name: token, in: path, required: true, schema: { type: string } }
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200": { $ref: "#/components/responses/InheritedEvents" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/shared/{token}/events:
    get:
      operationId: getSharedEvents
      summary: Read or watch a shared session's events
      description: As `GET /v1/sessions/{id}/events`. A stream ends when the link does.
      security: []
      parameters:
        - { name: token, in: path, required: true, schema: { type: string } }
        - { name: after, in: query, schema: { type: integer, default: 0 } }
        - { name: limit, in: query, schema: { type: integer, maximum: 10000 } }
        - { name: Last-Event-ID, in: header, schema: { type: integer } }
      responses:
        "200":
          description: The events.
          content:
            text/event-stream:
              schema: { type: string }
            application/json:
              schema:
                type: object
                properties:
                  events:
                    type: array
                    items: { $ref: "#/components/schemas/Event" }
                  has_more: { type: boolean }
        "303": { description: A browser is sent on to the link's page. }
        default: { $ref: "#/components/responses/Problem" }

  /v1/sessions:
    post:
      operationId: createSession
      summary: Create a session
      description: Nothing is cloned or started until its first run.
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                repo:
                  type: [string, "null"]
                  description: >-
                    `owner/name`, a URL on the configured forge, or an absolute path within
                    `OUTBOARD_LOCAL_REPOS`. Without it, the workspace starts empty.
                bundle:
                  type: [string, "null"]
                  description: >-
                    In place of `repo`, the id of one that you have uploaded. The session's `repo` is
                    then `upload:NAME`, and it cannot push.
                base:
                  type: [string, "null"]
                  description: The branch, tag or commit to start from. By default, the remote's default branch.
                base_commit:
                  type: [string, "null"]
                  description: The whole id of a commit to start from, in place of the base's latest.
                repos: { $ref: "#/components/schemas/Repos" }
                submodules: { $ref: "#/components/schemas/Submodules" }
                untrusted: { $ref: "#/components/schemas/Untrusted" }
                fresh: { type: boolean, description: It starts from no prebuild and runs the whole set-up itself. }
                agent: { $ref: "#/components/schemas/Agent" }
                draft: { $ref: "#/components/schemas/Draft" }
                review: { $ref: "#/components/schemas/Review" }
                review_model: { $ref: "#/components/schemas/ReviewModel" }
                policy: { $ref: "#/components/schemas/Policy" }
                model:
                  type: [string, "null"]
                  description: "`anthropic/ID` or `openai/ID`. By default, `OUTBOARD_MODEL`."
                effort: { $ref: "#/components/schemas/Effort" }
                publish: { $ref: "#/components/schemas/Publish" }
                budget: { $ref: "#/components/schemas/Budget" }
                check: { $ref: "#/components/schemas/Check" }
                title:
                  type: [string, "null"]
                  description: At most 500 bytes. By default, a model writes one from the first message.
                snapshot:
                  type: [string, "null"]
                  description: The id of one whose files and repository it starts with.
                provider: { $ref: "#/components/schemas/Provider" }
                network:
                  description: A policy, or only its name.
                  oneOf:
                    - $ref: "#/components/schemas/Network"
                    - enum: [restricted, public, none, default, null]
      responses:
        "201": { $ref: "#/components/responses/Session" }
        default: { $ref: "#/components/responses/Problem" }
    get:
      operationId: listSessions
      summary: List sessions, newest first
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
        - name: archived
          in: query
          description: List the archived ones instead.
          schema: { type: boolean, default: false }
        - name: id_prefix
          in: query
          description: List only those whose ids begin with this, whether or not they are archived.
          schema: { type: string }
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [sessions, next_cursor]
                properties:
                  sessions:
                    type: array
                    items: { $ref: "#/components/schemas/Session" }
                  next_cursor: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
  /v1/inbox:
    get:
      operationId: getInbox
      summary: List sessions with the state of their work, those last given some first
      description: Work is a message or a task.
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
        - name: q
          in: query
          description: >-
            Words in any order, letter case and accents. Each must be a part of the title, a repository's
            name or the branch, a whole word of the conversation, or a pull request's number, such as `#5`.
          schema: { type: string, maxLength: 500 }
        - name: waiting
          in: query
          description: Only those that wait for an answer or an approval which this user may give.
          schema: { type: boolean, default: false }
        - name: mine
          in: query
          description: For an admin too, only their own and those shared with them.
          schema: { type: boolean, default: false }
        - name: archived
          in: query
          description: List the archived ones instead, or with `any` both kinds.
          schema: { enum: [false, true, any], default: false }
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [sessions, next_cursor]
                properties:
                  sessions:
                    type: array
                    items:
                      allOf:
                        - $ref: "#/components/schemas/Session"
                        - type: object
                          required: [status, standing, active_at, unread, own]
                          properties:
                            standing:
                              description: >-
                                How the session stands for the caller. It is `waiting` if only somebody else
                                may answer, and `idle` if it has had no work.
                              enum: [working, needs_you, waiting, done, failed, stopped, idle]
                            status:
                              description: Of the work under way, or else of the last to end.
                              enum: [queued, running, waiting, succeeded, failed, cancelled, null]
                            active_at: { type: string, format: date-time }
                            unread:
                              type: boolean
                              description: Work has ended since the caller was last present.
                            own:
                              type: boolean
                              description: >-
                                The caller owns it. Here and for `mine`, the built-in admin and the admin keys
                                that are users named "admin" or "command line" count as one.
                  next_cursor: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/presence:
    put:
      operationId: setPresence
      summary: Say that you are watching a session, which marks it read, and see who else is
      description: It holds for 25 seconds.
      parameters:
        - $ref: "#/components/parameters/Id"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                watching: { type: [boolean, "null"], default: true, description: False on leaving. }
      responses:
        "200":
          description: Who else is.
          content:
            application/json:
              schema:
                type: object
                required: [others]
                properties:
                  others:
                    type: array
                    items:
                      type: object
                      required: [user, name]
                      properties:
                        user: { type: string }
                        name: { type: string }
                  next_cursor: { type: "null" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}:
    get:
      operationId: getSession
      summary: Read a session
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200": { $ref: "#/components/responses/Session" }
        default: { $ref: "#/components/responses/Problem" }
    patch:
      operationId: amendSession
      summary: Change a session's title, model, effort, budget or check
      description: What is left out stays. A turn under way goes by it from its next step, but keeps its deadline.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            example: { title: TITLE }
            schema:
              type: object
              additionalProperties: false
              properties:
                title: { type: [string, "null"] }
                model: { type: [string, "null"] }
                effort: { $ref: "#/components/schemas/Effort" }
                budget: { $ref: "#/components/schemas/Budget" }
                check: { $ref: "#/components/schemas/Check" }
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Problem" }
    delete:
      operationId: deleteSession
      summary: Delete a session for good, with its log, runs, snapshots and sandbox
      description: >-
        For admins. Its runs are cancelled, and its forks stay. The admin log keeps the head of its log. One that
        built an image or a prebuild that is still kept is 409.
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200": { $ref: "#/components/responses/Deletion" }
        "202": { $ref: "#/components/responses/Deletion" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/policy:
    put:
      operationId: setPolicy
      summary: Replace what the agent may do
      description: >-
        It holds from the agent's next call on. A change of `read_only` restarts a running sandbox,
        and the run succeeds once that is done.
      parameters:
        - $ref: "#/components/parameters/Id"
      requestBody:
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Policy" }
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/tools:
    post:
      operationId: callTool
      summary: Call one of the model's tools, outside the conversation
      description: The run's result is `{output, is_error, ending, exit_code}`.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            example: { tool: bash, arguments: { command: COMMAND } }
            schema:
              type: object
              additionalProperties: false
              required: [tool, arguments]
              properties:
                tool: { type: string, examples: [bash, read, write, edit, grep, glob, web_fetch, process, browser, skill] }
                arguments: { type: object }
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/pull-requests:
    get:
      operationId: listPullRequests
      summary: The session's pull requests, with their state and checks as the forge has them
      description: >-
        After the present ones come those that they have replaced, newest first, with `earlier`. An
        answer of the forge is kept for 30 seconds, or until the session or a webhook changes the pull request.
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                properties:
                  pull_requests:
                    type: array
                    items: { $ref: "#/components/schemas/PullRequestState" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/skills:
    get:
      operationId: listSkills
      summary: The session's skills, as of its last turn; before the first, the operator's
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                properties:
                  skills:
                    type: array
                    items:
                      type: object
                      properties:
                        name: { type: string }
                        description: { type: string }
                        argument_hint: { type: [string, "null"] }
                        source: { enum: [workspace, operator] }
                        path: { type: string }
                        model_invocable: { type: boolean }
                        user_invocable: { type: boolean, description: By a message that begins with /name. }
                  skipped:
                    type: array
                    items:
                      type: object
                      properties:
                        source: { enum: [workspace, operator] }
                        path: { type: string }
                        reason: { type: string }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/images/{image_id}:
    get:
      operationId: getSessionImage
      summary: An image that a message or a tool's result in the session names
      parameters:
        - $ref: "#/components/parameters/Id"
        - { name: image_id, in: path, required: true, description: Its SHA-256., schema: { type: string } }
      responses:
        "200":
          description: The image.
          content:
            image/*: { schema: { type: string, format: binary } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/patches/{patch_id}:
    get:
      operationId: getPatch
      summary: A patch that an event or an approval of the session names
      parameters:
        - $ref: "#/components/parameters/Id"
        - { name: patch_id, in: path, required: true, description: Its SHA-256., schema: { type: string } }
        - $ref: "#/components/parameters/Abridged"
      responses:
        "200":
          description: The patch.
          content:
            text/x-diff:
              schema: { type: string }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/outputs/{output_id}:
    get:
      operationId: getOutput
      summary: The output of a check that an event of the session names
      parameters:
        - $ref: "#/components/parameters/Id"
        - { name: output_id, in: path, required: true, schema: { type: string } }
      responses:
        "200":
          description: Up to 1 MiB of each of its two streams.
          content:
            text/plain:
              schema: { type: string }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/attempts/{attempt_id}/pick:
    post:
      operationId: pickAttempt
      summary: Make another attempt the session's last turn, and publish that
      description: >-
        It must be a finished attempt of the last turn; anything else is 409 `not_pickable`. The
        run's result is an `AgentResult`.
      parameters:
        - $ref: "#/components/parameters/Id"
        - { name: attempt_id, in: path, required: true, description: Its session., schema: { type: string } }
        - $ref: "#/components/parameters/IdempotencyKey"
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/messages:
    post:
      operationId: sendMessage
      summary: Give the agent a turn
      description: It queues behind any turn under way. The run's result is an `AgentResult`.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [text]
              properties:
                text: { type: string, description: At most 512 KiB. }
                plan: { type: [boolean, "null"], description: Nothing changes until a person approves a plan. }
                attempts: { $ref: "#/components/schemas/Attempts" }
                models: { $ref: "#/components/schemas/AttemptModels" }
                images:
                  type: [array, "null"]
                  maxItems: 10
                  description: PNG, JPEG, GIF or WebP, each up to 3 MiB and 8000 pixels on a side.
                  items:
                    type: [object, string]
                    description: A string stands for `data`.
                    required: [data]
                    properties:
                      data: { type: string, description: "Base64, or a data: URL with that." }
                callback_url: { $ref: "#/components/schemas/CallbackUrl" }
                model: { type: [string, "null"], description: For this turn alone. }
                effort: { $ref: "#/components/schemas/Effort" }
                budget: { $ref: "#/components/schemas/Budget" }
                steer:
                  type: [boolean, "null"]
                  description: >-
                    Join the turn under way at its next step, if there is one. The run then ends at
                    once with `{joined_run_id}`, and its budget is not used.
                answer:
                  type: [boolean, "null"]
                  default: true
                  description: >-
                    If the agent is waiting for an answer in words, the message is that answer, and
                    its run ends as for `steer`. With `false`, or with `steer`, the question stays open.
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/exec:
    post:
      operationId: exec
      summary: Run a command in the workspace
      description: >-
        It waits for any other command that may write, but not for the agent's whole turn. The run
        succeeds whatever the exit code, and its result is an `ExecResult`.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [command]
              properties:
                command: { type: string, description: For `bash -c`. At most 120 KiB. }
                timeout_s: { type: [integer, "null"], minimum: 1, maximum: 3600, default: 600 }
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/archive:
    post:
      operationId: archiveSession
      summary: Cancel the session's runs and stop its sandbox for good
      description: Its events and its last diff stay readable. New runs get 409.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/IdempotencyKey"
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/wake:
    post:
      operationId: wakeSandbox
      summary: Start the sandbox ahead of need
      description: >-
        Any message or command does this too.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/IdempotencyKey"
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/hibernate:
    post:
      operationId: hibernateSandbox
      summary: Stop the sandbox and save its files
      description: >-
        It waits for the turns ahead of it and for any command under way. It fails if the files
        cannot be saved; they then stay on their driver.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/IdempotencyKey"
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/network:
    put:
      operationId: setNetworkPolicy
      summary: Change what the sandbox may connect to
      description: >-
        It waits for no other run, and wakes no sandbox. Once it has succeeded, the connections that
        are no longer allowed have been closed. The run's result is `{network}`.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Network" }
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/network/hosts:
    post:
      operationId: allowSessionHosts
      summary: Add to the hosts that a restricted session may connect to
      description: >-
        It waits for no other run, and wakes no sandbox. The run's result is `{network}`. A session
        under another policy gets 409.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [hosts]
              properties:
                hosts: { $ref: "#/components/schemas/Hosts" }
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/repo-settings:
    patch:
      operationId: updateRepoSettings
      summary: Set the defaults of some repositories, and what Outboard does there unasked (admins)
      description: >-
        A setting that is left out stays as it is. One that is null is left to a wider pattern, or
        else to the operator's variables.
      requestBody:
        required: true
        content:
          application/json:
            example: { repo: REPO, publish: pr }
            schema:
              allOf:
                - type: object
                  required: [repo]
                  properties:
                    repo: { $ref: "#/components/schemas/RepoPattern" }
                - $ref: "#/components/schemas/RepoDefaults"
                - $ref: "#/components/schemas/RepoUpkeep"
      responses:
        "200":
          description: All that is now set for that pattern.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/RepoSettings" }
        default: { $ref: "#/components/responses/Problem" }
    get:
      operationId: listRepoSettings
      summary: List the repositories' settings (admins)
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                properties:
                  settings:
                    type: array
                    items: { $ref: "#/components/schemas/RepoSettings" }
                  next_cursor: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
  /v1/repo-settings/{id}:
    delete:
      operationId: deleteRepoSettings
      summary: Delete all that is set for one pattern (admins)
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200": { $ref: "#/components/responses/Withdrawn" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/repo-defaults:
    get:
      operationId: getRepoDefaults
      summary: Get the defaults for your sessions on a repository
      description: They are those that admins have set, and leave out `publish` if you may not push there.
      parameters:
        - { name: repo, in: query, required: true, schema: { type: string } }
        - name: with_file
          in: query
          description: >-
            Add those of `.outboard/defaults.yaml`, or say what is wrong with it. This fetches the
            repository, for at most 10 seconds.
          schema: { type: boolean, default: false }
        - name: base
          in: query
          description: Read that file here, and not on the default branch.
          schema: { type: string }
      responses:
        "200":
          description: Those that are set.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/RepoDefaults" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/memories:
    get:
      operationId: listMemories
      summary: List the notes about the repositories that the caller may use
      description: A page leaves out the notes of other repositories, so it may be short or empty.
      parameters:
        - { name: repo, in: query, schema: { type: string } }
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page, oldest first.
          content:
            application/json:
              schema:
                type: object
                properties:
                  memories:
                    type: array
                    items: { $ref: "#/components/schemas/Memory" }
                  next_cursor: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
    post:
      operationId: createMemory
      summary: Add a note that is accepted from the start
      description: This, accepting and deleting take the access to push to the repository.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [repo, text]
              properties:
                repo: { type: string }
                text: { type: string, description: "Up to 500 bytes, which are put on one line." }
      responses:
        "201":
          description: The note, which may have been there already.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Memory" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/memories/{id}/accept:
    post:
      operationId: acceptMemory
      summary: Accept a note that an agent has proposed
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200":
          description: The note.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Memory" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/memories/{id}:
    delete:
      operationId: deleteMemory
      summary: Delete a note, whether it is proposed or accepted
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200": { $ref: "#/components/responses/Withdrawn" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/network-rules:
    post:
      operationId: createNetworkRules
      summary: Allow hosts to the restricted sessions of a repository, or of everybody (admins)
      description: Running sandboxes get them too. A rule that exists is left as it is.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [hosts]
              properties:
                hosts: { $ref: "#/components/schemas/Hosts" }
                repo:
                  description: Without one, the hosts are allowed for everybody.
                  oneOf:
                    - $ref: "#/components/schemas/RepoPattern"
                    - type: "null"
      responses:
        "201":
          description: A rule for each host.
          content:
            application/json:
              schema:
                type: object
                properties:
                  rules:
                    type: array
                    items: { $ref: "#/components/schemas/NetworkRule" }
        default: { $ref: "#/components/responses/Problem" }
    get:
      operationId: listNetworkRules
      summary: List the network rules (admins)
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                properties:
                  rules:
                    type: array
                    items: { $ref: "#/components/schemas/NetworkRule" }
                  next_cursor: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
  /v1/network-rules/{id}:
    delete:
      operationId: deleteNetworkRule
      summary: Delete a network rule, and close the connections that rested on it (admins)
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200": { $ref: "#/components/responses/Withdrawn" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/rewind:
    post:
      operationId: rewindSession
      summary: Take the files and the conversation back to the end of a turn
      description: >-
        It first stops the turn under way, and those that are queued. The log keeps everything,
        later turns can still be rewound to, and what has been pushed stays until the next push builds on it.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [turn]
              properties:
                turn: { type: integer, minimum: 0, description: 0 for before the first. }
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/publish:
    post:
      operationId: publishSession
      summary: Publish the files as they are, and set how later turns publish
      description: >-
        It waits for the turns ahead of it, and takes no agent turn. The session's check and its
        approval of pushes apply as after a turn, and the mode stays even if the run then fails.
        It is for the session's owner, who needs the access that a new session in this mode would.
        A session with no repository or a read-only one is refused, and an untrusted one cannot
        begin to push. The run's result is a `PublishResult`.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                mode:
                  description: It becomes the session's `publish`.
                  enum: [none, commit, push, pr]
                  default: pr
                draft: { type: boolean, description: "It becomes the session's `draft`, which otherwise stays." }
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/fork:
    post:
      operationId: forkSession
      summary: Make a new session from the end of a turn
      description: >-
        It gets the files, the conversation and the earlier turns, and a branch of its own.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                turn: { type: [integer, "null"], minimum: 1, description: "By default, the last to have ended, or the start if the first is under way." }
                model: { type: [string, "null"], description: "By default, the source's." }
                effort: { $ref: "#/components/schemas/Effort" }
                policy: { $ref: "#/components/schemas/Policy" }
                publish: { $ref: "#/components/schemas/Publish" }
                title: { type: [string, "null"] }
      responses:
        "201": { $ref: "#/components/responses/Session" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/snapshots:
    post:
      operationId: createSnapshot
      summary: Save the workspace and the home folder
      description: >-
        It waits for the turns ahead of it. The run's result is `{snapshot}`.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/IdempotencyKey"
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Problem" }
    get:
      operationId: listSessionSnapshots
      summary: List a session's snapshots and checkpoints, newest first
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200": { $ref: "#/components/responses/Snapshots" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/runs:
    get:
      operationId: listRuns
      summary: List a session's runs, newest first, without their results
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [runs, next_cursor]
                properties:
                  runs:
                    type: array
                    items: { $ref: "#/components/schemas/Run" }
                  next_cursor: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/events:
    get:
      operationId: getEvents
      summary: Watch or read a session's events
      description: >-
        By default, an endless stream of server-sent events, each named for its type, with its `seq`
        as the id and an `Event` as the data. Deltas come only here, have no id, and may be missed.
        With `Accept: application/json`, one page, at once.
      parameters:
        - $ref: "#/components/parameters/Id"
        - name: after
          in: query
          description: The last `seq` that you have.
          schema: { type: integer, minimum: 0, default: 0 }
        - name: Last-Event-ID
          in: header
          description: The same, and it wins over `after`.
          schema: { type: integer, minimum: 0 }
        - name: limit
          in: query
          description: For a page, which also ends after 16 MiB.
          schema: { type: integer, minimum: 1, maximum: 10000, default: 10000 }
      responses:
        "200":
          description: The events after the one named.
          content:
            text/event-stream:
              schema: { type: string }
            application/json:
              schema:
                type: object
                required: [events, has_more]
                properties:
                  events:
                    type: array
                    items: { $ref: "#/components/schemas/Event" }
                  has_more: { type: boolean }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/diff:
    get:
      operationId: getDiff
      summary: The workspace against the base, as a patch for `git apply`
      description: >-
        It has all that git does not ignore, committed or not, binary files included. Whoever may prompt
        the session gets it exactly. For others, secrets' values are redacted; the reply then has the
        header `Outboard-Redacted`, and begins with a notice that keeps git from applying it.
      parameters:
        - $ref: "#/components/parameters/Id"
        - name: stored
          in: query
          description: Serve the patch as last captured, without asking the sandbox.
          schema: { type: boolean, default: false }
        - $ref: "#/components/parameters/Abridged"
      responses:
        "200":
          description: Empty if nothing differs.
          content:
            text/x-diff:
              schema: { type: string }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/commits:
    get:
      operationId: listCommits
      summary: The workspace's commits since the base, newest first
      description: It wakes the sandbox. It leaves merges out, and lists at most 200 for each repository.
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                required: [commits]
                properties:
                  commits:
                    type: array
                    items:
                      type: object
                      required: [id, path, subject]
                      properties:
                        id: { type: string }
                        path: { type: string, description: The repository's folder in the workspace. }
                        subject: { type: string }
                  next_cursor: { type: "null" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/commits/{commit}:
    get:
      operationId: getCommit
      summary: What one of the workspace's commits changes, as an abridged patch
      description: It wakes the sandbox.
      parameters:
        - $ref: "#/components/parameters/Id"
        - { name: commit, in: path, required: true, description: Its whole id., schema: { type: string } }
      responses:
        "200":
          description: The patch.
          content:
            text/x-diff:
              schema: { type: string }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/inherited-events:
    get:
      operationId: getInheritedEvents
      summary: Read the turns that led to a fork
      description: >-
        A fork's own log begins at the fork. This gives the events of the earlier turns, oldest
        first, from the logs of the sessions that it descends from, and nothing else of those
        sessions. Each page is from one log, and may be empty.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200": { $ref: "#/components/responses/InheritedEvents" }
        default: { $ref: "#/components/responses/Problem" }

  /v1/sessions/{id}/previews:
    get:
      operationId: listPreviews
      summary: List the usual ports, those asked for, and those that something listens on
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                required: [previews, next_cursor]
                properties:
                  previews:
                    type: array
                    items: { $ref: "#/components/schemas/Preview" }
                  next_cursor: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
    post:
      operationId: openPreview
      summary: Make a link that lets a browser into a port's preview
      description: >-
        A preview's origin also takes an API key. Later commands see `OUTBOARD_PREVIEW_URL_<port>`.
        Each call makes a new link, whatever its `Idempotency-Key`.
      parameters:
        - $ref: "#/components/parameters/Id"
      requestBody:
        required: true
        content:
          application/json:
            example: { port: 3000 }
            schema:
              type: object
              additionalProperties: false
              required: [port]
              properties:
                port: { type: integer, minimum: 1, maximum: 65535 }
      responses:
        "201":
          description: The preview, with `link` and `expires_at`.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Preview" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/terminal:
    get:
      operationId: openTerminal
      summary: Open a shell in the sandbox, over a WebSocket
      description: >-
        Binary messages are keys one way and the screen's bytes the other. Text messages are JSON:
        the client may send `{"type": "resize", "rows", "columns"}`, and the gateway sends
        `{"type": "exit", "exit_code"}` or `{"type": "error", "detail"}`. It wakes the sandbox.
      parameters:
        - $ref: "#/components/parameters/Id"
        - name: rows
          in: query
          schema: { type: integer, minimum: 1, maximum: 1000, default: 24 }
        - name: columns
          in: query
          schema: { type: integer, minimum: 1, maximum: 1000, default: 80 }
      responses:
        "101": { description: The WebSocket is open. }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/ssh:
    get:
      operationId: openSsh
      summary: Connect to an SSH server in the sandbox, over a WebSocket
      description: >-
        Binary messages are the bytes of one SSH connection, on which the user `agent` needs no
        password or key. The gateway's text messages are a terminal's. It wakes the sandbox.
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "101": { description: The WebSocket is open. }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/files:
    get:
      operationId: listFiles
      summary: List a folder of the sandbox by name, waking it if need be
      parameters:
        - $ref: "#/components/parameters/Id"
        - name: path
          in: query
          schema: { type: string, default: . }
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [files, next_cursor]
                properties:
                  files:
                    type: array
                    items: { $ref: "#/components/schemas/File" }
                  next_cursor: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/paths:
    get:
      operationId: findPaths
      summary: Find files of the workspace by a part of their path, waking the sandbox if need be
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Part"
      responses:
        "200":
          description: Up to 50 that git does not ignore. Those whose own name has it come first.
          content:
            application/json:
              schema:
                type: object
                required: [paths]
                properties:
                  paths: { type: array, maxItems: 50, items: { type: string } }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/files/content:
    get:
      operationId: downloadFile
      summary: Download a file of at most 1 GiB, waking the sandbox if need be
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/FilePath"
      responses:
        "200":
          description: Its bytes.
          content:
            application/octet-stream: {}
        default: { $ref: "#/components/responses/Problem" }
    put:
      operationId: uploadFile
      summary: Create or replace a file of at most 1 GiB, waking the sandbox if need be
      description: It makes folders as needed. An upload that breaks off leaves the file as it was.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/FilePath"
      requestBody:
        content:
          application/octet-stream: {}
      responses:
        "200":
          description: The file is in place.
          content:
            application/json:
              schema:
                type: object
                required: [path, size_bytes]
                properties:
                  path: { type: string }
                  size_bytes: { type: integer }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/processes:
    get:
      operationId: listProcesses
      summary: List the background processes, oldest first; none while the sandbox sleeps
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                required: [processes, next_cursor]
                properties:
                  processes:
                    type: array
                    items: { $ref: "#/components/schemas/Process" }
                  next_cursor: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
    post:
      operationId: startProcess
      summary: Start a background process
      description: "The run's result is `{process: {id, pid, log_path}}`."
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [command]
              properties:
                command: { type: string, description: For bash. At most 120 KiB. }
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/processes/{process_id}/log:
    get:
      operationId: getProcessLog
      summary: Read the end of a background process's output; 409 while the sandbox sleeps
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/ProcessId"
        - name: tail_bytes
          in: query
          schema: { type: integer, minimum: 1, maximum: 4194304, default: 65536 }
      responses:
        "200":
          description: Both its outputs together. Bytes that are not UTF-8 become U+FFFD.
          content:
            text/plain: {}
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/processes/{process_id}/stop:
    post:
      operationId: stopProcess
      summary: Stop a background process and all that it started; 409 while the sandbox sleeps
      description: SIGTERM, and SIGKILL five seconds later. One that has ended is left as it is.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/ProcessId"
      responses:
        "200":
          description: The process, afterwards.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Process" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/tasks/setup-sandbox:
    post:
      operationId: setUpSandbox
      summary: Make a named, lasting sandbox
      description: >-
        The same name and repositories again bring it up to date. Other repositories get 409, and so
        does a `network` or `policy` other than the session's, unless that has been changed since.
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name, repos]
              properties:
                name: { type: string, maxLength: 100 }
                repos: { $ref: "#/components/schemas/Repos" }
                submodules: { $ref: "#/components/schemas/Submodules" }
                draft: { $ref: "#/components/schemas/Draft" }
                review: { $ref: "#/components/schemas/Review" }
                review_model: { $ref: "#/components/schemas/ReviewModel" }
                model: { type: [string, "null"] }
                effort: { $ref: "#/components/schemas/Effort" }
                publish: { $ref: "#/components/schemas/Publish" }
                title: { type: [string, "null"] }
                provider: { $ref: "#/components/schemas/Provider" }
                policy: { $ref: "#/components/schemas/Policy" }
                network: { description: As for a session. }
                budget: { $ref: "#/components/schemas/Budget" }
                check: { $ref: "#/components/schemas/Check" }
                callback_url: { $ref: "#/components/schemas/CallbackUrl" }
                deadline_s: { type: [integer, "null"], minimum: 1, maximum: 86400, default: 900 }
      responses:
        "202": { $ref: "#/components/responses/TaskAccepted" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/tasks/run-sandbox-command:
    post:
      operationId: runSandboxCommand
      summary: Sync a sandbox, run a program in it and take a snapshot
      description: It succeeds whatever the exit code. Its result is an `ExecResult` too.
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [command]
              properties:
                command: { type: string, description: A program. No shell reads it or its arguments. }
                args: { type: [array, "null"], items: { type: string } }
                cwd: { type: [string, "null"], description: "By default, the workspace." }
                session_id: { type: [string, "null"], description: "Without this or `name`, the sandbox is new and empty." }
                name: { type: [string, "null"], description: "Of one of the caller's own sandboxes." }
                provider: { $ref: "#/components/schemas/Provider" }
                network: { description: As for a session. }
                callback_url: { $ref: "#/components/schemas/CallbackUrl" }
                deadline_s: { type: [integer, "null"], minimum: 1, maximum: 86400, default: 900 }
      responses:
        "202": { $ref: "#/components/responses/TaskAccepted" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/tasks/coding-agent:
    post:
      operationId: runCodingAgent
      summary: Have an agent work on a prompt, and open pull requests
      description: It needs `repo` or `repos`, and `publish` is `pr` by default. Its result is an `AgentResult` too.
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            example: { repo: REPO, prompt: PROMPT }
            schema:
              type: object
              additionalProperties: false
              required: [prompt]
              properties:
                prompt: { type: string, description: At most 512 KiB. }
                repo: { type: [string, "null"] }
                base: { type: [string, "null"] }
                base_commit: { type: [string, "null"] }
                attempts: { $ref: "#/components/schemas/Attempts" }
                models: { $ref: "#/components/schemas/AttemptModels" }
                session_id:
                  type: [string, "null"]
                  description: In place of `repo` and a session's other fields, one that is there already.
                agent: { $ref: "#/components/schemas/Agent" }
                repos: { $ref: "#/components/schemas/Repos" }
                submodules: { $ref: "#/components/schemas/Submodules" }
                draft: { $ref: "#/components/schemas/Draft" }
                review: { $ref: "#/components/schemas/Review" }
                review_model: { $ref: "#/components/schemas/ReviewModel" }
                model: { type: [string, "null"] }
                effort: { $ref: "#/components/schemas/Effort" }
                publish: { $ref: "#/components/schemas/Publish" }
                title: { type: [string, "null"] }
                provider: { $ref: "#/components/schemas/Provider" }
                policy: { $ref: "#/components/schemas/Policy" }
                network: { description: As for a session. }
                budget: { $ref: "#/components/schemas/Budget" }
                check: { $ref: "#/components/schemas/Check" }
                callback_url: { $ref: "#/components/schemas/CallbackUrl" }
                deadline_s: { type: [integer, "null"], minimum: 1, maximum: 86400, default: 1800 }
      responses:
        "202": { $ref: "#/components/responses/TaskAccepted" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/tasks/update-pr:
    post:
      operationId: updatePullRequest
      summary: Take in the branch's newer commits, apply feedback and push
      description: >-
        It needs `session_id` or `snapshot`. A session made from a snapshot takes over the webhooks
        for its pull requests. The result is an `AgentResult` too.
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            example: { session_id: SESSION_ID, feedback: FEEDBACK }
            schema:
              type: object
              additionalProperties: false
              required: [feedback]
              properties:
                feedback: { type: string, description: At most 512 KiB. }
                attempts: { $ref: "#/components/schemas/Attempts" }
                models: { $ref: "#/components/schemas/AttemptModels" }
                session_id: { type: [string, "null"] }
                snapshot: { type: [string, "null"], description: "A new session goes on from it, on the same branch." }
                callback_url: { $ref: "#/components/schemas/CallbackUrl" }
                deadline_s: { type: [integer, "null"], minimum: 1, maximum: 86400, default: 900 }
      responses:
        "202": { $ref: "#/components/responses/TaskAccepted" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/me/callback-secret:
    get:
      operationId: getCallbackSecret
      summary: Read the secret that signs the callbacks of the caller's runs
      description: A key needs the scope `write`.
      responses:
        "200":
          description: As Standard Webhooks libraries take it.
          content:
            application/json:
              schema:
                type: object
                required: [secret]
                properties:
                  secret: { type: string, pattern: ^whsec_ }
        default: { $ref: "#/components/responses/Problem" }
  /v1/automations:
    post:
      operationId: createAutomation
      summary: Have a task run on a schedule, or when a webhook comes
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            example: { name: NAME, cron: "@daily", payload: { repo: REPO, prompt: PROMPT } }
            schema:
              type: object
              additionalProperties: false
              required: [name, payload]
              properties:
                name: { type: string, maxLength: 200 }
                payload: { type: object, description: The task's own. At most 64 KiB. }
                cron: { type: [string, "null"], examples: ["0 9 * * mon-fri", "@daily"] }
                timezone: { type: [string, "null"], default: UTC, examples: [Europe/Berlin] }
                paused: { type: [boolean, "null"] }
                task:
                  enum: [coding-agent, run-sandbox-command, setup-sandbox, update-pr, null]
                  default: coding-agent
                webhook: { type: [boolean, "null"], description: The reply then has its `webhook_url`. }
      responses:
        "201": { $ref: "#/components/responses/Automation" }
        default: { $ref: "#/components/responses/Problem" }
    get:
      operationId: listAutomations
      summary: List the caller's automations, or for an admin all
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [automations, next_cursor]
                properties:
                  automations: { type: array, items: { $ref: "#/components/schemas/Automation" } }
                  next_cursor: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
  /v1/automations/{id}:
    get:
      operationId: getAutomation
      summary: Read an automation
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200": { $ref: "#/components/responses/Automation" }
        default: { $ref: "#/components/responses/Problem" }
    patch:
      operationId: changeAutomation
      summary: Change, pause or resume an automation
      description: >-
        A `cron` of null ends its schedule; a `paused` of null changes nothing. Resuming forgets its
        failures.
      parameters:
        - $ref: "#/components/parameters/Id"
      requestBody:
        required: true
        content:
          application/json:
            example: { paused: true }
            schema:
              type: object
              additionalProperties: false
              properties:
                name: { type: string, maxLength: 200 }
                payload: { type: object, description: The task's own. At most 64 KiB. }
                cron: { type: [string, "null"], examples: ["0 9 * * mon-fri", "@daily"] }
                timezone: { type: [string, "null"], default: UTC, examples: [Europe/Berlin] }
                paused: { type: [boolean, "null"] }
      responses:
        "200": { $ref: "#/components/responses/Automation" }
        default: { $ref: "#/components/responses/Problem" }
    delete:
      operationId: deleteAutomation
      summary: Delete an automation; its runs go on
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200": { $ref: "#/components/responses/Withdrawn" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/automations/{id}/firings:
    post:
      operationId: fireAutomation
      summary: Fire it now, even if it is paused
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/IdempotencyKey"
      responses:
        "202": { $ref: "#/components/responses/Firing" }
        default: { $ref: "#/components/responses/Problem" }
    get:
      operationId: listFirings
      summary: List its last 1,000 firings, newest first
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [firings, next_cursor]
                properties:
                  firings: { type: array, items: { $ref: "#/components/schemas/Firing" } }
                  next_cursor: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
  /v1/triggers/{token}:
    post:
      operationId: triggerAutomation
      summary: Fire an automation by its webhook
      description: >-
        The body, of any type and at most 64 KiB, follows the prompt. A repeat with the same
        `Idempotency-Key`, `webhook-id` or `X-GitHub-Delivery` fires nothing. A paused one answers 409.
      security: []
      parameters:
        - { name: token, in: path, required: true, schema: { type: string } }
      responses:
        "202": { $ref: "#/components/responses/Firing" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/chat:
    post:
      operationId: chat
      summary: Give the agent a turn, in the AI SDK's protocol
      description: >-
        A chat's first message makes its session, from any fields that creating one takes but
        `snapshot`. Unknown fields are ignored.
      requestBody:
        required: true
        content:
          application/json:
            example: { id: CHAT_ID, messages: [{ role: user, parts: [{ type: text, text: TEXT }] }] }
            schema:
              type: object
              required: [id]
              properties:
                id: { type: string, maxLength: 100, description: "The client's own, or a session's." }
                messages: { type: array, items: { type: object }, description: Only the last is read. }
                message: { type: object, description: In place of those. }
                trigger: { enum: [submit-message, regenerate-message] }
                messageId:
                  type: [string, "null"]
                  description: >-
                    The last message's own id, if it has been edited. It is then a new turn, unless
                    it repeats the latest.
      responses:
        "200":
          description: The turn, from its start, as a UI message stream.
          content:
            text/event-stream:
              schema: { type: string }
        default: { $ref: "#/components/responses/Problem" }
  /v1/chat/{id}/stream:
    get:
      operationId: resumeChat
      summary: Follow the chat's latest turn, if it has not ended
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200":
          description: The turn, from its start, as a UI message stream.
          content:
            text/event-stream:
              schema: { type: string }
        "204": { description: None is under way. }
        default: { $ref: "#/components/responses/Problem" }
  /v1/runs/{id}:
    get:
      operationId: getRun
      summary: Read a run, or wait for it
      parameters:
        - $ref: "#/components/parameters/Id"
        - name: wait
          in: query
          description: Seconds to wait for it to finish or be `waiting`. The answer is 200 either way.
          schema: { type: integer, minimum: 0, maximum: 3600, default: 0 }
      responses:
        "200":
          description: The run.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Run" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/runs/{id}/steps:
    get:
      operationId: listSteps
      summary: List the steps of a run and its children, oldest first
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [steps, next_cursor]
                properties:
                  steps:
                    type: array
                    items: { $ref: "#/components/schemas/Step" }
                  next_cursor: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
  /v1/runs/{id}/cancel:
    post:
      operationId: cancelRun
      summary: Stop a run
      description: >-
        It becomes `cancelled` once its command is known to be dead. A push that has begun is
        finished first. A run that has ended stays as it is.
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/runs/{id}/retry:
    post:
      operationId: retryRun
      summary: Go on with a turn that failed or was stopped
      description: >-
        A new run takes the turn up where it ended, under its own prompt and with its whole budget
        again. If the agent had finished, only the publishing is repeated. It must be the session's
        last turn, or a message that was withdrawn; anything else is 409 `not_retryable`. A run has
        one retry, so asking again gives the same run. A task's retry is a task of the same kind,
        with the same deadline and callback.
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/runs/{id}/answer:
    post:
      operationId: answerRun
      summary: Answer a question or an approval in a run's `waiting_on`
      description: The first answer counts. A second or a late one is 409 `not_waiting`.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            example: { approve: true }
            schema:
              type: object
              properties:
                id:
                  type: string
                  description: The question's. Optional if it is the only one, and expects text.
                approve: { type: boolean, description: Required for an approval. }
                text: { type: string, description: "The answer, or a remark on an approval. 32 KiB." }
                plan: { type: string, description: "With a yes to a `plan_approval`, the plan as you have edited it." }
                scope:
                  description: Who gets the hosts of a `network_approval`. The last two are for admins.
                  enum: [session, repository, everybody, null]
                  default: session
      responses:
        "202": { $ref: "#/components/responses/Accepted" }
        default: { $ref: "#/components/responses/Problem" }

  /v1/snapshots:
    get:
      operationId: listSnapshots
      summary: List the snapshots that users took, newest first
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200": { $ref: "#/components/responses/Snapshots" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/snapshots/{id}:
    get:
      operationId: getSnapshot
      summary: Read a snapshot's description
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200":
          description: The snapshot.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Snapshot" }
        default: { $ref: "#/components/responses/Problem" }
    delete:
      operationId: deleteSnapshot
      summary: Delete a snapshot
      description: >-
        Sessions that were started from it keep their files. A checkpoint that a session would fall
        back on gets 409.
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200":
          description: It is gone, and its blobs will be collected.
          content:
            application/json:
              schema:
                type: object
                properties:
                  id: { type: string }
                  deleted: { const: true }
        default: { $ref: "#/components/responses/Problem" }

  /v1/secrets:
    get:
      operationId: listSecrets
      summary: List secrets without their values, on one page
      description: Without a scope, all that are global or a repository's. Only a session's are open to members.
      parameters:
        - $ref: "#/components/parameters/SecretScope"
      responses:
        "200": { $ref: "#/components/responses/Secrets" }
        default: { $ref: "#/components/responses/Problem" }
    post:
      operationId: importSecrets
      summary: Set a secret or a setting for each variable of a .env file
      description: >-
        Unless `sensitive` is given, variables that are plainly settings are stored as such, and the
        rest get the rules. A name that is already there keeps its kind and rules, except that a secret
        in the environment may become a brokered one.
      requestBody:
        required: true
        content:
          application/json:
            example: { dotenv: NAME=VALUE, delivery: env }
            schema:
              allOf:
                - $ref: "#/components/schemas/SecretRules"
                - type: object
                  required: [dotenv]
                  properties:
                    dotenv: { type: string, description: The file's text. }
                    secrets: { type: array, items: { type: string }, description: "Names that are secrets, whatever they look like." }
                    settings: { type: array, items: { type: string }, description: Names that are settings. }
                    replace_rules: { type: boolean, description: Treat the names that are already there like new ones. }
                    dry_run: { type: boolean, description: Only answer with what would be set. }
      responses:
        "200": { $ref: "#/components/responses/Secrets" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/secrets/{name}:
    parameters:
      - { name: name, in: path, required: true, schema: { type: string } }
    put:
      operationId: setSecret
      summary: Set a secret
      description: >-
        With no rules, a secret that is there keeps its own. A session's secrets are for those who may
        prompt it; the rest are for admins.
      requestBody:
        required: true
        content:
          application/json:
            example: { value: VALUE, hosts: [HOST] }
            schema:
              allOf:
                - $ref: "#/components/schemas/SecretRules"
                - type: object
                  required: [value]
                  properties:
                    value: { type: string, maxLength: 32768 }
                    overwrite: { type: boolean, default: true, description: "If false, a name that is there gets 409 `secret_exists`." }
      responses:
        "200":
          description: It applies to the next command, and at once in the broker.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Secret" }
        default: { $ref: "#/components/responses/Problem" }
    patch:
      operationId: markSecret
      summary: Make a secret in the environment a setting, or a setting a secret
      requestBody:
        required: true
        content:
          application/json:
            example: { sensitive: true }
            schema:
              type: object
              additionalProperties: false
              properties:
                scope: { $ref: "#/components/schemas/SecretScope" }
                sensitive: { type: boolean }
      responses:
        "200":
          description: It keeps its value.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Secret" }
        default: { $ref: "#/components/responses/Problem" }
    delete:
      operationId: deleteSecret
      summary: Delete a secret
      parameters:
        - $ref: "#/components/parameters/SecretScope"
      responses:
        "200":
          description: It is gone.
          content:
            application/json:
              schema:
                type: object
                properties:
                  name: { type: string }
                  deleted: { const: true }
        default: { $ref: "#/components/responses/Problem" }
  /v1/sessions/{id}/secrets:
    get:
      operationId: listSessionSecrets
      summary: List the secrets in a session's scopes; of two with one name, the first applies
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200": { $ref: "#/components/responses/Secrets" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/features:
    get:
      operationId: getFeatures
      summary: What this deployment is set up for
      responses:
        "200":
          description: What a front end may offer.
          content:
            application/json:
              schema:
                type: object
                required: [version, transcription, previews, forge]
                properties:
                  version: { type: string }
                  transcription: { type: boolean }
                  previews: { type: boolean, description: "Terminals, files and paths too." }
                  forge: { enum: [github, gitea, gitlab, null], description: "With several, the first of these." }
        default: { $ref: "#/components/responses/Problem" }
  /v1/status:
    get:
      operationId: getStatus
      summary: Workers and queues, as `outboard status` shows them (admins)
      responses:
        "200":
          description: As Redis has them now; as tables, if `Accept` is `text/plain` alone.
          content:
            text/plain:
              schema: { type: string }
            application/json:
              schema:
                type: object
                required: [workers, queues, dead]
                properties:
                  workers:
                    type: array
                    items:
                      type: object
                      required: [name, role, state]
                      properties:
                        name: { type: string }
                        role: { enum: [gateway, scheduler, driver, github] }
                        state: { enum: [up, silent, draining, drained, failing] }
                        detail: { type: string, description: "The state in words, with its cause." }
                        host: { type: string }
                        version: { type: string }
                        jobs: { type: integer }
                        provider: { type: string, description: "A driver's, as are the next two." }
                        sandboxes: { type: integer }
                        capacity: { type: integer }
                  queues:
                    type: array
                    items:
                      type: object
                      required: [name, waiting, in_progress, paused]
                      properties:
                        name: { type: string }
                        waiting: { type: integer }
                        in_progress: { type: integer }
                        paused: { type: boolean }
                        lag_s: { type: number, description: "The age of the oldest that waits, if any." }
                  missing:
                    type: array
                    description: The roles of which no worker is running.
                    items: { type: string }
                  dead: { type: integer, description: Jobs that were given up on. }
                  unfinished_runs: { type: integer }
                  pending_commands: { type: integer }
                  verdicts:
                    type: array
                    items: { type: string }
                    description: What became of the operators' latest commands.
        default: { $ref: "#/components/responses/Problem" }
  /v1/doctor:
    get:
      operationId: getChecklist
      summary: What is set up, and how to set up the rest (admins)
      description: It asks the model's provider, the forge and the sign-in providers, calls its own public URL, and spends no tokens.
      responses:
        "200":
          description: The checks, most pressing first.
          content:
            application/json:
              schema:
                type: object
                required: [checks]
                properties:
                  checks:
                    type: array
                    items:
                      type: object
                      required: [name, status, required, detail, remedy]
                      properties:
                        name:
                          type: string
                          description: >-
                            `workers`, `sandboxes`, `model`, `forge`, `secrets`, `previews`,
                            `public-url`, `sign-in`, `webhooks`, `slack` or `linear`.
                        status:
                          enum: [ok, missing, failed, untried]
                          description: "`untried` is for what is set up, but could not be seen to work."
                        required: { type: boolean, description: No agent works without it. }
                        detail: { type: string }
                        remedy: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
  /v1/repos:
    get:
      operationId: listRepositories
      summary: Suggest repositories that the caller may use (members)
      parameters:
        - $ref: "#/components/parameters/Part"
      responses:
        "200":
          description: Up to 100, those of the caller's latest sessions first. Others may work too.
          content:
            application/json:
              schema:
                type: object
                required: [repos, incomplete]
                properties:
                  repos:
                    type: array
                    maxItems: 100
                    items:
                      type: object
                      required: [repo, source]
                      properties:
                        repo: { type: string }
                        source: { enum: [recent, forge, local] }
                  incomplete: { type: boolean, description: A forge did not answer. }
        default: { $ref: "#/components/responses/Problem" }
  /v1/branches:
    get:
      operationId: listBranches
      summary: List the branches of a repository that the caller may use (members)
      parameters:
        - { name: repo, in: query, required: true, schema: { type: string } }
        - name: base
          in: query
          description: The request is refused unless this is a branch or a tag there, or looks like a commit's id.
          schema: { type: string }
      responses:
        "200":
          description: Up to 5,000, the default first and those below `agent/` last.
          content:
            application/json:
              schema:
                type: object
                required: [repo, default_branch, branches, truncated]
                properties:
                  repo: { type: string, description: As a session would name it. }
                  default_branch: { type: [string, "null"], description: Null if it has no commit. }
                  branches: { type: array, items: { type: string } }
                  truncated: { type: boolean }
        default: { $ref: "#/components/responses/Problem" }
  /v1/bundles:
    post:
      operationId: uploadBundle
      summary: Upload a repository that no forge has, for sessions made within an hour (members)
      parameters:
        - name: name
          in: query
          description: What sessions call it.
          schema: { type: string, pattern: "^[A-Za-z0-9._-]*$", maxLength: 100, default: checkout }
      requestBody:
        required: true
        description: >-
          What `git bundle create FILE BRANCH` writes, of at most 1 GiB. One that was made in a shallow
          repository must come after a line `shallow COMMIT` for each commit in `.git/shallow`. It is
          read by a session's first run, which fails as `bad_bundle` if it will not do.
        content:
          application/octet-stream: {}
      responses:
        "201":
          description: It is stored.
          content:
            application/json:
              schema:
                type: object
                required: [id]
                properties:
                  id: { type: string }
        default: { $ref: "#/components/responses/Problem" }
  /v1/transcriptions:
    post:
      operationId: transcribe
      summary: Turn speech into text (members)
      description: >-
        501 unless a provider is set up, 422 if that can make nothing of the audio, and 502 or 503 if
        it fails. Neither the audio nor the text is kept.
      parameters:
        - name: language
          in: query
          description: Such as `en` or `en-GB`. Without it, the provider guesses.
          schema: { type: string }
      requestBody:
        required: true
        description: The audio itself, of at most 25 MiB.
        content:
          audio/webm: {}
          audio/mp4: {}
          audio/wav: {}
          audio/mpeg: {}
          audio/ogg: {}
      responses:
        "200":
          description: What was said.
          content:
            application/json:
              schema:
                type: object
                required: [text, language]
                properties:
                  text: { type: string }
                  language:
                    type: [string, "null"]
                    description: As the provider names it, such as `eng`; or else as it was asked for.
        default: { $ref: "#/components/responses/Problem" }
  /v1/models:
    get:
      operationId: listModels
      summary: List OUTBOARD_MODEL and the models of the operator's file (members)
      responses:
        "200":
          description: All of them. A session may also name one that is not listed.
          content:
            application/json:
              schema:
                type: object
                properties:
                  models:
                    type: array
                    items:
                      type: object
                      properties:
                        name: { type: string }
                        default: { type: boolean }
                        window_tokens: { type: integer }
                        price:
                          type: [object, "null"]
                          additionalProperties: { type: number }
                          description: "Dollars for a million tokens: input, output, cache_read, cache_write."
                        images: { type: [boolean, "null"], description: Null if it is not known. }
                        efforts: { type: [array, "null"], items: { type: string }, description: Null if they are not known. }
                        helper: { type: [string, "null"] }
                        fallback: { type: [string, "null"] }
                  next_cursor: { type: "null" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/usage:
    get:
      operationId: getUsage
      summary: Sum what model calls have used (members their own, admins everybody's)
      parameters:
        - { name: by, in: query, schema: { enum: [day, session, user, model], default: day } }
        - { name: days, in: query, schema: { type: integer, minimum: 1, maximum: 3660, default: 30 } }
        - { name: user, in: query, schema: { type: string } }
        - { name: session, in: query, schema: { type: string } }
        - { name: cursor, in: query, schema: { type: string } }
        - { name: limit, in: query, schema: { type: integer } }
      responses:
        "200":
          description: Days (UTC) from the latest, the rest from the dearest.
          content:
            application/json:
              schema:
                type: object
                properties:
                  usage:
                    type: array
                    items:
                      type: object
                      properties:
                        key: { type: [string, "null"], description: Null for deleted sessions. }
                        calls: { type: integer }
                        failed_calls: { type: integer }
                        helper_calls: { type: integer, description: "Titles, commit messages, summaries and refreshes of a cache." }
                        input_tokens: { type: integer }
                        output_tokens: { type: integer }
                        cache_read_tokens: { type: integer }
                        cache_write_tokens: { type: integer }
                        cache_hit_rate:
                          type: [number, "null"]
                          description: The part of the prompts' tokens that was read from a cache.
                        unpriced_calls: { type: integer, description: Those whose cost is not known. }
                        cost_usd:
                          type: [number, "null"]
                          description: Of the other calls; null if there are unpriced ones and the others cost nothing.
                        seconds: { type: number }
                  next_cursor: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
  /v1/budgets:
    get:
      operationId: listBudgets
      summary: List the users' budgets, with what has been spent of each
      description: A member sees only their own.
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                properties:
                  budgets:
                    type: array
                    items: { $ref: "#/components/schemas/UserBudget" }
                  next_cursor: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
  /v1/users/{id}/budget:
    parameters:
      - { name: id, in: path, required: true, schema: { type: string } }
    get:
      operationId: getUserBudget
      summary: Read a user's budget (that user, and admins)
      responses:
        "200":
          description: The budget.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/UserBudget" }
        default: { $ref: "#/components/responses/Problem" }
    put:
      operationId: setUserBudget
      summary: Replace a user's budget; a limit that is left out is lifted (admins)
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/UserBudget" }
      responses:
        "200":
          description: The budget.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/UserBudget" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/mcp-servers:
    get:
      operationId: listMcpServers
      summary: List the MCP servers (admins)
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                properties:
                  mcp_servers:
                    type: array
                    items: { $ref: "#/components/schemas/McpServer" }
                  next_cursor: { type: "null" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/mcp-servers/{name}:
    put:
      operationId: setMcpServer
      summary: Give every agent the tools of an MCP server, from its next turn (admins)
      parameters:
        - { name: name, in: path, required: true, schema: { type: string, pattern: "^[a-z0-9-]{1,24}$" } }
      requestBody:
        required: true
        content:
          application/json:
            example: { url: URL }
            schema: { $ref: "#/components/schemas/McpServerFields" }
      responses:
        "200":
          description: The server.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/McpServer" }
        default: { $ref: "#/components/responses/Problem" }
    patch:
      operationId: changeMcpServer
      summary: Change some of an MCP server's fields; null removes one (admins)
      parameters:
        - { name: name, in: path, required: true, schema: { type: string, pattern: "^[a-z0-9-]{1,24}$" } }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/McpServerFields" }
      responses:
        "200":
          description: The server.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/McpServer" }
        default: { $ref: "#/components/responses/Problem" }
    delete:
      operationId: deleteMcpServer
      summary: Remove an MCP server (admins)
      parameters:
        - { name: name, in: path, required: true, schema: { type: string, pattern: "^[a-z0-9-]{1,24}$" } }
      responses:
        "200":
          description: It is gone.
          content:
            application/json:
              schema:
                type: object
                properties:
                  name: { type: string }
                  deleted: { const: true }
        default: { $ref: "#/components/responses/Problem" }
  /v1/mcp-servers/{name}/sign-in:
    post:
      operationId: signInToMcpServer
      summary: Begin signing in to an MCP server with OAuth; 502 says why that failed (admins)
      parameters:
        - { name: name, in: path, required: true, schema: { type: string, pattern: "^[a-z0-9-]{1,24}$" } }
      responses:
        "200":
          description: Where to go on.
          content:
            application/json:
              schema:
                type: object
                properties:
                  url: { type: string, description: Open it in a browser within ten minutes. }
        default: { $ref: "#/components/responses/Problem" }
  /v1/mcp-servers/{name}/callback:
    get:
      operationId: finishMcpSignIn
      summary: Where an MCP server's authorization server sends the browser back to
      security: []
      parameters:
        - { name: name, in: path, required: true, schema: { type: string, pattern: "^[a-z0-9-]{1,24}$" } }
        - { name: state, in: query, schema: { type: string } }
        - { name: code, in: query, schema: { type: string } }
        - { name: iss, in: query, schema: { type: string } }
        - { name: error, in: query, schema: { type: string } }
      responses:
        "200":
          description: It is done.
          content:
            text/plain:
              schema: { type: string }
        "303": { description: "It is done, and the browser is signed in to Outboard." }
        default: { $ref: "#/components/responses/Problem" }
  /v1/mcp-servers/{name}/tools:
    get:
      operationId: listMcpTools
      summary: Ask an MCP server for its tools; 502 says why that failed (admins)
      parameters:
        - { name: name, in: path, required: true, schema: { type: string, pattern: "^[a-z0-9-]{1,24}$" } }
      responses:
        "200":
          description: All of them.
          content:
            application/json:
              schema:
                type: object
                properties:
                  protocol_version: { type: string }
                  tools:
                    type: array
                    items:
                      type: object
                      properties:
                        name: { type: string, description: As models and policies know it. }
                        description: { type: string }
                        read_only: { type: boolean }
                        skipped: { type: [string, "null"], description: Why it is not offered. }
        default: { $ref: "#/components/responses/Problem" }
  /v1/rotations:
    post:
      operationId: rotateKeys
      summary: Seal everything again under the first key of ENCRYPTION_KEY
      responses:
        "200":
          description: Done. It is safe to repeat.
          content:
            application/json:
              schema:
                type: object
                properties:
                  resealed: { type: integer }
                  unreadable: { type: integer, description: Sealed with none of the keys. }
        default: { $ref: "#/components/responses/Problem" }
  /v1/uploads:
    post:
      operationId: upload
      summary: Store a part of an image's layer, for a day
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema: { description: At most 16 MiB. }
      responses:
        "201":
          description: It is stored.
          content:
            application/json:
              schema:
                type: object
                properties:
                  id: { type: string, description: "Its SHA-256, in hex." }
        default: { $ref: "#/components/responses/Problem" }
  /v1/images:
    post:
      operationId: buildImage
      summary: Build a base image, unless it has been built from these inputs
      description: A part that has not been uploaded gets 422 with the code `not_uploaded`.
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            example: { name: NAME, parent: IMAGE, script: SCRIPT }
            schema:
              type: object
              additionalProperties: false
              required: [name]
              properties:
                name: { type: string }
                layers:
                  type: [array, "null"]
                  description: Lowest first; each is the uploads that make up one uncompressed tar.
                  items: { type: array, items: { type: string } }
                env: { type: [array, "null"], items: { type: string, description: NAME=value } }
                parent: { type: [string, "null"], description: An image to build on instead. }
                script: { type: [string, "null"], description: At most 64 KiB. }
                smoke_test: { type: [string, "null"], description: At most 64 KiB. }
                provider: { $ref: "#/components/schemas/Provider" }
                force: { type: [boolean, "null"] }
      responses:
        "200":
          description: That version exists, and is now the newest.
          content:
            application/json:
              schema:
                type: object
                properties:
                  version: { type: string }
                  run_id: { type: "null" }
        "202":
          description: The build has begun.
          content:
            application/json:
              schema:
                type: object
                properties:
                  run_id: { type: string }
                  session_id: { type: string, description: "The build's own, for its events." }
                  version: { type: string }
        default: { $ref: "#/components/responses/Problem" }
    get:
      operationId: listImages
      summary: List every kept version of every image, newest first, on one page
      responses:
        "200": { $ref: "#/components/responses/Images" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/images/override:
    post:
      operationId: overrideImage
      summary: Choose the version of an image that new sandboxes get
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name]
              properties:
                name: { type: string }
                version:
                  type: [string, "null"]
                  description: "Null for always the newest. For `default`, `none` is the provider's own."
      responses:
        "200": { $ref: "#/components/responses/Images" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/prebuilds:
    post:
      operationId: prebuild
      summary: Prebuild a repository now, and keep it prebuilt
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [repo]
              properties:
                repo: { type: string }
                provider: { $ref: "#/components/schemas/Provider" }
                every_s:
                  type: [integer, "null"]
                  minimum: 0
                  description: 0 for no schedule. By default as before, or else a day.
      responses:
        "202":
          description: The build has begun. Its result is `{snapshot, commit}`.
          content:
            application/json:
              schema:
                type: object
                properties:
                  run_id: { type: string }
                  session_id: { type: string, description: "The build's own, for its events." }
                  id: { type: string }
        default: { $ref: "#/components/responses/Problem" }
    get:
      operationId: listPrebuilds
      summary: List the repositories that are kept prebuilt, on one page
      responses:
        "200":
          description: Each with its latest build's `run_id` and `status`, and its last good snapshot.
          content:
            application/json:
              schema:
                type: object
                properties:
                  prebuilds:
                    type: array
                    items:
                      type: object
                      properties:
                        id: { type: string }
                        repo: { type: string }
                        provider: { $ref: "#/components/schemas/Provider" }
                        every_s: { type: integer }
                        automatic: { type: boolean, description: Nobody has asked for it. }
                        due_at: { type: [string, "null"], format: date-time }
                        run_id: { type: [string, "null"] }
                        status: { type: [string, "null"] }
                        session_id: { type: [string, "null"], description: Its events are the latest build's log. }
                        error: { type: [string, "null"], description: Why that build failed. }
                        snapshot_id: { type: [string, "null"] }
                        built_at: { type: [string, "null"], format: date-time }
                  next_cursor: { type: "null" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/prebuilds/{id}:
    delete:
      operationId: deletePrebuild
      summary: Stop building and using a repository's prebuilds
      parameters:
        - $ref: "#/components/parameters/Id"
      responses:
        "200":
          description: It is gone.
          content:
            application/json:
              schema:
                type: object
                properties:
                  id: { type: string }
                  deleted: { const: true }
        default: { $ref: "#/components/responses/Problem" }
  /v1/audit/events:
    get:
      operationId: listAdminEvents
      summary: Read the admin log
      parameters:
        - { name: after, in: query, schema: { type: integer, minimum: 0, default: 0 } }
      responses:
        "200":
          description: Up to 256 events. The `data` of each has `by`.
          content:
            application/json:
              schema:
                type: object
                required: [events, has_more]
                properties:
                  events:
                    type: array
                    items:
                      type: object
                      required: [seq, type, at, data]
                      properties:
                        seq: { type: integer }
                        type: { type: string }
                        run_id: { type: [string, "null"] }
                        at: { type: string, format: date-time }
                        data: { type: object }
                  has_more: { type: boolean }
        default: { $ref: "#/components/responses/Problem" }
  /v1/audit/export:
    get:
      operationId: exportAudit
      summary: Export the logs, with their MACs, patches and heads
      parameters:
        - name: log
          in: query
          description: A session's id, or `admin`. By default, all.
          schema: { type: string }
      responses:
        "200":
          description: The lines that docs/operate/team.md describes.
          content:
            application/x-ndjson:
              schema: { type: string }
        default: { $ref: "#/components/responses/Problem" }
  /v1/audit/verify:
    post:
      operationId: verifyAudit
      summary: Check the logs' chains, and name the first fault of each
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                log: { type: [string, "null"], description: "A session's id, or `admin`. By default, all." }
      responses:
        "200": { $ref: "#/components/responses/Verdict" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/audit/compare:
    post:
      operationId: compareAudit
      summary: Check that no log has been cut short since an export
      description: It looks only at the heads, so verify as well.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [heads]
              properties:
                heads:
                  type: array
                  maxItems: 10000
                  description: The export's lines that have a `head`.
                  items:
                    type: object
                    required: [log, head]
                    properties:
                      log: { type: string }
                      head: { type: object }
      responses:
        "200": { $ref: "#/components/responses/Verdict" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/webhooks/linear:
    post:
      operationId: linearWebhook
      summary: Take an event of an agent session from Linear
      description: It must be signed with `LINEAR_WEBHOOK_SECRET`, within the last minute.
      security:
        - linearSignature: []
      responses:
        "200": { $ref: "#/components/responses/WebhookHeard" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/webhooks/slack:
    post:
      operationId: slackWebhook
      summary: Take an event or a button's press from Slack
      description: It must be signed with `SLACK_SIGNING_SECRET`, within the last five minutes.
      security:
        - slackSignature: []
      responses:
        "200": { $ref: "#/components/responses/WebhookHeard" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/webhooks/github:
    post:
      operationId: githubWebhook
      summary: Take a webhook from GitHub
      description: >-
        It must be signed with `GITHUB_WEBHOOK_SECRET`, and be at most 8 MiB. A `push` to a default
        branch refreshes that repository's prebuilds. A mention, the label, a comment or review on
        one of Outboard's pull requests, failed checks and a pull request's closing are stored
        before the reply, and worked afterwards. All else is ignored.
      security:
        - githubSignature: []
      responses:
        "200": { $ref: "#/components/responses/WebhookHeard" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/webhooks/gitea:
    post:
      operationId: giteaWebhook
      summary: Take a webhook from Gitea
      description: As for GitHub, but signed with `GITEA_WEBHOOK_SECRET`.
      security:
        - githubSignature: []
      responses:
        "200": { $ref: "#/components/responses/WebhookHeard" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/webhooks/gitlab:
    post:
      operationId: gitlabWebhook
      summary: Take a webhook from GitLab
      description: >-
        As for GitHub. If `GITLAB_WEBHOOK_SECRET` begins with `whsec_`, the webhook must be signed
        with it, at most five minutes before. Any other secret must be in `X-Gitlab-Token`.
      security:
        - gitlabSignature: []
        - gitlabToken: []
      responses:
        "200": { $ref: "#/components/responses/WebhookHeard" }
        default: { $ref: "#/components/responses/Problem" }
  /v1/pull-requests/revert:
    post:
      operationId: revertPullRequest
      summary: Open a pull request that undoes a merged one
      description: >-
        The run's result has `outcome` and `pull_requests`. It fails with `pull_request_not_found`,
        `not_merged`, or `revert_conflict` if later changes are in the way. If a revert of it is
        under way or open, the answer names that run and starts nothing, or is 409 if you may not
        see its session.
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [repo, number]
              properties:
                repo: { type: string }
                number: { type: integer, minimum: 1 }
                draft: { $ref: "#/components/schemas/Draft" }
      responses:
        "202": { $ref: "#/components/responses/TaskAccepted" }
        default: { $ref: "#/components/responses/Problem" }

  /:
    get:
      operationId: showHome
      summary: The web app
      security: []
      responses:
        "200": { $ref: "#/components/responses/Page" }
        "304": { description: It is as `If-None-Match` has it. }
  /new:
    get:
      operationId: showNewSession
      summary: Its page for a new session
      security: []
      responses:
        "200": { $ref: "#/components/responses/Page" }
        "304": { description: It is as `If-None-Match` has it. }
  /reference:
    get:
      operationId: showReference
      summary: This description, as a page
      security: []
      responses:
        "200": { $ref: "#/components/responses/Page" }
        "304": { description: It is as `If-None-Match` has it. }
  /sessions/{id}:
    get:
      operationId: showSession
      summary: A session's page
      security: []
      parameters:
        - { name: id, in: path, required: true, schema: { type: string } }
      responses:
        "200": { $ref: "#/components/responses/Page" }
        "304": { description: It is as `If-None-Match` has it. }
  /sessions/{id}/terminal:
    get:
      operationId: showTerminal
      summary: A page with a shell in a session's sandbox
      security: []
      parameters:
        - { name: id, in: path, required: true, schema: { type: string } }
      responses:
        "200": { $ref: "#/components/responses/Page" }
        "304": { description: It is as `If-None-Match` has it. }
  /settings:
    get:
      operationId: showSettings
      summary: The first page of the settings
      security: []
      responses:
        "200": { $ref: "#/components/responses/Page" }
        "304": { description: It is as `If-None-Match` has it. }
  /settings/{name}:
    get:
      operationId: showSetting
      summary: Another page of the settings
      security: []
      parameters:
        - { name: name, in: path, required: true, schema: { type: string } }
      responses:
        "200": { $ref: "#/components/responses/Page" }
        "304": { description: It is as `If-None-Match` has it. }
  /shared/{token}:
    get:
      operationId: showShared
      summary: A share link's page
      security: []
      parameters:
        - { name: token, in: path, required: true, schema: { type: string } }
      responses:
        "200": { $ref: "#/components/responses/Page" }
        "304": { description: It is as `If-None-Match` has it. }
  /assets/{name}:
    get:
      operationId: getAsset
      summary: A file of the web app
      security: []
      parameters:
        - { name: name, in: path, required: true, schema: { type: string } }
      responses:
        "200":
          description: The file.
          content:
            text/javascript: {}
            text/css: {}
            image/svg+xml: {}
            text/plain: {}
        "304": { description: It is as `If-None-Match` has it. }
        default: { $ref: "#/components/responses/Problem" }

components:
  securitySchemes:
    apiKey: { type: http, scheme: bearer }
    cookie:
      type: apiKey
      in: cookie
      name: outboard_session
      description: >-
        `__Host-outboard_session` over https. Anything but a GET, and a WebSocket too, must come with
        the `Origin` of `OUTBOARD_PUBLIC_URL`.
    linearSignature: { type: apiKey, in: header, name: Linear-Signature }
    slackSignature: { type: apiKey, in: header, name: X-Slack-Signature }
    githubSignature: { type: apiKey, in: header, name: X-Hub-Signature-256 }
    gitlabSignature: { type: apiKey, in: header, name: webhook-signature }
    gitlabToken: { type: apiKey, in: header, name: X-Gitlab-Token }

  parameters:
    Connector:
      name: source
      in: path
      required: true
      schema: { $ref: "#/components/schemas/Connector" }
    Abridged:
      name: abridged
      in: query
      description: >-
        Serve the patch for reading. A file that is binary, has over 256 KiB of changes or comes
        after the first 8 MiB has the line `\ Left out: N bytes` in place of its content.
      schema: { type: boolean, default: false }
    Id:
      name: id
      in: path
      required: true
      schema: { type: string }
    SignInProvider:
      name: provider
      in: path
      required: true
      schema: { enum: [github, gitlab, vercel, oidc] }
    ProcessId:
      name: process_id
      in: path
      required: true
      schema: { type: string }
    SecretScope:
      name: scope
      in: query
      schema: { $ref: "#/components/schemas/SecretScope" }
    FilePath:
      name: path
      in: query
      required: true
      description: Relative to the workspace, absolute, or below `~`; resolved inside the sandbox.
      schema: { type: string, maxLength: 4096 }
    Part:
      name: q
      in: query
      description: What each must contain, in any letter case.
      schema: { type: string, maxLength: 4096 }
    Cursor:
      name: cursor
      in: query
      description: The `next_cursor` of the page before.
      schema: { type: string }
    Limit:
      name: limit
      in: query
      schema: { type: integer, minimum: 1, maximum: 200, default: 50 }
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: >-
        A repeat by the same user with this key makes nothing new, and gets the same id. Another
        request under the same key gets 422. Keys do not expire.
      schema: { type: string, maxLength: 255 }

  responses:
    InheritedEvents:
      description: A page of events.
      content:
        application/json:
          schema:
            type: object
            required: [events, session_id, complete, next_cursor]
            properties:
              events:
                type: array
                items: { $ref: "#/components/schemas/Event" }
              session_id: { type: [string, "null"], description: They are from this session's log. }
              complete: { type: boolean, description: False if the first turns were in a session that has been deleted. }
              next_cursor: { type: [string, "null"] }
    Page:
      description: It holds no data, and asks the API for that.
      content:
        text/html:
          schema: { type: string }
    Health:
      description: All is well.
      content:
        application/json:
          schema:
            type: object
            properties:
              status: { const: ok }
              version: { type: string }
    Session:
      description: The session.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Session" }
    Images:
      description: The versions.
      content:
        application/json:
          schema:
            type: object
            required: [images]
            properties:
              images:
                type: array
                items:
                  type: object
                  properties:
                    name: { type: string }
                    version: { type: string }
                    provider: { type: string }
                    size_bytes: { type: integer }
                    created_at: { type: string, format: date-time }
                    in_use: { type: boolean }
                    override: { type: [string, "null"], description: The version chosen for its name. }
              next_cursor: { type: "null" }
    Snapshots:
      description: One page.
      content:
        application/json:
          schema:
            type: object
            required: [snapshots, next_cursor]
            properties:
              snapshots:
                type: array
                items: { $ref: "#/components/schemas/Snapshot" }
              next_cursor: { type: [string, "null"] }
    Secrets:
      description: Secrets, without their values.
      content:
        application/json:
          schema:
            type: object
            properties:
              secrets: { type: array, items: { $ref: "#/components/schemas/Secret" } }
              next_cursor: { type: "null" }
              skipped:
                description: The variables that an import left out.
                type: array
                items:
                  type: object
                  properties:
                    name: { type: string }
                    line: { type: integer }
                    reason: { type: string }
    Deletion:
      description: With 202, its runs are still stopping, and it will be deleted after that.
      content:
        application/json:
          schema:
            type: object
            required: [id, deleted]
            properties:
              id: { type: string }
              deleted: { type: boolean }
    Verdict:
      description: What was found.
      content:
        application/json:
          schema:
            type: object
            required: [ok, faults]
            properties:
              ok: { type: boolean }
              logs: { type: integer }
              events: { type: integer }
              fault_count: { type: integer, description: Verifying lists only the first 100. }
              faults:
                type: array
                items:
                  type: object
                  required: [log, seq, problem, message]
                  properties:
                    log: { type: [string, "null"] }
                    seq: { type: [integer, "null"] }
                    problem: { enum: [altered, missing, moved, patch, head, unknown_key, seal] }
                    message: { type: string }
    User:
      description: The user.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/User" }
    Withdrawn:
      description: It works no more.
      content:
        application/json:
          schema:
            type: object
            properties:
              id: { type: string }
              deleted: { const: true }
    Automation:
      description: The automation.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Automation" }
    Firing:
      description: It has been recorded.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Firing" }
    Connection:
      description: The connector, and your account there.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Connection" }
    WebhookHeard:
      description: It was heard.
      content:
        application/json:
          schema:
            type: object
            properties:
              challenge: { type: string, description: "What Slack has asked to have echoed." }
              prebuilds_refreshed: { type: integer }
              stored: { type: boolean, description: False if it calls for nothing or is a repeat. }
    TaskAccepted:
      description: The task is stored. Its run's result will be a `TaskResult`.
      content:
        application/json:
          schema:
            type: object
            required: [run_id, session_id]
            properties:
              run_id: { type: string }
              session_id: { type: string }
    Accepted:
      description: The request is stored, and will be acted on whatever crashes.
      content:
        application/json:
          schema:
            type: object
            required: [run_id]
            properties:
              run_id: { type: string }
    Problem:
      description: >-
        RFC 9457. A 4xx has changed nothing. After 429 or 503, try again as `Retry-After` says, with
        the same `Idempotency-Key`. Below `/v1/auth/`, and for a browser that navigates, it is a page.
      content:
        text/html:
          schema: { type: string }
        application/problem+json:
          schema:
            type: object
            required: [title, status, code, detail]
            properties:
              type: { type: string }
              title: { type: string }
              status: { type: integer }
              code: { type: string }
              detail: { type: string }
              field:
                type: string
                description: The field, parameter or header at fault.

  schemas:
    Publish:
      description: >-
        How far the changes go after each turn: nowhere, to a commit in the workspace, to the
        session's branch on the remote, or on to a pull request. For a local repository, `pr` is
        `push`. The default is the repository's, or else `none`.
      enum: [none, commit, push, pr]
    Policy:
      description: See docs/use/agent.md. A fork has its source's unless it is given one.
      type: [object, "null"]
      additionalProperties: false
      properties:
        rules:
          type: [array, "null"]
          maxItems: 100
          items:
            type: object
            additionalProperties: false
            required: [action]
            properties:
              tool: { type: [string, "null"], default: "*", examples: [bash, "mcp_*"] }
              command: { type: [string, "null"], examples: ["git status *"] }
              action: { enum: [allow, ask, deny] }
        default: { enum: [allow, ask, deny, null], default: allow }
        read_only: { type: [boolean, "null"], default: false }
        approve_push: { type: [boolean, "null"], default: false }
    Budget:
      description: The most that one turn may spend, with its subagents. A message's limits replace the session's.
      type: [object, "null"]
      additionalProperties: false
      properties:
        steps: { type: [integer, "null"], default: 2000, description: Model calls. }
        tokens: { type: [integer, "null"] }
        cost_usd: { type: [number, "null"], description: A model with no known price is then refused. }
        seconds: { type: [integer, "null"], default: 43200, description: Not counting waits for a person. }
        repeats: { type: [integer, "null"], default: 8, description: Of the same calls with the same results. }
    Check:
      description: A command that Outboard runs on a turn's changes before publishing them. Empty for none.
      type: [string, object, "null"]
      required: [command]
      additionalProperties: false
      properties:
        command: { type: string }
        timeout_s: { type: integer, default: 600, maximum: 3600 }
        retries: { type: integer, default: 2, maximum: 10, description: How often a failure goes back to the agent. }
    Provider:
      description: By default, that of whichever driver has room.
      enum: [local, vercel, kubernetes, null]
    Network:
      type: object
      required: [policy]
      additionalProperties: false
      properties:
        policy:
          description: "`default` is the operator's, which is `restricted` unless they have said otherwise."
          enum: [restricted, public, allowlist, none, default]
        hosts:
          $ref: "#/components/schemas/Hosts"
          description: All that `allowlist` allows, or the session's own hosts under `restricted`.
        closed:
          description: In a request, closes a restricted network before a model has acted.
          enum: [true, null]
    Hosts:
      description: Each is NAME or *.NAME, for any port unless it has :PORT.
      type: array
      maxItems: 256
      items: { type: string }
    RefusedHosts:
      description: The network policy refused these, each a NAME:PORT. It is absent if there were none.
      type: array
      maxItems: 32
      items: { type: string }
    RepoDefaults:
      description: A new session gets each of these that its creator leaves out.
      type: object
      properties:
        model: { type: [string, "null"] }
        effort: { $ref: "#/components/schemas/Effort" }
        check: { $ref: "#/components/schemas/Check" }
        network:
          description: A policy, or only its name.
          oneOf:
            - $ref: "#/components/schemas/Network"
            - enum: [restricted, public, none, default, null]
        budget: { $ref: "#/components/schemas/Budget" }
        publish: { enum: [none, commit, push, pr, null] }
        draft: { $ref: "#/components/schemas/Draft" }
        review: { $ref: "#/components/schemas/Review" }
        review_model: { $ref: "#/components/schemas/ReviewModel" }
    RepoUpkeep:
      description: What Outboard does unasked.
      type: object
      properties:
        review_pull_requests: { type: [boolean, "null"], description: Each new pull request gets a review. }
        keep_mergeable: { type: [boolean, "null"], description: The agent resolves its pull requests' conflicts. }
        fix_checks:
          type: [integer, "null"]
          minimum: 0
          maximum: 20
          description: How often a pull request's failed checks go back to the agent.
    RepoSettings:
      description: It has only the settings that are set.
      allOf:
        - type: object
          required: [id, repo, updated_by, updated_at]
          properties:
            id: { type: string }
            repo: { type: string, description: "A pattern, which on a forge is in lower case." }
            updated_by: { type: string }
            updated_at: { type: string, format: date-time }
        - $ref: "#/components/schemas/RepoDefaults"
        - $ref: "#/components/schemas/RepoUpkeep"
    Memory:
      type: object
      required: [id, repo, text, status, session_id, accepted_by, created_at]
      properties:
        id: { type: string }
        repo: { type: string }
        text: { type: string }
        status: { enum: [proposed, accepted] }
        session_id: { type: [string, "null"], description: The session whose agent proposed it. }
        accepted_by: { type: [string, "null"] }
        created_at: { type: string, format: date-time }
    Connector:
      enum: [slack, linear]
    Connection:
      type: object
      required: [source, name, can_notify, account]
      properties:
        source: { $ref: "#/components/schemas/Connector" }
        name: { type: string }
        can_notify: { type: boolean, description: Whether it has direct messages. }
        account:
          type: [object, "null"]
          properties:
            id: { type: string }
            name: { type: string }
            notifies: { type: boolean }
    Channel:
      type: object
      additionalProperties: false
      required: [source, channel]
      properties:
        source: { $ref: "#/components/schemas/Connector" }
        channel: { type: string, description: "A Slack channel's id, or a Linear team's key." }
        repo: { type: [string, "null"], description: The repository of requests that name none. }
        details: { type: boolean, description: Whether more than status and links is posted there. }
    NetworkRule:
      type: object
      required: [id, host, repo, created_by, created_at]
      properties:
        id: { type: string }
        host: { type: string }
        repo: { type: [string, "null"], description: "A pattern, or null for everybody." }
        created_by: { type: string }
        created_at: { type: string, format: date-time }
    Role:
      enum: [admin, member, viewer, null]
    UserReference:
      type: [string, "null"]
      description: A user's id, verified e-mail address or `PROVIDER:LOGIN`.
    RepoPattern:
      type: string
      description: "A repository; `owner/*` or `/folder/*`; or `*`."
    User:
      type: object
      required: [id, kind, name, role]
      properties:
        id: { type: string }
        kind: { enum: [person, key], description: A key that is nobody's is a user with the key's id. }
        name: { type: string }
        role: { $ref: "#/components/schemas/Role" }
        email: { type: [string, "null"] }
        identities:
          type: array
          items:
            type: object
            properties:
              provider: { type: string }
              login: { type: [string, "null"], description: "For `oidc`, the subject." }
        created_at: { type: string, format: date-time }
        disabled_at: { type: [string, "null"], format: date-time }
        lapsed: { type: boolean, description: They have no access until they sign in again. }
    Key:
      type: object
      required: [id, kind, user, scopes]
      properties:
        id: { type: string }
        kind: { enum: [key, cookie], description: A `cookie` is a browser's sign-in. }
        name: { type: string }
        user: { type: string }
        role: { $ref: "#/components/schemas/Role" }
        scopes: { type: array, items: { type: string } }
        repos: { type: [array, "null"], items: { type: string } }
        token: { type: string, description: Only when it is made. }
        created_at: { type: string, format: date-time }
        expires_at: { type: [string, "null"], format: date-time }
        used_at: { type: [string, "null"], format: date-time, description: To within 10 minutes. }
        revoked_at: { type: [string, "null"], format: date-time }
    UserBudget:
      type: object
      required: [period]
      properties:
        user_id: { type: string, readOnly: true }
        period: { enum: [day, month, null], description: In UTC. Null until one is set. }
        steps: { type: [integer, "null"], minimum: 0 }
        tokens: { type: [integer, "null"], minimum: 0 }
        cost_usd: { type: [number, "null"], minimum: 0 }
        seconds: { type: [integer, "null"], minimum: 0, description: Spent in model calls. }
        reached: { type: [string, "null"], readOnly: true, description: The limit that stops them now. }
        spent:
          description: What the present period has used.
          type: [object, "null"]
          readOnly: true
          properties:
            steps: { type: integer }
            tokens: { type: integer }
            cost_usd: { type: number }
            seconds: { type: integer }
    McpServerFields:
      type: object
      description: A server has either a `url` or a `command`.
      additionalProperties: false
      properties:
        url: { type: [string, "null"], description: Its streamable HTTP endpoint. }
        command:
          type: [string, "null"]
          description: A line of bash that starts it in each sandbox. It is not secret.
        headers:
          type: [object, "null"]
          additionalProperties: { type: string }
          description: Sent with each request, and never returned.
        tools:
          type: [array, "null"]
          items: { type: string }
          description: Offer only these. A `*` stands for any text.
        client_id: { type: [string, "null"], description: An OAuth client that you have registered. }
        client_secret: { type: [string, "null"], description: It is never returned. }
        scopes: { type: [string, "null"], description: "What to ask OAuth for, with spaces between." }
    McpServer:
      type: object
      properties:
        name: { type: string }
        origin: { type: [string, "null"], description: The rest of its URL may hold a token. }
        command: { type: [string, "null"] }
        headers: { type: array, items: { type: string }, description: Their names. }
        client_id: { type: [string, "null"] }
        scopes: { type: [string, "null"] }
        callback_url: { type: [string, "null"], description: Register an OAuth client with this. }
        signed_in: { type: boolean, description: Outboard holds tokens from OAuth. }
        tools: { type: array, items: { type: string }, description: Empty for all. }
        fault: { type: [string, "null"], description: Why it cannot be unsealed. }
        updated_by: { type: string }
        updated_at: { type: string, format: date-time }
    Grant:
      type: object
      required: [id, user, repo, access]
      properties:
        id: { type: string }
        user: { type: [string, "null"], description: Null for every member. }
        repo: { type: string }
        access: { enum: [read, push] }
        created_at: { type: string, format: date-time }
    Member:
      type: object
      required: [user, access]
      properties:
        user: { type: string }
        name: { type: string }
        access: { enum: [own, prompt, view] }
    Share:
      type: object
      required: [id, by]
      properties:
        id: { type: string }
        by: { type: string }
        token: { type: string, description: Only when it is made. }
        url: { type: string, description: "Likewise: its events." }
        page_url: { type: string, description: "Likewise: the page to give to a person." }
        created_at: { type: string, format: date-time }
        expires_at: { type: [string, "null"], format: date-time }
    Agent:
      description: "It does the session's tasks: `outboard`, `claude-code`, `openclaw` or a name in `OUTBOARD_AGENTS`."
      oneOf:
        - type: [string, "null"]
        - { type: object, required: [command], properties: { command: { type: string } } }
    Untrusted:
      type: [boolean, "null"]
      description: It gets no secrets and no MCP servers, as when its code is from a fork. Copies of it inherit that.
    ReviewModel:
      type: [string, "null"]
      description: The reviewer's model, if it is not the turn's. Naming one turns `review` on.
    Attempts:
      type: [integer, "null"]
      minimum: 1
      maximum: 8
      description: So many forks try it at once, and the best becomes the session's turn.
    AttemptModels:
      type: [array, "null"]
      items: { type: string }
      description: The attempts take these in turn. Without `attempts`, there is one for each.
    Review:
      type: [boolean, "null"]
      description: A second agent reviews the change before it is published.
    Draft:
      type: [boolean, "null"]
      description: Opens pull requests as drafts, where the forge allows that.
    PullRequestState:
      type: object
      required: [url, number, repo, state]
      properties:
        url: { type: string }
        number: { type: integer }
        repo: { type: string }
        below: { type: integer, description: "In a stack, the number of the pull request that this one is based on." }
        above: { type: integer, description: "In a stack, the number of the pull request that is based on this one." }
        earlier: { const: true, description: A later pull request of the session has taken its place. }
        state: { enum: [open, closed, merged, unknown] }
        error: { type: string, description: "Why the forge could not be asked, as a code. The rest is then as of `seen_at`." }
        seen_at: { type: [string, "null"], format: date-time, description: When the forge last answered. }
        title: { type: string }
        draft: { type: boolean }
        base: { type: string }
        head:
          type: object
          properties:
            branch: { type: string }
            commit: { type: string }
            repo: { type: [string, "null"] }
            fork: { type: boolean }
        checks:
          type: [object, "null"]
          description: Null if Outboard's credentials may not read them.
          properties:
            state: { enum: [none, pending, passed, failed] }
            items:
              type: array
              items:
                type: object
                properties:
                  name: { type: string }
                  state: { enum: [pending, passed, failed, skipped] }
                  url: { type: [string, "null"] }
    PullRequests:
      type: array
      items:
        type: object
        required: [url, number]
        properties:
          url: { type: string }
          number: { type: integer }
          repo: { type: string }
          below: { type: integer, description: "In a stack, the number of the pull request that this one is based on." }
          above: { type: integer, description: "In a stack, the number of the pull request that is based on this one." }
    Session:
      type: object
      required: [id, branch, sandbox, publish, pull_requests, last_seq, created_at]
      properties:
        id: { type: string }
        owner: { type: string, description: A user's id. }
        title: { type: [string, "null"] }
        repo: { type: [string, "null"] }
        name: { type: [string, "null"], description: As `setup-sandbox` gave it. }
        review: { $ref: "#/components/schemas/Review" }
        side_of: { type: [string, "null"], description: A side session works for this one. }
        review_model: { $ref: "#/components/schemas/ReviewModel" }
        draft: { $ref: "#/components/schemas/Draft" }
        untrusted: { $ref: "#/components/schemas/Untrusted" }
        submodules: { $ref: "#/components/schemas/Submodules" }
        repos:
          type: array
          items:
            type: object
            properties:
              repo: { type: string }
              path: { type: string, description: Empty for the workspace itself. }
              submodule: { type: boolean }
              base: { type: [string, "null"] }
              base_commit: { type: [string, "null"] }
              pushed_commit: { type: [string, "null"] }
        base: { type: [string, "null"] }
        base_commit: { type: [string, "null"] }
        branch:
          type: [string, "null"]
          description: "`agent/<slug>-<timestamp>`, set by the first run."
        publish: { $ref: "#/components/schemas/Publish" }
        model: { type: [string, "null"] }
        effort: { type: [string, "null"] }
        policy: { $ref: "#/components/schemas/Policy" }
        network: { $ref: "#/components/schemas/Network" }
        restriction:
          description: It is null unless the policy in force is known to be `restricted`.
          type: [object, "null"]
          properties:
            closed: { type: boolean }
            reached: { $ref: "#/components/schemas/Hosts" }
        budget: { $ref: "#/components/schemas/Budget" }
        check: { $ref: "#/components/schemas/Check" }
        sandbox:
          type: object
          required: [state]
          properties:
            id: { type: [string, "null"] }
            state:
              description: >-
                `waiting` is for room on a driver. `stopped` means archived, or that its files could
                not be saved and are on its driver alone.
              enum: [none, waiting, starting, running, hibernating, hibernated, stopped]
            provider: { type: [string, "null"] }
            image: { type: [string, "null"], description: NAME@VERSION }
            seconds: { type: integer, description: "Spent running, in all." }
        forked_from:
          type: [object, "null"]
          properties:
            session_id: { type: string }
            turn: { type: integer }
        turns: { type: integer, description: How many have begun. }
        turn_spent: { $ref: "#/components/schemas/Spent" }
        pull_requests: { $ref: "#/components/schemas/PullRequests" }
        last_seq: { type: integer }
        created_at: { type: string, format: date-time }
        updated_at: { type: string, format: date-time }
        archived_at: { type: [string, "null"], format: date-time }
    Snapshot:
      type: object
      required: [id, kind, provider, size_bytes, expires_at]
      properties:
        id: { type: string }
        session_id: { type: string }
        kind: { enum: [manual, checkpoint, image, prebuild] }
        turn: { type: [integer, "null"], description: "The turn that it ended, if any." }
        provider: { type: string }
        size_bytes: { type: integer, description: "As stored, counting what it shares with others." }
        created_at: { type: string, format: date-time }
        expires_at: { type: string, format: date-time }
    Run:
      type: object
      required: [id, session_id, kind, status, error]
      properties:
        id: { type: string }
        session_id: { type: string }
        kind: { type: string, examples: [agent, exec, archive, hibernate, snapshot, rewind] }
        by: { type: [string, "null"], description: The id of the user who began it. }
        status:
          enum: [queued, running, waiting, succeeded, failed, cancelled]
        waiting_on:
          description: What it, or any run below it, is waiting for. Not in lists of runs.
          type: [array, "null"]
          items: { $ref: "#/components/schemas/Question" }
        result:
          description: A run that failed or was cancelled has one too, if it got that far.
          anyOf:
            - $ref: "#/components/schemas/AgentResult"
            - $ref: "#/components/schemas/PublishResult"
            - $ref: "#/components/schemas/ExecResult"
            - $ref: "#/components/schemas/TaskResult"
            - type: [object, "null"]
        error: { $ref: "#/components/schemas/Error" }
        created_at: { type: string, format: date-time }
        started_at: { type: [string, "null"], format: date-time }
        finished_at: { type: [string, "null"], format: date-time }
    Error:
      type: [object, "null"]
      required: [code, message]
      properties:
        code:
          type: string
          examples: [cancelled, interrupted, model_auth, repo_not_found, push_refused]
        message: { type: string }
    SecretScope:
      type: string
      default: global
      description: "`global`, `repo:OWNER/NAME` or `session:ID`."
    SecretRules:
      type: object
      properties:
        scope: { $ref: "#/components/schemas/SecretScope" }
        delivery: { enum: [broker, env], default: broker }
        hosts:
          type: array
          items: { type: string }
          description: Required to broker it. Each is `NAME` or `*.NAME`, with `:PORT` unless that is 443.
        paths: { type: array, items: { type: string }, description: Prefixes; by default any. }
        methods: { type: array, items: { type: string }, description: By default any. }
        places: { type: array, items: { enum: [header, query, body] }, default: [header] }
        allow_unscrubbed:
          type: boolean
          description: It may be used on Vercel, where replies cannot be scrubbed.
        sensitive:
          type: boolean
          default: true
          description: False for a mere setting, which is not redacted and reaches prebuilds too.
    Secret:
      allOf:
        - $ref: "#/components/schemas/SecretRules"
        - type: object
          properties:
            name: { type: string }
            replaced:
              type: [object, "null"]
              additionalProperties: true
              description: After a write, the secret that had this name, in the same form.
            redacted: { type: boolean, description: "False if it is not sensitive, or under 6 bytes." }
            fault: { type: [string, "null"], description: Why it cannot be opened. }
            updated_by: { type: string }
            updated_at: { type: string, format: date-time }
    Step:
      type: object
      required: [run_id, number, kind, status, attempts, created_at]
      properties:
        run_id: { type: string, description: "The run's own, or a child's." }
        number: { type: integer }
        kind: { type: string, examples: [model.call, sandbox.tool, git.push] }
        label:
          type: [string, "null"]
          description: The start of its command, its tool and main argument, or what a model is asked for.
          examples: ["bash: npm test"]
        status:
          description: "`held` waits for the workspace. `sent` is in a queue or with a worker."
          enum: [held, sent, retrying, cancelling, succeeded, failed, cancelled]
        attempts: { type: integer, description: "Each retry has a `step.retrying` event, except that the tries in one outage share one." }
        worker:
          type: [string, "null"]
          description: Of the last attempt, once the step has ended; as is `started_at`.
        error: { $ref: "#/components/schemas/Error" }
        created_at: { type: string, format: date-time }
        started_at: { type: [string, "null"], format: date-time }
        finished_at: { type: [string, "null"], format: date-time }
    Automation:
      type: object
      required: [id, name, owner, task, payload, paused]
      properties:
        id: { type: string }
        name: { type: string }
        owner: { type: string }
        task: { type: string }
        payload: { type: object }
        cron: { type: [string, "null"] }
        timezone: { type: string }
        webhook: { type: boolean }
        webhook_url: { type: string, description: Only when it is created. }
        paused: { type: boolean }
        paused_by: { enum: [request, failures, null] }
        failures: { type: integer, description: In a row. }
        next_at: { type: [string, "null"], format: date-time }
        created_at: { type: string, format: date-time }
    Firing:
      type: object
      required: [cause, status]
      properties:
        cause: { enum: [schedule, webhook, request] }
        status: { enum: [pending, running, skipped, succeeded, failed, cancelled] }
        run_id: { type: [string, "null"] }
        session_id: { type: [string, "null"] }
        error: { type: [string, "null"] }
        created_at: { type: string, format: date-time }
    Repos:
      description: In place of `repo`. Each is checked out in a folder of the workspace.
      type: [array, "null"]
      minItems: 1
      maxItems: 16
      items:
        oneOf:
          - type: string
          - type: object
            additionalProperties: false
            required: [repo]
            properties:
              repo: { type: string }
              base: { type: string }
              base_commit: { type: string }
              path: { type: string, description: "The folder; by default the repository's name." }
    Submodules:
      description: By default `latest` for a task, and `pinned` for a session or a mention.
      enum: [none, pinned, latest, null]
    CallbackUrl:
      type: [string, "null"]
      maxLength: 2048
      description: >-
        Is sent a Standard Webhook when the run ends: `{type: "run.finished", timestamp, data:
        {run_id, session_id, kind, status, outcome, result, error}}`.
    Outcome:
      enum: [pr_created, updated, no_changes, failed, null]
    TaskResult:
      type: object
      required: [outcome, pull_requests]
      properties:
        refused_hosts: { $ref: "#/components/schemas/RefusedHosts" }
        outcome: { $ref: "#/components/schemas/Outcome" }
        pull_requests: { $ref: "#/components/schemas/PullRequests" }
        snapshot:
          type: object
          properties:
            id: { type: string }
            expires_at: { type: string, format: date-time }
    AgentResult:
      type: object
      required: [text, pull_requests]
      properties:
        refused_hosts: { $ref: "#/components/schemas/RefusedHosts" }
        text: { type: string, description: The agent's last reply. }
        plan_rejected: { type: boolean, description: A person has dropped the turn's plan. It is absent otherwise. }
        picked_session_id: { type: string, description: The attempt that has become the turn. }
        outcome: { $ref: "#/components/schemas/Outcome" }
        pull_requests: { $ref: "#/components/schemas/PullRequests" }
        branch: { type: string }
        pushed_commit: { type: [string, "null"] }
        check:
          description: A turn whose check failed still succeeds, and is published with that result.
          anyOf: [{ $ref: "#/components/schemas/CheckRun" }, { type: "null" }]
        evidence: { anyOf: [{ $ref: "#/components/schemas/Evidence" }, { type: "null" }] }
        review: { anyOf: [{ $ref: "#/components/schemas/ReviewResult" }, { type: "null" }] }
        spent: { $ref: "#/components/schemas/Spent" }
    PublishResult:
      type: object
      required: [outcome, pull_requests]
      properties:
        outcome: { $ref: "#/components/schemas/Outcome" }
        pull_requests: { $ref: "#/components/schemas/PullRequests" }
        branch: { type: [string, "null"] }
        pushed_commit: { type: [string, "null"] }
        check:
          description: Work whose check failed is published with that result.
          anyOf: [{ $ref: "#/components/schemas/CheckRun" }, { type: "null" }]
        evidence: { anyOf: [{ $ref: "#/components/schemas/Evidence" }, { type: "null" }] }
        review: { anyOf: [{ $ref: "#/components/schemas/ReviewResult" }, { type: "null" }] }
    Effort:
      type: [string, "null"]
      examples: [low, medium, high]
      description: >-
        How hard the model thinks. A usual level that the model lacks gives way to the nearest that it
        has. When changing a session, an empty string goes back to the model's default.
    ExecResult:
      type: object
      required: [stdout, stderr, exit_code]
      properties:
        refused_hosts: { $ref: "#/components/schemas/RefusedHosts" }
        stdout: { type: string, description: Bytes that are not UTF-8 become U+FFFD. }
        stderr: { type: string }
        exit_code: { type: integer, description: "124 after a timeout; 128 + N after signal N." }
        timed_out: { type: boolean }
        limit:
          type: [string, "null"]
          enum: [memory, processes, disk, null]
          description: The sandbox's limit that ended the command. `stderr` then ends by saying so.
        truncated:
          type: boolean
          description: An output was over 1 MiB, and its middle was left out.
    Preview:
      type: object
      required: [port, url]
      properties:
        port: { type: integer }
        url: { type: string, description: Its origin. }
        listening: { type: boolean, description: In the list only. Ports below 1024 never count. }
        link: { type: string, description: Sets a cookie for that origin. Keep it secret. }
        expires_at: { type: string, format: date-time, description: Of the link. }
    File:
      type: object
      required: [name, type, size_bytes]
      properties:
        name: { type: string, description: Bytes that are not UTF-8 become U+FFFD. }
        type: { enum: [file, directory, symlink, other] }
        size_bytes: { type: integer }
        modified_at: { type: [string, "null"], format: date-time }
        mode: { type: string, description: In octal., examples: ["644"] }
        target: { type: [string, "null"], description: Of a symlink. }
    Process:
      type: object
      required: [id, command, status]
      properties:
        id: { type: string }
        command: { type: string, description: Its first KiB. }
        status: { enum: [running, exited, stopped] }
        exit_code: { type: [integer, "null"] }
        pid: { type: integer, description: Inside the sandbox. }
        started_at: { type: [string, "null"], format: date-time }
    # The rest of this file is generated from proto/api/events.yaml by `tests/run reference --write`.
    Event:
      type: object
      required: [type, at, data]
      properties:
        seq: { type: integer, description: It counts from 1 without a gap. A delta has none. }
        type: {"oneOf":[{"const":"session.created"},{"const":"session.titled"},{"const":"session.amended"},{"const":"policy.changed"},{"const":"session.rewound"},{"const":"session.archived"},{"const":"run.queued"},{"const":"run.started"},{"const":"run.cancelling"},{"const":"run.finished"},{"const":"run.reopened"},{"const":"run.not_reopened"},{"const":"step.retrying"},{"const":"callback.delivered"},{"const":"callback.failed"},{"const":"bench.stepped"},{"const":"question.asked"},{"const":"question.answered"},{"const":"question.withdrawn"},{"const":"message.user"},{"const":"turn.retried"},{"const":"message.delta"},{"const":"message.assistant"},{"const":"message.interrupted"},{"const":"model.fallback"},{"const":"model.images_unseen"},{"const":"context.compacted"},{"const":"todos.updated"},{"const":"memory.proposed"},{"const":"instructions.loaded"},{"const":"instructions.failed"},{"const":"skills.listed"},{"const":"skill.skipped"},{"const":"skill.invoked"},{"const":"mcp.skipped"},{"const":"subagent.started"},{"const":"outside_agent.started"},{"const":"outside_agent.finished"},{"const":"tool.started"},{"const":"tool.output"},{"const":"tool.finished"},{"const":"tool.requested"},{"const":"exec.requested"},{"const":"exec.output"},{"const":"process.requested"},{"const":"process.stopped"},{"const":"preview.opened"},{"const":"terminal.opened"},{"const":"terminal.closed"},{"const":"ssh.opened"},{"const":"ssh.closed"},{"const":"file.uploaded"},{"const":"sandbox.started"},{"const":"setup.planned"},{"const":"script.finished"},{"const":"sandbox.hibernated"},{"const":"sandbox.stopped"},{"const":"sandbox.rolled_back"},{"const":"snapshot.created"},{"const":"snapshot.failed"},{"const":"snapshot.unusable"},{"const":"network.changed"},{"const":"network.closed"},{"const":"network.allowed"},{"const":"network.denied"},{"const":"secret.used"},{"const":"secret.withheld"},{"const":"repo.checked_out"},{"const":"repo.synced"},{"const":"branch.switched"},{"const":"repo.not_synced"},{"const":"submodule.skipped"},{"const":"changes.captured"},{"const":"changes.seen"},{"const":"check.started"},{"const":"check.finished"},{"const":"side.started"},{"const":"evidence.gathered"},{"const":"review.finished"},{"const":"attempt.finished"},{"const":"attempt.picked"},{"const":"commit.created"},{"const":"branch.pushed"},{"const":"pull_request.opened"},{"const":"pull_request.updated"},{"const":"pull_request.reverting"},{"const":"pull_request.unconfirmed"}]}
        at: { type: string, format: date-time }
        run_id: { type: [string, "null"] }
        data: { type: object }
      oneOf:
        - $ref: "#/components/schemas/SessionCreatedEvent"
        - $ref: "#/components/schemas/SessionTitledEvent"
        - $ref: "#/components/schemas/SessionAmendedEvent"
        - $ref: "#/components/schemas/PolicyChangedEvent"
        - $ref: "#/components/schemas/SessionRewoundEvent"
        - $ref: "#/components/schemas/SessionArchivedEvent"
        - $ref: "#/components/schemas/RunQueuedEvent"
        - $ref: "#/components/schemas/RunStartedEvent"
        - $ref: "#/components/schemas/RunCancellingEvent"
        - $ref: "#/components/schemas/RunFinishedEvent"
        - $ref: "#/components/schemas/RunReopenedEvent"
        - $ref: "#/components/schemas/RunNotReopenedEvent"
        - $ref: "#/components/schemas/StepRetryingEvent"
        - $ref: "#/components/schemas/CallbackDeliveredEvent"
        - $ref: "#/components/schemas/CallbackFailedEvent"
        - $ref: "#/components/schemas/BenchSteppedEvent"
        - $ref: "#/components/schemas/QuestionAskedEvent"
        - $ref: "#/components/schemas/QuestionAnsweredEvent"
        - $ref: "#/components/schemas/QuestionWithdrawnEvent"
        - $ref: "#/components/schemas/MessageUserEvent"
        - $ref: "#/components/schemas/TurnRetriedEvent"
        - $ref: "#/components/schemas/MessageDeltaEvent"
        - $ref: "#/components/schemas/MessageAssistantEvent"
        - $ref: "#/components/schemas/MessageInterruptedEvent"
        - $ref: "#/components/schemas/ModelFallbackEvent"
        - $ref: "#/components/schemas/ModelImagesUnseenEvent"
        - $ref: "#/components/schemas/ContextCompactedEvent"
        - $ref: "#/components/schemas/TodosUpdatedEvent"
        - $ref: "#/components/schemas/MemoryProposedEvent"
        - $ref: "#/components/schemas/InstructionsLoadedEvent"
        - $ref: "#/components/schemas/InstructionsFailedEvent"
        - $ref: "#/components/schemas/SkillsListedEvent"
        - $ref: "#/components/schemas/SkillSkippedEvent"
        - $ref: "#/components/schemas/SkillInvokedEvent"
        - $ref: "#/components/schemas/McpSkippedEvent"
        - $ref: "#/components/schemas/SubagentStartedEvent"
        - $ref: "#/components/schemas/OutsideAgentStartedEvent"
        - $ref: "#/components/schemas/OutsideAgentFinishedEvent"
        - $ref: "#/components/schemas/ToolStartedEvent"
        - $ref: "#/components/schemas/ToolOutputEvent"
        - $ref: "#/components/schemas/ToolFinishedEvent"
        - $ref: "#/components/schemas/ToolRequestedEvent"
        - $ref: "#/components/schemas/ExecRequestedEvent"
        - $ref: "#/components/schemas/ExecOutputEvent"
        - $ref: "#/components/schemas/ProcessRequestedEvent"
        - $ref: "#/components/schemas/ProcessStoppedEvent"
        - $ref: "#/components/schemas/PreviewOpenedEvent"
        - $ref: "#/components/schemas/TerminalOpenedEvent"
        - $ref: "#/components/schemas/TerminalClosedEvent"
        - $ref: "#/components/schemas/SshOpenedEvent"
        - $ref: "#/components/schemas/SshClosedEvent"
        - $ref: "#/components/schemas/FileUploadedEvent"
        - $ref: "#/components/schemas/SandboxStartedEvent"
        - $ref: "#/components/schemas/SetupPlannedEvent"
        - $ref: "#/components/schemas/ScriptFinishedEvent"
        - $ref: "#/components/schemas/SandboxHibernatedEvent"
        - $ref: "#/components/schemas/SandboxStoppedEvent"
        - $ref: "#/components/schemas/SandboxRolledBackEvent"
        - $ref: "#/components/schemas/SnapshotCreatedEvent"
        - $ref: "#/components/schemas/SnapshotFailedEvent"
        - $ref: "#/components/schemas/SnapshotUnusableEvent"
        - $ref: "#/components/schemas/NetworkChangedEvent"
        - $ref: "#/components/schemas/NetworkClosedEvent"
        - $ref: "#/components/schemas/NetworkAllowedEvent"
        - $ref: "#/components/schemas/NetworkDeniedEvent"
        - $ref: "#/components/schemas/SecretUsedEvent"
        - $ref: "#/components/schemas/SecretWithheldEvent"
        - $ref: "#/components/schemas/RepoCheckedOutEvent"
        - $ref: "#/components/schemas/RepoSyncedEvent"
        - $ref: "#/components/schemas/BranchSwitchedEvent"
        - $ref: "#/components/schemas/RepoNotSyncedEvent"
        - $ref: "#/components/schemas/SubmoduleSkippedEvent"
        - $ref: "#/components/schemas/ChangesCapturedEvent"
        - $ref: "#/components/schemas/ChangesSeenEvent"
        - $ref: "#/components/schemas/CheckStartedEvent"
        - $ref: "#/components/schemas/CheckFinishedEvent"
        - $ref: "#/components/schemas/SideStartedEvent"
        - $ref: "#/components/schemas/EvidenceGatheredEvent"
        - $ref: "#/components/schemas/ReviewFinishedEvent"
        - $ref: "#/components/schemas/AttemptFinishedEvent"
        - $ref: "#/components/schemas/AttemptPickedEvent"
        - $ref: "#/components/schemas/CommitCreatedEvent"
        - $ref: "#/components/schemas/BranchPushedEvent"
        - $ref: "#/components/schemas/PullRequestOpenedEvent"
        - $ref: "#/components/schemas/PullRequestUpdatedEvent"
        - $ref: "#/components/schemas/PullRequestRevertingEvent"
        - $ref: "#/components/schemas/PullRequestUnconfirmedEvent"
    SessionCreatedEvent: {"type":"object","description":"The session has been made, perhaps from a snapshot.","required":["type"],"properties":{"type":{"const":"session.created"},"data":{"type":"object","required":["repo","publish","policy","network","snapshot_id","by"],"properties":{"repo":{"anyOf":[{"type":"string"},{"type":"null"}]},"publish":{"enum":["none","commit","push","pr"]},"policy":{"$ref":"#/components/schemas/Policy"},"network":{"$ref":"#/components/schemas/Network"},"snapshot_id":{"anyOf":[{"type":"string"},{"type":"null"}]},"by":{"type":"string"}}}}}
    SessionTitledEvent: {"type":"object","description":"A model has named the session.","required":["type"],"properties":{"type":{"const":"session.titled"},"data":{"type":"object","required":["title"],"properties":{"title":{"type":"string"}}}}}
    SessionAmendedEvent: {"type":"object","description":"A person has changed the settings that are given.","required":["type"],"properties":{"type":{"const":"session.amended"},"data":{"type":"object","required":["by"],"properties":{"by":{"type":"string"},"title":{"type":"string"},"model":{"type":"string"},"effort":{"anyOf":[{"type":"string"},{"type":"null"}]},"budget":{"$ref":"#/components/schemas/Budget"},"check":{"$ref":"#/components/schemas/Check"},"publish":{"enum":["none","commit","push","pr"]},"draft":{"type":"boolean"}}}}}
    PolicyChangedEvent: {"type":"object","description":"A person has replaced the session's policy.","required":["type"],"properties":{"type":{"const":"policy.changed"},"data":{"type":"object","required":["policy","by"],"properties":{"policy":{"$ref":"#/components/schemas/Policy"},"by":{"type":"string"}}}}}
    SessionRewoundEvent: {"type":"object","description":"The files and the conversation are back at the end of that turn. Turn 0 is the start.","required":["type"],"properties":{"type":{"const":"session.rewound"},"data":{"type":"object","required":["turn"],"properties":{"turn":{"type":"integer"}}}}}
    SessionArchivedEvent: {"type":"object","description":"The session takes no more runs.","required":["type"],"properties":{"type":{"const":"session.archived"},"data":{"type":"object","required":[],"properties":{}}}}
    RunQueuedEvent: {"type":"object","description":"A run has been asked for. For a message, `excerpt` is its first 300 bytes.","required":["type"],"properties":{"type":{"const":"run.queued"},"data":{"type":"object","required":["kind","by"],"properties":{"kind":{"type":"string"},"by":{"type":"string"},"excerpt":{"type":"string"}}}}}
    RunStartedEvent: {"type":"object","description":"The run has begun.","required":["type"],"properties":{"type":{"const":"run.started"},"data":{"type":"object","required":["kind"],"properties":{"kind":{"type":"string"}}}}}
    RunCancellingEvent: {"type":"object","description":"A person has cancelled the run, which ends once its steps have stopped.","required":["type"],"properties":{"type":{"const":"run.cancelling"},"data":{"type":"object","required":["by"],"properties":{"by":{"type":"string"}}}}}
    RunFinishedEvent: {"type":"object","description":"The run has ended. Its result depends on its kind, and a run that failed may have one too.","required":["type"],"properties":{"type":{"const":"run.finished"},"data":{"type":"object","required":["status","result","error"],"properties":{"status":{"enum":["succeeded","failed","cancelled"]},"result":{"anyOf":[{"$ref":"#/components/schemas/RunResult"},{"type":"null"}]},"error":{"anyOf":[{"$ref":"#/components/schemas/Failure"},{"type":"null"}]}}}}}
    RunReopenedEvent: {"type":"object","description":"An operator has requeued the run's dead job, and the run goes on.","required":["type"],"properties":{"type":{"const":"run.reopened"},"data":{"type":"object","required":["by"],"properties":{"by":{"type":"string"}}}}}
    RunNotReopenedEvent: {"type":"object","description":"An operator's requeue came too late.","required":["type"],"properties":{"type":{"const":"run.not_reopened"},"data":{"type":"object","required":["reason"],"properties":{"reason":{"type":"string"}}}}}
    StepRetryingEvent: {"type":"object","description":"A step has failed and will be tried again, so its earlier deltas should be dropped. In an outage, `patience_ms` says how long the step will keep trying, and its further tries have no event. `step` is numbered within `step_run_id`, which is the event's run or a child of it.","required":["type"],"properties":{"type":{"const":"step.retrying"},"data":{"type":"object","required":["kind","step","attempt","delay_ms","error"],"properties":{"kind":{"type":"string"},"step":{"type":"integer"},"step_run_id":{"type":"string"},"attempt":{"type":"integer"},"delay_ms":{"type":"integer"},"patience_ms":{"anyOf":[{"type":"integer"},{"type":"null"}]},"error":{"$ref":"#/components/schemas/Failure"}}}}}
    CallbackDeliveredEvent: {"type":"object","description":"The callback URL of the run `run_id` has taken the news of its end.","required":["type"],"properties":{"type":{"const":"callback.delivered"},"data":{"type":"object","required":["run_id","attempt","status","reason","retry_at"],"properties":{"run_id":{"type":"string"},"attempt":{"type":"integer"},"status":{"anyOf":[{"type":"integer"},{"type":"null"}]},"reason":{"anyOf":[{"type":"string"},{"type":"null"}]},"retry_at":{"anyOf":[{"type":"string","format":"date-time"},{"type":"null"}]}}}}}
    CallbackFailedEvent: {"type":"object","description":"That URL has not taken it. `retry_at` is null after the last attempt.","required":["type"],"properties":{"type":{"const":"callback.failed"},"data":{"type":"object","required":["run_id","attempt","status","reason","retry_at"],"properties":{"run_id":{"type":"string"},"attempt":{"type":"integer"},"status":{"anyOf":[{"type":"integer"},{"type":"null"}]},"reason":{"anyOf":[{"type":"string"},{"type":"null"}]},"retry_at":{"anyOf":[{"type":"string","format":"date-time"},{"type":"null"}]}}}}}
    BenchSteppedEvent: {"type":"object","description":"A step of `outboard bench` has ended.","required":["type"],"properties":{"type":{"const":"bench.stepped"},"data":{"type":"object","required":["step"],"properties":{"step":{"type":"integer"}}}}}
    QuestionAskedEvent: {"type":"object","description":"A run waits for a person.","required":["type"],"properties":{"type":{"const":"question.asked"},"data":{"$ref":"#/components/schemas/Question"}}}
    QuestionAnsweredEvent: {"type":"object","description":"A person has answered. `approved` is null for an answer in words, `scope` says for whom hosts are allowed, and `plan` is a plan as they edited it.","required":["type"],"properties":{"type":{"const":"question.answered"},"data":{"type":"object","required":["id","kind","approved","text","by"],"properties":{"id":{"type":"string"},"kind":{"type":"string"},"approved":{"anyOf":[{"type":"boolean"},{"type":"null"}]},"text":{"type":"string"},"by":{"type":"string"},"scope":{"enum":["session","repository","everybody"]},"plan":{"type":"string"}}}}}
    QuestionWithdrawnEvent: {"type":"object","description":"The run that asked is ending.","required":["type"],"properties":{"type":{"const":"question.withdrawn"},"data":{"type":"object","required":["id","kind"],"properties":{"id":{"type":"string"},"kind":{"type":"string"}}}}}
    MessageUserEvent: {"type":"object","description":"A person's message has begun a turn, or has joined the turn of `joined_run_id`, perhaps as the answer to the question `answers`.","required":["type"],"properties":{"type":{"const":"message.user"},"data":{"type":"object","required":["text","turn","by"],"properties":{"text":{"type":"string"},"turn":{"type":"integer"},"by":{"anyOf":[{"type":"string"},{"type":"null"}]},"joined_run_id":{"type":"string"},"answers":{"type":"string"},"images":{"type":"array","items":{"$ref":"#/components/schemas/Picture"}}}}}}
    TurnRetriedEvent: {"type":"object","description":"The run goes on with a turn that had failed or been stopped.","required":["type"],"properties":{"type":{"const":"turn.retried"},"data":{"type":"object","required":["turn","retried_run_id","by"],"properties":{"turn":{"type":"integer"},"retried_run_id":{"type":"string"},"by":{"type":"string"}}}}}
    MessageDeltaEvent: {"type":"object","description":"The model has written more of its reply. `offset` counts the bytes of that part before this one. This is a delta.","required":["type"],"properties":{"type":{"const":"message.delta"},"data":{"type":"object","required":["part","text","offset","step","attempt"],"properties":{"part":{"enum":["text","reasoning"]},"text":{"type":"string"},"offset":{"type":"integer"},"step":{"type":"integer"},"attempt":{"type":"integer"}}}}}
    MessageAssistantEvent: {"type":"object","description":"The model has replied.","required":["type"],"properties":{"type":{"const":"message.assistant"},"data":{"type":"object","required":["step","model","text","reasoning","stop","usage"],"properties":{"step":{"type":"integer"},"model":{"type":"string"},"effort":{"anyOf":[{"type":"string"},{"type":"null"}]},"text":{"type":"string"},"reasoning":{"type":"string"},"stop":{"type":"string"},"usage":{"$ref":"#/components/schemas/TokenUsage"}}}}}
    MessageInterruptedEvent: {"type":"object","description":"The model had written this much when it was stopped. It is no part of the model's conversation.","required":["type"],"properties":{"type":{"const":"message.interrupted"},"data":{"type":"object","required":["step","text"],"properties":{"step":{"type":"integer"},"text":{"type":"string"}}}}}
    ModelFallbackEvent: {"type":"object","description":"The model was down, and its fallback has answered.","required":["type"],"properties":{"type":{"const":"model.fallback"},"data":{"type":"object","required":["step","from","to","reason"],"properties":{"step":{"type":"integer"},"from":{"type":"string"},"to":{"type":"string"},"reason":{"type":"string"}}}}}
    ModelImagesUnseenEvent: {"type":"object","description":"The model was not shown the newest pictures.","required":["type"],"properties":{"type":{"const":"model.images_unseen"},"data":{"type":"object","required":["step","model","reason"],"properties":{"step":{"type":"integer"},"model":{"type":"string"},"reason":{"type":"string"}}}}}
    ContextCompactedEvent: {"type":"object","description":"The conversation has been shortened to fit the model's window. The counts are estimates.","required":["type"],"properties":{"type":{"const":"context.compacted"},"data":{"type":"object","required":["summary","tokens_before","tokens_after","usage"],"properties":{"summary":{"type":"string"},"tokens_before":{"type":"integer"},"tokens_after":{"type":"integer"},"usage":{"$ref":"#/components/schemas/TokenUsage"}}}}}
    TodosUpdatedEvent: {"type":"object","description":"The agent has rewritten its list of steps.","required":["type"],"properties":{"type":{"const":"todos.updated"},"data":{"type":"object","required":["todos"],"properties":{"todos":{"type":"array","items":{"$ref":"#/components/schemas/Todo"}}}}}}
    MemoryProposedEvent: {"type":"object","description":"The agent has proposed a note about a repository, which a person may accept.","required":["type"],"properties":{"type":{"const":"memory.proposed"},"data":{"type":"object","required":["id","repo","text"],"properties":{"id":{"type":"string"},"repo":{"type":"string"},"text":{"type":"string"}}}}}
    InstructionsLoadedEvent: {"type":"object","description":"The agent has been given a file of instructions, which is `cut` if it was too long.","required":["type"],"properties":{"type":{"const":"instructions.loaded"},"data":{"type":"object","required":["path","cut"],"properties":{"path":{"type":"string"},"cut":{"type":"boolean"}}}}}
    InstructionsFailedEvent: {"type":"object","description":"The instructions and skills could not be read, and the agent goes on without them.","required":["type"],"properties":{"type":{"const":"instructions.failed"},"data":{"type":"object","required":["reason"],"properties":{"reason":{"type":"string"}}}}}
    SkillsListedEvent: {"type":"object","description":"The session's skills have changed.","required":["type"],"properties":{"type":{"const":"skills.listed"},"data":{"type":"object","required":["skills","skipped"],"properties":{"skills":{"type":"array","items":{"$ref":"#/components/schemas/ListedSkill"}},"skipped":{"type":"array","items":{"$ref":"#/components/schemas/SkippedSkill"}}}}}}
    SkillSkippedEvent: {"type":"object","description":"A skill cannot be used.","required":["type"],"properties":{"type":{"const":"skill.skipped"},"data":{"type":"object","required":["source","path","reason"],"properties":{"source":{"type":"string"},"path":{"type":"string"},"reason":{"type":"string"}}}}}
    SkillInvokedEvent: {"type":"object","description":"A message that begins with /name has loaded a skill.","required":["type"],"properties":{"type":{"const":"skill.invoked"},"data":{"type":"object","required":["name"],"properties":{"name":{"type":"string"}}}}}
    McpSkippedEvent: {"type":"object","description":"A tool of an MCP server is not offered. `tool` is null if none of the server's is.","required":["type"],"properties":{"type":{"const":"mcp.skipped"},"data":{"type":"object","required":["server","tool","reason"],"properties":{"server":{"anyOf":[{"type":"string"},{"type":"null"}]},"tool":{"anyOf":[{"type":"string"},{"type":"null"}]},"reason":{"type":"string"}}}}}
    SubagentStartedEvent: {"type":"object","description":"A call has started a subagent, whose own events come under that `run_id`.","required":["type"],"properties":{"type":{"const":"subagent.started"},"data":{"type":"object","required":["call_id","agent","run_id"],"properties":{"call_id":{"type":"string"},"agent":{"type":"string"},"run_id":{"type":"string"}}}}}
    OutsideAgentStartedEvent: {"type":"object","description":"Another maker's agent has been started in the sandbox.","required":["type"],"properties":{"type":{"const":"outside_agent.started"},"data":{"type":"object","required":["command"],"properties":{"command":{"type":"string"}}}}}
    OutsideAgentFinishedEvent: {"type":"object","description":"That agent's command has ended.","required":["type"],"properties":{"type":{"const":"outside_agent.finished"},"data":{"type":"object","required":["stdout","stderr","exit_code"],"properties":{"stdout":{"type":"string"},"stderr":{"type":"string"},"exit_code":{"type":"integer"}}}}}
    ToolStartedEvent: {"type":"object","description":"The agent has called a tool. Arguments over 32 levels deep are given as `{\"json\": TEXT}`.","required":["type"],"properties":{"type":{"const":"tool.started"},"data":{"type":"object","required":["call_id","tool","arguments"],"properties":{"call_id":{"type":"string"},"tool":{"type":"string"},"arguments":{"type":"object"}}}}}
    ToolOutputEvent: {"type":"object","description":"The call has printed more. This is a delta.","required":["type"],"properties":{"type":{"const":"tool.output"},"data":{"type":"object","required":["call_id","stream","text","step","attempt"],"properties":{"call_id":{"type":"string"},"stream":{"enum":["stdout","stderr"]},"text":{"type":"string"},"step":{"type":"integer"},"attempt":{"type":"integer"}}}}}
    ToolFinishedEvent: {"type":"object","description":"The call has ended. `ending` is `denied` if the policy or a person forbade it.","required":["type"],"properties":{"type":{"const":"tool.finished"},"data":{"type":"object","required":["call_id","tool","output","is_error","ending","exit_code","image"],"properties":{"call_id":{"type":"string"},"tool":{"type":"string"},"output":{"type":"string"},"is_error":{"type":"boolean"},"ending":{"anyOf":[{"type":"string"},{"type":"null"}]},"exit_code":{"anyOf":[{"type":"integer"},{"type":"null"}]},"image":{"anyOf":[{"$ref":"#/components/schemas/Picture"},{"type":"null"}]}}}}}
    ToolRequestedEvent: {"type":"object","description":"A person has called a tool.","required":["type"],"properties":{"type":{"const":"tool.requested"},"data":{"type":"object","required":["tool","arguments"],"properties":{"tool":{"type":"string"},"arguments":{"anyOf":[{"type":"object"},{"type":"null"}]}}}}}
    ExecRequestedEvent: {"type":"object","description":"A person has run a command.","required":["type"],"properties":{"type":{"const":"exec.requested"},"data":{"type":"object","required":["command","timeout_s"],"properties":{"command":{"type":"string"},"timeout_s":{"type":"integer"}}}}}
    ExecOutputEvent: {"type":"object","description":"A person's command, a script or a check has printed more. This is a delta.","required":["type"],"properties":{"type":{"const":"exec.output"},"data":{"type":"object","required":["stream","text","step","attempt"],"properties":{"stream":{"enum":["stdout","stderr"]},"text":{"type":"string"},"step":{"type":"integer"},"attempt":{"type":"integer"}}}}}
    ProcessRequestedEvent: {"type":"object","description":"A person has started a background process.","required":["type"],"properties":{"type":{"const":"process.requested"},"data":{"type":"object","required":["command"],"properties":{"command":{"type":"string"}}}}}
    ProcessStoppedEvent: {"type":"object","description":"A person has stopped one.","required":["type"],"properties":{"type":{"const":"process.stopped"},"data":{"type":"object","required":["process_id","by"],"properties":{"process_id":{"type":"string"},"by":{"type":"string"}}}}}
    PreviewOpenedEvent: {"type":"object","description":"A person has asked for the preview of a port.","required":["type"],"properties":{"type":{"const":"preview.opened"},"data":{"type":"object","required":["port","by"],"properties":{"port":{"type":"integer"},"by":{"type":"string"}}}}}
    TerminalOpenedEvent: {"type":"object","description":"A person has opened a terminal.","required":["type"],"properties":{"type":{"const":"terminal.opened"},"data":{"type":"object","required":["terminal_id","by"],"properties":{"terminal_id":{"type":"string"},"by":{"type":"string"}}}}}
    TerminalClosedEvent: {"type":"object","description":"The terminal has closed.","required":["type"],"properties":{"type":{"const":"terminal.closed"},"data":{"type":"object","required":["terminal_id","exit_code","by"],"properties":{"terminal_id":{"type":"string"},"exit_code":{"anyOf":[{"type":"integer"},{"type":"null"}]},"by":{"type":"string"}}}}}
    SshOpenedEvent: {"type":"object","description":"A person has connected by SSH.","required":["type"],"properties":{"type":{"const":"ssh.opened"},"data":{"type":"object","required":["connection_id","by"],"properties":{"connection_id":{"type":"string"},"by":{"type":"string"}}}}}
    SshClosedEvent: {"type":"object","description":"That connection has closed. The exit code is the server's.","required":["type"],"properties":{"type":{"const":"ssh.closed"},"data":{"type":"object","required":["connection_id","exit_code","by"],"properties":{"connection_id":{"type":"string"},"exit_code":{"anyOf":[{"type":"integer"},{"type":"null"}]},"by":{"type":"string"}}}}}
    FileUploadedEvent: {"type":"object","description":"A person has put a file in the sandbox.","required":["type"],"properties":{"type":{"const":"file.uploaded"},"data":{"type":"object","required":["path","size_bytes","by"],"properties":{"path":{"type":"string"},"size_bytes":{"type":"integer"},"by":{"type":"string"}}}}}
    SandboxStartedEvent: {"type":"object","description":"The sandbox has started, from that snapshot if its folder is new. Each start is a new incarnation.","required":["type"],"properties":{"type":{"const":"sandbox.started"},"data":{"type":"object","required":["sandbox_id","driver","incarnation","snapshot_id","image"],"properties":{"sandbox_id":{"type":"string"},"driver":{"type":"string"},"incarnation":{"type":"integer"},"snapshot_id":{"anyOf":[{"type":"string"},{"type":"null"}]},"image":{"anyOf":[{"type":"string"},{"type":"null"}]}}}}}
    SetupPlannedEvent: {"type":"object","description":"This is how a checkout is set up, by the files that `source` names. Each step is a line of bash, and each of `unused` names something that was passed over.","required":["type"],"properties":{"type":{"const":"setup.planned"},"data":{"type":"object","required":["path","source","steps","start_steps","unused"],"properties":{"path":{"type":"string"},"source":{"type":"string"},"steps":{"type":"array","items":{"type":"string"}},"start_steps":{"type":"array","items":{"type":"string"}},"unused":{"type":"array","items":{"type":"string"}}}}}}
    ScriptFinishedEvent: {"type":"object","description":"A repository's set-up or start script has ended.","required":["type"],"properties":{"type":{"const":"script.finished"},"data":{"type":"object","required":["script","exit_code","stdout","stderr","failure"],"properties":{"script":{"type":"string"},"exit_code":{"type":"integer"},"stdout":{"type":"string"},"stderr":{"type":"string"},"failure":{"anyOf":[{"type":"string"},{"type":"null"}]}}}}}
    SandboxHibernatedEvent: {"type":"object","description":"The sandbox has stopped, and its files are saved. If `not_saved` says why they were lost, it sleeps at its last checkpoint. `seconds` is all the time that it has run.","required":["type"],"properties":{"type":{"const":"sandbox.hibernated"},"data":{"type":"object","required":["sandbox_id","reason","seconds","not_saved"],"properties":{"sandbox_id":{"type":"string"},"reason":{"type":"string"},"seconds":{"type":"integer"},"not_saved":{"anyOf":[{"type":"string"},{"type":"null"}]}}}}}
    SandboxStoppedEvent: {"type":"object","description":"The sandbox has stopped for good, or without being saved, and `not_saved` then says why.","required":["type"],"properties":{"type":{"const":"sandbox.stopped"},"data":{"type":"object","required":["sandbox_id","reason","seconds","not_saved"],"properties":{"sandbox_id":{"type":"string"},"reason":{"type":"string"},"seconds":{"type":"integer"},"not_saved":{"anyOf":[{"type":"string"},{"type":"null"}]}}}}}
    SandboxRolledBackEvent: {"type":"object","description":"The sandbox's files were lost, and it has gone back to the best that there was.","required":["type"],"properties":{"type":{"const":"sandbox.rolled_back"},"data":{"type":"object","required":["message","restored_from","snapshot_id","taken_at"],"properties":{"message":{"type":"string"},"restored_from":{"enum":["checkpoint","branch","base","nothing"]},"snapshot_id":{"anyOf":[{"type":"string"},{"type":"null"}]},"taken_at":{"anyOf":[{"type":"string","format":"date-time"},{"type":"null"}]}}}}}
    SnapshotCreatedEvent: {"type":"object","description":"The files have been saved. `turn` is set if this is the end of a turn.","required":["type"],"properties":{"type":{"const":"snapshot.created"},"data":{"type":"object","required":["id","kind","turn","provider","size_bytes","uploaded_bytes","expires_at"],"properties":{"id":{"type":"string"},"kind":{"enum":["manual","checkpoint","image","prebuild"]},"turn":{"anyOf":[{"type":"integer"},{"type":"null"}]},"provider":{"type":"string"},"size_bytes":{"type":"integer"},"uploaded_bytes":{"type":"integer"},"expires_at":{"anyOf":[{"type":"string","format":"date-time"},{"type":"null"}]}}}}}
    SnapshotFailedEvent: {"type":"object","description":"The files could not be saved.","required":["type"],"properties":{"type":{"const":"snapshot.failed"},"data":{"type":"object","required":["error"],"properties":{"error":{"$ref":"#/components/schemas/Failure"}}}}}
    SnapshotUnusableEvent: {"type":"object","description":"A snapshot was damaged or had expired.","required":["type"],"properties":{"type":{"const":"snapshot.unusable"},"data":{"type":"object","required":["snapshot_id","reason"],"properties":{"snapshot_id":{"type":"string"},"reason":{"type":"string"}}}}}
    NetworkChangedEvent: {"type":"object","description":"A person has changed the session's network policy, or has allowed hosts.","required":["type"],"properties":{"type":{"const":"network.changed"},"data":{"type":"object","required":["policy","hosts","by"],"properties":{"policy":{"enum":["restricted","public","allowlist","none","default"]},"hosts":{"type":"array","items":{"type":"string"}},"by":{"type":"string"}}}}}
    NetworkClosedEvent: {"type":"object","description":"A model is about to act under `restricted`. The sandbox keeps the hosts that its set-up has reached.","required":["type"],"properties":{"type":{"const":"network.closed"},"data":{"type":"object","required":["reached"],"properties":{"reached":{"type":"array","items":{"type":"string"}}}}}}
    NetworkAllowedEvent: {"type":"object","description":"The broker has let connections to a host through, though they may have failed afterwards. Here and in the next three, like decisions are counted together.","required":["type"],"properties":{"type":{"const":"network.allowed"},"data":{"type":"object","required":["host","port","count","first_at","last_at"],"properties":{"host":{"anyOf":[{"type":"string"},{"type":"null"}]},"port":{"anyOf":[{"type":"integer"},{"type":"null"}]},"count":{"type":"integer"},"first_at":{"type":"string","format":"date-time"},"last_at":{"type":"string","format":"date-time"}}}}}
    NetworkDeniedEvent: {"type":"object","description":"The broker has refused connections to a host.","required":["type"],"properties":{"type":{"const":"network.denied"},"data":{"type":"object","required":["host","port","count","first_at","last_at"],"properties":{"host":{"anyOf":[{"type":"string"},{"type":"null"}]},"port":{"anyOf":[{"type":"integer"},{"type":"null"}]},"count":{"type":"integer"},"first_at":{"type":"string","format":"date-time"},"last_at":{"type":"string","format":"date-time"},"reason":{"enum":["policy","policy_changed","private_address","other_server","too_many_hosts"]}}}}}
    SecretUsedEvent: {"type":"object","description":"The broker has put a secret's value into requests.","required":["type"],"properties":{"type":{"const":"secret.used"},"data":{"type":"object","required":["host","port","count","first_at","last_at"],"properties":{"name":{"type":"string"},"host":{"anyOf":[{"type":"string"},{"type":"null"}]},"port":{"anyOf":[{"type":"integer"},{"type":"null"}]},"count":{"type":"integer"},"first_at":{"type":"string","format":"date-time"},"last_at":{"type":"string","format":"date-time"}}}}}
    SecretWithheldEvent: {"type":"object","description":"The broker has kept a secret's value out of requests that it could read. `reason` is the rule that they broke: `host`, `path`, `method`, `place`, or `value` if that cannot go in a header. On Vercel, `message` says more.","required":["type"],"properties":{"type":{"const":"secret.withheld"},"data":{"type":"object","required":["host","port","count","first_at","last_at"],"properties":{"name":{"type":"string"},"host":{"anyOf":[{"type":"string"},{"type":"null"}]},"port":{"anyOf":[{"type":"integer"},{"type":"null"}]},"count":{"type":"integer"},"first_at":{"type":"string","format":"date-time"},"last_at":{"type":"string","format":"date-time"},"reason":{"type":"string"},"message":{"type":"string"}}}}}
    RepoCheckedOutEvent: {"type":"object","description":"A repository is in the workspace, at `path`. `commit` is empty if it has none. `warning` says why files that are kept in Git LFS have been left as pointers.","required":["type"],"properties":{"type":{"const":"repo.checked_out"},"data":{"type":"object","required":["repo","base","commit","branch","path"],"properties":{"repo":{"type":"string"},"base":{"type":"string"},"commit":{"type":"string"},"branch":{"type":"string"},"path":{"type":"string"},"warning":{"anyOf":[{"type":"string"},{"type":"null"}]}}}}}
    RepoSyncedEvent: {"type":"object","description":"Commits of the remote's branch have been merged into a checkout. `conflicts` lists the files that the agent must resolve, one a line. With no agent to do so, the work is on the branch `saved_to` instead.","required":["type"],"properties":{"type":{"const":"repo.synced"},"data":{"type":"object","required":["repo","path","branch","commit","saved_to"],"properties":{"repo":{"type":"string"},"path":{"type":"string"},"branch":{"type":"string"},"commit":{"type":"string"},"conflicts":{"anyOf":[{"type":"string"},{"type":"null"}]},"saved_to":{"anyOf":[{"type":"string"},{"type":"null"}]}}}}}
    BranchSwitchedEvent: {"type":"object","description":"A checkout has gone to another branch of its stack of pull requests.","required":["type"],"properties":{"type":{"const":"branch.switched"},"data":{"type":"object","required":["repo","path","branch","base"],"properties":{"repo":{"type":"string"},"path":{"type":"string"},"branch":{"type":"string"},"base":{"type":"string"}}}}}
    RepoNotSyncedEvent: {"type":"object","description":"The forge could not be asked for news, and the turn goes on without it.","required":["type"],"properties":{"type":{"const":"repo.not_synced"},"data":{"type":"object","required":["repo","path","reason"],"properties":{"repo":{"type":"string"},"path":{"type":"string"},"reason":{"type":"string"}}}}}
    SubmoduleSkippedEvent: {"type":"object","description":"A submodule is not checked out.","required":["type"],"properties":{"type":{"const":"submodule.skipped"},"data":{"type":"object","required":["path","reason"],"properties":{"path":{"type":"string"},"reason":{"type":"string"}}}}}
    ChangesCapturedEvent: {"type":"object","description":"A turn's changes have been captured. `patch` is the id under which they can be fetched.","required":["type"],"properties":{"type":{"const":"changes.captured"},"data":{"type":"object","required":["changed","tree","summary","patch"],"properties":{"changed":{"type":"boolean"},"tree":{"type":"string"},"summary":{"type":"string"},"patch":{"anyOf":[{"type":"string"},{"type":"null"}]}}}}}
    ChangesSeenEvent: {"type":"object","description":"A session that is going to sleep, or is being archived, has changes that no event has named yet.","required":["type"],"properties":{"type":{"const":"changes.seen"},"data":{"type":"object","required":["changed","tree","summary","patch"],"properties":{"changed":{"type":"boolean"},"tree":{"type":"string"},"summary":{"type":"string"},"patch":{"anyOf":[{"type":"string"},{"type":"null"}]}}}}}
    CheckStartedEvent: {"type":"object","description":"The session's check is being run on the changes.","required":["type"],"properties":{"type":{"const":"check.started"},"data":{"type":"object","required":["command","tree"],"properties":{"command":{"type":"string"},"tree":{"type":"string"}}}}}
    CheckFinishedEvent: {"type":"object","description":"The check has ended.","required":["type"],"properties":{"type":{"const":"check.finished"},"data":{"$ref":"#/components/schemas/CheckRun"}}}
    SideStartedEvent: {"type":"object","description":"A side session has been made, to do one piece of work for this one.","required":["type"],"properties":{"type":{"const":"side.started"},"data":{"type":"object","required":["session_id","purpose","title"],"properties":{"session_id":{"type":"string"},"purpose":{"enum":["attempt","evidence","review"]},"title":{"type":"string"}}}}}
    EvidenceGatheredEvent: {"type":"object","description":"The changes touch the tests, and this is what those show.","required":["type"],"properties":{"type":{"const":"evidence.gathered"},"data":{"$ref":"#/components/schemas/Evidence"}}}
    ReviewFinishedEvent: {"type":"object","description":"A second agent has reviewed the changes, or could not.","required":["type"],"properties":{"type":{"const":"review.finished"},"data":{"$ref":"#/components/schemas/ReviewResult"}}}
    AttemptFinishedEvent: {"type":"object","description":"One of a turn's attempts has ended. Its `patch` is served by its own session.","required":["type"],"properties":{"type":{"const":"attempt.finished"},"data":{"type":"object","required":["number","session_id","model","error","check_passed","text","summary","patch","spent"],"properties":{"number":{"type":"integer"},"session_id":{"type":"string"},"model":{"anyOf":[{"type":"string"},{"type":"null"}]},"error":{"anyOf":[{"$ref":"#/components/schemas/Failure"},{"type":"null"}]},"check_passed":{"anyOf":[{"type":"boolean"},{"type":"null"}]},"text":{"type":"string"},"summary":{"type":"string"},"patch":{"anyOf":[{"type":"string"},{"type":"null"}]},"spent":{"anyOf":[{"$ref":"#/components/schemas/Spent"},{"type":"null"}]}}}}}
    AttemptPickedEvent: {"type":"object","description":"An attempt has become the turn, and `text` is its reply. `by` is null unless a person picked it. The files that it replaces are in `left_snapshot_id`. The session now serves its screenshots too.","required":["type"],"properties":{"type":{"const":"attempt.picked"},"data":{"type":"object","required":["number","session_id","reason","by","text","output_id","left_snapshot_id"],"properties":{"number":{"type":"integer"},"session_id":{"type":"string"},"reason":{"anyOf":[{"type":"string"},{"type":"null"}]},"by":{"anyOf":[{"type":"string"},{"type":"null"}]},"text":{"type":"string"},"output_id":{"anyOf":[{"type":"string"},{"type":"null"}]},"screenshot_ids":{"type":"array","items":{"type":"string"}},"left_snapshot_id":{"anyOf":[{"type":"string"},{"type":"null"}]}}}}}
    CommitCreatedEvent: {"type":"object","description":"A commit has been pushed, or made in the sandbox of a session that only commits.","required":["type"],"properties":{"type":{"const":"commit.created"},"data":{"type":"object","required":["commit","message","repo","path"],"properties":{"commit":{"type":"string"},"message":{"type":"string"},"repo":{"type":"string"},"path":{"type":"string"}}}}}
    BranchPushedEvent: {"type":"object","description":"The branch has been pushed.","required":["type"],"properties":{"type":{"const":"branch.pushed"},"data":{"type":"object","required":["repo","branch","commit"],"properties":{"repo":{"type":"string"},"branch":{"type":"string"},"commit":{"type":"string"}}}}}
    PullRequestOpenedEvent: {"type":"object","description":"A pull request has been opened.","required":["type"],"properties":{"type":{"const":"pull_request.opened"},"data":{"type":"object","required":["url","number","repo"],"properties":{"url":{"type":"string"},"number":{"type":"integer"},"repo":{"type":"string"}}}}}
    PullRequestUpdatedEvent: {"type":"object","description":"The open pull request has been brought up to date.","required":["type"],"properties":{"type":{"const":"pull_request.updated"},"data":{"type":"object","required":["url","number","repo"],"properties":{"url":{"type":"string"},"number":{"type":"integer"},"repo":{"type":"string"}}}}}
    PullRequestRevertingEvent: {"type":"object","description":"The session is about to open a pull request that undoes this one.","required":["type"],"properties":{"type":{"const":"pull_request.reverting"},"data":{"type":"object","required":["url","number","repo"],"properties":{"url":{"type":"string"},"number":{"type":"integer"},"repo":{"type":"string"}}}}}
    PullRequestUnconfirmedEvent: {"type":"object","description":"An outside agent has claimed a pull request that the forge does not confirm.","required":["type"],"properties":{"type":{"const":"pull_request.unconfirmed"},"data":{"type":"object","required":["url"],"properties":{"url":{"type":"string"}}}}}
    Failure: {"type":"object","required":["code","message"],"properties":{"code":{"type":"string"},"message":{"type":"string"}}}
    RunResult: {"type":"object","required":[],"properties":{"stdout":{"type":"string"},"stderr":{"type":"string"},"output":{"type":"string"},"exit_code":{"anyOf":[{"type":"integer"},{"type":"null"}]},"ending":{"anyOf":[{"type":"string"},{"type":"null"}]},"is_error":{"type":"boolean"},"joined_run_id":{"type":"string"},"spent":{"$ref":"#/components/schemas/Spent"},"process":{"$ref":"#/components/schemas/StartedProcess"}}}
    StartedProcess: {"type":"object","required":["id","pid","log_path"],"properties":{"id":{"type":"string"},"pid":{"type":"integer"},"log_path":{"type":"string"}}}
    Spent: {"type":"object","description":"A turn has spent this, with its subagents. The cost is null if a model with no price was called.","required":["steps","tokens","cost_usd"],"properties":{"steps":{"type":"integer"},"tokens":{"type":"integer"},"cost_usd":{"anyOf":[{"type":"number"},{"type":"null"}]}}}
    TokenUsage: {"type":"object","required":["input_tokens","output_tokens","cache_read_tokens","cache_write_tokens","cost_usd"],"properties":{"input_tokens":{"type":"integer"},"output_tokens":{"type":"integer"},"cache_read_tokens":{"type":"integer"},"cache_write_tokens":{"type":"integer"},"cost_usd":{"anyOf":[{"type":"number"},{"type":"null"}]}}}
    Picture: {"type":"object","required":["image_id","media_type"],"properties":{"image_id":{"type":"string"},"media_type":{"type":"string"}}}
    Todo: {"type":"object","required":["content","status"],"properties":{"content":{"type":"string"},"status":{"enum":["pending","in_progress","completed"]}}}
    ListedSkill: {"type":"object","required":["name","description","argument_hint","source","path","model_invocable","user_invocable"],"properties":{"name":{"type":"string"},"description":{"type":"string"},"argument_hint":{"anyOf":[{"type":"string"},{"type":"null"}]},"source":{"type":"string"},"path":{"type":"string"},"model_invocable":{"type":"boolean"},"user_invocable":{"type":"boolean"}}}
    SkippedSkill: {"type":"object","required":["source","path","reason"],"properties":{"source":{"type":"string"},"path":{"type":"string"},"reason":{"type":"string"}}}
    CheckRun: {"type":"object","description":"`output` is the end of what the check printed. `undone` lists the first files that it changed, one a line, and those have been put back.","required":["command","tree","passed","ending","exit_code","output"],"properties":{"command":{"type":"string"},"tree":{"type":"string"},"passed":{"type":"boolean"},"ending":{"type":"string"},"exit_code":{"type":"integer"},"output":{"type":"string"},"undone":{"anyOf":[{"type":"string"},{"type":"null"}]},"output_id":{"anyOf":[{"type":"string"},{"type":"null"}]}}}
    CheckOutcome: {"type":"object","description":"`failures` are the tests that its output names as failed.","required":["ending","passed","output_id","failures"],"properties":{"ending":{"type":"string"},"passed":{"type":"boolean"},"output_id":{"anyOf":[{"type":"string"},{"type":"null"}]},"failures":{"type":"array","items":{"type":"string"}}}}
    TestConcern: {"type":"object","required":["kind","path","detail"],"properties":{"kind":{"enum":["deleted","skipped","weakened","harness","inline"]},"path":{"type":"string"},"detail":{"anyOf":[{"type":"string"},{"type":"null"}]}}}
    Evidence: {"type":"object","description":"`with_tests` is the check on the base with only the changed tests, and `base` is the check on the base alone. If `tests_fail_without_change` is missing, `doubt` says why. `notes` put the rest in sentences of Markdown, as the pull request does.","required":["doubt","with_tests","base","proving_tests","idle_tests","old_failures","new_failures","concerns","more_concerns","notes"],"properties":{"tests_fail_without_change":{"type":"boolean"},"doubt":{"anyOf":[{"type":"string"},{"type":"null"}]},"with_tests":{"anyOf":[{"$ref":"#/components/schemas/CheckOutcome"},{"type":"null"}]},"base":{"anyOf":[{"$ref":"#/components/schemas/CheckOutcome"},{"type":"null"}]},"proving_tests":{"type":"array","items":{"type":"string"}},"idle_tests":{"type":"array","items":{"type":"string"}},"old_failures":{"type":"array","items":{"type":"string"}},"new_failures":{"type":"array","items":{"type":"string"}},"concerns":{"type":"array","items":{"$ref":"#/components/schemas/TestConcern"}},"more_concerns":{"type":"integer"},"notes":{"type":"array","items":{"type":"string"}}}}
    ReviewFinding: {"type":"object","required":["path","line","text"],"properties":{"path":{"type":"string"},"line":{"type":"integer"},"text":{"type":"string"}}}
    ReviewResult: {"type":"object","description":"Unless the review was `given`, `fault` says why not.","required":["given","findings","fault","model","session_id"],"properties":{"given":{"type":"boolean"},"findings":{"type":"array","items":{"$ref":"#/components/schemas/ReviewFinding"}},"fault":{"anyOf":[{"type":"string"},{"type":"null"}]},"model":{"anyOf":[{"type":"string"},{"type":"null"}]},"session_id":{"anyOf":[{"type":"string"},{"type":"null"}]}}}
    Question: {"anyOf":[{"$ref":"#/components/schemas/WordsQuestion"},{"$ref":"#/components/schemas/ToolApproval"},{"$ref":"#/components/schemas/NetworkApproval"},{"$ref":"#/components/schemas/PushApproval"},{"$ref":"#/components/schemas/PlanApproval"}]}
    WordsQuestion: {"type":"object","description":"The agent has called `ask_user`. In every question, `expects` names the field that the answer needs, and `run_id` is the run that asks.","required":["id","expects","run_id","asked_at","kind","call_id","question","options"],"properties":{"id":{"type":"string"},"expects":{"enum":["approve","text"]},"run_id":{"type":"string"},"asked_at":{"type":"string","format":"date-time"},"kind":{"enum":["question"]},"call_id":{"type":"string"},"question":{"type":"string"},"options":{"type":"array","items":{"type":"string"}}}}
    ToolApproval: {"type":"object","required":["id","expects","run_id","asked_at","call_id","tool","arguments","kind"],"properties":{"id":{"type":"string"},"expects":{"enum":["approve","text"]},"run_id":{"type":"string"},"asked_at":{"type":"string","format":"date-time"},"call_id":{"type":"string"},"tool":{"type":"string"},"arguments":{"type":"object"},"kind":{"enum":["tool_approval"]}}}
    NetworkApproval: {"type":"object","required":["id","expects","run_id","asked_at","kind","call_id","hosts","reason","repos"],"properties":{"id":{"type":"string"},"expects":{"enum":["approve","text"]},"run_id":{"type":"string"},"asked_at":{"type":"string","format":"date-time"},"kind":{"enum":["network_approval"]},"call_id":{"type":"string"},"hosts":{"type":"array","items":{"type":"string"}},"reason":{"type":"string"},"repos":{"type":"array","items":{"type":"string"}}}}
    PlanApproval: {"type":"object","required":["id","expects","run_id","asked_at","kind","plan"],"properties":{"id":{"type":"string"},"expects":{"enum":["approve","text"]},"run_id":{"type":"string"},"asked_at":{"type":"string","format":"date-time"},"kind":{"enum":["plan_approval"]},"plan":{"type":"string"}}}
    PushApproval: {"type":"object","required":["id","expects","run_id","asked_at","kind","repo","branch","commit","parent","message","summary","patch"],"properties":{"id":{"type":"string"},"expects":{"enum":["approve","text"]},"run_id":{"type":"string"},"asked_at":{"type":"string","format":"date-time"},"kind":{"enum":["push_approval"]},"repo":{"type":"string"},"branch":{"type":"string"},"commit":{"type":"string"},"parent":{"type":"string"},"message":{"type":"string"},"summary":{"type":"string"},"patch":{"type":"string"}}}
