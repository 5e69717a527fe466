// The reference for this server, with the rules that are in force on it.

import { get } from "./api.js";
import { byId, say } from "./dom.js";
import { showReference } from "./reference.js";
import { token } from "./token.js";

/** "Try it out" uses this tab's token, unless one was given under "Authorize". */
function requestInterceptor(request) {
  if (token() && !request.headers.Authorization) request.headers["X-Access-Token"] ??= token();
  return request;
}

try {
  const spec = await get("openapi.json");
  const url = new URL(".", location).href.slice(0, -1);
  const info = { ...spec.info, description: spec.info.description.replaceAll(spec.servers[0].url, () => url) };
  const servers = [{ url, description: "This server." }];
  showReference({ ...spec, info, servers }, byId("reference"), { requestInterceptor });
} catch (error) {
  say("problem", error.message);
}
