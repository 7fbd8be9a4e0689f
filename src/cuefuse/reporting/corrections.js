const form = document.getElementById("corrections");
const task = data(form, "task");
const storage = openStorage(task.key);
const cards = [...form.querySelectorAll("fieldset")];
const cellOf = (names) => (task.multilabel ? labelCell(names, task.separator) : names[0]);

// A mark is the chosen option, and the classes that are picked beside it.
function show() {
  for (const card of cards) {
    const mark = storage.get(card.dataset.path);
    card.querySelector(`input[value=${mark?.option ?? "keep"}]`).checked = true;
    const picked = mark?.picked ?? data(card, "labels");
    for (const option of card.querySelectorAll("option")) option.selected = picked.includes(option.value);
  }
  const count = cards.filter((card) => storage.get(card.dataset.path)).length;
  form.querySelector("output").textContent = `${count} marked`;
}

for (const card of cards) {
  const picker = card.querySelector("select");
  picker?.append(...task.classes.map((name) => new Option(name, name)));
  card.addEventListener("change", (event) => {
    const option = event.target === picker ? "pick" : event.target.value;
    const picked = [...(picker?.selectedOptions ?? [])].map((each) => each.value);
    storage.set(card.dataset.path, option === "keep" ? null : { option, picked });
    show();
  });
}

form.querySelector("button").addEventListener("click", () => {
  const table = new Map(task.earlier);
  for (const card of cards) {
    const mark = storage.get(card.dataset.path);
    const names = mark?.option === "pick" ? mark.picked : data(card, "suggested");
    if (mark) table.set(data(card, "path"), mark.option === "drop" ? "" : cellOf(names));
  }
  saveTable("corrections.csv", [["path", "label"], ...table]);
});
addEventListener("storage", show);
show();
