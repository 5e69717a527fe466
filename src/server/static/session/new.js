// The form for a new session, and the same request as a program.

import { post } from "../api.js";
import { useGet, useKept } from "../lib/loading.js";
import { go } from "../lib/route.js";
import { AGENTS, ENVIRONMENTS, SESSIONS, TEMPLATES, useFeature, VAULTS } from "../lib/server.js";
import { SNIPPETS } from "../lib/snippets.js";
import { Choice, Problem } from "../ui/controls.js";
import { Code, Section } from "../ui/data.js";
import { Field } from "../ui/dialog.js";
import { Heading } from "../ui/panes.js";
import { html, useEffect, useState } from "../vendor/preact.min.js";
import { Composer, focusComposer } from "./composer.js";

const LANGUAGES = Object.fromEntries(Object.keys(SNIPPETS).map((name) => [name, name]));
const FIRST_CHOICES = { agent: "", model: "", environment: "fresh", directory: "", vault: "" };

/**
 * The latest entries of a list, and the one that is `chosen` if its id has their `prefix`.
 * A list that the policy closes offers nothing. `pending` says that the choice is not known yet.
 */
function useOffers(path, prefix, chosen) {
  const latest = useGet(`${path}?limit=100`).data?.data ?? [];
  const missing = chosen?.startsWith(prefix) && !latest.some(({ id }) => id === chosen);
  const { data, error } = useGet(missing ? `${path}/${encodeURIComponent(chosen)}` : null);
  return { entries: data ? [data, ...latest] : latest, pending: missing && !data && !error?.lasting };
}

/** Each is `[value, label, the request's environment]`, in groups. */
function environmentsOf({ templates, standing, directory, hosted }) {
  const fromTemplate = ({ id, name }) => [id, name ?? id, { type: hosted ? "openai_hosted" : "self_hosted", environment_template_id: id }];
  const existing = ({ id, type, workspace_directory }) => [
    id,
    `${workspace_directory} (${id.slice(-6)})`,
    type === "openai_hosted" ? { type, environment_id: id } : { type, id },
  ];
  return {
    New: [
      ["fresh", "A fresh directory", { type: "openai_hosted" }],
      ["default", "The default workspace", undefined],
      ["directory", "A directory that I name", { type: "self_hosted", workspace_directory: directory.trim() }],
      ["none", "None: no shell or files", { type: "none" }],
    ],
    [hosted ? "From a template" : "The default workspace, with a template"]: templates.entries.map(fromTemplate),
    Existing: standing.entries.map(existing),
  };
}

function requestOf({ saved, cli, model, environment, vault }, input) {
  const body = {
    ...(saved && { agent_id: saved.id }),
    ...((model || !saved) && (model || cli) && { agent: { model: model || cli.id } }),
    ...(environment && { environment }),
    ...(vault && { vault_ids: [vault.id] }),
    input,
  };
  return { body, headers: model && !saved && cli ? { "X-ABX-Adapter": cli.id } : undefined };
}

/** `presets` are choices that a link has made. `asked` says that the user came to write. */
export function NewSession({ asked, presets }) {
  const [choices, setChoices] = useKept("new-session", FIRST_CHOICES);
  const [text, setText] = useState("");
  const [language, setLanguage] = useKept("language", "Python");
  const runtimes = useGet("v1/agents/runtimes?order=asc");
  const offers = {
    agents: useOffers(AGENTS, "agent_", choices.agent),
    vaults: useOffers(VAULTS, "vault_", choices.vault),
    templates: useOffers(TEMPLATES, "envtmpl_", choices.environment),
    standing: useOffers(ENVIRONMENTS, "env_", choices.environment),
  };
  const [agents, vaults, models] = [offers.agents.entries, offers.vaults.entries, useOffers("v1/models").entries];
  const environments = environmentsOf({ ...offers, directory: choices.directory, hosted: useFeature("hosted_environments") });
  useEffect(() => {
    setChoices({ ...choices, agent: presets.with ?? choices.agent, environment: presets.in ?? choices.environment });
    if (asked) focusComposer();
  }, [presets.with, presets.in]);

  const clis = runtimes.data?.data ?? [];
  const saved = agents.find(({ id }) => id === choices.agent);
  const cli = clis.find(({ id }) => id === (saved?.x_agent_sandbox.adapter ?? choices.agent)) ?? clis.find((each) => each.default);
  const [place, , environment] = Object.values(environments).flat().find(([id]) => id === choices.environment) ?? environments.New[0];
  const vault = vaults.find(({ id }) => id === choices.vault);
  const chosen = { saved, cli, model: choices.model.trim(), environment, vault };
  const bind = (name, value) => ({ value, onInput: (event) => setChoices({ ...choices, [name]: event.target.value }) });

  async function start(input) {
    const waitsForCli = choices.agent && !runtimes.data && !runtimes.error?.lasting;
    if (waitsForCli || Object.values(offers).some(({ pending }) => pending)) {
      throw new Error("The choices above are still loading. Try again.");
    }
    const { body, headers } = requestOf(chosen, input);
    go(`#/sessions/${(await post(SESSIONS, body, { headers })).id}`);
  }

  return html`
    <${Heading} title="New session" />
    <div class="body narrow new">
      <h2>What should the agent do?</h2>
      <div class="fields">
        <${Field} as="select" label="Agent" ...${bind("agent", (saved ?? cli)?.id)}>
          ${groups({
            CLIs: clis.map(({ id, version, problem }) => [id, `${id} ${problem ? "(not ready)" : version}`]),
            "Saved agents": agents.map(({ id, name }) => [id, name ?? id]),
          })}
        <//>
        <${Field} label="Model" list="models" spellcheck=${false} placeholder=${saved?.model ?? "The server's default"}
          ...${bind("model", choices.model)} />
        <${Field} as="select" label="Environment" ...${bind("environment", place)}>${groups(environments)}<//>
        ${place === "directory" && html`
          <${Field} label="Directory" placeholder="/absolute/path" spellcheck=${false} ...${bind("directory", choices.directory)} />
        `}
        ${vaults.length > 0 && html`
          <${Field} as="select" label="Vault" ...${bind("vault", vault?.id ?? "")}>
            ${[["", "None"], ...vaults.map(({ id, name }) => [id, name ?? id])].map(option)}
          <//>
        `}
      </div>
      <datalist id="models">${models.filter((each) => each.x_agent_sandbox.kind === "route").map(({ id }) => option([id]))}</datalist>
      <${Problem} error=${runtimes.error ?? (cli?.problem && { message: cli.problem })} />
      <${Composer} draft="new" placeholder="Describe a task" verb="Start" onSend=${start} onText=${setText} />
      <${Section} title="The same request in code"
        action=${html`<${Choice} label="Language" options=${LANGUAGES} value=${language} onChange=${setLanguage} />`}>
        <${Code} text=${SNIPPETS[language](requestOf(chosen, text || "Describe a task"))} />
      <//>
    </div>
  `;
}

const option = ([value, label]) => html`<option value=${value}>${label}</option>`;

function groups(options) {
  return Object.entries(options).map(([label, own]) => own.length > 0 && html`<optgroup label=${label}>${own.map(option)}</optgroup>`);
}
