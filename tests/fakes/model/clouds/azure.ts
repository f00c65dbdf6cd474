// Azure OpenAI's Responses, and Entra ID's client credentials. The protocol is that of docs/azure.md
// and AzureOpenAI in the openai package, and of @azure/identity 4.13.1.
import { demand } from "../../shared/json";
import { Refusal, sendJson } from "../../shared/server";
import type { Dialect } from "../dialect";
import { responses } from "../responses";
import { bearerOf, demandGrant, formOf, type Issuers, isLive, tokenResponse } from "./issuer";

const SCOPE = /^https:\/\/(ai|cognitiveservices)\.azure\.com\/\.default\b/;
const ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

export const AZURE_ISSUERS: Issuers = {
  "POST /entra/acme/oauth2/v2.0/token": (call, key, response) => {
    const form = formOf(call);
    const asserted = form.client_assertion_type === ASSERTION_TYPE;
    const proof = asserted ? form.client_assertion : form.client_secret;
    const complete = form.grant_type === "client_credentials" && form.client_id;
    demandGrant(complete && SCOPE.test(form.scope ?? ""), "invalid_request", "Malformed request.");
    demandGrant(proof === key, "invalid_client", "AADSTS7000215: Invalid client secret provided.");
    sendJson(response, 200, tokenResponse(asserted ? "workload" : "application"));
  },
};

export const azure: Dialect = {
  ...responses,
  name: "azure",
  authenticate(call, key) {
    const bearer = bearerOf(call);
    if (call.headers["api-key"] !== key && bearer !== key && !isLive(bearer)) {
      throw new Refusal(
        401,
        "Access denied due to invalid subscription key or wrong API endpoint.",
      );
    }
    const { pathname, searchParams } = call.url;
    demand(pathname.includes("/v1/") || searchParams.has("api-version"), "api-version is missing");
  },
  unknownModel: () =>
    new Refusal(404, "The API deployment for this resource does not exist.", {
      code: "DeploymentNotFound",
    }),
};
