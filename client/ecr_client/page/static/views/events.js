// The events: a search on the left, one event on the right. Moves, splits and merges are made here.

import { call, eventOf, mentionInDocument, PagedList, refreshProgress, write } from "../api.js";
import { clamp, count, quote, worded } from "../format.js";
import { click, markShown, perform, stepping } from "../keys.js";
import { Held, pickUp, puttingDown, splitting, whyNotJoin } from "../linking.js";
import { Pane, Search, searchActions } from "../parts/controls.js";
import { List, paged } from "../parts/list.js";
import { Banner, EventSummary, Excerpt, Snippet } from "../parts/mentions.js";
import { go, View } from "../router.js";
import { drawNow, html, notify } from "../screen.js";
import { keepProgress, session } from "../session.js";
import { undoActions, unlessStale } from "../steps.js";
import { queueNamed, sourceOf, taskOf } from "./questions.js";

// The place has the search (`q`, `topic`), the `mention` under the cursor, whether the cursor is `inside` its event,
// and with `link` the queue whose open question is looking for an event.
export class Events extends View {
  title = worded`Events`;
  found = new PagedList("SearchClusters", "clusters");
  ticked = new Set();
  current = 0;
  row = 0;

  async load() {
    await Promise.all([this.place.link ? this.loadQuestion() : refreshProgress(), this.search(this.place.mention)]);
  }

  async loadQuestion() {
    const { turn } = await call("NextQuestion", { queue: queueNamed(this.place.link), steps: 5 });
    const { question } = turn;
    const isPlaced = question && question.kind !== "QUESTION_KIND_PLACEMENT";
    this.targetEvent = question && (isPlaced ? await eventOf(question.target.id) : { topic: question.topic });
    this.question = question;
    keepProgress(turn);
  }

  // The cursor goes to the kept mention, whose event is listed even if the search does not find it.
  async search(keptId) {
    const wanted = (this.wanted = { query: this.place.q ?? "", topic: this.place.topic ?? "" });
    const [, kept] = await Promise.all([this.found.find(wanted), keptId && eventOf(keptId).catch(() => null)]);
    if (wanted !== this.wanted) return;
    this.ticked.clear();
    markShown();
    if (!kept) return this.chooseEvent(0);
    if (!this.found.items.some(({ id }) => id === kept.id)) this.found.items = [kept, ...this.found.items];
    this.current = this.found.items.findIndex(({ id }) => id === kept.id);
    await this.setWhenLoaded(mentionInDocument(keptId).then((shown) => ({ event: kept, row: 0, shown })));
  }

  searchFor(changes) {
    this.remember({ ...changes, mention: "", inside: false });
    return this.search();
  }

  async chooseEvent(index) {
    if (index >= this.found.items.length) await this.found.more();
    this.ticked.clear();
    this.current = clamp(index, this.found.items);
    const id = this.found.items[this.current]?.mentions[0].id;
    this.remember({ mention: id, inside: false });
    const loading = Promise.all(id ? [eventOf(id), mentionInDocument(id)] : []);
    await this.setWhenLoaded(loading.then(([event, shown]) => ({ event, shown, row: 0 })));
  }

  async chooseMention(index) {
    this.row = clamp(index, this.event.mentions);
    const { id } = this.event.mentions[this.row];
    this.remember({ mention: id, inside: true });
    await this.setWhenLoaded(mentionInDocument(id).then((shown) => ({ shown })));
  }

  tick({ id }) {
    if (!this.ticked.delete(id)) this.ticked.add(id);
  }

  // The ticked mentions; with none, the one under the cursor, if the cursor is among the mentions.
  picked() {
    if (this.ticked.size) return this.event.mentions.filter(({ id }) => this.ticked.has(id));
    return this.place.inside && this.event ? [this.event.mentions[this.row]] : [];
  }

  // A target that is in an event already brings that event along, as a yes would.
  async linkTarget() {
    const { question, event } = this;
    const { target } = question;
    const seen = session.progress.sequence;
    const request = this.targetEvent.id
      ? ["MergeClusters", { merge: { first_id: target.id, second_id: event.id }, seen }]
      : ["MoveMentions", { move: { mention_ids: [target.id], into_id: event.id }, seen }];
    await unlessStale(() => write(...request), `${quote(target.trigger)} has been placed elsewhere meanwhile, so it was not linked here.`);
    notify(`Linked ${quote(target.trigger)} to ${quote(event.mentions[0].trigger)}.`);
    await this.backToQuestion();
  }

