// The views of a discourse project: labelling a pair of units, and the results.

import { button, offer } from "./actions.js";
import { call, caller, downloading, seat } from "./api.js";
import { byId, card, el, message, notify, pane, show, table } from "./dom.js";
import { showProgress } from "./progress.js";

const CONTEXT_TURNS = 2;
const TAKEN_KEYS = "afuwv"; // by the tabs and the actions
const state = { turn: null, chosen: new Set(), confidence: 0, whole: false, keys: new Map() };

export async function openItems() {
  const { taxonomy } = (await call("GetProgress")).settings.discourse;
  state.keys = keysFor(taxonomy);
  take((await call("NextItem")).turn);
}

// A label's initial if that is free, else another of its letters, else any.
function keysFor(taxonomy) {
  const keys = new Map(taxonomy.map((label) => [label, undefined]));
  const isFree = (key) => /[a-z06-9]/.test(key) && !TAKEN_KEYS.includes(key) && ![...keys.values()].includes(key);
  for (const candidates of [(label) => label[0], (label) => label, () => "bcdeghijklmnopqrstxyz67890"]) {
    for (const label of taxonomy) keys.set(label, keys.get(label) ?? [...candidates(label).toLowerCase()].find(isFree));
  }
  return keys;
}

function take(turn, { relations = [], confidence = 0 } = {}) {
  Object.assign(state, { turn, chosen: new Set(relations), confidence });
  showProgress(turn.progress);
  render();
}

function change(values) {
  Object.assign(state, values);
  render();
}

async function submit() {
  const labelling = { item_id: state.turn.item.id, relations: [...state.chosen], confidence: state.confidence };
  notify("");
  try {
    take((await call("LabelItem", { labelling })).turn);
  } catch (error) {
    if (error.status !== 409) throw error;
    notify("You had labelled that item in another window, so these labels were not used.", true);
    await openItems();
  }
}

async function undo() {
  const { undone } = await call("Undo");
  notify("Took back the last labels.");
  take((await call("NextItem")).turn, undone.labelling);
}

function dialogue({ item, turns }) {
  const within = (range, turn, unit) => range.turn === turn && range.first <= unit && unit <= range.last;
  const lines = turns.map(({ speaker, units }, turn) => {
    if (!state.whole && (turn < item.first.turn - CONTEXT_TURNS || turn > item.second.turn + CONTEXT_TURNS)) return null;
    const words = units.flatMap((text, unit) => [
      within(item.first, turn, unit) ? el("mark.first", {}, el("i", {}, text)) : within(item.second, turn, unit) ? el("mark", {}, el("b", {}, text)) : text,
      " ",
    ]);
    return el([item.first.turn, item.second.turn].includes(turn) ? "p.here" : "p", {}, el("span.speaker", {}, `${speaker}:`), " ", words);
  });
  return el("div.document", {}, lines);
}

function render() {
  const undoing = { label: "Undo", keys: ["u", "Backspace"], run: undo };
  const { item, conversation_id: name, progress } = state.turn;
  if (!item) {
    show(progress.mentions ? message("Every item is labelled", "Press F for the report and the export.") : message("No conversation is yours", "Press W to check your name."));
    offer("actions", [undoing]);
    return;
  }
  const labels = [...state.keys].map(([label, key]) => ({
    label,
    keys: key ? [key] : [],
    short: key ? undefined : label,
    hidden: true,
    pressed: state.chosen.has(label),
    run: () => (state.chosen.delete(label) || state.chosen.add(label), render()),
  }));
  const levels = [1, 2, 3, 4, 5].map((level) => ({
    label: `Confidence ${level}`,
    short: String(level),
    keys: [String(level)],
    hidden: true,
    pressed: state.confidence === level,
    run: () => change({ confidence: level }),
  }));
  const form = el(
    "div.form",
    {},
    el("div.labels", {}, labels.map(button)),
    el("div.buttons", {}, el("span.quiet", {}, "Unsure"), levels.map(button), el("span.quiet", {}, "Sure")),
  );
  const scrolled = byId("view").querySelector(".form")?.scrollTop ?? 0;
  show(pane("Conversation", item.kind.replace("_", " "), name, dialogue(state.turn)), pane("How does the bold part relate to the italic?", "", "one or more", form));
  form.scrollTop = scrolled;
  offer("actions", [
    { label: "Save and go on", keys: ["Enter"], style: "yes", disabled: !state.chosen.size || !state.confidence, run: submit },
    undoing,
    { label: "Whole conversation", keys: ["v"], pressed: state.whole, run: () => change({ whole: !state.whole }) },
    ...labels,
    ...levels,
  ]);
}

export async function openResults() {
  const { annotators, progress } = await call("GetProgress");
  const downloads = caller.admin ? [downloading("Report", "html", "1"), downloading("CSV", "csv", "2"), downloading("Answer log", "log", "3")] : [];
  const rows = Object.entries(annotators).sort().map(([name, own]) => [name, own.placed, own.mentions]);
  const about = el("p.quiet", {}, `Everyone's labels in ${seat.project}. The first report can take a minute.`);
  showProgress(progress);
  show(el("div.wide.cards", {}, card("Team", table(["Annotator", "Labelled", "Of"], rows)), caller.admin && card("Export", about, el("div.buttons", {}, downloads.map(button)))));
  offer("actions", downloads);
}
