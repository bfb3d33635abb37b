"use strict";
// The form works without this script, which adds keys, drafts, and the switch between long passages.
const KEYS = { p: "pass", f: "fail", a: "A", b: "B", n: "N" };
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
let sending = false;

// Drafts. Each belongs to one item, as it stood when it was shown.
const fields = () => all("#answer :is(input:not([type=hidden]), textarea)");
const draftName = () => `${one("[name=ticket]").value} ${one("[name=replaces]").value}`;

function changed() {
  one("#unsent").textContent = "Not sent yet.";
  try {
    sessionStorage[draftName()] = JSON.stringify(Object.fromEntries(new FormData(one("#answer"))));
  } catch { /* A browser may forbid storage. The answer is still on the page. */ }
}

function takeDraft() {
  try {
    const draft = JSON.parse(sessionStorage[draftName()]);
    sessionStorage.removeItem(draftName());
    return draft;
  } catch {
    return null;
  }
}

function restoreDraft() {
  const draft = takeDraft();
  if (!draft) return;
  for (const field of fields()) {
    if (field.type === "radio") field.checked = draft[field.name] === field.value;
    else field.value = draft[field.name];
  }
  changed();
}

// Sending. The page is left only once the answer is saved.
async function send(event) {
  event.preventDefault();
  if (sending) return;
  const body = new URLSearchParams(new FormData(event.target));
  event.target.inert = sending = true;
  try {
    const reply = await fetch(location.href, { method: "POST", body, signal: AbortSignal.timeout(20000) });
    if (reply.ok && reply.redirected) {
      takeDraft();
      return location.assign(reply.url);
    }
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (!page.querySelector("#fault")) throw new Error("not the server's own refusal");
    takeDraft();
    one("main").replaceWith(page.querySelector("main"));
    layOut();
    // The saved answer stands beside the refusal, which is where the person is looking.
    if (one("#saved")) one("#fault").after(one("#saved"));
  } catch {
    Object.assign(one("#fault"), {
      hidden: false, textContent: "Not saved: the server cannot be reached. Your answer is still here. Send it again in a moment.",
    });
    // People press Back after a failure, and expect to find their answer.
    if (!history.state) history.pushState("failed", "");
  }
  event.target.inert = sending = false;
  one("#fault").scrollIntoView({ block: "center" });
}

// Keys. Digits join while they still make a score, so that 1 and 0 give 10.
const radio = (name, value) => fields().find((each) => each.type === "radio" && each.name === name && each.value === value);
const unanswered = () => fields().find((each) => each.required && !one("#answer").elements[each.name].value);
let typed = null;

function choose(button) {
  if (!button) return;
  button.checked = true;
  button.scrollIntoView({ block: "nearest" });
  changed();
}

function typeScore(key) {
  const next = unanswered();
  if (next?.type === "number") return next.focus();
  const continues = typed && radio(typed.name, typed.digits + key);
  typed = continues ? { name: typed.name, digits: typed.digits + key } : { name: next?.name ?? "preference", digits: key };
  choose(radio(typed.name, typed.digits));
}

function press(event) {
  if (!one("#answer") || sending || event.altKey || event.repeat || event.isComposing) return;
  const held = event.ctrlKey || event.metaKey;
  if (event.key === "Enter") {
    if (!held && event.target.matches("textarea, a, button")) return;
    event.preventDefault();
    return one("#answer").requestSubmit();
  }
  if (held || event.target.matches("textarea")) return;
  if (/^[0-9-]$/.test(event.key)) return event.target.matches("[type=number]") || typeScore(event.key);
  if (event.key === " " && typed) event.preventDefault();
  if (event.key !== "Shift") typed = null;
  const value = KEYS[event.key.toLowerCase()];
  if (!value) return;
  event.preventDefault();
  choose(radio(unanswered()?.name, value) ?? radio("preference", value));
}

// Passages that fit neither side by side nor on one screen take turns, at the same place in the text.
function layOut() {
  if (!one("#switch")) return;
  one("#passages").classList.remove("switching");
  const [a, b] = all("#passages article").map((each) => each.getBoundingClientRect());
  one("#passages").classList.toggle("switching", a.left === b.left && b.bottom - a.top > 0.8 * innerHeight);
}

function read(name) {
  const eye = one("#switch").getBoundingClientRect().bottom, before = one(".current").getBoundingClientRect();
  for (const each of all("#switch button")) each.setAttribute("aria-pressed", each.value === name);
  for (const each of all("#passages article")) each.classList.toggle("current", each.contains(one(`#${name}`)));
  const after = one(".current").getBoundingClientRect();
  if (before.top < eye) scrollBy(0, after.top + after.height * (eye - before.top) / before.height - eye);
}

let width = innerWidth;
addEventListener("resize", () => {
  if (width !== innerWidth) layOut();
  width = innerWidth;
});
addEventListener("click", (event) => {
  typed = null;
  if (event.target.matches("#switch button")) read(event.target.value);
});
// The wheel would change a number that has the focus.
addEventListener("wheel", () => one("[type=number]:focus")?.blur(), { passive: true });
addEventListener("input", changed);
addEventListener("keydown", press);
addEventListener("submit", send);
addEventListener("pageshow", (event) => event.persisted && location.reload());
if (one("#waiting")) {
  setInterval(async () => {
    const page = await fetch(location.href).then((reply) => reply.text()).catch(() => "");
    if (page.includes('id="progress"') && !new DOMParser().parseFromString(page, "text/html").querySelector("#waiting")) location.reload();
  }, 2000);
}
layOut();
restoreDraft();
