"use strict";
// The way down to the votes. Everything from the data goes in as text nodes, never as markup.
const PAGE = 200;
const dialog = document.querySelector("dialog");
const view = document.getElementById("view");
let data, calls, units;

function load() {
  data = JSON.parse(document.getElementById("data").textContent) ?? { items: [], findings: {}, counts: {} };
  calls = data.items.flatMap((item, place) =>
    item.calls.map(([id, stage, condition, juror, order, prompt, vote, registered, wrong, attempts]) => (
      { id, stage, condition, juror, order, prompt, vote, registered, wrong, attempts, item, place })));
  units = groupBy(calls, (call) => [call.place, call.condition, call.juror, call.stage]);
  for (const unit of units) for (const call of unit) call.unit = unit;
}

function groupBy(things, key) {
  const groups = new Map();
  for (const thing of things) {
    const name = JSON.stringify(key(thing));
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(thing);
  }
  return [...groups.values()];
}

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const own = (table, key) => (Object.hasOwn(table, key) ? table[key] : undefined);
const isPair = (call) => call.order.endsWith("-first");
const marks = (call) => [data.jurors[call.juror][1], call.registered ? "" : "UNREGISTERED"].filter(Boolean).join(" ");

function levels(call, name) {
  const { item } = call;
  if (name === "candidate") return item.names;
  const known = { arm: item.arm, item: item.id, row: item.row, cluster: item.cluster, text: item.names[0], rival: item.names[1] };
  const ofCall = ["stage", "condition", "juror", "order"].includes(name);
  return [own(known, name) ?? (ofCall ? call[name] : own(item.fields, name) ?? "")];
}

function sideName(item, side) {
  if (item.edits.length) return side === "text" ? "the intact text" : "the edited copy";
  const name = item.names[side === "text" ? 0 : 1];
  return name === side ? `the column "${name}"` : name;
}

function voteName(call) {
  if (isPair(call)) return ["text", "rival"].includes(call.vote) ? sideName(call.item, call.vote) : call.vote.replace("none", "neither");
  return call.item.names[1] ? `${sideName(call.item, call.order)}: ${call.vote}` : call.vote;
}

// Lists. An entry is the calls of one thing that was counted.

const ONLY = {
  wrong: (call) => call.wrong,
  "changed with the order": (call) => isPair(call) && new Set(call.unit.map((each) => each.vote).filter((vote) => !["void", "owed"].includes(vote))).size > 1,
  void: (call) => call.vote === "void",
};
const COLUMNS = ["item", "juror", "arm", "condition", "stage"];

function entriesOf(query) {
  if (query.has("count")) {
    const count = own(data.counts, query.get("count"));
    return count && { title: count.title, total: count.total, entries: count.groups.map((group) => group.map((at) => calls[at])) };
  }
  const fixed = [...query].filter(([name]) => name.startsWith("is."));
  const read = query.has("finding") ? own(data.findings, query.get("finding"))?.map((at) => calls[at]) : calls;
  const chosen = read?.filter((call) => fixed.every(([name, level]) => levels(call, name.slice(3)).includes(level)));
  if (!chosen || (!chosen.length && data.shown === data.calls)) return undefined;
  const title = [query.get("finding")?.replace(/^\+/, ""), ...fixed.map(([, level]) => level)].filter(Boolean).join(", ");
  return { title: title || "All the votes", entries: groupBy(chosen, (call) => [call.place, call.condition, call.juror, call.stage]) };
}

function wordsOf(call) {
  const { item } = call;
  call.words ??= [item.id, item.source, item.text, item.rival, ...Object.values(item.fields), ...call.attempts.map(([, raw]) => said(raw))].join("\n").toLowerCase();
  return call.words;
}

function narrowed(entries, query) {
  const words = (query.get("search") ?? "").toLowerCase();
  const wanted = [...query].filter(([name]) => name.startsWith("by."));
  const only = own(ONLY, query.get("only")) ?? (() => true);
  const fits = (call) => only(call) && wanted.every(([name, level]) => levels(call, name.slice(3)).includes(level)) && (!words || wordsOf(call).includes(words));
  const kept = entries.filter((entry) => entry.some(fits));
  const by = query.get("sort");
  const key = ([call]) => (by === "vote" ? voteName(call) : levels(call, by)[0]);
  const { compare } = new Intl.Collator("en", { numeric: true });
  return by ? kept.sort((one, other) => compare(key(one), key(other))) : kept;
}

