"use strict";
// Keys are a shortcut. The form works without them.
const KEYS = { pass: "P", fail: "F" };
const form = document.querySelector("form");
const radios = (test) => [...form.querySelectorAll("input[type=radio]")].filter(test);

addEventListener("keydown", (event) => {
  if (!form || event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.isComposing) return;
  if (event.key === "Enter" && !event.shiftKey) {
    event.preventDefault();
    return form.requestSubmit();
  }
  if (event.target.matches("textarea, input[type=number]")) return;
  const unanswered = (radio) => radio.name === "preference" || !form.elements[radio.name].value;
  const [radio] = radios((each) => (KEYS[each.value] ?? each.value) === event.key.toUpperCase() && unanswered(each));
  if (radio) {
    radio.checked = true;
    radio.focus();
  }
});
