// `workflow build` bundles this apart from vercel.ts, so the two meet in a global.
declare const onStep: (lane: number, last: boolean) => void;

async function noOp(lane: number, last: boolean): Promise<void> {
  "use step";
  onStep(lane, last);
}

export async function bench(lane: number, steps: number): Promise<void> {
  "use workflow";
  for (let step = 1; step <= steps; step++) {
    await noOp(lane, step === steps);
  }
}
