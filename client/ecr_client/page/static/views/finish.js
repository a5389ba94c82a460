// The closing review, the audit, and the exports.

import { call, download, write } from "../api.js";
import { count, interval, moment, number, percent, worded } from "../format.js";
import { Buttons, Card, Cards, Table } from "../parts/controls.js";
import { go, View } from "../router.js";
import { html, notify } from "../screen.js";
import { hasBudget, isIndependent, keepProgress, seat, session } from "../session.js";

const FORMATS = [
  ["JSON Lines", "jsonl", "1"],
  ["CoNLL-2012", "conll", "2"],
  ["CSV", "csv", "3"],
  ["INCEpTION", "zip", "5"],
  ["CoNLL-U", "conllu", "6"],
  ["brat", "brat", "7"],
];

export const downloading = (label, key, path, query) => ({ label, keys: [key], hidden: true, run: () => download(path, query) });

export function PublishingCard({ actions }) {
  return html`
    <${Card} title="Publish">
      <p class="quiet">The datasheet is one page on how the corpus was made. It names the annotators, and holds none of the documents' text. The log has every answer.</p>
      <${Buttons} actions=${actions} />
    <//>
  `;
}

export const publishing = (logKey) => (session.caller.admin ? [downloading("Datasheet", "d", "datasheet"), downloading("Answer log", logKey, "export/log")] : []);

export class Finish extends View {
  title = "Finish";

  async load() {
    const seesResult = isIndependent() && session.caller.admin && !seat.adjudicating;
    const [overview, result] = await Promise.all([call("GetProgress"), seesResult && call("GetProgress", { seat: { ...seat, adjudicating: true } })]);
    // An admin who has not annotated has no clusters of their own.
    const exportsOwn = isIndependent() && !seat.adjudicating && (!seesResult || seat.annotator in overview.annotators);
    keepProgress(overview);
    Object.assign(this, { overview, exportsOwn, exported: (!exportsOwn && result) || overview, result: result || overview });
  }

  async start(method, queue) {
    if (method) await write(method);
    notify("");
    await go({ view: "annotate", queue });
  }

  offered() {
    const { audit, progress } = this.overview;
    const isOpen = audit && !audit.finished;
    const unplaced = progress.mentions - progress.placed;
    const why = (unplaced && `An audit needs every mention placed: ${number(unplaced)} to go.`) || (!isIndependent() && !session.caller.admin && "An admin starts the team's audit.");
    return {
      review: { label: "Review", keys: ["r"], hidden: true, run: () => this.start("StartReview", "review") },
      audit: {
        label: isOpen ? "Go on with the audit" : audit ? "Start a new audit" : "Audit",
        keys: ["t"],
        hidden: true,
        why: !isOpen && why,
        run: () => this.start(!isOpen && "StartAudit", "audit"),
      },
      formats: FORMATS.map(([label, format, key]) => downloading(label, key, `export/${format}`, this.exportsOwn ? { annotator: seat.annotator } : {})),
      publishing: publishing("4"),
    };
  }

  actions() {
    return Object.values(this.offered()).flat();
  }

  draw() {
    const { review, audit, formats, publishing } = this.offered();
    const { overview, exported, result } = this;
    const whose = this.exportsOwn ? "Your own clusters" : isIndependent() ? "The adjudicated clusters" : "The project's clusters";
    const open = [
      result.disagreements > 0 && `${count(result.disagreements, "disagreement")} to settle`,
      exported.skipped > 0 && count(exported.skipped, "skipped pair"),
    ].filter(Boolean);
    return html`
      <${Cards}>
        <${Card} title="Review">
          <p class="quiet">50 questions: the pairs that were skipped, then the likeliest merges that no one has ruled out, judged now that the ${worded`events`} are whole.</p>
          ${overview.skipped > 0 && html`<p>Waiting for it: ${count(overview.skipped, "skipped pair")}.</p>`}
          <${Buttons} actions=${[review]} />
        <//>
        <${Card} title="Audit">
          <p class="quiet">The ranker cannot ask about links that it does not see. To measure them, check a random sample of 100 mentions against every earlier ${worded`event`}. You may stop at any point.</p>
          ${hasBudget() && html`<p class="quiet">Between those, it asks about a sample of the links that the model made, to measure how many are right.</p>`}
          ${audit.why && html`<p>${audit.why}</p>`}
          <${Buttons} actions=${[audit]} />
        <//>
        <${Card} title="Export">
          <p>${whose}: ${count(exported.progress.placed, "mention")} in ${count(exported.progress.clusters, worded`event`)}.</p>
          ${hasBudget() && html`<p class="quiet">Links that no one has confirmed are exported as model-labelled.</p>`}
          ${open.length > 0 && html`<p class="warning">Still open: ${open.join(", and ")}.</p>`}
          ${this.exportsOwn && session.caller.admin && html`<p class="quiet">For the adjudicated clusters, press G first.</p>`}
          <${Buttons} actions=${formats} />
        <//>
        ${publishing.length > 0 && html`<${PublishingCard} actions=${publishing} />`}
        <${AuditsCard} audits=${overview.audits} />
      <//>
    `;
  }
}

export function AuditsCard({ audits }) {
  if (!audits.length) return null;
  const row = (audit) => {
    const hasResult = audit.checked > 0 || !audit.sampled;
    const remarks = [!audit.sampled && "nothing to sample: every pair has had a no", !audit.finished && "not finished", audit.out_of_date && "out of date"];
    return [
      moment(audit.time),
      audit.annotator + (audit.of_own ? ", of their own clusters" : ""),
      `${number(audit.checked)} of ${number(audit.sampled)}`,
      number(audit.missed),
      hasResult ? html`<b>${percent(audit.recall)}</b>` : "–",
      hasResult ? `${percent(audit.recall_low)} to ${percent(audit.recall_high)}` : "–",
      ...(hasBudget() ? [audit.precision ? interval(audit.precision) : "–"] : []),
      remarks.filter(Boolean).join("; ") || "current",
    ];
  };
  const header = ["Begun", "By", "Checked", "Missed links", "Recall", "95% interval", ...(hasBudget() ? ["Precision of the model's links"] : []), "State"];
  return html`<${Card} title="Audited recall" wide><${Table} label="Audits" header=${header} rows=${audits.toReversed().map(row)} /><//>`;
}
