# Every type of event that a session has, and the fields of its `data`. The schemas in openapi.yaml,
# the web app's types and docs/reference/events.md are generated from this table, and the system
# tests' events are checked against it. After a change, run `tests/run reference --write`.
#
# A field's type is string, integer, number, boolean, time, object or any; a word that stands for
# itself; the name of a shape below, or of a schema in openapi.yaml; `list of` a type; or several of
# those joined by `|`. A field whose name ends in `?` may be missing, which is how a field must be
# added once its event has been released. The field `...` takes in all the fields of a shape,
# and a shape's `about` describes it.

events:
  Sessions:
    session.created:
      about: The session has been made, perhaps from a snapshot.
      data: { repo: string | null, publish: none | commit | push | pr, policy: Policy, network: Network,
              snapshot_id: string | null, by: string }
    session.titled:
      about: A model has named the session.
      data: { title: string }
    session.amended:
      about: A person has changed the settings that are given.
      data: { by: string, title?: string, model?: string, effort?: string | null, budget?: Budget, check?: Check,
              publish?: none | commit | push | pr, draft?: boolean }
    policy.changed:
      about: A person has replaced the session's policy.
      data: { policy: Policy, by: string }
    session.rewound:
      about: The files and the conversation are back at the end of that turn. Turn 0 is the start.
      data: { turn: integer }
    session.archived:
      about: The session takes no more runs.

  Runs:
    run.queued:
      about: A run has been asked for. For a message, `excerpt` is its first 300 bytes.
      data: { kind: string, by: string, excerpt?: string }
    run.started:
      about: The run has begun.
      data: { kind: string }
    run.cancelling:
      about: A person has cancelled the run, which ends once its steps have stopped.
      data: { by: string }
    run.finished:
      about: The run has ended. Its result depends on its kind, and a run that failed may have one too.
      data: { status: succeeded | failed | cancelled, result: RunResult | null, error: Failure | null }
    run.reopened:
      about: An operator has requeued the run's dead job, and the run goes on.
      data: { by: string }
    run.not_reopened:
      about: An operator's requeue came too late.
      data: { reason: string }
    step.retrying:
      about: A step has failed and will be tried again, so its earlier deltas should be dropped.
        In an outage, `patience_ms` says how long the step will keep trying, and its further tries have no event.
        `step` is numbered within `step_run_id`, which is the event's run or a child of it.
      data: { kind: string, step: integer, step_run_id?: string, attempt: integer, delay_ms: integer,
              patience_ms?: integer | null, error: Failure }
    callback.delivered:
      about: The callback URL of the run `run_id` has taken the news of its end.
      data: { ...: CallbackAttempt }
    callback.failed:
      about: That URL has not taken it. `retry_at` is null after the last attempt.
      data: { ...: CallbackAttempt }
    bench.stepped:
      about: A step of `outboard bench` has ended.
      data: { step: integer }

  Questions:
    question.asked:
      about: A run waits for a person.
      data: Question
    question.answered:
      about: A person has answered. `approved` is null for an answer in words, `scope` says for whom hosts are allowed, and `plan` is a plan as they edited it.
      data: { id: string, kind: string, approved: boolean | null, text: string, by: string,
              scope?: session | repository | everybody, plan?: string }
    question.withdrawn:
      about: The run that asked is ending.
      data: { id: string, kind: string }

  The conversation:
    message.user:
      about: A person's message has begun a turn, or has joined the turn of `joined_run_id`, perhaps as the answer to the
        question `answers`.
      data: { text: string, turn: integer, by: string | null, joined_run_id?: string, answers?: string, images?: list of Picture }
    turn.retried:
      about: The run goes on with a turn that had failed or been stopped.
      data: { turn: integer, retried_run_id: string, by: string }
    message.delta:
      about: The model has written more of its reply. `offset` counts the bytes of that part before this one.
      delta: true
      data: { part: text | reasoning, text: string, offset: integer, ...: StepAttempt }
    message.assistant:
      about: The model has replied.
      data: { step: integer, model: string, effort?: string | null, text: string, reasoning: string, stop: string, usage: TokenUsage }
    message.interrupted:
      about: The model had written this much when it was stopped. It is no part of the model's conversation.
      data: { step: integer, text: string }
    model.fallback:
      about: The model was down, and its fallback has answered.
      data: { step: integer, from: string, to: string, reason: string }
    model.images_unseen:
      about: The model was not shown the newest pictures.
      data: { step: integer, model: string, reason: string }
    context.compacted:
      about: The conversation has been shortened to fit the model's window. The counts are estimates.
      data: { summary: string, tokens_before: integer, tokens_after: integer, usage: TokenUsage }
    todos.updated:
      about: The agent has rewritten its list of steps.
      data: { todos: list of Todo }
    memory.proposed:
      about: The agent has proposed a note about a repository, which a person may accept.
      data: { id: string, repo: string, text: string }
    instructions.loaded:
      about: The agent has been given a file of instructions, which is `cut` if it was too long.
      data: { path: string, cut: boolean }
    instructions.failed:
      about: The instructions and skills could not be read, and the agent goes on without them.
      data: { reason: string }
    skills.listed:
      about: The session's skills have changed.
      data: { skills: list of ListedSkill, skipped: list of SkippedSkill }
    skill.skipped:
      about: A skill cannot be used.
      data: { ...: SkippedSkill }
    skill.invoked:
      about: A message that begins with /name has loaded a skill.
      data: { name: string }
    mcp.skipped:
      about: A tool of an MCP server is not offered. `tool` is null if none of the server's is.
      data: { server: string | null, tool: string | null, reason: string }
    subagent.started:
      about: A call has started a subagent, whose own events come under that `run_id`.
      data: { call_id: string, agent: string, run_id: string }
    outside_agent.started:
      about: Another maker's agent has been started in the sandbox.
      data: { command: string }
    outside_agent.finished:
      about: That agent's command has ended.
      data: { stdout: string, stderr: string, exit_code: integer }

  Tools and commands:
    tool.started:
      about: 'The agent has called a tool. Arguments over 32 levels deep are given as `{"json": TEXT}`.'
      data: { ...: ToolCall }
    tool.output:
      about: The call has printed more.
      delta: true
      data: { call_id: string, ...: Output }
    tool.finished:
      about: The call has ended. `ending` is `denied` if the policy or a person forbade it.
      data: { call_id: string, tool: string, output: string, is_error: boolean, ending: string | null,
              exit_code: integer | null, image: Picture | null }
    tool.requested:
      about: A person has called a tool.
      data: { tool: string, arguments: object | null }
    exec.requested:
      about: A person has run a command.
      data: { command: string, timeout_s: integer }
    exec.output:
      about: A person's command, a script or a check has printed more.
      delta: true
      data: { ...: Output }
    process.requested:
      about: A person has started a background process.
      data: { command: string }
    process.stopped:
      about: A person has stopped one.
      data: { process_id: string, by: string }
    preview.opened:
      about: A person has asked for the preview of a port.
      data: { port: integer, by: string }
    terminal.opened:
      about: A person has opened a terminal.
      data: { terminal_id: string, by: string }
    terminal.closed:
      about: The terminal has closed.
      data: { terminal_id: string, exit_code: integer | null, by: string }
    ssh.opened:
      about: A person has connected by SSH.
      data: { connection_id: string, by: string }
    ssh.closed:
      about: That connection has closed. The exit code is the server's.
      data: { connection_id: string, exit_code: integer | null, by: string }
    file.uploaded:
      about: A person has put a file in the sandbox.
      data: { path: string, size_bytes: integer, by: string }

  The sandbox:
    sandbox.started:
      about: The sandbox has started, from that snapshot if its folder is new. Each start is a new incarnation.
      data: { sandbox_id: string, driver: string, incarnation: integer, snapshot_id: string | null, image: string | null }
    setup.planned:
      about: This is how a checkout is set up, by the files that `source` names. Each step is a line of bash, and each of
        `unused` names something that was passed over.
      data: { path: string, source: string, steps: list of string, start_steps: list of string, unused: list of string }
    script.finished:
      about: A repository's set-up or start script has ended.
      data: { script: string, exit_code: integer, stdout: string, stderr: string, failure: string | null }
    sandbox.hibernated:
      about: The sandbox has stopped, and its files are saved. If `not_saved` says why they were lost, it sleeps at its last checkpoint. `seconds` is all the time that it has run.
      data: { ...: SandboxStop }
    sandbox.stopped:
      about: The sandbox has stopped for good, or without being saved, and `not_saved` then says why.
      data: { ...: SandboxStop }
    sandbox.rolled_back:
      about: The sandbox's files were lost, and it has gone back to the best that there was.
      data: { message: string, restored_from: checkpoint | branch | base | nothing, snapshot_id: string | null, taken_at: time | null }
    snapshot.created:
      about: The files have been saved. `turn` is set if this is the end of a turn.
      data: { id: string, kind: manual | checkpoint | image | prebuild, turn: integer | null, provider: string,
              size_bytes: integer, uploaded_bytes: integer, expires_at: time | null }
    snapshot.failed:
      about: The files could not be saved.
      data: { error: Failure }
    snapshot.unusable:
      about: A snapshot was damaged or had expired.
      data: { snapshot_id: string, reason: string }

  The network:
    network.changed:
      about: A person has changed the session's network policy, or has allowed hosts.
      data: { policy: restricted | public | allowlist | none | default, hosts: list of string, by: string }
    network.closed:
      about: A model is about to act under `restricted`. The sandbox keeps the hosts that its set-up has reached.
      data: { reached: list of string }
    network.allowed:
      about: The broker has let connections to a host through, though they may have failed afterwards.
        Here and in the next three, like decisions are counted together.
      data: { ...: Connections }
    network.denied:
      about: The broker has refused connections to a host.
      data: { ...: Connections, reason?: policy | policy_changed | private_address | other_server | too_many_hosts }
    secret.used:
      about: The broker has put a secret's value into requests.
      data: { name?: string, ...: Connections }
    secret.withheld:
      about: >-
        The broker has kept a secret's value out of requests that it could read. `reason` is the rule
        that they broke: `host`, `path`, `method`, `place`, or `value` if that cannot go in a header. On Vercel, `message` says more.
      data: { name?: string, ...: Connections, reason?: string, message?: string }

  Repositories and pull requests:
    repo.checked_out:
      about: A repository is in the workspace, at `path`. `commit` is empty if it has none. `warning` says why
        files that are kept in Git LFS have been left as pointers.
      data: { repo: string, base: string, commit: string, branch: string, path: string, warning?: string | null }
    repo.synced:
      about: Commits of the remote's branch have been merged into a checkout. `conflicts` lists the files that the
        agent must resolve, one a line. With no agent to do so, the work is on the branch `saved_to` instead.
      data: { repo: string, path: string, branch: string, commit: string, conflicts?: string | null, saved_to: string | null }
    branch.switched:
      about: A checkout has gone to another branch of its stack of pull requests.
      data: { repo: string, path: string, branch: string, base: string }
    repo.not_synced:
      about: The forge could not be asked for news, and the turn goes on without it.
      data: { repo: string, path: string, reason: string }
    submodule.skipped:
      about: A submodule is not checked out.
      data: { path: string, reason: string }
    changes.captured:
      about: A turn's changes have been captured. `patch` is the id under which they can be fetched.
      data: { ...: CapturedChanges }
    changes.seen:
      about: A session that is going to sleep, or is being archived, has changes that no event has named yet.
      data: { ...: CapturedChanges }
    check.started:
      about: The session's check is being run on the changes.
      data: { command: string, tree: string }
    check.finished:
      about: The check has ended.
      data: CheckRun
    side.started:
      about: A side session has been made, to do one piece of work for this one.
      data: { session_id: string, purpose: attempt | evidence | review, title: string }
    evidence.gathered:
      about: The changes touch the tests, and this is what those show.
      data: Evidence
    review.finished:
      about: A second agent has reviewed the changes, or could not.
      data: ReviewResult
    attempt.finished:
      about: One of a turn's attempts has ended. Its `patch` is served by its own session.
      data: { number: integer, session_id: string, model: string | null, error: Failure | null,
              check_passed: boolean | null, text: string, summary: string, patch: string | null, spent: Spent | null }
    attempt.picked:
      about: An attempt has become the turn, and `text` is its reply. `by` is null unless a person picked it. The
        files that it replaces are in `left_snapshot_id`. The session now serves its screenshots too.
      data: { number: integer, session_id: string, reason: string | null, by: string | null, text: string, output_id: string | null,
              screenshot_ids?: list of string, left_snapshot_id: string | null }
    commit.created:
      about: A commit has been pushed, or made in the sandbox of a session that only commits.
      data: { commit: string, message: string, repo: string, path: string }
    branch.pushed:
      about: The branch has been pushed.
      data: { repo: string, branch: string, commit: string }
    pull_request.opened:
      about: A pull request has been opened.
      data: { ...: PullRequestLink }
    pull_request.updated:
      about: The open pull request has been brought up to date.
      data: { ...: PullRequestLink }
    pull_request.reverting:
      about: The session is about to open a pull request that undoes this one.
      data: { ...: PullRequestLink }
    pull_request.unconfirmed:
      about: An outside agent has claimed a pull request that the forge does not confirm.
      data: { url: string }

