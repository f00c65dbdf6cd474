// The two mutations that change whether a pull request is a draft, at /api/graphql as on GitHub
// Enterprise Server. Both need `contents: write` as well: see discussion 6924 of cli/cli.
import { asObject, demand, type Fields, parseObject } from "../shared/json";
import type { Call } from "../shared/server";
import { nodeIdOf } from "./pulls";
import { bearer } from "./rest";
import type { State } from "./state";
import { allows } from "./tokens";

const MUTATION =
  /^mutation\(\$id: ID!\) \{ (convertPullRequestToDraft|markPullRequestReadyForReview)\(input: \{pullRequestId: \$id\}\) \{ clientMutationId \} \}$/;

/** GraphQL refuses with the status 200. */
export function answerGraphql(state: State, call: Call): Fields {
  const { permissions } = bearer(state, call);
  const { query, variables } = parseObject(call.body);
  const name = MUTATION.exec(String(query))?.[1] ?? "";
  demand(name !== "", "the stand-in knows no such query");
  const refuse = (type: string, message: string) => ({
    data: { [name]: null },
    errors: [{ type, path: [name], message }],
  });
  const pull = state.pulls.find((one) => nodeIdOf(one) === asObject(variables, "variables").id);
  const draft = name === "convertPullRequestToDraft";
  if (!pull) {
    return refuse("NOT_FOUND", "Could not resolve to a node with the global id");
  }
  if (!allows(permissions, "contents", "write") || !allows(permissions, "pull_requests", "write")) {
    return refuse("FORBIDDEN", "Resource not accessible by integration");
  }
  if (draft && !state.settings.drafts) {
    return refuse("UNPROCESSABLE", "Draft pull requests are not supported in this repository.");
  }
  pull.draft = draft;
  return { data: { [name]: { clientMutationId: null } } };
}
