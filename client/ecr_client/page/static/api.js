// Calls to the page's server.

import { notify } from "./dom.js";

export const seat = { project: "", annotator: "", adjudicating: false };

const RETRY_MS = 700;
const WRITES = ["AnswerQuestion", "Undo", "MoveMentions", "MergeClusters", "StartReview", "StartAudit", "LabelItem"];

// Keeps trying while the server is away. A write keeps its request id, so it is applied once.
export async function request(path, options) {
  for (let attempt = 0; ; attempt += 1) {
    let response, body;
    try {
      response = await fetch(path, options);
      body = await response.text();
    } catch {
      response = null;
    }
    if (response && response.status !== 503) {
      if (attempt) notify("Connected again.");
      const isJson = response.headers.get("content-type")?.includes("json");
      if (response.ok) return JSON.parse(body);
      throw Object.assign(new Error(isJson ? JSON.parse(body).error : body), { status: response.status });
    }
    notify("The server is not answering. Trying again; nothing is lost while this page stays open.", true);
    await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
}

export function call(method, fields = {}) {
  const id = WRITES.includes(method) ? { request_id: crypto.getRandomValues(new Uint32Array(4)).join("-") } : {};
  const body = JSON.stringify({ seat, ...fields, ...id });
  return request(`api/${method}`, { method: "POST", headers: { "content-type": "application/json" }, body });
}

export async function mentionInDocument(id) {
  return (await call("GetMention", { mention_id: id })).mention;
}