function controls(entries, query, redraw) {
  function change(name, value) {
    if (value) query.set(name, value); else query.delete(name);
    history.replaceState(null, "", `#votes?${query}`);
    redraw();
  }
  function choice(label, name, values, nothing) {
    const options = ["", ...values].map((value) => make("option", { value, selected: value === (query.get(name) ?? "") }, value || nothing));
    return make("label", {}, label, make("select", { name, onchange: (event) => change(name, event.target.value) }, ...options));
  }
  const listed = entries.flat();
  const fields = new Set([...new Set(listed.map((call) => call.item))].flatMap((item) => Object.keys(item.fields)));
  const factors = [...COLUMNS.slice(1), ...fields].map((name) => [name, [...new Set(listed.flatMap((call) => levels(call, name)))].filter(Boolean)]);
  const useful = factors.filter(([name, values]) => values.length > 1 && (COLUMNS.includes(name) || values.length <= 30)).slice(0, 10);
  const search = make("input", { type: "search", name: "search", value: query.get("search") ?? "", oninput: () => change("search", search.value) });
  return make("div", { className: "controls" },
    make("label", {}, "Search", search),
    choice("Only", "only", Object.keys(ONLY), "any"),
    ...useful.map(([name, values]) => choice(name, `by.${name}`, values, "any")),
    choice("Sort by", "sort", [...COLUMNS, "vote"], "plan"));
}

function entryRows(entry, columns) {
  return make("tbody", {}, ...groupBy(entry, (call) => [call.place, call.condition, call.juror, call.stage]).map((unit) => {
    const [call] = unit;
    const address = `#unit?${new URLSearchParams({ call: call.id, arm: call.item.arm, item: call.item.id })}`;
    const notes = [...Object.keys(ONLY).slice(0, 2).filter((name) => unit.some(ONLY[name])), marks(call)];
    const cells = [make("a", { href: address }, call.item.id), unit.map(voteName).join(", then "), ...columns.map((name) => levels(call, name)[0])];
    return make("tr", {}, ...cells.map((cell) => make("td", {}, cell)), make("td", { className: "mark" }, notes.filter(Boolean).join("; ")));
  }));
}

function list(query) {
  const found = entriesOf(query);
  if (!found) return stale();
  const { title, entries, total = entries.length } = found;
  const columns = COLUMNS.slice(1).filter((name) => name === "juror" || new Set(entries.flat().map((call) => levels(call, name)[0])).size > 1);
  const head = make("thead", {}, make("tr", {}, ...["item", "votes", ...columns, ""].map((name) => make("th", {}, name))));
  const [table, status] = [make("table", {}), make("p", { id: "listed", className: "aside" })];
  const more = make("button", { onclick: () => extend(PAGE) }, "Show more");
  let kept;
  function extend(size) {
    const shown = table.tBodies.length;
    table.append(...kept.slice(shown, shown + size).map((entry) => entryRows(entry, columns)));
    more.hidden = shown + size >= kept.length;
  }
  function draw(size = PAGE) {
    kept = narrowed(entries, query);
    table.replaceChildren(head);
    extend(size);
    const partial = entries.length < total || (!query.has("count") && data.shown < data.calls);
    status.textContent = `${total.toLocaleString("en")} in all.${kept.length < entries.length ? ` ${kept.length.toLocaleString("en")} match.` : ""}${
      partial ? " This file holds only some of the calls; the export has all." : ""}`;
  }
  draw(Math.max(PAGE, history.state?.size ?? 0));
  return [make("h2", {}, title), controls(entries, query, draw), status, make("div", { className: "scroll" }, table), more];
}

// One unit: both orders together, with what the juror saw.

function highlighted(item, side) {
  if (!item.edits.length) return [item[side]];
  const letters = Array.from(item.text);
  let done = 0;
  const parts = item.edits.flatMap((edit, at) => {
    const before = letters.slice(done, edit.start).join("");
    done = edit.end;
    const mark = make("mark", {}, side === "text" ? edit.find : edit.replace);
    mark.dataset.edit = at + 1;
    return [before, mark];
  });
  return [...parts, letters.slice(done).join("")];
}

const passage = (title, parts) => make("article", {}, make("h3", {}, title), make("div", { className: "passage", dir: "auto" }, ...parts));
const folded = (title, text) => (text ? [make("details", {}, make("summary", {}, title), make("pre", {}, text))] : []);

