// Who is working on what, and what this tab has shown them.

export const seat = { project: "", annotator: "", adjudicating: false };

export const session = {
  caller: { name: "", admin: false },
  home: { project: "", annotator: "" },
  projects: [],
  rankers: [],
  settings: null,
  topics: [],
  // An edit or an undo names this state, and is refused if another tab has changed what it rests on.
  progress: null,
  steps: [],
  undone: [], // what Redo would do again, the latest last
  held: null, // mentions on their way to another event
};

export const isDiscourse = () => Boolean(session.settings?.discourse);
export const isIndependent = () => session.settings?.teamwork === "TEAMWORK_INDEPENDENT";
export const hasBudget = () => session.settings?.pruning?.budget !== undefined;
export const language = () => session.settings?.ranker?.language || undefined;

export function keepProgress({ progress, steps = [] }) {
  Object.assign(session, { progress, steps });
}
