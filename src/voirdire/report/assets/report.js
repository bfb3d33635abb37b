"use strict";
// The way down to the votes. Everything from the data goes in as text nodes, never as markup.
const PAGE = 200;
const dialog = document.querySelector("dialog");
let data, calls;

function load() {
  data = JSON.parse(document.getElementById("data").textContent);
  calls = data.items.flatMap((item) =>
    item.calls.map(([id, stage, condition, juror, order, prompt, vote, registered, attempts]) => (
      { id, stage, condition, juror, order, prompt, vote, registered, attempts, item })));
}

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function factor(call, name) {
  const { item } = call;
  const known = { arm: item.arm, item: item.id, text: item.names[0], rival: item.names[1] };
  return known[name] ?? (["stage", "condition", "juror", "order"].includes(name) ? call[name] : item.fields[name]);
}

const marks = (call) => [data.jurors[call.juror][1], call.registered ? "" : "UNREGISTERED"].filter(Boolean).join(" ");

function list(query) {
  const finding = query.get("finding");
  const where = [...query].filter(([name]) => name !== "finding");
  const chosen = (finding ? data.findings[finding].map((at) => calls[at]) : calls)
    .filter((call) => where.every(([name, level]) => (factor(call, name) ?? level) === level));
  const body = make("tbody");
  const more = make("button", { onclick: addPage }, "Show more");
  function addPage() {
    for (const call of chosen.slice(body.rows.length, body.rows.length + PAGE)) {
      const vote = make("a", { href: `#call?id=${call.id}` }, call.vote);
      const cells = [vote, call.item.arm, call.item.id, call.condition, call.juror, call.order, call.stage];
      body.append(make("tr", {}, ...cells.map((cell) => make("td", {}, cell)), make("td", { className: "mark" }, marks(call))));
    }
    more.hidden = body.rows.length === chosen.length;
  }
  addPage();
  const head = ["Vote", "Arm", "Item", "Condition", "Juror", "Order", "Stage", ""].map((name) => make("th", {}, name));
  const table = make("table", {}, make("thead", {}, make("tr", {}, ...head)), body);
  const partial = data.shown < data.calls ? " This file holds only some of the calls; the export has all." : "";
  return [
    make("h2", {}, ["Votes", ...query.values()].join(" · ")),
    make("p", { className: "aside" }, `${chosen.length} calls.${partial}`),
    make("div", { className: "scroll" }, table),
    more,
  ];
}

function highlighted(item, side) {
  if (!item.edits.length) return [item[side]];
  const letters = Array.from(item.text);
  let done = 0;
  const parts = item.edits.flatMap((edit) => {
    const before = letters.slice(done, edit.start).join("");
    done = edit.end;
    return [before, make("mark", { title: `${edit.site}. ${edit.type}. ${edit.note}` }, side === "text" ? edit.find : edit.replace)];
  });
  return [...parts, letters.slice(done).join("")];
}

function passage(title, parts) {
  return make("article", {}, make("h3", {}, title), make("div", { className: "passage", dir: "auto" }, ...parts));
}

function detail(call) {
  const { item } = call;
  const sides = { "text-first": ["text", "rival"], "rival-first": ["rival", "text"] }[call.order] ?? [call.order];
  const slots = { text_slot: "AB"[sides.indexOf("text")], rival_slot: "AB"[sides.indexOf("rival")] };
  const shown = sides.length > 1 ? { a: item[sides[0]], b: item[sides[1]], ...slots } : { text: item[sides[0]] };
  const values = new Map(Object.entries({ ...item.fields, source: item.source, ...shown }));
  const fill = (text) => text.replace(/\{\{ *([^{}\s]+) *\}\}/g, (whole, name) => values.get(name) ?? whole);
  const block = (title, text) => (text ? [make("h3", {}, title), make("pre", {}, text)] : []);
  const prompted = !["local", "imported", "column"].includes(data.jurors[call.juror][0]);
  const [system, user] = prompted ? data.prompts[call.prompt].map(fill) : [];
  const named = (side) => `${side} (${item.names[side === "text" ? 0 : 1]})`;
  return [
    make("h2", {}, `${call.juror} on ${item.id}: ${call.vote}`),
    make("p", { className: marks(call) ? "alarm" : "" }, marks(call)),
    make("p", { className: "aside" }, make("a", { href: "#", onclick: back }, "Back"), ` · ${item.arm} · ${call.condition} · call ${call.id}`),
    ...(item.source ? [passage("Source", [item.source])] : []),
    make("div", { className: "pair" }, ...sides.map((side, at) => passage((sides.length > 1 ? `${"AB"[at]}: ` : "") + named(side), highlighted(item, side)))),
    ...call.attempts.flatMap(([about, raw], at) => block(`Raw reply ${at + 1}: ${about}`, raw || "(no body)")),
    ...block("System prompt", system),
    ...block("Prompt", user),
  ];
}

function back(event) {
  event.preventDefault();
  history.back();
}

function route() {
  const [page, search] = location.hash.split("?");
  if (page !== "#votes" && page !== "#call") return dialog.close();
  if (!data) load();
  const query = new URLSearchParams(search);
  const parts = page === "#votes" ? list(query) : detail(calls.find((call) => call.id === query.get("id")));
  document.getElementById("view").replaceChildren(...parts);
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

addEventListener("hashchange", route);
dialog.addEventListener("close", () => { if (location.hash.includes("?")) location.hash = "closed"; });
route();
