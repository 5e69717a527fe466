// The console's frame: the navigation, and the screen that the address names.

import { leaveHiddenElement, serveKeyboard } from "./lib/keyboard.js";
import { useGet } from "./lib/loading.js";
import { useRoute } from "./lib/route.js";
import { Capabilities } from "./lib/server.js";
import { Agents } from "./screens/agents.js";
import { Automations } from "./screens/automations.js";
import { Environments } from "./screens/environments.js";
import { Memory } from "./screens/memory.js";
import { Overview } from "./screens/overview.js";
import { Sessions } from "./screens/sessions.js";
import { Templates } from "./screens/templates.js";
import { Vaults } from "./screens/vaults.js";
import { Webhooks } from "./screens/webhooks.js";
import { forgetToken, token } from "./token.js";
import { Empty, Icon, Problem } from "./ui/controls.js";
import { html, render, useEffect } from "./vendor/preact.min.js";

const SCREENS = {
  sessions: ["Sessions", "MessagesSquare", Sessions],
  overview: ["Overview", "Gauge", Overview],
  agents: ["Agents", "Bot", Agents],
  environments: ["Environments", "Box", Environments],
  templates: ["Templates", "LayoutTemplate", Templates],
  vaults: ["Vaults", "KeyRound", Vaults],
  automations: ["Automations", "CalendarClock", Automations],
  memory: ["Memory", "NotebookText", Memory],
  webhooks: ["Webhooks", "Webhook", Webhooks],
};
const THEME = "agent-sandbox-theme";

function Console() {
  const { screen, ...route } = useRoute();
  const capabilities = useGet("capabilities");
  const Screen = Object.hasOwn(SCREENS, screen) ? SCREENS[screen][2] : NoScreen;
  useEffect(leaveHiddenElement, [screen, route.id, route.tab]);
  // A policy may close `capabilities`. Then everything is offered, and the server has the last word.
  const ready = capabilities.data || capabilities.error?.lasting;
  return html`
    <${Capabilities.Provider} value=${capabilities.data}>
      <${Navigation} current=${screen} />
      <main tabindex="-1">
        ${ready ? html`<${Screen} ...${route} />` : html`<${Problem} error=${capabilities.error} />`}
      </main>
    <//>
  `;
}

const NoScreen = () => html`<${Empty} icon="Search" title="There is no such screen" />`;

function Navigation({ current }) {
  const link = ([id, [label, icon]]) => html`
    <a href="#/${id}" title=${label} aria-current=${id === current ? "page" : null}><${Icon} name=${icon} />${label}</a>
  `;
  return html`
    <nav class="rail" aria-label="Screens">
      <img src="static/icon.svg" alt="Agent Sandbox" />
      ${Object.entries(SCREENS).map(link)}
      <a class="last" href="docs"><${Icon} name="BookOpen" />API</a>
      <button onClick=${switchTheme}><${Icon} name="SunMoon" />Theme</button>
      ${token() && html`<button onClick=${forgetToken}><${Icon} name="LogOut" />Forget token</button>`}
    </nav>
  `;
}

/** Switching back to the system's theme follows the system again. */
function switchTheme() {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  localStorage.setItem(THEME, localStorage.getItem(THEME) === other ? "" : other);
  applyTheme();
}

const applyTheme = () => (document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? "");

applyTheme();
serveKeyboard();
render(html`<${Console} />`, document.getElementById("console"));
