// The frame around every view: the tabs, who is working, the buttons, the notice and the progress.

import { call, keepToken, request, withQuery } from "./api.js";
import { count, duration, interval, number, worded } from "./format.js";
import { isEarly, isSlow, offerActions, perform } from "./keys.js";
import { ask, Button, Dialog, Key, Message } from "./parts/controls.js";
import { go, startRouting } from "./router.js";
import { html, notify, openDialog, redraw, screen } from "./screen.js";
import { isDiscourse, isIndependent, seat, session } from "./session.js";
import { Documents } from "./views/documents.js";
import { Events } from "./views/events.js";
import { Finish } from "./views/finish.js";
import { History } from "./views/history.js";
import { Items, Results } from "./views/items.js";
import { Labelling } from "./views/labelling.js";
import { NewProject } from "./views/new_project.js";
import { Naming, Projects, SignIn } from "./views/projects.js";
import { Questions } from "./views/questions.js";
import { Team } from "./views/team.js";

// By their names in the address: the label, the key and the view. Those that the person's role lacks are left out.
function tabs() {
  if (!session.settings) return {};
  const { admin } = session.caller;
  const team = admin && { team: ["Team", "Shift+t", Team] };
  if (isDiscourse()) return { annotate: ["Annotate", "a", Labelling], items: ["Items", "h", Items], ...(admin && { finish: ["Finish", "f", Results] }), ...team };
  return {
    annotate: ["Annotate", "a", Questions],
    events: [worded`Events`, "e", Events],
    documents: ["Documents", "o", Documents],
    history: ["History", "h", History],
    finish: ["Finish", "f", Finish],
    ...team,
  };
}

function viewNamed(name) {
  if (name === "new" && session.caller.admin) return NewProject;
  if (name === "projects" || !seat.project) return Projects;
  if (!seat.annotator) return Naming;
  return (Object.hasOwn(tabs(), name) ? tabs()[name] : tabs().annotate)[2];
}

// Documents opens at the mention that is on the screen. Events does too, or else among those that a held one can join.
function placeFor(view) {
  const mention = screen.view.loaded ? screen.view.mentionInFocus() : null;
  if (view === "documents") return { view, document: mention?.document_id, mention: mention?.id };
  if (view === "events" && session.held) return { view, topic: session.held.event.topic };
  if (view === "events" && !(screen.view instanceof Questions)) return { view, mention: mention?.id };
  return { view };
}

const leaving = (label, key, place) => ({ label, keys: [key], anytime: true, run: () => (notify(""), go(place())) });

function tabActions() {
  return Object.entries(tabs()).map(([view, [label, key, kind]]) => ({ ...leaving(label, key, () => placeFor(view)), current: screen.view instanceof kind }));
}

const projectAction = () => ({ ...leaving("Projects", "p", () => ({ view: "projects" })), short: seat.project || "ecr", style: "project" });

function seatActions() {
  const { name, admin } = session.caller;
  const { view } = screen.view.place;
  const adjudicate = leaving("Adjudicate", "g", () => ({ view: view === "finish" ? view : "annotate", adjudicating: !seat.adjudicating }));
  const changing = name ? { label: "Sign out", run: askToLeave } : { label: "Change annotator", run: askName };
  return [
    isIndependent() && admin && { ...adjudicate, pressed: seat.adjudicating },
    session.settings && { label: "Guidelines", keys: ["i"], run: showGuidelines },
    seat.annotator && { ...changing, short: seat.annotator, style: "person", keys: ["w"] },
    { label: "Keys", keys: ["?"], run: showKeys },
  ].filter(Boolean);
}

const viewActions = () => (screen.view?.loaded ? screen.view.actions().filter(Boolean) : []);
const frameActions = () => (screen.view ? [...tabActions(), projectAction(), ...seatActions()] : []);

async function showGuidelines() {
  const { text } = await call("GetGuidelines");
  const none = `This project has no guidelines yet.${session.caller.admin ? " Write them under Team." : ""}`;
  openDialog("Guidelines", text ? html`<p class="guidelines">${text}</p>` : html`<p class="quiet">${none}</p>`);
}

