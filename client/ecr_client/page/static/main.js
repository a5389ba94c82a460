// The header: which view is open, and who is working.

import { offer, openDialog, perform, performWhenFree, showKeys } from "./actions.js";
import { call, caller, seat } from "./api.js";
import { openClusters } from "./clusters.js";
import { byId, el, notify } from "./dom.js";
import { enter, signOut } from "./entrance.js";
import { openFinish } from "./finish.js";
import { forgetAnswers, openQuestions } from "./questions.js";
import { openItems, openResults } from "./relations.js";

const COREFERENCE = { questions: openQuestions, clusters: openClusters, finish: openFinish };
const DISCOURSE = { questions: openItems, finish: openResults };
let views = COREFERENCE;

async function go(view, options) {
  const tab = (name, label, key, own) => ({ label, keys: [key], pressed: view === name, run: () => (notify(""), go(name, own)) });
  offer("tabs", [tab("questions", "Annotate", "a", "QUEUE_MAIN"), views.clusters && tab("clusters", "Events", "e"), tab("finish", "Finish", "f")]);
  offer("actions", []);
  await views[view](go, options);
}

// The seat is kept in the address, so that a reload or a bookmark resumes as the same person.
async function sitDown(change) {
  const wanted = { ...seat, ...change };
  const { settings } = await call("GetProgress", { seat: wanted });
  const independent = settings.teamwork === "TEAMWORK_INDEPENDENT";
  views = settings.discourse ? DISCOURSE : COREFERENCE;
  Object.assign(seat, wanted);
  history.replaceState(null, "", `?${new URLSearchParams({ project: seat.project, annotator: seat.annotator, ...(seat.adjudicating && { adjudicating: 1 }) })}`);
  offer("seat", [
    independent && caller.admin && { label: "Adjudicate", keys: ["g"], pressed: seat.adjudicating, run: () => sitDown({ adjudicating: !seat.adjudicating }) },
    { label: caller.name ? "Sign out" : "Change annotator", short: seat.annotator, keys: ["w"], run: caller.name ? askToLeave : askName },
    { label: "Keys", keys: ["?"], run: showKeys },
  ]);
  forgetAnswers();
  await go("questions");
}

function askName() {
  const name = el("input", { value: seat.annotator, required: true, maxLength: 100, ariaLabel: "Annotator" });
  const onsubmit = () => performWhenFree(() => sitDown({ annotator: name.value.trim(), adjudicating: false }));
  openDialog(el("h2", {}, "Who is annotating?"), el("form.buttons", { method: "dialog", onsubmit }, name, el("button", {}, "Go on")));
  name.select();
}

function askToLeave() {
  const leave = el("form.buttons", { method: "dialog", onsubmit: signOut }, el("button", {}, "Sign out"));
  openDialog(el("h2", {}, `Signed in as ${caller.name}`), leave);
}

perform(async () => {
  const first = await enter();
  if (!first) return;
  byId("project").textContent = first.project;
  document.title = `${first.project} · ecr`;
  await sitDown(first);
});