shapes:
  Failure: { code: string, message: string }
  RunResult: { stdout?: string, stderr?: string, output?: string, exit_code?: integer | null, ending?: string | null,
               is_error?: boolean, joined_run_id?: string, spent?: Spent, process?: StartedProcess, ...: any }
  StartedProcess: { id: string, pid: integer, log_path: string }
  Spent: { about: 'A turn has spent this, with its subagents. The cost is null if a model with no price was called.',
           steps: integer, tokens: integer, cost_usd: number | null }
  TokenUsage: { input_tokens: integer, output_tokens: integer, cache_read_tokens: integer, cache_write_tokens: integer,
                cost_usd: number | null }
  CallbackAttempt: { run_id: string, attempt: integer, status: integer | null, reason: string | null, retry_at: time | null }
  StepAttempt: { step: integer, attempt: integer }
  Output: { stream: stdout | stderr, text: string, ...: StepAttempt }
  ToolCall: { call_id: string, tool: string, arguments: object }
  Picture: { image_id: string, media_type: string }
  Todo: { content: string, status: pending | in_progress | completed }
  ListedSkill: { name: string, description: string, argument_hint: string | null, source: string, path: string,
                 model_invocable: boolean, user_invocable: boolean }
  SkippedSkill: { source: string, path: string, reason: string }
  SandboxStop: { sandbox_id: string, reason: string, seconds: integer, not_saved: string | null }
  Connections: { host: string | null, port: integer | null, count: integer, first_at: time, last_at: time }
  CapturedChanges: { changed: boolean, tree: string, summary: string, patch: string | null }
  CheckRun: { about: '`output` is the end of what the check printed. `undone` lists the first files that it changed,
                one a line, and those have been put back.',
              command: string, tree: string, passed: boolean, ending: string, exit_code: integer, output: string,
              undone?: string | null, output_id?: string | null }
  CheckOutcome: { about: '`failures` are the tests that its output names as failed.',
                  ending: string, passed: boolean, output_id: string | null, failures: list of string }
  TestConcern: { kind: deleted | skipped | weakened | harness | inline, path: string, detail: string | null }
  Evidence: { about: '`with_tests` is the check on the base with only the changed tests, and `base` is the check on the
                base alone. If `tests_fail_without_change` is missing, `doubt` says why. `notes` put the rest
                in sentences of Markdown, as the pull request does.',
              tests_fail_without_change?: boolean, doubt: string | null, with_tests: CheckOutcome | null,
              base: CheckOutcome | null, proving_tests: list of string, idle_tests: list of string,
              old_failures: list of string, new_failures: list of string, concerns: list of TestConcern,
              more_concerns: integer, notes: list of string }
  ReviewFinding: { path: string, line: integer, text: string }
  ReviewResult: { about: 'Unless the review was `given`, `fault` says why not.', given: boolean,
                  findings: list of ReviewFinding, fault: string | null, model: string | null, session_id: string | null }
  PullRequestLink: { url: string, number: integer, repo: string }

  Question: WordsQuestion | ToolApproval | NetworkApproval | PushApproval | PlanApproval
  Asked: { id: string, expects: approve | text, run_id: string, asked_at: time }
  WordsQuestion: { about: 'The agent has called `ask_user`. In every question, `expects` names the field that the
                     answer needs, and `run_id` is the run that asks.',
                   ...: Asked, kind: question, call_id: string, question: string, options: list of string }
  ToolApproval: { ...: [Asked, ToolCall], kind: tool_approval }
  NetworkApproval: { ...: Asked, kind: network_approval, call_id: string, hosts: list of string, reason: string, repos: list of string }
  PlanApproval: { ...: Asked, kind: plan_approval, plan: string }
  PushApproval: { ...: Asked, kind: push_approval, repo: string, branch: string, commit: string, parent: string,
                  message: string, summary: string, patch: string }
