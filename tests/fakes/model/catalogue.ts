// The real models that the stand-in knows. A request that names one is held to its rules; any other
// id gets only the rules of its API.
//
// Efforts, thinking modes and images are from src/*-model-catalog.ts of @ai-sdk/anthropic 4.0.129,
// openai 4.0.145, deepseek 3.0.94, mistral 4.0.93 and google 4.0.137. Windows, prices and the least
// that is cached are from the model table of LiteLLM 1.115.1; for the Claude 5.6 models, which it
// lacks, they are those of the 5.5 models.

export interface Model {
  window: number;
  output: number;
  images: boolean;
  /** None if it takes no effort at all. */
  efforts: string[];
  /** The values of Claude's `thinking.type`. */
  thinking?: string[];
  /** Its thinking blocks are bound to all that came before them. */
  bound?: boolean;
  /** It reasons when a request says nothing of reasoning. */
  reasons?: boolean;
  /** The fewest tokens that are cached. */
  cacheMin?: number;
  /** Dollars for a million tokens of input, of output, read from the cache, and written to it. */
  prices?: [number, number, number, number];
}

const LOW_TO_HIGH = ["low", "medium", "high"];
const LOW_TO_MAX = [...LOW_TO_HIGH, "xhigh", "max"];

const CLAUDE: Model = {
  window: 1_000_000,
  output: 128_000,
  images: true,
  efforts: LOW_TO_MAX,
  thinking: ["adaptive", "disabled"],
  cacheMin: 1024,
};
const CLAUDE_5_5 = { ...CLAUDE, thinking: ["adaptive"], bound: true, reasons: true, cacheMin: 512 };
const CLAUDE_4_6 = {
  ...CLAUDE,
  efforts: [...LOW_TO_HIGH, "max"],
  thinking: ["adaptive", "enabled", "disabled"],
};
const CLAUDE_4_5 = {
  ...CLAUDE,
  window: 200_000,
  output: 64_000,
  efforts: [],
  thinking: ["enabled", "disabled"],
};

const GPT_6 = {
  window: 922_000,
  output: 128_000,
  images: true,
  efforts: LOW_TO_MAX,
  reasons: true,
};
const GPT_5_6 = { ...GPT_6, efforts: ["none", ...LOW_TO_MAX] };
const GPT_5_4 = { ...GPT_6, efforts: ["none", ...LOW_TO_HIGH, "xhigh"], reasons: false };

const DEEPSEEK = {
  window: 1_048_576,
  output: 393_216,
  images: false,
  efforts: ["low", "high", "max"],
  reasons: true,
};
const MISTRAL = { window: 262_144, output: 262_144, images: true, efforts: ["none", "high"] };
const GEMINI = {
  window: 1_048_576,
  output: 65_536,
  images: true,
  efforts: LOW_TO_HIGH,
  reasons: true,
  cacheMin: 4096,
};

/** What a local server is taken to have loaded, and what a test's own model begins as. */
export const PLAIN: Model = { window: 32_768, output: 32_768, images: false, efforts: [] };

function named(model: Model, ...ids: string[]): Record<string, Model> {
  return Object.fromEntries(ids.map((id) => [id, model]));
}

