// Builds elements. Text only ever becomes a text node, so markup in a document stays text.

export const byId = (id) => document.getElementById(id);
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function el(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export function table(header, rows) {
  const row = (tag, cells) => el("tr", {}, cells.map((cell) => el(tag, {}, cell)));
  return el("table", {}, row("th", header), rows.map((cells) => row("td", cells)));
}

export function snippet(mention) {
  return [mention.before, el("mark", {}, mention.trigger), mention.after, el("small", {}, mention.document_id)];
}

export function clusterSummary(cluster, most = 2) {
  const lines = cluster.mentions.slice(0, most).map((mention) => el("div", {}, snippet(mention)));
  const more = cluster.size - lines.length;
  return [...lines, more > 0 && el("div.quiet", {}, `and ${more} more`)];
}

export function documentView(mention) {
  const above = mention.before.split("\n");
  const below = mention.after.split("\n");
  const [, lead, opening] = above.pop().match(/^(.*[.!?]["”']?\s+(?=["“]?\p{Lu}))?(.*)$/su);
  const [, closing, rest] = below.shift().match(/^(.*?(?:[.!?]["”']?(?=\s+["“]?\p{Lu})|$))(.*)$/su);
  const sentence = el("span.sentence", {}, opening, el("mark", {}, mention.trigger), closing);
  const paragraphs = (lines) => lines.filter((line) => line.trim()).map((line) => el("p", {}, line));
  return el("div.document", {}, paragraphs(above), el("p.here", {}, lead, sentence, rest), paragraphs(below));
}

export function list(items, current, choose) {
  const rows = items.map((item, index) => el("li", { ariaCurrent: index === current, onclick: () => choose(index) }, item));
  return el("ul.list", {}, rows);
}

export function pane(title, detail, source, ...content) {
  const heading = el("h2", {}, el("span", {}, title), el("span.quiet", {}, detail), el("span.quiet", {}, source));
  return el("section.pane", {}, heading, ...content);
}

export function message(title, text) {
  return el("section.pane.wide", {}, el("div.message", {}, el("h1", {}, title), el("p.quiet", {}, text)));
}

export const card = (title, ...content) => el("section", {}, el("h2", {}, title), ...content);
export const clamp = (index, items) => Math.max(0, Math.min(index, items.length - 1));

export function show(...content) {
  const scrolled = [...byId("view").querySelectorAll(".list")].map((own) => own.scrollTop);
  byId("view").replaceChildren(...content);
  for (const view of byId("view").querySelectorAll(".document")) {
    view.scrollTop = view.querySelector("mark").offsetTop - view.clientHeight * 0.42;
  }
  byId("view").querySelectorAll(".list").forEach((own, index) => {
    own.scrollTop = scrolled[index] ?? 0;
    own.querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
  });
}

export function notify(text, problem = false) {
  Object.assign(byId("notice"), { value: text, className: problem ? "problem" : "" });
}
