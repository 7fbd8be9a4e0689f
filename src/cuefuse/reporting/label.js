const find = (selector) => document.querySelector(selector);
const task = data(document.body, "task");
const images = [...document.querySelectorAll("#strip img")];
const field = find("#name");
const storage = openStorage(task.key);
const changes = [];
let renaming = null;

// A class keeps its id, and so its key, when it is renamed. Ids sort in order of creation.
const classIds = () => [
  ...task.classes.map((_, index) => `known ${index}`),
  ...storage.keys().filter((key) => key.startsWith("new ")).sort(),
];
const nameOf = (id) => storage.get(id) ?? task.classes[id.replace("known ", "")];
const isMultilabel = () => storage.get("multilabel") ?? task.multilabel;
const imageKey = (image) => `image ${image.dataset.hash}`;
const namesOf = (ids) => [...new Set(ids.map(nameOf).filter(Boolean))];
// Null while an image has no label. In a multi-label task, an empty list is a label.
const labelsOf = (image) => storage.get(imageKey(image)) && namesOf(storage.get(imageKey(image)));
const renamed = (names) => namesOf(names.map((name) => `known ${task.classes.indexOf(name)}`));
const idOf = (name) =>
  classIds().find((id) => nameOf(id) === name) ??
  classIds().find((id) => nameOf(id).toLowerCase() === name.toLowerCase());
let current = Math.max(0, images.findIndex((image) => !labelsOf(image)));

function rows() {
  const earlier = task.rows.map((row) => ({ ...row, labels: renamed(row.labels), uncertain: renamed(row.uncertain) }));
  const given = images.filter(labelsOf).map((image) => ({
    path: data(image, "path"),
    hash: image.dataset.hash,
    labels: labelsOf(image),
    uncertain: [],
    cells: task.new_cells,
  }));
  return [...earlier, ...given];
}

function draw() {
  const [path, suggested] = ["path", "suggested"].map((name) => data(images[current], name));
  const [all, ids, chosen] = [rows(), classIds(), labelsOf(images[current])];
  const counts = new Map();
  for (const name of all.flatMap((row) => row.labels)) counts.set(name, (counts.get(name) ?? 0) + 1);
  find("figure img").src = images[current].src;
  find("figcaption").textContent =
    `${current + 1} of ${images.length}: ${path}` +
    (suggested.length ? `. Suggested: ${renamed(suggested).join(", ")}` : "") +
    (chosen?.length === 0 ? ". Labelled with no class." : "");
  // A class that was renamed to another's name has joined it.
  const isShown = (id) => idOf(nameOf(id)) === id;
  find("#classes").replaceChildren(...ids.flatMap((id, index) => (isShown(id) ? [classRow(id, index, counts, chosen)] : [])));
  find("#known").replaceChildren(...namesOf(ids).map((name) => element("option", name)));
  find("#multilabel").checked = isMultilabel();
  find("#multilabel").disabled = all.some((row) => row.labels.length !== 1);
  find("#several").hidden = !isMultilabel();
  find("#undo").disabled = !changes.length;
  images.forEach((image, index) => {
    image.classList.toggle("done", Boolean(labelsOf(image)));
    image.classList.toggle("current", index === current);
  });
  const done = all.length - task.rows.length;
  const more = task.rows.length ? `, and ${task.rows.length} from earlier rounds` : "";
  find("output").textContent = `${done} of ${images.length} labelled${more}`;
  find("progress").value = done;
  const lone = [...counts].filter(([, count]) => count === 1).map(([name]) => name);
  find("#warning").textContent = lone.length ? `To train, these need a second image: ${lone.join(", ")}` : "";
}

function classRow(id, index, counts, chosen) {
  const name = nameOf(id);
  const [row, choose, rename] = [element("div", ""), element("button", ` ${name} (${counts.get(name) ?? 0})`), element("button", "Rename")];
  if (index < 9) choose.prepend(element("kbd", index + 1));
  choose.setAttribute("aria-pressed", Boolean(chosen?.includes(name)));
  // The second click of a double click would label the next image.
  choose.addEventListener("click", (event) => event.detail < 2 && give(id));
  rename.setAttribute("aria-label", `Rename ${name}`);
  rename.addEventListener("click", () => {
    [renaming, field.value] = [name, name];
    field.focus();
    field.select();
  });
  row.append(choose, rename);
  return row;
}

