import type { VNode } from "preact";
import type { Model } from "../api/types";
import { useList } from "../lib/loading";
import { Picker, TextField } from "../ui/fields";
import { ask } from "../ui/overlays";

const OTHER = "…";

const USUAL_EFFORTS = ["low", "medium", "high"];

/** An empty `value` stands for the operator's default, and an empty `effort` for the model's. */
export function ModelPicker({
  value,
  effort,
  onPick,
  onPickEffort,
}: {
  value: string;
  effort: string;
  onPick(model: string): void;
  onPickEffort(effort: string): void;
}): VNode {
  const models = useList<Model>("/v1/models", "models").data ?? [];
  const shown = value || (models.find((model) => model.default)?.name ?? "");
  const efforts = models.find((model) => model.name === shown)?.efforts ?? USUAL_EFFORTS;
  const levels = Object.fromEntries(
    ["", ...efforts, effort].map((level) => [level, level ? `Effort: ${level}` : "Default effort"]),
  );
  const names = [...models.map((model) => model.name), shown];
  const choices = Object.fromEntries(names.map((name) => [name, name || "Default model"]));
  const askOther = () =>
    ask({
      title: "Use another model",
      body: (
        <TextField
          name="model"
          label="Model"
          hint="Such as anthropic/ID, openai/ID or responses/ID"
          required
        />
      ),
      action: "Use it",
      submit: async (answers) => onPick(answers("model").trim()),
    });
  return (
    <>
      <Picker
        label="Model"
        value={shown}
        choices={{ ...choices, [OTHER]: "Another model…" }}
        onPick={(model) => (model === OTHER ? askOther() : onPick(model))}
      />
      {efforts.length > 0 && (
        <Picker label="Effort" value={effort} choices={levels} onPick={onPickEffort} />
      )}
    </>
  );
}
