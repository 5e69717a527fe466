// Numbers, times and names as people read them.

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const RELATIVE = new Intl.RelativeTimeFormat("en", { style: "narrow" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const UNITS = { year: 31_536_000, month: 2_592_000, day: 86_400, hour: 3600, minute: 60 };

export const compact = (number) => COMPACT.format(number);
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const sum = (entries, valueOf) => entries.reduce((total, each) => total + valueOf(each), 0);
export const joined = (...facts) => facts.filter(Boolean).join(" · ");
export const json = (value) => JSON.stringify(value, null, 2);
export const moment = (seconds) => MOMENT.format(seconds * 1000);
export const tokens = (usage) => usage && `${compact(usage.total_tokens)} tokens`;
export const inWorkspace = (path) => path.replace(/^\/workspace\//, "");

/** `rate_limit_exceeded` becomes "Rate limit exceeded". */
export const words = (code) => code[0].toUpperCase() + code.slice(1).replaceAll("_", " ");

export function relative(seconds) {
  const ahead = seconds - Date.now() / 1000;
  const [unit, length] = Object.entries(UNITS).find(([, length]) => Math.abs(ahead) >= length) ?? [];
  if (unit) return RELATIVE.format(Math.round(ahead / length), unit);
  return ahead > 5 ? "in under a minute" : "just now";
}

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function size(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** The text of a message's or a result's parts. */
export function textOf(parts) {
  if (typeof parts === "string") return parts;
  return (parts ?? []).flatMap((part) => part.text ?? []).join("\n");
}
