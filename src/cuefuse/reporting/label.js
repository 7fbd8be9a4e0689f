// Names reach the page as JSON and are only ever set as text.
const find = (selector) => document.querySelector(selector);
const data = (element, name) => JSON.parse(element.dataset[name]);
const images = [...document.querySelectorAll("#strip img")];
const key = `cuefuse labels ${document.body.dataset.key}`;
const field = find("input");

// A browser may forbid storage. The labels then last until the page is closed.
let kept = [];
try {
  kept = JSON.parse(localStorage.getItem(key)) ?? [];
} catch {}
const given = new Map(kept);
const labels = () => [...new Map([...given, ...data(document.body, "earlier")])];
const classes = [...new Set([...data(document.body, "classes"), ...given.values()])];
let current = Math.max(0, images.findIndex((image) => !given.has(data(image, "path"))));

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function draw() {
  const [path, suggested] = ["path", "suggested"].map((name) => data(images[current], name));
  const all = labels();
  const counts = classes.map((name) => all.filter(([, label]) => label === name).length);
  find("figure img").src = images[current].src;
  find("figcaption").textContent =
    `${current + 1} of ${images.length}: ${path}` + (suggested ? `. Suggested: ${suggested}` : "");
  find("#classes").replaceChildren(
    ...classes.map((name, index) => {
      const button = element("button", ` ${name} (${counts[index]})`);
      if (index < 9) button.prepend(element("kbd", index + 1));
      button.setAttribute("aria-pressed", given.get(path) === name);
      button.addEventListener("click", () => label(name));
      return button;
    }),
  );
  find("#known").replaceChildren(...classes.map((name) => element("option", name)));
  images.forEach((image, index) => {
    image.classList.toggle("done", given.has(data(image, "path")));
    image.classList.toggle("current", index === current);
  });
  const done = document.querySelectorAll(".done").length;
  const more = all.length > done ? `, and ${all.length - done} from earlier rounds` : "";
  find("output").textContent = `${done} labelled${more}`;
  const lone = classes.filter((_, index) => counts[index] === 1);
  find("#warning").textContent = lone.length ? `To train, these need a second image: ${lone.join(", ")}` : "";
}

function move(step) {
  current = Math.min(Math.max(current + step, 0), images.length - 1);
  draw();
}

function label(name) {
  const path = data(images[current], "path");
  if (name) given.set(path, name);
  else given.delete(path);
  if (name && !classes.includes(name)) classes.push(name);
  try {
    localStorage.setItem(key, JSON.stringify([...given]));
  } catch {}
  move(name ? 1 : 0);
}

function save() {
  // An apostrophe keeps a spreadsheet from running a cell, and train drops it again.
  const isFormula = (text) => /^(\s*[=+\-@]|[\t\r])/.test(text) && !/^[+-]\d+(\.\d+)?$/.test(text);
  const cell = (text) => `"${isFormula(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
  const lines = labels().map((row) => `${row.map(cell).join(",")}\r\n`);
  const table = new Blob(["\ufeffpath,label\r\n", ...lines], { type: "text/csv" });
  Object.assign(element("a", ""), { href: URL.createObjectURL(table), download: "labels.csv" }).click();
}

function takeTyped() {
  const typed = field.value.trim().replace(/\s+/g, " ");
  field.value = "";
  field.blur();
  if (typed) label(classes.find((name) => name.toLowerCase() === typed.toLowerCase()) ?? typed);
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const suggested = data(images[current], "suggested");
  const actions =
    event.target === field
      ? { enter: takeTyped, escape: () => field.blur() }
      : {
          arrowleft: () => move(-1),
          arrowright: () => move(1),
          backspace: () => label(""),
          n: () => field.focus(),
          s: save,
          ...Object.fromEntries(classes.slice(0, 9).map((name, index) => [index + 1, () => label(name)])),
          ...(suggested && event.target === document.body ? { enter: () => label(suggested) } : {}),
        };
  if (Object.hasOwn(actions, event.key.toLowerCase())) {
    event.preventDefault();
    actions[event.key.toLowerCase()]();
  }
});
images.forEach((image, index) => image.addEventListener("click", () => move(index - current)));
find("#save").addEventListener("click", save);
draw();