function showKeys() {
  const row = ({ label, keys }) => html`<div><dt><bdi>${label}</bdi></dt><dd>${keys.map((key) => html`<${Key} name=${key} />`)}</dd></div>`;
  const group = (title, actions) => actions.length > 0 && html`<section><h3>${title}</h3><dl>${actions.filter(({ keys }) => keys.length).map(row)}</dl></section>`;
  openDialog("Keys", html`<div class="keys">${group("In this view", viewActions())}${group("Everywhere", frameActions())}</div>`);
}

function askName() {
  ask({ title: "Who is annotating?", label: "Annotator", value: seat.annotator, then: (annotator) => go({ annotator, adjudicating: false }) });
}

function askToLeave() {
  function signOut() {
    keepToken(null);
    sessionStorage.clear();
    location.assign(".");
  }
  openDialog(`Signed in as ${session.caller.name}`, html`<button type="button" autofocus onClick=${signOut}>Sign out</button>`);
}

function Progress({ placed, mentions, recall, seconds_left: secondsLeft, questions_left: left, expected_conll_f1: quality, unconfirmed_documents: unconfirmed }) {
  const { budget } = session.settings?.pruning ?? {};
  const [done, all] = left === undefined ? [placed, mentions] : [Math.max(budget - left, 0), Math.max(budget, left)];
  const parts = [
    left === undefined ? `${number(done)} of ${number(all)}` : `${count(left, "question")} left`,
    unconfirmed && `${count(unconfirmed, "document")} to confirm`,
    secondsLeft && `about ${duration(secondsLeft)} left`,
    recall && `estimated recall ${interval(recall)}`,
    quality && `estimated CoNLL F1 ${(100 * quality).toFixed(1)}`,
  ];
  return html`
    <div id="progress">
      <progress aria-label="Done" max=${all || 1} value=${done} />
      <span>${parts.filter(Boolean).join(" · ")}</span>
    </div>
  `;
}

function ViewContent({ view }) {
  if (view.failure) return html`<${Message} title="This cannot be shown" text=${view.failure} />`;
  return view.loaded ? view.draw() : view.drawWaiting();
}

function drawPage() {
  const { view, notice, dialog, signIn } = screen;
  const working = view && !signIn;
  const buttons = working ? viewActions().filter(({ hidden }) => !hidden) : [];
  return html`
    <header>
      <h1 class="unseen">${signIn ? "Sign in" : (view?.title ?? "ecr")}</h1>
      ${working
        ? html`
            <${Button} action=${projectAction()} />
            <nav aria-label="Views">${tabActions().map((action) => html`<${Button} action=${action} aria-current=${action.current ? "page" : undefined} />`)}</nav>
            <div id="seat">${seatActions().map((action) => html`<${Button} action=${action} />`)}</div>
          `
        : html`<b class="project">ecr</b>`}
    </header>
    <main id="view" data-early=${isEarly()} class=${signIn ? "" : !view?.loaded ? "loading" : isSlow() ? "slow" : ""}>
      ${signIn ? html`<${SignIn} ...${signIn} />` : view && html`<${ViewContent} key=${view.key} view=${view} />`}
    </main>
    <footer>
      <div id="actions">${buttons.map((action) => [action.group && html`<span class="group">${action.group}</span>`, html`<${Button} action=${action} />`])}</div>
      <div class="status">
        <output id="notice" class=${notice.problem ? "problem" : undefined} aria-live="polite">${notice.text}</output>
        ${working && session.progress && html`<${Progress} ...${session.progress} />`}
      </div>
    </footer>
    ${dialog && html`<${Dialog} key=${dialog} dialog=${dialog} />`}
  `;
}

offerActions(() => [...viewActions(), ...frameActions()]);
redraw({ draw: drawPage });
perform(async () => {
  Object.assign(session, await request("api/seat"));
  await startRouting(viewNamed);
  // The first comparison of the annotators' clusters is the slow one, so it is made before Finish or Team needs it.
  if (isIndependent() && session.caller.admin) request(withQuery("api/status")).catch(() => {});
});
