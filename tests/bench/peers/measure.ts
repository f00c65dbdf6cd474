// Times an engine as `outboard bench steps` times ours. Arguments: CONCURRENCY SECONDS.
const WARM_UP_MS = 2000; // for the JIT and the connection pools

export const STEPS = 20;
export const concurrency = Number(process.argv[2]);

const steppedAt: number[] = [];
let samples: number[] = [];

/** All that a step does. */
export function noteStep(lane: number): void {
  const now = performance.now();
  samples.push(now - (steppedAt[lane] ?? now));
  steppedAt[lane] = now;
}

async function stepsPerSecond(run: (lane: number) => Promise<void>, ms: number): Promise<number> {
  samples = [];
  let runs = 0;
  const began = performance.now();
  const keepRunning = async (lane: number) => {
    do {
      steppedAt[lane] = performance.now();
      await run(lane);
      runs++;
    } while (performance.now() - began < ms);
  };
  await Promise.all(Array.from({ length: concurrency }, (_, lane) => keepRunning(lane)));
  if (samples.length < runs * STEPS) {
    throw new Error(`${runs} workflows took only ${samples.length} steps`);
  }
  return (runs * STEPS * 1000) / (performance.now() - began);
}

/** `run` starts one workflow and waits for its end. The figures are the last line of output. */
export async function measure(run: (lane: number) => Promise<void>): Promise<never> {
  await stepsPerSecond(run, WARM_UP_MS);
  const rate = await stepsPerSecond(run, Number(process.argv[3]) * 1000);
  samples.sort((a, b) => a - b);
  const percentile = (part: number) => samples[Math.floor(samples.length * part)];
  const figures = {
    step_p50_ms: percentile(0.5),
    step_p99_ms: percentile(0.99),
    steps_per_s: rate,
  };
  console.log(JSON.stringify(figures));
  process.exit(0);
}
