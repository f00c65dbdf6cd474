#include "services/shared/settings.h"

#include "common/io/file.h"
#include "services/shared/providers.h"
#include "services/shared/repo.h"

#include <pwd.h>
#include <unistd.h>

#define VAR(name_, type_, member, readers_, ...) \
    { name_, CONFIG_##type_, offsetof(Settings, member), readers_, __VA_ARGS__ }
#define FORGE_VARS(name)                                                       \
    VAR(#name "_URL", URL, forges[FORGE_##name].url, GATEWAY | GITHUB_WORKER), \
        VAR(#name "_TOKEN", LINE, forges[FORGE_##name].token, GITHUB_WORKER, .secret = true),

const ConfigVar SETTINGS[] = {
    VAR("POSTGRES_URL", LINE, postgres_url, GATEWAY | SCHEDULER, .secret = true),
    VAR("REDIS_URL", LINE, redis_url, ALL_SERVICES, .secret = true),
    VAR("ENCRYPTION_KEY", LINE, encryption_key, GATEWAY | SCHEDULER, .secret = true),
    VAR("OUTBOARD_DRIVER_KEY", LINE, driver_key, SCHEDULER | DRIVER, .secret = true),
    VAR("OUTBOARD_GITHUB_KEY", LINE, github_key, SCHEDULER | GITHUB_WORKER, .secret = true),
    VAR("OUTBOARD_DATA_DIR", LINE, data_dir, ALL_SERVICES | CLI),
    VAR("OUTBOARD_BLOB_DIR", LINE, blob_dir, BLOB_USERS),
    VAR("OUTBOARD_BLOB_GRACE_S", INT, blob_grace_s, GATEWAY, .fallback = "86400", .min = 1,
        .max = INT32_MAX),
    VAR("OUTBOARD_LOG_LEVEL", CHOICE, log_level, ALL_SERVICES, .fallback = "info",
        .choices = "debug info warn error"),
    VAR("OUTBOARD_WORKER_NAME", LINE, worker_name, SCHEDULER),
    VAR("OUTBOARD_LISTEN", LINE, listen, GATEWAY, .fallback = "127.0.0.1:7420"),
    VAR("OUTBOARD_METRICS_LISTEN", LINE, metrics_listen, SCHEDULER | DRIVER | GITHUB_WORKER),

    VAR("OUTBOARD_PUBLIC_URL", URL, public_url, GATEWAY | GITHUB_WORKER),
    VAR("OUTBOARD_PREVIEW_DOMAIN", LINE, preview_domain, GATEWAY, .fallback = "localhost"),
    VAR("OUTBOARD_TRUSTED_PROXIES", LINE, trusted_proxies, GATEWAY),
    VAR("OUTBOARD_CORS_ORIGINS", LINE, cors_origins, GATEWAY),
    VAR("OUTBOARD_TUNNEL_KEY", LINE, tunnel_key, GATEWAY | DRIVER, .secret = true),
    VAR("OUTBOARD_TUNNEL_LISTEN", LINE, tunnel_listen, GATEWAY),
    VAR("OUTBOARD_TUNNEL_ADDRESS", LINE, tunnel_address, GATEWAY),

    VAR("GITHUB_CLIENT_ID", LINE, github_client_id, GATEWAY),
    VAR("GITHUB_CLIENT_SECRET", LINE, github_client_secret, GATEWAY, .secret = true),
    VAR("VERCEL_CLIENT_ID", LINE, vercel_client_id, GATEWAY),
    VAR("VERCEL_CLIENT_SECRET", LINE, vercel_client_secret, GATEWAY, .secret = true),
    VAR("VERCEL_ISSUER", URL, vercel_issuer, GATEWAY, .fallback = "https://vercel.com"),
    VAR("OIDC_ISSUER", URL, oidc_issuer, GATEWAY),
    VAR("OIDC_CLIENT_ID", LINE, oidc_client_id, GATEWAY),
    VAR("OIDC_CLIENT_SECRET", LINE, oidc_client_secret, GATEWAY, .secret = true),
    VAR("OIDC_NAME", LINE, oidc_name, GATEWAY, .fallback = "OpenID Connect"),
    VAR("OIDC_SCOPES", LINE, oidc_scopes, GATEWAY),
    VAR("OIDC_GROUPS_CLAIM", LINE, oidc_groups_claim, GATEWAY, .fallback = "groups"),
    VAR("OUTBOARD_ALLOWED_USERS", TEXT, allowed_users, GATEWAY),
    VAR("OUTBOARD_ALLOWED_DOMAINS", TEXT, allowed_domains, GATEWAY),
    VAR("OUTBOARD_ALLOWED_ORGS", TEXT, allowed_orgs, GATEWAY),
    VAR("OUTBOARD_DEFAULT_ROLE", CHOICE, default_role, GATEWAY, .fallback = "member",
        .choices = "member viewer"),
    VAR("OUTBOARD_SIGN_IN_S", INT, sign_in_s, GATEWAY, .fallback = "604800", .min = 1,
        .max = INT32_MAX),
    VAR("OUTBOARD_ADMISSION_S", INT, admission_s, GATEWAY, .fallback = "1209600", .min = 1,
        .max = INT32_MAX),
    VAR("OUTBOARD_ADMISSION_CHECK_S", INT, admission_check_s, GATEWAY, .fallback = "900", .min = 1,
        .max = INT32_MAX),
    VAR("OUTBOARD_REPO_CHECK_S", INT, repo_check_s, GATEWAY, .fallback = "300", .min = 0,
        .max = INT32_MAX),
    VAR("OUTBOARD_RATE_LIMIT", INT, rate_limit, GATEWAY, .fallback = "12000", .min = 0,
        .max = 10000000),
    VAR("OUTBOARD_ADMIN_RATE_LIMIT", INT, admin_rate_limit, GATEWAY, .fallback = "0", .min = 0,
        .max = 10000000),
    VAR("OUTBOARD_STRANGER_RATE_LIMIT", INT, stranger_rate_limit, GATEWAY, .fallback = "1200",
        .min = 0, .max = 10000000),

    VAR("OUTBOARD_S3_URL", URL, s3_url, BLOB_USERS),
    VAR("OUTBOARD_S3_ACCESS_KEY_ID", LINE, s3_access_key_id, BLOB_USERS, .secret = true),
    VAR("OUTBOARD_S3_SECRET_ACCESS_KEY", LINE, s3_secret_access_key, BLOB_USERS, .secret = true),
    VAR("OUTBOARD_S3_REGION", LINE, s3_region, BLOB_USERS),
    VAR("AWS_ACCESS_KEY_ID", LINE, aws_access_key_id, BLOB_USERS, .secret = true),
    VAR("AWS_SECRET_ACCESS_KEY", LINE, aws_secret_access_key, BLOB_USERS, .secret = true),
    VAR("AWS_REGION", LINE, aws_region, BLOB_USERS, .fallback = "us-east-1"),

    VAR("ANTHROPIC_BEDROCK_BASE_URL", URL, bedrock.url, SCHEDULER),
    VAR("AWS_BEARER_TOKEN_BEDROCK", LINE, bedrock.api_key, SCHEDULER, .secret = true),
    VAR("AWS_SESSION_TOKEN", LINE, bedrock.session_token, SCHEDULER, .secret = true),
    VAR("AWS_WEB_IDENTITY_TOKEN_FILE", LINE, bedrock.web_identity_file, SCHEDULER),
    VAR("AWS_ROLE_ARN", LINE, bedrock.role_arn, SCHEDULER),
    VAR("AWS_ROLE_SESSION_NAME", LINE, bedrock.role_session_name, SCHEDULER,
        .fallback = "outboard"),
    VAR("AWS_ENDPOINT_URL_STS", URL, bedrock.sts_url, SCHEDULER),
    VAR("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", LINE, bedrock.container_path, SCHEDULER),
    VAR("AWS_CONTAINER_CREDENTIALS_FULL_URI", LINE, bedrock.container_url, SCHEDULER),
    VAR("AWS_CONTAINER_AUTHORIZATION_TOKEN", LINE, bedrock.container_token, SCHEDULER,
        .secret = true),
    /* Its content changes, so its path is kept. */
    VAR("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", LINE, bedrock.container_token_file, SCHEDULER),
    VAR("AWS_EC2_METADATA_SERVICE_ENDPOINT", URL, bedrock.metadata_url, SCHEDULER,
        .fallback = "http://169.254.169.254"),
    VAR("ANTHROPIC_VERTEX_BASE_URL", URL, vertex.url, SCHEDULER),
    VAR("CLOUD_ML_REGION", LINE, vertex.region, SCHEDULER),
    VAR("ANTHROPIC_VERTEX_PROJECT_ID", LINE, vertex.project, SCHEDULER),
    VAR("GOOGLE_APPLICATION_CREDENTIALS", TEXT, vertex.credentials_file, SCHEDULER),
    VAR("GCE_METADATA_HOST", LINE, vertex.metadata_host, SCHEDULER, .fallback = "169.254.169.254"),
    VAR("AZURE_OPENAI_ENDPOINT", URL, azure.url, SCHEDULER),
    VAR("AZURE_OPENAI_API_KEY", LINE, azure.api_key, SCHEDULER, .secret = true),
    VAR("AZURE_TENANT_ID", LINE, azure.tenant_id, SCHEDULER),
    VAR("AZURE_CLIENT_ID", LINE, azure.client_id, SCHEDULER),
    VAR("AZURE_CLIENT_SECRET", LINE, azure.client_secret, SCHEDULER, .secret = true),
    VAR("AZURE_FEDERATED_TOKEN_FILE", LINE, azure.federated_file, SCHEDULER),
    VAR("AZURE_AUTHORITY_HOST", URL, azure.authority_url, SCHEDULER,
        .fallback = "https://login.microsoftonline.com"),

    VAR("OUTBOARD_MODEL", LINE, model, GATEWAY | SCHEDULER),
    VAR("OUTBOARD_MODELS_CONFIG", LINE, models_config, GATEWAY | SCHEDULER),
    VAR("ANTHROPIC_API_KEY", LINE, anthropic_api_key, SCHEDULER, .secret = true),
    VAR("ANTHROPIC_BASE_URL", URL, anthropic_base_url, SCHEDULER),
    VAR("ANTHROPIC_VERSION", LINE, anthropic_version, SCHEDULER, .fallback = "2023-06-01"),
    VAR("OPENAI_API_KEY", LINE, openai_api_key, SCHEDULER, .secret = true),
    VAR("OPENAI_BASE_URL", URL, openai_base_url, SCHEDULER),
    VAR("OUTBOARD_MAX_OUTPUT_TOKENS", INT, max_output_tokens, SCHEDULER, .min = 256,
        .max = 1000000),
    VAR("OUTBOARD_COMPACT_AT_TOKENS", INT, compact_at_tokens, SCHEDULER, .fallback = "400000",
        .min = 4000, .max = 100000000),
    VAR("OUTBOARD_TRANSCRIPTION_MODEL", LINE, transcription_model, SCHEDULER),
    VAR("ELEVENLABS_API_KEY", LINE, elevenlabs_api_key, SCHEDULER, .secret = true),
    VAR("ELEVENLABS_BASE_URL", URL, elevenlabs_url, SCHEDULER,
        .fallback = "https://api.elevenlabs.io"),

    VAR("GITHUB_APP_ID", LINE, github_app_id, GITHUB_WORKER),
    VAR("GITHUB_APP_PRIVATE_KEY", TEXT, github_app_private_key, GITHUB_WORKER, .secret = true),
    VAR("GITHUB_TOKEN", LINE, github_token, GITHUB_WORKER, .secret = true),
    VAR("GITHUB_WEBHOOK_SECRET", LINE, github_webhook_secret, GATEWAY, .secret = true),
    VAR("GITHUB_API_URL", URL, github_api_url, GATEWAY | GITHUB_WORKER),
    VAR("GITHUB_SERVER_URL", URL, github_server_url, GATEWAY | GITHUB_WORKER,
        .fallback = "https://github.com"),
    EACH_FORGE(FORGE_VARS) /* such as GITEA_URL and GITEA_TOKEN */
    VAR("GITEA_WEBHOOK_SECRET", LINE, gitea_webhook_secret, GATEWAY, .secret = true),
    VAR("OUTBOARD_MENTION", LINE, mention, GATEWAY, .fallback = "@outboard"),
    VAR("OUTBOARD_LABEL", LINE, label, GATEWAY, .fallback = "outboard"),
    VAR("OUTBOARD_FIX_CHECKS", INT, fix_checks, GATEWAY, .fallback = "0", .min = 0, .max = 20),
    VAR("OUTBOARD_AUTHOR_NAME", LINE, author_name, GITHUB_WORKER, .fallback = COMMITTER_NAME),
    VAR("OUTBOARD_AUTHOR_EMAIL", LINE, author_email, GITHUB_WORKER, .fallback = COMMITTER_EMAIL),
    VAR("OUTBOARD_SIGNING_KEY", TEXT, signing_key, GITHUB_WORKER, .secret = true),
    VAR("OUTBOARD_LOCAL_REPOS", LINE, local_repos, GATEWAY | GITHUB_WORKER),
    VAR("OUTBOARD_NAMED_REPOS", LINE, named_repos, GATEWAY | GITHUB_WORKER),
    VAR("OUTBOARD_PUBLISH_REPOS", LINE, publish_repos, GATEWAY | GITHUB_WORKER),
    VAR("OUTBOARD_DIRECT_PUSH_REPOS", LINE, direct_push_repos, GATEWAY | GITHUB_WORKER),
    VAR("OUTBOARD_AGENTS", TEXT, outside_agents, GATEWAY),
    VAR("OUTBOARD_CLONE_DEPTH", INT, clone_depth, GITHUB_WORKER, .fallback = "200", .min = 1,
        .max = INT32_MAX),

    VAR("SANDBOX_PROVIDER", CHOICE, sandbox_provider, DRIVER, .fallback = "local",
        .choices = PROVIDER_NAMES),
    VAR("OUTBOARD_SANDBOX_TOOLCHAINS", LINE, sandbox_toolchains, DRIVER),
    VAR("OUTBOARD_SKILLS_DIR", LINE, skills_dir, DRIVER),
    VAR("OUTBOARD_SANDBOX_OVERLAYS", CHOICE, sandbox_overlays, DRIVER, .fallback = "auto",
        .choices = "auto off"),
    VAR("OUTBOARD_SANDBOX_UID", INT, sandbox_uid, DRIVER, .fallback = "60999", .min = 1,
        .max = INT32_MAX),
    VAR("OUTBOARD_SANDBOX_MEMORY_MIB", INT, sandbox_memory_mib, DRIVER, .fallback = "8192",
        .min = 0, .max = INT32_MAX),
    VAR("OUTBOARD_SANDBOX_PROCESSES", INT, sandbox_processes, DRIVER, .fallback = "4096", .min = 0,
        .max = 1000000),
    VAR("OUTBOARD_SANDBOX_CPUS", INT, sandbox_cpus, DRIVER, .fallback = "4", .min = 0, .max = 4096),
    VAR("OUTBOARD_SANDBOX_DISK_MIB", INT, sandbox_disk_mib, DRIVER, .fallback = "32768", .min = 0,
        .max = INT32_MAX),
    VAR("OUTBOARD_SANDBOX_CGROUPS", CHOICE, sandbox_cgroups, DRIVER, .fallback = "auto",
        .choices = "auto off"),
    VAR("OUTBOARD_DRIVER_CAPACITY", INT, driver_capacity, DRIVER, .fallback = "256", .min = 1,
        .max = 4096),
    VAR("OUTBOARD_DRIVER_FOLDER", INT, driver_folder, DRIVER, .fallback = "0", .min = 0,
        .max = WORKER_FOLDERS_MAX),
    VAR("OUTBOARD_DRIVER_GRACE_S", INT, driver_grace_s, SCHEDULER, .fallback = "120", .min = 1,
        .max = INT32_MAX),
    VAR("OUTBOARD_OUTAGE_WAIT_S", INT, outage_wait_s, SCHEDULER, .fallback = "3600", .min = 1,
        .max = INT32_MAX),
    VAR("OUTBOARD_SANDBOX_IDLE_S", INT, sandbox_idle_s, SCHEDULER, .fallback = "600", .min = 1,
        .max = INT32_MAX),
    VAR("OUTBOARD_SANDBOX_KEEP_S", INT, sandbox_keep_s, DRIVER, .fallback = "259200", .min = 0,
        .max = INT32_MAX),
    VAR("OUTBOARD_SNAPSHOT_DAYS", INT, snapshot_days, SCHEDULER, .fallback = "30", .min = 1,
        .max = 36500),
    VAR("OUTBOARD_RETENTION_DAYS", INT, retention_days, SCHEDULER, .fallback = "0", .min = 0,
        .max = 36500),
    VAR("OUTBOARD_USER_SANDBOXES", INT, user_sandboxes, SCHEDULER, .fallback = "0", .min = 0,
        .max = INT32_MAX),

    VAR("OUTBOARD_NETWORK", TEXT, network, DRIVER),
    VAR("OUTBOARD_PRIVATE_DESTINATIONS", TEXT, private_destinations, GUARD_USERS),
    VAR("OUTBOARD_HOSTS", TEXT, hosts, GUARD_USERS),

    VAR("VERCEL_TOKEN", LINE, vercel_token, DRIVER, .secret = true),
    VAR("VERCEL_TEAM_ID", LINE, vercel_team_id, DRIVER),
    VAR("VERCEL_PROJECT_ID", LINE, vercel_project_id, DRIVER),
    VAR("VERCEL_API_URL", URL, vercel_api_url, DRIVER, .fallback = "https://api.vercel.com"),
    VAR("VERCEL_SANDBOX_BASE_SNAPSHOT_ID", LINE, vercel_base_snapshot_id, DRIVER),
    VAR("VERCEL_BASE_SNAPSHOT_NAME", LINE, vercel_base_snapshot_name, DRIVER),
    VAR("OUTBOARD_VERCEL_PLAN", CHOICE, vercel_plan, DRIVER, .fallback = "hobby",
        .choices = "hobby pro enterprise"),
    /* It must outlast the two minutes that are left for a rollover. */
    VAR("OUTBOARD_VERCEL_LIFETIME_S", INT, vercel_lifetime_s, DRIVER, .fallback = "86400",
        .min = 125, .max = INT32_MAX),
    VAR("OUTBOARD_VERCEL_VCPUS", INT, vercel_vcpus, DRIVER, .fallback = "2", .min = 1,
        .max = INT32_MAX),
    VAR("OUTBOARD_VERCEL_NETWORK", LINE, vercel_network, DRIVER),
    VAR("OUTBOARD_VERCEL_PUBLIC_PORTS", LINE, vercel_public_ports, DRIVER),

    VAR("OUTBOARD_BACKLOG", INT, backlog, GATEWAY, .fallback = "10000", .min = 1, .max = 1000000),
    VAR("OUTBOARD_USER_BACKLOG", INT, user_backlog, GATEWAY, .fallback = "4000", .min = 1,
        .max = 1000000),

    VAR("OUTBOARD_URL", URL, url, CLI),
    VAR("OUTBOARD_TOKEN", LINE, token, CLI, .secret = true),
    VAR("OUTBOARD_DEMO_REPO", LINE, demo_repo, CLI),
};
const size_t SETTINGS_COUNT = COUNT_OF(SETTINGS);

static const char *default_data_dir(Arena *arena) {
    const char *shared = getenv("XDG_DATA_HOME");
    if (!text_empty(shared)) {
        return path_join(arena, shared, "outboard");
    }
    const char *home = getenv("HOME");
    if (text_empty(home)) {
        const struct passwd *account = getpwuid(geteuid());
        home = account ? account->pw_dir : "";
    }
    return path_join(arena, home, ".local/share/outboard");
}

static bool load_models(Settings *settings, unsigned programs, Error *err) {
    Arena *arena = &settings->arena;
    if (*settings->models_config &&
        !model_list_load(settings->models_config, arena, &settings->models, err)) {
        return error_wrap(err, "OUTBOARD_MODELS_CONFIG");
    }
    return !(programs & SCHEDULER) || model_list_read_keys(&settings->models, arena, err);
}

bool settings_load(Settings *settings, unsigned programs, Error *err) {
    for (size_t i = 0; i < SETTINGS_COUNT; i++) {
        if (!(SETTINGS[i].readers & programs)) {
            config_default(&SETTINGS[i], settings, &settings->arena);
        } else if (!config_read(&SETTINGS[i], settings, &settings->arena, err)) {
            return false;
        }
    }
    settings_move_data(settings, *settings->data_dir ? settings->data_dir
                                                     : default_data_dir(&settings->arena));
    return load_models(settings, programs, err);
}

void settings_move_data(Settings *settings, const char *data_dir) {
    Arena *arena = &settings->arena;
    if (!*settings->blob_dir ||
        text_equal(settings->blob_dir, path_join(arena, settings->data_dir, "blobs"))) {
        settings->blob_dir = path_join(arena, data_dir, "blobs");
    }
    settings->data_dir = arena_text(arena, slice_of(data_dir));
}

void settings_free(Settings *settings) {
    arena_free(&settings->arena);
}

bool settings_allow(const char *name, const char *value, Error *err) {
    const ConfigVar *var = SETTINGS;
    while (!text_equal(var->name, name)) {
        var++;
    }
    for (Slice rest = slice_of(var->choices); rest.len;) {
        if (slice_is(slice_split(&rest, ' '), value)) {
            return true;
        }
    }
    return fail(err, ERR_INVALID, "must be one of: %s", var->choices);
}
