# `tests/run reference --write` makes this from services/shared/settings.c.
OUTBOARD_MODEL: {readers: [gateway, scheduler]}
OUTBOARD_MODELS_CONFIG: {readers: [gateway, scheduler]}
ANTHROPIC_API_KEY: {readers: [scheduler], secret: true}
ANTHROPIC_BASE_URL: {readers: [scheduler]}
ANTHROPIC_VERSION: {readers: [scheduler]}
OPENAI_API_KEY: {readers: [scheduler], secret: true}
OPENAI_BASE_URL: {readers: [scheduler]}
OUTBOARD_MAX_OUTPUT_TOKENS: {readers: [scheduler]}
OUTBOARD_COMPACT_AT_TOKENS: {readers: [scheduler]}
OUTBOARD_TRANSCRIPTION_MODEL: {readers: [scheduler]}
ELEVENLABS_API_KEY: {readers: [scheduler], secret: true}
ELEVENLABS_BASE_URL: {readers: [scheduler]}
ANTHROPIC_BEDROCK_BASE_URL: {readers: [scheduler]}
AWS_BEARER_TOKEN_BEDROCK: {readers: [scheduler], secret: true}
ANTHROPIC_VERTEX_BASE_URL: {readers: [scheduler]}
CLOUD_ML_REGION: {readers: [scheduler]}
ANTHROPIC_VERTEX_PROJECT_ID: {readers: [scheduler]}
GOOGLE_APPLICATION_CREDENTIALS: {readers: [scheduler]}
GCE_METADATA_HOST: {readers: [scheduler]}
AZURE_OPENAI_ENDPOINT: {readers: [scheduler]}
AZURE_OPENAI_API_KEY: {readers: [scheduler], secret: true}
AZURE_TENANT_ID: {readers: [scheduler]}
AZURE_CLIENT_ID: {readers: [scheduler]}
AZURE_CLIENT_SECRET: {readers: [scheduler], secret: true}
AZURE_FEDERATED_TOKEN_FILE: {readers: [scheduler]}
AZURE_AUTHORITY_HOST: {readers: [scheduler]}
GITHUB_TOKEN: {readers: [github], secret: true}
GITHUB_APP_ID: {readers: [github]}
GITHUB_APP_PRIVATE_KEY: {readers: [github], secret: true}
GITHUB_WEBHOOK_SECRET: {readers: [gateway], secret: true}
GITHUB_SERVER_URL: {readers: [gateway, github]}
GITHUB_API_URL: {readers: [gateway, github]}
GITEA_URL: {readers: [gateway, github]}
GITEA_TOKEN: {readers: [github], secret: true}
GITLAB_URL: {readers: [gateway, github]}
GITLAB_TOKEN: {readers: [github], secret: true}
GITEA_WEBHOOK_SECRET: {readers: [gateway], secret: true}
GITLAB_WEBHOOK_SECRET: {readers: [gateway], secret: true}
OUTBOARD_MENTION: {readers: [gateway]}
OUTBOARD_LABEL: {readers: [gateway]}
OUTBOARD_FIX_CHECKS: {readers: [gateway]}
OUTBOARD_FIX_CHECKS_REPOS: {readers: [gateway]}
OUTBOARD_KEEP_MERGEABLE_REPOS: {readers: [gateway]}
OUTBOARD_REVIEW_REPOS: {readers: [gateway]}
OUTBOARD_AUTHOR_NAME: {readers: [github]}
OUTBOARD_AUTHOR_EMAIL: {readers: [github]}
OUTBOARD_SIGNING_KEY: {readers: [github], secret: true}
OUTBOARD_LOCAL_REPOS: {readers: [gateway, github]}
OUTBOARD_NAMED_REPOS: {readers: [gateway, github]}
OUTBOARD_PUBLISH_REPOS: {readers: [gateway, github]}
OUTBOARD_DIRECT_PUSH_REPOS: {readers: [gateway, github]}
OUTBOARD_AGENTS: {readers: [gateway]}
OUTBOARD_CLONE_DEPTH: {readers: [github]}
OUTBOARD_AUTO_SETUP: {readers: [github], toggle: true}
SLACK_BOT_TOKEN: {readers: [gateway], secret: true}
SLACK_SIGNING_SECRET: {readers: [gateway], secret: true}
SLACK_APP_TOKEN: {readers: [gateway], secret: true}
SLACK_API_URL: {readers: [gateway]}
LINEAR_CLIENT_ID: {readers: [gateway]}
LINEAR_CLIENT_SECRET: {readers: [gateway], secret: true}
LINEAR_WEBHOOK_SECRET: {readers: [gateway], secret: true}
LINEAR_API_URL: {readers: [gateway]}
SANDBOX_PROVIDER: {readers: [driver]}
OUTBOARD_SANDBOX_TOOLCHAINS: {readers: [driver]}
OUTBOARD_SKILLS_DIR: {readers: [driver]}
OUTBOARD_SANDBOX_OVERLAYS: {readers: [driver], toggle: true}
OUTBOARD_SANDBOX_UID: {readers: [driver]}
OUTBOARD_SANDBOX_MEMORY_MIB: {readers: [driver]}
OUTBOARD_SANDBOX_PROCESSES: {readers: [driver]}
OUTBOARD_SANDBOX_CPUS: {readers: [driver]}
OUTBOARD_SANDBOX_DISK_MIB: {readers: [driver]}
OUTBOARD_SANDBOX_CGROUPS: {readers: [driver], toggle: true}
OUTBOARD_DRIVER_CAPACITY: {readers: [driver]}
OUTBOARD_DRIVER_FOLDER: {readers: [driver]}
OUTBOARD_DRIVER_GRACE_S: {readers: [scheduler]}
OUTBOARD_USER_SANDBOXES: {readers: [scheduler]}
OUTBOARD_SANDBOX_IDLE_S: {readers: [scheduler]}
OUTBOARD_SANDBOX_KEEP_S: {readers: [driver]}
OUTBOARD_DEVCONTAINER_IMAGES: {readers: [scheduler]}
OUTBOARD_AUTO_PREBUILDS: {readers: [scheduler], toggle: true}
OUTBOARD_SNAPSHOT_DAYS: {readers: [scheduler]}
OUTBOARD_RETENTION_DAYS: {readers: [scheduler]}
OUTBOARD_NETWORK: {readers: [driver]}
OUTBOARD_PRIVATE_DESTINATIONS: {readers: [gateway, scheduler, driver]}
OUTBOARD_HOSTS: {readers: [gateway, scheduler, driver]}
VERCEL_TOKEN: {readers: [driver], secret: true}
VERCEL_TEAM_ID: {readers: [driver]}
VERCEL_PROJECT_ID: {readers: [driver]}
VERCEL_API_URL: {readers: [driver]}
VERCEL_SANDBOX_BASE_SNAPSHOT_ID: {readers: [driver]}
VERCEL_BASE_SNAPSHOT_NAME: {readers: [driver]}
OUTBOARD_VERCEL_PLAN: {readers: [driver]}
OUTBOARD_VERCEL_LIFETIME_S: {readers: [driver]}
OUTBOARD_VERCEL_VCPUS: {readers: [driver]}
OUTBOARD_VERCEL_NETWORK: {readers: [driver]}
OUTBOARD_VERCEL_PUBLIC_PORTS: {readers: [driver]}
OUTBOARD_KUBERNETES_GUEST_IMAGE: {readers: [driver]}
OUTBOARD_KUBERNETES_IMAGE: {readers: [driver]}
OUTBOARD_KUBERNETES_POD: {readers: [driver]}
OUTBOARD_KUBERNETES_WARM_PODS: {readers: [driver]}
OUTBOARD_KUBERNETES_ORPHAN_S: {readers: [driver]}
OUTBOARD_KUBERNETES_NAMESPACE: {readers: [driver]}
OUTBOARD_KUBERNETES_ACCOUNT: {readers: [driver]}
OUTBOARD_KUBERNETES_URL: {readers: [driver]}
OUTBOARD_LISTEN: {readers: [gateway]}
OUTBOARD_PUBLIC_URL: {readers: [gateway, github]}
OUTBOARD_PREVIEW_DOMAIN: {readers: [gateway]}
OUTBOARD_TRUSTED_PROXIES: {readers: [gateway]}
OUTBOARD_CORS_ORIGINS: {readers: [gateway]}
OUTBOARD_TUNNEL_KEY: {readers: [gateway, driver], secret: true}
OUTBOARD_TUNNEL_LISTEN: {readers: [gateway]}
OUTBOARD_TUNNEL_ADDRESS: {readers: [gateway]}
OUTBOARD_BACKLOG: {readers: [gateway]}
OUTBOARD_USER_BACKLOG: {readers: [gateway]}
OUTBOARD_RATE_LIMIT: {readers: [gateway]}
OUTBOARD_ADMIN_RATE_LIMIT: {readers: [gateway]}
OUTBOARD_STRANGER_RATE_LIMIT: {readers: [gateway]}
GITHUB_CLIENT_ID: {readers: [gateway]}
GITHUB_CLIENT_SECRET: {readers: [gateway], secret: true}
GITLAB_CLIENT_ID: {readers: [gateway]}
GITLAB_CLIENT_SECRET: {readers: [gateway], secret: true}
VERCEL_CLIENT_ID: {readers: [gateway]}
VERCEL_CLIENT_SECRET: {readers: [gateway], secret: true}
VERCEL_ISSUER: {readers: [gateway]}
OIDC_ISSUER: {readers: [gateway]}
OIDC_CLIENT_ID: {readers: [gateway]}
OIDC_CLIENT_SECRET: {readers: [gateway], secret: true}
OIDC_NAME: {readers: [gateway]}
OIDC_SCOPES: {readers: [gateway]}
OIDC_GROUPS_CLAIM: {readers: [gateway]}
OUTBOARD_ALLOWED_USERS: {readers: [gateway]}
OUTBOARD_ALLOWED_DOMAINS: {readers: [gateway]}
OUTBOARD_ALLOWED_ORGS: {readers: [gateway]}
OUTBOARD_DEFAULT_ROLE: {readers: [gateway]}
OUTBOARD_SIGN_IN_S: {readers: [gateway]}
OUTBOARD_ADMISSION_S: {readers: [gateway]}
OUTBOARD_ADMISSION_CHECK_S: {readers: [gateway]}
OUTBOARD_REPO_CHECK_S: {readers: [gateway]}
POSTGRES_URL: {readers: [gateway, scheduler], secret: true}
REDIS_URL: {readers: [gateway, scheduler, driver, github], secret: true}
ENCRYPTION_KEY: {readers: [gateway, scheduler], secret: true}
OUTBOARD_DRIVER_KEY: {readers: [scheduler, driver], secret: true}
OUTBOARD_GITHUB_KEY: {readers: [scheduler, github], secret: true}
OUTBOARD_DATA_DIR: {readers: [gateway, scheduler, driver, github, command line]}
OUTBOARD_BLOB_DIR: {readers: [gateway, scheduler, driver, github]}
OUTBOARD_BLOB_GRACE_S: {readers: [gateway]}
OUTBOARD_S3_URL: {readers: [gateway, scheduler, driver, github]}
OUTBOARD_S3_ACCESS_KEY_ID: {readers: [gateway, scheduler, driver, github], secret: true}
OUTBOARD_S3_SECRET_ACCESS_KEY: {readers: [gateway, scheduler, driver, github], secret: true}
OUTBOARD_S3_SESSION_TOKEN: {readers: [gateway, scheduler, driver, github], secret: true}
OUTBOARD_S3_REGION: {readers: [gateway, scheduler, driver, github]}
AWS_REGION: {readers: [gateway, scheduler, driver, github]}
AWS_ACCESS_KEY_ID: {readers: [gateway, scheduler, driver, github], secret: true}
AWS_SECRET_ACCESS_KEY: {readers: [gateway, scheduler, driver, github], secret: true}
AWS_SESSION_TOKEN: {readers: [gateway, scheduler, driver, github], secret: true}
AWS_WEB_IDENTITY_TOKEN_FILE: {readers: [gateway, scheduler, driver, github]}
AWS_ROLE_ARN: {readers: [gateway, scheduler, driver, github]}
AWS_ROLE_SESSION_NAME: {readers: [gateway, scheduler, driver, github]}
AWS_ENDPOINT_URL_STS: {readers: [gateway, scheduler, driver, github]}
AWS_CONTAINER_CREDENTIALS_RELATIVE_URI: {readers: [gateway, scheduler, driver, github]}
AWS_CONTAINER_CREDENTIALS_FULL_URI: {readers: [gateway, scheduler, driver, github]}
AWS_CONTAINER_AUTHORIZATION_TOKEN: {readers: [gateway, scheduler, driver, github], secret: true}
AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE: {readers: [gateway, scheduler, driver, github]}
AWS_EC2_METADATA_SERVICE_ENDPOINT: {readers: [gateway, scheduler, driver, github]}
AWS_EC2_METADATA_DISABLED: {readers: [gateway, scheduler, driver, github]}
OUTBOARD_LOG_LEVEL: {readers: [gateway, scheduler, driver, github]}
OUTBOARD_METRICS_LISTEN: {readers: [scheduler, driver, github]}
OUTBOARD_WORKER_NAME: {readers: [scheduler]}
OUTBOARD_OUTAGE_WAIT_S: {readers: [scheduler]}
OTEL_EXPORTER_OTLP_ENDPOINT: {readers: [scheduler]}
OTEL_EXPORTER_OTLP_HEADERS: {readers: [scheduler], secret: true}
OTEL_EXPORTER_OTLP_PROTOCOL: {readers: [scheduler]}
OTEL_EXPORTER_OTLP_TIMEOUT: {readers: [scheduler]}
OTEL_EXPORTER_OTLP_COMPRESSION: {readers: [scheduler]}
OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: {readers: [scheduler]}
OTEL_EXPORTER_OTLP_TRACES_HEADERS: {readers: [scheduler], secret: true}
OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: {readers: [scheduler]}
OTEL_EXPORTER_OTLP_TRACES_TIMEOUT: {readers: [scheduler]}
OTEL_EXPORTER_OTLP_TRACES_COMPRESSION: {readers: [scheduler]}
OTEL_TRACES_EXPORTER: {readers: [scheduler]}
OTEL_SDK_DISABLED: {readers: [scheduler]}
OTEL_SERVICE_NAME: {readers: [scheduler]}
OTEL_RESOURCE_ATTRIBUTES: {readers: [scheduler]}
OTEL_TRACES_SAMPLER: {readers: [scheduler]}
OTEL_TRACES_SAMPLER_ARG: {readers: [scheduler]}
OTEL_BSP_SCHEDULE_DELAY: {readers: [scheduler]}
OTEL_BSP_MAX_EXPORT_BATCH_SIZE: {readers: [scheduler]}
OTEL_BSP_MAX_QUEUE_SIZE: {readers: [scheduler]}
OUTBOARD_URL: {readers: [command line]}
OUTBOARD_TOKEN: {readers: [command line], secret: true}
OUTBOARD_DEMO_REPO: {readers: [command line]}
