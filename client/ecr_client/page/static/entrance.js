// Before the work: signing in, and choosing a project and a name.

import { caller, hasToken, keepToken, request } from "./api.js";
import { byId, el, message, show } from "./dom.js";

function ask(title, note, ...fields) {
  return new Promise((resolve) => {
    const onsubmit = (event) => (event.preventDefault(), resolve(fields.map((field) => field.value.trim())));
    const view = message(title, note);
    view.firstChild.append(el("form.buttons", { onsubmit }, fields, el("button", {}, "Go on")));
    show(view);
    byId("view").ariaBusy = false;
    fields[0].focus();
  }).finally(() => (byId("view").ariaBusy = true));
}

async function signIn() {
  for (let note = "Paste the token that your admin gave you. This browser keeps it until you sign out."; ; ) {
    try {
      return await request("api/seat");
    } catch (error) {
      if (error.status !== 401) throw error;
      if (hasToken()) {
        note = `That did not work: ${error.message}.`;
        keepToken(null);
        continue;
      }
      const field = el("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", ariaLabel: "Token" });
      keepToken((await ask("Sign in", note, field))[0]);
    }
  }
}

export function signOut() {
  keepToken(null);
  location.assign(".");
}

// The seat to start with, or null if there is no project.
export async function enter() {
  const { home, projects, caller: known } = await signIn();
  Object.assign(caller, known);
  const asked = new URLSearchParams(location.search);
  let project = home.project || projects.find((name) => name === asked.get("project") || projects.length === 1);
  let annotator = caller.name || asked.get("annotator") || home.annotator;
  if (!project && !projects.length) {
    show(message("There is no project yet", "An admin makes one with ecr-client project add."));
    return null;
  }
  if (!project) {
    const options = projects.map((name) => el("option", { value: name }, name));
    [project] = await ask("Choose a project", "", el("select", { ariaLabel: "Project" }, options));
  }
  annotator ||= (await ask("Who is annotating?", "", el("input", { required: true, maxLength: 100, ariaLabel: "Annotator" })))[0];
  return { project, annotator, adjudicating: caller.admin && asked.has("adjudicating") };
}
