// Editing events by hand. Mentions or a whole event are picked up, in any view, and put down on another event.

import { write } from "./api.js";
import { count, quote, worded } from "./format.js";
import { Banner } from "./parts/mentions.js";
import { html, notify, screen } from "./screen.js";
import { session } from "./session.js";
import { unlessStale } from "./steps.js";

// `event` has the `id`, `topic` and `size` of theirs. Without `mentions`, the whole of it is held.
export function pickUp(event, mentions) {
  const [first] = mentions ?? event.mentions;
  const others = mentions?.length > 1 ? ` and ${count(mentions.length - 1, "other")}` : "";
  const words = mentions ? quote(first.trigger) + others : worded`the event of ${quote(first.trigger)}`;
  session.held = { event, ids: mentions?.map(({ id }) => id), first, words, seen: session.progress.sequence };
  notify(worded`Holding ${words}. Now choose the event to join.`);
}

export async function edit(method, fields, done) {
  await unlessStale(() => write(method, { seen: session.progress.sequence, ...fields }));
  session.held = null;
  await screen.view.refresh();
  notify(done);
}

export function whyNotJoin(from, event) {
  if (!event) return worded`Choose an event first.`;
  if (event.topic !== from.topic) return worded`Events are joined only within a topic, and this one is not in ${quote(from.topic)}.`;
  return event.id === from.id && worded`That is its own event. Choose another.`;
}

// The actions for what is held, with `event` under the cursor and `words` as its name.
export function puttingDown(keys, event, words) {
  const { ids, seen, ...held } = session.held;
  const put = () =>
    ids
      ? edit("MoveMentions", { move: { mention_ids: ids, into_id: event.id }, seen }, `Linked ${held.words} to ${quote(words)}.`)
      : edit("MergeClusters", { merge: { first_id: held.event.id, second_id: event.id }, seen }, `Merged ${held.words} with that of ${quote(words)}.`);
  return [
    { label: ids ? worded`Link to this event` : worded`Merge with this event`, keys, style: "yes", decides: true, why: whyNotJoin(held.event, event), run: put },
    { label: "Cancel", keys: ["Escape"], run: () => ((session.held = null), notify("")) },
  ];
}

export function splitting(event, mentions) {
  const why = !mentions.length ? "Choose a mention first." : mentions.length === event.size && worded`Nothing else is in this event.`;
  const move = { mention_ids: mentions.map(({ id }) => id) };
  const words = mentions.length === 1 ? quote(mentions[0].trigger) : count(mentions.length, "mention");
  return { label: "Split off", keys: ["d"], why, run: () => edit("MoveMentions", { move }, `Split off ${words}.`) };
}

export function Held() {
  const { held } = session;
  if (!held) return null;
  const title = held.ids ? `Holding ${count(held.ids.length, "mention")}` : worded`Holding an event of ${count(held.event.size, "mention")}`;
  return html`<${Banner} title=${title} mention=${held.first} />`;
}
