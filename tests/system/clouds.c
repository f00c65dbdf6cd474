/* Models on Bedrock, Vertex and Azure, with each kind of credentials. */
#include "tests/system/support/command.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/fake_server.h"

#include <string.h>

#define BEDROCK "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0"
#define VERTEX "vertex/claude-sonnet-5-6"
#define AZURE "azure/gpt-6.2-sol"
#define WRONG "mistyped-secret-0123"

/* The variables that lead to the stand-in. It also writes the files that credentials come from. */
static Strings clouds_start(void) {
    Strings env = model_start(NOTHING);
    const char *token_url = model_url("/google/token");
    json_t *account = model_control("google-key", NULL);
    json_object_set_new(account, "token_uri", json_string(token_url));
    json_dump_file(account, fmt("%s/account.json", scratch()), JSON_INDENT(2));
    sh(fmt("echo " MODEL_KEY " >token; echo " WRONG " >wrong; for name in token wrong; do printf '"
           "{\"type\": \"authorized_user\", \"client_id\": \"a\", \"client_secret\": \"b\", "
           "\"quota_project_id\": \"acme\", \"token_uri\": \"%s\", \"refresh_token\": \"%%s\"}' "
           "$(cat $name) >$name.json; done",
           token_url));
    Strings all = {0};
    strings_extend(&test_arena, &all,
                   STRINGS(fmt("ANTHROPIC_BEDROCK_BASE_URL=%s", model_url("/bedrock")),
                           fmt("AWS_ENDPOINT_URL_STS=%s", model_url("/sts")),
                           "AWS_ROLE_ARN=arn:aws:iam::123456789012:role/outboard",
                           fmt("ANTHROPIC_VERTEX_BASE_URL=%s", model_url("/vertex/v1")),
                           "CLOUD_ML_REGION=global",
                           fmt("AZURE_OPENAI_ENDPOINT=%s", model_url("/azure/")),
                           fmt("AZURE_AUTHORITY_HOST=%s", model_url("/entra/")),
                           "AZURE_TENANT_ID=acme", "AZURE_CLIENT_ID=outboard"));
    EACH (variable, env) {
        if (!strstr(*variable, "OUTBOARD_MODEL=")) {
            strings_add(&test_arena, &all, *variable);
        }
    }
    return all;
}

static Strings joined(Strings first, Strings second) {
    Strings all = {0};
    strings_extend(&test_arena, &all, first);
    strings_extend(&test_arena, &all, second);
    return all;
}

static const char *file_in(const char *variable, const char *name) {
    return fmt("%s=%s/%s", variable, scratch(), name);
}

static void expect_no_credentials_in(const char *text) {
    EACH (secret, STRINGS(MODEL_KEY, WRONG, "issued-token", "PRIVATE KEY")) {
        cr_expect(!strstr(text, *secret), "%s is in: %s", *secret, text);
    }
}