  backToQuestion() {
    return go({ view: "annotate", queue: this.place.link === "main" ? "" : this.place.link });
  }

  mentionInFocus() {
    return this.shown;
  }

  actions() {
    const { event, question, place } = this;
    const picked = this.picked();
    const none = !event && worded`Choose an event first.`;
    const hold = () => {
      pickUp(event, picked.length ? picked : undefined);
      this.remember({ inside: false });
    };
    return [
      question && !session.held && { label: worded`Link it to this event`, keys: ["l"], style: "yes", decides: true, why: whyNotJoin(this.targetEvent, event), run: () => this.linkTarget() },
      ...(session.held ? puttingDown(["m"], event, event?.mentions[0].trigger) : [{ label: picked.length ? "Move…" : "Merge…", keys: ["m"], why: none, run: hold }]),
      splitting(event, picked),
      { label: "Tick", keys: ["x", " "], why: (none || !place.inside) && "Go to a mention first, with →.", run: () => this.tick(event.mentions[this.row]) },
      ...undoActions(),
      place.link && !session.held && { label: "Back to the question", keys: ["Escape"], run: () => this.backToQuestion() },
      ...searchActions(),
      { label: worded`Go to the event's mentions`, keys: ["ArrowRight", "Enter"], hidden: true, why: none, run: () => this.remember({ inside: true }) },
      { label: worded`Back to the events`, keys: ["ArrowLeft"], hidden: true, run: () => this.remember({ inside: false }) },
      ...stepping(worded`event or mention`, (step) => (place.inside && event ? this.chooseMention(this.row + step) : this.chooseEvent(this.current + step))),
    ];
  }

  // The search box is there from the first moment, so that no letter is lost.
  drawWaiting() {
    return this.draw();
  }

  draw() {
    const { question, place } = this;
    const topics = session.topics.filter(Boolean);
    // Hundreds of options take time to lay out, so they come when the list is reached for.
    const offered = this.offersTopics ? topics : [place.topic].filter(Boolean);
    const offerTopics = () => ((this.offersTopics = true), drawNow());
    const chooseTopic = ({ target }) => perform(() => this.searchFor({ topic: target.value }));
    const summary = (event) => html`<${EventSummary} event=${event} />`;
    return html`
      <section class="pane" aria-label="Search">
        <div class="bar">
          <${Search} label="Search sentences and ids" value=${place.q} onSearch=${(q) => this.searchFor({ q })} />
          ${topics.length > 1 &&
          html`<select
            aria-label="Topic" value=${place.topic ?? ""} onPointerDown=${offerTopics} onFocus=${offerTopics}
            onChange=${chooseTopic} onKeyDown=${leaveSelect} onClick=${leaveAfterChoice}
          >
            <option value="">All topics</option>
            ${offered.map((name) => html`<option key=${name} value=${name}>${name}</option>`)}
          </select>`}
        </div>
        ${question && html`<${Banner} title=${taskOf(question)} mention=${question.target} />`}
        <${Held} />
        <${List}
          label=${worded`Events`} ...${paged(this.found)} row=${summary} current=${this.current} resting=${place.inside}
          choose=${(index) => this.chooseEvent(index)} empty=${this.loaded && (place.q ? worded`No event matches.` : worded`There is no event yet.`)}
        />
      </section>
      ${this.event ? this.drawEvent() : html`<div class="pane" />`}
    `;
  }

  drawEvent() {
    const { event, shown } = this;
    const row = (mention) => html`
      <span class="tick" onClick=${(clicked) => (clicked.stopPropagation(), click({ run: () => this.tick(mention) }, clicked))} />
      <${Snippet} mention=${mention} />
    `;
    return html`
      <${Pane} tone="long-list" title=${worded`Event`} detail=${count(event.size, "mention")} source=${sourceOf(event.topic, shown)}>
        <${Excerpt} label="The mention's document" mention=${shown} />
        <div class="lower">
          <${List}
            key=${event.id} label=${worded`The event's mentions`} items=${event.mentions} row=${row} current=${this.row}
            resting=${!this.place.inside} ticked=${({ id }) => this.ticked.has(id)} choose=${(index) => this.chooseMention(index)}
          />
        </div>
      <//>
    `;
  }
}

// While the list of topics has the focus, it takes the letters.
const leaveSelect = ({ key, currentTarget }) => key === "Escape" && currentTarget.blur();
const leaveAfterChoice = ({ currentTarget }) => currentTarget.addEventListener("change", () => currentTarget.blur(), { once: true });