function move(step) {
  current = Math.min(Math.max(current + step, 0), images.length - 1);
  draw();
}

// One change is some items, which one undo puts back.
function change(items, step = 0) {
  changes.push({ current, items: items.map(([key, value]) => ({ key, value, before: storage.get(key) })) });
  for (const [key, value] of items) storage.set(key, value);
  move(step);
}

function undo() {
  const last = changes.pop();
  for (const { key, value, before } of last?.items ?? []) {
    // What another tab has changed since then is newer, and stays.
    if (JSON.stringify(storage.get(key)) === JSON.stringify(value)) storage.set(key, before);
  }
  move((last?.current ?? current) - current);
}

const label = (ids, step) => change([[imageKey(images[current]), ids]], step);

function give(id) {
  if (!isMultilabel()) return label([id], 1);
  const given = storage.get(imageKey(images[current])) ?? [];
  const others = given.filter((each) => nameOf(each) !== nameOf(id));
  if (others.length === given.length) label([...given, id], 0);
  else label(others.length ? others : null, 0);
}

function accept() {
  const suggested = data(images[current], "suggested").map((name) => `known ${task.classes.indexOf(name)}`);
  if (suggested.length && !(isMultilabel() && labelsOf(images[current]))) label(suggested, 1);
  else move(1);
}

function takeTyped() {
  const [typed, old] = [field.value.trim().replace(/\s+/g, " "), renaming];
  field.blur();
  if (!typed) return;
  const known = idOf(typed);
  if (old !== null) {
    const name = known && nameOf(known) !== old ? nameOf(known) : typed;
    return change(classIds().filter((id) => nameOf(id) === old).map((id) => [id, name]));
  }
  // Undo leaves a new class in place, since another tab may have given it.
  const id = known ?? `new ${String(classIds().length).padStart(6, "0")} ${Math.random()}`;
  if (!known) storage.set(id, typed);
  give(id);
}

function save() {
  const all = rows();
  const uncertain = all.some((row) => row.uncertain.length) ? (value) => [value] : () => [];
  const { path, label, hash, others } = task.headings;
  saveTable("labels.csv", [
    [path, label, ...others, ...uncertain(task.headings.uncertain), hash],
    ...all.map((row) => [row.path, labelCell(row.labels, ";"), ...row.cells, ...uncertain(labelCell(row.uncertain, ";")), row.hash]),
  ]);
}

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const isUndo = key === "z" && event.target !== field;
  if (((event.ctrlKey || event.metaKey) && !isUndo) || event.altKey || event.isComposing) return;
  const actions =
    event.target === field
      ? { enter: takeTyped, escape: () => field.blur() }
      : {
          arrowleft: () => move(-1),
          arrowright: () => move(1),
          backspace: () => label(null, 0),
          delete: () => label(null, 0),
          n: () => field.focus(),
          s: save,
          u: undo,
          z: undo,
          ...Object.fromEntries(classIds().slice(0, 9).map((id, index) => [index + 1, () => give(id)])),
          ...(isMultilabel() ? { 0: () => label([], 1) } : {}),
          ...(event.target.closest("button") ? {} : { enter: accept }),
        };
  if (!Object.hasOwn(actions, key)) return;
  event.preventDefault();
  // A key that is held down would label every image.
  if (!event.repeat || key.startsWith("arrow")) actions[key]();
});
field.addEventListener("blur", () => ([renaming, field.value] = [null, ""]));
images.forEach((image, index) => image.addEventListener("click", () => move(index - current)));
find("#multilabel").addEventListener("change", (event) => change([["multilabel", event.target.checked]]));
const buttons = { save, undo, clear: () => label(null, 0), none: () => label([], 1) };
for (const [id, action] of Object.entries(buttons)) {
  find(`#${id}`).addEventListener("click", (event) => {
    // After a click, Enter takes the suggestion again.
    if (event.detail) event.target.blur();
    if (event.detail < 2 || id === "undo") action();
  });
}
addEventListener("storage", draw);
draw();