SYSTEM_TEST(clouds, each_kind_of_credentials_works_and_wrong_ones_are_named_but_not_shown) {
    Strings env = clouds_start();
    const char *agent = fmt("AWS_CONTAINER_CREDENTIALS_FULL_URI=%s", model_url("/container"));
    const char *instance = fmt("AWS_EC2_METADATA_SERVICE_ENDPOINT=%s", model_url(""));
    const char *machine = fmt("GCE_METADATA_HOST=%s", model_url("") + strlen("http://"));
    json_t *session =
        request("GET", model_url("/container"), STRINGS("Authorization: " MODEL_KEY), NULL).json;
    const char *token = fmt("AWS_SESSION_TOKEN=%s", json_text_at(session, "Token"));
    const struct {
        const char *model;
        Strings variables;
        const char *complaint;
    } cases[] = {
        {BEDROCK, STRINGS("AWS_BEARER_TOKEN_BEDROCK=" MODEL_KEY)},
        {BEDROCK, STRINGS("AWS_BEARER_TOKEN_BEDROCK=" WRONG), "check AWS_BEARER_TOKEN_BEDROCK"},
        {"bedrock/arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1",
         STRINGS("AWS_ACCESS_KEY_ID=AKIASTANDIN", "AWS_SECRET_ACCESS_KEY=" MODEL_KEY)},
        {BEDROCK,
         STRINGS("AWS_ACCESS_KEY_ID=ASIASTANDIN", "AWS_SECRET_ACCESS_KEY=" MODEL_KEY, token)},
        {BEDROCK, STRINGS("AWS_ACCESS_KEY_ID=ASIASTANDIN", "AWS_SECRET_ACCESS_KEY=" WRONG, token),
         "x-amz-security-token:[key]"},
        {BEDROCK, STRINGS(file_in("AWS_WEB_IDENTITY_TOKEN_FILE", "token"))},
        {BEDROCK, STRINGS(file_in("AWS_WEB_IDENTITY_TOKEN_FILE", "wrong")),
         "could not be verified"},
        {BEDROCK, STRINGS(agent, file_in("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "token"))},
        {BEDROCK, STRINGS(instance)},
        {BEDROCK, NOTHING, "Bedrock has no credentials"},
        {VERTEX, STRINGS(file_in("GOOGLE_APPLICATION_CREDENTIALS", "account.json"))},
        {VERTEX, STRINGS(file_in("GOOGLE_APPLICATION_CREDENTIALS", "token.json"))},
        {VERTEX, STRINGS(file_in("GOOGLE_APPLICATION_CREDENTIALS", "wrong.json")), "or revoked"},
        {VERTEX, STRINGS("GOOGLE_APPLICATION_CREDENTIALS={\"key\": \"" WRONG "\"}"),
         "a file's path"},
        {"vertex/claude-haiku-4-5@20251001", STRINGS(machine)},
        {VERTEX, NOTHING, "Vertex has no credentials"},
        {AZURE, STRINGS("AZURE_OPENAI_API_KEY=" MODEL_KEY)},
        {AZURE, STRINGS("AZURE_OPENAI_API_KEY=" WRONG), "check AZURE_OPENAI_API_KEY"},
        {AZURE, STRINGS("AZURE_CLIENT_SECRET=" MODEL_KEY)},
        {AZURE, STRINGS("AZURE_CLIENT_SECRET=" WRONG), "AADSTS7000215"},
        {AZURE, STRINGS(file_in("AZURE_FEDERATED_TOKEN_FILE", "token"))},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        model_says("OK");
        Strings own = joined(cases[i].variables, STRINGS(fmt("OUTBOARD_MODEL=%s", cases[i].model)));
        Background *check = background_start(STRINGS(program("outboard-scheduler"), "--check"),
                                             stack_env(joined(own, env)));
        background_stop(check, 0);
        const char *said = slurp(check->log);
        EXPECT_HAS(said,
                   cases[i].complaint ? cases[i].complaint : fmt("%s replied", cases[i].model));
        cr_expect(!strstr(said, "Sanitizer"), "%s", said);
        expect_no_credentials_in(said);
    }
}

static size_t logins(void) {
    return json_array_size(model_control("logins", NULL));
}

SYSTEM_TEST(clouds, a_token_is_kept_until_it_nears_its_end_or_is_refused) {
    stack_up(
        joined(clouds_start(), STRINGS(file_in("AWS_WEB_IDENTITY_TOKEN_FILE", "token"),
                                       file_in("GOOGLE_APPLICATION_CREDENTIALS", "account.json"),
                                       "AZURE_CLIENT_SECRET=" MODEL_KEY)),
        NOTHING);
    EACH (model, STRINGS(BEDROCK, VERTEX, AZURE)) {
        const char *session = session_new(fmt("{\"model\": \"%s\", \"title\": \"A\"}", *model));
        size_t before = logins();
        model_control("tokens", "{'life_s': 3600}");
        run_result(turn_start(session, "env"));
        cr_expect(logins() == before + 1);

        model_control("revoke", "");
        model_control("tokens", "{'life_s': 200}");
        run_result(turn_start(session, "true"));
        cr_expect(logins() == before + 3, "each of the two calls should get a token");

        model_control("tokens", "{'down': true}");
        run_result(turn_start(session, "true"));
        model_control("revoke", "");
        const char *run = turn_start(session, "true");
        WAIT_UNTIL(json_array_size(events_of(session, "step.retrying")));
        EXPECT_HAS(dump(events_of(session, "step.retrying")), "temporarily_unavailable");
        model_control("tokens", "{'down': false}");
        run_result(run);
        model_replies("{'text': 'Cut', 'break': 'error'}");
        run_result(turn_start(session, "true"));
        expect_no_credentials_in(dump(events_of(session, NULL)));
    }
    expect_no_credentials_in(slurp(stack.up->log));
    expect_no_credentials_in(dump(model_requests()));
}
