// An action is {label, keys, run}, and optionally hidden, disabled, pressed, style or group. Each is a key and a button.

import { byId, el, notify, table } from "./dom.js";

const NAMES = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc", " ": "Space" };
const keyName = (key) => NAMES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
const areas = {};
let working = null;

// One thing at a time: a key pressed while the next question loads must not answer it unseen.
export async function perform(run) {
  if (working) return;
  byId("view").ariaBusy = true;
  working = Promise.resolve().then(run).catch((error) => notify(error.message, true));
  await working;
  working = null;
  byId("view").ariaBusy = false;
}

export async function performWhenFree(run) {
  while (working) await working;
  await perform(run);
}

export function button(action) {
  const properties = { disabled: Boolean(action.disabled), ariaPressed: action.pressed ?? null };
  const onclick = ({ currentTarget }) => {
    currentTarget.blur(); // or Space and Enter would press it again
    perform(action.run);
  };
  const hint = action.short ? null : el("kbd", { ariaHidden: true }, keyName(action.keys[0]));
  return el(action.style ? `button.${action.style}` : "button", { ...properties, onclick }, action.short ?? action.label, hint);
}

export function offer(area, actions) {
  areas[area] = actions.filter(Boolean);
  const shown = areas[area].filter((action) => !action.hidden);
  byId(area).replaceChildren(...shown.flatMap((action) => [action.group && el("span.group", {}, action.group), button(action)]).filter(Boolean));
}

export function openDialog(...content) {
  byId("dialog").replaceChildren(...content);
  byId("dialog").showModal();
}

export function showKeys() {
  const rows = ["actions", "tabs", "seat"].flatMap((area) => areas[area] ?? []);
  const keys = (action) => action.keys.map((key) => el("kbd", {}, keyName(key)));
  openDialog(el("h2", {}, "Keys"), table([], rows.map((action) => [action.label, keys(action)])));
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || byId("dialog").open || event.target.closest("form")) return;
  if (event.target.matches('input:not([type="checkbox"]), select')) {
    if (event.target.matches("input") && ["Enter", "Escape", "ArrowDown"].includes(event.key)) event.target.blur();
    return;
  }
  if (event.target.matches("button, input") && ["Enter", " "].includes(event.key)) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const action = Object.values(areas).flat().find((own) => own.keys.includes(key) && !own.disabled);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || action.repeats) perform(action.run);
});

export function stepping(noun, move) {
  return [
    { label: `Next ${noun}`, keys: ["j", "ArrowDown"], hidden: true, repeats: true, run: () => move(1) },
    { label: `Previous ${noun}`, keys: ["k", "ArrowUp"], hidden: true, repeats: true, run: () => move(-1) },
  ];
}
