// For an admin: a file is dropped, the reader says what it found, and only then is the project made.

import { request, withQuery } from "../api.js";
import { count } from "../format.js";
import { perform } from "../keys.js";
import { Card, Cards, Form } from "../parts/controls.js";
import { Snippet } from "../parts/mentions.js";
import { go, View } from "../router.js";
import { html, notify, screen } from "../screen.js";
import { session } from "../session.js";

const GROUPINGS = ["auto", "topic", "subtopic", "folder", "similarity", "none"];
const READING_FIELDS = {
  split: ["Only this split", "train, dev or test"],
  columns: ["A table's own headings", "trigger=Event word, sentence=Text"],
  labels: ["Only spans with these labels", "EVENT, ACTION*"],
  user: ["Whose annotations", "a name, or * for everyone's"],
  layer: ["INCEpTION layer", ""],
  feature: ["INCEpTION feature", ""],
};

export class NewProject extends View {
  title = "New project";
  reading = {};

  async upload(path, choices) {
    if (this.file.size > session.upload_bytes) throw new Error(`The file is over the limit of ${session.upload_bytes >> 20} MiB.`);
    return request(withQuery(path, { file: this.file.name, ...this.reading, ...choices }), { method: "PUT", body: this.file, retries: false });
  }

  async read(changes) {
    this.set({ ...changes, report: null, refusal: "" });
    const refused = (error) => ({ refusal: error.message });
    await this.setWhenLoaded(this.upload("upload/preview").then((report) => ({ report }), refused));
  }

  async make(choices) {
    if (this.making) return;
    this.making = true;
    const { remarks } = await this.upload("upload/project", choices).finally(() => (this.making = false));
    await go({ view: "team", project: choices.project.trim(), adjudicating: false });
    notify(["Made the project. A starts annotating.", ...remarks].join(" "));
  }

  draw() {
    const { file, report, refusal } = this;
    const chosen = ({ target }) => target.files[0] && perform(() => this.read({ file: target.files[0] }));
    return html`
      <${Cards}>
        <${Card} title="1. The file">
          <label class="drop">
            <span><b><bdi>${file?.name ?? "Drop a corpus here"}</bdi></b></span>
            <span class="quiet">A table, JSON Lines, CoNLL, or an export of INCEpTION, Prodigy or brat. Zip a folder first.</span>
            <input type="file" aria-label="Corpus file" onClick=${({ target }) => (target.value = "")} onChange=${chosen} />
          </label>
          ${file && !report && !refusal && html`<p class="quiet">Reading…</p>`}
          ${refusal && html`<p class="warning" role="alert">${refusal}</p>`}
          ${report && drawReport(report)}
          ${file && this.drawReadingChoices()}
        <//>
        <${Card} title="2. The project">${report ? this.drawSettings() : html`<p class="quiet">Nothing is stored until you have seen what the file holds.</p>`}<//>
      <//>
    `;
  }

  drawReadingChoices() {
    return html`
      <details>
        <summary>Read it differently</summary>
        <${Form} class="settings" onSubmit=${(reading) => this.read({ reading })}>
          <label>Compare mentions within<select name="grouping">${GROUPINGS.map((name) => html`<option>${name}</option>`)}</select></label>
          ${Object.entries(READING_FIELDS).map(([name, [label, example]]) => html`<label>${label}<input name=${name} placeholder=${example} dir="auto" /></label>`)}
          <div class="buttons"><button>Read again</button></div>
        <//>
      </details>
    `;
  }

  drawSettings() {
    return html`
      <${Form} class="settings" onSubmit=${(choices) => this.make(choices)}>
        <label>Name<input name="project" required maxlength="100" dir="auto" defaultValue=${this.file.name.replace(/\.[^.]*$/, "").slice(0, 100)} /></label>
        <label>Language, as a code such as en, ar or zh<input name="language" placeholder="detected" /></label>
        <label>Ranker<select name="ranker">${session.rankers.map((name) => html`<option>${name}</option>`)}</select></label>
        <label>Members<input name="members" dir="auto" placeholder="Names, with commas between" /></label>
        <label class="check"><input type="checkbox" name="independent" />Each annotator does everything, and an adjudicator settles the differences</label>
        ${this.report.has_clusters && html`<label class="check"><input type="checkbox" name="keep_clusters" />Start from the clusters that the file has</label>`}
        <div class="buttons"><button class="yes">Make the project</button></div>
      <//>
    `;
  }
}

function drawReport({ account, counts, examples }) {
  return html`
    <div class="report" role="status">
      <p><b>${count(counts.mentions, "mention")} in ${count(counts.documents, "document")} and ${count(counts.topics, "topic")}</b></p>
      ${account.map((line) => html`<p class="quiet">${line}</p>`)}
    </div>
    <ul class="examples" aria-label="Some of the mentions">${examples.map((mention) => html`<li><${Snippet} mention=${mention} /></li>`)}</ul>
  `;
}

// A file that an admin drops on any view is read here. The browser would leave the page to show it.
document.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
document.addEventListener("drop", (event) => {
  const [file] = event.dataTransfer.files;
  if (!file) return;
  event.preventDefault();
  if (!session.caller.admin) return;
  if (event.dataTransfer.files.length > 1) return notify("Drop one file. Several go into one zip.", true);
  perform(async () => {
    if (!(screen.view instanceof NewProject)) await go({ view: "new" });
    await screen.view.read({ file });
  });
});