function said(raw) {
  try {
    const line = JSON.parse(raw);
    const body = line.response?.body ?? line;
    const content = body.choices?.[0]?.message?.content ?? body.content ?? raw;
    return Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : String(content);
  } catch {
    return raw;
  }
}

function oneOrder(call) {
  const { item } = call;
  const sides = { "text-first": ["text", "rival"], "rival-first": ["rival", "text"] }[call.order] ?? [call.order];
  const slots = { text_slot: "AB"[sides.indexOf("text")], rival_slot: "AB"[sides.indexOf("rival")] };
  const shown = isPair(call) ? { a: item[sides[0]], b: item[sides[1]], ...slots } : { text: item[sides[0]] };
  const values = new Map(Object.entries({ ...item.fields, source: item.source, ...shown }));
  const fill = (text) => text.replace(/\{\{ *([^{}\s]+) *\}\}/g, (whole, name) => values.get(name) ?? whole);
  const prompted = !["local", "imported", "column", "person"].includes(data.jurors[call.juror][0]);
  const [system, user] = prompted ? data.prompts[call.prompt].map(fill) : [];
  const [, last] = call.attempts.at(-1) ?? [];
  return make("article", { className: "order" },
    make("h3", {}, isPair(call) ? `With ${sideName(item, sides[0])} as A, and ${sideName(item, sides[1])} as B` : "Judged alone"),
    make("p", {}, make("strong", {}, `${isPair(call) ? "Chose: " : ""}${voteName(call)}`), call.attempts.length || call.vote === "owed" ? "" : " (decided without asking)"),
    ...(last ? [make("pre", {}, said(last))] : []),
    ...call.attempts.flatMap(([about, raw], at) => folded(`Raw reply ${at + 1}: ${about}`, raw || "(no body)")),
    ...folded("System prompt", system),
    ...folded("Prompt", user));
}

function detail(query) {
  const fits = (name, value) => !query.has(name) || query.get(name) === value;
  const id = query.get("call") ?? query.get("id");
  const call = calls.find((each) => each.id === id && fits("arm", each.item.arm) && fits("item", each.item.id));
  if (!call) return stale();
  const { item } = call;
  const [provider] = data.jurors[call.juror];
  const wasShown = provider === "local" || /\{\{ *source *\}\}/.test(data.prompts[call.prompt].join(" "));
  const elsewhere = ["imported", "column"].includes(provider);
  const unseen = item.source && !wasShown && !elsewhere ? [make("p", { className: "aside" }, "The juror was not shown the source.")] : [];
  const edits = item.edits.map((edit) => make("li", {}, `${edit.type}: “${edit.find}” became “${edit.replace}”. ${edit.note}`));
  return [
    make("h2", {}, `${call.juror} on ${item.id}`),
    ...(marks(call) ? [make("p", { className: "alarm" }, marks(call))] : []),
    make("p", { className: "aside" }, `Arm ${item.arm}, condition ${call.condition}, stage ${call.stage}.${elsewhere ? " What the juror saw was not recorded." : ""}`),
    ...(item.source && !unseen.length ? [passage("Source", [item.source])] : unseen),
    make("div", { className: "pair" }, ...["text", "rival"].slice(0, item.names[1] ? 2 : 1).map((side) => passage(sideName(item, side), highlighted(item, side)))),
    ...(edits.length ? [make("h3", {}, "The marked edits. The juror saw no marks."), make("ol", { className: "edits" }, ...edits)] : []),
    make("div", { className: "pair" }, ...call.unit.map(oneOrder)),
  ];
}

function stale() {
  const advice = "It may be from an earlier version of this report. ";
  return [make("h2", {}, "This link leads nowhere"), make("p", {}, advice, make("a", { href: "#votes?" }, "See all the votes."))];
}

function route() {
  const [, page, search] = location.hash.match(/^#(votes|unit|call)\?(.*)/s) ?? [];
  if (!page) return dialog.close();
  if (!data) load();
  view.replaceChildren(...(page === "votes" ? list : detail)(new URLSearchParams(search)));
  if (!dialog.open) dialog.showModal();
  view.focus();
  view.scrollTop = history.state?.top ?? 0;
}

// Back returns to the same place in a list.
view.addEventListener("click", (event) => {
  if (event.target.closest("a")) history.replaceState({ top: view.scrollTop, size: view.querySelectorAll("tbody").length }, "");
});
document.getElementById("back").addEventListener("click", () => history.back());
dialog.addEventListener("close", () => { if (!dialog.open && location.hash.includes("?")) location.hash = "closed"; });
addEventListener("hashchange", route);
route();
