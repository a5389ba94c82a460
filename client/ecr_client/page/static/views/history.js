// A person's steps and placements, the latest first. Any of them can be opened, and its mention placed anew.

import { eventOf, mentionInDocument, PagedList } from "../api.js";
import { clamp, count, moment, worded } from "../format.js";
import { stepping } from "../keys.js";
import { pickUp, splitting } from "../linking.js";
import { Pane } from "../parts/controls.js";
import { List, paged } from "../parts/list.js";
import { Excerpt, Snippet } from "../parts/mentions.js";
import { go, View } from "../router.js";
import { html } from "../screen.js";
import { keepProgress } from "../session.js";
import { describe, undoActions } from "../steps.js";
import { sourceOf } from "./questions.js";

// The place has the sequence number of the `step` under the cursor.
export class History extends View {
  title = "History";
  steps = new PagedList("ListSteps", "steps");

  async load() {
    keepProgress(await this.steps.find());
    const wanted = Number(this.place.step ?? Infinity);
    const place = () => this.steps.items.findIndex(({ entry }) => Number(entry.sequence) <= wanted);
    while (place() < 0 && this.steps.hasMore) await this.steps.more();
    await this.choose(place());
  }

  async choose(index) {
    if (index >= this.steps.items.length) await this.steps.more();
    this.current = clamp(index, this.steps.items);
    const step = this.steps.items[this.current];
    this.remember({ step: step?.entry.sequence });
    const loading = Promise.all(step?.mention ? [eventOf(step.mention.id), mentionInDocument(step.mention.id)] : []);
    await this.setWhenLoaded(loading.then(([event, shown]) => ({ event, shown, other: step?.other })));
  }

  openEvent() {
    return this.shown && go({ view: "events", mention: this.shown.id, inside: true, topic: this.event.topic });
  }

  // After a no, the event that was turned down is the likeliest to be meant.
  linkElsewhere() {
    pickUp(this.event, [this.shown]);
    return go({ view: "events", mention: this.other?.id, topic: this.event.topic });
  }

  mentionInFocus() {
    return this.shown;
  }

  actions() {
    const why = !this.shown && "This step has no mention.";
    return [
      { label: worded`Open its event`, keys: ["Enter", "ArrowRight"], why, run: () => this.openEvent() },
      { label: "Link it elsewhere…", keys: ["l", "m"], why, run: () => this.linkElsewhere() },
      splitting(this.event, this.shown ? [this.shown] : []),
      ...undoActions(),
      ...stepping("step", (step) => this.choose(this.current + step)),
    ];
  }

  draw() {
    const { event, shown } = this;
    const row = (step) => {
      const { tone, what, text } = describe(step);
      return html`
        <div class="step"><b class=${tone}>${what}</b><span>${text}</span><small>${moment(step.entry.time)}</small></div>
        ${step.mention && html`<div class="quiet target"><${Snippet} mention=${step.mention} /></div>`}
      `;
    };
    const openOther = (index) => go({ view: "events", mention: event.mentions[index].id, inside: true, topic: event.topic });
    return html`
      <${Pane} title="Your steps" detail="the latest first">
        <${List}
          label="Steps" ...${paged(this.steps)} row=${row} current=${this.current} choose=${(index) => this.choose(index)}
          open=${() => this.openEvent()} empty="You have not done anything here yet."
        />
      <//>
      ${shown
        ? html`<${Pane} tone="long-list" title=${worded`Its event now`} detail=${count(event.size, "mention")} source=${sourceOf(event.topic, shown)}>
            <${Excerpt} label="The mention's document" mention=${shown} />
            <div class="lower">
              <${List} key=${shown.id} label=${worded`The event's mentions`} items=${event.mentions} current=${0} resting row=${(mention) => html`<${Snippet} mention=${mention} />`} choose=${openOther} />
            </div>
          <//>`
        : html`<div class="pane" />`}
    `;
  }
}
