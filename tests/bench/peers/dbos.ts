// DBOS, whose steps run in the process that runs the workflow.
import { DBOS } from "@dbos-inc/dbos-sdk";
import { measure, noteStep, STEPS } from "./measure.ts";

const workflow = DBOS.registerWorkflow(
  async (lane: number) => {
    for (let step = 0; step < STEPS; step++) {
      await DBOS.runStep(async () => noteStep(lane), { name: "noOp" });
    }
  },
  { name: "bench" },
);

DBOS.setConfig({ name: "bench", systemDatabaseUrl: process.env.DATABASE_URL, logLevel: "error" });
await DBOS.launch();
await measure(workflow);
