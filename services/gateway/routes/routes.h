/* The API, as proto/api/openapi.yaml describes it. A route is one handler and one row in routes.c.
 */
#pragma once

#include "proto/session/question.h"
#include "services/gateway/http/call.h"
#include "services/shared/secrets/keyring.h"

/* An HttpHandler, whose argument is the Gateway. */
void routes_handle(HttpRequest *request, void *gateway);
/* Refuses `call->body` if it has a field that a POST to this path does not take. */
bool routes_check_fields(Call *call, const char *path);

Handler get_health, get_readiness, get_metrics, get_openapi;
Handler get_features, get_status, get_doctor, get_repos, get_branches, post_transcription;
Handler post_bundle;
Handler post_session, patch_session, get_sessions, get_session, post_fork;
Handler get_app_page, get_terminal_page, get_app_file, get_inbox, put_presence;
Handler post_chat, get_chat_stream;
Handler post_task, get_callback_secret;
Handler post_automation, get_automations, get_automation, patch_automation, delete_automation;
Handler post_firing, get_firings, post_trigger;
Handler post_message, post_exec, post_archive;
Handler post_wake, post_hibernate, post_snapshot, post_rewind;
Handler put_network, post_network_hosts, post_network_rules, get_network_rules, delete_network_rule;
Handler get_snapshots, get_session_snapshots, get_snapshot, delete_snapshot;
Handler post_upload, post_image, get_images, post_image_override;
Handler post_prebuild, get_prebuilds, delete_prebuild, post_github_webhook, post_gitea_webhook,
    get_pull_requests, post_revert;
Handler get_run, get_runs, get_steps, post_cancel, post_answer;
Handler put_secret, patch_secret, post_secrets, get_secrets, get_session_secrets, delete_secret,
    post_rotation;
Handler get_models, get_usage, get_user_budget, put_user_budget;
Handler get_mcp_servers, put_mcp_server, delete_mcp_server, get_mcp_tools;
Handler put_policy, post_tool, delete_session, get_patch;
Handler get_audit_events, get_audit_export, post_audit_verify, post_audit_compare;
Handler get_events, get_skills, get_picture, get_diff;
Handler get_previews, post_preview, get_terminal;
Handler get_files, get_paths, get_file_content, put_file_content;
Handler post_process, get_processes, get_process_log, post_process_stop;

bool web_is_built(Call *call);
json_t *session_json(const StoredSession *session);
/* The events of the call's session, as a page, or as a stream for as long as the claim holds. */
bool serve_events(Call *call, AccessClaim claim, StreamOptions options);
/* The stream alone, in two steps. */
bool check_stream_room(Call *call, AccessClaim claim);
void respond_stream(Call *call, AccessClaim claim, int64_t after, StreamOptions options);
/* Reads a message for the call's session. */
bool call_turn(Call *call, NewRun *out);
/* Commits a run and wakes the engine. */
bool submit_run(Gateway *gateway, const Creation *creation, const NewRun *run, Error *err);
/* The same, for a request. */
bool start_run(Call *call, const Creation *creation, const NewRun *run);
/* Does that, and answers 202. */
bool accept_run(Call *call, const NewRun *run);
/* The field `network`. Leaves `*out` alone if it is absent. */
bool call_network(Call *call, NetworkPolicy *out);
/* Null unless the session's network is `restricted`. */
json_t *restriction_json(const SessionState *state);
/* Reads the `scope` of an answer, and stores the rules that a wider one than the session needs. */
bool call_allow_hosts(Call *call, const Question *question, Answer *answer);
/*
 * Says yes to the requests for hosts that the rules now cover, in `session` or else in any. That
 * session has just been `allowed` some more. If this fails, a person can still answer them.
 */
void answer_granted_requests(Call *call, const char *session, Strings allowed);
/* Reads a run once it has finished or waits for a person, or else as it is at the deadline. */
bool await_run(Call *call, const char *id, Deadline deadline, StoredRun *out);
/* The checkpoint that ended a turn of the call's session. Its absence is blamed on `turn`. */
bool find_turn(Call *call, int64_t turn, StoredSnapshot *out);
/* Sets the policy of a session that is being made, if the body has one. */
bool call_session_policy(Call *call, SessionState *state);
/* Refuses a session that would push where the operator does not allow it. */
bool check_publishing(Call *call, const SessionState *state);
