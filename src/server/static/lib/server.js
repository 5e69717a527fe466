// What this server offers the caller.

import { createContext, useContext } from "../vendor/preact.min.js";

export const SESSIONS = "v1/agents/sessions";
export const AGENTS = "v1/agents";
export const ENVIRONMENTS = "v1/agents/environments";
export const TEMPLATES = "v1/agents/environments/templates";
export const VAULTS = "v1/vaults";

export const Capabilities = createContext(null);

export const useFeature = (name) => useContext(Capabilities)?.features.includes(name) ?? true;
export const useEndpoint = (id) => useContext(Capabilities)?.endpoints[id].allowed ?? true;
export const switchFor = (feature) => `ABX_AGENTS_FEATURES=${feature}`;