/** By provider, and then by id. */
export const catalogue: Record<string, Record<string, Model>> = {
  anthropic: {
    ...named(CLAUDE_5_5, "claude-sonnet-5-6", "claude-sonnet-5-5"),
    ...named(CLAUDE_5_5, "claude-opus-5-6", "claude-opus-5-5"),
    ...named(CLAUDE_5_5, "claude-fable-5-2", "claude-fable-5-1"),
    "claude-haiku-5-5": { ...CLAUDE_5_5, thinking: CLAUDE.thinking },
    ...named(CLAUDE, "claude-opus-5", "claude-sonnet-5", "claude-opus-4-8", "claude-opus-4-7"),
    ...named(CLAUDE_4_6, "claude-opus-4-6", "claude-sonnet-4-6"),
    "claude-opus-4-5": { ...CLAUDE_4_5, efforts: LOW_TO_HIGH, cacheMin: 4096 },
    "claude-sonnet-4-5": CLAUDE_4_5,
    "claude-haiku-4-5": { ...CLAUDE_4_5, cacheMin: 4096 },
  },
  openai: {
    ...named(GPT_6, "gpt-6.3-astra", "gpt-6.2-astra", "gpt-6.2-sol", "gpt-6.1-sol", "gpt-6-astra"),
    ...named(GPT_5_6, "gpt-6.1-terra", "gpt-6-sol", "gpt-6-luna"),
    ...named(GPT_5_6, "gpt-5.6", "gpt-5.6-sol", "gpt-5.6-terra", "gpt-5.6-luna"),
    ...named(GPT_5_4, "gpt-5.5", "gpt-5.4"),
    ...named({ ...GPT_5_4, window: 272_000 }, "gpt-5.4-mini", "gpt-5.4-nano"),
    "gpt-5": { ...GPT_6, window: 272_000, efforts: ["minimal", ...LOW_TO_HIGH] },
    "gpt-4.1": { window: 1_047_576, output: 32_768, images: true, efforts: [] },
    "gpt-4o": { window: 128_000, output: 16_384, images: true, efforts: [] },
  },
  deepseek: named(DEEPSEEK, "deepseek-v4-pro", "deepseek-v4-flash", "deepseek-flash"),
  mistral: {
    ...named(MISTRAL, "mistral-medium-latest", "mistral-small-latest", "magistral-medium-latest"),
    "mistral-large-latest": { ...MISTRAL, window: 1_048_576, efforts: [] },
    "devstral-latest": { window: 256_000, output: 256_000, images: false, efforts: [] },
    "codestral-latest": { window: 128_000, output: 128_000, images: false, efforts: [] },
  },
  gemini: named(
    GEMINI,
    "gemini-3.8-flash",
    "gemini-3.5-flash-lite",
    "gemini-3.1-pro-preview",
    "gemini-4-carbon",
  ),
  openrouter: {
    ...named(
      { ...CLAUDE_5_5, prices: [2, 10, 0.1, 2.5] },
      "anthropic/claude-sonnet-5.6",
      "anthropic/claude-sonnet-5.5",
    ),
    "anthropic/claude-haiku-5.5": { ...CLAUDE_5_5, prices: [0.1, 0.5, 0.01, 0.125] },
    "deepseek/deepseek-v4-flash": { ...DEEPSEEK, prices: [0.09, 0.18, 0.018, 0] },
    "deepseek/deepseek-v4-pro": { ...DEEPSEEK, prices: [0.9, 1.5, 0.2, 0] },
  },
  // Ollama loads a model with 4k unless told otherwise: docs/context-length.mdx in its repository.
  ollama: { "qwen3-coder": { ...PLAIN, window: 4096 } },
  vllm: { "Qwen/Qwen3-32B": PLAIN },
  llamacpp: { "qwen.gguf": PLAIN },
};

export function modelsOf(provider: string): [string, Model][] {
  return Object.entries(catalogue[provider] ?? {});
}

/** A snapshot's date, Ollama's default tag and what Bedrock adds all name the same model. */
export function findModel(provider: string, id: string): Model | undefined {
  return catalogue[provider]?.[id.replace(/^.*anthropic\.|([-@]\d{8})?(-v1(:0)?|:latest)?$/g, "")];
}

/** Adds models or changes them, as in {"ollama": {"qwen3-coder": {"window": 65536}}}. */
export function amendCatalogue(changes: Record<string, Record<string, Partial<Model>>>): void {
  for (const [provider, models] of Object.entries(changes)) {
    for (const [id, change] of Object.entries(models)) {
      const changed = { ...PLAIN, ...findModel(provider, id), ...change };
      catalogue[provider] = { ...catalogue[provider], [id]: changed };
    }
  }
}
